//! The start of a connection: TLS, then telling HTTP/2 from HTTP/1.1.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tower::BoxError;

use super::{Io, Transport, http1, http2};
use crate::dispatch::StreamShares;
use crate::peer::{Connection, Peer};

/// How HTTP/2's preface starts. No HTTP/1.1 method is `PRI`.
const PREFACE: [u8; 4] = *b"PRI ";

enum Opened {
    Http1(Peeked),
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
    let mut io = Peeked {
        io,
        start: [0; PREFACE.len()],
        replayed: 0,
    };
    io.io.read_exact(&mut io.start).await?;
    if io.start != PREFACE {
        return Ok(Opened::Http1(io));
    }
    peer.shares = Some(StreamShares::new(transport.max_streams));
    Ok(Opened::Http2(Box::new(
        http2::handshake(io, transport).await?,
    )))
}

/// A socket whose first bytes have been read, and are read from it again.
pub(super) struct Peeked {
    io: Box<dyn Io>,
    start: [u8; PREFACE.len()],
    replayed: usize,
}

impl AsyncRead for Peeked {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let unread = &self.start[self.replayed..];
        if unread.is_empty() {
            return Pin::new(&mut self.io).poll_read(cx, buf);
        }
        let count = unread.len().min(buf.remaining());
        buf.put_slice(&unread[..count]);
        self.replayed += count;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Peeked {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
