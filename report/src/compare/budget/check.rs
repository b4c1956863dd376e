//! Holding a profile to budgets.

use std::{fmt, time::Duration};

use super::{Budget, Statistic};
use crate::{
    CounterName, InputError, Profile, SectionName, Timing,
    analysis::{Analysis, Measure},
    compare::device_steps,
    model::StepRole,
    render::terminal::sanitize,
    settings::glob_matches,
    units,
};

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

impl Statistic {
    fn show(self, value: f64) -> String {
        match self {
            Self::Share => units::percent(value),
            _ if self.is_amount() && value.fract() == 0.0 => units::exact(value as u64),
            _ if self.is_amount() => units::amount(value),
            _ => units::duration(Duration::from_nanos(value.round() as u64)),
        }
    }
}

impl Budget {
    /// Holds a profile to each budget, with an outcome for everything that a target names.
    ///
    /// # Errors
    ///
    /// If a target names nothing, or a budget needs steps or allocations and there are none.
    pub fn check_all(budgets: &[Self], profile: &Profile) -> Result<Vec<Outcome>, InputError> {
        let profile = profile.or_warmup();
        let mut in_steps = profile.clone();
        in_steps.records.retain(|record| record.step != StepRole::Outside);
        in_steps.counts.retain(|count| count.in_step);
        let (whole, in_steps) = (Analysis::new(profile), Analysis::new(&in_steps));
        let has_steps = profile.steps.count > 0;
        let allocates = profile.records.iter().any(|record| record.figures.allocations > 0);

        let mut outcomes = Vec::new();
        for budget @ Self { text, statistic, is_per_step, .. } in budgets {
            if *is_per_step && !has_steps {
                return Err(InputError(format!("{text:?} needs steps, and there are none")));
            }
            // Without the counting allocator, every section would pass with zero.
            if *statistic == Statistic::Allocations && !allocates {
                let cause = "no section has any; is the counting allocator installed?";
                return Err(InputError(format!("{text:?} needs allocations, and {cause}")));
            }
            let is_of_steps = *is_per_step || *statistic == Statistic::Share && has_steps;
            let analysis = if is_of_steps { &in_steps } else { &whole };
            outcomes.extend(match statistic {
                Statistic::Count => budget.check_counters(analysis)?,
                _ => budget.check_sections(analysis)?,
            });
        }
        Ok(outcomes)
    }

    fn check_counters(&self, analysis: &Analysis) -> Result<Vec<Outcome>, InputError> {
        let (target, counters) = (&self.target, &analysis.counters);
        let chosen = self.chosen(counters, |row| {
            (CounterName::names(target, &row.info.set, &row.info.label), &row.info.label)
        });
        if chosen.is_empty() {
            return Err(InputError::no_such(
                "counter",
                target,
                counters.iter().map(|row| &*row.name),
            ));
        }
        let steps = analysis.profile.steps.count;
        let rows = chosen.into_iter().map(|at| &counters[at]);
        Ok(rows.map(|row| self.outcome(&row.name, Some(row.value as f64), steps)).collect())
    }

    fn check_sections(&self, analysis: &Analysis) -> Result<Vec<Outcome>, InputError> {
        let (target, sections) = (&self.target, &analysis.sections);
        let steps = analysis.profile.steps.count;
        let check = |name: &str, timing: &Timing, steps: u64| {
            self.outcome(name, self.figure(timing, steps, analysis), steps)
        };
        let mut chosen = self.chosen(sections, |row| {
            (SectionName::names(target, &row.info.set, &row.info.label), &row.info.label)
        });
        if chosen.is_empty() && ["step", "steps"].contains(&&*target.to_lowercase()) {
            let timing = analysis.steps.as_ref().map(|steps| steps.timing.clone());
            return Ok(vec![check("step", &timing.unwrap_or_default(), steps)]);
        }
        if chosen.is_empty() {
            let names = sections.iter().map(|row| &*row.name).chain(["step"]);
            return Err(InputError::no_such("section", target, names));
        }

        let timing = |at: usize| {
            let stats = &sections[at].stats;
            match self.measure {
                None if !stats.guard.is_empty() || stats.external.is_empty() => {
                    (&stats.guard, Measure::Guard)
                }
                Some(Measure::Device) => (&stats.device, Measure::Device),
                _ if stats.device.calls > 0 && stats.device == stats.external => {
                    (&stats.device, Measure::Device)
                }
                _ => (&stats.external, Measure::Recorded),
            }
        };
        // A limit on time speaks of the sections that ran, unless none did.
        let ran = |&at: &usize| !timing(at).0.is_empty();
        if !self.statistic.is_amount() && chosen.iter().any(ran) {
            chosen.retain(ran);
        }
        let device_steps = device_steps(analysis.profile);
        let outcome = |at: usize| {
            let (timing, measure) = timing(at);
            let steps = if measure == Measure::Device { device_steps[at] } else { steps };
            check(&format!("{}{}", sections[at].name, measure.mark()), timing, steps)
        };
        Ok(chosen.into_iter().map(outcome).collect())
    }

    /// The rows that the target names exactly, or if there are none, those whose label fits it.
    fn chosen<T>(&self, rows: &[T], identify: impl Fn(&T) -> (bool, &String)) -> Vec<usize> {
        let is_exact = rows.iter().any(|row| identify(row).0);
        let is_chosen = |&at: &usize| match identify(&rows[at]) {
            (is_named, _) if is_exact => is_named,
            (_, label) => glob_matches(&self.target, label),
        };
        (0..rows.len()).filter(is_chosen).collect()
    }

    /// `steps` is how many steps the timing came from.
    fn figure(&self, timing: &Timing, steps: u64, analysis: &Analysis) -> Option<f64> {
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
                let whole = match profile.steps.count {
                    0 => profile.wall_ns as f64,
                    count => profile.steps.total_ns as f64 * (steps as f64 / count as f64),
                };
                ns(elapsed).map(|ns| ns / whole.max(1.0))
            }
            Statistic::Calls | Statistic::Count => Some(timing.calls as f64),
            Statistic::Allocations => Some(timing.allocations as f64),
        }
    }

    fn outcome(&self, name: &str, value: Option<f64>, steps: u64) -> Outcome {
        let value = value.map(|value| if self.is_per_step { value / steps as f64 } else { value });
        let figure = value.map_or("was not measured".to_owned(), |value| {
            format!("is {}", self.statistic.show(value))
        });
        Outcome {
            is_met: value.is_some_and(|value| (self.comparison)(&value, &self.limit)),
            value,
            sentence: format!("{}: {name} {figure}", self.text),
        }
    }
}
