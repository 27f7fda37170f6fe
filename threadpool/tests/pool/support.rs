use std::{
    pin::pin,
    sync::{Arc, Condvar, Mutex},
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use penstock_threadpool::{Model, Pool, Spec, SpecBuilder, Stats, TaskError, TaskHandle};

/// Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn sizes(model: Model, core: usize, threads: usize, queues: i64) -> SpecBuilder {
    Spec::builder(model)
        .core_threads(core)
        .threads(threads)
        .queues(queues)
}

pub(crate) fn fixed(threads: usize, queues: i64) -> Spec {
    sizes(Model::Fixed, threads, threads, queues)
        .build()
        .unwrap()
}

pub(crate) fn pool(sizes: SpecBuilder) -> Pool {
    Pool::builder(sizes.build().unwrap()).build().unwrap()
}

pub(crate) fn fixed_pool(threads: usize, queues: i64) -> Pool {
    pool(fixed(threads, queues).to_builder())
}

#[track_caller]
pub(crate) fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        thread::sleep(Duration::from_micros(200));
    }
}

#[track_caller]
pub(crate) fn result<T>(handle: TaskHandle<T>) -> Result<T, TaskError> {
    handle.wait_timeout(PATIENCE).expect("the task never ended")
}

/// Shuts the pool down, and checks that every task is accounted for.
#[track_caller]
pub(crate) fn drain(pool: &Pool) -> Stats {
    pool.shutdown();
    assert!(pool.await_termination(PATIENCE));
    let stats = pool.stats();
    assert_eq!((stats.threads, stats.active, stats.queued), (0, 0, 0));
    let ran = stats.completed + stats.panicked;
    let dropped = stats.cancelled + stats.expired + stats.shed + stats.discarded + stats.no_thread;
    assert_eq!(stats.submitted, ran + dropped + stats.rejected);
    stats
}

/// Holds tasks until it is opened, and counts those that have come.
#[derive(Clone, Default)]
pub(crate) struct Gate(Arc<(Mutex<(usize, bool)>, Condvar)>);

impl Gate {
    pub(crate) fn pass(&self) {
        self.0.0.lock().unwrap().0 += 1;
        self.0.1.notify_all();
        self.wait_until(|_, open| open);
    }

    pub(crate) fn task(&self) -> impl FnOnce() + Send + use<> {
        let gate = self.clone();
        move || gate.pass()
    }

    /// Submits tasks that stop at this gate.
    pub(crate) fn fill(&self, pool: &Pool, tasks: usize) -> Vec<TaskHandle<()>> {
        (0..tasks)
            .map(|_| pool.submit(self.task()).unwrap())
            .collect()
    }

    pub(crate) fn arrivals(&self) -> usize {
        self.0.0.lock().unwrap().0
    }

    #[track_caller]
    pub(crate) fn await_arrivals(&self, count: usize) {
        self.wait_until(|arrivals, _| arrivals >= count);
    }

    pub(crate) fn open(&self) {
        self.0.0.lock().unwrap().1 = true;
        self.0.1.notify_all();
    }

    #[track_caller]
    fn wait_until(&self, done: impl Fn(usize, bool) -> bool) {
        let state = self.0.0.lock().unwrap();
        let waited = self
            .0
            .1
            .wait_timeout_while(state, PATIENCE, |state| !done(state.0, state.1));
        let timed_out = waited.unwrap().1.timed_out();
        assert!(!timed_out, "waited at the gate in vain");
    }
}

/// A pool of one thread, which is held at the gate.
pub(crate) fn held(pool: Pool) -> (Pool, Gate) {
    let gate = Gate::default();
    gate.fill(&pool, 1);
    gate.await_arrivals(1);
    (pool, gate)
}

/// A list that tasks and hooks add to.
#[derive(Clone)]
pub(crate) struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    pub(crate) fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub(crate) fn entries(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

/// Polls again only when woken, so that a lost wake-up fails.
pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (mut future, waker) = (
        pin!(future),
        Waker::from(Arc::new(Unpark(thread::current()))),
    );
    let start = Instant::now();
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        thread::park_timeout(PATIENCE);
        assert!(start.elapsed() < PATIENCE, "the future was never woken");
    }
}

pub(crate) fn thread_name() -> String {
    thread::current().name().unwrap().to_owned()
}
