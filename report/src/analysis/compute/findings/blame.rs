//! Sorts the slow steps by who is to blame for them.
//!
//! Steps that overlap hold each other up, so the section in which one waits is not always at fault.

use super::{cause::HALF, *};
use crate::model::Step;

/// A section is off the usual path if it has fewer calls than this part of the steps.
const RARE: f64 = 0.1;

/// How likely a step's extra time is to be a cause, and not the effect of another step's. The least
/// likely comes first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Suspicion {
    /// A future's wait on the usual path grows whenever its thread is busy or has no core.
    QueueForThread,
    /// Blocking on the usual path may be a wait for a lock that another step holds.
    QueueForLock,
    Cause,
}

/// The slow steps that one culprit accounts for.
#[derive(Default)]
pub(super) struct Case<'r> {
    /// Those that spent their extra time in it, slowest first.
    pub steps: Vec<(&'r SlowStep<'r>, Excess)>,
    /// How many more waited elsewhere meanwhile.
    pub held_up: usize,
    /// The extra time of them all.
    pub time: Duration,
}

impl Case<'_> {
    /// How many of its steps overlap no slower one among them.
    pub fn moments(&self) -> u64 {
        let is_alone = |&at: &usize| {
            !self.steps[..at].iter().any(|(slower, _)| slower.step.overlaps(self.steps[at].0.step))
        };
        (0..self.steps.len()).filter(is_alone).count() as u64
    }
}

impl Excess {
    pub(super) fn extra(&self) -> Duration {
        less(self.time, self.usual)
    }
}

impl Step {
    #[inline(never)]
    fn overlaps(&self, other: &Self) -> bool {
        let starts_before_end =
            |one: &Self, of: &Self| one.start_ns < of.start_ns.saturating_add(of.duration_ns);
        self.process == other.process
            && starts_before_end(self, other)
            && starts_before_end(other, self)
    }
}

impl Timing {
    /// How many calls took this long or longer.
    #[inline(never)]
    pub(super) fn calls_over(&self, least: Duration) -> u64 {
        let long = self.histogram.buckets().iter().filter(|&&(ns, _)| from_ns(ns) >= least);
        long.fold(0, |sum, &(_, calls)| sum.saturating_add(calls))
    }
}

impl Analysis<'_> {
    /// The cases of the slow steps, the one with the most extra time first.
    pub(super) fn cases<'r>(&self, steps: &'r StepSummary) -> Vec<(Culprit, Case<'r>)> {
        let slow = || steps.slowest_steps.iter().filter_map(|row| Some((row, row.excess?)));
        let mut cases = OrderedMap::<Culprit, Case>::default();
        for (row, excess) in slow() {
            let holder = slow().find(|(other, theirs)| {
                other.step.overlaps(row.step)
                    && share(theirs.extra(), excess.extra()) > HALF
                    && self.suspicion(theirs) > self.suspicion(&excess)
                    && excess.culprit != Culprit::Preemption
            });
            let case = cases.at(holder.map_or(excess.culprit, |(_, theirs)| theirs.culprit));
            match holder {
                Some(_) => case.held_up += 1,
                None => case.steps.push((row, excess)),
            }
            add(&mut case.time, excess.extra());
        }
        let mut cases = cases.into_items();
        sort_by_key(&mut cases, |(_, case)| Reverse(case.time));
        cases
    }

    #[inline(never)]
    pub(super) fn suspicion(&self, excess: &Excess) -> Suspicion {
        let in_steps = self.hotspot(excess.culprit.section()).and_then(|of| of.in_steps.as_ref());
        let rare_calls = RARE * self.profile.steps.count as f64;
        match excess.state {
            _ if in_steps.is_some_and(|of| of.calls as f64 <= rare_calls) => Suspicion::Cause,
            State::Waiting => Suspicion::QueueForThread,
            State::Blocked | State::OffCpu | State::Preempted => Suspicion::QueueForLock,
            State::Computing | State::Unknown => Suspicion::Cause,
        }
    }

    /// Finds the deepest section that holds a thread which polls steps for `least` or longer
    /// without yielding, at least `fewest` times. Returns it with the number of such calls.
    pub(super) fn thread_hog(&self, least: Duration, fewest: u64) -> Option<(&Node<'_>, u64)> {
        let (facts, tree) = (&self.facts, &self.tree);
        let mut polls = filled(false, facts.profile.threads.len());
        for entry in facts.entries.iter().filter(|entry| entry.in_step()) {
            polls[entry.thread] |= entry.record.figures.waiting_ns > 0;
        }
        let mut is_on_executor = filled(false, tree.nodes.len());
        for (entry, &node) in facts.entries.iter().zip(&tree.node_of_entry) {
            is_on_executor[node] |= entry.measure == Measure::Guard && polls[entry.thread];
        }
        let (mut hog, mut preempted) = (None, filled(0.0, tree.nodes.len()));
        for (position, node @ Node { timing, .. }) in tree.nodes.iter().enumerate().rev() {
            // Preemption makes calls long too, so it is taken to explain as many as it can.
            preempted[position] += share(timing.self_preempted, least);
            node.parent.into_iter().for_each(|parent| preempted[parent] += preempted[position]);
            let calls = timing.calls_over(least).saturating_sub(preempted[position] as u64);
            let is_deeper = hog.is_none_or(|(known, _): (&Node, _)| node.depth > known.depth);
            if is_on_executor[position] && !timing.waits() && calls >= fewest && is_deeper {
                hog = Some((node, calls));
            }
        }
        hog
    }
}
