//! Deciding, row by row, whether noise explains a change.

use super::{
    Change, Scope, Side, Verdict,
    readings::{Reading, Series},
    significance::{Shift, chance, mean, median},
};
use crate::analysis::Measure;

/// The most chance, over all rows together, that noise alone is called a slowdown.
const FALSE_ALARMS: f64 = 0.05;

/// Rows under this part of the longest one are minor. A single pair of runs cannot judge them.
pub(super) const MINOR: f64 = 0.01;

/// The fewest sections from which the pace of a run is estimated.
const PACE_SECTIONS: usize = 4;

/// Keeps the logarithm of no time at all finite.
const LEAST_NS: f64 = 1e-3;

fn log(ns: f64) -> f64 {
    ns.max(LEAST_NS).ln()
}

/// The shift of every row, in logarithms, and the noise that is typical of the main ones.
struct Shifts {
    rows: Vec<Option<Shift>>,
    typical_variance: f64,
}

impl Shifts {
    /// `paces` is taken off the times of each run.
    fn new(series: &[Series], main: &[usize], old_runs: usize, paces: &[f64]) -> Self {
        let shift = |series: &Series| {
            let logs = |runs: std::ops::Range<usize>| -> Vec<_> {
                runs.filter_map(|run| Some(log(series.readings[run]?.time) - paces[run])).collect()
            };
            Shift::between(&logs(0..old_runs), &logs(old_runs..paces.len()))
        };
        let rows: Vec<_> = series.iter().map(shift).collect();
        let variances = main.iter().filter_map(|&at| Some(rows[at]?.variance));
        Self { typical_variance: median(variances).unwrap_or(0.0), rows }
    }

    /// The row's shift, if noise makes one that large less often than `level`.
    fn clear(&self, at: usize, level: f64) -> Option<f64> {
        self.rows[at].filter(|shift| shift.chance(self.typical_variance) < level).map(|of| of.size)
    }
}

pub(super) fn judge(series: Vec<Series>, old_runs: usize, threshold: f64) -> Vec<Change> {
    let runs = series.first().map_or(0, |series| series.readings.len());
    let weights = weights(&series);
    let is_main = |&at: &usize| series[at].scope != Scope::Path && weights[at] >= MINOR;
    let main: Vec<_> = (0..series.len()).filter(is_main).collect();
    let plain = Shifts::new(&series, &main, old_runs, &vec![0.0; runs]);
    let paces = paces(&series, &main, old_runs);
    let paced = paces.map(|paces| Shifts::new(&series, &main, old_runs, &paces));

    // Bonferroni, in parts: a crowd of paths or of minor rows cannot drown the main sections.
    let family = |at: usize| {
        usize::from(series[at].scope == Scope::Path) + 2 * usize::from(weights[at] < MINOR)
    };
    let mut members = [0u32; 4];
    (0..series.len()).for_each(|at| members[family(at)] += 1);
    let allowances = [0.6, 0.2, 0.1, 0.1].map(|part| part * FALSE_ALARMS / 2.0);
    let levels: Vec<_> =
        (0..series.len()).map(family).map(|of| allowances[of] / f64::from(members[of])).collect();

    let change = |(at, series): (usize, Series)| {
        let (old, new) = series.readings.split_at(old_runs);
        let [old, new] = [old, new].map(|side| side.iter().flatten().collect::<Vec<_>>());
        let (old_side, new_side) = (side(&old), side(&new));
        let size = old_side.zip(new_side).map(|(old, new)| log(new.time_ns) - log(old.time_ns));
        // The tolerance keeps a change of exactly the threshold from failing by a rounding error.
        let counts = |size: f64| size.exp_m1().abs() > threshold + 1e-9;
        let is_clear = |size: f64| match (&old[..], &new[..]) {
            ([old], [new]) => weights[at] >= MINOR && stands_clear(old, new, size, levels[at]),
            _ => {
                let paced = paced.as_ref().and_then(|paced| paced.clear(at, levels[at]));
                let shifts = [plain.clear(at, levels[at]), paced.filter(|&size| counts(size))];
                shifts.into_iter().flatten().any(|shift| shift * size > 0.0)
            }
        };
        let verdict = match size {
            None if old.is_empty() => Verdict::Added,
            None => Verdict::Removed,
            Some(size) if !counts(size) => Verdict::Same,
            Some(size) if !is_clear(size) => Verdict::Unclear,
            Some(size) if size > 0.0 => Verdict::Slower,
            Some(_) => Verdict::Faster,
        };
        Change {
            scope: series.scope,
            measure: series.measure,
            basis: series.basis,
            old: old_side,
            new: new_side,
            change: size.map(f64::exp_m1),
            noise: plain.rows[at].map(|shift| shift.variance.sqrt()),
            calls_changed: size.is_some() && (all_fewer(&old, &new) || all_fewer(&new, &old)),
            weight: weights[at],
            verdict,
            name: series.name,
        }
    };
    series.into_iter().enumerate().map(change).collect()
}

