//! What Penstock's providers and consumers share: code generation and wire conventions.
//!
//! tonic's [`Request`], [`Response`] and [`Status`] are the vocabulary of handlers and stubs.

#[doc(hidden)]
pub mod backoff;
pub mod blocking;
#[cfg(feature = "build")]
pub mod build;
mod cancel;
pub mod descriptor;
mod include;
pub mod metrics;
mod scope;
pub mod settings;
#[cfg(feature = "tls")]
#[doc(hidden)]
pub mod tls;
pub mod wire;

pub use cancel::Cancellation;
pub use scope::CallScope;
pub use tonic::{Code, Request, Response, Status, metadata};
pub use {bytes, prost, prost_types, tonic};
