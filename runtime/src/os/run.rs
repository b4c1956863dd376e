//! When the run that this process belongs to began. A file written since then is another recorder's,
//! and an older one is left over from an earlier run.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::time::{Duration, SystemTime};

/// The outermost process leaves its start here for all that it starts, in microseconds since 1970.
const BEGAN: &CStr = c"PHASETIME_RUN_BEGAN";

#[inline(never)]
pub fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

pub fn began() -> Duration {
    let now = since_1970(SystemTime::now());
    let loaded = now.saturating_sub(Duration::from_nanos(super::ns_since_load()));
    let inherited = std::env::var(&*BEGAN.to_string_lossy()).ok().and_then(|us| us.parse().ok());
    let began = inherited.map_or(loaded, Duration::from_micros).min(loaded);
    #[cfg(target_os = "linux")]
    if let Some(age) = age_of_host() {
        return began.min(now.saturating_sub(age));
    }
    began
}

/// Sets `BEGAN` for child processes, unless a parent has. Call it only as the program loads. It
/// must not use the program's allocator, which may be timed.
#[cfg(any(unix, windows))]
pub(super) fn tell_children() {
    use std::io::Write;

    // A library's host may be reading the environment on another thread.
    if super::process::is_set(BEGAN) || super::is_in_library() {
        return;
    }
    let mut digits = [0u8; 21];
    let _ = write!(&mut digits[..20], "{}", since_1970(SystemTime::now()).as_micros() as u64);
    // SAFETY: both texts end in a NUL and are copied. On Linux `main` has started no thread yet, and
    // on macOS and Windows the environment has a lock.
    unsafe {
        #[cfg(unix)]
        libc::setenv(BEGAN.as_ptr(), digits.as_ptr().cast(), 0);
        #[cfg(windows)]
        libc::putenv_s(BEGAN.as_ptr(), digits.as_ptr().cast());
    }
}

/// The age of the process that ties several recorders into one run, but cannot set `BEGAN` because
/// it does not record. That is the test runner above this process, or else the program that loaded
/// this library.
#[cfg(target_os = "linux")]
fn age_of_host() -> Option<Duration> {
    let mut process = Process::read(std::process::id())?;
    let own_start = super::is_in_library().then_some(process.start);
    let (mut runner_start, mut is_test) = (None, true);
    while let Some(parent) = Process::read(process.parent) {
        // A test belongs to the runner's run. A program that a test starts does so only if
        // `PHASETIME_OUT` came from the runner. If the test chose the files, it is a run by itself.
        if matches!(&*parent.name, "cargo" | "cargo-nextest") {
            runner_start = (is_test || names_files(process.parent)).then_some(parent.start);
            break;
        }
        is_test &= parent.name == "rustdoc";
        process = parent;
    }
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the first call writes one `timespec`, and the second has no preconditions.
    let ticks_a_second = unsafe {
        libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut now);
        libc::sysconf(libc::_SC_CLK_TCK)
    };
    // The start is known only to one clock tick. The end of that tick is used, so that the files of
    // the previous run are older.
    let start_ms = (runner_start.or(own_start)? + 1) * 1000 / ticks_a_second as u64;
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
        .checked_sub(Duration::from_millis(start_ms))
}

/// Whether `PHASETIME_OUT` is in the environment of this process.
#[cfg(target_os = "linux")]
fn names_files(pid: u32) -> bool {
    let variables = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    variables.split(|&byte| byte == 0).any(|variable| variable.starts_with(b"PHASETIME_OUT="))
}

#[cfg(target_os = "linux")]
struct Process {
    name: String,
    parent: u32,
    /// In clock ticks since boot.
    start: u64,
}

#[cfg(target_os = "linux")]
impl Process {
    /// Fields 2, 4 and 22 of `proc_pid_stat(5)`.
    #[inline(never)]
    fn read(pid: u32) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let open = stat.iter().position(|&byte| byte == b'(')?;
        let close = stat.iter().rposition(|&byte| byte == b')')?;
        let mut fields = stat[close..].split(|&byte| byte == b' ');
        let mut number = |skipped| std::str::from_utf8(fields.nth(skipped)?).ok()?.parse().ok();
        let name = String::from_utf8_lossy(&stat[open + 1..close]).into_owned();
        Some(Self { name, parent: number(2)? as u32, start: number(17)? })
    }
}
