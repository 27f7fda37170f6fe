//! When a submitter should give its processor to the worker that it wakes.
//!
//! A woken worker cannot know that its first task will not block, so it wakes a spare for the rest.
//! Where tasks are quick, the spare finds nothing to do, and costs as much as several of them. The
//! submitter can be the spare: it yields, and on its return wakes another only if tasks still wait.
//! With a processor to itself it returns at once. With a shared one it finds the results ready, and
//! need not be woken for them.

use crate::clock::Time;

/// A task that is shorter than this keeps a submitter away for no longer than a few wake-ups would.
const QUICK_RUN: Time = 50_000;

/// A submitter that is away for this long, and not for quick tasks, has lost by yielding.
const LOST: Time = 1_000_000;

/// How many wake-ups are plain after such a loss. It is a count, and not a time, so that the share
/// of callers who wait for one stays well below 1% at any rate.
const PENALTY: u32 = 300;

#[derive(Default)]
pub(crate) struct Handover {
    /// When the last task ended, if it was quick.
    quick_ended: Option<Time>,
    /// When the last task ended that would by itself be a loss.
    slow_ended: Time,
    barred_for: u32,
}

impl Handover {
    pub(super) fn note_end(&mut self, run: Time, now: Time) {
        self.quick_ended = (run < QUICK_RUN).then_some(now);
        if run > LOST {
            self.slow_ended = now;
        }
    }

    /// Decides for one wake-up.
    pub(super) fn pays(&mut self) -> bool {
        let is_barred = self.barred_for > 0;
        self.barred_for -= u32::from(is_barred);
        !is_barred && self.quick_ended.is_some()
    }

    pub(crate) fn note_return(&mut self, left: Time, now: Time) {
        let excused_until = self.quick_ended.filter(|_| self.slow_ended <= left);
        if now.saturating_sub(left.max(excused_until.unwrap_or(0))) > LOST {
            self.barred_for = PENALTY;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_pays_only_after_a_quick_task() {
        let mut handover = Handover::default();
        assert!(!handover.pays());
        handover.note_end(QUICK_RUN - 1, 10);
        assert!(handover.pays());
        handover.note_end(QUICK_RUN, 20);
        assert!(!handover.pays());
    }

    #[test]
    fn losing_the_processor_bars_it_and_a_long_line_of_tasks_does_not() {
        let mut handover = Handover::default();
        handover.note_end(1, 9 * LOST);
        handover.note_return(0, 10 * LOST);
        assert!(handover.pays());
        handover.note_return(0, 10 * LOST + 1);
        assert!((0..PENALTY).all(|_| !handover.pays()));
        assert!(handover.pays());
    }

    #[test]
    fn a_quick_task_does_not_excuse_a_slow_one_before_it() {
        let mut handover = Handover::default();
        handover.note_end(LOST + 1, 2 * LOST);
        handover.note_end(1, 2 * LOST + 1);
        handover.note_return(1, 2 * LOST + 2);
        assert!(!handover.pays());
    }
}
