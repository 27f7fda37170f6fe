//! Running an admitted call: as a job on a pool, or as a task on the runtime.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use penstock_proto::wire::Refusal;
use penstock_threadpool::{Batching, Class, Job, Label, Outcome, Pool, RejectReason, Rejected};
use tonic::Status;
use tracing::Instrument;

use super::batch;
use super::route::Entry;
use crate::call::{Call, Owner, Permit};
use crate::executor::{Failure, WakeBatch, contain};
use crate::handler::{Handler, HandlerFuture, Input, Invocation, Sequel, until_cancelled};

pub(super) struct CallJob {
    call: Arc<Call>,
    entry: Arc<Entry>,
    permit: Permit,
    /// Taken when the job runs.
    input: Option<Input>,
    /// `None` until the handler has returned.
    result: Option<Result<(), Status>>,
    /// When it was admitted, if a span wants to know.
    admitted: Option<Instant>,
}

impl CallJob {
    pub(super) fn new(entry: Arc<Entry>, input: Input) -> Box<Self> {
        Box::new(Self {
            call: input.inbound.call().clone(),
            entry,
            permit: Permit::default(),
            input: Some(input),
            result: None,
            admitted: None,
        })
    }

    pub(super) fn input(&mut self) -> &mut Input {
        self.input.as_mut().expect("it has not run")
    }

    /// Takes the permits of its `call`, and then its place.
    pub(super) fn submit(mut self: Box<Self>, call: &Call) -> Result<(), Failure> {
        self.permit = Permit::for_execution(&call.method)?;
        if matches!(*self.entry.route.handler, Handler::PerMessage(_)) {
            let (owner, _entry) = (Owner::new(&self.call)?, self.entry.clone());
            self.input().sequel = Some(Box::new(Sequel { owner, _entry }));
        }
        self.admitted = (!call.span.is_disabled()).then(Instant::now);
        let Some(pool) = &call.method.pool else {
            spawn_direct(self);
            return Ok(());
        };
        let admission = (pool.admit(self)).map_err(|rejected| refusal(rejected, call, pool))?;
        call.admitted(admission.ticket());
        WakeBatch::deliver(admission);
        Ok(())
    }

    /// The input for the handler, unless the call was aborted while it waited.
    fn begin(&mut self) -> Option<Input> {
        if let Some(admitted) = self.admitted {
            let waited = admitted.elapsed().as_micros() as u64;
            self.call.span.record("queue_wait_us", waited);
        }
        self.input.take().filter(|_| self.call.begin())
    }
}

impl Job for CallJob {
    fn run(&mut self) {
        let Some(input) = self.begin() else { return };
        let route = &self.entry.route;
        let _runtime = route.runtime.enter();
        let _span = self.call.span.enter();
        let handler = |input| route.handler.run(input);
        let invocation = Invocation::new(&route.hooks.filters, &handler, input);
        let proceed = || self.call.scope.enter(|| invocation.proceed());
        let ran = contain("the handler", &self.call.path, proceed);
        let panicked = ran.is_err();
        self.result = Some(ran.flatten());
        if panicked && route.method.pool.is_some() {
            // It has been logged here, inside the call's span; the pool still has to count it.
            std::panic::resume_unwind(Box::new(()));
        }
    }

    fn run_batch(jobs: &mut [&mut Self]) {
        let Some(route) = jobs.first().map(|job| job.entry.route.clone()) else {
            return;
        };
        let Handler::Batch(handler) = &*route.handler else {
            return jobs.iter_mut().for_each(|job| job.run());
        };
        let begun = jobs.iter_mut().filter_map(|job| Some((job.begin()?, job)));
        let (inputs, begun): (Vec<_>, Vec<_>) = begun.unzip();
        let _runtime = route.runtime.enter();
        let (results, has_panicked) = batch::run(&route.hooks.filters, &**handler, inputs);
        for (job, result) in begun.into_iter().zip(results) {
            job.result = Some(result);
        }
        if has_panicked {
            std::panic::resume_unwind(Box::new(()));
        }
    }

    fn finish(self: Box<Self>, outcome: Outcome) {
        let result = match (self.result, &self.call.method.pool) {
            (Some(result), _) => result.map_err(Failure::from),
            (None, Some(pool)) if !matches!(outcome, Outcome::Completed) => {
                Err(Failure::on_dropped(pool, &outcome))
            }
            // It was aborted before it could begin, and has its status.
            (None, _) => Err(Failure::abandoned()),
        };
        drop(self.entry);
        self.call.finish(result, self.permit);
    }

    fn deadline(&self) -> Option<Instant> {
        self.call.scope.deadline()
    }

    fn label(&self) -> Option<Label> {
        Some(self.call.clone())
    }

    fn class(&self) -> Class {
        self.call.class
    }

    fn batching(&self) -> Option<Batching> {
        self.entry.route.batching
    }
}

fn refusal(rejected: Rejected<Box<CallJob>>, call: &Call, pool: &Pool) -> Failure {
    if rejected.reason() != RejectReason::Exhausted || !call.method.is_direct {
        return Failure::on_rejected(rejected);
    }
    let threads = pool.spec().threads();
    let message = format!(
        "blocking streams that run `direct` hold all their {threads} threads; give this method a \
         `threadpool`"
    );
    Failure::refused(Refusal::Exhausted, message)
}

/// Runs the call on the runtime, in a task apart from the one that sends its reply.
fn spawn_direct(mut job: Box<CallJob>) {
    let route = job.entry.route.clone();
    tokio::spawn(async move {
        if !route.is_built_in
            && let Err(status) = job.call.wait_for_share().await
        {
            job.call
                .abort(Failure::refused(Refusal::Shed, status.message()));
        }
        match &*route.handler {
            Handler::Async(handler) => {
                if let Some(input) = job.begin() {
                    job.result = Some(run_async(&job.call, || handler(input)).await);
                }
            }
            _ => job.run(),
        }
        job.finish(Outcome::Completed);
    });
}

async fn run_async(call: &Call, start: impl FnOnce() -> HandlerFuture) -> Result<(), Status> {
    let handler = async { until_cancelled(call, start()).await };
    let handler = call.scope.clone().wrap(handler);
    let mut handler = pin!(handler.instrument(call.span.clone()));
    poll_fn(|cx| contain("the handler", &call.path, || handler.as_mut().poll(cx))?).await
}
