//! Buffers that come back late, out of order, or not at all.

use phasetime::snapshot;

use super::stand_in::{Buffer, block_flushes, driver, kernel, launched, ran};
use super::{busy_idle_lost, device_work, traced};

#[test]
fn busy_and_idle_time_do_not_depend_on_the_order_in_which_buffers_come_back() {
    traced(|| {
        for seed in 0..40 {
            phasetime::reset();
            let mut random = fastrand::Rng::with_seed(seed);
            // Three threads launch on one stream, and each has a buffer of its own.
            let mut buffers = [None, None, None];
            let (first_us, mut busy_us) = (1 + seed * 1_000_000, 0);
            let mut now_us = first_us;
            for launch in 0..200 {
                let (thread, length) = (random.usize(..3), random.u64(1..50));
                now_us += if launch == 0 { 0 } else { random.u64(..20) };
                let buffer = buffers[thread].take().unwrap_or_else(Buffer::open);
                buffers[thread] = Some(buffer.write([launched("a", now_us..now_us + length)]));
                (now_us, busy_us) = (now_us + length, busy_us + length);
                if random.u8(..8) == 0 {
                    buffers[random.usize(..3)].take().into_iter().for_each(Buffer::complete);
                    let _ = snapshot();
                }
            }
            buffers.into_iter().flatten().for_each(Buffer::complete);
            let expected = [busy_us, now_us - first_us - busy_us, 0];
            assert_eq!(busy_idle_lost(&snapshot()), expected, "seed {seed}");
        }
    });
}

#[test]
fn a_kernel_that_never_ends_holds_up_other_work_for_ten_seconds_at_most() {
    traced(|| {
        let endless = Buffer::open().write([launched("endless", 0..0).on(0, 9)]);
        ran([launched("early", 10..20), launched("late", 11_000_000..11_000_010)]);
        assert_eq!(device_work(&snapshot()), ["early: 1, 10"]);
        endless.complete();
    });
}

#[test]
fn work_without_times_or_a_known_launch_is_lost_and_is_not_idle_time() {
    traced(|| {
        let unknown = kernel("a", u32::MAX, 120..200);
        let [first, timeless, second] = [10..20, 0..0, 100..110].map(|us| launched("a", us));
        ran([first, timeless, second, unknown, launched("a", 200..210), launched("a", 215..225)]);
        assert_eq!(busy_idle_lost(&snapshot()), [40, 5, 2]);
    });
}

#[test]
fn buffers_are_bounded_and_what_finds_none_is_counted() {
    traced(|| {
        let mut buffers = vec![Buffer::open().write([launched("a", 10..20)])];
        let refused = loop {
            assert!(buffers.len() <= 1_024);
            match Buffer::open() {
                buffer if buffer.is_refused() => break buffer,
                buffer => buffers.push(buffer),
            }
        };
        refused.write([launched("a", 20..30), launched("a", 30..90)]);
        buffers.into_iter().for_each(Buffer::complete);
        let _ = snapshot();
        ran([launched("a", 90..100)]);
        assert_eq!(busy_idle_lost(&snapshot()), [20, 0, 2]);
    });
}

#[test]
fn a_stream_for_each_request_makes_no_more_than_33_timelines() {
    traced(|| {
        ran((1..=200)
            .map(|stream| launched("a", stream * 10..stream * 10 + 5).on(0, stream as u32)));
        let profile = snapshot();
        assert_eq!(device_work(&profile), ["a: 200, 1000"]);
        let others = profile.devices.iter().find(|device| device.name == "cuda:0 other streams");
        assert_eq!((profile.devices.len(), others.unwrap().intervals), (33, 168));
    });
}

#[test]
fn launches_that_never_run_do_not_push_out_one_that_is_slow_to_come_back() {
    traced(|| {
        for _ in 0..8 {
            (0..10_000).for_each(|_| _ = driver("cuLaunchKernel"));
            let _ = snapshot();
        }
        let slow = launched("slow", 10..20).on(0, 9);
        // These are forgotten as soon as they have run, so any number may pass.
        for batch in 0..300 {
            ran((0..250).map(|at| 1 + batch * 250 + at).map(|us| launched("a", us..us + 1)));
            if batch % 20 == 0 {
                let _ = snapshot();
            }
        }
        ran([slow]);
        assert_eq!(device_work(&snapshot()), ["a: 75000, 75000", "slow: 1, 10"]);
    });
}

#[test]
fn a_reader_does_not_wait_for_ever_for_a_driver_that_is_stuck() {
    traced(|| {
        let buffer = Buffer::open().write([launched("a", 10..20)]);
        block_flushes(true);
        assert!(snapshot().devices.is_empty());
        block_flushes(false);
        buffer.complete();
        assert_eq!(device_work(&snapshot()), ["a: 1, 10"]);
    });
}
