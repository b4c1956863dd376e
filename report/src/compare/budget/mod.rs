//! Budgets such as "p95 of forward under 4 ms".

mod check;

use std::{fmt, str::FromStr};

pub use check::Outcome;

use super::{number, parse_percent};
use crate::{
    InputError,
    analysis::Measure,
    settings::parse_duration,
    table::figure::{self, Figure, Origin, Value},
    units::Unit,
};

const EXAMPLE: &str = "write it like \"p95 of forward under 4 ms\"";

/// Whether a figure meets a limit.
type Comparison = fn(&f64, &f64) -> bool;

/// A sign is listed before any shorter one that is part of it, so that `<=` wins over `=`.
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

/// What a budget limits.
#[derive(Clone, Copy)]
enum Statistic {
    /// A figure of some calls, exactly as the report gives it.
    Figure(Figure),
    /// What the report calls a section's `share`.
    Share,
    /// A counter's value.
    Count,
}

/// Elapsed time, for every section. The report's own figure is blank where it equals the total.
static ELAPSED: Figure =
    figure::ELAPSED.reading(|timing| Value::time(Some(timing.elapsed_so_far())));

impl Statistic {
    /// Every statistic but the percentiles, under each of its names.
    fn all() -> impl Iterator<Item = (String, Self)> {
        let figures = figure::SUMS.iter().chain([&figure::CPU, &ELAPSED]).chain(figure::LATENCIES);
        let aliases = [("median", &figure::P50), ("busy", figure::TOTAL), ("time", &ELAPSED)];
        let figures = figures.map(|figure| (figure.title, figure)).chain(aliases);
        let figures = figures.map(|(name, figure)| (name, Self::Figure(*figure)));
        figures
            .chain([("share", Self::Share), ("count", Self::Count)])
            .map(|(name, of)| (name.to_lowercase(), of))
    }

    fn named(name: &str) -> Result<Self, InputError> {
        let percentile = name.strip_prefix('p').and_then(number).filter(|&rank| rank <= 100.0);
        let percentile = percentile.map(|rank| Self::Figure(Figure::percentile("", "", rank)));
        percentile.or_else(|| Some(Self::all().find(|(known, _)| known == name)?.1)).ok_or_else(
            || {
                let names: Vec<_> = Self::all().map(|(name, _)| name).collect();
                InputError::no_such("statistic", name, names.iter().map(String::as_str))
            },
        )
    }

    fn figure(&self) -> Option<&Figure> {
        if let Self::Figure(figure) = self { Some(figure) } else { None }
    }

    fn unit(&self) -> Unit {
        match self {
            Self::Figure(figure) => figure.unit,
            Self::Share => Unit::Percent,
            Self::Count => Unit::Count,
        }
    }

    fn is_time_or_share(&self) -> bool {
        matches!(self.unit(), Unit::Time | Unit::Percent)
    }

    /// Whether it adds up over calls, and so can be taken per step.
    fn is_sum(&self) -> bool {
        match self {
            Self::Figure(of) => {
                matches!(of.origin, Origin::Sum(_))
                    || [figure::CPU.key, ELAPSED.key].contains(&of.key)
            }
            Self::Share => false,
            Self::Count => true,
        }
    }

    fn parse_limit(&self, text: &str) -> Result<f64, InputError> {
        match self.unit() {
            Unit::Percent if text.ends_with('%') => parse_percent(text),
            Unit::Percent => {
                Err(InputError(format!("{text:?} has no unit; write a share like \"30%\"")))
            }
            Unit::Time => Ok(parse_duration(text)?.as_nanos() as f64),
            _ => number(text).ok_or_else(|| InputError(format!("{text:?} is not a plain number"))),
        }
    }
}

/// A limit on one statistic: `[device|external] STATISTIC [per step] of TARGET COMPARISON LIMIT`.
#[derive(Clone)]
pub struct Budget {
    text: String,
    measure: Option<Measure>,
    statistic: Statistic,
    is_per_step: bool,
    target: String,
    comparison: Comparison,
    limit: f64,
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Budget").field(&self.text).finish()
    }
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
        // A label may contain any of these signs, but a limit cannot. So the one that ends last is
        // the comparison.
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

        let statistic = Statistic::named(name)?;
        if is_per_step && !statistic.is_sum() {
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
