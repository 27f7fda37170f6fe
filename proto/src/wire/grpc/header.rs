//! Header names and values.

use http::{HeaderMap, HeaderName, HeaderValue};

pub use crate::context::metadata::find;
pub use crate::context::spellings::{SPELLINGS, Spellings};
pub use crate::context::trace::{TRACEPARENT, TRACESTATE};

/// The content type of a gRPC request or response.
pub const APPLICATION_GRPC: HeaderValue = HeaderValue::from_static("application/grpc");
/// A call's status code.
pub const GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");
/// A status's text, percent-encoded.
pub const GRPC_MESSAGE: HeaderName = HeaderName::from_static("grpc-message");
/// A status's details, in base64.
pub const GRPC_STATUS_DETAILS: HeaderName = HeaderName::from_static("grpc-status-details-bin");
/// How long the caller will wait.
pub const GRPC_TIMEOUT: HeaderName = HeaderName::from_static("grpc-timeout");
/// The compression of the sender's messages.
pub const GRPC_ENCODING: HeaderName = HeaderName::from_static("grpc-encoding");
/// The compressions that the sender can read.
pub const GRPC_ACCEPT_ENCODING: HeaderName = HeaderName::from_static("grpc-accept-encoding");
/// How many attempts at a call came before this one.
pub const GRPC_PREVIOUS_ATTEMPTS: HeaderName =
    HeaderName::from_static("grpc-previous-rpc-attempts");
/// The milliseconds that a server asks a client to wait before a retry. Any other value forbids one.
pub const GRPC_RETRY_PUSHBACK: HeaderName = HeaderName::from_static("grpc-retry-pushback-ms");
/// The trailer that proves that a handler never ran; see [`Refusal`](crate::wire::Refusal).
pub const REFUSED: HeaderName = HeaderName::from_static("penstock-refused");
/// In a request, with any value, asks for the [`Load`](crate::wire::Load) trailer of the same name.
pub const LOAD: HeaderName = HeaderName::from_static("penstock-load");
/// Dubbo's service group.
pub const GROUP: HeaderName = HeaderName::from_static("tri-service-group");
/// Dubbo's service version.
pub const VERSION: HeaderName = HeaderName::from_static("tri-service-version");
/// Dubbo's token, which a provider publishes and its consumers send back.
pub const TOKEN: HeaderName = HeaderName::from_static("token");

/// Past this many values nothing is split, since each comma would cost a hundred bytes.
const MAX_SPLIT_VALUES: usize = 512;

/// Removes from an application's metadata what belongs to one hop of the protocol.
///
/// Metadata is often passed on from another call, whose framing, status and refusal are not this
/// call's. HTTP/2 also forbids the connection-level headers.
pub fn strip_reserved(metadata: &mut HeaderMap) {
    while let Some(name) = metadata.keys().find(|name| is_reserved(name)).cloned() {
        metadata.remove(name);
    }
}

pub(crate) fn is_reserved(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection"
            | "content-length"
            | "content-type"
            | "grpc-accept-encoding"
            | "grpc-encoding"
            | "grpc-message"
            | "grpc-previous-rpc-attempts"
            | "grpc-status"
            | "grpc-status-details-bin"
            | "keep-alive"
            | "penstock-load"
            | "penstock-refused"
            | "proxy-connection"
            | "te"
            | "transfer-encoding"
            | "upgrade"
    )
}

/// Gives each of the comma-joined values of a `-bin` header an entry of its own, in order.
///
/// A proxy may join the values of any header, and base64 with a comma cannot be decoded.
pub fn split_binary(headers: &mut HeaderMap) {
    let is_joined = |(name, value): &(&HeaderName, &HeaderValue)| {
        name.as_str().ends_with("-bin") && value.as_bytes().contains(&b',')
    };
    if !headers.iter().any(|header| is_joined(&header)) {
        return;
    }
    let mut split = HeaderMap::new();
    for header @ (name, value) in &*headers {
        if !is_joined(&header) {
            split.append(name, value.clone());
            continue;
        }
        let parts = value.as_bytes().split(|&byte| byte == b',');
        if split.len() + parts.clone().count() > MAX_SPLIT_VALUES {
            return;
        }
        for part in parts {
            let mut part = HeaderValue::from_bytes(part.trim_ascii()).expect("part of a value");
            part.set_sensitive(value.is_sensitive());
            split.append(name, part);
        }
    }
    *headers = split;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(pairs: &[(&'static str, &str)]) -> Vec<String> {
        let mut headers = HeaderMap::new();
        for (name, value) in pairs {
            headers.append(*name, value.parse().unwrap());
        }
        split_binary(&mut headers);
        let text = |(name, value): (_, &HeaderValue)| format!("{name}={}", value.to_str().unwrap());
        headers.iter().map(text).collect()
    }

    #[test]
    fn only_binary_values_are_split_and_they_keep_their_order() {
        let joined = [("a-bin", "AQ, Ag==,"), ("a-bin", "Aw"), ("b", "1,2")];
        let expected = ["a-bin=AQ", "a-bin=Ag==", "a-bin=", "a-bin=Aw", "b=1,2"];
        assert_eq!(split(&joined), expected);
    }

    #[test]
    fn a_flood_of_commas_is_left_as_it_is() {
        assert_eq!(split(&[("a-bin", &",".repeat(MAX_SPLIT_VALUES))]).len(), 1);
    }
}
