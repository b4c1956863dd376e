//! GitHub-flavoured Markdown.

mod report;

pub(super) use report::report;

use super::{
    blocks::{Block, Header},
    terminal::{sanitize, shorten},
};

/// Longer cells are cut, so that no label can fill a comment.
const WIDEST_CELL: usize = 120;

pub(crate) fn lay_out(blocks: &[Block]) -> String {
    let block = |block: &Block| match block {
        Block::Heading(heading, facts) => {
            format!("### {}\n\n{}", escape(heading), escape(&facts.join(" · ")))
        }
        Block::Statement(stressed, rest) if stressed.is_empty() => escape(rest),
        Block::Statement(stressed, rest) => {
            format!("**{}** {}", escape(stressed.trim()), escape(rest))
        }
        Block::Table(headers, rows) => table(headers, rows),
    };
    let blocks: Vec<_> = blocks.iter().map(|of| format!("{}\n", block(of).trim_end())).collect();
    blocks.join("\n")
}

fn table(headers: &[Header], rows: &[Vec<String>]) -> String {
    let is_used = |&column: &usize| column == 0 || rows.iter().any(|row| !row[column].is_empty());
    let columns: Vec<_> = (0..headers.len()).filter(is_used).collect();
    let line = |cell: &dyn Fn(usize) -> String| {
        let cells: Vec<_> = columns.iter().map(|&column| cell(column)).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let mut text = line(&|column| headers[column].name().to_owned());
    text +=
        &line(&|at| if matches!(headers[at], Header::Words(_)) { ":--" } else { "--:" }.to_owned());
    for row in rows {
        text += &line(&|column| escape(&shorten(&sanitize(&row[column]), WIDEST_CELL)));
    }
    text
}

/// Escapes only what could be read as markup, so that the source stays readable.
fn escape(text: &str) -> String {
    let text = sanitize(text.trim_matches(' '));
    let mut safe = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + letter.len_utf8()..]);
        let in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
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
        // GitHub finds mentions and references after parsing, where only a joiner stops it.
        if matches!(letter, '@' | '#') && after.starts_with(char::is_alphanumeric) {
            safe.push('\u{2060}');
        }
    }
    safe
}
