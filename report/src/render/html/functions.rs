//! The flame graph of functions, above their table.

use super::{
    by_row::ByRow,
    table::{self, script_name},
};
use crate::{
    json::Json,
    order::filled,
    parts::functions::SAMPLED_CPU,
    table::{Table, Value},
    units::Unit,
};

pub(super) fn write(table: &Table, json: &mut Json) {
    let mut is_function = filled(true, table.rows.len());
    table.rows.iter().filter_map(|row| row.parent).for_each(|parent| is_function[parent] = false);
    table::write(table, json.block("callTree").key("table"));
    json.key("flames").array().object();
    json.field("title", &"CPU time from function samples").field("unit", &script_name(Unit::Time));
    let mut weights = ByRow::default();
    for row in (0..table.rows.len()).filter(|&row| is_function[row]) {
        if let Value::Whole(ns) = table.value(row, &SAMPLED_CPU, 0) {
            weights.number(row, Some(ns as u64));
        }
    }
    weights.write("weights", json);
    json.end().end().end();
}
