//! The statistics of any choice of records.

use std::{ops::Deref, time::Duration};

use super::entries::{Entry, Measure, divide, share, sum};
use crate::model::{Figures, Histogram};

/// Standard errors in a 95% margin.
const Z_95: f64 = 1.96;

/// Amounts of work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Floating-point operations.
    pub flops: u128,
    /// Bytes moved.
    pub bytes: u128,
    /// Items processed.
    pub items: u64,
}

impl Work {
    /// Whether no work was given.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The statistics of some calls that were all measured in one way. Sums stop at `u64::MAX`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// Calls that ended, recursive and cancelled ones included.
    pub calls: u64,
    /// Time inside them, counting recursion once. For futures, time inside polls.
    pub total: Duration,
    /// The total less children on the same thread. Zero for external time.
    pub self_time: Duration,
    /// The time that belongs to these calls and no others, which flat tables rank and share out:
    /// self time, with that of open calls so far. For external time, the total.
    pub exclusive: Duration,
    /// Time that futures spent between polls.
    pub waiting: Duration,
    /// The mean elapsed time of a call. With recursive or cancelled calls, it comes from the
    /// histogram and is as exact as a percentile.
    pub mean: Duration,
    /// The shortest elapsed time of a call.
    pub min: Duration,
    /// The longest elapsed time of a call.
    pub max: Duration,
    /// Futures dropped before they completed.
    pub cancelled: u64,
    /// Calls that had not ended.
    pub open_calls: u64,
    /// Their time so far, which is not in `total`.
    pub open_time: Duration,
    /// The part of that which lies in the window.
    pub open_in_window: Duration,
    /// The work that the calls declared.
    pub work: Work,
    /// Allocations made directly in the calls, not in their children.
    pub allocations: u64,
    /// The bytes that those allocations asked for.
    pub allocated_bytes: u64,
    /// Time that a device stood idle just before these intervals.
    pub idle: Duration,
    /// Calls of a sampled section that were counted but not timed.
    pub estimated_calls: u64,
    /// The 95% margin of error of an estimated `total`. Zero for an exact one.
    pub margin: Duration,
    /// The estimated cost of recording the calls.
    pub overhead: Duration,
    /// Elapsed times. Cancelled calls and those recorded as a sum are not in it.
    pub histogram: Histogram,
}

impl Timing {
    /// The elapsed time that `percent` of the calls stay within, to 2%. Zero without calls.
    pub fn percentile(&self, percent: f64) -> Duration {
        Duration::from_nanos(self.histogram.percentile_ns(percent))
    }

    /// Busy and waiting time together.
    pub fn elapsed(&self) -> Duration {
        sum([self.total, self.waiting])
    }

    /// The total and the open time in this window, which is what children take their shares of.
    pub fn so_far(&self) -> Duration {
        sum([self.total, self.open_in_window])
    }

    /// Whether `total` and `self_time` are estimates from sampling.
    pub fn is_estimate(&self) -> bool {
        self.estimated_calls > 0
    }

    /// The margin of error as a share of the total.
    pub fn relative_margin(&self) -> f64 {
        share(self.margin, self.total)
    }

    /// The profiler's estimated cost as a share of the total.
    pub fn overhead_share(&self) -> f64 {
        share(self.overhead, self.total)
    }

    /// Allocations over calls, if any ended.
    pub fn allocations_per_call(&self) -> Option<f64> {
        divide(self.allocations as f64, self.calls as f64)
    }

    /// Whether no call ended or is open.
    pub fn is_empty(&self) -> bool {
        self.calls == 0 && self.open_calls == 0 && self.so_far().is_zero()
    }
}

/// The statistics of a section, or of any other choice of calls.
///
/// It dereferences to what guards measured, so `stats.calls` is `stats.guard.calls`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// What guards and timed futures measured.
    pub guard: Timing,
    /// What was measured elsewhere: `record!` and device intervals.
    pub external: Timing,
    /// The part of `external` that devices measured.
    pub device: Timing,
}

impl Deref for Stats {
    type Target = Timing;

    fn deref(&self) -> &Timing {
        &self.guard
    }
}

/// Twice as many as a histogram can have, and few enough to stay in the processor's cache.
const BATCH_OF_BUCKETS: usize = 1 << 15;

