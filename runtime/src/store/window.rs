//! How writers learn that a window has ended.

use std::sync::atomic::{AtomicU64, Ordering};

/// The number of the current window. It has a cache line of its own, since every call reads it.
#[repr(align(128))]
struct Window(AtomicU64);

static WINDOW: Window = Window(AtomicU64::new(1));
static RESETS: AtomicU64 = AtomicU64::new(0);
static RESET_AT: AtomicU64 = AtomicU64::new(0);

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

pub fn latest_reset() -> u64 {
    RESET_AT.load(Ordering::Relaxed)
}

/// The tick of the latest reset, if that came after `start`.
pub fn reset_between(start: u64, now: u64) -> Option<u64> {
    let at = latest_reset();
    (start < at && at <= now).then_some(at)
}

/// The current window, and the number of resets up to it.
#[inline]
pub fn current_with_resets() -> (u64, u64) {
    (WINDOW.0.load(Ordering::Acquire), resets())
}
