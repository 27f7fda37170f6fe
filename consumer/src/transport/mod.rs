//! Connections to providers.

mod dial;
mod link;
mod mend;
mod peer;
#[cfg(feature = "tls")]
mod tls;

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Notify;
use tokio::sync::futures::Notified;

pub(crate) use dial::{Dialer, InProcess};
pub(crate) use link::{Heard, Slot};
pub(crate) use peer::{Lease, Peer, Peers, Reach};

/// Counts the events that change which providers can be called: a new list, a connection won or
/// lost, an ejection. What is derived from them is rebuilt on its next use.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    count: AtomicU64,
    waiters: Notify,
}

impl Changes {
    /// Call after the change is made.
    pub(crate) fn announce(&self) {
        self.count.fetch_add(1, Ordering::SeqCst);
        self.wake();
    }

    /// For news that concerns only the calls that wait.
    pub(crate) fn wake(&self) {
        self.waiters.notify_waiters();
    }

    /// Call before reading the state.
    pub(crate) fn count(&self) -> u64 {
        self.count.load(Ordering::SeqCst)
    }

    /// Resolves at the first change after this call. Call before reading the state.
    pub(crate) fn next(&self) -> Notified<'_> {
        self.waiters.notified()
    }
}
