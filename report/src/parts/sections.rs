//! Tables with a row for each section.

use std::{cmp::Reverse, time::Duration};

use crate::{
    Part,
    analysis::{
        Analysis, Hotspot, Measure,
        arithmetic::{per, real_ns},
    },
    model::Quantity,
    order::sort_by_key,
    table::{Sheet, Table, Tag, figure::*},
    units::{Unit, duration, percent},
};

const HOTSPOT_ROWS: usize = 10;
const ALLOCATION_ROWS: usize = 8;
/// Text leaves out a kind of absence that is less than this part of every row's self time.
const LEAST_ABSENCE: f64 = 0.01;

/// The time that the ranking goes by. JSON gives it one name, whether it is CPU time or self time.
static RANKED_TIME: Figure =
    Figure::new("time_ns", "", Unit::Time).reading(|of| Value::time(Some(of.ranked_time())));
static CPU_SHARE: Figure = Figure::new("share", "CPU %", Unit::Percent).look(Look::Ranked);
static SELF_SHARE: Figure = Figure::new("share", "self %", Unit::Percent).look(Look::Ranked);
static EXTERNAL_SHARE: Figure = Figure::new("share", "of all", Unit::Percent).look(Look::Ranked);
pub(super) static SHARES: [&Figure; 3] = [&CPU_SHARE, &SELF_SHARE, &EXTERNAL_SHARE];
static OF_STEP: Figure = Figure::new("inclusive_share", "of step", Unit::Percent);
static OF_ROOTS: Figure = Figure::new("inclusive_share", "of roots", Unit::Percent);
static CPU_PER_STEP: Figure = Figure::new("self_cpu_per_step_ns", "CPU/step", Unit::Time)
    .estimated(Estimated::LikeSelfTime)
    .spare(2);
static SELF_PER_STEP: Figure = Figure::new("self_per_step_ns", "self/step", Unit::Time)
    .estimated(Estimated::LikeSelfTime)
    .spare(2);
static PER_CALL: Figure = Figure::new("allocations_per_call", "per call", Unit::Amount)
    .reading(|timing| Value::real(timing.allocations_per_call()));

/// A row's part of the time that its ranking goes by.
pub(super) fn share_figure(measure: Measure, cpu: Option<Duration>) -> &'static Figure {
    SHARES[if measure == Measure::Guard { usize::from(cpu.is_none()) } else { 2 }]
}

/// The part of a whole that a row takes with the sections under it. Its title names the whole.
fn inclusive_share(analysis: &Analysis) -> &'static Figure {
    if analysis.steps.is_some() { &OF_STEP } else { &OF_ROOTS }
}

#[inline(never)]
fn add_row<'a>(table: &mut Table<'a>, analysis: &Analysis, row: &'a Hotspot) {
    let cpu_per_step = row.in_steps.as_ref().and_then(|of| Some(per(of.self_cpu?, row.steps)));
    let description = analysis.sections[row.section].info.description.as_deref();
    table
        .calls_of(&row.name, row.section, row.measure, &row.timing)
        .tag(Tag::SelfEstimated, row.is_self_estimate)
        .real(share_figure(row.measure, row.timing.self_cpu), Some(row.share))
        .real(inclusive_share(analysis), row.inclusive_share)
        .time(&PER_STEP, row.per_step)
        .time(&SELF_PER_STEP, row.exclusive_per_step.filter(|_| row.measure == Measure::Guard))
        .time(&CPU_PER_STEP, cpu_per_step)
        .text(&REMARK, &first_line(description));
}

#[inline(never)]
pub(super) fn first_line(text: Option<&str>) -> &str {
    text.and_then(|text| text.lines().next()).unwrap_or_default()
}

