//! Lists, switches, globs, times and sizes, which a build with profiling off never reads.

use std::time::Duration;

use super::{InputError, folded, leading_number, lowercase, scale_of, without_ending};

/// The items of a comma list.
#[inline(never)]
pub fn items(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        items.push(item);
    }
    items
}

/// Whether two words differ only in the case of ASCII letters.
#[inline(never)]
pub fn is_same_word(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
}

/// The value of the choice that `text` names, in any letter case.
pub fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, InputError> {
    let chosen = choices.iter().find(|(name, _)| is_same_word(name, text));
    chosen.map(|&(_, value)| value).ok_or_else(|| {
        InputError::unknown("value", text, &Vec::from_iter(choices.iter().map(|of| of.0)))
    })
}

/// Reads `on` or `off` in any of their spellings.
pub fn parse_switch(text: &str) -> Result<bool, InputError> {
    let on = ["on", "1", "true", "yes"].map(|word| (word, true));
    let off = ["off", "0", "false", "no"].map(|word| (word, false));
    choose(text, [on, off].as_flattened())
}

/// Whether all of `label` fits `pattern`, ignoring case. `*` is any text and `?` one character.
pub fn glob_matches(pattern: &str, label: &str) -> bool {
    let (pattern, label) = (folded(pattern), folded(label));
    let (mut in_pattern, mut in_label) = (0, 0);
    // After a mismatch, only the latest star needs to take one more character. That keeps the
    // search quadratic at worst.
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
const TIME_UNITS: [(f64, &str); 6] = [
    (1e9, "s,sec,secs,second,seconds"),
    (1e6, "ms,msec,millisecond,milliseconds"),
    (1e3, "us,\u{b5}s,\u{3bc}s,usec,microsecond,microseconds"),
    (1.0, "ns,nsec,nanosecond,nanoseconds"),
    (60e9, "min,m,mins,minute,minutes"),
    (3600e9, "h,hr,hrs,hour,hours"),
];

/// Reads a time such as `5s`, `4 ms` or `1.5 min`.
pub fn parse_duration(text: &str) -> Result<Duration, InputError> {
    let text = text.trim();
    let Some((number, unit)) = leading_number(text) else {
        return Err(InputError(format!(
            "{text:?} is not a time; write one like \"5s\" or \"4 ms\""
        )));
    };
    let unit = lowercase(unit);
    if unit.is_empty() {
        return Err(InputError(format!("{text:?} has no unit; did you mean \"{text}s\"?")));
    }
    let (mut names, mut scale) = (Vec::new(), None);
    for &(ns, spellings) in &TIME_UNITS {
        for name in items(spellings) {
            names.push(name);
            scale = scale.or((name == unit).then_some(ns));
        }
    }
    let Some(scale) = scale else { return Err(InputError::unknown("unit of time", &unit, &names)) };
    match (number * scale).round() {
        ns if ns <= u64::MAX as f64 => Ok(Duration::from_nanos(ns as u64)),
        _ => Err(InputError(format!("{text:?} is too long; the most is 584 years"))),
    }
}

/// Reads a number of bytes such as `256 MB`, `1.5GiB` or `512m`.
pub fn parse_size(text: &str) -> Result<u64, InputError> {
    let refusal = |what| InputError(format!("{text:?} {what}; write one like \"256 MB\""));
    let (number, unit) = leading_number(text.trim()).ok_or_else(|| refusal("is not a size"))?;
    let unit = lowercase(unit);
    let prefix = without_ending(&unit, &["bytes", "b"]).unwrap_or(&unit);
    Ok((number * scale_of(prefix).ok_or_else(|| refusal("has an unknown unit"))?) as u64)
}
