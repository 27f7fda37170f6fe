//! A call's request messages.

use std::error::Error;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use http_body::Body as _;
use penstock_proto::wire::{Deframer, Frame};
use tonic::Status;
use tonic::body::Body;

use super::Call;

/// Reads messages from a request body. Anything but the sender's own end of stream is an error.
#[derive(Debug)]
pub(crate) struct Inbound {
    call: Arc<Call>,
    /// The message of a call that has only one, read before the call was admitted.
    only: Option<Frame>,
    /// `None` once it has ended or failed.
    body: Option<Body>,
    deframer: Deframer,
    /// Bytes taken from the body so far.
    received: usize,
}

impl Inbound {
    pub(crate) fn new(call: Arc<Call>, body: Body, deframer: Deframer) -> Self {
        Self {
            call,
            only: None,
            body: Some(body),
            deframer,
            received: 0,
        }
    }

    pub(crate) fn call(&self) -> &Arc<Call> {
        &self.call
    }

    pub(crate) fn received(&self) -> usize {
        self.received
    }

    /// Reads the whole body of a call that has one message, and keeps that for the handler.
    pub(crate) fn poll_preload(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Status>> {
        while let Some(frame) = ready!(self.poll_body(cx)).transpose()? {
            if self.only.replace(frame).is_some() {
                let cause = "the method takes one request message, and was sent more";
                return Poll::Ready(Err(Status::internal(cause)));
            }
        }
        Poll::Ready(self.only.as_ref().map(drop).ok_or_else(no_message))
    }

    /// The message that [`Self::poll_preload`] read.
    pub(crate) fn take_only(&mut self) -> Result<Frame, Status> {
        self.only.take().ok_or_else(no_message)
    }

    pub(crate) fn poll_next(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame, Status>>> {
        match self.only.take() {
            Some(frame) => Poll::Ready(Some(Ok(frame))),
            None => self.poll_body(cx),
        }
    }

    pub(crate) async fn next(&mut self) -> Option<Result<Frame, Status>> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// Ends the stream because of `status`, and keeps the call from ending `OK`.
    pub(crate) fn fail(&mut self, status: Status) -> Status {
        self.body = None;
        self.call.spoil(status)
    }

    fn poll_body(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Frame, Status>>> {
        let Some(body) = &mut self.body else {
            return Poll::Ready(None);
        };
        let read = loop {
            if let Poll::Ready(reason) = self.call.poll_closed(cx) {
                break Err(reason);
            }
            if let Some(read) = self.deframer.next_frame().transpose() {
                break read.map(Some);
            }
            match ready!(Pin::new(&mut *body).poll_frame(cx)) {
                Some(Ok(frame)) => {
                    let chunk = frame.into_data().unwrap_or_default();
                    self.received += chunk.len();
                    self.deframer.push(chunk);
                }
                // A status with a source is a transport's error, and any other is our own.
                Some(Err(status)) if status.source().is_none() => break Err(status),
                Some(Err(_)) => break Err(super::Ending::abandoned().into_status()),
                None => break self.deframer.finish().map(|()| None),
            }
        };
        if matches!(read, Ok(None)) {
            self.body = None;
        }
        Poll::Ready(read.map_err(|status| self.fail(status)).transpose())
    }
}

fn no_message() -> Status {
    Status::internal("the method takes one request message, and was sent none")
}
