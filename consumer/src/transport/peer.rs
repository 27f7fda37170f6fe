//! Keeps connections open to each listed provider, for all the services that it serves.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use http::Uri;
use http::uri::{Authority, PathAndQuery, Scheme};
use parking_lot::Mutex;
use penstock_proto::backoff::Backoff;
use penstock_registry::{Address, Endpoint};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::link::{self, Driver, End, KeepAlive, Link, Slot, Stream};
use super::{Changes, Dialer};
use crate::Config;
use crate::runtime::Lifetime;

const REDIAL: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(5));
/// However many calls wait for a provider, it is dialled no more often than this.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
/// A connection that ends sooner than this does not reset the back-off.
const STABLE_AFTER: Duration = Duration::from_secs(1);

/// The providers that some list names, by address.
pub(crate) struct Peers {
    leases: Mutex<HashMap<Address, Weak<Lease>>>,
    connector: Arc<Connector>,
    connections: usize,
}

struct Connector {
    dialer: Dialer,
    timeout: Duration,
    keepalive: KeepAlive,
    changes: Arc<Changes>,
}

/// While one is held, its peer stays connected. Afterwards its calls finish, and then it closes.
pub(crate) struct Lease {
    pub(crate) peer: Arc<Peer>,
    lifetime: Lifetime,
}

impl Peers {
    pub(crate) fn new(config: &Config, dialer: Dialer, changes: Arc<Changes>) -> Self {
        let keepalive = KeepAlive {
            interval: config.keepalive_interval.unwrap_or(Duration::from_secs(30)),
            timeout: config.keepalive_timeout.unwrap_or(Duration::from_secs(10)),
        };
        Self {
            leases: Mutex::default(),
            connector: Arc::new(Connector {
                dialer,
                timeout: config.connect_timeout.unwrap_or(Duration::from_secs(3)),
                keepalive,
                changes,
            }),
            connections: config.connections.unwrap_or(1),
        }
    }

    /// A lease for each endpoint, in order. Starts to connect to those that are new.
    pub(crate) fn lease(&self, endpoints: &[Endpoint]) -> Vec<Arc<Lease>> {
        let mut leases = self.leases.lock();
        leases.retain(|_, lease| lease.strong_count() > 0);
        let lease = |endpoint: &Endpoint| {
            let slot = leases.entry(endpoint.address().clone()).or_default();
            let lease = slot.upgrade().unwrap_or_else(|| self.connect(endpoint));
            *slot = Arc::downgrade(&lease);
            lease
        };
        endpoints.iter().map(lease).collect()
    }

    fn connect(&self, endpoint: &Endpoint) -> Arc<Lease> {
        let peer = Arc::new(Peer {
            origin: self.connector.dialer.origin(endpoint),
            endpoint: endpoint.clone(),
            connector: self.connector.clone(),
            state: Mutex::default(),
            hurry: Notify::new(),
        });
        let lifetime = Lifetime::default();
        let lease = Arc::new(Lease { peer, lifetime });
        for _ in 0..self.connections {
            let (peer, ended) = (lease.peer.clone(), lease.lifetime.ended());
            tokio::spawn(async move { peer.stay_connected(ended).await });
        }
        lease
    }
}

/// One provider's connections.
pub(crate) struct Peer {
    endpoint: Endpoint,
    origin: (Scheme, Authority),
    connector: Arc<Connector>,
    state: Mutex<State>,
    hurry: Notify,
}

#[derive(Default)]
struct State {
    links: Vec<Link>,
    turn: usize,
    /// When the latest dial began and why it failed, until one succeeds.
    failure: Option<(Instant, Arc<str>)>,
}

/// Whether a provider can be called.
pub(crate) enum Reach {
    Ready,
    /// Not yet, but nothing speaks against it.
    Connecting,
    Failed {
        tried: Instant,
        cause: Arc<str>,
    },
}

impl Peer {
    pub(crate) fn reach(&self) -> Reach {
        let state = self.state.lock();
        match state.failure.clone() {
            _ if !state.links.is_empty() => Reach::Ready,
            Some((tried, cause)) => Reach::Failed { tried, cause },
            None => Reach::Connecting,
        }
    }

    pub(crate) fn changes(&self) -> &Changes {
        &self.connector.changes
    }

    /// Cuts the back-off short, for a call that has nowhere else to go.
    pub(crate) fn hurry(&self) {
        self.hurry.notify_one();
    }

    pub(crate) fn uri(&self, path: PathAndQuery) -> Uri {
        let (scheme, authority) = self.origin.clone();
        let uri = Uri::builder().scheme(scheme).authority(authority);
        uri.path_and_query(path)
            .build()
            .expect("each part is valid")
    }

