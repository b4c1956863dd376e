//! A step's stints: the times that it has spent on a thread's stack. Between them it waits.

use std::num::NonZeroU64;

use super::absence::TimeAway;
use super::poll::EarlierPolls;
use super::word::Word;

#[derive(Default)]
pub struct Stint {
    pub start: u64,
    pub ticks: u64,
    /// The part of `ticks` in sections.
    pub covered: u64,
    /// The part of the rest that the thread was off its core.
    pub absence: TimeAway,
    /// The number that links it to the step's other stints in a trace.
    pub task: Option<NonZeroU64>,
}

/// The sums of a step's stints since the latest reset.
#[derive(Clone, Copy)]
pub struct Stints {
    pub polls: EarlierPolls,
    pub covered: u64,
    pub absence: TimeAway,
}

impl Stints {
    #[inline(always)]
    pub fn after(earlier: Option<Self>, latest: &Stint) -> Self {
        let &Stint { start, ticks, covered, absence, task } = latest;
        let polls = EarlierPolls::after(earlier.map(|sums| sums.polls), start, ticks, task);
        match earlier.filter(|sums| sums.polls.resets == polls.resets) {
            Some(sums) => {
                Self { polls, covered: sums.covered + covered, absence: sums.absence.plus(absence) }
            }
            None => Self { polls, covered, absence },
        }
    }
}

/// An `Option<Stints>` that passes between threads with its step.
#[derive(Default)]
pub struct StintsCell {
    /// One more than the count of resets, or zero if there has been no stint.
    stamp: Word,
    words: [Word; 7],
}

impl StintsCell {
    pub fn clear(&self) {
        self.stamp.set(0);
    }

    #[inline(always)]
    pub fn get(&self) -> Option<Stints> {
        let resets = self.stamp.get().checked_sub(1)?;
        let [first_start, busy, task, covered, absence @ ..] = self.words.each_ref().map(Word::get);
        let polls = EarlierPolls { first_start, busy, resets, task: NonZeroU64::new(task) };
        Some(Stints { polls, covered, absence: TimeAway(absence) })
    }

    #[inline]
    pub fn set(&self, &Stints { polls, covered, absence: TimeAway(absence) }: &Stints) {
        self.stamp.set(polls.resets + 1);
        let (task, [blocked, preempted, other]) = (polls.task.map_or(0, NonZeroU64::get), absence);
        let values = [polls.first_start, polls.busy, task, covered, blocked, preempted, other];
        self.words.iter().zip(values).for_each(|(word, value)| word.set(value));
    }
}
