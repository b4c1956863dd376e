//! The figures of one row in one run.

use std::collections::HashMap;

use super::Basis;
use crate::{
    Timing,
    analysis::{
        Analysis, Cause, Hotspot, Measure, Node, State, Tree,
        arithmetic::{divide, real_ns},
    },
    table::figure::{self, Figure},
};

/// The kinds of a row's own time, which say why it changed.
pub(super) static KINDS: [&Figure; 5] =
    [&figure::CPU, figure::ABSENCES[0], figure::ABSENCES[1], figure::ABSENCES[2], figure::WAITING];

/// Calls shorter than this fit in a time slice, so the fastest of them was not preempted.
const BRIEF_CALL_NS: u64 = 500_000;

/// One row in one run. Times are nanoseconds for each unit of its basis.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reading {
    /// Its elapsed time, less the time that it was ready and had no core.
    pub time: f64,
    /// The time that it was ready and had no core, which is not in `time`.
    pub preempted: f64,
    /// The part of `time` that it, or a section under it, spent waiting.
    pub asleep: f64,
    /// The time that the run's other work was preempted, which can prolong that waiting.
    pub preempted_elsewhere: f64,
    /// For the run or the step, an estimate of the preemption in its time outside sections, at the
    /// rate of the time inside them.
    pub unsplit_preemption: f64,
    /// For the run or the step, the part of `total` that lies in sections.
    pub in_sections: f64,
    /// For the run or the step, the part of `asleep` that lies in the idle sections of steps.
    pub paused: f64,
    /// Calls a step under [`Basis::Step`], and otherwise calls a run.
    pub calls: f64,
    /// All its time in the run.
    pub total: f64,
    /// What `time` would be if every call took as long as the fastest one, and as the median one.
    pub landmarks: [f64; 2],
    /// The variance of the logarithm of `time` that the spread of its calls explains.
    pub variance: f64,
    pub timed_calls: u64,
    /// The 95% margin of a sampled section, as a share of `time`.
    pub margin: f64,
    /// Its figures of `KINDS`, where they are known.
    pub kinds: [Option<f64>; KINDS.len()],
    /// The time that none of its children explains. It is zero except in a section's row.
    pub own: OwnTime,
}

impl Reading {
    /// Joins the run's readings from the work inside steps and the work outside them. Each covers
    /// all of the wall time, less only its own preemption. The two may have been preempted at once,
    /// so no more is taken off than leaves room for the sections of either.
    pub fn of_both(self, other: Self, units: f64) -> Self {
        let total = (self.time - other.preempted).max(self.in_sections).max(other.in_sections);
        let sum = |of: fn(&Self) -> f64| (of(&self) + of(&other)) / units;
        Self {
            time: total / units,
            total,
            preempted: (self.time + self.preempted - total) / units,
            asleep: sum(|of| of.asleep),
            paused: sum(|of| of.paused),
            preempted_elsewhere: sum(|of| of.preempted_elsewhere),
            unsplit_preemption: self.unsplit_preemption.max(other.unsplit_preemption) / units,
            ..self
        }
    }
}

/// The time of a section that none of its children explains.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct OwnTime {
    /// On a core, or not known to be off it.
    pub working: f64,
    pub waiting: f64,
    pub preempted: f64,
    /// Its part of the time that the user waits for, as in the report's `causes`.
    pub awaited: f64,
    /// Whether someone waits for it: it is among the causes, or is a future that completes.
    pub is_foreground: bool,
    /// Whether it is in the category `idle`.
    pub is_idle: bool,
    pub has_attached_children: bool,
}

/// Some elapsed time, and the parts of it that were spent off the CPU.
#[derive(Clone, Copy, Default)]
struct Span {
    elapsed: f64,
    preempted: f64,
    asleep: f64,
}

impl Span {
    fn add(&mut self, other: Self, weight: f64) {
        self.elapsed += other.elapsed * weight;
        self.preempted += other.preempted * weight;
        self.asleep += other.asleep * weight;
    }

    /// The same proportions in another length of time.
    fn scaled_to(self, elapsed: f64) -> Self {
        let mut span = Self::default();
        span.add(self, divide(elapsed, self.elapsed).unwrap_or(0.0));
        Self { elapsed, ..span }
    }

    /// The time of a node that none of its children explains.
    fn own(node: &Node) -> Self {
        let timing = &node.timing;
        let all = real_ns(timing.exclusive) + real_ns(timing.waiting_so_far());
        let elapsed = node.other.map_or(all, |other| real_ns(other.time));
        let preempted = real_ns(timing.self_preempted).min(elapsed);
        let working = real_ns(timing.ranked_time()).min(elapsed - preempted);
        Self { elapsed, preempted, asleep: elapsed - preempted - working }
    }

