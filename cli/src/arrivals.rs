//! When calls arrive at a given rate: for `bench` to send them, and for `advise` to imagine them.

use std::iter;
use std::time::Duration;

use clap::ValueEnum;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Spacing {
    /// Equal gaps
    Even,
    /// Random gaps, as from many independent callers
    Poisson,
}

/// The times from the start, without end, of `rate` calls a second that come `burst` at a time.
pub(crate) fn schedule(
    rate: f64,
    burst: usize,
    spacing: Spacing,
    mut random: Rng,
) -> impl Iterator<Item = Duration> {
    let mean_gap = burst as f64 / rate;
    let next = move |seconds: &f64| {
        Some(match spacing {
            Spacing::Even => seconds + mean_gap,
            Spacing::Poisson => seconds - mean_gap * (1.0 - random.f64()).ln(),
        })
    };
    iter::successors(Some(0.0), next)
        .map_while(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .flat_map(move |at| iter::repeat_n(at, burst))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bursts_keep_the_rate() {
        let times = schedule(8.0, 2, Spacing::Even, Rng::with_seed(1));
        let millis: Vec<_> = times.take(5).map(|at| at.as_millis()).collect();
        assert_eq!(millis, [0, 0, 250, 250, 500]);
    }

    #[test]
    fn poisson_gaps_are_exponential() {
        let times: Vec<_> = schedule(100.0, 1, Spacing::Poisson, Rng::with_seed(1))
            .take(10_001)
            .collect();
        assert!((times[10_000].as_secs_f64() - 100.0).abs() < 3.0);
        let above_the_mean = times.windows(2).filter(|t| (t[1] - t[0]).as_millis() >= 10);
        assert!((3_500..3_850).contains(&above_the_mean.count()), "1/e");
    }
}
