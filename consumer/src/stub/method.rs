//! The four shapes of call.

use std::fmt;
use std::sync::Arc;

use penstock_proto::descriptor::Shape;
use penstock_proto::settings::ConfigError;
use penstock_proto::tonic::IntoRequest;
use penstock_proto::wire::{Frame, Framer};
use penstock_proto::{Request, Response, Status, prost};

use super::message::{self, Decode, Encode};
use super::{Call, RawMessage, Receiver, ReplyStream, RequestSender, Upload};
use crate::call::{Outgoing, Target};
use crate::cluster::invoke;
use crate::consumer::Core;

/// One method, which takes messages of type `Q` and gives messages of type `R`.
///
/// Stubs are made of these, and [`Consumer::method`](crate::Consumer::method) gives one for bytes.
pub struct Method<Q, R> {
    core: Arc<Core>,
    target: Result<Target, ConfigError>,
    encode: Encode<Q>,
    decode: Decode<R>,
}

impl Method<RawMessage, RawMessage> {
    pub(crate) fn raw(core: Arc<Core>, target: Result<Target, ConfigError>) -> Self {
        Self {
            core,
            target,
            encode: RawMessage::encode,
            decode: RawMessage::decode,
        }
    }
}

impl<Q: prost::Message, R: prost::Message + Default> Method<Q, R> {
    pub(crate) fn protobuf(core: Arc<Core>, target: Result<Target, ConfigError>) -> Self {
        Self {
            core,
            target,
            encode: message::encode,
            decode: Frame::decode,
        }
    }
}

impl<Q: 'static, R: Send + 'static> Method<Q, R> {
    /// One request, one reply. The response's metadata holds both headers and trailers.
    pub fn unary(&self, request: impl IntoRequest<Q>) -> Call<Response<R>> {
        let (call, decode) = (
            self.whole(Shape::Unary, request.into_request()),
            self.decode,
        );
        Call::new(self.core.clone(), async move {
            let response = invoke(&mut call?).await?.inbound.take_response()?;
            super::receiver::decode_response(response, decode)
        })
    }

    /// One request, a stream of replies. Resolves when the provider's headers have come.
    pub fn server_streaming(&self, request: impl IntoRequest<Q>) -> Call<Response<ReplyStream<R>>> {
        let call = self.whole(Shape::ServerStreaming, request.into_request());
        let decode = self.decode;
        Call::new(self.core.clone(), async move {
            let mut call = call?;
            let exchange = invoke(&mut call).await?;
            let response = exchange
                .inbound
                .response(exchange.inbound.headers.clone(), ());
            let (_, receiver) = Receiver::split(&call, exchange);
            Ok(response.map(|()| ReplyStream::new(receiver, decode)))
        })
    }

    /// A stream of requests, one reply. `request` is `()`, or a `Request<()>` with metadata.
    pub fn client_streaming(&self, request: impl IntoRequest<()>) -> Call<Upload<Q, R>> {
        self.open(Shape::ClientStreaming, request.into_request(), Upload::new)
    }

    /// Streams both ways. `request` is `()`, or a `Request<()>` with metadata.
    pub fn bidi_streaming(
        &self,
        request: impl IntoRequest<()>,
    ) -> Call<(RequestSender<Q>, ReplyStream<R>)> {
        let pair = |requests, replies| (requests, replies);
        self.open(Shape::BidiStreaming, request.into_request(), pair)
    }

    fn begin(&self, shape: Shape, request: Request<()>) -> Result<(Outgoing, Framer), Status> {
        let mut call = Outgoing::new(self.core.clone(), self.target.clone(), Some(shape), request)?;
        let framer = call.framer();
        Ok((call, framer))
    }

    /// A call whose request is one message.
    fn whole(&self, shape: Shape, request: Request<Q>) -> Result<Outgoing, Status> {
        let (metadata, extensions, message) = request.into_parts();
        let (mut call, framer) =
            self.begin(shape, Request::from_parts(metadata, extensions, ()))?;
        call.body = Some((self.encode)(message, framer)?);
        Ok(call)
    }

    /// A call whose request is a stream. It resolves without waiting for the provider's headers,
    /// which many send only after a first message.
    fn open<T: Send + 'static>(
        &self,
        shape: Shape,
        request: Request<()>,
        join: fn(RequestSender<Q>, ReplyStream<R>) -> T,
    ) -> Call<T> {
        let (call, encode, decode) = (self.begin(shape, request), self.encode, self.decode);
        Call::new(self.core.clone(), async move {
            let (mut call, framer) = call?;
            let exchange = invoke(&mut call).await?;
            let (outbound, receiver) = Receiver::split(&call, exchange);
            let outbound = outbound.expect("a request with no body is left open");
            let requests = RequestSender::new(outbound, framer, encode);
            Ok(join(requests, ReplyStream::new(receiver, decode)))
        })
    }
}

impl<Q, R> Clone for Method<Q, R> {
    fn clone(&self) -> Self {
        Self {
            core: self.core.clone(),
            target: self.target.clone(),
            ..*self
        }
    }
}

impl<Q, R> fmt::Debug for Method<Q, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.target.as_ref().map(|target| &target.route.path);
        f.debug_tuple("Method").field(&path).finish()
    }
}
