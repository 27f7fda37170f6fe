//! Running an admitted call: as a job on a pool, or as a task on the runtime.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use penstock_threadpool::{Admission, Job, JobLabel, Label, Outcome, Pool};

use tonic::Status;
use tracing::Instrument;

use super::in_flight::Lease;
use crate::call::{Call, Ending};
use crate::handler::{Handler, HandlerFuture, Input, Invocation, contain};
use crate::pools::{turned_away, unfinished};

struct CallJob {
    call: Arc<Call>,
    lease: Lease,
    /// Taken when the job runs.
    input: Option<Box<Input>>,
    result: Result<(), Status>,
    /// When it was admitted, if a span wants to know.
    admitted: Option<Instant>,
}

impl CallJob {
    fn new(lease: Lease, input: Box<Input>) -> Box<Self> {
        let call = input.inbound.call().clone();
        Box::new(Self {
            admitted: (!call.span.is_disabled()).then(Instant::now),
            call,
            lease,
            input: Some(input),
            result: Ok(()),
        })
    }

    /// The input for the handler, unless the call was aborted while it waited.
    fn begin(&mut self) -> Option<Input> {
        if let Some(admitted) = self.admitted {
            let waited = admitted.elapsed().as_micros() as u64;
            self.call.span.record("queue_wait_us", waited);
        }
        self.input
            .take()
            .filter(|_| self.call.begin())
            .map(|input| *input)
    }
}

impl Job for CallJob {
    fn run(&mut self) {
        let Some(input) = self.begin() else { return };
        let route = self.lease.route();
        let _runtime = route.shared.runtime.enter();
        let _span = self.call.span.enter();
        let invocation = Invocation::new(&route.shared.filters, &route.handler, input);
        let proceed = || self.call.scope.enter(|| invocation.proceed());
        let ran = contain(self.call.uri.path(), proceed);
        let panicked = ran.is_err();
        self.result = ran.unwrap_or_else(Err);
        if panicked && route.pool.is_some() {
            // It has been logged here, inside the call's span; the pool still has to count it.
            std::panic::resume_unwind(Box::new(()));
        }
    }

    fn finish(self: Box<Self>, outcome: Outcome) {
        let Self {
            call,
            lease,
            result,
            ..
        } = *self;
        let ending = match (outcome, &lease.route().pool) {
            (Outcome::Completed, _) | (_, None) => result.into(),
            (outcome, Some(pool)) => unfinished(pool, &outcome),
        };
        drop(lease);
        call.finish(ending);
    }

    fn deadline(&self) -> Option<Instant> {
        self.call.scope.deadline()
    }

    fn label(&self) -> Option<Label> {
        Some(self.call.clone())
    }
}

pub(super) fn admit_to(pool: &Pool, lease: Lease, input: Box<Input>) -> Result<Admission, Ending> {
    pool.admit(CallJob::new(lease, input)).map_err(turned_away)
}

/// Runs the call on the runtime, in a task apart from the one that sends its reply.
pub(super) fn spawn_direct(lease: Lease, input: Box<Input>) {
    let route = lease.route().clone();
    let mut job = CallJob::new(lease, input);
    if matches!(*route.handler, Handler::Blocking(_)) && !route.blocks_io_thread() {
        // A blocking stream waits for the I/O threads' own work, so it cannot occupy one.
        tokio::task::spawn_blocking(move || {
            job.run();
            job.finish(Outcome::Completed);
        });
        return;
    }
    tokio::spawn(async move {
        match &*route.handler {
            Handler::Blocking(_) => job.run(),
            Handler::Async(handler) => {
                if let Some(input) = job.begin() {
                    job.result = run_async(&job.call, || handler(input)).await;
                }
            }
        }
        job.finish(Outcome::Completed);
    });
}

async fn run_async(call: &Call, start: impl FnOnce() -> HandlerFuture) -> Result<(), Status> {
    let handler = async { until_cancelled(call, start()).await };
    let mut handler = pin!(
        call.scope
            .clone()
            .wrap(handler)
            .instrument(call.span.clone())
    );
    poll_fn(|cx| contain(call.uri.path(), || handler.as_mut().poll(cx))?).await
}

/// Drives an async handler, and drops it once it has had one poll to see that its call is over.
pub(crate) async fn until_cancelled(call: &Call, mut handler: HandlerFuture) -> Result<(), Status> {
    let mut cancelled = pin!(call.scope.cancellation().cancelled());
    poll_fn(|cx| {
        let is_cancelled = cancelled.as_mut().poll(cx).is_ready();
        match handler.as_mut().poll(cx) {
            Poll::Pending if is_cancelled => Poll::Ready(Err(Ending::abandoned().into_status())),
            polled => polled,
        }
    })
    .await
}

impl JobLabel for Call {
    fn task(&self) -> String {
        self.uri.path().to_owned()
    }

    fn peer(&self) -> Option<String> {
        Some(self.peer.to_string())
    }
}