    /// The time of each node, with that of its children as far as it waited for them.
    fn inclusive(tree: &Tree) -> Vec<Self> {
        let mut spans = vec![Self::default(); tree.nodes.len()];
        for (position, node) in tree.nodes.iter().enumerate().rev() {
            let (mut span, mut children) = (Self::own(node), Self::default());
            let guards = node.children.iter().filter(|&&at| tree.nodes[at].measure == node.measure);
            guards.for_each(|&at| children.add(spans[at], 1.0));
            let room = (real_ns(node.timing.elapsed_so_far()) - span.elapsed).max(0.0);
            span.add(children.scaled_to(room), 1.0);
            spans[position] = span;
        }
        spans
    }

    fn of_cause(cause: &Cause) -> Self {
        let time_in = |state| real_ns(cause.time_in(state));
        let asleep = time_in(State::Blocked) + time_in(State::OffCpu) + time_in(State::Waiting);
        Self { elapsed: real_ns(cause.time), preempted: time_in(State::Preempted), asleep }
    }
}

/// What is summed over the paths of a section.
#[derive(Clone, Copy, Default)]
struct SectionSums {
    inclusive: Span,
    own: Span,
    awaited: f64,
    /// Whether some path of it is not idle.
    is_active: bool,
    has_attached_children: bool,
}

/// Takes the readings of one run.
pub(super) struct Gauge<'a> {
    analysis: &'a Analysis<'a>,
    basis: Basis,
    sections: HashMap<(usize, Measure), SectionSums>,
    /// The sum of the causes.
    awaited: Span,
    /// The sleep in idle sections, which are no causes.
    idle: f64,
}

impl<'a> Gauge<'a> {
    pub fn new(analysis: &'a Analysis<'a>, basis: Basis) -> Self {
        let (mut sections, mut awaited) = (HashMap::<_, SectionSums>::new(), Span::default());
        let mut idle = 0.0;
        for (node, span) in analysis.tree.nodes.iter().zip(Span::inclusive(&analysis.tree)) {
            let sums = sections.entry((node.section, node.measure)).or_default();
            sums.inclusive.add(span, 1.0);
            let own = Span::own(node);
            sums.own.add(own, 1.0);
            sums.has_attached_children |= node.has_attached_children;
            match analysis.is_idle(node.path) {
                true => idle += own.asleep,
                false => sums.is_active = true,
            }
        }
        for cause in analysis.causes.iter().flat_map(|causes| &causes.rows) {
            awaited.add(Span::of_cause(cause), 1.0);
            if let Some(sums) = cause.section.and_then(|at| sections.get_mut(&(at, cause.measure)))
            {
                sums.awaited = real_ns(cause.time) - real_ns(cause.time_in(State::Preempted));
            }
        }
        Self { analysis, basis, sections, awaited, idle }
    }

    /// The time of the steps, or else of the run, that lies in no section.
    pub fn unannotated(&self) -> f64 {
        match &self.analysis.steps {
            Some(steps) if self.basis == Basis::Step => real_ns(steps.other.time),
            _ => (real_ns(self.analysis.summary.wall) - self.awaited.elapsed).max(0.0),
        }
    }

    pub fn run(&self) -> Option<Reading> {
        let mut timing = Timing::default();
        (timing.calls, timing.total) = (1, self.analysis.summary.wall);
        self.whole(&timing, Basis::Run)
    }

    pub fn step(&self, basis: Basis) -> Option<Reading> {
        self.whole(&self.analysis.steps.as_ref()?.timing, basis)
    }

    /// The reading of the run or the step. Preemption is taken off only down to the CPU time spread
    /// over all the cores, since threads that crowd each other out are the program's own doing.
    fn whole(&self, timing: &Timing, basis: Basis) -> Option<Reading> {
        let (elapsed, cores) = (real_ns(timing.total), self.analysis.profile.run.cores.max(1));
        let span = self.awaited.scaled_to(self.awaited.elapsed.min(elapsed));
        let summary = &self.analysis.summary;
        let (cpu, all_preempted) = (summary.cpu.map_or(0.0, real_ns), real_ns(summary.preempted));
        let preempted = span.preempted.min(elapsed - cpu / cores as f64).max(0.0);
        // Outside steps, an idle section may be on a thread that the whole does not follow.
        let paused =
            if self.basis == Basis::Step { self.idle.min(elapsed - span.elapsed) } else { 0.0 };
        let asleep = span.asleep + paused;
        let reading =
            self.reading(timing, Span { elapsed, preempted, asleep }, basis, timing.calls)?;
        let rate = divide(all_preempted, cpu + all_preempted).unwrap_or(0.0);
        let units = units(timing, basis, timing.calls);
        let (unsplit, paused) = ((elapsed - span.elapsed) / units, paused / units);
        let in_sections = span.elapsed - preempted;
        Some(Reading { unsplit_preemption: unsplit * rate, in_sections, paused, ..reading })
    }

