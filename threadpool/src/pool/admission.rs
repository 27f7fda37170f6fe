//! The way in for every job, and the wake-up that its submitter may put off.

use std::{
    any::{Any, TypeId},
    fmt,
    sync::{Arc, atomic::Ordering},
};

use super::{
    handle::Pool,
    shared::{Guard, Shared, Ticket},
};
use crate::{
    clock::{NEVER, Time, nanos},
    error::Rejected,
    job::{Entry, Job},
    machine::{Batch, Placed, Task},
    sync::{self, contain},
};

/// Proof that a job was accepted. If it [owes a wake-up](Self::owes_wake), dropping it delivers that.
///
/// Waking a thread costs far more than admission. A submitter that holds this while it admits more
/// jobs pays for one wake-up in all, since each woken thread wakes the next. Until then the pool may
/// wake no thread for anybody's job: hold it briefly, never while blocking or across an `await`,
/// and do not leak it.
pub struct Admission {
    ticket: Ticket,
    queued: bool,
    owed_to: Option<Arc<Shared>>,
    /// When its submitter handed its processor over.
    left: Option<Time>,
}

impl Admission {
    /// The job's ticket.
    pub fn ticket(&self) -> Ticket {
        self.ticket
    }

    /// Whether the job went to the queue, and not straight to a thread.
    pub fn is_queued(&self) -> bool {
        self.queued
    }

    /// Whether dropping this wakes or starts a thread. If not, there is no reason to hold it.
    pub fn owes_wake(&self) -> bool {
        self.owed_to.is_some()
    }

    /// Drops them all, for a submitter that has admitted all the jobs that it has. Where jobs are
    /// quick it first yields its processor to them, which saves waking a second thread.
    #[doc(hidden)]
    pub fn hand_over(admissions: &mut Vec<Self>) {
        admissions.iter_mut().for_each(Self::wake_first);
        if admissions.iter().any(Self::is_unserved) {
            sync::yield_now();
        }
        admissions.clear();
    }

    fn wake_first(&mut self) {
        let Some(shared) = self.owed_to.take() else {
            return;
        };
        let mut state = shared.lock();
        let wake = state.machine.hand_over();
        match wake {
            Some(_) => (self.owed_to, self.left) = (Some(shared.clone()), Some(shared.now())),
            None => state.machine.workers.release_wake(),
        }
        shared.settle_with(state, wake);
    }

    /// False if the woken worker has taken the processor by itself, and is done.
    fn is_unserved(&self) -> bool {
        (self.owed_to.as_ref()).is_some_and(|shared| shared.lock().machine.scheduler.active() > 0)
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        if let Some(shared) = &self.owed_to {
            let mut state = shared.lock();
            if let Some(left) = self.left {
                state.machine.handover.note_return(left, shared.now());
            }
            state.machine.workers.release_wake();
            shared.settle(state);
        }
    }
}

impl fmt::Debug for Admission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admission")
            .field("queued", &self.queued)
            .field("owes_wake", &self.owes_wake())
            .finish_non_exhaustive()
    }
}

impl Pool {
    /// Accepts a job or hands it back, without blocking. This is the level under [`Pool::submit`].
    ///
    /// Of the rejection policies only `discard-oldest` applies here; under the others a full pool
    /// hands the job back. A job that is handed back is never finished.
    pub fn admit<J: Job>(&self, job: Box<J>) -> Result<Admission, Rejected<Box<J>>> {
        self.shared().admit(job)
    }

    /// Accepts the next piece of work that was admitted earlier, such as a stream's next message.
    ///
    /// It waits its turn, takes up no room in the queue, even with `queues = 0`, and is never shed or evicted.
    /// Only a pool that is shut down hands it back. Its deadline and its ticket work as usual. The
    /// caller bounds how many such jobs there are.
    pub fn resume<J: Job>(&self, job: Box<J>) -> Result<Admission, Rejected<Box<J>>> {
        let shared = self.shared();
        let mut task = shared.prepare(job);
        task.resumed = true;
        (shared.admit_locked(shared.lock(), task)).map_err(|rejected| rejected.map(restore))
    }

    /// Takes back a job that has not started, in constant time, and returns whether it did. The job
    /// is then finished with [`Outcome::Cancelled`](crate::Outcome::Cancelled), on this thread.
    pub fn cancel(&self, ticket: Ticket) -> bool {
        self.shared().cancel(ticket)
    }
}

impl Shared {
    pub(crate) fn admit<J: Job>(
        self: &Arc<Self>,
        job: Box<J>,
    ) -> Result<Admission, Rejected<Box<J>>> {
        let task = self.prepare(job);
        self.admit_locked(self.lock(), task)
            .map_err(|rejected| rejected.map(restore))
    }

    /// Does the part of admission that needs no lock.
    pub(super) fn prepare<J: Job>(&self, job: Box<J>) -> Task<Entry> {
        let deadline = job
            .deadline()
            .map_or(NEVER, |deadline| self.time_of(deadline));
        let batch = job.batching().map(|batching| Batch {
            key: (TypeId::of::<J>(), batching.key),
            size: batching.size,
            wait: nanos(batching.wait),
        });
        let (class, label) = (job.class(), job.label());
        let mut task = Task::new(Entry { job, label }, self.now(), deadline);
        task.class = class;
        task.set_batch(batch);
        task
    }

    pub(super) fn admit_locked<'a>(
        self: &'a Arc<Self>,
        mut state: Guard<'a>,
        task: Task<Entry>,
    ) -> Result<Admission, Rejected<Entry>> {
        let now = task.arrived;
        let verdict = match state.machine.admit(task) {
            Ok(placed) => Ok((placed, state.machine.owe_wake())),
            Err(refusal) => Err((refusal, state.machine.scheduler.stats())),
        };
        let report = state.begin_report(now);
        let has_spinner = std::mem::take(&mut state.has_spinner);
        self.settle(state);
        if has_spinner {
            self.nudges.fetch_add(1, Ordering::Relaxed);
        }
        if let Some(report) = report {
            self.send_report(report);
        }
        match verdict {
            Ok((Placed { key, queued }, owes_wake)) => Ok(Admission {
                ticket: Ticket(key),
                queued,
                owed_to: owes_wake.then(|| Arc::clone(self)),
                left: None,
            }),
            Err(((reason, entry), stats)) => {
                Err(Rejected::new(entry, reason, Arc::clone(&self.name), stats))
            }
        }
    }
}

/// Undoes [`Shared::prepare`].
pub(super) fn restore<J: Job>(entry: Entry) -> Box<J> {
    contain(|| drop(entry.label));
    let job: Box<dyn Any> = entry.job;
    job.downcast()
        .expect("the job that comes back is the one that went in")
}
