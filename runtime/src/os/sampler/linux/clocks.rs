//! The coarse CPU clocks, which advance by a whole scheduler tick for whichever thread that tick
//! finds running.
//!
//! The kernel looks at timers only on a scheduler tick, so these clocks say how many samples there
//! should have been. The C library has no names for them.
#![allow(unsafe_code)]

use libc::{clockid_t, pid_t};

const USER_AND_KERNEL: clockid_t = 0;
const USER: clockid_t = 1;
const OF_THREAD: clockid_t = 4;

/// The kernel's number for a clock. An id of zero means the caller.
const fn clock(id: pid_t, kind: clockid_t) -> clockid_t {
    !id << 3 | kind
}

pub const PROCESS: clockid_t = clock(0, USER_AND_KERNEL);
pub const THIS_THREAD: clockid_t = of_thread(0);
pub const THIS_THREAD_AS_USER: clockid_t = clock(0, OF_THREAD | USER);

pub const fn of_thread(id: pid_t) -> clockid_t {
    clock(id, OF_THREAD | USER_AND_KERNEL)
}

/// Calls `clock_gettime` or `clock_getres`, and returns nanoseconds, or zero if the call fails.
fn ask(call: unsafe extern "C" fn(clockid_t, *mut libc::timespec) -> i32, clock: clockid_t) -> u64 {
    // SAFETY: a `timespec` is plain integers, and both calls that come here only write to it.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        call(clock, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn read(clock: clockid_t) -> u64 {
    ask(libc::clock_gettime, clock)
}

/// The length of a scheduler tick, which is the resolution of the coarse clocks.
pub fn period_ns() -> u64 {
    ask(libc::clock_getres, libc::CLOCK_MONOTONIC_COARSE)
}
