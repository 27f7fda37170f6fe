//! The real pool under every interleaving that loom can reach. Run with `threadpool/loom.sh`.
//!
//! A stranded task or a lost wake-up shows as a deadlock. Time stands still here, so threads retire
//! only with a keep-alive of zero.
#![cfg(loom)]

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use loom::{
    model,
    sync::{Condvar, Mutex},
    thread,
};
use penstock_threadpool::{
    Admission, Batching, Class, Job, Model, Outcome, Pool, PoolBuilder, Priority, RejectReason,
    Rejection, Spec, TaskError, TaskOptions,
};

const FOREVER: Duration = Duration::from_secs(1000);

fn spec(model: Model, threads: usize, queues: i64) -> Spec {
    Spec::builder(model)
        .threads(threads)
        .queues(queues)
        .build()
        .unwrap()
}

fn pool(model: Model, threads: usize, queues: i64) -> Pool {
    Pool::builder(spec(model, threads, queues)).build().unwrap()
}

fn stop(pool: Pool) {
    pool.shutdown();
    assert!(pool.await_termination(FOREVER));
    let stats = pool.stats();
    assert_eq!((stats.threads, stats.active, stats.queued), (0, 0, 0));
}

/// Opens when it has been counted down to zero.
#[derive(Clone)]
struct Latch(Arc<(Mutex<usize>, Condvar)>);

impl Latch {
    fn new(count: usize) -> Self {
        Self(Arc::new((Mutex::new(count), Condvar::new())))
    }

    fn count_down(&self) {
        *self.0.0.lock().unwrap() -= 1;
        self.0.1.notify_all();
    }

    fn wait(&self) {
        let mut count = self.0.0.lock().unwrap();
        while *count > 0 {
            count = self.0.1.wait(count).unwrap();
        }
    }

    /// A task that cannot end until all the others have started.
    fn meeting(&self) -> impl FnOnce() + Send + use<> {
        let latch = self.clone();
        move || {
            latch.count_down();
            latch.wait();
        }
    }
}

struct Meeting(Latch);

impl Job for Meeting {
    fn run(&mut self) {
        self.0.meeting()();
    }

    fn finish(self: Box<Self>, _: Outcome) {}
}

/// The system refuses the `nth` thread, counting from 0.
fn refusing(spec: Spec, nth: usize) -> PoolBuilder {
    let asked = AtomicUsize::new(0);
    Pool::builder(spec).spawn_with(move |_, body| {
        if asked.fetch_add(1, SeqCst) == nth {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        thread::spawn(body);
        Ok(())
    })
}

#[test]
fn a_place_is_free_before_its_result_is_visible() {
    model(|| {
        let pool = pool(Model::Fixed, 1, 0);
        for call in 0..3 {
            assert_eq!(pool.submit(move || call).unwrap().wait().unwrap(), call);
        }
        stop(pool);
    });
}

#[test]
fn an_accepted_task_never_waits_for_a_running_one() {
    for prestart in [false, true] {
        model(move || {
            let pool = pool(
                if prestart {
                    Model::Fixed
                } else {
                    Model::Cached
                },
                2,
                0,
            );
            pool.prestart().unwrap();
            let latch = Latch::new(2);
            pool.execute(latch.meeting()).unwrap();
            pool.execute(latch.meeting()).unwrap();
            latch.wait();
            stop(pool);
        });
    }
}

#[test]
fn a_put_off_wake_up_serves_another_submitter_too() {
    model(|| {
        let pool = pool(Model::Fixed, 2, 0);
        pool.prestart().unwrap();
        let latch = Latch::new(2);
        let admission = pool.admit(Box::new(Meeting(latch.clone()))).unwrap();
        thread::spawn(move || drop(admission));
        pool.execute(latch.meeting()).unwrap();
        latch.wait();
        stop(pool);
    });
}

#[test]
fn a_submitter_that_hands_over_is_the_spare_for_a_task_that_blocks() {
    model(|| {
        let pool = pool(Model::Fixed, 2, 0);
        pool.prestart().unwrap();
        // Time stands still, so it is quick.
        pool.submit(|| ()).unwrap().wait().unwrap();
        let latch = Latch::new(2);
        let admit = |_| pool.admit(Box::new(Meeting(latch.clone()))).unwrap();
        Admission::hand_over(&mut Vec::from_iter((0..2).map(admit)));
        latch.wait();
        stop(pool);
    });
}

#[test]
fn a_submission_races_with_retirement() {
    for queues in [0, 1] {
        model(move || {
            let spec = spec(Model::Cached, 1, queues)
                .to_builder()
                .keep_alive(Duration::ZERO);
            let pool = Pool::builder(spec.build().unwrap()).build().unwrap();
            let first = pool.submit(|| 1).unwrap();
            if queues == 0 {
                first.wait().unwrap();
            }
            assert_eq!(pool.submit(|| 2).unwrap().wait().unwrap(), 2);
            stop(pool);
        });
    }
}

#[test]
fn a_submission_races_with_renewal() {
    model(|| {
        let pool = pool(Model::Single, 1, -1);
        pool.prestart().unwrap();
        pool.renew_threads();
        assert_eq!(pool.submit(|| 1).unwrap().wait().unwrap(), 1);
        stop(pool);
    });
}

#[test]
fn a_task_queued_behind_a_refused_thread_is_not_stranded() {
    model(|| {
        let pool = refusing(spec(Model::Eager, 1, 1), 0).build().unwrap();
        let other = pool.clone();
        let submitter = thread::spawn(move || other.submit(|| ()).unwrap().wait());
        let results = [
            pool.submit(|| ()).unwrap().wait(),
            submitter.join().unwrap(),
        ];
        assert!(results.iter().any(Result::is_err));
        assert!(
            results
                .iter()
                .all(|result| matches!(result, Ok(()) | Err(TaskError::NoThread)))
        );
        pool.submit(|| ()).unwrap().wait().unwrap();
        stop(pool);
    });
}

#[test]
fn a_refused_thread_leaves_its_task_to_a_live_one_even_in_shutdown() {
    model(|| {
        let pool = refusing(spec(Model::Eager, 2, 1), 1).build().unwrap();
        let handles = [pool.submit(|| ()).unwrap(), pool.submit(|| ()).unwrap()];
        stop(pool);
        assert!(handles.into_iter().all(|handle| handle.wait().is_ok()));
    });
}

#[test]
fn a_cancellation_races_with_the_start() {
    model(|| {
        let pool = pool(Model::Fixed, 1, 1);
        let ran = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&ran);
        let first = pool.submit(move || counter.fetch_add(1, SeqCst)).unwrap();
        let second = pool.submit(|| ()).unwrap();
        let cancelled = first.cancel();
        assert_eq!(first.wait().is_err(), cancelled);
        second.wait().unwrap();
        assert_eq!(ran.load(SeqCst), usize::from(!cancelled));
        stop(pool);
    });
}

