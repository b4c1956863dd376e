//! The Prometheus text format, version 0.0.4.

use std::fmt::{self, Display, Write};

use crate::{
    Profile, Stats, Timing,
    analysis::{Analysis, Extent, Measure},
    model::{Device, Histogram, Quantity, SectionInfo},
    order::OrderedMap,
    table::figure::{CPU, Figure},
    units::{Unit, text},
};

/// The bounds of buckets in each decade, in tenths. Every process must use the same ones, or their
/// histograms cannot be added.
const BOUNDS: [u64; 6] = [10, 15, 20, 30, 50, 70];

const KEY_QUANTITIES: [Quantity; 2] = [Quantity::Calls, Quantity::Total];

/// A device metric's name, its help, and its value.
type DeviceMetric = (&'static str, &'static str, fn(&Device) -> f64);

const DEVICE_METRICS: [DeviceMetric; 3] = [
    ("device_busy_seconds_total", "Time with work running.", |of| of.busy_ns as f64 / 1e9),
    ("device_idle_seconds_total", "Gaps between intervals.", |of| of.idle_ns as f64 / 1e9),
    ("device_lost_total", "Intervals that could not be measured.", |of| of.lost as f64),
];

/// Renders one process's successive profiles, so that no series ever goes down.
///
/// A later profile can put a time a little lower: the clock's rate is refined, an estimate is cut to
/// fit its parent, or sums are rounded together. Prometheus would take that for a restart, and count
/// the whole value again.
#[derive(Debug, Default)]
pub struct Scrapes {
    highest: Option<OrderedMap<String, f64>>,
}

impl Scrapes {
    /// Starts with no earlier values.
    pub const fn new() -> Self {
        Self { highest: None }
    }

    /// Like [`Profile::to_prometheus`], with each value at least what it was before.
    pub fn render(&mut self, profile: &Profile) -> String {
        let (highest, mut text) = (self.highest.get_or_insert_default(), String::new());
        Analysis::lend_part(profile.or_warmup(), Extent::Sums, &mut |of| {
            text = render(of, highest)
        });
        text
    }
}

fn render(analysis: &Analysis, highest: &mut OrderedMap<String, f64>) -> String {
    let (profile, run) = (analysis.profile, &analysis.profile.run);
    // Each series names its process, since the textfile collector adds no label that tells one file
    // from another.
    let mut process = format!("program={}", Quoted(&run.program));
    if let Some(rank) = run.rank {
        append!(process, ",rank=\"{rank}\"");
    }
    if let Some(name) = &run.process {
        append!(process, ",process={}", Quoted(name));
    }
    // The warm-up has series of its own, because the figures start again when it ends and no series
    // may go backwards.
    if profile.is_warmup {
        process += ",warmup=\"true\"";
    }
    let mut out = Exposition { text: String::new(), process, family: String::new(), highest };
    let (build, clock, cpu) = (Quoted(&run.build), Quoted(&run.clock), Quoted(&run.cpu));
    out.describe("info", "gauge", "Facts about the process.");
    out.sample("", &format_args!(",build={build},clock={clock},cpu={cpu}"), 1.0);

    let mut sections = Vec::new();
    for row in &analysis.sections {
        add_sources(&mut sections, &section_labels(row.info), &row.stats);
    }
    for &quantity in Quantity::RECORDED {
        out.sections(Figure::sum(quantity), quantity.help(), &sections);
    }
    out.sections(&CPU, "The part of self time that the thread was on a core.", &sections);
    for (labels, timing) in sections.iter().filter(|(_, timing)| !timing.histogram.is_empty()) {
        // The sum always comes from the histogram. An exact sum is not available for recursive
        // calls, and switching between the two could move the series backwards.
        let buckets = timing.histogram.buckets().iter();
        let sum_ns = buckets.map(|&(ns, count)| ns as f64 * count as f64).sum();
        out.describe("section_duration_seconds", "histogram", "Elapsed time a call.");
        out.histogram(labels, &timing.histogram, sum_ns);
    }

    in_topic!(profile, keys.series(analysis, &mut out));
    for counter in &analysis.counters {
        let (set, name) = (Quoted(&counter.info.set), Quoted(&counter.info.label));
        out.describe("events_total", "counter", "The program's own counters.");
        out.sample("", &format_args!(",set={set},name={name}"), counter.value as f64);
    }
    if profile.steps.count > 0 {
        out.describe("step_duration_seconds", "histogram", "Time a step.");
        out.histogram("", &profile.steps.histogram, profile.steps.total_ns as f64);
    }
    for (name, help, read) in &DEVICE_METRICS {
        for (id, device) in profile.devices.iter().enumerate() {
            out.describe(name, "counter", help);
            out.sample(
                "",
                &format_args!(",device={},id=\"{id}\"", Quoted(&device.name)),
                read(device),
            );
        }
    }
    out.text
}

