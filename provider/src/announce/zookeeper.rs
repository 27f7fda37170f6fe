//! ZooKeeper as the registry, with the metadata service that Dubbo's consumers call.

use std::sync::Arc;

use penstock_proto::descriptor::{MethodInfo, ServiceInfo, Shape};
use penstock_registry::Instance;
use penstock_registry::zookeeper::{Metadata, MetadataRequest, ZooKeeper};

use super::Announcing;
use crate::codegen::ServiceBuilder;
use crate::{ConfigError, Request, Response, Service, Status};

static METHODS: [MethodInfo; 1] = [MethodInfo::new(
    "GetMetadataInfo",
    Metadata::PATH,
    Shape::Unary,
)];
static SERVICE: ServiceInfo =
    ServiceInfo::new("org.apache.dubbo.metadata.MetadataServiceV2", &METHODS);

pub(super) fn prepare(
    url: &str,
    instance: Instance,
    built_in: &mut Vec<Service>,
) -> Result<Announcing, ConfigError> {
    let registry: ZooKeeper = (url.parse()).map_err(|e| ConfigError::new(e).at("registry"))?;
    let metadata = Arc::new(registry.metadata(&instance));
    built_in.push(
        ServiceBuilder::new(&SERVICE, metadata)
            .async_unary(0, tell)
            .build(),
    );
    Ok(Announcing {
        announcer: Box::new(registry),
        instance,
    })
}

async fn tell(
    metadata: Arc<Metadata>,
    request: Request<MetadataRequest>,
) -> Result<Response<Metadata>, Status> {
    // Java would cache our exports under the revision of an earlier process at this address.
    if !metadata.answers(request.get_ref()) {
        return Err(Status::not_found("this instance has another revision"));
    }
    Ok(Response::new(Metadata::clone(&metadata)))
}
