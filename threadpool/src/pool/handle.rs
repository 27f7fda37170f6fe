//! The handle that users hold, and the pool's life from start to shutdown.

use std::{fmt, io, sync::Arc, time::Duration};

use super::shared::Shared;
use crate::{
    job::{Outcome, PendingTask},
    promise::deadline_after,
    spec::Spec,
    sync::{self, unpoison},
};

/// A thread pool of any model. Clones are handles to the same pool.
///
/// Dropping the last handle is [`shutdown`](Self::shutdown): accepted tasks still run, and then the
/// threads leave. It never blocks, so it is safe on one of the pool's own threads.
#[derive(Clone)]
pub struct Pool {
    owner: Arc<Owner>,
}

/// Counts users' handles apart from the workers' references.
struct Owner(Arc<Shared>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.shutdown();
    }
}

impl Pool {
    pub(super) fn new(shared: Shared) -> Self {
        Self {
            owner: Arc::new(Owner(Arc::new(shared))),
        }
    }

    /// The name in errors and reports.
    pub fn name(&self) -> &str {
        &self.shared().name
    }

    /// The sizes in effect.
    pub fn spec(&self) -> Spec {
        self.shared().lock().machine.scheduler.spec().clone()
    }

    /// Changes model and sizes in one step.
    ///
    /// Nothing accepted is lost: active tasks above a lower maximum finish, and a queue above a lower
    /// bound drains. New tasks see the new bounds, and queued ones get new threads at once.
    /// A pool that becomes `auto` starts from the number of tasks that are active.
    pub fn reconfigure(&self, spec: Spec) {
        let now = self.shared().now();
        self.shared()
            .change_rules(|machine| machine.scheduler.reconfigure(spec, now));
    }

    /// Starts the core threads that are missing, and returns how many it started.
    ///
    /// It does not wait for their start hooks. [`Stats::threads`](crate::Stats::threads) then says
    /// how many it counts in all.
    pub fn prestart(&self) -> io::Result<usize> {
        self.shared().prestart()
    }

    /// Replaces every present thread, between tasks and one per renewal delay, as Tomcat does to be
    /// rid of what tasks left in thread-locals. Above the core size, a replacement starts when a task
    /// needs it.
    pub fn renew_threads(&self) {
        self.shared()
            .change_rules(|machine| machine.workers.renew_all());
    }

    /// Refuses new tasks. Accepted ones still run, queued ones too. Does not block.
    pub fn shutdown(&self) {
        self.shared().shutdown();
    }

    /// Refuses new tasks, and takes back those that have not started, in the order in which they
    /// would have. Running tasks are not interrupted. Does not block.
    pub fn shutdown_now(&self) -> Vec<PendingTask> {
        let entries = self.shared().change_rules(|machine| {
            machine.scheduler.close();
            machine.scheduler.drain()
        });
        entries
            .into_iter()
            .map(|entry| PendingTask::new(entry, Outcome::Shutdown))
            .collect()
    }

    /// Whether the pool refuses new tasks for good.
    pub fn is_shutdown(&self) -> bool {
        self.shared().lock().machine.scheduler.is_closed()
    }

    /// Whether the pool is shut down, and every thread has run its last task and its stop hook.
    pub fn is_terminated(&self) -> bool {
        self.shared().lock().machine.is_terminated()
    }

    /// Blocks until the pool [is terminated](Self::is_terminated), or returns `false` after `timeout`.
    /// On one of the pool's own threads it can only time out.
    pub fn await_termination(&self, timeout: Duration) -> bool {
        let deadline = deadline_after(timeout);
        let mut state = self.shared().lock();
        while !state.machine.is_terminated() {
            let left = deadline.map_or(timeout, |at| at.saturating_duration_since(sync::now()));
            if left.is_zero() {
                return false;
            }
            state = unpoison(self.shared().terminated.wait_timeout(state, left)).0;
        }
        true
    }

    /// Stands in for the timer in loom's models, where time stands still.
    #[cfg(loom)]
    #[doc(hidden)]
    pub fn tick(&self, uptime: Duration) {
        self.shared().tick(crate::clock::nanos(uptime));
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.owner.0
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("name", &self.name())
            .field("spec", &self.spec())
            .finish_non_exhaustive()
    }
}
