//! Steps and their phases.

use std::{collections::HashMap, time::Duration};

use super::{
    Facts, Measure, Portion, Timing,
    entries::{Groups, add, divide, per, share},
    identify::table_names,
    stats::Sum,
};
use crate::model::{Step, StepPhase, StepRole};

/// The steps that ended in the window.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepSummary<'a> {
    /// Their number as `calls`, with `total`, `mean`, `min`, `max` and percentiles.
    pub timing: Timing,
    /// Steps a second of step time.
    pub per_second: Option<f64>,
    /// Wall coverage: the part of their time that sections on the stepping thread cover.
    pub coverage: f64,
    /// The rest of their time.
    pub other: Portion,
    /// That rest over the number of steps.
    pub other_per_step: Duration,
    /// Their time over the window's.
    pub share_of_wall: f64,
    /// The sections directly under a step, by measure and then in declaration order.
    pub phases: Vec<PhaseRow>,
    /// The longest step.
    pub slowest: Option<&'a Step>,
}

/// The calls of one section directly under steps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PhaseRow {
    /// The section's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// How the time was measured.
    pub measure: Measure,
    /// The statistics of those calls.
    pub timing: Timing,
    /// Their total over the number of steps.
    pub per_step: Duration,
    /// The same with the waiting of futures.
    pub elapsed_per_step: Duration,
    /// Their total over the steps'.
    pub share: f64,
    /// Their time in the slowest step, if they ran in it.
    pub in_slowest: Option<Duration>,
}

impl<'a> StepSummary<'a> {
    pub(super) fn new(facts: &Facts<'a>) -> Option<Self> {
        let (profile, ns) = (facts.profile, Duration::from_nanos);
        let steps = Some(&profile.steps).filter(|steps| steps.count > 0)?;
        let total = ns(steps.total_ns);

        let mut in_slowest = HashMap::new();
        for phase in
            steps.slowest.iter().flat_map(|step| &step.phases).filter(|phase| phase.depth == 0)
        {
            let measure = phase.measure();
            add(
                in_slowest.entry((&phase.set, &phase.label, measure)).or_default(),
                ns(phase.total_ns),
            );
        }
        let mut sums = Groups::<_, Sum>::default();
        for entry in facts.entries.iter().filter(|entry| entry.record.step == StepRole::Phase) {
            sums.at((entry.measure, entry.path.section)).add(entry, entry.repeats_path);
        }
        let row = |((measure, section), timing): ((Measure, usize), Timing)| {
            let info = &profile.sections[section];
            PhaseRow {
                name: facts.names[section].clone(),
                section,
                measure,
                per_step: per(timing.total, steps.count),
                elapsed_per_step: per(timing.elapsed(), steps.count),
                share: share(timing.total, total),
                in_slowest: in_slowest.get(&(&info.set, &info.label, measure)).copied(),
                timing,
            }
        };
        let mut phases: Vec<_> = sums.timings().map(row).collect();
        phases.sort_by_cached_key(|phase| (phase.measure, phase.section));

        let other = Portion::new(total.saturating_sub(ns(steps.covered_ns)), total);
        Some(Self {
            timing: Timing {
                calls: steps.count,
                total,
                mean: per(total, steps.count),
                min: ns(steps.histogram.min_ns()),
                max: ns(steps.histogram.max_ns()),
                histogram: steps.histogram.clone(),
                ..Timing::default()
            },
            per_second: divide(steps.count as f64, total.as_secs_f64()),
            coverage: share(total - other.time, total),
            other,
            other_per_step: per(other.time, steps.count),
            share_of_wall: share(total, ns(profile.wall_ns)),
            phases,
            slowest: steps.slowest.as_ref(),
        })
    }
}

impl Step {
    /// The name, time and waiting time of each section directly under this step, keys summed.
    pub fn breakdown(&self) -> Vec<(String, Measure, Duration, Duration)> {
        let (mut sections, mut times) =
            (Groups::<_, ()>::default(), Groups::<_, [Duration; 2]>::default());
        for phase in self.phases.iter().filter(|phase| phase.depth == 0) {
            let section = sections.position((&*phase.set, &*phase.label));
            let [time, waiting] = times.at((section, phase.measure()));
            add(time, Duration::from_nanos(phase.total_ns));
            add(waiting, Duration::from_nanos(phase.waiting_ns));
        }
        let names = table_names(sections.items.iter().map(|&(section, ())| section), |_| true);
        times
            .items
            .into_iter()
            .map(|((section, measure), [time, waiting])| {
                (names[section].clone(), measure, time, waiting)
            })
            .collect()
    }

    /// The name and value of each counter that moved in this step.
    pub fn named_counts(&self) -> Vec<(String, u64)> {
        let names =
            table_names(self.counts.iter().map(|count| (&*count.set, &*count.label)), |_| true);
        names.into_iter().zip(self.counts.iter().map(|count| count.value)).collect()
    }
}

impl StepPhase {
    fn measure(&self) -> Measure {
        if self.external { Measure::Recorded } else { Measure::Guard }
    }
}
