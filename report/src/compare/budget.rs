//! Budgets such as "p95 of forward under 4 ms".

use std::{fmt, str::FromStr, time::Duration};

use super::{Refusal, number, parse_percent};
use crate::{
    CounterName, Profile, SectionName, Timing,
    analysis::{Analysis, CounterRow, Measure, SectionRow},
    model::StepRole,
    render::terminal::sanitize,
    settings::{glob_matches, parse_duration},
    units,
};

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

    fn parse_limit(self, text: &str) -> Result<f64, Refusal> {
        match self {
            Self::Share if text.ends_with('%') => parse_percent(text),
            Self::Share => {
                Err(Refusal(format!("{text:?} has no unit; write a share like \"30%\"")))
            }
            _ if self.is_amount() => {
                number(text).ok_or_else(|| Refusal(format!("{text:?} is not a plain number")))
            }
            _ => Ok(parse_duration(text)?.as_nanos() as f64),
        }
    }

    fn show(self, value: f64) -> String {
        match self {
            Self::Share => units::percent(value),
            _ if self.is_amount() && value.fract() == 0.0 => units::exact(value as u64),
            _ if self.is_amount() => units::amount(value),
            _ => units::duration(Duration::from_nanos(value.round() as u64)),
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

/// How one section, counter or the steps fared against a budget.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether the budget holds. It does not for a time that was never measured.
    pub is_met: bool,
    /// The figure: nanoseconds, a count or a share of one.
    pub value: Option<f64>,
    sentence: String,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", if self.is_met { "ok  " } else { "FAIL" }, sanitize(&self.sentence))
    }
}

impl FromStr for Budget {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let lacks = |what: &str| Refusal(format!("the budget {text:?} has no {what}; {EXAMPLE}"));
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
        let statistic = (percentile.map(Statistic::Percentile).or(named))
            .ok_or_else(|| Refusal::no_such("statistic", name, STATISTICS.map(|(name, _)| name)))?;
        let is_sum =
            statistic.is_amount() || matches!(statistic, Statistic::Total | Statistic::SelfTime);
        if is_per_step && !is_sum {
            return Err(Refusal(format!("{name} is not a sum, so it cannot be taken per step")));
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
    pub fn parse_lines(text: &str) -> Result<Vec<Self>, Refusal> {
        let mut budgets = Vec::new();
        for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
            let words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let line = words.collect::<Vec<_>>().join(" ");
            if !line.is_empty() {
                budgets.push(line.parse().map_err(|why| Refusal(format!("line {number}: {why}")))?);
            }
        }
        if budgets.is_empty() {
            return Err(Refusal(format!("there is no budget in it; {EXAMPLE}")));
        }
        Ok(budgets)
    }

    /// Holds a profile to each budget, with an outcome for everything that a target names.
    ///
    /// # Errors
    ///
    /// If a target names nothing, or steps are needed and the profile has none.
    pub fn check_all(budgets: &[Self], profile: &Profile) -> Result<Vec<Outcome>, Refusal> {
        let profile = profile.or_warmup();
        let mut in_steps = profile.clone();
        in_steps.records.retain(|record| record.step != StepRole::Outside);
        in_steps.counts.retain(|count| count.in_step);
        let (whole, in_steps) = (Analysis::new(profile), Analysis::new(&in_steps));
        let mut outcomes = Vec::new();
        for budget in budgets {
            let steps = profile.steps.count;
            if budget.is_per_step && steps == 0 {
                return Err(Refusal(format!("{:?} needs steps, and there are none", budget.text)));
            }
            // Without the counting allocator, every section would pass with zero.
            let allocates = || profile.records.iter().any(|record| record.figures.allocations > 0);
            if budget.statistic == Statistic::Allocations && !allocates() {
                let cause = "no section has any; is the counting allocator installed?";
                return Err(Refusal(format!("{:?} needs allocations, and {cause}", budget.text)));
            }
            let is_of_steps =
                budget.is_per_step || budget.statistic == Statistic::Share && steps > 0;
            for (name, value) in budget.figures(if is_of_steps { &in_steps } else { &whole })? {
                let divisor = if budget.is_per_step { steps as f64 } else { 1.0 };
                outcomes.push(budget.outcome(&name, value.map(|value| value / divisor)));
            }
        }
        Ok(outcomes)
    }

