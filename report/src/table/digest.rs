//! Cuts sheets down to what a view shows, and writes their figures out. Text and Markdown both lay
//! out the result, so they cannot differ in rows, order or values.

use std::cmp::Ordering;

use super::{Block, Column, Look, Sheet, Table, Tag, Tone, Value, figure};
use crate::{
    Order, Timing, View,
    analysis::arithmetic::real_ns,
    order::{filled, sorted_positions},
    units::{self, Measured, Unit, push_text},
};

/// The rows of a table that are shown, in order.
#[derive(Default)]
pub(crate) struct Digest<'t> {
    pub title: &'t str,
    /// The columns that hold anything, each with its heading.
    pub columns: Vec<(&'t str, &'t Column)>,
    pub lines: Vec<Line>,
}

#[derive(Default)]
pub(crate) struct Line {
    /// For each level below the top down to its own, whether more siblings follow there.
    pub branches: Vec<bool>,
    pub name: String,
    /// Each cell's text, and its number or else zero.
    pub cells: Vec<(String, f64)>,
    /// Whether it is less important than its neighbours.
    pub is_aside: bool,
}

/// A format that prints digests.
pub(crate) trait Printer {
    fn heading(&mut self, title: &str, facts: &[String], tone: Tone);
    fn statement(&mut self, stressed: &str, rest: &str, tone: Tone);
    fn table(&mut self, digest: &Digest);
    /// Separates what follows from what came before.
    fn gap(&mut self);
    /// The most rows that a table gets, unless the view says.
    fn most_rows(&self) -> usize;
}

/// Prints a sheet. `remedy` says how to see the rows that are left out.
#[inline(never)]
pub(crate) fn print(sheet: &Sheet, remedy: &str, printer: &mut dyn Printer) {
    let view = sheet.view().unwrap_or_default();
    let mut follows_facts = false;
    printer.gap();
    for block in &sheet.blocks {
        match block {
            Block::Heading(title, facts, tone) => printer.heading(title, facts, *tone),
            Block::Statement(stressed, rest, tone) => printer.statement(stressed, rest, *tone),
            Block::Group(facts) => {
                printer.gap();
                printer.heading(facts.title(), &facts.facts(), Tone::Plain);
                follows_facts = true;
            }
            Block::EndOfGroup => follows_facts = false,
            Block::Table(table) if table.is_blank() => {}
            Block::Table(table) => {
                if !std::mem::take(&mut follows_facts) {
                    printer.gap();
                }
                let (digest, left_out) = table.digest(view, printer.most_rows());
                if !digest.columns.is_empty() {
                    printer.table(&digest);
                }
                if left_out > 0 {
                    printer.statement("", &more(left_out, table.noun, remedy), Tone::Aside);
                }
            }
        }
    }
}

/// Says how many things were left out, and how to see them.
#[inline(never)]
pub(crate) fn more(count: usize, noun: &str, remedy: &str) -> String {
    let plural = match noun.strip_suffix('y').filter(|stem| !stem.ends_with('e')) {
        _ if count == 1 => [noun, ""],
        Some(stem) => [stem, "ies"],
        None => [noun, "s"],
    };
    format!("… {} more {}{}: {remedy}", units::count(count as u64), plural[0], plural[1])
}

/// The order of a table's rows, and which of them are shown. `children` lists each row's children,
/// and has one more list at its end for the top level.
struct Choice {
    children: Vec<Vec<usize>>,
    is_shown: Vec<bool>,
}

