//! The one lock around the state machine, and the effects that follow each step outside it.
//!
//! 1. No foreign code (a job, label, hook, waker or the drop of one) runs under the lock.
//! 2. Whoever changes the machine ends with [`Shared::settle`], which lets the lock go.

use std::{
    hash::{BuildHasher, RandomState},
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::AtomicUsize},
    thread,
    time::{Duration, Instant},
};

use super::{
    settings::{Policy, Settings},
    state::{Listener, State, WorkerData},
};
use crate::{
    clock::{Time, nanos},
    job::{Entry, Outcome},
    machine::{Cpu, Key, Machine, Wake, WorkerId},
    os,
    promise::deadline_after,
    spec::{Rejection, Spec},
    stats::CpuUsage,
    sync::{self, Condvar, Mutex, MutexGuard, Parker, contain, unpoison},
    timer::Timer,
};

/// Names an accepted job, for [`Pool::cancel`](crate::Pool::cancel). It is harmless once the job has
/// started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(pub(super) Key);

/// What a new thread runs. It is handed in, since a worker uses the pool that starts it.
type ThreadMain = fn(&Arc<Shared>, WorkerId);

pub(crate) struct Shared {
    state: Mutex<State>,
    pub(super) terminated: Condvar,
    pub(super) name: Arc<str>,
    pub(crate) thread_name: String,
    pub(super) settings: Settings,
    /// Time-outs of async submissions, and the limiter's ticks.
    pub(super) timer: Arc<Timer>,
    /// Apart from `timer`, which a slow listener would make late.
    pub(super) reporter: Arc<Timer>,
    /// Raised to end a worker's spin early. Only a hint: the worker polls in any case.
    pub(super) nudges: AtomicUsize,
    epoch: Instant,
    thread_main: ThreadMain,
}

pub(super) type Guard<'a> = MutexGuard<'a, State>;

impl Shared {
    pub(super) fn new(
        spec: Spec,
        name: Arc<str>,
        thread_name: String,
        listeners: Vec<Listener>,
        settings: Settings,
        thread_main: ThreadMain,
    ) -> Self {
        // Serials start at random, so that another pool's ticket matches nothing here.
        let mut machine = Machine::new(spec, RandomState::new().hash_one(0));
        machine.scheduler.discard_oldest =
            matches!(settings.policy, Policy::Named(Rejection::DiscardOldest));
        machine.spin.limit = nanos(settings.spin);
        machine.workers.renewal_delay = nanos(settings.renewal_delay);
        Self {
            state: Mutex::new(State::new(machine, listeners)),
            terminated: Condvar::new(),
            timer: Timer::new(format!("{thread_name}-timer")),
            reporter: Timer::new(format!("{thread_name}-reports")),
            name,
            thread_name,
            settings,
            nudges: AtomicUsize::new(0),
            epoch: sync::now(),
            thread_main,
        }
    }