fn side(readings: &[&Reading]) -> Option<Side> {
    Some(Side {
        time_ns: median(readings.iter().map(|reading| reading.time))?,
        calls: median(readings.iter().map(|reading| reading.calls))?,
    })
}

fn all_fewer(fewer: &[&Reading], more: &[&Reading]) -> bool {
    let most = fewer.iter().map(|reading| reading.calls).fold(0.0, f64::max);
    more.iter().all(|reading| reading.calls > most)
}

/// Each row's time over that of the longest row of its measure, in the run where that is most.
fn weights(series: &[Series]) -> Vec<f64> {
    let mut weights = vec![0.0; series.len()];
    for run in 0..series.first().map_or(0, |series| series.readings.len()) {
        let total = |series: &Series| series.readings[run].map_or(0.0, |reading| reading.total);
        let longest = Measure::ALL.map(|measure| {
            series.iter().filter(|of| of.measure == measure).map(total).fold(1.0, f64::max)
        });
        for (weight, series) in weights.iter_mut().zip(series) {
            *weight = (total(series) / longest[series.measure as usize]).max(*weight);
        }
    }
    weights
}

/// How much slower than usual each run was throughout: the median over the main sections.
///
/// A busy machine slows whole runs, and taking that out leaves a far quieter figure. `None` if the
/// pace itself differs between the sides, since then it is the change and not noise.
fn paces(series: &[Series], main: &[usize], old_runs: usize) -> Option<Vec<f64>> {
    let centred = |&at: &usize| {
        let logs = series[at].readings.iter().map(|reading| Some(log(reading.as_ref()?.time)));
        let logs: Vec<_> = logs.collect::<Option<_>>()?;
        let centre = mean(&logs);
        Some(logs.into_iter().map(|log| log - centre).collect::<Vec<_>>())
    };
    let rows: Vec<_> = main.iter().filter_map(centred).collect();
    let runs = rows.get(PACE_SECTIONS - 1)?.len();
    let paces: Vec<_> =
        (0..runs).filter_map(|run| median(rows.iter().map(|row| row[run]))).collect();
    let shift = Shift::between(&paces[..old_runs], &paces[old_runs..])?;
    (shift.chance(0.0) > FALSE_ALARMS / 5.0).then_some(paces)
}

/// With one run a side, only the calls within each can vouch for a change: either the means are far
/// apart for the spread of the calls, or the fastest and the median call both moved with them.
fn stands_clear(old: &Reading, new: &Reading, size: f64, level: f64) -> bool {
    let freedom = old.timed_calls.saturating_add(new.timed_calls).saturating_sub(2);
    let freedom = usize::try_from(freedom).unwrap_or(usize::MAX);
    let mut landmarks = old.landmarks.iter().zip(new.landmarks);
    chance(size, old.variance + new.variance, freedom) < level
        || landmarks.all(|(&old, new)| (log(new) - log(old)) / size > 0.5)
}
