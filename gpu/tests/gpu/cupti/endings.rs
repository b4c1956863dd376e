//! The last records reach the report, however the process ends.
#![allow(unsafe_code, reason = "signals and forks are system calls")]

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use phasetime::{COMPILED_IN, snapshot, time};
use phasetime_gpu::cupti::{self, Error};

use super::stand_in::{Buffer, block_flushes, driver, fail_with, launched, ran};
use super::{device_work, start, traced, with_stand_in};
use crate::support::{Phase, is_child, report_of};

/// Runs `work` in a process of its own. Gives the signal that ended it, and its report's intervals
/// and losses.
fn ending_of(work: impl FnOnce()) -> Option<(Option<i32>, [u64; 2])> {
    if is_child() {
        start();
        work();
        return None;
    }
    COMPILED_IN.then(|| {
        let (output, report) = report_of(with_stand_in().env("PHASETIME_SIGNALS", "on"));
        let report = report.unwrap_or_else(|| panic!("no report: {output:?}"));
        let figure = |name| report["devices"][0][name].as_u64().unwrap_or(0);
        (output.status.signal(), ["intervals", "lost"].map(figure))
    })
}

fn terminate() {
    // SAFETY: raising a signal has no conditions.
    unsafe { libc::raise(libc::SIGTERM) };
    // The handler may let this thread run on while the report is written.
    std::thread::sleep(Duration::from_secs(60));
}

#[test]
fn an_exit_waits_for_work_that_is_still_running() {
    let ending = ending_of(|| {
        let buffer = Buffer::open().write([launched("a", 10..20)]);
        let last = launched("a", 20..30);
        std::thread::spawn(|| {
            std::thread::sleep(Duration::from_millis(200));
            buffer.write([last]).complete();
        });
        std::process::exit(0);
    });
    assert!(ending.is_none_or(|ending| ending == (None, [2, 0])), "{ending:?}");
}

#[test]
fn an_exit_does_not_wait_once_a_kernel_has_crashed() {
    const ILLEGAL_ADDRESS: u32 = 700;
    let ending = ending_of(|| {
        let buffer = Buffer::open().write([launched("a", 10..20), launched("a", 0..0)]);
        fail_with(ILLEGAL_ADDRESS);
        driver("cuStreamSynchronize");
        // Only an exit that waited would see this record.
        let last = launched("a", 20..30);
        std::thread::spawn(|| {
            std::thread::sleep(Duration::from_secs(9));
            buffer.write([last]).complete();
        });
        std::process::exit(0);
    });
    assert!(ending.is_none_or(|ending| ending == (None, [1, 1])), "{ending:?}");
}

#[test]
fn a_signal_gives_what_has_run_and_counts_the_rest_as_lost() {
    let ending = ending_of(|| {
        Buffer::open().write([launched("a", 10..20), launched("a", 20..30), launched("a", 0..0)]);
        terminate();
    });
    assert!(ending.is_none_or(|ending| ending == (Some(libc::SIGTERM), [2, 1])), "{ending:?}");
}

#[test]
fn a_signal_that_stops_a_thread_inside_the_driver_still_gives_the_report() {
    let ending = ending_of(|| {
        ran([launched("a", 10..20)]);
        let _ = snapshot();
        Buffer::open().write([launched("a", 20..30)]);
        block_flushes(true);
        terminate();
    });
    assert!(ending.is_none_or(|ending| ending == (Some(libc::SIGTERM), [1, 0])), "{ending:?}");
}

#[test]
fn a_forked_child_records_its_own_sections_and_none_of_its_parents_kernels() {
    traced(|| {
        ran([launched("a", 10..20)]);
        // SAFETY: glibc lets a forked child allocate, and phasetime holds its own locks across a fork.
        let child = unsafe { libc::fork() };
        if child == 0 {
            time!(Phase::Forward, launched("b", 20..30));
            let profile = snapshot();
            let is_right = profile.section(Phase::Forward).calls == 1
                && profile.devices.is_empty()
                && Buffer::open().is_refused()
                && cupti::start() == Err(Error::Forked);
            std::process::exit(i32::from(!is_right));
        }
        let mut status = -1;
        // SAFETY: the call writes one integer.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!((status, device_work(&snapshot())), (0, vec!["a: 1, 10".to_owned()]));
    });
}
