//! SIGINT, SIGTERM, SIGHUP and SIGABRT, on Unix.
//!
//! Our handler stands in for the default action, and for nothing else. All that it calls is
//! async-signal-safe, and none of that sets `errno`.
#![allow(unsafe_code)]

#[cfg_attr(
    all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ),
    path = "veil.rs"
)]
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "no_veil.rs"
)]
mod veil;

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, ptr};

use libc::{SIG_DFL, SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGTERM, sigaction as Action, sighandler_t};

use super::{FATAL, GRACE, IS_WRITER_AWAITED, SURVIVED};
use crate::os::mask::{self, Mask};
use crate::os::{background, is_in_library, ns_since_load};

const ENDINGS: [c_int; 4] = [SIGINT, SIGTERM, SIGHUP, SIGABRT];
/// A reporter that has not run for this long may need a lock that the interrupted thread has.
const STALL: Duration = Duration::from_millis(250);
/// A signal this soon after the first does not count as a second one, because `timeout` signals
/// both the process and its group.
const ECHO: Duration = Duration::from_secs(1);

static IS_CATCHING: AtomicBool = AtomicBool::new(false);
/// What our handler replaced for each of the `ENDINGS`: the default action, or the handler of
/// another copy of this crate.
static REPLACED: [AtomicUsize; 4] = [const { AtomicUsize::new(SIG_DFL) }; 4];
static FIRST_AT_NS: AtomicU64 = AtomicU64::new(u64::MAX);
static IS_REPORTED: AtomicBool = AtomicBool::new(false);

/// Sets the action if one is given, and returns the earlier one.
#[inline(never)]
pub(in crate::os) fn swap(signal: c_int, new: Option<&Action>) -> Action {
    // SAFETY: zero is a valid action, `new` is null or valid, and each handler that this module sets
    // is one that was set before, or an `extern "C" fn(c_int)`.
    unsafe {
        let mut old = mem::zeroed();
        veil::true_sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old);
        old
    }
}

/// A recorder's action blocks every signal but SIGTRAP. That is how any copy of this crate knows it.
#[inline(never)]
fn action(handler: sighandler_t) -> Action {
    // SAFETY: the struct holds integers and optional pointers, for which zero is valid.
    let mut action: Action = unsafe { mem::zeroed() };
    if handler != SIG_DFL {
        action.sa_sigaction = handler;
        action.sa_mask = Mask::all_but(libc::SIGTRAP).0;
        action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
    }
    action
}

fn own_handler() -> sighandler_t {
    on_ending as extern "C" fn(c_int) as sighandler_t
}

fn is_a_recorders(action: &Action) -> bool {
    let blocks = |signal| mask::holds(&action.sa_mask, signal);
    action.sa_sigaction == own_handler() || blocks(libc::SIGILL) && !blocks(libc::SIGTRAP)
}

/// Whether we can handle signals without the program being able to tell. In a library we cannot, as
/// its host's calls of `sigaction` do not pass through `veil`.
pub fn is_catching_unseen() -> bool {
    veil::hides_handler() && !is_in_library()
}

pub fn catch(catches: bool) {
    if IS_CATCHING.swap(catches, SeqCst) == catches {
        return;
    }
    for (&signal, replaced) in ENDINGS.iter().zip(&REPLACED) {
        let old = swap(signal, None);
        let is_ours = old.sa_sigaction == own_handler();
        if catches && !is_ours && (old.sa_sigaction == SIG_DFL || is_a_recorders(&old)) {
            replaced.store(old.sa_sigaction, SeqCst);
            let latest = swap(signal, Some(&action(own_handler())));
            // Another thread has set a handler in between, so that one is put back.
            if latest.sa_sigaction != old.sa_sigaction {
                swap(signal, Some(&latest));
            }
        } else if !catches && is_ours {
            swap(signal, Some(&action(replaced.load(SeqCst))));
        }
    }
}

