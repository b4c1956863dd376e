//! Holds back a signal that would end the process, until the reporter thread has written the report.
//!
//! Each platform's handler only notes the signal and wakes that thread.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(any(unix, windows)), path = "none.rs")]
mod platform;

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::Duration;

pub use platform::*;

/// How long a report may take once the process is to end.
pub const GRACE: Duration = Duration::from_secs(5);

/// The signal that the process is to die of, or zero.
static FATAL: AtomicI32 = AtomicI32::new(0);
/// Whether a signal has come that asks the process to end, and will not end it.
static SURVIVED: AtomicBool = AtomicBool::new(false);
/// Whether a reader is waiting for a thread that stopped in the middle of a write. That may be the
/// very thread that our handler is holding.
static IS_WRITER_AWAITED: AtomicBool = AtomicBool::new(false);

/// Notes how long a reader has waited for a writer. One that is still running would have let the
/// reader through long before this limit.
pub fn note_wait_for_writer(waited: Duration) {
    IS_WRITER_AWAITED.store(waited > Duration::from_millis(100), SeqCst);
}

/// Whether the process ends as soon as `pass_on` is called.
pub fn is_fatal_pending() -> bool {
    FATAL.load(SeqCst) != 0
}

pub fn take_survived() -> bool {
    SURVIVED.swap(false, SeqCst)
}

/// A forked child was sent none of its parent's signals.
pub fn forget_pending() {
    FATAL.store(0, SeqCst);
}
