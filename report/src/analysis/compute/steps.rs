//! Sums over steps, and within one.

use super::*;
use crate::model::{Step, StepPhase, Steps};

impl Profile {
    /// The wall time in which a step was open, summed over processes. Where that was not recorded,
    /// it is the most that it can have been.
    pub(crate) fn step_span(&self) -> Duration {
        from_ns(match self.steps.span_ns {
            0 => self.steps.total_ns.min(self.summed_wall_ns()),
            span_ns => span_ns,
        })
    }

    #[inline(never)]
    pub(super) fn summed_wall_ns(&self) -> u64 {
        let processes = self.merged.iter().flat_map(|merged| &merged.processes);
        processes.fold(0, |sum, process| process.wall_ns.saturating_add(sum)).max(self.wall_ns)
    }
}

impl Steps {
    /// Their time, less what those that are futures spent between polls.
    pub(super) fn busy_ns(&self) -> u64 {
        self.total_ns.saturating_sub(self.waiting_ns)
    }
}

/// `allotments` are those of step time.
pub fn summary<'a>(facts: &Facts<'a>, tree: &Tree, allotments: &[Allotment]) -> StepSummary<'a> {
    let (profile, steps, ns) = (facts.profile, &facts.profile.steps, from_ns);
    let (total, whole) = (ns(steps.total_ns), &allotments[tree.nodes.len()]);

    let mut members =
        facts.grouped(&|of| (of.step == StepRole::Phase).then(|| of.operation_number()));
    let in_slowest = steps.slowest.as_ref().map(Step::top_level).unwrap_or_default();
    let (mut phases, mut is_counted) = (Vec::new(), filled(false, tree.nodes.len()));
    for &members in &runs(&mut members) {
        let (section, measure) = operation(members[0].0);
        let mut allotted_ns = 0.0;
        for node in members.iter().map(|&(_, entry)| tree.node_of_entry[entry]) {
            if !std::mem::replace(&mut is_counted[node], true) {
                allotted_ns += allotments[node].inclusive;
            }
        }
        let timing = facts.timing(members, &|entry| Some(entry.repeats_path));
        let info = &profile.sections[section];
        let timed_steps = facts.steps_of(section, measure);
        let share = match measure {
            Measure::Guard => divide(allotted_ns, whole.inclusive).map(|share| share.min(1.0)),
            _ => divide(
                real_ns(timing.total),
                whole.inclusive * (timed_steps as f64 / steps.count as f64),
            ),
        };
        let in_slowest = in_slowest.get(&(&info.set, &info.label, measure));
        phases.push(PhaseRow {
            name: facts.names[section].clone(),
            section,
            measure,
            per_step: per(timing.total, timed_steps),
            elapsed_per_step: per(timing.elapsed(), timed_steps),
            share: share.unwrap_or(0.0),
            in_slowest: in_slowest.map(|&[time, waiting]| plus(time, waiting)),
            timing,
        });
    }
    sort_by_key(&mut phases, |phase| (phase.measure, phase.section));

    let other = Portion::new(rounded(whole.unexplained.sum()), total);
    let working = whole.unexplained.get(State::Computing) + whole.unexplained.get(State::Unknown);
    StepSummary {
        timing: Timing {
            calls: steps.count,
            total,
            mean: per(total, steps.count),
            min: ns(steps.histogram.min_ns()),
            max: ns(steps.histogram.max_ns()),
            histogram: steps.histogram.clone(),
            ..Timing::default()
        },
        per_second: divide(steps.count as f64 * 1e9, real_ns(profile.step_span())),
        coverage: share(ns(steps.covered_ns.min(steps.busy_ns())), ns(steps.busy_ns())),
        other,
        other_per_step: per(other.time, steps.count),
        share_of_wall: share(profile.step_span(), facts.summed_wall),
        phases,
        slowest: steps.slowest.as_ref(),
        slowest_steps: slowest::rows(facts, tree, allotments),
        other_working: rounded(working),
    }
}

impl Step {
    /// By set, label and measure: the time and the waiting time of the sections directly under it.
    #[inline(never)]
    fn top_level(&self) -> OrderedMap<(&str, &str, Measure), [Duration; 2]> {
        let mut times = OrderedMap::<_, [Duration; 2]>::default();
        for phase in self.phases.iter().filter(|phase| phase.is_top_level()) {
            let [time, waiting] = times.at((&*phase.set, &*phase.label, phase.measure()));
            add(time, from_ns(phase.total_ns));
            add(waiting, from_ns(phase.waiting_ns));
        }
        times
    }

    pub(in crate::analysis) fn named_phases(&self) -> Vec<(String, Measure, Duration, Duration)> {
        let (times, mut sections, mut rows) =
            (self.top_level(), OrderedMap::<_, ()>::default(), Vec::new());
        for &((set, label, _), _) in times.items() {
            sections.position((set, label, true));
        }
        let names = table_names(&Vec::from_iter(sections.items().iter().map(|of| of.0)));
        for &((set, label, measure), [time, waiting]) in times.items() {
            rows.push((
                names[sections.position((set, label, true))].clone(),
                measure,
                time,
                waiting,
            ));
        }
        rows
    }

    pub(in crate::analysis) fn counts_by_name(&self) -> Vec<(String, u64)> {
        let declared: Vec<_> = self.counts.iter().map(|of| (&*of.set, &*of.label, true)).collect();
        table_names(&declared)
            .into_iter()
            .zip(&self.counts)
            .map(|(name, of)| (name, of.value))
            .collect()
    }

    /// The part of this step that no section explains, by running or by being waited for.
    pub(crate) fn unexplained(&self) -> Duration {
        let phases = self.phases.iter().filter(|phase| phase.is_top_level());
        phases.fold(self.other(), |rest, phase| {
            let elsewhere_ns = if phase.attached && !phase.external { phase.total_ns } else { 0 };
            less(rest, from_ns(phase.waiting_ns.saturating_add(elsewhere_ns)))
        })
    }
}

impl StepPhase {
    fn is_top_level(&self) -> bool {
        self.depth == 0 && !self.overflow
    }

    pub(crate) fn measure(&self) -> Measure {
        if self.external { Measure::Recorded } else { Measure::Guard }
    }
}
