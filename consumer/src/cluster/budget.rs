//! Keeps retries from multiplying the load on providers that all fail.
//!
//! Each call earns a fraction of a token, and each retry borrows one. A call that succeeds in the
//! end returns its tokens. So retries that help are free, and those in vain are at most
//! `retry_budget` a call, plus what had been saved.

use parking_lot::Mutex;

const STARTING_TOKENS: f64 = 20.0;
const MOST_TOKENS: f64 = 100.0;

#[derive(Debug)]
pub(crate) struct Budget {
    earning: f64,
    account: Mutex<Account>,
}

#[derive(Debug)]
struct Account {
    tokens: f64,
    on_loan: u32,
}

/// The tokens that one call has borrowed. Dropped without [`Loan::repay`], they are spent.
#[derive(Debug)]
pub(super) struct Loan<'a> {
    budget: &'a Budget,
    tokens: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Granted,
    /// There is no token now, but other calls may return theirs.
    Later,
    Denied,
}

impl Budget {
    pub(crate) fn new(earning: f64) -> Self {
        let account = Account {
            tokens: STARTING_TOKENS,
            on_loan: 0,
        };
        Self {
            earning,
            account: Mutex::new(account),
        }
    }

    pub(super) fn deposit(&self) {
        self.account.lock().add(self.earning);
    }

    pub(super) fn loan(&self) -> Loan<'_> {
        Loan {
            budget: self,
            tokens: 0,
        }
    }
}

impl Account {
    fn add(&mut self, tokens: f64) {
        self.tokens = (self.tokens + tokens).min(MOST_TOKENS);
    }
}

impl Loan<'_> {
    pub(super) fn borrow(&mut self) -> Verdict {
        let mut account = self.budget.account.lock();
        if account.tokens >= 1.0 {
            account.tokens -= 1.0;
            account.on_loan += 1;
            self.tokens += 1;
            Verdict::Granted
        } else if self.tokens == 0 && account.on_loan > 0 {
            // Borrowers don't wait, or they would wait for each other.
            Verdict::Later
        } else {
            Verdict::Denied
        }
    }

    pub(super) fn repay(self) {
        self.budget.account.lock().add(self.tokens.into());
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.budget.account.lock().on_loan -= self.tokens;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted(budget: &Budget, calls: usize, succeed: bool) -> usize {
        let call = |_: &usize| {
            budget.deposit();
            let mut loan = budget.loan();
            let verdict = loan.borrow();
            if succeed {
                loan.repay();
            }
            verdict == Verdict::Granted
        };
        (0..calls).filter(call).count()
    }

    #[test]
    fn c4_only_retries_in_vain_use_the_budget_up() {
        assert_eq!(granted(&Budget::new(0.25), 1000, false), 20 + 250);
        assert_eq!(granted(&Budget::new(0.25), 1000, true), 1000);
    }

    #[test]
    fn a_call_waits_only_for_tokens_that_may_come_back() {
        let budget = Budget::new(0.0);
        let mut first = budget.loan();
        while first.borrow() == Verdict::Granted {}
        assert_eq!(budget.loan().borrow(), Verdict::Later);
        drop(first);
        assert_eq!(budget.loan().borrow(), Verdict::Denied);
    }
}
