//! Follows one stream of provider lists.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::StreamExt;
use penstock_registry::{Endpoint, ServiceKey, Updates};

use crate::consumer::Core;
use crate::transport::{Changes, Lease, Peer, Peers, Reach};

#[derive(Default)]
pub(crate) struct Listing(ArcSwap<Listed>);

#[derive(Default)]
pub(crate) struct Listed {
    /// False until discovery has said anything.
    pub(crate) answered: bool,
    /// Why the latest look-up failed, if it did.
    pub(crate) error: Option<String>,
    pub(crate) providers: Vec<(Arc<Endpoint>, Arc<Peer>)>,
    /// The longest time-out that a provider publishes. A call has one for all its attempts.
    pub(crate) timeout: Option<Duration>,
}

impl Listed {
    /// Says why none of some providers is ready.
    pub(crate) fn explain(&self, reaches: Vec<Reach>) -> String {
        let count = reaches.len();
        let failure = reaches.into_iter().find_map(|reach| match reach {
            Reach::Failed { cause, .. } => Some(cause),
            _ => None,
        });
        match (failure, &self.error) {
            (Some(cause), _) if count == 1 => cause.to_string(),
            (Some(cause), _) => format!("{count} are listed, among them {cause}"),
            (None, _) if count > 0 => "still connecting".to_owned(),
            (None, Some(error)) => error.clone(),
            (None, None) if !self.answered => "discovery has not answered".to_owned(),
            (None, None) if self.providers.is_empty() => "none is listed".to_owned(),
            (None, None) => "none that is listed matches the call's `tag`".to_owned(),
        }
    }
}

impl Listing {
    /// Follows the providers of `key` for as long as the consumer lives.
    pub(crate) fn follow(core: &Core, key: ServiceKey) -> Arc<Self> {
        let follower = Follower {
            listing: Arc::default(),
            peers: core.peers.clone(),
            changes: core.changes.clone(),
            known: Vec::new(),
        };
        let listing = follower.listing.clone();
        let (discovery, ended) = (core.discovery.clone(), core.lifetime.ended());
        core.runtime.spawn(async move {
            tokio::select! {
                () = ended => {}
                () = follower.run(discovery.watch(&key), &key) => {}
            }
        });
        listing
    }

    pub(crate) fn current(&self) -> arc_swap::Guard<Arc<Listed>> {
        self.0.load()
    }
}

struct Follower {
    listing: Arc<Listing>,
    peers: Arc<Peers>,
    changes: Arc<Changes>,
    known: Vec<(Arc<Endpoint>, Arc<Lease>)>,
}

impl Follower {
    async fn run(mut self, updates: Updates, key: &ServiceKey) {
        let mut updates = updates.fuse();
        let changes = self.changes.clone();
        // An empty list is more often a registry's fault than the truth, so the known providers
        // are kept, each until it can no longer be reached.
        let mut unlisted = false;
        loop {
            let changed = changes.next();
            if unlisted {
                self.forget_unreachable();
            }
            let update = tokio::select! {
                update = updates.next(), if !updates.is_done() => update,
                () = changed, if unlisted || updates.is_done() => continue,
            };
            match update {
                Some(Ok(endpoints)) if endpoints.is_empty() => {
                    if !unlisted && !self.known.is_empty() {
                        tracing::warn!(service = %key, "no provider is listed; keeping those known");
                    }
                    unlisted = true;
                    self.publish(None);
                }
                Some(Ok(endpoints)) => {
                    unlisted = false;
                    self.replace(endpoints);
                }
                Some(Err(error)) => {
                    if self.listing.current().error.is_none() {
                        tracing::warn!(service = %key, %error, "cannot look providers up");
                    }
                    self.publish(Some(error.to_string()));
                }
                None => self.publish(self.listing.current().error.clone()),
            }
        }
    }

    fn replace(&mut self, mut endpoints: Vec<Endpoint>) {
        let mut seen = HashSet::new();
        endpoints.retain(|endpoint| seen.insert(endpoint.address().clone()));
        let leases = self.peers.lease(&endpoints);
        let known = endpoints.into_iter().map(Arc::new).zip(leases).collect();
        // The old leases end only after calls have stopped seeing their providers.
        let _old = std::mem::replace(&mut self.known, known);
        self.publish(None);
    }

    fn forget_unreachable(&mut self) {
        let before = self.known.len();
        self.known
            .retain(|(_, lease)| !matches!(lease.peer.reach(), Reach::Failed { .. }));
        if self.known.len() < before {
            self.publish(None);
        }
    }

    fn publish(&self, error: Option<String>) {
        let known = || self.known.iter();
        self.listing.0.store(Arc::new(Listed {
            answered: true,
            error,
            providers: known()
                .map(|(endpoint, lease)| (endpoint.clone(), lease.peer.clone()))
                .collect(),
            timeout: known().filter_map(|(endpoint, _)| endpoint.timeout()).max(),
        }));
        self.changes.announce();
    }
}
