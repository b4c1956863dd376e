//! How writers learn that a window has ended.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use super::stack;

/// On a cache line of its own, since every call reads it.
#[repr(align(128))]
struct Window(AtomicU64);

static WINDOW: Window = Window(AtomicU64::new(1));
static RESETS: AtomicU64 = AtomicU64::new(0);
static RESET_AT: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static RESETS_SEEN: Cell<u64> = const { Cell::new(0) };
}

#[inline(always)]
pub fn current() -> u64 {
    WINDOW.0.load(Ordering::Relaxed)
}

pub fn advance() {
    WINDOW.0.fetch_add(1, Ordering::Release);
}

/// Starts a window in which open calls count from `now`.
pub fn reset(now: u64) {
    RESET_AT.store(now, Ordering::Relaxed);
    RESETS.fetch_add(1, Ordering::Release);
    advance();
}

pub fn resets() -> u64 {
    RESETS.load(Ordering::Acquire)
}

/// The tick of the latest reset, if that came after `start`.
pub fn reset_between(start: u64, now: u64) -> Option<u64> {
    let at = RESET_AT.load(Ordering::Relaxed);
    (start < at && at <= now).then_some(at)
}

/// Sets how many resets this thread's open calls have been clipped to, and returns the old number.
pub fn replace_resets_seen(resets: u64) -> u64 {
    RESETS_SEEN.replace(resets)
}

/// Returns the current window, after clipping this thread's open calls to any reset that it has
/// not seen. The first call to end after a reset comes here before it credits its caller.
#[inline]
pub fn catch_up(now: u64) -> u64 {
    let window = WINDOW.0.load(Ordering::Acquire);
    let resets = resets();
    if replace_resets_seen(resets) != resets {
        clip_open_calls(now);
    }
    window
}

#[cold]
fn clip_open_calls(now: u64) {
    // A fork counts as a reset, and this is the child's first chance to start a thread.
    crate::collector::wake_if_forked();
    for frame in std::iter::successors(Some(stack::top()), |frame| frame.below.get()) {
        if let Some(at) = reset_between(frame.start.get(), now) {
            frame.start.set(at);
            frame.children.set(0);
        }
    }
}
