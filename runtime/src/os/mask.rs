//! Sets of signals, and the calling thread's mask.
#![allow(unsafe_code)]

use std::ffi::c_int;

pub struct Mask(pub libc::sigset_t);

impl Mask {
    #[inline(never)]
    pub fn of(signals: &[c_int]) -> Self {
        // SAFETY: the set is plain integers, which the calls only write to.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            for &signal in signals {
                libc::sigaddset(&mut set, signal);
            }
            Self(set)
        }
    }

    pub fn all_but(signal: c_int) -> Self {
        let mut mask = Self::of(&[]);
        // SAFETY: the calls only write to the set.
        unsafe {
            libc::sigfillset(&mut mask.0);
            libc::sigdelset(&mut mask.0, signal);
        }
        mask
    }

    /// Changes the thread's mask as `how` says, and returns the earlier one.
    #[inline(never)]
    pub fn apply(&self, how: c_int) -> Self {
        let mut old = Self::of(&[]);
        // SAFETY: the call reads one set and writes the other.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut old.0) };
        old
    }
}

pub fn holds(set: &libc::sigset_t, signal: c_int) -> bool {
    // SAFETY: the call only reads the set.
    unsafe { libc::sigismember(set, signal) == 1 }
}

/// Runs `spawn` with signals blocked. A new thread inherits that, and so never takes a signal that is
/// meant for the program.
#[inline]
pub fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
    let old = Mask::all_but(libc::SIGSEGV).apply(libc::SIG_BLOCK);
    let spawned = spawn();
    old.apply(libc::SIG_SETMASK);
    spawned
}

/// Runs `write` so that a closed pipe or a limit on file size is an error, and not the program's end.
pub fn without_write_signals(write: &mut dyn FnMut()) {
    const SIGNALS: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    let old = Mask::of(&SIGNALS).apply(libc::SIG_BLOCK);
    write();
    let mut pending = Mask::of(&[]);
    // SAFETY: the call only writes to the set.
    unsafe { libc::sigpending(&mut pending.0) };
    for signal in
        SIGNALS.into_iter().filter(|&signal| holds(&pending.0, signal) && !holds(&old.0, signal))
    {
        // SAFETY: the call reads the set and writes the number. The signal is pending, so the call
        // does not block.
        unsafe { libc::sigwait(&Mask::of(&[signal]).0, &mut 0) };
    }
    old.apply(libc::SIG_SETMASK);
}
