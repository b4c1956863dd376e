//! The head of the page: the run's facts, its headline figures and its findings.

use std::fmt::{Arguments, Display};

use super::{Safe, links::Calls};
use crate::{
    analysis::{Analysis, Finding, FindingKind, arithmetic::share},
    json::Json,
    order::each_pair,
    order::filled,
    parts::overview::{caveats, machine, time_in_sections},
    table::{Block, Medium, Sheet, Table},
    units::{Measured, Unit, count, counted, duration, percent},
};

/// Starts a headline figure.
#[inline(never)]
fn open_tile<'j>(
    json: &'j mut Json,
    title: &str,
    figure: &dyn Display,
    detail: Arguments,
) -> &'j mut Json {
    json.object().words("title", &title).words("figure", figure).words("detail", &detail)
}

#[inline(never)]
fn tile(json: &mut Json, title: &str, figure: &dyn Display, detail: Arguments) {
    open_tile(json, title, figure, detail).end();
}

/// Writes the facts on a group, such as a device, as tiles. Links find the group by their name.
pub(super) fn facts_on(facts: &Table, json: &mut Json) {
    json.block("tiles").words("title", &facts.title()).words("name", &facts.name(0));
    if let Some(section) = facts.rows[0].section {
        json.calls("thing", Calls::of(section, facts.rows[0].measure.unwrap_or_default()));
    }
    json.key("tiles").array();
    for column in &facts.columns {
        let figure = facts.written(0, column);
        if !figure.is_empty() {
            tile(json, facts.heading(column), &figure, format_args!(""));
        }
    }
    json.end().end();
}

pub(super) fn write(analysis: &Analysis, title: Option<&str>, json: &mut Json) {
    let profile = analysis.profile;
    let program = Some(&*profile.run.program).filter(|program| !program.is_empty());
    json.words("title", &title.or(program).unwrap_or("Profile")).key("marks").array();
    for (mark, applies) in [("merged", profile.merged.is_some()), ("warm-up", profile.is_warmup)] {
        if applies {
            json.item(&mark);
        }
    }
    json.end().key("facts").array();
    if let Some(program) = title.and(program) {
        json.item(&Safe(&program));
    }
    let mut sheet = Sheet::new(Medium::Page);
    machine(analysis, &mut sheet);
    if let [Block::Heading(_, facts, _)] = &sheet.blocks[..] {
        facts.iter().for_each(|fact| _ = json.item(&Safe(fact)));
    }
    json.end().key("metadata").array();
    each_pair(&profile.metadata, &mut |name, value| {
        json.array().item(&Safe(name)).item(&Safe(value)).end();
    });
    tiles(analysis, json.end().key("tiles").array());
    json.end().key("findings").array();
    analysis.findings.iter().for_each(|found| finding(analysis, found, json));
    json.end().key("notes").array();
    caveats(analysis, &mut sheet);
    for block in &sheet.blocks {
        if let Block::Statement(_, note, _) = block {
            json.item(&Safe(note));
        }
    }
    if !profile.has_figures() {
        json.item(&"Nothing was recorded.");
    }
    sections(analysis, json.end().key("sections").array());
    json.end();
}

fn finding(analysis: &Analysis, found: &Finding, json: &mut Json) {
    let target = &found.target;
    json.object().field("severity", &found.severity.name()).field("rule", &found.kind.rule());
    json.words("message", &found.message).words("evidence", &found.evidence);
    if let Some(section) = found.section {
        let mut calls = Calls::of(section, target.measure);
        (calls.key, calls.outer, calls.node) = (target.key.as_ref(), target.outer, target.node);
        if matches!(found.kind, FindingKind::Cpu | FindingKind::HotFunction) {
            calls.graph = Some("cpu");
        }
        json.calls("calls", calls);
    }
    if let Some((part, name)) = &target.named {
        json.named("named", *part, name);
    }
    if let Some(thread) = target.thread {
        json.thread("named", analysis, thread);
    }
    json.end();
}

fn tiles(analysis: &Analysis, json: &mut Json) {
    let (summary, steps) = (&analysis.summary, analysis.steps.as_ref().map(|steps| &steps.timing));
    if summary.calls_only {
        return steps
            .into_iter()
            .for_each(|of| tile(json, "Steps", &count(of.calls), format_args!("")));
    }
    tile(
        json,
        "Wall time",
        &duration(summary.wall),
        format_args!("{}", time_in_sections(analysis)),
    );
    if let Some(cpu) = summary.cpu {
        tile(json, "CPU time", &duration(cpu), format_args!("in sections"));
    }
    if let Some(steps) = steps {
        let (median, slow) = (duration(steps.percentile(50.0)), duration(steps.percentile(99.0)));
        tile(
            json,
            "Median step",
            &median,
            format_args!("p99 {slow}, {}", counted(steps.calls, "step")),
        );
    }
    if let Some((row, rate)) =
        analysis.rates.iter().find_map(|row| Some((row, row.overall_items_per_second?)))
    {
        let (name, mark) = (&row.name, row.measure.mark());
        open_tile(
            json,
            "Throughput",
            &Measured(rate, Unit::Rate),
            format_args!("items of {name}{mark}"),
        )
        .calls("thing", Calls::of(row.section, row.measure))
        .end();
    }
    if let Some((efficiency, grade)) = summary.efficiency {
        tile(
            json,
            "Efficiency",
            &percent(efficiency),
            format_args!("of the roofline, grade {grade}"),
        );
    }
    let (unaccounted, overhead) = (summary.unaccounted, summary.overhead);
    if !unaccounted.time.is_zero() {
        let (time, level) = (duration(unaccounted.time), summary.verdict);
        tile(
            json,
            "Unaccounted",
            &percent(unaccounted.share),
            format_args!("of the time in sections and steps: {time}, {level}"),
        );
    }
    if !overhead.time.is_zero() {
        let is_of_sections = overhead.share == share(overhead.time, summary.measured.time);
        let whole = if is_of_sections { "the time in sections" } else { "wall time" };
        let time = duration(overhead.time);
        tile(
            json,
            "Profiler overhead",
            &percent(overhead.share),
            format_args!("of {whole}: about {time}"),
        );
    }
}

/// Colours are dealt out by `rank`, so that the largest sections all differ.
fn sections(analysis: &Analysis, json: &mut Json) {
    let mut ranks = filled(None, analysis.sections.len());
    for (rank, hotspot) in analysis.hotspots.iter().enumerate() {
        ranks[hotspot.section].get_or_insert(rank);
    }
    for (position, row) in analysis.sections.iter().enumerate() {
        json.object().words("name", &row.name);
        json.field("description", &row.info.description.as_ref().map(|text| Safe(text)));
        json.field("rank", &ranks[position].unwrap_or(analysis.hotspots.len() + position)).end();
    }
}
