//! The provider's side of one attempt: headers, messages, status.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use h2::RecvStream;
use h2::client::ResponseFuture;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use penstock_proto::descriptor::Shape;
use penstock_proto::wire::header::{GRPC_STATUS, LOAD};
use penstock_proto::wire::{Compression, Deframer, Frame, Load};
use penstock_proto::{Response, Status, metadata::MetadataMap};

use super::outgoing::TIMEOUT_STEP;
use super::{Failure, Outgoing, ServedBy};
use crate::Candidate;
use crate::directory::{Outcome, Ticket};
use crate::transport::Heard;

pub(crate) struct Inbound {
    stage: Stage,
    /// Held until the attempt's outcome is known.
    ticket: Option<Ticket>,
    provider: Candidate,
    heard: Heard,
    deadline: Option<Instant>,
    limit: usize,
    /// Whether the request is one message.
    whole: bool,
    /// Whether the time that the call takes says something about the provider.
    timed: bool,
    has_replied: bool,
    load: Option<Load>,
    pub(crate) headers: HeaderMap,
    /// The only message of a reply that has been read to its end.
    only: Option<Frame>,
}

enum Stage {
    Headers(ResponseFuture),
    Body(RecvStream, Deframer),
    Ended(Result<HeaderMap, Failure>),
}

impl Inbound {
    pub(super) fn new(
        call: &Outgoing,
        ticket: Ticket,
        response: ResponseFuture,
        heard: Heard,
    ) -> Self {
        Self {
            stage: Stage::Headers(response),
            provider: ticket.candidate.clone(),
            ticket: Some(ticket),
            heard,
            deadline: call.deadline,
            limit: call.core.config.message_limit(),
            whole: call.body.is_some(),
            timed: call.body.is_some() && call.shape.is_none_or(|shape| shape == Shape::Unary),
            has_replied: false,
            load: None,
            headers: HeaderMap::new(),
            only: None,
        }
    }

    pub(crate) fn provider(&self) -> &Candidate {
        &self.provider
    }

    /// The trailers, once the call has succeeded.
    pub(crate) fn trailers(&mut self) -> Option<&mut HeaderMap> {
        match &mut self.stage {
            Stage::Ended(Ok(trailers)) => Some(trailers),
            _ => None,
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.stage, Stage::Ended(_))
    }

    /// Resolves when the headers have come, or the call has failed without any.
    pub(crate) fn poll_headers(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        if let Stage::Headers(response) = &mut self.stage {
            match ready!(Pin::new(response).poll(cx)) {
                Ok(response) => self.begin(response),
                Err(error) => self.end(Err(self.broken(&error))),
            }
        }
        Poll::Ready(match &self.stage {
            Stage::Ended(Err(failure)) => Err(failure.clone()),
            _ => Ok(()),
        })
    }

