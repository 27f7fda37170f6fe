//! What callers hold: methods, calls and streams.

pub mod blocking;
mod call;
mod message;
mod method;
mod receiver;
mod reference;
mod streams;

pub use call::Call;
pub use message::RawMessage;
pub use method::Method;
pub(crate) use receiver::Receiver;
pub use reference::Reference;
pub use streams::{ReplyStream, RequestSender, Upload};
