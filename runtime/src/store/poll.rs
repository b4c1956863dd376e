//! What is known of a future's call from one poll to the next.

use std::num::NonZeroU64;

use super::stack::Frame;
use super::{trace, window};

/// A poll in progress, with the attachment that it needed.
#[derive(Clone, Copy)]
pub struct OpenPoll {
    pub frame: &'static Frame,
    pub attached: Option<&'static Frame>,
}

/// The polls of a call so far.
#[derive(Clone, Copy)]
pub struct EarlierPolls {
    pub first_start: u64,
    /// The ticks inside them.
    pub busy: u64,
    /// How many resets came before the end of the latest.
    pub resets: u64,
    /// The number that links them in a trace.
    pub task: Option<NonZeroU64>,
}

impl EarlierPolls {
    /// The polls up to one that began at `start` and took `ticks`.
    #[inline(always)]
    pub fn after(earlier: Option<Self>, start: u64, ticks: u64, task: Option<NonZeroU64>) -> Self {
        let resets = window::resets();
        let (first_start, busy) = match earlier {
            None => (start, 0),
            Some(polls) if polls.resets == resets => (polls.first_start, polls.busy),
            // The call counts from the reset. The clock may have been replaced then, so its earlier
            // readings cannot be compared with this one.
            Some(_) => (window::latest_reset().min(start), 0),
        };
        Self { first_start, busy: busy.saturating_add(ticks), resets, task }
    }

    /// The number that links the poll which is ending to the call's other polls in a trace. A call
    /// with only one poll needs none.
    #[inline(always)]
    pub fn task(earlier: Option<Self>, goes_on: bool) -> Option<NonZeroU64> {
        earlier.and_then(|polls| polls.task).or_else(|| goes_on.then(trace::new_task)?)
    }
}
