//! Where a request is bound, as far as its head tells.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use penstock_proto::descriptor::Shape;
use penstock_proto::wire::dubbo::{Head, Kind, Serialization};
use penstock_proto::wire::{self, header};
use tonic::Status;

use crate::call::MethodState;
use crate::dispatch::Router;

/// It serves for each request with the same head, since a provider's routes never change.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) kind: Kind,
    /// By proto name.
    pub(super) path: Arc<str>,
    pub(super) metadata: HeaderMap,
    pub(super) timeout: Option<Duration>,
    pub(super) takes_attachments: bool,
    pub(super) reports_load: bool,
    /// Whether it is `$echo` to a service that is here.
    pub(super) is_echo: bool,
    /// Whether it leads to a Java interface, which reads `$invoke` itself.
    #[cfg(feature = "json")]
    pub(super) is_java: bool,
    /// Fails if the method cannot read a message in this form.
    pub(super) fit: Result<(), Status>,
}

impl Target {
    pub(super) fn new(head: Head, serialization: Serialization, router: &Router) -> Self {
        let (kind, metadata) = (head.kind, head.metadata);
        let mut path = router
            .proto_path(&head.path, &metadata)
            .unwrap_or(head.path);
        if !router.has_method(&path) {
            capitalize(&mut path, |path| {
                serialization == Serialization::PROTOBUF || router.has_method(path)
            });
        }
        let route = router.find(&path, &metadata);
        Self {
            #[cfg(feature = "json")]
            is_java: (route.as_ref()).is_ok_and(|it| it.method.service.java.is_some()),
            // With no route there may yet be one, once hooks have changed the group or the path.
            fit: route.map_or(Ok(()), |it| check_fit(&it.method, serialization, &kind)),
            is_echo: kind == Kind::Echo && router.is_exported(&path, &metadata),
            path: router.intern(&path),
            timeout: wire::read_timeout(&metadata).unwrap_or_default(),
            takes_attachments: head.takes_attachments,
            reports_load: header::find(&metadata, &header::LOAD).is_some(),
            kind,
            metadata,
        }
    }
}

fn check_fit(
    method: &MethodState,
    serialization: Serialization,
    kind: &Kind,
) -> Result<(), Status> {
    let is_hessian = serialization == Serialization::HESSIAN;
    let cause = match (method.service.java, kind) {
        _ if method.shape.is_some_and(|it| it != Shape::Unary) => {
            "dubbo:// has no streams; call this method over gRPC"
        }
        (Some(_), _) if !is_hessian => {
            "this is a Java interface; set the caller's `serialization` to hessian2"
        }
        (Some(_), Kind::Generic(mode)) if !mode.eq_ignore_ascii_case("true") => {
            "`$invoke` is served only in its usual mode; set the caller's `generic` to true"
        }
        (None, Kind::Generic(_))
            if is_hessian && cfg!(feature = "json") && method.shape.is_some() =>
        {
            return Ok(());
        }
        (None, _) if is_hessian => {
            "this is a .proto service; set the caller's `serialization` to protobuf, or use Triple"
        }
        _ => return Ok(()),
    };
    Err(Status::unimplemented(cause))
}

/// Java's stubs call the `.proto` method `Render` as `render`. Undoes that, if it `is_better` so.
fn capitalize(path: &mut str, is_better: impl FnOnce(&str) -> bool) {
    let start = path.rfind('/').map_or(0, |slash| slash + 1);
    if path[start..].starts_with(|first: char| first.is_ascii_lowercase()) {
        path[start..=start].make_ascii_uppercase();
        if !is_better(path) {
            path[start..=start].make_ascii_lowercase();
        }
    }
}
