//! A service, as code hands it to a provider.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use penstock_proto::descriptor::{PoolOptions, ServiceInfo, Shape, java_name};
use penstock_proto::settings::{ConfigError, PoolSettings, ProtoSettings, unknown};
use prost::Message;

use super::input::Handler;
use crate::config::{Declared, DeclaredMethod};
use crate::executor::{PerThread, Prepare};

/// A service and what code says about its pool, for [`Provider::service`](crate::Provider::service).
///
/// Generated code makes one from your handler, as in `ReportsService::new(handler)`.
#[must_use]
pub struct Service {
    /// All but the methods, which [`Service::declare`] adds.
    pub(super) declared: Declared,
    pub(crate) descriptor_set: Bytes,
    is_described_by_hand: bool,
    /// Present if it is a Java interface.
    pub(crate) java: Option<&'static ServiceInfo>,
    /// `None` while they are not known.
    pub(crate) methods: Option<Vec<Method>>,
    /// Serves every method of a tonic service.
    pub(crate) opaque: Option<Arc<Handler>>,
    pub(crate) per_thread: Vec<Prepare>,
    /// What code has set on methods, by name.
    in_code: BTreeMap<String, DeclaredMethod>,
    options: PoolOptions,
    /// A mistake in code, which is reported at the start with all the others.
    mistake: Option<String>,
}

pub(crate) struct Method {
    pub(crate) name: String,
    pub(crate) shape: Shape,
    pub(crate) handler: Arc<Handler>,
    options: PoolOptions,
}

impl Service {
    /// Describes a tonic service with its encoded `FileDescriptorSet`, imports included.
    ///
    /// Without one, calls are admitted at their headers, and the service has no JSON, reflection
    /// or check of method names. A generated service has its own already.
    pub fn descriptor_set(mut self, descriptor_set: impl Into<Bytes>) -> Self {
        (self.descriptor_set, self.is_described_by_hand) = (descriptor_set.into(), true);
        self.mistake = self.read_descriptor_set().err();
        self
    }

    /// Sets the service's pool. The configuration file and the environment can override it.
    pub fn pool(mut self, settings: impl Into<PoolSettings>) -> Self {
        self.declared.code = settings.into();
        self
    }

    /// Sets the pool of one method, named as in the `.proto`.
    pub fn method_pool(mut self, method: &str, settings: impl Into<PoolSettings>) -> Self {
        self.in_code(method).code = settings.into();
        self
    }

    /// Bounds the threads that may run this service's handlers, whatever a configuration or a live
    /// change asks for. No configuration can then move a method off its pool with `direct`.
    pub fn max_threads(mut self, max_threads: usize) -> Self {
        self.declared.max_threads = Some(max_threads);
        self
    }

    /// Keeps every method off the I/O threads, and so inside the filters, whatever a configuration
    /// asks for. Async methods then run on the service's pool.
    pub fn never_direct(mut self) -> Self {
        self.declared.never_direct = true;
        self
    }

