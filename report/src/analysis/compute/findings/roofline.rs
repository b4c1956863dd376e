//! Findings on how near work comes to the machine's peak.

use super::*;

const EFFICIENCY_WEIGHT: f64 = 0.1;
const BOUND_SHARE: f64 = 0.5;
const MOST_NAMES: usize = 3;

pub fn above_peak(analysis: &Analysis, found: &mut Findings) {
    for row in &analysis.rates {
        let Some(roofline) = row.roofline.filter(|of| of.grade == Grade::Impossible) else {
            continue;
        };
        let (declared, hint) = match roofline.bound {
            Some(Bound::Memory) => ("bytes", " Data that stays in a cache is no memory traffic."),
            _ => ("flops", ""),
        };
        let finding = found.note(Some(row.section), row.time).measured(row.measure);
        let (name, mark, portion) = (&row.name, row.measure.mark(), percent(roofline.efficiency));
        append!(
            finding.message,
            "{name}{mark} reads {portion} of the peak, so the peak or its declared work is wrong."
        );
        append!(
            finding.evidence,
            "Check its `{declared}`, and that PHASETIME_PEAK is for as many threads as it uses.{hint}"
        );
        finding.warn_if(true);
    }
}

pub fn low_efficiency(analysis: &Analysis, found: &mut Findings) {
    for row in &analysis.rates {
        let weight = analysis.weight(row.time, row.measure);
        let roofline =
            row.roofline.filter(|roofline| matches!(roofline.grade, Grade::D | Grade::F));
        let Some(roofline) = roofline.filter(|_| weight >= EFFICIENCY_WEIGHT) else { continue };
        let (name, mark) = (&row.name, row.measure.mark());
        let finding = found.note(Some(row.section), row.time).measured(row.measure);
        let portion = percent(roofline.efficiency);
        append!(finding.message, "{name}{mark} reaches {portion} of its roofline.");
        append!(finding.evidence, "Grade {}", roofline.grade);
        if let Some(bound) = roofline.bound {
            append!(finding.evidence, ", {bound}-bound");
        }
        append!(finding.evidence, ", with {} of the time.", percent(weight));
    }
}

/// Says when tuning kernels has little left to give, and what would help instead.
pub fn near_peak(analysis: &Analysis, found: &mut Findings) {
    for measure in [Measure::Device, Measure::Guard] {
        if [Bound::Memory, Bound::Compute]
            .iter()
            .any(|&bound| near_one_peak(analysis, measure, bound, found))
        {
            return;
        }
    }
}

#[inline(never)]
fn near_one_peak(
    analysis: &Analysis,
    measure: Measure,
    bound: Bound,
    found: &mut Findings,
) -> bool {
    let steps = analysis.steps.as_ref().filter(|_| measure == Measure::Guard);
    // Exclusive times, so that a parent which declares its children's work counts only once.
    let exclusive = analysis.facts.exclusive_by_section(measure, steps.is_some());
    let (whole, what) = match steps {
        Some(steps) => (exclusive.sum.max(steps.timing.total), "a step"),
        None if measure == Measure::Device => (exclusive.sum, "device time"),
        None => (analysis.whole(measure), "the time"),
    };
    let (mut near, mut at_peak_ns) = (TimesByPosition::default(), 0.0);
    for row in analysis.rates.iter().filter(|row| row.measure == measure) {
        let time = exclusive.get(row.section);
        let roofline = row.roofline.filter(|at| at.grade == Grade::A && at.bound == Some(bound));
        if let Some(roofline) = roofline.filter(|_| !time.is_zero()) {
            near.add(row.section, time);
            at_peak_ns += roofline.efficiency * real_ns(time);
        }
    }
    let (weight, efficiency) = (share(near.sum, whole), at_peak_ns / real_ns(near.sum));
    if weight <= BOUND_SHARE {
        return false;
    }
    let ranked = near.ranked();
    let mut names = Vec::new();
    ranked.iter().for_each(|&(section, _)| push_text(&mut names, &analysis.facts.names[section]));
    let remedy = match bound {
        Bound::Memory => "move fewer bytes",
        Bound::Compute => "do fewer or cheaper operations",
    };
    let finding = found.note(Some(ranked[0].0), near.sum).measured(measure);
    let (portion, of_peak) = (percent(weight), percent(efficiency));
    append!(finding.message, "{portion} of {what} is {bound}-bound, at {of_peak} of the peak.");
    let (names, gain) = (listed(&names, MOST_NAMES), times(efficiency.recip().max(1.0)));
    append!(
        finding.evidence,
        "In {names}. Kernels at the peak would be {gain} as fast; to gain more, {remedy}."
    );
    true
}
