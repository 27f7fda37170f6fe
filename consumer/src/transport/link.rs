//! One HTTP/2 connection.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use h2::client::{Connection, ResponseFuture, SendRequest};
use h2::{Ping, PingPong, SendStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use super::dial::Io;
use super::mend::Mended;

/// What a stream whose reader has stopped can hold.
const STREAM_WINDOW: u32 = 1 << 20;
/// Covers 1,023 stopped readers, so they stall nobody else. It is half of what HTTP/2 allows, since
/// Java Dubbo adds its own window to it, and closes the connection if the sum overflows.
const CONNECTION_WINDOW: u32 = 1 << 30;
/// What h2 may spend on keeping small unread frames before it closes the connection: about a
/// million of them. Its default here would be a gigabyte.
const SMALL_FRAME_BUDGET: usize = 256 << 20;
const MAX_HEADER_LIST: u32 = 64 << 10;

/// The end of a connection that calls use. When the last clone and stream are gone, it closes.
#[derive(Clone, Debug)]
pub(super) struct Link {
    sender: SendRequest<Bytes>,
    heard: Heard,
    /// The provider's limit of streams. h2 would queue calls beyond it, unseen and without bound.
    pub(super) streams: Arc<Semaphore>,
}

/// The right to one stream on a connection.
#[derive(Debug)]
pub(crate) struct Slot {
    /// Taken when the stream is opened.
    pub(super) link: Option<Link>,
    _permit: OwnedSemaphorePermit,
}

/// Set whenever the provider sends something, which makes a ping needless.
#[derive(Clone, Debug, Default)]
pub(crate) struct Heard(Arc<AtomicBool>);

impl Heard {
    pub(crate) fn note(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}

/// A stream whose headers are on their way.
#[derive(Debug)]
pub(crate) struct Stream {
    pub(crate) response: ResponseFuture,
    pub(crate) requests: SendStream<Bytes>,
    pub(crate) heard: Heard,
}

impl Link {
    pub(super) fn try_slot(&self) -> Option<Slot> {
        let permit = self.streams.clone().try_acquire_owned().ok()?;
        Some(self.clone().into_slot(permit))
    }

    /// Waits in turn for a slot. `None` if the connection is retired first.
    pub(super) async fn slot(self) -> Option<Slot> {
        let permit = self.streams.clone().acquire_owned().await.ok()?;
        Some(self.into_slot(permit))
    }

    fn into_slot(self, permit: OwnedSemaphorePermit) -> Slot {
        Slot {
            link: Some(self),
            _permit: permit,
        }
    }

    pub(super) fn open(&mut self, head: http::Request<()>) -> Result<Stream, h2::Error> {
        let (response, requests) = self.sender.send_request(head, false)?;
        Ok(Stream {
            response,
            requests,
            heard: self.heard.clone(),
        })
    }

    /// Fails after GOAWAY or a failure, and once stream ids run out.
    pub(super) fn takes_calls(&mut self) -> Result<(), h2::Error> {
        match self
            .sender
            .poll_ready(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(result) => result,
            Poll::Pending => Ok(()),
        }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.heard.0, &other.heard.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct KeepAlive {
    /// Zero turns pings off.
    pub(super) interval: Duration,
    pub(super) timeout: Duration,
}

/// Why a connection ended.
#[derive(Debug)]
pub(super) enum End {
    Closed(Option<h2::Error>),
    /// It stays open only for the calls that it has.
    Draining(h2::Error),
    Unresponsive,
}

/// The end of a connection that does its I/O. Dropping it fails the streams that are left.
pub(super) struct Driver {
    connection: Connection<Mended<Box<dyn Io>>, Bytes>,
    unresponsive: Pin<Box<dyn Future<Output = ()> + Send>>,
}

impl Driver {
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<End> {
        if let Poll::Ready(result) = Pin::new(&mut self.connection).poll(cx) {
            return Poll::Ready(End::Closed(result.err()));
        }
        self.unresponsive
            .as_mut()
            .poll(cx)
            .map(|()| End::Unresponsive)
    }
}

/// Returns once the provider has sent its settings: a socket that merely accepts is not ready.
pub(super) async fn handshake(
    io: Box<dyn Io>,
    keepalive: KeepAlive,
) -> Result<(Link, Driver), String> {
    let failed = |error: h2::Error| format!("the HTTP/2 handshake failed: {error}");
    let (sender, mut connection) = h2::client::Builder::new()
        .enable_push(false)
        .initial_max_send_streams(0)
        .initial_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_header_list_size(MAX_HEADER_LIST)
        .data_frame_budget(SMALL_FRAME_BUDGET)
        .handshake(Mended::new(io))
        .await
        .map_err(failed)?;
    poll_fn(|cx| match Pin::new(&mut connection).poll(cx) {
        Poll::Ready(Err(error)) => Poll::Ready(Err(failed(error))),
        Poll::Ready(Ok(())) => Poll::Ready(Err("it closed the connection at once".to_owned())),
        Poll::Pending if connection.max_concurrent_send_streams() > 0 => Poll::Ready(Ok(())),
        Poll::Pending => Poll::Pending,
    })
    .await?;
    let heard = Heard::default();
    let pings = connection.ping_pong().expect("taken only here");
    let limit = connection.max_concurrent_send_streams();
    let streams = Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
    let driver = Driver {
        connection,
        unresponsive: Box::pin(until_unresponsive(pings, heard.clone(), keepalive)),
    };
    Ok((
        Link {
            sender,
            heard,
            streams,
        },
        driver,
    ))
}

async fn until_unresponsive(mut pings: PingPong, heard: Heard, keepalive: KeepAlive) {
    while !keepalive.interval.is_zero() {
        sleep(keepalive.interval).await;
        if heard.take() {
            continue;
        }
        let mut pong = std::pin::pin!(pings.ping(Ping::opaque()));
        // The answer may be queued behind replies, which prove as much.
        while timeout(keepalive.timeout, &mut pong).await.is_err() {
            if !heard.take() {
                return;
            }
        }
    }
    pending().await
}
