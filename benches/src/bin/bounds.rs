//! What must stay small however many keys and paths there are: memory, stalls and scrapes.

use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use phasetime::{profile_sections, scope, time};
use phasetime_benches::{median, plain, print, seconds, subject};

const THREADS: u64 = 8;
const CALLS_A_THREAD: u64 = 1_000_000;
const PATHS: u64 = 20_000;
const READING: Duration = Duration::from_secs(2);

#[profile_sections]
enum Phase {
    Request,
    Frame,
}

/// Prints the median time of a scrape, with `between` before each, and its size.
fn scrapes(between: impl Fn()) {
    let scrape = |_| {
        between();
        seconds(|| drop(black_box(phasetime::prometheus())))
    };
    print("first scrape", scrape(0));
    print("scrape", median((0..11).map(scrape).collect()));
    print("scrape bytes", phasetime::prometheus().len() as f64);
}

/// Gives every call a new key, on threads that stay alive while they are scraped. The reports are
/// written at exit.
fn new_keys() {
    let all = &Barrier::new(THREADS as usize + 1);
    thread::scope(|threads| {
        for worker in 0..THREADS {
            threads.spawn(move || {
                for call in 0..CALLS_A_THREAD {
                    scope!(Phase::Request, key = call * THREADS + worker);
                }
                all.wait();
                all.wait();
            });
        }
        all.wait();
        scrapes(|| ());
        all.wait();
    });
    assert_eq!(phasetime::snapshot().section(Phase::Request).calls, THREADS * CALLS_A_THREAD);
}

fn run_every_path() {
    (0..PATHS).for_each(|key| _ = time!(Phase::Request, key = key, plain(key)));
}

/// The seconds that this thread has waited for a core. It is always zero except on Linux.
fn queued() -> f64 {
    let figures = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    figures.split(' ').nth(1).and_then(|ns| ns.parse().ok()).unwrap_or(0.0) / 1e9
}

/// Times every step of one thread, while another keeps all paths fresh and reads them.
fn stalls(read: fn()) {
    let (is_over, mut longest, mut longest_queued) = (AtomicBool::new(false), 0.0, 0.0);
    run_every_path();
    assert_eq!(phasetime::snapshot().paths.len() as u64, PATHS, "no key was folded");
    thread::scope(|threads| {
        threads.spawn(|| {
            let start = Instant::now();
            while start.elapsed() < READING {
                run_every_path();
                read();
            }
            is_over.store(true, Relaxed);
        });
        while !is_over.load(Relaxed) {
            let before = queued();
            let step = seconds(|| {
                let _step = phasetime::step();
                time!(Phase::Frame, plain(1));
            });
            longest = f64::max(longest, step - (queued() - before));
            longest_queued = f64::max(longest_queued, step);
        }
    });
    print("stall", longest);
    print("stall with preemption", longest_queued);
}

fn main() {
    match subject().as_str() {
        "keys" => new_keys(),
        "scrapes" => scrapes(run_every_path),
        "unread" => stalls(|| ()),
        "read" => stalls(|| drop(black_box((phasetime::prometheus(), phasetime::take())))),
        other => panic!("there is no subject {other}"),
    }
}
