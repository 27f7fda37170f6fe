use std::time::Duration;

/// Pauses that double up to a limit. Each is drawn from the upper half of its range, so that
/// callers that failed together do not come back together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub(crate) const fn new(first: Duration, longest: Duration) -> Self {
        Self {
            next: first,
            longest,
        }
    }

    pub(crate) fn pause(&mut self) -> Duration {
        let pause = jittered(self.next);
        self.next = (self.next * 2).min(self.longest);
        pause
    }
}

/// From half of `pause` to all of it.
pub(crate) fn jittered(pause: Duration) -> Duration {
    pause.mul_f64(0.5 + fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn c4_pauses_double_up_to_a_limit_with_jitter() {
        let ms = Duration::from_millis;
        let mut firsts = HashSet::new();
        for _ in 0..100 {
            let mut backoff = Backoff::new(ms(10), ms(50));
            let pauses = [10, 20, 40, 50, 50].map(|most| (backoff.pause(), ms(most)));
            assert!(pauses.iter().all(|&(p, most)| most / 2 <= p && p <= most));
            firsts.insert(pauses[0].0);
        }
        assert!(firsts.len() > 90);
    }
}
