//! The figures of a whole window.

use std::{fmt, time::Duration};

use crate::analysis::{Grade, arithmetic::share};

/// Some time, and the part of a whole that it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Portion {
    /// The time.
    pub time: Duration,
    /// The time over the whole.
    pub share: f64,
}

impl Portion {
    /// `time` out of `whole`.
    pub fn new(time: Duration, whole: Duration) -> Self {
        Self { time, share: share(time, whole) }
    }
}

/// How much of the time is in `(other)` rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Up to 20%.
    #[default]
    Low,
    /// Above 20%.
    Moderate,
    /// Above 40%.
    High,
}

impl Level {
    const MODERATE: f64 = 0.2;
    const HIGH: f64 = 0.4;

    /// The level of a fraction of one.
    pub fn of(share: f64) -> Self {
        match share {
            _ if share > Self::HIGH => Self::High,
            _ if share > Self::MODERATE => Self::Moderate,
            _ => Self::Low,
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Low => "low",
            Self::Moderate => "moderate",
            Self::High => "high",
        })
    }
}

/// The figures of a whole window.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The length of the window.
    pub wall: Duration,
    /// Whether there was no clock, so that only calls and counts mean anything.
    pub calls_only: bool,
    /// Time inside sections, summed over threads, and its share of wall time.
    pub measured: Portion,
    /// The part of that on the CPU, if it is known.
    pub cpu: Option<Duration>,
    /// The part of that in which threads were ready and had no core. Zero if it is not known.
    pub preempted: Duration,
    /// The time that `record!` gave.
    pub recorded: Duration,
    /// The sum of all device intervals.
    pub on_devices: Duration,
    /// How many threads recorded anything.
    pub threads: u64,
    /// The "other" rows of the tree and of steps, out of all time in sections and steps. Time off
    /// the CPU, spent waiting for other threads, devices or futures, or given to `record!`, is
    /// accounted for.
    pub unaccounted: Portion,
    /// The verdict on that.
    pub verdict: Level,
    /// The profiler's estimated cost, out of wall time or, if that is more, measured time.
    pub overhead: Portion,
    /// The time-weighted efficiency of the sections with a roofline, and its grade.
    pub efficiency: Option<(f64, Grade)>,
}
