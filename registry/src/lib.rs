//! Announcing and finding Penstock providers.
//!
//! A consumer finds providers through [`Discovery`]. [`List`] and [`Dns`] need no server.

mod address;
mod discovery;
mod endpoint;
mod key;

pub use address::{Address, AddressError};
pub use discovery::{Discovery, DiscoveryError, Dns, List, Updates};
pub use endpoint::Endpoint;
pub use key::ServiceKey;
