//! Turns a measured or given load into the calls that a simulation replays.

use std::f64::consts::TAU;
use std::time::Duration;

use fastrand::Rng;
use penstock_threadpool::simulation::Arrival;

use crate::admin::Durations;
use crate::arrivals::{Spacing, schedule};

/// Enough that a goal of 0.1% rests on tens of calls.
const FEWEST_CALLS: usize = 20_000;
pub(super) const MOST_CALLS: usize = 400_000;

/// The latest arrival and the longest run. The virtual clock ends at 584 years, and the sum of
/// these two and a time-out must stay short of that.
const HORIZON: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// The same load always gets the same advice.
const SEED: u64 = 1;

/// The standard normal distribution's 99th percentile.
const Z_99: f64 = 2.326_348;

/// A load in short.
#[derive(Debug)]
pub(super) struct Pattern {
    /// When calls arrive, in order, in a period that repeats. Never empty.
    pub(super) arrivals: Vec<Duration>,
    pub(super) period: Duration,
    pub(super) run_times: RunTimes,
    pub(super) cpu: Option<Cpu>,
}

#[derive(Debug)]
pub(super) enum RunTimes {
    Measured(Durations),
    LogNormal { median: Duration, p99: Duration },
}

/// What the calls need of the processors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cpu {
    /// The part of a call that is spent on a processor, when it need not wait for one.
    pub(super) share: f64,
    /// The factor by which waiting for a processor lengthened the measured run times.
    pub(super) slowdown: f64,
    pub(super) processors: usize,
}

impl Cpu {
    /// The threads that keep every processor busy. More only wait for each other.
    pub(super) fn useful_threads(&self) -> usize {
        ((self.processors as f64 / self.share).round() as usize).max(1)
    }
}

impl Pattern {
    pub(super) fn given(
        rate: f64,
        burst: usize,
        spacing: Spacing,
        run_times: RunTimes,
        cpu: Option<Cpu>,
    ) -> Self {
        let calls = MOST_CALLS / burst * burst;
        let times = schedule(rate, burst, spacing, Rng::with_seed(SEED));
        let mut arrivals: Vec<Duration> = times.take(calls + 1).collect();
        Self {
            period: arrivals.pop().unwrap_or_default(),
            arrivals,
            run_times,
            cpu,
        }
    }

    /// Calls a second.
    pub(super) fn rate(&self) -> f64 {
        self.arrivals.len() as f64 / self.period.as_secs_f64()
    }
}

impl RunTimes {
    /// `count` run times, shortest first.
    fn sample(&self, count: usize, random: &mut Rng) -> Vec<Duration> {
        let mut draw = |index: usize| match self {
            // Evenly spaced quantiles give the tail its exact weight.
            Self::Measured(durations) => {
                let quantile = (index as f64 + 0.5) / count as f64;
                durations.quantile(quantile).unwrap_or_default()
            }
            Self::LogNormal { median, p99 } => {
                let radius = (-2.0 * (1.0 - random.f64()).ln()).sqrt();
                let normal = radius * (TAU * random.f64()).cos();
                scaled(*median, p99.div_duration_f64(*median).powf(normal / Z_99))
            }
        };
        let mut sample: Vec<Duration> = (0..count).map(|index| draw(index).min(HORIZON)).collect();
        sample.sort_unstable();
        sample
    }
}

/// The calls to replay, with their summary.
#[derive(Debug)]
pub(super) struct Workload {
    calls: Vec<Arrival>,
    /// Their run times, shortest first.
    run_times: Vec<Duration>,
    pub(super) rate: f64,
    pub(super) mean_run_time: Duration,
}

impl Workload {
    pub(super) fn new(pattern: &Pattern, timeout: Duration) -> Self {
        let mut random = Rng::with_seed(SEED + 1);
        let rate = pattern.rate();
        // A pool that starts empty needs some run times to fill, and its queue some time-outs.
        let typical = mean(&pattern.run_times.sample(1_000, &mut random));
        let settling = f64::max(50.0 * typical.as_secs_f64(), 3.0 * timeout.as_secs_f64());
        let wanted = ((rate * settling) as usize).clamp(FEWEST_CALLS, MOST_CALLS);
        let count = match pattern.run_times {
            // Whole periods, so that no part of the measurement is left out or weighs more.
            RunTimes::Measured(_) => wanted.next_multiple_of(pattern.arrivals.len()),
            RunTimes::LogNormal { .. } => wanted,
        };
        let run_times = pattern.run_times.sample(count, &mut random);
        let mut shuffled = run_times.clone();
        random.shuffle(&mut shuffled);
        let times = (0..).flat_map(|round| {
            let start = pattern.period.saturating_mul(round);
            let times = pattern.arrivals.iter();
            times.map(move |&at| start.saturating_add(at))
        });
        let times = times.take_while(|&at| at <= HORIZON);
        let calls = times.zip(shuffled).map(|(at, run)| Arrival::new(at, run));
        Self {
            calls: calls.collect(),
            mean_run_time: mean(&run_times),
            run_times,
            rate,
        }
    }

    /// The same calls, arriving `traffic` times as fast and running `slowdown` times as long.
    pub(super) fn changed(&self, traffic: f64, slowdown: f64) -> Self {
        let change = |call: &Arrival| {
            Arrival::new(
                scaled(call.at, traffic.recip()),
                scaled(call.run_time, slowdown),
            )
        };
        let run_times = self.run_times.iter().map(|&run| scaled(run, slowdown));
        Self {
            calls: self.calls.iter().map(change).collect(),
            run_times: run_times.collect(),
            rate: self.rate * traffic,
            mean_run_time: scaled(self.mean_run_time, slowdown),
        }
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = Arrival> {
        self.calls.iter().copied()
    }

    /// The mean number of busy threads, if no call is refused.
    pub(super) fn busy_threads(&self) -> f64 {
        self.rate * self.mean_run_time.as_secs_f64()
    }

    pub(super) fn run_time(&self, quantile: f64) -> Duration {
        self.run_times[((self.run_times.len() - 1) as f64 * quantile) as usize]
    }

    /// The share of calls that run for longer than `limit`.
    pub(super) fn share_above(&self, limit: Duration) -> f64 {
        let within = self.run_times.partition_point(|&run| run <= limit);
        1.0 - within as f64 / self.run_times.len() as f64
    }
}

fn mean(durations: &[Duration]) -> Duration {
    let sum = (durations.iter().copied()).fold(Duration::ZERO, Duration::saturating_add);
    sum / durations.len() as u32
}

fn scaled(duration: Duration, factor: f64) -> Duration {
    Duration::from_nanos((duration.as_nanos() as f64 * factor) as u64)
}
