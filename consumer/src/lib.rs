//! Calls gRPC services across many providers.
