//! Finding the provider for an attempt, and waiting for one where that can help.

use std::sync::Arc;
use std::time::{Duration, Instant};

use penstock_proto::Status;

use super::Dispatch;
use crate::balance::Choices;
use crate::call::{Exchange, Failure, Outgoing};
use crate::directory::{Group, Ticket, View};
use crate::transport::Reach;
use crate::{Candidate, Candidates, Cluster};

/// The longest wait for discovery, a first connection or a retry token, if no deadline comes sooner.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// When no provider could be reached, a call has this many dialled again, and waits this long.
/// So it never fails on old news, and yet fails promptly.
const REDIALS: usize = 3;
const REDIAL_WAIT: Duration = Duration::from_secs(1);

pub(super) enum Pick {
    Taken(Ticket),
    /// No candidate has room for another call, and this is the balancer's choice.
    Full(Candidate),
    Nobody,
}

impl Dispatch<'_> {
    /// Sends the call to a provider, if possible one that has not been `tried`.
    pub(super) async fn start(self, tried: &[Candidate]) -> Result<Exchange, Failure> {
        loop {
            let pick = match self.pick(tried) {
                Pick::Nobody if !tried.is_empty() => self.pick(&[]),
                pick => pick,
            };
            let ticket = match pick {
                Pick::Taken(ticket) => Some(ticket),
                Pick::Full(candidate) => Box::pin(self.until_room(candidate)).await,
                Pick::Nobody => {
                    Box::pin(self.until_ready(|group| !group.ready.is_empty())).await?;
                    continue;
                }
            };
            if let Some(ticket) = ticket
                && let Some(exchange) = self.call.send(ticket)?
            {
                return Ok(exchange);
            }
        }
    }

    /// Picks a ready provider that is not one to `avoid`.
    pub(super) fn pick(self, avoid: &[Candidate]) -> Pick {
        let now = Instant::now();
        let view = self.call.route.view(now);
        match self.group(&view) {
            Some(group) => self.pick_from(&group.choices, avoid, now),
            None => Pick::Nobody,
        }
    }

    fn pick_from(self, choices: &Choices, avoid: &[Candidate], now: Instant) -> Pick {
        let hash_key = self.call.options.hash_key.as_deref();
        let Some(candidates) = choices.without(avoid, hash_key, now) else {
            return Pick::Nobody;
        };
        let choice = self.choose(&candidates);
        let keeps_to_one = self.call.route.policy.sticky || hash_key.is_some();
        let mut others = candidates.iter().filter(|_| !keeps_to_one);
        Ticket::try_take(choice, now)
            .or_else(|| others.find_map(|other| Ticket::try_take(other, now)))
            .map_or_else(|| Pick::Full(choice.clone()), Pick::Taken)
    }

    fn choose<'c>(self, candidates: &Candidates<'c>) -> &'c Candidate {
        let route = &self.call.route;
        if self.cluster == Cluster::Available {
            return candidates.iter().next().expect("there is a candidate");
        }
        if !route.policy.sticky {
            return route.balancer.pick(candidates);
        }
        let mut last = route.service.sticky.lock();
        let is_last = |c: &&Candidate| last.as_ref().is_some_and(|l| Arc::ptr_eq(l, c.peer()));
        let choice = candidates.iter().find(is_last);
        let choice = choice.unwrap_or_else(|| route.balancer.pick(candidates));
        *last = Some(choice.peer().clone());
        choice
    }

    pub(super) fn group(self, view: &View) -> Option<&Group> {
        view.group(self.call.tag(), self.call.route.policy.force_tag)
    }

    async fn until_room(self, candidate: Candidate) -> Option<Ticket> {
        waiting(
            self.call,
            "room within `actives` or the provider's limit of streams",
            Ticket::take(candidate),
        )
        .await
    }

    /// Waits until the call's providers are `enough`, or none is ready and none is about to be.
    pub(super) async fn until_ready(self, enough: impl Fn(&Group) -> bool) -> Result<(), Failure> {
        let (call, since) = (self.call, Instant::now());
        let mut redialled: Option<Vec<Candidate>> = None;
        loop {
            let (changed, now) = (call.core.changes.next(), Instant::now());
            let view = Arc::clone(&call.route.view(now));
            let nobody = Group::default();
            let group = self.group(&view).unwrap_or(&nobody);
            if enough(group) {
                return Ok(());
            }
            let sample = || fastrand::choose_multiple(group.listed.iter().cloned(), REDIALS);
            let mut give_up = now;
            for candidate in redialled.get_or_insert_with(sample) {
                match candidate.peer().reach() {
                    Reach::Failed { tried, .. } if tried >= since => {}
                    _ => {
                        candidate.peer().hurry();
                        give_up = since + REDIAL_WAIT;
                    }
                }
            }
            if group.is_connecting {
                give_up = since + LONGEST_WAIT;
            }
            if now >= give_up {
                return Err(no_provider(call, &group.listed));
            }
            waiting(call, "a connection", change_or(call, changed, give_up)).await;
        }
    }
}

/// Waits for discovery's first answer.
pub(super) async fn until_listed(call: &Outgoing) -> Result<(), Failure> {
    // A call with a deadline waits for its watchdog.
    let give_up = call.deadline.unwrap_or_else(Instant::now) + LONGEST_WAIT;
    loop {
        let changed = call.core.changes.next();
        if call.route.service.listing.current().answered {
            return Ok(());
        }
        if Instant::now() >= give_up {
            return Err(no_provider(call, &[]));
        }
        waiting(call, "discovery", change_or(call, changed, give_up)).await;
    }
}

async fn change_or(call: &Outgoing, changed: impl Future<Output = ()>, give_up: Instant) {
    tokio::select! {
        () = changed => {}
        () = call.core.runtime.sleep_until(give_up) => {}
    }
}

/// Notes the `obstacle`, where it stays if the call is ended during the wait.
async fn waiting<F: Future>(call: &Outgoing, obstacle: &'static str, wait: F) -> F::Output {
    *call.waiting_for.lock() = Some(obstacle);
    let output = wait.await;
    *call.waiting_for.lock() = None;
    output
}

fn no_provider(call: &Outgoing, listed: &[Candidate]) -> Failure {
    let service = &call.route.service;
    let reaches = listed.iter().map(|candidate| candidate.peer().reach());
    let cause = service.listing.current().explain(reaches.collect());
    let message = format!("no provider of {} is ready: {cause}", service.key);
    Failure::never_ran(Status::unavailable(message))
}
