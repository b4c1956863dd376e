//! Tells the worker and the callbacks of a fork.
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
