//! Tables by key.

use std::cmp::Reverse;

use super::{
    Report,
    cells::{self, marked, rate_columns, total_columns},
    page::Style,
    rows::{heaviest, weight},
    table::{Cell, Column, Table},
};
use crate::{
    Part,
    analysis::{KeyRow, KeyTable, Measure, Portion, Timing},
    model::Key,
    render::terminal::{sanitize, shorten},
    units,
};

const TABLES: usize = 4;
const KEY_ROWS: usize = 10;
/// Up to this many layers are all shown. Beyond it, only the heaviest are.
const ALL_LAYERS: usize = 32;
const OPERATION_ROWS: usize = 64;
/// The room for one section's figures where several stand side by side.
const LAYER_COLUMN: usize = 34;
const LAYER_BAR: usize = 10;
const HEADER: usize = 16;

fn flag(row: &KeyRow) -> Cell {
    let ratio = row.ratio_to_mean.filter(|_| row.is_hot());
    Cell::from(ratio.map(|ratio| format!("▲ {}", units::times(ratio)))).styled(Style::Alert)
}

fn is_by_shape(table: &KeyTable) -> bool {
    table.rows.iter().all(|row| matches!(row.key, Key::Shape(_) | Key::Other))
}

/// The columns for [`Report::call_cells`].
fn call_columns() -> impl Iterator<Item = Column> {
    let roofline = cells::roofline_columns().map(|column| column.spare(2));
    [Column::figure("mean").spare(4)].into_iter().chain(rate_columns()).chain(roofline)
}

/// A row's time over the longest in its table.
fn lengths<'r>(rows: impl Iterator<Item = &'r KeyRow>) -> impl Fn(&KeyRow) -> f64 {
    let longest = rows.map(|row| row.timing.so_far()).max().unwrap_or_default();
    move |row| Portion::new(row.timing.so_far(), longest).share
}

