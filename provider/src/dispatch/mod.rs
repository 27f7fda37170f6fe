//! From a call's head to its handler. Every protocol enters at [`Dispatcher::start`].

mod admit;
mod batch;
mod class;
mod deadlines;
mod dispatcher;
mod drain;
mod handle;
mod hooks;
mod in_flight;
mod job;
mod route;
mod router;
mod span;

pub use class::Tenant;
pub(crate) use dispatcher::Dispatcher;
pub(crate) use handle::CallHandle;
pub(crate) use hooks::{Hooks, Interceptor};
pub(crate) use route::states_by_pool;
#[cfg(feature = "dubbo")]
pub(crate) use router::Router;
