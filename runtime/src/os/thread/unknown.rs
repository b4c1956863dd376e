//! A platform without a usable CPU clock for threads.
//!
//! Windows is one. `GetThreadTimes` moves only at the scheduler's tick, and the documentation of
//! `QueryThreadCycleTime` says that its cycles must not be converted to time.

use super::Switches;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OsThread;

impl OsThread {
    pub const THIS: Self = Self;

    pub fn current() -> Self {
        Self
    }

    pub fn cpu_ns(self) -> Option<u64> {
        None
    }

    pub fn switches(self) -> Option<Switches> {
        None
    }

    pub fn run_queue_ns(self) -> Option<u64> {
        None
    }
}
