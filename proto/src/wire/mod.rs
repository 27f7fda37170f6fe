//! The gRPC conventions that providers and consumers share.

mod buffers;
mod compression;
mod frame;
pub mod header;
mod load;
mod status;
mod timeout;
mod trace;

pub use buffers::Buffers;
pub use compression::Compression;
pub use frame::{Deframer, Frame, Framer, PREFIX_LEN};
pub use load::Load;
pub use status::{Refusal, code_name, read_status, write_status};
pub use timeout::{format_timeout, parse_timeout};
pub use trace::TraceContext;
