//! Starting a consumer.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fmt, io};

use dashmap::DashMap;
use penstock_proto::blocking::{block_on, on_io_thread};
use penstock_proto::descriptor::ServiceInfo;
use penstock_proto::settings::ConfigError;
use penstock_proto::{Request, Status};
use penstock_registry::{Discovery, Endpoint, ServiceKey};

use crate::balance::Balancers;
use crate::callbacks::Callbacks;
use crate::cluster::LONGEST_WAIT;
use crate::consumer::{Core, Interceptor};
use crate::directory::Listing;
use crate::runtime::{Lifetime, Runtime};
use crate::transport::{Changes, Dialer, Peers, Reach};
use crate::{Config, Consumer, LoadBalancer};

/// Once one provider is ready, `check` gives the others this long, so that the first calls spread.
const STRAGGLERS: Duration = Duration::from_secs(1);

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
    pub fn balancer(mut self, name: impl Into<String>, balancer: impl LoadBalancer) -> Self {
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

impl Consumer {
    /// The ready providers of a service, by its full proto name, once discovery has answered and
    /// connections have had their chance. Fails if there is none.
    pub async fn providers(&self, service: &str) -> Result<Vec<Endpoint>, ConnectError> {
        let declared = self
            .core
            .declared
            .iter()
            .find(|info| info.name() == service);
        let service = self.service(service, declared.map_or(service, |info| info.java_name()))?;
        until_ready(&self.core, service.listing())
            .await
            .map_err(ConnectError::NoProvider)?;
        let listed = service.listing().current();
        let ready = listed
            .providers
            .iter()
            .filter(|(_, peer)| matches!(peer.reach(), Reach::Ready));
        Ok(ready
            .map(|(endpoint, _)| Endpoint::clone(endpoint))
            .collect())
    }

    async fn checked(self) -> Result<Self, ConnectError> {
        let core = &self.core;
        let services = core.declared.iter();
        let services =
            services.map(|info| Ok((info, self.service(info.name(), info.java_name())?)));
        let services = services.collect::<Result<Vec<_>, ConfigError>>()?;
        if core.config.check == Some(false) {
            return Ok(self);
        }
        let hint = "; set `check = false` to start without one";
        if let Some(listing) = core.common_listing.get() {
            let ready = until_ready(core, listing).await;
            ready.map_err(|cause| ConnectError::NoProvider(cause + hint))?;
        }
        for (info, service) in services.iter().filter(|_| core.discovery.is_per_service()) {
            let ready = until_ready(core, service.listing()).await;
            let name = info.name();
            ready
                .map_err(|cause| ConnectError::NoProvider(format!("for {name}, {cause}{hint}")))?;
        }
        Ok(self)
    }
}

/// Waits until a provider is ready and the others have had their chance, or says why none is.
async fn until_ready(core: &Core, listing: &Listing) -> Result<(), String> {
    let mut give_up = Instant::now() + LONGEST_WAIT;
    loop {
        let changed = core.changes.next();
        {
            let listed = listing.current();
            let reaches: Vec<_> = listed
                .providers
                .iter()
                .map(|(_, peer)| peer.reach())
                .collect();
            let is_ready = reaches.iter().any(|reach| matches!(reach, Reach::Ready));
            let is_connecting = reaches
                .iter()
                .any(|reach| matches!(reach, Reach::Connecting));
            let now = Instant::now();
            if now >= give_up || (listed.answered && !is_connecting) {
                return if is_ready {
                    Ok(())
                } else {
                    Err(listed.explain(reaches))
                };
            }
            if is_ready {
                give_up = give_up.min(now + STRAGGLERS);
            }
        }
        tokio::select! {
            () = changed => {}
            () = core.runtime.sleep_until(give_up) => {}
        }
    }
}

impl fmt::Debug for ConsumerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConsumerBuilder")
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}

/// Why a consumer did not start.
///
/// `Debug` prints the same line as `Display`, so the error reads well when `main` returns it.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The configuration is wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// `check` is on, and no provider is ready.
    #[error("no provider is ready: {0}")]
    NoProvider(String),
    /// Async code asked to block.
    #[error("`connect_blocking` would stall an I/O thread; use `connect().await` in async code")]
    OnIoThread,
    /// The system refused what the consumer's own runtime needs.
    #[error("cannot start the consumer's I/O thread: {0}")]
    Runtime(io::Error),
}

impl fmt::Debug for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
