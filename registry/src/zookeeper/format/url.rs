//! An interface-level node's name: the export's whole URL, form-encoded.

use percent_encoding::percent_decode_str;

use super::offer::Offer;
use super::{PROTOCOL, Parameters, address, parameters, started_ms};
use crate::zookeeper::settings::Settings;
use crate::{Export, Instance};

pub(super) fn write(instance: &Instance, export: &Export, settings: &Settings) -> String {
    let mut parameters = parameters(instance, export);
    parameters.insert("timestamp".into(), started_ms(instance).to_string());
    let pairs: Vec<_> = parameters.iter().map(|(k, v)| format!("{k}={v}")).collect();
    let (address, path) = (instance.address(), settings.call_path(export.key()));
    let url = format!("{PROTOCOL}://{address}/{path}?{}", pairs.join("&"));
    form_urlencoded::byte_serialize(url.as_bytes()).collect()
}

/// Reads a node's name. An export in another protocol gives `None`.
pub(in crate::zookeeper) fn read(name: &str) -> Result<Option<Offer>, String> {
    let spaced = name.replace('+', " ");
    let url = percent_decode_str(&spaced).decode_utf8_lossy();
    let (protocol, rest) = url.split_once("://").ok_or("it is not a URL")?;
    if protocol != PROTOCOL {
        return Ok(None);
    }
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = place.split_once('/').unwrap_or((place, ""));
    let (host, port) = authority.rsplit_once(':').ok_or("it has no port")?;
    let parameters: Parameters = query
        .split('&')
        .filter_map(|pair| pair.split_once('='))
        .map(|(key, value)| (key.into(), value.into()))
        .collect();
    let parameter = |key: &str| parameters.get(key).map(String::as_str);
    Offer::new(address(host, port)?, path, parameter).map(Some)
}
