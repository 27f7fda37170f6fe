//! A method's providers at one moment, arranged so that a pick need not look at them all.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::{Record, Route};
use crate::Candidate;
use crate::balance::Choices;
use crate::transport::Reach;

/// How often weights are worked out again while a provider warms up.
const WARMUP_STEP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct View {
    /// The count of changes that it reflects; `None` before the first build.
    changes: Option<u64>,
    /// When a weight grows or a probe is due.
    expires: Option<Instant>,
    untagged: Group,
    tagged: HashMap<Vec<u8>, Group>,
}

/// The providers with one tag, or with none.
#[derive(Default)]
pub(crate) struct Group {
    pub(crate) listed: Vec<Candidate>,
    /// Those with a connection, in the order of the list.
    pub(crate) ready: Vec<Candidate>,
    /// Those of `ready` that balancers may pick.
    pub(crate) choices: Choices,
    /// Whether one that is not ready soon may be.
    pub(crate) is_connecting: bool,
}

impl View {
    pub(super) fn is_current(&self, changes: u64, now: Instant) -> bool {
        self.changes == Some(changes) && self.expires.is_none_or(|at| now < at)
    }

    /// The providers for a call, by Dubbo's rule: those with its tag, or else the untagged.
    /// `None` if the tag is forced and nobody has it.
    pub(crate) fn group(&self, tag: Option<&[u8]>, force: bool) -> Option<&Group> {
        match tag.map(|tag| self.tagged.get(tag)) {
            Some(group) if force => group,
            Some(Some(group)) if !group.ready.is_empty() || group.is_connecting => Some(group),
            _ => Some(&self.untagged),
        }
    }

    /// The view after this one. Records carry over for as long as their provider stays listed.
    pub(super) fn rebuild(&self, route: &Route, changes: u64, now: Instant) -> Self {
        let groups = self.tagged.values().chain([&self.untagged]);
        let previous: HashMap<_, _> = groups
            .flat_map(|group| &group.listed)
            .map(|candidate| (Arc::as_ptr(candidate.peer()), candidate))
            .collect();
        let (mut view, wall_clock) = (Self::default(), SystemTime::now());
        let mut expiries = Vec::new();
        for (endpoint, peer) in &route.service.listing.current().providers {
            let record = match previous.get(&Arc::as_ptr(peer)) {
                Some(candidate) => candidate.record().clone(),
                None => Arc::new(Record::new(&route.policy)),
            };
            let weight = endpoint.weight_at(wall_clock);
            expiries.extend((weight < endpoint.weight()).then(|| now + WARMUP_STEP));
            expiries.extend(record.out_until(now));
            let path = endpoint
                .path()
                .map(|path| format!("/{path}/{}", route.method));
            let path = path.and_then(|path| path.parse().ok());
            let uri = peer.uri(path.unwrap_or_else(|| route.path.clone()));
            let candidate = Candidate::new(endpoint.clone(), peer.clone(), record, uri, weight);

            let group = match endpoint.tag() {
                Some(tag) => view.tagged.entry(tag.into()).or_default(),
                None => &mut view.untagged,
            };
            match peer.reach() {
                Reach::Ready => group.ready.push(candidate.clone()),
                Reach::Connecting => group.is_connecting = true,
                Reach::Failed { .. } => {}
            }
            group.listed.push(candidate);
        }
        for group in view.tagged.values_mut().chain([&mut view.untagged]) {
            let mut choices = group.ready.clone();
            prefer(&mut choices, |choice| {
                choice.record().out_until(now).is_none()
            });
            prefer(&mut choices, |choice| choice.weight() > 0);
            group.choices = Choices::new(choices);
        }
        view.changes = Some(changes);
        view.expires = expiries.into_iter().min();
        view
    }
}

/// Keeps the good ones, unless there is none: a doubtful provider is better than no provider.
fn prefer(choices: &mut Vec<Candidate>, is_good: impl Fn(&Candidate) -> bool) {
    let good: Vec<_> = choices.iter().filter(|c| is_good(c)).cloned().collect();
    if !good.is_empty() {
        *choices = good;
    }
}
