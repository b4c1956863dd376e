//! Divides an absence that has a sleep in it into the sleep and the wait for a core.
//!
//! The system gives only the sum of a thread's waits on the run queue, and reading that can take
//! tens of microseconds. So it is read when it matters most, and other absences are divided by
//! what the latest reading found.

use std::mem::{replace, take};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::os::ns_since_load;
use crate::store::absence::QueueAccount;

/// An absence this long can hold a wait for another thread's time slice.
pub const TIME_SLICE_NS: u64 = 1_000_000;
/// An absence this long is worth a reading whatever the budget, if it could hold such a wait.
const LONG_ABSENCE_NS: u64 = 10_000_000;
/// On a quiet machine there is a reading after this much sleep.
const SLEEP_NS_PER_READING: u64 = 20_000_000;
/// How long the machine counts as crowded after any thread has lost a time slice.
const CROWDED_FOR_NS: u64 = 1_000_000_000;

static CROWDED_UNTIL_NS: AtomicU64 = AtomicU64::new(0);

pub fn is_crowded() -> bool {
    ns_since_load() < CROWDED_UNTIL_NS.load(Relaxed)
}

/// Which kinds of context switch an absence had in it. The first two variants index the arrays of a
/// `QueueAccount`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AbsenceCause {
    Sleep,
    Both,
    Preemption,
    NoSwitch,
}

/// How many readings the caller can afford.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QueueBudget {
    Spent,
    /// There is enough for absences that include a preemption, but not for plain sleeps.
    Tight,
    Ample,
}

impl QueueAccount {
    pub(super) fn add(&mut self, cause: AbsenceCause, away_ns: u64, sleeps: u64) {
        let is_slice = away_ns >= TIME_SLICE_NS;
        self.unread_sleeps = self.unread_sleeps.saturating_add(sleeps as u32);
        match cause {
            AbsenceCause::Sleep | AbsenceCause::Both => self.unread_ns[cause as usize] += away_ns,
            AbsenceCause::Preemption => self.explained_ns += away_ns,
            // A long absence without a switch is a preemption that came late in the previous check,
            // which had already counted the switch.
            AbsenceCause::NoSwitch => self.explained_ns += if is_slice { away_ns } else { 0 },
        }
        if cause == AbsenceCause::Preemption && is_slice {
            CROWDED_UNTIL_NS.store(ns_since_load() + CROWDED_FOR_NS, Relaxed);
        }
    }

    pub(super) fn wants_reading(
        &self,
        cause: AbsenceCause,
        away_ns: u64,
        budget: QueueBudget,
    ) -> bool {
        let (is_slice, is_long) = (away_ns >= TIME_SLICE_NS, away_ns >= LONG_ABSENCE_NS);
        match cause {
            AbsenceCause::Both => is_long || budget != QueueBudget::Spent,
            AbsenceCause::Sleep => {
                let is_due = self.unread_ns[cause as usize] >= SLEEP_NS_PER_READING;
                // The wait for a core does not grow with the sleep before it, so a share that was
                // measured on short sleeps would be far too much for a long one.
                let would_overstate = is_long && self.share(cause) > Some(0.01);
                would_overstate
                    || budget == QueueBudget::Ample && (is_due || is_slice && is_crowded())
            }
            // On a crowded machine, old waits would soon be mistaken for those of a later absence.
            AbsenceCause::Preemption => {
                let has_old_waits = !self.has_been_read || self.unread_ns != [0; 2];
                is_slice && has_old_waits && budget != QueueBudget::Spent
            }
            AbsenceCause::NoSwitch => false,
        }
    }

    /// Updates the shares from a new reading of the sum. Its growth goes first to the absences that
    /// had a preemption in them, and the rest to plain sleeps.
    pub(super) fn settle(&mut self, queued_ns: Option<u64>) {
        let (unread_ns, sleeps) = (take(&mut self.unread_ns), take(&mut self.unread_sleeps));
        let Some(queued_ns) = queued_ns else { return };
        let mut rest_ns = queued_ns.saturating_sub(replace(&mut self.explained_ns, queued_ns));
        // The first reading also holds waits from before the thread recorded, so plain sleeps ignore it.
        let served = if replace(&mut self.has_been_read, true) {
            &[AbsenceCause::Both, AbsenceCause::Sleep][..]
        } else {
            &[AbsenceCause::Both]
        };
        let mut slept_ns = unread_ns[0] + unread_ns[1];
        for at in served.iter().map(|&cause| cause as usize).filter(|&at| unread_ns[at] > 0) {
            let part_ns = rest_ns.min(unread_ns[at]);
            (rest_ns, slept_ns) = (rest_ns - part_ns, slept_ns - part_ns);
            self.shares[at] = Some(part_ns as f32 / unread_ns[at] as f32);
        }
        if let Some(mean_ns) = slept_ns.checked_div(sleeps.into()) {
            self.sleep_ns = mean_ns.try_into().unwrap_or(u32::MAX);
        }
    }

    /// The part of the latest absence that was preemption, if that is known.
    pub(super) fn queued_ns(&self, cause: AbsenceCause, away_ns: u64, sleeps: u64) -> Option<u64> {
        let share = self.share(cause)?;
        if cause == AbsenceCause::Both && self.unread_ns[cause as usize] > 0 {
            // No reading has covered it. Preemptions vary far more than sleeps do, so a share of a
            // long one would be taken for a long sleep.
            return Some(away_ns.saturating_sub(sleeps.saturating_mul(self.sleep_ns.into())));
        }
        Some(((away_ns as f64 * f64::from(share)) as u64).min(away_ns))
    }

    /// The share of an absence that was preemption, if that is known.
    fn share(&self, cause: AbsenceCause) -> Option<f32> {
        match cause {
            AbsenceCause::Sleep => self.shares[cause as usize].or(Some(0.0)),
            AbsenceCause::Both => self.shares[cause as usize],
            AbsenceCause::Preemption | AbsenceCause::NoSwitch => Some(1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_waits_go_to_the_absences_that_can_hold_them() {
        let mut account = QueueAccount::default();
        assert_eq!(
            [AbsenceCause::Sleep, AbsenceCause::Both].map(|cause| account.share(cause)),
            [Some(0.0), None]
        );
        account.settle(Some(7_000));
        account.add(AbsenceCause::Preemption, 3_000, 0);
        account.add(AbsenceCause::Both, 4_000, 1);
        account.settle(Some(11_000));
        account.add(AbsenceCause::Sleep, 8_000, 1);
        account.settle(Some(15_000));
        assert_eq!(
            [AbsenceCause::Sleep, AbsenceCause::Both].map(|cause| account.share(cause)),
            [Some(0.5), Some(0.25)]
        );
    }

    #[test]
    fn a_long_preemption_does_not_lengthen_the_sleep_beside_it() {
        let mut account = QueueAccount::default();
        account.settle(Some(0));
        account.add(AbsenceCause::Both, 2_000, 10);
        account.settle(Some(1_000));
        assert_eq!(account.queued_ns(AbsenceCause::Both, 2_000, 10), Some(1_000));
        account.add(AbsenceCause::Both, 6_000, 2);
        assert_eq!(account.queued_ns(AbsenceCause::Both, 6_000, 2), Some(5_800));
    }
}
