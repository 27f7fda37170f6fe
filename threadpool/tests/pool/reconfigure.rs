use penstock_threadpool::Model;

use crate::support::*;

#[test]
fn new_threads_take_queued_tasks_at_once() {
    for larger in [fixed(4, 5), sizes(Model::Limited, 0, 4, 5).build().unwrap()] {
        let (pool, gate) = held(fixed_pool(1, 5));
        gate.fill(&pool, 5);
        pool.reconfigure(larger);
        assert_eq!((pool.stats().active, pool.stats().queued), (4, 2));
        gate.await_arrivals(4);
        gate.open();
    }
}

#[test]
fn changing_to_eager_grows_for_what_is_queued() {
    let (pool, gate) = held(pool(sizes(Model::Cached, 1, 4, 10)));
    gate.fill(&pool, 2);
    assert_eq!(pool.stats().queued, 2);
    pool.reconfigure(
        pool.spec()
            .to_builder()
            .model(Model::Eager)
            .build()
            .unwrap(),
    );
    gate.await_arrivals(3);
    gate.open();
}

#[test]
fn a_lower_maximum_bounds_what_starts_afterwards() {
    let (pool, old, new) = (fixed_pool(4, -1), Gate::default(), Gate::default());
    let running = old.fill(&pool, 4);
    new.fill(&pool, 3);
    pool.reconfigure(fixed(1, -1));
    old.open();
    running
        .into_iter()
        .for_each(|handle| result(handle).unwrap());
    assert_eq!((pool.stats().active, pool.stats().queued), (1, 2));
    eventually(|| pool.stats().threads == 1);
    new.open();
    assert_eq!(drain(&pool).completed, 7);
}

#[test]
fn the_queue_can_go_to_zero_and_back() {
    let (pool, gate) = held(fixed_pool(1, 2));
    gate.fill(&pool, 2);
    pool.reconfigure(fixed(1, 0));
    assert_eq!(pool.submit(|| ()).unwrap_err().stats().queued, 2);
    pool.reconfigure(fixed(1, 3));
    gate.fill(&pool, 1);
    gate.open();
    assert_eq!(drain(&pool).completed, 4);
}

#[test]
fn a_new_keep_alive_reaches_threads_that_are_already_idle() {
    let pool = fixed_pool(4, 0);
    pool.prestart().unwrap();
    pool.reconfigure(
        sizes(Model::Cached, 1, 4, 0)
            .keep_alive(ms(1))
            .build()
            .unwrap(),
    );
    eventually(|| pool.stats().threads == 1);
}
