//! Past the bound on memory, rows fold and per-section figures stay right.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use phasetime::{
    Config, Key, Profile, TimedExt, configure, context, count, intern, record, reset, scope,
    snapshot, step, take, take_thread, time,
};

use crate::futures::{pause, poll};
use crate::support::{advance, in_own_process, ns};
use crate::{Event, Phase::*, assert_tree, figures};

#[test]
fn new_keys_fold_into_one_row_that_keeps_its_children() {
    in_own_process(|| {
        for key in 0..100_000 {
            scope!(A, key = key);
            advance(1);
            time!(B, advance(2));
            record!(C, ns(5));
            count!(Event::Hit);
        }
        let profile = take();
        assert_eq!(figures(&profile, A), (100_000, 300_000, 100_000));
        assert_eq!(figures(&profile, B), (100_000, 200_000, 200_000));
        assert_eq!(
            (profile.section(C).external.total, profile.counter(Event::Hit)),
            (ns(500_000), 100_000)
        );
        let folded = profile.query().section(A).key(Key::Other).stats().calls;
        assert!((90_000..96_000).contains(&folded), "{folded}");
        assert_eq!(profile.query().section(B).under_key(A, Key::Other).stats().calls, folded);
        assert!(profile.to_string().contains("other keys"));
    });
}

/// Makes the bound quick to reach.
fn with_little_memory(test: impl FnOnce() + Send) {
    in_own_process(|| {
        configure(Config::new().memory("8 MB"));
        test();
    });
}

fn folded(profile: &Profile, section: crate::Phase) -> u64 {
    profile.query().section(section).key(Key::Other).stats().calls
}

fn flood(first: u64) {
    (first..first + 20_000).for_each(|key| time!(A, key = key, advance(1)));
}

#[test]
fn twenty_thousand_paths_fit_by_default() {
    in_own_process(|| {
        flood(0);
        assert_eq!(folded(&take(), A), 0);
    });
}

#[test]
fn the_bound_is_for_all_threads_together() {
    with_little_memory(|| {
        flood(0);
        let alone = take().paths.len();
        for thread in 1..=4 {
            std::thread::spawn(move || flood(thread << 32)).join().unwrap();
        }
        let profile = take();
        assert!(alone > 1000 && profile.paths.len() < 10, "{alone} {}", profile.paths.len());
        assert_eq!(figures(&profile, A), (80_000, 80_000, 80_000));
    });
}

#[test]
fn countless_keys_leave_room_for_a_few_real_ones() {
    with_little_memory(|| {
        flood(0);
        (0..100).for_each(|key| time!(B, key = key, time!(C, ())));
        let profile = take();
        assert_eq!((folded(&profile, A) > 0, folded(&profile, B)), (true, 0));
        assert_eq!(profile.query().section(C).under_key(B, 99).stats().calls, 1);
    });
}

#[test]
fn countless_names_leave_room_for_those_that_come_back() {
    with_little_memory(|| {
        let ids: Vec<_> = (0..20_000).map(|id| intern(&format!("request {id}"))).collect();
        assert_eq!((ids[0], ids[19_999]), ("request 0", "other names"));
        let routes: Vec<_> = (0..20).map(|_| intern("/users")).collect();
        assert_eq!(routes[19], "/users");
    });
}

#[test]
fn every_reset_gives_the_room_back() {
    with_little_memory(|| {
        let mut told_apart = Vec::new();
        for round in 1..=20 {
            flood(round << 32);
            let profile = take();
            assert_eq!(figures(&profile, A), (20_000, 20_000, 20_000));
            let first = profile.query().section(A).key(round << 32).stats();
            assert_eq!((first.calls, first.total, first.max), (1, ns(1), ns(1)));
            told_apart.push(20_000 - folded(&profile, A));
            reset();
        }
        assert!(told_apart[19] > told_apart[0] * 3 / 4, "{told_apart:?}");
    });
}

#[test]
fn a_key_that_takes_over_a_node_finds_it_again() {
    with_little_memory(|| {
        flood(0);
        reset();
        (0..2).for_each(|_| flood(1 << 32));
        assert_eq!(take().query().section(A).key(1_u64 << 32).stats().calls, 2);
    });
}

