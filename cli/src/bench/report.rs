//! Prints a tally: counts, percentiles and a histogram.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde_json::{Value, json};

use super::tally::Tally;
use crate::failure::Result;
use crate::terminal::{self, Output, figure, nanos, percent, time};

/// Each one's heading, key in JSON, and quantile.
const POINTS: [(&str, &str, f64); 6] = [
    ("min", "min_ns", 0.0),
    ("p50", "p50_ns", 0.5),
    ("p90", "p90_ns", 0.9),
    ("p99", "p99_ns", 0.99),
    ("p99.9", "p999_ns", 0.999),
    ("max", "max_ns", 1.0),
];

const BARS: usize = 12;
const LONGEST_BAR: u64 = 40;

pub(super) fn print(
    tally: &Tally,
    elapsed: Duration,
    interrupted: bool,
    output: Output,
) -> Result<()> {
    let calls = tally.calls();
    let rate = calls as f64 / elapsed.as_secs_f64();
    let bars = bars(&tally.succeeded);
    let ending = if interrupted {
        ", until interrupted"
    } else {
        ""
    };
    let mut lines = vec![
        format!(
            "{calls} calls in {}{ending}: {} calls/s",
            time(elapsed),
            figure(rate)
        ),
        String::new(),
    ];
    lines.extend(statuses(tally));
    lines.push(String::new());
    lines.extend(percentiles(tally));
    if !bars.is_empty() {
        lines.push(String::new());
        lines.extend(chart(&bars));
    }

    let failures = tally.statuses().filter(|(name, ..)| *name != "OK");
    let bars = bars
        .iter()
        .map(|&(up_to, count)| json!({ "up_to_ns": up_to, "count": count }));
    let json = json!({
        "calls": calls,
        "elapsed_ns": nanos(elapsed),
        "rate": rate,
        "interrupted": interrupted,
        "statuses": Value::from_iter(tally.statuses().map(|(name, count, _)| (name, count))),
        "first_errors": Value::from_iter(failures.map(|(name, _, first)| (name, first))),
        "refusals": tally.refusals,
        "latency": summary(&tally.succeeded),
        "failed_latency": summary(&tally.failed),
        "send_lag": summary(&tally.lag),
        "histogram": Value::from_iter(bars),
    });
    output.result(lines, &json)
}

fn statuses(tally: &Tally) -> Vec<String> {
    let row = |(name, count, _): (&str, u64, &str)| {
        let share = count as f64 / tally.calls() as f64;
        [name.to_owned(), count.to_string(), percent(share)]
    };
    let rows = terminal::table(1, &Vec::from_iter(tally.statuses().map(row)));
    let lines = rows.iter().zip(tally.statuses());
    lines
        .map(|(row, (.., first))| format!("{row}  {first}").trim_end().to_owned())
        .collect()
}

fn percentiles(tally: &Tally) -> Vec<String> {
    let row = |name: &str, cell: &dyn Fn(usize) -> String| {
        std::array::from_fn::<_, 7, _>(|column| column.checked_sub(1).map_or(name.to_owned(), cell))
    };
    let mut rows = vec![row("", &|point| POINTS[point].0.to_owned())];
    let kinds = [
        ("OK", &tally.succeeded),
        ("failed", &tally.failed),
        ("send lag", &tally.lag),
    ];
    for (name, durations) in kinds.iter().filter(|(_, durations)| !durations.is_empty()) {
        let at = |point: usize| durations.value_at_quantile(POINTS[point].2);
        rows.push(row(name, &|point| time(Duration::from_nanos(at(point)))));
    }
    terminal::table(1, &rows)
}

fn summary(durations: &Histogram<u64>) -> Value {
    if durations.is_empty() {
        return Value::Null;
    }
    let points = POINTS.map(|(_, key, quantile)| (key, durations.value_at_quantile(quantile)));
    let mean = ("mean_ns", durations.mean() as u64);
    points.into_iter().chain([mean]).collect()
}

/// Each bar's upper bound and count. Bounds grow by a constant factor, which shows body and tail.
fn bars(durations: &Histogram<u64>) -> Vec<(u64, u64)> {
    if durations.is_empty() {
        return Vec::new();
    }
    let (shortest, longest) = (durations.min().max(1) as f64, durations.max());
    let bound = |bar: usize| match bar {
        BARS => longest,
        _ => (shortest * (longest as f64 / shortest).powf(bar as f64 / BARS as f64)) as u64,
    };
    let mut bars: Vec<(u64, u64)> = (1..=BARS).map(|bar| (bound(bar), 0)).collect();
    for step in durations.iter_recorded() {
        let bar = bars.partition_point(|&(up_to, _)| up_to < step.value_iterated_to());
        bars[bar.min(BARS - 1)].1 += step.count_at_value();
    }
    bars.drain(..bars.iter().take_while(|bar| bar.1 == 0).count());
    bars
}

fn chart(bars: &[(u64, u64)]) -> Vec<String> {
    let tallest = bars.iter().map(|bar| bar.1).max().unwrap_or(1);
    let row = |&(up_to, count): &(u64, u64)| {
        let bound = format!("≤ {}", time(Duration::from_nanos(up_to)));
        [bound, count.to_string()]
    };
    let rows = terminal::table(1, &Vec::from_iter(bars.iter().map(row)));
    let line = |(row, &(_, count)): (&String, &(u64, u64))| {
        let bar = "■".repeat((count * LONGEST_BAR).div_ceil(tallest) as usize);
        format!("{row}  {bar}").trim_end().to_owned()
    };
    rows.iter().zip(bars).map(line).collect()
}
