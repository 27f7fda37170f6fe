//! A long mixed load: 4,000 calls, 160,000 at full size, or as many as `SOAK_CALLS` says.

mod caller;
mod dubbo;
mod grpc;
mod http1;

use std::collections::BTreeMap;

use penstock_proto::wire::Refusal;
use penstock_tests::{eventually, soon};

use self::caller::{Caller, End, Kind};
use crate::process::{entries, lab_process, memory_kib};
use crate::rig::*;

const CALLERS: usize = 16;
const THREADS: usize = 8;
const QUEUE: usize = 6;

/// Calls by kind and by how they ended.
type Tally = BTreeMap<(Kind, End), u64>;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_mixed_load_is_accounted_for_and_leaks_nothing() {
    let calls: usize =
        std::env::var("SOAK_CALLS").map_or(scaled(160_000), |text| text.parse().unwrap());
    let toml = format!(
        "write_timeout = 100\nprotocols = ['grpc', 'dubbo']\n\
         [services.'penstock.lab.Echo']\nthreadpool = 'cached'\nalive = '100ms'\n\
         [services.'{WORKLOAD}']\nthreadpool = 'eager'\nthreads = {THREADS}\nqueues = {QUEUE}\n\
         alive = '100ms'\nexecutes = {}\n\
         [services.'lab.v1.Control']\nthreadpool = 'single'",
        THREADS + QUEUE + CALLERS,
    );
    let (process, client) = lab_process("-c 0", &toml).await;
    inspect(&client).await;
    let at_rest = (entries(&process, "task"), entries(&process, "fd"));

    let mut tally = Tally::new();
    let mut resident = Vec::new();
    for part in 0..10 {
        let callers = (0..CALLERS).map(|caller| {
            let (address, seed) = (process.address(), (part * CALLERS + caller) as u64);
            tokio::spawn(async move {
                let (mut caller, mut tally) = (Caller::connect(address, seed).await, Tally::new());
                for _ in 0..calls / 10 / CALLERS {
                    *tally.entry(caller.one_call().await).or_default() += 1;
                }
                tally
            })
        });
        for caller in callers.collect::<Vec<_>>() {
            for (key, count) in caller.await.unwrap() {
                *tally.entry(key).or_default() += count;
            }
        }
        resident.push(memory_kib(&process, "VmRSS"));
    }
    for ((kind, end), count) in &tally {
        println!("{count:>8} {kind:?} {end:?}");
    }
    println!("resident KiB after each tenth: {resident:?}");

    let now = || (entries(&process, "task"), entries(&process, "fd"));
    eventually("threads and sockets are as at the start", || {
        now() == at_rest
    })
    .await;
    let seen = inspect(&client).await;
    assert_eq!(
        (seen.running.len(), seen.active, seen.queued, seen.threads),
        (0, 0, 0, 0)
    );
    let count = |wanted: &dyn Fn(Kind, End) -> bool| -> u64 {
        let matching = tally.iter().filter(|&(&(kind, end), _)| wanted(kind, end));
        matching.map(|(_, count)| count).sum()
    };
    let answered =
        |kinds: &[Kind]| count(&|kind, end| end == End::Answered && kinds.contains(&kind));
    for (kind, _) in caller::MIX {
        assert!(
            count(&|it, end| it == kind && end != End::Refused) > 0,
            "no {kind:?}"
        );
    }
    let uploads = answered(&[Kind::Upload, Kind::UploadByMessage]);
    assert_eq!(seen.uploads_committed, uploads);
    // Only a caller that left, or whose deadline passed, cannot know what became of its call.
    let unknown = count(&|_, end| end == End::Left)
        + answered(&[
            Kind::ExpiringJob,
            Kind::ExpiringLookup,
            Kind::DubboExpiringJob,
        ]);
    let ran = answered(&[Kind::Job, Kind::PanickingJob, Kind::DubboJob]);
    // The export that goes message by message has a pool of its own.
    let elsewhere = [Kind::UploadByMessage, Kind::ChatByMessage];
    let refused = count(&|kind, end| end == End::Refused && !elsewhere.contains(&kind));
    assert!(ran > 0 && count(&|_, end| end == End::Batched) > 0);
    assert!(
        (ran..=ran + unknown).contains(&seen.jobs_started),
        "{seen:?}"
    );
    assert!(
        (refused..=refused + unknown).contains(&seen.rejected),
        "{seen:?}"
    );
    assert!(resident[9] < resident[2] + 8192, "{resident:?}");

    // Every place is there still, and no more.
    let start = |_| client.start("Work", &[], &gated_job());
    let accepted: Vec<_> = (0..THREADS + QUEUE).map(start).collect();
    soon("a full pool", async {
        while inspect(&client).await.queued < QUEUE as u32 {}
    })
    .await;
    assert_refused(&start(0).status().await, Refusal::Exhausted, "EXHAUSTED");
    // The load may have met no full pool, but this call has.
    assert_eq!(inspect(&client).await.rejected, seen.rejected + 1);
    client
        .call::<()>("/lab.v1.Control/Open", &"gate".to_owned())
        .await
        .unwrap();
    assert_all_ok(accepted).await;
}
