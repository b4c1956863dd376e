//! The statistics of any choice of records.

use super::*;
use crate::model::{Figures, Histogram};

/// The fewest buckets that are worth sorting into a sum's histogram.
const BATCH_OF_BUCKETS: usize = 256;

/// Adds records up into a [`Timing`].
#[derive(Clone, Debug, Default)]
pub(super) struct Sum {
    figures: Figures,
    exclusive_ns: u64,
    open_in_window_ns: u64,
    absence: Absence,
    is_external: bool,
    /// A sum of one record shares that record's histogram, without a copy.
    histogram: Histogram,
    /// The buckets of further records. They join `histogram` in batches, since merging record by
    /// record would sort each time.
    buckets: Vec<(u64, u64)>,
    extremes: Option<(u64, u64)>,
    elapsed_ns: u128,
    elapsed_calls: u128,
}

impl Sum {
    /// `is_covered` says that the record's time is inside that of another one in this sum.
    #[inline(never)]
    pub fn add(&mut self, entry: &Entry, is_covered: bool, split: Split) {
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
        if !histogram.is_empty() {
            let (least, greatest) = self.extremes.unwrap_or((min_ns, max_ns));
            self.extremes = Some((least.min(min_ns), greatest.max(max_ns)));
            if self.histogram.is_empty() {
                self.histogram.clone_from(histogram);
            } else {
                self.buckets.extend_from_slice(histogram.buckets());
            }
            if self.buckets.len() > BATCH_OF_BUCKETS.max(self.histogram.buckets().len()) {
                self.bin_batch();
            }
        }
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

    #[inline(never)]
    fn bin_batch(&mut self) {
        if let Some((least, greatest)) = self.extremes.filter(|_| !self.buckets.is_empty()) {
            self.buckets.extend_from_slice(self.histogram.buckets());
            self.histogram =
                Histogram::from_pairs(std::mem::take(&mut self.buckets), least, greatest);
        }
    }

    /// Takes the statistics out, which leaves the sum without its durations.
    #[inline(never)]
    pub fn finish(&mut self, split: Split) -> Timing {
        let (ns, split) = (from_ns, if self.is_external { Split::Unknown } else { split });
        let mean_ns = self.elapsed_ns.checked_div(self.elapsed_calls).unwrap_or(0);
        let mut mean_ns = mean_ns.try_into().unwrap_or(u64::MAX);
        let (mut min_ns, mut max_ns) = self.extremes.unwrap_or_default();
        match self.extremes {
            None => {}
            // Calls that were recorded as a sum have no durations, but at least one of them must
            // reach the mean.
            Some(_) if self.is_external => {
                (min_ns, max_ns) = (min_ns.min(mean_ns), max_ns.max(mean_ns))
            }
            // A future's polls are in the total before its call is counted, which could put the
            // mean past the maximum.
            Some(_) => mean_ns = mean_ns.clamp(min_ns, max_ns),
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
        self.bin_batch();
        timing.histogram = std::mem::take(&mut self.histogram);
        timing
    }
}

/// Adds records up into [`Stats`].
#[derive(Clone, Debug, Default)]
pub(super) struct StatsSum {
    guard: Sum,
    external: Sum,
    device: Sum,
}

impl StatsSum {
    pub fn add(&mut self, entry: &Entry, is_covered: bool, split: Split) {
        match entry.measure {
            Measure::Guard => self.guard.add(entry, is_covered, split),
            Measure::Recorded => self.external.add(entry, is_covered, split),
            Measure::Device => {
                self.external.add(entry, is_covered, split);
                self.device.add(entry, is_covered, split);
            }
        }
    }

    #[inline(never)]
    pub fn finish(&mut self, split: Split) -> Stats {
        Stats {
            guard: self.guard.finish(split),
            external: self.external.finish(Split::Unknown),
            device: self.device.finish(Split::Unknown),
        }
    }
}
