//! The Prometheus text format, version 0.0.4.

use std::{
    collections::{BTreeMap, HashSet},
    ptr,
    time::Duration,
};

use crate::{
    Profile, Stats, Timing,
    analysis::{Analysis, CounterRow},
    model::{Device, Histogram, SectionInfo},
};

/// The bounds of buckets in each decade, in tenths. Every process must use the same ones, or their
/// histograms cannot be added.
const BOUNDS: [u64; 6] = [10, 15, 20, 30, 50, 70];

/// A section with more keys than this has no series for any of them.
const MAX_KEYS: usize = 64;

/// A metric's name, its help, and its value if it has one.
type Reading<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

const TIMES: [Reading<Timing>; 2] = [
    ("calls_total", "Calls that ended.", |timing| Some(timing.calls as f64)),
    ("seconds_total", "Time inside calls, summed over threads.", |timing| {
        Some(timing.total.as_secs_f64())
    }),
];

const DETAILS: [Reading<Timing>; 8] = [
    ("self_seconds_total", "Time inside calls, less their children.", |t| seconds(t.self_time)),
    ("waiting_seconds_total", "Time that futures spent between polls.", |t| seconds(t.waiting)),
    ("cancelled_total", "Futures dropped before they completed.", |t| amount(t.cancelled)),
    ("flops_total", "Floating-point operations.", |t| amount(t.work.flops)),
    ("bytes_total", "Bytes moved.", |t| amount(t.work.bytes)),
    ("items_total", "Items processed.", |t| amount(t.work.items)),
    ("allocations_total", "Allocations.", |t| amount(t.allocations)),
    ("allocated_bytes_total", "Bytes allocated.", |t| amount(t.allocated_bytes)),
];

const DEVICES: [Reading<Device>; 3] = [
    ("busy_seconds_total", "Time with work running.", |device| Some(device.busy_ns as f64 / 1e9)),
    ("idle_seconds_total", "Gaps between intervals.", |device| Some(device.idle_ns as f64 / 1e9)),
    ("lost_total", "Intervals that could not be measured.", |device| Some(device.lost as f64)),
];

fn amount(value: impl Into<u128>) -> Option<f64> {
    Some(value.into() as f64).filter(|&value| value > 0.0)
}

fn seconds(time: Duration) -> Option<f64> {
    (!time.is_zero()).then_some(time.as_secs_f64())
}

/// Renders one process's successive profiles, so that no series ever goes down.
///
/// A later profile can put a time a little lower: the clock's rate is refined, an estimate is cut to
/// fit its parent, or sums are rounded together. Prometheus would take that for a restart, and count
/// the whole value again.
#[derive(Debug, Default)]
pub struct Scrapes {
    highest: BTreeMap<String, f64>,
}

impl Scrapes {
    /// No series has a value yet.
    pub const fn new() -> Self {
        Self { highest: BTreeMap::new() }
    }

    /// Like [`Profile::to_prometheus`], with each value at least what it was before.
    pub fn render(&mut self, profile: &Profile) -> String {
        render(profile.or_warmup(), &mut self.highest)
    }
}

fn render(profile: &Profile, highest: &mut BTreeMap<String, f64>) -> String {
    // The textfile collector adds no label that tells one file from another.
    let mut process = label("program", &profile.run.program);
    if let Some(rank) = profile.run.rank {
        process += &format!(",rank=\"{rank}\"");
    }
    // When warm-up ends the figures start again, and no series may go backwards.
    if profile.is_warmup {
        process += ",warmup=\"true\"";
    }
    let mut page = Page { text: String::new(), process, family: String::new(), highest };
    let run = &profile.run;
    let facts = [label("build", &run.build), label("clock", &run.clock), label("cpu", &run.cpu)];
    page.describe("info", "gauge", "Facts about the process.");
    page.sample("info", &format!(",{}", facts.join(",")), 1.0);

    let analysis = Analysis::new(profile);
    let sections: Vec<_> = (analysis.sections.iter())
        .flat_map(|row| by_source(section_labels(row.info), &row.stats))
        .collect();
    page.counters("section", &TIMES, &sections);
    page.counters("section", &DETAILS, &sections);
    for (labels, timing) in sections.iter().filter(|(_, timing)| !timing.histogram.is_empty()) {
        // Switching between an exact sum and this one, as calls recurse or are cancelled, could
        // move it backwards.
        let buckets = timing.histogram.buckets().iter();
        let sum_ns = buckets.map(|&(ns, count)| ns as f64 * count as f64).sum();
        page.histogram("section", "Elapsed time a call.", labels, &timing.histogram, sum_ns);
    }

    let keys = few_keys(profile);
    let keys = keys.iter().flat_map(|(labels, stats)| by_source(labels.clone(), stats));
    page.counters("key", &TIMES, &keys.collect::<Vec<_>>());

    for &CounterRow { info: counter, value, .. } in &analysis.counters {
        let labels = format!(",{},{}", label("set", &counter.set), label("name", &counter.label));
        page.describe("events_total", "counter", "The program's own counters.");
        page.sample("events_total", &labels, value as f64);
    }
    let steps = &profile.steps;
    if steps.count > 0 {
        page.histogram("step", "Time a step.", "", &steps.histogram, steps.total_ns as f64);
    }
    let devices = profile.devices.iter().enumerate();
    let devices = devices
        .map(|(id, device)| (format!(",{},id=\"{id}\"", label("device", &device.name)), device));
    page.counters("device", &DEVICES, &devices.collect::<Vec<_>>());
    page.text
}

