//! How large each row is beside the others.

use std::{collections::HashMap, hash::Hash};

use super::{
    Scope,
    evidence::Yardstick,
    lineup::{Lineup, Series},
    readings::Reading,
    significance::median,
};
use crate::analysis::arithmetic::divide;

/// Each row's time as a share of the longest row of its measure.
pub(super) fn weights(lineup: &Lineup) -> Vec<f64> {
    shares(lineup, |series| series.measure, |reading| reading.total)
}

/// Each row's time as a share of the most work in any row of its measure and basis. Unlike a
/// weight, it is not dwarfed by a long wait, nor inside steps by a long start.
pub(super) fn of_work(lineup: &Lineup) -> Vec<f64> {
    let work = |of: &Reading| of.total * (1.0 - divide(of.asleep, of.time).unwrap_or(0.0));
    shares(lineup, |series| (series.measure, series.basis), work)
}

/// Each row's time over the greatest `size` in its family, on the side where that share is greater.
/// A side's share is the median over its runs, so that one stall makes no row large.
///
/// The whole run is never the greatest, since a server's may be nearly all idle time.
fn shares<F: Eq + Hash>(lineup: &Lineup, family: fn(&Series) -> F, size: Yardstick) -> Vec<f64> {
    let runs = lineup.unannotated.len();
    let mut greatest = HashMap::new();
    for series in &lineup.series {
        let by_run = greatest.entry(family(series)).or_insert_with(|| vec![1.0; runs]);
        if series.scope != Scope::Run {
            for (greatest, reading) in by_run.iter_mut().zip(&series.readings) {
                *greatest = reading.as_ref().map_or(0.0, size).max(*greatest);
            }
        }
    }
    let share = |series: &Series| {
        let greatest = &greatest[&family(series)];
        let in_run = |run: usize| Some(series.readings[run].as_ref()?.total / greatest[run]);
        let of_side = |runs: std::ops::Range<usize>| median(runs.filter_map(in_run)).unwrap_or(0.0);
        of_side(0..lineup.old_runs).max(of_side(lineup.old_runs..runs)).min(1.0)
    };
    lineup.series.iter().map(share).collect()
}
