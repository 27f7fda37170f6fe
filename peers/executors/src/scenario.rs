//! The measurements. `Scenarios.java` does the same, step for step. Lower is better in all of them.

use std::{
    fmt, fs,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use crate::executor::Executor;

/// Long enough for threads with no work to be asleep.
const SETTLE: Duration = Duration::from_millis(5);

/// Tasks that have not all started by then are stranded.
const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Scenario {
    /// Microseconds a task. One thread tops the empty tasks in flight up to `in_flight`, whenever no
    /// more than `refill_at` are left.
    Throughput {
        in_flight: usize,
        refill_at: usize,
        millis: u64,
    },
    /// Microseconds that the submitter spends in a submission, with batches of empty tasks.
    Submission { batch: usize, millis: u64 },
    /// Milliseconds until blocking tasks that are submitted at once are all running.
    Burst { tasks: usize, earlier_bursts: usize },
    /// Microseconds of processor time that the executor's threads use at rest, after a burst.
    Rest { tasks: usize, millis: u64 },
    /// Percent of calls refused, when each caller waits for its result.
    ClosedLoop { callers: usize, calls: usize },
    /// 100 if tasks that need each other do not all start, else 0.
    Stranded { tasks: usize },
    /// 100 if any of these blocking tasks is refused, else 0.
    Refused { tasks: usize },
}

impl Scenario {
    pub fn run(self, executor: &Executor) -> f64 {
        match self {
            Self::Throughput {
                in_flight,
                refill_at,
                millis,
            } => flow(executor, in_flight, refill_at, millis, false),
            Self::Submission { batch, millis } => flow(executor, batch, 0, millis, true),
            Self::Burst {
                tasks,
                earlier_bursts,
            } => {
                (0..earlier_bursts).for_each(|_| _ = burst(executor, tasks));
                burst(executor, tasks)
            }
            Self::Rest { tasks, millis } => {
                burst(executor, tasks);
                thread::sleep(SETTLE * 20);
                let before = other_threads_cpu_nanos();
                thread::sleep(Duration::from_millis(millis));
                (other_threads_cpu_nanos() - before) / 1e3
            }
            Self::ClosedLoop { callers, calls } => closed_loop(executor, callers, calls),
            Self::Stranded { tasks } => {
                thread::sleep(SETTLE);
                let gate = Gate::new(tasks);
                (0..tasks).for_each(|_| insist(executor, gate.task()));
                if gate.all_arrive(PATIENCE) {
                    0.0
                } else {
                    100.0
                }
            }
            Self::Refused { tasks } => {
                thread::sleep(SETTLE);
                let gate = Gate::new(tasks);
                let accepted = (0..tasks).filter(|_| executor.offer(gate.task())).count();
                if accepted == tasks { 0.0 } else { 100.0 }
            }
        }
    }
}

/// As `Main.java` reads it.
impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Throughput {
                in_flight,
                refill_at,
                millis,
            } => write!(f, "throughput {in_flight} {refill_at} {millis}"),
            Self::Submission { batch, millis } => write!(f, "submission {batch} {millis}"),
            Self::Burst {
                tasks,
                earlier_bursts,
            } => write!(f, "burst {tasks} {earlier_bursts}"),
            Self::Rest { tasks, millis } => write!(f, "rest {tasks} {millis}"),
            Self::ClosedLoop { callers, calls } => write!(f, "closed-loop {callers} {calls}"),
            Self::Stranded { tasks } => write!(f, "stranded {tasks}"),
            Self::Refused { tasks } => write!(f, "refused {tasks}"),
        }
    }
}

fn insist(executor: &Executor, task: impl FnOnce() + Clone + Send + 'static) {
    while !executor.offer(task.clone()) {
        thread::yield_now();
    }
}

