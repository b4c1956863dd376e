//! What the recorder needs from the operating system.

#[cfg(not(unix))]
mod portable;
#[cfg(unix)]
mod unix;

pub mod background;
#[cfg(unix)]
mod mask;
mod process;
pub mod reservation;
pub mod run;
#[cfg(feature = "functions")]
pub mod sampler;
#[cfg(target_os = "linux")]
mod signal_stack;
pub mod signals;
pub mod thread;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod weak;

#[cfg(unix)]
pub use mask::{without_signals, without_write_signals};
#[cfg(not(unix))]
pub use portable::*;
#[cfg(any(unix, windows))]
use process::is_in_library;
pub use process::{at_exit, ns_since_load};
#[cfg(unix)]
pub use unix::*;

/// Tells the user of a problem with a setting or a file, which `source` names.
#[inline(never)]
pub fn warn(source: &str, cause: &dyn std::fmt::Display) {
    write_stderr(&format!("phasetime: {source}: {cause}\n"));
}

/// The value in the first line of a file under `/proc` that reads `NAME: value`.
#[cfg(all(unix, not(target_vendor = "apple")))]
fn field<'a>(file: &'a str, name: &str) -> Option<&'a str> {
    for line in file.as_bytes().split(|&byte| byte == b'\n') {
        if let Some(rest) = line.strip_prefix(name.as_bytes()) {
            return std::str::from_utf8(rest.trim_ascii().strip_prefix(b":")?.trim_ascii()).ok();
        }
    }
    None
}
