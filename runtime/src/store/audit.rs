//! What a sampled section knows of the time that its samples may have missed.
//!
//! `recorder/audit.rs` explains the terms, and is the writer. Times are in ticks.

use phasetime_report::model::Quantity;

use super::tally::Tally;
use super::word::Word;

/// Surprises are kept in this many classes of size, each four times as long as the one before.
const SIZES: usize = 18;

/// The readings at the start of a lap.
#[derive(Default)]
pub struct Mark {
    pub now: Word,
    pub calls: Word,
    pub untimed: Word,
    /// The section's time so far.
    pub ticks: Word,
    /// The caller's self time so far, and the part of that which was preempted.
    pub callers_ticks: Word,
    pub callers_preemption: Word,
    /// All the time for which the thread has been preempted.
    pub threads_preemption: Word,
    /// These two are copies of the same fields in the caller's `Sampler`.
    pub callees_excess: Word,
    pub callees_laps: Word,
}

/// The surprises of one size.
#[derive(Default)]
pub struct Surprises {
    /// The time and the number of those that came outside a watch, in this window.
    pub unseen: Word,
    pub unseen_count: Word,
    /// How many were seen inside the section's calls, and how many between them.
    pub inside: Word,
    pub outside: Word,
    /// How many were seen by other sampled callees of the caller, such as the section's other keys.
    pub in_siblings: Word,
}

impl Surprises {
    /// The section's likely share of the unseen ones, and the 95% margin of that share.
    pub fn share(&self) -> (f64, f64) {
        let (inside, outside) = (self.inside.get(), self.outside.get());
        let seen = (inside + outside + self.in_siblings.get()).max(1) as f64;
        let share = inside as f64 / seen;
        // A few sightings can all fall on one side by luck. One between the calls counts half,
        // because such sightings end the watch that could correct them.
        let luck = 1.0 / (1u64 << (inside + outside / 2).min(63)) as f64;
        let leverage = 1.0 / seen + 1.0 / self.unseen_count.get().max(1) as f64;
        let margin = luck + 2.0 * (share * (1.0 - share) * leverage).sqrt();
        (share, margin.min(share.max(1.0 - share)))
    }
}

/// The state of a sampled section that has had many calls.
#[derive(Default)]
pub struct Audit {
    /// The next sample is due when `Bookkeeping::Untimed` reaches this.
    pub gap_end: Word,
    /// The running mean of the samples, times `MEMORY`.
    pub recent_ticks: Word,
    /// The longest call that was not slow. Samples are trusted to find calls up to this length.
    pub longest: Word,
    /// The base against which errors are judged: the section's time so far, plus half a read of the
    /// clock for each call. An error far under what exact timing would itself add is not worth
    /// looking for.
    pub weight: Word,

    pub mark: Mark,
    /// This section's laps so far, and those that all the sampled callees of its caller have ended
    /// meanwhile.
    pub laps: Word,
    pub all_laps: Word,
    /// The time that a usual lap spends between its calls. It is an `i64`.
    pub usual: Word,
    /// How far laps usually are from that, times `MEMORY`.
    pub deviation: Word,
    /// A call or a lap that is this much longer than usual is slow.
    pub limit: Word,

    /// Nonzero while the calls of this lap are watched.
    pub watching: Word,
    /// The time of this lap's watched calls that were not slow, and the excess of those that were.
    pub ordinary_ticks: Word,
    pub slow_excess: Word,
    /// What this lap's slow samples would add to the estimate, if they stood for their gaps.
    pub withheld: Word,
    /// Calls are watched until their count reaches this, because slow ones were seen.
    pub watch_until: Word,
    /// Calls are also watched until their count reaches this, for as long as there is too much
    /// doubt.
    pub search_until: Word,
    /// How many laps in a row have had nothing but slow calls.
    pub slow_laps: Word,
    /// The time of all slow calls, and the parts of it that were blocked and otherwise off the CPU.
    pub slow_ticks: [Word; 3],

    /// The window that the unseen time belongs to, and `weight` at the start of that window.
    pub window: Word,
    pub earlier_weight: Word,
    /// The unseen time that was added to the estimate, and that which was added to the margin.
    pub granted: Word,
    pub doubt: Word,
    pub surprises: [Surprises; SIZES],
}

impl Audit {
    /// Running means follow about this many values.
    pub const MEMORY: u64 = 16;

    pub fn mean_ticks(&self) -> u64 {
        self.recent_ticks.get() / Self::MEMORY
    }

    pub fn is_watching(&self) -> bool {
        self.watching.get() != 0
    }

    /// The size classes from half of `ticks` to twice that.
    pub fn surprises_near(&self, ticks: u64) -> &[Surprises] {
        &self.surprises[Self::size_class(ticks / 2)..=Self::size_class(ticks.saturating_mul(2))]
    }

    /// The position in `surprises` of a surprise of this length.
    pub fn size_class(ticks: u64) -> usize {
        (ticks.max(1).ilog2() as usize / 2).min(SIZES - 1)
    }

    /// How many sections see the same surprises, because their calls take turns with this one's.
    pub fn witnesses(&self) -> f64 {
        (self.all_laps.get() as f64 / self.laps.get().max(1) as f64).max(1.0)
    }

    /// The time that may be hidden in the last lap, which no later call has ended. The reader
    /// knows it once the `caller` has returned.
    pub fn last_doubt(&self, caller: &Tally) -> f64 {
        let since = |quantity, mark: &Word| caller.of(quantity).get().wrapping_sub(mark.get());
        let lasted = since(Quantity::SelfTime, &self.mark.callers_ticks);
        let preempted = (since(Quantity::Preempted, &self.mark.callers_preemption) as i64).max(0);
        let excess = lasted.wrapping_sub(self.usual.get()).wrapping_sub(preempted as u64) as i64;
        if self.is_watching() || excess <= self.limit.get() as i64 {
            return 0.0;
        }
        let (share, margin) = self.surprises[Self::size_class(excess as u64)].share();
        // The last lap has fewer calls than the others, so the usual time between calls, which was
        // taken off above, may be the section's too.
        (excess as f64 + (self.usual.get() as i64).max(0) as f64) * (share + margin).min(1.0)
    }
}
