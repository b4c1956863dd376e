//! A duration that no guard can measure.

use core::time::Duration;

/// Measures a duration for `record!`, such as one that starts on one thread and ends on another.
///
/// With profiling off it is zero-sized, reads no clock and always says zero.
#[derive(Clone, Copy, Debug)]
pub struct Stopwatch {
    #[cfg(feature = "on-demand")]
    pub(crate) start: u64,
}

impl Stopwatch {
    /// Starts it.
    #[inline(always)]
    #[must_use]
    pub fn start() -> Self {
        Self {
            #[cfg(feature = "on-demand")]
            start: crate::clock::now(),
        }
    }

    /// The time since it started.
    #[inline(always)]
    #[must_use]
    pub fn elapsed(&self) -> Duration {
        if_on!(Duration::from_nanos(crate::clock::ns_since(self.start)), Duration::ZERO)
    }
}
