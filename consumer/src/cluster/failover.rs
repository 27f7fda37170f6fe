//! One attempt after another.

use std::time::{Duration, Instant};

use penstock_proto::backoff::Backoff;

use super::budget::{Loan, Verdict};
use super::{Dispatch, LONGEST_WAIT};
use crate::Candidate;
use crate::call::{Exchange, Failure, Ran};

const PAUSES: Backoff = Backoff::new(Duration::from_millis(10), Duration::from_millis(200));

impl Dispatch<'_> {
    /// Makes an attempt, and up to `retries` more while that is safe.
    pub(super) async fn failover(self, retries: u32) -> Result<Exchange, Failure> {
        let mut exchange = self.start(&[]).await?;
        match exchange.settle(self.is_unary).await {
            Ok(()) => Ok(exchange),
            Err(failure) => {
                let tried = vec![exchange.inbound.provider().clone()];
                drop(exchange);
                Box::pin(self.retry(failure, tried, retries)).await
            }
        }
    }

    async fn retry(
        self,
        mut failure: Failure,
        mut tried: Vec<Candidate>,
        retries: u32,
    ) -> Result<Exchange, Failure> {
        let route = &self.call.route;
        let (mut loan, mut backoff) = (route.service.budget.loan(), PAUSES);
        for retry in 0..retries {
            if !failure.is_safe_to_retry(self.call.idempotent) || !self.borrow(&mut loan).await {
                break;
            }
            // The first move to another provider is the common case, and loses no time.
            let goes_at_once = retry == 0 && self.has_untried(&tried);
            if !goes_at_once && !self.pause(backoff.pause()).await {
                break;
            }
            let Ok(mut exchange) = self.start(&tried).await else {
                break;
            };
            route.counters.retries.increment();
            tracing::debug!(method = %route.path, status = %failure.status, "retrying a call");
            failure = match exchange.settle(self.is_unary).await {
                Ok(()) => {
                    loan.repay();
                    return Ok(exchange);
                }
                Err(next) if failure.ran == Ran::Never => next,
                Err(next) => next.without_proof(),
            };
            tried.push(exchange.inbound.provider().clone());
        }
        Err(failure)
    }

    fn has_untried(self, tried: &[Candidate]) -> bool {
        let now = Instant::now();
        let view = self.call.route.view(now);
        self.group(&view)
            .is_some_and(|group| group.choices.without(tried, None, now).is_some())
    }

    /// Whether the budget allows a retry.
    async fn borrow(self, loan: &mut Loan<'_>) -> bool {
        let (give_up, mut backoff) = (Instant::now() + LONGEST_WAIT, PAUSES);
        loop {
            match loan.borrow() {
                Verdict::Granted => return true,
                Verdict::Later if Instant::now() < give_up && self.pause(backoff.pause()).await => {
                }
                Verdict::Later | Verdict::Denied => {
                    self.call.route.counters.retries_denied.increment();
                    return false;
                }
            }
        }
    }

    /// Pauses, unless that would leave no time: the failure says more than a time-out would.
    async fn pause(self, pause: Duration) -> bool {
        let has_time = self
            .call
            .deadline
            .is_none_or(|at| Instant::now() + pause * 2 < at);
        if has_time {
            self.call.core.runtime.sleep(pause).await;
        }
        has_time
    }
}
