//! When to look at the deadlines of many calls.
//!
//! Nearly every call ends long before its deadline. A timer for each would be set and cancelled for
//! nothing, and setting one wakes the runtime's driver with a system call. So they share an alarm,
//! which is moved only to an earlier time, and is otherwise left to ring.

use std::collections::BTreeSet;
use std::time::Instant;

use slab::Slab;

/// The deadlines of calls, which are named by their slots.
#[derive(Debug, Default)]
pub(super) struct Deadlines {
    /// Those that have come since the alarm last rang. Few last until it rings again, to be sorted.
    fresh: Slab<(Instant, usize)>,
    sorted: BTreeSet<(Instant, usize)>,
    alarm: Option<Instant>,
}

/// Takes a deadline out again.
#[derive(Clone, Copy, Debug)]
pub(super) struct Receipt {
    entry: (Instant, usize),
    key: usize,
}

impl Deadlines {
    /// Also says whether the alarm must be set for this one.
    pub(super) fn insert(&mut self, at: Instant, slot: usize) -> (Receipt, bool) {
        let entry = (at, slot);
        let key = self.fresh.insert(entry);
        let is_first = self.alarm.is_none_or(|alarm| at < alarm);
        if is_first {
            self.alarm = Some(at);
        }
        (Receipt { entry, key }, is_first)
    }

    pub(super) fn remove(&mut self, Receipt { entry, key }: Receipt) {
        if self.fresh.get(key) == Some(&entry) {
            self.fresh.remove(key);
        } else {
            self.sorted.remove(&entry);
        }
    }

    /// Gives the slots that are due, and when the alarm must ring next.
    pub(super) fn ring(&mut self, now: Instant) -> (Vec<usize>, Option<Instant>) {
        self.sorted.extend(self.fresh.drain());
        let due = self.sorted.extract_if(..=(now, usize::MAX), |_| true);
        let due = due.map(|(_, slot)| slot).collect();
        self.alarm = self.sorted.first().map(|&(at, _)| at);
        (due, self.alarm)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_alarm_is_set_only_for_a_deadline_before_it() {
        let (mut deadlines, start) = (Deadlines::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let (first, sets_alarm) = deadlines.insert(at(5), 0);
        assert!(sets_alarm);
        deadlines.remove(first);
        assert!(!deadlines.insert(at(6), 0).1);
        assert!(!deadlines.insert(at(6), 1).1);
        assert!(deadlines.insert(at(2), 2).1);

        assert_eq!(deadlines.ring(at(2)), (vec![2], Some(at(6))));
        assert_eq!(deadlines.ring(at(5)), (vec![], Some(at(6))));
        assert_eq!(deadlines.ring(at(6)), (vec![0, 1], None));
        assert!(deadlines.insert(at(9), 0).1);
    }

    #[test]
    fn a_receipt_from_before_a_ring_takes_out_its_own_deadline() {
        let (mut deadlines, start) = (Deadlines::default(), Instant::now());
        let later = start + Duration::from_secs(1);
        let (sorted, _) = deadlines.insert(later, 0);
        deadlines.ring(start);
        deadlines.insert(later, 1);
        deadlines.remove(sorted);
        assert_eq!(deadlines.ring(later), (vec![1], None));
    }
}
