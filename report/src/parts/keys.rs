//! Tables by key: layers, shapes and names, and each layer's time by operation.

use std::cmp::Reverse;

use super::{
    overview::left_out,
    rates::{self, ROOFLINE},
};
use crate::{
    Part, View,
    analysis::{Analysis, KeyRow, KeyTable, Measure, arithmetic::real_ns},
    model::Key,
    order::sort_by_key,
    render::terminal::{sanitize, shorten},
    table::{Medium, Sheet, Table, Tag, Tone, figure::*},
    units::{Unit, duration, percent},
};

const TABLES: usize = 4;
const KEY_ROWS: usize = 10;
/// Up to this many layers are all shown. Beyond it, only the heaviest are.
const ALL_LAYERS: usize = 32;
const OPERATION_ROWS: usize = 64;
/// On the page, the longest operations have a column each.
const MOST_OPERATIONS: usize = 48;
/// The columns of text that one section's figures take where several stand side by side. The next
/// two are those for the name above them, and for an operation's column.
const LAYER_WIDTH: usize = 34;
const LAYER_TITLE: usize = 22;
const OPERATION_WIDTH: usize = 14;

static MEAN_OF_KEYS: Figure = Figure::new("mean_ns", "per key", Unit::Time).unless_zero();
static SPREAD: Figure = Figure::new("spread", "spread", Unit::Percent);
static OF_SECTION: Figure = Figure::new("share", "of section", Unit::Percent).look(Look::Ranked);
static TO_MEAN: Figure = Figure::new("ratio_to_mean", "to mean", Unit::Times).look(Look::Flag);
static IS_HOT: Figure = Figure::new("is_hot", "", Unit::Text);
static SHAPE: Figure = Figure::new("key", "", Unit::Text);
static LAYER_TIME: Figure =
    Figure::new("", "", Unit::Time).look(Look::Ranked).estimated(Estimated::IfSampled);
static OPERATION: Figure =
    Figure::new("", "", Unit::Time).look(Look::Heat).estimated(Estimated::IfSampled);

pub(super) fn build<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    sheet.table(&"", "keys", "", 0);
    in_topic!(analysis.profile, keys.part(analysis, sheet));
}

pub fn with_keys<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    if let Medium::Print { view, width } = sheet.medium {
        return condense(analysis, view, width, sheet);
    }
    // The page shows a table that has operations as a heat map instead.
    let is_json = sheet.is_json();
    for keys in analysis.key_tables().filter(|keys| is_json || keys.operations.is_empty()) {
        one_table(analysis, keys, sheet);
    }
}

#[inline(never)]
fn one_table<'a>(analysis: &Analysis, keys: &'a KeyTable, sheet: &mut Sheet<'a>) {
    let facts = sheet.group(&format_args!("{}{} by key", keys.name, keys.measure.mark()), "keys");
    facts.columns(&[&MEAN_OF_KEYS, &SPREAD]).row(&keys.name).of(Some(keys.section));
    facts.time(&MEAN_OF_KEYS, Some(keys.mean)).real(&SPREAD, Some(keys.spread));
    facts.last().measure = Some(keys.measure);
    let (is_print, is_page, is_json) = (sheet.is_print(), sheet.is_page(), sheet.is_json());
    for (title, key, noun, rows) in
        [("Key", "rows", "key", &keys.rows), ("Family", "families", "family", &keys.families)]
    {
        let is_all_layers = rows.len() <= ALL_LAYERS
            && matches!(rows.first(), Some(KeyRow { key: Key::Int(_), .. }));
        let table =
            sheet.table(&title, key, noun, if is_all_layers { ALL_LAYERS } else { KEY_ROWS });
        // The methods of one impl block call each other, so only self time tells which is slow.
        let has_children = keys.measure == Measure::Guard
            && rows.iter().any(|row| row.timing.exclusive < row.timing.so_far());
        table
            .columns(if is_json { &TOTALS[..1] } else { &TOTALS })
            .columns_if(is_json, &[TOTAL, &IS_HOT]);
        table
            .columns_if(has_children, &[SELF_TIME])
            .columns(&[&OF_SECTION])
            .columns_if(!is_json, &[&TO_MEAN]);
        table.columns_if(is_print, &[&MEAN]).columns_if(is_page, &LATENCIES);
        table.columns_if(!is_json, &RATES).columns_if(!is_json, &ROOFLINE[..2]);
        for row in rows {
            add_row(table, keys, row).set_in(0, &IS_HOT, Value::Flag(row.is_hot()));
            table.real(&OF_SECTION, Some(row.share));
            rates::set_roofline(table, row.timing.roofline(&analysis.profile.peak));
        }
    }
    sheet.end_group();
}

