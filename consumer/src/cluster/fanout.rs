//! Several attempts at once.

use std::time::Instant;

use futures_util::future::{join_all, select_ok};
use penstock_proto::Status;

use super::Dispatch;
use super::select::Pick;
use crate::Candidate;
use crate::call::{Exchange, Failure};
use crate::directory::Ticket;

impl Dispatch<'_> {
    /// Takes the first reply. Dropping the other attempts resets their streams.
    pub(super) async fn fork(self) -> Result<Exchange, Failure> {
        let first = self.start(&[]).await?;
        let mut used = vec![first.inbound.provider().clone()];
        let mut forks = vec![first];
        while forks.len() != self.call.route.policy.forks
            && let Pick::Taken(ticket) = self.pick(&used)
        {
            used.push(ticket.candidate.clone());
            forks.extend(self.call.send(ticket)?);
        }
        let replies = forks.into_iter().map(|fork| Box::pin(reply(fork)));
        let first_reply = select_ok(replies).await;
        first_reply
            .map(|(winner, _losers)| winner)
            .map_err(Failure::without_proof)
    }

    /// Calls each ready provider, even one that keeps failing or has no weight. All attempts run
    /// to their end; the outcome is the first failure in the list, or else the last reply.
    pub(super) async fn broadcast(self) -> Result<Exchange, Failure> {
        let mut providers = Vec::new();
        while providers.is_empty() {
            self.until_ready(|group| !group.ready.is_empty() && !group.is_connecting)
                .await?;
            let view = self.call.route.view(Instant::now());
            providers.extend(
                self.group(&view)
                    .iter()
                    .flat_map(|group| group.ready.clone()),
            );
        }
        let outcomes = join_all(
            providers
                .into_iter()
                .map(|provider| self.call_one(provider)),
        );
        let outcome = outcomes.await.into_iter().reduce(Result::and);
        outcome
            .expect("there is a provider")
            .map_err(Failure::without_proof)
    }

    async fn call_one(self, provider: Candidate) -> Result<Exchange, Failure> {
        let address = provider.endpoint().address();
        let gone = || Status::unavailable(format!("the connection to {address} has just closed"));
        let ticket = Ticket::take(provider.clone()).await.ok_or_else(gone)?;
        reply(self.call.send(ticket)?.ok_or_else(gone)?).await
    }
}

async fn reply(mut exchange: Exchange) -> Result<Exchange, Failure> {
    exchange.settle(true).await?;
    Ok(exchange)
}