/// This must use little stack: after a stack overflow, `std` aborts with only about 1.5 kB left.
extern "C" fn on_ending(signal: c_int) {
    // The program's handler has replaced ours, and calls it in turn.
    if !is_a_recorders(&swap(signal, None)) {
        return;
    }
    if !background::is_running() {
        return raise_with_handler(signal, replaced_for(signal));
    }
    // The default action of these signals does not end the first process of a container. It is
    // usually killed some seconds later, so a report is written now and the program goes on.
    if std::process::id() == 1 && signal != SIGABRT {
        SURVIVED.store(true, SeqCst);
        return background::wake();
    }
    let is_first = FATAL.compare_exchange(0, signal, SeqCst, SeqCst).is_ok();
    background::wake();
    if signal == SIGABRT {
        if !is_first {
            // `abort` would end the process by the wrong signal if its handler returned.
            std::thread::sleep(GRACE);
            return die(signal);
        }
        background::wait_for(&IS_REPORTED, GRACE);
        swap(signal, Some(&action(replaced_for(signal))));
        // It arrives as this handler returns, so a core dump shows the code that aborted.
        // SAFETY: it has no preconditions.
        unsafe { libc::raise(signal) };
    } else if is_first {
        hold_for_report();
    } else if ns_since_load().saturating_sub(FIRST_AT_NS.load(SeqCst)) > ECHO.as_nanos() as u64 {
        die(signal);
    }
}

/// Keeps the interrupted thread here while the reporter works, since without us it would have run
/// no further. If the reporter seems to be waiting for this thread, it is let go, and an alarm ends
/// the process in time.
fn hold_for_report() {
    let (start, mut cpu_ns) = (ns_since_load(), background::cpu_ns());
    FIRST_AT_NS.store(start, SeqCst);
    IS_WRITER_AWAITED.store(false, SeqCst);
    while let Some(rest) = GRACE.checked_sub(Duration::from_nanos(ns_since_load() - start)) {
        std::thread::sleep(STALL);
        let is_idle = mem::replace(&mut cpu_ns, background::cpu_ns()) == cpu_ns;
        if is_idle || IS_WRITER_AWAITED.load(SeqCst) {
            swap(SIGALRM, Some(&action(die as extern "C" fn(c_int) as sighandler_t)));
            // SAFETY: it has no preconditions.
            unsafe { libc::alarm(rest.as_secs().max(1) as u32) };
            return;
        }
    }
    die(0);
}

/// Unblocks the signal on the reporter thread, so that a second one can arrive although the held
/// thread blocks it.
pub fn listen_for_more() {
    let signal = FATAL.load(SeqCst);
    if signal != 0 && signal != SIGABRT {
        Mask::of(&[signal]).apply(libc::SIG_UNBLOCK);
    }
}

/// Ends the process by the first signal, whichever one this handles.
extern "C" fn die(_: c_int) {
    raise_with_handler(FATAL.load(SeqCst), SIG_DFL);
}

/// Does what the fatal signal would have done, if there is one.
pub fn pass_on() {
    let signal = FATAL.load(SeqCst);
    if signal == SIGABRT {
        // The thread that aborted passes it on.
        IS_REPORTED.store(true, SeqCst);
        std::thread::sleep(GRACE);
    } else if signal != 0 {
        raise_with_handler(signal, replaced_for(signal));
    }
}

fn replaced_for(signal: c_int) -> sighandler_t {
    let position = ENDINGS.iter().position(|&ending| ending == signal);
    position.map_or(SIG_DFL, |position| REPLACED[position].load(SeqCst))
}

fn raise_with_handler(signal: c_int, handler: sighandler_t) {
    swap(signal, Some(&action(handler)));
    Mask::of(&[signal]).apply(libc::SIG_UNBLOCK);
    // SAFETY: it has no preconditions.
    unsafe { libc::raise(signal) };
}

/// Whether this thread may be inside one of the program's handlers, which runs with its signal blocked.
pub fn is_in_handler() -> bool {
    let blocked = Mask::of(&[]).apply(libc::SIG_BLOCK);
    // SAFETY: the struct holds integers and a pointer, and the call only writes to it.
    let is_on_signal_stack = unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack.ss_flags & libc::SS_ONSTACK != 0
    };
    // A blocked signal whose handler asks for the signal stack, as ours and those of `std` do,
    // proves nothing: inside that handler, the thread would be on that stack.
    is_on_signal_stack
        || (1..32).filter(|&signal| mask::holds(&blocked.0, signal)).any(|signal| {
            let action = swap(signal, None);
            ![SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
                && action.sa_flags & libc::SA_ONSTACK == 0
        })
}
