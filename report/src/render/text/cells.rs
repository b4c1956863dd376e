//! The cells and columns that many tables share.

use std::time::Duration;

use super::{
    Report,
    page::Style,
    table::{Cell, Column},
};
use crate::{
    analysis::{Measure, Rates, Roofline, Timing},
    units,
};

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// A name, marked if its time is external.
pub(super) fn marked(name: &str, measure: Measure) -> String {
    format!("{name}{}", measure.mark())
}

/// The columns for [`Report::distribution`].
pub(super) fn distribution_columns() -> [Column; 6] {
    [("mean", 2), ("min", 8), ("max", 5), ("p50", 7), ("p95", 4), ("p99", 6)]
        .map(|(header, spare)| Column::figure(header).spare(spare))
}

/// The columns for [`Report::totals`].
pub(super) fn total_columns<'t>(mut timings: impl Iterator<Item = &'t Timing>) -> [Column; 4] {
    let total = if timings.any(|timing| !timing.waiting.is_zero()) { "busy" } else { "total" };
    ["calls", total, "elapsed", "open"].map(Column::figure)
}

/// The columns for [`rates`].
pub(super) fn rate_columns() -> [Column; 3] {
    ["FLOP/s", "bytes/s", "items/s"].map(|header| Column::figure(header).spare(1))
}

pub(super) fn rates(rates: Rates) -> [Cell; 3] {
    [
        rates.flops_per_second.map(|rate| units::quantity(rate, "FLOP/s")).into(),
        rates.bytes_per_second.map(|rate| units::quantity(rate, "B/s")).into(),
        rates.items_per_second.map(|rate| units::amount(rate) + "/s").into(),
    ]
}

/// The columns for [`roofline`].
pub(super) fn roofline_columns() -> [Column; 2] {
    [Column::figure("of peak"), Column::text("bound")]
}

pub(super) fn roofline(roofline: Option<Roofline>) -> [Cell; 2] {
    [
        roofline.map(|roofline| units::percent(roofline.efficiency)).into(),
        roofline.and_then(|roofline| Some(roofline.bound?.to_string())).into(),
    ]
}

pub(super) fn calls(timing: &Timing) -> Cell {
    (timing.calls > 0).then(|| units::count(timing.calls)).into()
}

/// The first line of a doc comment.
pub(super) fn description(text: &Option<String>) -> Cell {
    Cell::from(text.as_ref().and_then(|text| text.lines().next())).styled(Style::Dim)
}

impl Report<'_> {
    /// Whether times and their shares mean anything. Without a clock, the program's own still do.
    pub(super) fn has_times(&self, time: Duration) -> bool {
        !self.analysis.summary.calls_only || !time.is_zero()
    }

    pub(super) fn time(&self, time: Duration) -> Cell {
        self.estimate(time, false)
    }

    /// A time, marked if it comes from sampling. Tables save the space before the unit.
    pub(super) fn estimate(&self, time: Duration, is_estimate: bool) -> Cell {
        let mark = if is_estimate { "~" } else { "" };
        self.has_times(time)
            .then(|| format!("{mark}{}", units::duration(time).replace(' ', "")))
            .into()
    }

    pub(super) fn time_if_any(&self, time: Duration) -> Cell {
        (!time.is_zero()).then(|| self.time(time)).into()
    }

    pub(super) fn share(&self, share: f64) -> Cell {
        (!self.analysis.summary.calls_only || share > 0.0).then(|| units::percent(share)).into()
    }

    /// A bar of a length from zero to one.
    pub(super) fn bar(&self, length: f64) -> Cell {
        self.bar_in(length, (self.page.width / 6).min(20))
    }

    pub(super) fn bar_in(&self, length: f64, columns: usize) -> Cell {
        let eighths = (length.min(1.0) * columns as f64 * 8.0).round() as usize;
        Cell::from("█".repeat(eighths / 8) + EIGHTHS[eighths % 8]).styled(Style::Bar)
    }

    /// Calls and total, then elapsed time for futures and the time so far of open calls.
    pub(super) fn totals(&self, timing: &Timing) -> [Cell; 4] {
        [
            calls(timing),
            (timing.calls > 0).then(|| self.estimate(timing.total, timing.is_estimate())).into(),
            (!timing.waiting.is_zero()).then(|| self.time(timing.elapsed())).into(),
            (timing.open_calls > 0).then(|| self.time(timing.open_time)).into(),
        ]
    }

    pub(super) fn mean(&self, timing: &Timing) -> Cell {
        (timing.calls > timing.cancelled)
            .then(|| self.estimate(timing.mean, timing.is_estimate()))
            .into()
    }

    /// The mean, the extremes and three percentiles.
    pub(super) fn distribution(&self, timing: &Timing) -> [Cell; 6] {
        let [p50, p95, p99] = [50.0, 95.0, 99.0].map(|percent| timing.percentile(percent));
        let [min, max, p50, p95, p99] = [timing.min, timing.max, p50, p95, p99]
            .map(|time| (!timing.histogram.is_empty()).then(|| self.time(time)).into());
        [self.mean(timing), min, max, p50, p95, p99]
    }
}
