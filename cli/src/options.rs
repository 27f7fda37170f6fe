//! Options and values that several commands take. They read as they do in a configuration file.

use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use penstock_proto::settings::{PoolSettings, Value};
use penstock_threadpool::{Model, Shed};

/// The keys of a pool that can change while it runs.
#[derive(Debug, Args)]
pub(crate) struct Sizes {
    /// The thread model
    #[arg(long, value_name = "MODEL", ignore_case = true, value_parser = models())]
    threadpool: Option<Model>,
    /// Below this many threads, each call starts a new one
    #[arg(long, value_name = "N", value_parser = setting::<usize>)]
    corethreads: Option<usize>,
    /// The most calls that run at once
    #[arg(long, value_name = "N", value_parser = setting::<usize>)]
    threads: Option<usize>,
    /// The most calls that wait: 0 for none, -1 for any number
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = setting::<i64>)]
    queues: Option<i64>,
    /// How long a thread above the core stays idle before it retires
    #[arg(long, value_name = "TIME", value_parser = setting::<Duration>)]
    alive: Option<Duration>,
    /// Whether calls that would be late are refused early
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = shed_modes())]
    shed: Option<Shed>,
}

impl Sizes {
    pub(crate) fn settings(&self) -> PoolSettings {
        let mut settings = PoolSettings::new();
        settings.threadpool = self.threadpool.map(Into::into);
        settings.corethreads = self.corethreads;
        settings.threads = self.threads;
        settings.queues = self.queues;
        settings.alive = self.alive;
        settings.shed = self.shed;
        settings
    }
}

fn models() -> impl TypedValueParser<Value = Model> {
    PossibleValuesParser::new(Model::ALL.iter().map(|model| model.name()))
        .try_map(|name| name.parse::<Model>())
}

fn shed_modes() -> impl TypedValueParser<Value = Shed> {
    PossibleValuesParser::new(Shed::ALL.iter().map(|shed| shed.name()))
        .try_map(|name| name.parse::<Shed>())
}

pub(crate) fn setting<T: Value>(text: &str) -> Result<T, String> {
    T::parse(text.trim())
}

/// A duration or a count that makes no sense as zero.
pub(crate) fn above_zero<T: Value + Default + PartialOrd>(text: &str) -> Result<T, String> {
    let value = setting(text)?;
    match value > T::default() {
        true => Ok(value),
        false => Err("must be above zero".to_owned()),
    }
}

/// Calls a second.
pub(crate) fn rate(text: &str) -> Result<f64, String> {
    let rate = setting(text.trim().trim_end_matches("/s"))?;
    match (0.001..=1e7).contains(&rate) {
        true => Ok(rate),
        false => Err("must be 0.001 to 10000000 calls a second".to_owned()),
    }
}

/// A share, written in percent with or without the sign.
pub(crate) fn percentage<const MOST: u32>(text: &str) -> Result<f64, String> {
    let percent: f64 = setting(text.trim().trim_end_matches('%'))?;
    match (0.0..=f64::from(MOST)).contains(&percent) {
        true => Ok(percent / 100.0),
        false => Err(format!("must be 0% to {MOST}%")),
    }
}
