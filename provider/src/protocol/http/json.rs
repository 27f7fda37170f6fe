//! Unary calls as `POST /package.Service/Method` with JSON, as Dubbo's Triple offers them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body::Body as _;
use http_body_util::{BodyExt, Full};
use penstock_proto::dynamic;
use penstock_proto::settings::ConfigError;
use penstock_proto::wire::{self, header};
use prost_reflect::MethodDescriptor;
use serde_json::json;
use tonic::body::Body;
use tonic::{Code, Status};

use super::transcode::{JsonBody, to_json, too_large, unframe};
use crate::call::{BufferedBytes, Peer};
use crate::config::ServerPlan;
use crate::handler::Service;
use crate::protocol::grpc::{Request, Response};
use crate::protocol::tower::Stack;

/// Dubbo's time-out for requests that are not gRPC, in milliseconds.
const TRIPLE_TIMEOUT: &str = "tri-service-timeout";

pub(crate) struct Json {
    /// Each service's name and descriptor set.
    services: Vec<(String, Bytes)>,
    /// By path. Linking the descriptors takes megabytes, so it waits for a call that needs them.
    methods: OnceLock<Result<HashMap<String, MethodDescriptor>, ConfigError>>,
    max_message_size: usize,
}

/// A call that failed, and the HTTP status that says so.
struct Failure(StatusCode, Status);

impl Json {
    pub(crate) fn new<'a>(services: impl Iterator<Item = &'a Service>, plan: &ServerPlan) -> Self {
        let described = |it: &Service| (it.name().to_owned(), it.descriptor_set.clone());
        Self {
            services: services.map(described).collect(),
            methods: OnceLock::new(),
            max_message_size: plan.max_message_size,
        }
    }

    /// Links the descriptors now, to find any mistake in them.
    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        self.methods().map(drop).map_err(Clone::clone)
    }

    pub(in crate::protocol) fn find(
        &self,
        path: &str,
    ) -> Result<Option<&MethodDescriptor>, Status> {
        let methods = self
            .methods()
            .map_err(|it| Status::internal(it.to_string()))?;
        Ok(methods.get(path))
    }

    fn methods(&self) -> Result<&HashMap<String, MethodDescriptor>, &ConfigError> {
        let link = || {
            let pools = dynamic::pools(self.services.iter().map(|(_, set)| set));
            let mut methods = HashMap::new();
            for (name, set) in &self.services {
                let pool = pools[set].as_ref().map_err(|error| {
                    ConfigError::new(format!("its descriptor set is unusable: {error}"))
                        .at(format_args!("service {name}"))
                })?;
                let described = pool.get_service_by_name(name);
                for method in described.iter().flat_map(|service| service.methods()) {
                    methods.insert(format!("/{name}/{}", method.name()), method);
                }
            }
            Ok(methods)
        };
        self.methods.get_or_init(link).as_ref()
    }

    pub(super) async fn call(
        self: Arc<Self>,
        request: Request,
        peer: Peer,
        stack: Stack,
    ) -> Result<Response, Infallible> {
        let mut headers = HeaderMap::new();
        let method = self.find(request.uri().path()).unwrap_or_default();
        let (status, body) = match self
            .exchange(request, peer.clone(), stack, &mut headers)
            .await
        {
            Ok(reply) => (StatusCode::OK, reply),
            Err(Failure(http, status)) => {
                let code = wire::code_name(status.code());
                let (number, message) = (http.as_str(), status.message());
                let mut error = json!({ "status": number, "code": code, "message": message });
                let details = |method: &MethodDescriptor| {
                    dynamic::Json::details(method.parent_pool(), status.details())
                };
                if let Some(details) = method.and_then(details) {
                    error["details"] = json!(details);
                }
                (http, error.to_string())
            }
        };
        let refusal = wire::Refusal::read(&headers);
        header::strip_reserved(&mut headers);
        refusal.inspect(|refusal| refusal.write(&mut headers));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        // The text is a copy, which must count in place of the reply.
        let mut body = Bytes::from(body);
        if let Some(account) = peer.unsent() {
            body = account.replace(body);
        }
        let mut response = Response::new(Body::new(Full::new(body)));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }

    /// Makes the call, and leaves its headers and trailers in `metadata`.
    async fn exchange(
        &self,
        request: Request,
        peer: Peer,
        stack: Stack,
        metadata: &mut HeaderMap,
    ) -> Result<String, Failure> {
        let limit = self.max_message_size;
        let method = self.method(&request);
        let (mut parts, body) = request.into_parts();
        let accepted = method.and_then(|method| {
            if body.size_hint().lower() > limit as u64 {
                return Err(Failure(StatusCode::PAYLOAD_TOO_LARGE, too_large(limit)));
            }
            to_grpc_headers(&mut parts.headers)?;
            Ok(method)
        });
        let method = accepted.inspect_err(|Failure(_, status)| {
            // So that it is counted and logged.
            let (head, _) = stack.grpc.take_head(&mut parts, peer.clone());
            stack.grpc.dispatcher.reject(&head, status.clone());
        })?;
        let buffered = BufferedBytes::default();
        parts.extensions.insert(buffered.clone());
        let body = JsonBody::new(method.clone(), limit, body, buffered);
        let is_too_large = body.is_too_large.clone();

        let Ok(response) = stack.call(parts, body, peer).into_future().await;
        let (head, body) = response.into_parts();
        let body = body.collect().await?;
        *metadata = head.headers;
        metadata.extend(body.trailers().cloned().unwrap_or_default());
        match wire::read_status(metadata) {
            Some(status) if status.code() == Code::Ok => {
                Ok(to_json(method, unframe(body.to_bytes())?)?)
            }
            Some(status) if is_too_large.load(Ordering::Relaxed) => {
                Err(Failure(StatusCode::PAYLOAD_TOO_LARGE, status))
            }
            Some(status) => Err(status.into()),
            // A layer has answered in plain HTTP.
            None if !head.status.is_success() => Err(Failure(
                head.status,
                Status::unknown(head.status.to_string()),
            )),
            None => Err(Status::internal("the response has no status").into()),
        }
    }

    fn method(&self, request: &Request) -> Result<&MethodDescriptor, Failure> {
        let refuse = |http, cause: &str| Failure(http, Status::unimplemented(cause));
        let path = request.uri().path();
        let method = self.find(path)?.ok_or_else(|| {
            let cause = format!("no method is known at {path}; the form is /package.Service/Method, and a tonic service needs its descriptors");
            refuse(StatusCode::NOT_FOUND, &cause)
        })?;
        if request.method() != http::Method::POST {
            Err(refuse(StatusCode::METHOD_NOT_ALLOWED, "use POST"))
        } else if request
            .headers()
            .get(CONTENT_ENCODING)
            .is_some_and(|it| it != "identity")
        {
            Err(refuse(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send JSON without a content-encoding",
            ))
        } else if method.is_client_streaming() || method.is_server_streaming() {
            Err(refuse(
                StatusCode::NOT_IMPLEMENTED,
                "only unary methods take JSON; use gRPC",
            ))
        } else {
            Ok(method)
        }
    }
}

