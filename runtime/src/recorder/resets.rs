//! Makes a thread's open calls count from the latest `reset`, which any thread may have made.

use std::cell::Cell;

use super::steps::current;
use crate::clock::Ticker;
use crate::session::lifecycle;
use crate::store::link::LookedUp;
use crate::store::stack::{self, Frame};
use crate::store::window;

thread_local! {
    static SEEN: Cell<u64> = const { Cell::new(0) };
}

/// Sets how many resets this thread's open calls have been clipped to, and returns the old number.
#[inline(always)]
pub fn replace_seen(resets: u64) -> u64 {
    LookedUp::new(&SEEN).get().replace(resets)
}

/// Returns the current window, after clipping this thread's open calls to any reset that it has
/// not seen. The first call to end after a reset comes here before it credits its caller.
#[inline]
pub fn catch_up(now: u64) -> u64 {
    let (window, resets) = window::current_with_resets();
    if replace_seen(resets) != resets {
        clip_open_calls(now);
    }
    window
}

#[cold]
fn clip_open_calls(now: u64) {
    // A fork counts as a reset, and this is the child's first chance to start a thread.
    lifecycle::wake_if_forked();
    current::forget_gains_before_reset();
    for frame in stack::top().downwards() {
        if let Some(at) = window::reset_between(frame.start.get(), now) {
            frame.restart(at);
        }
    }
}

/// Makes every open call count from the moment when `ticker` was chosen. Call it at the first
/// boundary after that, when all open calls began on an earlier clock, whose readings mean nothing
/// to this one.
#[cold]
pub fn change_clock(ticker: &Ticker) {
    for frame in stack::top().downwards().filter(|frame| frame.start.get() < Frame::UNCLOCKED) {
        frame.restart(ticker.chosen_at());
    }
}
