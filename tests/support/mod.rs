//! An injected clock, for tests with exact answers.
#![allow(dead_code, reason = "each test binary uses a part of it")]

use std::cell::Cell;
use std::io::Write;
use std::process::Command;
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

/// Like `recording`, for a test that leaves a mark on the process, such as a full tree or a hook.
/// The test binary runs again with just this test.
pub fn in_own_process(test: impl FnOnce() + Send) {
    if std::env::var_os("PHASETIME_TEST_ALONE").is_some() {
        return recording(test);
    }
    let mut command = program(std::env::current_exe().expect("the test has a path"));
    let thread = std::thread::current();
    command.args(["--exact", thread.name().expect("the harness names a test's thread")]);
    let output = command.env("PHASETIME_TEST_ALONE", "1").output().expect("the test starts");
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}

/// A command for a program that was built for the same target as the test. Under an emulator,
/// `PHASETIME_TEST_RUNNER` names that.
pub fn program(path: impl AsRef<std::ffi::OsStr>) -> Command {
    let Some(runner) = std::env::var_os("PHASETIME_TEST_RUNNER") else { return Command::new(path) };
    let mut command = Command::new(runner);
    command.arg(path);
    command
}

/// Whether an outside program is on `PATH`. If not, the test says that it skipped its part, or fails
/// under `PHASETIME_REQUIRE_TOOLS=1`.
pub fn has_tool(tool: &str) -> bool {
    let is_there =
        Command::new(tool).arg("--version").output().is_ok_and(|run| run.status.success());
    if !is_there {
        let is_required =
            std::env::var_os("PHASETIME_REQUIRE_TOOLS").is_some_and(|value| value == "1");
        assert!(!is_required, "{tool} is not on PATH");
        // Unlike `eprintln!`, this is not hidden when the test passes.
        let _ = writeln!(std::io::stderr(), "skipped what needs {tool}: it is not on PATH");
    }
    is_there
}
