//! Counts the steps that end, and keeps the slowest.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use phasetime_report::model::{Step, Steps};
use phasetime_report::topics::STEPS;

use super::Collector;
use super::batch::HeldSteps;
use super::breakdown::Breakdown;
use super::journal::StepLog;
use super::span::Coverage;
use crate::clock;
use crate::store::absence::TimeAway;
use crate::store::label::Label;
use crate::store::node::PathNode;
use crate::store::recent::Gain;
use crate::store::stints::Stints;
use crate::store::storage::ThreadId;
use crate::store::topics;

/// It is written under the session's lock, and read without it.
static STEPS_COUNTED: AtomicU64 = AtomicU64::new(0);
/// Whether anything has asked for that count. No batch is lent from then on.
static IS_COUNT_EXACT: AtomicBool = AtomicBool::new(false);

/// How many steps the collector has counted, which leaves out those in batches.
#[inline]
pub fn steps_counted() -> u64 {
    STEPS_COUNTED.load(Relaxed)
}

/// Whether `steps_counted` is kept exact, so that it leaves out no step.
#[inline]
pub fn is_count_exact() -> bool {
    IS_COUNT_EXACT.load(Acquire)
}

/// All that is needed of a step which is not among the slowest.
#[derive(Clone, Copy)]
pub struct StepTimes {
    /// When it began and ended, in ticks.
    start: u64,
    pub(super) end: u64,
    pub(super) duration_ns: u64,
    /// The part of its duration in sections, and the part spent waiting.
    pub(super) covered_ns: u64,
    waiting_ns: u64,
}

impl StepTimes {
    #[inline(always)]
    pub fn new(Stints { polls, covered, .. }: &Stints, end: u64, ns_per_tick: f64) -> Self {
        // If the clock has stepped backwards, this is only the time that was seen to pass.
        let ticks = end.saturating_sub(polls.first_start).max(polls.busy);
        let ns = |ticks| if ticks == 0 { 0 } else { clock::to_ns(ticks, ns_per_tick) };
        Self {
            start: end.saturating_sub(ticks),
            end,
            duration_ns: ns(ticks),
            covered_ns: ns(*covered),
            waiting_ns: ns(ticks - polls.busy),
        }
    }

    #[inline(always)]
    pub(super) fn add_waiting_and_span(&self, sums: &mut Steps, span: &mut Coverage) {
        sums.waiting_ns = sums.waiting_ns.saturating_add(self.waiting_ns);
        span.add(self.start, self.end);
    }
}

/// A step as the recorder measured it.
pub struct EndedStep<'a> {
    pub times: StepTimes,
    /// The ticks that its thread was off its core, in no section.
    pub absence: TimeAway,
    pub gains: &'a [(&'static PathNode, Gain)],
    pub label: &'a Label,
    pub ns_per_tick: f64,
}

/// A step's place among the process's steps.
#[derive(Clone, Copy)]
pub struct Turn {
    pub number: u64,
    pub is_warmup: bool,
}

impl Turn {
    pub fn of(self, mut step: Step) -> Step {
        (step.number, step.is_warmup) = (self.number, self.is_warmup);
        step
    }
}

impl Collector {
    /// Stops the batching of steps, so that each further step is counted as soon as it ends.
    #[inline]
    pub fn keep_count_exact(&mut self) {
        self.recall_batches();
        IS_COUNT_EXACT.store(true, Release);
    }

    /// Counts a step, unless it needs long work that must not be done under the lock. That is so if
    /// it ends the warm-up, or if it is among the slowest and must be described first.
    pub fn try_add_step(&mut self, ended: &EndedStep, described: Option<&Step>) -> Option<Turn> {
        let thread = ThreadId::current_or_folded();
        self.recall_batches_before_step(thread, ended.times.end);
        let is_slow = |log: &&mut StepLog| ended.times.duration_ns >= log.shortest_to_keep_ns();
        let is_ready = described.is_some() || !self.logs_of(thread).iter().flatten().any(is_slow);
        if self.steps_to_skip == 1 {
            return None;
        }
        if is_ready {
            return Some(self.add_step(ended, described));
        }
        self.may_postpone(thread, ended).then(|| {
            let turn = self.add_step(ended, Some(&ended.outline()));
            self.postpone(turn.number, ended);
            turn
        })
    }

    #[inline(never)]
    pub fn add_step(&mut self, ended: &EndedStep, described: Option<&Step>) -> Turn {
        topics::STEPS.get_or_set(|| &STEPS);
        STEPS_COUNTED.store(steps_counted() + 1, Relaxed);
        // A step that is kept shows its number, which must count the steps that other threads hold.
        let held = if described.is_some() { self.batches.held_steps() } else { 0 };
        let turn = Turn { number: steps_counted() + held, is_warmup: self.steps_to_skip > 0 };
        self.steps_to_skip -= u64::from(turn.is_warmup);
        let (thread, times) = (ThreadId::current_or_folded(), &ended.times);
        for log in self.logs_of(thread).iter_mut().flatten() {
            let describe = || turn.of(described.cloned().unwrap_or_default());
            log.sums.add(times.duration_ns, times.covered_ns, describe);
            times.add_waiting_and_span(&mut log.sums, &mut log.span);
            log.drop_if_too_quick();
        }
        if described.is_some() {
            self.steppers.keep_within_room(thread);
        }
        turn
    }

    pub(super) fn add_batch(&mut self, thread: ThreadId, batch: &HeldSteps) {
        STEPS_COUNTED.store(steps_counted() + batch.sums.count, Relaxed);
        for log in self.logs_of(thread).iter_mut().flatten() {
            log.sums.add_later(&batch.sums);
            log.span.add_all(&batch.span);
        }
    }

    /// The logs that a step of this thread belongs in.
    #[inline(always)]
    pub(super) fn logs_of(&mut self, thread: ThreadId) -> [Option<&mut StepLog>; 3] {
        if !self.steppers.is_only(thread) {
            // A second thread makes the first one's log a copy of the window's.
            self.describe_postponed();
        }
        let own = self.steppers.log_of(thread, &self.window.steps);
        let since_reset = self.has_own_steps.then_some(&mut self.since_reset.steps);
        [own, Some(&mut self.window.steps), since_reset]
    }
}

impl EndedStep<'_> {
    /// The step with every path that ran in it.
    pub fn describe_in_full(&self) -> Step {
        self.describe(&Breakdown::of(self.gains))
    }

    /// The step in the bounded form in which it is kept.
    pub fn describe_briefly(&self) -> Step {
        self.describe(&Breakdown::of(self.gains).shortened())
    }

    #[inline(never)]
    fn describe(&self, breakdown: &Breakdown) -> Step {
        let mut step = self.outline();
        step.label = self.label.text();
        breakdown.fill(&mut step, self.ns_per_tick);
        step
    }

    /// The step without its label and its paths, which is all that needs no allocation.
    #[inline(never)]
    fn outline(&self) -> Step {
        let (mut step, times) = (Step::default(), &self.times);
        step.start_ns = clock::ticker().to_wall_ns(times.start, self.ns_per_tick);
        (step.duration_ns, step.covered_ns) = (times.duration_ns, times.covered_ns);
        step.waiting_ns = times.waiting_ns;
        step.other_blocked_ns = clock::to_ns(self.absence.blocked(), self.ns_per_tick);
        step.other_preempted_ns = clock::to_ns(self.absence.preempted(), self.ns_per_tick);
        step
    }
}
