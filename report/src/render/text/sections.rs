//! Tables with a row for each section.

use std::cmp::Reverse;

use super::{
    Report,
    cells::{self, distribution_columns, marked, rate_columns, total_columns},
    page::Style,
    rows::{heaviest, weight},
    table::{Cell, Column, Table},
};
use crate::{
    Part,
    analysis::{Hotspot, Measure, RateRow},
    units::{self, percent},
};

const HOTSPOT_ROWS: usize = 10;
/// Beyond those rows, this many futures that wait long still get one.
const WAITING_ROWS: usize = 3;
const RATE_ROWS: usize = 10;
const ALLOCATION_ROWS: usize = 8;

impl Report<'_> {
    pub(super) fn hotspots(&mut self) {
        let has_clock = !self.analysis.summary.calls_only;
        self.ranking(Measure::Guard, if has_clock { "By self time" } else { "By calls" }, "self");
        let summary = &self.analysis.summary;
        if !summary.unaccounted.time.is_zero() && !summary.measured.time.is_zero() {
            let line = format!(
                "Unaccounted time, in no operation: {}, {} ({}).",
                units::duration(summary.unaccounted.time),
                percent(summary.unaccounted.share),
                summary.verdict
            );
            self.page.paragraph(&[(&line, Style::Dim)]);
        }
        self.ranking(Measure::Recorded, "By external time", "total");
        if !self.view.shows(Part::Devices) {
            self.ranking(Measure::Device, "By device time", "total");
        }
    }

    fn ranking(&mut self, measure: Measure, title: &str, time_header: &str) {
        let mut rows: Vec<_> =
            self.analysis.hotspots.iter().filter(|row| row.measure == measure).collect();
        let count = rows.len();
        self.sort(&mut rows, |row| *row);
        let rest = rows.split_off(self.limit_of(count, HOTSPOT_ROWS).min(count));
        if self.view.rows.is_none() {
            let least = rows.iter().map(|row| row.timing.exclusive).min();
            let waiting = rest.into_iter().filter(|row| Some(row.timing.waiting) > least);
            rows.extend(heaviest(waiting, WAITING_ROWS, |row| row.timing.waiting));
        }
        let columns = [
            Column::figure(time_header),
            Column::figure("±").spare(1),
            Column::figure("elapsed"),
            Column::figure("share"),
            Column::bar(),
            Column::figure("calls"),
            Column::figure("per step").spare(2),
            Column::remark(""),
        ];
        let mut table = Table::new(title, columns);
        let longest = rows.iter().map(|row| row.share).fold(f64::MIN_POSITIVE, f64::max);
        for Hotspot {
            name, section, timing, share, is_self_estimate, exclusive_per_step, ..
        } in &rows
        {
            let [calls, _, elapsed, _] = self.totals(timing);
            let cells = [
                self.estimate(timing.exclusive, *is_self_estimate),
                timing.is_estimate().then(|| percent(timing.relative_margin())).into(),
                elapsed,
                self.share(*share),
                self.bar(share / longest),
                calls,
                exclusive_per_step.map(|time| self.estimate(time, *is_self_estimate)).into(),
                cells::description(&self.analysis.sections[*section].info.description),
            ];
            table.row(marked(name, measure), cells);
        }
        table.print(self.page);
        self.left_out(count - rows.len(), "section", Part::Hotspots);
    }

    pub(super) fn buckets(&mut self) {
        let analysis = self.analysis;
        let mut used: Vec<_> = analysis.hotspots.iter().collect();
        used.sort_by_key(|row| (row.section, row.measure));
        let set = |row: &Hotspot| &*analysis.sections[row.section].info.set;
        for group in used.chunk_by(|one, next| set(one) == set(next)) {
            let rows = self.choose(group.iter().copied(), usize::MAX);
            let totals = total_columns(rows.iter().map(|row| &row.timing));
            let rest = [Column::figure("per step").spare(9), Column::remark("")];
            let title = set(group[0]).rsplit("::").next().unwrap_or_default();
            let mut table =
                Table::new(title, totals.into_iter().chain(distribution_columns()).chain(rest));
            for row in &rows {
                let rest = [
                    row.per_step.map(|time| self.estimate(time, row.timing.is_estimate())).into(),
                    cells::description(&analysis.sections[row.section].info.description),
                ];
                let figures =
                    self.totals(&row.timing).into_iter().chain(self.distribution(&row.timing));
                table.row(marked(&row.name, row.measure), figures.chain(rest));
            }
            table.print(self.page);
            self.left_out(group.len() - rows.len(), "section", Part::Buckets);
        }
    }

    pub(super) fn rates(&mut self) {
        let analysis = self.analysis;
        // `rates` is `hotspots` less the sections without work.
        let with_work = analysis.hotspots.iter().filter(|row| !row.timing.work.is_empty());
        let mut rows: Vec<(&Hotspot, &RateRow)> = with_work.zip(&analysis.rates).collect();
        self.sort(&mut rows, |&(hotspot, _)| hotspot);
        let rows = heaviest(rows, self.limit(RATE_ROWS), |(hotspot, _)| weight(&hotspot.timing));
        let [of_peak, bound] = cells::roofline_columns();
        let more = [
            Column::figure("overall").spare(1),
            Column::figure("FLOP/B").spare(4),
            of_peak,
            bound,
            Column::text("grade").spare(2),
        ];
        let time = Column::figure("time").spare(5);
        let mut table = Table::new("Rates", [time].into_iter().chain(rate_columns()).chain(more));
        for &(hotspot, row) in &rows {
            let [of_peak, bound] = cells::roofline(row.roofline);
            let more: [Cell; 5] = [
                row.overall_items_per_second.map(|rate| units::amount(rate) + "/s").into(),
                row.rates.intensity.map(units::amount).into(),
                of_peak,
                bound,
                row.roofline.map(|roofline| roofline.grade.to_string()).into(),
            ];
            let time = self.estimate(row.time, hotspot.timing.is_estimate());
            table.row(
                marked(&row.name, row.measure),
                [time].into_iter().chain(cells::rates(row.rates)).chain(more),
            );
        }
        table.print(self.page);
        self.left_out(analysis.rates.len() - rows.len(), "section", Part::Rates);
        if let Some((efficiency, grade)) = analysis.summary.efficiency {
            let peak = analysis.profile.peak;
            let limits = [(peak.flops_per_second, "FLOP/s"), (peak.bytes_per_second, "B/s")];
            let limits: Vec<_> = limits
                .iter()
                .filter_map(|&(rate, unit)| {
                    Some(units::quantity(rate.filter(|rate| rate.is_normal())?, unit))
                })
                .collect();
            let verdict = format!(
                "{} of the roofline, for a peak of {}.",
                percent(efficiency),
                limits.join(" and ")
            );
            self.page.paragraph(&[
                (&format!("Grade {grade}:"), Style::Heading),
                (&verdict, Style::Plain),
            ]);
        }
    }

    pub(super) fn allocations(&mut self) {
        let mut rows: Vec<_> =
            self.analysis.hotspots.iter().filter(|row| row.timing.allocations > 0).collect();
        let count = rows.len();
        rows.sort_by_key(|row| Reverse(row.timing.allocated_bytes));
        self.sort(&mut rows, |row| *row);
        rows.truncate(self.limit(ALLOCATION_ROWS));
        let mut table =
            Table::new("Allocations", ["count", "bytes", "per call"].map(Column::figure));
        for Hotspot { name, timing, .. } in &rows {
            let (count, bytes) =
                (units::count(timing.allocations), units::bytes(timing.allocated_bytes));
            table.row(
                &**name,
                [
                    count.into(),
                    bytes.into(),
                    timing.allocations_per_call().map(units::amount).into(),
                ],
            );
        }
        table.print(self.page);
        self.left_out(count - rows.len(), "section", Part::Allocations);
    }
}
