//! Categories, counters and threads.

use super::{
    Report,
    cells::{description, marked},
    page::Style,
    rows::heaviest,
    table::{Cell, Column, Table},
};
use crate::{Part, analysis::CounterRow, units};

const CATEGORY_ROWS: usize = 10;
const COUNTER_ROWS: usize = 20;
const THREAD_ROWS: usize = 8;
/// The sections named beside a counter or a thread.
const SECTIONS_NAMED: usize = 3;

impl Report<'_> {
    pub(super) fn categories(&mut self) {
        let all = &self.analysis.categories;
        let rows = heaviest(all, self.limit(CATEGORY_ROWS), |row| (row.time, row.calls));
        let columns = [
            Column::figure("self"),
            Column::figure("waiting"),
            Column::figure("share"),
            Column::bar(),
            Column::figure("calls"),
        ];
        let mut table = Table::new("Categories", columns);
        for row in &rows {
            let name = marked(row.name.unwrap_or("(no category)"), row.measure);
            let cells = [
                self.time(row.time),
                self.time_if_any(row.waiting),
                self.share(row.share),
                self.bar(row.share),
                units::count(row.calls).into(),
            ];
            if row.name.is_some() { table.row(name, cells) } else { table.aside(name, cells) }
        }
        table.print(self.page);
        self.left_out(all.len() - rows.len(), "row", Part::Categories);
    }

    pub(super) fn counters(&mut self) {
        let moved = || self.analysis.counters.iter().filter(|row| row.value > 0);
        let count = moved().count();
        let rows = heaviest(moved(), self.limit(COUNTER_ROWS), |row| row.value);
        let columns = [
            Column::figure("total"),
            Column::text(""),
            Column::figure("per step"),
            Column::figure("per second").spare(1),
            Column::remark(""),
        ];
        let mut table = Table::new("Counters", columns);
        for row in &rows {
            let unit = row.info.unit.as_deref();
            let amount = |amount: f64| match unit {
                Some("bytes") => units::quantity(amount, "B"),
                _ => units::amount(amount),
            };
            let cells = [
                units::exact(row.value).into(),
                unit.into(),
                row.per_step.map(amount).into(),
                row.per_second.map(amount).into(),
                self.counter_remark(row),
            ];
            table.row(&*row.name, cells);
        }
        table.print(self.page);
        self.left_out(count - rows.len(), "counter", Part::Counters);
    }

    /// Where a counter moved, or else what it counts.
    fn counter_remark(&self, row: &CounterRow) -> Cell {
        let name = |section: Option<usize>| {
            section.map_or("no section", |at| &self.analysis.sections[at].name)
        };
        match row.sections[..] {
            [(None, _)] => description(&row.info.description),
            [(section, _)] => Cell::from(format!("in {}", name(section))).styled(Style::Dim),
            _ => self.leading(
                row.sections
                    .iter()
                    .map(|&(at, value)| format!("{} in {}", units::count(value), name(at))),
            ),
        }
    }

    pub(super) fn threads(&mut self) {
        let analysis = self.analysis;
        let used: Vec<_> = analysis.threads.iter().filter(|row| !row.sections.is_empty()).collect();
        if used.len() < 2 && used.iter().all(|row| row.thread.count < 2) {
            return;
        }
        let rows = heaviest(&used, self.limit(THREAD_ROWS), |row| (row.time, row.calls));
        let columns = [
            Column::figure("time"),
            Column::figure("of wall"),
            Column::bar(),
            Column::figure("calls"),
            Column::remark(""),
        ];
        let mut table = Table::new("Threads", columns);
        for row in &rows {
            let name = match row.thread.count {
                1 => row.thread.name.clone(),
                count => format!("{} ({})", row.thread.name, units::count(count)),
            };
            let sections = row.sections.iter().filter(|(_, time)| !time.is_zero());
            let sections = sections.map(|&(at, time)| {
                format!("{} {}", analysis.sections[at].name, units::duration(time))
            });
            let cells = [
                self.time(row.time),
                self.share(row.share_of_wall),
                self.bar(row.share_of_wall),
                units::count(row.calls).into(),
                self.leading(sections),
            ];
            table.row(name, cells);
        }
        table.print(self.page);
        self.left_out(used.len() - rows.len(), "thread", Part::Threads);
    }

    /// A remark that lists the first few items.
    fn leading(&self, mut items: impl Iterator<Item = String>) -> Cell {
        let mut named: Vec<_> = items.by_ref().take(self.limit(SECTIONS_NAMED)).collect();
        named.extend(items.next().map(|_| "…".to_owned()));
        Cell::from(named.join(", ")).styled(Style::Dim)
    }
}
