//! The durations with which a call can end on the fast path.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The durations between a node's extremes, as far as they fit 32 bits. That halves the room that
/// they take in the node's first cache line. Only the node's writer uses it.
pub struct RoutineRange {
    first: AtomicU32,
    length: AtomicU32,
}

impl RoutineRange {
    pub const fn empty() -> Self {
        Self { first: AtomicU32::new(u32::MAX), length: AtomicU32::new(0) }
    }

    pub fn clear(&self) {
        self.set(u64::MAX, u64::MAX);
    }

    #[inline(always)]
    pub fn set(&self, min: u64, max: u64) {
        let clamp = |ticks: u64| u32::try_from(ticks).unwrap_or(u32::MAX);
        self.first.store(clamp(min), Relaxed);
        self.length.store(clamp(max.saturating_add(1)) - clamp(min), Relaxed);
    }

    #[inline(always)]
    pub fn contains(&self, ticks: u64) -> bool {
        ticks.wrapping_sub(self.first.load(Relaxed) as u64) < self.length.load(Relaxed) as u64
    }

    /// Whether the node has extremes, and both are less than `ticks`, which is below `u32::MAX`.
    #[inline(always)]
    pub fn is_under(&self, ticks: u64) -> bool {
        u64::from(self.first.load(Relaxed) + self.length.load(Relaxed)) <= ticks
    }
}
