//! The data of the page's charts, which stand above the tables of their parts.

use std::{
    cmp::Reverse,
    fmt::{Arguments, Display},
    time::Duration,
};

use super::{Safe, links::Calls, tree};
use crate::{
    Part, Timing,
    analysis::{
        Analysis, Measure, PhaseRow, StepPath, StepSummary,
        arithmetic::{real_ns, rounded},
    },
    json::{Json, Shown},
    model::Key,
    order::{filled, sort_by_key},
    units::{Measured, Unit, amount, duration, percent},
};

const MOST_BARS: f64 = 60.0;
/// Bars narrower than the recorder's buckets would show gaps that the durations do not have.
const LEAST_BAR_RATIO: f64 = 1.04;
/// The roofline plot has the sections, and apart from them the keys, that took the longest.
const MOST_POINTS: usize = 100;

pub(super) fn write(part: Part, analysis: &Analysis, json: &mut Json) {
    match part {
        Part::Steps => _ = in_topic!(analysis.profile, steps.charts(analysis, json)),
        Part::Tree | Part::Paths => tree::write(part, analysis, json),
        Part::Rates => roofline(analysis, json),
        Part::Devices => _ = in_topic!(analysis.profile, devices.charts(analysis, json)),
        _ => {}
    }
}

pub fn steps(analysis: &Analysis, json: &mut Json) {
    if let Some(steps) = analysis.steps.as_ref().filter(|steps| !steps.timing.total.is_zero()) {
        history(analysis, steps, json.block("beside").key("blocks").array());
        json.block("histogram").field("title", &"Steps by duration").key("distribution");
        distribution(&steps.timing, json);
        step_lanes(steps, json.end().end().end());
    }
}

/// A histogram whose bars are equally wide on a logarithmic axis from the least to the greatest.
#[inline(never)]
pub(super) fn distribution(timing: &Timing, json: &mut Json) {
    let (min, max) = (timing.histogram.min_ns(), timing.histogram.max_ns());
    let position = |ns: u64| (ns.max(1) as f64 / min.max(1) as f64).ln();
    let bars = (position(max) / LEAST_BAR_RATIO.ln()).clamp(1.0, MOST_BARS) as usize;
    let mut counts = filled(0u64, bars);
    for &(ns, count) in timing.histogram.buckets() {
        let bar = ((position(ns) / position(max) * bars as f64) as usize).min(bars - 1);
        counts[bar] = counts[bar].saturating_add(count);
    }
    json.object()
        .field("min", &min)
        .field("max", &max)
        .field("counts", &counts)
        .key("percentiles")
        .array();
    for (name, percent) in [("p50", 50.0), ("p95", 95.0), ("p99", 99.0)] {
        json.array().item(&name).item(&timing.percentile(percent)).end();
    }
    json.end().end();
}

/// Step time over the run: the first number, count, shortest, mean and longest of each run of steps.
fn history(analysis: &Analysis, steps: &StepSummary, json: &mut Json) {
    let profile = analysis.profile;
    #[cfg(not(feature = "read"))]
    let history = &profile.steps.history;
    #[cfg(feature = "read")]
    let history = &profile.numbered_history();
    let (spans, stride) = (&history.spans, history.stride());
    if spans.len() < 2 {
        return;
    }
    json.block("history").field("median", &steps.timing.percentile(50.0)).key("spans").array();
    for span in spans {
        // A merged span counts the steps of all processes, and none may have recorded some steps.
        let count = if profile.merged.is_some() { stride } else { span.count };
        let mean = span.total_ns / span.count.max(1);
        json.item(&&[span.first, count, span.min_ns, mean, span.max_ns][..]);
    }
    json.end();
    if let Some(row) = steps.slowest_steps.first() {
        if let Some(span) = spans.iter().position(|span| span.max_ns == row.step.duration_ns) {
            json.key("slowest").array().item(&span).item(&Safe(&row.name())).end();
        }
    }
    json.end();
}

/// Starts a bar of boxes, whose name may lead to a part. Two `end`s close it.
#[inline(never)]
fn lane(json: &mut Json, name: &str, figure: Arguments, part: Option<Part>) {
    json.object().words("name", &name).words("figure", &figure);
    if let Some(part) = part {
        json.named("thing", part, &name);
    }
    json.key("boxes").array();
}

/// A box without calls is idle or unaccounted time, which is faded.
#[inline(never)]
fn add_box(json: &mut Json, name: &dyn Display, calls: Option<Calls>, time: Duration) {
    if !time.is_zero() {
        json.object().words("name", name).field("time", &time);
        calls.into_iter().for_each(|calls| _ = json.calls("thing", calls));
        json.end();
    }
}

