//! Turns JSON and gRPC-Web requests into gRPC, so that all HTTP calls take one path from here on.

use bytes::Bytes;
use http::request::Parts;
use tonic::Status;
#[cfg(any(feature = "json", feature = "web"))]
use tonic::body::Body;

#[cfg(feature = "json")]
use super::json::Json;
#[cfg(feature = "web")]
use super::web::Web;
use crate::call::Peer;
use crate::protocol::grpc::{Answer, media_type};
use crate::protocol::tower::Stack;

pub(crate) struct Gateway {
    stack: Stack,
    #[cfg(feature = "json")]
    json: std::sync::Arc<Json>,
    #[cfg(feature = "web")]
    web: Web,
}

impl Gateway {
    pub(crate) fn new(stack: Stack, #[cfg(feature = "json")] json: std::sync::Arc<Json>) -> Self {
        Self {
            #[cfg(feature = "json")]
            json,
            #[cfg(feature = "web")]
            web: Web::new(stack.clone()),
            stack,
        }
    }

    pub(super) fn call<B>(&self, mut parts: Parts, body: B, peer: Peer) -> Answer
    where
        B: http_body::Body<Data = Bytes, Error = Status> + Send + Unpin + 'static,
    {
        self.stack.grpc.canonicalize(&mut parts);
        let sent = media_type(&parts);
        #[cfg(feature = "json")]
        if has_type(sent, "application/json") {
            let request = http::Request::from_parts(parts, Body::new(body));
            return Answer::Pending(Box::pin(self.json.clone().call(
                request,
                peer,
                self.stack.clone(),
            )));
        }
        #[cfg(feature = "web")]
        if has_type(sent, "application/grpc-web") {
            return self.web.call(parts, Body::new(body), peer);
        }
        // HTTP/1.1 would lose the trailers, and a failed call would look complete.
        if parts.version != http::Version::HTTP_2 && has_type(sent, "application/grpc") {
            return self.stack.grpc.not_grpc();
        }
        self.stack.call(parts, body, peer)
    }
}

fn has_type(media_type: &[u8], prefix: &str) -> bool {
    let start = media_type.get(..prefix.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}
