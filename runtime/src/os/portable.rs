//! What stands in for `unix.rs` on other systems.

use std::io::Write;

pub fn write_stderr(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
    spawn()
}

pub fn without_write_signals(write: &mut dyn FnMut()) {
    write();
}

pub fn terminal_columns() -> Option<usize> {
    None
}

pub fn processor_name() -> Option<String> {
    None
}

pub fn around_forks(_: extern "C" fn(), _: extern "C" fn(), _: extern "C" fn()) {}
