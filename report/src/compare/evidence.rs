//! The tests that tell a row's change from noise.

use super::{
    Scope,
    lineup::{Lineup, Series},
    readings::Reading,
    significance::{Shift, chance, log, mean, median},
};
use crate::model::Figures;

/// The fewest rows from which the pace of a run is estimated.
const PACE_ROWS: usize = 4;

/// A difference in pace between the sides is real if noise makes it less often than this.
const PACE_LEVEL: f64 = 0.01;

/// Noise is taken never to make every run of one side this many times as long as every run of the
/// other.
pub(super) const BEYOND_NOISE: f64 = 2.0;

/// A difference under this can still be one cold start or one lost time slice, whatever its ratio.
const ONE_STALL_NS: f64 = 10e6;

/// A cold start or a stall cannot explain a difference that shows in this many calls, if the
/// fastest and the median call both take `BEYOND_A_COLD_START` times as long.
const MANY_CALLS: u64 = 10;
const BEYOND_A_COLD_START: f64 = 2.5;

/// A whole that doubled and grew by this much is slower, even if one call holds all of that.
const LONG_STALL_NS: f64 = 100e6;

/// A time that runs are compared by.
pub(super) type Yardstick = fn(&Reading) -> f64;

pub(super) const MEAN: Yardstick = |reading| reading.time;

/// The time if every call were the median one. Stalls on a busy machine swamp the mean, but hardly
/// move this.
pub(super) const MEDIAN_CALL: Yardstick = |reading| reading.landmarks[1];

/// A row's shift in one figure.
#[derive(Clone, Copy)]
pub(super) struct Shifts {
    pub plain: Option<Shift>,
    /// The shift after the pace of each run is taken out. See `paces`.
    pub paced: Option<Shift>,
}

impl Shifts {
    pub fn each(self) -> impl Iterator<Item = Shift> {
        self.plain.into_iter().chain(self.paced)
    }
}

/// The shifts of every row. `main` holds the rows that set the pace.
pub(super) fn shifts(lineup: &Lineup, main: &[&Series], figure: Yardstick) -> Vec<Shifts> {
    let (old_runs, runs) = (lineup.old_runs, lineup.runs());
    let shift = |series: &Series, paces: &[f64]| {
        let value = |run: usize| Some(log(figure(series.readings[run].as_ref()?)) - paces[run]);
        let [old, new] =
            [0..old_runs, old_runs..runs].map(|runs| runs.filter_map(value).collect::<Vec<_>>());
        let margins = series.readings.iter().flatten().map(|reading| reading.margin);
        let variances: Vec<_> =
            margins.map(|of| (of / Figures::DEVIATIONS_IN_A_MARGIN).powi(2)).collect();
        let mut shift = Shift::between(&old, &new)?;
        shift.known_variance = mean(&variances);
        Some(shift)
    };
    let (even, paces) = (vec![0.0; runs], paces(main, old_runs, runs, figure));
    let both = |series: &Series| Shifts {
        plain: shift(series, &even),
        // The run and the step are never corrected for pace, since a real change of pace must show
        // there.
        paced: (paces.as_ref().filter(|_| !series.scope.is_whole()))
            .and_then(|paces| shift(series, paces)),
    };
    lineup.series.iter().map(both).collect()
}

/// The *pace* of each run: how much slower than usual it was throughout, as the median over the
/// main rows.
///
/// A busy machine slows whole runs, and taking that out leaves a far quieter figure. `None` if
/// the pace itself differs between the sides, since then it is the change and not noise.
fn paces(main: &[&Series], old_runs: usize, runs: usize, figure: Yardstick) -> Option<Vec<f64>> {
    let centred = |series: &&Series| {
        let logs = series.readings.iter().map(|reading| Some(log(figure(reading.as_ref()?))));
        let logs: Vec<_> = logs.collect::<Option<_>>()?;
        let centre = mean(&logs);
        Some(logs.into_iter().map(|log| log - centre).collect::<Vec<_>>())
    };
    let sections = main.iter().filter(|series| series.scope == Scope::Section);
    let rows: Vec<_> = sections.filter_map(centred).collect();
    let pace = |run: usize| median(rows.iter().map(|row| row[run]));
    let paces: Vec<_> = (0..runs).map(pace).collect::<Option<_>>()?;
    let shift = Shift::between(&paces[..old_runs], &paces[old_runs..])?;
    (rows.len() >= PACE_ROWS && shift.chance(0.0) > PACE_LEVEL).then_some(paces)
}

/// Whether one side is so much slower that the noise between runs need not be known. The single
/// calls must show the difference too, so that one stall cannot fail a section.
pub(super) fn is_beyond_noise(
    faster: &[&Reading],
    slower: &[&Reading],
    scope: Scope,
    level: f64,
) -> bool {
    let by_time = |a: &&&Reading, b: &&&Reading| a.time.total_cmp(&b.time);
    let Some((low, high)) = faster.iter().max_by(by_time).zip(slower.iter().min_by(by_time)) else {
        return false;
    };
    let size = log(high.time * (1.0 - high.margin)) - log(low.time * (1.0 + low.margin));
    let freedom = low.timed_calls.saturating_add(high.timed_calls).saturating_sub(2);
    let freedom = usize::try_from(freedom).unwrap_or(usize::MAX);
    let landmarks = || low.landmarks.iter().zip(high.landmarks).map(|(&of, to)| log(to) - log(of));
    let has_calls = MEDIAN_CALL(low) > 0.0 && MEDIAN_CALL(high) > 0.0;
    let calls_agree = chance(size, low.variance + high.variance, freedom) < level
        || landmarks().all(|shift| shift / size > 0.5);
    let every_call_shows_it = low.timed_calls.min(high.timed_calls) >= MANY_CALLS
        && landmarks().all(|shift| shift >= BEYOND_A_COLD_START.ln());
    let growth_ns = high.total * (1.0 - low.time / high.time);
    let is_vouched_for =
        has_calls && calls_agree && (growth_ns >= ONE_STALL_NS || every_call_shows_it);
    // Preemption is not measured outside sections, so the time there is taken to have lost as much
    // to it as the rest.
    let is_gross = scope.is_whole()
        && growth_ns >= LONG_STALL_NS
        && high.time - high.unsplit_preemption >= BEYOND_NOISE * low.time;
    size >= BEYOND_NOISE.ln() && (is_vouched_for || is_gross)
}
