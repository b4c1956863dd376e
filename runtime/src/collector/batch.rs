//! Lets a thread sum up its quick steps by itself, so that threads do not queue for the collector.
//!
//! Each time that the collector counts a thread's step, it may lend that thread a batch, with terms
//! that say which steps the batch takes. It empties every batch before anyone looks at steps.

use std::mem;

use phasetime_report::model::Steps;

use super::Collector;
use super::span::Coverage;
use super::steps::{StepTimes, is_count_exact};
use crate::input::latch::{Latch, Latched};
use crate::store::storage::ThreadId;
use crate::store::window;

/// A batch is open for this long, which bounds how far out of order the steps of two threads can be.
const OPEN_FOR_NS: f64 = 1e6;
/// A batch that holds `VERY_MANY_STEPS` stays open this many times as long. Handing it in takes the
/// collector some microseconds, which would otherwise show beside such quick steps.
const LONGER_FOR_TINY_STEPS: u64 = 16;
const VERY_MANY_STEPS: u64 = 1000;
/// A batch's span is handed in as about this many pieces at most, which keeps the collector's lock brief.
const SPAN_PIECES: usize = 32;
/// Where several threads run steps, a batch holds at most one step for every this many that its
/// thread has already handed in.
const STEPS_PER_HELD_STEP: u64 = 64;
/// The same, once it has handed in `VERY_MANY_STEPS`. Many such threads would otherwise queue for
/// the collector.
const LATER_STEPS_PER_HELD_STEP: u64 = 4;

pub type SharedBatch = &'static Latch<StepBatch>;

#[derive(Default)]
#[repr(align(128))]
pub struct StepBatch {
    terms: Option<Terms>,
    held: HeldSteps,
}

#[derive(Default)]
pub(super) struct HeldSteps {
    /// Only the count, the sums of time and the histogram are used.
    pub(super) sums: Steps,
    pub(super) span: Coverage,
}

/// Which steps a batch takes.
struct Terms {
    thread: ThreadId,
    /// The count of resets when it was lent. A fork counts as a reset, so a child cannot use the
    /// terms of its parent.
    resets: u64,
    most_steps: u64,
    /// How many steps it has taken, including any that a reader has since emptied out.
    taken: u64,
    /// The tick at which the batch was lent, and the number of ticks for which it stays open.
    lent_at: u64,
    open_for: u64,
    /// A step that takes this long could be among the slowest.
    too_slow_ns: u64,
}

impl StepBatch {
    /// Adds a step of the calling thread, unless the collector has to count it.
    #[inline(always)]
    pub fn try_add(&mut self, step: &StepTimes) -> bool {
        let Self { terms: Some(terms), held } = self else { return false };
        let times = if terms.taken < VERY_MANY_STEPS { 1 } else { LONGER_FOR_TINY_STEPS };
        let is_taken = Some(terms.thread) == ThreadId::current()
            && terms.resets == window::resets()
            && terms.taken < terms.most_steps
            && step.end.wrapping_sub(terms.lent_at) <= terms.open_for * times
            && step.duration_ns < terms.too_slow_ns;
        if is_taken {
            terms.taken += 1;
            held.sums.add_to_sums(step.duration_ns, step.covered_ns);
            step.add_waiting_and_span(&mut held.sums, &mut held.span);
        }
        is_taken
    }
}

#[derive(Default)]
pub struct Batches {
    lent: Vec<Loan>,
    spare: Vec<SharedBatch>,
    /// This is swapped for a batch's steps, so that the batch's thread need not wait while they are counted.
    empty: HeldSteps,
}

/// It repeats the thread and the end of the batch's terms, because every counted step searches the
/// loans. Reading those from the terms would lock the batches that other threads are adding to.
#[derive(Clone, Copy)]
struct Loan {
    thread: ThreadId,
    batch: SharedBatch,
    /// This is always `empty_batch`, which a program without steps is thus linked without.
    empty: fn(&mut Collector, ThreadId, Latched<StepBatch>),
    /// The tick after which the batch takes no step, however many it holds.
    ends_at: u64,
}

