//! From a call's head to its place in a pool.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::time::{Sleep, sleep};
use tonic::Status;

use super::job::CallJob;
use super::route::Entry;
use crate::call::{Call, RequestSize};
use crate::executor::Failure;
use crate::handler::Input;

/// A call that has passed the checks on its head, and has yet to ask for a place.
pub(super) struct Arrival {
    job: Box<CallJob>,
    /// Most messages come with their heads, and need none.
    timer: Option<Pin<Box<Sleep>>>,
}

impl Arrival {
    pub(super) fn new(entry: Arc<Entry>, input: Input) -> Self {
        Self {
            job: CallJob::new(entry, input),
            timer: None,
        }
    }

    /// Waits for the message of a call that has only one, so that a slow sender holds no thread.
    pub(super) fn poll_received(
        &mut self,
        size: &RequestSize,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), Failure>> {
        let inbound = &mut self.job.input().inbound;
        let loaded = match inbound.call().method.has_one_request() {
            true => inbound.poll_preload(cx)?,
            false => Poll::Ready(()),
        };
        inbound.call().hold(size.bytes() + inbound.received())?;
        let limit = inbound.call().method.server().request_timeout;
        let Some(limit) = limit.filter(|_| loaded.is_pending()) else {
            return loaded.map(Ok);
        };
        let timer = self.timer.get_or_insert_with(|| Box::pin(sleep(limit)));
        ready!(timer.as_mut().poll(cx));
        let cause = format!("the request did not arrive within {limit:?}; raise `request_timeout`");
        Poll::Ready(Err(Status::deadline_exceeded(cause).into()))
    }

    /// Hands the call to its pool, or to the runtime.
    pub(super) fn place(self, call: &Call) -> Result<(), Failure> {
        if call.is_overdue() {
            return Err(Failure::expired());
        }
        self.job.submit(call)
    }
}
