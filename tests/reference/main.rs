//! Five profilers that real projects wrote by hand. Each test gets all that one of them reported,
//! from known times.
#![cfg(feature = "on-demand")]

mod feature_flag_timers;
mod gpu_trainer;
mod hotspot_report;
mod section_buckets;
mod step_profiler;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use phasetime::{Profile, TextOptions};

fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

fn work_ms(ms: u64) {
    support::advance(ms * 1_000_000);
}

fn view(profile: &Profile, view: &str) -> String {
    profile.to_text(&TextOptions { view: view.parse().unwrap(), ..TextOptions::default() })
}

/// Checks that `report` has these words in this order, whatever the spacing and the bars.
#[track_caller]
fn assert_shows(report: &str, expected: &str) {
    let words =
        report.split_whitespace().filter(|word| !word.starts_with(|c| ('█'..='▏').contains(&c)));
    assert!(words.collect::<Vec<_>>().join(" ").contains(expected), "no {expected:?} in\n{report}");
}

#[test]
fn the_manual_states_every_findings_rule() {
    let manual = include_str!("../../docs/findings.md");
    for kind in phasetime::report::analysis::FindingKind::ALL {
        assert!(manual.contains(&format!("| `{}` | {} |", kind.name(), kind.rule())), "{kind:?}");
    }
}