#[test]
fn growing_races_with_a_submission() {
    model(|| {
        let pool = pool(Model::Fixed, 1, 1);
        let latch = Latch::new(2);
        pool.execute(latch.meeting()).unwrap();
        let other = pool.clone();
        thread::spawn(move || other.reconfigure(spec(Model::Eager, 2, 0)));
        pool.execute(latch.meeting()).unwrap();
        latch.wait();
        stop(pool);
    });
}

#[test]
fn shrinking_races_with_accepted_tasks() {
    model(|| {
        let pool = pool(Model::Fixed, 2, 1);
        pool.prestart().unwrap();
        let first = pool.submit(|| ()).unwrap();
        pool.reconfigure(spec(Model::Fixed, 1, 1));
        pool.submit(|| ()).unwrap().wait().unwrap();
        first.wait().unwrap();
        stop(pool);
    });
}

#[test]
fn shutdown_races_with_a_submission() {
    for now in [false, true] {
        model(move || {
            let pool = pool(Model::Cached, 1, 0);
            let other = pool.clone();
            let submitter = thread::spawn(move || other.submit(|| ()).map(|handle| handle.wait()));
            let taken_back = if now { pool.shutdown_now().len() } else { 0 };
            stop(pool);
            match submitter.join().unwrap() {
                Ok(Ok(())) => assert_eq!(taken_back, 0),
                Ok(Err(error)) => assert!(matches!((error, taken_back), (TaskError::Shutdown, 1))),
                Err(rejected) => assert_eq!(rejected.reason(), RejectReason::Shutdown),
            }
        });
    }
}

#[test]
fn a_dropped_pool_still_runs_what_it_accepted() {
    model(|| {
        let pool = pool(Model::Single, 1, -1);
        let last_handle = pool.clone();
        pool.execute(move || drop(last_handle)).unwrap();
        let handle = pool.submit(|| 1).unwrap();
        drop(pool);
        assert_eq!(handle.wait().unwrap(), 1);
    });
}

#[test]
fn waiting_submitters_all_get_their_turn() {
    model(|| {
        let pool = pool(Model::Fixed, 1, 0);
        pool.execute(|| ()).unwrap();
        let other = pool.clone();
        let submitter = thread::spawn(move || drop(other.submit_timeout(FOREVER, || ()).unwrap()));
        pool.submit_timeout(FOREVER, || ()).unwrap();
        submitter.join().unwrap();
        stop(pool);
    });
}

