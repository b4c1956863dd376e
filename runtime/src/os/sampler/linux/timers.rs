//! The threads' timers.
//!
//! A timer fires once, and the handler sets it again. So a thread that blocks the signal, or a handler
//! that replaces ours, is sent one signal at most. The list of timers needs no lock and no allocation,
//! since threads join it as they start and in a forked child.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr};

use libc::pid_t;
use phasetime_report::model::Obstacle;

use super::{ROUND, SIGNAL, clocks, handler, note_obstacle};
use crate::os::mask::{self, Mask};
use crate::os::thread::keeping_errno;

const MAX_THREADS: usize = 1 << 14;
/// The code of a timer's signal. Older versions of the `libc` crate lack it.
const SI_TIMER: c_int = -2;

/// A slot holds a thread's id in its high half and the number of its timer in the low half, or is
/// zero.
static SLOTS: [AtomicU64; MAX_THREADS] = [const { AtomicU64::new(0) }; MAX_THREADS];
static SLOTS_USED: AtomicUsize = AtomicUsize::new(0);
/// The process whose timers those are. A child of a bare `clone` has a copy, and no timers.
static OWNER: AtomicU32 = AtomicU32::new(0);
/// The key whose destructor deletes a thread's timer. Registering the destructor of a
/// `thread_local!` would take the loader's lock.
static ON_EXIT: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

thread_local! {
    static ENROLLED_IN: Cell<u64> = const { Cell::new(0) };
}

/// The kernel's number for a timer. The C library's wrappers allocate, and hide that number.
#[derive(Clone, Copy)]
pub struct Timer(c_int);

impl Timer {
    /// Makes a timer whose signals carry the address of `slot`, which is how the handler finds it.
    fn new(thread: pid_t, slot: &AtomicU64) -> Option<Self> {
        let mut id: c_int = 0;
        // SAFETY: zero is a valid event, and the call reads it and writes the id.
        let status = unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            event.sigev_notify_thread_id = thread;
            event.sigev_value.sival_ptr = slot.as_ptr().cast();
            let clock = clocks::of_thread(thread);
            libc::syscall(libc::SYS_timer_create, clock, &raw mut event, &raw mut id)
        };
        (status == 0).then_some(Self(id))
    }

    /// Sets the timer to fire at the next scheduler tick that finds its thread running.
    pub fn arm(self) {
        // SAFETY: the struct holds only integers, and the call only reads it.
        unsafe {
            let mut when: libc::itimerspec = mem::zeroed();
            when.it_value.tv_nsec = 1;
            libc::syscall(libc::SYS_timer_settime, self.0, 0, &raw const when, ptr::null::<u8>());
        }
    }

    fn delete(self) {
        // SAFETY: it takes only a number.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.0) };
    }
}

/// The timer of ours that sent a signal, unless it has been deleted since.
pub fn sender_of(info: &libc::siginfo_t) -> Option<Timer> {
    // SAFETY: a timer's signal has a value.
    let value = (info.si_code == SI_TIMER).then(|| unsafe { info.si_value() })?;
    let offset = value.sival_ptr.addr().wrapping_sub(SLOTS.as_ptr().addr());
    let entry = SLOTS.get(offset / size_of::<AtomicU64>())?.load(SeqCst);
    (entry != 0).then_some(Timer(entry as c_int))
}

/// Whether the kernel holds a timer's signal back until the thread returns from a system call. An
/// older one sends it at the tick, and a `poll` that is about to sleep then fails with `EINTR`.
pub fn never_interrupt_system_calls() -> bool {
    const SINCE: [u32; 2] = if cfg!(target_arch = "x86_64") { [5, 10] } else { [5, 16] };
    // SAFETY: the struct holds only bytes, and the call leaves a NUL at the end of each field.
    let release = unsafe {
        let mut names: libc::utsname = mem::zeroed();
        libc::uname(&mut names);
        CStr::from_ptr(names.release.as_ptr()).to_string_lossy().into_owned()
    };
    let numbers = release.split(|c: char| !c.is_ascii_digit()).map(|n| n.parse().unwrap_or(0));
    numbers.take(2).ge(SINCE)
}

