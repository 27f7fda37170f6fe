//! Turns `address` or `registry` into a source of providers.

use std::fmt;
use std::sync::Arc;

use penstock_proto::settings::{ConfigError, Value, one_of, unknown};
use penstock_registry::{Address, Discovery, Dns, Endpoint, List};
use serde::de::{Deserialize, Deserializer, SeqAccess, Visitor};
use serde::{Serialize, Serializer};

use super::Config;

/// The `address` key: one entry, several joined by `,` or `;`, or an array.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Addresses(Vec<String>);

impl Addresses {
    pub(super) fn add(&mut self, text: &str) {
        let entries = text.split([',', ';']).map(str::trim);
        self.0
            .extend(entries.filter(|entry| !entry.is_empty()).map(String::from));
    }
}

impl Config {
    /// Whether `address` or `registry` is set.
    pub(crate) fn has_target(&self) -> bool {
        self.registry.is_some() || !self.address.0.is_empty()
    }

    pub(crate) fn discovery(&self) -> Result<Arc<dyn Discovery>, ConfigError> {
        match (&self.address.0[..], &self.registry) {
            ([], None) => Err(ConfigError::new(
                "there is no provider to call; set `address` or `registry`",
            )),
            ([], Some(url)) => self.registry_at(url.expose()).map_err(|e| e.at("registry")),
            (entries, None) => self.addresses(entries).map_err(|e| e.at("address")),
            (_, Some(_)) => Err(ConfigError::new("set `address` or `registry`, not both")),
        }
    }

    fn registry_at(&self, url: &str) -> Result<Arc<dyn Discovery>, ConfigError> {
        // The rest of the URL may hold a password.
        let scheme = url.split_once("://").map_or("", |(scheme, _)| scheme);
        match scheme {
            #[cfg(feature = "zookeeper")]
            "zookeeper" => crate::zookeeper::discovery(url, self),
            #[cfg(not(feature = "zookeeper"))]
            "zookeeper" => Err(ConfigError::new(
                "this needs the feature `zookeeper` of penstock-consumer",
            )),
            _ => Err(ConfigError::new(unknown(
                "kind of registry",
                scheme,
                ["zookeeper"],
            ))),
        }
    }

    fn addresses(&self, entries: &[String]) -> Result<Arc<dyn Discovery>, ConfigError> {
        let Some(name) = entries.iter().find_map(|entry| entry.strip_prefix("dns:")) else {
            let endpoints: Result<Vec<_>, _> = entries.iter().map(|e| endpoint(e)).collect();
            return Ok(Arc::new(List::new(endpoints.map_err(ConfigError::new)?)));
        };
        let name = name.trim_start_matches('/').parse();
        match (name.map_err(ConfigError::new)?, entries) {
            (Address::Tcp { host, port }, [_]) => Ok(Arc::new(match self.dns_interval {
                Some(interval) => Dns::new(host, port).with_interval(interval),
                None => Dns::new(host, port),
            })),
            _ => Err(ConfigError::new("`dns://host:port` must be the only entry")),
        }
    }
}

fn endpoint(entry: &str) -> Result<Endpoint, String> {
    type Set = fn(Endpoint, &str) -> Result<Endpoint, String>;
    let parameters: [(&str, Set); 3] = [
        ("weight", |to, text| Ok(to.with_weight(Value::parse(text)?))),
        ("tag", |to, text| Ok(to.with_tag(text))),
        ("path", |to, text| Ok(to.with_path(text))),
    ];
    let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
    let address = address.parse::<Address>().map_err(|e| e.to_string())?;
    let mut pairs = query.split('&').filter(|pair| !pair.is_empty());
    pairs
        .try_fold(Endpoint::new(address), |endpoint, pair| {
            let (name, text) = pair.split_once('=').unwrap_or((pair, ""));
            one_of("parameter", name, &parameters)?(endpoint, text.trim())
        })
        .map_err(|cause| format!("in `{entry}`: {cause}"))
}

impl Serialize for Addresses {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Addresses {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrMany)
    }
}

struct OneOrMany;

impl<'de> Visitor<'de> for OneOrMany {
    type Value = Addresses;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an address such as \"127.0.0.1:50051\", or an array of them")
    }

    fn visit_str<E>(self, text: &str) -> Result<Addresses, E> {
        let mut addresses = Addresses::default();
        addresses.add(text);
        Ok(addresses)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Addresses, A::Error> {
        let mut addresses = Addresses::default();
        while let Some(entry) = entries.next_element::<String>()? {
            addresses.add(&entry);
        }
        Ok(addresses)
    }
}
