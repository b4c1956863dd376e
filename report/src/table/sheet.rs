//! The blocks of one part of a report, in order.

use std::fmt::{Arguments, Display};

use super::Table;
use crate::{
    View,
    analysis::Analysis,
    units::{push_text, text},
};

/// What a sheet is built for. That decides which rows and columns are worth their room, but never a
/// value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Medium {
    /// Text or Markdown: the main columns, and the rows that a view chooses.
    Print { view: View, width: usize },
    /// The HTML page: every row, and further columns.
    Page,
    /// Programs: every row, the unused ones too.
    Json,
}

/// How a sentence or a line of facts stands out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tone {
    Plain,
    /// It qualifies what came before.
    Aside,
    /// A finding of either severity.
    Note,
    Warning,
}

pub(crate) enum Block<'a> {
    /// A title, which may be empty, and then short facts.
    Heading(String, Vec<String>, Tone),
    /// A sentence that is stressed, and then the rest. Either may be empty.
    Statement(String, String, Tone),
    /// Starts the blocks about one thing, such as a device. The table's one row holds facts on it.
    Group(Table<'a>),
    EndOfGroup,
    Table(Table<'a>),
}

pub(crate) struct Sheet<'a> {
    pub medium: Medium,
    pub blocks: Vec<Block<'a>>,
    /// Whether there was no clock, so that a zero is no measurement.
    pub calls_only: bool,
}

impl<'a> Sheet<'a> {
    pub fn new(medium: Medium) -> Self {
        Self { medium, blocks: Vec::new(), calls_only: false }
    }

    /// A sheet for the tables of an analysis.
    pub fn of(analysis: &Analysis, medium: Medium) -> Self {
        Self { calls_only: analysis.summary.calls_only, ..Self::new(medium) }
    }

    pub fn view(&self) -> Option<View> {
        if let Medium::Print { view, .. } = self.medium { Some(view) } else { None }
    }

    pub fn is_print(&self) -> bool {
        self.view().is_some()
    }

    pub fn is_page(&self) -> bool {
        matches!(self.medium, Medium::Page)
    }

    pub fn is_json(&self) -> bool {
        matches!(self.medium, Medium::Json)
    }

    /// Adds a table. The other arguments are its fields of the same names.
    #[inline(never)]
    pub fn table(
        &mut self,
        title: &dyn Display,
        key: &'static str,
        noun: &'static str,
        usual_rows: usize,
    ) -> &mut Table<'a> {
        self.add(Block::Table, title, Table { key, noun, usual_rows, ..Table::default() })
    }

    /// Starts a group, and returns the table for its facts.
    #[inline(never)]
    pub fn group(&mut self, title: &dyn Display, key: &'static str) -> &mut Table<'a> {
        self.add(Block::Group, title, Table { key, ..Table::default() })
    }

    #[inline(never)]
    pub fn end_group(&mut self) {
        self.blocks.push(Block::EndOfGroup);
    }

    #[inline(never)]
    fn add(
        &mut self,
        block: fn(Table<'a>) -> Block<'a>,
        title: &dyn Display,
        mut table: Table<'a>,
    ) -> &mut Table<'a> {
        (table.title, table.hides_zeros) = (table.keep(title), self.calls_only);
        self.blocks.push(block(table));
        match self.blocks.last_mut() {
            Some(Block::Table(table) | Block::Group(table)) => table,
            _ => unreachable!("one of those was just added"),
        }
    }

    /// Starts a line of facts, which [`fact`](Self::fact) adds to.
    #[inline(never)]
    pub fn heading(&mut self, title: Arguments, tone: Tone) {
        self.blocks.push(Block::Heading(text(&title), Vec::new(), tone));
    }

    #[inline(never)]
    pub fn fact(&mut self, fact: Arguments) {
        if let Some(Block::Heading(_, facts, _)) = self.blocks.last_mut() {
            push_text(facts, &fact);
        }
    }

    #[inline(never)]
    pub fn statement(&mut self, stressed: Arguments, rest: Arguments, tone: Tone) {
        self.blocks.push(Block::Statement(text(&stressed), text(&rest), tone));
    }

    /// Adds a sentence that qualifies what came before.
    #[inline(never)]
    pub fn aside(&mut self, sentence: Arguments) {
        self.statement(format_args!(""), sentence, Tone::Aside);
    }
}
