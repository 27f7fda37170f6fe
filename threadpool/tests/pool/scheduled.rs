use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use penstock_threadpool::{RejectReason, ScheduledHandle, ScheduledPool, TaskError};

use crate::support::*;

fn end<T>(handle: ScheduledHandle<T>) -> Result<T, TaskError> {
    handle
        .wait_timeout(PATIENCE)
        .expect("the schedule never ended")
}

#[test]
fn a_delayed_task_runs_no_earlier_and_need_not_wait_for_a_later_one() {
    let scheduler = ScheduledPool::with_threads(1).unwrap();
    let never = scheduler.schedule(Duration::MAX, || ()).unwrap();
    let start = Instant::now();
    let ran = block_on(scheduler.schedule(ms(20), Instant::now).unwrap()).unwrap();
    assert!(ran - start >= ms(20) && !never.is_finished());
}

#[test]
fn runs_never_overlap_and_a_fixed_delay_follows_each() {
    let scheduler = ScheduledPool::with_threads(4).unwrap();
    for (fixed_rate, least_gap) in [(true, ms(0)), (false, ms(2))] {
        let runs = Log::new();
        let log = runs.clone();
        let task = move || {
            let began = Instant::now();
            thread::sleep(ms(5));
            log.push((began, Instant::now()));
        };
        let handle = match fixed_rate {
            true => scheduler
                .schedule_at_fixed_rate(ms(0), ms(2), task)
                .unwrap(),
            false => scheduler
                .schedule_with_fixed_delay(ms(0), ms(2), task)
                .unwrap(),
        };
        eventually(|| runs.entries().len() >= 5);
        assert!(handle.cancel());
        assert!(matches!(end(handle), Err(TaskError::Cancelled)));
        assert!(
            runs.entries()
                .windows(2)
                .all(|pair| pair[1].0 >= pair[0].1 + least_gap)
        );
    }
}

#[test]
fn a_panic_ends_the_schedule() {
    let scheduler = ScheduledPool::with_threads(1).unwrap();
    let mut runs = 0;
    let task = move || {
        runs += 1;
        assert!(runs < 3, "third run");
    };
    let ended = end(scheduler
        .schedule_at_fixed_rate(ms(0), ms(1), task)
        .unwrap());
    assert!(matches!(ended, Err(TaskError::Panicked(panic)) if panic.message() == "third run"));
    assert_eq!(drain(scheduler.pool()).submitted, 3);
}

#[test]
fn cancelling_frees_a_task_that_waits_for_its_time_or_for_a_thread() {
    let (pool, gate) = held(fixed_pool(1, -1));
    let scheduler = ScheduledPool::new(pool);
    for (delay, queued) in [(PATIENCE * 10, 0), (ms(0), 1)] {
        let memory = Arc::new(());
        let captured = Arc::clone(&memory);
        let handle = scheduler.schedule(delay, move || drop(captured)).unwrap();
        eventually(|| scheduler.pool().stats().queued == queued);
        assert!(handle.cancel() && !handle.cancel());
        assert!(matches!(end(handle), Err(TaskError::Cancelled)));
        assert_eq!(
            (Arc::strong_count(&memory), scheduler.pool().stats().queued),
            (1, 0)
        );
    }
    gate.open();
}

#[test]
fn a_run_in_progress_is_left_to_end() {
    let (scheduler, gate) = (ScheduledPool::with_threads(2).unwrap(), Gate::default());
    let once = scheduler.schedule(ms(0), gate.task()).unwrap();
    let stuck = gate.clone();
    let repeating = scheduler
        .schedule_at_fixed_rate(ms(0), ms(1), move || stuck.pass())
        .unwrap();
    gate.await_arrivals(2);
    assert!(!once.cancel() && repeating.cancel() && !repeating.is_finished());
    gate.open();
    end(once).unwrap();
    assert!(matches!(end(repeating), Err(TaskError::Cancelled)));
    assert_eq!(gate.arrivals(), 2);
}

#[test]
fn a_full_pool_costs_a_repeating_task_only_its_ticks() {
    let (pool, gate) = held(fixed_pool(1, 0));
    let scheduler = ScheduledPool::new(pool);
    assert!(matches!(
        end(scheduler.schedule(ms(0), || ()).unwrap()),
        Err(TaskError::Discarded)
    ));
    let ticks = gate.clone();
    scheduler
        .schedule_at_fixed_rate(ms(0), ms(1), move || ticks.pass())
        .unwrap();
    eventually(|| scheduler.pool().stats().rejected > 3);
    gate.open();
    gate.await_arrivals(3);
}

#[test]
fn shutting_down_or_dropping_ends_every_schedule() {
    for dropped in [false, true] {
        let scheduler = ScheduledPool::with_threads(1).unwrap();
        let later = scheduler.schedule(PATIENCE * 10, || ()).unwrap();
        let repeating = scheduler
            .schedule_with_fixed_delay(ms(0), ms(1), || ())
            .unwrap();
        if dropped {
            drop(scheduler);
        } else {
            scheduler.shutdown();
            assert_eq!(
                scheduler.schedule(ms(0), || ()).unwrap_err().reason(),
                RejectReason::Shutdown
            );
            drain(scheduler.pool());
        }
        assert!(matches!(
            (end(later), end(repeating)),
            (Err(TaskError::Shutdown), Err(TaskError::Shutdown))
        ));
    }
}