    /// A slot on the next connection that has one.
    pub(crate) fn try_slot(&self) -> Option<Slot> {
        let mut state = self.state.lock();
        state.turn = (state.turn + 1).checked_rem(state.links.len())?;
        let (before, after) = state.links.split_at(state.turn);
        after.iter().chain(before).find_map(Link::try_slot)
    }

    /// Waits for a slot. `None` if the connection goes first.
    pub(crate) async fn slot(&self) -> Option<Slot> {
        let link = fastrand::choice(&self.state.lock().links).cloned();
        link?.slot().await
    }

    /// Opens a stream. `None` means that the connection has just gone, and nothing was sent.
    pub(crate) fn open(
        &self,
        slot: &mut Slot,
        head: http::Request<()>,
    ) -> Result<Option<Stream>, h2::Error> {
        let mut link = slot.link.take().expect("a slot is used once");
        match link.open(head) {
            Ok(stream) => Ok(Some(stream)),
            Err(error) if link.takes_calls().is_ok() => Err(error),
            Err(_) => {
                self.withdraw(&link);
                Ok(None)
            }
        }
    }

    fn withdraw(&self, link: &Link) {
        self.update(|state| state.links.retain(|other| !other.is(link)));
        link.streams.close();
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.changes().announce();
    }

    fn fail(&self, tried: Instant, cause: &str) {
        let address = self.endpoint.address();
        let failure = (tried, format!("{address}: {cause}").into());
        if self.state.lock().failure.replace(failure).is_some() {
            // It was out already, so no view needs rebuilding.
            return self.changes().wake();
        }
        tracing::warn!(%address, cause, "cannot reach a provider");
        self.changes().announce();
    }

    /// Keeps one connection open until the lease has `ended`.
    async fn stay_connected(&self, ended: impl Future<Output = ()>) {
        let mut current = None;
        tokio::select! {
            () = ended => {}
            () = self.connect_again_and_again(&mut current) => {}
        }
        self.retire(&mut current, true);
    }

    async fn connect_again_and_again(&self, current: &mut Option<(Link, Driver)>) {
        let (mut backoff, mut keepalive) = (REDIAL, self.connector.keepalive);
        loop {
            let tried = Instant::now();
            match self.dial(keepalive).await {
                Err(cause) => self.fail(tried, &cause),
                Ok(connection) => {
                    let (link, driver) = current.insert(connection);
                    let end = self.serve(link, driver).await;
                    self.retire(current, matches!(end, End::Draining(_)));
                    match end {
                        End::Unresponsive => {
                            self.fail(Instant::now(), "no answer within `keepalive_timeout`");
                        }
                        // What gRPC servers say to a client that pings more than they allow.
                        End::Closed(Some(error)) | End::Draining(error)
                            if error.reason() == Some(h2::Reason::ENHANCE_YOUR_CALM) =>
                        {
                            keepalive.interval = keepalive.interval.saturating_mul(2);
                        }
                        _ => {}
                    }
                    if tried.elapsed() >= STABLE_AFTER {
                        backoff = REDIAL;
                        continue;
                    }
                }
            }
            sleep(SHORTEST_PAUSE).await;
            let rest = backoff.pause().saturating_sub(SHORTEST_PAUSE);
            let _ = timeout(rest, self.hurry.notified()).await;
        }
    }

    async fn dial(&self, keepalive: KeepAlive) -> Result<(Link, Driver), String> {
        let limit = self.connector.timeout;
        let connecting = async {
            let io = self.connector.dialer.dial(&self.endpoint).await;
            link::handshake(io.map_err(|error| error.to_string())?, keepalive).await
        };
        let late = |_| Err(format!("no answer within `connect_timeout`, {limit:?}"));
        timeout(limit, connecting).await.unwrap_or_else(late)
    }

    /// Offers a connection to calls until it takes no more.
    async fn serve(&self, link: &mut Link, driver: &mut Driver) -> End {
        tracing::debug!(address = %self.endpoint.address(), "connected to a provider");
        self.update(|state| {
            state.links.push(link.clone());
            state.failure = None;
        });
        poll_fn(|cx| match driver.poll(cx) {
            Poll::Pending => link
                .takes_calls()
                .map_or_else(|e| Poll::Ready(End::Draining(e)), |()| Poll::Pending),
            ended => ended,
        })
        .await
    }

    /// Takes a connection away from new calls. If it `drains`, those that it has go on.
    fn retire(&self, current: &mut Option<(Link, Driver)>, drains: bool) {
        let Some((link, mut driver)) = current.take() else {
            return;
        };
        self.withdraw(&link);
        if drains {
            tokio::spawn(poll_fn(move |cx| driver.poll(cx)));
        }
    }
}
