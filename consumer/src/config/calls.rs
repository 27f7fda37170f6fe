//! The keys that can be set for all calls, for a service or for a method.

use std::collections::BTreeMap;
use std::time::Duration;

use penstock_proto::settings::{Value, one_of, table};
use penstock_proto::wire::Compression;

/// How calls are made. A method inherits what it leaves unset from its service, and that from
/// `[defaults]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct CallSettings {
    /// The time for a call with all its attempts; zero means no limit. Default: 3 s.
    /// A streaming method has a limit only if its own entry sets one.
    pub timeout: Option<Duration>,
    /// Attempts after the first. Default: 2, or 3 with `failback`.
    pub retries: Option<u32>,
    /// What happens when an attempt fails. Default: `failover`.
    pub cluster: Option<Cluster>,
    /// `adaptive` (the default), `random`, `roundrobin`, `leastactive`, `shortestresponse`,
    /// `consistenthash`, or the name of a [balancer of your own](crate::ConsumerBuilder::balancer).
    pub loadbalance: Option<String>,
    /// Whether running a call twice is harmless. Default: what the `.proto` says.
    pub idempotent: Option<bool>,
    /// The most calls of one method in flight to one provider; zero, the default, means any number.
    pub actives: Option<usize>,
    /// Whether calls stay with one provider until it fails. Default: false.
    pub sticky: Option<bool>,
    /// Prefers the providers with this tag.
    pub tag: Option<String>,
    /// Whether a tagged call fails rather than go to an untagged provider. Default: false.
    pub force_tag: Option<bool>,
    /// The providers that `forking` calls at once; zero means all. Default: 2.
    pub forks: Option<usize>,
    /// The most calls of one method that `failback` holds for later. Default: 100.
    pub failbacktasks: Option<usize>,
    /// The time between the attempts of `failback`. Default: 5 s.
    pub failback_period: Option<Duration>,
    /// The failures in a row that take a provider out; zero means never. Default: 5.
    pub eject_after: Option<u32>,
    /// The time until the first probe of a provider that was taken out. Default: 1 s.
    pub eject_for: Option<Duration>,
    /// `gzip` or `zstd` for requests, each with the feature of its name. Default: `none`.
    pub compression: Option<Compression>,
}

table!(CallSettings {
    values: [
        timeout,
        retries,
        cluster,
        loadbalance,
        idempotent,
        actives,
        sticky,
        tag,
        force_tag,
        forks,
        failbacktasks,
        failback_period,
        eject_after,
        eject_for,
        compression
    ]
});

impl CallSettings {
    /// Sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        timeout: Duration,
        retries: u32,
        cluster: Cluster,
        loadbalance: impl Into<String>,
        idempotent: bool,
        actives: usize,
        sticky: bool,
        tag: impl Into<String>,
        force_tag: bool,
        forks: usize,
        failbacktasks: usize,
        failback_period: Duration,
        eject_after: u32,
        eject_for: Duration,
        compression: Compression,
    }
}

/// A `[services."name"]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct ServiceConfig {
    /// How its methods are called. In a file these keys stand in the service's own table.
    pub calls: CallSettings,
    /// The group of the export to call.
    pub group: Option<String>,
    /// The version of the export to call.
    pub version: Option<String>,
    /// Its name in a Dubbo registry. Default: the Java name that its `.proto` implies.
    pub interface: Option<String>,
    /// Settings by method name, as written in the `.proto`.
    pub methods: BTreeMap<String, CallSettings>,
}

table!(ServiceConfig { values: [group, version, interface], tables: [methods], flatten: calls: CallSettings });

impl ServiceConfig {
    /// Sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how its methods are called.
    pub fn calls(mut self, calls: CallSettings) -> Self {
        self.calls = calls;
        self
    }

    setters! {
        group: impl Into<String>,
        version: impl Into<String>,
        interface: impl Into<String>,
    }

    /// Sets how one method is called.
    pub fn method(mut self, name: impl Into<String>, settings: CallSettings) -> Self {
        self.methods.insert(name.into(), settings);
        self
    }
}

impl From<CallSettings> for ServiceConfig {
    fn from(calls: CallSettings) -> Self {
        Self::new().calls(calls)
    }
}

/// The `cluster` key: which providers get a call, and what happens when it fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cluster {
    /// Tries again, on another provider if there is one, when that is safe.
    #[default]
    Failover,
    /// Makes one attempt.
    Failfast,
    /// Makes one attempt, logs a failure and marks it [`Absorbed::Ignored`](crate::Absorbed).
    Failsafe,
    /// Makes one attempt. If it fails and is safe to repeat, tries again in the background and
    /// marks the failure [`Absorbed::Deferred`](crate::Absorbed).
    Failback,
    /// Calls `forks` providers at once, takes the first reply and cancels the rest.
    Forking,
    /// Calls every ready provider, and fails if any of them does.
    Broadcast,
    /// Makes one attempt, on the first ready provider in the list.
    Available,
}

impl Cluster {
    const ALL: [Self; 7] = [
        Self::Failover,
        Self::Failfast,
        Self::Failsafe,
        Self::Failback,
        Self::Forking,
        Self::Broadcast,
        Self::Available,
    ];

    /// The name used in configuration.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Failover => "failover",
            Self::Failfast => "failfast",
            Self::Failsafe => "failsafe",
            Self::Failback => "failback",
            Self::Forking => "forking",
            Self::Broadcast => "broadcast",
            Self::Available => "available",
        }
    }

    /// Whether it needs the whole outcome of a call, which a stream does not have at its start.
    pub(crate) fn is_unary_only(self) -> bool {
        !matches!(self, Self::Failover | Self::Failfast | Self::Available)
    }
}

impl Value for Cluster {
    fn parse(text: &str) -> Result<Self, String> {
        let choices = Self::ALL.map(|cluster| (cluster.name(), cluster));
        one_of("cluster strategy", text, &choices)
    }

    fn to_text(&self) -> String {
        self.name().to_owned()
    }
}
