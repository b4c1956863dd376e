//! Users' text, made safe to print and measured in a terminal's columns.

use unicode_width::UnicodeWidthStr;

/// Writes out, as Rust escapes, the characters that would move the cursor, change colours or turn
/// the text around.
pub fn sanitize(text: &str) -> String {
    escape_controls(text, false)
}

/// The same, for a place where text may have several lines.
pub(super) fn sanitize_lines(text: &str) -> String {
    escape_controls(text, true)
}

/// Whether the text is all printable ASCII, as nearly every name is.
#[inline(never)]
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'))
}

#[inline(never)]
fn escape_controls(text: &str, keeps_lines: bool) -> String {
    if is_plain(text) {
        return text.to_owned();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let turns_or_breaks = matches!(
            c,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        );
        if c.is_control() && !(keeps_lines && c == '\n') || turns_or_breaks {
            append!(safe, "{}", c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// The columns that sanitised text takes.
#[inline(never)]
pub fn width(text: &str) -> usize {
    if is_plain(text) { text.len() } else { text.width() }
}

/// Fits sanitised text into `columns` by cutting its middle, since labels often differ only at
/// one end.
pub fn shorten(text: &str, columns: usize) -> String {
    cut(text, columns, columns / 2)
}

/// Fits sanitised text into `columns` by cutting its end.
pub fn clip(text: &str, columns: usize) -> String {
    cut(text, columns, columns.saturating_sub(1))
}

#[inline(never)]
fn cut(text: &str, columns: usize, head_columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    let Some(room) = columns.checked_sub(1) else { return String::new() };
    let cuts: Vec<_> = (0..=text.len()).filter(|&at| text.is_char_boundary(at)).collect();
    let head = &text[..cuts[cuts.partition_point(|&at| width(&text[..at]) <= head_columns) - 1]];
    let tail = &text[cuts[cuts.partition_point(|&at| width(&text[at..]) > room - head_columns)]..];
    format!("{head}…{tail}")
}
