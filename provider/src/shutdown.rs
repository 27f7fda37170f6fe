//! Graceful shutdown.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use crate::announce::Announced;
use crate::call::Ending;
use crate::config::ServerPlan;
use crate::dispatch::Routes;
use crate::operations::Operations;
use crate::{Health, StartError};

/// After the grace: the time for the statuses of cut-off calls to be written, and for their
/// handlers to notice.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// What a shutdown had to cut off.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShutdownReport {
    cut_off: BTreeMap<String, usize>,
}

impl ShutdownReport {
    /// The methods (`shop.v1.Reports/Render`) whose calls outlasted the grace, and how many each had.
    pub fn cut_off(&self) -> impl Iterator<Item = (&str, usize)> {
        (self.cut_off.iter()).map(|(method, count)| (method.as_str(), *count))
    }

    /// Whether every accepted call finished.
    pub fn is_clean(&self) -> bool {
        self.cut_off.is_empty()
    }
}

/// The parts of a provider that have to be stopped.
pub(crate) struct Running {
    pub(crate) routes: Arc<Routes>,
    pub(crate) health: Health,
    /// Stopped last, so that a shutdown can be watched.
    pub(crate) operations: Operations,
    /// Tells the listener and its connections to finish.
    pub(crate) closing: watch::Sender<bool>,
    /// Ends when the last connection has closed.
    pub(crate) listener: Option<JoinHandle<()>>,
    pub(crate) announced: Option<Announced>,
    notice: Duration,
    grace: Duration,
}

impl Running {
    pub(crate) fn new(
        routes: Arc<Routes>,
        health: Health,
        operations: Operations,
        plan: &ServerPlan,
    ) -> Self {
        Self {
            routes,
            health,
            operations,
            closing: watch::Sender::new(false),
            listener: None,
            announced: None,
            notice: plan.shutdown_notice,
            grace: plan.shutdown_grace,
        }
    }

    pub(crate) async fn shut_down(mut self) -> ShutdownReport {
        tracing::info!("shutting down");
        self.health.stop();
        if let Some(announced) = self.announced.take() {
            announced.withdrawn().await;
        }
        if !self.notice.is_zero() {
            tokio::time::sleep(self.notice).await;
        }
        self.close().await
    }

    /// Shuts down without notice.
    pub(crate) async fn close(mut self) -> ShutdownReport {
        let began = Instant::now();
        self.routes.shared.draining.store(true, Ordering::SeqCst);
        self.health.end_watches();
        self.closing.send_replace(true);
        let (report, wait_for_threads) = match timeout(self.grace, self.drain()).await {
            Ok(()) => (
                ShutdownReport::default(),
                self.grace.saturating_sub(began.elapsed()),
            ),
            Err(_) => (self.cut_off().await, Duration::ZERO),
        };
        self.stop_pools(wait_for_threads).await;
        self.operations.stop().await;
        report
    }

    async fn drain(&mut self) {
        if let Some(listener) = &mut self.listener {
            // It has no result, and a panic in it has been reported.
            let _ = listener.await;
            self.listener = None;
        }
        for routes in &self.routes.exports {
            routes.export.in_flight.drained().await;
        }
    }

    async fn cut_off(&mut self) -> ShutdownReport {
        let exports = self.routes.exports.iter();
        let calls: Vec<_> = exports.flat_map(|it| it.export.in_flight.calls()).collect();
        // Queued calls go first, so that none starts on a thread that a cut-off handler frees.
        for pool in self.routes.shared.pools.iter() {
            pool.shutdown_now();
        }
        let mut report = ShutdownReport::default();
        for call in calls {
            call.abort(Ending::draining());
            if let Some(route) = &call.route {
                let method = format!("{}/{}", route.export.name, route.method);
                *report.cut_off.entry(method).or_default() += 1;
            }
        }
        for (method, count) in report.cut_off() {
            tracing::warn!("`shutdown_grace` has ended: cut off {count} call(s) of {method}");
        }
        if timeout(LAST_WORDS, self.drain()).await.is_err()
            && let Some(listener) = self.listener.take()
        {
            listener.abort();
            let _cancelled = listener.await;
        }
        report
    }

    /// Waits for threads to drop their state. Stuck ones are left behind.
    async fn stop_pools(&self, patience: Duration) {
        let pools = self.routes.shared.pools.clone();
        pools.iter().for_each(|pool| pool.shutdown());
        let (began, patience) = (Instant::now(), patience.max(LAST_WORDS));
        // Polled, since a process that is out of threads could not start one to wait on.
        while began.elapsed() < patience
            && (pools.iter()).any(|pool| !pool.is_terminated() && pool.stats().active == 0)
        {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
}

/// A future for the first SIGTERM or SIGINT, which from this call on no longer end the process.
///
/// [`Provider::serve`](crate::Provider::serve) uses it. Call it yourself before
/// [`Provider::start`](crate::Provider::start) if you need the handle as well.
pub fn shutdown_signal() -> Result<impl Future<Output = ()> + Send, StartError> {
    #[cfg(unix)]
    let (terminate, interrupt) = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::terminate()),
            signal(SignalKind::interrupt()),
        )
    };
    #[cfg(windows)]
    let (terminate, interrupt) = {
        use tokio::signal::windows::{ctrl_c, ctrl_shutdown};
        (ctrl_shutdown(), ctrl_c())
    };
    let mut terminate = terminate.map_err(StartError::Signals)?;
    let mut interrupt = interrupt.map_err(StartError::Signals)?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
