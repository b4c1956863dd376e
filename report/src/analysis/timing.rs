//! The statistics of some calls.

use std::{ops::Deref, time::Duration};

use super::arithmetic::{divide, from_ns, plus, share};
use crate::{
    model::{Histogram, Quantity, Split},
    units::nanoseconds,
};

/// How a time was measured. Tables never sum times of different measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Measure {
    /// By a guard or a timed future.
    #[default]
    Guard,
    /// By the program, through `record!`.
    Recorded,
    /// On a device's timeline.
    Device,
}

impl Measure {
    /// Every measure, in the order of tables.
    pub const ALL: [Self; 3] = [Self::Guard, Self::Recorded, Self::Device];

    /// What follows a name to mark such time: nothing, ` (ext)` or ` (dev)`.
    #[inline(never)]
    pub fn mark(self) -> &'static str {
        ["", " (ext)", " (dev)"][self as usize]
    }

    /// What files call it: `guard`, `external` or `device`.
    #[inline(never)]
    pub fn name(self) -> &'static str {
        ["guard", "external", "device"][self as usize]
    }
}

/// How [`Timing`] holds a quantity of some unit.
macro_rules! held {
    (type Time) => {
        Duration
    };
    (type $unit:ident) => {
        u64
    };
    (from Time $ns:expr) => {
        from_ns($ns)
    };
    (from $unit:ident $count:expr) => {
        $count
    };
    (into Time $time:expr) => {
        nanoseconds($time)
    };
    (into $unit:ident $count:expr) => {
        $count
    };
}

macro_rules! declare_timing {
    (
        recorded { $($recorded:tt)* }
        work { $($work:tt)* }
        derived { $($derived:tt)* }
    ) => {
        declare_timing!([$($recorded)* $($derived)*] [$($work)*]);
    };
    (
        [$(#[doc = $help:literal] $name:ident $key:ident $field:ident $unit:ident $title:literal $($outermost:ident)?;)*]
        [$(#[doc = $w_help:literal] $w_name:ident $w_key:ident $w_type:ident $w_unit:ident $w_title:literal;)*]
    ) => {
        /// Amounts of work.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Work {
            $(#[doc = $w_help] pub $w_key: $w_type,)*
        }

        /// The statistics of some calls that were all measured in one way. Sums stop at `u64::MAX`.
        ///
        /// Recursion counts once in `total`, and `self_time` is that of the calls that have ended.
        #[derive(Clone, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct Timing {
            $(#[doc = $help] pub $field: held!(type $unit),)*
            /// The work that the calls declared.
            pub work: Work,
            /// The time that belongs to these calls and no others: self time, with that of open
            /// calls so far, which reports call `self`. For external time, the total.
            pub exclusive: Duration,
            /// The part of `exclusive` that the thread was on a core. With `self_blocked`,
            /// `self_preempted` and `self_off_cpu` it adds up to that. `None` where the split is
            /// unknown, and those three are then zero.
            pub self_cpu: Option<Duration>,
            /// How far the split of self time goes.
            pub split: Split,
            /// The mean elapsed time of a call. With recursive calls, it comes from the histogram
            /// and is as exact as a percentile.
            pub mean: Duration,
            /// The shortest elapsed time of a call.
            pub min: Duration,
            /// The longest elapsed time of a call.
            pub max: Duration,
            /// The part of `open_time` that lies in the window.
            pub open_in_window: Duration,
            /// The 95% margin of error of an estimated `total`. Zero for an exact one.
            pub margin: Duration,
            /// Elapsed times. Calls recorded as a sum are not in it.
            pub histogram: Histogram,
            pub(super) is_external: bool,
        }

        impl Timing {
            #[cfg(feature = "render")]
            pub(super) fn of_sums(sums: &crate::model::Figures) -> Self {
                Self {
                    $($field: held!(from $unit sums.$key),)*
                    work: Work { $($w_key: sums.$w_key),* },
                    ..Self::default()
                }
            }

            fn sum(&self, quantity: Quantity) -> u128 {
                match quantity {
                    $(Quantity::$name => held!(into $unit self.$field).into(),)*
                    $(Quantity::$w_name => self.work.$w_key.into(),)*
                }
            }
        }
    };
}
each_quantity!(declare_timing);

impl Work {
    /// Whether no work was given.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Timing {
    /// A quantity as every report gives it, if it is known. A time is in nanoseconds.
    #[doc(hidden)]
    #[inline(never)]
    pub fn get(&self, quantity: Quantity) -> Option<u128> {
        match quantity {
            Quantity::Blocked | Quantity::Preempted if self.split != Split::Whole => None,
            Quantity::OffCpu if self.split != Split::CpuOnly => None,
            Quantity::SelfTime if !self.is_external => Some(nanoseconds(self.exclusive).into()),
            _ => Some(self.sum(quantity)),
        }
    }

    /// The elapsed time that `percent` of the calls stay within, to 2%. Zero without calls.
    #[inline(never)]
    pub fn percentile(&self, percent: f64) -> Duration {
        from_ns(self.histogram.percentile_ns(percent))
    }

    /// Busy and waiting time together.
    #[inline(never)]
    pub fn elapsed(&self) -> Duration {
        plus(self.total, self.waiting)
    }

    /// The total and the open time in this window.
    #[inline(never)]
    pub fn so_far(&self) -> Duration {
        plus(self.total, self.open_in_window)
    }

    /// The waiting time, with that of pending futures. One of those may be in a poll that is open.
    pub fn waiting_so_far(&self) -> Duration {
        plus(self.waiting, self.pending.saturating_sub(self.open_in_window))
    }

    /// Whether the calls are futures that have waited.
    pub fn waits(&self) -> bool {
        !self.waiting.is_zero() || self.pending_calls > 0
    }

    /// Busy, waiting, open and pending time together.
    #[inline(never)]
    pub fn elapsed_so_far(&self) -> Duration {
        plus(self.so_far(), self.waiting_so_far())
    }

    /// What rankings go by: CPU time, or where that is unknown, `exclusive`.
    pub fn ranked_time(&self) -> Duration {
        self.self_cpu.unwrap_or(self.exclusive)
    }

    /// Whether `total` and `self_time` are estimates, because the section is sampled.
    pub fn is_estimate(&self) -> bool {
        self.estimated_calls > 0
    }

    /// The margin of error as a fraction of the total.
    pub fn relative_margin(&self) -> f64 {
        share(self.margin, self.total)
    }

    /// The profiler's estimated cost as a fraction of the total.
    pub fn overhead_share(&self) -> f64 {
        share(self.overhead, self.total)
    }

    /// Allocations over calls, if any ended.
    pub fn allocations_per_call(&self) -> Option<f64> {
        divide(self.allocations as f64, self.calls as f64)
    }

    /// Whether no call ended or is open.
    pub fn is_empty(&self) -> bool {
        self.calls == 0
            && self.open_calls == 0
            && self.pending_calls == 0
            && self.so_far().is_zero()
    }

    /// Whether some cancelled calls are in no percentile, as in a file of version 1.
    #[cfg(feature = "render")]
    pub(crate) fn omits_cancelled(&self) -> bool {
        self.cancelled > 0 && !self.is_estimate() && self.histogram.count() < self.calls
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
