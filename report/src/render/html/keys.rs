//! Layers as heat maps, and the tables of shapes and kernels.

use super::{
    block::Block,
    table::{Label, Rows, Tag},
    values::Unit,
};
use crate::{
    analysis::{Analysis, KeyRow, KeyTable, Measure},
    units::{duration, percent},
};

/// The longest operations have a column each.
const MOST_OPERATIONS: usize = 48;
/// The most tables in one view.
const SIDE_BY_SIDE: usize = 2;

pub(super) fn layers(analysis: &Analysis) -> Vec<Block> {
    let views = analysis.layers.iter().flat_map(|layers| layers.columns.chunks(SIDE_BY_SIDE));
    Block::choice(views.map(|tables| {
        let names: Vec<_> = tables.iter().map(name).collect();
        let maps = Block::beside(tables.iter().map(|table| heat_map(analysis, table)));
        (names.join(", "), Vec::from_iter(maps))
    }))
}

pub(super) fn named(analysis: &Analysis) -> Vec<Block> {
    Block::choice(analysis.keys.iter().map(|table| {
        let families = keyed("family", &table.families, table).titled(name(table), "by family");
        let keys = keyed("key", &table.rows, table).titled(name(table), "by key");
        let detailed = [families, keys].into_iter().filter_map(|rows| {
            rows.bars("share", |row| Some(row.share))
                .latencies(|row| &row.timing)
                .rates(|row| &row.timing)
                .block()
        });
        (name(table), detailed.collect())
    }))
}

fn name(table: &KeyTable) -> String {
    format!("{}{}", table.name, table.measure.mark())
}

fn label(row: &KeyRow) -> Label {
    Label::new(row.key.to_string()).timed(&row.timing)
}

fn keyed<'r>(subject: &'static str, rows: &'r [KeyRow], table: &KeyTable) -> Rows<'r, KeyRow> {
    Rows::new(subject, rows, |row| label(row).measured(table.measure)).totals(|row| &row.timing)
}

fn heat_map(analysis: &Analysis, table: &KeyTable) -> Option<Block> {
    let mut note = format!("mean {}, spread {}", duration(table.mean), percent(table.spread));
    if table.operations.len() > MOST_OPERATIONS {
        note +=
            &format!(", the longest {MOST_OPERATIONS} of {} operations", table.operations.len());
    }
    let rows = Rows::new("key", &table.rows, |row| label(row).tag(Tag::Hot, row.is_hot()))
        .titled(name(table), if table.total.is_zero() { "" } else { &note })
        .totals(|row| &row.timing)
        .column("to mean", Unit::Times, |row| row.ratio_to_mean);
    if table.operations.is_empty() {
        return rows.bars("share", |row| Some(row.share)).mean(|row| &row.timing).block();
    }
    let operations = table.operations.iter().take(MOST_OPERATIONS).enumerate();
    let shaded = operations.fold(rows, |rows, (position, operation)| {
        let is_guarded = operation.measure == Measure::Guard;
        let title = match operation.section == table.section && is_guarded {
            true => "(other)".to_owned(),
            false => format!("{}{}", operation.name, operation.measure.mark()),
        };
        let is_estimate = is_guarded && analysis.sections[operation.section].stats.is_estimate();
        rows.heat(&title, is_estimate, |row| row.time_in(position))
    });
    shaded.block()
}