fn to_grpc_headers(headers: &mut HeaderMap) -> Result<(), Status> {
    header::strip_reserved(headers);
    headers.insert(CONTENT_TYPE, header::APPLICATION_GRPC);
    if let Some(value) = headers.get(TRIPLE_TIMEOUT) {
        let millis = value.to_str().ok().and_then(|text| text.parse().ok());
        let millis = millis.ok_or_else(|| {
            Status::invalid_argument(format!("{TRIPLE_TIMEOUT} {value:?} is not milliseconds"))
        })?;
        let timeout = wire::format_timeout(Duration::from_millis(millis));
        headers.insert(header::GRPC_TIMEOUT, timeout);
    }
    Ok(())
}

/// Triple's mapping.
impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let http = match status.code() {
            Code::Ok => 200,
            Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => 400,
            Code::Unauthenticated => 401,
            Code::PermissionDenied => 403,
            Code::NotFound => 404,
            Code::AlreadyExists | Code::Aborted => 409,
            Code::ResourceExhausted => 429,
            Code::Cancelled => 499,
            Code::Unknown | Code::Internal | Code::DataLoss => 500,
            Code::Unimplemented => 501,
            Code::Unavailable => 503,
            Code::DeadlineExceeded => 504,
        };
        Self(StatusCode::from_u16(http).expect("three digits"), status)
    }
}
