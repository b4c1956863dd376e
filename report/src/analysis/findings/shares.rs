//! Findings on where the time goes.

use std::time::Duration;

use super::{Finding, FindingKind as Kind, Severity, heaviest};
use crate::{
    analysis::{
        Analysis, CategoryRow, DeviceSummary, Grade, Measure, RateRow, Verdict,
        entries::{Groups, per, share, sum},
    },
    units::{counted, duration, percent},
};

const DOMINANT_SHARE: f64 = 0.5;
const FEWEST_OPERATIONS: usize = 3;
/// Categories that do no useful work, and so limit a run at a lower share than others.
const STALL_CATEGORIES: [&str; 6] = ["transfer", "transfers", "copy", "copies", "io", "wait"];
const STALL_SHARE: f64 = 0.3;
const BOTTLENECK_SHARE: f64 = 0.4;
const IDLE_SHARE: f64 = 0.3;
const FEWEST_INTERVALS: u64 = 100;
const SHORT_INTERVAL: Duration = Duration::from_micros(50);
const EFFICIENCY_WEIGHT: f64 = 0.1;

pub(super) fn dominant(analysis: &Analysis) -> Vec<Finding> {
    let facts = &analysis.facts;
    // The self time of a parent is not an operation's: the rule on unaccounted time has that.
    let mut is_parent = vec![false; analysis.profile.paths.len()];
    for parent in facts.measured(Measure::Guard).filter_map(|entry| entry.path.parent) {
        is_parent[parent] = true;
    }
    let find = |measure: Measure| {
        let steps = analysis.steps.as_ref().filter(|_| measure != Measure::Device);
        let entries = || facts.measured(measure).filter(|entry| steps.is_none() || entry.in_step());
        let mut operations = Groups::<usize, Duration>::default();
        for entry in
            entries().filter(|entry| measure != Measure::Guard || !is_parent[entry.record.path])
        {
            operations.add(entry.path.section, entry.exclusive());
        }
        let operations = Some(operations.ranked()).filter(|all| all.len() >= FEWEST_OPERATIONS)?;
        let (section, time) = operations[0];
        let summed = sum(entries().map(|entry| entry.exclusive()));
        let (whole, what) = match steps {
            Some(steps) if summed <= steps.timing.total => (steps.timing.total, "a step"),
            Some(_) => (summed, "the time in steps"),
            None if measure == Measure::Device => (summed, "device time"),
            None => (analysis.whole(measure), "the time"),
        };
        let name = |section: usize| format!("{}{}", facts.names[section], measure.mark());
        (share(time, whole) > DOMINANT_SHARE).then(|| {
            let (next, next_time) = operations[1];
            let message =
                format!("{} takes {} of {what}.", name(section), percent(share(time, whole)));
            let evidence = format!(
                "{} of {}; next is {} with {}.",
                duration(time),
                duration(whole),
                name(next),
                percent(share(next_time, whole))
            );
            Kind::Dominant.found(Severity::Warning, message, evidence).about(section)
        })
    };
    Measure::ALL.into_iter().filter_map(find).collect()
}

/// Device categories come first: where there are any, the host's only tell of launches.
pub(in crate::analysis) fn bottleneck<'r, 'a>(
    analysis: &'r Analysis<'a>,
) -> Option<(&'r CategoryRow<'a>, Severity)> {
    [Measure::Device, Measure::Guard, Measure::Recorded].into_iter().find_map(|measure| {
        let rows = analysis.categories.iter().filter(|row| row.measure == measure);
        // A category that holds everything says nothing.
        rows.clone().nth(1)?;
        let mut named = rows.filter(|row| row.name.is_some());
        let above = |row: &CategoryRow, limit| analysis.weight(row.time, measure) > limit;
        let stalls = |row: &CategoryRow| {
            row.name.is_some_and(|name| {
                STALL_CATEGORIES.iter().any(|stall| stall.eq_ignore_ascii_case(name))
            })
        };
        let stall = named.clone().find(|row| stalls(row) && above(row, STALL_SHARE));
        let largest = named.next().filter(|row| above(row, BOTTLENECK_SHARE));
        stall.map(|row| (row, Severity::Warning)).or(largest.map(|row| (row, Severity::Note)))
    })
}

pub(super) fn limiting_category(analysis: &Analysis) -> Option<Finding> {
    let (category, severity) = bottleneck(analysis)?;
    let what = match category.measure {
        Measure::Guard => "the time",
        Measure::Recorded => "external time",
        Measure::Device => "device time",
    };
    let message = format!(
        "The bottleneck is {}, with {} of {what}.",
        category.name?,
        percent(category.share)
    );
    let largest = &analysis.sections[category.largest].name;
    let evidence = format!("{} in all; its largest section is {largest}.", duration(category.time));
    Some(Kind::Bottleneck.found(severity, message, evidence).about(category.largest))
}

pub(super) fn idle_devices(analysis: &Analysis) -> Vec<Finding> {
    let find = |device: &DeviceSummary| {
        let idle = device.idle_share;
        if device.is_drained || device.intervals < FEWEST_INTERVALS || idle <= IDLE_SHARE {
            return None;
        }
        let mean = per(device.busy, device.intervals);
        let (kind, verdict, advice) = match mean < SHORT_INTERVAL {
            true => (Kind::LaunchBound, "is launch-bound", " Fuse or batch small kernels."),
            false => (Kind::DeviceIdle, "waits for work", ""),
        };
        let message =
            format!("{} {verdict}: it is idle for {} of its span.", device.name, percent(idle));
        let worst = device.phases.iter().max_by_key(|phase| phase.timing.idle)?;
        let evidence = format!(
            "{} average {}, and their gaps {}; {} has the most idle time, {}.{advice}",
            counted(device.intervals, "interval"),
            duration(mean),
            duration(per(device.idle, device.intervals)),
            worst.name,
            duration(worst.timing.idle),
        );
        Some((device.idle, kind.found(Severity::Warning, message, evidence).about(worst.section)))
    };
    heaviest(analysis.devices.iter().filter_map(find))
}

pub(super) fn unaccounted(analysis: &Analysis) -> Option<Finding> {
    let severity = |share| match Verdict::of(share) {
        Verdict::Low => None,
        Verdict::Moderate => Some(Severity::Note),
        Verdict::High => Some(Severity::Warning),
    };
    if let Some(steps) = analysis.steps.as_ref() {
        // Steps without sections are all "other" by design.
        steps.phases.first()?;
        let other = steps.unaccounted();
        if let Some(severity) = severity(other.share) {
            let message = format!("{} of a step is in no section.", percent(other.share));
            let (mean, rest) = (steps.timing.mean, per(other.time, steps.timing.calls));
            let evidence = format!("{} of {}, on average.", duration(rest), duration(mean));
            return Some(Kind::Unaccounted.found(severity, message, evidence));
        }
    }
    let (tree, all) = (&analysis.tree, analysis.summary.unaccounted);
    let severity = severity(all.share)?;
    let parents = tree.nodes.iter().filter_map(|node| Some((node, node.unaccounted(tree)?)));
    let (node, other) = parents.max_by_key(|(_, other)| other.time)?;
    let message = format!("{} of the time is unaccounted for.", percent(all.share));
    let evidence = format!(
        "{} spends {} outside its children, {} of its time.",
        analysis.sections[node.section].name,
        duration(other.time),
        percent(other.share)
    );
    Some(Kind::Unaccounted.found(severity, message, evidence).about(node.section))
}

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
