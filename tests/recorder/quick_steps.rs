//! Steps that come so fast that a thread sums them up before it hands them in.

use std::sync::mpsc;

use phasetime::report::model::{Histogram, Steps};
use phasetime::{
    Timeline, context, count, label_step, launch, on_step, reset, since_reset, snapshot, step,
    steps_ended, take, take_thread, time,
};

use crate::support::{advance, in_own_process, ns, recording};
use crate::{Event, Phase::*, assert_phases};

/// The slowest come first, so that the later ones are of no interest by themselves.
fn durations(seed: u64, count: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|at| if at < 10 { 900 } else { random.u64(2..500) }).collect()
}

fn run(durations: &[u64]) {
    for &duration in durations {
        let _step = step();
        time!(A, advance(duration - 1));
        advance(1);
    }
}

#[track_caller]
fn assert_sums(steps: &Steps, durations: &[u64]) {
    let (count, total) = (durations.len() as u64, durations.iter().sum::<u64>());
    assert_eq!((steps.count, steps.total_ns, steps.covered_ns), (count, total, total - count));
    let mut histogram = Histogram::default();
    durations.iter().for_each(|&duration| histogram.add(duration));
    assert_eq!(steps.histogram, histogram);
    let spans = steps.history.spans.iter();
    assert_eq!(
        spans.fold((0, 0), |sum, span| (sum.0 + span.count, sum.1 + span.total_ns)),
        (count, total)
    );
}

#[test]
fn one_thread_loses_nothing_by_holding_its_steps() {
    recording(|| {
        let all = durations(1, 9001);
        run(&all[..5003]);
        assert_sums(&take().steps, &all[..5003]);
        for end in (5003..all.len()).step_by(97) {
            assert_sums(&snapshot().steps, &all[5003..end]);
            run(&all[end..all.len().min(end + 97)]);
        }
        for (steps, durations) in [(snapshot().steps, &all[5003..]), (since_reset().steps, &all)] {
            assert_sums(&steps, durations);
            assert_eq!(steps.span_ns, steps.total_ns);
            let spans = &steps.history.spans;
            for (span, own) in spans.iter().zip(durations.chunks(spans[0].count as usize)) {
                let extremes = (own.iter().min(), own.iter().max());
                assert_eq!((Some(&span.min_ns), Some(&span.max_ns)), extremes);
                assert_eq!(span.total_ns, own.iter().sum::<u64>());
            }
        }
    });
}

#[test]
fn a_reader_gets_the_steps_that_a_sleeping_thread_holds() {
    recording(|| {
        let all = durations(2, 6007);
        let (first, second) = all.split_at(3001);
        let ((done, is_done), (go, may_go)) = (mpsc::channel(), mpsc::channel());
        std::thread::scope(|threads| {
            threads.spawn(move || {
                for _ in 0..3 {
                    run(first);
                    done.send(()).unwrap();
                    may_go.recv().unwrap()
                }
                run(first);
            });
            is_done.recv().unwrap();
            run(second);
            assert_sums(&snapshot().steps, &all);
            assert_sums(&take_thread().steps, second);
            assert_sums(&take().steps, first);

            go.send(()).unwrap();
            is_done.recv().unwrap();
            time!(B, {
                let _slow = step();
                advance(5000);
            });
            let steps = since_reset().steps;
            let first_number = steps.history.spans[0].first;
            assert_eq!(steps.slowest.unwrap().number - first_number + 1, steps.count);

            go.send(()).unwrap();
            is_done.recv().unwrap();
            reset();
            go.send(()).unwrap();
        });
        assert_sums(&take().steps, first);
    });
}

#[test]
fn a_reader_that_runs_beside_quick_steps_loses_none() {
    recording(|| {
        let mut counted = 0;
        std::thread::scope(|threads| {
            let steppers =
                [(); 3].map(|()| threads.spawn(|| (0..30_000).for_each(|_| drop(step()))));
            while !steppers.iter().all(|stepper| stepper.is_finished()) {
                let seen = [snapshot(), snapshot(), take()].map(|profile| profile.steps.count);
                assert!(seen.is_sorted(), "{seen:?}");
                counted += seen[2];
            }
        });
        assert_eq!(counted + take().steps.count, 90_000);
    });
}

