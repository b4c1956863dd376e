//! One time across all the runs, and how well they show that it changed.

use super::{
    evidence::BEYOND_NOISE,
    judge::Standard,
    significance::{Shift, log, median},
};

/// A gain or a loss is sure if noise would cause it less often than this part of the chance of a
/// false pass. That is strict because a loss that is only noise would excuse a real slowdown.
const SURE: f64 = 0.1;
/// A gain or a loss is plausible if noise would cause it less often than this.
const PLAUSIBLE: f64 = 0.05;

/// Gains and losses balance if what is left over is under this part of the change in question.
pub(super) const BALANCE: f64 = 0.2;

/// How well the runs show a change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Proof {
    None,
    Plausible,
    Sure,
}

/// How a change compares with drift.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// The medians, or for a loss the means, differ by no more than drift explains.
    Slight,
    /// It is a greater loss, but noise or crowding alone may have made it greater.
    Borderline,
    /// It is more than drift, or the number of calls changed.
    Real,
}

/// One time across all the runs, in the unit of the whole, and how it changed.
pub(super) struct Account {
    pub by_run: Vec<f64>,
    /// How much greater the median of the new runs is than that of the old.
    pub growth: f64,
    pub proof: Proof,
    pub extent: Extent,
}

impl Account {
    pub fn new(by_run: Vec<f64>, old_runs: usize, standard: Standard, calls_changed: bool) -> Self {
        let Standard { threshold, false_pass, .. } = standard;
        let (old, new) = by_run.split_at(old_runs);
        let [before, after] = medians(&by_run, old_runs);
        let (low, high) = if after > before { (old, new) } else { (new, old) };
        let most = low.iter().copied().fold(0.0, f64::max);
        let is_gross = high.iter().all(|&time| time > BEYOND_NOISE * most);
        let shift = shift(&by_run, old_runs);
        let proof = match shift {
            _ if is_gross => Proof::Sure,
            Some(shift) if shift.chance(0.0) < SURE * false_pass => Proof::Sure,
            Some(shift) if shift.chance(0.0) < PLAUSIBLE => Proof::Plausible,
            Some(Shift { variance: None, size, .. }) if size.abs() > threshold => Proof::Plausible,
            _ => Proof::None,
        };
        let (growth, drift) = (after - before, standard.drift());
        // Noise can take a loss that is only drift past the limit, so the runs must show that it is more.
        let limit = (-drift).ln_1p();
        let loss = shift.filter(|shift| growth < 0.0 && !is_gross && shift.variance.is_some());
        let extent = match loss {
            _ if calls_changed => Extent::Real,
            _ if growth.abs() < drift * before => Extent::Slight,
            Some(loss) if loss.size > limit => Extent::Slight,
            Some(loss) if loss.chance_by_runs(limit) >= false_pass => Extent::Borderline,
            _ => Extent::Real,
        };
        Self { by_run, growth, proof, extent }
    }

    /// Leaves it to more runs whether a loss is real.
    pub fn put_in_doubt(&mut self) {
        self.proof = self.proof.min(Proof::Plausible);
        if self.extent == Extent::Real {
            self.extent = Extent::Borderline;
        }
    }

    pub fn may_be_drift(&self) -> bool {
        self.extent != Extent::Real
    }

    pub fn loss(&self) -> f64 {
        if self.proof == Proof::None { 0.0 } else { (-self.growth).max(0.0) }
    }
}

/// How well the runs show that the sum of the gains and losses changed by less than `slack`. That
/// stays plausible until they show a change.
pub(super) fn proof_of_balance(
    together: &[f64],
    old_runs: usize,
    slack: f64,
    standard: Standard,
) -> Proof {
    let (old, new) = together.split_at(old_runs);
    let Some(net) = Shift::between(old, new) else { return Proof::None };
    if net.size.abs() > slack && net.chance_by_runs(0.0) < standard.false_alarm / 2.0 {
        Proof::None
    } else if net.size.abs() < slack
        && net.chance_by_runs(slack.copysign(net.size)) < standard.false_pass
    {
        Proof::Sure
    } else {
        Proof::Plausible
    }
}

pub(super) fn shift(by_run: &[f64], old_runs: usize) -> Option<Shift> {
    let logs: Vec<_> = by_run.iter().map(|&time| log(time)).collect();
    Shift::between(&logs[..old_runs], &logs[old_runs..])
}

/// The median of the old runs, and that of the new.
pub(super) fn medians(by_run: &[f64], old_runs: usize) -> [f64; 2] {
    let sides = [&by_run[..old_runs], &by_run[old_runs..]];
    sides.map(|side| median(side.iter().copied()).unwrap_or(0.0))
}
