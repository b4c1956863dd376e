//! What each format said of each figure.

use std::{collections::BTreeMap, ops::RangeInclusive};

/// The values that a figure may have, given the digits that a format wrote.
pub type Reading = RangeInclusive<f64>;

pub fn within(value: f64, margin: f64) -> Reading {
    // Changing a unit is not exact in floating point.
    let margin = margin + value.abs() * 1e-12;
    value - margin..=value + margin
}

pub fn exactly(value: f64) -> Reading {
    within(value, 0.0)
}

/// What follows a row's name in text, for the `measure` that files give it.
pub fn mark(measure: &str) -> &'static str {
    match measure {
        "external" => " (ext)",
        "device" => " (dev)",
        _ => "",
    }
}

/// The heading of the figure that JSON and CSV give under `key`, in whichever list.
pub fn heading(key: &str) -> Option<&'static str> {
    Some(match key {
        "calls" => "calls",
        "cancelled" => "cancelled",
        "total_ns" => "total",
        "elapsed_ns" => "elapsed",
        "open_ns" => "open",
        "pending_ns" => "pending",
        "self_ns" => "self",
        "self_cpu_ns" => "CPU",
        "self_blocked_ns" => "blocked",
        "self_preempted_ns" => "preempted",
        "self_off_cpu_ns" => "off CPU",
        "waiting_ns" => "waiting",
        "idle_ns" => "idle",
        "mean_ns" => "mean",
        "min_ns" => "min",
        "max_ns" => "max",
        "p50_ns" => "p50",
        "p95_ns" => "p95",
        "p99_ns" => "p99",
        "margin" => "margin",
        "share" | "inclusive_share" => "share",
        "per_step" | "per_step_ns" => "per step",
        "per_second" => "per second",
        "elapsed_per_step_ns" => "elapsed/step",
        "self_per_step_ns" => "self/step",
        "self_cpu_per_step_ns" => "CPU/step",
        "in_slowest_ns" => "slowest step",
        "start_ns" => "start",
        "duration_ns" => "time",
        "over_median" => "of median",
        "cpu_ns" => "CPU",
        "blocked_ns" => "blocked",
        "preempted_ns" => "preempted",
        "off_cpu_ns" => "off CPU",
        "coverage" => "wall coverage",
        "cpu_share" => "% CPU",
        "blocked_share" => "% blocked",
        "preempted_share" => "% preempted",
        "off_cpu_share" => "% off CPU",
        "waiting_share" => "% waiting",
        "flops" => "flops",
        "bytes" => "bytes",
        "items" => "items",
        "flops_per_second" => "FLOP/s",
        "bytes_per_second" => "bytes/s",
        "items_per_second" => "items/s",
        "overall_items_per_second" => "overall",
        "intensity" => "FLOP/B",
        "efficiency" => "of peak",
        "allocations" => "allocations",
        "allocated_bytes" => "allocated",
        "allocations_per_call" => "per call",
        "value" => "value",
        "time_ns" => "time",
        "wait_ns" => "wait",
        "submit_ns" => "submit",
        "share_of_wall" => "of wall",
        "cpu_share_of_wall" => "CPU of wall",
        "least_ns" => "least",
        "average_ns" => "mean",
        "most_ns" => "most",
        "imbalance" => "most/mean",
        _ => return None,
    })
}

/// The name in the ledger of a row of a table for people, whose first word is its kind. `names` goes
/// from the root down. Rows that stand for several others, or for a layout, have none.
pub fn row_name(group: &str, table: &str, names: &[String]) -> Option<String> {
    let (own, above) = names.split_last().unwrap();
    let bare = |name: &String| name.replace(" (ext)", "").replace(" (dev)", "") + " / ";
    let path = above.iter().map(bare).collect::<String>() + own.trim_end_matches(" *");
    let kind = match table {
        _ if own.starts_with('…') => return None,
        "By key" | "By shape" | "Each process" => return None,
        _ if table.starts_with("In") || table.starts_with("Counters in") => return None,
        _ if table.starts_with("What makes") => "cause",
        "Call tree" => "tree",
        "Paths" => "path",
        "Phases" => "phase",
        "Slowest steps" => "slow",
        "Categories" => "category",
        "Counters" => "counter",
        "Threads" => "thread",
        "Host by phase" => "host",
        "By process" => "process",
        "Key" | "Family" => &format!("key {table} of {}:", group.trim_end_matches(" by key")),
        "Phase and kernel" | "Kernel families" | "Shapes" => {
            &format!("kernel {table} of {}:", group.rsplit_once(" (").unwrap().0)
        }
        _ => "section",
    };
    Some(format!("{kind} {path}"))
}

pub struct Ledger {
    case: String,
    /// By row and figure.
    readings: BTreeMap<(String, String), Vec<(&'static str, Reading)>>,
}

impl Ledger {
    pub fn new(case: &str) -> Self {
        Self { case: case.to_owned(), readings: BTreeMap::new() }
    }

    /// Fails if any earlier reading of the figure rules this one out.
    pub fn enter(&mut self, format: &'static str, row: &str, figure: &str, reading: Reading) {
        let figure = match figure {
            "busy" => "total",
            // Files have one key for these, and people read the base in the heading.
            "of step" | "of roots" => "share",
            _ => figure,
        };
        let known = self.readings.entry((row.to_owned(), figure.to_owned())).or_default();
        for (other, earlier) in &*known {
            assert!(
                earlier.start() <= reading.end() && reading.start() <= earlier.end(),
                "{}: `{figure}` of {row} is {earlier:?} in {other}, and {reading:?} in {format}",
                self.case
            );
        }
        known.push((format, reading));
    }

    /// The format and the kind of row of each reading that another format bears out.
    pub fn confirmed(&self) -> Vec<(&'static str, String)> {
        let mut confirmed = Vec::new();
        for ((row, _), readings) in &self.readings {
            if readings.iter().any(|(format, _)| *format != readings[0].0) {
                let kind = row.split(' ').next().unwrap();
                confirmed.extend(readings.iter().map(|(format, _)| (*format, kind.to_owned())));
            }
        }
        confirmed
    }
}
