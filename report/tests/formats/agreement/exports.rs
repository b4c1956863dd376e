//! Reads CSV, Prometheus and the outcomes of budgets, which name a section by its set and label.

use std::collections::HashMap;

use phasetime_report::{Profile, analysis::Analysis, compare::Budget};

use super::ledger::{Ledger, exactly, heading, mark, within};

/// The names that tables give sections and counters, which tell equal labels apart.
pub struct Names<'a>(Analysis<'a>);

impl<'a> Names<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self(Analysis::new(profile))
    }

    pub fn section(&self, set: &str, label: &str) -> &str {
        let mut rows = self.0.sections.iter();
        &rows.find(|row| row.info.set == set && row.info.label == label).unwrap().name
    }

    fn has_layers_by_caller(&self, section: &str) -> bool {
        self.0.key_tables().any(|table| table.name.ends_with(&format!("/{section}")))
    }

    pub fn counter(&self, set: &str, label: &str) -> &str {
        let mut rows = self.0.counters.iter();
        &rows.find(|row| row.info.set == set && row.info.label == label).unwrap().name
    }
}

pub fn read_csv(profile: &Profile, ledger: &mut Ledger) {
    let (text, names) = (profile.to_csv(), Names::new(profile));
    for row in csv::Reader::from_reader(text.as_bytes()).deserialize() {
        let row: HashMap<String, String> = row.unwrap();
        let (set, label, mark) = (&row["set"], &row["label"], mark(&row["measure"]));
        let name = match &*row["kind"] {
            "section" => format!("section {}{mark}", names.section(set, label)),
            "counter" => format!("counter {}", names.counter(set, label)),
            "path" => format!("path {}{mark}", row["path"]),
            "slow_step" | "slow_path" => continue,
            kind => kind.to_owned(),
        };
        for (key, cell) in row.iter().filter(|(_, cell)| !cell.is_empty()) {
            if let Some(heading) = heading(key) {
                ledger.enter("CSV", &name, heading, exactly(cell.parse().unwrap()));
            }
        }
    }
}

pub fn read_prometheus(profile: &Profile, ledger: &mut Ledger) {
    let (text, names) = (profile.to_prometheus(), Names::new(profile));
    for line in text.lines().filter(|line| !line.starts_with('#') && !line.contains("_bucket{")) {
        let (metric, rest) = line.strip_prefix("phasetime_").unwrap().split_once('{').unwrap();
        let (labels, value) = rest.rsplit_once("\"} ").unwrap();
        let labels: HashMap<_, _> =
            labels.split("\",").map(|label| label.split_once("=\"").unwrap()).collect();
        let (subject, figure) = metric.split_once('_').unwrap_or((metric, ""));
        let section = || names.section(labels["set"], labels["section"]);
        let row = match (subject, labels.get("source").copied()) {
            ("section", Some("guard")) => format!("section {}", section()),
            ("section", _) => format!("elsewhere {}", section()),
            // A series adds up the layers that the report keeps apart by their callers.
            ("key", _) if names.has_layers_by_caller(section()) => continue,
            ("key", Some("guard")) => format!("key Key of {}: {}", section(), labels["key"]),
            ("events", _) => format!("counter {}", names.counter(labels["set"], labels["name"])),
            ("step", _) => "step".to_owned(),
            _ => continue,
        };
        let key = match (subject, figure) {
            ("events", _) => "value".to_owned(),
            (_, "seconds_total") | ("step", "duration_seconds_sum") => "total_ns".to_owned(),
            ("step", _) => "calls".to_owned(),
            _ if figure.starts_with("duration") => continue,
            _ => figure.trim_end_matches("_total").replace("_seconds", "_ns"),
        };
        let value = value.parse::<f64>().unwrap() * if key.ends_with("_ns") { 1e9 } else { 1.0 };
        ledger.enter("Prometheus", &row, heading(&key).expect(metric), exactly(value));
    }
}

/// For each unit, a limit to write in a budget and the statistics that have that unit.
const STATISTICS: [(&str, &str); 3] = [
    (
        "1s",
        "total,busy,elapsed,self,CPU,blocked,preempted,off CPU,waiting,open,pending,mean,min,max,p50,p95,\
         p99,total per step,self per step,CPU per step",
    ),
    ("1", "calls,cancelled,flops,bytes,items,allocations,allocated"),
    ("1%", "share"),
];

pub fn read_budgets(profile: &Profile, ledger: &mut Ledger) {
    let analysis = Analysis::new(profile);
    // Each is what precedes the statistic, the target, and the row in the ledger.
    let mut targets = Vec::new();
    for row in &analysis.hotspots {
        let (info, measure) = (&profile.sections[row.section], row.measure.name());
        let name = format!("section {}{}", row.name, mark(measure));
        targets.push((measure.replace("guard", ""), format!("{}::{}", info.set, info.label), name));
    }
    targets.extend((profile.steps.count > 0).then(|| ("".into(), "step".into(), "step".into())));

    // Each is a budget, its row and its figure.
    let mut asked = Vec::new();
    let allocates = profile.records.iter().any(|record| record.figures.allocations > 0);
    let can_ask = |statistic: &&str| {
        (allocates || !statistic.starts_with("alloc"))
            && (profile.steps.count > 0 || !statistic.ends_with("per step"))
    };
    for (limit, statistics) in STATISTICS {
        for statistic in statistics.split(',').filter(can_ask) {
            let figure = statistic.replace(" per step", "/step").replace("total/", "per ");
            for (measure, target, row) in &targets {
                let budget = format!("{measure} {statistic} of {target} under {limit}");
                asked.push((budget, row.clone(), figure.clone()));
            }
        }
    }
    for counter in &analysis.counters {
        let (target, row) = (&counter.info, format!("counter {}", counter.name));
        for statistic in ["count", "count per step"].into_iter().filter(can_ask) {
            let budget = format!("{statistic} of {}::{} under 1", target.set, target.label);
            let figure = if statistic == "count" { "value" } else { "per step" };
            asked.push((budget, row.clone(), figure.to_owned()));
        }
    }

    let budgets: Vec<Budget> = asked.iter().map(|(text, ..)| text.parse().unwrap()).collect();
    let outcomes = Budget::check_all(&budgets, profile).unwrap();
    assert_eq!(outcomes.len(), asked.len());
    for ((_, row, figure), outcome) in asked.iter().zip(outcomes) {
        let Some(value) = outcome.value else { continue };
        // A section without guard time is checked by its external or device time, and the outcome's
        // name then has that mark.
        let sentence = outcome.to_string();
        let (name, _) = sentence.split_once(": ").unwrap().1.split_once(" is ").unwrap();
        let row = if name.ends_with(')') { &format!("section {name}") } else { row };
        // The report rounds a time per step to whole nanoseconds.
        let margin =
            if figure.ends_with("step") && !row.starts_with("counter") { 1.0 } else { 0.0 };
        ledger.enter("check", row, figure, within(value, margin));
    }
}
