//! What function samples cost. It needs a build of its own, since the feature samples every program.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::iter::repeat_with;

use phasetime::{Config, scope};
use phasetime_benches::{cpu_ns_of, plain, repeat, seconds};

const PAIRS: usize = 1001;

/// Takes pairs of measurements, with `switch` on and off. Returns the median of what `compare` makes of
/// each pair, between the two ends of its 95% interval.
fn paired(switch: fn(bool), measure: impl Fn() -> f64, compare: fn(f64, f64) -> f64) -> [f64; 3] {
    let switched = |is_on| {
        switch(is_on);
        measure()
    };
    let pair = |_| {
        let starts_on = fastrand::bool();
        let [first, second] = [starts_on, !starts_on].map(switched);
        if starts_on { compare(first, second) } else { compare(second, first) }
    };
    let mut results: Vec<_> = (0..PAIRS).map(pair).collect();
    results.sort_by(f64::total_cmp);
    let reach = PAIRS.isqrt();
    [PAIRS / 2 - reach, PAIRS / 2, PAIRS / 2 + reach].map(|at| results[at])
}

fn samples(is_on: bool) {
    phasetime::configure(Config::new().signals(is_on));
}

/// A control without phasetime: the kernel sends a signal at each scheduler tick, as it does for
/// samples, and the handler does nothing.
fn empty_signals(is_on: bool) {
    extern "C" fn do_nothing(_: libc::c_int) {}
    let period = libc::timeval { tv_sec: 0, tv_usec: if is_on { 1000 } else { 0 } };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: the handler does nothing, and the second call only reads `timer`.
    unsafe {
        libc::signal(libc::SIGPROF, do_nothing as *const () as libc::sighandler_t);
        libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut());
    }
}

fn print_slowdown(name: &str, switch: fn(bool), work: fn()) {
    // Both sides must run the same copy of the code, since its address changes its speed.
    let busy = || cpu_ns_of(black_box(work));
    let [low, median, high] = paired(switch, busy, |on, off| 100.0 * (on / off - 1.0));
    switch(false);
    println!("{name}: {median:+.2}% of the thread's CPU time ({low:+.2}% to {high:+.2}%)");
}

/// Each workload lasts several scheduler ticks, so that it is sampled.
const WORKLOADS: [(&str, fn()); 4] = [
    ("A chain of multiplications", || {
        let step = |sum: u64, n| sum.rotate_left(5).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ n;
        black_box((0..12_000_000).fold(black_box(1), step));
    }),
    ("Sorting", || {
        let mut random = fastrand::Rng::with_seed(1);
        repeat_with(|| (0..12_000).map(|_| random.u32(..)).collect::<Vec<_>>())
            .take(100)
            .for_each(|mut numbers| black_box(&mut numbers).sort());
    }),
    ("Filling maps of strings", || {
        let entry = |n: u64| (n.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_string(), n);
        (0..150).for_each(|_| drop(black_box((0..1000).map(entry).collect::<BTreeMap<_, _>>())));
    }),
    ("Calls of a function of a few cycles", || repeat(12_000_000, plain)),
];

fn main() {
    phasetime::configure(Config::new().out("none"));
    scope!("main");
    for (name, work) in WORKLOADS {
        print_slowdown(name, samples, work);
    }
    let [.., (_, tiny_calls)] = WORKLOADS;
    print_slowdown(
        "The same under an empty signal handler, without samples",
        empty_signals,
        tiny_calls,
    );

    let spawn = || seconds(|| std::thread::spawn(|| ()).join().expect("no panic"));
    let [low, median, high] = paired(samples, spawn, |on, off| 1e6 * (on - off));
    println!("Starting and joining a thread: {median:+.1} us ({low:+.1} to {high:+.1})");

    let samples = phasetime::snapshot().function_samples.expect("the feature is on");
    println!(
        "{} samples, {} us apart",
        samples.sampled_ns() / samples.period_ns,
        samples.period_ns / 1000
    );
}
