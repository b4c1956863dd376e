//! The report of one profile, short enough for a pull-request comment.

use std::time::Duration;

use crate::{
    Part, Profile, Timing, View,
    analysis::{Analysis, Measure, Tree},
    render::blocks::{
        self, Block,
        Header::{self, Figures, Words},
    },
    units::{self, count, duration, percent},
};

const ROWS: usize = 30;
const FACTS: usize = 16;
const DEEPEST_INDENT: usize = 12;

struct Report<'a> {
    analysis: &'a Analysis<'a>,
    view: View,
    blocks: Vec<Block>,
}

pub(in crate::render) fn report(whole: &Profile, view: View) -> String {
    let profile = whole.or_warmup();
    let analysis = &Analysis::new(profile);
    let mut report = Report { analysis, view, blocks: Vec::new() };
    report.heading(whole.title.as_ref().unwrap_or(&profile.run.program));
    report.steps();
    report.hotspots();
    report.tree(Part::Tree, "Call tree", &analysis.tree);
    if view.shows(Part::Paths) {
        report.tree(Part::Paths, "Paths", analysis.paths());
    }
    report.groups();
    report.work();
    if view.shows(Part::Threads) {
        report.blocks.extend(blocks::processes(profile, view.rows));
    }
    report.blocks.extend(analysis.notes.iter().take(FACTS).map(Block::plain));
    super::lay_out(&report.blocks)
}

fn marked(name: &str, measure: Measure) -> String {
    format!("{name}{}", measure.mark())
}

fn cell<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map(show).unwrap_or_default()
}

const TIMING: [Header; 10] = [
    Figures("share"),
    Figures("calls"),
    Figures("total"),
    Figures("self"),
    Figures("elapsed"),
    Figures("open"),
    Figures("mean"),
    Figures("p50"),
    Figures("p95"),
    Figures("p99"),
];

fn timing_row(name: String, share: Option<f64>, timing: &Timing) -> Vec<String> {
    let mark = if timing.is_estimate() { "~" } else { "" };
    let time = |time: Duration| {
        cell((!time.is_zero()).then_some(time), |time| format!("{mark}{}", duration(time)))
    };
    let elapsed = if timing.waiting.is_zero() { Duration::ZERO } else { timing.elapsed() };
    let [p50, p95, p99] = [50.0, 95.0, 99.0].map(|percent| timing.percentile(percent));
    let times =
        [timing.total, timing.self_time, elapsed, timing.open_time, timing.mean, p50, p95, p99];
    [name, cell(share, percent), count(timing.calls)].into_iter().chain(times.map(time)).collect()
}

