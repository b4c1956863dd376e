//! Guards that unwind, leak, or end out of order.

use phasetime::{enter, scope, set_enabled, take, time};

use crate::support::{advance, ns, recording};
use crate::{Phase::*, assert_tree, figures};

#[test]
fn unwinding_ends_the_open_sections() {
    recording(|| {
        let thrown = std::panic::catch_unwind(|| {
            let _step = phasetime::step();
            scope!(A);
            scope!(B);
            advance(4);
            std::panic::resume_unwind(Box::new(()));
        });
        assert!(thrown.is_err());
        time!(C, advance(1));
        let profile = take();
        assert_tree(&profile, &[("a", 1, 4, 0), ("a/b", 1, 4, 4), ("c", 1, 1, 1)]);
        assert_eq!(profile.steps.count, 1);
    });
}

#[test]
fn a_guard_dropped_out_of_order_closes_only_itself() {
    recording(|| {
        let outer = enter!(D);
        let first = enter!(A);
        advance(1);
        let second = enter!(B);
        advance(10);
        drop(first);
        time!(C, advance(100));
        drop(second);
        advance(1000);
        outer.finish();
        assert_tree(
            &take(),
            &[("d", 1, 1111, 1000), ("d/a", 1, 11, 1), ("d/b", 1, 110, 10), ("d/b/c", 1, 100, 100)],
        );
    });
}

#[test]
fn reassigning_a_guard_gives_siblings() {
    recording(|| {
        let mut _phase = enter!(A);
        for section in [B, A, A, Tiny, B, A] {
            advance(10);
            _phase = enter!(section);
        }
        drop(_phase);
        assert_tree(&take(), &[("a", 4, 30, 30), ("b", 2, 20, 20), ("tiny", 1, 10, 10)]);
    });
}

#[test]
fn overlapping_calls_of_one_section_count_their_time_once() {
    recording(|| {
        let guards: Vec<_> = (0..20_000).map(|_| (enter!(A), advance(1)).0).collect();
        drop(guards);
        assert_eq!(figures(&take(), A), (20_000, 20_000, 20_000));
    });
}

#[test]
fn a_guard_ends_as_it_began() {
    recording(|| {
        let recorded = enter!(A);
        set_enabled(false);
        let ignored = enter!(B);
        advance(5);
        drop(recorded);
        set_enabled(true);
        drop(ignored);
        assert_tree(&take(), &[("a", 1, 5, 5)]);
    });
}

#[test]
fn a_leaked_guard_stays_open_and_loses_no_other_call() {
    crate::support::in_own_process(|| {
        let leak = || {
            time!(A, {
                advance(1);
                std::mem::forget(enter!(B));
                advance(10);
            });
            time!(C, advance(100));
        };
        std::thread::spawn(leak).join().unwrap();
        advance(1000);
        let profile = take();
        assert_tree(&profile, &[("a", 1, 11, 1), ("b/c", 1, 100, 100)]);
        assert_eq!(profile.section(B).open_time, ns(110), "it stops with its thread");
    });
}
