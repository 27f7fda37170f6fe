//! Everything that each attempt of a call needs.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use h2::SendStream;
use http::header::{CONTENT_TYPE, TE, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;
use penstock_proto::descriptor::{MethodInfo, Shape};
use penstock_proto::settings::ConfigError;
use penstock_proto::wire::header::{
    APPLICATION_GRPC, GRPC_ACCEPT_ENCODING, GRPC_TIMEOUT, LOAD, strip_reserved,
};
use penstock_proto::wire::{Compression, Framer, format_timeout, parse_timeout};
use penstock_proto::{CallScope, Request, Status};

use super::{CallOptions, Failure, Inbound, Watchdog};
use crate::config::header_value;
use crate::consumer::Core;
use crate::directory::{Route, Ticket};

/// `grpc-timeout` is rounded down to this, so that it repeats and HPACK sends it as one byte.
pub(super) const TIMEOUT_STEP: Duration = Duration::from_millis(1);
const TAG: HeaderName = HeaderName::from_static("dubbo.tag");
const AGENT: &str = concat!("penstock/", env!("CARGO_PKG_VERSION"));

/// A method to call, and what its `.proto` says if that is known.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) route: Arc<Route>,
    pub(crate) info: Option<&'static MethodInfo>,
}

pub(crate) struct Outgoing {
    pub(crate) core: Arc<Core>,
    pub(crate) route: Arc<Route>,
    /// Unknown for a tonic client's call to a service that was not declared.
    pub(crate) shape: Option<Shape>,
    pub(crate) idempotent: bool,
    /// The caller's metadata, and the headers that only some calls have.
    pub(crate) headers: HeaderMap,
    /// The framed request, if it is one message and so can be sent again.
    pub(crate) body: Option<Bytes>,
    pub(crate) options: CallOptions,
    pub(crate) started: Instant,
    pub(crate) deadline: Option<Instant>,
    pub(super) scope: Option<CallScope>,
    /// What holds the call up before it is sent, for the message of a time-out.
    pub(crate) waiting_for: Mutex<Option<&'static str>>,
}

/// An attempt that is under way, or has succeeded.
pub(crate) struct Exchange {
    /// Left open if the request is a stream.
    pub(crate) requests: Option<SendStream<Bytes>>,
    pub(crate) inbound: Inbound,
}

impl Outgoing {
    /// Call this on the caller's thread, which is where the scope to inherit is.
    pub(crate) fn new(
        core: Arc<Core>,
        target: Result<Target, ConfigError>,
        shape: Option<Shape>,
        mut request: Request<()>,
    ) -> Result<Self, Status> {
        let started = Instant::now();
        let Target { route, info } =
            target.map_err(|e| Status::failed_precondition(e.to_string()))?;
        route.counters.calls.increment();
        for interceptor in &core.interceptors {
            interceptor(route.path.path(), &mut request)?;
        }
        let (metadata, mut extensions, ()) = request.into_parts();
        let mut options = extensions.remove::<CallOptions>().unwrap_or_default();
        let mut headers = metadata.into_headers();
        strip_reserved(&mut headers);
        let timeout = headers.remove(GRPC_TIMEOUT);
        options.timeout = options.timeout.or(timeout.as_ref().and_then(parse_timeout));
        if let Some(tag) = &options.tag {
            let tag =
                header_value("tag", tag).map_err(|e| Status::invalid_argument(e.to_string()))?;
            headers.insert(TAG, tag);
        } else if let Some(tag) = &route.policy.tag {
            headers.entry(TAG).or_insert_with(|| tag.clone());
        }
        for (name, value) in &route.service.headers {
            headers.insert(name, value.clone());
        }
        let scope = CallScope::current();
        if let Some(trace) = scope.as_ref().and_then(CallScope::trace) {
            trace.write(&mut headers);
        }
        Ok(Self {
            shape: shape.or(info.map(MethodInfo::shape)),
            idempotent: route
                .policy
                .is_idempotent(info.is_some_and(MethodInfo::is_idempotent)),
            headers,
            body: None,
            options,
            started,
            deadline: None,
            scope,
            waiting_for: Mutex::new(None),
            core,
            route,
        })
    }

