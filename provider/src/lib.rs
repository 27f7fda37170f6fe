//! Serves gRPC services on Dubbo-style thread pools.

mod config;

pub use config::{AdminConfig, CheckedConfig, Config, MethodConfig, ServiceConfig, TlsConfig};
pub use penstock_proto::settings::{ConfigError, PoolSettings, Threadpool};