impl Report<'_> {
    pub(super) fn keys(&mut self) {
        let analysis = self.analysis;
        // A table's group holds those that stand side by side. The tree names a lone key.
        let layers = analysis.layers.iter().enumerate();
        let layers = layers.flat_map(|(group, layers)| {
            layers.columns.iter().map(move |table| (Some(group), table))
        });
        let on_devices =
            |table: &KeyTable| table.measure == Measure::Device && self.view.shows(Part::Devices);
        let (mut shapes, mut others): (Vec<_>, Vec<_>) = analysis
            .keys
            .iter()
            .filter(|table| !on_devices(table))
            .partition(|table| is_by_shape(table));
        if shapes.len() == 1 {
            others.append(&mut shapes);
        }
        let others = others.into_iter().map(|table| (None, table));
        let all: Vec<_> = layers.chain(others).filter(|(_, table)| table.rows.len() > 1).collect();
        let shown =
            heaviest(all.iter().copied(), self.limit(TABLES).max(TABLES), |(_, table)| table.total);
        let abreast = (self.page.width.saturating_sub(8) / LAYER_COLUMN).max(1);
        for group in shown.chunk_by(|one, next| one.0.is_some() && one.0 == next.0) {
            for tables in group.chunks(abreast) {
                match *tables {
                    [(group, table)] => self.one_table(table, group.is_some()),
                    _ => self
                        .side_by_side(&tables.iter().map(|&(_, table)| table).collect::<Vec<_>>()),
                }
            }
        }
        self.left_out(all.len() - shown.len(), "table", Part::Keys);
        self.shapes(&shapes);
    }

    /// The shapes of several sections in one table, where they can be compared.
    fn shapes(&mut self, tables: &[&KeyTable]) {
        let all = tables.iter().flat_map(|&table| table.rows.iter().map(move |row| (table, row)));
        let mut rows: Vec<_> = all.collect();
        let count = rows.len();
        rows.sort_by_key(|(_, row)| Reverse(weight(&row.timing)));
        self.sort(&mut rows, |&(_, row)| row);
        rows.truncate(self.limit_of(count, KEY_ROWS));
        let totals = total_columns(rows.iter().map(|(_, row)| &row.timing));
        let columns = [Column::text("")].into_iter().chain(totals).chain(call_columns());
        let mut grid = Table::new("By shape", columns);
        for (table, row) in &rows {
            let figures = self.totals(&row.timing).into_iter().chain(self.call_cells(&row.timing));
            grid.row(
                marked(&table.name, table.measure),
                [row.key.to_string().into()].into_iter().chain(figures),
            );
        }
        grid.print(self.page);
        self.left_out(count - rows.len(), "shape", Part::Keys);
    }

    /// The mean call, its rates and its place on the roofline.
    fn call_cells(&self, timing: &Timing) -> impl Iterator<Item = Cell> {
        let roofline = cells::roofline(timing.roofline(&self.analysis.profile.peak));
        [self.mean(timing)].into_iter().chain(cells::rates(timing.rates())).chain(roofline)
    }

    fn one_table(&mut self, table: &KeyTable, is_layers: bool) {
        let name = marked(&table.name, table.measure);
        let usual = if is_layers && table.rows.len() <= ALL_LAYERS { ALL_LAYERS } else { KEY_ROWS };
        self.key_rows(&format!("{name} by key"), &table.rows, usual);
        if !table.mean.is_zero() {
            let mean = format!("mean {} a key", units::duration(table.mean));
            let spread = format!("spread {}", units::percent(table.spread));
            let legend =
                table.rows.iter().any(KeyRow::is_hot).then(|| "▲ over 1.5x the mean".to_owned());
            self.page.facts("", [mean, spread].into_iter().chain(legend), Style::Dim);
        }
        self.key_rows(&format!("{name} by family"), &table.families, KEY_ROWS);
    }

    fn key_rows(&mut self, title: &str, all: &[KeyRow], usual: usize) {
        let rows = self.choose(all, usual);
        let length = lengths(rows.iter().copied());
        let totals = total_columns(rows.iter().map(|row| &row.timing));
        let shares = [Column::figure("share"), Column::bar(), Column::text("")];
        let mut table = Table::new(title, totals.into_iter().chain(shares).chain(call_columns()));
        for row in &rows {
            let shares = [self.share(row.share), self.bar_in(length(row), LAYER_BAR), flag(row)];
            let figures = self.totals(&row.timing).into_iter().chain(shares);
            table.row(row.key.to_string(), figures.chain(self.call_cells(&row.timing)));
        }
        table.print(self.page);
        self.left_out(all.len() - rows.len(), "key", Part::Keys);
    }

    fn side_by_side(&mut self, tables: &[&KeyTable]) {
        let keys = &tables[0].rows;
        let mut positions: Vec<_> = (0..keys.len()).collect();
        self.sort(&mut positions, |&at| &keys[at]);
        let limit = self.limit(if keys.len() <= ALL_LAYERS { ALL_LAYERS } else { KEY_ROWS });
        let positions = heaviest(positions, limit, |&at| {
            let rows = || tables.iter().map(|table| &table.rows[at]);
            (rows().any(KeyRow::is_hot), rows().map(|row| weight(&row.timing)).max())
        });
        let columns = tables.iter().flat_map(|table| {
            let header = shorten(&sanitize(&marked(&table.name, table.measure)), HEADER + 6);
            [Column::figure(&header), Column::figure("elapsed"), Column::bar(), Column::text("")]
        });
        let mut grid = Table::new("By key", columns);
        let lengths: Vec<_> = tables
            .iter()
            .map(|table| lengths(positions.iter().map(|&at| &table.rows[at])))
            .collect();
        for &at in &positions {
            let cells = tables.iter().zip(&lengths).flat_map(|(table, length)| {
                let (row, timing) = (&table.rows[at], &table.rows[at].timing);
                let [calls, _, elapsed, _] = self.totals(timing);
                let figure = match self.has_times(table.total) {
                    true => self.estimate(timing.so_far(), timing.is_estimate()),
                    false => calls,
                };
                [figure, elapsed, self.bar_in(length(row), LAYER_BAR), flag(row)]
            });
            grid.row(keys[at].key.to_string(), cells);
        }
        let footer = |cell: &dyn Fn(&KeyTable) -> Cell| -> Vec<Cell> {
            tables
                .iter()
                .flat_map(|table| [cell(table), Cell::default(), Cell::default(), Cell::default()])
                .collect()
        };
        if tables.iter().any(|table| !table.mean.is_zero()) {
            grid.aside("mean", footer(&|table| self.time(table.mean)));
            grid.aside("spread", footer(&|table| self.share(table.spread)));
        }
        grid.print(self.page);
        self.left_out(keys.len() - positions.len(), "key", Part::Keys);
    }

    /// Each layer's self time by operation, in as many tables as it takes to fit the width.
    pub(super) fn operations(&mut self) {
        let abreast = (self.page.table_width().saturating_sub(HEADER + 8) / (HEADER - 2)).max(1);
        for layers in self.analysis.layers.iter().flat_map(|layers| &layers.columns) {
            let rows = self.choose(&layers.rows, OPERATION_ROWS);
            for (chunk, operations) in layers.operations.chunks(abreast).enumerate() {
                let columns = operations.iter().map(|operation| {
                    let name = if operation.section == layers.section {
                        "(other)"
                    } else {
                        &operation.name
                    };
                    Column::figure(&shorten(
                        &sanitize(&marked(name, operation.measure)),
                        HEADER - 4,
                    ))
                });
                let mut table = Table::new(&format!("In {}", layers.name), columns);
                for row in &rows {
                    let cells =
                        (0..operations.len()).map(|column| row.time_in(chunk * abreast + column));
                    table.row(
                        row.key.to_string(),
                        cells.map(|time| time.map(|time| self.time(time)).into()),
                    );
                }
                table.print(self.page);
                self.left_out(layers.rows.len() - rows.len(), "key", Part::Operations);
            }
        }
    }
}