    fn outcome(&self, name: &str, value: Option<f64>) -> Outcome {
        let figure = value.map_or("was not measured".to_owned(), |value| {
            format!("is {}", self.statistic.show(value))
        });
        Outcome {
            is_met: value.is_some_and(|value| (self.comparison)(&value, &self.limit)),
            value,
            sentence: format!("{}: {name} {figure}", self.text),
        }
    }

    fn figures(&self, analysis: &Analysis) -> Result<Vec<(String, Option<f64>)>, Refusal> {
        let target = &self.target;
        if self.statistic == Statistic::Count {
            let counters = &analysis.counters;
            let exact =
                |row: &&CounterRow| CounterName::names(target, &row.info.set, &row.info.label);
            let rows = chosen(counters, exact, |row| glob_matches(target, &row.info.label));
            if rows.is_empty() {
                return Err(Refusal::no_such(
                    "counter",
                    target,
                    counters.iter().map(|of| &*of.name),
                ));
            }
            return Ok(rows.iter().map(|row| (row.name.clone(), Some(row.value as f64))).collect());
        }

        let sections = &analysis.sections;
        let exact = |row: &&SectionRow| SectionName::names(target, &row.info.set, &row.info.label);
        let mut rows = chosen(sections, exact, |row| glob_matches(target, &row.info.label));
        if rows.is_empty() && ["step", "steps"].iter().any(|name| target.eq_ignore_ascii_case(name))
        {
            let timing = analysis.steps.as_ref().map(|steps| steps.timing.clone());
            return Ok(vec![("step".into(), self.figure(&timing.unwrap_or_default(), analysis))]);
        }
        if rows.is_empty() {
            let names = sections.iter().map(|row| &*row.name).chain(["step"]);
            return Err(Refusal::no_such("section", target, names));
        }
        // A glob speaks of the sections that ran, unless none did.
        let ran = |row: &&SectionRow| row.stats.calls > 0 || row.stats.external.calls > 0;
        if !self.statistic.is_amount() && rows.iter().any(ran) {
            rows.retain(ran);
        }
        let figure = |row: &SectionRow| {
            let stats = &row.stats;
            let (timing, mark) = match self.measure {
                Some(Measure::Device) => (&stats.device, Measure::Device.mark()),
                None if !stats.guard.is_empty() || stats.external.is_empty() => (&stats.guard, ""),
                _ => (&stats.external, Measure::Recorded.mark()),
            };
            (format!("{}{mark}", row.name), self.figure(timing, analysis))
        };
        Ok(rows.into_iter().map(figure).collect())
    }

    fn figure(&self, timing: &Timing, analysis: &Analysis) -> Option<f64> {
        let profile = analysis.profile;
        let is_timed = !timing.is_empty() && !analysis.summary.calls_only;
        let ns = |time: Duration| is_timed.then_some(time.as_nanos() as f64);
        let elapsed = timing.so_far().saturating_add(timing.waiting);
        match self.statistic {
            Statistic::Percentile(_) if timing.histogram.is_empty() => None,
            Statistic::Percentile(percent) => ns(timing.percentile(percent)),
            Statistic::Mean => ns(timing.mean).filter(|_| timing.calls > timing.cancelled),
            Statistic::Total => ns(elapsed),
            Statistic::SelfTime => ns(timing.exclusive),
            Statistic::Share => {
                let whole =
                    if profile.steps.count > 0 { profile.steps.total_ns } else { profile.wall_ns };
                ns(elapsed).map(|ns| ns / whole.max(1) as f64)
            }
            Statistic::Calls | Statistic::Count => Some(timing.calls as f64),
            Statistic::Allocations => Some(timing.allocations as f64),
        }
    }
}

/// The rows that are named exactly, or if there are none, those that fit the glob.
fn chosen<T>(rows: &[T], is_named: impl Fn(&&T) -> bool, fits: impl Fn(&&T) -> bool) -> Vec<&T> {
    let named: Vec<_> = rows.iter().filter(is_named).collect();
    if named.is_empty() { rows.iter().filter(fits).collect() } else { named }
}
