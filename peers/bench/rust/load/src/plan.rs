//! What to send, as the harness describes it in JSON.

use std::net::SocketAddr;

use serde::Deserialize;

use crate::method::Method;

/// One run against one server.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub address: SocketAddr,
    /// The process whose CPU time is reported.
    pub server_pid: i32,
    /// Seconds of load before the measured time.
    pub lead_in: f64,
    pub seconds: f64,
    pub flows: Vec<FlowPlan>,
}

/// Calls of one kind, on connections of their own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FlowPlan {
    pub method: Method,
    pub connections: usize,
    pub pace: Pace,
    pub timeout_ms: u64,
    /// Calls take turns over the service groups `g0`, `g1` and so on. 0: they name no group.
    pub groups: usize,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pace {
    /// Closed loop: a call starts when another ends.
    InFlight(usize),
    /// Open loop: Poisson arrivals, whatever the server does.
    PerSecond(f64),
}
