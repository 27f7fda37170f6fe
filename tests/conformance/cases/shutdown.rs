//! Graceful shutdown.

use penstock_proto::wire::Refusal;
use penstock_provider::{CallContext, Cancellation, Code};
use penstock_tests::{eventually, soon};

use crate::cell::Cell;
use crate::rig::{Keys, Rig, Setup};

async fn with_grace(cell: Cell, provider: &str) -> Rig {
    let keys = Keys {
        provider,
        pool: "queues = 1",
        ..Keys::default()
    };
    Setup::with_keys(cell, keys).start().await
}

async fn until_offline(rig: &Rig) {
    eventually("the shutdown begins", || !rig.handle().health().is_online()).await;
}

pub async fn accepted_calls_finish_queued_ones_too(cell: Cell) {
    let rig = with_grace(cell, "shutdown_grace = '60s'").await;
    let mut accepted = vec![rig.occupy().await];
    if cell.is_pooled() {
        accepted.push(rig.enqueue(cell.call()).await);
    }
    let done = rig.handle().shutdown();
    until_offline(&rig).await;
    rig.journal.open_gate();
    for call in accepted {
        call.outcome().await.assert_ok();
    }
    assert!(soon("the shutdown's end", done).await.is_clean());
    assert!(rig.handle().pools().iter().all(|pool| pool.is_terminated()));
}

pub async fn a_call_that_crosses_the_shutdown_is_refused_as_draining(cell: Cell) {
    let setup = Setup::new(cell);
    let journal = setup.journal.clone();
    // Holds the call between its connection and its admission.
    let setup = setup.layer(move |request| {
        let journal = journal.clone();
        let context = request.extensions().get::<CallContext>().unwrap().clone();
        async move {
            journal.hold(&Cancellation::new()).await;
            context.shutdown().cancelled().await;
            Ok(request)
        }
    });
    let rig = setup.start().await;
    let late = rig.occupy().await;
    let done = rig.handle().shutdown();
    rig.journal.open_gate();
    let refused = late.outcome().await;
    refused.assert_refused(Refusal::Draining, "shutting down");
    assert!(soon("the shutdown's end", done).await.is_clean());
    rig.assert_handled(0);
}

pub async fn the_end_of_the_grace_cuts_calls_off(cell: Cell) {
    let rig = with_grace(cell, "shutdown_grace = '10ms'").await;
    let running = rig.occupy().await;
    let queued = match cell.is_pooled() {
        true => Some(rig.enqueue(cell.call().held()).await),
        false => None,
    };
    let report = soon("the shutdown's end", rig.handle().shutdown()).await;
    let cut_off: usize = report.cut_off().map(|(_, calls)| calls).sum();
    assert_eq!(cut_off, 1 + usize::from(queued.is_some()));
    running.outcome().await.assert_failed(Code::Unavailable, "");
    if let Some(queued) = queued {
        queued.outcome().await.assert_refused(Refusal::Draining, "");
    }
    eventually("the handler is told", || rig.journal.cancelled() == 1).await;
    rig.assert_handled(1);
}
