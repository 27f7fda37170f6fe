//! Tries a failed call again later, with nobody waiting for it.

use penstock_proto::{Code, Status};

use super::budget::Verdict;
use super::{Absorbed, run};
use crate::Cluster;
use crate::backoff::jittered;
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
    Absorbed::Deferred.mark(failure.after_other_attempts().status)
}

/// Each attempt has a deadline of its own, so a time-out is worth repeating too.
fn may_repeat(call: &Outgoing, failure: &Failure) -> bool {
    match failure.status.code() {
        Code::Cancelled => false,
        Code::DeadlineExceeded if call.idempotent => true,
        _ => failure.is_safe_to_retry(call.idempotent),
    }
}

async fn retry(mut call: Outgoing) {
    let route = call.route.clone();
    let mut loan = route.service.budget.loan();
    let mut last = None;
    for _ in 0..route.policy.retries {
        call.core
            .runtime
            .sleep(jittered(route.policy.failback_period))
            .await;
        if loan.borrow() != Verdict::Granted {
            route.counters.retries_denied.increment();
            continue;
        }
        route.counters.retries.increment();
        call = call.detached();
        let Err(failure) = run(&mut call, Cluster::Failback).await else {
            return loan.repay();
        };
        if !may_repeat(&call, last.insert(failure)) {
            break;
        }
    }
    let cause = last.map_or("over `retry_budget`".to_owned(), |last| {
        last.status.to_string()
    });
    tracing::warn!(method = %route.path, cause, "giving up on a call that `failback` kept");
}
