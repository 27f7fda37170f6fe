//! The primitives under the pool's hand-off, which loom replaces with its own.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{LockResult, PoisonError},
};

pub(crate) use imp::{Condvar, Mutex, MutexGuard, Parker, default_spin, now, spawn, yield_now};

/// Locks here guard no half-made change while foreign code runs, so poison means nothing.
pub(crate) fn unpoison<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

/// Runs foreign code whose panic has nowhere to go. The panic hook has already reported it.
pub(crate) fn contain(foreign: impl FnOnce()) {
    let mut result = catch_unwind(AssertUnwindSafe(foreign));
    // A payload may itself panic when it is dropped.
    while let Err(payload) = result {
        result = catch_unwind(AssertUnwindSafe(|| drop(payload)));
    }
}

#[cfg(not(loom))]
mod imp {
    pub(crate) use std::sync::{Condvar, Mutex, MutexGuard};
    pub(crate) use std::thread::yield_now;
    use std::{
        io, thread,
        time::{Duration, Instant},
    };

    /// On one processor, whatever a spin waits for cannot happen meanwhile.
    pub(crate) fn default_spin() -> Duration {
        let several = thread::available_parallelism().is_ok_and(|count| count.get() > 1);
        if several {
            Duration::from_micros(50)
        } else {
            Duration::ZERO
        }
    }

    pub(crate) fn now() -> Instant {
        Instant::now()
    }

    pub(crate) fn spawn(
        builder: thread::Builder,
        body: Box<dyn FnOnce() + Send>,
    ) -> io::Result<()> {
        builder.spawn(body).map(drop)
    }

    /// Blocks the thread that made it. It may wake for no reason, and foreign code that parks may
    /// use up its token: check the condition after running any.
    #[derive(Clone)]
    pub(crate) struct Parker(thread::Thread);

    impl Parker {
        pub(crate) fn new() -> Self {
            Self(thread::current())
        }

        pub(crate) fn park(&self, timeout: Option<Duration>) {
            timeout.map_or_else(thread::park, thread::park_timeout);
        }

        pub(crate) fn unpark(&self) {
            self.0.unpark();
        }
    }
}

#[cfg(loom)]
mod imp {
    use std::{
        io,
        sync::{Arc, LazyLock},
        thread,
        time::{Duration, Instant},
    };

    pub(crate) use loom::sync::{Condvar, Mutex, MutexGuard};
    pub(crate) use loom::thread::yield_now;

    /// A spin would never end.
    pub(crate) fn default_spin() -> Duration {
        Duration::ZERO
    }

    /// Time stands still, so that every run of a model takes the same branches.
    pub(crate) fn now() -> Instant {
        static NOW: LazyLock<Instant> = LazyLock::new(Instant::now);
        *NOW
    }

    pub(crate) fn spawn(_: thread::Builder, body: Box<dyn FnOnce() + Send>) -> io::Result<()> {
        // Loom's default is too small for a debug build.
        loom::thread::Builder::new()
            .stack_size(0x4000)
            .spawn(body)
            .map(drop)
    }

    #[derive(Clone)]
    pub(crate) struct Parker(Arc<(Mutex<bool>, Condvar)>);

    impl Parker {
        pub(crate) fn new() -> Self {
            Self(Arc::new((Mutex::new(false), Condvar::new())))
        }

        pub(crate) fn park(&self, _timeout: Option<Duration>) {
            let mut token = self.0.0.lock().unwrap();
            while !*token {
                token = self.0.1.wait(token).unwrap();
            }
            *token = false;
        }

        pub(crate) fn unpark(&self) {
            *self.0.0.lock().unwrap() = true;
            self.0.1.notify_one();
        }
    }
}
