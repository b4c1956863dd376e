//! Steps: training steps, frames or requests.

use super::{Histogram, Key};

/// A summary of any number of steps, in fixed memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Steps {
    /// How many ended.
    pub count: u64,
    /// The sum of their durations.
    pub total_ns: u64,
    /// The part of that in which the phases directly under them were busy.
    pub covered_ns: u64,
    /// The part of it that steps which are futures spent between polls.
    pub waiting_ns: u64,
    /// The wall time in which at least one of them was open. Zero where that is not known.
    pub span_ns: u64,
    /// The time that stepping threads were blocked in steps, and in no section under them.
    pub other_blocked_ns: u64,
    /// The time that they were preempted there.
    pub other_preempted_ns: u64,
    /// Their durations.
    pub histogram: Histogram,
    /// Their durations in order.
    pub history: StepHistory,
    /// The longest one.
    pub slowest: Option<Step>,
    /// The next longest, slowest first. [`Steps::kept`] gives them together with the longest.
    pub next_slowest: Vec<Step>,
}

impl Steps {
    /// How many of the slowest steps are kept.
    pub const KEPT: usize = 10;

    /// The slowest steps, slowest first. Of steps that took equally long, the earlier comes first.
    #[inline]
    pub fn kept(&self) -> impl Iterator<Item = &Step> + Clone {
        self.slowest.iter().chain(&self.next_slowest)
    }

    /// The same steps, to change.
    #[doc(hidden)]
    #[inline]
    pub fn kept_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.slowest.iter_mut().chain(&mut self.next_slowest)
    }

    /// Whether a step of this length would be among the slowest.
    #[doc(hidden)]
    #[inline]
    pub fn would_keep(&self, duration_ns: u64) -> bool {
        duration_ns >= self.shortest_to_keep_ns()
    }

    /// The length from which a step would be among the slowest.
    #[doc(hidden)]
    #[inline]
    pub fn shortest_to_keep_ns(&self) -> u64 {
        self.next_slowest.get(Self::KEPT - 2).map_or(0, |last| last.duration_ns.saturating_add(1))
    }

    /// Puts a step in its place among the slowest, if it has one. No sum changes.
    #[doc(hidden)]
    #[inline]
    pub fn keep(&mut self, mut step: Step) {
        let Some(slowest) = &mut self.slowest else { return self.slowest = Some(step) };
        let duration_ns = step.duration_ns;
        let kept = std::iter::once(slowest).chain(&mut self.next_slowest);
        for faster in kept.skip_while(|kept| kept.duration_ns >= duration_ns) {
            std::mem::swap(faster, &mut step);
        }
        if self.next_slowest.len() < Self::KEPT - 1 {
            self.next_slowest.push(step);
        }
    }

    /// Adds a step. `describe` runs only if it is among the slowest so far.
    pub fn add(&mut self, duration_ns: u64, covered_ns: u64, describe: impl FnOnce() -> Step) {
        self.add_to_sums(duration_ns, covered_ns);
        if self.would_keep(duration_ns) {
            self.keep(describe());
        }
        let (count, total_ns, min_ns, max_ns) = (1, duration_ns, duration_ns, duration_ns);
        self.add_to_history(StepSpan { first: 0, count, total_ns, min_ns, max_ns });
    }

    /// Adds a step to the count, the sums and the histogram.
    #[doc(hidden)]
    #[inline]
    pub fn add_to_sums(&mut self, duration_ns: u64, covered_ns: u64) {
        self.count += 1;
        self.total_ns = self.total_ns.saturating_add(duration_ns);
        self.covered_ns = self.covered_ns.saturating_add(covered_ns);
        self.histogram.add(duration_ns);
    }

    /// Undoes every `add_to_sums`, and keeps the histogram's memory for the next ones.
    #[doc(hidden)]
    #[inline]
    pub fn clear_sums(&mut self) {
        (self.count, self.total_ns, self.covered_ns, self.waiting_ns) = (0, 0, 0, 0);
        self.histogram.clear();
    }

    /// Adds steps that came after these, of which only the sums and the histogram are known.
    #[doc(hidden)]
    #[inline]
    pub fn add_later(&mut self, later: &Self) {
        self.add_sums(later);
        let (min_ns, max_ns) = (later.histogram.min_ns(), later.histogram.max_ns());
        let (count, total_ns) = (later.count, later.total_ns);
        self.add_to_history(StepSpan { first: 0, count, total_ns, min_ns, max_ns });
    }

    fn add_to_history(&mut self, steps: StepSpan) {
        // The first step is also the slowest so far, and the rest are numbered on from it.
        let first = self.slowest.as_ref().map_or(0, |step| step.number);
        self.history.add(StepSpan { first, ..steps });
    }

    /// Adds other steps to everything but the history, whose order only the caller knows.
    #[doc(hidden)]
    #[inline]
    pub fn add_sums(&mut self, other: &Self) {
        for (sum, more) in [
            (&mut self.count, other.count),
            (&mut self.total_ns, other.total_ns),
            (&mut self.covered_ns, other.covered_ns),
            (&mut self.waiting_ns, other.waiting_ns),
            (&mut self.span_ns, other.span_ns),
            (&mut self.other_blocked_ns, other.other_blocked_ns),
            (&mut self.other_preempted_ns, other.other_preempted_ns),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.histogram.add_all(&other.histogram);
        for step in other.kept() {
            if self.would_keep(step.duration_ns) {
                self.keep(step.clone());
            }
        }
    }
}