#[test]
fn a_callback_that_comes_late_sees_every_further_step_in_full() {
    in_own_process(|| {
        run(&durations(3, 5001));
        let (sender, seen) = mpsc::channel();
        on_step(move |step| sender.send((step.number, step.phase(A).as_nanos())).unwrap());
        run(&[7, 8]);
        assert_eq!(Vec::from_iter(seen.try_iter()), [(5002, 6), (5003, 7)]);
    });
}

#[test]
fn the_count_of_ended_steps_never_lags() {
    in_own_process(|| {
        run(&durations(6, 5001));
        for ended in 5001..5100 {
            assert_eq!(steps_ended(), ended);
            run(&[7]);
        }
    });
}

#[test]
fn launches_know_their_steps_before_there_is_a_timeline() {
    in_own_process(|| {
        run(&durations(7, 5001));
        let launch_in_step = |at: u64| {
            let _step = step();
            (launch!(B), 10 * at..10 * at + 5)
        };
        let intervals = Vec::from_iter((0..500).map(launch_in_step));
        Timeline::new("queue", "test", ns(0)).record(intervals);
        assert_eq!(take().devices[0].steps, 500);
    });
}

#[test]
fn the_steps_of_a_thread_that_falls_idle_keep_their_place_in_the_history() {
    recording(|| {
        run(&[900; 10]);
        run(&[5; 3001]);
        advance(20_000_000);
        std::thread::spawn(|| run(&[100; 3000])).join().unwrap();
        let spans = take().steps.history.spans;
        let late = &spans[spans.len() * 2 / 3..];
        assert!(late.iter().all(|span| span.min_ns == 100), "{:?}", late.last());
    });
}

#[test]
fn a_slow_step_gets_nothing_of_the_quick_ones_before_it() {
    recording(|| {
        run(&durations(4, 3000));
        for round in 0..40 {
            for key in 0..30 {
                let _step = step();
                label_step("quick");
                time!(B, key = key, count!(Event::Hit));
                let parent = context();
                let attached = move || {
                    let _in = parent.attach();
                    time!(C, advance(3));
                };
                if key == 29 {
                    std::thread::spawn(attached).join().unwrap();
                }
            }
            let (slow, duration) = (step(), 1000 + round);
            time!(B, key = round % 30, advance(duration));
            slow.finish();
            let slowest = snapshot().steps.slowest.unwrap();
            assert_phases(&slowest, &[(&format!("b[{}]", round % 30), 1, duration, 0)]);
            assert_eq!((slowest.label, slowest.counts), (None, Vec::new()));
        }
    });
}

/// Has two threads open and end steps, in turns of `(thread, ticks until the next turn)`. Returns the
/// span that is reported, and the true one.
fn span_of(turns: impl Iterator<Item = (usize, u64)>) -> (u64, u64) {
    let mut covered = 0;
    std::thread::scope(|threads| {
        let steppers = [(); 2].map(|()| {
            let ((order, orders), (done, is_done)) = (mpsc::channel(), mpsc::channel());
            threads.spawn(move || {
                let mut open = None;
                for () in orders {
                    open = if open.take().is_some() { None } else { Some(step()) };
                    done.send(open.is_some()).unwrap();
                }
            });
            move || (order.send(()).unwrap(), is_done.recv().unwrap()).1
        });
        let mut is_open = [false; 2];
        for (at, ticks) in turns {
            is_open[at] = steppers[at]();
            advance(ticks);
            covered += if is_open.contains(&true) { ticks } else { 0 };
        }
    });
    (take().steps.span_ns, covered)
}

#[test]
fn the_span_of_threads_that_step_independently_is_their_union() {
    recording(|| {
        let mut random = fastrand::Rng::with_seed(5);
        let (span, covered) = span_of((0..12_000).map(|_| (random.usize(..2), 10)));
        assert!(span.abs_diff(covered) < covered / 50, "{span} for {covered}");
    });
}

#[test]
fn the_span_of_threads_that_step_together_or_in_turns_is_exact() {
    recording(|| {
        let together = [(0, 300), (1, 20_000), (0, 200), (1, 20_000)];
        let in_turns = [(0, 20_000), (0, 300), (1, 20_000), (1, 200)];
        for turns in [together, in_turns] {
            let (span, covered) = span_of(turns.into_iter().cycle().take(12_000));
            assert_eq!(span, covered);
        }
    });
}