#[inline(never)]
fn add_row<'t, 'a>(
    table: &'t mut Table<'a>,
    keys: &'a KeyTable,
    row: &'a KeyRow,
) -> &'t mut Table<'a> {
    table.keys_of = Some(keys);
    table.row(&row.key).timed(&row.timing).of(Some(keys.section)).last().key = Some(&row.key);
    table.tag(Tag::Hot, row.is_hot()).real(&TO_MEAN, row.ratio_to_mean)
}

/// Prints only the heaviest tables, with layers side by side and the shapes of all sections
/// together.
fn condense<'a>(analysis: &'a Analysis, view: View, width: usize, sheet: &mut Sheet<'a>) {
    // Tables with the same number may stand side by side.
    let (mut tables, mut shapes) = (Vec::new(), Vec::new());
    for (number, layers) in analysis.layers.iter().enumerate() {
        layers.columns.iter().for_each(|keys| tables.push((number, keys)));
    }
    for keys in analysis
        .keys
        .iter()
        .filter(|of| of.measure != Measure::Device || !view.shows(Part::Devices))
    {
        let is_by_shape = keys.rows.iter().all(|row| matches!(row.key, Key::Shape(_) | Key::Other));
        if is_by_shape { shapes.push((0, keys)) } else { tables.push((tables.len(), keys)) }
    }
    if let [(_, keys)] = shapes[..] {
        tables.push((tables.len(), keys));
    }
    // A section with a single key needs no table, since the call tree names that key.
    tables.retain(|(_, keys)| keys.rows.len() > 1);
    let count = tables.len();
    sort_by_key(&mut tables, |(_, keys)| Reverse(keys.total));
    tables.truncate(view.rows.unwrap_or(TABLES).max(TABLES));
    sort_by_key(&mut tables, |&(number, keys)| (number, std::ptr::from_ref(keys)));
    for group in tables.chunk_by(|one, next| one.0 == next.0) {
        for abreast in group.chunks((width.saturating_sub(8) / LAYER_WIDTH).max(1)) {
            match abreast {
                [(_, keys)] => one_table(analysis, keys, sheet),
                _ => side_by_side(abreast, sheet),
            }
        }
    }
    left_out(count - tables.len(), "table", Part::Keys, sheet);
    if shapes.len() > 1 {
        by_shape(analysis, &shapes, sheet);
    }
}

fn side_by_side<'a>(tables: &[(usize, &'a KeyTable)], sheet: &mut Sheet<'a>) {
    let (first, calls_only) = (tables[0].1, sheet.calls_only);
    let table = sheet.table(
        &"By key",
        "",
        "key",
        if first.rows.len() <= ALL_LAYERS { ALL_LAYERS } else { KEY_ROWS },
    );
    let figure = if calls_only { CALLS } else { &LAYER_TIME };
    for (slot, (_, keys)) in (1..).zip(tables) {
        let title =
            shorten(&sanitize(&format!("{}{}", keys.name, keys.measure.mark())), LAYER_TITLE);
        table.column_in(slot, figure, &title).column_in(slot, &TO_MEAN, &"");
    }
    for (position, row) in first.rows.iter().enumerate() {
        let mut weight = 0.0;
        add_row(table, first, row);
        for (slot, (_, keys)) in (1..).zip(tables) {
            let row @ KeyRow { timing, .. } = &keys.rows[position];
            let value = if calls_only {
                CALLS.of(timing)
            } else {
                Value::time(Some(timing.elapsed_so_far()))
            };
            table
                .set_in(slot, figure, value)
                .tag(Tag::Hot, row.is_hot())
                .tag(Tag::Sampled, timing.is_estimate());
            table.set_in(slot, &TO_MEAN, Value::real(row.ratio_to_mean.filter(|_| row.is_hot())));
            weight += value.number().unwrap_or(0.0);
        }
        table.weigh(weight);
    }
    sheet.heading(format_args!(""), Tone::Aside);
    for (_, keys) in tables.iter().filter(|(_, keys)| !keys.mean.is_zero()) {
        let (mean, spread) = (duration(keys.mean), percent(keys.spread));
        sheet.fact(format_args!("{}: {mean} per key, spread {spread}", keys.name));
    }
}

