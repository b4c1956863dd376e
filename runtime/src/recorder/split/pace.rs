//! Decides when the next check is due, so that checks take a bounded share of a thread's time.
//!
//! Each check is timed, since a system call can take ten times as long in a virtual machine or with
//! cold caches. The usual checks, the bursts and the readings of the run queue each have a share of
//! their own, so that none can starve another.

use crate::clock::QueueBudget;

/// The usual checks take one part in this many of the thread's time, as far as the bounds on their
/// period allow.
const USUAL_PARTS: u64 = 450;
pub const MIN_PERIOD_NS: u64 = 400_000;
/// A new thread's periods start here and double, or one that soon exits would never be checked.
pub const FIRST_PERIOD_NS: u64 = 25_000;
/// A period longer than a time slice could not place a preemption.
pub const MAX_PERIOD_NS: u64 = 2_000_000;

/// Bursts take one part in this many of the thread's time.
const BURST_PARTS: u64 = 800;
const MAX_BURST_CREDIT_NS: i64 = 150_000;
/// A burst starts only with enough credit to see some dozens of segments in a row.
const CREDIT_NS_FOR_BURST: i64 = 25_000;
/// The time between the checks of a burst. Going to sleep and waking again takes about this long,
/// so hardly any absence is shorter.
pub const BURST_PERIOD_NS: u64 = 5_000;

/// Readings of the run queue take one part in this many of the thread's time.
const QUEUE_PARTS: u64 = 1000;
const MAX_QUEUE_CREDIT_NS: i64 = 600_000;

/// Time that may be spent. It is earned as the thread's time passes, and at most `MAX_NS` is saved.
struct Credit<const MAX_NS: i64>(i64);

impl<const MAX_NS: i64> Credit<MAX_NS> {
    const FULL: Self = Self(MAX_NS);

    #[inline(always)]
    fn update(&mut self, earned_ns: u64, spent_ns: u64) {
        self.0 = (self.0 + earned_ns as i64 - spent_ns as i64).clamp(-MAX_NS, MAX_NS);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Usual,
    /// An absence could not be placed, and there is not yet enough credit for a burst.
    Saving,
    Burst,
}

pub struct Pace {
    mode: Mode,
    age_ns: u64,
    /// The running mean of a usual check's cost.
    usual_cost_ns: u64,
    burst_credit: Credit<MAX_BURST_CREDIT_NS>,
    queue_credit: Credit<MAX_QUEUE_CREDIT_NS>,
}

impl Pace {
    pub const NEW: Self = Self {
        mode: Mode::Usual,
        age_ns: 0,
        usual_cost_ns: MIN_PERIOD_NS / USUAL_PARTS,
        burst_credit: Credit::FULL,
        queue_credit: Credit::FULL,
    };

    #[inline(always)]
    pub fn is_in_burst(&self) -> bool {
        self.mode == Mode::Burst
    }

    #[inline(always)]
    pub fn is_usual(&self) -> bool {
        self.mode == Mode::Usual
    }

    pub fn ask_for_burst(&mut self) {
        if self.mode == Mode::Usual {
            self.mode = Mode::Saving;
        }
    }

    #[inline(always)]
    fn usual_period_ns(&self) -> u64 {
        let period_ns = (USUAL_PARTS * self.usual_cost_ns).clamp(MIN_PERIOD_NS, MAX_PERIOD_NS);
        period_ns.min(self.age_ns.max(FIRST_PERIOD_NS))
    }

    /// Whether a burst is on, and the usual checks would be too far apart to place an absence this
    /// short.
    pub fn could_miss(&self, away_ns: u64) -> bool {
        self.is_in_burst() && away_ns <= self.usual_period_ns()
    }

    #[inline(always)]
    pub fn queue_budget(&self) -> QueueBudget {
        match self.queue_credit.0 {
            ..=0 => QueueBudget::Spent,
            credit_ns if credit_ns < MAX_QUEUE_CREDIT_NS / 2 => QueueBudget::Tight,
            _ => QueueBudget::Ample,
        }
    }

    /// Accounts for a check, and returns the time until the next one. This check came `elapsed_ns`
    /// after the last and took `cost_ns`, of which `queue_cost_ns` went to reading the run queue.
    #[inline(always)]
    pub fn next_period(&mut self, elapsed_ns: u64, cost_ns: u64, queue_cost_ns: u64) -> u64 {
        self.age_ns = self.age_ns.saturating_add(elapsed_ns);
        self.queue_credit.update(elapsed_ns / QUEUE_PARTS, queue_cost_ns);
        // A check that took far longer than usual was interrupted, which is no cost of the check.
        let cost_ns = cost_ns.saturating_sub(queue_cost_ns).min(4 * self.usual_cost_ns.max(500));
        if self.is_in_burst() {
            self.burst_credit.update(elapsed_ns / BURST_PARTS, cost_ns);
        } else {
            self.burst_credit.update(elapsed_ns / BURST_PARTS, 0);
            self.usual_cost_ns = (7 * self.usual_cost_ns + cost_ns) / 8;
        }
        self.mode = match self.mode {
            Mode::Saving if self.burst_credit.0 >= CREDIT_NS_FOR_BURST => Mode::Burst,
            Mode::Burst if self.burst_credit.0 <= 0 => Mode::Usual,
            mode => mode,
        };
        if self.is_in_burst() { BURST_PERIOD_NS } else { self.usual_period_ns() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Simulates ten seconds in which every check asks for a burst and reads the run queue. Returns
    /// the share of the time that checks took, and whether there was still a burst in the last
    /// second.
    fn greediest_thread(check_ns: u64) -> (f64, bool) {
        let (mut pace, mut period_ns) = (Pace::NEW, 0);
        let (mut elapsed_ns, mut spent_ns, mut bursts_late) = (0, 0, false);
        while elapsed_ns < 10_000_000_000 {
            pace.ask_for_burst();
            let queue_ns = if pace.queue_budget() == QueueBudget::Spent { 0 } else { 50_000 };
            let cost_ns = check_ns + queue_ns;
            period_ns = cost_ns + pace.next_period(period_ns, cost_ns, queue_ns);
            (elapsed_ns, spent_ns) = (elapsed_ns + period_ns, spent_ns + cost_ns);
            bursts_late |= pace.is_in_burst() && elapsed_ns > 9_000_000_000;
        }
        (spent_ns as f64 / elapsed_ns as f64, bursts_late)
    }

    #[test]
    fn checks_of_up_to_five_microseconds_take_under_half_a_percent() {
        for check_ns in [100, 700, 2_000, 5_000] {
            assert!(greediest_thread(check_ns).0 < 0.005, "at {check_ns} ns a check");
        }
    }

    #[test]
    fn costly_checks_do_not_starve_bursts() {
        assert!(greediest_thread(40_000).1);
    }
}
