//! `snapshot`, `take` and `reset`, alone and racing with writers.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use phasetime::{count, enter, reset, scope, set_enabled, since_reset, snapshot, take, time};

use crate::support::{advance, advance_here, ns, recording};
use crate::{Event, Phase::*, assert_tree, figures};

#[test]
fn a_call_belongs_to_the_window_in_which_it_ends() {
    recording(|| {
        let outer = enter!(A);
        [100, 900, 500].into_iter().for_each(|duration| time!(B, advance(duration)));
        assert_eq!(figures(&snapshot(), B), (3, 1500, 1500));
        let first = take();
        assert_tree(&first, &[("a/b", 3, 1500, 1500)]);
        assert_eq!((first.section(A).open_time, first.section(A).total), (ns(1500), ns(0)));

        [401, 403].into_iter().for_each(|duration| time!(B, advance(duration)));
        advance(6);
        outer.finish();
        let second = take();
        assert_tree(&second, &[("a", 1, 2310, 6), ("a/b", 2, 804, 804)]);
        assert_eq!(
            (second.section(B).min, second.section(B).max, second.wall_ns),
            (ns(401), ns(403), 810)
        );
        assert!(take().is_empty());
        assert_tree(&since_reset(), &[("a", 1, 2310, 6), ("a/b", 5, 2304, 2304)]);
        assert_eq!(
            (since_reset().section(B).min, since_reset().section(B).max),
            (ns(100), ns(900))
        );
    });
}

#[test]
fn later_calls_change_later_histograms_and_none_that_is_held() {
    let counts = |profile: &phasetime::Profile| {
        let timing = profile.section(A);
        (Vec::from_iter(timing.histogram.buckets().iter().map(|&(_, count)| count)), timing.max)
    };
    let call = |duration| time!(A, advance(duration));
    recording(|| {
        [100, 90_000].into_iter().for_each(call);
        let held = snapshot();
        call(100);
        assert_eq!(counts(&snapshot()), (vec![2, 1], ns(90_000)));
        // No profile shares the last histogram now, and this call is in one of its buckets.
        call(90_001);
        assert_eq!(counts(&take()), (vec![2, 2], ns(90_001)));
        call(500);
        assert_eq!(counts(&snapshot()), (vec![1], ns(500)));
        assert_eq!(counts(&since_reset()), (vec![2, 1, 2], ns(90_001)));
        assert_eq!(counts(&held), (vec![1, 1], ns(90_000)));
    });
}

#[test]
fn reset_clips_open_sections_on_every_thread() {
    recording(|| {
        scope!(D);
        for _ in 0..3 {
            let outer = enter!(A);
            time!(B, advance(10));
            time!(B, {
                advance(1000);
                std::thread::spawn(reset).join().unwrap();
                advance(10);
            });
            assert_eq!(snapshot().section(A).open_time, ns(10));
            advance(1);
            outer.finish();
            assert_tree(&since_reset(), &[("d/a", 1, 11, 1), ("d/a/b", 1, 10, 10)]);
        }
    });
}

/// Runs two writers of identical calls until `reader` returns, and gives their number of calls.
fn race(reader: impl FnOnce()) -> u64 {
    let is_done = AtomicBool::new(false);
    let write = || {
        let mut calls = 0;
        while !is_done.load(Relaxed) {
            time!(A, items = 3, {
                advance_here(100);
                time!(B, advance_here(1 << (calls % 12)));
                count!(Event::Hit);
            });
            calls += 1;
        }
        calls
    };
    std::thread::scope(|threads| {
        let writers = [threads.spawn(write), threads.spawn(write)];
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(reader));
        is_done.store(true, Relaxed);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        writers.map(|writer| writer.join().unwrap()).iter().sum()
    })
}

#[test]
fn racing_windows_hold_each_call_once_and_whole() {
    recording(|| {
        let (mut seen, mut busy_windows) = ([0; 3], 0);
        let mut read = || {
            let profile = take();
            let (a, b) = (profile.section(A), profile.section(B));
            assert_eq!((a.self_time, a.work.items), (ns(100 * a.calls), 3 * a.calls));
            assert_eq!((a.histogram.count(), b.histogram.count()), (a.calls, b.calls));
            seen = [seen[0] + a.calls, seen[1] + b.calls, seen[2] + profile.counter(Event::Hit)];
            a.calls > 0
        };
        let calls = race(|| {
            while busy_windows < 150 {
                busy_windows += u32::from(read());
            }
        });
        read();
        assert_eq!(seen, [calls; 3]);
    });
}

#[test]
fn resets_and_switching_leave_racing_writers_consistent() {
    recording(|| {
        race(|| {
            for round in 0..400 {
                set_enabled(round % 3 != 0);
                if round % 5 == 0 {
                    reset();
                }
                let a = snapshot().section(A);
                assert_eq!((a.work.items, a.histogram.count()), (3 * a.calls, a.calls));
                assert!(a.self_time <= a.total && a.max <= ns(2200), "{a:?}");
            }
        });
        assert_eq!(snapshot().section(A).open_calls, 0);
    });
}

#[test]
fn measuring_the_overhead_does_not_hide_a_reset_from_open_sections() {
    crate::support::in_own_process(|| {
        phasetime::configure(phasetime::Config::new().clock(phasetime::Clock::Os));
        let open = enter!(A);
        std::thread::sleep(std::time::Duration::from_millis(30));
        let since = std::time::Instant::now();
        reset();
        assert_eq!(snapshot().section(A).open_calls, 1);
        open.finish();
        assert!(take().section(A).total <= since.elapsed());
    });
}

#[test]
fn starting_a_trace_keeps_the_extremes_exact() {
    recording(|| {
        time!(A, advance(10_001));
        phasetime::configure(phasetime::Config::new().trace(true));
        time!(A, advance(20_001));
        let profile = take();
        assert_eq!((profile.section(A).min, profile.trace.unwrap().events.len()), (ns(10_001), 1));
    });
}
