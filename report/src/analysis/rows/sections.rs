//! The rows of tables without a tree: sections, categories, threads and counters.

use std::time::Duration;

use crate::{
    analysis::{Measure, Rates, Roofline, Stats, Timing, Work},
    model::{CounterInfo, SectionInfo, Thread},
};

/// A declared section, entered or not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SectionRow<'a> {
    /// Its declaration.
    pub info: &'a SectionInfo,
    /// Its label, after its enum's name if another section in the tables has it too.
    pub name: String,
    /// What [`Profile::section`](crate::Profile::section) returns.
    pub stats: Stats,
    /// How its guard time spreads over threads, if it ran on several.
    pub balance: Option<Balance>,
}

/// How a section's time spreads over threads.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Balance {
    /// How many threads ran it.
    pub threads: u64,
    /// Their mean time in it.
    pub mean: Duration,
    /// The one that spent the most: a position in `Profile::threads`.
    pub busiest: usize,
    /// Its time.
    pub max: Duration,
}

/// The calls of one section that were measured in one way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hotspot {
    /// The section's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// How the time was measured.
    pub measure: Measure,
    /// The statistics.
    pub timing: Timing,
    /// Its part of all [ranked time](Timing::ranked_time) of its measure.
    pub share: f64,
    /// The part of step time that it and the sections under it take or, without steps, their part
    /// of the elapsed time of all roots. `None` if it never ran in a step.
    pub inclusive_share: Option<f64>,
    /// Whether its self time is an estimate: it is sampled, or one of its children is.
    pub is_self_estimate: bool,
    /// The statistics of its calls inside steps, if it ran in any.
    pub in_steps: Option<Timing>,
    /// How many steps those came from. A device may time only one step in several.
    pub steps: u64,
    /// Its total inside steps over that number.
    pub per_step: Option<Duration>,
    /// The same for its exclusive time.
    pub exclusive_per_step: Option<Duration>,
}

/// The exclusive time of a category. A section without one takes that of the section above it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CategoryRow<'a> {
    /// `None` for the time in no category.
    pub name: Option<&'a str>,
    /// How the time was measured.
    pub measure: Measure,
    /// Calls of the sections that make it up.
    pub calls: u64,
    /// Their exclusive time.
    pub time: Duration,
    /// The part of that on the CPU, if it is known.
    pub cpu: Option<Duration>,
    /// Time that its outermost futures spent between polls.
    pub waiting: Duration,
    /// Its part of all CPU time or, where that is unknown, of all exclusive time of its measure.
    pub share: f64,
    /// The section that adds the most: a position in `Profile::sections`.
    pub largest: usize,
}

/// What guards measured on one thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadRow<'a> {
    /// Its name, and how many threads it stands for.
    pub thread: &'a Thread,
    /// Calls that ended on it.
    pub calls: u64,
    /// Its time inside sections.
    pub time: Duration,
    /// The part of that on the CPU, if it is known.
    pub cpu: Option<Duration>,
    /// The part of its time that it was asleep in the kernel. Zero if that is not known.
    pub blocked: Duration,
    /// Its part of the time of all threads.
    pub share: f64,
    /// Its time over wall time, for each thread that it stands for.
    pub share_of_wall: f64,
    /// Exclusive time by position in `Profile::sections`, longest first.
    pub sections: Vec<(usize, Duration)>,
}

/// A declared counter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CounterRow<'a> {
    /// Its declaration.
    pub info: &'a CounterInfo,
    /// Its label, after its enum's name if another counter in the tables has it too.
    pub name: String,
    /// Its value.
    pub value: u64,
    /// What it counted inside steps over the number of steps, if there were any.
    pub per_step: Option<f64>,
    /// Its value over wall time.
    pub per_second: Option<f64>,
    /// What it counted by position in `Profile::sections`, or outside them all. Largest first.
    pub sections: Vec<(Option<usize>, u64)>,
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
    /// Throughput: its items inside steps over the wall time in which steps ran, or else all of
    /// them over the whole wall time.
    /// `None` for items that only come before, between or after a thread's steps.
    pub overall_items_per_second: Option<f64>,
    /// How near it comes to the machine's peak, or `None` if no peak was given. Each path and key
    /// is compared with the peak that limits it, and `bound` is the limit that accounts for the
    /// most time.
    pub roofline: Option<Roofline>,
}
