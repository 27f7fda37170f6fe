//! One HTTP/2 stream: its request into the stack, and the response back out.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use http_body::Body as _;
use tokio::time::timeout;
use tonic::body::Body;

use super::Transport;
use super::body::split;
use crate::dispatch::ResponseFuture;

/// This much of a response is queued without asking for room: it fits any usual first window.
const UNASKED: usize = 4096;

/// Starts a call, and gives the future that answers it, unless there is nothing to answer.
///
/// A panic in an interceptor or a layer resets this stream, and spares the connection's others.
pub(super) fn open(
    request: http::Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
    transport: &Transport,
) -> Option<impl Future<Output = ()> + use<>> {
    // h2 hands over a call that was reset before we got to it, body and all.
    if respond
        .poll_reset(&mut Context::from_waker(Waker::noop()))
        .is_ready()
    {
        return None;
    }
    let (request, mut pump) = split(request);
    let response = catch_unwind(AssertUnwindSafe(|| transport.gateway.call(request))).ok()?;
    let patience = transport.timers.idle_timeout;
    Some(async move {
        let mut answer = pin!(AssertUnwindSafe(answer(response, respond, patience)).catch_unwind());
        let answered = poll_fn(|cx| {
            pump.take_if(|pump| pump.poll(cx).is_ready());
            answer.as_mut().poll(cx)
        });
        if let Ok(Err(error)) = answered.await {
            tracing::trace!("a stream ended early: {error}");
        }
    })
}

/// Ends as soon as the peer resets the stream, which drops the call and so cancels it.
async fn answer(
    mut response: ResponseFuture,
    mut respond: SendResponse<Bytes>,
    patience: Option<Duration>,
) -> Result<(), h2::Error> {
    let (body, stream) = {
        let response = poll_fn(|cx| match response.as_mut().poll(cx) {
            Poll::Ready(Ok(response)) => Poll::Ready(Ok(response)),
            Poll::Pending => respond.poll_reset(cx).map(reset),
        });
        let (head, body) = response.await?.into_parts();
        let is_empty = body.is_end_stream();
        let stream = respond.send_response(http::Response::from_parts(head, ()), is_empty)?;
        if is_empty {
            return Ok(());
        }
        (body, stream)
    };
    send_body(body, stream, patience).await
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
            // Boxed, to keep the timer out of the future of every call that never waits.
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
