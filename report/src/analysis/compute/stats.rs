//! Adds up any choice of records into statistics.

use std::cell::OnceCell;

use super::*;
use crate::model::{Figures, HistogramSum};

/// Adds records up into a [`Timing`].
#[derive(Default)]
struct Sum {
    figures: Figures,
    exclusive_ns: u64,
    open_in_window_ns: u64,
    absence: Absence,
    is_external: bool,
    histogram: HistogramSum,
    /// The elapsed time and the number of the calls that make up the mean.
    elapsed_ns: u128,
    elapsed_calls: u128,
}

impl Sum {
    /// `is_covered` says that the record's time is inside that of another one in this sum.
    #[inline(never)]
    fn add(&mut self, entry: &Entry, is_covered: bool, split: Split) {
        let figures = &entry.record.figures;
        self.figures.add_quantities(figures, is_covered);
        if !is_covered {
            self.open_in_window_ns = self.open_in_window_ns.saturating_add(entry.open_in_window_ns);
        }
        self.exclusive_ns = self.exclusive_ns.saturating_add(entry.exclusive_ns);
        self.is_external = entry.measure != Measure::Guard;
        let (sum, absence) = (&mut self.absence, entry.absence(split));
        sum.blocked_ns = sum.blocked_ns.saturating_add(absence.blocked_ns);
        sum.preempted_ns = sum.preempted_ns.saturating_add(absence.preempted_ns);
        sum.off_cpu_ns = sum.off_cpu_ns.saturating_add(absence.off_cpu_ns);

        let histogram = &figures.histogram;
        let (min_ns, max_ns) = (histogram.min_ns(), histogram.max_ns());
        self.histogram.add(histogram);
        let exact_ns = u128::from(figures.total_ns) + u128::from(figures.waiting_ns);
        let (mut binned_ns, mut binned) = (0u128, 0u128);
        for &(ns, calls) in histogram.buckets() {
            let ns = u128::from(ns.clamp(min_ns, max_ns)) * u128::from(calls);
            (binned_ns, binned) = (binned_ns.saturating_add(ns), binned + u128::from(calls));
        }
        // The mean comes from the histogram in three cases where the total would be wrong for it.
        // The total can also hold the polls of futures that have not ended, and children that
        // outlived their caller. A recursive call has no total of its own. And a file of version 1
        // leaves cancelled calls out of the minimum and maximum, so the mean must leave them out
        // too.
        let calls = u128::from(figures.calls);
        let holds_more =
            binned == calls && figures.estimated_calls == 0 && exact_ns - exact_ns / 32 > binned_ns;
        let (ns, calls) =
            match holds_more || entry.repeats_key() || figures.cancelled > 0 && binned < calls {
                true => (binned_ns, binned),
                false => (exact_ns, calls),
            };
        self.elapsed_ns = self.elapsed_ns.saturating_add(ns);
        self.elapsed_calls += calls;
    }

    /// Takes the statistics out, which leaves the sum without its durations.
    #[inline(never)]
    fn finish(&mut self, split: Split) -> Timing {
        let (ns, split) = (from_ns, if self.is_external { Split::Unknown } else { split });
        let mean_ns = self.elapsed_ns.checked_div(self.elapsed_calls).unwrap_or(0);
        let mut mean_ns = mean_ns.try_into().unwrap_or(u64::MAX);
        let histogram = self.histogram.finish();
        let (mut min_ns, mut max_ns) = (histogram.min_ns(), histogram.max_ns());
        match self.is_external {
            _ if histogram.is_empty() => {}
            // Calls that were recorded as a sum have no durations, but at least one of them must
            // reach the mean.
            true => (min_ns, max_ns) = (min_ns.min(mean_ns), max_ns.max(mean_ns)),
            // A future's polls are in the total before its call is counted, which could put the
            // mean past the maximum.
            false => mean_ns = mean_ns.clamp(min_ns, max_ns),
        }
        let absence = self.absence.within(self.exclusive_ns, split);
        let mut timing = Timing::of_sums(&self.figures);
        timing.exclusive = ns(self.exclusive_ns);
        (timing.split, timing.is_external) = (split, self.is_external);
        timing.self_cpu =
            (split != Split::Unknown).then(|| ns(self.exclusive_ns - absence.total_ns()));
        timing.self_blocked = ns(absence.blocked_ns);
        timing.self_preempted = ns(absence.preempted_ns);
        timing.self_off_cpu = ns(absence.off_cpu_ns);
        (timing.mean, timing.min, timing.max) = (ns(mean_ns), ns(min_ns), ns(max_ns));
        timing.open_in_window = ns(self.open_in_window_ns);
        let by_chance = Figures::DEVIATIONS_IN_A_MARGIN * self.figures.variance.sqrt();
        timing.margin = rounded(by_chance + self.figures.doubt_ns as f64);
        timing.histogram = histogram;
        timing
    }
}

