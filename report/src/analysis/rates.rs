//! Rates of work, and how near they come to the machine's peak.

use std::{collections::HashSet, fmt, time::Duration};

use super::{
    Facts, Hotspot, Measure, Timing, Work,
    entries::{Groups, divide},
};
use crate::model::{Figures, Peak};

/// Work over time. A rate is `None` without that work or without time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Rates {
    /// Floating-point operations a second.
    pub flops_per_second: Option<f64>,
    /// Bytes a second.
    pub bytes_per_second: Option<f64>,
    /// Items a second.
    pub items_per_second: Option<f64>,
    /// Arithmetic intensity: operations for each byte.
    pub intensity: Option<f64>,
}

/// What limits some work on a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    /// Its bytes take longer than its operations would.
    Memory,
    /// Its operations take at least as long as its bytes would.
    Compute,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Memory => "memory",
            Self::Compute => "compute",
        })
    }
}

/// A mark for efficiency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    /// 50% or more.
    A,
    /// Below 50%.
    B,
    /// Below 40%.
    C,
    /// Below 20%.
    D,
    /// Below 10%.
    F,
}

impl Grade {
    /// The grade of an efficiency, given as a share of one.
    pub fn of(efficiency: f64) -> Self {
        let limits = [(0.1, Self::F), (0.2, Self::D), (0.4, Self::C), (0.5, Self::B)];
        limits
            .into_iter()
            .find(|&(limit, _)| efficiency < limit)
            .map_or(Self::A, |(_, grade)| grade)
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Where some work stands against a machine's peak.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Roofline {
    /// Its rate over the most that the peak allows. Above one, a peak is too low or a cache helped.
    pub efficiency: f64,
    /// The grade of that efficiency.
    pub grade: Grade,
    /// `None` where the work or the peak lacks a figure that it takes to tell.
    pub bound: Option<Bound>,
}

impl Timing {
    /// The work over the elapsed time, which is summed over threads.
    pub fn rates(&self) -> Rates {
        let Work { flops, bytes, items } = self.work;
        Rates {
            flops_per_second: rate(flops, self.elapsed()),
            bytes_per_second: rate(bytes, self.elapsed()),
            items_per_second: rate(items.into(), self.elapsed()),
            intensity: divide(flops as f64, bytes as f64).filter(|_| flops > 0),
        }
    }

    /// The summed work against `peak`. `None` unless the peak limits a kind of work that was
    /// declared. Where calls differ in what bounds them, [`RateRow::roofline`] is fairer.
    pub fn roofline(&self, peak: &Peak) -> Option<Roofline> {
        let (least, bound) = self.work.at_peak(peak)?;
        Roofline::new(least, bound, self.elapsed())
    }
}

impl Roofline {
    fn new(ns_at_peak: f64, bound: Option<Bound>, time: Duration) -> Option<Self> {
        let efficiency = divide(ns_at_peak, time.as_nanos() as f64)?;
        Some(Self { efficiency, grade: Grade::of(efficiency), bound })
    }
}

impl Work {
    /// The fewest nanoseconds that `peak` allows it, and what sets them.
    fn at_peak(self, peak: &Peak) -> Option<(f64, Option<Bound>)> {
        let least_ns = |amount: u128, peak: Option<f64>| {
            divide(amount as f64 * 1e9, peak.filter(|&peak| peak > 0.0 && amount > 0)?)
        };
        let compute = least_ns(self.flops, peak.flops_per_second);
        let memory = least_ns(self.bytes, peak.bytes_per_second);
        Some(match (compute, memory) {
            (Some(compute), Some(memory)) if memory > compute => (memory, Some(Bound::Memory)),
            (Some(compute), memory) => (compute, memory.map(|_| Bound::Compute)),
            (None, memory) => (memory?, (self.flops == 0).then_some(Bound::Memory)),
        })
    }
}

fn rate(amount: u128, time: Duration) -> Option<f64> {
    divide(amount as f64 * 1e9, time.as_nanos() as f64).filter(|_| amount > 0)
}

/// The rates of a section that declared work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RateRow {
    /// The section's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// How the time was measured.
    pub measure: Measure,
    /// Its elapsed time.
    pub time: Duration,
    /// Its work.
    pub work: Work,
    /// The work over that time.
    pub rates: Rates,
    /// Throughput: its items inside steps over the steps' time, or else all of them over wall time.
    /// `None` for items that only come before, between or after a thread's steps.
    pub overall_items_per_second: Option<f64>,
    /// Each path and key is held to the peak that bounds it, and `bound` is the one that sets the
    /// most time. `None` without a peak. None is guessed.
    pub roofline: Option<Roofline>,
}

