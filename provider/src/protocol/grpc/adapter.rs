//! An HTTP request as a call.

use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use penstock_proto::wire::{self, Compression, Deframer, Framer, header};
use tonic::Status;
use tonic::metadata::MetadataMap;

use super::reply::{Answer, Extras, plain_response};
use super::source::BodySource;
use crate::call::{Deadline, Inbound, Peer, RequestHead};
use crate::dispatch::Dispatcher;

/// gRPC's way to the dispatcher.
#[derive(Clone, Debug)]
pub(crate) struct Grpc {
    pub(crate) dispatcher: Arc<Dispatcher>,
    /// For replies; `None` answers in the compression of the request.
    pub(crate) compression: Option<Compression>,
    /// Whether some handler wants the request's `Uri` among its extensions.
    pub(crate) keeps_uri: bool,
    /// Whether JSON becomes gRPC before it gets here.
    pub(crate) serves_json: bool,
}

impl Grpc {
    /// Replaces a Java name in the path with the proto name. It comes first for every request.
    pub(crate) fn canonicalize(&self, parts: &mut Parts) {
        let router = &self.dispatcher.router;
        let Some(mut path) = router.proto_path(parts.uri.path(), &parts.headers) else {
            return;
        };
        path.extend(parts.uri.query().into_iter().flat_map(|query| ["?", query]));
        let mut uri = std::mem::take(&mut parts.uri).into_parts();
        uri.path_and_query = path.try_into().ok();
        // A path that has grown too long for a `Uri` becomes one that leads nowhere.
        parts.uri = uri.try_into().unwrap_or_default();
    }

    /// Starts the call that a request with a canonical path makes.
    pub(crate) fn start<B>(&self, mut parts: Parts, body: B, peer: Peer) -> Answer
    where
        B: http_body::Body<Data = Bytes, Error = Status> + Send + Unpin + 'static,
    {
        if !is_grpc(&parts) {
            return self.not_grpc();
        }
        let extras = Extras::asked_by(&parts.headers);
        let (mut head, is_sound) = self.take_head(&mut parts, peer);
        let handle = match is_sound.and_then(|()| Compression::read(head.metadata.as_ref())) {
            Ok(received) => {
                let server = self.dispatcher.server();
                let limit = server.max_message_size;
                let deframer = Deframer::new(received, limit).with_buffers(server.buffers.clone());
                let framer = Framer::new(self.reply_compression(received, &head), limit);
                if self.keeps_uri {
                    head.extensions.insert(parts.uri);
                }
                let patience =
                    (server.request_timeout).filter(|_| parts.version < http::Version::HTTP_2);
                let source =
                    Box::new(BodySource::new(body, deframer, limit).with_patience(patience));
                (self.dispatcher).start(head, |call| Inbound::new(call, source), framer)
            }
            Err(status) => self.dispatcher.reject(&head, status),
        };
        Answer::Call { handle, extras }
    }

    /// Moves a request's headers and extensions into a head. The error is a malformed time-out.
    pub(crate) fn take_head(
        &self,
        parts: &mut Parts,
        peer: Peer,
    ) -> (RequestHead, Result<(), Status>) {
        wire::split_binary(&mut parts.headers);
        let deadline = Deadline::read(&parts.headers, parts.extensions.remove());
        let head = RequestHead {
            path: self.dispatcher.router.intern(parts.uri.path()),
            metadata: MetadataMap::from_headers(std::mem::take(&mut parts.headers)),
            extensions: std::mem::take(&mut parts.extensions),
            deadline: deadline.as_ref().ok().copied().flatten(),
            peer,
        };
        (head, deadline.map(drop))
    }

    /// Undoes [`Self::take_head`]. The deadline goes along, so time spent in layers counts.
    pub(crate) fn put_head(parts: &mut Parts, head: RequestHead) {
        (parts.headers, parts.extensions) = (head.metadata.into_headers(), head.extensions);
        if let Some(deadline) = head.deadline {
            parts.extensions.insert(deadline);
        }
    }

    /// The answer to a request in a format that is not served here.
    pub(crate) fn not_grpc(&self) -> Answer {
        let cause = match self.serves_json {
            true => "POST application/grpc over HTTP/2, or application/json to a unary method.",
            false => {
                "POST application/grpc over HTTP/2. JSON is served only by a provider that has the \
                 feature `json` and listens itself, and not through `into_layer`."
            }
        };
        Answer::ready(plain_response(
            http::StatusCode::UNSUPPORTED_MEDIA_TYPE,
            cause,
        ))
    }

    /// A caller that lists nothing can read what it writes; one that has a list is held to it.
    fn reply_compression(&self, received: Compression, head: &RequestHead) -> Compression {
        // Snappy has two forms under one name. We read both, and a caller only its own.
        let mirrored = Some(received).filter(|it| it.name() != "snappy");
        let wanted = self.compression.or(mirrored).unwrap_or_default();
        let headers = head.metadata.as_ref();
        let is_implied =
            || wanted == received && !headers.contains_key(header::GRPC_ACCEPT_ENCODING);
        match wanted == Compression::None || wanted.is_accepted_by(headers) || is_implied() {
            true => wanted,
            false => Compression::None,
        }
    }
}

pub(crate) fn is_grpc(request: &Parts) -> bool {
    const TYPES: [&str; 3] = [
        "application/grpc",
        "application/grpc+proto",
        "application/grpc+protobuf",
    ];
    let media_type = media_type(request);
    request.method == http::Method::POST
        && TYPES
            .iter()
            .any(|name| media_type.eq_ignore_ascii_case(name.as_bytes()))
}

/// A request's content type without its parameters, such as a charset.
pub(crate) fn media_type(request: &Parts) -> &[u8] {
    let value = request.headers.get(http::header::CONTENT_TYPE);
    let mut pieces = value
        .map_or(&[][..], |it| it.as_bytes())
        .split(|&byte| byte == b';');
    pieces.next().unwrap_or_default().trim_ascii()
}
