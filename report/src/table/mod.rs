//! The one model of a report: tables of typed columns and rows, and sentences between them.
//!
//! `parts` fills a [`Sheet`], and a format only lays its blocks out. Nothing in it is escaped.

pub(crate) mod digest;
pub(crate) mod figure;
mod sheet;

use std::{fmt::Display, ptr, time::Duration};

pub(crate) use figure::{Figure, Look, Value};
pub(crate) use sheet::{Block, Medium, Sheet, Tone};

use crate::{
    Timing,
    analysis::{KeyTable, Measure, arithmetic::real_ns},
    model::Key,
};
use figure::Estimated;

/// A fact about a row. The page explains each in `cells.js`, under its name in lower case.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tag {
    Sampled,
    Async,
    Open,
    Overflow,
    Recursive,
    Attached,
    Hot,
    Short,
    /// The row is what its siblings leave of the whole. It comes last, and files leave it out.
    Other,
    /// The row stands for whatever has no name, such as the time in no category.
    Unnamed,
    /// Its self time is an estimate.
    SelfEstimated,
}

pub(crate) struct Column {
    pub figure: &'static Figure,
    /// Tells apart the columns of one figure, which have titles of their own.
    pub slot: usize,
    title: Option<Words>,
}

/// Where some text lies in a table's `words`.
#[derive(Clone, Copy, Default)]
struct Words(usize, usize);

/// One row of a table. The figures that its `timing` gives are read only when they are shown.
#[derive(Clone, Copy, Default)]
pub(crate) struct Row<'a> {
    name: Words,
    /// A position in `Profile::sections`.
    pub section: Option<usize>,
    pub measure: Option<Measure>,
    pub key: Option<&'a Key>,
    /// An earlier row, which makes the table a tree.
    pub parent: Option<usize>,
    pub timing: Option<&'a Timing>,
    /// If not all rows fit, those with the greatest weights are shown.
    pub weight: f64,
    tags: u16,
    first_cell: usize,
}

impl Row<'_> {
    pub fn has(&self, tag: Tag) -> bool {
        self.tags & 1 << tag as u16 != 0
    }

    pub fn is_estimate(&self, figure: &Figure) -> bool {
        match figure.estimated {
            Estimated::Never => false,
            Estimated::IfSampled => self.has(Tag::Sampled),
            Estimated::LikeSelfTime => self.has(Tag::SelfEstimated),
        }
    }
}

/// A value that a row gives.
struct Cell {
    figure: &'static Figure,
    slot: usize,
    value: Result<Value<'static>, Words>,
}

/// A table. It is built by chained calls: `row` starts a row, and the calls after it describe that.
#[derive(Default)]
pub(crate) struct Table<'a> {
    title: Words,
    /// Its name in JSON. A table without one is not written there.
    pub key: &'static str,
    /// What a row is, such as `section`.
    pub noun: &'static str,
    /// How many rows text shows, unless the view says.
    pub usual_rows: usize,
    /// Whether its first rows matter most. Otherwise, its heaviest do.
    pub is_ranked: bool,
    /// Whether the page draws each row's histogram.
    pub has_histograms: bool,
    /// Whose keys its rows are, if they are keys.
    pub keys_of: Option<&'a KeyTable>,
    /// Whether there was no clock, so that a zero is no measurement.
    hides_zeros: bool,
    /// The tags of all its rows, and of those of any earlier pieces of the same table.
    pub tags: u16,
    pub columns: Vec<Column>,
    pub rows: Vec<Row<'a>>,
    cells: Vec<Cell>,
    words: String,
}

/// Building.
impl<'a> Table<'a> {
    #[inline(never)]
    fn keep(&mut self, text: &dyn Display) -> Words {
        let start = self.words.len();
        append!(self.words, "{text}");
        Words(start, self.words.len())
    }

    pub fn ranked(&mut self) -> &mut Self {
        self.is_ranked = true;
        self
    }

