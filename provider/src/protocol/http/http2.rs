//! Drives one HTTP/2 connection and all of its streams, in one task.
//!
//! Handlers run elsewhere, so a stream has little to do here. Sharing the task means that all the
//! replies that are ready go out in one write, and that nobody contends for h2's lock.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::stream::{FuturesUnordered, StreamExt};
use penstock_proto::net::keepalive::{Due, KeepAlive};
use penstock_proto::net::{Activity, Io, Tracked};
use penstock_proto::wire::{Sanitized, WelcomesPings};
use tower::BoxError;

use super::server::Http;
use super::stream;
use crate::call::{ConnectionInfo, Peer, StreamShares};
use crate::executor::WakeBatch;
use crate::protocol::wake_flag::WakeFlag;
use crate::transport::{Closing, Socket};

type Connection = h2::server::Connection<Tracked<Box<dyn Io>>, Bytes>;

/// HTTP/2's largest flow-control window.
const MAX_WINDOW: usize = (1 << 31) - 1;
/// Streams that the peer opens and resets between two of our reads, as when a burst of calls with
/// short deadlines meets a busy I/O thread. Past this, h2 takes it for a rapid-reset attack.
const MAX_UNSEEN_RESETS: usize = 16_384;
/// A call that is refused with its request still open is reset, and remembered for a while so
/// that its frames in flight do not count as protocol errors. This covers 13,000 a second.
const REMEMBERED_RESETS: (usize, Duration) = (65_536, Duration::from_secs(5));
/// The protocol errors, late frames of forgotten streams among them, that close a connection.
const MAX_STREAM_ERRORS: usize = 65_536;

impl Http {
    pub(crate) async fn serve_http2(
        self: &Arc<Self>,
        socket: Socket,
        mut info: ConnectionInfo,
        closing: &Closing,
    ) -> Result<(), BoxError> {
        let io: Box<dyn Io> = match info.remote_addr {
            Some(_) => Box::new(WelcomesPings::new(socket)),
            // On a Unix socket, stock clients send its path as the authority.
            None => Box::new(WelcomesPings::new(Sanitized::requests(socket))),
        };
        let activity = Activity::default();
        let io = Tracked::new(io, activity.clone());
        let limit = self.request_timeout.unwrap_or(Duration::MAX);
        let connection = tokio::select! {
            biased;
            // Boxed, so that its room is not kept for the connection's whole life.
            shaken = Box::pin(tokio::time::timeout(limit, handshake(io, self))) => {
                Box::new(shaken.map_err(|_| "no preface within `request_timeout`")??)
            }
            () = closing.wait() => return Ok(()),
        };
        info.shares = Some(StreamShares::new(self.max_streams));
        let (peer, http, closing) = (Peer::new(info), self.clone(), closing.clone());
        let served = async move { serve(connection, &activity, &peer, &http, &closing).await };
        self.groups.run(served).await.ok_or("it panicked")?
    }
}

/// The window of one stream: small enough that the connection's covers all its streams', so that
/// unread requests never hold up other calls.
fn stream_window(max_streams: usize) -> usize {
    (MAX_WINDOW / max_streams).min(1 << 20)
}

async fn handshake(io: Tracked<Box<dyn Io>>, http: &Http) -> Result<Connection, h2::Error> {
    h2::server::Builder::new()
        .max_concurrent_streams(http.max_streams as u32)
        .initial_window_size(stream_window(http.max_streams) as u32)
        .initial_connection_window_size(MAX_WINDOW as u32)
        .max_header_list_size(u32::try_from(http.max_header_size).unwrap_or(u32::MAX))
        .max_pending_accept_reset_streams(MAX_UNSEEN_RESETS)
        .max_concurrent_reset_streams(REMEMBERED_RESETS.0)
        .max_local_error_reset_streams(Some(MAX_STREAM_ERRORS))
        .reset_stream_duration(REMEMBERED_RESETS.1)
        .handshake(io)
        .await
}

async fn serve(
    mut connection: Box<Connection>,
    activity: &Activity,
    peer: &Peer,
    http: &Http,
    closing: &Closing,
) -> Result<(), BoxError> {
    // Taken for the first ping, since h2 looks at it in each poll from then on.
    let mut pings: Option<h2::PingPong> = None;
    let mut keepalive = KeepAlive::new(http.timers, Instant::now());
    let mut closing = pin!(closing.wait());
    let mut is_closing = false;
    let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
    let mut streams = FuturesUnordered::new();
    // Most wake-ups are a stream's, and polling h2 for nothing costs as much as a small call.
    let for_connection = WakeFlag::new();
    poll_fn(|task| {
        poll_streams(&mut streams, task);
        let Some(cx) = &mut for_connection.take(task) else {
            return Poll::Pending;
        };
        loop {
            if !is_closing && closing.as_mut().poll(cx).is_ready() {
                is_closing = true;
                keepalive.on_goaway(Instant::now());
                connection.graceful_shutdown();
            }
            let known = streams.len();
            while let Poll::Ready(accepted) = connection.poll_accept(cx) {
                let Some((request, respond)) = accepted.transpose()? else {
                    return Poll::Ready(Ok(()));
                };
                keepalive.on_call();
                streams.extend(stream::open(request, respond, peer, http));
            }
            if streams.len() > known {
                poll_streams(&mut streams, task);
            }
            if !connection.has_streams() {
                keepalive.on_no_calls(Instant::now);
            }
            if let Some(pings) = &mut pings
                && pings.poll_pong(cx)?.is_ready()
            {
                keepalive.on_pong(Instant::now());
            }
            let Some((due_at, _)) = keepalive.next() else {
                return Poll::Pending;
            };
            // A timer that is too early is left to fire, which is cheaper than moving it often.
            if timer.is_elapsed() || timer.deadline() > due_at.into() {
                timer.as_mut().reset(due_at.into());
            }
            std::task::ready!(timer.as_mut().poll(cx));
            if activity.take() {
                keepalive.on_activity(Instant::now());
            }
            match keepalive.take_due(Instant::now()) {
                Some(Due::Idle) => connection.graceful_shutdown(),
                Some(Due::Ping) => pings
                    .get_or_insert_with(|| connection.ping_pong().expect("taken only here"))
                    .send_ping(h2::Ping::opaque())?,
                Some(Due::Dead) => return Poll::Ready(Err("the peer does not answer".into())),
                None => {}
            }
        }
    })
    .await
}

/// The calls that arrived together are admitted first, so that one wake-up serves them all.
fn poll_streams(streams: &mut FuturesUnordered<impl Future<Output = ()>>, cx: &mut Context<'_>) {
    WakeBatch::scope(|| while let Poll::Ready(Some(())) = streams.poll_next_unpin(cx) {});
}
