//! One call: the state that its handler and its I/O task share.
//!
//! 1. A call ends once, with whichever comes first: its handler's result ([`Call::finish`]), or
//!    an abort by its deadline, its caller or shutdown ([`Call::abort`]).
//! 2. An abort takes a waiting call out of its pool before its ending can be read.
//! 3. A call that was aborted before [`Call::begin`] never runs.
//! 4. Once a message is lost in either direction, the call cannot end `OK` ([`Call::spoil`]).

mod ending;
mod inbound;
mod outbox;

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use http::{HeaderMap, Uri};
use parking_lot::Mutex;
use penstock_proto::CallScope;
use penstock_proto::wire::code_name;
use penstock_threadpool::Ticket;
use tokio::sync::Notify;
use tonic::{Code, Status};
use tracing::Span;

pub(crate) use ending::Ending;
pub(crate) use inbound::Inbound;
pub(crate) use outbox::Head;
use outbox::Outbox;

use crate::Peer;
use crate::dispatch::{Route, header_bytes};

#[derive(Debug)]
pub(crate) struct Call {
    /// `None` for a call that a test built by hand.
    pub(crate) route: Option<Arc<Route>>,
    pub(crate) uri: Uri,
    pub(crate) peer: Peer,
    pub(crate) scope: CallScope,
    pub(crate) span: Span,
    state: Mutex<State>,
    /// Wakes senders when the outbox has room again, or the call is over.
    room: Notify,
}

#[derive(Debug, Default)]
struct State {
    outbox: Outbox,
    /// The call's place in its pool, from admission until it begins.
    ticket: Option<Ticket>,
    /// What the call has taken from its service's budget for waiting requests.
    waiting_bytes: usize,
    begun: bool,
    /// Set by whoever wins the right to end the call.
    over: bool,
    /// Why the call was aborted, if it was.
    aborted: Option<Status>,
    spoiled: Option<Status>,
    /// What the handler has added to the trailers.
    trailers: HeaderMap,
    /// Waits for request messages, and must hear of an abort.
    receiver: Option<Waker>,
}

impl State {
    /// Why nothing more can be sent or received.
    fn closed(&self) -> Option<Status> {
        let ended = || Status::failed_precondition("the call has ended: its handler has returned");
        self.over
            .then(|| self.aborted.clone().unwrap_or_else(ended))
    }
}

impl Call {
    pub(crate) fn new(
        route: Option<Arc<Route>>,
        uri: Uri,
        peer: Peer,
        scope: CallScope,
        span: Span,
    ) -> Arc<Self> {
        Arc::new(Self {
            route,
            uri,
            peer,
            scope,
            span,
            state: Mutex::default(),
            room: Notify::new(),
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

    /// Raises what the call holds of its service's budget to `bytes`, until it begins or ends.
    pub(crate) fn hold(&self, bytes: usize) -> Result<(), Ending> {
        let mut state = self.state.lock();
        if let Some(route) = self.route.as_ref().filter(|_| !state.begun && !state.over)
            && bytes > state.waiting_bytes
        {
            route.export.budget.grow(state.waiting_bytes, bytes)?;
            state.waiting_bytes = bytes;
        }
        Ok(())
    }

    fn refund(&self, state: &mut State) {
        if let Some(route) = self.route.as_ref().filter(|_| state.waiting_bytes > 0) {
            let bytes = std::mem::take(&mut state.waiting_bytes);
            route.export.budget.refund(bytes);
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
    pub(crate) fn spoil(&self, status: Status) -> Status {
        let mut state = self.state.lock();
        state.spoiled.get_or_insert_with(|| status.clone());
        status
    }

    /// Refuses response headers or trailers so large that a client would close its connection.
    pub(crate) fn check_size(&self, headers: &HeaderMap) -> Result<(), Status> {
        let limit = self
            .route
            .as_ref()
            .map(|route| route.shared.max_header_size);
        match (header_bytes(headers), limit) {
            (size, Some(limit)) if size > limit => Err(self.spoil(Status::internal(format!(
                "the response's metadata has {size} bytes, over the limit of {limit}; \
                 raise `max_header_size`"
            )))),
            _ => Ok(()),
        }
    }

    pub(crate) fn with_trailers<T>(&self, change: impl FnOnce(&mut HeaderMap) -> T) -> T {
        change(&mut self.state.lock().trailers)
    }

    /// Ends the call after what has been sent, unless it was aborted.
    pub(crate) fn finish(&self, mut ending: Ending) {
        if self.is_overdue() {
            return self.abort(Ending::expired());
        }
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.over, true) {
            return;
        }
        if ending.code() == Code::Ok {
            ending.status = state.spoiled.take().or(ending.status);
        }
        ending.trailers = std::mem::take(&mut state.trailers);
        self.publish(state, ending);
    }

    /// Ends the call now, drops what is unsent, and tells the handler.
    pub(crate) fn abort(&self, mut ending: Ending) {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.over, true) {
            return;
        }
        state.aborted.clone_from(&ending.status);
        state.outbox.discard();
        // The trailer promises that the handler never ran.
        ending.refusal = ending.refusal.filter(|_| !state.begun);
        let ticket = state.ticket.take();
        drop(state);
        if let Some(ticket) = ticket {
            self.give_back(ticket);
        }
        self.scope.cancellation().cancel();
        self.publish(self.state.lock(), ending);
    }

    pub(crate) fn is_overdue(&self) -> bool {
        self.scope.deadline().is_some_and(|at| Instant::now() >= at)
    }

    pub(crate) fn is_over(&self) -> bool {
        self.state.lock().over
    }

    /// Resolves, with the reason, once the call is over. Only the reader of requests may ask.
    fn poll_closed(&self, cx: &mut Context<'_>) -> Poll<Status> {
        let mut state = self.state.lock();
        let closed = state.closed();
        closed.map(Poll::Ready).unwrap_or_else(|| {
            register(&mut state.receiver, cx);
            Poll::Pending
        })
    }

    fn give_back(&self, ticket: Ticket) {
        if let Some(pool) = self.route.as_ref().and_then(|route| route.pool.as_ref()) {
            pool.cancel(ticket);
        }
    }

    fn publish(&self, mut state: parking_lot::MutexGuard<'_, State>, ending: Ending) {
        let code = ending.code();
        self.refund(&mut state);
        // Counted first, so that a caller who has its answer finds it in the counters.
        if let Some(route) = &self.route {
            route.outcomes.count(code);
        }
        let wakers = [state.outbox.end(ending), state.receiver.take()];
        drop(state);
        self.span.record("rpc.status", code_name(code));
        self.room.notify_waiters();
        wakers.into_iter().flatten().for_each(Waker::wake);
    }
}

/// Stores the task's waker, without a clone if it is there already.
pub(crate) fn register(slot: &mut Option<Waker>, cx: &Context<'_>) {
    match slot {
        Some(waker) => waker.clone_from(cx.waker()),
        None => *slot = Some(cx.waker().clone()),
    }
}
