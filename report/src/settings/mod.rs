//! Reading settings as people type them. The runtime and the command share these.

#[cfg(feature = "render")]
mod filter;
mod peak;
#[cfg(feature = "render")]
mod values;
mod view;

use std::{error::Error, fmt, str};

pub use view::{Order, Part, View};
#[cfg(feature = "render")]
pub use {filter::Filter, values::*};

/// Why a setting, or a request about some profiles, was refused: one line that names the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError(pub(crate) String);

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for InputError {}

impl InputError {
    #[cfg_attr(feature = "render", inline(never))]
    #[cfg_attr(not(feature = "render"), inline)]
    fn unknown(what: &str, word: &str, choices: &[&str]) -> Self {
        Self(match nearest(word, choices) {
            Some(choice) => format!("unknown {what} {word:?}; did you mean {choice:?}?"),
            None => format!("unknown {what} {word:?}"),
        })
    }
}

#[cfg_attr(feature = "render", inline(never))]
#[cfg_attr(not(feature = "render"), inline)]
fn folded(text: &str) -> Vec<char> {
    let mut letters = Vec::new();
    text.chars().flat_map(char::to_lowercase).for_each(|letter| letters.push(letter));
    letters
}

// The standard library's versions of these three are inlined, at hundreds of bytes for each use.

/// The text with its ASCII letters in lower case.
#[cfg_attr(feature = "render", inline(never))]
#[cfg_attr(not(feature = "render"), inline)]
pub fn lowercase(text: &str) -> String {
    text.to_ascii_lowercase()
}

/// The text without the first of `endings` that it has.
#[cfg_attr(feature = "render", inline(never))]
#[cfg_attr(not(feature = "render"), inline)]
pub(crate) fn without_ending<'t>(text: &'t str, endings: &[&str]) -> Option<&'t str> {
    endings.iter().find_map(|ending| text.strip_suffix(ending))
}

/// Reads a number that is not negative and has no fraction.
#[cfg_attr(feature = "render", inline(never))]
#[cfg_attr(not(feature = "render"), inline)]
pub fn whole_number(text: &str) -> Option<u64> {
    text.parse().ok()
}

/// The choice that is fewest edits from `word`, ignoring case. `None` only without choices.
#[cfg_attr(feature = "render", inline(never))]
#[cfg_attr(not(feature = "render"), inline)]
pub fn nearest<'a>(word: &str, choices: &[&'a str]) -> Option<&'a str> {
    let word = folded(word.trim());
    let mut best = None;
    for &name in choices {
        let choice = folded(name);
        let abbreviates = word.len() >= 3 && choice.starts_with(&word);
        let edits = edit_distance(&word, &choice);
        let distance = (if abbreviates { edits.min(1) } else { edits }, edits);
        if best.is_none_or(|(least, _)| distance < least) {
            best = Some((distance, name));
        }
    }
    best.map(|(_, name)| name)
}

/// Counts the insertions, deletions, replacements and swaps of neighbours that turn one word into
/// the other.
#[cfg_attr(not(feature = "render"), inline)]
fn edit_distance(from: &[char], to: &[char]) -> usize {
    // By column: the edits for this row of the table, the one above it, and the one above that.
    let mut columns = Vec::new();
    while columns.len() <= to.len() {
        columns.push([columns.len(); 3]);
    }
    for (i, &ours) in from.iter().enumerate() {
        columns.iter_mut().for_each(|column| *column = [i + 1, column[0], column[1]]);
        for (j, &theirs) in to.iter().enumerate() {
            let ([left, diagonal, _], [_, above, _]) = (columns[j], columns[j + 1]);
            let mut edits = (diagonal + usize::from(ours != theirs)).min(above.min(left) + 1);
            if i > 0 && j > 0 && ours == to[j - 1] && theirs == from[i - 1] {
                edits = edits.min(columns[j - 1][2] + 1);
            }
            columns[j + 1][0] = edits;
        }
    }
    columns[to.len()][0]
}

/// The factor of a prefix in lower case, such as `m` for mega or `gi` for gibi.
#[cfg_attr(not(feature = "render"), inline)]
fn scale_of(prefix: &str) -> Option<f64> {
    let (prefix, base) =
        prefix.strip_suffix('i').map_or((prefix, 1000.0), |prefix| (prefix, 1024.0));
    let power = ["", "k", "m", "g", "t", "p", "e"].iter().position(|known| *known == prefix)?;
    Some((0..power).map(|_| base).product())
}

/// Splits off a number without a sign, such as `1.5`, `1,500` or `2e12`.
#[cfg_attr(not(feature = "render"), inline)]
fn leading_number(text: &str) -> Option<(f64, &str)> {
    let digits =
        |text: &str| text.bytes().take_while(|byte| b"0123456789._".contains(byte)).count();
    let mut end = digits(text);
    // A comma separates thousands only before exactly three digits. Any other may be a decimal
    // comma, which is left in the rest for the caller to refuse.
    let is_group = |rest: &str| rest.bytes().take_while(u8::is_ascii_digit).count() == 3;
    while !text.starts_with('0') && text[end..].strip_prefix(',').is_some_and(is_group) {
        end += 1 + digits(&text[end + 1..]);
    }
    if let Some(exponent) = text[end..].strip_prefix(['e', 'E']) {
        let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        if digits(unsigned) > 0 {
            end = text.len() - unsigned.len() + digits(unsigned);
        }
    }
    Some((decimal(&text[..end])?, text[end..].trim_start()))
}

/// Reads a number as `f64::from_str` does, without its 18 kB of code and tables. Past 15 digits or
/// a power of 22, the last bits may differ. Separators are skipped.
#[cfg_attr(not(feature = "render"), inline)]
fn decimal(text: &str) -> Option<f64> {
    let mut bytes = text.bytes().filter(|byte| !b"_,".contains(byte));
    let (mut digits, mut decimals, mut exponent) = (None, None, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'0'..=b'9' => {
                digits = Some(digits.unwrap_or(0.0) * 10.0 + f64::from(byte - b'0'));
                decimals = decimals.map(|decimals| decimals + 1);
            }
            b'.' if decimals.is_none() => decimals = Some(0),
            b'e' | b'E' => {
                exponent = str::from_utf8(&Vec::from_iter(&mut bytes)).ok()?.parse::<i64>().ok()?;
            }
            _ => return None,
        }
    }
    let power = exponent.saturating_sub(decimals.unwrap_or(0));
    let scale = (0..power.unsigned_abs().min(400)).fold(1.0, |scale, _| scale * 10.0);
    digits.map(|digits| if power < 0 || digits == 0.0 { digits / scale } else { digits * scale })
}

#[test]
fn decimals_read_as_the_standard_library_reads_them() {
    let texts = "0 7 1.5 .5 5. 0.1 4.35 2e12 1.5E+3 25e-3 0e999 1e999 1e-999 . e5 1.2.3 1e1.5 1e";
    for text in texts.split(' ').chain([""]) {
        assert_eq!(decimal(text), text.parse().ok(), "{text}");
    }
}
