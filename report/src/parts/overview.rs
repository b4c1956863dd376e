//! The heading, the findings and the closing notes.

use crate::{
    Part, Timing,
    analysis::{Analysis, Measure, Severity},
    order::each_pair,
    table::{Sheet, Tone, digest::more},
    units::{counted, duration, listed, percent},
};

const FINDINGS: usize = 8;
const METADATA: usize = 16;
const NAMED_IN_A_NOTE: usize = 8;

/// How many of some things to show: `usual`, unless the view gives a number of rows.
fn limit(sheet: &Sheet, usual: usize) -> usize {
    sheet.view().map_or(usize::MAX, |view| view.rows.unwrap_or(usual))
}

pub(super) fn heading(
    analysis: &Analysis,
    title: Option<&str>,
    is_warmup: bool,
    sheet: &mut Sheet,
) {
    let (profile, summary) = (analysis.profile, &analysis.summary);
    let (name, mark) =
        (title.unwrap_or(&profile.run.program), if is_warmup { " (warm-up)" } else { "" });
    let colon = if name.is_empty() { "" } else { ": " };
    sheet.heading(format_args!("phasetime{colon}{name}{mark}"), Tone::Plain);
    match summary.calls_only {
        true => sheet.fact(format_args!("calls only")),
        false => sheet.fact(format_args!("{} wall", duration(summary.wall))),
    }
    if !summary.measured.time.is_zero() {
        sheet.fact(format_args!("{}", time_in_sections(analysis)));
    }
    if let (overhead, false) = (summary.overhead, summary.overhead.time.is_zero()) {
        sheet.fact(format_args!(
            "overhead {} ({})",
            duration(overhead.time),
            percent(overhead.share)
        ));
    }
    machine(analysis, sheet);

    let limit = limit(sheet, METADATA).max(METADATA);
    sheet.heading(format_args!(""), Tone::Aside);
    let mut places = 0..limit;
    each_pair(&profile.metadata, &mut |name, value| {
        if places.next().is_some() {
            sheet.fact(format_args!("{name}: {value}"));
        }
    });
    left_out(profile.metadata.len().saturating_sub(limit), "value", Part::Findings, sheet);
}

pub(crate) fn time_in_sections(analysis: &Analysis) -> String {
    let measured = analysis.summary.measured;
    match analysis.summary.threads {
        0 | 1 if measured.share <= 1.0 => format!("{} in sections", percent(measured.share)),
        0 | 1 => format!("{} in sections", duration(measured.time)),
        threads => {
            format!("{} in sections on {}", duration(measured.time), counted(threads, "thread"))
        }
    }
}

/// Adds a line of facts on the process.
pub(crate) fn machine(analysis: &Analysis, sheet: &mut Sheet) {
    let run = &analysis.profile.run;
    sheet.heading(format_args!(""), Tone::Aside);
    #[cfg(feature = "read")]
    if let Some(merged) = &analysis.profile.merged {
        sheet.fact(format_args!(
            "merged from {}",
            super::processes::counted(merged.processes.len())
        ));
    }
    if let Some(rank) = run.rank {
        sheet.fact(format_args!("rank {rank}"));
    }
    if !run.build.is_empty() {
        sheet.fact(format_args!("{} build", run.build));
    }
    if !run.cpu.is_empty() {
        sheet.fact(format_args!("{}", run.cpu));
    }
    if run.cores > 0 {
        sheet.fact(format_args!("{}", counted(run.cores, "core")));
    }
    if !run.platform.is_empty() && sheet.is_page() {
        sheet.fact(format_args!("{}", run.platform));
    }
    if !run.clock.is_empty() && !analysis.summary.calls_only {
        sheet.fact(format_args!("{} clock", run.clock));
    }
}

/// Says how many things other than rows, such as findings or devices, were left out, if any were.
#[inline(never)]
pub(super) fn left_out(count: usize, noun: &str, part: Part, sheet: &mut Sheet) {
    if count > 0 {
        sheet.aside(format_args!("{}", more(count, noun, &super::remedy(part))));
    }
}

pub(super) fn findings(analysis: &Analysis, sheet: &mut Sheet) {
    let limit = limit(sheet, FINDINGS);
    for found in analysis.findings.iter().take(limit) {
        let tone = if found.severity == Severity::Warning { Tone::Warning } else { Tone::Note };
        sheet.statement(
            format_args!("{}", found.message),
            format_args!("{}", found.evidence),
            tone,
        );
    }
    left_out(analysis.findings.len().saturating_sub(limit), "finding", Part::Findings, sheet);
}

/// What the marks mean, and what qualifies the figures.
pub(super) fn notes(analysis: &Analysis, sheet: &mut Sheet) {
    let (hotspots, limit) = (&analysis.hotspots, limit(sheet, NAMED_IN_A_NOTE));
    let mut sampled = Vec::new();
    for row in hotspots.iter().filter(|row| row.timing.is_estimate()) {
        sampled.push(format!("{} ±{}", row.name, percent(row.timing.relative_margin())));
    }
    if !sampled.is_empty() {
        sheet.aside(format_args!(
            "~ is estimated by sampling. Margins at 95%: {}.",
            listed(&sampled, limit)
        ));
    }
    type Applies = fn(Measure, &Timing) -> bool;
    static LEGEND: [(Applies, &str); 5] = [
        (
            |measure, _| measure == Measure::Recorded,
            "(ext) is time given to record!. It adds to no other figure.",
        ),
        (
            |measure, _| measure == Measure::Device,
            "(dev) is time on a device. It adds to no other figure.",
        ),
        (
            |_, timing| timing.waits(),
            "Futures are busy inside polls. Their shares, means and percentiles are of elapsed time.",
        ),
        (
            |_, timing| timing.open_calls > 0,
            "Open is the time so far of calls that had not ended. Self time and shares include it.",
        ),
        (
            |_, timing| timing.pending_calls > 0,
            "Pending is the waiting so far of futures that had not ended. Shares include it.",
        ),
    ];
    for (applies, meaning) in &LEGEND {
        if hotspots.iter().any(|row| applies(row.measure, &row.timing)) {
            sheet.aside(format_args!("{meaning}"));
        }
    }
    caveats(analysis, sheet);
}

/// The notes that the page needs too. It explains its marks beside its tables.
pub(crate) fn caveats(analysis: &Analysis, sheet: &mut Sheet) {
    let (mut cancelled, limit) = (Vec::new(), limit(sheet, NAMED_IN_A_NOTE));
    for row in analysis.hotspots.iter().filter(|row| row.timing.omits_cancelled()) {
        cancelled.push(format!("{} of {}", counted(row.timing.cancelled, "call"), row.name));
    }
    if !cancelled.is_empty() {
        sheet.aside(format_args!(
            "Cancelled, and in no mean or percentile of this file: {}.",
            listed(&cancelled, limit)
        ));
    }
    #[cfg(feature = "read")]
    if sheet.is_page() {
        super::processes::how_merged(analysis.profile, sheet);
        super::processes::missing_ranks(analysis.profile, sheet);
    }
    analysis.notes.iter().for_each(|note| sheet.aside(format_args!("{note}")));
}
