//! Serves `lab.proto`, for trying thread models and for benchmarks.

use std::error::Error;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Parser;
use penstock_examples::lab::{Lab, Timer, echo};
use penstock_provider::{Provider, shutdown_signal};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

/// Serves lab.v1.Workload and lab.v1.Control until SIGTERM or SIGINT.
///
/// Once it is ready, it prints its address, alone on a line, and at its end how many jobs it started.
/// Logs go to stderr; RUST_LOG filters them.
#[derive(Parser)]
#[command(name = "lab-provider")]
struct Arguments {
    /// The provider's configuration, in TOML [default: every setting's default]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Also export Workload under this many groups, from g0 up, each with its own pool
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=10_000))]
    groups: u16,

    /// Also export Upload and Chat, handled message by message, under the group `by-message`
    #[arg(long)]
    by_message: bool,

    /// Also export Work, with an async handler that only sleeps, under the groups `async` (on an
    /// exact timer) and `async-tokio` (on tokio's)
    #[arg(long)]
    async_work: bool,

    /// Also export the Java interface penstock.lab.Echo. For dubbo://, set `protocols` too
    #[arg(long)]
    java: bool,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into());
    tracing_subscriber::fmt()
        .with_env_filter(filter.from_env_lossy())
        .with_ansi(io::stderr().is_terminal())
        .with_writer(io::stderr)
        .init();

    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(serve(arguments));
    // Dropping the runtime would wait for a `direct` handler that is stuck on one of its threads.
    runtime.shutdown_background();
    outcome
}

async fn serve(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let mut provider = match arguments.config {
        Some(file) => Provider::from_file(file)?,
        None => Provider::new(),
    };
    let lab = Arc::new(Lab::default());
    for group in 0..arguments.groups {
        provider = provider.service(lab.workload().group(format!("g{group}")));
    }

    if arguments.by_message {
        provider = provider.service(lab.workload_by_message().group("by-message"));
    }

    if arguments.async_work {
        provider = provider
            .service(Lab::workload_async(Timer::Exact).group("async"))
            .service(Lab::workload_async(Timer::Tokio).group("async-tokio"));
    }

    if arguments.java {
        provider = provider.service(echo::service());
    }

    let stop = shutdown_signal()?;
    let handle = lab.serve(provider).await?;
    writeln!(io::stdout(), "{}", handle.address())?;
    stop.await;
    handle.shutdown().await;
    // Whoever read the address may have closed the pipe since.
    let _ = writeln!(
        io::stdout(),
        "jobs_started {}",
        lab.inspection().jobs_started
    );
    Ok(())
}
