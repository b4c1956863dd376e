//! A value for some of a table's rows.

use crate::json::Json;

/// The values of one column, gathered row by row. Whether they are written as an array or as an
/// object is known only after the last one.
#[derive(Default)]
pub(super) struct ByRow {
    /// A line for each row, which is empty if the row has no value.
    lines: Json,
    last_row: usize,
    count: usize,
}

impl ByRow {
    /// Returns where to write the value of a row. Rows must come in order.
    #[inline(never)]
    pub fn at(&mut self, row: usize) -> &mut Json {
        while self.last_row < row {
            self.lines.new_line();
            self.last_row += 1;
        }
        self.count += 1;
        &mut self.lines
    }

    #[inline(never)]
    pub fn number(&mut self, row: usize, number: Option<u64>) {
        if let Some(number) = number {
            self.at(row).item(&number);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Moves the values to a field: an array or, where most rows have none, an object by row
    /// number. The script indexes both alike.
    #[inline(never)]
    pub fn write(&mut self, name: &str, json: &mut Json) {
        let is_sparse = self.count * 2 <= self.last_row + 1;
        if is_sparse {
            json.key(name).object()
        } else {
            json.key(name).array()
        };
        let text = std::mem::take(&mut self.lines).finish();
        json.reserve(text.len());
        let (mut rest, mut row) = (text.as_str(), 0usize);
        while let Some(end) = rest.bytes().position(|byte| byte == b'\n') {
            match rest[..end].strip_suffix(',').unwrap_or(&rest[..end]) {
                "" if is_sparse => {}
                "" => _ = json.item(&()),
                value if is_sparse => json.any_key(&row).embed(value),
                value => json.embed(value),
            }
            (rest, row) = (&rest[end + 1..], row + 1);
        }
        json.end();
    }
}

/// Adds empty ones until there are `count`.
#[inline(never)]
pub(super) fn grow(lists: &mut Vec<ByRow>, count: usize) {
    while lists.len() < count {
        lists.push(ByRow::default());
    }
}
