//! Rates of work, and how near they come to the machine's peak.

use std::{fmt, time::Duration};

use super::{
    Timing, Work,
    arithmetic::{divide, real_ns},
};
use crate::model::Peak;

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
#[non_exhaustive]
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
#[non_exhaustive]
pub enum Grade {
    /// Over 110%, which cannot be: the peak or the declared work is wrong.
    Impossible,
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
    /// The grade of an efficiency, given as a fraction of one.
    pub fn of(efficiency: f64) -> Self {
        match efficiency {
            ..0.1 => Self::F,
            ..0.2 => Self::D,
            ..0.4 => Self::C,
            ..0.5 => Self::B,
            // A measured peak can be a few percent under the true one, so a little over 100% is
            // still possible.
            ..=1.1 => Self::A,
            _ => Self::Impossible,
        }
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["?", "A", "B", "C", "D", "F"][*self as usize])
    }
}

/// Where some work stands against a machine's peak.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Roofline {
    /// Its rate over the most that the peak allows. Above one, the peak or the work is wrong.
    pub efficiency: f64,
    /// The grade of that efficiency.
    pub grade: Grade,
    /// `None` where the work or the peak lacks a figure that it takes to tell.
    pub bound: Option<Bound>,
}

impl Timing {
    /// The work over the elapsed time, which is summed over threads.
    #[inline(never)]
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
    /// declared. Where calls differ in what bounds them, [`RateRow::roofline`](super::RateRow::roofline) is fairer.
    pub fn roofline(&self, peak: &Peak) -> Option<Roofline> {
        let (least, bound) = self.work.at_peak(peak)?;
        Roofline::new(least, bound, self.elapsed())
    }
}

impl Roofline {
    pub(super) fn new(ns_at_peak: f64, bound: Option<Bound>, time: Duration) -> Option<Self> {
        let efficiency = divide(ns_at_peak, real_ns(time))?;
        Some(Self { efficiency, grade: Grade::of(efficiency), bound })
    }
}

impl Work {
    /// The fewest nanoseconds that `peak` allows it, and what sets them.
    #[inline(never)]
    pub(super) fn at_peak(self, peak: &Peak) -> Option<(f64, Option<Bound>)> {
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

#[inline(never)]
pub(super) fn rate(amount: u128, time: Duration) -> Option<f64> {
    divide(amount as f64 * 1e9, real_ns(time)).filter(|_| amount > 0)
}
