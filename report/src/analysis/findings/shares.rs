//! Findings on where the time goes.

use std::time::Duration;

use super::{Finding, FindingKind as Kind, Severity, heaviest};
use crate::{
    analysis::{
        Analysis, CategoryRow, DeviceSummary, Measure, Portion, Verdict,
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

/// The category that limits a run.
pub(in crate::analysis) struct Bottleneck<'r, 'a> {
    pub category: &'r CategoryRow<'a>,
    severity: Severity,
    portion: Portion,
    /// What that is a portion of.
    whole: &'static str,
    largest: usize,
}

/// Device categories come first: where there are any, the host's only tell of launches.
pub(in crate::analysis) fn bottleneck<'r, 'a>(
    analysis: &'r Analysis<'a>,
) -> Option<Bottleneck<'r, 'a>> {
    let measures = [
        (Measure::Device, "device time"),
        (Measure::Guard, "the time"),
        (Measure::Recorded, "external time"),
    ];
    measures.into_iter().find_map(|(measure, whole)| {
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
        let found = |category: &'r CategoryRow<'a>, severity| {
            let portion = Portion { time: category.time, share: category.share };
            Bottleneck { category, severity, portion, whole, largest: category.largest }
        };
        let stall = named.clone().find(|row| stalls(row) && above(row, STALL_SHARE));
        let largest = named.next().filter(|row| above(row, BOTTLENECK_SHARE));
        stall
            .map(|row| found(row, Severity::Warning))
            .or_else(|| (measure == Measure::Guard).then(|| bottleneck_in_steps(analysis))?)
            .or(largest.map(|row| found(row, Severity::Note)))
    })
}

/// Loading a model must not hide what limits its steps, however few of them there are.
fn bottleneck_in_steps<'r, 'a>(analysis: &'r Analysis<'a>) -> Option<Bottleneck<'r, 'a>> {
    let (facts, steps) = (&analysis.facts, analysis.steps.as_ref()?);
    let entries = || facts.measured(Measure::Guard).filter(|entry| entry.in_step());
    let summed = sum(entries().map(|entry| entry.exclusive()));
    let outside = analysis.summary.measured.time.saturating_sub(summed);
    // Threads that work beside the steps are part of what a step costs.
    if outside.is_zero() || outside > analysis.summary.wall.saturating_sub(steps.timing.total) {
        return None;
    }
    let mut categories = Groups::<_, Duration>::default();
    entries()
        .for_each(|entry| categories.add(facts.categories[entry.record.path], entry.exclusive()));
    let categories = Some(categories.ranked()).filter(|all| all.len() > 1)?;
    let &(name, time) = categories.iter().find(|(name, _)| name.is_some())?;
    let portion = Some(Portion::new(time, summed.max(steps.timing.total)))
        .filter(|portion| portion.share > BOTTLENECK_SHARE)?;
    let mut sections = Groups::<_, Duration>::default();
    for entry in entries().filter(|entry| facts.categories[entry.record.path] == name) {
        sections.add(entry.path.section, entry.exclusive());
    }
    let is_it = |row: &&CategoryRow| row.measure == Measure::Guard && row.name == name;
    Some(Bottleneck {
        category: analysis.categories.iter().find(is_it)?,
        severity: Severity::Note,
        portion,
        whole: "a step",
        largest: sections.ranked()[0].0,
    })
}

pub(super) fn limiting_category(analysis: &Analysis) -> Option<Finding> {
    let Bottleneck { category, severity, portion, whole, largest } = bottleneck(analysis)?;
    let message = format!(
        "The bottleneck is {}, with {} of {whole}.",
        category.name?,
        percent(portion.share)
    );
    let name = &analysis.sections[largest].name;
    let evidence = format!("{} in all; its largest section is {name}.", duration(portion.time));
    Some(Kind::Bottleneck.found(severity, message, evidence).about(largest))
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
