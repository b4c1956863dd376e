//! `take_thread`, alone and mixed with `take`.

use std::sync::mpsc::channel;

use phasetime::{Config, count, enter, since_reset, step, take, take_thread, time};

use crate::support::{advance, advance_here, ns, recording};
use crate::{Event, Phase::*, assert_tree, figures};

fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| threads.spawn(work).join().unwrap())
}

#[test]
fn a_thread_takes_its_own_figures_and_leaves_the_others() {
    recording(|| {
        on_another_thread(|| time!(A, advance(1000)));
        let outer = enter!(C);
        time!(A, advance(10));
        count!(Event::Hit);
        let own = take_thread();
        assert_tree(&own, &[("c/a", 1, 10, 10)]);
        assert_eq!((own.counter(Event::Hit), own.threads.len(), own.wall_ns), (1, 1, 1010));
        assert_eq!(own.section(C).open_time, ns(10));

        let idle = on_another_thread(take_thread);
        assert!(idle.is_empty() && idle.threads.is_empty());
        advance(5);
        outer.finish();
        let own = take_thread();
        assert_tree(&own, &[("c", 1, 15, 5)]);
        assert_eq!((own.counter(Event::Hit), own.wall_ns), (0, 5));

        time!(B, advance(7));
        assert_tree(&take(), &[("a", 1, 1000, 1000), ("b", 1, 7, 7)]);
        advance(3);
        let own = take_thread();
        assert_eq!((own.is_empty(), own.wall_ns), (true, 3));
        let all = [("a", 1, 1000, 1000), ("b", 1, 7, 7), ("c", 1, 15, 5), ("c/a", 1, 10, 10)];
        assert_tree(&since_reset(), &all);
    });
}

#[test]
fn min_and_max_are_those_of_each_threads_window() {
    let calls = |durations: &[u64]| durations.iter().for_each(|&ns| time!(A, advance(ns)));
    let extremes = |profile: phasetime::Profile| [profile.section(A).min, profile.section(A).max];
    recording(|| {
        // Each pair lies within one bucket, so only the exact minimum and maximum can tell its two
        // calls apart.
        calls(&[100_000, 100_900]);
        on_another_thread(|| {
            calls(&[100_100, 100_800]);
            assert_eq!(extremes(take_thread()), [ns(100_100), ns(100_800)]);
            calls(&[100_300, 100_400]);
            assert_eq!(extremes(take_thread()), [ns(100_300), ns(100_400)]);
            calls(&[100_350]);
        });
        calls(&[100_500]);
        assert_eq!(extremes(take_thread()), [ns(100_000), ns(100_900)]);
        calls(&[100_600]);
        assert_eq!(extremes(take()), [ns(100_350), ns(100_600)]);
        assert_eq!(extremes(since_reset()), [ns(100_000), ns(100_900)]);
    });
}

#[test]
fn steps_go_with_the_thread_that_ended_them() {
    let steps = |durations: &[u64]| {
        for &ns in durations {
            let _step = step();
            time!(A, advance(ns));
        }
    };
    let summary = |profile: phasetime::Profile| {
        let steps = &profile.steps;
        assert_eq!(figures(&profile, A), (steps.count, steps.total_ns, steps.total_ns));
        assert_eq!(phasetime::Profile::from_json(&profile.to_json()).unwrap().steps, *steps);
        (steps.count, steps.total_ns, steps.slowest.as_ref().map(|step| step.duration_ns))
    };
    recording(|| {
        steps(&[10, 20]);
        assert_eq!(summary(on_another_thread(take_thread)), (0, 0, None));
        assert_eq!(summary(take_thread()), (2, 30, Some(20)));
        steps(&[900]);
        // More threads than are kept apart, with more steps than a history has spans.
        (0..300).for_each(|_| on_another_thread(|| steps(&[1, 2, 3])));
        steps(&[100]);
        assert_eq!(summary(take_thread()), (2, 1000, Some(900)));
        steps(&[5]);
        assert_eq!(summary(take()), (901, 1805, Some(5)));
        assert_eq!(summary(since_reset()), (905, 2835, Some(900)));
    });
}

#[test]
fn the_warm_up_and_the_trace_are_left_for_take() {
    recording(|| {
        phasetime::configure(Config::new().skip(1).trace(true));
        for ns in [50, 7] {
            let _step = step();
            time!(A, advance(ns));
        }
        let (own, rest) = (take_thread(), take());
        assert_eq!((figures(&own, A), own.warmup, own.trace), ((1, 7, 7), None, None));
        assert_eq!((figures(&rest, A), rest.trace.unwrap().events.len()), ((0, 0, 0), 2));
        assert_eq!(figures(&rest.warmup.unwrap(), A), (1, 50, 50));
    });
}

#[test]
fn each_call_and_step_lands_in_one_window_whoever_takes_them() {
    const CALLS: u64 = 3000;
    recording(|| {
        let (sender, windows) = channel();
        let send = |profile: phasetime::Profile| {
            let a = profile.section(A);
            assert_eq!((a.total, a.histogram.count()), (ns(100 * a.calls), a.calls));
            sender.send([a.calls, profile.counter(Event::Hit), profile.steps.count]).unwrap();
        };
        std::thread::scope(|threads| {
            for (own_every, all_every) in [(7, u64::MAX), (13, 101), (u64::MAX, 17)] {
                let send = &send;
                threads.spawn(move || {
                    for call in 1..=CALLS {
                        let step = step();
                        time!(A, advance_here(100));
                        count!(Event::Hit);
                        drop(step);
                        (call % own_every == 0).then(|| send(take_thread()));
                        (call % all_every == 0).then(|| send(take()));
                    }
                });
            }
        });
        send(take());
        let sums = windows.try_iter().reduce(|a, b| std::array::from_fn(|at| a[at] + b[at]));
        assert_eq!(sums, Some([3 * CALLS; 3]));
        assert_eq!(since_reset().section(A).calls, 3 * CALLS);
    });
}
