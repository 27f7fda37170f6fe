//! Serves gRPC services on Dubbo-style thread pools.
