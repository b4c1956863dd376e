//! The scenarios about allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use phasetime::{Clock, Config, CountingAllocator, record, scope, time};

use crate::Phase;

struct Metered;

static LIVE_BYTES: AtomicI64 = AtomicI64::new(0);
static PEAK_BYTES: AtomicI64 = AtomicI64::new(0);
static BLOCKS: AtomicU64 = AtomicU64::new(0);

// SAFETY: both calls go unchanged to `System`.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = layout.size() as i64;
        PEAK_BYTES.fetch_max(LIVE_BYTES.fetch_add(size, Relaxed) + size, Relaxed);
        BLOCKS.fetch_add(1, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size() as i64, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator<Metered> = CountingAllocator::new(Metered);

static NOW: AtomicU64 = AtomicU64::new(0);

fn spend() {
    NOW.fetch_add(5, Relaxed);
}

fn in_two_parts(count: u64, work: impl Fn(u64)) {
    phasetime::configure(Config::new().clock(Clock::Custom(|| NOW.load(Relaxed))));
    let part = |numbers: Range<u64>| {
        numbers.for_each(&work);
        println!("{}", LIVE_BYTES.load(Relaxed));
    };
    part(0..count / 10);
    part(count / 10..count);
}

/// Records on four threads in each of three rounds, and prints the peak of the heap, all formats included.
fn peak_of(calls: u64, work: fn(u64)) {
    phasetime::configure(Config::new().clock(Clock::Custom(|| NOW.load(Relaxed))));
    for round in 0..3_u64 {
        phasetime::reset();
        let share = |thread| (round * 4 + thread) * calls..(round * 4 + thread + 1) * calls;
        let spawn = |numbers: Range<u64>| std::thread::spawn(move || numbers.for_each(work));
        Vec::from_iter((0..4).map(share).map(spawn)).into_iter().for_each(|it| it.join().unwrap());
    }
    print_peak();
}

fn print_peak() {
    let profile = phasetime::since_reset();
    for extension in ["json", "txt", "md", "csv", "html", "folded", "prom"] {
        profile.save(format!("all.{extension}")).unwrap();
    }
    println!("{}", PEAK_BYTES.load(Relaxed));
}

fn serve(request: u64) {
    let _step = phasetime::step();
    scope!(Phase::Forward, key = request);
    time!(Phase::Qkv, spend());
}

fn serve_keys(keys: u64) {
    let _step = phasetime::step();
    (0..keys).for_each(|key| time!(Phase::Forward, key = key, spend()));
}

/// A few hundred keys, whose durations scatter over many octaves.
fn serve_user(request: u64) {
    let scattered = request.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    time!(Phase::Forward, key = request % 701, NOW.fetch_add(scattered >> (request % 13), Relaxed));
}

/// Scrapes from one thread after another, as a server's pool does, with a further call of every key
/// before each scrape. It prints the resident kilobytes after each.
fn scrape_in_turns() {
    const THREADS: usize = 12;
    let call_every_key = |ns| {
        (0..500).for_each(|key| record!(Phase::Forward, key = key, Duration::from_nanos(ns)));
    };
    (0..100).for_each(|power| call_every_key((1000.0 * 1.04_f64.powi(power)) as u64));
    let all = &Barrier::new(THREADS + 1);
    std::thread::scope(|threads| {
        for own_turn in 0..THREADS {
            threads.spawn(move || {
                for turn in 0..THREADS {
                    all.wait();
                    if turn == own_turn {
                        black_box(phasetime::prometheus());
                    }
                    all.wait();
                }
                all.wait();
            });
        }
        for _ in 0..THREADS {
            call_every_key(1000);
            all.wait();
            all.wait();
            let status = std::fs::read_to_string("/proc/self/status").unwrap();
            let (_, rest) = status.split_once("RssAnon:").unwrap();
            println!("{}", rest.split_whitespace().next().unwrap());
        }
        all.wait();
    });
}

pub fn run(name: &str) {
    let many = if cfg!(debug_assertions) { 700_000 } else { 10_000_000 };
    match name {
        "allocates" => {
            scope!(Phase::Forward);
            black_box(Box::new([0u8; 24]));
            for key in 0..100 {
                let _step = phasetime::step();
                time!(
                    Phase::Allocate,
                    key = key,
                    black_box(Vec::<u8>::with_capacity(1000)).reserve_exact(3000)
                );
                phasetime::metadata("key", key);
                black_box(phasetime::snapshot());
            }
        }
        "counts-blocks" => {
            time!(Phase::Forward, ());
            let before = BLOCKS.load(Relaxed);
            (0..1000).for_each(|key| time!(Phase::Forward, key = key, ()));
            println!("{}", BLOCKS.load(Relaxed) - before);
        }
        "slowing-steps" => {
            phasetime::configure(Config::new().clock(Clock::Custom(|| NOW.load(Relaxed))));
            let run = |number| {
                let _step = phasetime::step();
                (0..20).for_each(|key| time!(Phase::Forward, key = key, spend()));
                NOW.fetch_add(number, Relaxed);
            };
            (0..20).for_each(run);
            let before = BLOCKS.load(Relaxed);
            (20..220).for_each(run);
            println!("{}", BLOCKS.load(Relaxed) - before);
        }
        "many-threads" => in_two_parts(1000, |batch| {
            // Each batch has all its threads at once, so the first one needs as many storages as any.
            let all = Arc::new(Barrier::new(100));
            let spawn = |number| {
                let (all, name) = (all.clone(), format!("worker-{batch}-{number}"));
                let work = move || (time!(Phase::Forward, spend()), all.wait());
                std::thread::Builder::new().name(name).stack_size(128 << 10).spawn(work).unwrap()
            };
            let threads: Vec<_> = (0..100).map(spawn).collect();
            threads.into_iter().for_each(|thread| _ = thread.join().unwrap());
        }),
        "peak-of-ids" => peak_of(3000, serve),
        "peak-of-users" => peak_of(40_000, serve_user),
        "peak-of-texts" => peak_of(3000, |request| {
            time!(Phase::Forward, key = phasetime::intern(&format!("{request:300}")), spend());
        }),
        "peak-of-labels" => peak_of(1000, |request| {
            time!(phasetime::intern(&format!("request {request}")), time!(Phase::Forward, spend()));
        }),
        "peak-of-warm-up" => {
            phasetime::configure(Config::new().clock(Clock::Custom(|| NOW.load(Relaxed))).skip(1));
            (0..2).for_each(|_| serve_keys(6000));
            print_peak();
        }
        "peak-of-steppers" => {
            phasetime::configure(Config::new().clock(Clock::Custom(|| NOW.load(Relaxed))));
            let (served, reported) = (Barrier::new(13), Barrier::new(13));
            let work = || ((0..10).for_each(|_| serve_keys(250)), served.wait(), reported.wait());
            std::thread::scope(|threads| {
                (0..12).for_each(|_| _ = threads.spawn(work));
                served.wait();
                print_peak();
                reported.wait();
            });
        }
        "scrapes-in-turns" => scrape_in_turns(),
        "many-steps" => in_two_parts(many, |_| {
            let _step = phasetime::step();
            time!(Phase::Forward, spend());
        }),
        "many-keys" => in_two_parts(many, |key| time!(Phase::Forward, key = key, spend())),
        other => panic!("there is no scenario {other}"),
    }
}
