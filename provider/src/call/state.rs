//! The state that a call's handler and its connection share.
//!
//! 1. A call ends once, with whichever comes first: its result ([`Call::finish`]), or
//!    an abort by its deadline, its caller or shutdown ([`Call::abort`]).
//! 2. An abort takes a waiting call out of its pool before its completion can be read.
//! 3. A call that was aborted before [`Call::begin`] never runs.
//! 4. Once a message is lost in either direction, the call cannot end `OK` ([`Call::poison`]).

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use penstock_proto::CallScope;
use penstock_proto::wire::code_name;
use penstock_threadpool::{Class, JobLabel, Ticket};
use tokio::sync::Notify;
use tonic::metadata::MetadataMap;
use tonic::{Code, Status};
use tracing::Span;

use super::access_log;
use super::completion::Completion;
use super::method::MethodState;
use super::outbox::Outbox;
use super::owners::Owners;
use super::peer::Peer;
use super::waker::register;
use crate::executor::Failure;

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) method: Arc<MethodState>,
    pub(crate) path: Arc<str>,
    pub(crate) peer: Peer,
    pub(crate) scope: CallScope,
    pub(crate) span: Span,
    pub(crate) class: Class,
    /// `None` unless calls are timed.
    pub(crate) arrived: Option<Instant>,
    pub(super) state: Mutex<State>,
    /// Notified when the outbox has room again, the handler has returned, or the call is over.
    pub(super) changed: Notify,
    /// The bytes of replies so far.
    pub(super) sent: AtomicUsize,
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) outbox: Outbox,
    /// The call's place in its pool, from admission until it begins.
    ticket: Option<Ticket>,
    /// What the call has taken from its service's limit on waiting requests.
    waiting_bytes: usize,
    begun: bool,
    /// Set by whoever wins the right to end the call.
    pub(super) over: bool,
    /// Why the call was aborted, if it was.
    aborted: Option<Status>,
    poisoned: Option<Status>,
    /// What the handler has added to the trailers.
    trailers: MetadataMap,
    /// For the access log.
    log_fields: String,
    /// Waits for request messages, and must hear of an abort.
    receiver: Option<Waker>,
    /// Present, until the end, in a call that outlives its handler.
    pub(super) open: Option<Box<Owners>>,
}

impl State {
    /// Why nothing more can be sent or received.
    pub(super) fn closed(&self) -> Option<Status> {
        let ended = || Status::failed_precondition("the call has ended: its handler has returned");
        self.over
            .then(|| self.aborted.clone().unwrap_or_else(ended))
    }
}

impl Call {
    pub(crate) fn new(
        method: Arc<MethodState>,
        path: Arc<str>,
        peer: Peer,
        scope: CallScope,
        span: Span,
        class: Class,
        arrived: Option<Instant>,
    ) -> Arc<Self> {
        Arc::new(Self {
            method,
            path,
            peer,
            scope,
            span,
            class,
            arrived,
            state: Mutex::default(),
            changed: Notify::new(),
            sent: AtomicUsize::new(0),
        })
    }

    /// Records the call's place in its pool, so that an abort can give it back.
    pub(crate) fn admitted(&self, ticket: Ticket) {
        let mut state = self.state.lock();
        state.ticket = Some(ticket).filter(|_| !state.begun);
        if state.over {
            drop(state);
            self.give_back(ticket);
        }
    }

    /// Raises what the call holds of `max_waiting_bytes` to `bytes`, until it begins. Fails if it
    /// is over.
    pub(crate) fn hold(&self, bytes: usize) -> Result<(), Failure> {
        let mut state = self.state.lock();
        state.closed().map_or(Ok(()), Err)?;
        if !state.begun && bytes > state.waiting_bytes {
            self.method
                .service
                .waiting
                .grow(state.waiting_bytes, bytes)?;
            state.waiting_bytes = bytes;
        }
        Ok(())
    }

    fn refund(&self, state: &mut State) {
        if state.waiting_bytes > 0 {
            let bytes = std::mem::take(&mut state.waiting_bytes);
            self.method.service.waiting.refund(bytes);
        }
    }

    /// Claims the right to run the handler; false if the call is over already.
    pub(crate) fn begin(&self) -> bool {
        let mut state = self.state.lock();
        state.ticket = None;
        self.refund(&mut state);
        state.begun = !state.over;
        state.begun
    }

    /// Notes that a message was lost, and hands the reason back.
    pub(crate) fn poison(&self, status: Status) -> Status {
        let mut state = self.state.lock();
        state.poisoned.get_or_insert_with(|| status.clone());
        status
    }

    pub(crate) fn with_trailers<T>(&self, change: impl FnOnce(&mut MetadataMap) -> T) -> T {
        change(&mut self.state.lock().trailers)
    }

