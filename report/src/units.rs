//! Figures for people: three significant digits, in the unit that suits the value.
//!
//! The results are ASCII, so they align in any terminal and can be typed back as settings.

use std::time::Duration;

const PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];

/// Three significant digits for values from 1, and two decimals below.
fn digits(value: f64) -> String {
    let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
    format!("{value:.decimals$}")
}

fn scaled(value: f64) -> (String, &'static str) {
    let mut value = value;
    for prefix in PREFIXES {
        if value < 999.5 {
            return (digits(value), prefix);
        }
        value /= 1000.0;
    }
    (">999".to_owned(), "E")
}

/// `850 ns`, `1.25 ms`, `12.5 s`, `17.0 min`.
pub fn duration(time: Duration) -> String {
    const UNITS: [(f64, &str); 6] =
        [(1e-6, "us"), (1e-3, "ms"), (1.0, "s"), (60.0, "min"), (3600.0, "h"), (86400.0, "d")];
    const YEAR: (f64, &str) = (365.25 * 86400.0, "y");
    if time < Duration::from_micros(1) {
        return format!("{} ns", time.as_nanos());
    }
    let seconds = time.as_secs_f64();
    let (size, unit) = UNITS.into_iter().find(|(size, _)| seconds / size < 999.5).unwrap_or(YEAR);
    format!("{} {unit}", digits(seconds / size))
}

/// Exact below a billion, as `1,234,567`, and then `1.23G`.
pub fn count(count: u64) -> String {
    if count < 1_000_000_000 { exact(count) } else { amount(count as f64) }
}

/// Every digit, in groups of three.
pub fn exact(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", exact(thousands), count % 1000),
    }
}

/// `1 call`, `1,200 calls`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A number that need not be whole: `<0.01`, `0.25`, `48`, `12.5k`.
pub fn amount(value: f64) -> String {
    match scaled(value) {
        (_, "") if value.fract() == 0.0 => value.to_string(),
        _ if value < 0.005 => "<0.01".to_owned(),
        (digits, prefix) => digits + prefix,
    }
}

/// A value with a decimal prefix on its unit: `1.50 TFLOP/s`, `200 GB/s`.
pub fn quantity(value: f64, unit: &str) -> String {
    match scaled(value) {
        (_, "") => format!("{} {unit}", amount(value)),
        (digits, prefix) => format!("{digits} {prefix}{unit}"),
    }
}

/// `512 B`, `4.10 kB`.
pub fn bytes(bytes: u64) -> String {
    quantity(bytes as f64, "B")
}

/// A share of one as `<0.1%`, `42.5%` or `380%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 0.05 => "<0.1%".to_owned(),
        percent if percent < 99.95 => format!("{percent:.1}%"),
        percent if percent < 9999.5 => format!("{percent:.0}%"),
        _ => ">9999%".to_owned(),
    }
}

/// A ratio as `1.62x` or `3,820x`.
pub fn times(ratio: f64) -> String {
    if ratio.is_finite() && ratio >= 999.5 {
        return format!("{}x", exact(ratio.round() as u64));
    }
    let (digits, prefix) = scaled(ratio);
    format!("{digits}{prefix}x")
}
