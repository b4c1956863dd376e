//! The estimator of sampled sections, on synthetic clocks.
//!
//! Which calls are timed depends on the clock's readings, so a test of an estimate's error has a
//! process of its own, where those do not depend on the tests before it.

use phasetime::{count, scope, take, time};

use crate::support::{advance, in_own_process, ns, recording};
use crate::{Event, Phase::*, figures};

const CALLS: u64 = 150_000;

/// Runs a fresh path of the sampled section, and gives its estimate, margin and true total.
fn estimate(path: (&'static str, u64), mut duration: impl FnMut(u64) -> u64) -> (f64, f64, f64) {
    let mut truth = 0;
    time!(A, key = path, {
        for call in 0..CALLS {
            let spent = duration(call);
            time!(Tiny, advance(spent));
            truth += spent;
            advance(20);
        }
    });
    let profile = take();
    let (tiny, parent) = (profile.section(Tiny), profile.section(A));
    assert_eq!(tiny.calls, CALLS);
    assert!(tiny.estimated_calls > CALLS / 2, "most calls go untimed");
    assert!((parent.self_time + tiny.total).abs_diff(parent.total) <= ns(1), "the tree adds up");
    (tiny.total.as_nanos() as f64, tiny.margin.as_nanos() as f64, truth as f64)
}

#[track_caller]
fn assert_close((estimate, margin, truth): (f64, f64, f64), tolerance: f64) {
    assert!((estimate - truth).abs() <= 1.5 * margin, "{estimate} +- {margin} for {truth}");
    assert!(margin <= tolerance * truth, "a margin of {margin} says little about {truth}");
}

#[test]
fn a_constant_duration_is_estimated_exactly() {
    recording(|| assert_close(estimate(("constant", 0), |_| 64), 0.0));
}

#[test]
fn periodic_patterns_do_not_alias() {
    in_own_process(|| {
        for period in [2, 3, 8, 64, 256] {
            assert_close(
                estimate(
                    ("period", period),
                    |call| if call % period < period / 2 { 20 } else { 100 },
                ),
                0.06,
            );
        }
    });
}

#[test]
fn a_change_of_speed_is_followed() {
    in_own_process(|| {
        assert_close(estimate(("slower", 0), |call| if call < CALLS / 2 { 30 } else { 300 }), 0.05);
        assert_close(estimate(("faster", 0), |call| if call < CALLS / 2 { 300 } else { 30 }), 0.05);
    });
}

#[test]
fn the_first_thousand_calls_and_long_ones_are_all_timed() {
    recording(|| {
        (0..1000).for_each(|call| time!(Tiny, key = "first", advance(call % 7)));
        (0..5000).for_each(|call| time!(Tiny, key = "long", advance(20_000 + call)));
        let tiny = take().section(Tiny);
        assert_eq!(
            (tiny.calls, tiny.estimated_calls, tiny.total),
            (6000, 0, ns(2997 + 112_497_500))
        );
    });
}

#[test]
fn a_section_that_gains_children_is_timed_from_then_on() {
    recording(|| {
        for call in 0..60_000 {
            scope!(Tiny, key = "parent", items = 2);
            advance(10);
            count!(Event::Hit);
            if call >= 50_000 {
                time!(B, advance(call % 5));
            }
        }
        let profile = take();
        assert_eq!(figures(&profile, Tiny), (60_000, 620_000, 600_000));
        assert_eq!(profile.query().section(B).under(Tiny).stats().total, ns(20_000));
        assert_eq!(
            (profile.section(Tiny).work.items, profile.query().section(Tiny).counter(Event::Hit)),
            (120_000, 60_000)
        );
        assert!((40_000..=50_001).contains(&profile.section(Tiny).estimated_calls));
    });
}

#[test]
fn an_estimate_never_outgrows_its_parent() {
    in_own_process(|| {
        // This clock moves only when it is read, so the timed calls are long and the untimed ones
        // take no time.
        use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
        static READS: AtomicU64 = AtomicU64::new(0);
        let clock = || READS.fetch_add(100, Relaxed);
        phasetime::configure(phasetime::Config::new().clock(phasetime::Clock::Custom(clock)));
        time!(A, (0..100_000).for_each(|_| time!(Tiny, ())));
        let profile = take();
        assert_eq!(profile.section(A).self_time, ns(0));
        assert!(profile.section(Tiny).total.abs_diff(profile.section(A).total) <= ns(1));
    });
}

#[test]
fn short_threads_add_no_weight_to_the_histogram() {
    recording(|| {
        let work = |calls| (0..calls).for_each(|_| time!(Tiny, key = "threads", advance(10)));
        for calls in [50_000].into_iter().chain([20; 200]) {
            std::thread::spawn(move || work(calls)).join().unwrap();
        }
        let tiny = take().section(Tiny);
        assert_eq!((tiny.calls, tiny.total), (54_000, ns(540_000)));
        assert!((53_980..=54_000).contains(&tiny.histogram.count()), "{}", tiny.histogram.count());
    });
}

#[test]
fn a_lowered_estimate_moves_no_prometheus_counter_backwards() {
    in_own_process(|| {
        use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
        static READS: AtomicU64 = AtomicU64::new(0);
        let clock = || READS.fetch_add(100, Relaxed);
        phasetime::configure(phasetime::Config::new().clock(phasetime::Clock::Custom(clock)));
        let seconds = || -> f64 {
            let text = phasetime::prometheus();
            let is_it = |line: &&str| {
                line.starts_with("phasetime_section_seconds_total") && line.contains("\"tiny\"")
            };
            text.lines().find(is_it).unwrap().rsplit_once(' ').unwrap().1.parse().unwrap()
        };
        let inside = time!(A, {
            (0..100_000).for_each(|_| time!(Tiny, ()));
            seconds()
        });
        assert!(phasetime::snapshot().section(Tiny).total.as_secs_f64() < inside / 2.0);
        assert_eq!(seconds(), inside);
        phasetime::reset();
        assert_eq!(seconds(), 0.0);
    });
}