    /// The value is quoted and escaped, since it is often a caller's text.
    pub(crate) fn add_log_field(&self, name: &str, value: &str) {
        let fields = &mut self.state.lock().log_fields;
        let space = if fields.is_empty() { "" } else { " " };
        fields.push_str(&format!("{space}{name}={value:?}"));
    }

    /// Takes over what hooks have added to an earlier form of this call, which is never counted.
    pub(crate) fn succeed(&self, earlier: &Self) {
        let mut theirs = earlier.state.lock();
        theirs.over = true;
        let added = (
            std::mem::take(&mut theirs.trailers),
            std::mem::take(&mut theirs.log_fields),
        );
        drop(theirs);
        let mut state = self.state.lock();
        (state.trailers, state.log_fields) = added;
    }

    /// Ends the call after what has been sent, unless it was aborted.
    pub(crate) fn end(&self, result: Result<(), Failure>) {
        if self.is_overdue() {
            return self.abort(Failure::expired());
        }
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.over, true) {
            return;
        }
        let mut completion = Completion {
            failure: result.err(),
            trailers: std::mem::take(&mut state.trailers),
        };
        if completion.code() == Code::Ok {
            completion.failure = state
                .poisoned
                .take()
                .map(Failure::from)
                .or(completion.failure);
        }
        self.publish(state, completion);
    }

    /// Ends the call now, drops what is unsent, and tells the handler.
    pub(crate) fn abort(&self, mut failure: Failure) {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.over, true) {
            return;
        }
        state.aborted = Some(failure.status.clone());
        state.outbox.discard();
        // A refusal promises that the handler never ran.
        failure.refusal = failure.refusal.filter(|_| !state.begun);
        let ticket = state.ticket.take();
        drop(state);
        if let Some(ticket) = ticket {
            self.give_back(ticket);
        }
        self.scope.cancellation().cancel();
        self.publish(self.state.lock(), failure.into());
    }

    /// The caller has gone: aborts the call if it is not over, and frees what it has yet to read.
    pub(crate) fn abandon(&self) {
        // A caller that gives up at its deadline often gets here before our own timer.
        self.abort(match self.is_overdue() {
            true => Failure::expired(),
            false => Failure::abandoned(),
        });
        self.state.lock().outbox.discard();
    }

    pub(crate) fn is_overdue(&self) -> bool {
        self.scope.deadline().is_some_and(|at| Instant::now() >= at)
    }

    pub(crate) fn is_over(&self) -> bool {
        self.state.lock().over
    }

    /// Fails, with the reason, once the call is over.
    pub(crate) fn check_open(&self) -> Result<(), Status> {
        self.state.lock().closed().map_or(Ok(()), Err)
    }

    /// Waits for a condition on the outbox's room, the handler's return or the call's end.
    pub(crate) async fn until(&self, holds: impl Fn() -> bool) {
        while !holds() {
            let changed = self.changed.notified();
            if !holds() {
                changed.await;
            }
        }
    }

    /// Resolves, with the reason, once the call is over. Only the reader of requests may ask.
    pub(super) fn poll_closed(&self, cx: &mut Context<'_>) -> Poll<Status> {
        let mut state = self.state.lock();
        let closed = state.closed();
        closed.map(Poll::Ready).unwrap_or_else(|| {
            register(&mut state.receiver, cx);
            Poll::Pending
        })
    }

    fn give_back(&self, ticket: Ticket) {
        if let Some(pool) = &self.method.pool {
            pool.cancel(ticket);
        }
    }

    fn publish(&self, mut state: MutexGuard<'_, State>, completion: Completion) {
        let code = completion.code();
        self.refund(&mut state);
        state.open = None;
        // Counted first, so that a caller who has its answer finds it in the counters.
        self.method.outcomes.count(code);
        let duration = self.arrived.map(|arrived| arrived.elapsed());
        duration.inspect(|&duration| self.method.durations.record(duration));
        let refusal = completion
            .failure
            .as_ref()
            .and_then(|failure| failure.refusal);
        let fields = std::mem::take(&mut state.log_fields);
        let wakers = [state.outbox.complete(completion), state.receiver.take()];
        drop(state);
        if self.method.server().has_access_log {
            let entry = access_log::Entry {
                path: &self.path,
                peer: &self.peer,
                scope: &self.scope,
                code,
                refusal,
                duration: duration.unwrap_or_default(),
                reply_bytes: self.sent.load(Ordering::Relaxed),
                fields: &fields,
            };
            entry.log();
        }
        self.span.record("rpc.status", code_name(code));
        self.changed.notify_waiters();
        wakers.into_iter().flatten().for_each(Waker::wake);
    }
}

impl JobLabel for Call {
    fn task(&self) -> String {
        self.path.to_string()
    }

    fn peer(&self) -> Option<String> {
        Some(self.peer.to_string())
    }
}