    #[inline(never)]
    pub fn columns(&mut self, figures: &[&'static Figure]) -> &mut Self {
        for &figure in figures {
            self.columns.push(Column { figure, slot: 0, title: None });
        }
        self
    }

    /// Adds columns only if `are_wanted`, as those that one medium has room for.
    #[inline(never)]
    pub fn columns_if(&mut self, are_wanted: bool, figures: &[&'static Figure]) -> &mut Self {
        self.columns(if are_wanted { figures } else { &[] })
    }

    /// Adds one of several columns of a figure. Slots count from 1.
    #[inline(never)]
    pub fn column_in(
        &mut self,
        slot: usize,
        figure: &'static Figure,
        title: &dyn Display,
    ) -> &mut Self {
        let title = Some(self.keep(title));
        self.columns.push(Column { figure, slot, title });
        self
    }

    #[inline(never)]
    pub fn row(&mut self, name: &dyn Display) -> &mut Self {
        let (name, first_cell) = (self.keep(name), self.cells.len());
        self.rows.push(Row { name, first_cell, ..Row::default() });
        self
    }

    /// The row that is being described.
    #[inline(never)]
    pub fn last(&mut self) -> &mut Row<'a> {
        self.rows.last_mut().expect("`row` comes first")
    }

    /// Starts the row of some calls of a section.
    #[inline(never)]
    pub fn calls_of(
        &mut self,
        name: &dyn Display,
        section: usize,
        measure: Measure,
        timing: &'a Timing,
    ) -> &mut Self {
        let row = self.row(name).last();
        (row.section, row.measure) = (Some(section), Some(measure));
        self.timed(timing)
    }

    /// Gives the row all the figures of `timing`, and the tags that qualify them.
    #[inline(never)]
    pub fn timed(&mut self, timing: &'a Timing) -> &mut Self {
        let row = self.last();
        // Calls break ties, and so order the rows where there was no clock.
        row.weight = real_ns(timing.elapsed_so_far()) + timing.calls as f64 * 1e-9;
        row.timing = Some(timing);
        self.tag(Tag::Sampled, timing.is_estimate())
            .tag(Tag::SelfEstimated, timing.is_estimate())
            .tag(Tag::Async, timing.waits())
            .tag(Tag::Open, timing.open_calls > 0)
    }

    #[inline(never)]
    pub fn tag(&mut self, tag: Tag, applies: bool) -> &mut Self {
        let bit = u16::from(applies) << tag as u16;
        self.last().tags |= bit;
        self.tags |= bit;
        self
    }

    pub fn of(&mut self, section: Option<usize>) -> &mut Self {
        self.last().section = section;
        self
    }

    pub fn under(&mut self, parent: Option<usize>) -> &mut Self {
        self.last().parent = parent;
        self
    }

    pub fn weigh(&mut self, weight: f64) -> &mut Self {
        self.last().weight = weight;
        self
    }

    #[inline(never)]
    pub fn set_in(
        &mut self,
        slot: usize,
        figure: &'static Figure,
        value: Value<'static>,
    ) -> &mut Self {
        self.cells.push(Cell { figure, slot, value: Ok(value) });
        self
    }

    #[inline(never)]
    pub fn time(&mut self, figure: &'static Figure, time: Option<Duration>) -> &mut Self {
        self.set_in(0, figure, Value::time(time))
    }

    #[inline(never)]
    pub fn real(&mut self, figure: &'static Figure, real: Option<f64>) -> &mut Self {
        self.set_in(0, figure, Value::real(real))
    }

    #[inline(never)]
    pub fn count(&mut self, figure: &'static Figure, count: u64) -> &mut Self {
        self.set_in(0, figure, Value::Whole(count.into()))
    }

    #[inline(never)]
    pub fn text(&mut self, figure: &'static Figure, text: &dyn Display) -> &mut Self {
        let value = Err(self.keep(text));
        self.cells.push(Cell { figure, slot: 0, value });
        self
    }
}

/// Reading.
impl Table<'_> {
    #[inline(never)]
    fn words(&self, Words(start, end): Words) -> &str {
        &self.words[start..end]
    }

    pub fn title(&self) -> &str {
        self.words(self.title)
    }

    pub fn name(&self, row: usize) -> &str {
        self.words(self.rows[row].name)
    }

    #[inline(never)]
    pub fn heading(&self, column: &Column) -> &str {
        match column.title {
            Some(title) => self.words(title),
            None if ptr::eq(column.figure, figure::TOTAL)
                && self.tags & 1 << Tag::Async as u16 != 0 =>
            {
                "busy"
            }
            None => column.figure.title,
        }
    }

    #[inline(never)]
    pub fn value(&self, row: usize, figure: &Figure, slot: usize) -> Value<'_> {
        let end = self.rows.get(row + 1).map_or(self.cells.len(), |next| next.first_cell);
        let given = &self.cells[self.rows[row].first_cell..end];
        match given.iter().find(|cell| ptr::eq(cell.figure, figure) && cell.slot == slot) {
            Some(cell) => cell.value.unwrap_or_else(|words| Value::Text(self.words(words))),
            None => self.rows[row].timing.map_or(Value::Blank, |timing| figure.of(timing)),
        }
    }

    /// Whether people would see no figure in it, as in a table of rates where there was no clock.
    #[inline(never)]
    pub fn is_blank(&self) -> bool {
        let is_blank = |row| self.columns.iter().all(|of| self.shown(row, of) == Value::Blank);
        (0..self.rows.len()).all(is_blank)
    }

    /// A value as people see it, which is blank where a zero would say nothing.
    #[inline(never)]
    pub fn shown(&self, row: usize, column: &Column) -> Value<'_> {
        match self.value(row, column.figure, column.slot) {
            Value::Whole(0) | Value::Real(0.0) if column.figure.hides_zero || self.hides_zeros => {
                Value::Blank
            }
            Value::Text("") => Value::Blank,
            value => value,
        }
    }
}
