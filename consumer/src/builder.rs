//! Starting a consumer.

use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use dashmap::DashMap;
use penstock_proto::blocking::{block_on, on_io_thread};
use penstock_proto::descriptor::ServiceInfo;
use penstock_proto::settings::ConfigError;
use penstock_proto::{Request, Status};
use penstock_registry::{Discovery, ServiceKey};

use crate::balance::Balancers;
use crate::callbacks::Callbacks;
use crate::consumer::{Core, Interceptor};
use crate::directory::Listing;
use crate::runtime::{Lifetime, Runtime};
use crate::transport::{Changes, Dialer, Peers};
use crate::{Config, ConnectError, Consumer, LoadBalancer};

/// Adds to a [`Config`] what only code can say, and starts the consumer.
#[must_use]
pub struct ConsumerBuilder {
    config: Config,
    discovery: Option<Arc<dyn Discovery>>,
    declared: Vec<&'static ServiceInfo>,
    interceptors: Vec<Interceptor>,
    balancers: Balancers,
}

impl ConsumerBuilder {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            config,
            discovery: None,
            declared: Vec::new(),
            interceptors: Vec::new(),
            balancers: Balancers::default(),
        }
    }

    /// Finds providers here, unless the configuration has an `address` or a `registry`.
    pub fn discovery(mut self, discovery: impl Discovery) -> Self {
        self.discovery = Some(Arc::new(discovery));
        self
    }

    /// Declares a service that will be called, such as the generated `REPORTS_SERVICE`.
    ///
    /// Its settings are then checked at the start, `check` looks for its providers in a registry,
    /// and a tonic client's calls get what its `.proto` says. Once any service is declared,
    /// settings for one that is not are an error.
    pub fn service(mut self, service: &'static ServiceInfo) -> Self {
        self.declared.push(service);
        self
    }

    /// Checks or amends each call, given its path: its metadata, or its
    /// [`CallOptions`](crate::CallOptions).
    ///
    /// It runs once a call, on the caller's thread, after those that were added before it.
    pub fn interceptor(
        mut self,
        interceptor: impl Fn(&str, &mut Request<()>) -> Result<(), Status> + Send + Sync + 'static,
    ) -> Self {
        self.interceptors.push(Box::new(interceptor));
        self
    }

    /// Adds a balancer that `loadbalance` can name. All methods that do so share it.
    pub fn load_balancer(mut self, name: impl Into<String>, balancer: impl LoadBalancer) -> Self {
        self.balancers.add(name.into(), Arc::new(balancer));
        self
    }

    /// Starts on the current tokio runtime and, unless `check` is off, waits for a provider.
    pub async fn connect(self) -> Result<Consumer, ConnectError> {
        self.start(Runtime::current, None)?.checked().await
    }

    /// As [`connect`](Self::connect), but with an I/O thread of the consumer's own.
    pub fn connect_blocking(self) -> Result<Consumer, ConnectError> {
        if on_io_thread() {
            return Err(ConnectError::OnIoThread);
        }
        block_on(self.start(Runtime::own, None)?.checked())
    }

    pub(crate) fn start(
        self,
        runtime: fn(&Lifetime) -> io::Result<Runtime>,
        dialer: Option<Dialer>,
    ) -> Result<Consumer, ConnectError> {
        let file = self.config.file.clone();
        let locate = |error: ConfigError| match &file {
            Some(file) => error.in_file(file),
            None => error,
        };
        self.validate().map_err(locate)?;
        let config = self.config;
        let callbacks = Callbacks::new(&config.callbacks).map_err(locate)?;
        let dialer = dialer
            .map_or_else(|| Dialer::new(&config), Ok)
            .map_err(locate)?;
        let discovery = self.discovery.filter(|_| !config.has_target());
        let discovery = discovery
            .map_or_else(|| config.discovery(), Ok)
            .map_err(locate)?;

        let (lifetime, changes) = (Lifetime::default(), Arc::<Changes>::default());
        let core = Core {
            declared: self.declared,
            interceptors: self.interceptors,
            balancers: self.balancers,
            callbacks,
            discovery,
            common_listing: OnceLock::new(),
            services: DashMap::new(),
            peers: Arc::new(Peers::new(&config, dialer, changes.clone())),
            changes,
            runtime: runtime(&lifetime).map_err(ConnectError::Runtime)?,
            lifetime,
            config,
        };
        if !core.discovery.is_per_service() {
            let follow = || Listing::follow(&core, ServiceKey::new(""));
            core.common_listing.get_or_init(follow);
        }
        Ok(Consumer::new(core))
    }

    fn validate(&self) -> Result<(), ConfigError> {
        self.config.validate(&self.balancers)?;
        if !self.declared.is_empty() {
            self.config.validate_names(&self.declared)?;
        }
        self.declared.iter().try_for_each(|service| {
            self.config.validate_method_names(service)?;
            self.config.validate_strategies(service)
        })
    }
}

impl fmt::Debug for ConsumerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConsumerBuilder")
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}
