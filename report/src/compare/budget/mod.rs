//! Budgets such as "p95 of forward under 4 ms".

mod check;

use std::str::FromStr;

pub use check::Outcome;

use super::{number, parse_percent};
use crate::{InputError, analysis::Measure, settings::parse_duration};

const EXAMPLE: &str = "write it like \"p95 of forward under 4 ms\"";

/// Whether a figure meets a limit.
type Comparison = fn(&f64, &f64) -> bool;

/// A sign comes before any shorter one that it holds.
const COMPARISONS: [(&str, Comparison); 13] = [
    ("<=", f64::le),
    (">=", f64::ge),
    ("==", f64::eq),
    ("<", f64::lt),
    (">", f64::gt),
    ("=", f64::eq),
    (" under ", f64::lt),
    (" below ", f64::lt),
    (" over ", f64::gt),
    (" above ", f64::gt),
    (" at most ", f64::le),
    (" at least ", f64::ge),
    (" exactly ", f64::eq),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Statistic {
    Percentile(f64),
    Mean,
    Total,
    SelfTime,
    Share,
    Calls,
    Allocations,
    Count,
}

const STATISTICS: [(&str, Statistic); 12] = [
    ("p95", Statistic::Percentile(95.0)),
    ("median", Statistic::Percentile(50.0)),
    ("min", Statistic::Percentile(0.0)),
    ("max", Statistic::Percentile(100.0)),
    ("mean", Statistic::Mean),
    ("total", Statistic::Total),
    ("time", Statistic::Total),
    ("self", Statistic::SelfTime),
    ("share", Statistic::Share),
    ("calls", Statistic::Calls),
    ("allocations", Statistic::Allocations),
    ("count", Statistic::Count),
];

impl Statistic {
    fn is_amount(self) -> bool {
        matches!(self, Self::Calls | Self::Allocations | Self::Count)
    }

    fn parse_limit(self, text: &str) -> Result<f64, InputError> {
        match self {
            Self::Share if text.ends_with('%') => parse_percent(text),
            Self::Share => {
                Err(InputError(format!("{text:?} has no unit; write a share like \"30%\"")))
            }
            _ if self.is_amount() => {
                number(text).ok_or_else(|| InputError(format!("{text:?} is not a plain number")))
            }
            _ => Ok(parse_duration(text)?.as_nanos() as f64),
        }
    }
}

/// A limit on one statistic: `[device|external] STATISTIC [per step] of TARGET COMPARISON LIMIT`.
#[derive(Clone, Debug)]
pub struct Budget {
    text: String,
    measure: Option<Measure>,
    statistic: Statistic,
    is_per_step: bool,
    target: String,
    comparison: Comparison,
    limit: f64,
}

impl FromStr for Budget {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let lacks =
            |what: &str| InputError(format!("the budget {text:?} has no {what}; {EXAMPLE}"));
        let lower = text.to_ascii_lowercase();
        let of = lower.find(" of ").ok_or_else(|| lacks("\"of\""))?;
        let (rest, lower_rest) = (&text[of + 4..], &lower[of + 4..]);
        // A label may hold any of these and a limit none, so the one that ends last is meant.
        let found = COMPARISONS.iter().rev().filter_map(|&(sign, comparison)| {
            lower_rest.rfind(sign).map(|at| (at, at + sign.len(), comparison))
        });
        let (start, end, comparison) =
            found.max_by_key(|&(_, end, _)| end).ok_or_else(|| lacks("comparison and limit"))?;

        let (name, mut target) = (&lower[..of], rest[..start].trim());
        let (measure, name) = match name.split_once(' ') {
            Some(("device", name)) => (Some(Measure::Device), name),
            Some(("external", name)) => (Some(Measure::Recorded), name),
            _ => (None, name),
        };
        let per_step =
            |text: &str| text.to_ascii_lowercase().strip_suffix(" per step").map(str::len);
        let is_per_step = per_step(name).or(per_step(target)).is_some();
        let name = &name[..per_step(name).unwrap_or(name.len())];
        target = &target[..per_step(target).unwrap_or(target.len())];

        let percentile = name.strip_prefix('p').and_then(number).filter(|&rank| rank <= 100.0);
        let named = STATISTICS.iter().find(|(known, _)| *known == name).map(|&(_, of)| of);
        let statistic = (percentile.map(Statistic::Percentile).or(named)).ok_or_else(|| {
            InputError::no_such("statistic", name, STATISTICS.map(|(name, _)| name))
        })?;
        let is_sum =
            statistic.is_amount() || matches!(statistic, Statistic::Total | Statistic::SelfTime);
        if is_per_step && !is_sum {
            return Err(InputError(format!("{name} is not a sum, so it cannot be taken per step")));
        }
        let limit = statistic.parse_limit(rest[end..].trim())?;
        let target = target.trim_matches(['"', '\'', '`']).to_owned();
        Ok(Self { text, measure, statistic, is_per_step, target, comparison, limit })
    }
}

impl Budget {
    /// Reads one budget a line. A `#` at the start of a line or after a space starts a comment.
    ///
    /// # Errors
    ///
    /// For a line that is no budget, or if there is none at all.
    pub fn parse_lines(text: &str) -> Result<Vec<Self>, InputError> {
        let mut budgets = Vec::new();
        for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
            let words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let line = words.collect::<Vec<_>>().join(" ");
            if !line.is_empty() {
                budgets
                    .push(line.parse().map_err(|why| InputError(format!("line {number}: {why}")))?);
            }
        }
        if budgets.is_empty() {
            return Err(InputError(format!("there is no budget in it; {EXAMPLE}")));
        }
        Ok(budgets)
    }
}
