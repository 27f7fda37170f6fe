//! Drives one connection and all of its calls, in one task.

use std::future::poll_fn;
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::stream::{FuturesUnordered, StreamExt};
use penstock_proto::net::{Activity, Tracked};
use penstock_proto::wire::Refusal;
use penstock_proto::wire::dubbo::{Event, Header, Packet, Reader, Requests, Writer};
use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::task::coop;
use tower::BoxError;

use super::answer::Expectation;
use super::call::Started;
use super::lifetime::{Action, Lifetime};
use super::outcome::Outcome;
use super::server::{Dubbo, Held};
use super::target::Target;
use crate::call::{ConnectionInfo, Peer, RequestSize, StreamShares};
use crate::executor::{Failure, WakeBatch};
use crate::transport::{Closing, Socket};

/// The most that is read at once, onto the stack, so that an idle connection has no buffer.
const READ_SIZE: usize = 64 * 1024;
/// No request is read while this much is unsent, since small replies are under no other budget.
const HIGH_WATER: usize = 1 << 20;

impl Dubbo {
    pub(in crate::protocol) async fn serve(
        self: &Arc<Self>,
        socket: Socket,
        mut info: ConnectionInfo,
        closing: &Closing,
    ) -> Result<(), BoxError> {
        (info.is_dubbo, info.shares) = (true, Some(StreamShares::new(self.max_streams)));
        let (dubbo, closing) = (self.clone(), closing.clone());
        let served = async move {
            let mut connection = Connection::new(&dubbo, socket, Peer::new(info));
            connection.run(&closing).await
        };
        self.groups.run(served).await.ok_or("it panicked")?
    }
}

struct Connection<'a> {
    server: &'a Dubbo,
    peer: Peer,
    io: Tracked<Socket>,
    activity: Activity,
    reader: Reader,
    writer: Writer,
    calls: FuturesUnordered<Started>,
    lifetime: Lifetime,
    /// For the request that is arriving.
    held: Held,
    requests: Requests<Target>,
    /// The id of our last event.
    events: u64,
}

impl<'a> Connection<'a> {
    fn new(server: &'a Dubbo, socket: Socket, peer: Peer) -> Self {
        let activity = Activity::default();
        Self {
            server,
            peer,
            io: Tracked::new(socket, activity.clone()),
            activity,
            reader: Reader::new(server.max_message_size),
            writer: Writer::default(),
            calls: FuturesUnordered::new(),
            lifetime: Lifetime::new(server.timers, server.request_timeout, Instant::now()),
            held: Held::nothing(server),
            requests: Requests::new(server.max_message_size, server.max_header_size),
            events: 0,
        }
    }

    async fn run(&mut self, closing: &Closing) -> Result<(), BoxError> {
        let mut closing = pin!(closing.wait().fuse());
        let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
        poll_fn(|cx| {
            if closing.as_mut().poll(cx).is_ready() && self.lifetime.on_closing(Instant::now()) {
                self.send_read_only();
            }
            loop {
                if self.poll_calls(cx)?.is_ready() {
                    return Poll::Ready(Ok(()));
                }
                let Some(due_at) = self.lifetime.next() else {
                    return Poll::Pending;
                };
                // A timer that is too early is left to fire, which is cheaper than moving it often.
                if timer.is_elapsed() || timer.deadline() > due_at.into() {
                    timer.as_mut().reset(due_at.into());
                }
                // A caller that never stops sending leaves the task no budget for it.
                ready!(coop::unconstrained(timer.as_mut()).poll_unpin(cx));
                if self.activity.take() {
                    self.lifetime.on_activity(Instant::now());
                }
                match self.lifetime.take_due(Instant::now()) {
                    Some(Action::Ping) => self.send_heartbeat(),
                    Some(Action::ReadOnly) => self.send_read_only(),
                    Some(Action::Close) => return Poll::Ready(Ok(())),
                    Some(Action::Abort(cause)) => return Poll::Ready(Err(BoxError::from(cause))),
                    None => {}
                }
            }
        })
        .await?;
        self.calls.clear();
        Ok(self.io.shutdown().await?)
    }

