//! The scheduler's state, and the numbers that are read from it.

use std::mem;

use crate::{
    clock::Time,
    machine::{
        gatherings::Gatherings, limiter::Limiter, rendezvous::Load, shedder::Shedder,
        task::Dropped, task_queue::Queue, work_queue::WorkQueue, workers::WorkerId,
    },
    spec::{Model, Spec},
    stats::{History, Stats},
};

pub(crate) struct Scheduler<T> {
    pub(super) spec: Spec,
    pub(super) queue: Queue<T>,
    pub(super) gatherings: Gatherings,
    /// Threads that take tasks, the `unstarted` among them.
    pub(super) threads: usize,
    /// Threads that admission has counted on, and that the wake-up chain has yet to start.
    pub(super) unstarted: usize,
    /// Workers that run a task or a batch, or gather one.
    pub(super) running: usize,
    pub(super) closed: bool,
    pub(super) shedder: Shedder,
    /// Present in `auto` alone.
    pub(super) limiter: Option<Box<Limiter>>,
    /// The driver has taken on a tick. That outlasts a change of model.
    pub(super) is_tick_owed: bool,
    /// Filled by any step, and emptied by the driver, which finishes these jobs outside its lock.
    pub(super) dropped: Vec<(T, Dropped)>,
    /// The totals and `batched` only: `stats` fills in the rest.
    pub(in crate::machine) counts: Stats,
    pub(crate) history: History,
    pub(crate) discard_oldest: bool,
}

impl<T> Scheduler<T> {
    pub(in crate::machine) fn new(spec: Spec, first_serial: u64) -> Self {
        Self {
            queue: Queue::new(&spec, WorkQueue::new(first_serial)),
            gatherings: Gatherings::default(),
            threads: 0,
            unstarted: 0,
            running: 0,
            closed: false,
            shedder: Shedder::new(&spec),
            limiter: (spec.model() == Model::Auto).then(|| Box::new(Limiter::new(&spec, 0))),
            is_tick_owed: false,
            dropped: Vec::new(),
            counts: Stats::default(),
            history: History::new(),
            discard_oldest: false,
            spec,
        }
    }

    pub(crate) fn stats(&self) -> Stats {
        Stats {
            threads: self.threads,
            active: self.active(),
            queued: self.queue.queued(),
            core_threads: self.spec.core_threads(),
            max_threads: self.spec.threads(),
            limit: self.limit(),
            limit_reason: self.limiter.as_deref().map(Limiter::reason),
            queue_capacity: self.spec.queue_capacity(),
            ..self.counts
        }
    }

    pub(crate) fn oldest_arrival(&self) -> Option<Time> {
        let oldest = self.queue.oldest();
        oldest.map(|key| self.queue.task(key).arrived).min()
    }

    /// How many tasks a full pool has cost.
    pub(crate) fn rejections(&self) -> u64 {
        self.counts.rejected + self.counts.discarded
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.spec
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    /// Whether there are dropped jobs or alerts for the driver to take.
    pub(crate) fn has_output(&self) -> bool {
        !self.dropped.is_empty() || self.gatherings.has_alerts()
    }

    pub(crate) fn take_dropped(&mut self) -> Vec<(T, Dropped)> {
        mem::take(&mut self.dropped)
    }

    /// Workers that sleep while their batch fills, and must look again.
    pub(crate) fn take_alerts(&mut self) -> Vec<WorkerId> {
        self.gatherings.take_alerts()
    }

    pub(in crate::machine) fn threads(&self) -> usize {
        self.threads
    }

    /// A thread above the core size, whose task has gone to another, keeps its place in the count
    /// and starts when a task next needs it. So a burst of quick tasks costs a few stacks.
    pub(in crate::machine) fn start_is_due(&self) -> bool {
        self.unstarted > 0
            && (self.reserved() > 0 || self.threads - self.unstarted < self.spec.core_threads())
    }

    pub(in crate::machine) fn reserved(&self) -> usize {
        self.queue.reserved()
    }

    pub(in crate::machine) fn running(&self) -> usize {
        self.running
    }

    #[cfg(test)]
    pub(crate) fn known_tenants(&self) -> usize {
        self.queue.known_tenants()
    }

    pub(crate) fn active(&self) -> usize {
        self.running + self.queue.reserved()
    }

    pub(super) fn limit(&self) -> usize {
        self.limiter
            .as_deref()
            .map_or(self.spec.threads(), Limiter::limit)
    }

    pub(super) fn load(&self) -> Load {
        Load {
            active: self.active(),
            threads: self.threads,
            limit: self.limit(),
        }
    }

    pub(super) fn grow(&mut self) {
        self.threads += 1;
        self.unstarted += 1;
        self.counts.largest = self.counts.largest.max(self.threads);
    }

    /// Forgets unstarted threads that would only wait to retire, their tasks having gone to others.
    pub(super) fn trim(&mut self) {
        if self.unstarted > 0 {
            let floor = if self.closed {
                0
            } else {
                self.spec.floor().max(self.spec.core_threads())
            };
            let needless = self
                .threads
                .saturating_sub(floor.max(self.active()))
                .min(self.unstarted);
            self.threads -= needless;
            self.unstarted -= needless;
        }
    }
}
