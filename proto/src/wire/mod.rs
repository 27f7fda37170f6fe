//! The gRPC conventions that providers and consumers share.

mod buffers;
mod compression;
mod frame;
#[doc(hidden)]
pub mod header;
mod load;
mod status;
mod timeout;
mod trace;

pub use compression::Compression;
pub use load::Load;
pub use status::{Refusal, code_name};
pub use trace::TraceContext;
// For the provider and the consumer, and not for applications.
#[doc(hidden)]
pub use {
    buffers::Buffers,
    frame::{Deframer, Frame, Framer, PREFIX_LEN},
    status::{read_status, write_status},
    timeout::{format_timeout, parse_timeout},
};
