//! The text being written: lines, colour and wrapping.

use crate::{
    TextOptions,
    render::terminal::{sanitize, shorten, width},
};

/// Narrower terminals get this many columns anyway.
const NARROWEST: usize = 40;
const INDENT: &str = "  ";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Style {
    #[default]
    Plain,
    Heading,
    Dim,
    Bar,
    Alert,
}

pub(super) struct Page {
    pub text: String,
    pub width: usize,
    color: bool,
    every_column: bool,
}

impl Page {
    pub fn new(options: &TextOptions) -> Self {
        let TextOptions { view, width, color } = *options;
        Self {
            text: String::new(),
            width: width.max(NARROWEST),
            color,
            every_column: view.every_column,
        }
    }

    pub fn table_width(&self) -> usize {
        if self.every_column { usize::MAX } else { self.width }
    }

    /// Appends text that is already safe.
    pub fn push(&mut self, text: &str, style: Style) {
        let code = match style {
            Style::Plain => "",
            Style::Heading => "\x1b[1m",
            Style::Dim => "\x1b[2m",
            Style::Bar => "\x1b[36m",
            Style::Alert => "\x1b[33m",
        };
        if self.color && !code.is_empty() && !text.is_empty() {
            self.text.extend([code, text, "\x1b[0m"]);
        } else {
            self.text.push_str(text);
        }
    }

    pub fn end_line(&mut self) {
        self.text.push('\n');
    }

    pub fn blank_line(&mut self) {
        if !self.text.is_empty() {
            self.end_line();
        }
    }

    /// Prints passages as one paragraph. Lines after the first are indented.
    pub fn paragraph(&mut self, passages: &[(&str, Style)]) {
        self.flow("", words(passages), " ");
    }

    /// Prints more of a paragraph, starting on a new line.
    pub fn continuation(&mut self, passages: &[(&str, Style)]) {
        self.flow(INDENT, words(passages), " ");
    }

    /// Prints a heading and then short facts, breaking lines only between them.
    pub fn facts(&mut self, heading: &str, facts: impl IntoIterator<Item = String>, style: Style) {
        let heading = (!heading.is_empty()).then(|| (heading.to_owned(), Style::Heading));
        let facts = facts.into_iter().filter(|fact| !fact.is_empty()).map(|fact| (fact, style));
        self.flow("", heading.into_iter().chain(facts), " · ");
    }

    fn flow(
        &mut self,
        margin: &str,
        pieces: impl IntoIterator<Item = (String, Style)>,
        separator: &str,
    ) {
        let mut used = None;
        for (piece, style) in pieces {
            let piece = shorten(&sanitize(&piece), self.table_width() - INDENT.len());
            let start = match used {
                None => {
                    self.text.push_str(margin);
                    margin.len()
                }
                Some(used) if used + width(separator) + width(&piece) <= self.width => {
                    self.push(separator, if separator == " " { Style::Plain } else { Style::Dim });
                    used + width(separator)
                }
                Some(_) => {
                    self.text.extend(["\n", INDENT]);
                    INDENT.len()
                }
            };
            self.push(&piece, style);
            used = Some(start + width(&piece));
        }
        if used.is_some() {
            self.end_line();
        }
    }
}

/// The pieces between which a line may break.
fn words(passages: &[(&str, Style)]) -> Vec<(String, Style)> {
    let mut pieces: Vec<(String, Style)> = Vec::new();
    for &(passage, style) in passages {
        for word in passage.split(' ').filter(|word| !word.is_empty()) {
            match pieces.last_mut() {
                Some((number, _)) if is_unit_of(number, word) => number.extend([" ", word]),
                _ => pieces.push((word.to_owned(), style)),
            }
        }
    }
    pieces
}

/// Whether a line break between these words would part a time from its unit.
fn is_unit_of(number: &str, word: &str) -> bool {
    number.ends_with(|c: char| c.is_ascii_digit())
        && ["ns", "us", "ms", "s", "min", "h"].contains(&word.trim_end_matches([',', '.', ';']))
}
