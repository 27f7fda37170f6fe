//! When a connection is pinged, closed as idle, or given up as dead.

use std::time::{Duration, Instant};

/// After GOAWAY, how long a connection without calls is kept for a peer that does not answer it.
const FAREWELL: Duration = Duration::from_secs(2);

/// `None` turns a limit off.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timers {
    pub(super) idle_timeout: Option<Duration>,
    pub(super) keepalive_interval: Option<Duration>,
    pub(super) keepalive_timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Due {
    /// Send GOAWAY.
    Idle,
    Ping,
    /// Drop the connection.
    Dead,
}

#[derive(Debug)]
pub(super) struct Liveness {
    timers: Timers,
    /// `None` while calls are open.
    idle_since: Option<Instant>,
    /// The last answer to a ping, or the ping that awaits one.
    pinged: Instant,
    awaits_pong: bool,
    sent_goaway: bool,
}

impl Liveness {
    pub(super) fn new(timers: Timers, now: Instant) -> Self {
        Self {
            timers,
            idle_since: Some(now),
            pinged: now,
            awaits_pong: false,
            sent_goaway: false,
        }
    }

    pub(super) fn on_call(&mut self) {
        self.idle_since = None;
    }

    /// The clock is read only if the connection has just become idle.
    pub(super) fn on_no_calls(&mut self, now: impl FnOnce() -> Instant) {
        self.idle_since.get_or_insert_with(now);
    }

    pub(super) fn on_goaway(&mut self, now: Instant) {
        self.sent_goaway = true;
        self.idle_since = self.idle_since.and(Some(now));
    }

    pub(super) fn on_pong(&mut self, now: Instant) {
        (self.pinged, self.awaits_pong) = (now, false);
    }

    /// The next thing to do, and when.
    pub(super) fn next(&self) -> Option<(Instant, Due)> {
        let after = |since: Option<Instant>, wait: Option<Duration>| since?.checked_add(wait?);
        let (wait, action) = match self.awaits_pong {
            true => (self.timers.keepalive_timeout, Due::Dead),
            false => (self.timers.keepalive_interval, Due::Ping),
        };
        let keepalive = after(Some(self.pinged), wait).zip(Some(action));
        let idle = match self.sent_goaway {
            true => after(self.idle_since, Some(FAREWELL)).zip(Some(Due::Dead)),
            false => after(self.idle_since, self.timers.idle_timeout).zip(Some(Due::Idle)),
        };
        keepalive.into_iter().chain(idle).min_by_key(|(at, _)| *at)
    }

    /// What is due by `now`, which is then taken as done.
    pub(super) fn take_due(&mut self, now: Instant) -> Option<Due> {
        let (_, due) = self.next().filter(|(at, _)| *at <= now)?;
        match due {
            Due::Idle => self.on_goaway(now),
            Due::Ping => (self.pinged, self.awaits_pong) = (now, true),
            Due::Dead => {}
        }
        Some(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_is_due_at_its_time_and_not_before() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let timers = Timers {
            idle_timeout: Some(Duration::from_secs(100)),
            keepalive_interval: Some(Duration::from_secs(60)),
            keepalive_timeout: Some(Duration::from_secs(20)),
        };
        let mut liveness = Liveness::new(timers, start);
        liveness.on_call();
        assert_eq!(liveness.take_due(at(59)), None);
        assert_eq!(liveness.take_due(at(60)), Some(Due::Ping));
        liveness.on_no_calls(|| at(30));
        liveness.on_pong(at(79));
        assert_eq!(liveness.take_due(at(129)), None);
        assert_eq!(liveness.take_due(at(130)), Some(Due::Idle));
        assert_eq!(liveness.next(), Some((at(130) + FAREWELL, Due::Dead)));
        liveness.on_call();
        assert_eq!(liveness.take_due(at(139)), Some(Due::Ping));
        assert_eq!(liveness.take_due(at(158)), None);
        assert_eq!(liveness.take_due(at(159)), Some(Due::Dead));
    }
}
