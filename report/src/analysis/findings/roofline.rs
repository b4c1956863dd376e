//! Findings on how near work comes to the machine's peak.

use std::{cmp::Reverse, time::Duration};

use super::{Finding, FindingKind as Kind, Severity, heaviest};
use crate::{
    analysis::{
        Analysis, Bound, Grade, Measure, RateRow,
        entries::{Groups, share, sum},
    },
    units::{percent, times},
};

const EFFICIENCY_WEIGHT: f64 = 0.1;
const BOUND_SHARE: f64 = 0.5;
const MOST_NAMES: usize = 3;

pub(super) fn low_efficiency(analysis: &Analysis) -> Vec<Finding> {
    let find = |row: &RateRow| {
        let roofline =
            row.roofline.filter(|roofline| matches!(roofline.grade, Grade::D | Grade::F))?;
        let weight = Some(analysis.weight(row.time, row.measure))
            .filter(|&weight| weight >= EFFICIENCY_WEIGHT)?;
        let (name, mark) = (&row.name, row.measure.mark());
        let message =
            format!("{name}{mark} reaches {} of its roofline.", percent(roofline.efficiency));
        let bound = roofline.bound.map(|bound| format!(", {bound}-bound")).unwrap_or_default();
        let evidence =
            format!("Grade {}{bound}, with {} of the time.", roofline.grade, percent(weight));
        Some((
            row.time,
            Kind::LowEfficiency.found(Severity::Note, message, evidence).about(row.section),
        ))
    };
    heaviest(analysis.rates.iter().filter_map(find))
}

/// Says when tuning kernels has little left to give, and what would help instead.
pub(super) fn near_peak(analysis: &Analysis) -> Option<Finding> {
    let cases = [Measure::Device, Measure::Guard].into_iter();
    let mut cases = cases.flat_map(|measure| [(measure, Bound::Memory), (measure, Bound::Compute)]);
    cases.find_map(|(measure, bound)| near_one_peak(analysis, measure, bound))
}

fn near_one_peak(analysis: &Analysis, measure: Measure, bound: Bound) -> Option<Finding> {
    let steps = analysis.steps.as_ref().filter(|_| measure == Measure::Guard);
    // Exclusive times, so that a parent which declares its children's work counts only once.
    let mut exclusive = Groups::<_, Duration>::default();
    for entry in analysis.facts.measured(measure).filter(|entry| steps.is_none() || entry.in_step())
    {
        exclusive.add(entry.path.section, entry.exclusive());
    }
    let summed = sum(exclusive.items.iter().map(|&(_, time)| time));
    let (whole, what) = match steps {
        Some(steps) => (summed.max(steps.timing.total), "a step"),
        None if measure == Measure::Device => (summed, "device time"),
        None => (summed, "the time"),
    };
    let rated = analysis.rates.iter().filter(|row| row.measure == measure);
    let mut near: Vec<_> = rated
        .filter_map(|row| {
            let roofline =
                row.roofline.filter(|at| at.grade == Grade::A && at.bound == Some(bound))?;
            let time = Some(*exclusive.at(row.section)).filter(|time| !time.is_zero())?;
            Some((row, time, roofline.efficiency))
        })
        .collect();
    near.sort_by_key(|&(_, time, _)| Reverse(time));
    let time = sum(near.iter().map(|&(_, time, _)| time));
    let weight = Some(share(time, whole)).filter(|&weight| weight > BOUND_SHARE)?;
    let efficiency: f64 =
        near.iter().map(|&(_, part, efficiency)| share(part, time) * efficiency).sum();

    let names: Vec<_> = near.iter().take(MOST_NAMES).map(|(row, ..)| &*row.name).collect();
    let more = match near.len() - names.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let room = match efficiency < 1.0 {
        true => format!("Kernels at the peak would be {} as fast", times(1.0 / efficiency)),
        false => "That is past the peak, so a cache helps or the peak is set too low".to_owned(),
    };
    let remedy = match bound {
        Bound::Memory => "move fewer bytes",
        Bound::Compute => "do fewer or cheaper operations",
    };
    let message = format!(
        "{} of {what} is {bound}-bound, at {} of the peak.",
        percent(weight),
        percent(efficiency)
    );
    let evidence = format!("In {}{more}. {room}; to gain more, {remedy}.", names.join(", "));
    Some(Kind::NearPeak.found(Severity::Note, message, evidence).about(near[0].0.section))
}
