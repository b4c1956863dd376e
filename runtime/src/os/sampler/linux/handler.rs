//! The signal handler that takes a function sample. All that it calls is async-signal-safe.
//!
//! A tick in this file is the scheduler's, which lasts some milliseconds.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;

use libc::{sigaction as Action, sighandler_t, siginfo_t};

use super::{LEFT_OVER_NS, ROUND, SAMPLED_NS, SIGNAL, Sink, clocks, timers, unloaded};
use crate::os::mask::Mask;
use crate::os::signals::swap;

/// One sample takes over at most this many ticks of exited threads' time. The rest waits for the
/// first sample of another thread.
const MOST_INHERITED_TICKS: u64 = 16;

/// Where samples go, and the length of a tick.
static SINK: OnceLock<(Sink, u64)> = OnceLock::new();

/// A thread's clocks at its latest sample, or when it was given its timer.
#[derive(Clone, Copy)]
struct Reading {
    round: u64,
    is_of_sample: bool,
    cpu_ns: u64,
    ticks_ns: u64,
    user_ticks_ns: u64,
}

thread_local! {
    static LATEST: Cell<Option<Reading>> = const { Cell::new(None) };
}

fn own_handler() -> sighandler_t {
    on_tick as extern "C" fn(c_int, *mut siginfo_t, *mut c_void) as sighandler_t
}

pub fn is_ours(action: &Action) -> bool {
    action.sa_sigaction == own_handler()
}

pub fn is_installed() -> bool {
    is_ours(&swap(SIGNAL, None))
}

/// Returns false if the signal is someone else's.
pub fn install(sink: Sink) -> bool {
    SINK.get_or_init(|| (sink, clocks::period_ns()));
    let mut action = swap(SIGNAL, None);
    let found = action.sa_sigaction;
    if found == libc::SIG_DFL || found == libc::SIG_IGN {
        action.sa_sigaction = own_handler();
        // The handler runs on the signal stack, in case the thread's own is nearly full. That stack
        // has no room for a second handler, so other signals are blocked meanwhile.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        action.sa_mask = Mask::all_but(libc::SIGSEGV).0;
        let latest = swap(SIGNAL, Some(&action));
        // Another thread has set a handler in between, so that one is put back.
        if latest.sa_sigaction != found {
            swap(SIGNAL, Some(&latest));
        }
    }
    is_installed()
}

impl Reading {
    fn now(round: u64, is_of_sample: bool) -> Self {
        Self {
            round,
            is_of_sample,
            cpu_ns: clocks::read(libc::CLOCK_THREAD_CPUTIME_ID),
            ticks_ns: clocks::read(clocks::THIS_THREAD),
            user_ticks_ns: clocks::read(clocks::THIS_THREAD_AS_USER),
        }
    }
}

/// The time that a sample stands for: the thread's CPU time since its last one.
///
/// That is often more than a tick. A long system call gives one signal, and on a crowded machine a
/// thread's turns on a core can fall between ticks.
fn weight(round: u64, tick_ns: u64) -> u64 {
    let now = Reading::now(round, true);
    // Several ticks in the thread's own code mean that it had blocked the signal. They were spent
    // elsewhere, and must not go to the call that unblocks it.
    let was_unblocked = |earlier: &Reading| {
        earlier.round == round
            && now.user_ticks_ns.saturating_sub(earlier.user_ticks_ns) <= 2 * tick_ns
    };
    let Some(earlier) = LATEST.replace(Some(now)).filter(was_unblocked) else {
        SAMPLED_NS.fetch_add(tick_ns, SeqCst);
        return tick_ns;
    };
    SAMPLED_NS.fetch_add(now.ticks_ns.saturating_sub(earlier.ticks_ns), SeqCst);
    let since = now.cpu_ns.saturating_sub(earlier.cpu_ns);
    if earlier.is_of_sample {
        return since;
    }
    // A thread's first sample also stands for time that exited threads left unsampled: their time
    // after their last sample, or all of it if they never met a tick.
    let most = MOST_INHERITED_TICKS * tick_ns;
    let left = LEFT_OVER_NS.fetch_update(SeqCst, SeqCst, |left| Some(left.saturating_sub(most)));
    since + left.map_or(0, |left| left.min(most))
}

/// Leaves an exiting thread's time since its last sample for the first sample of another.
pub fn end_on_this_thread() {
    if let Some(latest) = LATEST.take().filter(|latest| latest.round == ROUND.load(SeqCst)) {
        let now = Reading::now(latest.round, false);
        // As in `weight`, ticks without a sample mean that the signal was blocked.
        if now.user_ticks_ns.saturating_sub(latest.user_ticks_ns) <= clocks::period_ns() {
            LEFT_OVER_NS.fetch_add(now.cpu_ns.saturating_sub(latest.cpu_ns), SeqCst);
        }
    }
}

/// Notes the thread's clocks now, so that even its first sample can stand for a long system call.
pub fn begin_on_this_thread(round: u64) {
    if LATEST.get().is_none_or(|latest| latest.round != round) {
        LATEST.set(Some(Reading::now(round, false)));
    }
}

extern "C" fn on_tick(_: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // A handler that has replaced this one may call it in turn, with any arguments. So they are
    // read only while this one is installed.
    let (round, true, Some(&(sink, tick_ns))) = (ROUND.load(SeqCst), is_installed(), SINK.get())
    else {
        return;
    };
    // SAFETY: the kernel made the call, for an action with `SA_SIGINFO`, so these are its records.
    let (info, context) = unsafe { (&*info, &*context.cast::<libc::ucontext_t>()) };
    let Some(timer) = timers::sender_of(info).filter(|_| round != 0) else { return };
    #[cfg(target_arch = "x86_64")]
    let address = context.uc_mcontext.gregs[libc::REG_RIP as usize];
    #[cfg(target_arch = "aarch64")]
    let address = context.uc_mcontext.pc;
    crate::os::thread::keeping_errno(&mut || {
        sink(unloaded::dated(address as usize), weight(round, tick_ns));
        timer.arm();
        None
    });
}
