//! ZooKeeper as the registry, with the call that asks an instance what it exports.

use std::sync::Arc;

use penstock_proto::settings::ConfigError;
use penstock_proto::{Request, Status};
use penstock_registry::zookeeper::{Metadata, MetadataRequest, ZooKeeper};
use penstock_registry::{Address, Discovery};

use crate::{Config, Consumer, Method};

pub(crate) fn discovery(url: &str, config: &Config) -> Result<Arc<dyn Discovery>, ConfigError> {
    let registry: ZooKeeper = url.parse().map_err(ConfigError::new)?;
    // Only what it takes to connect: tags, strategies and the like are meant for other calls.
    let transport = Config {
        check: Some(false),
        connect_timeout: config.connect_timeout,
        max_message_size: config.max_message_size,
        tls: config.tls.clone(),
        ..Config::new()
    };
    let fetch = move |address, request| fetch(transport.clone(), address, request);
    Ok(Arc::new(registry.discovery(fetch)))
}

/// Uses a connection of its own, since the instance may turn out to export nothing that we call.
async fn fetch(
    transport: Config,
    address: Address,
    request: Request<MetadataRequest>,
) -> Result<Metadata, Status> {
    let consumer = Consumer::from_config(transport.address(address))
        .connect()
        .await;
    let consumer = consumer.map_err(|error| Status::unavailable(error.to_string()))?;
    let target = consumer.target(Metadata::PATH);
    let method = Method::<MetadataRequest, Metadata>::protobuf(consumer.core, target);
    Ok(method.unary(request).await?.into_inner())
}
