//! The flame graph of functions, above their table.

use super::table::{self, numbers_by_row, script_name};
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
    numbers_by_row(
        json,
        "weights",
        table.rows.len(),
        &|row| match table.value(row, &SAMPLED_CPU, 0) {
            Value::Whole(ns) if is_function[row] => Some(ns as u64),
            _ => None,
        },
    );
    json.end().end().end();
}
