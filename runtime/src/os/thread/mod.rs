//! What the scheduler says about one thread.
//!
//! Each platform gives an `OsThread`, with `THIS` for whichever thread uses it, `current` for a value
//! that other threads may use, and the methods `cpu_ns`, `switches` and `run_queue_ns`. Those give
//! `None` where the platform does not say, and once the thread is gone.

#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "linux.rs")]
#[cfg_attr(target_vendor = "apple", path = "apple.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_vendor = "apple")),
    path = "unknown.rs"
)]
mod platform;

use phasetime_report::model::Split;

pub use platform::*;

/// How often a thread has left its core.
#[derive(Clone, Copy)]
pub struct Switches {
    /// The times that it went to sleep.
    pub voluntary: u64,
    /// The times that the scheduler took the core away.
    pub involuntary: u64,
}

/// How finely this system lets self time be split. Some sandboxes have a CPU clock that moves only
/// at the scheduler's tick, and so cannot place an absence in a section.
pub fn finest_split() -> Split {
    let first = OsThread::THIS.cpu_ns();
    let is_small_step = |ns: u64| first.is_some_and(|first| ns.wrapping_sub(first) < 500_000);
    let next = (0..64).find_map(|_| OsThread::THIS.cpu_ns().filter(|&ns| Some(ns) != first));
    match (next.is_some_and(is_small_step), OsThread::THIS.switches()) {
        (false, _) => Split::Unknown,
        (true, None) => Split::CpuOnly,
        (true, Some(_)) => Split::Whole,
    }
}
