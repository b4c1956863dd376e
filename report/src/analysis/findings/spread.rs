//! Findings on time that is uneven: over keys, calls, steps or threads.

use std::time::Duration;

use super::{Finding, FindingKind as Kind, Severity, heaviest};
use crate::{
    analysis::{
        Analysis, KeyRow, KeyTable, Node, SectionRow, Timing,
        entries::{per, share},
    },
    units::{count, counted, duration, times},
};

const FEWEST_KEYS: usize = 3;
const LEAST_WEIGHT: f64 = 0.05;
const FEWEST_STEPS: u64 = 20;
const STEP_TAIL: f64 = 3.0;
const FEWEST_CALLS: u64 = 100;
const CALL_TAIL: f64 = 10.0;
const UNBALANCED: f64 = 1.5;
const LEAST_EXCESS_OF_WALL: f64 = 0.1;

pub(super) fn hot_keys(analysis: &Analysis) -> Vec<Finding> {
    let find = |table: &KeyTable| {
        if table.rows.len() < FEWEST_KEYS
            || analysis.weight(table.total, table.measure) < LEAST_WEIGHT
        {
            return None;
        }
        let hot = || table.rows.iter().filter(|row| row.is_hot());
        let hottest = hot().rev().max_by_key(|row| row.timing.so_far())?;
        let (time, ratio) = (hottest.timing.so_far(), times(hottest.ratio_to_mean?));
        let message = format!(
            "{} [{}]{} takes {ratio} the mean of its {}.",
            table.name,
            hottest.key,
            table.measure.mark(),
            counted(table.rows.len() as u64, "key")
        );
        let cause = cause(table, hottest).map(|name| format!("; {name} adds the most"));
        let more = match hot().count() as u64 - 1 {
            0 => String::new(),
            more => format!("; {} over 1.5x", counted(more, "more key")),
        };
        let evidence = format!(
            "{} against {}{}{more}.",
            duration(time),
            duration(table.mean),
            cause.unwrap_or_default()
        );
        let finding = Kind::HotKey.found(Severity::Warning, message, evidence).about(table.section);
        Some((time.saturating_sub(table.mean), finding))
    };
    heaviest(analysis.layers.iter().flat_map(|layers| &layers.columns).filter_map(find))
}

/// The operation that is furthest above its own mean under a key.
fn cause<'t>(table: &'t KeyTable, row: &KeyRow) -> Option<&'t str> {
    let cells = row.operations.iter().map(|&(column, time)| (&table.operations[column], time));
    let (operation, _) =
        cells.filter(|(operation, _)| operation.measure == table.measure).max_by_key(
            |(operation, time)| time.saturating_sub(per(operation.time, table.rows.len() as u64)),
        )?;
    (operation.section != table.section).then_some(&operation.name)
}

/// The 99th percentile over the median, and the figures in words, if the tail is that heavy.
fn tail(timing: &Timing, fewest: u64, least_ratio: f64) -> Option<(String, String)> {
    let (median, slow) = (timing.percentile(50.0), timing.percentile(99.0));
    let ratio = share(slow, median);
    (timing.histogram.count() >= fewest && ratio >= least_ratio).then(|| {
        let [median, slow, max] = [median, slow, timing.max].map(duration);
        (times(ratio), format!("p50 {median}, p99 {slow}, max {max}"))
    })
}

pub(super) fn heavy_tails(analysis: &Analysis) -> Vec<Finding> {
    let (steps, mut calls) = (slow_steps(analysis), slow_calls(analysis));
    calls.retain(|call| steps.as_ref().is_none_or(|steps| steps.section != call.section));
    steps.into_iter().chain(calls).collect()
}

fn slow_steps(analysis: &Analysis) -> Option<Finding> {
    let steps = analysis.steps.as_ref()?;
    let (ratio, mut evidence) = tail(&steps.timing, FEWEST_STEPS, STEP_TAIL)?;
    let excesses = steps
        .phases
        .iter()
        .filter_map(|phase| Some((phase, phase.in_slowest?.checked_sub(phase.per_step)?)));
    let other = steps.slowest.map(|step| step.other().saturating_sub(steps.other_per_step));
    let worst =
        excesses.max_by_key(|&(_, excess)| excess).filter(|&(_, excess)| Some(excess) > other);
    if let Some(step) = steps.slowest {
        let place = worst.map_or("no section", |(phase, _)| &phase.name);
        evidence += &format!(
            "; step {} was slowest, with most of the excess in {place}",
            count(step.number)
        );
        if step.number == 1 && !step.is_warmup {
            evidence += ". PHASETIME_SKIP leaves leading steps out";
        }
    }
    let message = format!("Steps have a heavy tail: p99 is {ratio} the median.");
    let finding = Kind::HeavyTail.found(Severity::Note, message, evidence + ".");
    Some(Finding { section: worst.map(|(phase, _)| phase.section), ..finding })
}

fn slow_calls(analysis: &Analysis) -> Vec<Finding> {
    let tree = &analysis.tree;
    // Calls with different keys or depths of recursion are not meant to be alike.
    let find = |node: &Node| {
        let time = node.timing.elapsed();
        let is_alike = node.key_count <= 1 && !node.is_recursive && !node.is_overflow;
        if !is_alike || analysis.weight(time, node.measure) < LEAST_WEIGHT {
            return None;
        }
        tail(&node.timing, FEWEST_CALLS, CALL_TAIL)
    };
    let tails: Vec<_> = tree.nodes.iter().map(find).collect();
    let found = tree.nodes.iter().zip(&tails).filter_map(|(node, tail)| {
        // A child's tail explains its parent's.
        let (ratio, evidence) =
            tail.as_ref().filter(|_| node.children.iter().all(|&child| tails[child].is_none()))?;
        let message = format!(
            "{}{} has a heavy tail: p99 is {ratio} the median.",
            node.name,
            node.measure.mark()
        );
        let evidence = format!("{evidence}, over {}.", counted(node.timing.calls, "call"));
        Some((
            node.timing.elapsed(),
            Kind::HeavyTail.found(Severity::Note, message, evidence).about(node.section),
        ))
    });
    heaviest(found)
}

pub(super) fn unbalanced_threads(analysis: &Analysis) -> Option<Finding> {
    let find = |(section, row): (usize, &SectionRow)| {
        // An executor decides where futures run.
        let balance = row.balance.filter(|_| row.stats.waiting == Duration::ZERO)?;
        let (ratio, excess) =
            (share(balance.max, balance.mean), balance.max.saturating_sub(balance.mean));
        (ratio > UNBALANCED && analysis.summary.wall.mul_f64(LEAST_EXCESS_OF_WALL) <= excess).then(
            || {
                let message = format!(
                    "{} is unbalanced over {}.",
                    row.name,
                    counted(balance.threads, "thread")
                );
                let evidence = format!(
                    "{} spends {} in it, {} the mean of {}.",
                    analysis.profile.threads[balance.busiest].name,
                    duration(balance.max),
                    times(ratio),
                    duration(balance.mean)
                );
                (
                    excess,
                    Kind::UnbalancedThreads
                        .found(Severity::Warning, message, evidence)
                        .about(section),
                )
            },
        )
    };
    // The sections inside an unbalanced one would only repeat it.
    heaviest(analysis.sections.iter().enumerate().filter_map(find)).into_iter().next()
}
