//! The calls that a service has accepted and not yet finished with.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use slab::Slab;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::AbortHandle;
use tokio::time::sleep_until;

use super::deadlines::{Deadlines, Receipt};
use crate::call::Call;
use crate::executor::Failure;

/// One service's calls, from their heads until their handlers have returned and their replies
/// have gone. Shutdown waits for these.
///
/// It aborts each at its deadline, which so holds even while the protocol, held up by a reader
/// that has stopped, is not polling the call.
#[derive(Debug, Default)]
pub(super) struct InFlight {
    state: Mutex<State>,
    /// Notified, while draining only, when the last call leaves.
    emptied: Notify,
}

#[derive(Debug, Default)]
struct State {
    calls: Slab<(Arc<Call>, Option<Receipt>)>,
    deadlines: Deadlines,
    alarm: Option<Alarm>,
    is_draining: bool,
    refuses: bool,
}

/// A task that sleeps until the time that [`Deadlines`] gave.
#[derive(Debug)]
struct Alarm(AbortHandle);

impl Drop for Alarm {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl InFlight {
    /// Lists a call, and gives its slot.
    pub(super) fn insert(
        self: &Arc<Self>,
        call: &Arc<Call>,
        runtime: &Handle,
    ) -> Result<usize, Failure> {
        let mut state = self.state.lock();
        if state.refuses {
            return Err(Failure::draining());
        }
        let slot = state.calls.vacant_key();
        let receipt = call.scope.deadline().map(|at| {
            let (receipt, is_first) = state.deadlines.insert(at, slot);
            if is_first {
                state.alarm = Some(self.alarm(at, runtime));
            }
            receipt
        });
        Ok(state.calls.insert((call.clone(), receipt)))
    }

    pub(super) fn remove(&self, slot: usize) {
        let mut state = self.state.lock();
        // The call is dropped after the lock.
        let (_call, receipt) = state.calls.remove(slot);
        if let Some(receipt) = receipt {
            state.deadlines.remove(receipt);
        }
        let is_drained = state.is_draining && state.calls.is_empty();
        drop(state);
        if is_drained {
            self.emptied.notify_waiters();
        }
    }

    fn alarm(self: &Arc<Self>, at: Instant, runtime: &Handle) -> Alarm {
        let this = Arc::downgrade(self);
        let task = runtime.spawn(async move {
            sleep_until(at.into()).await;
            if let Some(this) = this.upgrade() {
                this.abort_overdue();
            }
        });
        Alarm(task.abort_handle())
    }

    fn abort_overdue(self: &Arc<Self>) {
        let mut state = self.state.lock();
        let (due, next) = state.deadlines.ring(tokio::time::Instant::now().into());
        state.alarm = next.map(|at| self.alarm(at, &Handle::current()));
        let due = Vec::from_iter(due.into_iter().map(|slot| state.calls[slot].0.clone()));
        drop(state);
        for call in due {
            call.abort(Failure::expired());
        }
    }

    pub(super) fn calls(&self) -> Vec<Arc<Call>> {
        let state = self.state.lock();
        state
            .calls
            .iter()
            .map(|(_, (call, _))| call.clone())
            .collect()
    }

    pub(super) fn begin_draining(&self, refuses: bool) {
        let mut state = self.state.lock();
        (state.is_draining, state.refuses) = (true, refuses);
    }

    /// Resolves when no call is left. Draining must have begun.
    pub(super) async fn drained(&self) {
        loop {
            let emptied = self.emptied.notified();
            if self.state.lock().calls.is_empty() {
                return;
            }
            emptied.await;
        }
    }
}
