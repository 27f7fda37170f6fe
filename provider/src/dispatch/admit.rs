//! From a call's headers to its place in a pool.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use http::request::Parts;
use http_body::Body as _;
use penstock_proto::wire::{Compression, Deframer, Framer};
use penstock_threadpool::Admission;
use tokio::time::{Sleep, sleep};
use tonic::Status;
use tonic::body::Body;

use super::in_flight::{Entry, Lease};
use super::limits::Footprint;
use super::{Reply, Route, run};
use crate::call::{Call, Ending, Inbound};
use crate::handler::Input;

/// A call that has passed the checks on its headers, and has yet to ask for a place.
pub(super) struct Arrival {
    entry: Arc<Entry>,
    input: Box<Input>,
    /// Present if the call's one message must arrive first, so that a slow sender holds no thread.
    receiving: Option<Footprint>,
    /// Most messages come with their headers, and need none.
    timer: Option<Pin<Box<Sleep>>>,
}

impl Arrival {
    pub(super) fn new(
        route: &Arc<Route>,
        reply: &mut Reply,
        parts: Parts,
        body: Body,
    ) -> Result<Self, Ending> {
        let call = reply.call().clone();
        let entry = Entry::open(route.clone(), &call)?;
        reply.enter(entry.clone(), &route.export)?;

        let shared = &route.shared;
        let received = Compression::read(&parts.headers)?;
        let sent = match shared.compression {
            Some(wanted) if wanted.is_accepted_by(&parts.headers) => wanted,
            Some(_) => Compression::None,
            None => received,
        };
        let mut receiving = Some(Footprint::of(&parts));
        if let Some(footprint) = receiving.take_if(|_| !route.has_one_request()) {
            let arrived = (body.size_hint().lower() as usize).min(shared.max_message_size);
            call.hold(footprint.bytes() + arrived)?;
            reply.meter(footprint);
        }
        let deframer =
            Deframer::new(received, shared.max_message_size).with_buffers(shared.buffers.clone());
        let input = Box::new(Input {
            inbound: Inbound::new(call, body, deframer),
            framer: Framer::new(sent, shared.max_message_size),
            parts,
        });
        Ok(Self {
            entry,
            input,
            receiving,
            timer: None,
        })
    }

    /// Hands the call to its pool or to the runtime, or else ends it.
    pub(super) async fn admit(mut self) -> Option<Admission> {
        let received = poll_fn(|cx| self.poll_receive(cx)).await;
        let call = self.input.inbound.call().clone();
        let admitted = received.and_then(|()| self.place(&call));
        admitted.map_err(|ending| call.abort(ending)).ok()?
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ending>> {
        let Some(footprint) = &self.receiving else {
            return Poll::Ready(Ok(()));
        };
        let inbound = &mut self.input.inbound;
        let loaded = inbound.poll_preload(cx)?;
        inbound
            .call()
            .hold(footprint.bytes() + inbound.received())?;
        let limit = self.entry.route().shared.request_timeout;
        let Some(limit) = limit.filter(|_| loaded.is_pending()) else {
            return loaded.map(Ok);
        };
        let timer = self.timer.get_or_insert_with(|| Box::pin(sleep(limit)));
        ready!(timer.as_mut().poll(cx));
        let cause = format!("the request did not arrive within {limit:?}; raise `request_timeout`");
        Poll::Ready(Err(Status::deadline_exceeded(cause).into()))
    }

    fn place(self, call: &Call) -> Result<Option<Admission>, Ending> {
        if call.is_overdue() {
            return Err(Ending::expired());
        }
        let lease = Lease::take(self.entry)?;
        let Some(pool) = call.route.as_ref().and_then(|route| route.pool.as_ref()) else {
            run::spawn_direct(lease, self.input);
            return Ok(None);
        };
        let admission = run::admit_to(pool, lease, self.input)?;
        call.admitted(admission.ticket());
        Ok(Some(admission))
    }
}
