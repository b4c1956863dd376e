//! Deciding, row by row, whether noise explains a change.

use super::{
    Basis, Change, Reason, Scope, Side, Verdict,
    evidence::{self, BEYOND_NOISE, MEAN, MEDIAN_CALL, Shifts, Yardstick},
    lineup::{Lineup, Series},
    readings::Reading,
    shares::Shares,
    significance::{Shift, log, median},
};

/// Rows under this part of the longest one are minor.
pub(super) const MINOR: f64 = 0.01;

/// Two builds lay out the same code differently, which makes a section up to about this much faster
/// or slower. That is *drift*, and more runs do not average it out.
const DRIFT: f64 = 0.1;

/// A row under this part of the work can drift further.
const SMALL: f64 = 0.04;

/// Each median is known only to within 2%, so a smaller difference between two may come from the
/// edge of a histogram's bucket.
const MEDIAN_RESOLUTION: f64 = 0.04;

/// However low the threshold, a row passes once it is shown to have slowed by less than this.
const FINEST_BOUND: f64 = 0.02;

/// A row also passes once its slowdown is shown to be under this part of the longest row.
const TRIFLE: f64 = 0.005;

/// With this many runs a side, a path is in doubt only if noise would rarely make it seem so slow.
const RUNS_TO_SIFT_PATHS: usize = 20;
const RARELY: f64 = 0.01;

/// The threshold, and the chances of error that one look at the runs may take.
#[derive(Clone, Copy)]
pub(super) struct Standard {
    pub threshold: f64,
    /// The chance that noise alone is called a slowdown, over all rows together.
    pub false_alarm: f64,
    /// The chance that a row which is past the threshold is taken to be within it.
    pub false_pass: f64,
    /// Whether the new side ran on a more crowded machine than the old.
    pub is_unfair: bool,
}

impl Standard {
    /// The greatest change that is taken for drift.
    pub fn drift(&self) -> f64 {
        self.threshold.min(DRIFT)
    }

    /// Whether a change in logarithms passes the threshold by more than a rounding error.
    fn counts(&self, size: f64) -> bool {
        size.exp_m1().abs() > self.threshold + 1e-9
    }
}

/// Judges each series, and returns their rows in the same order.
pub(super) fn judge(lineup: &Lineup, shares: &Shares, standard: Standard) -> Vec<Change> {
    let (Shares { weights, of_work }, old_runs) = (shares, lineup.old_runs);
    let levels = levels(&lineup.series, weights, standard.false_alarm);
    let main = lineup.series.iter().zip(weights).filter(|(_, weight)| **weight >= MINOR);
    let main: Vec<_> = main.map(|(series, _)| series).collect();
    let [means, median_calls] =
        [MEAN, MEDIAN_CALL].map(|figure| evidence::shifts(lineup, &main, figure));
    let wholes = lineup.series.iter().filter(|series| series.scope.is_whole());
    let delays: Vec<_> = wholes
        .map(|whole| (whole.basis, whole.growth(old_runs, |of| of.time + of.preempted)))
        .collect();
    let change = |(at, series): (usize, &Series)| {
        let (old, new) = series.readings.split_at(old_runs);
        let [old, new] = [old, new].map(|side| side.iter().flatten().collect());
        let (weight, level) = (weights[at], levels[at]);
        let (means, median_calls) = (means[at], median_calls[at]);
        let delay = delays.iter().find(|(basis, _)| *basis == series.basis).map(|of| of.1);
        RowEvidence {
            series,
            old_runs,
            old,
            new,
            weight,
            level,
            means,
            median_calls,
            delay,
            standard,
        }
        .change()
    };
    let mut rows: Vec<_> = lineup.series.iter().enumerate().map(change).collect();
    mark_negligible(&mut rows, of_work, standard);
    rows
}

/// Where the linker puts a few instructions can change their time by tens of percent, in every run
/// of a build. So a small row must double or halve, or else change by as much time as the least
/// row that is not small would have to.
fn mark_negligible(rows: &mut [Change], shares_of_work: &[f64], standard: Standard) {
    let mut slight = Vec::new();
    for (row, &share) in rows.iter_mut().zip(shares_of_work) {
        let ratio = 1.0 + row.change.unwrap_or(0.0);
        // The share is that of the slower side.
        let gain = share * (ratio - 1.0) / ratio.max(1.0);
        let is_slight = !row.calls_changed
            && !row.scope.is_whole()
            && share < SMALL
            && ratio.max(1.0 / ratio) < BEYOND_NOISE
            && gain.abs() < standard.drift() * SMALL;
        match row.verdict {
            Verdict::Slower | Verdict::Faster if is_slight => slight.push((row, gain)),
            // More runs would only show such a path to be negligible.
            Verdict::Unclear if is_slight && row.scope == Scope::Path => row.more_runs = None,
            _ => {}
        }
    }
    // Drift goes both ways, so it does not add up over many sections.
    let sections = slight.iter().filter(|(row, _)| row.scope == Scope::Section);
    if sections.map(|(_, gain)| gain).sum::<f64>() <= standard.threshold {
        for (row, _) in slight {
            (row.verdict, row.is_regression) = (Verdict::Negligible, false);
        }
    }
}

