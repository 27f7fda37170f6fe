//! The admin listener: metrics, probes, the JSON API and the dashboard.

mod access;
mod api;
mod json;
mod listener;
mod metrics;
mod reports;
mod router;

use std::path::PathBuf;
use std::sync::Arc;

use penstock_proto::metrics::Collector;

pub(crate) use listener::AdminListener;

use crate::Health;
use crate::dispatch::Routes;
use crate::reload::Tuner;

/// The parts of a running provider that the listener shows and changes.
pub(crate) struct Subject {
    /// Where the provider serves calls.
    pub(crate) listen: String,
    /// The configuration file that it follows.
    pub(crate) file: Option<PathBuf>,
    pub(crate) tuner: Arc<Tuner>,
    pub(crate) routes: Arc<Routes>,
    pub(crate) health: Health,
    pub(crate) collectors: Vec<Box<dyn Collector>>,
}

impl Subject {
    /// Whether the provider as a whole is reported as serving.
    fn is_ready(&self) -> bool {
        self.health.is_serving("")
    }
}

/// What answers requests.
struct Admin {
    subject: Subject,
    access: access::Access,
    reports: reports::RecentReports,
}

/// A request that is not granted, and why.
#[derive(Debug, PartialEq)]
struct Failure(http::StatusCode, String);
