//! Reads the tables of the text report by their alignment, and those of Markdown with a parser.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::ledger::{Ledger, Reading, row_name, within};

#[derive(Default)]
pub struct Report {
    tables: Vec<Table>,
    /// The facts on steps, such as `mean 4.00 ms`.
    step_facts: Vec<String>,
}

struct Table {
    /// The last heading above it.
    group: String,
    title: String,
    rows: Vec<Row>,
}

struct Row {
    depth: usize,
    name: String,
    /// Each cell's heading and text.
    cells: Vec<(String, String)>,
}

impl Report {
    /// The title of each table, and the depth and name of each of its rows.
    pub fn rows(&self) -> Vec<(&str, Vec<(usize, &str)>)> {
        let tables = self.tables.iter();
        tables
            .map(|of| (&*of.title, of.rows.iter().map(|row| (row.depth, &*row.name)).collect()))
            .collect()
    }

    pub fn enter(&self, format: &'static str, ledger: &mut Ledger) {
        for Table { group, title, rows } in &self.tables {
            let mut names = Vec::new();
            for row in rows {
                names.truncate(row.depth);
                names.push(row.name.clone());
                let Some(name) = row_name(group, title, &names) else { continue };
                for (heading, cell) in &row.cells {
                    let words =
                        ["", "bound", "grade", "fastest", "slowest", "process", "extra time in"];
                    if !words.contains(&&**heading) {
                        ledger.enter(format, &name, heading, number(cell));
                    }
                }
            }
        }
        for fact in &self.step_facts {
            match fact.split_once(' ') {
                Some((figure, value)) => ledger.enter(format, "step", figure, number(value)),
                None => ledger.enter(format, "step", "per second", number(fact)),
            }
        }
    }

    fn note_facts(&mut self, heading: &str, facts: &str) {
        if heading.ends_with(" step") || heading.ends_with(" steps") {
            self.step_facts.push(format!("calls {}", heading.split(' ').next().unwrap()));
            self.step_facts.extend(facts.split_terminator(" · ").map(String::from));
        }
    }
}

/// The values that round to a cell such as `~1.25 ms`, `<0.1%` or `12.5k/s`.
fn number(cell: &str) -> Reading {
    let text = cell.replace([',', ' ', '~', '±', '<', '>'], "");
    let (digits, unit) =
        text.split_at(text.find(|c| !matches!(c, '.' | '0'..='9')).unwrap_or(text.len()));
    let scale = match unit {
        "%" => 0.01,
        "ns" => 1.0,
        "us" => 1e3,
        "ms" => 1e6,
        "s" => 1e9,
        "min" => 60e9,
        "h" => 3600e9,
        "d" => 86400e9,
        _ => {
            let base = ["FLOP/s", "B/s", "/s", "B", "x", ""];
            let prefix = base.iter().find_map(|base| unit.strip_suffix(base)).unwrap();
            let power = ["", "k", "M", "G", "T", "P", "E"].iter().position(|&of| of == prefix);
            1000f64.powi(power.expect(cell) as i32)
        }
    };
    let value = digits.parse::<f64>().expect(cell) * scale;
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    match cell {
        _ if cell.contains('<') => 0.0..=value,
        _ if cell.contains('>') => value..=f64::INFINITY,
        _ => within(value, 0.5 * scale / 10f64.powi(decimals as i32)),
    }
}

/// The pieces of a line that are separated by two or more spaces, each with its first and last
/// column.
fn pieces(line: &str) -> Vec<(usize, usize, &str)> {
    let (mut pieces, mut column) = (Vec::new(), 0);
    for piece in line.split("  ") {
        let end = column + piece.chars().count();
        if !piece.trim().is_empty() {
            pieces.push((end - piece.trim_start().chars().count(), end, piece.trim_start()));
        }
        column = end + 2;
    }
    pieces
}

pub fn from_text(text: &str) -> Report {
    let text = text.replace(['█', '▏', '▎', '▍', '▌', '▋', '▊', '▉'], " ");
    let (mut report, mut group, mut header) = (Report::default(), "", None::<&str>);
    for line in text.lines().map(str::trim_end) {
        let depth = line.chars().position(|c| c == '└' || c == '├').map_or(0, |at| at / 2 + 1);
        let without_guides = line.replace(['│', '└', '├'], " ");
        let pieces = pieces(&without_guides);
        let is_prose = line.ends_with('.')
            || [": ", " · ", "steps take"].iter().any(|sign| line.contains(sign));
        match header {
            _ if line.is_empty() || is_prose && pieces.len() == 1 => header = None,
            // A column of remarks has no heading, and may be a ranking's only one.
            None if pieces.len() > 1 || line.starts_with("By ") || line.starts_with("Set") => {
                let (group, title) = (group.to_owned(), pieces[0].2.to_owned());
                report.tables.push(Table { group, title, rows: Vec::new() });
                header = Some(line);
                continue;
            }
            None => {}
            Some(header) => {
                let headings = self::pieces(header);
                let cell = |&(start, end, text): &(usize, usize, &str)| {
                    let above = headings[1..].iter().find(|of| of.0 == start || of.1 == end);
                    (above.map_or("", |of| of.2).to_owned(), text.to_owned())
                };
                let (name, cells) =
                    (pieces[0].2.to_owned(), pieces[1..].iter().map(cell).collect());
                report.tables.last_mut().unwrap().rows.push(Row { depth, name, cells });
                continue;
            }
        }
        let (heading, facts) = line.split_once(" · ").unwrap_or((line, ""));
        if heading.starts_with("Device ") || heading.ends_with(" by key") {
            group = heading;
        }
        if heading.starts_with(|c: char| c.is_ascii_digit()) {
            report.note_facts(heading, facts);
        }
    }
    report
}

pub fn from_markdown(markdown: &str) -> Report {
    let (mut report, mut group, mut follows_heading) = (Report::default(), String::new(), false);
    let (mut text, mut cells, mut headings) = (String::new(), Vec::new(), Vec::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. } | Tag::Paragraph | Tag::TableCell) => text.clear(),
            Event::Text(more) => text += &more,
            Event::End(TagEnd::Heading(_)) => (group, follows_heading) = (text.clone(), true),
            Event::End(TagEnd::Paragraph) if std::mem::take(&mut follows_heading) => {
                report.note_facts(&group, if text.ends_with('.') { "" } else { &text });
            }
            Event::End(TagEnd::TableCell) => cells.push(text.clone()),
            Event::End(TagEnd::TableHead) => {
                (headings, follows_heading) = (std::mem::take(&mut cells), false);
                let (group, title) = (group.clone(), headings.remove(0));
                report.tables.push(Table { group, title, rows: Vec::new() });
            }
            Event::End(TagEnd::TableRow) => {
                let name = cells.remove(0);
                let cells = headings.iter().cloned().zip(cells.drain(..));
                report.tables.last_mut().unwrap().rows.push(Row {
                    depth: name.matches('\u{2003}').count(),
                    name: name.trim_start().to_owned(),
                    cells: cells.filter(|(_, cell)| !cell.is_empty()).collect(),
                });
            }
            _ => {}
        }
    }
    report
}