    pub(super) fn lock(&self) -> Guard<'_> {
        unpoison(self.state.lock())
    }

    pub(super) fn now(&self) -> Time {
        self.time_of(sync::now())
    }

    pub(super) fn time_of(&self, instant: Instant) -> Time {
        nanos(instant.saturating_duration_since(self.epoch))
    }

    /// Unlocks, and does what the last step calls for: wake-ups, a word to a waiting submitter, the
    /// limiter's next tick, and the end of jobs that will never run.
    pub(super) fn settle<'a>(self: &'a Arc<Self>, state: Guard<'a>) {
        if state.needs_settling() || state.machine.scheduler.tick_is_due() {
            self.settle_with(state, None);
        }
    }

    /// Wakes one more worker than the chain needs, if the machine wants that.
    pub(super) fn fork(self: &Arc<Self>) {
        let mut state = self.lock();
        let wake = state.machine.fork();
        self.settle_with(state, wake);
    }

    /// As [`Self::settle`], with a wake-up that the machine has given beside the chain's.
    pub(super) fn settle_with<'a>(
        self: &'a Arc<Self>,
        mut state: Guard<'a>,
        mut extra: Option<Wake>,
    ) {
        loop {
            let wake = extra.take().or_else(|| state.machine.next_wake());
            if state.machine.is_terminated() {
                self.terminated.notify_all();
            }
            let dropped = state.machine.scheduler.take_dropped();
            let tick = state.machine.scheduler.owe_tick();
            let alerted = state.take_alerted();
            let waiter = state
                .has_room_for_waiter()
                .then(|| state.waiters.pop_first())
                .flatten();
            let mut refused = None;
            match wake {
                Some(Wake::Unpark(worker)) => {
                    let parker = state.machine.workers.data(worker).parker.clone();
                    drop(state);
                    parker.inspect(|parker| parker.unpark());
                }
                Some(Wake::Start(worker)) => {
                    refused = self.start(state, worker).err().map(|_| worker)
                }
                None => drop(state),
            }
            alerted.iter().for_each(Parker::unpark);
            if let Some(delay) = tick {
                self.set_tick(delay);
            }
            if let Some((_, waker)) = waiter {
                contain(|| waker.wake());
            }
            for (entry, why) in dropped {
                entry.finish(why.into());
            }
            let Some(worker) = refused else { return };
            state = self.lock();
            state.machine.start_failed(worker);
        }
    }

    fn set_tick(self: &Arc<Self>, delay: Time) {
        // Loom knows no timer thread: its models deliver ticks themselves.
        if cfg!(loom) {
            return;
        }
        let shared = Arc::downgrade(self);
        let tick = move || _ = shared.upgrade().inspect(|shared| shared.tick(shared.now()));
        let at = deadline_after(Duration::from_nanos(delay));
        if at.is_some_and(|at| self.timer.set(at, tick).is_err()) {
            self.lock().machine.scheduler.abandon_tick();
        }
    }

    pub(super) fn tick(self: &Arc<Self>, now: Time) {
        let needs_cpu = self.lock().machine.tick_needs_cpu(now);
        let cpu = needs_cpu.then(|| {
            // Where the system does not say, quiet threads are taken to be blocked.
            let usage = self.cpu_usage().unwrap_or_default();
            Cpu {
                used: nanos(usage.running + usage.waiting),
                processors: thread::available_parallelism().map_or(1, usize::from),
            }
        });
        let mut state = self.lock();
        state.machine.tick(cpu, now);
        state.note_waiters();
        self.settle(state);
    }

    pub(super) fn cpu_usage(&self) -> Option<CpuUsage> {
        os::cpu_usage(os::current_thread())?;
        let state = self.lock();
        let workers = state.machine.workers.iter();
        let threads: Vec<_> = workers.filter_map(|(data, _)| data.thread).collect();
        let past = state.past_cpu;
        drop(state);
        let usages = threads.into_iter().filter_map(os::cpu_usage);
        Some(usages.fold(past, CpuUsage::plus))
    }

    /// Unlocks, and starts the thread of a new worker.
    fn start(self: &Arc<Self>, mut state: Guard<'_>, worker: WorkerId) -> io::Result<()> {
        state.threads_named += 1;
        let number = state.threads_named;
        state.machine.workers.data(worker).number = number;
        drop(state);

        let mut builder = thread::Builder::new().name(self.name_of_thread(number));
        if let Some(bytes) = self.settings.stack_size {
            builder = builder.stack_size(bytes);
        }
        let shared = Arc::clone(self);
        let body = Box::new(move || (shared.thread_main)(&shared, worker));
        catch_unwind(AssertUnwindSafe(|| (self.settings.spawner)(builder, body)))
            .unwrap_or_else(|_| Err(io::Error::other("the spawner panicked")))
    }

    pub(super) fn name_of_thread(&self, number: u64) -> String {
        format!("{}-{number}", self.thread_name)
    }

    pub(super) fn prestart(self: &Arc<Self>) -> io::Result<usize> {
        // Threads that retire as fast as they start must not keep this going.
        let core_threads = self.lock().machine.scheduler.spec().core_threads();
        for started in 0..core_threads {
            let mut state = self.lock();
            let grown = state.machine.scheduler.grow_core();
            let Some(worker) = grown.then(|| state.machine.next_start()).flatten() else {
                return Ok(started);
            };
            if let Err(error) = self.start(state, worker) {
                let mut state = self.lock();
                state.machine.start_failed(worker);
                self.settle(state);
                let message = format!(
                    "pool {:?} cannot start its {core_threads} core threads: {error}; lower \
                     `corethreads` or the stack size, or raise the process's limits",
                    self.name,
                );
                return Err(io::Error::new(error.kind(), message));
            }
        }
        Ok(core_threads)
    }

    pub(crate) fn cancel(self: &Arc<Self>, ticket: Ticket) -> bool {
        let now = self.now();
        let mut state = self.lock();
        let Some(entry) = state.machine.scheduler.cancel(ticket.0, now) else {
            return false;
        };
        self.settle(state);
        entry.finish(Outcome::Cancelled);
        true
    }

    pub(super) fn shutdown(self: &Arc<Self>) {
        self.change_rules(|machine| machine.scheduler.close());
    }

    /// Makes a change after which parked workers and waiting submitters must all look again.
    pub(super) fn change_rules<R>(
        self: &Arc<Self>,
        change: impl FnOnce(&mut Machine<Entry, WorkerData>) -> R,
    ) -> R {
        let mut state = self.lock();
        let result = change(&mut state.machine);
        let parked: Vec<_> = state
            .machine
            .workers
            .parked()
            .filter_map(|data| data.parker.clone())
            .collect();
        let waiters = std::mem::take(&mut state.waiters);
        self.settle(state);
        parked.iter().for_each(|parker| parker.unpark());
        waiters
            .into_values()
            .for_each(|waker| contain(|| waker.wake()));
        result
    }
}
