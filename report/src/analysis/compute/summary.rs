//! Sums over a whole window, and the notes that qualify them.

use std::fmt;

use super::*;
use crate::units::{count, counted, duration, push_text};

impl Tree<'_> {
    /// The part of a node's "other" row in which it worked, on something that has no section.
    #[inline(never)]
    pub(super) fn unaccounted(&self, position: usize) -> Duration {
        let (node, unexplained) = (&self.nodes[position], &self.allotments[position].unexplained);
        let mut time = rounded(unexplained.get(State::Computing) + unexplained.get(State::Unknown));
        for child in node.children.iter().map(|&child| &self.nodes[child]) {
            match child.measure {
                Measure::Guard => {}
                Measure::Recorded => time = less(time, child.timing.total),
                // A section that launches device work is explained by that work.
                Measure::Device => time = Duration::ZERO,
            }
        }
        if node.other.is_some() { time } else { Duration::ZERO }
    }
}

impl StepSummary<'_> {
    /// The part of "other" that is work, and that `record!` does not explain.
    pub(super) fn unaccounted(&self) -> Portion {
        let recorded = self.phases.iter().filter(|phase| phase.measure == Measure::Recorded);
        let time = recorded.fold(self.other_working, |rest, phase| less(rest, phase.timing.total));
        Portion::new(time, self.timing.total)
    }
}

impl Summary {
    #[inline(never)]
    pub(super) fn new(
        facts: &Facts,
        tree: &Tree,
        steps: Option<&StepSummary>,
        rated: &[RateRow],
    ) -> Self {
        let (profile, [measured, recorded, on_devices]) = (facts.profile, facts.exclusive);
        let mut is_used = filled(false, profile.threads.len());
        let [mut overhead, mut absent, mut preempted] = [Duration::ZERO; 3];
        let (mut threads, mut steps_are_nested) = (0u64, false);
        for entry @ Entry { record, path, measure, .. } in &facts.entries {
            if !std::mem::replace(&mut is_used[record.thread], true) {
                threads = threads.saturating_add(profile.threads[record.thread].count);
            }
            steps_are_nested |= *measure == Measure::Guard
                && record.step == StepRole::Phase
                && path.parent.is_some();
            let absence = entry.absence(facts.split);
            add(&mut absent, from_ns(absence.total_ns()));
            add(&mut preempted, from_ns(absence.preempted_ns));
            add(&mut overhead, from_ns(record.figures.overhead_ns));
        }

        let (mut unaccounted, mut whole) = (Duration::ZERO, measured);
        (0..tree.nodes.len()).for_each(|node| add(&mut unaccounted, tree.unaccounted(node)));
        // Inside a section, what steps leave uncovered is in that section's "other" row already.
        if let Some(steps) = steps.filter(|_| !steps_are_nested) {
            add(&mut unaccounted, steps.unaccounted().time);
            whole = plus(
                whole,
                less(from_ns(profile.steps.busy_ns()), from_ns(profile.steps.covered_ns)),
            );
        }
        let unaccounted = Portion::new(unaccounted, whole);
        Self {
            wall: facts.wall,
            calls_only: profile.run.clock == "none",
            measured: Portion::new(measured, facts.wall),
            cpu: (facts.split != Split::Unknown).then(|| less(measured, absent)),
            preempted,
            recorded,
            on_devices,
            threads,
            unaccounted,
            verdict: Level::of(unaccounted.share),
            overhead: Portion::new(overhead, facts.summed_wall.max(measured)),
            efficiency: rates::overall_efficiency(rated),
        }
    }
}

