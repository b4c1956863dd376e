//! What a whole process cost, worker threads and exit included.

use std::io::Read;
use std::process::{Command, Stdio};

pub struct Usage {
    pub stdout: String,
    pub cpu_seconds: f64,
    pub peak_megabytes: f64,
}

/// Runs a command that must succeed.
#[expect(clippy::zombie_processes, reason = "`wait4` reaps the child")]
pub fn run(command: &mut Command) -> Usage {
    let mut child = command
        .stdout(Stdio::piped())
        .spawn()
        .unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let mut stdout = String::new();
    child.stdout.take().expect("piped").read_to_string(&mut stdout).expect("text");
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and `wait4` writes only through the two pointers.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let bytes_per_unit = if cfg!(target_vendor = "apple") { 1.0 } else { 1024.0 };
    Usage {
        stdout,
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_megabytes: usage.ru_maxrss as f64 * bytes_per_unit / 1e6,
    }
}
