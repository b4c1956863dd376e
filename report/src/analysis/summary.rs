//! The figures of a whole window, and the notes that qualify them.

use std::{collections::HashSet, fmt, time::Duration};

use super::{
    Analysis, Facts, Grade, Measure, Node, RateRow, StepSummary, Timing, Tree,
    entries::{share, sum},
    rates,
};
use crate::{
    model::{Key, StepRole},
    units,
};

/// Some time, and the part of a whole that it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Portion {
    /// The time.
    pub time: Duration,
    /// The time over the whole.
    pub share: f64,
}

impl Portion {
    /// `time` out of `whole`.
    pub fn new(time: Duration, whole: Duration) -> Self {
        Self { time, share: share(time, whole) }
    }
}

/// How much time no operation accounts for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Up to 20%.
    Low,
    /// Above 20%.
    Moderate,
    /// Above 40%.
    High,
}

impl Verdict {
    pub(super) const MODERATE: f64 = 0.2;
    pub(super) const HIGH: f64 = 0.4;

    /// The verdict on a share of one.
    pub fn of(share: f64) -> Self {
        match share {
            _ if share > Self::HIGH => Self::High,
            _ if share > Self::MODERATE => Self::Moderate,
            _ => Self::Low,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Low => "low",
            Self::Moderate => "moderate",
            Self::High => "high",
        })
    }
}

/// The figures of a whole window.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The length of the window.
    pub wall: Duration,
    /// Whether there was no clock, so that only calls and counts mean anything.
    pub calls_only: bool,
    /// Time inside sections, summed over threads, and its share of wall time.
    pub measured: Portion,
    /// The time that `record!` gave.
    pub recorded: Duration,
    /// The sum of all device intervals.
    pub on_devices: Duration,
    /// How many threads recorded anything.
    pub threads: u64,
    /// The "other" rows of the tree and of steps, out of all time in sections and steps. Time spent
    /// waiting for other threads, devices or futures, or given to `record!`, is accounted for.
    pub unaccounted: Portion,
    /// The verdict on that.
    pub verdict: Verdict,
    /// The profiler's estimated cost, out of wall time or, if that is more, measured time.
    pub overhead: Portion,
    /// The time-weighted efficiency of the sections with a roofline, and its grade.
    pub efficiency: Option<(f64, Grade)>,
}

impl Node<'_> {
    /// The part of its "other" row that is not spent waiting for work measured elsewhere.
    pub(super) fn unaccounted(&self, tree: &Tree) -> Option<Portion> {
        let children = || self.children.iter().map(|&child| &tree.nodes[child]);
        let launches = children().any(|child| child.measure == Measure::Device);
        let other = self.other.filter(|_| !self.has_attached_children && !launches)?;
        // A future is not busy while its children wait, but a guard around an executor is.
        let is_future = !self.timing.waiting.is_zero();
        let explaining = children().filter(|child| !is_future || child.measure != Measure::Guard);
        let explained = sum(explaining.map(|child| outside_guards(child.measure, &child.timing)));
        Some(Portion::new(other.time.saturating_sub(explained), self.timing.so_far()))
    }
}

/// The time that some calls are known to take on the host, and that no guard's total holds.
fn outside_guards(measure: Measure, timing: &Timing) -> Duration {
    match measure {
        Measure::Guard => timing.waiting,
        Measure::Recorded => timing.total,
        Measure::Device => Duration::ZERO,
    }
}