fn label(name: &str, value: &str) -> String {
    let mut text = format!("{name}=\"");
    for letter in value.chars() {
        match letter {
            '\\' | '"' => text.extend(['\\', letter]),
            '\n' => text.push_str("\\n"),
            // The format has no escape for these, so the value spells them out.
            _ if letter.is_control() => text += &format!("\\{}", letter.escape_unicode()),
            _ => text.push(letter),
        }
    }
    text + "\""
}

fn section_labels(section: &SectionInfo) -> String {
    format!(",{},{}", label("set", &section.set), label("section", &section.label))
}

/// A section that has not run yet reports zeros, so that its first calls show as an increase.
fn by_source(labels: String, stats: &Stats) -> impl Iterator<Item = (String, &Timing)> {
    let has_external = !stats.external.is_empty();
    let external = has_external.then(|| (format!("{labels},source=\"external\""), &stats.external));
    let has_guard = !stats.guard.is_empty() || !has_external;
    has_guard.then(|| (labels + ",source=\"guard\"", &stats.guard)).into_iter().chain(external)
}

fn few_keys(profile: &Profile) -> BTreeMap<String, Stats> {
    let mut keys = vec![HashSet::new(); profile.sections.len()];
    for path in &profile.paths {
        if keys[path.section].len() <= MAX_KEYS {
            keys[path.section].extend(&path.key);
        }
    }
    let few: HashSet<_> = (profile.sections.iter().zip(&keys))
        .filter(|(_, keys)| keys.len() <= MAX_KEYS)
        .map(|(section, _)| ptr::from_ref(section))
        .collect();
    profile.query().group_by(|site| {
        let key = site.key().filter(|_| few.contains(&ptr::from_ref(site.section())))?;
        Some(format!("{},{}", section_labels(site.section()), label("key", &key.to_string())))
    })
}

struct Page<'a> {
    text: String,
    /// The labels of every series. Any others that are passed around start with a comma.
    process: String,
    /// The metric that was described last.
    family: String,
    highest: &'a mut BTreeMap<String, f64>,
}

impl Page<'_> {
    fn describe(&mut self, name: &str, kind: &str, help: &str) {
        if self.family != name {
            self.text +=
                &format!("# HELP phasetime_{name} {help}\n# TYPE phasetime_{name} {kind}\n");
            name.clone_into(&mut self.family);
        }
    }

    fn sample(&mut self, name: &str, labels: &str, value: f64) {
        let series = format!("phasetime_{name}{{{}{labels}}}", self.process);
        self.text += &series;
        let highest = self.highest.entry(series).or_default();
        *highest = highest.max(value);
        self.text += &format!(" {highest}\n");
    }

    fn counters<T>(&mut self, subject: &str, readings: &[Reading<T>], series: &[(String, &T)]) {
        for (name, help, read) in readings {
            let name = format!("{subject}_{name}");
            for (labels, value) in
                series.iter().filter_map(|(labels, of)| Some((labels, read(of)?)))
            {
                self.describe(&name, "counter", help);
                self.sample(&name, labels, value);
            }
        }
    }

    fn histogram(&mut self, subject: &str, help: &str, labels: &str, of: &Histogram, sum_ns: f64) {
        let name = format!("{subject}_duration_seconds");
        self.describe(&name, "histogram", help);
        let bucket = format!("{name}_bucket");
        let mut rest = of.buckets().iter().peekable();
        let mut seen = 0.0;
        // From 100 ns to 700 s.
        for bound_ns in (1..=10).flat_map(|decade| BOUNDS.map(|tenths| tenths * 10u64.pow(decade)))
        {
            while let Some(&(_, count)) = rest.next_if(|&&(ns, _)| ns <= bound_ns) {
                seen += count as f64;
            }
            self.sample(&bucket, &format!("{labels},le=\"{}\"", bound_ns as f64 / 1e9), seen);
        }
        seen += rest.map(|&(_, count)| count as f64).sum::<f64>();
        self.sample(&bucket, &format!("{labels},le=\"+Inf\""), seen);
        self.sample(&format!("{name}_sum"), labels, sum_ns / 1e9);
        self.sample(&format!("{name}_count"), labels, seen);
    }
}
