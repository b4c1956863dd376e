//! What the recorder needs from the operating system: exit, fork and stderr.
#![allow(unsafe_code)]

use std::panic::catch_unwind;

use crate::{collector, output};

pub use os::{processor_name, terminal_columns, write_stderr};

/// Notes the time as the program is loaded, so that wall time includes whatever comes before the
/// first section. Everything else waits for the first use.
#[used]
#[cfg_attr(
    any(target_os = "linux", target_os = "android", target_os = "freebsd"),
    unsafe(link_section = ".init_array")
)]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
// SAFETY: these sections hold functions that the loader calls with nothing to return, and this one
// only reads the system's clock.
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        crate::clock::os_ns();
    }
    on_load
};

pub fn install_handlers() {
    at_exit(report);
    os::handle_forks();
}

/// Handlers run newest first, so the hooks run before the report, and before the teardown of any
/// driver that has been loaded by now.
pub fn schedule_exit_hooks() {
    at_exit(run_exit_hooks);
}

extern "C" fn report() {
    // A signal handler may have called `exit` on top of code that holds the recorder's locks.
    if !crate::recorder::stack::is_busy() {
        let _ = catch_unwind(output::report_at_exit);
    }
}

extern "C" fn run_exit_hooks() {
    for hook in collector::with(|state| std::mem::take(&mut state.exit_hooks)) {
        let _ = catch_unwind(std::panic::AssertUnwindSafe(hook));
    }
}

#[cfg_attr(not(any(unix, windows)), expect(unused_variables))]
fn at_exit(handler: extern "C" fn()) {
    #[cfg(any(unix, windows))]
    // SAFETY: the handler takes no arguments and does not unwind. In a shared library, the C
    // runtime runs it when the library is unloaded.
    unsafe {
        libc::atexit(handler);
    }
}

#[cfg(unix)]
mod os {
    use std::cell::Cell;
    use std::io::Write;
    use std::mem::ManuallyDrop;
    use std::os::fd::FromRawFd;
    use std::sync::MutexGuard;

    use crate::collector::{self, State};
    use crate::output::{self, Progress};
    use crate::recorder::stack;

    /// Bypasses the lock of `std::io::stderr`, which another thread may hold at a fork or at exit.
    pub fn write_stderr(text: &str) {
        // SAFETY: the descriptor is only borrowed, as `ManuallyDrop` never closes it. If the
        // program has closed it, the write fails, as one through `std::io::stderr` would.
        let mut stderr =
            ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(libc::STDERR_FILENO) });
        let _ = stderr.write_all(text.as_bytes());
    }

    pub fn terminal_columns() -> Option<usize> {
        let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: this request writes one `winsize`, which `size` is.
        let status = unsafe { libc::ioctl(libc::STDERR_FILENO, libc::TIOCGWINSZ, &mut size) };
        (status == 0).then_some(size.ws_col.into())
    }

    #[cfg(target_vendor = "apple")]
    pub fn processor_name() -> Option<String> {
        let mut name = [0u8; 128];
        let (key, mut len) = (c"machdep.cpu.brand_string", name.len());
        // SAFETY: `key` ends in a NUL, and the call writes at most `len` bytes to `name`.
        unsafe {
            libc::sysctlbyname(
                key.as_ptr(),
                name.as_mut_ptr().cast(),
                &mut len,
                std::ptr::null_mut(),
                0,
            );
        }
        Some(std::ffi::CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned())
    }

    /// Linux on Arm gives the maker's and the part's numbers in place of a name.
    #[cfg(not(target_vendor = "apple"))]
    pub fn processor_name() -> Option<String> {
        let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
        let field = |name| {
            info.lines().find(|line| line.starts_with(name))?.split(':').nth(1).map(str::trim)
        };
        let numbers = || {
            Some(format!("implementer {} part {}", field("CPU implementer")?, field("CPU part")?))
        };
        field("model name").map(str::to_owned).or_else(numbers)
    }

    type Locks = (MutexGuard<'static, Progress>, MutexGuard<'static, Option<State>>);

    thread_local! {
        static HELD: Cell<Option<ManuallyDrop<Locks>>> = const { Cell::new(None) };
    }

    /// Holds the recorder's locks across a fork, so that the child finds them free and its state whole.
    pub fn handle_forks() {
        extern "C" fn prepare() {
            HELD.set(Some(ManuallyDrop::new((output::lock(), collector::lock()))));
        }
        extern "C" fn in_parent() {
            drop(HELD.take().map(ManuallyDrop::into_inner));
        }
        extern "C" fn in_child() {
            if let Some((_progress, mut state)) = HELD.take().map(ManuallyDrop::into_inner) {
                stack::unrecorded(|| state.iter_mut().for_each(State::restart_in_child));
            }
        }
        // SAFETY: the handlers take no arguments and do not unwind, and the child's neither
        // allocates nor waits for a lock.
        unsafe { libc::pthread_atfork(Some(prepare), Some(in_parent), Some(in_child)) };
    }
}

#[cfg(not(unix))]
mod os {
    use std::io::Write;

    pub fn write_stderr(text: &str) {
        let _ = std::io::stderr().write_all(text.as_bytes());
    }

    pub fn terminal_columns() -> Option<usize> {
        None
    }

    pub fn processor_name() -> Option<String> {
        None
    }

    pub fn handle_forks() {}
}
