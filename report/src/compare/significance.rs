//! Telling a change from noise.

use std::f64::consts::FRAC_2_PI;

/// More degrees of freedom than this make no practical difference.
const MAX_FREEDOM: usize = 200;

/// The least noise from run to run that is assumed, however well a few runs agree. A machine's
/// quiet and slow spells differ by about this much.
const LEAST_NOISE: f64 = 0.2;

/// The least noise starts to fade once there are this many ways to choose the new runs among all
/// the runs. A slow spell then falls on just the new ones less than 4% of the time.
const ENOUGH_ORDERS: f64 = 10.0;

/// What a forecast takes the noise to be, where there are too few runs to measure it.
const USUAL_NOISE: f64 = 0.03;

/// No forecast asks for more runs than this.
pub(super) const MOST_RUNS: usize = 1000;

/// The least time, which keeps the logarithm of zero finite.
const LEAST_NS: f64 = 1e-3;

pub(super) fn log(ns: f64) -> f64 {
    ns.max(LEAST_NS).ln()
}

/// The chance that Student's t exceeds `t` in size, on one side.
fn tail(t: f64, freedom: usize) -> f64 {
    let freedom = freedom.clamp(1, MAX_FREEDOM);
    // The finite series for whole degrees of freedom: Abramowitz and Stegun, 26.7.3 and 26.7.4.
    let angle = (t.abs() / (freedom as f64).sqrt()).atan();
    let (sine, cosine) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut term, mut series) = (if is_odd { cosine } else { 1.0 }, 0.0);
    for power in (freedom % 2..freedom - 1).step_by(2) {
        series += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    let within = if is_odd { FRAC_2_PI * (angle + sine * series) } else { sine * series };
    ((1.0 - within) / 2.0).max(0.0)
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

pub(super) fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

/// Two samples of logarithms, reduced to what a pooled t-test needs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    /// The new mean less the old.
    pub size: f64,
    /// The variance of one run about its side's mean, unless each side has only one.
    pub variance: Option<f64>,
    /// The variance that one run is known to have, as from the margin of a sampled section.
    pub known_variance: f64,
    runs: [usize; 2],
}

impl Shift {
    /// `None` unless both sides have a value.
    pub fn between(old: &[f64], new: &[f64]) -> Option<Self> {
        let freedom = old.len().checked_sub(1)? + new.len().checked_sub(1)?;
        let squares = |side: &[f64]| {
            let centre = mean(side);
            side.iter().map(|value| (value - centre).powi(2)).sum::<f64>()
        };
        Some(Self {
            size: mean(new) - mean(old),
            variance: (freedom > 0).then(|| (squares(old) + squares(new)) / freedom as f64),
            known_variance: 0.0,
            runs: [old.len(), new.len()],
        })
    }

    /// The chance that noise alone takes the shift this far from `origin`, in this direction.
    ///
    /// A machine has quiet and slow spells, so a few runs often agree by luck. The shift must
    /// therefore also stand clear of a least noise, which fades once there are enough runs.
    pub fn chance(&self, origin: f64) -> f64 {
        let [old, new] = self.runs;
        let orders: f64 = (1..=new).map(|run| (old + run) as f64 / run as f64).product();
        let fading = if orders.round() < ENOUGH_ORDERS { 1 } else { old + new - 1 };
        let least = (LEAST_NOISE / fading as f64).powi(2) + self.known_variance;
        let by_least = chance(self.size - origin, least * self.leverage(), MAX_FREEDOM);
        self.chance_by_runs(origin).max(by_least)
    }

    /// The same chance from the spread of the runs alone. It also serves for plain times.
    pub fn chance_by_runs(&self, origin: f64) -> f64 {
        let Some(variance) = self.variance else { return 1.0 };
        chance(self.size - origin, variance * self.leverage(), self.runs[0] + self.runs[1] - 2)
    }

    /// The variance of the shift, where that of one run is one.
    fn leverage(&self) -> f64 {
        self.runs.iter().map(|&runs| 1.0 / runs as f64).sum()
    }

    /// The fewest more runs a side that would tell a shift of this size from `origin`.
    pub fn runs_to_tell_from(&self, origin: f64, level: f64) -> usize {
        let variance = Some(self.variance.unwrap_or(USUAL_NOISE * USUAL_NOISE));
        let tells = |&more: &usize| {
            Self { variance, runs: self.runs.map(|runs| runs + more), ..*self }.chance(origin)
                < level
        };
        let candidates = std::iter::successors(Some(1), |more| Some(more + 1 + more / 20));
        candidates.take_while(|&more| more < MOST_RUNS).find(tells).unwrap_or(MOST_RUNS)
    }
}

/// The chance that an estimate with this variance lands `size` or further from the truth.
pub(super) fn chance(size: f64, variance: f64, freedom: usize) -> f64 {
    if size == 0.0 { 0.5 } else { tail(size / variance.sqrt(), freedom) }
}

#[cfg(test)]
mod tests {
    use super::tail;

    #[test]
    fn tails_match_the_printed_tables() {
        for (t, freedom, chance) in [
            (6.314, 1, 0.05),
            (9.925, 2, 0.005),
            (3.182, 3, 0.025),
            (4.501, 8, 0.001),
            (4.437, 11, 0.0005),
            (1.984, 100, 0.025),
            (0.0, 5, 0.5),
        ] {
            assert!((tail(t, freedom) / chance - 1.0).abs() < 2e-3, "t = {t}, {freedom} degrees");
        }
        assert!(tail(f64::INFINITY, 4) < 1e-15);
    }
}
