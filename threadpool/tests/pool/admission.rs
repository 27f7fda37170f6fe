//! `Job`, `admit` and `cancel`, and the handles built on them.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::Instant,
};

use penstock_threadpool::{Admission, Job, Model, Outcome, Pool, TaskError, TaskOptions};

use crate::support::*;

/// Runs a closure, and tells another how it ended.
struct Probe<R, F>(R, F);

impl<R: FnMut() + Send + 'static, F: FnOnce(Outcome) + Send + 'static> Job for Probe<R, F> {
    fn run(&mut self) {
        self.0();
    }

    fn finish(self: Box<Self>, outcome: Outcome) {
        self.1(outcome);
    }
}

fn gated(gate: &Gate, log: &Log<String>) -> Box<impl Job> {
    let (gate, log) = (gate.clone(), log.clone());
    Box::new(Probe(
        move || gate.pass(),
        move |outcome| log.push(format!("{outcome:?}")),
    ))
}

#[test]
fn one_put_off_wake_up_serves_a_whole_batch_from_any_thread() {
    let (pool, gate, log) = (fixed_pool(50, 1), Gate::default(), Log::new());
    let first = pool.admit(gated(&gate, &log)).unwrap();
    assert!(first.owes_wake() && !first.is_queued());
    assert!((1..50).all(|_| !pool.admit(gated(&gate, &log)).unwrap().owes_wake()));
    assert!(pool.admit(gated(&gate, &log)).unwrap().is_queued());
    assert_eq!((pool.stats().active, pool.stats().threads_started), (50, 0));
    thread::spawn(move || drop(first));
    gate.await_arrivals(50);
    gate.open();
    drain(&pool);
    assert_eq!(log.entries(), ["Completed"; 51]);
}

#[test]
fn jobs_that_block_all_start_after_quick_ones_when_their_submitter_hands_over() {
    for _ in 0..100 {
        let (pools, gate, log) = (
            [fixed_pool(3, 0), fixed_pool(3, 0)],
            Gate::default(),
            Log::new(),
        );
        for pool in pools.iter().cycle().take(20) {
            result(pool.submit(|| ()).unwrap()).unwrap();
        }
        let admit = |pool: &Pool| pool.admit(gated(&gate, &log)).unwrap();
        Admission::hand_over(&mut pools.iter().cycle().take(6).map(admit).collect());
        gate.await_arrivals(6);
        gate.open();
        assert_eq!(pools.map(|pool| drain(&pool).completed), [13; 2]);
    }
}

#[test]
fn a_wake_up_is_delivered_after_the_pool_is_dropped() {
    let (pool, gate, log) = (fixed_pool(1, 0), Gate::default(), Log::new());
    let admission = pool.admit(gated(&gate, &log)).unwrap();
    drop(pool);
    drop(admission);
    gate.await_arrivals(1);
    gate.open();
}

#[test]
fn a_reserved_job_can_be_cancelled_and_stale_tickets_do_nothing() {
    let (pool, gate, log) = (fixed_pool(1, 0), Gate::default(), Log::new());
    let first = pool.admit(gated(&gate, &log)).unwrap();
    assert!(pool.cancel(first.ticket()));
    assert_eq!(log.entries(), ["Cancelled"]);
    let second = pool.admit(gated(&gate, &log)).unwrap().ticket();
    assert!(!pool.cancel(first.ticket()));

    let other = fixed_pool(1, 0);
    let _held = other.admit(Box::new(Probe(|| (), drop))).unwrap();
    assert!(!other.cancel(first.ticket()));

    drop(first);
    gate.await_arrivals(1);
    assert!(!pool.cancel(second));
    gate.open();
    drain(&pool);
    assert_eq!(
        (log.entries(), gate.arrivals()),
        (vec!["Cancelled".into(), "Completed".into()], 1)
    );
}

