//! An unchanged tonic service as a handler.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::HeaderMap;
use http_body::Frame;
use http_body_util::BodyExt;
use penstock_proto::wire::{self, header};
use tonic::body::Body;
use tonic::transport::server::TcpConnectInfo;
use tonic::{Code, Status};
use tower::{BoxError, Service, ServiceExt};

use super::{CallContext, HandlerFuture, Input};
use crate::call::{Call, Inbound};

pub(crate) type TonicHandler = Arc<dyn Fn(Input) -> HandlerFuture + Send + Sync>;

/// A handler that drives the service's future, and then its response stream.
pub(crate) fn tonic_handler<S, B>(service: S) -> TonicHandler
where
    S: Service<http::Request<Body>, Response = http::Response<B>> + Clone + Send + Sync + 'static,
    S::Future: Send,
    S::Error: Into<BoxError>,
    B: http_body::Body<Data = Bytes> + Send + 'static,
    B::Error: Into<BoxError>,
{
    Arc::new(move |input| {
        let call = input.inbound.call().clone();
        let response = service.clone().oneshot(http_request(input));
        Box::pin(async move {
            let response = response
                .await
                .map_err(|error| Status::from_error(error.into()))?;
            relay(&call, response.map(Body::new)).await
        })
    })
}

fn http_request(
    Input {
        mut parts, inbound, ..
    }: Input,
) -> http::Request<Body> {
    let call = inbound.call();
    parts.extensions.insert(CallContext(call.clone()));
    // Where `Request::remote_addr` looks.
    parts.extensions.get_or_insert_with(|| TcpConnectInfo {
        local_addr: call.peer.local_addr(),
        remote_addr: call.peer.remote_addr(),
    });
    http::Request::from_parts(parts, Body::new(RequestBody(inbound)))
}

async fn relay(call: &Call, response: http::Response<Body>) -> Result<(), Status> {
    let (mut head, body) = response.into_parts();
    if head.headers.contains_key(header::GRPC_STATUS) {
        return conclude(call, head.headers);
    }
    if head.status != http::StatusCode::OK {
        return Err(Status::unknown(format!(
            "the service answered HTTP {}",
            head.status
        )));
    }
    head.headers.remove(header::REFUSED);
    call.send_head(head.headers)?;
    let mut body = pin!(body);
    while let Some(frame) = body.frame().await {
        match frame?.into_data() {
            Ok(bytes) => {
                call.wait_for_room().await;
                call.send(HeaderMap::new, bytes)?;
            }
            Err(trailers) => return conclude(call, trailers.into_trailers().unwrap_or_default()),
        }
    }
    conclude(call, HeaderMap::new())
}

fn conclude(call: &Call, mut trailers: HeaderMap) -> Result<(), Status> {
    match wire::read_status(&mut trailers) {
        None => Err(Status::internal(
            "the service's response ended without a status",
        )),
        Some(status) if status.code() != Code::Ok => Err(status),
        Some(_) => {
            call.with_trailers(|all| all.extend(trailers));
            Ok(())
        }
    }
}

/// The request's messages as a body again, after the provider's limit and checks.
struct RequestBody(Inbound);

impl http_body::Body for RequestBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frames = self.0.poll_next(cx);
        let frames = frames.map_ok(|frame| Frame::data(frame.into_framed()));
        // tonic takes a cancelled request body for a clean end of stream.
        frames.map_err(|status| match status.code() {
            Code::Cancelled => Status::aborted(status.message()),
            _ => status,
        })
    }
}
