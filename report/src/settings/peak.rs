//! `PHASETIME_PEAK`.

use std::str::FromStr;

use super::{InputError, leading_number, lowercase, scale_of, without_ending};
use crate::model::Peak;

const EXAMPLE: &str = "write it like \"1.5 TFLOP/s, 200 GB/s\"";
const SUGGESTED_UNITS: [&str; 7] =
    ["GFLOP/s", "TFLOP/s", "PFLOP/s", "GB/s", "TB/s", "MB/s", "GiB/s"];

/// Reads one or both rates, in either order: `1.5 TFLOP/s, 200 GB/s`, `1.5tflops 186GiB/s`.
impl FromStr for Peak {
    type Err = InputError;

    #[cfg_attr(not(feature = "render"), inline)]
    fn from_str(text: &str) -> Result<Self, InputError> {
        let separates = |c: char| c.is_whitespace() || c == ',' || c == ';';
        let mut peak = Self::default();
        let mut rest = text.trim_matches(separates);
        loop {
            let Some((number, after)) = leading_number(rest) else {
                return Err(InputError(format!("{rest:?} is not a rate; {EXAMPLE}")));
            };
            let end = after.find(|c: char| separates(c) || c.is_ascii_digit());
            let (unit, after) = after.split_at(end.unwrap_or(after.len()));
            if unit.is_empty() {
                return Err(InputError(format!("{number} has no unit; {EXAMPLE}")));
            }
            let (scale, limit) = read_unit(unit)
                .ok_or_else(|| InputError::unknown("unit", unit, &SUGGESTED_UNITS))?;
            let rate = number * scale;
            if !rate.is_normal() {
                return Err(InputError(format!("a peak must be finite and above zero; {EXAMPLE}")));
            }
            let (slot, name) = match limit {
                Limit::Flops => (&mut peak.flops_per_second, "FLOP/s"),
                Limit::Bytes => (&mut peak.bytes_per_second, "bytes/s"),
            };
            if slot.replace(rate).is_some() {
                return Err(InputError(format!("{name} is given twice; {EXAMPLE}")));
            }
            rest = after.trim_start_matches(separates);
            if rest.is_empty() {
                return Ok(peak);
            }
        }
    }
}

enum Limit {
    Flops,
    Bytes,
}

#[cfg_attr(not(feature = "render"), inline)]
fn read_unit(unit: &str) -> Option<(f64, Limit)> {
    let unit = lowercase(unit);
    let unit = without_ending(&unit, &["/second", "/sec", "/s"]).unwrap_or(&unit);
    let (prefix, limit) = match without_ending(unit, &["flops", "flop"]) {
        Some(prefix) => (prefix, Limit::Flops),
        None => (without_ending(unit, &["bytes", "byte", "bps", "b"])?, Limit::Bytes),
    };
    Some((scale_of(prefix)?, limit))
}
