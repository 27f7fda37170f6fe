//! A protocol's hold on a call: it yields the reply, and cancels the call if it is dropped.

use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use penstock_proto::wire::Load;

use super::admit::Arrival;
use super::route::{Entry, Route};
use crate::call::{Call, Completion, ReplyHead, RequestSize};
use crate::executor::Failure;
use crate::handler::Input;

/// Poll [`Self::poll_head`] first, which also takes the call to its pool. After metadata, poll
/// [`Self::poll_data`] until it gives the completion.
pub(crate) struct CallHandle {
    call: Arc<Call>,
    /// Keeps the call listed, and its stream counted against its service, until the reply has gone.
    entry: Option<Arc<Entry>>,
    /// Until the call has asked for its place.
    arrival: Option<Arrival>,
    /// While more of the request may come to a call that waits.
    size: Option<RequestSize>,
    is_completed: bool,
    /// A server around us may wake for its own timer, before our alarm has had its turn.
    pub(super) is_behind_timer: bool,
}

impl CallHandle {
    pub(super) fn new(call: Arc<Call>) -> Self {
        Self {
            call,
            entry: None,
            arrival: None,
            size: None,
            is_completed: false,
            is_behind_timer: false,
        }
    }

    pub(crate) fn call(&self) -> &Arc<Call> {
        &self.call
    }

    /// Counts the call in, or else aborts it.
    pub(super) fn arrive(&mut self, route: &Arc<Route>, input: Input) {
        let entered = Entry::open(route, &self.call).and_then(|entry| {
            (self.call.peer.shares()).map_or(Ok(()), |shares| shares.take(route.share))?;
            Ok(entry)
        });
        match entered {
            Ok(entry) => {
                self.size = Some(RequestSize::of(&input.metadata, &input.extensions));
                self.arrival = Some(Arrival::new(entry.clone(), input));
                self.entry = Some(entry);
            }
            Err(failure) => self.call.abort(failure),
        }
    }

    /// How the reply starts.
    pub(crate) fn poll_head(&mut self, cx: &mut Context<'_>) -> Poll<ReplyHead> {
        if let Err(failure) = self.advance(cx) {
            (self.arrival, self.size) = (None, None);
            self.call.abort(failure);
        }
        let mut head = self.call.poll_head(cx);
        if self.is_behind_timer && head.is_pending() && self.call.is_overdue() {
            self.call.abort(Failure::expired());
            head = self.call.poll_head(cx);
        }
        if let Poll::Ready(head) = &head {
            self.is_completed = matches!(head, ReplyHead::Completed(_));
        }
        head
    }

    /// The next bytes of the framed messages, or the completion after the last of them.
    pub(crate) fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes, Completion>> {
        let polled = self.call.poll_data(cx);
        self.is_completed |= matches!(polled, Poll::Ready(Err(_)));
        polled
    }

    /// Whether the completion has been given.
    pub(crate) fn is_completed(&self) -> bool {
        self.is_completed
    }

    pub(crate) fn max_header_size(&self) -> usize {
        self.call.method.server().max_header_size
    }

    /// How busy the call's pool is, if it has one.
    pub(crate) fn load(&self) -> Option<Load> {
        let stats = self.call.method.planned_pool()?.stats();
        Some(Load::new(stats.active, stats.queued, stats.max_threads))
    }

    /// Charges what has arrived to the service, and asks for a place as soon as the call may.
    fn advance(&mut self, cx: &mut Context<'_>) -> Result<(), Failure> {
        let Some(size) = &self.size else {
            return Ok(());
        };
        let Some(arrival) = &mut self.arrival else {
            return self.call.hold(size.bytes());
        };
        if arrival.poll_received(size, cx)?.is_pending() {
            return Ok(());
        }
        self.size.take_if(|_| self.call.method.has_one_request());
        self.arrival
            .take()
            .map_or(Ok(()), |arrival| arrival.place(&self.call))
    }
}

impl Drop for CallHandle {
    fn drop(&mut self) {
        if !self.is_completed {
            self.call.abandon();
        }
        if let Some((shares, entry)) = self.call.peer.shares().zip(self.entry.as_ref()) {
            shares.give_back(entry.route.share);
        }
    }
}