#[test]
fn what_is_open_across_a_reset_keeps_its_key_and_what_has_ended_gets_no_other() {
    with_little_memory(|| {
        let ended = time!(A, key = 1_u64 << 40, context());
        let mut pending = pin!(async {
            pause().timed(B).await;
        });
        time!(A, key = 2_u64 << 40, poll(pending.as_mut()));
        flood(0);
        reset();
        flood(1 << 32);
        assert!(poll(pending));
        let attached = ended.attach();
        time!(C, ());
        drop(attached);
        let profile = take();
        assert_eq!(profile.query().section(B).under_key(A, 2_u64 << 40).stats().calls, 1);
        assert_eq!(profile.query().section(C).under_key(A, Key::Other).stats().calls, 1);
    });
}

#[test]
fn keys_whose_histograms_outgrow_the_room_go_on_among_the_others() {
    with_little_memory(|| {
        let mut rng = fastrand::Rng::with_seed(1);
        let durations: Vec<_> =
            (0..200_000).map(|_| 1000 << rng.u32(..8) | rng.u64(..1000)).collect();
        for (at, &duration) in durations.iter().enumerate() {
            time!(A, key = at % 1000, advance(duration));
        }
        let (profile, total) = (take(), durations.iter().sum());
        assert_eq!(figures(&profile, A), (200_000, total, total));
        assert!(folded(&profile, A) > 0);
        assert_eq!(profile.section(A).max, ns(*durations.iter().max().unwrap()));
    });
}

#[test]
fn a_spare_node_is_not_charged_for_the_durations_of_its_earlier_keys() {
    with_little_memory(|| {
        let mut told_apart = Vec::new();
        for round in 0..40 {
            let duration = (1 << 20) + (round << 15);
            (0..2000).for_each(|key| time!(A, key = round << 32 | key, advance(duration)));
            told_apart.push(2000 - folded(&take(), A));
            reset();
        }
        assert!(told_apart[39] > told_apart[0] / 2, "{told_apart:?}");
    });
}

#[test]
fn a_burst_of_steps_leaves_room_for_paths() {
    with_little_memory(|| {
        let mut burst = Vec::from_iter((0..30_000).map(|_| Box::pin(pause().as_step())));
        assert!(burst.iter_mut().all(|request| !poll(request.as_mut())));
        drop(burst);
        time!(A, time!(B, advance(1)));
        assert_tree(&take(), &[("a", 1, 1, 0), ("a/b", 1, 1, 1)]);
    });
}

#[test]
fn countless_labels_become_other_labels() {
    with_little_memory(|| {
        for id in (0..1000).chain([0]) {
            time!(intern(&format!("request {id}")), advance(1));
        }
        let profile = take();
        assert_eq!(profile.section("request 0").calls, 2);
        assert_eq!(profile.section("other labels").calls, 750);
    });
}

#[test]
fn a_thread_keeps_fewer_of_its_own_slowest_steps_where_they_do_not_fit() {
    with_little_memory(|| {
        std::thread::spawn(|| step().finish()).join().unwrap();
        for duration in [5, 30, 10, 20, 1, 40, 15] {
            let _step = step();
            (0..200).for_each(|number| time!(intern(&format!("part {number}")), ()));
            advance(duration);
        }
        assert_eq!(snapshot().steps.kept().count(), 8);
        let own = take_thread().steps;
        assert_eq!(own.count, 7);
        let kept = own.kept().map(|step| (step.duration_ns, step.phases.len()));
        assert_eq!(Vec::from_iter(kept), [(40, 200), (30, 200)]);
    });
}

#[test]
fn a_step_that_ends_during_a_reset_never_shows_a_later_key() {
    static IS_RESETTING: AtomicBool = AtomicBool::new(false);
    /// Holds the reset back after it has marked the nodes, so that the step's end has to wait for it.
    fn stalling_clock() -> u64 {
        if std::thread::current().name() == Some("resets") {
            IS_RESETTING.store(true, SeqCst);
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        crate::support::now()
    }
    with_little_memory(|| {
        configure(Config::new().clock(phasetime::Clock::Custom(stalling_clock)));
        let open = step();
        time!(A, key = 1, advance(100));
        std::thread::spawn(|| (0..5000).for_each(|key| time!(B, key = key, ()))).join().unwrap();
        let resetter = std::thread::Builder::new().name("resets".into()).spawn(reset).unwrap();
        while !IS_RESETTING.load(SeqCst) {
            std::thread::yield_now();
        }
        drop(open);
        resetter.join().unwrap();
        let open = step();
        time!(A, key = 2, advance(5));
        drop(open);
        let steps = snapshot().steps;
        let phases = steps.kept().flat_map(|step| &step.phases);
        let later = phases.filter(|phase| phase.key == Some(Key::from(2)));
        assert_eq!(Vec::from_iter(later.map(|phase| phase.total_ns)), [5]);
    });
}
