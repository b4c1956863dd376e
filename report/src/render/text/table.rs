//! Tables that fit a width.

use super::page::{Page, Style};
use crate::render::terminal::{clip, sanitize, shorten, width};

/// Names are cut down to this before any column is dropped.
const NARROWEST_NAME: usize = 20;
/// Names are cut down to this before columns move closer together.
const ROOMY_NAME: usize = 36;
/// A remark with less room than this is left out.
const NARROWEST_REMARK: usize = 16;
/// The part of a name that deep indentation must leave.
const LEAST_LABEL: usize = 12;
const BAR_SPARE: u8 = 3;

/// A column after the first.
#[derive(Clone)]
pub(super) struct Column {
    header: String,
    is_left: bool,
    is_remark: bool,
    /// When the table is too wide, the highest goes first.
    spare: u8,
}

impl Column {
    pub fn figure(header: &str) -> Self {
        Self { header: sanitize(header), is_left: false, is_remark: false, spare: 0 }
    }

    pub fn text(header: &str) -> Self {
        Self { is_left: true, ..Self::figure(header) }
    }

    pub fn bar() -> Self {
        Self::text("").spare(BAR_SPARE)
    }

    /// A last column that takes whatever room is left.
    pub fn remark(header: &str) -> Self {
        Self { is_remark: true, ..Self::text(header) }
    }

    pub fn spare(self, spare: u8) -> Self {
        Self { spare, ..self }
    }
}

/// Text that is safe to print.
#[derive(Clone, Default)]
pub(super) struct Cell {
    guide: String,
    text: String,
    style: Style,
}

impl Cell {
    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Puts tree lines or indentation in front.
    pub fn after(self, guide: &str) -> Self {
        Self { guide: guide.to_owned(), ..self }
    }

    fn width(&self) -> usize {
        width(&self.guide) + width(&self.text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self { text: sanitize(text), ..Self::default() }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(text: Option<T>) -> Self {
        text.map(Into::into).unwrap_or_default()
    }
}

/// A title over a column of names, and further columns. A column of empty cells is left out.
pub(super) struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

/// The positions and widths of the columns that are printed, and the gap between them.
struct Layout {
    columns: Vec<(usize, usize)>,
    gap: usize,
}

impl Table {
    pub fn new(title: &str, columns: impl IntoIterator<Item = Column>) -> Self {
        let columns = [Column::text(title)].into_iter().chain(columns).collect();
        Self { columns, rows: Vec::new() }
    }

    /// Adds a row. Cells that it lacks at the end are empty.
    pub fn row(&mut self, name: impl Into<Cell>, cells: impl IntoIterator<Item = Cell>) {
        let mut row: Vec<_> = [name.into()].into_iter().chain(cells).collect();
        row.resize(self.columns.len(), Cell::default());
        self.rows.push(row);
    }

    /// Adds a row that is less important than its neighbours.
    pub fn aside(&mut self, name: impl Into<Cell>, cells: impl IntoIterator<Item = Cell>) {
        self.row(
            name.into().styled(Style::Dim),
            cells.into_iter().map(|cell| cell.styled(Style::Dim)),
        );
    }

    /// Prints the table after a blank line. Without rows, it prints nothing.
    pub fn print(&self, page: &mut Page) {
        if !self.rows.is_empty() {
            page.blank_line();
            self.print_below(page);
        }
    }

    /// Prints the table straight under what is on the page.
    pub fn print_below(&self, page: &mut Page) {
        if self.rows.is_empty() {
            return;
        }
        let layout = self.layout(page.table_width());
        let header = |column: &Column| Cell::from(&*column.header).styled(Style::Heading);
        let headers: Vec<_> = self.columns.iter().map(header).collect();
        for row in [&headers].into_iter().chain(&self.rows) {
            self.print_row(row, &layout, page);
        }
    }

    fn print_row(&self, row: &[Cell], layout: &Layout, page: &mut Page) {
        // Spaces wait for the text after them, so that no line ends in any.
        let mut spaces = 0;
        for &(position, room) in &layout.columns {
            let (cell, column) = (&row[position], &self.columns[position]);
            let guide =
                shorten(&cell.guide, room.saturating_sub(width(&cell.text).min(LEAST_LABEL)));
            let text = match column.is_remark {
                true => clip(&cell.text, room),
                false => shorten(&cell.text, room.saturating_sub(width(&guide))),
            };
            let padding = room.saturating_sub(width(&guide) + width(&text));
            let (before, after) = if column.is_left { (0, padding) } else { (padding, 0) };
            spaces += before;
            if !text.is_empty() {
                page.push(&" ".repeat(std::mem::take(&mut spaces)), Style::Plain);
                page.push(&guide, Style::Dim);
                page.push(&text, cell.style);
            } else {
                spaces += width(&guide);
            }
            spaces += after + layout.gap;
        }
        page.end_line();
    }

    fn layout(&self, room: usize) -> Layout {
        let natural = |position: usize| {
            let widest = self.rows.iter().map(|row| row[position].width()).max().unwrap_or(0);
            (widest > 0).then(|| (position, widest.max(width(&self.columns[position].header))))
        };
        let name = natural(0).map_or(0, |(_, width)| width);
        let (remarks, mut figures): (Vec<_>, Vec<_>) = (1..self.columns.len())
            .filter_map(natural)
            .partition(|&(position, _)| self.columns[position].is_remark);
        let taken = |figures: &[(usize, usize)], gap: usize| {
            figures.iter().map(|(_, width)| width + gap).sum::<usize>()
        };
        while name.min(NARROWEST_NAME) + taken(&figures, 1) > room {
            let sparest = (0..figures.len()).max_by_key(|&at| self.columns[figures[at].0].spare);
            let Some(sparest) = sparest else { break };
            // Bars side by side go together.
            let was_bar = self.columns[figures.remove(sparest).0].spare == BAR_SPARE;
            figures.retain(|&(at, _)| !was_bar || self.columns[at].spare != BAR_SPARE);
        }
        let gap = if name.min(ROOMY_NAME) + taken(&figures, 2) <= room { 2 } else { 1 };
        let left = room - taken(&figures, gap);
        let mut columns = vec![(0, name.min(left))];
        columns.extend(figures);
        let left = left.saturating_sub(name + gap);
        let remark = remarks.first().filter(|&&(_, width)| left >= width.min(NARROWEST_REMARK));
        columns.extend(remark.map(|&(position, width)| (position, width.min(left))));
        Layout { columns, gap }
    }
}
