//! An HTTP/2 request body that is taken from h2 as it arrives, and paid for as it is read.
//!
//! h2 closes a connection on which too many small DATA frames lie unread. So a pump
//! moves them into one buffer at once. The window is given back only when the handler reads, which
//! bounds that buffer and slows the sender.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use h2::{FlowControl, RecvStream};
use http_body::Frame;
use http_body_util::Full;
use parking_lot::Mutex;
use tonic::Status;
use tonic::body::Body;

use crate::call::{Ending, register};
use crate::chunks::Chunks;
use crate::dispatch::{Backlog, Request};

#[derive(Default)]
struct Inbox {
    data: Chunks,
    /// Set after the last byte: whether the sender finished.
    complete: Option<bool>,
    reader: Option<Waker>,
    /// Goes with the pump: it keeps the stream alive in h2, which a lingering handler must not.
    window: Option<FlowControl>,
}

impl Inbox {
    /// Moves in what has arrived; true if anything has changed.
    fn fill(&mut self, stream: &mut RecvStream, cx: &mut Context<'_>) -> bool {
        let mut changed = false;
        while self.complete.is_none()
            && let Poll::Ready(read) = stream.poll_data(cx)
        {
            changed = true;
            match read {
                Some(Ok(bytes)) => self.data.push(bytes),
                end => self.complete = Some(end.is_none()),
            }
        }
        changed
    }
}

/// The request, and the pump that must be polled to feed its body if that has not all arrived.
pub(super) fn split(request: http::Request<RecvStream>) -> (Request, Option<Pump>) {
    let (mut parts, mut stream) = request.into_parts();
    let mut inbox = Inbox::default();
    inbox.fill(&mut stream, &mut Context::from_waker(Waker::noop()));
    if inbox.complete == Some(true)
        && let Some(whole) = inbox.data.take_if_whole()
    {
        return (
            Request::from_parts(parts, Body::new(Full::new(whole))),
            None,
        );
    }
    inbox.window = Some(stream.flow_control().clone());
    let backlog = Backlog::default();
    backlog.set(inbox.data.len());
    parts.extensions.insert(backlog.clone());
    let shared = Arc::new((Mutex::new(inbox), backlog));
    let body = Body::new(Reader(shared.clone()));
    (
        Request::from_parts(parts, body),
        Some(Pump { stream, shared }),
    )
}

/// The inbox, and its size for the dispatcher to see.
type Shared = Arc<(Mutex<Inbox>, Backlog)>;

pub(super) struct Pump {
    stream: RecvStream,
    shared: Shared,
}

impl Pump {
    /// Ready once the body has ended.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let (inbox, backlog) = &*self.shared;
        let mut inbox = inbox.lock();
        let changed = inbox.fill(&mut self.stream, cx);
        backlog.set(inbox.data.len());
        let reader = inbox.reader.take_if(|_| changed);
        let ended = inbox.complete.is_some();
        drop(inbox);
        // A reader in the stream's own future is polled next anyway.
        if let Some(reader) = reader.filter(|reader| !reader.will_wake(cx.waker())) {
            reader.wake();
        }
        if ended {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

impl Drop for Pump {
    fn drop(&mut self) {
        let mut inbox = self.shared.0.lock();
        inbox.window = None;
        if !*inbox.complete.get_or_insert(false) {
            inbox.data = Chunks::default();
            let reader = inbox.reader.take();
            drop(inbox);
            reader.into_iter().for_each(Waker::wake);
        }
    }
}

struct Reader(Shared);

impl http_body::Body for Reader {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let (inbox, backlog) = &*self.0;
        let mut inbox = inbox.lock();
        let Some(bytes) = inbox.data.pop() else {
            return match inbox.complete {
                Some(true) => Poll::Ready(None),
                Some(false) => Poll::Ready(Some(Err(Ending::abandoned().into_status()))),
                None => {
                    register(&mut inbox.reader, cx);
                    Poll::Pending
                }
            };
        };
        backlog.set(inbox.data.len());
        if let Some(window) = &mut inbox.window {
            // It fails only on a stream that has been reset, which needs no window.
            let _ = window.release_capacity(bytes.len());
        }
        Poll::Ready(Some(Ok(Frame::data(bytes))))
    }
}
