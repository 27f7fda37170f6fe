//! The start of a connection: TLS, then telling HTTP/2 from HTTP/1.1.

use std::sync::Arc;
use std::time::Duration;

use tower::BoxError;

use super::socket::Socket;
use super::{Io, Transport, http1, http2};
use crate::dispatch::StreamShares;
use crate::peer::{Connection, Peer};

enum Opened {
    Http1(Socket),
    Http2(Box<http2::Connection>),
}

pub(super) async fn serve(io: Box<dyn Io>, mut peer: Connection, transport: Arc<Transport>) {
    let limit = transport.request_timeout.unwrap_or(Duration::MAX);
    let opened = tokio::select! {
        biased;
        opened = tokio::time::timeout(limit, open(io, &mut peer, &transport)) => opened,
        () = transport.closing() => return,
    };
    let peer = Peer::new(peer);
    let served = match opened.unwrap_or_else(|_| Err("nothing within `request_timeout`".into())) {
        Ok(Opened::Http1(io)) => http1::serve(io, &peer, &transport).await,
        Ok(Opened::Http2(connection)) => http2::serve(connection, &peer, &transport).await,
        Err(error) => Err(error),
    };
    if let Err(error) = served {
        tracing::debug!("the connection from {peer} ended: {error}");
    }
}

async fn open(
    io: Box<dyn Io>,
    peer: &mut Connection,
    transport: &Transport,
) -> Result<Opened, BoxError> {
    #[cfg(feature = "tls")]
    let io = match &transport.tls {
        Some(acceptor) => super::tls::accept(acceptor, io, peer).await?,
        None => io,
    };
    let io = Socket::sniff(io).await?;
    if !io.is_http2() {
        return Ok(Opened::Http1(io));
    }
    peer.shares = Some(StreamShares::new(transport.max_streams));
    Ok(Opened::Http2(Box::new(
        http2::handshake(io, transport).await?,
    )))
}
