//! Interrupts each running thread at the scheduler's tick, and names the code that it was in.

#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "none.rs"
)]
mod platform;

pub use platform::*;

/// Receives each function sample: an address in the form that `Symbols` takes, and the CPU time
/// that the sample stands for. It runs in a signal handler.
pub type Sink = fn(address: usize, cpu_ns: u64);
