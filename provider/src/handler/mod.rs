//! What handlers are given, and how each kind of handler is called.

#[doc(hidden)]
pub mod codegen;
mod context;
mod filter;
mod per_thread;
mod replies;
mod requests;
pub mod testing;
mod tonic_service;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;

use penstock_proto::wire::Framer;
use tonic::Status;

pub use context::CallContext;
pub(crate) use filter::Filter;
pub use filter::Invocation;
pub use per_thread::PerThread;
pub(crate) use per_thread::{Prepare, discard_thread_state};
pub use replies::{AsyncReplySender, ReplySender, TrySendError};
pub use requests::{AsyncRequestStream, RequestStream};
pub(crate) use tonic_service::{TonicHandler, tonic_handler};

use crate::call::Inbound;

/// An admitted call, as it is handed to its handler.
#[derive(Debug)]
pub(crate) struct Input {
    pub(crate) parts: http::request::Parts,
    pub(crate) inbound: Inbound,
    /// Frames the replies.
    pub(crate) framer: Framer,
}

pub(crate) type HandlerFuture = Pin<Box<dyn Future<Output = Result<(), Status>> + Send>>;

/// Sends its replies through the call, and returns the call's status.
pub(crate) enum Handler {
    Blocking(Box<dyn Fn(Input) -> Result<(), Status> + Send + Sync>),
    Async(Box<dyn Fn(Input) -> HandlerFuture + Send + Sync>),
}

impl std::fmt::Debug for Handler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Blocking(_) => "Blocking",
            Self::Async(_) => "Async",
        })
    }
}

/// Turns a panic in the application's code into a status. Its text goes to the log alone.
pub(crate) fn contain<T>(what: &str, work: impl FnOnce() -> T) -> Result<T, Status> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        tracing::error!("{what} panicked: {}", text.unwrap_or("no message"));
        discard_thread_state();
        Status::internal("the handler panicked")
    })
}
