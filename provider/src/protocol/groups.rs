//! Polls many connections in one task, so that one wake-up serves all that were ready together.
//!
//! Where calls come one to a connection, a wake-up for each costs more than the calls do. Putting it
//! off until other tasks have run would stall a pool whenever an I/O thread is blocked, so the
//! connections share a task instead, and the wake-up is delivered before its poll returns.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Poll, ready};

use futures_util::FutureExt;
use futures_util::future::{AbortHandle, abortable};
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::task::coop;

use super::wake_flag::WakeFlag;
use crate::executor::WakeBatch;

/// For each I/O thread after the first, so that the runtime still has tasks to balance among them.
const GROUPS_PER_THREAD: usize = 4;

type Member = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Each group's task ends when this is dropped and its last member has ended.
pub(super) struct Groups(Vec<Group>);

struct Group {
    arrivals: mpsc::UnboundedSender<Member>,
    /// Each member holds a clone, which counts it.
    members: Arc<()>,
}

impl Groups {
    /// There are none where connections run the application's hooks, which might hold up a group.
    pub(super) fn start(has_hooks: bool) -> Arc<Self> {
        let threads = Handle::current().metrics().num_workers();
        let start = |_| {
            // `max_connections` bounds it.
            let (arrivals, arrived) = mpsc::unbounded_channel();
            tokio::spawn(drive(arrived));
            Group {
                arrivals,
                members: Arc::default(),
            }
        };
        let groups = (0..=(threads - 1) * GROUPS_PER_THREAD).filter(|_| !has_hooks);
        Arc::new(Self(groups.map(start).collect()))
    }

    /// Runs `connection` in the smallest group, or else here, until it ends or this future is
    /// dropped. `None` if it panicked.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        connection: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let Some(group) = (self.0.iter()).min_by_key(|it| Arc::strong_count(&it.members)) else {
            // Boxed, or each connection in a group would keep the room for it.
            return Some(Box::pin(connection).await);
        };
        let _member = group.members.clone();
        let (connection, stop) = abortable(Box::pin(connection));
        let _stop = StopOnDrop(stop);
        let (sender, ended) = oneshot::channel();
        let member = async move {
            if let Ok(output) = in_turn(connection).await {
                // An error means that nobody waits any longer.
                let _ = sender.send(output);
            }
        };
        // Around the connection's drop too, or a panic there would end the whole group.
        let member = AssertUnwindSafe(member).catch_unwind().map(drop);
        group.arrivals.send(Box::pin(member)).ok()?;
        ended.await.ok()
    }
}

async fn drive(mut arrived: mpsc::UnboundedReceiver<Member>) {
    let mut members = FuturesUnordered::new();
    let (woken, mut is_closed) = (WakeFlag::new(), false);
    poll_fn(|task| {
        WakeBatch::scope(|| {
            // `members` gives up after two that wake themselves, as connections do at each call.
            while !(is_closed && members.is_empty()) {
                ready!(coop::poll_proceed(task)).made_progress();
                let Some(cx) = &mut woken.take(task) else {
                    return Poll::Pending;
                };
                while !is_closed && let Poll::Ready(member) = arrived.poll_recv(cx) {
                    is_closed = member.is_none();
                    members.extend(member);
                }
                while let Poll::Ready(Some(())) = members.poll_next_unpin(cx) {}
            }
            Poll::Ready(())
        })
    })
    .await;
}

/// Stands back once the task has used up its budget, which ends the group's poll and so bounds how
/// long a wake-up waits. The member that used it up misses a turn, or it could always come first.
async fn in_turn<F: Future>(future: F) -> F::Output {
    let (mut future, mut was_last) = (pin!(future), false);
    poll_fn(|cx| {
        if std::mem::take(&mut was_last) || !coop::has_budget_remaining() {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let polled = future.as_mut().poll(cx);
        was_last = !coop::has_budget_remaining();
        polled
    })
    .await
}

struct StopOnDrop(AbortHandle);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_member_that_never_rests_does_not_starve_the_next() {
        let groups = Groups::start(false);
        let (sender, receiver) = oneshot::channel();
        let mut sender = Some(sender);
        let busy = groups.run(poll_fn(move |cx| {
            while let Poll::Ready(unit) = coop::poll_proceed(cx) {
                unit.made_progress();
            }
            sender.take().map(|sender| sender.send(()));
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        }));
        tokio::select! {
            _ = busy => unreachable!("it never ends"),
            served = groups.run(receiver) => served.unwrap().unwrap(),
        }
    }
}
