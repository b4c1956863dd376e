//! Holding a profile to budgets.

use std::fmt;

use super::{Budget, Statistic};
use crate::{
    CounterName, InputError, Profile, SectionName, Timing,
    analysis::{Analysis, Hotspot, Measure, arithmetic::real_ns},
    model::Quantity,
    render::terminal::sanitize,
    settings::glob_matches,
    table::figure::{ELAPSED, Estimated, Figure, MEAN, Origin, TOTAL},
    units::{self, Measured, Unit},
};

/// How one section, counter or the steps fared against a budget.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether the budget holds. It does not for a time that was never measured, or for an
    /// estimate whose margin reaches past the limit.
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

/// By section, the sum of the margins of the paths directly under it, in nanoseconds.
fn children_margins(analysis: &Analysis) -> Vec<f64> {
    let (nodes, mut margins) = (&analysis.tree.nodes, vec![0.0; analysis.sections.len()]);
    for node in nodes {
        if let Some(parent) = node.parent {
            margins[nodes[parent].section] += real_ns(node.timing.margin);
        }
    }
    margins
}

impl Budget {
    /// Holds a profile to each budget, with an outcome for everything that a target names.
    ///
    /// # Errors
    ///
    /// If a target names nothing, or a budget needs steps or allocations and there are none.
    pub fn check_all(budgets: &[Self], profile: &Profile) -> Result<Vec<Outcome>, InputError> {
        let analysis = Analysis::new(profile.or_warmup());
        let allocates = analysis.hotspots.iter().any(|row| row.timing.allocations > 0);
        let (mut outcomes, children_margins) = (Vec::new(), children_margins(&analysis));
        for budget @ Self { text, statistic, is_per_step, .. } in budgets {
            if *is_per_step && analysis.steps.is_none() {
                return Err(InputError(format!("{text:?} needs steps, and there are none")));
            }
            // Without the counting allocator, every section would pass with zero.
            if matches!(budget.sum(), Some(Quantity::Allocations | Quantity::AllocatedBytes))
                && !allocates
            {
                let cause = "no section has any; is the counting allocator installed?";
                return Err(InputError(format!("{text:?} needs allocations, and {cause}")));
            }
            outcomes.extend(match statistic {
                Statistic::Count => budget.check_counters(&analysis)?,
                _ => budget.check_sections(&analysis, &children_margins)?,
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
        let rows = chosen.into_iter().map(|at| &counters[at]);
        Ok(rows
            .map(|row| {
                self.outcome(
                    &row.name,
                    if self.is_per_step { row.per_step } else { Some(row.value as f64) },
                )
            })
            .collect())
    }

    fn check_sections(
        &self,
        analysis: &Analysis,
        children_margins: &[f64],
    ) -> Result<Vec<Outcome>, InputError> {
        let (target, sections) = (&self.target, &analysis.sections);
        let mut chosen = self.chosen(sections, |row| {
            (SectionName::names(target, &row.info.set, &row.info.label), &row.info.label)
        });
        if chosen.is_empty() && ["step", "steps"].contains(&&*target.to_lowercase()) {
            let (nothing, steps) = (Timing::default(), analysis.steps.as_ref());
            let timing = steps.map_or(&nothing, |steps| &steps.timing);
            let value = match self.statistic {
                Statistic::Share => steps.map(|_| 1.0),
                // A step has a duration and nothing else, so any other sum would pass with zero.
                _ if self
                    .sum()
                    .is_some_and(|of| !matches!(of, Quantity::Calls | Quantity::Total)) =>
                {
                    None
                }
                _ => self.value(timing, timing.calls, analysis),
            };
            return Ok(vec![self.outcome("step", value)]);
        }
        if chosen.is_empty() {
            let names = sections.iter().map(|row| &*row.name).chain(["step"]);
            return Err(InputError::no_such("section", target, names));
        }

        // Hotspots are sorted by measure. So a budget that names no measure gets the section's
        // guard time, if it has any.
        let is_meant = |measure| match self.measure {
            None => true,
            Some(Measure::Recorded) => measure != Measure::Guard,
            Some(wanted) => measure == wanted,
        };
        let mut rows: Vec<Option<&Hotspot>> = vec![None; sections.len()];
        for row in analysis.hotspots.iter().filter(|row| is_meant(row.measure)) {
            let has_run = self.timing(row).is_some_and(|timing| {
                !timing.is_empty() || self.value(timing, 1, analysis) > Some(0.0)
            });
            rows[row.section] = rows[row.section].or(has_run.then_some(row));
        }
        // A limit on time applies only to the chosen sections that ran. If none did, all are kept,
        // and fail as not measured.
        if self.statistic.is_time_or_share() && chosen.iter().any(|&at| rows[at].is_some()) {
            chosen.retain(|&at| rows[at].is_some());
        }
        Ok(chosen
            .into_iter()
            .map(|at| {
                self.check_section(&sections[at].name, rows[at], children_margins[at], analysis)
            })
            .collect())
    }

    fn check_section(
        &self,
        name: &str,
        row: Option<&Hotspot>,
        children_margin: f64,
        analysis: &Analysis,
    ) -> Outcome {
        let Some((row, timing)) = row.and_then(|row| Some((row, self.timing(row)?))) else {
            return self.outcome(name, self.value(&Timing::default(), 1, analysis));
        };
        let value = match self.statistic {
            Statistic::Share => row.inclusive_share,
            _ if self.sum() == Some(Quantity::SelfTime) && row.measure != Measure::Guard => None,
            _ => self.value(timing, row.steps, analysis),
        };
        let mut outcome = self.outcome(&format!("{name}{}", row.measure.mark()), value);
        if let Some((value, margin)) = value.zip(self.margin(row, timing, children_margin)) {
            outcome.sentence +=
                &format!(" {}", Measured(margin / value.max(f64::MIN_POSITIVE), Unit::Margin));
            let meets = |end: f64| (self.comparison)(&end.max(0.0), &self.limit);
            if outcome.is_met && !(meets(value - margin) && meets(value + margin)) {
                outcome.is_met = false;
                outcome.sentence += ", and the limit is within that margin of sampling";
            }
        }
        // A user who limits a future's total may have meant its waiting too, so the sentence
        // mentions it.
        if self.statistic.figure().is_some_and(|of| of.key == TOTAL.key)
            && !timing.waiting.is_zero()
        {
            outcome.sentence += &format!(
                " busy; `elapsed` adds {} of waiting in all",
                units::duration(timing.waiting)
            );
        }
        if timing.omits_cancelled()
            && self.statistic.unit() == Unit::Time
            && !self.statistic.is_sum()
        {
            let cancelled = units::counted(timing.cancelled, "cancelled call");
            outcome.sentence += &format!(", without {cancelled} that this file has no time for");
        }
        outcome
    }

    /// The 95% margin of the figure, if it follows from the estimated total of a sampled section.
    fn margin(&self, row: &Hotspot, timing: &Timing, children_margin: f64) -> Option<f64> {
        let Some(figure) = self.statistic.figure() else {
            return Some(row.inclusive_share? * timing.relative_margin()).filter(|&of| of > 0.0);
        };
        let is_own_time = figure.estimated == Estimated::LikeSelfTime;
        let mut margin = real_ns(timing.margin);
        if is_own_time {
            // Any error in the estimate of a sampled child is an error in its caller's self time.
            // Those errors can all go one way, so their margins add.
            margin += children_margin;
        }
        let units = match figure.key {
            key if key == MEAN.key => timing.calls,
            key if key != ELAPSED.key && figure.estimated == Estimated::Never => return None,
            _ if self.is_per_step => row.steps,
            _ => 1,
        };
        (margin > 0.0).then(|| margin / units.max(1) as f64)
    }

    /// The quantity that the budget limits, if it is one.
    fn sum(&self) -> Option<Quantity> {
        if let Origin::Sum(quantity) = self.statistic.figure()?.origin {
            Some(quantity)
        } else {
            None
        }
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

    /// The calls of a section that the budget is about.
    fn timing<'r>(&self, row: &'r Hotspot) -> Option<&'r Timing> {
        match self.statistic {
            Statistic::Share => row.inclusive_share.map(|_| &row.timing),
            _ if self.is_per_step => row.in_steps.as_ref(),
            _ => Some(&row.timing),
        }
    }

    /// `steps` is how many steps the timing came from.
    fn value(&self, timing: &Timing, steps: u64, analysis: &Analysis) -> Option<f64> {
        let figure: &Figure = self.statistic.figure()?;
        // A call that is still open has no total, however long it has been running.
        let has_total = timing.calls > 0 || !timing.total.is_zero() || figure.key != TOTAL.key;
        let is_timed = !timing.is_empty() && !analysis.summary.calls_only && has_total;
        let value = figure.of(timing).number().filter(|_| is_timed || figure.unit != Unit::Time)?;
        Some(if self.is_per_step { value / steps as f64 } else { value })
    }

    fn outcome(&self, name: &str, value: Option<f64>) -> Outcome {
        let figure = match (value, self.statistic.unit()) {
            (None, _) => "was not measured".to_owned(),
            (Some(value), unit @ (Unit::Time | Unit::Percent)) => {
                format!("is {}", Measured(value, unit))
            }
            (Some(value), _) if value.fract() == 0.0 && value < 1e15 => {
                format!("is {}", units::exact(value as u64))
            }
            (Some(value), _) => format!("is {}", units::amount(value)),
        };
        Outcome {
            is_met: value.is_some_and(|value| (self.comparison)(&value, &self.limit)),
            value,
            sentence: format!("{}: {name} {figure}", self.text),
        }
    }
}
