//! A request as a call.

use std::pin::Pin;
use std::task::{Context, Poll};

use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use penstock_proto::wire::dubbo::{Kind, Packet, Requests};
use penstock_proto::wire::{Compression, Frame, Framer, header};
use tonic::Status;
use tonic::metadata::MetadataMap;

use super::answer::Expectation;
#[cfg(feature = "json")]
use super::generic::Transcoder;
use super::outcome::{Failed, Outcome, Pending};
use super::server::Dubbo;
use super::target::Target;
use crate::call::{Deadline, Inbound, Peer, RequestHead};
use crate::executor::Unserved;
use crate::protocol::grpc::{Cause, Grpc};

/// A call that has started. Dropping it cancels it.
pub(super) struct Started {
    /// Taken with the outcome.
    expectation: Option<Expectation>,
    pending: Pending,
}

impl Future for Started {
    type Output = (Expectation, Outcome);

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let outcome = std::task::ready!(self.pending.poll(cx));
        Poll::Ready((self.expectation.take().expect("it ends once"), outcome))
    }
}

impl Dubbo {
    /// Starts the call that a packet asks for, or gives an outcome that needs none.
    #[allow(clippy::result_large_err, reason = "the call is larger still")]
    pub(super) fn start(
        &self,
        packet: Packet,
        peer: &Peer,
        requests: &mut Requests<Target>,
    ) -> Result<Started, (Expectation, Outcome)> {
        let (dispatcher, serialization) = (self.dispatcher(), packet.header.serialization());
        let mut expectation = Expectation::of(packet.header);
        let resolve = |head| Target::new(head, serialization, &dispatcher.router);
        let (target, message) = match requests.read(packet, resolve) {
            Ok(request) => request,
            Err(status) => {
                dispatcher.unrouted.outcomes.count(status.code());
                return Err((expectation, unserved(status)));
            }
        };
        expectation.takes_attachments = target.takes_attachments;
        expectation.is_generic = matches!(target.kind, Kind::Generic(_));
        if target.is_echo {
            let result = message.into_bytes().map_err(Into::into);
            let metadata = HeaderMap::new();
            return Err((expectation, Outcome { result, metadata }));
        }

        let message = target.fit.map(|()| message);
        #[cfg(feature = "json")]
        let message = match &target.kind {
            Kind::Generic(mode) if !target.is_java => message.and_then(|body| {
                let Some(method) = self.json.find(&target.path)? else {
                    return Ok(body);
                };
                let transcoder = expectation.transcoder.insert(Transcoder::new(method, mode));
                transcoder.request(body, self.max_message_size)
            }),
            _ => message,
        };
        let head = RequestHead {
            path: target.path,
            deadline: target.timeout.and_then(Deadline::after),
            metadata: MetadataMap::from_headers(target.metadata),
            extensions: Default::default(),
            peer: peer.clone(),
        };
        expectation.deadline = head.deadline.map(|deadline| deadline.at);
        let pending = match message {
            Err(status) => self.reject(&head, status),
            Ok(message) if self.stack.has_layers() => self.cross_layers(head, message),
            Ok(message) => {
                let framer = Framer::new(Compression::None, self.max_message_size);
                let handle = dispatcher.start(head, |call| Inbound::whole(call, message), framer);
                Pending::call(handle, target.reports_load)
            }
        };
        let expectation = Some(expectation);
        Ok(Started {
            expectation,
            pending,
        })
    }

    fn reject(&self, head: &RequestHead, status: Status) -> Pending {
        Pending::call(
            self.dispatcher().reject(head, Unserved::mark(status)),
            false,
        )
    }

    /// Layers see the call as gRPC, as they do those in JSON.
    fn cross_layers(&self, head: RequestHead, message: Frame) -> Pending {
        let uri = head.path.parse::<http::Uri>().ok();
        let Some(uri) = uri.filter(|uri| uri.path() == &*head.path) else {
            let cause = format!("there is no method {:?}", head.path);
            return self.reject(&head, Status::unimplemented(cause));
        };
        let (mut parts, ()) = http::Request::new(()).into_parts();
        (parts.method, parts.uri, parts.version) = (http::Method::POST, uri, http::Version::HTTP_2);
        let peer = head.peer.clone();
        Grpc::put_head(&mut parts, head);
        (parts.headers).insert(http::header::CONTENT_TYPE, header::APPLICATION_GRPC);
        let body = Full::new(message.into_framed()).map_err(|never| match never {});
        let response = self.stack.call(parts, body, peer).into_future();
        Pending::response(response, self.max_message_size)
    }
}

fn unserved(status: Status) -> Outcome {
    let cause = Some(Cause::Unserved(status.code()));
    Outcome::failed(Box::new(Failed {
        failure: status.into(),
        cause,
    }))
}
