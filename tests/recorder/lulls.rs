//! The split of self time while a call computes between brief calls, which then make no check.
//!
//! Each test gives `A` that habit, with `B` and `C` as its brief calls, and then breaks it.

use std::thread::sleep;
use std::time::Duration;

use phasetime::{Profile, scope, snapshot, take, time};

use crate::Phase::*;
use crate::split::{MS, assert_parts, compute, on_real_clocks, parts};

/// The usual gap. On a crowded machine, a sleep not far longer than the longest period can read as CPU
/// time even without a lull.
const GAP: Duration = Duration::from_millis(10);
const HABIT_MS: f64 = 30.0;

fn brief_calls() {
    time!(B, time!(C, ()));
}

/// Making a node is slow, and a section in which that happened would not count as brief.
fn make_nodes() {
    time!(A, (brief_calls(), time!(D, time!(C, ()))));
    take();
}

/// `D` is known to be long.
fn after_a_habit(change: impl Fn() + Send + Sync, check: impl Fn(&Profile) + Send + Sync) {
    on_real_clocks(|| {
        make_nodes();
        {
            scope!(A);
            time!(D, time!(C, ()));
            time!(D, compute(MS / 10));
            for _ in 0..3 {
                compute(GAP);
                brief_calls();
            }
            change();
        }
        time!(Tiny, compute(20 * MS));
        let profile = take();
        assert_parts(&profile, Tiny, 20.0, 0.0);
        check(&profile);
    });
}

fn sleep_between_brief_calls() {
    for _ in 0..5 {
        sleep(GAP);
        brief_calls();
    }
}

#[test]
fn sleeps_between_brief_calls_stay_with_the_caller_when_it_ends() {
    after_a_habit(sleep_between_brief_calls, |profile| assert_parts(profile, A, HABIT_MS, 50.0));
}

#[test]
fn sleeps_between_brief_calls_do_not_go_to_a_long_call_after_them() {
    after_a_habit(
        || {
            sleep_between_brief_calls();
            time!(D, compute(30 * MS));
        },
        |profile| {
            assert_parts(profile, A, HABIT_MS, 50.0);
            assert_parts(profile, D, 30.0, 0.0);
        },
    );
}

/// Computes in this many gaps, and then sleeps in three.
fn turn_to_sleeping(habit: u32) {
    for round in 0..habit + 3 {
        if round < habit {
            compute(GAP)
        } else {
            sleep(GAP)
        }
        time!(B, ());
    }
}

#[test]
fn nor_to_a_brief_section_that_then_computes_for_less_than_their_sum() {
    // These habits end at different points of a lull.
    for habit in [8, 12] {
        on_real_clocks(|| {
            make_nodes();
            time!(A, {
                turn_to_sleeping(habit);
                time!(B, compute(2 * MS));
            });
            let profile = take();
            assert_parts(&profile, A, 10.0 * f64::from(habit), 30.0);
            assert!(parts(&profile, B).blocked < 1.0, "{:?}", parts(&profile, B));
        });
    }
}

#[test]
fn a_brief_section_that_then_sleeps_at_their_pace_keeps_its_own_sleeps() {
    for habit in [8, 12] {
        on_real_clocks(|| {
            make_nodes();
            time!(A, {
                turn_to_sleeping(habit);
                time!(B, (0..15).for_each(|_| sleep(GAP)));
            });
            let profile = take();
            assert_parts(&profile, A, 10.0 * f64::from(habit), 30.0);
            assert_parts(&profile, B, 0.0, 150.0);
        });
    }
}

#[test]
fn a_long_sleep_does_not_go_to_a_brief_section_that_then_computes() {
    after_a_habit(
        || {
            sleep(30 * MS);
            time!(B, compute(30 * MS));
        },
        |profile| {
            assert_parts(profile, A, HABIT_MS, 30.0);
            assert_parts(profile, B, 30.0, 0.0);
        },
    );
}

#[test]
fn a_brief_section_that_sleeps_for_once_gets_that_sleep() {
    after_a_habit(
        || {
            compute(GAP);
            time!(B, time!(C, sleep(10 * MS)));
        },
        |profile| {
            assert_parts(profile, A, HABIT_MS + 10.0, 0.0);
            assert_parts(profile, C, 0.0, 10.0);
        },
    );
}

#[test]
fn so_does_one_that_sleeps_between_brief_calls_of_its_own() {
    after_a_habit(
        || {
            scope!(B);
            for _ in 0..5 {
                sleep(GAP);
                time!(C, ());
            }
        },
        |profile| {
            assert_parts(profile, A, HABIT_MS, 0.0);
            assert_parts(profile, B, 0.0, 50.0);
        },
    );
}

#[test]
fn a_callee_that_always_sleeps_does_not_lose_that_to_a_brief_section_of_its_own() {
    after_a_habit(
        || {
            compute(GAP);
            scope!(D);
            for _ in 0..5 {
                time!(C, ());
                sleep(GAP);
            }
            time!(C, compute(30 * MS));
        },
        |profile| {
            assert_parts(profile, D, 0.0, 50.0);
            assert_parts(profile, C, 30.0, 0.0);
        },
    );
}

/// Runs `rounds` in `A`, and then has its brief section compute for once.
fn before_a_late_start(rounds: impl Fn() + Send + Sync, cpu: f64, slept: f64) {
    on_real_clocks(|| {
        make_nodes();
        time!(A, {
            brief_calls();
            rounds();
            time!(B, compute(30 * MS));
        });
        let profile = take();
        assert_parts(&profile, B, 30.0, 0.0);
        assert_parts(&profile, A, cpu, slept);
    });
}

#[test]
fn a_caller_that_computes_and_sleeps_by_turns_keeps_its_sleep() {
    let rounds = || {
        for sleep_ms in [0, 0, 30, 10, 10] {
            sleep(sleep_ms * MS);
            // After more than a few calls, a burst would look for the sleep and keep lulls away.
            if sleep_ms > 0 {
                time!(B, ());
            }
            compute(GAP);
            time!(B, ());
        }
    };
    before_a_late_start(rounds, 50.0, 50.0);
}

#[test]
fn so_does_one_that_turns_from_long_work_to_short_waits() {
    let rounds = || {
        for _ in 0..2 {
            compute(3 * GAP);
            brief_calls();
        }
        for _ in 0..2 {
            sleep(GAP);
            brief_calls();
        }
    };
    before_a_late_start(rounds, 60.0, 20.0);
}

#[test]
fn an_open_call_gets_no_more_of_its_callers_sleep_than_it_can_hold() {
    after_a_habit(
        || {
            sleep_between_brief_calls();
            let profile = time!(B, snapshot());
            let [a, b] = [A, B].map(|section| parts(&profile, section));
            assert!(b.cpu > -1.0 && a.blocked + b.blocked >= 25.0, "{a:?} {b:?}");
        },
        |_| (),
    );
}
