//! From a call's headers to its place in a pool.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use http::request::Parts;
use http_body::Body as _;
use penstock_proto::wire::{Compression, Deframer, Framer};
use penstock_threadpool::Admission;
use tonic::Status;
use tonic::body::Body;

use super::in_flight::{Entry, Lease};
use super::limits::Footprint;
use super::{Reply, Route, run};
use crate::call::{Call, Ending, Inbound};
use crate::handler::Input;

/// Hands the call to its pool or to the runtime, or says how it must end.
pub(super) async fn admit(
    route: Arc<Route>,
    call: &Arc<Call>,
    reply: &mut Reply,
    parts: Parts,
    body: Body,
) -> Result<Option<Admission>, Ending> {
    let entry = Entry::open(route.clone(), call)?;
    reply.enter(entry.clone(), &route.export)?;

    let shared = &route.shared;
    let received = Compression::read(&parts.headers)?;
    let sent = match shared.compression {
        Some(wanted) if wanted.is_accepted_by(&parts.headers) => wanted,
        Some(_) => Compression::None,
        None => received,
    };
    let footprint = Footprint::of(&parts);
    let arrived = (body.size_hint().lower() as usize).min(shared.max_message_size);
    let deframer = Deframer::new(received, shared.max_message_size);
    let mut input = Input {
        inbound: Inbound::new(call.clone(), body, deframer),
        framer: Framer::new(sent, shared.max_message_size),
        parts,
    };
    if route.has_one_request() {
        receive(&route, &mut input.inbound, &footprint).await?;
    } else {
        call.hold(footprint.bytes() + arrived)?;
        reply.meter(footprint);
    }
    if call.is_overdue() {
        return Err(Ending::expired());
    }

    let lease = Lease::take(entry)?;
    let Some(pool) = &route.pool else {
        run::spawn_direct(lease, input);
        return Ok(None);
    };
    let admission = run::admit_to(pool, lease, input)?;
    call.admitted(admission.ticket());
    Ok(Some(admission))
}

/// Waits for a call's one message here, so that a slow sender holds no thread.
async fn receive(
    route: &Route,
    inbound: &mut Inbound,
    footprint: &Footprint,
) -> Result<(), Ending> {
    // Most messages come with their headers, and need no timer.
    let mut timer = None;
    poll_fn(|cx| {
        let loaded = inbound.poll_preload(cx)?;
        inbound
            .call()
            .hold(footprint.bytes() + inbound.received())?;
        let Some(limit) = route.shared.request_timeout.filter(|_| loaded.is_pending()) else {
            return loaded.map(Ok);
        };
        let timer = timer.get_or_insert_with(|| Box::pin(tokio::time::sleep(limit)));
        std::task::ready!(timer.as_mut().poll(cx));
        let cause = format!("the request did not arrive within {limit:?}; raise `request_timeout`");
        Poll::Ready(Err(Status::deadline_exceeded(cause).into()))
    })
    .await
}
