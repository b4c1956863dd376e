//! Programs with handlers of their own. Each works once more after the signal, and exits with 7.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::signal::unix::{SignalKind, signal};

use crate::work;

/// Sets a handler through `library`, and returns a function that waits for the signal.
fn install(library: &str) -> Box<dyn FnOnce()> {
    let (sender, receiver) = mpsc::channel();
    let send = move || sender.send(()).unwrap();
    match library {
        "ctrlc" => ctrlc::set_handler(send).unwrap(),
        "ctrlc-try" => ctrlc::try_set_handler(send).unwrap(),
        "signal-hook" | "signal-hook-then-default" => {
            let mut signals =
                signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]).unwrap();
            let dies = library.ends_with("default");
            return Box::new(move || {
                let signal = signals.forever().next().unwrap();
                if dies {
                    work();
                    signal_hook::low_level::emulate_default_handler(signal).unwrap();
                }
            });
        }
        "tokio" => {
            let runtime = tokio::runtime::Runtime::new().unwrap();
            let listen =
                |number| runtime.block_on(async { signal(SignalKind::from_raw(number)).unwrap() });
            let [mut a, mut b, mut c] = [SIGINT, SIGTERM, SIGHUP].map(listen);
            let any = async move {
                tokio::select!(_ = a.recv() => (), _ = b.recv() => (), _ = c.recv() => ())
            };
            return Box::new(move || runtime.block_on(any));
        }
        "chaining" => return chain_by_hand(),
        "sigwait" => return wait_by_hand(),
        _ => panic!("there is no library {library}"),
    }
    Box::new(move || receiver.recv().unwrap())
}

/// Sets a handler that calls the one which it replaced, as C programs do.
fn chain_by_hand() -> Box<dyn FnOnce()> {
    static REPLACED: AtomicUsize = AtomicUsize::new(0);
    static HAS_COME: AtomicBool = AtomicBool::new(false);
    extern "C" fn handle(signal: c_int) {
        if REPLACED.load(SeqCst) > libc::SIG_IGN {
            // SAFETY: `signal` returned it, and it is neither `SIG_DFL` nor `SIG_IGN`.
            unsafe {
                std::mem::transmute::<usize, extern "C" fn(c_int)>(REPLACED.load(SeqCst))(signal)
            };
        }
        HAS_COME.store(true, SeqCst);
    }
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // SAFETY: the handler only uses atomics and the one that it replaced.
        REPLACED.store(
            unsafe { libc::signal(signal, handle as extern "C" fn(c_int) as usize) },
            SeqCst,
        );
    }
    Box::new(|| {
        while !HAS_COME.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(1));
        }
    })
}

fn wait_by_hand() -> Box<dyn FnOnce()> {
    // SAFETY: the calls read and write only the set, which is plain integers, and the number.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        [SIGINT, SIGTERM, SIGHUP]
            .into_iter()
            .for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
        Box::new(move || _ = libc::sigwait(&set, &mut 0))
    }
}

pub fn run(library: &str, is_before: bool) {
    let early = is_before.then(|| install(library));
    work();
    let wait = early.unwrap_or_else(|| install(library));
    println!("ready");
    wait();
    // If a report had wrongly begun, this is long enough for it to end the process.
    std::thread::sleep(Duration::from_millis(100));
    work();
    std::process::exit(7);
}
