//! How right the split into time on and off the CPU is, and what it costs.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use phasetime::report::model::Figures;
use phasetime::{Profile, enter, profile_sections, scope, time};
use phasetime_benches::{cpu_ns_of, plain, print, repeat, subject};

#[profile_sections]
#[derive(Clone, Copy)]
enum Phase {
    Round,
    Tiny,
    Short,
    Medium,
    Long,
    Sleep,
}

const LENGTH: Duration = Duration::from_secs(2);

/// The number of calls of `plain` that take a microsecond.
fn calls_per_microsecond() -> u64 {
    (1e9 / cpu_ns_of(|| repeat(1_000_000, plain))).ceil() as u64
}

/// The self time of some sections, less their time off the CPU.
fn recorded_cpu_ns(profile: &Profile, sections: &[Phase]) -> f64 {
    let mut sum = Figures::default();
    for record in &profile.records {
        let label = &profile.sections[profile.paths[record.path].section].label;
        if sections.iter().any(|section| section.label() == label) {
            sum.merge(&record.figures);
        }
    }
    sum.self_ns as f64 - (sum.self_blocked_ns + sum.self_preempted_ns + sum.self_off_cpu_ns) as f64
}

/// Runs busy sections of three lengths, a batch of tiny ones and a short sleep, in turn. It prints
/// each busy section's error against the thread's CPU clock, in percent.
fn accuracy() {
    let (unit, start) = (calls_per_microsecond(), Instant::now());
    let lengths = [(Phase::Short, 100), (Phase::Medium, 500), (Phase::Long, 5000)];
    let (mut true_ns, mut batches_ns) = ([0.0; 3], 0.0);
    while start.elapsed() < LENGTH {
        for ((section, microseconds), sum) in lengths.into_iter().zip(&mut true_ns) {
            for _ in 0..5000 / microseconds {
                *sum += time!(section, cpu_ns_of(|| repeat(microseconds * unit, plain)));
                time!(Phase::Sleep, std::thread::sleep(Duration::from_micros(20)));
            }
        }
        scope!(Phase::Round);
        batches_ns += cpu_ns_of(|| (0..5000).for_each(|_| time!(Phase::Tiny, repeat(unit, plain))));
    }
    let profile = phasetime::snapshot();
    let error = |sections: &[Phase], true_ns: f64| {
        (recorded_cpu_ns(&profile, sections) / true_ns - 1.0) * 100.0
    };
    for ((section, _), true_ns) in lengths.into_iter().zip(true_ns) {
        print(section.label(), error(&[section], true_ns));
    }
    print("tiny", error(&[Phase::Tiny, Phase::Round], batches_ns));
}

/// Runs `work` beside three busy threads for each core.
fn overloaded(work: fn()) {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|threads| {
        for _ in 0..3 * std::thread::available_parallelism().map_or(1, usize::from) {
            threads.spawn(|| while !black_box(&is_done).load(Relaxed) {});
        }
        work();
        is_done.store(true, Relaxed);
    });
}

/// Prints the share of the thread's time, in percent, that goes to boundaries which make a system
/// call. Those are recognised by their length. So a boundary that is slow for another reason counts
/// too, unless it is so slow that the thread must have been preempted.
fn cost(busy_microseconds: u64, sleep_microseconds: u64) {
    let is_check = |length: &Duration| (200..50_000).contains(&length.as_nanos());
    let (unit, start) = (calls_per_microsecond(), Instant::now());
    let mut checking = Duration::ZERO;
    let mut section = |section: Phase, work: &dyn Fn()| {
        let before = Instant::now();
        let guard = enter!(section);
        let entering = before.elapsed();
        work();
        let before = Instant::now();
        drop(guard);
        checking += [entering, before.elapsed()].into_iter().filter(is_check).sum();
    };
    while start.elapsed() < LENGTH {
        section(Phase::Short, &|| repeat(busy_microseconds * unit, plain));
        if sleep_microseconds > 0 {
            section(Phase::Sleep, &|| {
                std::thread::sleep(Duration::from_micros(sleep_microseconds))
            });
        }
    }
    print("share", checking.as_secs_f64() / start.elapsed().as_secs_f64() * 100.0);
}

fn main() {
    match subject().as_str() {
        "idle" => accuracy(),
        "overloaded" => overloaded(accuracy),
        "cost-short" => cost(5, 0),
        "cost-long" => cost(1000, 0),
        "cost-short-sleeps" => cost(50, 20),
        "cost-long-sleeps" => cost(50, 1000),
        other => panic!("there is no subject {other}"),
    }
}
