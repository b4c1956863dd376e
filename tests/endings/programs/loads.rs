//! Programs that run until they are ended, or that end abruptly.

use std::ffi::c_int;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use phasetime::{Clock, Config, scope, time};

use crate::{Phase, work};

fn allocate() {
    let blocks = (0..50).map(|size| time!(Phase::Work, vec![1u8; size * 100]));
    black_box(blocks.collect::<Vec<_>>());
}

fn snapshot() {
    work();
    black_box(phasetime::snapshot());
}

fn fork() {
    // SAFETY: the child only records and exits, which the C library's allocator allows.
    unsafe {
        match libc::fork() {
            0 => {
                time!(Phase::Child, ());
                std::process::exit(0)
            }
            child => libc::waitpid(child, std::ptr::null_mut(), 0),
        }
    };
}

fn repeat(on_threads: &[fn()], on_main: fn()) -> ! {
    for &job in on_threads {
        thread::spawn(move || {
            loop {
                job();
            }
        });
    }
    println!("ready");
    loop {
        on_main();
    }
}

fn overflow(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box([depth; 100])[0] + overflow(depth + 1) }
}

fn on_sigterm(handler: extern "C" fn(c_int)) {
    // SAFETY: the handlers do what C programs do there, which the recorder must survive.
    unsafe { libc::signal(libc::SIGTERM, handler as usize) };
}

extern "C" fn exit(_: c_int) {
    // SAFETY: it has no preconditions.
    unsafe { libc::exit(7) }
}

static IS_SLOW: AtomicBool = AtomicBool::new(false);

/// Keeps the reporter busy as a large profile would, and repeats the signal as `timeout` does.
fn slow_clock() -> u64 {
    if IS_SLOW.swap(false, SeqCst) {
        // SAFETY: it has no preconditions.
        unsafe { libc::kill(libc::getpid(), libc::SIGTERM) };
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(1200) {}
    }
    0
}

/// Sets a handler that looks like that of another copy of the crate, so that the abort is passed on
/// to it. Its exit code says which thread that happened on.
fn exit_with_7_if_the_abort_ends_on_main() {
    extern "C" fn check(_: c_int) {
        // SAFETY: they have no preconditions.
        unsafe {
            libc::_exit(if libc::pthread_self() as usize == MAIN.load(SeqCst) { 7 } else { 8 })
        }
    }
    static MAIN: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    // SAFETY: zero is a valid action, and the handler only exits.
    unsafe {
        MAIN.store(libc::pthread_self() as usize, SeqCst);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = check as extern "C" fn(c_int) as usize;
        libc::sigaddset(&mut action.sa_mask, libc::SIGILL);
        libc::sigaction(libc::SIGABRT, &action, std::ptr::null_mut());
    }
}

pub fn run(name: &str) {
    match name {
        "declines" => phasetime::configure(Config::new().signals(false)),
        "reports-slowly" => phasetime::configure(Config::new().clock(Clock::Custom(slow_clock))),
        "aborts-on-main" => exit_with_7_if_the_abort_ends_on_main(),
        _ => {}
    }
    scope!(Phase::Main);
    work();
    match name {
        "waits" | "declines" => repeat(&[], thread::park),
        "reads" => {
            println!("ready");
            std::io::stdin().read_line(&mut String::new()).unwrap();
        }
        "records" => repeat(&[], work),
        "allocates" => repeat(&[], allocate),
        "threads" => repeat(&[work, allocate, || thread::spawn(work).join().unwrap()], work),
        "snapshots" => repeat(&[allocate], snapshot),
        "forks" => repeat(&[allocate, snapshot], fork),
        "holds-stderr" => {
            thread::spawn(|| std::mem::forget(std::io::stderr().lock())).join().unwrap();
        }
        "exits-in-handler" => {
            on_sigterm(exit);
            repeat(&[], thread::park)
        }
        "exits-under-our-lock" | "forks-under-our-lock" => {
            extern "C" fn fork_and_exit(_: c_int) {
                // SAFETY: both processes end at once.
                unsafe { libc::exit(if libc::fork() == 0 { 0 } else { 7 }) }
            }
            on_sigterm(if name.starts_with("forks") { fork_and_exit } else { exit });
            phasetime::at_exit(work);
            // The collector reads the clock while it holds the lock.
            fn raising_clock() -> u64 {
                // SAFETY: it has no preconditions.
                unsafe { libc::raise(libc::SIGTERM) as u64 }
            }
            phasetime::configure(Config::new().clock(Clock::Custom(raising_clock)));
        }
        "dies-of-a-closed-pipe" => {
            // SAFETY: the default action is always valid.
            unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
            println!("ready");
            std::io::stdin().read_line(&mut String::new()).unwrap();
        }
        "reports-slowly" => {
            IS_SLOW.store(true, SeqCst);
            // SAFETY: they have no preconditions.
            unsafe {
                libc::raise(libc::SIGTERM);
                libc::_exit(7)
            }
        }
        "blocks-every-signal" => {
            phasetime::at_exit(work);
            // SAFETY: the calls use only the set, which is plain integers.
            unsafe {
                let mut set = std::mem::zeroed();
                libc::sigfillset(&mut set);
                libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            }
        }
        "is-killed-as-a-worker-exits" => {
            // The kernel gives a signal for the process to its first thread.
            extern "C" fn be_killed() {
                // SAFETY: it has no preconditions.
                unsafe { libc::kill(libc::getpid(), libc::SIGTERM) };
                thread::sleep(std::time::Duration::from_secs(60));
            }
            // SAFETY: the function lives as long as the process.
            unsafe { libc::atexit(be_killed) };
            thread::spawn(|| std::process::exit(0)).join().unwrap()
        }
        "aborts" | "aborts-on-main" => std::process::abort(),
        "panics-without-unwinding" => {
            extern "C" fn fail() {
                assert!(black_box(false));
            }
            fail();
        }
        "overflows-its-stack" => _ = black_box(overflow(0)),
        _ => panic!("there is no load {name}"),
    }
}