    pub fn section(&self, hotspot: &Hotspot) -> Option<Reading> {
        let Hotspot { section, measure, ref timing, .. } = *hotspot;
        let sums = self.sections.get(&(section, measure)).copied().unwrap_or_default();
        let steps = self.analysis.steps_of(section, measure);
        let units = units(timing, self.basis, steps);
        let completes = timing.waits() && timing.calls > timing.cancelled;
        let own = OwnTime {
            working: (sums.own.elapsed - sums.own.preempted - sums.own.asleep) / units,
            waiting: sums.own.asleep / units,
            preempted: sums.own.preempted / units,
            awaited: sums.awaited / units,
            is_foreground: sums.awaited > 0.0 || completes,
            is_idle: !sums.is_active,
            has_attached_children: sums.has_attached_children,
        };
        Some(Reading { own, ..self.reading(timing, sums.inclusive, self.basis, steps)? })
    }

    /// A reading for each node.
    pub fn paths(&self, tree: &Tree) -> Vec<Option<Reading>> {
        let reading = |(node, span): (&Node, Span)| {
            let steps = self.analysis.steps_of(node.section, node.measure);
            self.reading(&node.timing, span, self.basis, steps)
        };
        tree.nodes.iter().zip(Span::inclusive(tree)).map(reading).collect()
    }

    fn reading(&self, timing: &Timing, span: Span, basis: Basis, steps: u64) -> Option<Reading> {
        // A call that is still open has no length, but it does take up some of the run.
        if timing.calls == 0 && (basis != Basis::Run || timing.is_empty()) {
            return None;
        }
        let (calls, units) = (timing.calls as f64, units(timing, basis, steps));
        let total =
            real_ns(if basis == Basis::Run { timing.elapsed_so_far() } else { timing.elapsed() });
        let elapsed = if basis == Basis::Call { real_ns(timing.mean) } else { total / units };
        let histogram = &timing.histogram;
        let moment = |power: i32| {
            let buckets = histogram.buckets().iter();
            buckets.map(|&(ns, count)| (ns as f64).powi(power) * count as f64).sum::<f64>()
        };
        let timed_calls = histogram.count().saturating_sub(timing.estimated_calls).max(1);
        // NaN, where there is no histogram or no time, becomes zero.
        let spread = (moment(2) * moment(0) / moment(1).powi(2) - 1.0).max(0.0);
        let landmarks = [histogram.min_ns(), histogram.percentile_ns(50.0)];
        let is_brief = landmarks[1] < BRIEF_CALL_NS;
        let landmarks = landmarks.map(|ns| ns as f64 * calls / units);
        let Span { preempted, asleep, .. } = span.scaled_to(elapsed);
        // A brief section can be charged with its neighbours' preemption. So no more is taken off
        // than would leave every call as quick as the fastest.
        let preempted = preempted.min(elapsed - if is_brief { landmarks[0] } else { 0.0 }).max(0.0);
        let all_preempted = real_ns(self.analysis.summary.preempted) / units;
        Some(Reading {
            time: (elapsed - preempted).max(0.0),
            preempted,
            asleep,
            preempted_elsewhere: (all_preempted - preempted).max(0.0),
            unsplit_preemption: 0.0,
            in_sections: 0.0,
            paused: 0.0,
            calls: if basis == Basis::Step { calls / units } else { calls },
            total: (elapsed - preempted) * units,
            landmarks,
            variance: spread / timed_calls as f64,
            timed_calls,
            margin: timing.relative_margin(),
            kinds: KINDS.map(|figure| Some(figure.of(timing).number()? / units)),
            own: OwnTime::default(),
        })
    }
}

fn units(timing: &Timing, basis: Basis, steps: u64) -> f64 {
    let count = match basis {
        Basis::Step => steps,
        Basis::Call => timing.calls,
        Basis::Run => 1,
    };
    count.max(1) as f64
}
