//! The I/O task's hold on a call: it carries the response, and cancels the call if it is dropped.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use http_body::Frame;
use penstock_proto::wire::{Compression, Load, header};
use tokio::time::Sleep;
use tonic::body::Body;
use tonic::{Code, Status};

use super::in_flight::Entry;
use super::limits::Footprint;
use super::{Export, Response};
use crate::call::{Call, Ending, Head};

pub(super) struct Reply {
    call: Arc<Call>,
    _deadline: Option<Pin<Box<Sleep>>>,
    _entry: Option<Arc<Entry>>,
    /// Of a request stream, which goes on arriving while its call waits.
    footprint: Option<Footprint>,
    /// The export whose share of the connection's streams this call counts against.
    share: Option<usize>,
    reports_load: bool,
    ended: bool,
}

impl Reply {
    pub(super) fn new(call: Arc<Call>, reports_load: bool) -> Self {
        Self {
            _deadline: abort_at_deadline(&call),
            call,
            _entry: None,
            footprint: None,
            share: None,
            reports_load,
            ended: false,
        }
    }

    /// Keeps the call listed, and counts its stream against its service, until the reply has gone.
    pub(super) fn enter(&mut self, entry: Arc<Entry>, export: &Export) -> Result<(), Ending> {
        self._entry = Some(entry);
        if let Some(shares) = self.call.peer.shares() {
            shares.take(export.index)?;
            self.share = Some(export.index);
        }
        Ok(())
    }

    /// Charges what arrives from now until the call begins to its service's budget.
    pub(super) fn meter(&mut self, footprint: Footprint) {
        self.footprint = Some(footprint);
    }

    pub(super) fn call(&self) -> &Arc<Call> {
        &self.call
    }

    pub(super) fn poll_head(&self, cx: &mut Context<'_>) -> Poll<Head> {
        if let Some(Err(ending)) = self.footprint.as_ref().map(|it| self.call.hold(it.bytes())) {
            self.call.abort(ending);
        }
        self.call.poll_head(cx)
    }

    pub(super) fn into_response(mut self, head: Head) -> Response {
        match head {
            Head::Headers(headers) => response(headers, Body::new(self)),
            Head::TrailersOnly(ending) => response(self.trailers(ending), Body::empty()),
        }
    }

    fn trailers(&mut self, ending: Ending) -> HeaderMap {
        self.ended = true;
        let unimplemented = ending.code() == Code::Unimplemented;
        let mut trailers = ending.into_trailers();
        if let Err(status) = self.call.check_size(&trailers) {
            trailers = Ending::from(status).into_trailers();
        }
        if unimplemented {
            // It may be the request's compression that is lacking.
            let accepted = HeaderValue::from_static(Compression::ACCEPTED);
            trailers.insert(header::GRPC_ACCEPT_ENCODING, accepted);
        }
        let route = self.call.route.as_ref().filter(|_| self.reports_load);
        if let Some(pool) = route.and_then(|route| route.pool.as_ref()) {
            let stats = pool.stats();
            let load = Load::new(stats.active, stats.queued, stats.max_threads);
            trailers.insert(header::LOAD, load.to_header());
        }
        trailers
    }
}

pub(super) fn response(mut headers: HeaderMap, body: Body) -> Response {
    headers.reserve(1);
    headers.insert(http::header::CONTENT_TYPE, header::APPLICATION_GRPC);
    let mut response = Response::new(body);
    *response.headers_mut() = headers;
    response
}

impl http_body::Body for Reply {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        if self.ended {
            return Poll::Ready(None);
        }
        Poll::Ready(Some(Ok(match ready!(self.call.poll_body(cx)) {
            Ok(bytes) => Frame::data(bytes),
            Err(ending) => Frame::trailers(self.trailers(ending)),
        })))
    }

    fn is_end_stream(&self) -> bool {
        self.ended
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if !self.ended && !self.call.is_over() {
            // A caller that gives up at its deadline often gets here before our own timer.
            self.call.abort(match self.call.is_overdue() {
                true => Ending::expired(),
                false => Ending::abandoned(),
            });
        }
        if let Some((shares, export)) = self.call.peer.shares().zip(self.share) {
            shares.give_back(export);
        }
    }
}

/// Sets a timer whose waker is the call itself. So the deadline holds even while the transport,
/// held up by a reader that has stopped, is not polling the response.
fn abort_at_deadline(call: &Arc<Call>) -> Option<Pin<Box<Sleep>>> {
    let mut timer = Box::pin(tokio::time::sleep_until(call.scope.deadline()?.into()));
    let waker = Waker::from(call.clone());
    // There is only this one poll, so it must not be turned away for the task's spent budget.
    let mut unconstrained = tokio::task::coop::unconstrained(timer.as_mut());
    let polled = Pin::new(&mut unconstrained).poll(&mut Context::from_waker(&waker));
    if polled.is_ready() {
        waker.wake();
    }
    Some(timer)
}

impl Wake for Call {
    fn wake(self: Arc<Self>) {
        self.abort(Ending::expired());
    }
}
