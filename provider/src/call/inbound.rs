//! A call's request messages.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use penstock_proto::wire::Frame;
use tonic::Status;

use super::state::Call;

/// Where a protocol's messages come from. It is not polled again after its end or an error.
pub(crate) trait MessageSource: Send {
    /// The next message, still encoded. Anything but the sender's own end is an error.
    fn poll_message(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Frame, Status>>>;

    /// The bytes that it has been given so far.
    fn received(&self) -> usize;
}

/// Reads messages for a handler, and fails as soon as the call is over.
pub(crate) struct Inbound {
    call: Arc<Call>,
    /// The message of a call that has only one, read before the call was admitted.
    only: Option<Frame>,
    /// `None` once it has ended or failed.
    source: Option<Box<dyn MessageSource>>,
    /// What the source had received when it was last polled.
    received: usize,
}

impl Inbound {
    pub(crate) fn new(call: Arc<Call>, source: Box<dyn MessageSource>) -> Self {
        Self {
            call,
            only: None,
            received: source.received(),
            source: Some(source),
        }
    }

    /// For a request that is one message, which has arrived.
    #[cfg(feature = "dubbo")]
    pub(crate) fn whole(call: Arc<Call>, message: Frame) -> Self {
        Self {
            call,
            received: message.len(),
            only: Some(message),
            source: None,
        }
    }

    pub(crate) fn call(&self) -> &Arc<Call> {
        &self.call
    }

    pub(crate) fn received(&self) -> usize {
        self.received
    }

    /// Reads to the end of a call that has one message, and keeps that for the handler. It does not
    /// hear of an abort: the protocol that polls it does.
    pub(crate) fn poll_preload(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Status>> {
        while let Some(frame) = ready!(self.poll_source(cx)).transpose()? {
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

    /// The same, left for [`Self::take_only`].
    #[cfg(feature = "dubbo")]
    pub(crate) fn peek_only(&self) -> Result<Frame, Status> {
        self.only.clone().ok_or_else(no_message)
    }

    pub(crate) fn poll_next(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame, Status>>> {
        if let Some(frame) = self.only.take() {
            return Poll::Ready(Some(Ok(frame)));
        }
        if self.source.is_some()
            && let Poll::Ready(reason) = self.call.poll_closed(cx)
        {
            return Poll::Ready(Some(Err(self.fail(reason))));
        }
        self.poll_source(cx)
    }

    pub(crate) async fn next(&mut self) -> Option<Result<Frame, Status>> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// Ends the stream because of `status`, and keeps the call from ending `OK`.
    pub(crate) fn fail(&mut self, status: Status) -> Status {
        self.source = None;
        self.call.poison(status)
    }

    fn poll_source(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Frame, Status>>> {
        let Some(source) = &mut self.source else {
            return Poll::Ready(None);
        };
        let read = source.poll_message(cx);
        self.received = source.received();
        let read = ready!(read);
        if read.is_none() {
            self.source = None;
        }
        Poll::Ready(read.map(|read| read.map_err(|status| self.fail(status))))
    }
}

impl std::fmt::Debug for Inbound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Inbound").field(&self.call.path).finish()
    }
}

fn no_message() -> Status {
    Status::internal("the method takes one request message, and was sent none")
}