/// One step, and where its time went.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Its number in the process, from 1. Warm-up steps have numbers too.
    pub number: u64,
    /// Whether `PHASETIME_SKIP` keeps it out of the figures.
    pub is_warmup: bool,
    /// What the program called it, through `label_step`.
    pub label: Option<String>,
    /// In a merged profile, who took it: a position in `Merged::processes`.
    pub process: Option<usize>,
    /// Its start, from the start of its program. It is zero in a file of version 1.
    pub start_ns: u64,
    /// Its length.
    pub duration_ns: u64,
    /// The part of that in which the phases directly under it were busy, attached ones apart.
    pub covered_ns: u64,
    /// The part of its length between its polls, if it is a future.
    pub waiting_ns: u64,
    /// The time that it was blocked in no section.
    pub other_blocked_ns: u64,
    /// The time that it was preempted in no section.
    pub other_preempted_ns: u64,
    /// The paths that ran in it. Each is followed by those under it. Where there are very many,
    /// the lighter keys are folded into [`Key::Other`].
    pub phases: Vec<StepPhase>,
    /// The counters that moved in it.
    pub counts: Vec<StepCount>,
}

/// One path within one step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepPhase {
    /// The section's set.
    pub set: String,
    /// The section's label.
    pub label: String,
    /// The path's key.
    pub key: Option<Key>,
    /// Zero directly under the step.
    pub depth: usize,
    /// Whether the time came from `record!`.
    pub external: bool,
    /// Whether it ran under a context, or away from its caller. Its time is then not inside its
    /// parent's, and may have passed beside it.
    pub attached: bool,
    /// Marks an overflow row. Its depth is zero, and its time is also inside other phases.
    pub overflow: bool,
    /// Calls that ended in the step.
    pub calls: u64,
    /// Their time. For futures, time inside polls.
    pub total_ns: u64,
    /// The time that futures among them spent between polls.
    pub waiting_ns: u64,
    /// The part of `total_ns` in no section under them.
    pub self_ns: u64,
    /// The part of `self_ns` that their thread was asleep in the kernel.
    pub self_blocked_ns: u64,
    /// The part that it was ready, with no core to run on.
    pub self_preempted_ns: u64,
    /// The part that it was off its core, where the platform cannot say why.
    pub self_off_cpu_ns: u64,
}

impl StepPhase {
    /// A path that has no figures yet.
    #[doc(hidden)]
    #[inline]
    pub fn new(set: &str, label: &str, depth: usize) -> Self {
        Self { set: set.to_owned(), label: label.to_owned(), depth, ..Self::default() }
    }
}

/// How far one counter moved within one step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepCount {
    /// The counter's set.
    pub set: String,
    /// The counter's label.
    pub label: String,
    /// The sum of the amounts.
    pub value: u64,
}

