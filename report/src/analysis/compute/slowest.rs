//! Splits each of the slowest steps among its paths, by the rules that split all steps together.

use super::{excess::Shares, *};
use crate::model::{Figures, Path, Record, SectionInfo, Step, StepPhase};

/// `allotments` are those of all steps, over `tree`.
#[inline(never)]
pub(super) fn rows<'a>(
    facts: &Facts<'a>,
    tree: &Tree,
    allotments: &[Allotment],
) -> Vec<SlowStep<'a>> {
    let mut alone = Alone::new(facts);
    let (mut rows, mut shares) = (Vec::new(), Vec::new());
    for step in facts.profile.steps.kept() {
        alone.hold(step);
        // The step's own facts need no names, because its rows take those of the whole profile.
        let names = filled(String::new(), alone.profile.sections.len());
        let own_facts = Facts::with_names(&alone.profile, names);
        let outline = Outline::with_every_key(&own_facts);
        let own_tree = Tree::new(&own_facts, &outline);
        let own_allotments = elapsed::allot(&own_facts, &outline, true);
        rows.push(SlowStep::new(facts, step, &own_facts, &own_tree, &own_allotments));
        shares.push(Shares::new(&own_facts, &own_tree, &own_allotments));
    }
    excess::explain(facts, Shares::new(facts, tree, allotments), &shares, &mut rows);
    rows
}

/// A profile of one step alone. Its paths have the positions of the step's phases.
struct Alone<'a> {
    profile: Profile,
    /// By set and label: the section's calls in steps, and the cancelled ones.
    sections: OrderedMap<(&'a str, &'a str), [f64; 2]>,
}

impl<'a> Alone<'a> {
    fn new(facts: &Facts<'a>) -> Self {
        let (mut profile, mut sections) =
            (Profile::empty(facts.profile.topics), OrderedMap::<_, [f64; 2]>::default());
        for SectionInfo { set, label, category, .. } in &facts.profile.sections {
            sections.position((&**set, &**label));
            let category = category.clone();
            profile.sections.push(SectionInfo { category, ..SectionInfo::default() });
        }
        // An extra section stands for any that a file's steps name but its list of sections lacks.
        profile.sections.push(SectionInfo::default());
        for entry in facts.measured(Measure::Guard).filter(|entry| entry.in_step()) {
            if let Some((_, [calls, cancelled])) = sections.items_mut().get_mut(entry.section) {
                *calls += entry.record.figures.calls as f64;
                *cancelled += entry.record.figures.cancelled as f64;
            }
        }
        profile.split = facts.split;
        Self { profile, sections }
    }

    fn hold(&mut self, step: &'a Step) {
        let Profile { paths, records, steps, sections, .. } = &mut self.profile;
        (steps.count, steps.total_ns, steps.covered_ns) = (1, step.duration_ns, step.covered_ns);
        (steps.waiting_ns, steps.other_blocked_ns, steps.other_preempted_ns) =
            (step.waiting_ns, step.other_blocked_ns, step.other_preempted_ns);
        paths.clear();
        records.clear();
        // Version 1 has no self times.
        let has_self_times = step.phases.iter().any(|phase| phase.self_ns > 0);
        let mut open = Vec::new();
        for (path, phase) in step.phases.iter().enumerate() {
            open.truncate(phase.depth);
            let StepPhase { attached, overflow, external, .. } = *phase;
            let parent = open.last().copied();
            open.push(path);
            let section = self.sections.find(&(&phase.set, &phase.label));
            // A step does not say which calls were cancelled, so each is as likely as any other.
            let [calls, cancelled] = section.map_or([0.0; 2], |at| self.sections.items()[at].1);
            let figures = Figures {
                calls: phase.calls,
                cancelled: (phase.calls as f64 * divide(cancelled, calls).unwrap_or(0.0)).round()
                    as u64,
                total_ns: phase.total_ns,
                waiting_ns: phase.waiting_ns,
                self_ns: if has_self_times { phase.self_ns } else { phase.total_ns },
                self_blocked_ns: phase.self_blocked_ns,
                self_preempted_ns: phase.self_preempted_ns,
                self_off_cpu_ns: phase.self_off_cpu_ns,
                ..Figures::default()
            };
            if let Some(above) = parent.filter(|_| !(has_self_times || attached || external)) {
                let self_ns = &mut records[above].figures.self_ns;
                *self_ns = self_ns.saturating_sub(phase.total_ns);
            }
            let is_phase = parent.is_none() && !attached && !overflow;
            records.push(Record {
                path,
                thread: if attached { path + 1 } else { parent.map_or(0, |at| records[at].thread) },
                source: if external { Source::External } else { Source::Guard },
                step: if is_phase { StepRole::Phase } else { StepRole::Inside },
                figures,
                ..Record::default()
            });
            let section = section.unwrap_or(sections.len() - 1);
            paths.push(Path { parent, section, key: None, overflow });
        }
    }
}

