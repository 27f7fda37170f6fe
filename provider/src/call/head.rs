//! All that is known of a call before its messages.

use std::sync::Arc;
use std::time::{Duration, Instant};

use penstock_proto::wire;
use tonic::metadata::MetadataMap;
use tonic::{Extensions, Status};

use super::peer::Peer;

/// A call as every hook and the router see it, free of the wire's spelling.
#[derive(Debug)]
pub(crate) struct RequestHead {
    /// `/package.Service/Method`, by the service's proto name.
    pub(crate) path: Arc<str>,
    /// The group and the version are among its entries, where hooks can change them.
    pub(crate) metadata: MetadataMap,
    pub(crate) extensions: Extensions,
    pub(crate) deadline: Option<Deadline>,
    pub(crate) peer: Peer,
}

/// When the caller stops waiting.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    pub(crate) at: Instant,
    /// What it was counted from.
    timeout: Duration,
}

impl Deadline {
    /// The deadline that metadata asks for. An `earlier` reading stands, unless a hook has changed
    /// the time-out since, as with `Request::set_timeout`.
    pub(crate) fn read(
        metadata: &http::HeaderMap,
        earlier: Option<Self>,
    ) -> Result<Option<Self>, Status> {
        Ok(wire::read_timeout(metadata)?.and_then(|timeout| {
            (earlier.filter(|it| it.timeout == timeout)).or_else(|| Self::after(timeout))
        }))
    }

    /// `None` if the clock cannot count that far.
    pub(crate) fn after(timeout: Duration) -> Option<Self> {
        let at = Instant::now().checked_add(timeout)?;
        Some(Self { at, timeout })
    }
}
