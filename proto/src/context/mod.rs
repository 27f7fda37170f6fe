//! What surrounds a running call, whatever its protocol: deadline, cancellation and trace.

pub mod blocking;
mod cancel;
pub(crate) mod metadata;
mod scope;
pub(crate) mod spellings;
pub(crate) mod trace;

pub use cancel::Cancellation;
pub use scope::CallScope;
pub use trace::TraceContext;
