//! Step time over the run, the phases of a step, and the slowest step.

use std::{collections::HashMap, time::Duration};

use serde::Serialize;

use super::{
    block::{Block, Distribution, Lane, Stretch},
    table::{Label, Rows, Tag},
    values::{Unit, Value},
};
use crate::{
    analysis::{Analysis, Measure, PhaseRow, Portion, StepSummary, Timing},
    model::{Profile, Step, StepSpan},
    units::{counted, duration, exact, percent},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct History {
    /// How many steps of the process came before these, if that is known.
    steps_before: Option<u64>,
    /// The count, shortest, mean and longest of each run of steps.
    spans: Vec<[u64; 4]>,
    median: Value,
    /// The position of its span, and its name.
    slowest: Option<(usize, String)>,
}

pub(super) fn blocks(analysis: &Analysis) -> Vec<Block> {
    let Some(steps) = analysis.steps.as_ref().filter(|steps| !steps.timing.total.is_zero()) else {
        return Vec::new();
    };
    let histogram = Distribution::new(&steps.timing)
        .map(|distribution| Block::Histogram { title: "Steps by duration", distribution });
    let charts = Block::beside([history(steps, analysis.profile), histogram]);
    let slowest = steps.slowest.map(|step| inside(analysis, step)).unwrap_or_default();
    let tables =
        Block::choice([("Phases", Vec::from_iter(phases(steps))), ("Inside the slowest", slowest)]);
    charts.into_iter().chain([lanes(steps)]).chain(tables).collect()
}

fn name(step: &Step) -> String {
    format!("step {}", exact(step.number))
}

fn history(steps: &StepSummary, profile: &Profile) -> Option<Block> {
    let spans = &profile.steps.history.spans;
    let slowest = steps.slowest.and_then(|step| {
        Some((spans.iter().position(|span| span.max_ns == step.duration_ns)?, step))
    });
    // Only the slowest step has a number. It tells whether the warm-up was all that came before.
    let in_warmup = profile.warmup.as_ref().map_or(0, |warmup| warmup.steps.count);
    let steps_before = slowest.and_then(|(span, step)| {
        let to_its_end = spans[..=span].iter().map(|span| span.count);
        (step.number <= to_its_end.fold(in_warmup, u64::saturating_add)).then_some(in_warmup)
    });
    let slowest = slowest.map(|(span, step)| (span, name(step)));
    let figures =
        |span: &StepSpan| [span.count, span.min_ns, span.total_ns / span.count.max(1), span.max_ns];
    let spans: Vec<_> = spans.iter().map(figures).collect();
    let median = steps.timing.percentile(50.0).into();
    (spans.len() > 1).then_some(Block::History(History { steps_before, spans, median, slowest }))
}

fn lanes(steps: &StepSummary) -> Block {
    let lane = |name: String, whole, other, time: fn(&PhaseRow) -> Option<Duration>| {
        let guarded = steps.phases.iter().filter(|phase| phase.measure == Measure::Guard);
        let stretches = guarded
            .filter_map(|phase| Stretch::new(&phase.name, Some(phase.section), time(phase)?))
            .chain(Stretch::new("(other)", None, other));
        Lane { name: name.into(), figure: duration(whole), stretches: stretches.collect() }
    };
    let mean = lane("mean step".into(), steps.timing.mean, steps.other_per_step, |phase| {
        Some(phase.per_step)
    });
    let slowest = steps.slowest.map(|step| {
        lane(format!("slowest: {}", name(step)), step.duration(), step.other(), |of| of.in_slowest)
    });
    Block::Lanes { title: "Where a step goes", lanes: [mean].into_iter().chain(slowest).collect() }
}

fn phases(steps: &StepSummary) -> Option<Block> {
    let mut rows: Vec<_> = steps.phases.iter().map(Some).collect();
    if !rows.is_empty() && !steps.other.time.is_zero() {
        rows.push(None);
    }
    let other = Timing { total: steps.other.time, ..Default::default() };
    let timing = |row: &Option<_>| row.map_or(&other, |phase: &PhaseRow| &phase.timing);
    let note = format!(
        "sections cover {} of {}",
        percent(steps.coverage),
        counted(steps.timing.calls, "step")
    );
    Rows::new("phase", &rows, |row| match row {
        Some(row) => Label::new(&row.name).of(row.section).measured(row.measure).timed(&row.timing),
        None => Label::other(),
    })
    .titled("Phases", note)
    .totals(timing)
    .bars("of a step", |row| Some(row.map_or(steps.other.share, |phase| phase.share)))
    .estimated(
        "mean step",
        |row| Some(row.map_or(steps.other_per_step, |phase| phase.per_step)),
        |row| timing(row).is_estimate(),
    )
    .column("slowest step", Unit::Time, |row| {
        row.map_or(steps.slowest.map(Step::other), |phase| phase.in_slowest)
    })
    .latencies(timing)
    .block()
}

/// Every path and counter of one step.
fn inside(analysis: &Analysis, step: &Step) -> Vec<Block> {
    let sections = analysis.sections.iter().enumerate();
    let sections: HashMap<_, _> =
        sections.map(|(position, row)| ((&row.info.set, &row.info.label), position)).collect();
    let mut open = Vec::new();
    let mut rows = Vec::new();
    for (position, phase) in step.phases.iter().enumerate() {
        open.truncate(phase.depth);
        rows.push((phase, open.last().copied()));
        open.push(position);
    }
    let paths = Rows::new("path", &rows, |&(phase, parent)| {
        let section = sections.get(&(&phase.set, &phase.label)).copied();
        let name = section.map_or(&phase.label, |section| &analysis.sections[section].name);
        let name = phase.key.as_ref().map_or(name.clone(), |key| format!("{name} [{key}]"));
        Label::new(name).of(section).under(parent).tag(Tag::Ext, phase.external)
    })
    .titled(name(step), duration(step.duration()))
    .column("calls", Unit::Count, |(phase, _)| Some(phase.calls))
    .column("total", Unit::Time, |(phase, _)| Some(phase.total_ns))
    .column("waiting", Unit::Time, |(phase, _)| Some(phase.waiting_ns).filter(|&ns| ns > 0))
    .bars("of the step", |(phase, _)| {
        Some(Portion::new(Duration::from_nanos(phase.total_ns), step.duration()).share)
    });

    let counts = step.named_counts();
    let counters = Rows::new("counter", &counts, |(name, _)| Label::new(name))
        .titled("Counters", format!("in {}", name(step)))
        .column("value", Unit::Count, |&(_, value)| Some(value));
    Vec::from_iter(Block::beside([paths.block(), counters.block()]))
}
