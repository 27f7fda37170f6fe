//! The receiving half of a call that has outlived its strategy.

use std::task::{Context, Poll, ready};

use penstock_proto::wire::Frame;
use penstock_proto::{Response, Status};

use super::message::Decode;
use crate::call::{Exchange, Failure, Inbound, Outbound, Outgoing, ResetOnDrop, Watchdog};

/// Keeps the call's deadline and cancellation in force. Dropping it cancels the call.
pub(crate) struct Receiver {
    pub(crate) inbound: Inbound,
    watchdog: Watchdog,
    sender: Option<ResetOnDrop>,
}

impl Receiver {
    /// The halves of an exchange. There is a sending one if the request is a stream.
    pub(crate) fn split(call: &Outgoing, exchange: Exchange) -> (Option<Outbound>, Self) {
        let halves = exchange
            .requests
            .map(|stream| Outbound::new(stream, call.watchdog()));
        let (outbound, sender) = halves.unzip();
        let receiver = Self {
            inbound: exchange.inbound,
            watchdog: call.watchdog(),
            sender,
        };
        (outbound, receiver)
    }

    /// Polls one of the reading methods of [`Inbound`].
    pub(crate) fn poll<T>(
        &mut self,
        cx: &mut Context<'_>,
        read: fn(&mut Inbound, &mut Context<'_>) -> Poll<Result<T, Failure>>,
    ) -> Poll<Result<T, Status>> {
        if !self.inbound.has_ended()
            && let Err(status) = self.watchdog.check()
        {
            self.inbound.abort(status);
        }
        let result = match read(&mut self.inbound, cx) {
            Poll::Ready(result) => result.map_err(|failure| failure.status),
            Poll::Pending => {
                let status = ready!(self.watchdog.poll(cx));
                Err(self.abort(status))
            }
        };
        if self.inbound.has_ended() {
            self.sender = None;
        }
        Poll::Ready(result)
    }

    /// Ends the call with `status`, and gives that back.
    pub(crate) fn abort(&mut self, status: Status) -> Status {
        self.inbound.abort(status.clone());
        self.sender = None;
        status
    }
}

pub(super) fn decode_response<R>(
    response: Response<Frame>,
    decode: Decode<R>,
) -> Result<Response<R>, Status> {
    let (metadata, frame, extensions) = response.into_parts();
    Ok(Response::from_parts(metadata, decode(frame)?, extensions))
}