    /// What frames the request's messages. The headers then name its compression.
    pub(crate) fn framer(&mut self) -> Framer {
        let compression = self
            .options
            .compression
            .unwrap_or(self.route.policy.compression);
        compression.write(&mut self.headers);
        Framer::new(compression, self.core.config.message_limit())
    }

    pub(crate) fn tag(&self) -> Option<&[u8]> {
        self.headers
            .get(TAG)
            .map(HeaderValue::as_bytes)
            .filter(|tag| !tag.is_empty())
    }

    /// Sets the deadline, given the time-out that providers have `published`.
    pub(crate) fn set_deadline(&mut self, published: Option<Duration>) {
        let timeout = (self.options.timeout).or(self.route.policy.timeout(self.shape, published));
        let own = timeout.and_then(|timeout| self.started.checked_add(timeout));
        let inherited = self.scope.as_ref().and_then(CallScope::deadline);
        self.deadline = own.into_iter().chain(inherited).min();
    }

    /// The same call starting now, free of the one that it was made for.
    pub(crate) fn detached(&self) -> Self {
        Self {
            core: self.core.clone(),
            route: self.route.clone(),
            headers: self.headers.clone(),
            body: self.body.clone(),
            options: self.options.clone(),
            started: Instant::now(),
            scope: None,
            waiting_for: Mutex::new(None),
            ..*self
        }
    }

    pub(crate) fn watchdog(&self) -> Watchdog {
        Watchdog::new(self)
    }

    /// Sends the request. `None` means that the provider's connection had just gone.
    pub(crate) fn send(&self, mut ticket: Ticket) -> Result<Option<Exchange>, Failure> {
        let mut head = http::Request::new(());
        *head.method_mut() = http::Method::POST;
        *head.version_mut() = http::Version::HTTP_2;
        *head.uri_mut() = ticket.candidate.uri().clone();
        *head.headers_mut() = self.attempt_headers();
        let opened = ticket.candidate.peer().open(&mut ticket.slot, head);
        let unsendable = |error| Status::internal(format!("cannot send the request: {error}"));
        let Some(mut stream) = opened.map_err(unsendable)? else {
            return Ok(None);
        };
        self.route.counters.attempts.increment();
        if let Some(body) = &self.body {
            // Fails only if the stream has ended already, and then the response says how.
            let _ = stream.requests.send_data(body.clone(), true);
        }
        Ok(Some(Exchange {
            requests: self.body.is_none().then_some(stream.requests),
            inbound: Inbound::new(self, ticket, stream.response, stream.heard),
        }))
    }

    fn attempt_headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(6 + self.headers.len());
        if let Some(deadline) = self.deadline {
            let left = deadline.saturating_duration_since(Instant::now());
            let excess = u128::from(left.subsec_nanos()) % TIMEOUT_STEP.as_nanos();
            let rounded = left - Duration::from_nanos(excess as u64);
            headers.insert(
                GRPC_TIMEOUT,
                format_timeout(if rounded.is_zero() { left } else { rounded }),
            );
        }
        headers.insert(CONTENT_TYPE, APPLICATION_GRPC);
        headers.insert(TE, const { HeaderValue::from_static("trailers") });
        headers.insert(
            GRPC_ACCEPT_ENCODING,
            const { HeaderValue::from_static(Compression::ACCEPTED) },
        );
        headers.insert(LOAD, const { HeaderValue::from_static("1") });
        if !self.headers.contains_key(USER_AGENT) {
            headers.insert(USER_AGENT, const { HeaderValue::from_static(AGENT) });
        }
        for (name, value) in &self.headers {
            headers.append(name, value.clone());
        }
        headers
    }
}

impl Exchange {
    /// Waits until the attempt is past the point where it could be made again: its end if it
    /// `is_unary`, its headers if only its reply streams, and at once if its request does.
    pub(crate) async fn settle(&mut self, is_unary: bool) -> Result<(), Failure> {
        poll_fn(|cx| match (is_unary, &self.requests) {
            (true, _) => self.inbound.poll_only(cx),
            (false, None) => self.inbound.poll_headers(cx),
            (false, Some(_)) => Poll::Ready(Ok(())),
        })
        .await
    }
}
