//! How often the margin of a sampled section holds the truth, over many seeded programs.

use fastrand::Rng;
use phasetime::{take, time};

use crate::Phase::*;
use crate::support::{advance, in_own_process, ns};

const TRIALS: u64 = 100;
const CALLS: u64 = 60_000;
const STEADY: f64 = 0.05;
const UNEVEN: f64 = 0.5;

/// From a call's number, gives its nanoseconds and those of its caller's work after it. The numbers
/// start at a random offset.
type Program = fn(&mut Rng, u64) -> (u64, u64);

/// The calls take `keys` in turn.
#[track_caller]
fn assert_true_margins(widest: f64, keys: u64, program: Program) {
    let (mut held, mut ratios, mut margins) = (0, 0.0, Vec::new());
    for seed in 0..TRIALS {
        let (mut random, mut truth) = (Rng::with_seed(seed), 0);
        let first = random.u64(..CALLS / 3);
        time!(A, key = seed, {
            for call in first..first + CALLS {
                let (inside, outside) = program(&mut random, call);
                time!(Tiny, key = call % keys, advance(inside));
                advance(outside);
                truth += inside;
            }
        });
        let tiny = take().section(Tiny);
        held += u64::from(tiny.total.abs_diff(ns(truth)) <= tiny.margin);
        ratios += tiny.total.div_duration_f64(ns(truth));
        margins.push(tiny.relative_margin());
    }
    margins.sort_by(f64::total_cmp);
    let (bias, typical, margin) =
        (ratios / TRIALS as f64 - 1.0, margins[margins.len() / 2], margins[margins.len() - 1]);
    let figures = format!("held {held}, bias {bias:.4}, margin {typical:.4}, at most {margin:.4}");
    println!("{figures}");
    assert!(held >= 93 && bias.abs() < 0.05 && margin < widest, "{figures}");
}

macro_rules! programs {
    ($($name:ident, $widest:expr, $program:expr;)*) => {$(
        #[test]
        fn $name() {
            in_own_process(|| assert_true_margins($widest, 1, $program));
        }
    )*};
}

fn pareto(random: &mut Rng, shape: f64) -> u64 {
    (30.0 / (1.0 - random.f64()).powf(1.0 / shape)) as u64
}

programs! {
    steady_calls, STEADY, |random, _| (random.u64(20..40), 5);
    steady_calls_in_a_caller_that_pauses, STEADY, |random, call| {
        (random.u64(25..35), if call % 2000 == 0 { 100_000 } else { random.u64(..20) })
    };
    a_periodic_flush, UNEVEN, |_, call| (if call % 8192 == 0 { 200_000 } else { 20 }, 5);
    rare_slow_calls, UNEVEN, |random, _| (if random.u32(..5000) == 0 { 100_000 } else { 30 }, 5);
    rare_calls_that_are_a_little_slow, UNEVEN, |random, _| {
        (if random.u32(..2000) == 0 { 1000 } else { random.u64(20..40) }, 5)
    };
    slow_calls_in_a_caller_that_pauses_as_long, UNEVEN, |random, _| {
        let mut time = |usual| if random.u32(..3000) == 0 { 50_000 } else { usual };
        (time(30), time(5))
    };
    two_humps, UNEVEN, |random, _| (if random.u8(..10) == 0 { 500 } else { 30 }, 5);
    a_heavy_tail, UNEVEN, |random, _| (pareto(random, 1.6), 5);
    a_very_heavy_tail, UNEVEN, |random, _| (pareto(random, 1.1), 5);
    bursts, UNEVEN, |_, call| (if call % 15_000 < 100 { 5000 } else { 30 }, 5);
    mild_bursts, UNEVEN, |random, call| {
        (random.u64(20..40) * if call % 20_000 < 100 { 10 } else { 1 }, 5)
    };
    a_short_period, UNEVEN, |_, call| (if call % 64 == 0 { 600 } else { 20 }, 5);
    a_short_period_that_starts_late, UNEVEN, |_, call| {
        (if call > CALLS * 2 / 3 && call % 16 == 0 { 150 } else { 20 }, 5)
    };
    a_long_period, UNEVEN, |_, call| (if call % 4096 < 2048 { 200 } else { 20 }, 5);
    turning_slower, UNEVEN, |_, call| (if call < CALLS { 20 } else { 2000 }, 5);
    turning_faster, UNEVEN, |_, call| (if call < CALLS / 2 { 2000 } else { 20 }, 5);
}

#[test]
fn keys_that_take_turns_do_not_each_claim_the_same_slow_call() {
    in_own_process(|| {
        assert_true_margins(UNEVEN, 4, |random, _| {
            (if random.u32(..2500) == 0 { 100_000 } else { 30 }, 200)
        });
    });
}

#[test]
fn unseen_time_adds_up_over_paths_unless_they_all_doubt_the_same_event() {
    in_own_process(|| {
        let milliseconds = |time: std::time::Duration| time.as_secs_f64() * 1e3;
        for key in 0..16u64 {
            time!(A, key = key, {
                (0..5000 + key).for_each(|_| time!(Tiny, advance(20)));
                time!(Tiny, advance(5_000_000));
            });
        }
        let tiny = take().section(Tiny);
        assert!((81.5..82.0).contains(&milliseconds(tiny.total + tiny.margin)), "{tiny:?}");

        time!(B, {
            (0..80_000u64).for_each(|call| time!(Tiny, key = call % 16, advance(20)));
            advance(1_000_000);
        });
        let tiny = take().section(Tiny);
        assert!((1.0..5.0).contains(&milliseconds(tiny.margin)), "{tiny:?}");
    });
}

/// The estimate and margin, in milliseconds, of 1 ms of quick calls, some of 5 ms, and a `pause`.
fn ending_with(key: u64, slow_calls: u64, pause: u64) -> (f64, f64) {
    time!(A, key = key, {
        (0..50_000 + key).for_each(|_| time!(Tiny, advance(20)));
        (0..slow_calls).for_each(|_| time!(Tiny, advance(5_000_000)));
        advance(pause);
    });
    let tiny = take().section(Tiny);
    (tiny.total.as_secs_f64() * 1e3, tiny.margin.as_secs_f64() * 1e3)
}

#[test]
fn calls_that_turn_slow_at_the_very_end_are_found() {
    in_own_process(|| {
        for offset in (0..64).step_by(7) {
            let (estimate, margin) = ending_with(offset, 100, 0);
            assert!((estimate - 501.0).abs() <= margin + 0.1, "{estimate} +- {margin}");
            assert!(estimate > 475.0 && margin < 0.5 * estimate, "{estimate} +- {margin}");
        }
    });
}

#[test]
fn one_slow_event_that_nobody_saw_widens_the_margin_and_blames_nobody() {
    in_own_process(|| {
        for (estimate, margin) in [ending_with(0, 1, 0), ending_with(1, 0, 5_000_000)] {
            assert!(estimate < 1.1 && (4.9..5.1).contains(&margin), "{estimate} +- {margin}");
        }
    });
}

#[test]
fn time_in_other_sections_and_outside_the_caller_is_in_no_margin() {
    in_own_process(|| {
        for round in 0..20 {
            time!(A, {
                (0..3000).for_each(|_| time!(Tiny, advance(20)));
                time!(B, advance(1000 << round));
            });
            advance(3000 << round);
        }
        let tiny = take().section(Tiny);
        assert_eq!((tiny.total, tiny.margin), (ns(1_200_000), ns(0)));
    });
}
