//! Programs whose hot functions are known. `tests/programs/functions.rs` runs them by name.

mod neighbours;
mod work;

use std::sync::mpsc;
use std::thread;

use phasetime::{profile_sections, scope, time};
use work::{alpha, beta, for_ms, for_us, outer};

#[profile_sections]
enum Phase {
    Main,
    First,
    Second,
}

fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    match &*arguments[1] {
        "sections" => sections(),
        "inlined" => time!(Phase::Main, for_ms(200, outer)),
        "threads" => threads(),
        "windows" => windows(),
        "worker-exits" => worker_exits(),
        "long-call" => long_call(),
        "replaced" => {
            std::fs::remove_file(&arguments[0]).unwrap();
            time!(Phase::Main, for_ms(200, alpha));
        }
        "library" => _ = time!(Phase::Main, library(&arguments[2], c"call")),
        "libraries" => libraries(&arguments[2]),
        name => neighbours::run(name),
    }
}

fn sections() {
    // On a crowded machine this gets fewer samples than its time would say, and must keep its share.
    time!(Phase::First, for_us(600_000, alpha));
    time!(Phase::Second, for_ms(200, alpha));
    time!(Phase::Second, for_ms(200, beta));
    time!(Phase::Second, thread::sleep(std::time::Duration::from_millis(300)));
    for_ms(200, beta);
}

/// None of these threads opens a section.
fn threads() {
    let (sender, go) = mpsc::channel();
    let older_than_the_recorder = thread::spawn(move || go.recv().map(|()| for_ms(600, alpha)));
    thread::sleep(std::time::Duration::from_millis(20));
    scope!(Phase::Main);
    sender.send(()).unwrap();
    older_than_the_recorder.join().unwrap().unwrap();
    // On most kernels, each thread is shorter than a scheduler tick.
    for _ in 0..600 {
        thread::spawn(|| for_us(1500, beta)).join().unwrap();
    }
    println!("{}", neighbours::timers());
}

fn windows() {
    time!(Phase::Main, for_ms(100, outer));
    phasetime::reset();
    time!(Phase::First, for_ms(100, alpha));
    phasetime::take().save("first.json").unwrap();
    phasetime::set_enabled(false);
    println!("{}", neighbours::timers());
    for_ms(200, outer);
    phasetime::set_enabled(true);
    time!(Phase::Second, for_ms(100, beta));
    phasetime::take().save("second.json").unwrap();
}

/// The first thread is still at work, and still sampled, while another runs the exit hooks.
fn worker_exits() {
    extern "C" fn linger() {
        for_ms(100, beta);
    }
    scope!(Phase::Main);
    // SAFETY: `linger` is part of this program, so it is still there at exit.
    unsafe { libc::atexit(linger) };
    thread::spawn(|| std::process::exit(0));
    for_ms(60_000, alpha);
}

/// Spends half of its time in a few system calls, each of which lasts many ticks.
fn long_call() {
    scope!(Phase::Main);
    let mut buffer = vec![0u8; 32 << 20];
    let start = work::thread_cpu_us();
    while work::thread_cpu_us() - start < 400_000 {
        // SAFETY: the kernel writes at most `buffer.len()` bytes, into the buffer.
        unsafe { libc::syscall(libc::SYS_getrandom, buffer.as_mut_ptr(), buffer.len(), 0) };
    }
    for_us(work::thread_cpu_us() - start, alpha);
}

/// Calls copies of a library that are closed, left open and rebuilt. The second is likely to get
/// the addresses of the first.
fn libraries(original: &str) {
    let call_copy = |name: &str| {
        std::fs::copy(original, name).unwrap();
        library(&format!("./{name}"), c"call_unrecorded")
    };
    scope!(Phase::Main);
    // SAFETY: the call into the library has returned, and its handle is not used again.
    unsafe { libc::dlclose(call_copy("closed.so")) };
    call_copy("open.so");
    call_copy("rebuilt.so");
    std::fs::copy(original, "new.so").unwrap();
    std::fs::rename("new.so", "rebuilt.so").unwrap();
    std::fs::create_dir("elsewhere").unwrap();
    std::env::set_current_dir("elsewhere").unwrap();
    phasetime::take().save("../libraries.json").unwrap();
}

/// Loads a library, calls `entry` in it, and returns its handle.
fn library(path: &str, entry: &std::ffi::CStr) -> *mut libc::c_void {
    let path = std::ffi::CString::new(path).unwrap();
    // SAFETY: the tests pass only a copy of `plugin.rs`, whose entries take and return nothing.
    unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        let call = libc::dlsym(handle, entry.as_ptr());
        assert!(!handle.is_null() && !call.is_null(), "cannot load {entry:?} from {path:?}");
        std::mem::transmute::<*mut libc::c_void, extern "C" fn()>(call)();
        handle
    }
}