impl<'a> SlowStep<'a> {
    /// What tells it from the other steps: `step 7`, or `step 7 of rank 1`.
    #[inline(never)]
    pub(crate) fn name(&self) -> String {
        let mut name = format!("step {}", crate::units::exact(self.step.number));
        self.process.iter().for_each(|process| append!(name, " of {process}"));
        name
    }

    /// `alone` holds the facts of the step alone, which `tree` and `allotments` were made from.
    fn new(
        facts: &Facts<'a>,
        step: &'a Step,
        alone: &Facts,
        tree: &Tree,
        allotments: &[Allotment],
    ) -> Self {
        let mut paths = Vec::with_capacity(step.phases.len());
        for (phase, path) in step.phases.iter().zip(&alone.profile.paths) {
            let known = facts.names.get(path.section);
            let mut name = known.unwrap_or(&phase.label).clone();
            phase.key.iter().for_each(|key| append!(name, " [{key}]"));
            name += if phase.overflow { " (overflow)" } else { "" };
            let (section, states) = (known.and(Some(path.section)), States::default());
            paths.push(StepPath { phase, name, section, parent: path.parent, states, share: 0.0 });
        }
        for (entry, &node) in alone.entries.iter().zip(&tree.node_of_entry) {
            let (path, figures) = (&mut paths[entry.path_position], &entry.record.figures);
            let mut times =
                ByState::of_self_time(entry.exclusive_ns, entry.absence(facts.split), facts.split);
            *times.get_mut(State::Waiting) = figures.waiting_ns as f64;
            path.states = times.known(facts.split, entry.measure);
            path.share = match entry.measure {
                Measure::Guard => share(rounded(allotments[node].inclusive), step.duration()),
                _ => share(entry.exclusive(), step.duration()),
            };
        }
        let (mut all, other) = (ByState::default(), allotments[tree.nodes.len()].own());
        allotments.iter().for_each(|allotment| all.add(&allotment.own(), 1.0));
        let processes = facts.profile.merged.as_ref().map(|merged| &merged.processes);
        Self {
            step,
            process: step.process.and_then(|at| Some(&*processes?.get(at)?.name)),
            states: all.known(facts.split, Measure::Guard),
            paths,
            other: Portion::new(rounded(other.sum()), step.duration()),
            other_states: other.known(facts.split, Measure::Guard),
            excess: None,
        }
    }
}

impl ByState {
    #[inline(never)]
    fn known(&self, split: Split, measure: Measure) -> States {
        let mut states = States::default();
        State::ALL
            .iter()
            .for_each(|&state| states.0[state as usize] = self.known_in(state, split, measure));
        states
    }

    #[inline(never)]
    fn known_in(&self, state: State, split: Split, measure: Measure) -> Option<u64> {
        state.is_known(split, measure).then(|| self.get(state).round() as u64)
    }
}
