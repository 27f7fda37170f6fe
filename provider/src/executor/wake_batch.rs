//! One wake-up for the calls that arrive together.
//!
//! Waking a thread costs more than the rest of a small call, and each woken thread wakes the next.
//! A pool wakes nobody while its one wake-up is put off, so that must never outlast the current
//! poll: the task might not be polled again for as long as its I/O thread is blocked.

use std::cell::{Cell, RefCell};

use penstock_threadpool::Admission;

thread_local! {
    static IS_OPEN: Cell<bool> = const { Cell::new(false) };
    /// At most one for each pool.
    static OWED: RefCell<Vec<Admission>> = const { RefCell::new(Vec::new()) };
}

/// Delivers this thread's put-off wake-ups when it is dropped.
pub(crate) struct WakeBatch(());

impl WakeBatch {
    /// Runs `work`, which must not block, and then wakes threads for the calls that it admitted.
    /// Inside another scope, that is left to the outer one.
    pub(crate) fn scope<T>(work: impl FnOnce() -> T) -> T {
        let _batch = (!IS_OPEN.replace(true)).then(|| Self(()));
        work()
    }

    /// Delivers the wake-up that an admission owes: at the end of the scope, or outside one at once.
    pub(crate) fn deliver(admission: Admission) {
        if admission.owes_wake() && IS_OPEN.get() {
            OWED.with_borrow_mut(|owed| owed.push(admission));
        }
    }
}

impl Drop for WakeBatch {
    fn drop(&mut self) {
        IS_OPEN.set(false);
        // Taken out, since a wake-up can finish jobs, and so run any code.
        let mut owed = OWED.take();
        Admission::hand_over(&mut owed);
        OWED.set(owed);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Sender, channel};

    use penstock_threadpool::{Job, Model, Outcome, Pool, Spec};

    use super::*;

    struct Report(Sender<()>);

    impl Job for Report {
        fn run(&mut self) {}

        fn finish(self: Box<Self>, _: Outcome) {
            self.0.send(()).unwrap();
        }
    }

    #[test]
    fn each_pool_is_woken_once_when_the_scope_ends_and_at_once_outside_one() {
        let pool = || {
            Pool::builder(Spec::builder(Model::Cached).build().unwrap())
                .build()
                .unwrap()
        };
        let (pools, (sender, finished)) = ([pool(), pool()], channel());
        let admit = |pool: &Pool| {
            WakeBatch::deliver(pool.admit(Box::new(Report(sender.clone()))).unwrap());
        };
        WakeBatch::scope(|| {
            pools.iter().cycle().take(6).for_each(admit);
            assert_eq!(OWED.with_borrow(Vec::len), 2);
        });
        assert_eq!(finished.iter().take(6).count(), 6);
        admit(&pool());
        assert_eq!(OWED.with_borrow(Vec::len), 0);
        finished.recv().unwrap();
    }
}