impl Batches {
    pub(super) fn held_steps(&self) -> u64 {
        self.lent.iter().map(|loan| loan.batch.hold().held.sums.count).sum()
    }
}

impl Collector {
    /// Counts the steps in all batches, and leaves those open. Call it before looking at steps.
    pub(super) fn empty_batches(&mut self) {
        for at in 0..self.batches.lent.len() {
            let Loan { thread, batch, empty, .. } = self.batches.lent[at];
            empty(self, thread, batch.hold());
        }
    }

    /// Counts the steps in all batches and closes them, so each thread's next step comes to the
    /// collector. Call it before taking steps out of a log, and before changing what has to happen at
    /// the end of one.
    pub fn recall_batches(&mut self) {
        self.recall_where(&|_| true);
    }

    /// Like `recall_batches`, for one thread.
    pub(super) fn recall_batch_of(&mut self, thread: ThreadId) {
        self.recall_where(&|loan| loan.thread == thread);
    }

    /// Counts the steps that must come before one that `thread` has ended at `now`. Those are in its
    /// own batch, and in any batch that has run out because its thread stopped ending steps.
    pub(super) fn recall_batches_before_step(&mut self, thread: ThreadId, now: u64) {
        self.recall_where(&|loan| loan.thread == thread || loan.ends_at < now);
    }

    /// The batches are emptied in the order in which they were lent.
    #[inline(never)]
    fn recall_where(&mut self, is_wanted: &dyn Fn(&Loan) -> bool) {
        while let Some(at) = self.batches.lent.iter().position(is_wanted) {
            let Loan { thread, batch, empty, .. } = self.batches.lent.remove(at);
            let mut latched = batch.hold();
            latched.terms = None;
            empty(self, thread, latched);
            self.batches.spare.push(batch);
        }
    }

    fn empty_batch(&mut self, thread: ThreadId, mut batch: Latched<StepBatch>) {
        let mut held = mem::take(&mut self.batches.empty);
        mem::swap(&mut held, &mut batch.held);
        drop(batch);
        if held.sums.count > 0 {
            held.span.shorten_to(SPAN_PIECES);
            self.add_batch(thread, &held);
            held.sums.clear_sums();
            held.span.clear();
        }
        self.batches.empty = held;
    }

    /// Lends the calling thread a batch, unless its next steps must be counted one by one. `step`
    /// is the one that has just been counted.
    pub fn lend_batch(&mut self, step: &StepTimes, ns_per_tick: f64) -> Option<SharedBatch> {
        let is_counted = self.steps_to_skip > 0 || is_count_exact();
        let thread = ThreadId::current().filter(|_| !is_counted)?;
        let logs = self.logs_of(thread);
        let too_slow_ns = logs.iter().flatten().map(|log| log.shortest_to_keep_ns()).min()?;
        let most_steps = match &logs {
            // The steps of several threads have no exact order to keep.
            [Some(own), ..] if own.sums.count < VERY_MANY_STEPS => {
                own.sums.count / STEPS_PER_HELD_STEP
            }
            [Some(own), ..] => own.sums.count / LATER_STEPS_PER_HELD_STEP,
            // Steps that share a span of the history lose nothing by being summed up first.
            _ => logs.iter().flatten().map(|log| log.sums.history.room_in_last_span()).min()?,
        };
        if most_steps == 0 {
            return None;
        }
        let (lent_at, open_for) = (step.end, u64::from((OPEN_FOR_NS / ns_per_tick) as u32));
        let batch = self.batches.spare.pop().unwrap_or_else(|| Box::leak(Box::default()));
        let resets = window::resets();
        batch.hold().terms =
            Some(Terms { thread, resets, most_steps, taken: 0, lent_at, open_for, too_slow_ns });
        let ends_at = lent_at.saturating_add(open_for * LONGER_FOR_TINY_STEPS);
        self.batches.lent.push(Loan { thread, batch, empty: Self::empty_batch, ends_at });
        Some(batch)
    }
}
