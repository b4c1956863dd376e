//! How the processes of a merged profile differ.

use crate::{
    Part, Profile,
    analysis::{Analysis, FindingKind, Spread, arithmetic::from_ns},
    table::{Figure, Look, Sheet, Table, Tone},
    units::{Unit, count},
};

const ROWS: usize = 24;

static LEAST: Figure = Figure::new("least_ns", "least", Unit::Time);
static AVERAGE: Figure = Figure::new("average_ns", "mean", Unit::Time);
static MOST: Figure = Figure::new("most_ns", "most", Unit::Time);
static IMBALANCE: Figure =
    Figure::new("imbalance", "most/mean", Unit::Times).spare(1).unless_zero();
static RAN_IN: Figure = Figure::new("processes", "ran in", Unit::Count).spare(1);
static FASTEST: Figure =
    Figure::new("fastest", "fastest", Unit::Text).look(Look::Name(Part::Processes)).spare(1);
static SLOWEST: Figure =
    Figure::new("slowest", "slowest", Unit::Text).look(Look::Name(Part::Processes));
static WALL: Figure = Figure::new("wall_ns", "wall time", Unit::Time);
static STEPS: Figure = Figure::new("steps", "steps", Unit::Count).unless_zero();
static FIRST_STEP: Figure = Figure::new("first_step", "first step", Unit::Exact).unless_zero();
static MEAN_STEP: Figure = Figure::new("mean_step_ns", "mean step", Unit::Time);
static PROGRAM: Figure = Figure::new("program", "program", Unit::Text);

pub(super) fn build(analysis: &Analysis, sheet: &mut Sheet) {
    let profile = analysis.profile;
    let Some(wall) = profile.wall_spread() else { return };
    if let Some(view) = sheet.view() {
        sheet.heading(format_args!("Merged"), Tone::Plain);
        sheet.fact(format_args!("{}", counted(wall.processes as usize)));
        match analysis.findings.iter().find(|found| found.kind == FindingKind::Straggler) {
            Some(_) if view.shows(Part::Findings) => {}
            Some(found) => sheet.statement(
                format_args!("{}", found.message),
                format_args!("{}", found.evidence),
                Tone::Plain,
            ),
            None if profile.merged.iter().any(|of| of.comparable == Some(<_>::default())) => {
                sheet.aside(format_args!("No straggler: these processes did different work."))
            }
            None if wall.processes > 1 => {
                sheet.aside(format_args!("No straggler: none is clearly 5% behind the others."))
            }
            None => {}
        }
        missing_ranks(profile, sheet);
    }
    let table = sheet.table(&"By process", "processes", "section", ROWS).ranked();
    table.columns(&[&LEAST, &AVERAGE, &MOST, &IMBALANCE, &RAN_IN, &FASTEST, &SLOWEST]);
    add_row(table, "(wall)", &wall, wall.processes);
    if let Some(steps) = profile.step_spread() {
        add_row(table, "(mean step)", &steps, wall.processes);
    }
    for (section, spread) in &profile.section_spreads() {
        add_row(table, &analysis.sections[*section].name, spread, wall.processes);
        table.of(Some(*section));
    }
    if sheet.is_page() {
        each_process(profile, sheet);
    }
}

pub(super) fn counted(processes: usize) -> String {
    format!("{} process{}", count(processes as u64), if processes == 1 { "" } else { "es" })
}

/// The rows that the names of processes lead to.
fn each_process(profile: &Profile, sheet: &mut Sheet) {
    let table = sheet.table(&"Each process", "", "process", ROWS);
    table.columns(&[&WALL, &STEPS, &FIRST_STEP, &MEAN_STEP, &PROGRAM]);
    for process in profile.merged.iter().flat_map(|merged| &merged.processes) {
        let mean = process.step_total_ns.checked_div(process.steps);
        table.row(&process.name).time(&WALL, Some(from_ns(process.wall_ns)));
        table.count(&STEPS, process.steps).count(&FIRST_STEP, process.first_step);
        table.time(&MEAN_STEP, mean.map(from_ns)).text(&PROGRAM, &process.program);
    }
}

/// Says how the figures of several processes became one.
pub(super) fn how_merged(profile: &Profile, sheet: &mut Sheet) {
    let Some(merged) = &profile.merged else { return };
    let processes = counted(merged.processes.len());
    let steps = match profile.steps.count {
        0 => "",
        _ => " Steps are counted in every process, and keep the numbers that they had there.",
    };
    sheet.aside(format_args!(
        "Calls and times are summed over {processes}, and wall time is that of the longest.{steps}"
    ));
}

pub(super) fn missing_ranks(profile: &Profile, sheet: &mut Sheet) {
    let processes = profile.merged.iter().flat_map(|merged| &merged.processes);
    let mut ranks: Vec<_> = processes.filter_map(|process| process.rank).collect();
    // A rank that skipped no steps has no warm-up, so it is not missing from one.
    let Some(&highest) = ranks.iter().max().filter(|_| !profile.is_warmup) else { return };
    let size = profile.run.ranks.unwrap_or(0).max(highest.saturating_add(1));
    ranks.push(size);
    ranks.sort_unstable();
    let (mut next, mut missing, mut gaps) = (0, 0, Vec::new());
    for rank in ranks {
        let gap = rank.saturating_sub(next);
        match gap {
            0 => {}
            1 => gaps.push(next.to_string()),
            _ => gaps.push(format!("{next} to {}", rank - 1)),
        }
        (next, missing) = (rank.saturating_add(1), missing + gap);
    }
    if missing > 0 {
        let (noun, verb) = if missing == 1 { ("Rank", "is") } else { ("Ranks", "are") };
        let at_least = if profile.run.ranks.is_some() { "" } else { "at least " };
        let gist = format!("{noun} {} {verb} missing.", crate::units::listed(&gaps, 8));
        let rest = format!("These figures cover {} of {at_least}{size} ranks.", size - missing);
        match sheet.is_page() {
            true => sheet.aside(format_args!("{gist} {rest}")),
            false => sheet.statement(format_args!("{gist}"), format_args!("{rest}"), Tone::Warning),
        }
    }
}

#[inline(never)]
fn add_row(table: &mut Table, name: &str, spread: &Spread, processes: u64) {
    table.row(&name).time(&LEAST, Some(spread.min)).time(&AVERAGE, Some(spread.mean));
    table.time(&MOST, Some(spread.max)).real(&IMBALANCE, Some(spread.imbalance()));
    if spread.processes < processes {
        table.count(&RAN_IN, spread.processes);
    }
    if spread.min < spread.max {
        table.text(&FASTEST, &spread.fastest.name).text(&SLOWEST, &spread.slowest.name);
    }
}
