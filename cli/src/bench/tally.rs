//! What became of the calls, in memory that does not grow with their number.

use std::collections::BTreeMap;
use std::time::Duration;

use hdrhistogram::Histogram;
use penstock_proto::wire::{Refusal, code_name};
use penstock_proto::{Code, Status};

use crate::terminal::nanos;

/// Durations are in nanoseconds, to three figures.
#[derive(Clone, Debug)]
pub(super) struct Tally {
    /// Failures are kept apart: quick refusals would flatter the percentiles.
    pub(super) succeeded: Histogram<u64>,
    pub(super) failed: Histogram<u64>,
    /// How long after it was due each call of an open loop was sent.
    pub(super) lag: Histogram<u64>,
    /// By status name: how many, and the first.
    pub(super) failures: BTreeMap<&'static str, (u64, Status)>,
    /// By the reason in the `penstock-refused` trailer.
    pub(super) refusals: BTreeMap<&'static str, u64>,
}

impl Tally {
    pub(super) fn new() -> Self {
        let empty = Histogram::new_with_max(u64::MAX, 3).expect("the bounds are valid");
        Self {
            succeeded: empty.clone(),
            failed: empty.clone(),
            lag: empty,
            failures: BTreeMap::new(),
            refusals: BTreeMap::new(),
        }
    }

    pub(super) fn record(
        &mut self,
        outcome: Result<(), Status>,
        latency: Duration,
        lag: Option<Duration>,
    ) {
        if let Some(lag) = lag {
            self.lag.saturating_record(nanos(lag));
        }
        let Err(status) = outcome else {
            return self.succeeded.saturating_record(nanos(latency));
        };
        self.failed.saturating_record(nanos(latency));
        if let Some(refusal) = Refusal::of(&status) {
            *self.refusals.entry(refusal.name()).or_default() += 1;
        }
        let failures = self.failures.entry(code_name(status.code()));
        failures.or_insert((0, status)).0 += 1;
    }

    pub(super) fn calls(&self) -> u64 {
        self.succeeded.len() + self.failed.len()
    }

    /// The statuses that occurred, `OK` first, each with its count and its first message.
    pub(super) fn statuses(&self) -> impl Iterator<Item = (&'static str, u64, &str)> {
        let ok = (code_name(Code::Ok), self.succeeded.len(), "");
        let failures = self.failures.iter();
        let failures = failures.map(|(name, (count, first))| (*name, *count, first.message()));
        [ok].into_iter()
            .chain(failures)
            .filter(|status| status.1 > 0)
    }

    /// The most frequent failure, if no call succeeded.
    pub(super) fn only_failure(&self) -> Option<Status> {
        let (_, status) = self.failures.values().max_by_key(|(count, _)| count)?;
        self.succeeded.is_empty().then(|| status.clone())
    }
}
