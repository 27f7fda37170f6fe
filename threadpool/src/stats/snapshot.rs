//! A pool's numbers at one instant.

use std::{fmt, time::Duration};

use super::limit::LimitReason;

/// A consistent snapshot of a pool's numbers.
///
/// Every submitted task is in exactly one of `active`, `batched`, `queued`, `completed`,
/// `panicked`, `rejected`, `cancelled`, `expired`, `shed`, `discarded` and `no_thread`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Threads now, counting those that have yet to start and not those that are leaving.
    pub threads: usize,
    /// The highest value that `threads` has had.
    pub largest: usize,
    /// Tasks that are running, or have a thread reserved. A batch counts once.
    pub active: usize,
    /// Tasks in a batch that runs or fills, other than the one that counts as `active`.
    pub batched: usize,
    /// Tasks that wait for a thread to come free.
    pub queued: usize,
    /// The `corethreads` in effect.
    pub core_threads: usize,
    /// The `threads` setting in effect.
    pub max_threads: usize,
    /// How many tasks may be active now: what `auto` has found, and `max_threads` in other models.
    pub limit: usize,
    /// Why `auto` last moved its limit. `None` in other models.
    pub limit_reason: Option<LimitReason>,
    /// How many tasks may be queued, or `None` for any number.
    pub queue_capacity: Option<usize>,
    /// Tasks offered before shutdown, accepted or not.
    pub submitted: u64,
    /// Tasks that ran and returned.
    pub completed: u64,
    /// Tasks that ran and panicked.
    pub panicked: u64,
    /// Tasks that found the pool full, whatever the rejection policy then did with them.
    pub rejected: u64,
    /// Tasks taken back before they started, by a cancellation or by `shutdown_now`.
    pub cancelled: u64,
    /// Tasks that the pool found past their deadline.
    pub expired: u64,
    /// Tasks that adaptive shedding refused, on arrival or from the queue, and those that lost their
    /// place in a full queue to a higher priority or a lighter tenant.
    pub shed: u64,
    /// Queued tasks that `discard-oldest` evicted.
    pub discarded: u64,
    /// Tasks that failed because the system refused a thread.
    pub no_thread: u64,
    /// Threads that have started.
    pub threads_started: u64,
    /// Threads that the system refused.
    pub failed_starts: u64,
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            active,
            threads,
            core_threads,
            max_threads,
            largest,
            queued,
            ..
        } = self;
        write!(
            f,
            "active {active}, threads {threads} (core {core_threads}, max {max_threads}, \
             largest {largest}), queued {queued}"
        )?;
        if let Some(capacity) = self.queue_capacity {
            write!(f, " of {capacity}")?;
        }
        if self.limit_reason.is_some() {
            write!(f, ", limit {}", self.limit)?;
        }
        write!(
            f,
            ", completed {}, rejected {}",
            self.completed, self.rejected
        )
    }
}

/// A thread that is running a task.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BusyThread {
    /// The thread's name.
    pub thread: String,
    /// The system's number for it, as under `/proc/PID/task`. `None` anywhere but on Linux.
    pub os_id: Option<u32>,
    /// What it is running, if the job has a label.
    pub task: Option<String>,
    /// For whom, if the label says.
    pub peer: Option<String>,
    /// How long the task has been running.
    pub age: Duration,
}

impl fmt::Display for BusyThread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            self.thread,
            self.task.as_deref().unwrap_or("a task")
        )?;
        if let Some(peer) = &self.peer {
            write!(f, " from {peer}")?;
        }
        write!(f, " for {:.1?}", self.age)
    }
}
