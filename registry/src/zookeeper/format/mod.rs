//! What Dubbo's nodes hold. Nothing here talks to a server.

pub(super) mod instance;
pub(super) mod mapping;
pub(super) mod metadata;
pub(super) mod offer;
#[cfg(test)]
mod tests;
pub(super) mod url;

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use self::instance::InstanceRecord;
use self::metadata::Metadata;
use super::settings::{Levels, Settings};
use crate::{Address, Export, Instance};

/// Dubbo's name for Triple, its dialect of gRPC.
const PROTOCOL: &str = "tri";

/// What Dubbo says about an export, as text.
type Parameters = BTreeMap<String, String>;

/// The nodes that list an instance, in the order in which to create them.
pub(super) struct Nodes(pub(super) Vec<Node>);

pub(super) struct Node {
    pub(super) path: String,
    pub(super) data: String,
    pub(super) rule: Rule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    /// The node is ours, and goes with our session.
    Ephemeral,
    /// The node stays, and has the same data whoever creates it.
    Persistent,
    /// The node stays, and holds a list that must include our data.
    Member,
}

impl Nodes {
    pub(super) fn of(instance: &Instance, settings: &Settings) -> Result<Self, String> {
        check(instance)?;
        let (application, exports) = (instance.application(), instance.exports());
        let mut nodes = Vec::new();
        let mut add = |path, data, rule| nodes.push(Node { path, data, rule });
        if settings.levels != Levels::Application {
            for export in exports {
                let folder = settings.providers_path(export.key().interface());
                let name = url::write(instance, export, settings);
                add(format!("{folder}/{name}"), String::new(), Rule::Ephemeral);
            }
        }
        if settings.levels != Levels::Interface {
            let metadata = Metadata::of(instance, settings);
            if settings.stores_metadata {
                let path = settings.metadata_path(application, &metadata.revision);
                add(path, metadata.write(), Rule::Persistent);
            }
            let folder = settings.instances_path(application);
            add(
                format!("{folder}/{}", instance.address()),
                InstanceRecord::write(instance, &metadata, settings.stores_metadata),
                Rule::Ephemeral,
            );
            let interfaces: BTreeSet<_> = exports.iter().map(|e| e.key().interface()).collect();
            for interface in interfaces {
                let path = settings.mapping_path(interface);
                add(path, application.into(), Rule::Member);
            }
        }
        Ok(Self(nodes))
    }
}

/// Whether `text` follows Dubbo's rule for names, and so is safe in a path, a list and a header.
pub(super) fn is_name(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    text.chars().all(allowed) && !matches!(text, "" | "." | "..")
}

/// Dubbo does not escape the values in its URLs, so one that needs escaping cannot be announced.
fn check(instance: &Instance) -> Result<(), String> {
    if !matches!(instance.address(), Address::Tcp { .. }) {
        return Err("only a TCP address can be announced; set `advertise`".into());
    }
    let mut names = vec![("application", instance.application())];
    for export in instance.exports() {
        let key = export.key();
        names.extend([("service", key.name()), ("java_package", key.interface())]);
        names.extend(key.group().map(|group| ("group", group)));
        names.extend(key.version().map(|version| ("version", version)));
        let levels = export.tag().into_iter().flat_map(|tag| tag.split('|'));
        names.extend(levels.map(|level| ("tag", level)));
    }
    match names.into_iter().find(|(_, name)| !is_name(name)) {
        None => Ok(()),
        Some((setting, name)) => Err(format!(
            "{name:?} cannot be announced as `{setting}`: Dubbo allows letters, digits, `-`, `.` \
             and `_`"
        )),
    }
}

/// What both levels say about an export. Nothing about its pool is here, since a Java consumer
/// would size its own pool by it.
fn parameters(instance: &Instance, export: &Export) -> Parameters {
    // Java reads these numbers as `int`, and fails every call on one that does not fit.
    let int = |number: u128| number.min(i32::MAX as u128).to_string();
    let key = export.key();
    [
        ("application", Some(instance.application().into())),
        ("dubbo.tag", export.tag().map(Into::into)),
        ("group", key.group().map(Into::into)),
        ("interface", Some(key.interface().into())),
        ("side", Some("provider".into())),
        ("timeout", export.timeout().map(|t| int(t.as_millis()))),
        ("version", key.version().map(Into::into)),
        ("warmup", export.warmup().map(|t| int(t.as_millis()))),
        ("weight", export.weight().map(|weight| int(weight.into()))),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some((name.to_owned(), value?)))
    .collect()
}

fn started_ms(instance: &Instance) -> u64 {
    let since = instance.started().duration_since(SystemTime::UNIX_EPOCH);
    since.map_or(0, |since| since.as_millis() as u64)
}

fn host_and_port(address: &Address) -> (&str, u16) {
    match address {
        Address::Tcp { host, port } => (host, *port),
        // `check` refuses these before anything is written.
        Address::Unix(_) => ("", 0),
    }
}

/// A peer's host and port, checked.
fn address(host: &str, port: impl std::fmt::Display) -> Result<Address, String> {
    let host = host.trim_start_matches('[').trim_end_matches(']');
    let text = if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    };
    match text.parse() {
        Ok(address @ Address::Tcp { .. }) => Ok(address),
        _ => Err(format!("{text:?} is not a host and port")),
    }
}
