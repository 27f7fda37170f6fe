//! Every decision of a pool, as a state machine that is handed the time.
//!
//! The [`Scheduler`] does admission by exact counting, and the [`Workers`] wake as few threads as
//! they can. Neither knows a thread or a clock: the real pool drives them under one lock, and the
//! simulation on a virtual clock.
//!
//! A task is *queued* (in the backlog), *reserved* (in the rendezvous, with a thread counted for
//! it) or *running*. Reserved and running tasks are *active*. A reservation names no thread:
//! whichever worker looks first takes the oldest reserved task. If that may be batched, the worker
//! *gathers* others of its key, and the batch counts as one running task from then on.
//!
//! The *limit* is `spec.threads()`, or in `auto` what the limiter has found.
//!
//! # Invariants
//!
//! 1. `active <= threads`, where `threads` counts those that have yet to start and not those that
//!    are leaving. So each reserved task has a worker that runs nothing: it never waits for a
//!    running task.
//! 2. A task becomes active only while `active < limit`, and the limit is from `corethreads` (in
//!    `auto`) to `threads`. A limit that falls takes no place away.
//! 3. A task is queued only while no thread is free for it, and at least one thread exists.
//! 4. While a task is reserved and a worker is parked, or a thread is due to start, a wake-up is
//!    owed or in flight. Above the core size, a thread is due only while a task is reserved.
//! 5. A worker parks only when no task is reserved, and leaves only if 1 holds without it.
//! 6. Each accepted task leaves the machine once: to a worker, or through `dropped`.
//! 7. No task gets a reservation while one of a higher priority is queued, except by the rule that
//!    starts a thread for a task which finds the queue full.
//! 8. A resumed task is never refused by an open pool, shed or evicted.
//! 9. A batch holds tasks of one key, no more than its size. While it has room, no other task of
//!    that key waits. If it falls due or empties while its worker sleeps, the worker is alerted.
//! 10. In `auto`, while tasks wait and the limit could rise, a tick is owed or in flight.
//!
//! # Why no wake-up is lost
//!
//! The driver ends every step by asking for [`Machine::next_wake`], which restores 4. A wake-up
//! ends with a step, by the woken worker or by the submitter that owed it, so the next link of the
//! chain is made before any task runs. If nobody is parked or due to start, then by 1 a worker is
//! awake and without a task, and by 5 it looks at the rendezvous before it parks.
//!
//! A spinning worker counts as a wake-up in flight, and its spin ends by the clock. One that stands
//! by goes on only for as long as other tasks keep ending. A submitter that hands its processor over
//! still owes its wake-up, and stays runnable: it is back when a task blocks, or its turn comes.

mod backlog;
mod batch_lines;
mod estimates;
mod gatherings;
mod handover;
mod limiter;
mod overload;
mod rendezvous;
mod scheduler;
mod shedder;
mod slots;
mod spin;
mod task;
mod task_queue;
mod work_queue;
mod workers;

pub(crate) use limiter::Cpu;
pub(crate) use scheduler::{Placed, Scheduler, Step};
pub(crate) use slots::Key;
pub(crate) use task::{Batch, Dropped, Task};
pub(crate) use workers::{Wake, WorkerId, Workers};

use crate::{
    clock::{NEVER, Time},
    error::RejectReason,
    spec::Spec,
};
use handover::Handover;
use limiter::Tick;
use spin::Spin;

/// When this many tasks have begun and none has ended, they are taken to block.
const BLOCKING_STREAK: usize = 8;

/// A pool's whole state, for jobs `T` and the driver's data `W` on each worker.
pub(crate) struct Machine<T, W> {
    pub(crate) scheduler: Scheduler<T>,
    pub(crate) workers: Workers<W>,
    pub(crate) spin: Spin,
    pub(crate) handover: Handover,
    /// Tasks begun since one last ended.
    streak: usize,
}

impl<T, W: Default> Machine<T, W> {
    pub(crate) fn new(spec: Spec, first_serial: u64) -> Self {
        Self {
            scheduler: Scheduler::new(spec, first_serial),
            workers: Workers::new(),
            spin: Spin::default(),
            handover: Handover::default(),
            streak: 0,
        }
    }

    /// Accepts or refuses a task, at the time of its arrival.
    pub(crate) fn admit(&mut self, task: Task<T>) -> Result<Placed, (RejectReason, T)> {
        self.spin.note_arrival(task.arrived);
        self.scheduler.admit(task)
    }

    /// Whether invariant 4 calls for a wake-up.
    pub(crate) fn wake_is_due(&self) -> bool {
        self.workers.waking() == 0
            && (self.scheduler.start_is_due()
                || self.scheduler.reserved() > 0 && self.workers.has_parked())
    }

    /// Takes on the wake-up that is due, if any. [`Workers::release_wake`] must follow.
    pub(crate) fn owe_wake(&mut self) -> bool {
        let due = self.wake_is_due();
        if due {
            self.workers.hold_wake();
        }
        due
    }

    /// For a submitter that owes a wake-up: the worker to hand its processor over to, if that pays.
    /// It still owes its own, so that worker wakes no other.
    pub(crate) fn hand_over(&mut self) -> Option<Wake> {
        let is_alone = self.workers.waking() == 1 && self.scheduler.running() == 0;
        let pays = is_alone && self.scheduler.reserved() > 0 && self.handover.pays();
        pays.then(|| self.workers.notify_parked().map(Wake::Unpark))?
    }

