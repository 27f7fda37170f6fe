//! A gRPC load generator for the lab that checks every reply and status: `bench-load PLAN`.
//!
//! It speaks HTTP/2 itself, with header blocks encoded ahead of time. A client built on a general
//! library costs as much CPU a call as the servers do, and would measure itself.

mod connection;
mod driver;
mod flow;
mod frame;
mod hpack;
mod method;
mod plan;
mod session;
mod tally;

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use nix::time::ClockId;
use nix::unistd::Pid;
use serde::Serialize;

use crate::driver::Driver;
use crate::plan::Plan;
use crate::tally::Summary;

/// The measured time, the CPU time that each side used in it, and each flow's results.
#[derive(Serialize)]
struct Report {
    seconds: f64,
    server_cpu_seconds: f64,
    generator_cpu_seconds: f64,
    flows: Vec<Summary>,
}

fn main() -> ExitCode {
    match run() {
        Ok(json) => {
            println!("{json}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<String, Box<dyn Error>> {
    let plan = std::env::args().nth(1).ok_or("expected a plan in JSON")?;
    let plan: Plan = serde_json::from_str(&plan)?;
    if !plan.address.ip().is_loopback() {
        return Err("the server must be on a loopback address".into());
    }
    let server_clock = ClockId::pid_cpu_clock_id(Pid::from_raw(plan.server_pid))?;
    let own_clock = ClockId::CLOCK_PROCESS_CPUTIME_ID;
    let read = |clock: ClockId| clock.now().map(|time| Duration::from(time).as_secs_f64());

    let mut driver = Driver::connect(&plan)?;
    driver.load_for(plan.lead_in)?;

    set_measuring(&mut driver, true);
    let (start, server_start, own_start) = (Instant::now(), read(server_clock)?, read(own_clock)?);
    driver.load_for(plan.seconds)?;
    let seconds = start.elapsed().as_secs_f64();
    let server_cpu_seconds = read(server_clock)? - server_start;
    let generator_cpu_seconds = read(own_clock)? - own_start;
    set_measuring(&mut driver, false);

    driver.drain()?;
    let flows = driver.flows.into_iter().map(|flow| flow.tally.summary());
    Ok(serde_json::to_string(&Report {
        seconds,
        server_cpu_seconds,
        generator_cpu_seconds,
        flows: flows.collect(),
    })?)
}

fn set_measuring(driver: &mut Driver, is_measuring: bool) {
    for flow in &mut driver.flows {
        flow.tally.is_measuring = is_measuring;
    }
}