#[test]
fn an_eviction_races_with_the_start() {
    model(|| {
        let pool = Pool::builder(spec(Model::Fixed, 1, 1))
            .rejection(Rejection::DiscardOldest)
            .build()
            .unwrap();
        let [first, second, third] = [(); 3].map(|()| pool.submit(|| ()).unwrap());
        assert!(first.wait().is_ok() && third.wait().is_ok());
        assert_eq!(u64::from(second.wait().is_err()), pool.stats().discarded);
        stop(pool);
    });
}

#[test]
fn a_rising_limit_races_with_the_task_that_it_is_for() {
    model(|| {
        let pool = pool(Model::Auto, 2, 1);
        let (begun, meeting) = (Latch::new(1), Latch::new(2));
        let (signal, meet) = (begun.clone(), meeting.meeting());
        pool.execute(move || (signal.count_down(), meet()).1)
            .unwrap();
        begun.wait();
        pool.tick(Duration::from_secs(1));
        let other = pool.clone();
        let submitter = thread::spawn(move || other.execute(meeting.meeting()).unwrap());
        pool.tick(Duration::from_secs(2));
        submitter.join().unwrap();
        (3..5).for_each(|second| pool.tick(Duration::from_secs(second)));
        assert_eq!(pool.stats().limit, 2);
        stop(pool);
    });
}

#[test]
fn a_falling_limit_strands_no_task() {
    model(|| {
        let auto = |core| {
            Spec::builder(Model::Auto)
                .core_threads(core)
                .threads(core)
                .build()
        };
        let pool = Pool::builder(auto(2).unwrap()).build().unwrap();
        let handles = [(); 3].map(|()| pool.submit(|| ()).unwrap());
        pool.reconfigure(auto(1).unwrap());
        assert!(handles.into_iter().all(|handle| handle.wait().is_ok()));
        stop(pool);
    });
}

#[test]
fn an_eviction_by_priority_or_share_races_with_the_start() {
    let (low, heavy) = (Class::new().priority(Priority::Low), Class::new().tenant(1));
    for (flood, claim) in [(low, Class::new()), (heavy, Class::new().tenant(2))] {
        model(move || {
            let pool = pool(Model::Fixed, 1, 2);
            let submit = |class| {
                pool.submit_with(TaskOptions::new().class(class), || ())
                    .unwrap()
            };
            let flood = [flood; 3].map(submit);
            submit(claim).wait().unwrap();
            let lost = flood.into_iter().filter_map(|handle| handle.wait().err());
            assert_eq!(lost.count() as u64, pool.stats().shed);
            stop(pool);
        });
    }
}

/// Counts the latch down when it is finished.
struct Member(Latch, Batching);

impl Job for Member {
    fn run(&mut self) {}

    fn finish(self: Box<Self>, _: Outcome) {
        self.0.count_down();
    }

    fn batching(&self) -> Option<Batching> {
        Some(self.1)
    }
}

#[test]
fn a_batch_that_fills_wakes_its_worker() {
    for threads in [1, 2] {
        model(move || {
            let (pool, done) = (pool(Model::Fixed, threads, 1), Latch::new(2));
            let member = || Box::new(Member(done.clone(), Batching::new(0, 2).wait(FOREVER)));
            (0..2).for_each(|_| drop(pool.admit(member()).unwrap()));
            done.wait();
            assert_eq!(pool.profile().batch_sizes.count(), 1);
            stop(pool);
        });
    }
}

#[test]
fn a_gathering_worker_races_with_cancellation_and_shutdown() {
    for cancel in [false, true] {
        model(move || {
            let (pool, done) = (pool(Model::Fixed, 1, 1), Latch::new(1));
            let member = Member(done.clone(), Batching::new(0, 2).wait(FOREVER));
            let ticket = pool.admit(Box::new(member)).unwrap().ticket();
            if cancel {
                let next = pool.submit(|| ()).unwrap();
                assert!(pool.cancel(ticket));
                next.wait().unwrap();
            }
            stop(pool);
            done.wait();
        });
    }
}

#[test]
fn a_resumed_job_races_with_the_thread_that_it_waits_for() {
    model(|| {
        let spec = spec(Model::Cached, 1, 0)
            .to_builder()
            .keep_alive(Duration::ZERO);
        let (pool, done) = (
            Pool::builder(spec.build().unwrap()).build().unwrap(),
            Latch::new(1),
        );
        pool.execute(|| ()).unwrap();
        drop(pool.resume(Box::new(Meeting(done.clone()))).unwrap());
        done.wait();
        stop(pool);
    });
}
