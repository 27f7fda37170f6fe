//! The lab: calls that block, spin, stream or fail on request, for trying thread models.

mod handlers;

use std::sync::Arc;

use penstock_provider::{Model, PoolSettings, Provider, ProviderHandle, Service, StartError};

mod generated {
    penstock_proto::include_protos!("lab");
}

pub use generated::lab::v1;
pub use handlers::Lab;

/// Plain tonic clients and servers for the same messages, to compare with and test against.
#[allow(missing_docs)]
pub mod plain {
    tonic::include_proto!("lab.v1");

    /// The encoded descriptors of `lab.proto`.
    pub const DESCRIPTOR_SET: &[u8] = tonic::include_file_descriptor_set!("lab.v1");
}

impl Lab {
    /// The `Workload` service, with no pool settings of its own.
    pub fn workload(self: &Arc<Self>) -> Service {
        v1::WorkloadService::from_arc(Arc::clone(self))
    }

    /// The `Control` service, on a pool that `[defaults]` cannot starve or make it share.
    pub fn control(self: &Arc<Self>) -> Service {
        let pool = PoolSettings::from(Model::Eager).corethreads(0).threads(4);
        v1::ControlService::from_arc(Arc::clone(self)).pool(pool.queues(1024))
    }

    /// Adds both services to `provider`, and starts it.
    pub async fn serve(self: &Arc<Self>, provider: Provider) -> Result<ProviderHandle, StartError> {
        let provider = provider.service(self.workload()).service(self.control());
        let handle = provider.start().await?;
        if let Some(pool) = handle.pool_of(v1::WORKLOAD_SERVICE.name(), "Work") {
            self.pool.get_or_init(|| pool.clone());
        }
        Ok(handle)
    }
}