/// Whether an entry belongs in a sum and, if so, whether its time is inside that of another one there.
type Choice<'c> = &'c dyn Fn(&Entry) -> Option<bool>;

/// The statistics of those among `members`, which are positions in `entries`, that are chosen.
///
/// A [`Sum`] is large, so tables group their entries first and then add up one group at a time.
#[inline(never)]
fn timing(entries: &[Entry], members: &[Numbered], split: Split, choose: Choice) -> Timing {
    let mut sum = Sum::default();
    for entry in members.iter().map(|&(_, at)| &entries[at]) {
        if let Some(is_covered) = choose(entry) {
            sum.add(entry, is_covered, split);
        }
    }
    sum.finish(split)
}

/// The same by measure. `is_covered` tells the entries whose time is inside that of another one.
#[inline]
pub(super) fn stats(
    entries: &[Entry],
    members: &[Numbered],
    split: Split,
    is_covered: &dyn Fn(&Entry) -> bool,
) -> Stats {
    let guard = timing(entries, members, split, &|entry| {
        (entry.measure == Measure::Guard).then(|| is_covered(entry))
    });
    with_external(guard, entries, members)
}

/// Adds the time that was measured elsewhere. None of that lies inside another call's.
#[inline(never)]
pub(super) fn with_external(guard: Timing, entries: &[Entry], members: &[Numbered]) -> Stats {
    let of = |measures: &[Measure]| {
        timing(entries, members, Split::Unknown, &|of| {
            measures.contains(&of.measure).then_some(false)
        })
    };
    Stats {
        guard,
        external: of(&[Measure::Recorded, Measure::Device]),
        device: of(&[Measure::Device]),
    }
}

/// All the entries of one section and measure.
#[derive(Default)]
pub(super) struct OperationSum {
    pub entries: usize,
    timing: OnceCell<Box<Timing>>,
}

impl Facts<'_> {
    /// The statistics of those among `members` that are chosen.
    ///
    /// Most sections have one caller, so that their row, their node, their hotspot and their phase
    /// are all the same sum. That one is kept, since reading the histograms is most of the work.
    #[inline(never)]
    pub(super) fn timing(&self, members: &[Numbered], choose: Choice) -> Timing {
        let sum = || timing(&self.entries, members, self.split, choose);
        let number = self.among(members).next().map(Entry::operation_number);
        let is_plain = |entry: &Entry| {
            Some(entry.operation_number()) == number
                && choose(entry) == Some(entry.repeats_section())
        };
        // A sum of one entry shares its histogram, and so costs no more than a copy.
        let is_whole = |of: &&OperationSum| of.entries > 1 && of.entries == members.len();
        match number.map(|number| &self.operations[number]).filter(is_whole) {
            Some(whole) if self.among(members).all(is_plain) => {
                if whole.timing.get().is_none() && self.is_large(whole) {
                    self.add_up_large_operations();
                }
                Timing::clone(whole.timing.get_or_init(|| Box::new(sum())))
            }
            _ => sum(),
        }
    }

    /// Whether an operation has so much of the profile that only a few others can be as large.
    fn is_large(&self, operation: &OperationSum) -> bool {
        const MOST_LARGE: usize = 32;
        operation.entries * MOST_LARGE >= self.entries.len()
    }

    /// Adds up all large operations in one walk. Their records usually alternate, as the sections of each
    /// layer do, so that misses the cache much less than a walk for each operation.
    #[inline(never)]
    fn add_up_large_operations(&self) {
        let (mut sums, mut positions) = (Vec::new(), filled(None, self.operations.len()));
        for entry in &self.entries {
            let number = entry.operation_number();
            if self.is_large(&self.operations[number]) {
                let at = *positions[number].get_or_insert(sums.len());
                let sum: &mut Sum = grown_to(&mut sums, at);
                sum.add(entry, entry.repeats_section(), self.split);
            }
        }
        for (operation, at) in self.operations.iter().zip(positions) {
            if let Some(at) = at {
                _ = operation.timing.set(Box::new(sums[at].finish(self.split)));
            }
        }
    }
}
