//! A consumer's settings, as read from a file or built in code.

/// Writes a setter for each optional field, under the field's name.
macro_rules! setters {
    ($($field:ident: $given:ty),* $(,)?) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
        pub fn $field(mut self, $field: $given) -> Self {
            self.$field = Some($field.into());
            self
        }
    )*};
}

mod calls;
mod check;
mod policy;
mod target;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use penstock_proto::settings::{self, ByteSize, ConfigError, PoolSettings, Secret, table};

pub use calls::{CallSettings, Cluster, ServiceConfig};
pub(crate) use policy::{Policy, header_value};
pub use target::Addresses;

/// Everything that a consumer's file can set. Fields have the names of its keys.
///
/// It is a serde type, so an application can embed it in a file of its own.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Config {
    /// The providers to call, unless there is a `registry`.
    pub address: Addresses,
    /// The registry that lists providers, such as `zookeeper://host:2181`.
    pub registry: Option<Secret>,
    /// Whether the start fails if no provider is ready. Default: true.
    pub check: Option<bool>,
    /// Connections to each provider. Default: 1.
    pub connections: Option<usize>,
    /// The time allowed to open a connection, handshakes included. Default: 3 s.
    pub connect_timeout: Option<Duration>,
    /// A connection that is silent for this long is pinged; zero means never. Default: 30 s.
    pub keepalive_interval: Option<Duration>,
    /// A connection is closed if a ping goes unanswered for this long. Default: 10 s.
    pub keepalive_timeout: Option<Duration>,
    /// The time between look-ups of a `dns://` address. Default: 10 s.
    pub dns_interval: Option<Duration>,
    /// The largest message sent or received. Default: 4 MiB.
    pub max_message_size: Option<ByteSize>,
    /// Retries that may be spent in vain, for each call to a service. Default: 0.2.
    pub retry_budget: Option<f64>,
    /// How calls are made, unless their service or method says otherwise.
    pub defaults: CallSettings,
    /// Settings by full proto name.
    pub services: BTreeMap<String, ServiceConfig>,
    /// The pool that runs completion callbacks. Default: `cached`.
    pub callbacks: PoolSettings,
    /// Turns TLS on. Needs the feature `tls`.
    pub tls: Option<TlsConfig>,
    /// Where it was read from, for error messages.
    pub(crate) file: Option<PathBuf>,
}

table!(Config {
    values: [
        registry,
        check,
        connections,
        connect_timeout,
        keepalive_interval,
        keepalive_timeout,
        dns_interval,
        max_message_size,
        retry_budget
    ],
    tables: [address, defaults, services, callbacks, tls]
});

impl Config {
    /// Sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a TOML file. The paths in it are relative to its folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let mut config: Self = settings::from_file(path)?;
        if let (Some(tls), Some(folder)) = (&mut config.tls, path.parent()) {
            for file in [&mut tls.ca, &mut tls.cert, &mut tls.key]
                .into_iter()
                .flatten()
            {
                *file = folder.join(&*file);
            }
        }
        config.file = Some(path.to_owned());
        Ok(config)
    }

    /// Adds providers: anything that [`Addresses`] describes, or a `SocketAddr`.
    pub fn address(mut self, address: impl ToString) -> Self {
        self.address.add(&address.to_string());
        self
    }

    /// Sets [`registry`](field@Self::registry).
    pub fn registry(mut self, url: impl Into<String>) -> Self {
        self.registry = Some(Secret::new(url));
        self
    }

    setters! {
        check: bool,
        connections: usize,
        connect_timeout: Duration,
        keepalive_interval: Duration,
        keepalive_timeout: Duration,
        dns_interval: Duration,
        retry_budget: f64,
        tls: TlsConfig,
    }

    /// Sets the largest message, in bytes.
    pub fn max_message_size(mut self, bytes: usize) -> Self {
        self.max_message_size = Some(ByteSize(bytes));
        self
    }

    /// Sets how calls are made, unless their service or method says otherwise.
    pub fn defaults(mut self, defaults: CallSettings) -> Self {
        self.defaults = defaults;
        self
    }

    /// Sets how the service with this full proto name is called.
    pub fn service(mut self, name: impl Into<String>, settings: impl Into<ServiceConfig>) -> Self {
        self.services.insert(name.into(), settings.into());
        self
    }

    /// Sets the pool that runs completion callbacks.
    pub fn callbacks(mut self, pool: impl Into<PoolSettings>) -> Self {
        self.callbacks = pool.into();
        self
    }

    pub(crate) fn message_limit(&self) -> usize {
        self.max_message_size.map_or(4 << 20, |size| size.0)
    }
}

/// Reads TOML text.
impl FromStr for Config {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        settings::from_toml(text)
    }
}

/// The `[tls]` table. Files are in PEM form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct TlsConfig {
    /// The certificate authorities that providers' certificates must come from. Required.
    pub ca: Option<PathBuf>,
    /// This consumer's certificate chain, for mutual TLS.
    pub cert: Option<PathBuf>,
    /// The private key of `cert`.
    pub key: Option<PathBuf>,
    /// The name that providers' certificates must have. Default: the host in the address.
    pub server_name: Option<String>,
}

table!(TlsConfig {
    values: [ca, cert, key, server_name]
});

impl TlsConfig {
    /// Trusts the certificate authorities in this file.
    pub fn new(ca: impl Into<PathBuf>) -> Self {
        Self {
            ca: Some(ca.into()),
            ..Self::default()
        }
    }

    setters! {
        cert: impl Into<PathBuf>,
        key: impl Into<PathBuf>,
        server_name: impl Into<String>,
    }
}
