//! An application-level node's data: Curator's JSON for a service instance.

use serde::Deserialize;
use serde_json::{Value, json};

use super::metadata::Metadata;
use super::{PROTOCOL, Parameters, address, host_and_port, is_name, started_ms};
use crate::{Address, Instance};

const METADATA_SERVICE: &str = "dubbo.metadata-service.url-params";
const METADATA_VERSION: &str = "meta-v";
const REVISION: &str = "dubbo.metadata.revision";
const STORAGE: &str = "dubbo.metadata.storage-type";

/// Names one set of exports, which all instances that give this name have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::zookeeper) struct Revision {
    pub(in crate::zookeeper) application: String,
    pub(in crate::zookeeper) id: String,
}

#[derive(Debug)]
pub(in crate::zookeeper) struct InstanceRecord {
    pub(in crate::zookeeper) address: Address,
    pub(in crate::zookeeper) revision: Revision,
    /// Whether its metadata is in ZooKeeper.
    pub(in crate::zookeeper) stores_metadata: bool,
    /// Otherwise, where to ask for it.
    pub(in crate::zookeeper) metadata_service: Option<Address>,
    /// They apply to each of its exports that does not set them itself.
    pub(super) parameters: Parameters,
}

#[derive(Deserialize)]
struct Json {
    address: String,
    port: u16,
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    metadata: Parameters,
}

impl InstanceRecord {
    pub(in crate::zookeeper) fn write(instance: &Instance, of: &Metadata, stored: bool) -> String {
        let (host, port) = host_and_port(instance.address());
        let (id, name) = (instance.address().to_string(), instance.application());
        let endpoints = json!([{ "port": port, "protocol": PROTOCOL }]);
        let service =
            json!({ "port": port.to_string(), "protocol": PROTOCOL, "version": Metadata::VERSION });
        json!({
            "name": name,
            "id": id,
            "address": host,
            "port": port,
            "payload": {
                "@class": "org.apache.dubbo.registry.zookeeper.ZookeeperInstance",
                "id": id,
                "name": name,
                "metadata": {
                    "dubbo.endpoints": endpoints.to_string(),
                    METADATA_SERVICE: service.to_string(),
                    METADATA_VERSION: Metadata::VERSION,
                    REVISION: of.revision,
                    STORAGE: if stored { "remote" } else { "local" },
                    "timestamp": started_ms(instance).to_string(),
                },
            },
            "registrationTimeUTC": started_ms(instance),
            "serviceType": "DYNAMIC",
        })
        .to_string()
    }

    /// Reads a node's data. An instance that exports nothing gives `None`.
    pub(in crate::zookeeper) fn read(
        application: &str,
        json: &[u8],
    ) -> Result<Option<Self>, String> {
        let json: Json = serde_json::from_slice(json).map_err(|error| error.to_string())?;
        let parameters = json.payload.metadata;
        let parameter = |key: &str| parameters.get(key).map_or("", String::as_str);
        let id = match parameter(REVISION) {
            "" | "0" => return Ok(None),
            id if is_name(id) => id.to_owned(),
            id => return Err(format!("{id:?} is not a revision")),
        };
        let stores_metadata = parameter(STORAGE) == "remote";
        let service: Value = serde_json::from_str(parameter(METADATA_SERVICE)).unwrap_or_default();
        let metadata_service = match service["port"].as_str() {
            _ if stores_metadata => None,
            Some(port)
                if service["protocol"] == PROTOCOL
                    && parameter(METADATA_VERSION) == Metadata::VERSION =>
            {
                Some(address(&json.address, port)?)
            }
            _ => {
                return Err(
                    "it has no MetadataServiceV2 over Triple (Dubbo 3.3), so only its \
                            interface-level entries count"
                        .into(),
                );
            }
        };
        Ok(Some(Self {
            address: address(&json.address, json.port)?,
            revision: Revision {
                application: application.into(),
                id,
            },
            stores_metadata,
            metadata_service,
            parameters,
        }))
    }
}
