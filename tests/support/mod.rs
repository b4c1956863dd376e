//! An injected clock, for tests with exact answers.
#![allow(dead_code, reason = "each test binary uses a part of it")]

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use phasetime::{Clock, Config};

static NOW: AtomicU64 = AtomicU64::new(1 << 40);

thread_local! {
    static AHEAD: Cell<u64> = const { Cell::new(0) };
}

pub fn now() -> u64 {
    NOW.load(SeqCst).wrapping_add(AHEAD.get())
}

/// Moves the clock forward by some nanoseconds, for every thread.
pub fn advance(ns: u64) {
    NOW.fetch_add(ns, SeqCst);
}

/// Moves the clock back, for every thread.
pub fn rewind(ns: u64) {
    NOW.fetch_sub(ns, SeqCst);
}

/// Moves the clock forward for this thread alone, so that racing threads still have exact answers.
pub fn advance_here(ns: u64) {
    AHEAD.set(AHEAD.get() + ns);
}

pub fn ns(ns: u64) -> Duration {
    Duration::from_nanos(ns)
}

/// Gives a test the process-wide recorder: empty, enabled, silent and on the injected clock.
///
/// The body runs on a new thread, whose exit is complete before the next test starts.
pub fn recording(test: impl FnOnce() + Send) {
    let _exclusive = exclusive();
    let config = Config::new().filter("on").out("none").skip(0).every_steps(0);
    let config = config.sync(false).step_lines(false).trace(false);
    phasetime::configure(config.clock(Clock::Custom(now)));
    phasetime::set_enabled(true);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("test".into()).stack_size(256 << 20);
        let outcome = thread.spawn_scoped(scope, test).expect("a thread starts").join();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

/// Keeps other tests from recording meanwhile.
pub fn exclusive() -> MutexGuard<'static, ()> {
    static RECORDER: Mutex<()> = Mutex::new(());
    RECORDER.lock().unwrap_or_else(PoisonError::into_inner)
}
