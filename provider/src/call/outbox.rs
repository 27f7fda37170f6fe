//! The reply on its way from the handler to the I/O task: headers, bytes, then the ending.

use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http::HeaderMap;
use tonic::Status;

use super::{Call, Ending, register};
use crate::chunks::Chunks;

/// A sender waits while this many bytes are unsent. One message of any size always fits.
const HIGH_WATER: usize = 256 * 1024;

#[derive(Debug, Default)]
pub(super) struct Outbox {
    head: Option<HeaderMap>,
    /// Whether headers were given, whether or not they have been taken since.
    headed: bool,
    data: Chunks,
    ending: Option<Ending>,
    reader: Option<Waker>,
}

impl Outbox {
    pub(super) fn discard(&mut self) {
        self.data = Chunks::default();
    }

    pub(super) fn end(&mut self, ending: Ending) -> Option<Waker> {
        self.ending = Some(ending);
        self.reader.take()
    }
}

/// How a response starts.
pub(crate) enum Head {
    Headers(HeaderMap),
    /// The call ended before it sent anything.
    TrailersOnly(Ending),
}

/// The handler's side.
impl Call {
    /// Sends the response's headers; false if they have gone already.
    pub(crate) fn send_head(&self, headers: HeaderMap) -> Result<bool, Status> {
        self.check_size(&headers)?;
        let mut first = false;
        self.put(|outbox| first = outbox.start(|| headers))?;
        Ok(first)
    }

    /// Sends bytes without regard to room, after `headers` if none have gone yet.
    pub(crate) fn send(
        &self,
        headers: impl FnOnce() -> HeaderMap,
        bytes: Bytes,
    ) -> Result<(), Status> {
        self.put(|outbox| {
            outbox.start(headers);
            outbox.data.push(bytes);
        })
    }

    /// Whether a send should go ahead: there is room, or it will fail at once.
    pub(crate) fn has_room(&self) -> bool {
        let state = self.state.lock();
        // Nobody reads the replies of a hand-built call until its handler has returned.
        state.over || state.outbox.data.len() < HIGH_WATER || self.route.is_none()
    }

    pub(crate) async fn wait_for_room(&self) {
        while !self.has_room() {
            let freed = self.room.notified();
            if !self.has_room() {
                freed.await;
            }
        }
    }

    fn put(&self, add: impl FnOnce(&mut Outbox)) -> Result<(), Status> {
        let mut state = self.state.lock();
        if let Some(status) = state.closed() {
            return Err(status);
        }
        add(&mut state.outbox);
        // A lone reply is followed at once by the ending, and one wake-up serves both.
        let lone = self.route.as_ref().is_some_and(|it| it.has_one_reply());
        if (!lone || state.outbox.data.len() >= HIGH_WATER)
            && let Some(reader) = state.outbox.reader.take()
        {
            drop(state);
            reader.wake();
        }
        Ok(())
    }
}

impl Outbox {
    fn start(&mut self, headers: impl FnOnce() -> HeaderMap) -> bool {
        let first = !std::mem::replace(&mut self.headed, true);
        if first {
            self.head = Some(headers());
        }
        first
    }
}

/// The I/O task's side.
impl Call {
    pub(crate) fn poll_head(&self, cx: &mut Context<'_>) -> Poll<Head> {
        let outbox = &mut self.state.lock().outbox;
        if let Some(headers) = outbox.head.take() {
            Poll::Ready(Head::Headers(headers))
        } else if let Some(ending) = outbox.ending.take() {
            Poll::Ready(Head::TrailersOnly(ending))
        } else {
            register(&mut outbox.reader, cx);
            Poll::Pending
        }
    }

    /// The next bytes, or the ending after the last of them.
    pub(crate) fn poll_body(&self, cx: &mut Context<'_>) -> Poll<Result<Bytes, Ending>> {
        let mut state = self.state.lock();
        let outbox = &mut state.outbox;
        if let Some(bytes) = outbox.data.pop() {
            // Senders resume at half, so that each wake-up is worth many messages.
            let left = outbox.data.len();
            drop(state);
            if (left..left + bytes.len()).contains(&(HIGH_WATER / 2)) {
                self.room.notify_waiters();
            }
            Poll::Ready(Ok(bytes))
        } else if let Some(ending) = outbox.ending.take() {
            Poll::Ready(Err(ending))
        } else {
            register(&mut outbox.reader, cx);
            Poll::Pending
        }
    }
}
