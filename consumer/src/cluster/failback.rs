//! Tries a failed call again later, with nobody waiting for it.

use penstock_proto::backoff::jittered;
use penstock_proto::{Code, Status};

use super::{Absorbed, run};
use crate::Cluster;
use crate::call::{Failure, Outgoing};

/// Keeps the call for later if that is safe and there is room, and then marks its status.
pub(super) fn defer(call: &Outgoing, failure: Failure) -> Status {
    let route = &call.route;
    if route.policy.retries == 0 || !may_repeat(call, &failure) {
        return failure.status;
    }
    let Ok(place) = route.deferred.clone().try_acquire_owned() else {
        tracing::warn!(method = %route.path, "not keeping a failed call: `failbacktasks` are kept");
        return failure.status;
    };
    let later = call.detached();
    call.core.runtime.spawn(async move {
        retry(later).await;
        drop(place);
    });
    // The call may yet run, so whoever sees the status must not repeat it.
    Absorbed::Deferred.mark(failure.without_proof().status)
}

/// Each attempt has a deadline of its own, so a time-out is worth repeating too.
fn may_repeat(call: &Outgoing, failure: &Failure) -> bool {
    match failure.status.code() {
        Code::Cancelled => false,
        Code::DeadlineExceeded if call.idempotent => true,
        _ => failure.is_safe_to_retry(call.idempotent),
    }
}

/// `failbacktasks` and the period bound these retries. The budget would only lose the calls that
/// an outage has left here.
async fn retry(mut call: Outgoing) {
    let route = call.route.clone();
    for left in (0..route.policy.retries).rev() {
        let pause = jittered(route.policy.failback_period);
        call.core.runtime.sleep(pause).await;
        route.counters.retries.increment();
        call = call.detached();
        let Err(failure) = run(&mut call, Cluster::Failback).await else {
            return;
        };
        if left == 0 || !may_repeat(&call, &failure) {
            let (method, status) = (&route.path, failure.status);
            tracing::warn!(%method, %status, "giving up on a call that `failback` kept");
            return;
        }
    }
}
