//! What grows with a program's size: memory, snapshots, renderers and a thread's first section.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use phasetime::{Clock, Config, Format, profile_sections, scope, time};
use phasetime_benches::{median, plain, print, repeat, seconds, subject};

#[profile_sections]
enum Phase {
    Layer,
    Attention,
    Matmul,
    Norm,
    Copy,
}

struct Metered;

static LIVE_BYTES: AtomicI64 = AtomicI64::new(0);

// SAFETY: all calls go unchanged to `System`.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size() as i64, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size() as i64, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        LIVE_BYTES.fetch_add(size as i64 - layout.size() as i64, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.realloc(block, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Metered = Metered;

static NOW: AtomicU64 = AtomicU64::new(0);

fn inject_clock() {
    phasetime::configure(Config::new().clock(Clock::Custom(|| NOW.load(Relaxed))));
}

fn spend(ns: u64) {
    NOW.store(NOW.load(Relaxed) + ns, Relaxed);
}

/// Runs five paths a layer, each 20 times, with durations spread over a range of 100x.
fn run_layers(paths: u64) {
    for round in 0..20 {
        for layer in 0..paths / 5 {
            let _step = phasetime::step();
            scope!(Phase::Layer, key = layer);
            for operation in &Phase::ALL[1..] {
                time!(
                    *operation,
                    flops = 1000,
                    spend((1000.0 * 100f64.powf(round as f64 / 19.0)) as u64 + layer % 7)
                );
            }
        }
    }
}

fn memory_by_calls() {
    inject_clock();
    let call = |x| {
        time!(Phase::Copy, {
            spend(1000 + x % 99_000);
            x
        })
    };
    let start = LIVE_BYTES.load(Relaxed);
    repeat(1_000_000, call);
    let early = LIVE_BYTES.load(Relaxed);
    repeat(999_000_000, call);
    let late = LIVE_BYTES.load(Relaxed);
    assert_eq!(phasetime::snapshot().section(Phase::Copy).calls, 1_000_000_000);
    print("million", (early - start) as f64);
    print("billion", (late - start) as f64);
}

fn memory_by_paths() {
    inject_clock();
    let start = LIVE_BYTES.load(Relaxed);
    run_layers(10_000);
    print("bytes", (LIVE_BYTES.load(Relaxed) - start) as f64 / 10_000.0);
    assert_eq!(phasetime::snapshot().paths.len(), 10_000, "no path may be folded");
}

/// Saves the profile too, for the commands to read.
fn reports() {
    let mut arguments = std::env::args().skip(2);
    let paths = arguments.next().and_then(|text| text.parse().ok()).expect("a number of paths");
    inject_clock();
    phasetime::configure(Config::new().memory("2 GB"));
    run_layers(paths);
    let fastest = |work: &dyn Fn()| (0..3).map(|_| seconds(work)).fold(f64::MAX, f64::min);
    // Only the first finds every path changed, as the report at exit does.
    print("first_snapshot", seconds(|| drop(black_box(phasetime::snapshot()))));
    print("snapshot", fastest(&|| drop(black_box(phasetime::snapshot()))));
    let profile = phasetime::snapshot();
    assert_eq!(profile.paths.len() as u64, paths, "no path may be folded");
    // The injected clock gives no CPU time.
    let left_out = [Format::Trace, Format::CpuFolded];
    for format in Format::ALL.into_iter().filter(|format| !left_out.contains(format)) {
        print(
            format.extension(),
            fastest(&|| drop(black_box(profile.render(format).expect("it renders")))),
        );
    }
    profile.save(arguments.next().expect("a file")).expect("it saves");
}

/// One event a call, so this one grows with calls.
fn trace() {
    let calls =
        std::env::args().nth(2).and_then(|text| text.parse().ok()).expect("a number of calls");
    phasetime::configure(Config::new().trace(true));
    repeat(calls, |x| time!(Phase::Copy, key = x % 100, plain(x)));
    let profile = phasetime::snapshot();
    print(
        "trace.json",
        seconds(|| drop(black_box(profile.render(Format::Trace).expect("it renders")))),
    );
}

fn first_sections() {
    let first = || seconds(|| _ = time!(Phase::Copy, plain(1)));
    print("process", first());
    let on_new_thread = |_| std::thread::spawn(first).join().expect("no panic");
    print("thread", median((0..1001).map(on_new_thread).collect()));
}

fn main() {
    match subject().as_str() {
        "calls" => memory_by_calls(),
        "paths" => memory_by_paths(),
        "reports" => reports(),
        "trace" => trace(),
        "first" => first_sections(),
        other => panic!("there is no subject {other}"),
    }
}
