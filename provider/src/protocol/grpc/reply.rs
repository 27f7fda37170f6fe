//! What a call's handle yields, as an HTTP response.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use http_body::Frame;
use penstock_proto::wire::{self, Compression, header};
use tonic::Status;
use tonic::body::Body;

#[cfg(feature = "dubbo")]
use super::cause::Cause;
use crate::call::{Completion, ReplyHead, check_metadata_size};
use crate::dispatch::CallHandle;

pub(crate) type Request = http::Request<Body>;
pub(crate) type Response = http::Response<Body>;
pub(crate) type ResponseFuture = Pin<Box<dyn Future<Output = Result<Response, Infallible>> + Send>>;

/// A response on its way: first its head, and then, as a body, the rest. Dropping it cancels its call.
pub(crate) enum Answer {
    /// Straight from the call, with nothing boxed.
    Call {
        handle: CallHandle,
        extras: Extras,
    },
    /// From a tower service, which has yet to give it.
    Pending(ResponseFuture),
    Body(Body),
}

/// What a request asks for beside its reply.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras {
    reports_load: bool,
    /// A caller that compresses is told what it may use.
    lists_encodings: bool,
}

impl Extras {
    pub(super) fn asked_by(request: &HeaderMap) -> Self {
        Self {
            reports_load: header::find(request, &header::LOAD).is_some(),
            lists_encodings: header::find(request, &header::GRPC_ENCODING).is_some(),
        }
    }
}

impl Answer {
    /// A response that is known at once.
    pub(crate) fn ready(response: Response) -> Self {
        Self::Pending(Box::pin(std::future::ready(Ok(response))))
    }

    /// The status line and the headers. It must not be polled again once it has given them.
    pub(crate) fn poll_head(&mut self, cx: &mut Context<'_>) -> Poll<http::Response<()>> {
        Poll::Ready(match self {
            Self::Call { handle, extras } => {
                let mut headers = match ready!(handle.poll_head(cx)) {
                    ReplyHead::Metadata(metadata) => metadata.into_headers(),
                    #[cfg(feature = "dubbo")]
                    ReplyHead::Completed(completion)
                        if let Some(cause) = Cause::of(&completion, handle.call()) =>
                    {
                        let response = explained(completion, cause, handle, *extras);
                        return Poll::Ready(response.map(|body| *self = Self::Body(body)));
                    }
                    ReplyHead::Completed(completion) => call_trailers(completion, handle, *extras),
                };
                if extras.lists_encodings {
                    let accepted = HeaderValue::from_static(Compression::ACCEPTED);
                    headers
                        .entry(header::GRPC_ACCEPT_ENCODING)
                        .or_insert(accepted);
                }
                head(headers)
            }
            Self::Pending(response) => {
                let Ok(response) = ready!(response.as_mut().poll(cx));
                response.map(|body| *self = Self::Body(body))
            }
            Self::Body(_) => unreachable!("the head has been taken"),
        })
    }

    /// For tower and hyper.
    pub(crate) fn into_future(mut self) -> ResponseFuture {
        if let Self::Pending(response) = self {
            return response;
        }
        Box::pin(async move {
            let head = std::future::poll_fn(|cx| self.poll_head(cx)).await;
            Ok(head.map(|()| Body::new(self)))
        })
    }
}

impl http_body::Body for Answer {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        match self.get_mut() {
            Self::Call { handle, extras } if !handle.is_completed() => {
                Poll::Ready(Some(Ok(match ready!(handle.poll_data(cx)) {
                    Ok(bytes) => Frame::data(bytes),
                    Err(completion) => Frame::trailers(call_trailers(completion, handle, *extras)),
                })))
            }
            Self::Body(body) => Pin::new(body).poll_frame(cx),
            _ => Poll::Ready(None),
        }
    }

    fn is_end_stream(&self) -> bool {
        match self {
            Self::Call { handle, .. } => handle.is_completed(),
            Self::Pending(_) => false,
            Self::Body(body) => body.is_end_stream(),
        }
    }
}

/// The trailers-only response for a call that a layer has failed.
pub(crate) fn status_response(status: Status) -> Response {
    head(trailers(status.into())).map(|()| Body::empty())
}

/// An error for a client that does not speak gRPC, and would take `200` with a status for success.
pub(crate) fn plain_response(status: http::StatusCode, cause: &str) -> Response {
    let mut response = Response::new(Body::new(format!("{cause}\n")));
    *response.status_mut() = status;
    response
}

fn head(mut headers: HeaderMap) -> http::Response<()> {
    headers.reserve(1);
    headers.insert(http::header::CONTENT_TYPE, header::APPLICATION_GRPC);
    let mut response = http::Response::new(());
    *response.headers_mut() = headers;
    response
}

/// Triple sends an exception as the message of a call that has succeeded. Any other cause is left
/// for `dubbo://` to find.
#[cfg(feature = "dubbo")]
fn explained(
    mut completion: Completion,
    cause: Cause,
    handle: &CallHandle,
    extras: Extras,
) -> Response {
    use http_body_util::{BodyExt, Full};
    use wire::{Framer, wrapper};

    let server = handle.call().method.server();
    if let Cause::Thrown(exception) = &cause
        && !handle.call().peer.is_dubbo()
        && let Ok(message) = Framer::new(Compression::None, server.max_message_size)
            .encode_in(&wrapper::Reply::thrown(exception), &server.buffers)
        && let Some(mut failure) = completion.failure.take()
    {
        let metadata = std::mem::take(failure.status.metadata_mut());
        completion.trailers.as_mut().extend(metadata.into_headers());
        let trailers = std::future::ready(Some(Ok(call_trailers(completion, handle, extras))));
        let headers = HeaderMap::from_iter([(wrapper::EXCEPTION_CODE, wrapper::THROWN)]);
        return head(headers).map(|()| Body::new(Full::new(message).with_trailers(trailers)));
    }
    let mut response = head(call_trailers(completion, handle, extras));
    response.extensions_mut().insert(cause);
    response.map(|()| Body::empty())
}

fn call_trailers(completion: Completion, handle: &CallHandle, extras: Extras) -> HeaderMap {
    let mut all = trailers(completion);
    if let Err(status) = check_metadata_size(&all, handle.max_header_size()) {
        all = trailers(status.into());
    }
    if extras.reports_load
        && let Some(load) = handle.load()
    {
        all.insert(header::LOAD, load.to_header());
    }
    all
}

fn trailers(completion: Completion) -> HeaderMap {
    let mut trailers = completion.trailers.into_headers();
    header::strip_reserved(&mut trailers);
    // An empty map would otherwise make room for eight.
    trailers.reserve(1);
    match completion.failure {
        Some(failure) => {
            wire::write_status(failure.status, &mut trailers);
            failure
                .refusal
                .inspect(|refusal| refusal.write(&mut trailers));
        }
        None => drop(trailers.insert(header::GRPC_STATUS, HeaderValue::from_static("0"))),
    }
    trailers
}
