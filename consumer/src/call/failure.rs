//! What a failed attempt means, whoever the provider is.

use std::sync::Arc;

use h2::Reason;
use http::{HeaderMap, StatusCode};
use penstock_proto::wire::header::{GRPC_STATUS, REFUSED};
use penstock_proto::wire::{Refusal, read_status};
use penstock_proto::{Code, Status};

use crate::directory::Outcome;

/// The reset code with which Dubbo's Java provider answers when its pool is full.
const DUBBO_EXHAUSTED: u32 = 500;

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) status: Status,
    pub(crate) ran: Ran,
}

/// What is known about the handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ran {
    /// There is proof that it did not run.
    Never,
    /// It may have run, and the failure may pass: the connection broke, or the provider is away.
    Perhaps,
    /// Another attempt would do no better.
    Final,
}

impl Failure {
    pub(crate) fn never_ran(status: Status) -> Self {
        let ran = Ran::Never;
        Self { status, ran }
    }

    /// The proof leaves the metadata: a plain tonic handler that passed the status on would send
    /// it to its own caller, who would take that handler never to have run.
    fn refused(mut status: Status, refusal: Refusal) -> Self {
        status.metadata_mut().as_mut().remove(REFUSED);
        status.set_source(Arc::new(refusal));
        Self::never_ran(status)
    }

    pub(crate) fn is_safe_to_retry(&self, idempotent: bool) -> bool {
        self.ran == Ran::Never || (self.ran == Ran::Perhaps && idempotent)
    }

    /// Withdraws the proof that the call never ran, since this or another attempt may have.
    pub(crate) fn without_proof(mut self) -> Self {
        let code = self.status.code();
        self.status = with_code(self.status, code);
        if self.ran == Ran::Never {
            self.ran = Ran::Perhaps;
        }
        self
    }

    /// Reads the outcome from trailers, or from headers that stand for them.
    ///
    /// Dubbo's Java provider sends errors with an HTTP status other than 200, so `grpc-status` wins.
    pub(super) fn check_trailers(
        mut trailers: HeaderMap,
        http: StatusCode,
    ) -> Result<HeaderMap, Self> {
        if trailers.get(GRPC_STATUS).is_some_and(|code| code == "0") {
            trailers.remove(GRPC_STATUS);
            return Ok(trailers);
        }
        let Some(mut status) = read_status(&mut trailers) else {
            return Err(Self::without_status(http));
        };
        if (http, status.code()) == (StatusCode::REQUEST_TIMEOUT, Code::Unknown) {
            status = with_code(status, Code::DeadlineExceeded);
        }
        if let Some(refusal) = Refusal::of(&status) {
            return Err(Self::refused(status, refusal));
        }
        status.metadata_mut().as_mut().remove(REFUSED);
        let ran = match status.code() {
            Code::Unavailable => Ran::Perhaps,
            _ => Ran::Final,
        };
        Err(Self { status, ran })
    }

    /// The gRPC specification's mapping, for an answer from something that does not speak gRPC.
    pub(super) fn without_status(http: StatusCode) -> Self {
        let code = match http.as_u16() {
            400 => Code::Internal,
            401 => Code::Unauthenticated,
            403 => Code::PermissionDenied,
            404 => Code::Unimplemented,
            429 | 502..=504 => Code::Unavailable,
            _ => Code::Unknown,
        };
        let status = Status::new(
            code,
            format!("the answer was HTTP {http}, with no gRPC status"),
        );
        let ran = if code == Code::Unavailable {
            Ran::Perhaps
        } else {
            Ran::Final
        };
        Self { status, ran }
    }

    /// A stream that broke. It is `unanswered` if no headers came, and `whole` if its request is
    /// one message.
    pub(super) fn of_stream(
        error: &h2::Error,
        provider: &str,
        unanswered: bool,
        whole: bool,
    ) -> Self {
        let reset = error.reason().filter(|_| error.is_reset());
        let proves_never_ran = unanswered && error.is_remote();
        let (code, ran) = match reset {
            // h2 gives a GOAWAY only to the streams that the provider says it has not processed.
            None if proves_never_ran && error.is_go_away() => (Code::Unavailable, Ran::Never),
            Some(Reason::REFUSED_STREAM) if proves_never_ran => (Code::Unavailable, Ran::Never),
            // Java may also reject a later frame of a request stream whose handler has started.
            Some(reason) if proves_never_ran && u32::from(reason) == DUBBO_EXHAUSTED => {
                let message = format!(
                    "Thread pool is EXHAUSTED at {provider}, a Dubbo provider that reset the call with code 500"
                );
                let status = Status::resource_exhausted(message);
                return match whole {
                    true => Self::refused(status, Refusal::Exhausted),
                    false => status.into(),
                };
            }
            None | Some(Reason::REFUSED_STREAM) => (Code::Unavailable, Ran::Perhaps),
            Some(Reason::CANCEL) => (Code::Cancelled, Ran::Perhaps),
            Some(Reason::ENHANCE_YOUR_CALM) => (Code::ResourceExhausted, Ran::Final),
            Some(Reason::INADEQUATE_SECURITY) => (Code::PermissionDenied, Ran::Final),
            Some(_) => (Code::Internal, Ran::Perhaps),
        };
        let status = Status::new(code, format!("the call to {provider} broke off: {error}"));
        Self { status, ran }
    }

    /// Some servers report their own time-out as `CANCELLED`.
    pub(super) fn at_deadline(self) -> Self {
        match self.status.code() {
            Code::Cancelled => with_code(self.status, Code::DeadlineExceeded).into(),
            _ => self,
        }
    }

    pub(super) fn outcome(&self) -> Outcome {
        match (self.status.code(), self.ran) {
            (Code::ResourceExhausted, Ran::Never) => Outcome::Full,
            (Code::DeadlineExceeded, _) => Outcome::TimedOut,
            (Code::Internal | Code::Unknown | Code::DataLoss | Code::Unimplemented, _) => {
                Outcome::Failed
            }
            (_, Ran::Final) => Outcome::Served,
            (_, Ran::Never | Ran::Perhaps) => Outcome::Failed,
        }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let ran = Ran::Final;
        Self { status, ran }
    }
}

/// The same status with this code, and no source.
fn with_code(mut status: Status, code: Code) -> Status {
    let metadata = std::mem::take(status.metadata_mut());
    let details = status.details().to_vec().into();
    Status::with_details_and_metadata(code, status.message(), details, metadata)
}
