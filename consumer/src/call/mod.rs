//! One call, from its request to its status.
//!
//! Every way in makes an [`Outgoing`], and gets from `cluster` an [`Exchange`] with one provider.

mod failure;
mod inbound;
mod options;
mod outbound;
mod outgoing;
mod watchdog;

pub(crate) use failure::{Failure, Ran};
pub(crate) use inbound::Inbound;
pub use options::{CallOptions, ServedBy};
pub(crate) use outbound::{Outbound, ResetOnDrop};
pub(crate) use outgoing::{Exchange, Outgoing, Target};
pub(crate) use watchdog::Watchdog;