    /// Reads requests and writes replies until neither can go on. Ready when the caller has closed.
    fn poll_calls(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        loop {
            let was_backed_up = self.writer.len() >= HIGH_WATER;
            // The calls that arrived together are admitted first, so that one wake-up serves them all.
            let read = WakeBatch::scope(|| {
                let read = if was_backed_up {
                    Poll::Pending
                } else {
                    self.poll_read(cx)
                };
                while let Poll::Ready(Some((expectation, outcome))) = self.calls.poll_next_unpin(cx)
                {
                    self.answer(&expectation, outcome);
                }
                read
            })?;
            let unsent = self.writer.len();
            let is_blocked = self.writer.poll_flush(&mut self.io, cx)?.is_pending();
            if is_blocked && self.writer.len() < unsent {
                self.peer.note_progress();
            }
            let is_backed_up = self.writer.len() >= HIGH_WATER;
            match read {
                Poll::Ready(0) => return Poll::Ready(Ok(())),
                Poll::Pending if is_backed_up || !was_backed_up => {
                    let is_arriving = self.reader.is_inside_packet() && !is_backed_up;
                    let is_busy = is_blocked || !self.calls.is_empty();
                    self.lifetime.on_state(is_busy, is_arriving, Instant::now);
                    return Poll::Pending;
                }
                _ => {}
            }
        }
    }

    /// Reads once, handles each packet that is then whole, and gives the number of bytes.
    fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<Result<usize, BoxError>> {
        let mut buffer = [const { MaybeUninit::uninit() }; READ_SIZE];
        let mut buffer = ReadBuf::uninit(&mut buffer);
        ready!(Pin::new(&mut self.io).poll_read(cx, &mut buffer))?;
        let mut input = buffer.filled();
        while let Some(packet) = self.reader.next(&mut input)? {
            self.held.release();
            self.receive(packet);
        }
        if let Err(failure) = self.held.grow_to(self.reader.held())
            && let Some(header) = self.reader.discard()
        {
            self.held.release();
            self.refuse(header, failure);
        }
        Poll::Ready(Ok(buffer.filled().len()))
    }

    fn receive(&mut self, packet: Packet) {
        let header = packet.header;
        match packet.event() {
            Some(Event::Heartbeat) => return self.writer.answer_heartbeat(&packet),
            Some(Event::Answer) if header.id == self.events => {
                return self.lifetime.on_pong(Instant::now());
            }
            None if header.is_request() => self.lifetime.on_request(Instant::now),
            _ => return,
        }
        if self.calls.len() >= self.server.max_streams {
            let cause = "this connection has as many calls open as it may; raise `max_streams`";
            return self.refuse(header, Failure::refused(Refusal::Shed, cause));
        }
        // A one-way call outlives its connection, so nothing else bounds those that a layer holds.
        let is_unclaimed = !header.is_two_way() && self.server.stack.has_layers();
        let mut held = is_unclaimed.then(|| Held::nothing(self.server));
        if let Some(Err(failure)) = held
            .as_mut()
            .map(|it| it.grow_to(packet.len() + RequestSize::OVERHEAD))
        {
            return self.refuse(header, failure);
        }
        match self.server.start(packet, &self.peer, &mut self.requests) {
            Ok(call) if header.is_two_way() => self.calls.push(call),
            // It is polled here, to be admitted in its turn.
            Ok(mut call) => {
                let cx = &mut Context::from_waker(Waker::noop());
                if call.poll_unpin(cx).is_pending() {
                    tokio::spawn(call.map(|_| drop(held)));
                }
            }
            Err((expectation, outcome)) => self.answer(&expectation, outcome),
        }
    }

    fn refuse(&mut self, header: Header, failure: Failure) {
        self.server
            .dispatcher()
            .unrouted
            .outcomes
            .count(failure.status.code());
        if header.is_request() {
            self.answer(&Expectation::of(header), Outcome::failed(failure));
        }
    }

    fn answer(&mut self, expectation: &Expectation, outcome: Outcome) {
        expectation.answer(outcome, self.server, &self.peer, &mut self.writer);
    }

    fn send_read_only(&mut self) {
        self.events += 1;
        self.writer.read_only(self.events);
        self.send_heartbeat();
    }

    fn send_heartbeat(&mut self) {
        self.events += 1;
        self.writer.heartbeat(self.events);
    }
}