/// Phases that ran side by side share the step's time, so each bar is as long as its step.
fn step_lanes(steps: &StepSummary, json: &mut Json) {
    let phases = |json: &mut Json, whole: Duration, share_of: &dyn Fn(&PhaseRow) -> f64, other| {
        for phase in steps.phases.iter().filter(|phase| phase.measure == Measure::Guard) {
            let time = rounded(real_ns(whole) * share_of(phase));
            add_box(json, &phase.name, Some(Calls::of(phase.section, phase.measure)), time);
        }
        add_box(json, &"(other)", None, other);
        json.end().end();
    };
    json.block("lanes").field("title", &"Where a step goes").key("lanes").array();
    lane(json, "mean step", format_args!("{}", duration(steps.timing.mean)), None);
    phases(json, steps.timing.mean, &|phase| phase.share, steps.other_per_step);
    if let Some(row) = steps.slowest_steps.first() {
        let length = row.step.duration();
        lane(
            json,
            &row.name(),
            format_args!("the slowest, {}", duration(length)),
            Some(Part::Slowest),
        );
        let share_of = |phase: &PhaseRow| {
            let is_its = |path: &&StepPath| {
                let is_phase =
                    path.parent.is_none() && !path.phase.overflow && !path.phase.external;
                is_phase && path.section == Some(phase.section)
            };
            row.paths.iter().filter(is_its).map(|path| path.share).sum()
        };
        phases(json, length, &share_of, row.other.time);
    }
    json.end().end();
}

pub fn device_lanes(analysis: &Analysis, json: &mut Json) {
    let used = || analysis.devices.iter().filter(|device| device.intervals > 0 || device.lost > 0);
    if used().next().is_none() {
        return;
    }
    json.block("lanes").field("title", &"Busy and idle, by phase").key("lanes").array();
    for device in used() {
        let in_use = percent(device.utilization);
        lane(json, &device.name, format_args!("{in_use} of span in use"), Some(Part::Devices));
        for phase in &device.phases {
            add_box(json, &format_args!("idle before {}", phase.name), None, phase.timing.idle);
            let calls = Calls::of(phase.section, Measure::Device);
            add_box(json, &phase.name, Some(calls), phase.timing.total);
        }
        json.end().end();
    }
    json.end().end();
}

/// Some calls that declared both operations and bytes.
struct Point<'a> {
    name: &'a str,
    key: Option<&'a Key>,
    section: usize,
    measure: Measure,
    timing: &'a Timing,
}

fn roofline(analysis: &Analysis, json: &mut Json) {
    let is_placed = |timing: &Timing| {
        timing.work.flops > 0 && timing.work.bytes > 0 && !timing.elapsed().is_zero()
    };
    let (mut keys, mut sections) = (Vec::new(), Vec::new());
    for table in analysis.key_tables().filter(|table| table.rows.len() > 1) {
        for row in table.rows.iter().filter(|row| is_placed(&row.timing)) {
            let (name, section, measure) = (&table.name, table.section, table.measure);
            keys.push(Point { name, key: Some(&row.key), section, measure, timing: &row.timing });
        }
    }
    for row in analysis.hotspots.iter().filter(|row| is_placed(&row.timing)) {
        sections.push(Point {
            name: &row.name,
            key: None,
            section: row.section,
            measure: row.measure,
            timing: &row.timing,
        });
    }
    if keys.is_empty() && sections.is_empty() {
        return;
    }
    let peak = &analysis.profile.peak;
    let usable = |peak: Option<f64>| peak.filter(|peak| peak.is_normal() && *peak > 0.0);
    json.block("roofline").field("peakFlops", &usable(peak.flops_per_second));
    json.field("peakBytes", &usable(peak.bytes_per_second)).key("points").array();
    for points in [&mut keys, &mut sections] {
        sort_by_key(points, |point| Reverse(point.timing.elapsed()));
        points.iter().take(MOST_POINTS).for_each(|point| point.write(analysis, json));
    }
    json.end().end();
}

impl Point<'_> {
    #[inline(never)]
    fn write(&self, analysis: &Analysis, json: &mut Json) {
        let (rates, name, mark) = (self.timing.rates(), self.name, self.measure.mark());
        match self.key {
            Some(key) => json.object().words("name", &format_args!("{name} [{key}]{mark}")),
            None => json.object().words("name", &format_args!("{name}{mark}")),
        };
        json.field("section", &self.section).field("isKey", &self.key.is_some());
        json.calls("thing", Calls { key: self.key, ..Calls::of(self.section, self.measure) });
        json.field("intensity", &rates.intensity)
            .field("flops", &rates.flops_per_second)
            .key("facts")
            .array();
        let mut fact = |name: &str, value: &dyn Display| {
            _ = json.array().item(&name).item(&Shown(value)).end()
        };
        let fact: &mut dyn FnMut(&str, &dyn Display) = &mut fact;
        fact("time", &duration(self.timing.elapsed()));
        fact("FLOP/s", &Measured(rates.flops_per_second.unwrap_or(0.0), Unit::FlopRate));
        fact("bytes/s", &Measured(rates.bytes_per_second.unwrap_or(0.0), Unit::ByteRate));
        fact("FLOP/B", &amount(rates.intensity.unwrap_or(0.0)));
        if let Some(roofline) = self.timing.roofline(&analysis.profile.peak) {
            fact("of peak", &percent(roofline.efficiency));
            roofline.bound.into_iter().for_each(|bound| fact("bound", &bound));
        }
        json.end().end();
    }
}