/// The chance of a false alarm that each test of each row may take.
///
/// This is Bonferroni's correction, applied in five families: wholes, sections, paths, minor
/// sections and minor paths. Each has a fixed part of the chance, so that many paths or minor rows
/// cannot make the tests of the rest too strict.
fn levels(series: &[Series], weights: &[f64], false_alarm: f64) -> Vec<f64> {
    const PARTS: [f64; 5] = [0.2, 0.55, 0.15, 0.05, 0.05];
    let family = |(series, &weight): (&Series, &f64)| match series.scope {
        scope if scope.is_whole() => 0,
        scope => 1 + usize::from(scope == Scope::Path) + 2 * usize::from(weight < MINOR),
    };
    let families: Vec<_> = series.iter().zip(weights).map(family).collect();
    let mut tests = [0.0; PARTS.len()];
    families.iter().for_each(|&family| tests[family] += if family == 0 { 2.0 } else { 4.0 });
    families.into_iter().map(|of| false_alarm * PARTS[of] / tests[of]).collect()
}

/// All that is known of one row.
struct RowEvidence<'a> {
    series: &'a Series,
    old_runs: usize,
    old: Vec<&'a Reading>,
    new: Vec<&'a Reading>,
    weight: f64,
    level: f64,
    means: Shifts,
    median_calls: Shifts,
    /// How much more time elapses in the whole of the row's basis, if there is one.
    delay: Option<f64>,
    standard: Standard,
}

