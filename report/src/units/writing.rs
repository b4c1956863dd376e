//! Figures for people: three significant digits, in the unit that suits the value.
//!
//! The results are ASCII but for a margin's `±`, so they align in any terminal and can be typed
//! back as settings.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::{Unit, nanoseconds};

/// A number that prints in its unit.
#[derive(Clone, Copy, Debug)]
pub struct Measured(pub f64, pub Unit);

impl Display for Measured {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(number, unit) = *self;
        match unit {
            Unit::Time => write_time(f, number),
            Unit::Count if number >= 1e9 => amount(number).fmt(f),
            Unit::Count | Unit::Exact => exact(number as u64).fmt(f),
            Unit::Amount | Unit::Text => write_amount(f, number, "", ""),
            Unit::Bytes => write_amount(f, number, " ", "B"),
            Unit::FlopRate => write_amount(f, number, " ", "FLOP/s"),
            Unit::ByteRate => write_amount(f, number, " ", "B/s"),
            Unit::Rate => write_amount(f, number, "", "/s"),
            Unit::Percent => match number * 100.0 {
                percent if percent > 0.0 && percent < 0.05 => f.write_str("<0.1%"),
                percent if percent < 99.95 => write!(f, "{percent:.1}%"),
                percent if percent < 9999.5 => write!(f, "{percent:.0}%"),
                _ => f.write_str(">9999%"),
            },
            Unit::Margin => write!(f, "±{}", percent(number)),
            Unit::Times if number.is_finite() && number >= 999.5 => {
                write!(f, "{}x", exact(number.round() as u64))
            }
            Unit::Times => write_scaled(f, number, "", "x"),
        }
    }
}

/// Three significant digits for values from 1, and two decimals below.
#[inline(never)]
fn write_digits(f: &mut Formatter<'_>, value: f64, after: [&str; 3]) -> fmt::Result {
    let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
    write!(f, "{value:.decimals$}{}{}{}", after[0], after[1], after[2])
}

#[inline(never)]
fn write_scaled(f: &mut Formatter<'_>, mut value: f64, space: &str, unit: &str) -> fmt::Result {
    for prefix in &["", "k", "M", "G", "T", "P", "E"] {
        if value < 999.5 {
            return write_digits(f, value, [space, prefix, unit]);
        }
        value /= 1000.0;
    }
    write!(f, ">999{space}E{unit}")
}

#[inline(never)]
fn write_amount(f: &mut Formatter<'_>, value: f64, space: &str, unit: &str) -> fmt::Result {
    match value {
        _ if value < 999.5 && value.fract() == 0.0 => write!(f, "{}{space}{unit}", value as u64),
        _ if value < 0.005 => write!(f, "<0.01{space}{unit}"),
        _ => write_scaled(f, value, space, unit),
    }
}

fn write_time(f: &mut Formatter<'_>, ns: f64) -> fmt::Result {
    const UNITS: [(f64, &str); 6] =
        [(1e-6, "us"), (1e-3, "ms"), (1.0, "s"), (60.0, "min"), (3600.0, "h"), (86400.0, "d")];
    const YEAR: (f64, &str) = (365.25 * 86400.0, "y");
    if ns < 999.5 {
        return write!(f, "{} ns", ns.round() as u64);
    }
    let seconds = ns / 1e9;
    let (size, unit) = UNITS.iter().find(|(size, _)| seconds / size < 999.5).unwrap_or(&YEAR);
    write_digits(f, seconds / size, [" ", unit, ""])
}

/// See [`Unit::Time`].
#[inline(never)]
pub fn duration(time: Duration) -> Measured {
    Measured(nanoseconds(time) as f64, Unit::Time)
}

/// See [`Unit::Count`].
pub fn count(count: u64) -> Measured {
    Measured(count as f64, Unit::Count)
}

/// See [`Unit::Amount`].
pub fn amount(value: f64) -> Measured {
    Measured(value, Unit::Amount)
}

/// See [`Unit::Percent`].
pub fn percent(share: f64) -> Measured {
    Measured(share, Unit::Percent)
}

/// See [`Unit::Times`].
pub fn times(ratio: f64) -> Measured {
    Measured(ratio, Unit::Times)
}

/// Every digit, in groups of three.
pub fn exact(count: u64) -> impl Display {
    struct Grouped(u64);
    impl Display for Grouped {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            match self.0 / 1000 {
                0 => write!(f, "{}", self.0),
                thousands => write!(f, "{},{:03}", Self(thousands), self.0 % 1000),
            }
        }
    }
    Grouped(count)
}

/// `1 call`, `1,200 calls`.
pub fn counted(number: u64, noun: &str) -> impl Display {
    struct Counted<'a>(u64, &'a str);
    impl Display for Counted<'_> {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            write!(f, "{} {}{}", count(self.0), self.1, if self.0 == 1 { "" } else { "s" })
        }
    }
    Counted(number, noun)
}

/// The first `most` of some items with commas between them, and then how many more there are.
pub fn listed(items: &[String], most: usize) -> String {
    let list = joined(&items[..items.len().min(most)], ", ");
    match items.len().saturating_sub(most) {
        0 => list,
        more => format!("{list} and {} more", count(more as u64)),
    }
}

#[inline(never)]
pub(crate) fn append(text: &mut String, more: fmt::Arguments) {
    let _ = fmt::write(text, more);
}

/// Adds the digits of a number. Files are mostly numbers, and `fmt` is slow at them.
#[inline(never)]
pub(crate) fn append_whole(text: &mut String, number: u128) {
    let Ok(mut rest) = u64::try_from(number) else { return append!(*text, "{number}") };
    let mut digits = [0; u64::MAX.ilog10() as usize + 1];
    let mut first = digits.len();
    while first == digits.len() || rest > 0 {
        first -= 1;
        (digits[first], rest) = (b'0' + (rest % 10) as u8, rest / 10);
    }
    // The mask shows the compiler that each letter is one byte.
    text.extend(digits[first..].iter().map(|&digit| char::from(digit & 0x7f)));
}

/// Adds a value's text to a list.
#[inline(never)]
pub(crate) fn push_text(list: &mut Vec<String>, value: &dyn Display) {
    list.push(text(value));
}

/// Does what `to_string` does, but is compiled only once for all types.
#[inline(never)]
pub(crate) fn text(value: &dyn Display) -> String {
    let mut text = String::new();
    append!(text, "{value}");
    text
}

/// Does what `join` does, in a tenth of the machine code.
#[inline(never)]
pub(crate) fn joined(items: &[String], separator: &str) -> String {
    let mut text = String::new();
    for (at, item) in items.iter().enumerate() {
        append!(text, "{}{item}", if at == 0 { "" } else { separator });
    }
    text
}
