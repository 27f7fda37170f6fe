//! Counts and latencies of one flow.

use std::collections::BTreeMap;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

const STATUS_NAMES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

pub fn status_name(code: usize) -> &'static str {
    STATUS_NAMES.get(code).unwrap_or(&"UNKNOWN")
}

pub struct Tally {
    /// Whether the measured time is running.
    pub is_measuring: bool,
    outcomes: BTreeMap<&'static str, u64>,
    messages: u64,
    nanoseconds: Histogram<u64>,
}

#[derive(Serialize)]
pub struct Summary {
    /// Every call of the run, measured or not: gRPC statuses in capitals, other endings in words.
    outcomes: BTreeMap<&'static str, u64>,
    /// Calls that ended well in the measured time. The percentiles are theirs.
    calls: u64,
    /// Correct reply messages in the measured time.
    messages: u64,
    p50_us: f64,
    p99_us: f64,
}

impl Tally {
    pub fn new() -> Self {
        Self {
            is_measuring: false,
            outcomes: BTreeMap::new(),
            messages: 0,
            nanoseconds: Histogram::new(3).expect("3 digits are within the library's range"),
        }
    }

    pub fn record(&mut self, outcome: &'static str, latency: Duration) {
        *self.outcomes.entry(outcome).or_default() += 1;
        if self.is_measuring && outcome == "OK" {
            self.nanoseconds += latency.as_nanos() as u64;
        }
    }

    pub fn record_messages(&mut self, count: u64) {
        if self.is_measuring {
            self.messages += count;
        }
    }

    pub fn summary(self) -> Summary {
        let microseconds = |quantile| self.nanoseconds.value_at_quantile(quantile) as f64 / 1e3;
        Summary {
            calls: self.nanoseconds.len(),
            messages: self.messages,
            p50_us: microseconds(0.5),
            p99_us: microseconds(0.99),
            outcomes: self.outcomes,
        }
    }
}
