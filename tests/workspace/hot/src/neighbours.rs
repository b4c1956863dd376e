//! Programs that would notice a sampler's signals. Each fails if it does.

use std::ffi::{c_int, c_void};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::{mem, ptr, thread};

use phasetime::scope;

use crate::Phase;
use crate::work::{alpha, beta, for_ms, thread_cpu_us};

pub fn run(name: &str) {
    if name == "handler-before" {
        handle(libc::SIGURG);
    }
    scope!(Phase::Main);
    match name {
        "blocking" => blocking_calls(),
        "fork" => fork(),
        "exec" => exec(),
        "sigprof" => sigprof(),
        "handler-before" | "handler-after" => own_sigurg(name == "handler-after"),
        "old-handler-after" => sigurg_by_signal(),
        "sigwait" => waits_for_every_signal(),
        "blocked" => blocks_for_a_while(),
        "full-stack" => thread::spawn(on_a_full_stack).join().unwrap(),
        "pthread-exit" => exits_a_thread(),
        _ => panic!("there is no program {name}"),
    }
}

/// How many timers the process has, where the kernel says.
pub fn timers() -> String {
    let list = std::fs::read_to_string("/proc/self/timers");
    list.map_or("unknown".to_owned(), |list| list.matches("signal: ").count().to_string())
}

static HANDLED: AtomicU32 = AtomicU32::new(0);

extern "C" fn count(_: c_int) {
    HANDLED.fetch_add(1, SeqCst);
}

/// Sets a handler, and checks that there was none.
fn handle(signal: c_int) {
    // SAFETY: zeros are a valid `sigaction`, and the handler only adds to an atomic.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = mem::zeroed();
        new.sa_sigaction = count as extern "C" fn(c_int) as usize;
        assert_eq!(libc::sigaction(signal, &new, &mut old), 0);
        assert_eq!(old.sa_sigaction, libc::SIG_DFL);
    }
}

/// These calls fail after any handler, even with `SA_RESTART`. The threads do little else, so most
/// ticks find them inside one.
fn blocking_calls() {
    // SAFETY: `nothing` has the 900 entries that `ppoll` is told of, and the null pointers are optional.
    let sleep_often = || unsafe {
        let moment = libc::timespec { tv_sec: 0, tv_nsec: 1000 };
        let mut nothing = [libc::pollfd { fd: -1, events: 0, revents: 0 }; 900];
        libc::prctl(libc::PR_SET_TIMERSLACK, 1);
        while thread_cpu_us() < 200_000 {
            assert_eq!(libc::ppoll(nothing.as_mut_ptr(), 900, &moment, ptr::null()), 0);
            assert_eq!(libc::nanosleep(&moment, ptr::null_mut()), 0);
        }
    };
    let workers = [thread::spawn(sleep_often), thread::spawn(sleep_often)];
    while !workers.iter().all(|worker| worker.is_finished()) {
        // SAFETY: with a count of zero, `poll` reads no entry.
        assert_eq!(unsafe { libc::poll(ptr::null_mut(), 0, 20) }, 0);
    }
    workers.into_iter().for_each(|worker| worker.join().unwrap());
}

fn fork() {
    for_ms(100, alpha);
    // SAFETY: the child goes on with this thread alone, and glibc makes `malloc` usable there.
    let child = unsafe { libc::fork() };
    if child == 0 {
        return for_ms(100, beta);
    }
    let mut status = -1;
    // SAFETY: `status` is a valid place for the result.
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
}

/// Runs a child, and then replaces this program by `exec`. Both run for some scheduler ticks, and
/// say if they get a signal.
fn exec() {
    for_ms(50, alpha);
    let script = "trap 'echo signalled' URG PROF; i=0; while [ $i -lt 40000 ]; do i=$((i+1)); done; echo done";
    assert!(Command::new("sh").args(["-c", script]).status().unwrap().success());
    panic!("{}", Command::new("sh").args(["-c", script]).exec());
}

fn sigprof() {
    handle(libc::SIGPROF);
    let period = libc::timeval { tv_sec: 0, tv_usec: 10_000 };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: `timer` is valid, its signal has a handler, and the old timer is not asked for.
    unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &timer, 0) };
    for_ms(400, alpha);
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGPROF, libc::SIG_IGN) };
    println!("{}", HANDLED.load(SeqCst));
}

fn own_sigurg(is_set_late: bool) {
    for_ms(50, alpha);
    if is_set_late {
        handle(libc::SIGURG);
    }
    thread::spawn(|| for_ms(50, alpha)).join().unwrap();
    for_ms(50, alpha);
    // SAFETY: the signal is either ignored, or handled by a function that only adds to an atomic.
    unsafe { libc::raise(libc::SIGURG) };
    assert_eq!(HANDLED.load(SeqCst), 1);
}

fn sigurg_by_signal() {
    // SAFETY: the handler only adds to an atomic.
    unsafe { libc::signal(libc::SIGURG, count as extern "C" fn(c_int) as usize) };
    thread::spawn(|| for_ms(50, alpha)).join().unwrap();
    for_ms(100, alpha);
    assert!(HANDLED.load(SeqCst) <= 1);
}

fn set_mask(how: c_int) -> libc::sigset_t {
    // SAFETY: zeros are a valid `sigset_t`, and the old mask is not asked for.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(how, &all, ptr::null_mut());
        all
    }
}

fn waits_for_every_signal() {
    let all = set_mask(libc::SIG_BLOCK);
    let waiter = thread::spawn(move || {
        scope!(Phase::First);
        for_ms(100, alpha);
        // SAFETY: the set is filled, zeros are a valid timeout, and no details are asked for.
        unsafe { libc::sigtimedwait(&all, ptr::null_mut(), &mem::zeroed()) }
    });
    assert_eq!(waiter.join().unwrap(), -1);
}

fn blocks_for_a_while() {
    for_ms(100, alpha);
    set_mask(libc::SIG_BLOCK);
    for_ms(300, beta);
    set_mask(libc::SIG_UNBLOCK);
    for_ms(100, alpha);
}

/// Works with less stack left than the kernel needs for a signal's frame.
fn on_a_full_stack() {
    #[inline(never)]
    fn descend(floor: usize) {
        let marker = std::hint::black_box([0u8; 32]);
        if marker.as_ptr().addr() > floor + 600 {
            descend(floor);
        } else {
            (0..3000).for_each(|_| alpha());
        }
        std::hint::black_box(&marker);
    }
    let (mut floor, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are filled in before they are read, and the results go to locals.
    unsafe {
        let mut attributes = mem::zeroed();
        libc::pthread_getattr_np(libc::pthread_self(), &mut attributes);
        libc::pthread_attr_getstack(&attributes, &mut floor, &mut size);
    }
    descend(floor.addr());
}

/// `pthread_exit` unwinds through whatever started the thread.
fn exits_a_thread() {
    type Body = extern "C" fn(*mut c_void) -> *mut c_void;
    let (mut thread, mut result) = (0, ptr::null_mut());
    // SAFETY: `pthread_exit` takes one pointer, as a thread's body does, and the results go to locals.
    unsafe {
        let exit = mem::transmute::<*const (), Body>(libc::pthread_exit as *const ());
        let argument = ptr::without_provenance_mut(7);
        assert_eq!(libc::pthread_create(&mut thread, ptr::null(), exit, argument), 0);
        libc::pthread_join(thread, &mut result);
    }
    assert_eq!(result.addr(), 7);
    println!("{}", timers());
}
