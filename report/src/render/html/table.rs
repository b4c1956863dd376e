//! A table, column by column.

use super::{Safe, charts, links::measure_tag};
use crate::{
    json::Json,
    table::{Look, Table, Tag, Value},
    units::Unit,
};

/// The tags that the page shows, as `assets/cells.js` names them.
const TAGS: [(Tag, &str); 9] = [
    (Tag::Sampled, "sampled"),
    (Tag::Async, "async"),
    (Tag::Open, "open"),
    (Tag::Overflow, "overflow"),
    (Tag::Recursive, "recursive"),
    (Tag::Attached, "attached"),
    (Tag::Hot, "hot"),
    (Tag::Short, "short"),
    (Tag::Other, "other"),
];

/// The function in `assets/units.js` that writes a unit.
pub(super) fn script_name(unit: Unit) -> &'static str {
    match unit {
        Unit::Time => "time",
        Unit::Count => "count",
        Unit::Exact => "exact",
        Unit::Bytes => "bytes",
        Unit::Amount => "amount",
        Unit::Percent => "percent",
        Unit::Margin => "margin",
        Unit::Times => "times",
        Unit::FlopRate => "flopRate",
        Unit::ByteRate => "byteRate",
        Unit::Rate => "rate",
        Unit::Text => "text",
    }
}

/// Writes a field with a value for some of `count` rows: an array or, where most rows have none, an
/// object by row number. The script indexes both alike.
#[inline(never)]
fn by_row(
    json: &mut Json,
    name: &str,
    count: usize,
    has: &dyn Fn(usize) -> bool,
    write: &dyn Fn(usize, &mut Json),
) {
    let rows: Vec<_> = (0..count).filter(|&row| has(row)).collect();
    let is_sparse = rows.last().is_none_or(|last| rows.len() * 2 <= last + 1);
    if is_sparse {
        json.key(name).object()
    } else {
        json.key(name).array()
    };
    let mut next = 0;
    for &row in &rows {
        match is_sparse {
            true => _ = json.any_key(&row),
            false => (next..row).for_each(|_| _ = json.item(&())),
        }
        write(row, json);
        next = row + 1;
    }
    json.end();
}

#[inline(never)]
pub(super) fn numbers_by_row(
    json: &mut Json,
    name: &str,
    count: usize,
    number: &dyn Fn(usize) -> Option<u64>,
) {
    by_row(json, name, count, &|at| number(at).is_some(), &|at, json| _ = json.item(&number(at)));
}

#[inline(never)]
pub(super) fn write(table: &Table, json: &mut Json) {
    let (rows, count) = (&table.rows, table.rows.len());
    json.block("table")
        .words("title", &table.title())
        .field("subject", &table.noun)
        .key("names")
        .array();
    for (at, row) in rows.iter().enumerate() {
        let plain = table.name(at).strip_suffix(" (overflow)").filter(|_| row.has(Tag::Overflow));
        json.item(&Safe(&plain.unwrap_or(table.name(at))));
    }
    json.end();
    if let Some(keys) = table.keys_of {
        json.key("keysOf").object().field("outer", &keys.outer);
        json.field("measure", &measure_tag(keys.measure)).end();
    }
    numbers_by_row(json, "sections", count, &|at| Some(rows[at].section? as u64));
    numbers_by_row(json, "parents", count, &|at| Some(rows[at].parent? as u64));
    let tags = |at: usize| {
        let measure = rows[at].measure.and_then(measure_tag);
        // An "other" row is tagged only to mark its figures.
        let is_shown =
            move |tag| rows[at].has(tag) && (tag == Tag::Other || !rows[at].has(Tag::Other));
        measure
            .into_iter()
            .chain(TAGS.iter().filter(move |(tag, _)| is_shown(*tag)).map(|&(_, name)| name))
    };
    by_row(json, "tags", count, &|at| tags(at).next().is_some(), &|at, json| {
        json.array();
        tags(at).for_each(|name| _ = json.item(&name));
        json.end();
    });
    let timing = |at: usize| rows[at].timing.filter(|of| table.has_histograms && !of.max.is_zero());
    by_row(json, "distributions", count, &|at| timing(at).is_some(), &|at, json| {
        timing(at).into_iter().for_each(|timing| charts::distribution(timing, json));
    });

    json.key("columns").array();
    for column in &table.columns {
        let (figure, has) = (column.figure, |at| table.shown(at, column) != Value::Blank);
        if !(0..count).any(has) {
            continue;
        }
        let look = match figure.look {
            Look::Heat => "heat",
            Look::Bar | Look::Ranked if figure.unit == Unit::Percent => "bar",
            _ => "plain",
        };
        json.object().words("title", &table.heading(column));
        json.field("unit", &script_name(figure.unit)).field("look", &look);
        if let Look::Name(part) = figure.look {
            json.field("part", &part.name());
        }
        by_row(json, "values", count, &has, &|at, json| match table.shown(at, column) {
            Value::Text(text) => _ = json.item(&Safe(&text)),
            value => _ = json.item(&value),
        });
        numbers_by_row(json, "estimates", count, &|at| rows[at].is_estimate(figure).then_some(1));
        json.end();
    }
    json.end().end();
}
