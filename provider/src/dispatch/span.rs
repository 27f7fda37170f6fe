//! The tracing span of a call.

use http::request::Parts;
use penstock_proto::CallScope;
use penstock_proto::wire::TraceContext;
use tracing::Span;
use tracing::field::Empty;

use super::Route;
use crate::Peer;

/// Sees each new span, with its request's headers, before the span is entered.
pub(crate) type SpanHook = Box<dyn Fn(&Span, &http::HeaderMap) + Send + Sync>;

/// Opens the call's span. If nobody listens to those, the span of an outer layer stands in.
pub(super) fn open(route: &Route, parts: &Parts, peer: &Peer, scope: &CallScope) -> Span {
    let own = tracing::debug_span!(
        target: "penstock::call",
        "call",
        otel.name = parts.uri.path().trim_start_matches('/'),
        otel.kind = "server",
        rpc.service = route.export.name,
        rpc.method = route.method,
        %peer,
        pool = route.pool.as_ref().map(|pool| pool.name()),
        trace_id = scope.trace().map(TraceContext::trace_id),
        parent_id = scope.trace().map(TraceContext::parent_id),
        queue_wait_us = Empty,
        rpc.status = Empty,
    );
    if own.is_disabled() {
        return Span::current();
    }
    if let Some(hook) = &route.shared.on_span {
        hook(&own, &parts.headers);
    }
    own
}