impl StepCount {
    #[doc(hidden)]
    #[inline]
    pub fn new(set: &str, label: &str, value: u64) -> Self {
        Self { set: set.to_owned(), label: label.to_owned(), value }
    }
}

/// Step times over a whole run. When it fills, neighbouring spans are joined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepHistory {
    /// Consecutive runs of steps. All but the last hold equally many.
    pub spans: Vec<StepSpan>,
}

/// Some consecutive steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepSpan {
    /// The number of the first. It is zero in a file of version 1.
    pub first: u64,
    /// How many. In a merged profile, those of all processes.
    pub count: u64,
    /// The sum of their durations.
    pub total_ns: u64,
    /// The shortest.
    pub min_ns: u64,
    /// The longest.
    pub max_ns: u64,
}

impl StepSpan {
    /// The steps of both spans.
    pub fn join(self, other: Self) -> Self {
        Self {
            first: self.first.min(other.first),
            count: self.count.saturating_add(other.count),
            total_ns: self.total_ns.saturating_add(other.total_ns),
            min_ns: self.min_ns.min(other.min_ns),
            max_ns: self.max_ns.max(other.max_ns),
        }
    }
}

impl StepHistory {
    /// The most spans that are kept.
    pub const CAPACITY: usize = 512;

    /// How many steps of one process a span holds, if the spans are numbered.
    #[cfg(feature = "render")]
    pub(crate) fn stride(&self) -> u64 {
        let strides = self.spans.windows(2).map(|pair| pair[1].first.abs_diff(pair[0].first));
        strides.min().unwrap_or(1).max(1)
    }

    /// How many more steps go into the last span.
    #[doc(hidden)]
    #[inline]
    pub fn room_in_last_span(&self) -> u64 {
        match self.spans[..] {
            [first, .., last] => first.count.saturating_sub(last.count),
            _ => 0,
        }
    }

    /// Adds consecutive steps. If they do not fit in one span, their total is divided evenly among
    /// them. `steps.first` is used only if the history is empty.
    fn add(&mut self, mut steps: StepSpan) {
        while steps.count > 0 {
            let room = self.room_in_last_span();
            let count = steps.count.min(room.max(1));
            let total_ns = match count == steps.count {
                true => steps.total_ns,
                false => steps.total_ns / steps.count * count,
            };
            (steps.count, steps.total_ns) = (steps.count - count, steps.total_ns - total_ns);
            let after = |last: &StepSpan| last.first.saturating_add(last.count);
            let first = self.spans.last().map_or(steps.first, after);
            let part = StepSpan { first, count, total_ns, ..steps };
            if let Some(last) = self.spans.last_mut().filter(|_| room > 0) {
                *last = last.join(part);
                continue;
            }
            if self.spans.len() == Self::CAPACITY {
                self.spans = self.spans.chunks_exact(2).map(|pair| pair[0].join(pair[1])).collect();
            }
            self.spans.push(part);
        }
    }
}

#[cfg(feature = "read")]
impl super::Profile {
    /// Returns the history of steps, with numbers even if its file is too old to have them.
    pub(crate) fn numbered_history(&self) -> StepHistory {
        let mut spans = self.steps.history.spans.clone();
        if spans.iter().all(|span| span.first > 0) {
            return StepHistory { spans };
        }
        let stepping = self.merged.iter().flat_map(|of| &of.processes).filter(|of| of.steps > 0);
        let processes = stepping.count().max(1) as u64;
        let mut before = self.warmup.as_ref().map_or(0, |warmup| warmup.steps.count) / processes;
        // Step numbers go on counting after a `reset()`. The slowest step is the only one whose
        // number such a file has, so the others are counted from it.
        if let Some(slowest) = self.steps.slowest.as_ref().filter(|_| processes == 1) {
            if let Some(at) = spans.iter().position(|span| span.max_ns == slowest.duration_ns) {
                let to_its_end =
                    spans[..=at].iter().fold(0, |sum, of| of.count.saturating_add(sum));
                before = before.max(slowest.number.saturating_sub(to_its_end));
            }
        }
        let width = spans[0].count.div_ceil(processes);
        for span in &mut spans {
            span.first = before.saturating_add(1);
            before = before.saturating_add(width);
        }
        StepHistory { spans }
    }
}
