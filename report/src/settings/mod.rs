//! Reading settings as people type them. The runtime and the command share these.

mod filter;
mod peak;
mod view;

use std::{error::Error, fmt, time::Duration};

#[doc(hidden)]
pub use filter::Filter;
pub use view::{Order, Part, View};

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
    fn unknown<'a>(what: &str, word: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        let advice = nearest(word, choices).map(|choice| format!("; did you mean {choice:?}?"));
        Self(format!("unknown {what} {word:?}{}", advice.unwrap_or_default()))
    }
}

/// The items of a comma list.
#[doc(hidden)]
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// The value of the choice that `text` names, in any letter case.
#[doc(hidden)]
pub fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, InputError> {
    let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    chosen
        .map(|&(_, value)| value)
        .ok_or_else(|| InputError::unknown("value", text, choices.iter().map(|&(name, _)| name)))
}

/// Reads `on` or `off` in any of their spellings.
#[doc(hidden)]
pub fn parse_switch(text: &str) -> Result<bool, InputError> {
    let on = ["on", "1", "true", "yes"].map(|word| (word, true));
    let off = ["off", "0", "false", "no"].map(|word| (word, false));
    choose(text, [on, off].as_flattened())
}

fn folded(text: &str) -> Vec<char> {
    text.chars().flat_map(char::to_lowercase).collect()
}

/// The choice that is fewest edits from `word`, ignoring case. `None` only without choices.
#[doc(hidden)]
pub fn nearest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = folded(word.trim());
    choices.into_iter().min_by_key(|choice| {
        let choice = folded(choice);
        let abbreviates = word.len() >= 3 && choice.starts_with(&word);
        let edits = edit_distance(&word, &choice);
        (if abbreviates { edits.min(1) } else { edits }, edits)
    })
}

/// Insertions, deletions, replacements and swaps of neighbours.
fn edit_distance(from: &[char], to: &[char]) -> usize {
    let mut before: Vec<usize> = Vec::new();
    let mut last: Vec<usize> = (0..=to.len()).collect();
    for (i, &ours) in from.iter().enumerate() {
        let mut row = vec![i + 1];
        for (j, &theirs) in to.iter().enumerate() {
            let mut edits =
                (last[j] + usize::from(ours != theirs)).min(last[j + 1].min(row[j]) + 1);
            if i > 0 && j > 0 && ours == to[j - 1] && theirs == from[i - 1] {
                edits = edits.min(before[j - 1] + 1);
            }
            row.push(edits);
        }
        before = std::mem::replace(&mut last, row);
    }
    last[to.len()]
}

/// Whether all of `label` fits `pattern`, ignoring case. `*` is any text and `?` one character.
#[doc(hidden)]
pub fn glob_matches(pattern: &str, label: &str) -> bool {
    let (pattern, label) = (folded(pattern), folded(label));
    let (mut in_pattern, mut in_label) = (0, 0);
    // Only the latest star ever needs to take more, which keeps the search quadratic at worst.
    let mut retry = None;
    while in_label < label.len() {
        match (pattern.get(in_pattern), retry) {
            (Some('*'), _) => {
                in_pattern += 1;
                retry = Some((in_pattern, in_label + 1));
            }
            (Some(&wanted), _) if wanted == '?' || wanted == label[in_label] => {
                in_pattern += 1;
                in_label += 1;
            }
            (_, Some(next)) => {
                (in_pattern, in_label) = next;
                retry = Some((in_pattern, in_label + 1));
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|&rest| rest == '*')
}

/// Each unit's nanoseconds and spellings.
const TIME_UNITS: [(f64, &[&str]); 6] = [
    (1e9, &["s", "sec", "secs", "second", "seconds"]),
    (1e6, &["ms", "msec", "millisecond", "milliseconds"]),
    (1e3, &["us", "\u{b5}s", "\u{3bc}s", "usec", "microsecond", "microseconds"]),
    (1.0, &["ns", "nsec", "nanosecond", "nanoseconds"]),
    (60e9, &["min", "m", "mins", "minute", "minutes"]),
    (3600e9, &["h", "hr", "hrs", "hour", "hours"]),
];

/// Reads a time such as `5s`, `4 ms` or `1.5 min`.
#[doc(hidden)]
pub fn parse_duration(text: &str) -> Result<Duration, InputError> {
    let text = text.trim();
    let Some((number, unit)) = leading_number(text) else {
        return Err(InputError(format!(
            "{text:?} is not a time; write one like \"5s\" or \"4 ms\""
        )));
    };
    let unit = unit.to_lowercase();
    if unit.is_empty() {
        return Err(InputError(format!("{text:?} has no unit; did you mean \"{text}s\"?")));
    }
    let Some((scale, _)) = TIME_UNITS.iter().find(|(_, names)| names.contains(&&*unit)) else {
        let names = TIME_UNITS.iter().flat_map(|(_, names)| names.iter().copied());
        return Err(InputError::unknown("unit of time", &unit, names));
    };
    match (number * scale).round() {
        ns if ns <= u64::MAX as f64 => Ok(Duration::from_nanos(ns as u64)),
        _ => Err(InputError(format!("{text:?} is too long; the most is 584 years"))),
    }
}

/// Splits off a number without a sign, such as `1.5`, `1,500` or `2e12`.
fn leading_number(text: &str) -> Option<(f64, &str)> {
    let digits =
        |text: &str| text.bytes().take_while(|byte| b"0123456789._".contains(byte)).count();
    let mut end = digits(text);
    // Any other comma may be a decimal one, which the caller then refuses.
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
    Some((text[..end].replace(['_', ','], "").parse().ok()?, text[end..].trim_start()))
}
