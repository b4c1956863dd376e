//! Real clocks, and clocks that misbehave.

use std::time::{Duration, Instant};

use phasetime::{Clock, Config, configure, take, time};

use crate::support::{advance, now, ns, recording, rewind};
use crate::{Phase::*, figures};

#[test]
fn real_clocks_read_between_two_measurements_by_the_system() {
    recording(|| {
        for clock in [Clock::Auto, Clock::Os] {
            configure(Config::new().clock(clock));
            let outside = Instant::now();
            let inner = time!(A, {
                let inside = Instant::now();
                std::thread::sleep(Duration::from_millis(60));
                inside.elapsed()
            });
            let (outer, profile) = (outside.elapsed(), take());
            let total = profile.section(A).total;
            assert!(
                inner.mul_f64(0.999) <= total && total <= outer.mul_f64(1.001),
                "{inner:?} {total:?} {outer:?}"
            );
            assert!(matches!(clock, Clock::Auto) || profile.run.clock == "os");
        }
    });
}

#[test]
fn a_backward_step_is_discarded_and_counted() {
    recording(|| {
        time!(A, {
            (0..3).for_each(|_| time!(B, advance(100)));
            time!(B, rewind(50));
            advance(60);
        });
        let profile = take();
        assert_eq!((figures(&profile, B), profile.backward_steps), ((4, 300, 300), 1));
        assert_eq!((profile.section(B).min, profile.section(B).max), (ns(100), ns(100)));
        assert_eq!(figures(&profile, A), (1, 310, 10));
    });
}

#[test]
fn self_time_stays_at_zero_when_the_clock_undoes_a_child() {
    recording(|| {
        time!(A, {
            time!(B, advance(100));
            rewind(90);
        });
        assert_eq!(figures(&take(), A), (1, 10, 0));
    });
}

#[test]
fn a_jump_of_years_is_one_long_call() {
    recording(|| {
        time!(A, advance(1));
        time!(A, advance(1 << 57));
        let stats = take().section(A);
        assert_eq!((stats.total, stats.min, stats.max), (ns((1 << 57) + 1), ns(1), ns(1 << 57)));
    });
}

#[test]
fn a_24_megahertz_counter_gives_right_totals() {
    recording(|| {
        configure(
            Config::new()
                .clock(Clock::Custom(|| (u128::from(now()) * 24 / 1000 * 1000 / 24) as u64)),
        );
        let mut random = fastrand::Rng::with_seed(24);
        for _ in 0..300_000 {
            advance(random.u64(..100));
            time!(A, advance(15));
            time!(Tiny, advance(15));
        }
        let profile = take();
        assert!(figures(&profile, A).1.abs_diff(4_500_000) < 45_000);
        assert!(profile.section(Tiny).total.abs_diff(ns(4_500_000)) < profile.section(Tiny).margin);
    });
}