/// A label's value.
struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for letter in self.0.chars() {
            match letter {
                '\\' | '"' => write!(f, "\\{letter}")?,
                '\n' => f.write_str("\\n")?,
                // The format has no escape for these, so the value spells them out.
                _ if letter.is_control() => write!(f, "\\{}", letter.escape_unicode())?,
                _ => f.write_char(letter)?,
            }
        }
        f.write_char('"')
    }
}

#[inline(never)]
fn section_labels(section: &SectionInfo) -> String {
    format!(",set={},section={}", Quoted(&section.set), Quoted(&section.label))
}

/// A section that has not run yet reports zeros, so that its first calls show as an increase.
#[inline(never)]
fn add_sources<'a>(series: &mut Vec<(String, &'a Timing)>, labels: &str, stats: &'a Stats) {
    if !stats.guard.is_empty() || stats.external.is_empty() {
        series.push((format!("{labels},source=\"guard\""), &stats.guard));
    }
    if !stats.external.is_empty() {
        series.push((format!("{labels},source=\"external\""), &stats.external));
    }
}

pub fn keys(analysis: &Analysis, out: &mut Exposition) {
    let keys = few_keys(analysis);
    for (at, quantity) in KEY_QUANTITIES.into_iter().enumerate() {
        for (labels, sums) in keys.items() {
            out.count("key", Figure::sum(quantity), quantity.help(), labels, sums[at]);
        }
    }
}

/// The labels and the [`KEY_QUANTITIES`] of each key, in the sections that have few.
fn few_keys(analysis: &Analysis) -> OrderedMap<String, [f64; 2]> {
    let profile = analysis.profile;
    // A series adds up the tables of one section, which the report keeps apart by their callers.
    let mut series = OrderedMap::<String, [f64; 2]>::default();
    for table in analysis.key_tables() {
        let labels = section_labels(&profile.sections[table.section]);
        let source = if table.measure == Measure::Guard { "guard" } else { "external" };
        for row in &table.rows {
            let key = text(&row.key);
            let sums = series.at(format!("{labels},key={},source=\"{source}\"", Quoted(&key)));
            for (sum, quantity) in sums.iter_mut().zip(KEY_QUANTITIES) {
                *sum += row.timing.get(quantity).unwrap_or(0) as f64;
            }
        }
    }
    series
}

pub struct Exposition<'a> {
    text: String,
    /// The labels of every series. Any others that are passed around start with a comma.
    process: String,
    /// The metric that was described last, which samples belong to.
    family: String,
    highest: &'a mut OrderedMap<String, f64>,
}

impl Exposition<'_> {
    #[inline(never)]
    fn describe(&mut self, name: &str, kind: &str, help: &str) {
        if self.family != name {
            append!(self.text, "# HELP phasetime_{name} {help}\n# TYPE phasetime_{name} {kind}\n");
            name.clone_into(&mut self.family);
        }
    }

    #[inline(never)]
    fn sample(&mut self, suffix: &str, labels: &dyn Display, value: f64) {
        let series = format!("phasetime_{}{suffix}{{{}{labels}}}", self.family, self.process);
        self.text += &series;
        let highest = self.highest.at(series);
        *highest = highest.max(value);
        append!(self.text, " {highest}\n");
    }

    /// Writes one counter. Calls and total time are always written, and any other figure only once
    /// it is above zero.
    #[inline(never)]
    fn count(&mut self, subject: &str, figure: &Figure, help: &str, labels: &str, value: f64) {
        if value == 0.0 && !["calls", "total_ns"].contains(&figure.key) {
            return;
        }
        let name = match figure.key.strip_suffix("_ns") {
            Some("total") => format!("{subject}_seconds_total"),
            Some(stem) => format!("{subject}_{stem}_seconds_total"),
            None => format!("{subject}_{}_total", figure.key),
        };
        self.describe(&name, "counter", help);
        self.sample("", &labels, if figure.unit == Unit::Time { value / 1e9 } else { value });
    }

    #[inline(never)]
    fn sections(&mut self, figure: &Figure, help: &str, series: &[(String, &Timing)]) {
        for (labels, timing) in series {
            if let Some(value) = figure.of(timing).number() {
                self.count("section", figure, help, labels, value);
            }
        }
    }

    #[inline(never)]
    fn histogram(&mut self, labels: &str, histogram: &Histogram, sum_ns: f64) {
        let (mut rest, mut seen) = (histogram.buckets().iter().peekable(), 0.0);
        // From 100 ns to 700 s.
        for at in 0..10 * BOUNDS.len() {
            let bound_ns = BOUNDS[at % BOUNDS.len()] * 10u64.pow(1 + (at / BOUNDS.len()) as u32);
            while let Some(&(_, count)) = rest.next_if(|&&(ns, _)| ns <= bound_ns) {
                seen += count as f64;
            }
            self.sample(
                "_bucket",
                &format_args!("{labels},le=\"{}\"", bound_ns as f64 / 1e9),
                seen,
            );
        }
        seen += rest.map(|&(_, count)| count as f64).sum::<f64>();
        self.sample("_bucket", &format_args!("{labels},le=\"+Inf\""), seen);
        self.sample("_sum", &labels, sum_ns / 1e9);
        self.sample("_count", &labels, seen);
    }
}
