//! The calls that a service has accepted and not yet finished with.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use slab::Slab;
use tokio::sync::Notify;

use super::{Cap, Route};
use crate::call::{Call, Ending};

/// One service's calls, from their headers until their handlers have returned and their replies
/// have gone. Shutdown waits for these.
#[derive(Debug, Default)]
pub(crate) struct InFlight {
    calls: Mutex<Slab<Arc<Call>>>,
    /// Notified, during shutdown only, when the last call leaves.
    emptied: Notify,
}

impl InFlight {
    pub(crate) fn calls(&self) -> Vec<Arc<Call>> {
        let calls = self.calls.lock();
        calls.iter().map(|(_, call)| call.clone()).collect()
    }

    /// Resolves when no call is left. The provider must be draining.
    pub(crate) async fn drained(&self) {
        loop {
            let emptied = self.emptied.notified();
            if self.calls.lock().is_empty() {
                return;
            }
            emptied.await;
        }
    }
}

/// A call's entry in [`InFlight`]. Its reply and its handler each hold it.
#[derive(Debug)]
pub(super) struct Entry {
    route: Arc<Route>,
    slot: usize,
}

impl Entry {
    pub(super) fn route(&self) -> &Route {
        &self.route
    }

    pub(super) fn open(route: Arc<Route>, call: &Arc<Call>) -> Result<Arc<Self>, Ending> {
        let mut calls = route.export.in_flight.calls.lock();
        // Read under the lock, which shutdown takes after it sets the flag: no call slips between.
        if !route.export.built_in && route.shared.draining.load(Ordering::Relaxed) {
            return Err(Ending::draining());
        }
        let slot = calls.insert(call.clone());
        drop(calls);
        Ok(Arc::new(Self { route, slot }))
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let in_flight = &self.route.export.in_flight;
        let mut calls = in_flight.calls.lock();
        let _call = calls.remove(self.slot);
        let emptied = calls.is_empty() && self.route.shared.draining.load(Ordering::Relaxed);
        drop(calls);
        if emptied {
            in_flight.emptied.notify_waiters();
        }
    }
}

/// What a call holds for as long as its handler may run, even after its caller has left.
#[derive(Debug)]
pub(super) struct Lease {
    entry: Arc<Entry>,
    /// How many of [`Lease::caps`] have been taken.
    permits: usize,
}

impl Lease {
    /// Counts the call against the `executes` of its method and of its service.
    pub(super) fn take(entry: Arc<Entry>) -> Result<Self, Ending> {
        let mut lease = Self { entry, permits: 0 };
        for cap in Self::caps(&lease.entry.route) {
            cap.take()?;
            lease.permits += 1;
        }
        Ok(lease)
    }

    pub(super) fn route(&self) -> &Arc<Route> {
        &self.entry.route
    }

    fn caps(route: &Route) -> impl Iterator<Item = &Cap> {
        route.executes.iter().chain(&route.export.executes)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        (Self::caps(self.route()).take(self.permits)).for_each(Cap::give_back);
    }
}
