//! The hand-off that every task passes through on its way to a thread.

use super::slots::{Key, Lane, List, Slots};

/// The pool's numbers that a queue decides by.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub(super) active: usize,
    pub(super) threads: usize,
    pub(super) max_threads: usize,
}

impl Load {
    pub(super) fn can_grow(self) -> bool {
        self.threads < self.max_threads
    }
}

/// A channel with no capacity of its own: it holds only tasks that have a thread reserved.
///
/// A zero-capacity channel accepts when a receiver is already waiting, and so refuses work while a
/// free thread is on its way back. This one accepts by count.
pub(super) struct Rendezvous {
    reserved: List,
}

impl Rendezvous {
    pub(super) fn new() -> Self {
        Self {
            reserved: List::new(Lane::Rendezvous),
        }
    }

    /// Whether a thread is free. After a resize there may be more threads than may be used.
    pub(super) fn accepts(load: Load) -> bool {
        load.active < load.threads.min(load.max_threads)
    }

    pub(super) fn len(&self) -> usize {
        self.reserved.len()
    }

    pub(super) fn send<T>(&mut self, slots: &mut Slots<T>, key: Key) {
        self.reserved.push_back(slots, key);
    }

    /// Unlinks the oldest task, for a worker.
    pub(super) fn receive<T>(&mut self, slots: &mut Slots<T>) -> Option<Key> {
        self.reserved
            .front(slots)
            .inspect(|&key| self.withdraw(slots, key))
    }

    /// Unlinks the newest task, whose thread did not come.
    pub(super) fn recall<T>(&mut self, slots: &mut Slots<T>) -> Option<Key> {
        self.reserved
            .back(slots)
            .inspect(|&key| self.withdraw(slots, key))
    }

    pub(super) fn withdraw<T>(&mut self, slots: &mut Slots<T>, key: Key) {
        self.reserved.unlink(slots, key);
    }
}
