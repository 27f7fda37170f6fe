//! What lies under every way in: it routes a call, admits it and relays its reply.

mod admit;
mod in_flight;
mod limits;
mod reply;
mod routes;
mod run;
mod span;
mod stack;

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use penstock_proto::CallScope;
use penstock_proto::wire::{self, Buffers, Compression, TraceContext, header};
use tonic::Status;
use tonic::body::Body;

use admit::Arrival;
pub(crate) use in_flight::InFlight;
pub(crate) use limits::{Backlog, Budget, Cap, StreamShares, header_bytes};
use reply::Reply;
pub(crate) use routes::{Export, ExportRoutes, Route, Routes};
pub(crate) use run::until_cancelled;
pub(crate) use span::SpanHook;
pub use stack::Dispatch;

use crate::call::{Call, Ending};
use crate::handler::Filter;
use crate::{Peer, Pools};

pub(crate) type Request = http::Request<Body>;
pub(crate) type Response = http::Response<Body>;
pub(crate) type ResponseFuture = Pin<Box<dyn Future<Output = Result<Response, Infallible>> + Send>>;

/// What all of a provider's routes have in common.
pub(crate) struct Shared {
    pub(crate) pools: Pools,
    pub(crate) filters: Vec<Filter>,
    pub(crate) on_span: Option<SpanHook>,
    pub(crate) runtime: tokio::runtime::Handle,
    pub(crate) buffers: Buffers,
    pub(crate) max_message_size: usize,
    pub(crate) request_timeout: Option<Duration>,
    pub(crate) max_header_size: usize,
    /// How much sooner than the caller's our deadline is, to beat the timer of a server around us.
    pub(crate) deadline_lead: Duration,
    /// For replies; `None` answers in the compression of the request.
    pub(crate) compression: Option<Compression>,
    /// Set when shutdown begins.
    pub(crate) draining: AtomicBool,
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Shared").finish_non_exhaustive()
    }
}

pub(crate) fn dispatch(routes: &Routes, request: Request) -> ResponseFuture {
    if !is_grpc(&request) {
        return answer(not_grpc());
    }
    match routes.find(&request) {
        Ok(route) => serve(route, request, routes.batches_wake_ups),
        Err(status) => answer(status_response(status)),
    }
}

/// A response that is known at once.
pub(crate) fn answer(response: Response) -> ResponseFuture {
    Box::pin(std::future::ready(Ok(response)))
}

/// All that needs no wait is done before the future is made, which keeps the future small.
fn serve(route: &Arc<Route>, request: Request, batches_wake_ups: bool) -> ResponseFuture {
    let (parts, body) = request.into_parts();
    let timeout = read_timeout(&parts.headers);
    let left = timeout.as_ref().ok().copied().flatten();
    let left = left.map(|left| left.saturating_sub(route.shared.deadline_lead));
    let scope = CallScope::new()
        .with_deadline(left.and_then(|left| Instant::now().checked_add(left)))
        .with_trace(TraceContext::read(&parts.headers));
    let peer = Peer::find(&parts.extensions);
    let span = span::open(route, &parts, &peer, &scope);
    let call = Call::new(Some(route.clone()), parts.uri.clone(), peer, scope, span);

    // From here on, dropping the future or the response's body cancels the call.
    let mut reply = Reply::new(call, parts.headers.contains_key(header::LOAD));
    let arrival = timeout
        .map_err(Ending::from)
        .and_then(|_| Arrival::new(route, &mut reply, parts, body));
    let arrival = arrival.map_err(|ending| reply.call().abort(ending)).ok();
    Box::pin(async move {
        if let Some(arrival) = arrival
            && let Some(admission) = arrival.admit().await
            && admission.owes_wake()
            && batches_wake_ups
        {
            // The admission wakes a thread as it is dropped. The calls that arrived with this one
            // are admitted first, so that one wake-up serves them all.
            tokio::task::yield_now().await;
        }
        let head = poll_fn(|cx| reply.poll_head(cx)).await;
        Ok(reply.into_response(head))
    })
}

fn read_timeout(headers: &http::HeaderMap) -> Result<Option<Duration>, Status> {
    let parse = |value| {
        wire::parse_timeout(value)
            .ok_or_else(|| Status::internal(format!("grpc-timeout {value:?} is malformed")))
    };
    headers.get(header::GRPC_TIMEOUT).map(parse).transpose()
}

fn is_grpc(request: &Request) -> bool {
    let content_type = request.headers().get(http::header::CONTENT_TYPE);
    let subtype = content_type.and_then(|value| value.as_bytes().strip_prefix(b"application/grpc"));
    request.method() == http::Method::POST
        && matches!(subtype, Some([] | [b';', ..] | b"+proto" | b"+protobuf"))
}

/// A client that is not gRPC would take `200` with a gRPC status for success.
pub(crate) fn not_grpc() -> Response {
    let text = "POST application/grpc over HTTP/2, or application/json to a unary method.\n";
    let mut response = Response::new(Body::new(text.to_owned()));
    *response.status_mut() = http::StatusCode::UNSUPPORTED_MEDIA_TYPE;
    response
}

/// The trailers-only response for a call that has no route, or that a layer has failed.
pub(crate) fn status_response(status: Status) -> Response {
    reply::response(Ending::from(status).into_trailers(), Body::empty())
}
