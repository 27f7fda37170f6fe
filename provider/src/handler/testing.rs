//! Calling handlers from tests, with no provider and no network.
//!
//! A unary handler needs nothing from here: give it a `Request::new(message)`.
//!
//! ```
//! use penstock_provider::testing::TestCall;
//! use penstock_provider::{ReplySender, Request, RequestStream, Status};
//!
//! fn double(request: Request<RequestStream<u32>>, replies: ReplySender<u32>) -> Result<(), Status> {
//!     request.into_inner().try_for_each(|number| replies.send(number? * 2))
//! }
//!
//! let call = TestCall::new();
//! double(call.stream([1, 2]), call.sender())?;
//! assert_eq!(call.take_replies::<u32>(), [2, 4]);
//! # Ok::<(), Status>(())
//! ```

use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use http_body_util::{BodyExt, Full};
use penstock_proto::CallScope;
use penstock_proto::wire::{Compression, Deframer, Framer};
use prost::Message;
use tonic::body::Body;
use tonic::metadata::MetadataMap;
use tonic::{Request, Status};

use super::{AsyncReplySender, CallContext, ReplySender, RequestStream};
use crate::call::{Call, Ending, Inbound};
use crate::peer::{Connection, Peer};

/// One call, built by hand. Its streams and senders convert to the async kinds with `into`.
#[derive(Debug)]
pub struct TestCall(Arc<Call>);

impl TestCall {
    /// A call with no deadline and no peer.
    pub fn new() -> Self {
        Self::with(Peer::default(), CallScope::new())
    }

    /// Gives the call a deadline, which handlers can read. Only [`Self::cancel`] cancels it.
    pub fn timeout(self, timeout: Duration) -> Self {
        let deadline = Instant::now().checked_add(timeout);
        Self::with(
            self.0.peer.clone(),
            CallScope::new().with_deadline(deadline),
        )
    }

    /// Gives the call a peer.
    pub fn remote_addr(self, address: SocketAddr) -> Self {
        let peer = Peer::new(Connection {
            remote_addr: Some(address),
            ..Connection::default()
        });
        Self::with(peer, self.0.scope.clone())
    }

    /// The call's context.
    pub fn context(&self) -> CallContext {
        CallContext(self.0.clone())
    }

    /// A request that carries the call's context.
    pub fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.extensions_mut().insert(self.context());
        request.extensions_mut().insert(self.0.peer.clone());
        request
    }

    /// A request stream that gives these messages and ends.
    pub fn stream<T: Message>(
        &self,
        messages: impl IntoIterator<Item = T>,
    ) -> Request<RequestStream<T>> {
        self.stream_of(Body::new(framed(messages)))
    }

    /// A request stream that gives these messages and then fails, as when the caller leaves.
    pub fn aborted_stream<T: Message>(
        &self,
        messages: impl IntoIterator<Item = T>,
    ) -> Request<RequestStream<T>> {
        let failure = std::future::ready(Some(Err(Status::cancelled(""))));
        let body = framed(messages).map_err(|never| match never {});
        self.stream_of(Body::new(body.with_trailers(failure)))
    }

    /// A sender that never waits, and collects for [`Self::take_replies`].
    pub fn sender<T>(&self) -> ReplySender<T> {
        AsyncReplySender::new(self.0.clone(), framer()).into()
    }

    /// The replies sent since the last time.
    ///
    /// # Panics
    /// If they are not of this type.
    pub fn take_replies<T: Message + Default>(&self) -> Vec<T> {
        let mut cx = Context::from_waker(Waker::noop());
        let mut deframer = deframer();
        let mut replies = Vec::new();
        while let Poll::Ready(Ok(bytes)) = self.0.poll_body(&mut cx) {
            deframer.push(bytes);
            while let Some(frame) = deframer.next_frame().expect("framed by the sender") {
                replies.push(frame.decode().expect("a reply of the type asked for"));
            }
        }
        replies
    }

    /// The trailers that the handler has added.
    pub fn trailers(&self) -> MetadataMap {
        MetadataMap::from_headers(self.0.with_trailers(|trailers| trailers.clone()))
    }

    /// Acts as a caller that leaves: the token fires, and streams and senders fail.
    pub fn cancel(&self) {
        self.0.abort(Ending::abandoned());
    }

    fn with(peer: Peer, scope: CallScope) -> Self {
        let span = tracing::Span::none();
        Self(Call::new(None, http::Uri::default(), peer, scope, span))
    }

    fn stream_of<T>(&self, body: Body) -> Request<RequestStream<T>> {
        let inbound = Inbound::new(self.0.clone(), body, deframer());
        self.request(super::AsyncRequestStream::new(inbound).into())
    }
}

impl Default for TestCall {
    fn default() -> Self {
        Self::new()
    }
}

fn framer() -> Framer {
    Framer::new(Compression::None, usize::MAX)
}

fn deframer() -> Deframer {
    Deframer::new(Compression::None, usize::MAX)
}

fn framed<T: Message>(messages: impl IntoIterator<Item = T>) -> Full<bytes::Bytes> {
    let mut bytes = BytesMut::new();
    for message in messages {
        let framed = framer().encode(&message, &mut bytes);
        framed.expect("a message under 2 GiB");
    }
    Full::new(bytes.freeze())
}

#[cfg(test)]
mod tests {
    use tonic::Code;

    use super::*;

    #[test]
    fn an_aborted_stream_ends_in_an_error() {
        let mut stream = TestCall::new().aborted_stream([7u32]).into_inner();
        assert_eq!(stream.next().unwrap().unwrap(), 7);
        assert_eq!(stream.next().unwrap().unwrap_err().code(), Code::Cancelled);
        assert!(stream.next().is_none());
    }

    #[test]
    fn a_handler_sees_the_context_and_its_cancellation() {
        let address = "127.0.0.1:7".parse().unwrap();
        let call = TestCall::new()
            .timeout(Duration::from_secs(600))
            .remote_addr(address);
        let context = CallContext::of(&call.request(()));
        assert!(context.remaining().unwrap() > Duration::ZERO);
        assert_eq!(context.peer().remote_addr(), Some(address));
        call.cancel();
        assert!(context.is_cancelled());
        assert_eq!(
            call.sender().send(1u32).unwrap_err().code(),
            Code::Cancelled
        );
    }
}
