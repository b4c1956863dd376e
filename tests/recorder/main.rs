//! The recorder, through the public API, with exact answers from an injected clock.
#![cfg(feature = "on-demand")]

mod bounds;
mod clocks;
mod futures;
mod guards;
mod interleavings;
#[cfg(target_os = "linux")]
mod lulls;
mod model;
mod overlapping_steps;
mod percentiles;
mod quick_steps;
mod recursion;
mod sampled_margins;
mod sampling;
mod slowest_steps;
#[cfg(target_os = "linux")]
mod split;
mod step_interleavings;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod switches;
mod thread_windows;
mod threads;
mod tree;
mod windows;

use phasetime::report::model::Source;
use phasetime::{Profile, profile_counters, profile_sections};

#[profile_sections]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    A,
    B,
    C,
    D,
    #[section(sampled)]
    Tiny,
}

#[profile_counters]
enum Event {
    Hit,
}

/// Each path that a guard measured as (`a/b[key]`, calls, total, self), sorted, over all threads.
fn tree(profile: &Profile) -> Vec<(String, u64, u64, u64)> {
    let mut names: Vec<String> = Vec::new();
    for path in &profile.paths {
        let parent = path.parent.map_or(String::new(), |parent| format!("{}/", names[parent]));
        let key = path.key.as_ref().map_or(String::new(), |key| format!("[{key}]"));
        names.push(format!("{parent}{}{key}", profile.sections[path.section].label));
    }
    let mut rows = std::collections::BTreeMap::<_, [u64; 3]>::new();
    for record in profile.records.iter().filter(|record| record.source == Source::Guard) {
        let (row, figures) = (rows.entry(&names[record.path]).or_default(), &record.figures);
        *row = [row[0] + figures.calls, row[1] + figures.total_ns, row[2] + figures.self_ns];
    }
    let ended = rows.into_iter().filter(|(_, figures)| *figures != [0; 3]);
    ended.map(|(name, [calls, total, own])| (name.clone(), calls, total, own)).collect()
}

#[track_caller]
fn assert_tree(profile: &Profile, expected: &[(&str, u64, u64, u64)]) {
    let expected: Vec<_> =
        expected.iter().map(|row| (row.0.to_owned(), row.1, row.2, row.3)).collect();
    assert_eq!(tree(profile), expected);
    let reread = Profile::from_json(&profile.to_json()).expect("the recorder's profiles are valid");
    assert_eq!(tree(&reread), expected);
}

/// A step's paths as (`a/b[key]`, calls, total, waiting), sorted. Attached ones have a `+` before their label.
fn phases(step: &phasetime::Step) -> Vec<(String, u64, u64, u64)> {
    let (mut path, mut rows) = (Vec::new(), Vec::new());
    for phase in &step.phases {
        let key = phase.key.as_ref().map_or(String::new(), |key| format!("[{key}]"));
        path.truncate(phase.depth);
        path.push(format!("{}{}{key}", if phase.attached { "+" } else { "" }, phase.label));
        rows.push((path.join("/"), phase.calls, phase.total_ns, phase.waiting_ns));
    }
    rows.sort();
    rows
}

#[track_caller]
fn assert_phases(step: &phasetime::Step, expected: &[(&str, u64, u64, u64)]) {
    let rows = phases(step);
    let rows: Vec<_> = rows.iter().map(|row| (row.0.as_str(), row.1, row.2, row.3)).collect();
    assert_eq!(rows, expected);
}

/// A section's (calls, total, self).
fn figures(profile: &Profile, section: impl phasetime::Section) -> (u64, u64, u64) {
    let stats = profile.section(section);
    (stats.calls, stats.total.as_nanos() as u64, stats.self_time.as_nanos() as u64)
}
