//! The messages of Dubbo's `MetadataServiceV2`, which as JSON are also its stored metadata.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};

use penstock_proto::Request;
use penstock_proto::wire::header;
use prost::Message;
use serde::{Deserialize, Serialize};

use super::instance::{InstanceRecord, Revision};
use super::offer::Offer;
use super::{PROTOCOL, address, host_and_port, parameters};
use crate::Instance;
use crate::zookeeper::settings::Settings;

/// Asks an instance for its [`Metadata`].
#[derive(Clone, PartialEq, Eq, Message)]
pub struct MetadataRequest {
    #[prost(string, tag = "1")]
    revision: String,
}

impl MetadataRequest {
    pub(in crate::zookeeper) fn about(revision: &Revision) -> Request<Self> {
        let mut request = Request::new(Self {
            revision: revision.id.clone(),
        });
        let headers = request.metadata_mut().as_mut();
        for (name, value) in [
            (header::GROUP, revision.application.as_str()),
            (header::VERSION, Metadata::VERSION),
        ] {
            headers.insert(name, value.parse().expect("it has passed `is_name`"));
        }
        request
    }
}

/// What an instance exports, as it tells consumers that have found it at application level.
#[derive(Clone, PartialEq, Eq, Message, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[prost(string, tag = "1")]
    app: String,
    #[prost(string, tag = "2")]
    pub(in crate::zookeeper) revision: String,
    #[prost(btree_map = "string, message", tag = "3")]
    services: BTreeMap<String, Service>,
}

#[derive(Clone, PartialEq, Eq, Message, Serialize, Deserialize)]
#[serde(default)]
struct Service {
    /// The Java interface.
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, optional, tag = "2")]
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[prost(string, optional, tag = "3")]
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    #[prost(string, tag = "4")]
    protocol: String,
    #[prost(int32, tag = "5")]
    port: i32,
    #[prost(string, tag = "6")]
    path: String,
    #[prost(btree_map = "string, string", tag = "7")]
    params: BTreeMap<String, String>,
}

impl Metadata {
    /// The unary method that takes a [`MetadataRequest`] and returns this. Callers send the
    /// application's name as its group, and `2.0.0` as its version.
    pub const PATH: &str = "/org.apache.dubbo.metadata.MetadataServiceV2/GetMetadataInfo";
    pub(super) const VERSION: &str = "2.0.0";

    /// Whether this is the revision that `request` asks about.
    pub fn answers(&self, request: &MetadataRequest) -> bool {
        self.revision == request.revision
    }

    pub(in crate::zookeeper) fn of(instance: &Instance, settings: &Settings) -> Self {
        let mut metadata = Self {
            app: instance.application().into(),
            ..Self::default()
        };
        for export in instance.exports() {
            let key = export.key();
            let service = Service {
                name: key.interface().into(),
                group: key.group().map(Into::into),
                version: key.version().map(Into::into),
                protocol: PROTOCOL.into(),
                port: host_and_port(instance.address()).1.into(),
                // Java's consumers index exports by this, and look them up by interface. Where the
                // two differ they fall back to interface level, so the whole fleet must agree.
                path: settings.call_path(key).into(),
                params: parameters(instance, export),
            };
            let group = key.group().map(|g| format!("{g}/")).unwrap_or_default();
            let version = key.version().map(|v| format!(":{v}")).unwrap_or_default();
            let match_key = format!("{group}{}{version}:{PROTOCOL}", service.name);
            metadata.services.insert(match_key, service);
        }
        // Consumers cache by revision, which need only change when the content does.
        let mut hasher = DefaultHasher::new();
        hasher.write(&metadata.encode_to_vec());
        metadata.revision = format!("{:016x}", hasher.finish());
        metadata
    }

    pub(super) fn write(&self) -> String {
        serde_json::to_string(self).expect("all keys are strings")
    }

    pub(in crate::zookeeper) fn read(json: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(json).map_err(|error| error.to_string())
    }

    /// What `instance`, which has this metadata, offers of an interface.
    pub(in crate::zookeeper) fn offers(
        &self,
        interface: &str,
        instance: &InstanceRecord,
    ) -> impl Iterator<Item = Result<Offer, String>> {
        let (host, own_port) = host_and_port(&instance.address);
        self.services
            .values()
            .filter(move |service| service.name == interface && service.protocol == PROTOCOL)
            .map(move |service| {
                let port = Some(service.port).filter(|&port| port > 0);
                let address = address(host, port.unwrap_or(own_port.into()))?;
                Offer::new(address, &service.path, |key| match key {
                    "group" => service.group.as_deref(),
                    "version" => service.version.as_deref(),
                    _ => (service.params.get(key))
                        .or(instance.parameters.get(key))
                        .map(String::as_str),
                })
            })
    }
}