    /// The wake-up that restores invariant 4.
    pub(crate) fn next_wake(&mut self) -> Option<Wake> {
        self.wake_is_due().then(|| self.notify_worker()).flatten()
    }

    /// Whether the chain should fork. While tasks block, no thread comes free to take the reserved
    /// ones, and waking their threads one after another would only make them late.
    pub(crate) fn should_fork(&self) -> bool {
        self.streak >= BLOCKING_STREAK && self.scheduler.reserved() > self.workers.waking()
    }

    /// A wake-up beside those in flight, if the chain should fork.
    pub(crate) fn fork(&mut self) -> Option<Wake> {
        self.should_fork().then(|| self.notify_worker()).flatten()
    }

    /// A parked thread is cheaper than a new one.
    fn notify_worker(&mut self) -> Option<Wake> {
        if self.scheduler.reserved() > 0
            && let Some(worker) = self.workers.notify_parked()
        {
            return Some(Wake::Unpark(worker));
        }
        self.next_start().map(Wake::Start)
    }

    /// Adds a worker that is due to start. The driver starts its thread, or calls `start_failed`.
    pub(crate) fn next_start(&mut self) -> Option<WorkerId> {
        self.scheduler.claim_start().then(|| self.workers.add())
    }

    /// The system refused the thread.
    pub(crate) fn start_failed(&mut self, worker: WorkerId) {
        self.workers.acknowledge(worker);
        self.workers.remove(worker);
        self.scheduler.start_failed();
    }

    /// A new thread is running. It does not look for a task until its first `poll`.
    pub(crate) fn started(&mut self, worker: WorkerId) {
        self.workers.acknowledge(worker);
        self.scheduler.counts.threads_started += 1;
    }

    /// Frees the place of the worker's task or batch.
    pub(crate) fn complete(&mut self, worker: WorkerId, panicked: bool, now: Time) {
        let run = now.saturating_sub(self.workers.end_task(worker, now));
        self.streak = 0;
        self.spin.note_end(run, now);
        self.handover.note_end(run, now);
        let receipt = self.workers.receipt(worker);
        self.scheduler.complete(receipt, run, panicked, now);
        if self.scheduler.reserved() == 0 {
            self.spin.note_idle(now);
        }
    }

    /// Decides for a worker that has no task. It may be asked at any time, parked or not.
    pub(crate) fn poll(&mut self, worker: WorkerId, now: Time) -> Step<T> {
        let receipt = self.workers.receipt(worker);
        if let Some(step) = self.scheduler.take_batch(worker, receipt, now) {
            return self.begin(worker, step, now);
        }
        if self.workers.is_notified(worker)
            && self.scheduler.running() > 0
            && let Some(until) = self.spin.stand_by_until(now)
        {
            return Step::StandBy(until);
        }
        self.workers.acknowledge(worker);
        let renew_at = if self.scheduler.is_closed() {
            NEVER
        } else {
            self.workers.renew_at(worker)
        };
        if self.scheduler.has_surplus_thread() {
            self.scheduler.retire();
        } else if now >= renew_at {
            self.workers.note_renewal(now);
            self.scheduler.replace_thread();
        } else if let Some(step) = (self.scheduler).take(worker, self.workers.receipt(worker), now)
        {
            return self.begin(worker, step, now);
        } else {
            let retire_at = self
                .scheduler
                .retire_at(self.workers.idle_since(worker, now));
            if now < retire_at {
                return Step::Idle(retire_at.min(renew_at));
            }
            self.scheduler.retire();
        }
        self.workers.unpark(worker);
        Step::Leave
    }

    fn begin(&mut self, worker: WorkerId, step: Step<T>, now: Time) -> Step<T> {
        if let Step::Gather(_) = step {
            self.workers.unpark(worker);
        } else {
            self.workers.begin_task(worker, now);
            self.scheduler.note_begin(now);
            self.streak += 1;
        }
        step
    }

    /// Whether a tick now needs the threads' processor time, which is slow to read.
    pub(crate) fn tick_needs_cpu(&self, now: Time) -> bool {
        let limiter = self.scheduler.limiter();
        limiter.is_some_and(|limiter| limiter.is_quiet(&self.runs_began(), now))
    }

    /// Delivers the tick that [`Scheduler::owe_tick`] took on.
    pub(crate) fn tick(&mut self, cpu: Option<Cpu>, now: Time) {
        let began = &self.runs_began();
        self.scheduler.tick(Tick { began, cpu }, now);
    }

    fn runs_began(&self) -> Vec<Time> {
        self.workers.iter().filter_map(|(_, began)| began).collect()
    }

    /// Follows `Step::Idle` with no step between. Returns until when the worker spins before it polls
    /// again, counting as a wake-up in flight; or `None`, having listed it as parked.
    pub(crate) fn rest(&mut self, worker: WorkerId, now: Time) -> Option<Time> {
        let since = self.workers.idle_since(worker, now);
        let spin_until = self
            .spin
            .until(since, now)
            .filter(|_| self.workers.waking() == 0);
        match spin_until {
            Some(_) => self.workers.notify(worker),
            None => self.workers.park(worker),
        }
        spin_until
    }

    /// Whether the pool is shut down, with its last task done and its last thread gone.
    pub(crate) fn is_terminated(&self) -> bool {
        self.scheduler.is_closed() && self.scheduler.threads() == 0 && self.workers.is_empty()
    }
}

#[cfg(test)]
mod tests;
