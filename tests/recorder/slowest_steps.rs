//! What is kept of the slowest steps.

use std::sync::mpsc;

use phasetime::{Key, Step, count, label_step, on_step, scope, since_reset, step, take, time};

use crate::support::{advance, in_own_process, ns, recording};
use crate::{Event, Phase::*, assert_phases};

#[test]
fn a_window_keeps_its_ten_slowest_with_their_labels() {
    recording(|| {
        let run = |durations: &[u64]| {
            for duration in durations {
                let _step = step();
                label_step(format_args!("took {duration}"));
                time!(A, advance(*duration));
            }
        };
        let kept = |profile: phasetime::Profile| -> Vec<_> {
            let check = |step: &Step| {
                assert_eq!(step.label, Some(format!("took {}", step.phase(A).as_nanos())));
                step.duration_ns
            };
            profile.steps.kept().map(check).collect()
        };
        let mut durations = Vec::from_iter(1..=1000);
        fastrand::Rng::with_seed(1).shuffle(&mut durations);
        run(&durations);
        assert_eq!(kept(take()), Vec::from_iter((991..=1000).rev()));
        run(&[5, 2000]);
        assert_eq!(kept(take()), [2000, 5]);
        assert_eq!(kept(since_reset())[..2], [2000, 1000]);
    });
}

#[test]
fn the_slowest_keep_their_paths_through_snapshots_and_when_a_second_thread_begins() {
    let run = |durations: std::ops::Range<u64>| {
        for duration in durations {
            let _step = step();
            label_step(duration);
            time!(A, key = duration, advance(duration));
        }
    };
    let assert_kept = |profile: phasetime::Profile, slowest: u64| {
        assert_eq!(profile.steps.kept().count(), 10);
        for (step, duration) in profile.steps.kept().zip((0..=slowest).rev()) {
            assert_eq!(step.label, Some(duration.to_string()));
            assert_phases(step, &[(&format!("a[{duration}]"), 1, duration, 0)]);
        }
    };
    in_own_process(|| {
        run(1..30);
        assert_kept(phasetime::snapshot(), 29);
        run(30..35);
        assert_kept(phasetime::snapshot(), 34);
        run(35..50);
        std::thread::spawn(move || run(50..53)).join().unwrap();
        assert_kept(phasetime::snapshot(), 52);
        assert_kept(phasetime::take_thread(), 49);
    });
}

#[test]
fn a_label_is_cut_between_letters_and_is_never_left_for_the_next_step() {
    struct Unwanted;
    impl std::fmt::Display for Unwanted {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("a label outside a step was formatted");
        }
    }
    recording(|| {
        label_step(Unwanted);
        let first = step();
        label_step(format!("a{}", "é".repeat(100)));
        advance(1);
        first.finish();
        step().finish();
        let labels: Vec<_> = take().steps.kept().map(|step| step.label.clone()).collect();
        assert_eq!(labels, [Some(format!("a{}...", "é".repeat(59))), None]);
    });
}

#[test]
fn a_breakdown_has_every_path_however_many_came_before() {
    in_own_process(|| {
        let (sender, seen) = mpsc::channel();
        on_step(move |step| sender.send((step.phase(B), step.counter(Event::Hit))).unwrap());
        let rounds = (1..=300).chain([1, 150]);
        for tokens in rounds.clone() {
            let _step = step();
            for layer in 0..12 {
                scope!(A, key = layer);
                time!(B, key = [1, tokens, 64], {
                    advance(tokens);
                    count!(Event::Hit);
                });
            }
        }
        let expected: Vec<_> = rounds.map(|tokens| (ns(12 * tokens), 12)).collect();
        assert_eq!(seen.try_iter().collect::<Vec<_>>(), expected);
    });
}

#[test]
fn a_kept_step_of_very_many_paths_folds_its_lighter_keys() {
    in_own_process(|| {
        let one = step();
        for key in 0..3000 {
            time!(A, key = key, time!(B, advance(if key == 1234 { 500 } else { 1 })));
        }
        one.finish();
        let kept = take().steps.slowest.unwrap();
        assert!(kept.phases.len() < 300, "{}", kept.phases.len());
        assert_eq!((kept.phase(A), kept.phase(B)), (ns(3499), ns(3499)));
        let total_of = |key: Key| {
            kept.phases.iter().find(|phase| phase.key == Some(key.clone())).map(|it| it.total_ns)
        };
        assert_eq!(total_of(Key::Int(1234)), Some(500));
        assert!(total_of(Key::Other) > Some(2800));
    });
}

#[test]
fn recursion_adds_its_self_time_to_the_outer_call() {
    fn descend(depth: u32) {
        scope!(A);
        advance(1);
        if depth > 0 {
            time!(B, descend(depth - 1));
        }
    }
    recording(|| {
        let one = step();
        descend(3);
        one.finish();
        let kept = take().steps.slowest.unwrap();
        assert_phases(&kept, &[("a", 4, 4, 0), ("a/b", 3, 3, 0)]);
        assert_eq!(kept.phases[0].self_ns, 4);
    });
}

#[test]
fn a_counter_that_moves_in_few_steps_is_in_each_of_them() {
    in_own_process(|| {
        let (sender, seen) = mpsc::channel();
        on_step(move |step| {
            sender.send(step.counts.iter().map(|count| count.value).sum()).unwrap()
        });
        let amounts = (1..200u64).map(|number| if number.is_power_of_two() { number } else { 0 });
        for amount in amounts.clone() {
            let _step = step();
            time!(A, (0..amount).for_each(|_| count!(Event::Hit)));
        }
        assert_eq!(Vec::<u64>::from_iter(seen.try_iter()), Vec::from_iter(amounts));
    });
}
