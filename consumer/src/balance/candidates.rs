//! What a balancer sees.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use http::Uri;
use penstock_proto::wire::Load;
use penstock_registry::Endpoint;

use super::alias::AliasTable;
use super::ring::Ring;
use crate::directory::{Record, Sample};
use crate::transport::Peer;

/// A provider that is ready for a call. Its figures are for that call's method.
#[derive(Clone)]
pub struct Candidate(Arc<Parts>);

struct Parts {
    endpoint: Arc<Endpoint>,
    peer: Arc<Peer>,
    record: Arc<Record>,
    uri: Uri,
    weight: u32,
}

impl Candidate {
    pub(crate) fn new(
        endpoint: Arc<Endpoint>,
        peer: Arc<Peer>,
        record: Arc<Record>,
        uri: Uri,
        weight: u32,
    ) -> Self {
        Self(Arc::new(Parts {
            endpoint,
            peer,
            record,
            uri,
            weight,
        }))
    }

    /// What discovery says about it.
    pub fn endpoint(&self) -> &Endpoint {
        &self.0.endpoint
    }

    /// Its weight, lowered while it warms up.
    pub fn weight(&self) -> u32 {
        self.0.weight
    }

    /// The calls that this consumer has in flight to it.
    pub fn active(&self) -> usize {
        self.0.record.active()
    }

    /// A moving average of its latency, if it has had unary calls lately.
    pub fn latency(&self) -> Option<Duration> {
        self.0.record.sample(Instant::now()).latency
    }

    /// What it has reported lately of its pool.
    pub fn load(&self) -> Option<Load> {
        self.0.record.sample(Instant::now()).load
    }

    /// The weight to balance by. A weight of zero is offered only when all are, and then they tie.
    pub(super) fn share(&self) -> u32 {
        self.0.weight.max(1)
    }

    pub(crate) fn record(&self) -> &Arc<Record> {
        &self.0.record
    }

    pub(crate) fn peer(&self) -> &Arc<Peer> {
        &self.0.peer
    }

    pub(crate) fn uri(&self) -> &Uri {
        &self.0.uri
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.peer(), other.peer())
    }
}

impl fmt::Debug for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Candidate")
            .field("address", self.endpoint().address())
            .field("weight", &self.weight())
            .field("active", &self.active())
            .finish_non_exhaustive()
    }
}

/// The providers that balancers may pick, with the tables that make a pick cheap.
#[derive(Debug, Default)]
pub(crate) struct Choices {
    all: Vec<Candidate>,
    weights: AliasTable,
    ring: OnceLock<Ring>,
}

impl Choices {
    pub(crate) fn new(all: Vec<Candidate>) -> Self {
        let weights: Vec<_> = all.iter().map(Candidate::share).collect();
        Self {
            all,
            weights: AliasTable::new(&weights),
            ring: OnceLock::new(),
        }
    }

    /// The choices less those to `avoid`, unless that leaves none.
    pub(crate) fn without<'a>(
        &'a self,
        avoid: &'a [Candidate],
        hash_key: Option<&'a [u8]>,
        now: Instant,
    ) -> Option<Candidates<'a>> {
        let candidates = Candidates {
            choices: self,
            avoid,
            hash_key,
            now,
        };
        let is_empty = candidates.iter().next().is_none();
        (!is_empty).then_some(candidates)
    }
}

/// The providers that an attempt can go to: ready, rightly tagged, and if possible not yet tried.
#[derive(Debug)]
pub struct Candidates<'a> {
    choices: &'a Choices,
    avoid: &'a [Candidate],
    hash_key: Option<&'a [u8]>,
    now: Instant,
}

impl<'a> Candidates<'a> {
    /// All of them, in the order of discovery's list.
    pub fn iter(&self) -> impl Iterator<Item = &'a Candidate> + Clone {
        self.choices.all.iter().filter(|choice| self.offers(choice))
    }

    /// One at random, in proportion to its weight. The cost does not grow with their number.
    pub fn draw(&self) -> &'a Candidate {
        self.draw_where(|_| true).expect("there is a candidate")
    }

    /// The key that the caller gave with [`CallOptions::hash_key`](crate::CallOptions::hash_key).
    pub fn hash_key(&self) -> Option<&'a [u8]> {
        self.hash_key
    }

    pub(super) fn draw_where(&self, wanted: impl Fn(&Candidate) -> bool) -> Option<&'a Candidate> {
        let Choices { all, weights, .. } = self.choices;
        // Misses are likely only among few providers, or when one has most of the weight.
        let tries = if all.len() > 2 { 4 } else { 0 };
        let mut draws = (0..tries).map(|_| &all[weights.draw()]);
        draws.find(|c| self.offers(c) && wanted(c)).or_else(|| {
            let mut rest = self.iter().filter(|candidate| wanted(candidate));
            let total: u64 = rest.clone().map(|c| u64::from(c.share())).sum();
            let (point, mut reached) = (fastrand::u64(..total.max(1)), 0);
            rest.find(|candidate| {
                reached += u64::from(candidate.share());
                point < reached
            })
        })
    }

    /// The first candidate at or after `key` on the consistent-hash ring.
    pub(super) fn on_ring(&self, key: &[u8]) -> Option<&'a Candidate> {
        let Choices { all, ring, .. } = self.choices;
        let names = all.iter().map(|c| c.endpoint().address().to_string());
        let owners = ring.get_or_init(|| Ring::new(names)).owners(key);
        owners.map(|owner| &all[owner]).find(|c| self.offers(c))
    }

    pub(super) fn sample(&self, candidate: &Candidate) -> Sample {
        candidate.record().sample(self.now)
    }

    fn offers(&self, choice: &Candidate) -> bool {
        !self.avoid.iter().any(|avoided| avoided.is(choice))
    }
}
