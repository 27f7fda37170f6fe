//! From a call's headers to its place in a pool.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use http::request::Parts;
use penstock_proto::wire::{Compression, Deframer, Framer};
use tonic::Status;
use tonic::body::Body;

use super::in_flight::Lease;
use super::{Reply, Route, run};
use crate::call::{Call, Ending, Inbound};
use crate::handler::Input;

/// Roughly what a waiting call occupies besides its headers and its message.
const CALL_OVERHEAD: usize = 2048;

/// Hands the call to its pool or to the runtime, or says how it must end.
pub(super) async fn admit(
    route: Arc<Route>,
    call: &Arc<Call>,
    reply: &mut Reply,
    parts: Parts,
    body: Body,
) -> Result<(), Ending> {
    let mut lease = Lease::open(route.clone(), call)?;
    reply.take_stream(&route.export)?;

    let shared = &route.shared;
    let received = Compression::read(&parts.headers)?;
    let sent = match shared.compression {
        Some(wanted) if wanted.is_accepted_by(&parts.headers) => wanted,
        Some(_) => Compression::None,
        None => received,
    };
    let deframer = Deframer::new(received, shared.max_message_size);
    let mut input = Input {
        inbound: Inbound::new(call.clone(), body, deframer),
        framer: Framer::new(sent, shared.max_message_size),
        parts,
    };
    let headers = input.parts.headers.iter();
    let size = headers.fold(CALL_OVERHEAD, |size, (name, value)| {
        size + name.as_str().len() + value.len()
    });
    if route.has_one_request() {
        receive(&route, &mut input.inbound, size).await?;
    }
    if call.is_overdue() {
        return Err(Ending::expired());
    }

    lease.take_permits()?;
    let Some(pool) = &route.pool else {
        run::spawn_direct(lease, input);
        return Ok(());
    };
    let admission = run::admit_to(pool, lease, input)?;
    call.admitted(admission.ticket());
    if admission.is_queued() && !route.has_one_request() {
        call.hold(size + shared.stream_window)?;
    }
    if admission.owes_wake() {
        // Lets the calls that arrived with this one be admitted, so one wake-up serves them all.
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// Waits for a call's one message here, so that a slow sender holds no thread.
async fn receive(route: &Route, inbound: &mut Inbound, size: usize) -> Result<(), Ending> {
    // Most messages come with their headers, and need no timer.
    let mut timer = None;
    poll_fn(|cx| {
        let loaded = inbound.poll_preload(cx)?;
        inbound.call().hold(size + inbound.received())?;
        let Some(limit) = route.shared.request_timeout.filter(|_| loaded.is_pending()) else {
            return loaded.map(Ok);
        };
        let timer = timer.get_or_insert_with(|| Box::pin(tokio::time::sleep(limit)));
        std::task::ready!(timer.as_mut().poll(cx));
        Poll::Ready(Err(too_slow(limit).into()))
    })
    .await
}

pub(crate) fn too_slow(limit: std::time::Duration) -> Status {
    Status::deadline_exceeded(format!(
        "the request did not arrive within {limit:?}; raise `request_timeout`"
    ))
}
