//! One HTTP/2 stream: its request into the stack, and the response back out.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use http_body::Body as _;
use tokio::time::timeout;
use tonic::body::Body;

use super::Transport;
use super::body::split;
use crate::dispatch::Request;

/// This much of a response is queued without asking for room: it fits any usual first window.
const UNASKED: usize = 4096;

pub(super) async fn serve(
    request: http::Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
    transport: Arc<Transport>,
) {
    // h2 hands over a call that was reset before we got to it, body and all.
    if respond
        .poll_reset(&mut Context::from_waker(Waker::noop()))
        .is_ready()
    {
        return;
    }
    let (request, mut pump) = split(request);
    let mut answer = pin!(answer(request, respond, &transport));
    let answered = poll_fn(|cx| {
        pump.take_if(|pump| pump.poll(cx).is_ready());
        answer.as_mut().poll(cx)
    });
    if let Err(error) = answered.await {
        tracing::trace!("a stream ended early: {error}");
    }
}

/// Ends as soon as the peer resets the stream, which drops the call and so cancels it.
async fn answer(
    request: Request,
    mut respond: SendResponse<Bytes>,
    transport: &Transport,
) -> Result<(), h2::Error> {
    let mut response = transport.gateway.call(request);
    let response = poll_fn(|cx| match response.as_mut().poll(cx) {
        Poll::Ready(Ok(response)) => Poll::Ready(Ok(response)),
        Poll::Pending => respond.poll_reset(cx).map(reset),
    });
    let (head, body) = response.await?.into_parts();
    let is_empty = body.is_end_stream();
    let stream = respond.send_response(http::Response::from_parts(head, ()), is_empty)?;
    match is_empty {
        true => Ok(()),
        false => send_body(body, stream, transport.timers.idle_timeout).await,
    }
}

async fn send_body(
    mut body: Body,
    mut stream: SendStream<Bytes>,
    patience: Option<Duration>,
) -> Result<(), h2::Error> {
    let mut sent = 0usize;
    loop {
        let frame = poll_fn(|cx| match Pin::new(&mut body).poll_frame(cx) {
            Poll::Ready(frame) => Poll::Ready(Ok(frame)),
            Poll::Pending => stream.poll_reset(cx).map(reset),
        });
        let bytes = match frame.await?.map(|frame| frame.map(|it| it.into_data())) {
            Some(Ok(Ok(bytes))) => bytes,
            Some(Ok(Err(trailers))) => {
                return stream.send_trailers(trailers.into_trailers().unwrap_or_default());
            }
            Some(Err(_)) => {
                stream.send_reset(Reason::INTERNAL_ERROR);
                return Ok(());
            }
            None => return stream.send_data(Bytes::new(), true),
        };
        sent = sent.saturating_add(bytes.len());
        match sent <= UNASKED {
            true => stream.send_data(bytes, false)?,
            false => send_within_window(bytes, &mut stream, patience).await?,
        }
    }
}

/// Hands bytes to h2 only as the reader makes room, since h2 itself would buffer without bound.
/// Gives up, which resets the stream, on a reader that makes none for as long as `patience`.
async fn send_within_window(
    mut bytes: Bytes,
    stream: &mut SendStream<Bytes>,
    patience: Option<Duration>,
) -> Result<(), h2::Error> {
    while !bytes.is_empty() {
        stream.reserve_capacity(bytes.len());
        let mut room = stream.capacity();
        if room == 0 {
            let granted = poll_fn(|cx| stream.poll_capacity(cx));
            // Boxed, to keep the timer out of the task of every call that never waits.
            let granted = Box::pin(timeout(patience.unwrap_or(Duration::MAX), granted)).await;
            room = granted.ok().flatten().ok_or(Reason::CANCEL)??;
        }
        stream.send_data(bytes.split_to(room.min(bytes.len())), false)?;
    }
    Ok(())
}

fn reset<T>(reason: Result<Reason, h2::Error>) -> Result<T, h2::Error> {
    Err(reason?.into())
}
