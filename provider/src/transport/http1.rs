//! Drives one HTTP/1.1 connection, for JSON and gRPC-Web.

use std::pin::pin;

use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use tonic::body::Body;
use tower::BoxError;

use super::Transport;
use super::socket::Socket;
use crate::Peer;

pub(super) async fn serve(io: Socket, peer: &Peer, transport: &Transport) -> Result<(), BoxError> {
    let service = hyper::service::service_fn(|mut request: http::Request<Incoming>| {
        request.extensions_mut().insert(peer.clone());
        transport.gateway.call(request.map(Body::new))
    });
    // hyper's one timer runs from the end of a response to the end of the next request's headers.
    let limits = [transport.request_timeout, transport.timers.idle_timeout];
    let mut connection = pin!(
        hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(limits.into_iter().flatten().min())
            .max_header_size(transport.max_header_size)
            .serve_connection(TokioIo::new(io), service)
    );
    tokio::select! {
        served = connection.as_mut() => return Ok(served?),
        () = transport.closing() => connection.as_mut().graceful_shutdown(),
    }
    Ok(connection.await?)
}