/// Call it before the first timer is made.
pub fn prepare() {
    extern "C" fn on_exit(_: *mut c_void) {
        delete_of(this_thread());
        handler::end_on_this_thread();
    }
    OWNER.store(std::process::id(), SeqCst);
    ON_EXIT.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the call writes the key.
        (unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0).then_some(key)
    });
}

fn this_thread() -> pid_t {
    // SAFETY: it takes no arguments.
    unsafe { libc::syscall(libc::SYS_gettid) as pid_t }
}

/// Gives the calling thread a timer for as long as it lives, if samples are being taken.
pub fn enrol_this_thread() {
    let round = ROUND.load(SeqCst);
    if round == 0 || ENROLLED_IN.get() == round {
        return;
    }
    // A thread that blocks the signal may be waiting for every signal, with `sigwait`.
    if mask::holds(&Mask::of(&[]).apply(libc::SIG_BLOCK).0, SIGNAL) || !handler::is_installed() {
        return;
    }
    ENROLLED_IN.set(round);
    keeping_errno(&mut || {
        let thread = this_thread();
        // `enrol_other_thread` may have made a timer for this thread, or for an exited one with the
        // same id.
        delete_of(thread);
        handler::begin_on_this_thread(round);
        // SAFETY: the key exists, and the value is never read through.
        let watch = |key| unsafe { libc::pthread_setspecific(key, ptr::dangling()) } == 0;
        if !ON_EXIT.get().copied().flatten().is_some_and(watch) || give_timer(thread).is_none() {
            note_obstacle(Obstacle::NoTimer);
        }
        None
    });
}

/// Gives another thread a timer. Nothing deletes that when the thread exits, so it lasts until the
/// end of the round.
pub fn enrol_other_thread(thread: pid_t) {
    if !used_slots().iter().any(|slot| thread_in(slot.load(SeqCst)) == thread) {
        // A failure most likely means that the thread has exited.
        give_timer(thread);
    }
}

fn used_slots() -> &'static [AtomicU64] {
    &SLOTS[..SLOTS_USED.load(SeqCst)]
}

fn thread_in(entry: u64) -> pid_t {
    (entry >> 32) as pid_t
}

fn give_timer(thread: pid_t) -> Option<()> {
    let entry = |timer: Timer| (thread as u64) << 32 | u64::from(timer.0 as u32);
    let change = |slot: &AtomicU64, from, to| {
        slot.load(SeqCst) == from && slot.compare_exchange(from, to, SeqCst, SeqCst).is_ok()
    };
    // The slot is claimed with a number that no timer has.
    let claim = entry(Timer(-1));
    let position = SLOTS.iter().position(|slot| change(slot, 0, claim))?;
    SLOTS_USED.fetch_max(position + 1, SeqCst);
    let slot = &SLOTS[position];
    let Some(timer) = Timer::new(thread, slot) else {
        change(slot, claim, 0);
        return None;
    };
    // A round that ends from here on finds the timer in the list.
    if !change(slot, claim, entry(timer)) {
        timer.delete();
    } else if ROUND.load(SeqCst) == 0 {
        delete_of(thread);
    } else {
        timer.arm();
    }
    Some(())
}

fn delete_of(thread: pid_t) {
    delete_where(&|owner| owner == thread);
}

pub fn delete_all() {
    delete_where(&|_| true);
}

fn delete_where(is_chosen: &dyn Fn(pid_t) -> bool) {
    for slot in used_slots() {
        let entry = slot.load(SeqCst);
        if entry != 0
            && is_chosen(thread_in(entry))
            && OWNER.load(SeqCst) == std::process::id()
            && slot.compare_exchange(entry, 0, SeqCst, SeqCst).is_ok()
        {
            Timer(entry as c_int).delete();
        }
    }
}

/// Empties the list in a forked child.
pub fn forget_all() {
    used_slots().iter().for_each(|slot| slot.store(0, SeqCst));
    OWNER.store(std::process::id(), SeqCst);
}
