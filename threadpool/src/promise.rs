//! A result that one thread sets and another awaits or waits for.

use std::{
    mem,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    time::{Duration, Instant},
};

use crate::sync::{self, Mutex, Parker, unpoison};

pub(crate) struct Promise<T>(Mutex<Stage<T>>);

enum Stage<T> {
    Pending(Option<Waker>),
    Ready(T),
    Taken,
}

impl<T> Promise<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Stage::Pending(None)))
    }

    pub(crate) fn set(&self, value: T) {
        let before = mem::replace(&mut *unpoison(self.0.lock()), Stage::Ready(value));
        if let Stage::Pending(Some(waker)) = before {
            waker.wake();
        }
    }

    pub(crate) fn is_set(&self) -> bool {
        !matches!(*unpoison(self.0.lock()), Stage::Pending(_))
    }

    pub(crate) fn poll(&self, cx: &mut Context<'_>) -> Poll<T> {
        let mut stage = unpoison(self.0.lock());
        match mem::replace(&mut *stage, Stage::Taken) {
            Stage::Ready(value) => Poll::Ready(value),
            Stage::Pending(_) => {
                *stage = Stage::Pending(Some(cx.waker().clone()));
                Poll::Pending
            }
            Stage::Taken => panic!("a handle was polled after it had given its result"),
        }
    }

    pub(crate) fn wait(&self) -> T {
        self.wait_until(None)
            .expect("a wait with no deadline ends with a result")
    }

    pub(crate) fn wait_until(&self, deadline: Option<Instant>) -> Option<T> {
        // A result that is already there needs no waker to be made.
        match self.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(value) => Some(value),
            Poll::Pending => block_on(deadline, |cx| self.poll(cx)),
        }
    }
}

/// `None`, which stands for never, if the time-out is too long for the clock.
pub(crate) fn deadline_after(timeout: Duration) -> Option<Instant> {
    sync::now().checked_add(timeout)
}

/// Polls on this thread until there is a result, or the deadline passes.
pub(crate) fn block_on<T>(
    deadline: Option<Instant>,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
) -> Option<T> {
    let parker = Arc::new(Parker::new());
    let waker = Waker::from(Arc::clone(&parker));
    loop {
        if let Poll::Ready(value) = poll(&mut Context::from_waker(&waker)) {
            return Some(value);
        }
        match deadline.map(|deadline| deadline.saturating_duration_since(sync::now())) {
            Some(Duration::ZERO) => return None,
            left => parker.park(left),
        }
    }
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.unpark();
    }
}
