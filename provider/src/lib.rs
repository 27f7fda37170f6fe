//! Serves gRPC services on Dubbo-style thread pools.
//!
//! There are three ways in, and one dispatcher under them:
//!
//! 1. A trait generated from a `.proto`, with blocking or async methods, for [`Provider::service`].
//! 2. An existing tonic service, unchanged: [`Service::tonic`].
//! 3. A tower layer for a server of your own: [`Provider::into_layer`].
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `admin` | yes | the admin listener: metrics, probes, the dashboard and its API |
//! | `json` | yes | unary calls as HTTP `POST` with JSON |
//! | `web` | yes | gRPC-Web |
//! | `reflection` | yes | server reflection |
//! | `gzip` | yes | gzip compression |
//! | `zstd` | no | Zstandard compression |
//! | `tls` | no | TLS and mutual TLS |
//! | `zookeeper` | no | registration in a Dubbo fleet's ZooKeeper |

#[cfg(feature = "admin")]
mod admin;
mod announce;
mod builtin;
mod call;
mod chunks;
mod config;
mod dispatch;
mod error;
mod gateway;
mod handle;
mod handler;
mod layer;
mod operations;
mod peer;
mod pools;
mod provider;
mod reload;
mod routing;
mod service;
mod shutdown;
mod start;
mod transport;

pub use builtin::Health;
pub use config::{AdminConfig, CheckedConfig, Config, MethodConfig, ServiceConfig, TlsConfig};
pub use dispatch::Dispatch;
pub use error::StartError;
pub use handle::ProviderHandle;
pub use handler::{
    AsyncReplySender, AsyncRequestStream, CallContext, Invocation, PerThread, ReplySender,
    RequestStream, TrySendError, codegen, testing,
};
pub use layer::{PoolLayer, Pooled};
pub use peer::Peer;
pub use penstock_proto::metrics::{Collector, Metrics};
pub use penstock_proto::settings::{ConfigError, PoolSettings, Threadpool};
pub use penstock_proto::wire::Compression;
pub use penstock_proto::{CallScope, Cancellation, Code, Request, Response, Status, metadata};
pub use penstock_registry as registry;
pub use penstock_threadpool::{Model, Pool, Rejection, Shed};
pub use pools::Pools;
pub use provider::Provider;
pub use service::Service;
pub use shutdown::{ShutdownReport, shutdown_signal};