impl Table<'_> {
    /// A value in words.
    #[inline(never)]
    pub fn written(&self, row: usize, column: &Column) -> String {
        let (figure, of) = (column.figure, &self.rows[row]);
        let mark = match figure.look {
            Look::Flag if of.has(Tag::Hot) => "▲ ",
            Look::Flag => return String::new(),
            _ if of.is_estimate(figure) => "~",
            _ => "",
        };
        match self.shown(row, column) {
            Value::Text(text) => text.to_owned(),
            Value::Whole(count) if figure.unit == Unit::Exact => {
                units::text(&units::exact(count as u64))
            }
            value => match value.number() {
                Some(number) => format!("{mark}{}", Measured(number, figure.unit)),
                None => String::new(),
            },
        }
    }

    /// The first row as short phrases: `mean 4.00 ms`, `50.0% of wall`.
    fn facts(&self) -> Vec<String> {
        let mut facts = Vec::new();
        for column in &self.columns {
            let (title, value) = (self.heading(column), self.written(0, column));
            match title.split(' ').next() {
                _ if value.is_empty() => {}
                _ if column.figure.unit == Unit::Rate => push_text(&mut facts, &value),
                Some("of" | "per") => push_text(&mut facts, &format_args!("{value} {title}")),
                _ => push_text(&mut facts, &format_args!("{title} {value}")),
            }
        }
        facts
    }

    /// Returns the rows to show, and how many are left out.
    fn digest(&self, view: View, most_rows: usize) -> (Digest<'_>, usize) {
        let count = self.rows.iter().filter(|row| !row.has(Tag::Other)).count();
        // It is not worth a line to say that one or two are left out.
        let usual =
            if count.saturating_sub(self.usual_rows) <= 2 { count } else { self.usual_rows };
        let limit = view.rows.unwrap_or(usual.min(most_rows));
        let mut digest = Digest { title: self.title(), ..Digest::default() };
        let choice = self.choose(view.order, limit);
        self.add_lines(&choice, self.rows.len(), &mut Vec::new(), &mut digest.lines);

        let mut is_used = filled(false, self.columns.len());
        for (at, column) in self.columns.iter().enumerate() {
            is_used[at] = digest.lines.iter().any(|line| !line.cells[at].0.is_empty());
            if is_used[at] {
                let heading =
                    if column.figure.look == Look::Flag { "" } else { self.heading(column) };
                digest.columns.push((heading, column));
            }
        }
        for line in &mut digest.lines {
            let mut is_used = is_used.iter();
            line.cells.retain(|_| is_used.next() == Some(&true));
        }
        (digest, count.saturating_sub(limit))
    }

    #[inline(never)]
    fn choose(&self, order: Option<Order>, limit: usize) -> Choice {
        let (rows, top) = (&self.rows, self.rows.len());
        let order = order.filter(|_| rows.iter().any(|row| row.timing.is_some()));
        let mut ranks = Vec::new();
        if let Some(order) = order {
            rows.iter().for_each(|row| ranks.push(row.timing.map_or(0.0, |of| order.figure(of))));
        }
        let sorted = sorted_positions(top, &|one, other| {
            let by_view = || match order {
                None => Ordering::Equal,
                Some(Order::Name) => letters(self.name(one)).cmp(letters(self.name(other))),
                Some(Order::Declared) => {
                    (rows[one].section, rows[one].key).cmp(&(rows[other].section, rows[other].key))
                }
                Some(_) => ranks[other].total_cmp(&ranks[one]),
            };
            rows[one].has(Tag::Other).cmp(&rows[other].has(Tag::Other)).then_with(by_view)
        });
        let mut choice =
            Choice { children: filled(Vec::new(), top + 1), is_shown: filled(false, top) };
        sorted.iter().for_each(|&row| choice.children[rows[row].parent.unwrap_or(top)].push(row));

        let is_flat = choice.children[top].len() == top;
        let by_importance = if limit >= top || is_flat && (self.is_ranked || order.is_some()) {
            sorted
        } else {
            // A row weighs as much as the heaviest under it, so none is shown without its parent.
            let mut weights: Vec<_> = rows.iter().map(|row| row.weight).collect();
            for (position, row) in rows.iter().enumerate().rev() {
                if let Some(parent) = row.parent {
                    weights[parent] = weights[parent].max(weights[position]);
                }
            }
            sorted_positions(top, &|one, other| weights[other].total_cmp(&weights[one]))
        };
        for &row in by_importance.iter().filter(|&&row| !rows[row].has(Tag::Other)).take(limit) {
            choice.is_shown[row] = true;
        }
        choice
    }

    /// Adds the children of a row, those under them, and the lines that make the row add up.
    fn add_lines(
        &self,
        choice: &Choice,
        parent: usize,
        branches: &mut Vec<bool>,
        lines: &mut Vec<Line>,
    ) {
        let (siblings, is_nested) = (&choice.children[parent], parent < self.rows.len());
        let (mut listed, mut hidden) = (Vec::new(), Vec::new());
        for &row in siblings {
            let is_listed = choice.is_shown[row] || self.rows[row].has(Tag::Other);
            if is_listed { listed.push(Some(row)) } else { hidden.push(row) }
        }
        let shown = siblings.iter().filter(|&&row| choice.is_shown[row]).count();
        if shown == 0 {
            return;
        }
        if !hidden.is_empty() && choice.children[self.rows.len()].len() < self.rows.len() {
            listed.insert(shown, None);
        }
        for (at, &row) in listed.iter().enumerate() {
            branches.extend(is_nested.then_some(at + 1 < listed.len()));
            lines.push(row.map_or_else(|| self.line_for_rest(&hidden), |row| self.line(row)));
            lines.last_mut().into_iter().for_each(|line| line.branches.clone_from(branches));
            row.into_iter().for_each(|row| self.add_lines(choice, row, branches, lines));
            branches.truncate(branches.len() - usize::from(is_nested));
        }
    }

    #[inline(never)]
    fn line(&self, row: usize) -> Line {
        let of = &self.rows[row];
        let (mark, star) =
            (of.measure.unwrap_or_default().mark(), if of.has(Tag::Short) { " *" } else { "" });
        let mut line = Line { name: format!("{}{mark}{star}", self.name(row)), ..Line::default() };
        line.is_aside = of.has(Tag::Other) || of.has(Tag::Unnamed);
        for column in &self.columns {
            line.cells
                .push((self.written(row, column), self.shown(row, column).number().unwrap_or(0.0)));
        }
        line
    }

    /// Stands in for some siblings, with what they add to their parent.
    #[inline(never)]
    fn line_for_rest(&self, rows: &[usize]) -> Line {
        let name = format!("… {} more", units::count(rows.len() as u64));
        let mut line = Line { name, is_aside: true, ..Line::default() };
        // Time that was measured in another way than their parent's is no part of it.
        let measure =
            self.rows[rows[0]].parent.and_then(|up| self.rows[up].measure).unwrap_or_default();
        let adds = |&&row: &&usize| {
            self.rows[row].measure == Some(measure) && !self.rows[row].has(Tag::Overflow)
        };
        for Column { figure, .. } in &self.columns {
            let mut sum = 0.0;
            if std::ptr::eq(*figure, figure::TOTAL) || std::ptr::eq(*figure, &figure::OF_PARENT) {
                sum = rows
                    .iter()
                    .filter(adds)
                    .filter_map(|&row| self.value(row, figure, 0).number())
                    .sum();
            }
            let text =
                if sum > 0.0 { units::text(&Measured(sum, figure.unit)) } else { String::new() };
            line.cells.push((text, sum));
        }
        line
    }
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().map(|byte| byte.to_ascii_lowercase())
}

impl Order {
    /// The figure by which rows are sorted, largest first.
    fn figure(self, timing: &Timing) -> f64 {
        real_ns(match self {
            Self::Total => timing.so_far(),
            Self::SelfTime => timing.exclusive,
            Self::Cpu => timing.ranked_time(),
            Self::Elapsed => timing.elapsed_so_far(),
            Self::Mean => timing.mean,
            Self::Max => timing.max,
            Self::Calls | Self::Name | Self::Declared => return timing.calls as f64,
        })
    }
}
