//! CSV as in RFC 4180: one table, whose `kind` column tells steps, sections, paths and counters apart.

use std::fmt::Write;

use super::{measure_name, stacks, terminal::sanitize};
use crate::{
    Profile, Timing,
    analysis::{Analysis, Measure},
    model::Key,
};

const NAMES: &str = "kind,set,label,key,path,category,measure";

type Figure = (&'static str, fn(&Timing) -> Option<u128>);

const FIGURES: [Figure; 18] = [
    ("calls", |timing| Some(timing.calls.into())),
    ("total_ns", |timing| Some(timing.total.as_nanos())),
    ("self_ns", |timing| Some(timing.self_time.as_nanos())),
    ("mean_ns", |timing| (timing.calls > timing.cancelled).then_some(timing.mean.as_nanos())),
    ("min_ns", |timing| percentile(timing, 0.0)),
    ("max_ns", |timing| (!timing.histogram.is_empty()).then_some(timing.max.as_nanos())),
    ("p50_ns", |timing| percentile(timing, 50.0)),
    ("p95_ns", |timing| percentile(timing, 95.0)),
    ("p99_ns", |timing| percentile(timing, 99.0)),
    ("waiting_ns", |timing| Some(timing.waiting.as_nanos())),
    ("open_ns", |timing| Some(timing.open_time.as_nanos())),
    ("cancelled", |timing| Some(timing.cancelled.into())),
    ("estimated_calls", |timing| Some(timing.estimated_calls.into())),
    ("flops", |timing| Some(timing.work.flops)),
    ("bytes", |timing| Some(timing.work.bytes)),
    ("items", |timing| Some(timing.work.items.into())),
    ("allocations", |timing| Some(timing.allocations.into())),
    ("allocated_bytes", |timing| Some(timing.allocated_bytes.into())),
];

fn percentile(timing: &Timing, percent: f64) -> Option<u128> {
    (!timing.histogram.is_empty()).then(|| timing.percentile(percent).as_nanos())
}

pub(super) fn render(profile: &Profile) -> String {
    let analysis = Analysis::new(profile);
    let mut text = format!("{NAMES},{},value\r\n", FIGURES.map(|(name, _)| name).join(","));
    let mut row = |names: [&str; 7], timing: Option<&Timing>, value: Option<u64>| {
        text += &names.map(cell).join(",");
        let figures = FIGURES.iter().map(|(_, figure)| timing.and_then(figure));
        for figure in figures.chain([value.map(u128::from)]) {
            text.push(',');
            let _ = figure.map(|figure| write!(text, "{figure}"));
        }
        text += "\r\n";
    };

    let mut timed =
        |kind: &str, section: usize, key: Option<&Key>, path: &str, measure, timing: &Timing| {
            let (info, key) =
                (&profile.sections[section], key.map(Key::to_string).unwrap_or_default());
            let category = info.category.as_deref().unwrap_or_default();
            let names = [kind, &info.set, &info.label, &key, path, category, measure_name(measure)];
            row(names, Some(timing), None);
        };
    let mut ran: Vec<_> = analysis.hotspots.iter().collect();
    ran.sort_by_key(|hotspot| (hotspot.section, hotspot.measure));
    let mut ran = ran.into_iter().peekable();
    for section in 0..profile.sections.len() {
        if ran.peek().is_none_or(|hotspot| hotspot.section != section) {
            timed("section", section, None, "", Measure::Guard, &Timing::default());
        }
        while let Some(hotspot) = ran.next_if(|hotspot| hotspot.section == section) {
            timed("section", section, None, "", hotspot.measure, &hotspot.timing);
        }
    }
    let tree = analysis.paths();
    for (node, path) in tree.nodes.iter().zip(stacks(tree, " / ", str::to_owned)) {
        timed("path", node.section, node.key, &path, node.measure, &node.timing);
    }

    if let Some(steps) = &analysis.steps {
        row(["step", "", "step", "", "", "", ""], Some(&steps.timing), None);
    }
    for counter in &analysis.counters {
        let info = counter.info;
        row(["counter", &info.set, &info.label, "", "", "", ""], None, Some(counter.value));
    }
    text
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not, so it gets an apostrophe.
fn cell(text: &str) -> String {
    let mut text = text.split('\n').map(sanitize).collect::<Vec<_>>().join("\n");
    if text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<i64>().is_err() {
        text.insert(0, '\'');
    }
    // Where the locale's separator is `;`, that would start a new cell.
    match text.contains([',', ';', '"', '\n']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}
