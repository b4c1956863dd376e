//! Tables, stored by column.

use std::time::Duration;

use serde::Serialize;

use super::{
    block::{Block, Distribution},
    values::{ByRow, Text, Unit, Value},
};
use crate::analysis::{Measure, Timing};

/// A mark beside a name. `assets/cells.js` explains each.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Tag {
    Ext,
    Dev,
    Sampled,
    Async,
    Open,
    Overflow,
    Recursive,
    Attached,
    Hot,
    Short,
    /// Not a mark: the row is what its siblings leave of their parent.
    Other,
}

/// What a row is about.
#[derive(Default)]
pub(super) struct Label {
    name: Text,
    section: Option<usize>,
    parent: Option<usize>,
    tags: Vec<Tag>,
}

impl Label {
    pub fn new(name: impl Into<Text>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The row for the time that no child of a parent accounts for.
    pub fn other() -> Self {
        Self::new("(other)").tag(Tag::Other, true)
    }

    /// Gives it a section's colour and description.
    pub fn of(self, section: impl Into<Option<usize>>) -> Self {
        Self { section: section.into(), ..self }
    }

    /// Puts it under an earlier row, which makes the table a tree.
    pub fn under(self, parent: impl Into<Option<usize>>) -> Self {
        Self { parent: parent.into(), ..self }
    }

    pub fn tag(mut self, tag: Tag, applies: bool) -> Self {
        self.tags.extend(applies.then_some(tag));
        self
    }

    pub fn measured(self, measure: Measure) -> Self {
        self.tag(Tag::Ext, measure == Measure::Recorded).tag(Tag::Dev, measure == Measure::Device)
    }

    /// Marks whatever qualifies the figures of `timing`.
    pub fn timed(self, timing: &Timing) -> Self {
        self.tag(Tag::Sampled, timing.is_estimate())
            .tag(Tag::Async, !timing.waiting.is_zero())
            .tag(Tag::Open, timing.open_calls > 0)
    }
}

#[derive(Serialize)]
pub(super) struct Table {
    title: Text,
    note: Text,
    /// The heading of the names.
    subject: &'static str,
    names: Vec<Text>,
    sections: ByRow<usize>,
    parents: ByRow<usize>,
    tags: ByRow<Vec<Tag>>,
    columns: Vec<Column>,
    distributions: ByRow<Distribution>,
}

#[derive(Serialize)]
struct Column {
    title: Text,
    unit: Unit,
    look: Look,
    values: ByRow<Value>,
    /// The rows whose value is marked `~`.
    estimates: ByRow<u8>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Look {
    Plain,
    Bar,
    Heat,
}

/// Makes a [`Table`] from a list. A column with nothing but blanks and zeros is left out.
pub(super) struct Rows<'r, R> {
    rows: &'r [R],
    table: Table,
}

impl<'r, R> Rows<'r, R> {
    pub fn new(subject: &'static str, rows: &'r [R], label: impl Fn(&'r R) -> Label) -> Self {
        let labels: Vec<_> = rows.iter().map(label).collect();
        let tags = |label: &Label| (!label.tags.is_empty()).then(|| label.tags.clone());
        let table = Table {
            title: Text::default(),
            note: Text::default(),
            subject,
            sections: labels.iter().map(|label| label.section).collect(),
            parents: labels.iter().map(|label| label.parent).collect(),
            tags: labels.iter().map(tags).collect(),
            names: labels.into_iter().map(|label| label.name).collect(),
            columns: Vec::new(),
            distributions: ByRow::default(),
        };
        Self { rows, table }
    }

    pub fn titled(mut self, title: impl Into<Text>, note: impl Into<Text>) -> Self {
        (self.table.title, self.table.note) = (title.into(), note.into());
        self
    }

    fn add<V: Into<Value>>(
        mut self,
        (title, unit, look): (&str, Unit, Look),
        value: impl Fn(&'r R) -> Option<V>,
        is_estimate: impl Fn(&'r R) -> bool,
    ) -> Self {
        let values: ByRow<Value> = self.rows.iter().map(|row| value(row).map(V::into)).collect();
        if !values.values().all(Value::is_zero) {
            let estimates = self.rows.iter().map(|row| is_estimate(row).then_some(1)).collect();
            self.table.columns.push(Column { title: title.into(), unit, look, values, estimates });
        }
        self
    }

    pub fn column<V: Into<Value>>(
        self,
        title: &str,
        unit: Unit,
        value: impl Fn(&'r R) -> Option<V>,
    ) -> Self {
        self.add((title, unit, Look::Plain), value, |_| false)
    }

    /// Times that may come from sampling.
    pub fn estimated(
        self,
        title: &str,
        time: impl Fn(&'r R) -> Option<Duration>,
        is_estimate: impl Fn(&'r R) -> bool,
    ) -> Self {
        self.add((title, Unit::Time, Look::Plain), time, is_estimate)
    }

    /// Shares of one, each with a bar.
    pub fn bars(self, title: &str, share: impl Fn(&'r R) -> Option<f64>) -> Self {
        self.add((title, Unit::Percent, Look::Bar), share, |_| false)
    }

    /// Times that are shaded on one scale with the table's other such columns.
    pub fn heat(
        self,
        title: &str,
        is_estimate: bool,
        time: impl Fn(&'r R) -> Option<Duration>,
    ) -> Self {
        self.add((title, Unit::Time, Look::Heat), time, |_| is_estimate)
    }

    /// Calls and total, and beside them whatever the total leaves out.
    pub fn totals(self, timing: impl Fn(&'r R) -> &'r Timing) -> Self {
        let waits = |row| !timing(row).waiting.is_zero();
        let is_estimate = |row| timing(row).is_estimate();
        let total = if self.rows.iter().any(waits) { "busy" } else { "total" };
        let has_ended = |row| timing(row).calls > 0 || !timing(row).total.is_zero();
        self.column("calls", Unit::Count, |row| positive(timing(row).calls))
            .column("cancelled", Unit::Count, |row| positive(timing(row).cancelled))
            .estimated(total, |row| has_ended(row).then(|| timing(row).total), is_estimate)
            .column("margin", Unit::Margin, |row| {
                (!timing(row).margin.is_zero()).then(|| timing(row).relative_margin())
            })
            .column("elapsed", Unit::Time, |row| waits(row).then(|| timing(row).elapsed()))
            .column("open", Unit::Time, |row| {
                (timing(row).open_calls > 0).then(|| timing(row).open_time)
            })
    }

    pub fn mean(self, timing: impl Fn(&'r R) -> &'r Timing) -> Self {
        let mean = |of: &Timing| (of.calls > of.cancelled).then_some(of.mean);
        self.estimated("mean", |row| mean(timing(row)), |row| timing(row).is_estimate())
    }

    /// The mean, then percentiles and the longest call.
    pub fn latencies(self, timing: impl Fn(&'r R) -> &'r Timing) -> Self {
        let ranks = [("p50", 50.0), ("p95", 95.0), ("p99", 99.0), ("max", 100.0)];
        ranks.into_iter().fold(self.mean(&timing), |rows, (title, percent)| {
            rows.column(title, Unit::Time, |row| {
                (!timing(row).histogram.is_empty()).then(|| timing(row).percentile(percent))
            })
        })
    }

    pub fn rates(self, timing: impl Fn(&'r R) -> &'r Timing) -> Self {
        self.column("compute", Unit::FlopRate, |row| timing(row).rates().flops_per_second)
            .column("bandwidth", Unit::ByteRate, |row| timing(row).rates().bytes_per_second)
            .column("items", Unit::Rate, |row| timing(row).rates().items_per_second)
    }

    /// A small histogram in each row, and a large one of the selected row.
    pub fn distributions(mut self, timing: impl Fn(&'r R) -> &'r Timing) -> Self {
        self.table.distributions =
            self.rows.iter().map(|row| Distribution::new(timing(row))).collect();
        self
    }

    pub fn finish(self) -> Table {
        self.table
    }

    /// The table as a block, unless it has no rows.
    pub fn block(self) -> Option<Block> {
        (!self.rows.is_empty()).then_some(Block::Table(self.table))
    }
}

pub(super) fn positive(count: u64) -> Option<u64> {
    (count > 0).then_some(count)
}
