//! What a generated stub wraps.

use std::fmt;
use std::sync::Arc;

use penstock_proto::descriptor::{MethodInfo, ServiceInfo};
use penstock_proto::prost;
use penstock_proto::settings::{ConfigError, nearest};

use super::Method;
use crate::Consumer;
use crate::call::Target;
use crate::consumer::Core;

/// The methods of one service, looked up once. A fault in its settings fails each call.
#[derive(Clone)]
pub struct Reference {
    core: Arc<Core>,
    name: &'static str,
    targets: Result<Arc<[Target]>, ConfigError>,
}

impl Reference {
    /// Starts to look for the service's providers.
    pub fn new(consumer: Consumer, info: &'static ServiceInfo) -> Self {
        Self {
            targets: targets(&consumer, info),
            name: info.name(),
            core: consumer.core,
        }
    }

    /// The method at `index` in the service's description.
    pub fn method<Q: prost::Message, R: prost::Message + Default>(
        &self,
        index: usize,
    ) -> Method<Q, R> {
        let targets = self.targets.as_ref().map_err(Clone::clone);
        Method::protobuf(self.core.clone(), targets.map(|all| all[index].clone()))
    }
}

fn targets(consumer: &Consumer, info: &'static ServiceInfo) -> Result<Arc<[Target]>, ConfigError> {
    let (core, name) = (&consumer.core, info.name());
    core.config.validate_method_names(info)?;
    let service = consumer.service(name, info.java_name())?;
    if core.declared.is_empty() && service.routes.is_empty() {
        warn_of_misspelling(core, name);
    }
    let target = |method: &'static MethodInfo| {
        let (route, info) = (service.route(core, method.name())?, Some(method));
        Ok(Target { route, info })
    };
    info.methods().iter().map(target).collect()
}

/// With no service declared, a table that matches no stub may yet be meant for a later one.
fn warn_of_misspelling(core: &Core, service: &str) {
    let tables = || core.config.services.keys().map(String::as_str);
    let is_unused = |table: &&str| core.services.iter().all(|s| s.key().name() != *table);
    if tables().all(|table| table != service)
        && let Some(table) = nearest(service, tables().filter(is_unused))
    {
        tracing::warn!(
            "{service} has no settings of its own; is [services.{table:?}] meant for it?"
        );
    }
}

impl fmt::Debug for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