/// What a section's summed work does not tell.
#[derive(Default)]
struct Breakdown {
    items_in_steps: u64,
    has_items_on_stepless_thread: bool,
    /// One section can be compute-bound for a large shape and memory-bound for a small one.
    ns_at_peak: Groups<Option<Bound>, f64>,
}

impl Breakdown {
    fn roofline(&self, time: Duration) -> Option<Roofline> {
        let parts = || self.ns_at_peak.items.iter();
        let &(bound, _) = parts().max_by(|one, other| one.1.total_cmp(&other.1))?;
        Roofline::new(parts().map(|(_, ns)| ns).sum(), bound, time)
    }
}

pub(super) fn rows(facts: &Facts, hotspots: &[Hotspot]) -> Vec<RateRow> {
    let profile = facts.profile;
    let in_steps = facts.entries.iter().filter(|entry| entry.in_step());
    let stepping_threads: HashSet<_> = in_steps.map(|entry| entry.record.thread).collect();
    let mut breakdowns = Groups::<_, Breakdown>::default();
    for entry in &facts.entries {
        let Figures { flops, bytes, items, .. } = entry.record.figures;
        let work = Work { flops, bytes, items };
        if work.is_empty() {
            continue;
        }
        let breakdown = breakdowns.at((entry.path.section, entry.measure));
        if entry.in_step() {
            breakdown.items_in_steps = breakdown.items_in_steps.saturating_add(items);
        }
        breakdown.has_items_on_stepless_thread |=
            items > 0 && !stepping_threads.contains(&entry.record.thread);
        if let Some((ns, bound)) = work.at_peak(&profile.peak) {
            *breakdown.ns_at_peak.at(bound) += ns;
        }
    }
    let row = |Hotspot { name, section, measure, timing, .. }: &Hotspot| {
        let breakdown = breakdowns.at((*section, *measure));
        let of_steps =
            rate(breakdown.items_in_steps.into(), Duration::from_nanos(profile.steps.total_ns));
        let of_wall = rate(timing.work.items.into(), Duration::from_nanos(profile.wall_ns))
            .filter(|_| profile.steps.count == 0 || breakdown.has_items_on_stepless_thread);
        RateRow {
            name: name.clone(),
            section: *section,
            measure: *measure,
            time: timing.elapsed(),
            work: timing.work,
            rates: timing.rates(),
            overall_items_per_second: of_steps.or(of_wall),
            roofline: breakdown.roofline(timing.elapsed()),
        }
    };
    hotspots.iter().filter(|hotspot| !hotspot.timing.work.is_empty()).map(row).collect()
}

/// The mean efficiency, weighted by time, of the rows of one measure: a device's if there are any.
pub(super) fn overall_efficiency(rows: &[RateRow]) -> Option<f64> {
    [Measure::Device, Measure::Guard, Measure::Recorded].into_iter().find_map(|measure| {
        let rated = rows.iter().filter(|row| row.measure == measure);
        let rated =
            rated.filter_map(|row| Some((row.roofline?.efficiency, row.time.as_nanos() as f64)));
        let (at_peak, time) = rated.fold((0.0, 0.0), |sums, (efficiency, time)| {
            (sums.0 + efficiency * time, sums.1 + time)
        });
        divide(at_peak, time)
    })
}
