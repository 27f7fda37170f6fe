//! The protocol `dubbo://`, for providers and consumers.
//!
//! A packet is a [`Header`] and a body in some [`Serialization`]. A Java interface's bodies are in
//! Hessian2, and those of a `.proto` service in protobuf, as Dubbo's serialization of that name has
//! them. The rest of Penstock sees attachments as metadata, and failures as statuses.

mod attachments;
mod body;
mod errors;
mod header;
mod invocation;
mod reader;
mod received;
mod recent;
mod reply;
mod request;
mod writer;

pub use errors::Rejection;
pub use header::{HEADER_LEN, Header, MAGIC, Serialization};
pub use invocation::Invocation;
pub use reader::{Event, NotDubbo, Packet, Reader};
pub use received::{Head, Kind, Requests};
pub use reply::{Reply, Returned};
pub use request::Request;
pub use writer::Writer;
