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
    /// The thread stays even with no alarm set.
    resident: bool,
}

impl Timer {
    pub(crate) fn new(thread_name: String) -> Arc<Self> {
        Arc::new(Self {
            thread_name,
            state: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    /// Fails only if the thread is needed and the system refuses it.
    pub(crate) fn set(
        self: &Arc<Self>,
        at: Instant,
        callback: impl FnOnce() + Send + 'static,
    ) -> io::Result<Alarm> {
        let mut state = unpoison(self.state.lock());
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
            let (resident, now) = (state.resident, Instant::now());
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
                None if resident => unpoison(self.changed.wait(state)),
                None => break,
            };
        }
        state.has_thread = false;
    }
}
