use std::time::Duration;

use penstock_threadpool::{Model, Pool, TaskError, TaskOptions};

use crate::support::*;

#[test]
fn shutdown_drains_the_queue() {
    let (pool, gate) = held(fixed_pool(1, 5));
    gate.fill(&pool, 5);
    pool.shutdown();
    assert!(pool.is_shutdown() && !pool.await_termination(ms(1)));
    gate.open();
    assert!(pool.await_termination(Duration::MAX) && pool.is_terminated());
    assert_eq!(pool.stats().completed, 6);
}

#[test]
fn shutdown_now_returns_what_had_not_started() {
    let (pool, gate) = held(fixed_pool(1, 5));
    let submit = |name| {
        pool.submit_with(TaskOptions::new().label(name), move || name)
            .unwrap()
    };
    let [first, second] = ["first", "second"].map(submit);
    let mut pending = pool.shutdown_now();
    assert_eq!(pending.len(), 2);
    assert_eq!(pending[1].label().unwrap().task(), "second");
    pending.remove(0).run();
    drop(pending);
    assert_eq!(result(first).unwrap(), "first");
    assert!(matches!(result(second), Err(TaskError::Shutdown)));
    gate.open();
    assert_eq!(drain(&pool).completed, 1);
}

#[test]
fn dropping_never_blocks_and_the_threads_leave_after_the_queue() {
    let stopped = Gate::default();
    stopped.open();
    let hook = stopped.clone();
    let builder = Pool::builder(Model::Single).on_thread_stop(move || hook.pass());
    let (pool, gate) = held(builder.build().unwrap());
    let queued = pool.submit(|| 7).unwrap();
    drop(pool);
    gate.open();
    assert_eq!(result(queued).unwrap(), 7);
    stopped.await_arrivals(1);
}

#[test]
fn the_last_handle_may_be_dropped_on_the_pools_own_thread() {
    let (pool, gate) = held(Pool::builder(Model::Single).build().unwrap());
    let last = pool.clone();
    let handles = [
        pool.submit(move || drop(last)).unwrap(),
        pool.submit(|| ()).unwrap(),
    ];
    drop(pool);
    gate.open();
    handles
        .into_iter()
        .for_each(|handle| result(handle).unwrap());
}

#[test]
fn termination_waits_for_the_stop_hook() {
    let gate = Gate::default();
    let hook = gate.clone();
    let pool = Pool::builder(Model::Single)
        .on_thread_stop(move || hook.pass())
        .build()
        .unwrap();
    pool.prestart().unwrap();
    pool.shutdown();
    gate.await_arrivals(1);
    assert!(!pool.is_terminated());
    gate.open();
    drain(&pool);
}