impl Summary {
    pub(super) fn new(
        facts: &Facts,
        tree: &Tree,
        steps: Option<&StepSummary>,
        rated: &[RateRow],
    ) -> Self {
        let profile = facts.profile;
        let wall = Duration::from_nanos(profile.wall_ns);
        let measured = facts.exclusive(Measure::Guard);

        // Inside a section, what steps leave uncovered is in that section's "other" row already.
        let steps_are_nested = facts
            .measured(Measure::Guard)
            .any(|entry| entry.record.step == StepRole::Phase && entry.path.parent.is_some());
        let steps = steps.filter(|_| !steps_are_nested);
        let in_steps = steps.map(|steps| steps.unaccounted().time);
        let in_parents = tree.nodes.iter().filter_map(|node| Some(node.unaccounted(tree)?.time));
        let unaccounted = Portion::new(
            sum(in_parents.chain(in_steps)),
            sum(steps.map(|steps| steps.other.time).into_iter().chain([measured])),
        );

        let threads: HashSet<_> = facts.entries.iter().map(|entry| entry.record.thread).collect();
        let overheads = facts.entries.iter().map(|entry| entry.record.figures.overhead_ns);
        Self {
            wall,
            calls_only: profile.run.clock == "none",
            measured: Portion::new(measured, wall),
            recorded: facts.exclusive(Measure::Recorded),
            on_devices: facts.exclusive(Measure::Device),
            threads: threads
                .iter()
                .fold(0, |sum, &at| profile.threads[at].count.saturating_add(sum)),
            unaccounted,
            verdict: Verdict::of(unaccounted.share),
            overhead: Portion::new(sum(overheads.map(Duration::from_nanos)), wall.max(measured)),
            efficiency: rates::overall_efficiency(rated).map(|mean| (mean, Grade::of(mean))),
        }
    }
}

impl StepSummary<'_> {
    /// The part of "other" that neither waiting futures nor `record!` explain.
    pub(super) fn unaccounted(&self) -> Portion {
        let explained =
            sum(self.phases.iter().map(|phase| outside_guards(phase.measure, &phase.timing)));
        Portion::new(self.other.time.saturating_sub(explained), self.timing.total)
    }
}

pub(super) fn notes(analysis: &Analysis) -> Vec<String> {
    let (profile, summary) = (analysis.profile, &analysis.summary);
    let mut notes = Vec::new();
    if profile.is_warmup {
        notes
            .push("These figures are warm-up: the steps that PHASETIME_SKIP keeps out.".to_owned());
    }
    if let Some(warmup) = profile.warmup.as_ref().filter(|warmup| warmup.has_figures()) {
        let steps = units::counted(warmup.steps.count, "step");
        let wall = units::duration(Duration::from_nanos(warmup.wall_ns));
        notes.push(format!("Warm-up is left out: {steps} and what came before, {wall} in all."));
    }
    if summary.calls_only {
        notes.push("Calls only: this platform has no clock.".to_owned());
    }
    if summary.measured.share > 1.0 && summary.threads > 1 {
        let threads = units::counted(summary.threads, "thread");
        notes.push(format!("Times are summed over {threads}, so they exceed wall time."));
    }
    let folded = |is_folded: fn(&super::Entry) -> bool| {
        let entries = || analysis.facts.entries.iter().filter(|entry| is_folded(entry));
        let first = entries().next()?.path.section;
        let calls = entries().fold(0, |sum, entry| entry.record.figures.calls.saturating_add(sum));
        let more =
            if entries().any(|entry| entry.path.section != first) { " and others" } else { "" };
        Some(format!("{} of {}{more}", units::counted(calls, "call"), analysis.facts.names[first]))
    };
    if let Some(calls) = folded(|entry| entry.path.key == Some(Key::Other)) {
        notes.push(format!("Past the cap on paths, {calls} were folded into \"other keys\"."));
    }
    if let Some(calls) = folded(|entry| entry.path.overflow) {
        notes.push(format!(
            "Past the cap on paths or depth, {calls} were folded into overflow rows, whose time is \
             also in their parents' totals."
        ));
    }
    if profile.backward_steps > 0 {
        let discarded = units::counted(profile.backward_steps, "measurement");
        notes.push(format!("The clock stepped backwards: {discarded} discarded."));
    }
    for device in &analysis.devices {
        let name = &device.name;
        if device.is_drained {
            notes.push(format!(
                "{name} has no timestamps: it was drained at each phase change, which stalls it."
            ));
        }
        if device.untimed_steps > 0 {
            let all = units::counted(device.steps.saturating_add(device.untimed_steps), "step");
            notes.push(format!(
                "{name} was timed in {} of {all}. Its calls and totals are of those alone, and its \
                 share of wall time is an estimate for all.",
                units::count(device.steps)
            ));
        }
        if device.lost > 0 {
            let lost = units::counted(device.lost, "interval");
            notes.push(format!("{name} lost {lost}, so its busy time is too low."));
        }
    }
    notes
}
