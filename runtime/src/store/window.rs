//! How writers learn that a window has ended, or that the clock has changed.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// The part of the process's state that every call reads. It has a cache line to itself, so that
/// writes to other statics do not evict it.
#[repr(align(128))]
struct Notices {
    window: AtomicU64,
    resets: AtomicU64,
    is_clock_plain: AtomicBool,
}

static NOTICES: Notices = Notices {
    window: AtomicU64::new(1),
    resets: AtomicU64::new(0),
    is_clock_plain: AtomicBool::new(false),
};
static RESET_AT: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub fn current() -> u64 {
    NOTICES.window.load(Ordering::Relaxed)
}

pub fn advance() {
    NOTICES.window.fetch_add(1, Ordering::Release);
}

/// Starts a window in which open calls count from `now`.
pub fn reset(now: u64) {
    RESET_AT.store(now, Ordering::Relaxed);
    NOTICES.resets.fetch_add(1, Ordering::Release);
    advance();
}

#[inline(always)]
pub fn resets() -> u64 {
    NOTICES.resets.load(Ordering::Acquire)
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
    (NOTICES.window.load(Ordering::Acquire), resets())
}

/// Whether a boundary needs nothing but a reading of the processor's counter.
#[inline(always)]
pub fn is_clock_plain() -> bool {
    NOTICES.is_clock_plain.load(Ordering::Relaxed)
}

pub fn set_clock_plain(is_plain: bool) {
    NOTICES.is_clock_plain.store(is_plain, Ordering::Relaxed);
}
