//! A call's request: five strings, the arguments, and the attachments.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName};
use tonic::Status;

use super::attachments;
use super::body::Output;
use super::header::{Header, REQUEST, Serialization, TWO_WAY};
use super::writer::Writer;
use crate::wire::grpc::header::{GROUP, GRPC_TIMEOUT, VERSION, is_reserved};

/// The version of the protocol, and not of any release.
pub(super) const PROTOCOL_VERSION: &str = "2.0.2";
/// Stands for no version of a service.
pub(super) const NO_VERSION: &str = "0.0.0";

/// A request to send.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// Pairs it with its reply.
    pub id: u64,
    /// Whether it wants a reply.
    pub is_two_way: bool,
    /// How its arguments are written.
    pub serialization: Serialization,
    /// The Java name of the service.
    pub interface: &'a str,
    /// The service's group.
    pub group: Option<&'a str>,
    /// The service's version.
    pub version: Option<&'a str>,
    /// The method's name.
    pub method: &'a str,
    /// The joined descriptors of its parameters. A Penstock provider takes any one class for a
    /// protobuf message.
    pub parameters: &'a str,
    /// How long the caller will wait.
    pub timeout: Option<Duration>,
    /// The token that the provider has published.
    pub token: Option<&'a str>,
    /// Whether to ask a Penstock provider for its load.
    pub wants_load: bool,
    /// The other attachments.
    pub metadata: &'a HeaderMap,
}

impl Writer {
    /// Adds a request, unless its body is longer than `limit`. The `arguments` are one Hessian
    /// stream, or one protobuf message without any prefix.
    pub fn request(
        &mut self,
        request: Request<'_>,
        arguments: Bytes,
        limit: usize,
    ) -> Result<(), Status> {
        let flags = REQUEST | if request.is_two_way { TWO_WAY } else { 0 };
        let header = Header::new(flags, request.serialization, 0, request.id);
        let (version, len) = (request.version.unwrap_or(NO_VERSION), arguments.len());
        let before = |out: &mut Output<'_>| {
            for text in [
                PROTOCOL_VERSION,
                request.interface,
                version,
                request.method,
                request.parameters,
            ] {
                out.text(text);
            }
            out.length(len);
        };
        // Java reads an int, and takes 0 for none.
        let millis =
            (request.timeout).map(|it| it.as_millis().clamp(1, i32::MAX as u128).to_string());
        let own = [
            ("path", Some(request.interface)),
            ("interface", Some(request.interface)),
            ("version", Some(version)),
            ("group", request.group),
            ("timeout", millis.as_deref()),
            ("token", request.token),
            ("generic", is_generic(request.method).then_some("true")),
            ("penstock-load", request.wants_load.then_some("1")),
        ];
        let is_kept = |name: &HeaderName| !is_own(name.as_str()) && is_passed(name);
        let after = |out: &mut Output<'_>| attachments::write(out, request.metadata, is_kept, &own);
        self.packet(header, limit, before, arguments, after)
    }
}

pub(super) fn is_generic(method: &str) -> bool {
    matches!(method, "$invoke" | "$invokeAsync")
}

/// Dubbo's own attachments, which describe one call and would misdirect another.
pub(super) fn is_own(name: &str) -> bool {
    matches!(
        name,
        "path"
            | "interface"
            | "version"
            | "group"
            | "timeout"
            | "generic"
            | "dubbo"
            | "async"
            | "id"
    )
}

pub(super) fn is_passed(name: &HeaderName) -> bool {
    !is_reserved(name) && name != GROUP && name != VERSION && name != GRPC_TIMEOUT
}
