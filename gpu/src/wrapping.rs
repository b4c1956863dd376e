//! What a `StreamTimer` and CUPTI tell each other, so that no work is counted twice.
//!
//! Once CUPTI times every launch, a timer records no events. It only lends its name to the work.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use phasetime::Launch;

static CUPTI_RUNS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The launch of the innermost `StreamTimer::time` that this thread is in.
    static WRAPPER: Cell<Option<Launch>> = const { Cell::new(None) };
}

pub fn note_that_cupti_runs() {
    CUPTI_RUNS.store(true, Relaxed);
}

#[inline]
pub fn cupti_runs() -> bool {
    CUPTI_RUNS.load(Relaxed)
}

/// Has CUPTI file whatever `body` launches as `launch`.
pub fn wrap<R>(launch: Launch, body: impl FnOnce() -> R) -> R {
    struct Restore(Option<Launch>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WRAPPER.set(self.0);
        }
    }
    let _restore = launch.is_recorded().then(|| Restore(WRAPPER.replace(Some(launch))));
    body()
}

/// The launch that wraps a call of the driver. Only its first call gets its `flops` and `bytes`.
pub fn take_wrapper() -> Option<Launch> {
    let launch = WRAPPER.get()?;
    WRAPPER.set(Some(launch.without_work()));
    Some(launch)
}
