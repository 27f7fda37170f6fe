//! What the Rust peers share, so that they do the same work.

use std::net::SocketAddr;
use std::time::{Duration, Instant};
use std::{env, hint, io, thread};

use tokio::runtime::{Builder, Runtime};

/// Sleeps, spins, and returns the name of the thread that did so.
pub fn work(sleep_us: u32, spin_us: u32) -> String {
    if sleep_us > 0 {
        thread::sleep(Duration::from_micros(sleep_us.into()));
    }
    let until = Instant::now() + Duration::from_micros(spin_us.into());
    while Instant::now() < until {
        hint::spin_loop();
    }
    thread::current().name().unwrap_or("unnamed").to_owned()
}

/// Reads the arguments `ADDRESS THREADS`, and builds the runtime that `#[tokio::main]` would,
/// with `THREADS` as the limit of its blocking pool.
pub fn address_and_runtime() -> io::Result<(SocketAddr, Runtime)> {
    let usage = || io::Error::other("expected the arguments ADDRESS THREADS");
    let address = env::args().nth(1).and_then(|text| text.parse().ok());
    let threads = env::args().nth(2).and_then(|text| text.parse().ok());
    let runtime = Builder::new_multi_thread()
        .max_blocking_threads(threads.ok_or_else(usage)?)
        .enable_all()
        .build()?;
    Ok((address.ok_or_else(usage)?, runtime))
}
