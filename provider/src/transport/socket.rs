//! A socket that can be sniffed as it opens, gives up on a peer that takes nothing, and lingers as
//! it closes.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use penstock_proto::net::Io;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::time::Sleep;

/// How many bytes tell the protocols apart.
const SNIFFED: usize = 4;
/// How long a closing socket waits for its peer to close too.
const LINGER: Duration = Duration::from_secs(2);

pub(crate) struct Socket {
    io: Box<dyn Io>,
    /// The first bytes, which have been read and are read from here again.
    start: [u8; SNIFFED],
    replayed: usize,
    write_timeout: Option<Duration>,
    /// Runs while a write waits for the peer.
    blocked: Option<Pin<Box<Sleep>>>,
    /// Runs once our side is shut down.
    linger: Option<Pin<Box<Sleep>>>,
}

impl Socket {
    pub(super) async fn sniff(
        mut io: Box<dyn Io>,
        write_timeout: Option<Duration>,
    ) -> io::Result<Self> {
        let mut start = [0; SNIFFED];
        io.read_exact(&mut start).await?;
        Ok(Self {
            io,
            start,
            replayed: 0,
            write_timeout,
            blocked: None,
            linger: None,
        })
    }

    pub(crate) fn first_bytes(&self) -> &[u8] {
        &self.start
    }

    /// Fails a write that has waited for `write_timeout`.
    fn timed<T>(
        &mut self,
        polled: Poll<io::Result<T>>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<T>> {
        let Some(limit) = self.write_timeout.filter(|_| polled.is_pending()) else {
            self.blocked = None;
            return polled;
        };
        let timer = self
            .blocked
            .get_or_insert_with(|| Box::pin(tokio::time::sleep(limit)));
        ready!(timer.as_mut().poll(cx));
        let cause = "the caller has read nothing for `write_timeout`";
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, cause)))
    }
}

impl AsyncRead for Socket {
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

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let polled = Pin::new(&mut self.io).poll_write(cx, buf);
        self.timed(polled, cx)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        // `send` has a shorter way through Linux than `writev`.
        if let [only] = bufs {
            return self.poll_write(cx, only);
        }
        let polled = Pin::new(&mut self.io).poll_write_vectored(cx, bufs);
        self.timed(polled, cx)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match Pin::new(&mut self.io).poll_flush(cx) {
            Poll::Pending => self.timed(Poll::Pending, cx),
            // Plain sockets are always flushed, even while a write waits.
            flushed => flushed,
        }
    }

    /// Goes on reading until the peer closes. Bytes that reach a closed socket make the system
    /// reset the connection, and throw away the end of a reply that it has yet to deliver.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if this.linger.is_none() {
            let polled = Pin::new(&mut this.io).poll_shutdown(cx);
            ready!(this.timed(polled, cx))?;
        }
        let Self { io, linger, .. } = this;
        let linger = linger.get_or_insert_with(|| Box::pin(tokio::time::sleep(LINGER)));
        let mut discard = [0; 4096];
        while linger.as_mut().poll(cx).is_pending() {
            let mut read = ReadBuf::new(&mut discard);
            let outcome = ready!(Pin::new(&mut *io).poll_read(cx, &mut read));
            if outcome.is_err() || read.filled().is_empty() {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}