    /// Has the core threads of the service's pools build this state before the provider is ready.
    /// If one cannot, the start fails.
    pub fn per_thread<T: 'static>(mut self, state: &PerThread<T>) -> Self {
        self.per_thread.push(state.prepare());
        self
    }

    /// Sets Dubbo's `group`, by which callers choose among several exports of one service.
    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.declared.group = Some(group.into());
        self
    }

    /// Sets Dubbo's `version`, by which callers choose among several exports of one service.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.declared.version = Some(version.into());
        self
    }

    /// The full proto name.
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// Whether its descriptors must be checked at the start. The build has checked generated ones.
    #[cfg(any(feature = "json", feature = "reflection"))]
    pub(crate) fn is_described_by_hand(&self) -> bool {
        self.is_described_by_hand
    }

    pub(crate) fn generated(info: &'static ServiceInfo, bound: Vec<(usize, Handler)>) -> Self {
        let methods = bound.into_iter().map(|(index, handler)| {
            let method = &info.methods()[index];
            Method {
                name: method.name().to_owned(),
                shape: method.shape(),
                handler: Arc::new(handler),
                options: method.options(),
            }
        });
        let mut named = Self::named(info.name());
        named.declared.java_name = Some(info.java_name().to_owned());
        Self {
            descriptor_set: Bytes::from_static(info.descriptor_set()),
            methods: Some(methods.collect()),
            options: info.options(),
            java: info.is_java().then_some(info),
            ..named
        }
    }

    /// A service that one handler serves whole.
    pub(crate) fn opaque(name: &str, handler: Handler) -> Self {
        Self {
            opaque: Some(Arc::new(handler)),
            ..Self::named(name)
        }
    }

    fn named(name: &str) -> Self {
        Self {
            declared: Declared {
                name: name.to_owned(),
                ..Declared::default()
            },
            descriptor_set: Bytes::new(),
            is_described_by_hand: false,
            java: None,
            methods: None,
            opaque: None,
            per_thread: Vec::new(),
            in_code: BTreeMap::new(),
            options: &[],
            mistake: None,
        }
    }

    pub(super) fn in_code(&mut self, method: &str) -> &mut DeclaredMethod {
        self.in_code.entry(method.to_owned()).or_default()
    }

    /// Learns a tonic service's methods and Java name.
    fn read_descriptor_set(&mut self) -> Result<(), String> {
        let Some(handler) = &self.opaque else {
            return Ok(());
        };
        let set = prost_types::FileDescriptorSet::decode(&self.descriptor_set[..])
            .map_err(|error| format!("its descriptor set cannot be read: {error}"))?;
        let (package, name) = self.name().rsplit_once('.').unwrap_or(("", self.name()));
        let (file, service) = (set.file.iter().filter(|file| file.package() == package))
            .find_map(|file| Some((file, file.service.iter().find(|it| it.name() == name)?)))
            .ok_or("it is not in the descriptor set that it was given")?;
        let methods = service.method.iter().map(|method| Method {
            name: method.name().to_owned(),
            shape: Shape::new(method.client_streaming(), method.server_streaming()),
            handler: handler.clone(),
            options: &[],
        });
        let methods = methods.collect();
        self.declared.java_name = Some(java_name(self.name(), file));
        self.methods = Some(methods);
        Ok(())
    }

    /// What the configuration is resolved against.
    pub(crate) fn declare(&self) -> Result<Declared, ConfigError> {
        let place = format!("service {}", self.name());
        self.try_declare().map_err(|error| error.at(place))
    }

    fn try_declare(&self) -> Result<Declared, ConfigError> {
        if let Some(mistake) = &self.mistake {
            return Err(ConfigError::new(mistake));
        }
        let from_code = |name: &String| DeclaredMethod {
            name: name.clone(),
            ..self.in_code.get(name).cloned().unwrap_or_default()
        };
        let options = ProtoSettings::from_options(self.options)?;
        let mut declared = self.declared.clone().with_options(options);
        let Some(methods) = &self.methods else {
            declared.unchecked_methods = self.in_code.keys().map(from_code).collect();
            return Ok(declared);
        };
        let names = || methods.iter().map(|method| method.name.as_str());
        if let Some(stray) = (self.in_code.keys()).find(|name| !names().any(|it| it == *name)) {
            return Err(ConfigError::new(unknown("method", stray, names())));
        }
        let methods = methods.iter().map(|method| {
            Ok(DeclaredMethod {
                // A tonic handler is async in form, and is put on a pool because it may block.
                is_async: self.opaque.is_none() && method.handler.is_async(),
                is_batch: matches!(*method.handler, Handler::Batch(_)),
                ..from_code(&method.name).with_options(ProtoSettings::from_options(method.options)?)
            })
        });
        declared.methods = Some(methods.collect::<Result<_, ConfigError>>()?);
        Ok(declared)
    }
}

impl std::fmt::Debug for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Service").field(&self.name()).finish()
    }
}
