//! What the worker and the callbacks need of the system: no signals, and word of a fork.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// Whether this is a forked child. It has no worker, and may find a lock held for ever.
pub fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

pub fn watch_for_forks() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            IS_FORKED.store(true, Relaxed);
        }
        // SAFETY: the handler only stores to an atomic, which a forked child may do.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

/// Runs `spawn` with every signal blocked. A new thread inherits that, and so never takes a signal
/// that is meant for the program.
#[cfg(unix)]
pub fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
    // SAFETY: the sets are plain integers, and the calls touch only them and this thread's mask.
    let before = unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        before
    };
    let value = spawn();
    // SAFETY: the call only reads the set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    value
}

#[cfg(not(unix))]
pub fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
    spawn()
}
