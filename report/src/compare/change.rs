//! One row of a comparison.

use super::{Basis, judge::MINOR, readings::KINDS};
use crate::{analysis::Measure, model::Quantity};

/// What a row is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// The whole run.
    Run,
    /// The whole step.
    Step,
    /// A section, over all its paths.
    Section,
    /// A part of a section: one path, with its keys or with them summed.
    Path,
}

impl Scope {
    pub(super) fn is_whole(self) -> bool {
        self < Self::Section
    }
}

/// What became of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Slower by more than the threshold, and noise does not explain it.
    Slower,
    /// Faster, in the same sense.
    Faster,
    /// It ran on the new side only.
    Added,
    /// It ran on the old side only.
    Removed,
    /// It is slower only by time that moved to it from other rows.
    Moved,
    /// It is slower only by waiting that holds nobody up.
    Background,
    /// It changed by more than the threshold, but noise could explain it.
    Unclear,
    /// It changed by more than the threshold, but by so little time that a rebuild could explain it.
    Negligible,
    /// It stayed within the threshold.
    Same,
}

/// Why a row changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The number of its calls explains over half of a slowdown.
    MoreCalls,
    /// The same for a gain in speed.
    FewerCalls,
    /// The length of its calls explains a slowdown.
    SlowerCalls,
    /// The same for a gain in speed.
    FasterCalls,
    /// It did not run before.
    AddedWork,
    /// It no longer runs.
    RemovedWork,
    /// This section, which runs inside it, explains over half of a slowdown.
    In(String),
    /// Its time came from this section or path.
    From(String),
    /// One side's machine was more crowded, and that could explain it.
    Crowding,
}

/// The medians of one row over the runs of one side.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Side {
    /// Elapsed nanoseconds, less preemption, for each unit of the row's basis.
    pub time_ns: f64,
    /// Calls a step under [`Basis::Step`], and otherwise calls a run.
    pub calls: f64,
    /// The kinds of its own time, in the same units as `time_ns`, where every run knows them.
    pub(super) kinds_ns: [Option<f64>; KINDS.len()],
}

/// One row of a comparison.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// The section, or the path as `forward / layer [3]`.
    pub name: String,
    /// What it is about.
    pub scope: Scope,
    /// How its time was measured.
    pub measure: Measure,
    /// What its time is divided by.
    pub basis: Basis,
    /// The old figures, if it ran there.
    pub old: Option<Side>,
    /// The new figures, if it ran there.
    pub new: Option<Side>,
    /// The new time over the old, less one.
    pub change: Option<f64>,
    /// What `change` would be if every call had taken as long as the median one.
    pub median_change: Option<f64>,
    /// Whether the verdict rests on `median_change`, because `change` is too noisy to tell.
    pub is_by_median: bool,
    /// The standard deviation of its time from run to run, as a share of one, if that is known.
    pub noise: Option<f64>,
    /// Whether every new run has more calls than every old one, or every one has fewer.
    pub calls_changed: bool,
    /// Its time as a share of the longest row of its measure.
    pub weight: f64,
    /// What became of it.
    pub verdict: Verdict,
    /// Why, if it changed.
    pub reason: Option<Reason>,
    /// Whether it fails a gate: it is slower, or is added work that costs too much.
    pub is_regression: bool,
    /// If it keeps the comparison undecided: about how many more runs a side would settle it.
    pub more_runs: Option<usize>,
}

impl Change {
    /// Whether it takes under 1% of the time of the longest row.
    pub fn is_minor(&self) -> bool {
        self.weight < MINOR
    }

    pub(super) fn growth_ns(&self) -> f64 {
        let time = |side: Option<Side>| side.map_or(0.0, |side| side.time_ns);
        time(self.new) - time(self.old)
    }

    /// Whether it is longer by enough to count, be that noise or not.
    pub(super) fn has_grown(&self) -> bool {
        self.growth_ns() > 0.0 && !matches!(self.verdict, Verdict::Negligible | Verdict::Same)
    }

    /// The kind of its own time that makes up over half of a change, such as `CPU` or `blocked`.
    pub fn mostly(&self) -> Option<&'static str> {
        let time_in =
            |kind: usize, side: Option<Side>| side.map_or(Some(0.0), |of| of.kinds_ns[kind]);
        let explains = |&kind: &usize| {
            let grown = time_in(kind, self.new).zip(time_in(kind, self.old));
            KINDS[kind].key != Quantity::Preempted.key()
                && grown.is_some_and(|(new, old)| (new - old) / self.growth_ns() > 0.5)
        };
        let kind = (0..KINDS.len()).find(explains).filter(|_| self.verdict != Verdict::Same)?;
        Some(KINDS[kind].title)
    }
}