impl Report<'_> {
    fn table(
        &mut self,
        part: Part,
        title: &'static str,
        headers: &[Header],
        rows: impl Iterator<Item = Vec<String>>,
    ) {
        if self.view.shows(part) {
            let (headers, limit) = ([&[Words(title)], headers].concat(), self.view.rows);
            let remedy = "phasetime show --view full";
            self.blocks.extend(Block::table(&headers, rows, limit.unwrap_or(ROWS), remedy));
        }
    }

    fn heading(&mut self, title: &str) {
        let Analysis { profile, summary, findings, .. } = self.analysis;
        let run = &profile.run;
        let wall = format!("{} wall", duration(summary.wall));
        let mut facts = vec![wall, format!("{} build", run.build), run.cpu.clone()];
        facts.extend(run.rank.map(|rank| format!("rank {rank}")));
        let metadata = profile.metadata.iter().take(self.view.rows.unwrap_or(0).max(FACTS));
        facts.extend(metadata.map(|(name, value)| format!("{name}: {value}")));
        self.blocks.push(Block::Heading(format!("phasetime: {title}"), facts));
        for finding in findings.iter().filter(|_| self.view.shows(Part::Findings)) {
            self.blocks.push(Block::Statement(finding.message.clone(), finding.evidence.clone()));
        }
    }

    fn steps(&mut self) {
        let Some(steps) = self.analysis.steps.as_ref().filter(|_| self.view.shows(Part::Steps))
        else {
            return;
        };
        let timing = &steps.timing;
        let [p50, p95, p99] =
            [50.0, 95.0, 99.0].map(|percent| duration(timing.percentile(percent)));
        self.blocks.push(Block::Statement(
            format!("{}:", units::counted(timing.calls, "step")),
            format!("mean {}, p50 {p50}, p95 {p95}, p99 {p99}.", duration(timing.mean)),
        ));
        let phases = steps
            .phases
            .iter()
            .map(|phase| (marked(&phase.name, phase.measure), phase.per_step, phase.share));
        let other = ("(other)".to_owned(), steps.other_per_step, steps.other.share);
        let rows = phases
            .chain([other])
            .map(|(name, time, share)| vec![name, duration(time), percent(share)]);
        self.table(Part::Steps, "Phase", &[Figures("per step"), Figures("share")], rows);
    }

    fn hotspots(&mut self) {
        for (measure, title) in
            Measure::ALL.into_iter().zip(["By self time", "By external time", "By device time"])
        {
            let rows = self.analysis.hotspots.iter().filter(|row| row.measure == measure);
            let rows = rows
                .map(|row| timing_row(marked(&row.name, measure), Some(row.share), &row.timing));
            self.table(Part::Hotspots, title, &TIMING, rows);
        }
    }

    fn tree(&mut self, part: Part, title: &'static str, tree: &Tree) {
        let rows = tree.depth_first().map(|node| {
            // Markdown drops ordinary spaces at the start of a cell.
            let indent = "\u{2003}".repeat(node.depth.min(DEEPEST_INDENT));
            timing_row(
                indent + &marked(&node.name, node.measure),
                node.share_of_parent,
                &node.timing,
            )
        });
        self.table(part, title, &TIMING, rows);
    }

    fn groups(&mut self) {
        let analysis = self.analysis;
        let rows = analysis.categories.iter().map(|row| {
            vec![
                marked(row.name.unwrap_or("(none)"), row.measure),
                duration(row.time),
                percent(row.share),
            ]
        });
        self.table(Part::Categories, "Category", &[Figures("self"), Figures("share")], rows);

        let rows = analysis.key_tables().flat_map(|table| {
            table.rows.iter().map(move |row| {
                let name = marked(&format!("{} [{}]", table.name, row.key), table.measure);
                let flag = cell(row.is_hot().then_some("hot"), str::to_owned);
                let (calls, total) = (count(row.timing.calls), duration(row.timing.total));
                vec![name, calls, total, cell(row.ratio_to_mean, units::times), flag]
            })
        });
        let headers = [Figures("calls"), Figures("total"), Figures("of the mean"), Words("")];
        self.table(Part::Keys, "Key", &headers, rows);

        let rows = analysis.counters.iter().filter(|row| row.value > 0).map(|row| {
            let unit = row.info.unit.clone().unwrap_or_default();
            vec![row.name.clone(), units::exact(row.value), unit, cell(row.per_step, units::amount)]
        });
        self.table(
            Part::Counters,
            "Counter",
            &[Figures("total"), Words("unit"), Figures("per step")],
            rows,
        );
    }

    fn work(&mut self) {
        let rows = self.analysis.rates.iter().map(|row| {
            vec![
                marked(&row.name, row.measure),
                cell(row.rates.flops_per_second, |rate| units::quantity(rate, "FLOP/s")),
                cell(row.rates.bytes_per_second, |rate| units::quantity(rate, "B/s")),
                cell(row.rates.items_per_second, units::amount),
                cell(row.roofline, |of| format!("{} ({})", percent(of.efficiency), of.grade)),
                cell(row.roofline.and_then(|roofline| roofline.bound), |bound| bound.to_string()),
            ]
        });
        let headers = ["compute", "memory", "items/s", "of peak", "bound"].map(Figures);
        self.table(Part::Rates, "Rates", &headers, rows);

        let rows = self.analysis.devices.iter().map(|device| {
            let times = [device.busy, device.idle, device.span].map(duration);
            [device.name.clone()]
                .into_iter()
                .chain(times)
                .chain([percent(device.utilization)])
                .collect()
        });
        self.table(Part::Devices, "Device", &["busy", "idle", "span", "in use"].map(Figures), rows);
    }
}
