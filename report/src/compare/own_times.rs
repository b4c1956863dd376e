//! The own time of each section across all the runs.

use super::{
    Basis, Scope,
    lineup::{Lineup, Series},
    readings::OwnTime,
    significance::median,
};
use crate::analysis::Measure;

/// The own time of one section in each run.
pub(super) struct OwnTimes {
    /// The section's position among the rows.
    pub row: usize,
    pub basis: Basis,
    /// Whether someone usually waits for it.
    pub is_foreground: bool,
    /// Whether its loss may be that of a pause, which the runs are too unevenly crowded to tell.
    pub may_be_pause: bool,
    runs: Vec<OwnTime>,
    /// The factor that brings its times to the unit of the whole.
    scale: f64,
}

impl OwnTimes {
    /// Those of all the sections of a measure that can be given in the unit of the whole.
    pub fn of_sections(lineup: &Lineup, measure: Measure) -> Vec<Self> {
        let of_section = |(row, series): (usize, &Series)| {
            let is_member = series.scope == Scope::Section && series.measure == measure;
            let scale = lineup.scale(series.basis).filter(|_| is_member)?;
            let runs = series.readings.iter().map(|run| run.unwrap_or_default().own).collect();
            let is_foreground = usually(series, lineup.old_runs, |own| own.is_foreground);
            Some(Self { row, basis: series.basis, is_foreground, may_be_pause: false, runs, scale })
        };
        lineup.series.iter().enumerate().filter_map(of_section).collect()
    }

    /// One of its times in each run, in the unit of the whole.
    pub fn by_run(&self, time: impl Fn(OwnTime) -> f64) -> Vec<f64> {
        self.runs.iter().map(|&own| time(own) * self.scale).collect()
    }

    /// Whether, in any run, some of its children ran on other threads.
    pub fn has_attached_children(&self) -> bool {
        self.runs.iter().any(|own| own.has_attached_children)
    }

    /// Treats it as if it had the category `idle`.
    pub fn mark_idle(&mut self) {
        self.runs.iter_mut().for_each(|own| (own.is_idle, own.awaited) = (true, 0.0));
    }
}

/// Whether something holds in at least half of the new runs of a section, or else of its old ones.
pub(super) fn usually(series: &Series, old_runs: usize, holds: fn(OwnTime) -> bool) -> bool {
    let (old, new) = series.readings.split_at(old_runs);
    let side = if new.iter().any(Option::is_some) { new } else { old };
    let votes = side.iter().flatten().map(|reading| f64::from(holds(reading.own)));
    median(votes).is_some_and(|share| share > 0.0)
}
