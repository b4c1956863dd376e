//! How large each row is beside the others.

use std::{collections::HashMap, hash::Hash};

use super::{
    Scope,
    lineup::{Lineup, Series},
    readings::Reading,
    significance::median,
};
use crate::analysis::arithmetic::divide;

/// The size of each row, in the order of the series.
pub(super) struct Shares {
    /// Its time as a share of the longest row of its measure. The whole run does not count as the
    /// longest, since a server's may be nearly all idle time.
    pub weights: Vec<f64>,
    /// Its time as a share of the most work in any section of its measure and basis. Unlike a
    /// weight, it is not dwarfed by a long wait, by many threads, nor inside steps by a long start.
    pub of_work: Vec<f64>,
}

impl Shares {
    pub fn new(lineup: &Lineup) -> Self {
        Self { weights: weights(lineup), of_work: of_work(lineup) }
    }
}

fn weights(lineup: &Lineup) -> Vec<f64> {
    let length =
        |scope, reading: &Reading, _| if scope == Scope::Run { 0.0 } else { reading.total };
    shares(lineup, |series| series.measure, length)
}

fn of_work(lineup: &Lineup) -> Vec<f64> {
    let work = |scope, reading: &Reading, run: usize| {
        // Time that is not split, like that of a step or a device, may be one long wait.
        let [cpu, ..] = reading.kinds;
        if scope != Scope::Section || cpu.is_none() || reading.own.is_idle {
            return 0.0;
        }
        let awake = 1.0 - divide(reading.asleep, reading.time).unwrap_or(0.0);
        (reading.total * awake).min(lineup.walls[run])
    };
    shares(lineup, |series| (series.measure, series.basis), work)
}

/// Each row's time over the greatest `size` in its family, on the side where that share is greater.
/// A side's share is the median over its runs, so that one stall makes no row large.
fn shares<F: Eq + Hash>(
    lineup: &Lineup,
    family: fn(&Series) -> F,
    size: impl Fn(Scope, &Reading, usize) -> f64,
) -> Vec<f64> {
    let runs = lineup.runs();
    let mut greatest = HashMap::new();
    for series in &lineup.series {
        let by_run = greatest.entry(family(series)).or_insert_with(|| vec![1.0; runs]);
        for (run, reading) in series.readings.iter().enumerate() {
            let size = reading.as_ref().map_or(0.0, |reading| size(series.scope, reading, run));
            by_run[run] = size.max(by_run[run]);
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
