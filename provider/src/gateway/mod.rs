//! Turns JSON and gRPC-Web requests into gRPC, so that all calls take one path from here on.

#[cfg(feature = "json")]
mod json;

#[cfg(feature = "json")]
pub(crate) use json::Json;

use crate::Dispatch;
use crate::dispatch::{Request, ResponseFuture};

pub(crate) struct Gateway {
    grpc: Dispatch,
    #[cfg(feature = "json")]
    json: std::sync::Arc<Json>,
    #[cfg(feature = "web")]
    web: Dispatch,
}

impl Gateway {
    pub(crate) fn new(grpc: Dispatch, #[cfg(feature = "json")] json: Json) -> Self {
        Self {
            #[cfg(feature = "json")]
            json: json.into(),
            #[cfg(feature = "web")]
            web: Dispatch::erase(tower::Layer::layer(
                &tonic_web::GrpcWebLayer::new(),
                grpc.clone(),
            )),
            grpc,
        }
    }

    pub(crate) fn call(&self, request: Request) -> ResponseFuture {
        #[cfg(feature = "json")]
        if has_type(&request, "application/json") {
            return Box::pin(self.json.clone().call(request, self.grpc.clone()));
        }
        #[cfg(feature = "web")]
        if has_type(&request, "application/grpc-web") {
            return self.web.send(request);
        }
        self.grpc.send(request)
    }
}

#[cfg(any(feature = "json", feature = "web"))]
fn has_type(request: &Request, prefix: &str) -> bool {
    let content_type = request.headers().get(http::header::CONTENT_TYPE);
    let start = content_type.and_then(|value| value.as_bytes().get(..prefix.len()));
    start.is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}