impl RowEvidence<'_> {
    fn change(&self) -> Change {
        let (old, new) = (&self.old, &self.new);
        let has_calls = old.iter().chain(new).all(|reading| MEDIAN_CALL(reading) > 0.0);
        let (size, median_size) = (self.size(MEAN), self.size(MEDIAN_CALL).filter(|_| has_calls));
        let notable = size.filter(|&size| self.standard.counts(size));
        let by_mean = notable.is_some_and(|size| self.mean_confirms(size));
        let by_median = notable.zip(median_size).is_some_and(|(size, median_size)| {
            size * median_size > 0.0 && self.median_confirms(median_size)
        });
        let is_crowded = notable.is_some_and(|size| size > 0.0 && self.crowding_explains(size));
        let calls_changed = size.is_some() && (all_fewer(old, new) || all_fewer(new, old));
        let verdict = match notable {
            _ if old.is_empty() => Verdict::Added,
            _ if new.is_empty() => Verdict::Removed,
            None => Verdict::Same,
            Some(_) if is_crowded || !by_mean && !by_median => Verdict::Unclear,
            Some(size) if size > 0.0 => Verdict::Slower,
            Some(_) => Verdict::Faster,
        };
        let reason = match verdict {
            Verdict::Added => Some(Reason::AddedWork),
            Verdict::Removed => Some(Reason::RemovedWork),
            _ if is_crowded => Some(Reason::Crowding),
            _ if self.series.scope.is_whole() => None,
            _ => notable.map(|size| self.reason(size)),
        };
        let is_open = matches!(verdict, Verdict::Unclear | Verdict::Same);
        Change {
            name: self.series.name.clone(),
            scope: self.series.scope,
            measure: self.series.measure,
            basis: self.series.basis,
            old: side(old),
            new: side(new),
            change: size.map(f64::exp_m1),
            median_change: median_size.map(f64::exp_m1),
            is_by_median: !by_mean && by_median && !is_open,
            noise: self.means.plain.and_then(|shift| Some(shift.variance?.sqrt())),
            calls_changed,
            weight: self.weight,
            verdict,
            reason,
            is_regression: verdict == Verdict::Slower,
            more_runs: size.filter(|_| is_open).and_then(|size| self.more_runs(size)),
        }
    }

    fn size(&self, figure: Yardstick) -> Option<f64> {
        self.series.centres(self.old_runs, figure).map(|(old, new)| log(new) - log(old))
    }

    /// The change, in logarithms, that a slowdown must be shown to exceed. A section may have drifted
    /// part of the way to the threshold, and noise would then often do the rest.
    fn origin(&self) -> f64 {
        if self.series.scope.is_whole() { 0.0 } else { (self.standard.drift() / 2.0).ln_1p() }
    }

    fn shifts_confirm(&self, shifts: Shifts, size: f64) -> bool {
        let origin = if size > 0.0 { self.origin() } else { 0.0 };
        let paced = shifts.paced.filter(|shift| self.standard.counts(shift.size));
        let mut shifts = shifts.plain.into_iter().chain(paced);
        shifts.any(|shift| (shift.size - origin) * size > 0.0 && shift.chance(origin) < self.level)
    }

    fn mean_confirms(&self, size: f64) -> bool {
        let (faster, slower) =
            if size > 0.0 { (&self.old, &self.new) } else { (&self.new, &self.old) };
        self.shifts_confirm(self.means, size)
            || self.weight >= MINOR
                && evidence::is_beyond_noise(faster, slower, self.series.scope, self.level)
    }

    fn median_confirms(&self, size: f64) -> bool {
        let is_resolved = self.weight >= MINOR && size.abs() > MEDIAN_RESOLUTION;
        is_resolved && self.standard.counts(size) && self.shifts_confirm(self.median_calls, size)
    }

    /// Whether a slowdown may be only a difference in how crowded the machine was.
    fn crowding_explains(&self, size: f64) -> bool {
        let growth = |figure| self.series.growth(self.old_runs, figure);
        let before = self.series.centres(self.old_runs, MEAN).map_or(0.0, |(old, _)| old);
        let limit = self.standard.threshold * before;
        let (asleep, elsewhere) = (growth(|of| of.asleep), growth(|of| of.preempted_elsewhere));
        let is_whole = self.series.scope.is_whole();
        // A thread waits longer if it waits for a preempted one, or if it was preempted less itself
        // and so came to its wait sooner.
        let freed = if is_whole { -growth(|of| of.preempted) } else { 0.0 };
        let held_up = asleep.min(elsewhere.max(freed));
        // For a section, that preemption lies in those before it, and the whole is about as long.
        let half = growth(MEAN) / 2.0;
        let came_sooner = !is_whole
            && asleep.min(-elsewhere) > half
            && self.delay.is_some_and(|delay| (-2.0 * half..half).contains(&delay));
        // If the elapsed time is unchanged, the slowdown comes only from taking less preemption
        // off. That happens to a run of a fixed length.
        let is_as_long = is_whole && growth(|of| of.time + of.preempted).abs() < limit / 2.0;
        // A crowded machine's cold caches can make calls slower, by less than double, but never
        // more numerous.
        let is_colder = self.standard.is_unfair
            && self.reason(size) == Reason::SlowerCalls
            && size < BEYOND_NOISE.ln();
        is_as_long || is_colder || came_sooner || held_up > 0.0 && growth(MEAN) - held_up <= limit
    }

    fn reason(&self, size: f64) -> Reason {
        let by_count = self.size(|reading| reading.calls).unwrap_or(0.0);
        let is_by_count = self.series.basis != Basis::Call && by_count / size > 0.5;
        match (is_by_count, size > 0.0) {
            (true, true) => Reason::MoreCalls,
            (true, false) => Reason::FewerCalls,
            (false, true) => Reason::SlowerCalls,
            (false, false) => Reason::FasterCalls,
        }
    }

    /// For a main row that is not yet known to be on one side of the threshold, about how many more
    /// runs a side would settle it.
    fn more_runs(&self, size: f64) -> Option<usize> {
        let Standard { threshold, false_pass, .. } = self.standard;
        let bound = threshold.max(FINEST_BOUND).max(TRIFLE / self.weight).ln_1p();
        let is_over = size > 0.0 && self.standard.counts(size);
        let is_within = |shift: Shift| shift.size < bound && shift.chance(bound) < false_pass;
        let is_in_doubt = || match self.series.scope {
            // Paths are too many for each to be shown within the bound.
            Scope::Path => is_over && self.stands_out(),
            _ if self.series.readings.iter().any(Option::is_none) => false,
            _ => is_over || !self.means.each().any(is_within),
        };
        if self.weight < MINOR || !is_in_doubt() {
            return None;
        }
        // An estimate close to the threshold would forecast endless runs, although it is unlikely
        // to stay there. So the forecast assumes a clearer one.
        let forecast = |mut shift: Shift| {
            shift.size = if is_over { shift.size.max(bound) } else { shift.size.min(bound / 2.0) };
            let (origin, level) =
                if is_over { (self.origin(), self.level) } else { (bound, false_pass) };
            shift.runs_to_tell_from(origin, level)
        };
        self.means.each().map(forecast).min()
    }

    /// Whether a path that seems slower is worth more runs. Among many noisy ones, some always seem so.
    fn stands_out(&self) -> bool {
        let origin = self.origin();
        let is_rare = |shift: Shift| shift.size > origin && shift.chance(origin) < RARELY;
        self.series.readings.len() < 2 * RUNS_TO_SIFT_PATHS || self.means.each().any(is_rare)
    }
}

fn side(readings: &[&Reading]) -> Option<Side> {
    Some(Side {
        time_ns: median(readings.iter().map(|reading| reading.time))?,
        calls: median(readings.iter().map(|reading| reading.calls))?,
        kinds_ns: std::array::from_fn(|kind| {
            let known: Option<Vec<_>> =
                readings.iter().map(|reading| reading.kinds[kind]).collect();
            median(known?.into_iter())
        }),
    })
}

fn all_fewer(fewer: &[&Reading], more: &[&Reading]) -> bool {
    let most = fewer.iter().map(|reading| reading.calls).fold(0.0, f64::max);
    more.iter().all(|reading| reading.calls > most)
}
