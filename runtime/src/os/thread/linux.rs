//! Linux gives a thread's CPU time, its context switches and its time on the run queue.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::Read;

use super::Switches;
use crate::os::field;

#[cfg(target_os = "android")]
use libc::__errno as errno_location;
#[cfg(target_os = "linux")]
use libc::__errno_location as errno_location;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OsThread {
    id: libc::c_long,
    clock: Option<libc::clockid_t>,
}

/// Makes the system call directly. The C library would reach it through two more pages of code,
/// which add a third to its time when the caches are cold.
#[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
#[inline(always)]
fn read_clock(clock: libc::clockid_t, time: &mut libc::timespec) -> libc::c_long {
    let mut status = libc::SYS_clock_gettime;
    // SAFETY: these are the registers of the kernel's calling convention, and it writes only to `time`.
    unsafe {
        std::arch::asm!("syscall", inout("rax") status, in("rdi") i64::from(clock), in("rsi") time,
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    status
}

#[cfg(not(all(target_arch = "x86_64", target_pointer_width = "64")))]
#[inline(always)]
fn read_clock(clock: libc::clockid_t, time: &mut libc::timespec) -> libc::c_long {
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(clock, time).into() }
}

impl OsThread {
    pub const THIS: Self = Self { id: 0, clock: Some(libc::CLOCK_THREAD_CPUTIME_ID) };

    pub fn current() -> Self {
        let mut clock = 0;
        // SAFETY: the calling thread is alive, the first call writes only to `clock`, and `gettid`
        // takes no arguments.
        let (status, id) = unsafe {
            (
                libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock),
                libc::syscall(libc::SYS_gettid),
            )
        };
        Self { id, clock: (status == 0).then_some(clock) }
    }

    #[inline(always)]
    pub fn cpu_ns(self) -> Option<u64> {
        // SAFETY: a `timespec` is plain integers.
        let mut time: libc::timespec = unsafe { std::mem::zeroed() };
        let status = read_clock(self.clock?, &mut time);
        (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    pub fn switches(self) -> Option<Switches> {
        if self != Self::THIS {
            let status = std::fs::read_to_string(self.file("status")).ok()?;
            return Some(Switches {
                voluntary: field(&status, "voluntary_ctxt_switches")?.parse().ok()?,
                involuntary: field(&status, "nonvoluntary_ctxt_switches")?.parse().ok()?,
            });
        }
        /// The `libc` crate lacks `RUSAGE_THREAD` on some targets. The kernel's value is the same on all.
        const OF_THIS_THREAD: libc::c_int = 1;
        // SAFETY: an `rusage` is plain integers, and the call writes only to it.
        let (status, usage) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (libc::getrusage(OF_THIS_THREAD, &mut usage), usage)
        };
        (status == 0).then_some(Switches {
            voluntary: usage.ru_nvcsw as u64,
            involuntary: usage.ru_nivcsw as u64,
        })
    }

    /// All the time that the thread has been ready and waited for a core. This takes ten times as
    /// long as the other readings, and a kernel may be built without it.
    pub fn run_queue_ns(self) -> Option<u64> {
        let mut line = [0; 64];
        let mut read = |path: &str| File::open(path).and_then(|mut file| file.read(&mut line));
        let length = match self == Self::THIS {
            true => keeping_errno(&mut || read("/proc/thread-self/schedstat").ok()),
            false => read(&self.file("schedstat")).ok(),
        };
        let mut numbers = std::str::from_utf8(&line[..length?]).ok()?.split_ascii_whitespace();
        // A kernel that keeps no such statistics gives zero for the time on the CPU as well.
        numbers.next().filter(|&on_cpu| on_cpu != "0")?;
        numbers.next()?.parse().ok()
    }

    fn file(self, name: &str) -> String {
        format!("/proc/self/task/{}/{name}", self.id)
    }
}

/// Runs `work` and restores `errno`, since a section may end between a failed system call and the
/// program's look at it.
pub fn keeping_errno(work: &mut dyn FnMut() -> Option<usize>) -> Option<usize> {
    // SAFETY: the location is that of this thread's `errno`, which lives as long as the thread.
    let errno = unsafe { *errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno_location() = errno };
    result
}
