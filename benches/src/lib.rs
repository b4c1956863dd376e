//! Measures what some instrumentation adds to a function, beside the floor of two clock reads.
//!
//! Each subject is a process of its own. It prints `name=value` lines, which `table` gathers.

mod swept;
pub mod usage;

use std::hint::black_box;
use std::sync::Barrier;
use std::time::Instant;

/// The body of the function that is being timed.
#[inline(always)]
pub fn tiny(x: u64) -> u64 {
    black_box(x).wrapping_mul(0x2545_f491_4f6c_dd1d).rotate_left(5)
}

#[inline(never)]
pub fn plain(x: u64) -> u64 {
    tiny(x)
}

#[inline(never)]
pub fn floor(x: u64) -> u64 {
    between_reads(|| tiny(x))
}

/// Two raw reads of the processor's counter, around `work`.
#[inline(always)]
pub fn between_reads(work: impl FnOnce() -> u64) -> u64 {
    let start = read_counter();
    let result = work();
    black_box(read_counter().wrapping_sub(start));
    result
}

#[inline(always)]
fn read_counter() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has `rdtsc`.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: Linux and macOS let programs read this register.
    unsafe {
        let ticks;
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack));
        ticks
    }
}

/// The subject's name, from the command line.
pub fn subject() -> String {
    std::env::args()
        .nth(1)
        .expect("usage: SUBJECT [threads=N] [batches=N] [sweep=BYTES] [reader=MS]")
}

/// The number in the argument `name=NUMBER`, if there is one.
pub fn option(name: &str) -> Option<usize> {
    std::env::args().find_map(|argument| {
        Some(argument.strip_prefix(name)?.strip_prefix('=')?.parse().expect("a whole number"))
    })
}

pub fn print(name: &str, value: f64) {
    println!("{name}={value}");
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The calling thread's CPU time.
pub fn cpu_ns() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

pub fn cpu_ns_of(work: impl FnOnce()) -> f64 {
    let start = cpu_ns();
    work();
    cpu_ns() - start
}

/// Calls `function` with each number below `calls`.
#[inline(always)]
pub fn repeat(calls: u64, function: impl Fn(u64) -> u64) {
    for call in 0..calls {
        black_box(function(call));
    }
}

/// Measures a function that has one section around `tiny`.
pub fn measure(timed: impl Fn(u64) -> u64 + Sync) {
    measure_in_frames(|calls| calls(), timed);
}

/// Like `measure`, for a profiler that needs its calls inside frames or requests. `frame` runs one.
pub fn measure_in_frames(
    frame: impl Fn(&mut dyn FnMut()) + Sync,
    timed: impl Fn(u64) -> u64 + Sync,
) {
    const CALLS_PER_FRAME: u64 = 1000;
    if let Some(bytes) = option("sweep") {
        return swept::measure(bytes, &frame, &timed);
    }
    measure_batches(|calls| {
        for _ in 0..calls / CALLS_PER_FRAME {
            frame(&mut || repeat(CALLS_PER_FRAME, &timed));
        }
    });
}

/// Like `measure`, for a subject that has its own loop.
pub fn measure_batches(timed: impl Fn(u64) + Sync) {
    measure_against(|calls| repeat(calls, plain), |calls| repeat(calls, floor), timed);
}

/// Alternates short batches of the three, so that they meet the same noise, and prints the medians
/// of what the floor and the subject add. Each is given the number of calls to make.
pub fn measure_against(
    plain: impl Fn(u64) + Sync,
    floor: impl Fn(u64) + Sync,
    timed: impl Fn(u64) + Sync,
) {
    let threads = option("threads").unwrap_or(1);
    // A batch should be shorter than a time slice. Threads must still overlap for most of one,
    // though a barrier wakes them unevenly.
    let (batches, calls) = match (threads, option("batches")) {
        _ if cfg!(debug_assertions) => (200, 1_000),
        (1, None) => (1250, 4_000),
        (_, batches) => (batches.unwrap_or((200 / threads).max(30)), 50_000),
    };
    measure_sized(batches, calls, plain, floor, timed);
}

/// Like `measure_against`, in so many batches of so many calls.
pub fn measure_sized(
    batches: usize,
    calls: u64,
    plain: impl Fn(u64) + Sync,
    floor: impl Fn(u64) + Sync,
    timed: impl Fn(u64) + Sync,
) {
    let threads = option("threads").unwrap_or(1);
    let barrier = Barrier::new(threads);
    let run = || -> Vec<[f64; 4]> {
        let ns_per_call = |batch: &dyn Fn(u64)| {
            barrier.wait();
            seconds(|| batch(calls)) * 1e9 / calls as f64
        };
        (0..batches)
            .map(|_| [ns_per_call(&plain), ns_per_call(&floor), ns_per_call(&timed), bare_floor()])
            .collect()
    };
    let samples: Vec<_> = std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(run)).collect();
        let own = run();
        others.into_iter().flat_map(|thread| thread.join().expect("no panic")).chain(own).collect()
    });
    let added = |at: usize| median(samples.iter().map(|sample| sample[at] - sample[0]).collect());
    print("plain", median(samples.iter().map(|sample| sample[0]).collect()));
    print("floor", added(1));
    print("added", added(2));
    // A shared host changes speed from one second to the next, so ratios are taken within a round.
    print("bare_floor", median(samples.iter().map(|sample| sample[3]).collect()));
    print(
        "x_floor",
        median(samples.iter().map(|sample| (sample[2] - sample[0]) / sample[3]).collect()),
    );
    // A sampled section has costly spells, which a median hides. A batch that lost its core is far
    // longer than any of those.
    let plain = median(samples.iter().map(|sample| sample[0]).collect());
    let most = added(2) + 4.0 * added(1);
    let whole = samples.iter().map(|sample| sample[2] - plain).filter(|&added| added < most);
    let whole: Vec<_> = whole.collect();
    print("mean_added", whole.iter().sum::<f64>() / whole.len() as f64);
    print("calls", (calls * samples.len() as u64) as f64);
    // What the process spends on all the loops besides the instrumentation.
    let bare_share = BARE_CALLS as f64 / calls as f64;
    let besides =
        |sample: &[f64; 4]| (2.0 + bare_share) * sample[0] + (1.0 + bare_share) * sample[1];
    print("baseline", median(samples.iter().map(besides).collect()));
}

const BARE_CALLS: u64 = 1000;

/// The floor around `tiny` alone. A subject's own floor may hide behind its other work.
fn bare_floor() -> f64 {
    let [plain, floor] =
        [seconds(|| repeat(BARE_CALLS, plain)), seconds(|| repeat(BARE_CALLS, floor))];
    (floor - plain) * 1e9 / BARE_CALLS as f64
}
