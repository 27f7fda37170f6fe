//! The dispatcher as a tower service, and the layers and interceptors around it.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use tonic::Status;
use tonic::body::Body;
use tonic::metadata::MetadataMap;
use tower::{BoxError, Service, ServiceExt};

use super::{Request, Response, ResponseFuture, Routes, answer, dispatch, status_response};

/// The tower service that admits calls to pools: what a [layer](crate::Provider::layer) wraps.
///
/// It is always ready, and never fails: a call that finds no room is answered with a refusal.
#[derive(Clone)]
pub struct Dispatch(Arc<dyn Fn(Request) -> ResponseFuture + Send + Sync>);

impl Dispatch {
    pub(crate) fn new(routes: Arc<Routes>) -> Self {
        Self(Arc::new(move |request| dispatch(&routes, request)))
    }

    /// Erases the type of a layer's service. Its errors become statuses.
    pub(crate) fn erase<S, B>(service: S) -> Self
    where
        S: Service<Request, Response = http::Response<B>> + Clone + Send + Sync + 'static,
        S::Future: Send,
        S::Error: Into<BoxError>,
        B: http_body::Body<Data = Bytes> + Send + 'static,
        B::Error: Into<BoxError>,
    {
        Self(Arc::new(move |request| {
            let response = service.clone().oneshot(request);
            Box::pin(async move {
                Ok(match response.await {
                    Ok(response) => response.map(Body::new),
                    Err(error) => status_response(Status::from_error(error.into())),
                })
            })
        }))
    }

    pub(crate) fn intercepted<F>(self, interceptor: F) -> Self
    where
        F: Fn(&str, &mut tonic::Request<()>) -> Result<(), Status> + Send + Sync + 'static,
    {
        Self(Arc::new(move |request| {
            let (mut parts, body) = request.into_parts();
            let metadata = MetadataMap::from_headers(parts.headers);
            let mut view = tonic::Request::from_parts(metadata, parts.extensions, ());
            if let Err(status) = interceptor(parts.uri.path(), &mut view) {
                return answer(status_response(status));
            }
            let (metadata, extensions, ()) = view.into_parts();
            (parts.headers, parts.extensions) = (metadata.into_headers(), extensions);
            self.send(Request::from_parts(parts, body))
        }))
    }

    pub(crate) fn send(&self, request: Request) -> ResponseFuture {
        (self.0)(request)
    }
}

impl<B> Service<http::Request<B>> for Dispatch
where
    B: http_body::Body<Data = Bytes> + Send + 'static,
    B::Error: Into<BoxError>,
{
    type Response = Response;
    type Error = Infallible;
    type Future = ResponseFuture;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> ResponseFuture {
        self.send(request.map(Body::new))
    }
}

impl std::fmt::Debug for Dispatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dispatch").finish_non_exhaustive()
    }
}
