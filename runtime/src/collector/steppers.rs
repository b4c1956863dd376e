//! Which threads ended the steps of the current window, so that each can take its own.

use phasetime_report::model::{StepHistory, StepSpan, Steps};
use phasetime_report::order::sort_by_key;

use super::journal::StepLog;
use crate::store::room;
use crate::store::storage::ThreadId;

#[derive(Default)]
pub enum Steppers {
    #[default]
    None,
    /// All the window's steps are this thread's, as in most programs, so it needs no log of its
    /// own.
    One(ThreadId),
    /// Each thread has a log of its own. They are in the order of the threads' ids.
    Several(Vec<(ThreadId, StepLog)>, Fold),
}

/// This is always `fold`, which a program without steps is thus linked without.
type Fold = fn(&mut Vec<(ThreadId, StepLog)>, ThreadId);

fn find(threads: &[(ThreadId, StepLog)], thread: ThreadId) -> Result<usize, usize> {
    threads.binary_search_by_key(&thread, |&(id, _)| id)
}

fn own_steps(threads: &mut Vec<(ThreadId, StepLog)>, thread: ThreadId) -> &mut StepLog {
    let at = find(threads, thread).unwrap_or_else(|at| {
        threads.insert(at, (thread, StepLog::default()));
        at
    });
    &mut threads[at].1
}

fn remove(threads: &mut Vec<(ThreadId, StepLog)>, thread: ThreadId) -> Option<StepLog> {
    Some(threads.remove(find(threads, thread).ok()?).1)
}

impl Steppers {
    #[inline(always)]
    pub fn is_only(&self, thread: ThreadId) -> bool {
        matches!(*self, Self::One(only) if only == thread)
    }

    /// The thread's own log, if it needs one beside the window's. Call it before adding the step to
    /// `window`, which it may have to copy.
    #[inline(always)]
    pub fn log_of(&mut self, thread: ThreadId, window: &StepLog) -> Option<&mut StepLog> {
        if self.is_only(thread) { None } else { self.log_of_another(thread, window) }
    }

    #[inline(never)]
    fn log_of_another(&mut self, thread: ThreadId, window: &StepLog) -> Option<&mut StepLog> {
        match *self {
            Self::None => *self = Self::One(thread),
            Self::One(first) if first != thread => {
                *self = Self::Several(vec![(first, window.clone())], fold);
            }
            _ => {}
        }
        match self {
            Self::Several(threads, _) => Some(own_steps(threads, thread)),
            _ => None,
        }
    }

    /// Holds a thread's slowest steps to its share of the room. Call it after adding one to its log.
    #[cold]
    pub fn keep_within_room(&mut self, thread: ThreadId) {
        if let Self::Several(threads, _) = self {
            let share = room::own_step_paths() / threads.len();
            own_steps(threads, thread).keep_within(share);
        }
    }

    /// Moves a thread's steps to the entry that many exited threads share.
    pub fn fold(&mut self, thread: ThreadId) {
        if let Self::Several(threads, fold) = self {
            fold(threads, thread);
        }
    }

    /// Removes a thread's steps from `window`.
    #[inline]
    pub fn take(&mut self, thread: ThreadId, window: &mut StepLog) -> StepLog {
        match self {
            Self::One(only) if *only == thread => {
                *self = Self::None;
                std::mem::take(window)
            }
            Self::Several(threads, _) => {
                let Some(own) = remove(threads, thread) else { return StepLog::default() };
                // One thread's part cannot be taken out of the span, so that stays as it is. A
                // profile caps the span at the total of its steps.
                window.sums = Steps::default();
                threads.iter().for_each(|(_, others)| join(&mut window.sums, &others.sums));
                own
            }
            _ => StepLog::default(),
        }
    }
}

fn fold(threads: &mut Vec<(ThreadId, StepLog)>, thread: ThreadId) {
    if let Some(own) = remove(threads, thread) {
        join(&mut own_steps(threads, ThreadId::FOLDED).sums, &own.sums);
    }
}

fn join(sum: &mut Steps, steps: &Steps) {
    sum.add_sums(steps);
    let spans = &mut sum.history.spans;
    spans.extend(&steps.history.spans);
    sort_by_key(spans, |span| span.first);
    if spans.len() > StepHistory::CAPACITY {
        let join_pair = |pair: &[_]| pair.iter().copied().reduce(StepSpan::join);
        *spans = spans.chunks(2).filter_map(join_pair).collect();
    }
}