    /// The next message, or `None` once the call has succeeded. A failure is given again and again.
    pub(crate) fn poll_message(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<Frame>, Failure>> {
        loop {
            ready!(self.poll_headers(cx))?;
            let Stage::Body(body, deframer) = &mut self.stage else {
                return Poll::Ready(Ok(self.only.take()));
            };
            match deframer.next_frame() {
                Ok(None) => {}
                Ok(Some(frame)) => {
                    self.timed &= !std::mem::replace(&mut self.has_replied, true);
                    return Poll::Ready(Ok(Some(frame)));
                }
                Err(status) => {
                    self.end(Err(status.into()));
                    continue;
                }
            }
            let trailers = match ready!(body.poll_data(cx)) {
                Some(Ok(chunk)) => {
                    // Fails only if the stream is gone, which the next poll reports.
                    let _ = body.flow_control().release_capacity(chunk.len());
                    deframer.push(chunk);
                    self.heard.note();
                    continue;
                }
                Some(Err(error)) => Err(error),
                None => ready!(body.poll_trailers(cx)),
            };
            let whole = deframer.finish();
            let end = match trailers {
                Ok(trailers) => self.read_trailers(trailers.unwrap_or_default(), StatusCode::OK),
                Err(error) => Err(self.broken(&error)),
            };
            self.end(end.and_then(|trailers| Ok(whole.map(|()| trailers)?)));
        }
    }

    /// Reads a reply of one message to its end, and keeps the message for [`Self::poll_message`].
    pub(crate) fn poll_only(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        while !self.has_ended() || self.only.is_none() {
            match ready!(self.poll_message(cx))? {
                None => self.abort(Status::internal("the reply has no message")),
                Some(frame) if self.only.is_none() => self.only = Some(frame),
                Some(_) => self.abort(Status::internal("the reply has more than one message")),
            }
        }
        self.poll_headers(cx)
    }

    /// The response to a call that [`Self::poll_only`] has finished, with trailers as metadata too.
    pub(crate) fn take_response(&mut self) -> Result<Response<Frame>, Status> {
        let frame = self.only.take();
        let frame = frame.ok_or_else(|| Status::internal("the reply has no message"))?;
        if let Some(trailers) = self.trailers().map(std::mem::take) {
            for (name, value) in &trailers {
                self.headers.append(name, value.clone());
            }
        }
        let headers = std::mem::take(&mut self.headers);
        Ok(self.response(headers, frame))
    }

    pub(crate) fn response<T>(&self, headers: HeaderMap, message: T) -> Response<T> {
        let mut extensions = http::Extensions::new();
        extensions.insert(ServedBy(self.provider.clone()));
        Response::from_parts(MetadataMap::from_headers(headers), message, extensions)
    }

    /// Ends the call for a reason of this side's.
    pub(crate) fn abort(&mut self, status: Status) {
        self.only = None;
        self.release();
        self.stage = Stage::Ended(Err(status.into()));
    }

    fn begin(&mut self, response: http::Response<RecvStream>) {
        self.heard.note();
        let (head, body) = response.into_parts();
        if head.headers.contains_key(GRPC_STATUS) {
            let end = self.read_trailers(head.headers, head.status);
            return self.end(end);
        }
        let content_type = head.headers.get(CONTENT_TYPE);
        let is_grpc = content_type.is_some_and(|t| t.as_bytes().starts_with(b"application/grpc"));
        if head.status != StatusCode::OK || !is_grpc {
            return self.end(Err(Failure::without_status(head.status)));
        }
        match Compression::read(&head.headers) {
            Ok(compression) => {
                self.stage = Stage::Body(body, Deframer::new(compression, self.limit))
            }
            Err(status) => return self.end(Err(Status::internal(status.message()).into())),
        }
        self.headers = head.headers;
        // A stream may last for hours, and a probe needs its verdict sooner.
        if let Some(ticket) = self.ticket.as_ref().filter(|t| t.is_probe && !self.timed) {
            ticket.report(Outcome::Served, None, false);
        }
    }

    fn read_trailers(
        &mut self,
        mut trailers: HeaderMap,
        http: StatusCode,
    ) -> Result<HeaderMap, Failure> {
        self.load = trailers.remove(LOAD).as_ref().and_then(Load::parse);
        Failure::check_trailers(trailers, http)
    }

    fn broken(&self, error: &h2::Error) -> Failure {
        let address = self.provider.endpoint().address().to_string();
        let unanswered = matches!(self.stage, Stage::Headers(_));
        Failure::of_stream(error, &address, unanswered, self.whole)
    }

    fn end(&mut self, mut end: Result<HeaderMap, Failure>) {
        if self.has_replied {
            end = end.map_err(Failure::without_proof);
        }
        if end.is_err() && self.is_due() {
            end = end.map_err(Failure::at_deadline);
        }
        if let Some(ticket) = self.ticket.take() {
            let outcome = end
                .as_ref()
                .map_or_else(Failure::outcome, |_| Outcome::Served);
            ticket.report(outcome, self.load, self.timed);
        }
        self.stage = Stage::Ended(end);
    }

    /// Gives the provider back with no verdict, unless it has let a unary call time out.
    fn release(&mut self) {
        if let Some(ticket) = self.ticket.take().filter(|_| self.timed && self.is_due()) {
            ticket.report(Outcome::TimedOut, None, true);
        }
    }

    /// Whether the deadline has come, as the provider was told it.
    fn is_due(&self) -> bool {
        self.deadline
            .is_some_and(|at| Instant::now() + TIMEOUT_STEP >= at)
    }
}

impl Drop for Inbound {
    fn drop(&mut self) {
        self.release();
    }
}