#[test]
fn cancelling_frees_the_place_and_the_memory_at_once() {
    let (pool, gate) = held(fixed_pool(1, 3));
    let (order, memory) = (Log::new(), Arc::new(()));
    let submit = |id| {
        let (order, memory) = (order.clone(), Arc::clone(&memory));
        pool.submit(move || order.push((id, memory).0)).unwrap()
    };
    let [_, middle, _] = [1, 2, 3].map(submit);
    assert!(middle.cancel() && !middle.cancel());
    assert_eq!((Arc::strong_count(&memory), pool.stats().queued), (3, 2));
    assert!(matches!(middle.wait(), Err(TaskError::Cancelled)));
    submit(4);
    gate.open();
    drain(&pool);
    assert_eq!(order.entries(), [1, 3, 4]);
}

#[test]
fn an_expired_task_never_runs_and_gives_way() {
    let expired = || TaskOptions::new().deadline(Instant::now());
    let pool = fixed_pool(1, 1);
    assert!(matches!(
        result(pool.submit_with(expired(), || ()).unwrap()),
        Err(TaskError::Expired)
    ));
    let (pool, gate) = held(pool);
    let queued = pool.submit_with(expired(), || ()).unwrap();
    pool.submit(|| ()).unwrap();
    assert!(matches!(result(queued), Err(TaskError::Expired)));
    gate.open();
    assert_eq!(drain(&pool).completed, 2);
}

#[test]
fn a_job_may_use_its_own_pool_and_finishes_with_its_place_free() {
    let (pool, (sender, seen)) = (fixed_pool(1, 1), mpsc::channel());
    let (in_run, in_finish, from_run) = (pool.clone(), pool.clone(), sender.clone());
    let run = move || {
        assert!(in_run.submit(|| ()).unwrap().cancel());
        from_run.send(in_run.stats().active).unwrap();
    };
    pool.admit(Box::new(Probe(run, move |_| {
        sender.send(in_finish.stats().active).unwrap()
    })))
    .unwrap();
    assert_eq!(seen.iter().collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn a_slow_finish_holds_up_no_other_thread() {
    let (pool, gate) = (fixed_pool(2, 0), Gate::default());
    let stuck = gate.clone();
    pool.admit(Box::new(Probe(|| (), move |_| stuck.pass())))
        .unwrap();
    gate.await_arrivals(1);
    (0..10).for_each(|_| result(pool.submit(|| ()).unwrap()).unwrap());
    gate.open();
}

#[test]
fn panics_in_a_task_a_finish_or_a_drop_do_no_damage() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("in a drop");
        }
    }
    let (pool, gate) = held(pool(sizes(Model::Single, 1, 1, -1)));
    let panicked = pool.submit(|| panic!("in task 1")).unwrap();
    pool.admit(Box::new(Probe(|| (), |_| panic!("in a finish"))))
        .unwrap();
    pool.execute(|| std::panic::panic_any(Bomb)).unwrap();
    let bomb = Bomb;
    let cancelled = pool.submit(move || drop(bomb)).unwrap();
    assert!(cancelled.cancel());
    assert!(matches!(result(cancelled), Err(TaskError::Cancelled)));
    gate.open();

    let Err(TaskError::Panicked(panic)) = result::<()>(panicked) else {
        panic!("no panic")
    };
    assert_eq!(panic.message(), "in task 1");
    assert!(panic.into_payload().is::<&str>());
    assert_eq!(result(pool.submit(thread_name).unwrap()).unwrap(), "pool-1");
    assert_eq!(drain(&pool).panicked, 2);
}

#[test]
fn a_handle_can_be_awaited_or_waited_on_with_a_time_out() {
    let (pool, gate) = held(Pool::builder(Model::Single).build().unwrap());
    let handle = pool.submit(|| 7).unwrap().wait_timeout(ms(1)).unwrap_err();
    assert!(!handle.is_finished());
    gate.open();
    assert_eq!(block_on(handle).unwrap(), 7);
}

#[test]
fn single_keeps_strict_order() {
    let (pool, order) = (Pool::builder(Model::Single).build().unwrap(), Log::new());
    for id in 0..30_000 {
        let order = order.clone();
        pool.execute(move || order.push(id)).unwrap();
    }
    assert_eq!(drain(&pool).largest, 1);
    assert!(order.entries().into_iter().eq(0..30_000));
}