/// Adds records up into a [`Timing`].
#[derive(Clone, Debug, Default)]
pub(super) struct Sum {
    figures: Figures,
    exclusive_ns: u64,
    open_in_window_ns: u64,
    /// Binned in large batches, since merging record by record would sort each time.
    buckets: Vec<(u64, u64)>,
    extremes: Option<(u64, u64)>,
    elapsed_ns: u128,
    elapsed_calls: u128,
}

impl Sum {
    /// `is_covered` says that the record's time is inside that of another one in this sum.
    pub fn add(&mut self, entry: &Entry, is_covered: bool) {
        let (sum, figures) = (&mut self.figures, &entry.record.figures);
        macro_rules! add {
            ($($field:ident)*) => { $(sum.$field = sum.$field.saturating_add(figures.$field);)* };
        }
        add!(calls self_ns cancelled open_calls flops bytes items allocations allocated_bytes);
        add!(idle_ns estimated_calls overhead_ns);
        if !is_covered {
            add!(total_ns waiting_ns open_ns);
            self.open_in_window_ns = self.open_in_window_ns.saturating_add(entry.open_in_window_ns);
        }
        sum.variance += figures.variance;
        self.exclusive_ns = self.exclusive_ns.saturating_add(entry.exclusive_ns);

        let histogram = &figures.histogram;
        let (min_ns, max_ns) = (histogram.min_ns(), histogram.max_ns());
        if !histogram.is_empty() {
            self.buckets.extend_from_slice(histogram.buckets());
            if self.buckets.len() > BATCH_OF_BUCKETS {
                let binned = Histogram::from_parts(self.buckets.drain(..), 0, 0);
                self.buckets.extend_from_slice(binned.buckets());
            }
            let (least, greatest) = self.extremes.unwrap_or((min_ns, max_ns));
            self.extremes = Some((least.min(min_ns), greatest.max(max_ns)));
        }
        let mut add_elapsed = |ns: u128, calls: u64| {
            self.elapsed_ns = self.elapsed_ns.saturating_add(ns);
            self.elapsed_calls += u128::from(calls);
        };
        if entry.repeats_key() || figures.cancelled > 0 {
            for &(ns, calls) in histogram.buckets() {
                add_elapsed(u128::from(ns.clamp(min_ns, max_ns)) * u128::from(calls), calls);
            }
        } else {
            add_elapsed(
                u128::from(figures.total_ns) + u128::from(figures.waiting_ns),
                figures.calls,
            );
        }
    }

    pub fn finish(self) -> Timing {
        let (sum, ns) = (self.figures, Duration::from_nanos);
        let (min_ns, max_ns) = self.extremes.unwrap_or_default();
        let mean_ns = self.elapsed_ns.checked_div(self.elapsed_calls).unwrap_or(0);
        Timing {
            calls: sum.calls,
            total: ns(sum.total_ns),
            self_time: ns(sum.self_ns),
            exclusive: ns(self.exclusive_ns),
            waiting: ns(sum.waiting_ns),
            mean: ns(mean_ns.try_into().unwrap_or(u64::MAX)),
            min: ns(min_ns),
            max: ns(max_ns),
            cancelled: sum.cancelled,
            open_calls: sum.open_calls,
            open_time: ns(sum.open_ns),
            open_in_window: ns(self.open_in_window_ns),
            work: Work { flops: sum.flops, bytes: sum.bytes, items: sum.items },
            allocations: sum.allocations,
            allocated_bytes: sum.allocated_bytes,
            idle: ns(sum.idle_ns),
            estimated_calls: sum.estimated_calls,
            margin: ns((Z_95 * sum.variance.sqrt()).round() as u64),
            overhead: ns(sum.overhead_ns),
            histogram: Histogram::from_parts(self.buckets, min_ns, max_ns),
        }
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
    pub fn add(&mut self, entry: &Entry, is_covered: bool) {
        match entry.measure {
            Measure::Guard => self.guard.add(entry, is_covered),
            Measure::Recorded => self.external.add(entry, is_covered),
            Measure::Device => {
                self.external.add(entry, is_covered);
                self.device.add(entry, is_covered);
            }
        }
    }

    pub fn finish(self) -> Stats {
        let Self { guard, external, device } = self;
        Stats { guard: guard.finish(), external: external.finish(), device: device.finish() }
    }
}
