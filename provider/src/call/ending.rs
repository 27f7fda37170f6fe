//! The ways in which a call ends, and the trailers for each.

use std::fmt::Display;

use http::{HeaderMap, HeaderValue};
use penstock_proto::wire::{self, Refusal, header};
use tonic::{Code, Status};

#[derive(Debug, Default)]
pub(crate) struct Ending {
    /// `None` is success.
    pub(super) status: Option<Status>,
    pub(super) refusal: Option<Refusal>,
    pub(super) trailers: HeaderMap,
}

impl Ending {
    pub(crate) fn refused(refusal: Refusal, message: impl Display) -> Self {
        Self {
            refusal: Some(refusal),
            ..Status::new(refusal.code(), message.to_string()).into()
        }
    }

    pub(crate) fn draining() -> Self {
        Self::refused(Refusal::Draining, "the provider is shutting down")
    }

    pub(crate) fn expired() -> Self {
        Status::deadline_exceeded("the call's deadline has passed").into()
    }

    pub(crate) fn abandoned() -> Self {
        Status::cancelled("the caller cancelled the call, or its connection closed").into()
    }

    pub(crate) fn code(&self) -> Code {
        self.status.as_ref().map_or(Code::Ok, Status::code)
    }

    /// The status alone, for a failure that is reported to a handler and not to a peer.
    pub(crate) fn into_status(self) -> Status {
        self.status.unwrap_or_else(|| Status::ok(""))
    }

    pub(crate) fn into_trailers(self) -> HeaderMap {
        let mut trailers = self.trailers;
        header::strip_reserved(&mut trailers);
        // An empty map would otherwise make room for eight.
        trailers.reserve(1);
        match self.status {
            Some(status) => wire::write_status(status, &mut trailers),
            None => drop(trailers.insert(header::GRPC_STATUS, OK)),
        }
        if let Some(refusal) = self.refusal {
            refusal.write(&mut trailers);
        }
        trailers
    }
}

const OK: HeaderValue = HeaderValue::from_static("0");

impl From<Status> for Ending {
    fn from(status: Status) -> Self {
        Err(status).into()
    }
}

impl From<Result<(), Status>> for Ending {
    fn from(result: Result<(), Status>) -> Self {
        Self {
            status: result.err(),
            ..Self::default()
        }
    }
}
