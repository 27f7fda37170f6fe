//! Runs callbacks at given times, on a thread that exists only while there are any.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Condvar, Mutex},
    thread,
    time::Instant,
};

use crate::sync::{contain, unpoison};

type Callback = Box<dyn FnOnce() + Send>;

/// Callbacks that are due at the same instant run in the order in which they were set.
pub(crate) type Alarm = (Instant, u64);

pub(crate) struct Timer {
    thread_name: String,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    alarms: BTreeMap<Alarm, Callback>,
    next_serial: u64,
    has_thread: bool,
    holds: usize,
    closed: bool,
}

/// Keeps the timer's thread, so that setting an alarm cannot fail for want of one.
pub(crate) struct Hold(Arc<Timer>);

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = unpoison(self.0.state.lock());
        state.holds -= 1;
        if state.holds == 0 {
            self.0.changed.notify_one();
        }
    }
}

impl Timer {
    pub(crate) fn new(thread_name: String) -> Arc<Self> {
        Arc::new(Self {
            thread_name,
            state: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    /// Fails if the timer is closed, or needs its thread and the system refuses it.
    pub(crate) fn set(
        self: &Arc<Self>,
        at: Instant,
        callback: impl FnOnce() + Send + 'static,
    ) -> io::Result<Alarm> {
        let mut state = unpoison(self.state.lock());
        if state.closed {
            return Err(io::Error::other("the timer is closed"));
        }
        self.ensure_thread(&mut state)?;
        let alarm = (at, state.next_serial);
        state.next_serial += 1;
        state.alarms.insert(alarm, Box::new(callback));
        if state
            .alarms
            .first_key_value()
            .is_some_and(|(first, _)| *first == alarm)
        {
            self.changed.notify_one();
        }
        Ok(alarm)
    }

    /// Drops the callback, unless it has been taken to run.
    pub(crate) fn cancel(&self, alarm: Alarm) {
        let mut state = unpoison(self.state.lock());
        let callback = state.alarms.remove(&alarm);
        if state.alarms.is_empty() {
            self.changed.notify_one();
        }
        drop(state);
        drop(callback);
    }

    pub(crate) fn hold(self: &Arc<Self>) -> io::Result<Hold> {
        let mut state = unpoison(self.state.lock());
        self.ensure_thread(&mut state)?;
        state.holds += 1;
        Ok(Hold(Arc::clone(self)))
    }

    /// Drops every callback, and refuses new ones.
    pub(crate) fn close(&self) {
        let mut state = unpoison(self.state.lock());
        state.closed = true;
        let alarms = std::mem::take(&mut state.alarms);
        self.changed.notify_one();
        drop(state);
        drop(alarms);
    }

    fn ensure_thread(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        if !state.has_thread {
            let timer = Arc::clone(self);
            thread::Builder::new()
                .name(self.thread_name.clone())
                .spawn(move || timer.run())?;
            state.has_thread = true;
        }
        Ok(())
    }

    fn run(&self) {
        let mut state = unpoison(self.state.lock());
        loop {
            let (held, now) = (state.holds > 0, Instant::now());
            state = match state.alarms.first_entry() {
                Some(first) if first.key().0 <= now => {
                    let callback = first.remove();
                    drop(state);
                    contain(callback);
                    unpoison(self.state.lock())
                }
                Some(first) => {
                    let left = first.key().0 - now;
                    unpoison(self.changed.wait_timeout(state, left)).0
                }
                None if held => unpoison(self.changed.wait(state)),
                None => break,
            };
        }
        state.has_thread = false;
    }
}
