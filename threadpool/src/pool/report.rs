//! Exhaustion reports: rate-limited, and delivered off the submitting thread.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use super::{Pool, Shared, observe::Sighting, shared::State};
use crate::{
    BusyThread, Spec, Stats,
    machine::{Time, nanos},
    promise::deadline_after,
    sync::contain,
};

pub(super) type Listener = Arc<dyn Fn(&ExhaustionReport) + Send + Sync>;

/// What a full pool was doing when it first turned a task away since its last report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExhaustionReport {
    /// The pool's name.
    pub pool: String,
    /// When that task was turned away.
    pub time: SystemTime,
    /// The sizes in effect then.
    pub spec: Spec,
    /// The pool's numbers then.
    pub stats: Stats,
    /// What each thread was running then, longest-running first.
    pub busy_threads: Vec<BusyThread>,
    /// Tasks rejected or discarded from then until this report. Each counts in exactly one report.
    pub rejections: u64,
}

impl fmt::Display for ExhaustionReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            pool,
            spec,
            stats,
            rejections,
            ..
        } = self;
        write!(
            f,
            "Thread pool is EXHAUSTED! Pool {pool:?} ({spec}) turned away {rejections}: {stats}"
        )?;
        self.busy_threads
            .iter()
            .try_for_each(|busy| write!(f, "\n  {busy}"))
    }
}

impl Pool {
    /// Adds a listener for exhaustion reports.
    ///
    /// The first rejection is reported at once, and later ones together, at most once per
    /// [interval](crate::PoolBuilder::report_interval). Listeners run in turn, on a thread that exists
    /// only while a report is due, so a slow one delays nothing but the next report.
    pub fn on_exhausted(&self, listener: impl Fn(&ExhaustionReport) + Send + Sync + 'static) {
        let mut state = self.shared().lock();
        if state.reports.listeners.is_empty() {
            state.reports.reported = state.machine.ledger.turned_away();
        }
        state.reports.listeners.push(Arc::new(listener));
    }
}

pub(super) struct Reports {
    listeners: Vec<Listener>,
    /// The count of tasks turned away, as of the last report.
    reported: u64,
    /// A report has been begun, and waits for its time.
    pending: bool,
    not_before: Time,
}

impl Reports {
    pub(super) fn new(listeners: Vec<Listener>) -> Self {
        Self {
            listeners,
            reported: 0,
            pending: false,
            not_before: 0,
        }
    }
}

/// The part of a report that is taken under the lock.
pub(super) struct Draft {
    spec: Spec,
    stats: Stats,
    busy: Vec<Sighting>,
    delay: Duration,
}

impl State {
    /// Begins a report if a task has been turned away that none covers.
    pub(super) fn begin_report(&mut self, now: Time) -> Option<Box<Draft>> {
        let (reports, ledger) = (&mut self.reports, &self.machine.ledger);
        if reports.listeners.is_empty()
            || reports.pending
            || ledger.turned_away() == reports.reported
        {
            return None;
        }
        reports.pending = true;
        let delay = Duration::from_nanos(reports.not_before.saturating_sub(now));
        Some(Box::new(Draft {
            spec: ledger.spec().clone(),
            stats: ledger.stats(),
            busy: self.sight_busy(now),
            delay,
        }))
    }
}

impl Shared {
    pub(super) fn send_report(self: &Arc<Self>, draft: Box<Draft>) {
        let Draft {
            spec,
            stats,
            busy,
            delay,
        } = *draft;
        let report = ExhaustionReport {
            pool: self.name.to_string(),
            time: SystemTime::now(),
            spec,
            stats,
            busy_threads: self.describe(busy),
            rejections: 0,
        };
        let shared = Arc::clone(self);
        let at = deadline_after(delay).unwrap_or_else(Instant::now);
        if self
            .reporter
            .set(at, move || shared.deliver(report))
            .is_err()
        {
            // The next submission tries again, and its report counts these rejections too.
            self.lock().reports.pending = false;
        }
    }

    fn deliver(&self, mut report: ExhaustionReport) {
        let now = self.now();
        let mut state = self.lock();
        let turned_away = state.machine.ledger.turned_away();
        let reports = &mut state.reports;
        report.rejections = turned_away - reports.reported;
        reports.reported = turned_away;
        reports.pending = false;
        reports.not_before = now.saturating_add(nanos(self.settings.report_interval));
        let listeners = reports.listeners.clone();
        drop(state);
        listeners
            .iter()
            .for_each(|listener| contain(|| listener(&report)));
    }
}
