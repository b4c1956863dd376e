//! Telling a change from noise.

use std::f64::consts::FRAC_2_PI;

/// More degrees of freedom than this make no practical difference.
const MAX_FREEDOM: usize = 200;

/// How many degrees of freedom the typical row's noise counts for in each row's estimate.
const PRIOR_FREEDOM: usize = 4;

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
    /// The variance of one run about its side's mean.
    pub variance: f64,
    freedom: usize,
    /// The variance of `size`, as a multiple of `variance`.
    leverage: f64,
}

impl Shift {
    /// `None` unless both sides have a value, and one of them has two.
    pub fn between(old: &[f64], new: &[f64]) -> Option<Self> {
        let freedom = old.len().checked_sub(1)? + new.len().checked_sub(1)?;
        let squares = |side: &[f64]| {
            let centre = mean(side);
            side.iter().map(|value| (value - centre).powi(2)).sum::<f64>()
        };
        (freedom > 0).then(|| Self {
            size: mean(new) - mean(old),
            variance: (squares(old) + squares(new)) / freedom as f64,
            freedom,
            leverage: 1.0 / old.len() as f64 + 1.0 / new.len() as f64,
        })
    }

    /// The chance that noise alone shifts this far in this direction.
    ///
    /// A few runs can agree by luck, so a row is never taken to be much quieter than the typical
    /// one. In return its estimate of the noise is worth more degrees of freedom.
    pub fn chance(&self, typical_variance: f64) -> f64 {
        let freedom = self.freedom + PRIOR_FREEDOM;
        let blend = self.variance * self.freedom as f64 + typical_variance * PRIOR_FREEDOM as f64;
        let variance = self.variance.max(blend / freedom as f64);
        chance(self.size, variance * self.leverage, freedom)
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