/// The shapes of several sections in one table, where they can be compared.
fn by_shape<'a>(analysis: &Analysis, tables: &[(usize, &'a KeyTable)], sheet: &mut Sheet<'a>) {
    let mut rows = Vec::new();
    tables.iter().for_each(|&(_, keys)| keys.rows.iter().for_each(|row| rows.push((keys, row))));
    sort_by_key(&mut rows, |(_, row)| Reverse(row.timing.elapsed_so_far()));
    let table = sheet.table(&"By shape", "", "shape", KEY_ROWS).ranked();
    table
        .columns(&[&SHAPE])
        .columns(&TOTALS)
        .columns(&[&MEAN])
        .columns(&RATES)
        .columns(&ROOFLINE[..2]);
    for (keys, row) in rows {
        table.calls_of(&keys.name, keys.section, keys.measure, &row.timing).text(&SHAPE, &row.key);
        table.last().key = Some(&row.key);
        rates::set_roofline(table, row.timing.roofline(&analysis.profile.peak));
    }
}

/// Each layer's self time by operation. Text takes as many tables as it needs to fit them.
pub fn operations<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let (abreast, most) = match sheet.medium {
        Medium::Print { view, .. } if view.every_column => (usize::MAX, usize::MAX),
        Medium::Print { width, .. } => {
            ((width.saturating_sub(24) / OPERATION_WIDTH).max(1), usize::MAX)
        }
        Medium::Page => (MOST_OPERATIONS, MOST_OPERATIONS),
        Medium::Json => return,
    };
    let is_page = sheet.is_page();
    for keys in analysis.layers.iter().flat_map(|layers| &layers.columns) {
        for first in (0..keys.operations.len().min(most)).step_by(abreast) {
            let columns = first..first.saturating_add(abreast).min(keys.operations.len());
            let cut = if keys.operations.len() > most { ", by its longest operations" } else { "" };
            let table =
                sheet.table(&format_args!("In {}{cut}", keys.name), "", "key", OPERATION_ROWS);
            table.columns_if(is_page, &TOTALS).columns_if(is_page, &[&TO_MEAN]);
            let mut is_sampled = false;
            for (slot, operation) in (1..).zip(&keys.operations[columns.clone()]) {
                let is_own =
                    (operation.section, operation.measure) == (keys.section, Measure::Guard);
                let title = format!(
                    "{}{}",
                    if is_own { "(other)" } else { &operation.name },
                    operation.measure.mark()
                );
                let room = if is_page { usize::MAX } else { OPERATION_WIDTH - 2 };
                table.column_in(slot, &OPERATION, &shorten(&sanitize(&title), room));
                is_sampled |= analysis.sections[operation.section].stats.is_estimate();
            }
            for row in &keys.rows {
                add_row(table, keys, row)
                    .tag(Tag::Sampled, is_sampled)
                    .weigh(real_ns(row.timing.so_far()));
                for &(column, time) in row.operations.iter().filter(|(at, _)| columns.contains(at))
                {
                    table.set_in(column - first + 1, &OPERATION, Value::time(Some(time)));
                }
            }
        }
    }
}