/// What uses the CPU, and then the rankings of time that was measured elsewhere.
pub(super) fn hotspots<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let summary = &analysis.summary;
    let (title, ranked_by): (_, &[&Figure]) = match summary.cpu {
        _ if summary.calls_only => ("By calls", &[]),
        Some(_) => ("By CPU time", &[&CPU, &MARGIN, &CPU_SHARE]),
        None => ("By self time", &[SELF_TIME, &MARGIN, &SELF_SHARE]),
    };
    ranking(analysis, Measure::Guard, title, ranked_by, sheet);
    if let (unaccounted, true) = (summary.unaccounted, sheet.is_print()) {
        if unaccounted.time > Duration::ZERO && summary.measured.time > Duration::ZERO {
            let (time, share, level) =
                (duration(unaccounted.time), percent(unaccounted.share), summary.verdict);
            sheet.aside(format_args!(
                "Unaccounted time, in (other) rows: {time}, {share} ({level})."
            ));
        }
    }
    ranking(analysis, Measure::Recorded, "By external time", &[TOTAL, &EXTERNAL_SHARE], sheet);
    if sheet.view().is_none_or(|view| !view.shows(Part::Devices)) {
        ranking(analysis, Measure::Device, "By device time", &[TOTAL, &EXTERNAL_SHARE], sheet);
    }
}

#[inline(never)]
fn ranking<'a>(
    analysis: &'a Analysis,
    measure: Measure,
    title: &str,
    ranked_by: &[&'static Figure],
    sheet: &mut Sheet<'a>,
) {
    let (is_print, is_page, is_json) = (sheet.is_print(), sheet.is_page(), sheet.is_json());
    let rows = || analysis.hotspots.iter().filter(|row| row.measure == measure);
    let (is_guard, has_cpu) = (measure == Measure::Guard, analysis.summary.cpu.is_some());
    let table = sheet.table(&title, "hotspots", "section", HOTSPOT_ROWS).ranked();
    table.has_histograms = true;
    table.columns_if(is_json, &[&RANKED_TIME]).columns(ranked_by);
    table.columns_if(is_json && ranked_by.is_empty(), &[&SELF_SHARE]);
    for figure in ABSENCES {
        let least = LEAST_ABSENCE * real_ns(analysis.summary.measured.time);
        let matters = || rows().any(|row| figure.of(&row.timing).number() > Some(least));
        table.columns_if(is_guard && (!is_print || matters()), &[figure]);
    }
    table.columns_if(is_guard && has_cpu && !is_print, &[SELF_TIME]);
    table.columns(&[WAITING, CALLS]).columns_if(is_guard && !is_print, &TOTALS[1..]);
    table.columns_if(is_guard, &[if has_cpu { &CPU_PER_STEP } else { &SELF_PER_STEP }]);
    table
        .columns_if(!is_guard || !is_print, &[&PER_STEP])
        .columns_if(!is_print, &[inclusive_share(analysis)]);
    table.columns_if(is_page, &LATENCIES).columns_if(is_print, &[&REMARK]);
    rows().for_each(|row| add_row(table, analysis, row));
}

/// Sections in declaration order, a table for each enum.
pub(super) fn buckets<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let mut rows: Vec<_> = analysis.hotspots.iter().collect();
    sort_by_key(&mut rows, |row| (row.section, row.measure));
    let set = |row: &Hotspot| &*analysis.sections[row.section].info.set;
    for rows in rows.chunk_by(|one, next| set(one) == set(next)) {
        let title = set(rows[0]).rsplit(':').next().unwrap_or_default();
        let table = sheet.table(&title, "", "section", usize::MAX);
        table
            .columns(&TOTALS)
            .columns(&[inclusive_share(analysis)])
            .columns(&LATENCIES)
            .columns(&[&PER_STEP, &REMARK]);
        rows.iter().for_each(|row| add_row(table, analysis, row));
    }
}

pub(super) fn allocations<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let mut rows: Vec<_> = analysis.hotspots.iter().collect();
    sort_by_key(&mut rows, |row| Reverse(row.timing.allocated_bytes));
    let table = sheet.table(&"Allocations", "allocations", "section", ALLOCATION_ROWS).ranked();
    table.columns(&[
        Figure::sum(Quantity::Allocations),
        Figure::sum(Quantity::AllocatedBytes),
        &PER_CALL,
    ]);
    for row in rows.iter().filter(|row| row.timing.allocations > 0) {
        table.calls_of(&row.name, row.section, row.measure, &row.timing);
    }
}
