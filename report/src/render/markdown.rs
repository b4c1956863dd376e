//! GitHub-flavoured Markdown.

use super::terminal::{sanitize, shorten};
use crate::{
    table::{
        Tone,
        digest::{Digest, Printer},
    },
    units::{Unit, joined},
};

/// These keep a report short enough for a pull-request comment, whatever the labels.
const WIDEST_CELL: usize = 120;
const MOST_ROWS: usize = 30;
const DEEPEST_INDENT: usize = 12;

#[derive(Default)]
pub(crate) struct Markdown(pub String);

impl Markdown {
    #[inline(never)]
    fn paragraph(&mut self, [before, text, after]: [&str; 3], rest: &str) {
        let mut paragraph = String::new();
        if !text.is_empty() {
            append!(paragraph, "{before}{}{after}", escape(text));
        }
        paragraph += &escape(rest);
        if !paragraph.is_empty() {
            let gap = if self.0.is_empty() { "" } else { "\n" };
            append!(self.0, "{gap}{}\n", paragraph.trim_end());
        }
    }

    #[inline(never)]
    fn cell(&mut self, depth: usize, text: &str) {
        // Markdown drops ordinary spaces at the start of a cell.
        let indent = "\u{2003}".repeat(depth.min(DEEPEST_INDENT));
        append!(self.0, "| {indent}{} ", escape(&shorten(&sanitize(text), WIDEST_CELL)));
    }
}

impl Printer for Markdown {
    fn heading(&mut self, title: &str, facts: &[String], _: Tone) {
        let level = if self.0.is_empty() { "### " } else { "#### " };
        self.paragraph([level, title, "\n\n"], &joined(facts, " · "));
    }

    fn statement(&mut self, stressed: &str, rest: &str, _: Tone) {
        self.paragraph(["**", stressed.trim_ascii(), "** "], rest);
    }

    fn table(&mut self, digest: &Digest) {
        self.0.push('\n');
        self.cell(0, digest.title);
        digest.columns.iter().for_each(|(heading, _)| self.cell(0, heading));
        self.0 += "|\n| :-- ";
        for (_, column) in &digest.columns {
            self.0 += if column.figure.unit == Unit::Text { "| :-- " } else { "| --: " };
        }
        for line in &digest.lines {
            self.0 += "|\n";
            self.cell(line.branches.len(), &line.name);
            line.cells.iter().for_each(|(text, _)| self.cell(0, text));
        }
        self.0 += "|\n";
    }

    fn gap(&mut self) {}

    fn most_rows(&self) -> usize {
        MOST_ROWS
    }
}

/// Escapes only what could be read as markup, so that the source stays readable.
#[inline(never)]
fn escape(text: &str) -> String {
    let text = sanitize(text.trim_matches(' '));
    let mut safe = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + letter.len_utf8()..]);
        let in_word = before.ends_with(is_plain) && after.starts_with(is_plain);
        let ends_list_marker = || {
            (after.is_empty() || after.starts_with(' '))
                && before.bytes().all(|b| b.is_ascii_digit())
        };
        let is_markup = match letter {
            '\\' | '`' | '*' | '[' | ']' | '>' | '|' | '~' | '&' | '#' | '$' => true,
            '_' => !in_word,
            '<' => !after.starts_with(|c: char| c.is_ascii_digit()),
            '-' | '+' => at == 0 && !after.starts_with(|c: char| c.is_ascii_digit()),
            '.' => before.ends_with("www") || ends_list_marker(),
            ')' => ends_list_marker(),
            ':' => after.starts_with('/'),
            _ => false,
        };
        safe.extend(is_markup.then_some('\\'));
        safe.push(letter);
        // GitHub finds mentions and references after it has parsed the escapes, so only an
        // invisible word joiner can stop it.
        if matches!(letter, '@' | '#')
            && after.starts_with(|next: char| is_plain(next) || !next.is_ascii())
        {
            safe.push('\u{2060}');
        }
    }
    safe
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric()
}
