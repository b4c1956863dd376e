//! Steps, warm-up, the callback and the device-sync hook.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;

use phasetime::report::model::StepHistory;
use phasetime::{
    Config, configure, context, count, on_step, record, scope, set_device_sync, snapshot, step,
    take, time,
};

use crate::support::{advance, in_own_process, ns, recording};
use crate::{Event, Phase::*, assert_tree, figures};

fn one_step(slowness: u64) {
    let _step = step();
    time!(A, {
        let _ignored = step();
        time!(B, key = 3, advance(10 * slowness));
        count!(Event::Hit, slowness);
    });
    record!(C, ns(7));
    advance(1);
}

#[test]
fn steps_cover_only_their_own_thread_and_work() {
    recording(|| {
        time!(D, {
            time!(A, advance(1000));
            [1, 5, 2].into_iter().for_each(one_step);
            let _step = step();
            let parent = context();
            let work = move || {
                let _in = parent.attach();
                time!(A, advance(4));
            };
            std::thread::spawn(work).join().unwrap();
        });
        let profile = take();
        assert_eq!(
            (profile.steps.count, profile.steps.total_ns, profile.steps.covered_ns),
            (4, 87, 80)
        );
        assert_tree(
            &profile,
            &[("d", 1, 1087, 7), ("d/a", 5, 1084, 1004), ("d/a/b[3]", 3, 80, 80)],
        );
        assert_eq!(profile.query().section(A).in_steps().stats().total, ns(84));

        let slowest = profile.steps.slowest.unwrap();
        assert_eq!(
            (slowest.duration(), slowest.other(), slowest.counter(Event::Hit)),
            (ns(51), ns(1), 5)
        );
        let phases: Vec<_> = slowest
            .phases
            .iter()
            .map(|phase| (&phase.label[..], phase.depth, phase.total_ns))
            .collect();
        assert_eq!(phases, [("a", 0, 50), ("b", 1, 50), ("c", 0, 7)]);
    });
}

#[test]
fn warm_up_is_kept_apart_with_all_that_came_before() {
    recording(|| {
        configure(Config::new().skip(2));
        scope!(D);
        time!(C, advance(500));
        one_step(100);
        assert!(snapshot().is_warmup);
        [100, 1, 2].into_iter().for_each(one_step);
        let profile = take();
        assert_eq!(
            (profile.is_warmup, profile.steps.count, figures(&profile, B)),
            (false, 2, (2, 30, 30))
        );
        assert_eq!(
            (profile.section(B).max, profile.section(D).open_time, profile.wall_ns),
            (ns(20), ns(32), 32)
        );
        let warmup = profile.warmup.unwrap();
        assert_eq!(
            (warmup.steps.count, figures(&warmup, B), figures(&warmup, C)),
            (2, (2, 2000, 2000), (1, 500, 500))
        );
        assert_eq!((warmup.section(D).open_time, warmup.wall_ns), (ns(2502), 2502));
        assert!(take().warmup.is_none());
    });
}

#[test]
fn the_span_of_steps_counts_overlapping_ones_once() {
    recording(|| {
        let on_another_thread = || std::thread::spawn(|| one_step(1)).join().unwrap();
        for _ in 0..3 {
            let outer = step();
            advance(100);
            on_another_thread();
            on_another_thread();
            outer.finish();
            advance(5000);
            on_another_thread();
        }
        let steps = take().steps;
        assert_eq!((steps.total_ns, steps.span_ns), (3 * 155, 3 * 133));
    });
}

#[test]
fn the_span_stays_right_over_more_steps_than_it_keeps_apart() {
    recording(|| {
        let many = || (0..10_000).for_each(|_| (one_step(1), advance(9)).0);
        many();
        assert_eq!(snapshot().steps.span_ns, 110_000);
        let long = step();
        std::thread::spawn(many).join().unwrap();
        long.finish();
        assert!(take().steps.span_ns.abs_diff(310_000) < 20, "it is right to within one step");
    });
}

#[test]
fn the_history_covers_any_number_of_steps() {
    recording(|| {
        for number in 0..20_001 {
            let _step = step();
            advance(if number == 15_000 { 999 } else { 2 });
        }
        let spans = take().steps.history.spans;
        assert!(spans.len() <= StepHistory::CAPACITY);
        assert_eq!(spans.iter().map(|span| span.count).sum::<u64>(), 20_001);
        assert_eq!(
            spans.iter().position(|span| span.max_ns == 999),
            Some(15_000 / spans[0].count as usize)
        );
    });
}

#[test]
fn the_callback_sees_each_step_and_may_read_profiles() {
    in_own_process(|| {
        let (sender, seen) = mpsc::channel();
        on_step(move |step| {
            sender.send((step.number, step.phase(B), snapshot().steps.count)).unwrap()
        });
        [3, 1].into_iter().for_each(one_step);
        assert_eq!(seen.try_iter().collect::<Vec<_>>(), [(1, ns(30), 1), (2, ns(10), 2)]);
    });
}

#[test]
fn the_sync_hook_charges_device_work_to_its_phase_only_when_asked() {
    static QUEUED: AtomicU64 = AtomicU64::new(0);
    recording(|| {
        set_device_sync(|| time!(D, advance(QUEUED.swap(0, Relaxed))));
        let run = || {
            for _ in 0..3 {
                time!(A, QUEUED.fetch_add(100, Relaxed));
                time!(B, advance(QUEUED.swap(0, Relaxed) + 1));
            }
        };
        run();
        assert_tree(&take(), &[("a", 3, 0, 0), ("b", 3, 303, 303)]);
        configure(Config::new().sync(true));
        run();
        assert_tree(&take(), &[("a", 3, 300, 300), ("b", 3, 3, 3)]);
    });
}

#[test]
fn a_call_works_for_its_own_step_again_after_a_job_for_another() {
    recording(|| {
        let elsewhere = || {
            let _step = step();
            time!(D, context())
        };
        let other = std::thread::spawn(elsewhere).join().unwrap();
        // Each round uses the frames of the one before, which worked for another step.
        for (depth, ends_early) in [(1, None), (2, Some(1)), (2, Some(0)), (3, None), (3, Some(2))]
        {
            take();
            let step = step();
            let mut calls: Vec<_> = (0..depth).map(|_| phasetime::enter!(B)).collect();
            let job = other.attach();
            time!(C, advance(100));
            drop(ends_early.map(|at| calls.remove(at)));
            drop(job);
            time!(C, advance(10));
            drop((calls, step));
            let slowest = take().steps.slowest.unwrap();
            let own = slowest.phases.iter().filter(|phase| phase.label == "c");
            assert_eq!(own.map(|phase| phase.total_ns).collect::<Vec<_>>(), [10]);
        }
    });
}
