//! Mach gives a thread's CPU time, to the microsecond, and not why the thread was off its core.
#![allow(unsafe_code)]

use super::Switches;

/// The thread's port. A `pthread_t` would dangle after the thread's exit, where a port only fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OsThread(Option<libc::mach_port_t>);

fn own_port() -> libc::mach_port_t {
    // SAFETY: the calling thread is alive. The call adds no reference to the port.
    unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) }
}

impl OsThread {
    pub const THIS: Self = Self(None);

    pub fn current() -> Self {
        Self(Some(own_port()))
    }

    pub fn cpu_ns(self) -> Option<u64> {
        let (port, flavor) = (self.0.unwrap_or_else(own_port), libc::THREAD_BASIC_INFO as _);
        let mut count = libc::THREAD_BASIC_INFO_COUNT;
        // SAFETY: the structure is plain integers, and the call writes at most `count` of them.
        let (status, info) = unsafe {
            let mut info: libc::thread_basic_info = std::mem::zeroed();
            (libc::thread_info(port, flavor, (&raw mut info).cast(), &mut count), info)
        };
        let ns = |time: libc::time_value_t| {
            time.seconds as u64 * 1_000_000_000 + time.microseconds as u64 * 1000
        };
        (status == libc::KERN_SUCCESS).then(|| ns(info.user_time) + ns(info.system_time))
    }

    pub fn switches(self) -> Option<Switches> {
        None
    }

    pub fn run_queue_ns(self) -> Option<u64> {
        None
    }
}
