//! Ctrl-C, Ctrl-Break and a closing console, on Windows.
//!
//! A console calls its handlers newest first, on a thread of their own, until one returns true. Ours
//! is added as the program loads, so it runs only once all of the program's have declined.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::{FATAL, GRACE};
use crate::os::background;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
}

static IS_CATCHING: AtomicBool = AtomicBool::new(false);
static IS_REPORTED: AtomicBool = AtomicBool::new(false);

pub(in crate::os) fn on_load() {
    extern "C" fn on_unload() {
        SetConsoleCtrlHandler(on_event, 0);
    }
    SetConsoleCtrlHandler(on_event, 1);
    crate::os::at_exit(on_unload);
}

extern "system" fn on_event(_: u32) -> i32 {
    // A second event finds the first one noted, and ends the process at once.
    if IS_CATCHING.load(SeqCst) && FATAL.swap(1, SeqCst) == 0 {
        background::wake();
        background::wait_for(&IS_REPORTED, GRACE);
    }
    0
}

/// A library cannot join the reporter thread as it is unloaded, so it catches events only if asked
/// to.
pub fn is_catching_unseen() -> bool {
    !crate::os::is_in_library()
}

pub fn catch(catches: bool) {
    IS_CATCHING.store(catches, SeqCst);
}

/// Lets the console's own handler end the process.
pub fn pass_on() {
    IS_REPORTED.store(true, SeqCst);
}

pub fn listen_for_more() {}

pub fn is_in_handler() -> bool {
    false
}
