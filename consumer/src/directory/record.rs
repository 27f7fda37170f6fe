//! What one method's calls have shown about one provider.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use penstock_proto::wire::Load;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::breaker::Breaker;
use crate::Candidate;
use crate::config::Policy;
use crate::transport::Slot;

/// Observations are forgotten once a provider has had no call for this long. That gives one that
/// looked bad another call, and with it the chance to look better.
const MEMORY: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Record {
    active: AtomicUsize,
    /// The places that `actives` allows, if it is set.
    places: Option<Arc<Semaphore>>,
    /// The round-robin balancer's counter.
    pub(crate) credit: AtomicI64,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    sample: Sample,
    last_used: Option<Instant>,
    breaker: Breaker,
}

/// Recent observations.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sample {
    /// A moving average over unary calls.
    pub(crate) latency: Option<Duration>,
    pub(crate) load: Option<Load>,
    /// Whether the latest attempt was refused or failed.
    pub(crate) troubled: bool,
}

/// What an attempt says about its provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// It answered, if only with the application's error.
    Served,
    /// It is healthy but full. Taking it out would only overload the others.
    Full,
    TimedOut,
    Failed,
}

impl Record {
    pub(crate) fn new(policy: &Policy) -> Self {
        let places = policy.actives.min(Semaphore::MAX_PERMITS);
        Self {
            active: AtomicUsize::new(0),
            places: (places > 0).then(|| Arc::new(Semaphore::new(places))),
            credit: AtomicI64::new(0),
            state: Mutex::new(State {
                sample: Sample::default(),
                last_used: None,
                breaker: Breaker::new(policy.eject_after, policy.eject_for),
            }),
        }
    }

    pub(crate) fn active(&self) -> usize {
        self.active.load(Ordering::Relaxed)
    }

    pub(crate) fn sample(&self, now: Instant) -> Sample {
        let state = self.state.lock();
        match state.is_stale(now) {
            true => Sample::default(),
            false => state.sample,
        }
    }

    pub(crate) fn out_until(&self, now: Instant) -> Option<Instant> {
        self.state.lock().breaker.out_until(now)
    }
}

impl State {
    fn is_stale(&self, now: Instant) -> bool {
        self.last_used.is_none_or(|at| now > at + MEMORY)
    }

    /// Returns whether the provider went out or came back.
    fn observe(&mut self, outcome: Outcome, latency: Option<Duration>, now: Instant) -> bool {
        self.last_used = Some(now);
        self.sample.troubled = outcome != Outcome::Served;
        // A quick failure must not make a provider look fast.
        if let (Outcome::Served | Outcome::TimedOut, Some(latency)) = (outcome, latency) {
            let average = self.sample.latency.map(|old| (old * 3 + latency) / 4);
            self.sample.latency = average.or(Some(latency));
        }
        match outcome {
            Outcome::Served => self.breaker.on_success(),
            Outcome::Full => false,
            Outcome::TimedOut | Outcome::Failed => self.breaker.on_failure(now),
        }
    }
}

/// One attempt's claim on a provider, from its pick to its end.
#[derive(Debug)]
pub(crate) struct Ticket {
    pub(crate) candidate: Candidate,
    started: Instant,
    /// Whether the provider had been forgotten, so that this attempt's latency stands alone.
    starts_afresh: bool,
    pub(crate) is_probe: bool,
    pub(crate) slot: Slot,
    _place: Option<OwnedSemaphorePermit>,
}

impl Ticket {
    /// `None` if the provider has as many calls as `actives` or its connections allow.
    pub(crate) fn try_take(candidate: &Candidate, now: Instant) -> Option<Self> {
        let place = match &candidate.record().places {
            Some(places) => Some(places.clone().try_acquire_owned().ok()?),
            None => None,
        };
        let slot = candidate.peer().try_slot()?;
        Some(Self::new(candidate.clone(), place, slot, now))
    }

    /// Waits, first come first served, until there is room. `None` if the connection goes first.
    pub(crate) async fn take(candidate: Candidate) -> Option<Self> {
        let place = match candidate.record().places.clone() {
            Some(places) => places.acquire_owned().await.ok(),
            None => None,
        };
        let slot = candidate.peer().slot().await?;
        Some(Self::new(candidate, place, slot, Instant::now()))
    }

    fn new(
        candidate: Candidate,
        place: Option<OwnedSemaphorePermit>,
        slot: Slot,
        now: Instant,
    ) -> Self {
        let record = candidate.record();
        record.active.fetch_add(1, Ordering::Relaxed);
        let mut state = record.state.lock();
        let starts_afresh = state.is_stale(now);
        state.last_used = Some(now);
        let is_probe = state.breaker.on_start(now);
        drop(state);
        if is_probe {
            candidate.peer().changes().announce();
        }
        Self {
            candidate,
            started: now,
            starts_afresh,
            is_probe,
            slot,
            _place: place,
        }
    }

    /// Records what happened. The time since the pick counts as latency if the call is `timed`.
    pub(crate) fn report(&self, outcome: Outcome, load: Option<Load>, timed: bool) {
        let now = Instant::now();
        let mut state = self.candidate.record().state.lock();
        if self.starts_afresh {
            state.sample = Sample::default();
        }
        state.sample.load = load.or(state.sample.load);
        let changed = state.observe(outcome, timed.then(|| now - self.started), now);
        drop(state);
        if changed {
            let address = self.candidate.endpoint().address();
            let method = self.candidate.uri().path();
            match outcome {
                Outcome::Served => tracing::info!(%address, method, "a provider is back"),
                _ => tracing::warn!(%address, method, "taking out a provider that keeps failing"),
            }
            self.candidate.peer().changes().announce();
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let record = self.candidate.record();
        record.active.fetch_sub(1, Ordering::Relaxed);
    }
}
