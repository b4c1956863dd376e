//! Findings on how far the figures can be trusted.

use std::cmp::Reverse;

use super::{Finding, FindingKind as Kind, Severity, heaviest};
use crate::{
    analysis::{Analysis, KeyTable, Measure},
    units::{counted, duration, percent},
};

const OVERHEAD_SHARE: f64 = 0.05;
/// A sampled section times this many calls in any case.
const FEWEST_CALLS: u64 = 1000;
const MOST_NAMES: usize = 5;
const FEWEST_KEYS: usize = 3;
const EQUAL_SPREAD: f64 = 0.001;

pub(super) fn debug_build(analysis: &Analysis) -> Option<Finding> {
    (analysis.profile.run.build == "debug").then(|| {
        let evidence = "Its times say little about a build with --release.";
        Kind::DebugBuild.found(
            Severity::Warning,
            "This is a debug build.".to_owned(),
            evidence.to_owned(),
        )
    })
}

pub(super) fn overhead(analysis: &Analysis) -> Option<Finding> {
    let mut costly: Vec<_> =
        analysis.hotspots.iter().filter(|row| row.measure == Measure::Guard).collect();
    costly.retain(|row| {
        let timing = &row.timing;
        timing.calls >= FEWEST_CALLS
            && !timing.is_estimate()
            && timing.overhead > timing.total.mul_f64(OVERHEAD_SHARE)
    });
    costly.sort_by_key(|row| Reverse(row.timing.overhead));
    let worst = costly.first()?;
    let named = costly.iter().take(MOST_NAMES);
    let mut names: Vec<_> = named
        .map(|row| format!("{} ({})", row.name, percent(row.timing.overhead_share())))
        .collect();
    if costly.len() > MOST_NAMES {
        names.push(format!("{} more", costly.len() - MOST_NAMES));
    }
    let all = analysis.summary.overhead;
    let severity = if all.share > OVERHEAD_SHARE { Severity::Warning } else { Severity::Note };
    let message = format!("The profiler's overhead is over 5% in {}.", names.join(", "));
    let evidence = format!(
        "In all it is about {}, {} of the run. These are candidates for #[section(sampled)].",
        duration(all.time),
        percent(all.share)
    );
    Some(Kind::Overhead.found(severity, message, evidence).about(worst.section))
}

pub(super) fn looks_estimated(analysis: &Analysis) -> Vec<Finding> {
    let is_suspect = |table: &&KeyTable| {
        table.measure == Measure::Recorded
            && table.rows.iter().filter(|row| row.ratio_to_mean.is_some()).count() >= FEWEST_KEYS
            && table.spread < EQUAL_SPREAD
    };
    heaviest(analysis.key_tables().filter(is_suspect).map(|table| {
        let message = format!("The times of {} (ext) look estimated, not measured.", table.name);
        let keys = counted(table.rows.len() as u64, "key");
        let evidence = format!("All {keys} have {}, to within 0.1%.", duration(table.mean));
        (
            table.total,
            Kind::LooksEstimated.found(Severity::Note, message, evidence).about(table.section),
        )
    }))
}
