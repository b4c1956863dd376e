//! A table, column by column.

use super::{
    Safe,
    by_row::{self, ByRow},
    charts,
    links::measure_tag,
};
use crate::{
    json::Json,
    table::{Look, Row, Table, Tag, Value},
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

#[inline(never)]
pub(super) fn write(table: &Table, json: &mut Json) {
    let mut writer = TableWriter::default();
    writer.add(table);
    writer.finish(table, json);
}

/// Turns rows into columns. It reads each row once, since the rows of a large table and their
/// statistics do not stay in the cache from one column to the next.
#[derive(Default)]
pub(super) struct TableWriter {
    /// How many rows it has had.
    pub rows: usize,
    /// The names, then the `FIELDS`, and then the values and the estimates of each column.
    lists: Vec<ByRow>,
}

/// What a row may have besides its name and its values.
const FIELDS: &[&str] = &["sections", "parents", "tags", "distributions"];

impl TableWriter {
    /// Adds the rows of a table, or of its next piece. All pieces have the same columns.
    #[inline(never)]
    pub fn add(&mut self, table: &Table) {
        by_row::grow(&mut self.lists, 1 + FIELDS.len() + 2 * table.columns.len());
        let [names, sections, parents, tags, distributions, columns @ ..] = &mut self.lists[..]
        else {
            unreachable!("the lists were just made")
        };
        for (at, row) in table.rows.iter().enumerate() {
            let (number, name) = (self.rows + at, table.name(at));
            let plain = name.strip_suffix(" (overflow)").filter(|_| row.has(Tag::Overflow));
            names.at(number).item(&Safe(&plain.unwrap_or(name)));
            sections.number(number, row.section.map(|section| section as u64));
            parents.number(number, row.parent.map(|parent| parent as u64));
            write_tags(row, number, tags);
            if let Some(timing) = row.timing.filter(|of| table.has_histograms && !of.max.is_zero())
            {
                charts::distribution(timing, distributions.at(number));
            }
            for (column, lists) in table.columns.iter().zip(columns.chunks_exact_mut(2)) {
                let [values, estimates] = lists else { continue };
                match table.shown(at, column) {
                    Value::Blank => {}
                    Value::Text(text) => _ = values.at(number).item(&Safe(&text)),
                    value => _ = values.at(number).item(&value),
                }
                estimates.number(number, row.is_estimate(column.figure).then_some(1));
            }
        }
        self.rows += table.rows.len();
    }

    pub fn is_blank(&self) -> bool {
        self.lists[1 + FIELDS.len()..].iter().step_by(2).all(ByRow::is_empty)
    }

    /// Writes all the rows, under the title and the headings of the last piece.
    #[inline(never)]
    pub fn finish(&mut self, table: &Table, json: &mut Json) {
        let (fields, columns) = self.lists.split_at_mut(1 + FIELDS.len());
        json.block("table").words("title", &table.title()).field("subject", &table.noun);
        fields[0].write("names", json);
        if let Some(keys) = table.keys_of {
            json.key("keysOf").object().field("outer", &keys.outer);
            json.field("measure", &measure_tag(keys.measure)).end();
        }
        FIELDS.iter().zip(&mut fields[1..]).for_each(|(name, field)| field.write(name, json));

        json.key("columns").array();
        for (column, lists) in table.columns.iter().zip(columns.chunks_exact_mut(2)) {
            let (figure, [values, estimates]) = (column.figure, lists) else { continue };
            if values.is_empty() {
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
            values.write("values", json);
            estimates.write("estimates", json);
            json.end();
        }
        json.end().end();
    }
}

#[inline(never)]
fn write_tags(row: &Row, number: usize, tags: &mut ByRow) {
    // An "other" row is tagged only to mark its figures.
    let is_shown = |tag| row.has(tag) && (tag == Tag::Other || !row.has(Tag::Other));
    let shown = TAGS.iter().filter(|(tag, _)| is_shown(*tag)).map(|&(_, name)| name);
    let mut names = row.measure.and_then(measure_tag).into_iter().chain(shown);
    if let Some(first) = names.next() {
        let json = tags.at(number).array().item(&first);
        for name in names {
            json.item(&name);
        }
        json.end();
    }
}
