//! The handle that stubs share.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use penstock_proto::descriptor::ServiceInfo;
use penstock_proto::settings::ConfigError;
use penstock_proto::tonic::body::Body;
use penstock_proto::{Request, Status};
use penstock_registry::{Address, Discovery, List, ServiceKey};
use tower::BoxError;

use crate::balance::Balancers;
use crate::call::Target;
use crate::callbacks::Callbacks;
use crate::directory::{Listing, Service};
use crate::runtime::{Lifetime, Runtime};
use crate::transport::{Changes, Dialer, InProcess, Peers};
use crate::{Config, ConnectError, ConsumerBuilder, Method, RawMessage};

/// Connections to providers, and the rules for calling them. Clones share both.
///
/// Pass it to a generated stub, or to a generated tonic client in place of a channel. Connections
/// close once the last clone, stub and call are gone.
#[derive(Clone)]
pub struct Consumer {
    pub(crate) core: Arc<Core>,
    group: Option<Arc<str>>,
    version: Option<Arc<str>>,
}

pub(crate) type Interceptor =
    Box<dyn Fn(&str, &mut Request<()>) -> Result<(), Status> + Send + Sync>;

/// Background tasks hold only parts of this, so that they don't keep it alive.
pub(crate) struct Core {
    pub(crate) config: Config,
    pub(crate) declared: Vec<&'static ServiceInfo>,
    pub(crate) interceptors: Vec<Interceptor>,
    pub(crate) balancers: Balancers,
    pub(crate) callbacks: Callbacks,
    pub(crate) discovery: Arc<dyn Discovery>,
    /// The one listing of all services, if discovery does not tell them apart.
    pub(crate) common_listing: OnceLock<Arc<Listing>>,
    pub(crate) services: DashMap<ServiceKey, Arc<Service>>,
    pub(crate) peers: Arc<Peers>,
    pub(crate) changes: Arc<Changes>,
    pub(crate) runtime: Runtime,
    pub(crate) lifetime: Lifetime,
}

impl Consumer {
    /// Connects, with default settings, to what [`Config::address`](Config::address()) takes.
    /// Fails if no provider is ready.
    pub async fn connect(address: impl ToString) -> Result<Self, ConnectError> {
        let config = Config::new().address(address);
        Self::from_config(config).connect().await
    }

    /// As [`connect`](Self::connect), for a program with no runtime of its own.
    pub fn connect_blocking(address: impl ToString) -> Result<Self, ConnectError> {
        Self::from_config(Config::new().address(address)).connect_blocking()
    }

    /// Starts from these settings.
    pub fn from_config(config: Config) -> ConsumerBuilder {
        ConsumerBuilder::new(config)
    }

    /// Starts from the settings in a TOML file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<ConsumerBuilder, ConfigError> {
        Config::from_file(path).map(Self::from_config)
    }

    /// A consumer whose calls go to a tower service, such as a tonic server, with no network.
    ///
    /// # Panics
    /// Outside a tokio runtime, if the system refuses a thread for one.
    pub fn from_service<S, B>(service: S) -> Self
    where
        S: tower::Service<http::Request<Body>, Response = http::Response<B>>,
        S: Clone + Send + 'static,
        S::Future: Send,
        S::Error: Into<BoxError>,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        Self::from_config(Config::new())
            .discovery(List::new([Address::tcp("in-process", 80)]))
            .start(
                Runtime::current,
                Some(Dialer::InProcess(InProcess::new(service))),
            )
            .expect("default settings are valid, so only the runtime can fail")
    }

    pub(crate) fn new(core: Core) -> Self {
        Self {
            core: Arc::new(core),
            group: None,
            version: None,
        }
    }

    /// The same consumer, for stubs that call this group whatever the configuration says.
    #[must_use]
    pub fn with_group(&self, group: &str) -> Self {
        Self {
            group: Some(group.into()),
            ..self.clone()
        }
    }

    /// The same consumer, for stubs that call this version whatever the configuration says.
    #[must_use]
    pub fn with_version(&self, version: &str) -> Self {
        Self {
            version: Some(version.into()),
            ..self.clone()
        }
    }

    /// A method known only at run time, by its path: `/shop.v1.Reports/Render`.
    pub fn method(&self, path: &str) -> Method<RawMessage, RawMessage> {
        Method::raw(self.core.clone(), self.target(path))
    }

    /// What a call to `path` needs, with what a declared service says about the method.
    pub(crate) fn target(&self, path: &str) -> Result<Target, ConfigError> {
        let (name, method) = path
            .trim_start_matches('/')
            .rsplit_once('/')
            .ok_or_else(|| {
                ConfigError::new(format!(
                    "{path:?} is not of the form /package.Service/Method"
                ))
            })?;
        let info = self.core.declared.iter().find(|info| info.name() == name);
        let mut methods = info.iter().flat_map(|info| info.methods());
        let service = self.service(name, info.map_or(name, |info| info.java_name()))?;
        Ok(Target {
            route: service.route(&self.core, method)?,
            info: methods.find(|info| info.name() == method),
        })
    }

    /// The export of a service that this handle calls. Its first use starts its look-up.
    pub(crate) fn service(&self, name: &str, java_name: &str) -> Result<Arc<Service>, ConfigError> {
        let table = self.core.config.services.get(name);
        let group = self
            .group
            .as_deref()
            .or(table.and_then(|t| t.group.as_deref()));
        let version = self
            .version
            .as_deref()
            .or(table.and_then(|t| t.version.as_deref()));
        let key = ServiceKey::new(name)
            .with_interface(
                table
                    .and_then(|t| t.interface.as_deref())
                    .unwrap_or(java_name),
            )
            .with_group(group.unwrap_or_default())
            .with_version(version.unwrap_or_default());
        if let Some(service) = self.core.services.get(&key) {
            return Ok(service.clone());
        }
        let entry = self.core.services.entry(key.clone());
        let service = entry.or_try_insert_with(|| Service::new(&self.core, key).map(Arc::new))?;
        Ok(service.clone())
    }
}

/// Lets a stub be made from a borrowed consumer.
impl From<&Consumer> for Consumer {
    fn from(consumer: &Consumer) -> Self {
        consumer.clone()
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer")
            .field("address", &self.core.config.address)
            .field("group", &self.group)
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}
