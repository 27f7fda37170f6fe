//! `penstock advise`.

mod measure;
mod report;
mod search;
mod workload;

use std::thread;
use std::time::Duration;

use clap::Args;
use penstock_threadpool::{Model, Spec};

use self::report::Table;
use self::search::Goal;
use self::workload::{Cpu, Pattern, RunTimes, Workload};
use crate::admin::Admin;
use crate::arrivals::Spacing;
use crate::failure::{Failure, Result};
use crate::options::{Sizes, above_zero, percentage, rate, setting};
use crate::terminal::{Output, time};

const GIVEN: &str = "A load given in numbers, in place of ADMIN";

/// Recommend a pool's model, threads and queue
///
/// Measures a running pool's arrivals and run times, or takes them as numbers, and replays them
/// through the pool's own admission rules on a virtual clock. Prints TOML to paste, with the
/// predicted p99 and refusal rate beside those of today's settings. Changes nothing.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  penstock advise 127.0.0.1:22222 shop.v1.Reports --timeout 500ms
  penstock advise --rate 800 --run-time 20ms --run-time-p99 150ms --timeout 1s --threads 16")]
pub(crate) struct Advise {
    /// The admin listener of the provider to measure, as host:port
    #[arg(value_parser = Admin::parse, required_unless_present = "rate", conflicts_with_all = ["Given", "Sizes"])]
    admin: Option<Admin>,
    /// The pool to measure [default: the one that has had the most calls]
    pool: Option<String>,
    /// How long callers wait for a reply
    #[arg(long, value_name = "TIME", value_parser = above_zero::<Duration>)]
    timeout: Duration,
    /// How long to measure; 0 takes the last 8,192 arrivals and all run times so far
    #[arg(long, value_name = "TIME", default_value = "10s", conflicts_with = "Given", value_parser = setting::<Duration>)]
    window: Duration,
    /// Meet the goal with this much more traffic
    #[arg(long, value_name = "PERCENT", default_value = "20%", help_heading = "Goal", value_parser = percentage::<10_000>)]
    headroom: f64,
    /// The share of calls that the pool may refuse or make late
    #[arg(long, value_name = "PERCENT", default_value = "0.1%", help_heading = "Goal", value_parser = percentage::<50>)]
    max_refusals: f64,
    /// The p99 of queue wait plus run time [default: about 1.5 times that of the run time]
    #[arg(long, value_name = "TIME", help_heading = "Goal", value_parser = above_zero::<Duration>)]
    p99: Option<Duration>,
    /// The most threads to recommend, such as the size of a database's connection pool
    #[arg(long, value_name = "N", default_value_t = 4096, help_heading = "Goal", value_parser = above_zero::<usize>)]
    max_threads: usize,
    #[command(flatten, next_help_heading = GIVEN)]
    given: Given,
    #[command(flatten, next_help_heading = "Today's settings, for a given load")]
    today: Sizes,
}

#[derive(Debug, Args)]
struct Given {
    /// Calls a second
    #[arg(long, value_name = "N", requires = "run_time", value_parser = rate)]
    rate: Option<f64>,
    /// Calls arrive this many at a time [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    burst: Option<u16>,
    /// The gaps between arrivals [default: poisson]
    #[arg(long, value_name = "SPACING", ignore_case = true)]
    arrivals: Option<Spacing>,
    /// The median time that a call holds its thread
    #[arg(long, value_name = "TIME", value_parser = above_zero::<Duration>)]
    run_time: Option<Duration>,
    /// The p99 of that time, which is taken to be log-normal [default: the median]
    #[arg(long, value_name = "TIME", value_parser = above_zero::<Duration>)]
    run_time_p99: Option<Duration>,
    /// The share of that time that is spent on a processor [default: 0%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage::<100>)]
    cpu: Option<f64>,
    /// The provider's processors [default: as many as here]
    #[arg(long, value_name = "N", requires = "cpu", value_parser = above_zero::<usize>)]
    processors: Option<usize>,
}

/// A pool as it is today, and its load.
struct Subject {
    table: Table,
    today: Spec,
    discards_oldest: bool,
    /// The most threads that the provider's code allows.
    bound: Option<usize>,
    pattern: Pattern,
    /// What the reader should know about the measurement.
    notes: Vec<String>,
}

impl Advise {
    pub(crate) async fn run(self, output: Output) -> Result<()> {
        let subject = match &self.admin {
            Some(admin) => measure::pool(admin, self.pool.as_deref(), self.window, output).await?,
            None => self.given.subject(&self.today)?,
        };
        let goal = Goal {
            timeout: self.timeout,
            headroom: self.headroom,
            max_refusals: self.max_refusals,
            p99: self.p99,
            max_threads: self.max_threads,
        };
        let workload = Workload::new(&subject.pattern, self.timeout);
        if workload.share_above(self.timeout) >= 1.0 {
            return Err(Failure::failed(format_args!(
                "every call runs for longer than the time-out of {}, so no pool can help; \
                 raise --timeout, in which a bare number is milliseconds",
                time(self.timeout)
            )));
        }
        let advice = search::advise(&subject, &workload, &goal);
        report::print(&subject, &workload, &goal, &advice, output)
    }
}

impl Given {
    fn subject(&self, today: &Sizes) -> Result<Subject> {
        let (Some(rate), Some(median)) = (self.rate, self.run_time) else {
            return Err(Failure::usage("give ADMIN, or --rate and --run-time"));
        };
        let p99 = self.run_time_p99.unwrap_or(median);
        if p99 < median {
            return Err(Failure::usage(
                "--run-time-p99 is below --run-time, which is the median",
            ));
        }
        let here = || thread::available_parallelism().map_or(1, usize::from);
        let cpu = self.cpu.map(|share| Cpu {
            share,
            slowdown: 1.0,
            processors: self.processors.unwrap_or_else(here),
        });
        let run_times = RunTimes::LogNormal { median, p99 };
        let spacing = self.arrivals.unwrap_or(Spacing::Poisson);
        let burst = self.burst.map_or(1, usize::from);
        Ok(Subject {
            table: Table::Defaults,
            today: (today.settings().spec(Model::Limited)).map_err(Failure::usage)?,
            discards_oldest: false,
            bound: None,
            pattern: Pattern::given(rate, burst, spacing, run_times, cpu),
            notes: Vec::new(),
        })
    }
}