#[inline(never)]
pub(super) fn notes(analysis: &Analysis) -> Vec<String> {
    let (profile, summary, mut notes) = (analysis.profile, &analysis.summary, Vec::new());
    let mut note = |note: fmt::Arguments| push_text(&mut notes, &note);
    if profile.is_warmup {
        note(format_args!("These figures are warm-up: the steps that PHASETIME_SKIP keeps out."));
    }
    if let Some(warmup) = profile.warmup.as_ref().filter(|warmup| warmup.has_figures()) {
        let (steps, wall) =
            (counted(warmup.steps.count, "step"), duration(from_ns(warmup.wall_ns)));
        note(format_args!("Warm-up is left out: {steps} and what came before, {wall} in all."));
    }
    match profile.split {
        _ if summary.calls_only => note(format_args!("Calls only: this platform has no clock.")),
        _ if summary.measured.time.is_zero() => {}
        Split::Unknown => note(format_args!(
            "CPU time is unknown here, so self time includes any time blocked or preempted."
        )),
        Split::CpuOnly => note(format_args!(
            "Time off the CPU is blocked or preempted: this platform does not say which."
        )),
        Split::Whole => {}
    }
    if summary.measured.share > 1.0 && summary.threads > 1 {
        let threads = counted(summary.threads, "thread");
        note(format_args!("Times are summed over {threads}, so they exceed wall time."));
    }
    let mut note_folded = |is_folded: fn(&Entry) -> bool, limit: &str, outcome: &str| {
        let (mut first, mut calls, mut more) = (None, 0u64, "");
        for entry in analysis.facts.entries.iter().filter(|entry| is_folded(entry)) {
            calls = calls.saturating_add(entry.record.figures.calls);
            if *first.get_or_insert(entry.section) != entry.section {
                more = " and others";
            }
        }
        if let Some(first) = first {
            let (calls, name) = (counted(calls, "call"), &analysis.facts.names[first]);
            note(format_args!(
                "Past the cap on {limit}, {calls} of {name}{more} were folded into {outcome}."
            ));
        }
    };
    note_folded(|entry| matches!(entry.path.key, Some(Key::Other)), "paths", "\"other keys\"");
    let overflow = "overflow rows, whose time is also in their parents' totals";
    note_folded(|entry| entry.path.overflow, "paths or depth", overflow);
    if profile.backward_steps > 0 {
        let discarded = counted(profile.backward_steps, "measurement");
        note(format_args!("The clock stepped backwards: {discarded} discarded."));
    }
    let mut throttled = Vec::new();
    for (name, _) in
        analysis.facts.names.iter().zip(&analysis.facts.is_throttled).filter(|of| *of.1)
    {
        push_text(&mut throttled, name);
    }
    if !throttled.is_empty() {
        note(format_args!(
            "Throttled as tiny and hot: {}. Their later calls count as their callers' self time.",
            crate::units::listed(&throttled, MOST_THROTTLED)
        ));
    }
    in_topic!(profile, devices.notes(analysis, &mut notes));
    notes
}

pub fn device_notes(analysis: &Analysis, notes: &mut Vec<String>) {
    let mut note = |note: fmt::Arguments| push_text(notes, &note);
    for device in &analysis.devices {
        let name = &device.name;
        let is_around_engine = device.method.ends_with("around submissions");
        if device.is_drained {
            let (lacks, when) = match is_around_engine {
                true => ("timestamps inside encoders", "around each call"),
                false => ("timestamps", "at each phase change"),
            };
            note(format_args!("{name} has no {lacks}: it was drained {when}, which stalls it."));
        }
        if is_around_engine {
            note(format_args!(
                "{name} was timed around an engine's submissions. Its busy time includes its waits \
                 for the engine, which are at most the time in gpu.submit."
            ));
        }
        if device.untimed_steps > 0 {
            let all = counted(device.steps.saturating_add(device.untimed_steps), "step");
            note(format_args!(
                "{name} was timed in {} of {all}. Its calls and totals are of those alone, and its \
                 share of wall time is an estimate for all.",
                count(device.steps)
            ));
        }
        if device.lost > 0 {
            let lost = counted(device.lost, "interval");
            note(format_args!("{name} lost {lost}, so its busy time is too low."));
        }
    }
}

const MOST_THROTTLED: usize = 20;

/// The names of the throttled functions whose time is in a section's self time, or in no section.
/// More sections would not split that time.
pub(super) fn throttled_under(analysis: &Analysis, section: Option<usize>) -> Vec<String> {
    let (facts, nodes, mut names) = (&analysis.facts, &analysis.tree.nodes, Vec::new());
    let mut is_named = filled(false, facts.names.len());
    for node in nodes.iter().filter(|node| facts.is_throttled[node.section]) {
        let mut callers = core::iter::successors(node.parent, |&at| nodes[at].parent);
        let recorded = callers.find(|&at| !facts.is_throttled[nodes[at].section]);
        if recorded.map(|at| nodes[at].section) == section
            && !std::mem::replace(&mut is_named[node.section], true)
        {
            push_text(&mut names, &facts.names[node.section]);
        }
    }
    names
}
