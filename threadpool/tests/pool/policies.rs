//! What happens to a task that finds the pool full: rejection policies, and waiting for room.

use std::{
    pin::pin,
    sync::mpsc,
    task::{Context, Waker},
    thread,
    time::{Duration, Instant},
};

use penstock_threadpool::{Pool, RejectReason, Rejection, TaskError};

use crate::support::*;

fn full(policy: Rejection, queues: i64) -> (Pool, Gate) {
    held(
        Pool::builder(fixed(1, queues))
            .rejection(policy)
            .build()
            .unwrap(),
    )
}

#[test]
fn abort_hands_the_task_back() {
    let (pool, gate) = full(Rejection::Abort, 0);
    assert_eq!(pool.submit(|| 7).unwrap_err().into_inner()(), 7);
    gate.open();
}

#[test]
fn caller_runs_on_the_submitter_but_not_after_shutdown() {
    let (pool, gate) = full(Rejection::CallerRuns, 0);
    assert_eq!(
        result(pool.submit(thread_name).unwrap()).unwrap(),
        thread_name()
    );
    let panicked = result::<()>(pool.submit(|| panic!("contained")).unwrap());
    assert!(matches!(panicked, Err(TaskError::Panicked(_))));
    gate.open();
    assert_eq!(drain(&pool).rejected, 2);
    assert_eq!(
        pool.submit(|| ()).unwrap_err().reason(),
        RejectReason::Shutdown
    );
}

#[test]
fn discard_resolves_the_handle_with_an_error() {
    let (pool, gate) = full(Rejection::Discard, 0);
    assert!(matches!(
        result(pool.submit(|| ()).unwrap()),
        Err(TaskError::Discarded)
    ));
    gate.open();
}

#[test]
fn discard_oldest_evicts_from_the_queue_and_aborts_with_none() {
    let (pool, gate) = full(Rejection::DiscardOldest, 2);
    let [oldest, second, newest] = [1, 2, 3].map(|id| pool.submit(move || id).unwrap());
    assert!(matches!(result(oldest), Err(TaskError::Discarded)));
    gate.open();
    assert_eq!((result(second).unwrap(), result(newest).unwrap()), (2, 3));
    assert_eq!(drain(&pool).discarded, 1);

    let (pool, gate) = full(Rejection::DiscardOldest, 0);
    assert_eq!(
        pool.submit(|| ()).unwrap_err().reason(),
        RejectReason::Exhausted
    );
    gate.open();
}

#[test]
fn a_custom_handler_can_pass_the_task_on() {
    let overflow = Pool::builder(fixed(1, -1))
        .name("overflow")
        .build()
        .unwrap();
    let builder = Pool::builder(fixed(1, 0)).rejection_handler(move |rejected| {
        assert_eq!(rejected.stats().active, 1);
        overflow.execute(|| rejected.into_inner().run()).unwrap();
    });
    let (pool, gate) = held(builder.build().unwrap());
    assert_eq!(
        result(pool.submit(thread_name).unwrap()).unwrap(),
        "overflow-1"
    );
    gate.open();
}

#[test]
fn a_wait_for_room_ends_with_its_time_out() {
    let (pool, gate) = full(Rejection::Abort, 0);
    let start = Instant::now();
    assert_eq!(
        pool.submit_timeout(ms(10), || 1).unwrap_err().into_inner()(),
        1
    );
    let rejected = block_on(pool.submit_async(ms(10), || ())).unwrap_err();
    assert_eq!(rejected.reason(), RejectReason::Exhausted);
    assert!(start.elapsed() >= ms(20));
    gate.open();
    assert_eq!(drain(&pool).rejected, 2);
}

#[test]
fn submitters_that_wait_are_never_refused() {
    let pool = fixed_pool(2, 1);
    thread::scope(|scope| {
        for timeout in [PATIENCE, PATIENCE, Duration::MAX] {
            let pool = &pool;
            scope.spawn(move || {
                (0..300).for_each(|_| drop(pool.submit_timeout(timeout, || ()).unwrap()))
            });
            scope.spawn(move || {
                (0..300).for_each(|_| drop(block_on(pool.submit_async(timeout, || ())).unwrap()))
            });
        }
    });
    let stats = drain(&pool);
    assert_eq!((stats.completed, stats.rejected), (1800, 0));
}

#[test]
fn a_waiter_that_gives_up_passes_its_turn_on() {
    struct Signal(mpsc::Sender<()>);
    impl std::task::Wake for Signal {
        fn wake(self: std::sync::Arc<Self>) {
            self.0.send(()).unwrap();
        }
    }
    let (pool, gate) = full(Rejection::Abort, 1);
    let queued = pool.submit(|| ()).unwrap();
    let (sender, woken) = mpsc::channel();
    let waker = Waker::from(std::sync::Arc::new(Signal(sender)));
    let mut first = Box::pin(pool.submit_async(PATIENCE, || 1));
    let mut second = pin!(pool.submit_async(PATIENCE, || 2));
    assert!(
        first
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
    );
    assert!(
        second
            .as_mut()
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );

    assert!(queued.cancel());
    assert!(woken.try_recv().is_err());
    drop(first);
    woken.try_recv().unwrap();
    let handle = block_on(second).unwrap();
    gate.open();
    assert_eq!(result(handle).unwrap(), 2);
}

#[test]
fn shutdown_ends_a_wait_for_room() {
    let (pool, gate) = full(Rejection::Abort, 0);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            pool.submit_timeout(Duration::MAX, || ())
                .unwrap_err()
                .reason()
        });
        pool.shutdown();
        assert_eq!(waiter.join().unwrap(), RejectReason::Shutdown);
    });
    gate.open();
}
