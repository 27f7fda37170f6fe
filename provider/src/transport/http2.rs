//! Drives one HTTP/2 connection and all of its streams, in one task.
//!
//! Handlers run elsewhere, so a stream has little to do here. Sharing the task means that all the
//! replies that are ready go out in one write, and that nobody contends for h2's lock.

use std::future::poll_fn;
use std::pin::pin;

use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::stream::{FuturesUnordered, StreamExt};
use tower::BoxError;

use super::liveness::{Due, Liveness};
use super::socket::Socket;
use super::wake_flag::WakeFlag;
use super::{MAX_WINDOW, Transport, stream, stream_window};
use crate::Peer;

pub(super) type Connection = h2::server::Connection<Socket, Bytes>;

/// Streams that the peer opens and resets between two of our reads, as when a burst of calls with
/// short deadlines meets a busy I/O thread. Past this, h2 takes it for a rapid-reset attack.
const MAX_UNSEEN_RESETS: usize = 16_384;
/// A call that is refused with its request still open is reset, and remembered for a while so
/// that its frames in flight do not count as protocol errors. This covers 13,000 a second.
const REMEMBERED_RESETS: (usize, Duration) = (65_536, Duration::from_secs(5));
/// The protocol errors, late frames of forgotten streams among them, that close a connection.
const MAX_STREAM_ERRORS: usize = 65_536;

pub(super) async fn handshake(io: Socket, transport: &Transport) -> Result<Connection, h2::Error> {
    h2::server::Builder::new()
        .max_concurrent_streams(transport.max_streams as u32)
        .initial_window_size(stream_window(transport.max_streams) as u32)
        .initial_connection_window_size(MAX_WINDOW as u32)
        .max_header_list_size(u32::try_from(transport.max_header_size).unwrap_or(u32::MAX))
        .max_pending_accept_reset_streams(MAX_UNSEEN_RESETS)
        .max_concurrent_reset_streams(REMEMBERED_RESETS.0)
        .max_local_error_reset_streams(Some(MAX_STREAM_ERRORS))
        .reset_stream_duration(REMEMBERED_RESETS.1)
        .handshake(io)
        .await
}

pub(super) async fn serve(
    mut connection: Box<Connection>,
    peer: &Peer,
    transport: &Transport,
) -> Result<(), BoxError> {
    let mut pings = connection.ping_pong().expect("taken only here");
    let mut liveness = Liveness::new(transport.timers, Instant::now());
    let mut closing = pin!(transport.closing());
    let mut is_closing = false;
    let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
    let mut streams = FuturesUnordered::new();
    // Most wake-ups are a stream's, and polling h2 for nothing costs as much as a small call.
    let for_connection = WakeFlag::new();
    poll_fn(|task| {
        while let Poll::Ready(Some(())) = streams.poll_next_unpin(task) {}
        let Some(cx) = &mut for_connection.take(task) else {
            return Poll::Pending;
        };
        loop {
            if !is_closing && closing.as_mut().poll(cx).is_ready() {
                is_closing = true;
                liveness.on_goaway(Instant::now());
                connection.graceful_shutdown();
            }
            let known = streams.len();
            while let Poll::Ready(accepted) = connection.poll_accept(cx) {
                let Some((mut request, respond)) = accepted.transpose()? else {
                    return Poll::Ready(Ok(()));
                };
                liveness.on_call();
                request.extensions_mut().insert(peer.clone());
                streams.extend(stream::open(request, respond, transport));
            }
            if streams.len() > known {
                while let Poll::Ready(Some(())) = streams.poll_next_unpin(task) {}
            }
            if !connection.has_streams() {
                liveness.on_no_calls(Instant::now);
            }
            if pings.poll_pong(cx)?.is_ready() {
                liveness.on_pong(Instant::now());
            }
            let Some((due_at, _)) = liveness.next() else {
                return Poll::Pending;
            };
            // A timer that is too early is left to fire, which is cheaper than moving it often.
            if timer.is_elapsed() || timer.deadline() > due_at.into() {
                timer.as_mut().reset(due_at.into());
            }
            std::task::ready!(timer.as_mut().poll(cx));
            match liveness.take_due(Instant::now()) {
                Some(Due::Idle) => connection.graceful_shutdown(),
                Some(Due::Ping) => pings.send_ping(h2::Ping::opaque())?,
                Some(Due::Dead) => return Poll::Ready(Err("the peer does not answer".into())),
                None => {}
            }
        }
    })
    .await
}
