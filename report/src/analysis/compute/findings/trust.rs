//! Findings on how far the figures can be trusted.

use super::*;

const OVERHEAD_SHARE: f64 = 0.05;
/// Sampling a section that costs less than this part of the run would gain nothing.
const LEAST_SHARE_OF_RUN: f64 = 0.01;
/// A sampled section times its first 1,000 calls anyway, so one with fewer would gain nothing.
const FEWEST_CALLS: u64 = 1000;
/// Sampling skips few or none of the calls that are this long. Their overhead is that of the CPU
/// split's checks, as on a thread that sleeps between calls, and is no part of their total.
const LONGEST_CALL_NS: u128 = 4000;
const MOST_NAMES: usize = 5;
const FEWEST_KEYS: usize = 3;
const EQUAL_SPREAD: f64 = 0.001;

pub fn debug_build(analysis: &Analysis, found: &mut Findings) {
    if analysis.profile.run.build == "debug" {
        let finding = found.note(None, Duration::ZERO);
        append!(finding.message, "This is a debug build.");
        append!(finding.evidence, "Its times say little about a build with --release.");
        finding.warn_if(true);
    }
}

pub fn overhead(analysis: &Analysis, found: &mut Findings) {
    let (all, run) =
        (analysis.summary.overhead, analysis.facts.summed_wall.max(analysis.summary.measured.time));
    let mut costly = Vec::new();
    for row @ Hotspot { timing, measure, .. } in &analysis.hotspots {
        if *measure == Measure::Guard
            && timing.calls >= FEWEST_CALLS
            && timing.total.as_nanos() < LONGEST_CALL_NS * u128::from(timing.calls)
            && !timing.is_estimate()
            && !analysis.facts.is_throttled[row.section]
            && (timing.overhead_share() > OVERHEAD_SHARE || timing.total.is_zero())
            && share(timing.overhead, run) >= LEAST_SHARE_OF_RUN
        {
            costly.push(row);
        }
    }
    sort_by_key(&mut costly, |row| Reverse(row.timing.overhead));
    let Some(worst) = costly.first() else { return };
    let mut names = Vec::new();
    for Hotspot { name, timing, .. } in &costly {
        push_text(&mut names, &format_args!("{name} ({})", percent(timing.overhead_share())));
    }
    let finding = found.note(Some(worst.section), all.time);
    let names = listed(&names, MOST_NAMES);
    append!(finding.message, "The profiler's overhead is over 5% in {names}.");
    let (time, portion) = (duration(all.time), percent(all.share));
    append!(
        finding.evidence,
        "In all it is about {time}, {portion} of the run. These are candidates for #[section(sampled)]."
    );
    finding.warn_if(all.share > OVERHEAD_SHARE);
}

pub fn looks_estimated(analysis: &Analysis, found: &mut Findings) {
    for table in analysis.key_tables().filter(|table| table.measure == Measure::Recorded) {
        let compared = table.rows.iter().filter(|row| row.ratio_to_mean.is_some()).count();
        if compared >= FEWEST_KEYS && table.spread < EQUAL_SPREAD {
            let keys = counted(table.rows.len() as u64, "key");
            let finding = found.note(Some(table.section), table.total).measured(table.measure);
            let name = &table.name;
            append!(finding.message, "The times of {name} (ext) look estimated, not measured.");
            append!(finding.evidence, "All {keys} have {}, to within 0.1%.", duration(table.mean));
        }
    }
}