fn flow(
    executor: &Executor,
    in_flight: usize,
    refill_at: usize,
    millis: u64,
    time_submissions: bool,
) -> f64 {
    // Leaked, so that a task costs no reference count, as in Java.
    let shared: &(AtomicUsize, Thread, usize) = Box::leak(Box::new((
        AtomicUsize::new(0),
        thread::current(),
        refill_at,
    )));
    let task = move || {
        let (unfinished, submitter, refill_at) = shared;
        if unfinished.fetch_sub(1, SeqCst) == refill_at + 1 {
            submitter.unpark();
        }
    };
    let unfinished = &shared.0;
    let flow_for = |duration: Duration| {
        let (start, mut tasks, mut submitting) = (Instant::now(), 0, Duration::ZERO);
        while start.elapsed() < duration {
            let goal = tasks + 256;
            while tasks < goal {
                let left = unfinished.load(SeqCst);
                if left > refill_at {
                    thread::park();
                    continue;
                }
                unfinished.fetch_add(in_flight - left, SeqCst);
                let before = time_submissions.then(Instant::now);
                (left..in_flight).for_each(|_| insist(executor, task));
                submitting += before.map_or(Duration::ZERO, |before| before.elapsed());
                tasks += in_flight - left;
            }
        }
        while unfinished.load(SeqCst) > 0 {
            thread::yield_now();
        }
        if time_submissions {
            submitting
        } else {
            start.elapsed()
        }
        .as_secs_f64()
            * 1e6
            / tasks as f64
    };
    flow_for(Duration::from_millis(millis) / 2);
    flow_for(Duration::from_millis(millis))
}

fn burst(executor: &Executor, tasks: usize) -> f64 {
    thread::sleep(SETTLE * 4);
    let gate = Gate::new(tasks);
    let start = Instant::now();
    (0..tasks).for_each(|_| insist(executor, gate.task()));
    assert!(
        gate.all_arrive(Duration::from_secs(30)),
        "a burst did not all start"
    );
    start.elapsed().as_secs_f64() * 1e3
}

fn closed_loop(executor: &Executor, callers: usize, calls: usize) -> f64 {
    let Executor::Penstock(pool) = executor else {
        unreachable!("no other Rust executor refuses")
    };
    let caller = || {
        (0..calls)
            .filter(|_| pool.submit(|| 0).map(|call| call.wait()).is_err())
            .count()
    };
    let refused: usize = thread::scope(|scope| {
        let threads: Vec<_> = (0..callers).map(|_| scope.spawn(caller)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    100.0 * refused as f64 / (callers * calls) as f64
}

fn other_threads_cpu_nanos() -> f64 {
    let main_thread = std::process::id().to_string();
    let threads = fs::read_dir("/proc/self/task").unwrap().map(Result::unwrap);
    let others = threads.filter(|thread| thread.file_name() != *main_thread);
    let stats = others.map(|thread| fs::read_to_string(thread.path().join("schedstat")).unwrap());
    stats
        .map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap())
        .sum()
}

/// Holds tasks until it is dropped.
struct Gate(Arc<GateState>);

struct GateState {
    missing: AtomicUsize,
    keeper: Thread,
    open: OnceLock<()>,
}

impl Gate {
    fn new(tasks: usize) -> Self {
        Self(Arc::new(GateState {
            missing: tasks.into(),
            keeper: thread::current(),
            open: OnceLock::new(),
        }))
    }

    fn task(&self) -> impl FnOnce() + Clone + Send + 'static {
        let gate = Arc::clone(&self.0);
        move || {
            if gate.missing.fetch_sub(1, SeqCst) == 1 {
                gate.keeper.unpark();
            }
            gate.open.wait();
        }
    }

    fn all_arrive(&self, patience: Duration) -> bool {
        let start = Instant::now();
        while self.0.missing.load(SeqCst) > 0 && start.elapsed() < patience {
            thread::park_timeout(patience.saturating_sub(start.elapsed()));
        }
        self.0.missing.load(SeqCst) == 0
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.open.get_or_init(|| ());
    }
}
