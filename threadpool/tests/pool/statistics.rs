use std::{
    thread,
    time::{Duration, Instant},
};

use penstock_threadpool::{Histogram, TaskOptions};

use crate::support::*;

#[test]
fn every_snapshot_adds_up_under_load() {
    let pool = fixed_pool(3, 2);
    thread::scope(|scope| {
        let submitter = scope.spawn(|| (0..20_000).for_each(|_| drop(pool.execute(|| ()))));
        while !submitter.is_finished() {
            let stats = pool.stats();
            let present = (stats.active + stats.queued) as u64;
            assert_eq!(stats.submitted, present + stats.completed + stats.rejected);
            assert!(stats.active <= stats.threads && stats.threads <= 3 && stats.queued <= 2);
        }
    });
}

#[test]
fn a_profile_tells_queue_wait_from_run_time() {
    let (pool, gate) = held(fixed_pool(1, 1));
    let queued = pool.submit(|| ()).unwrap();
    pool.execute(|| ()).unwrap_err();
    thread::sleep(ms(20));
    let before = pool.profile();
    assert_eq!((before.queue_wait.count(), before.run_time.count()), (1, 0));
    gate.open();
    result(queued).unwrap();
    let after = pool.profile();
    assert!(after.queue_wait.since(&before.queue_wait).mean().unwrap() >= ms(20));
    assert!(after.run_time.count() == 2 && after.run_time.sum() >= ms(20));
    assert!(after.arrivals.len() == 3 && after.uptime - after.arrivals[2] >= ms(20));
}

#[test]
fn only_recent_arrivals_are_kept() {
    let (pool, gate) = held(fixed_pool(1, 0));
    let before = pool.profile().uptime;
    (0..8192).for_each(|_| drop(pool.execute(|| ())));
    let arrivals = pool.profile().arrivals;
    assert!(arrivals.len() == 8192 && arrivals[0] >= before);
    gate.open();
}

#[test]
fn histogram_buckets_are_narrow_and_hold_their_values() {
    let mut rng = fastrand::Rng::with_seed(1);
    for nanos in (0..100).chain((0..2000).map(|_| rng.u64(..1 << 45) >> rng.u32(..40))) {
        let value = Duration::from_nanos(nanos);
        let bucket = Histogram::from_iter([value]).buckets().next().unwrap();
        assert!((bucket.low..bucket.high).contains(&value));
        assert!(bucket.high - bucket.low <= (value / 16).max(Duration::from_nanos(1)));
    }
    assert_eq!(Histogram::from_iter([Duration::MAX]).count(), 1);
}

#[test]
fn histogram_quantiles_are_close() {
    let histogram: Histogram = (1..=1000).map(ms).collect();
    for (quantile, millis) in [(0.0, 1.0), (0.5, 500.0), (0.99, 990.0), (1.0, 1000.0)] {
        let found = histogram.quantile(quantile).unwrap().as_secs_f64() * 1e3;
        assert!((found / millis - 1.0).abs() < 0.0625, "{quantile}: {found}");
    }
    assert_eq!(histogram.mean(), Some(Duration::from_micros(500_500)));
    assert_eq!(
        (
            Histogram::default().quantile(0.5),
            Histogram::default().mean()
        ),
        (None, None)
    );
}

#[test]
fn busy_threads_show_label_and_age_oldest_first() {
    let (pool, gate) = held(fixed_pool(3, 0));
    let start = Instant::now();
    pool.submit_with(TaskOptions::new().label("export"), gate.task())
        .unwrap();
    gate.await_arrivals(2);
    pool.prestart().unwrap();
    let [older, newer] = &pool.busy_threads()[..] else {
        panic!("two are busy")
    };
    assert_eq!(
        (older.thread.as_str(), older.task.as_deref()),
        ("pool-1", None)
    );
    assert_eq!(
        (newer.thread.as_str(), newer.task.as_deref()),
        ("pool-2", Some("export"))
    );
    assert!(newer.age <= start.elapsed());
    gate.open();
    drain(&pool);
    assert_eq!(pool.busy_threads(), []);
}

#[test]
#[cfg(target_os = "linux")]
fn processor_time_counts_computing_and_not_sleeping() {
    let pool = fixed_pool(1, 0);
    result(pool.submit(|| thread::sleep(ms(100))).unwrap()).unwrap();
    assert!(pool.cpu_usage().unwrap().running < ms(50));
    let own = pool.clone();
    result(
        pool.submit(move || while own.cpu_usage().unwrap().running < ms(50) {})
            .unwrap(),
    )
    .unwrap();
    drain(&pool);
    assert!(
        pool.cpu_usage().unwrap().running >= ms(50),
        "threads that have left still count"
    );
}
