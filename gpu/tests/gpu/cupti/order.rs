//! Buffers that come back late, out of order, or not at all.

use std::sync::atomic::Ordering::Relaxed;

use phasetime::{Profile, snapshot, time};

use super::stand_in::{
    Buffer, CALLS, block_flushes, driver, driver_with, kernel, launched, memset, ran,
};
use super::{busy_idle_lost, device_work, traced};
use crate::support::Phase;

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

#[test]
fn memsets_that_have_run_do_not_push_out_a_kernel_or_a_graph_that_is_still_running() {
    traced(|| {
        let (slow, graph) = (launched("slow", 10..20), driver("cuGraphLaunch"));
        let held = Buffer::open();
        ran([kernel("first", graph, 20..30)]);
        for batch in 0..300 {
            let times = (0..250).map(|at| 30 + batch * 250 + at);
            ran(times.map(|us| memset(1, driver("cuMemsetD8Async"), us..us + 1)));
            if batch % 20 == 0 {
                let _ = snapshot();
            }
        }
        held.write([slow, kernel("last", graph, 30..40)]).complete();
        let expected = ["first: 1, 10", "last: 1, 10", "memset: 75000, 75000", "slow: 1, 10"];
        assert_eq!(device_work(&snapshot()), expected);
    });
}

/// The numbers have 32 bits and every call of the driver takes one, so a day's run uses them again.
#[test]
fn a_number_that_comes_round_again_belongs_to_its_new_call() {
    traced(|| {
        let round = |phase: Phase, us: u64| {
            CALLS.store(u32::MAX - 1, Relaxed);
            let [set, graph, launch] = ["cuMemsetD8Async", "cuGraphLaunch", "cuLaunchKernel"]
                .map(|function| time!(phase, driver(function)));
            ran([memset(1, set, us..us + 1), kernel("a", graph, us + 1..us + 3)]);
            (device_work(&phasetime::take()), launch)
        };
        // The first round's last launch is captured, and never runs.
        assert_eq!(round(Phase::Forward, 10).0, ["forward/a: 1, 2", "forward/memset: 1, 1"]);
        let (work, launch) = round(Phase::Backward, 20);
        assert_eq!(work, ["backward/a: 1, 2", "backward/memset: 1, 1"]);
        ran([kernel("b", launch, 30..35)]);
        assert_eq!(device_work(&snapshot()), ["backward/b: 1, 5"]);
    });
}

#[test]
fn calls_that_share_a_number_or_are_nested_keep_all_their_work_under_the_section() {
    traced(|| {
        phasetime::scope!(Phase::Forward);
        let shared = driver("cuLaunchKernel");
        CALLS.store(shared, Relaxed);
        driver("cuLaunchKernel");
        ran([kernel("a", shared, 10..20)]);
        let _ = snapshot();
        ran([kernel("a", shared, 20..30)]);
        driver_with("cuGraphLaunch", || ran([launched("a", 30..40)]));
        assert_eq!(device_work(&snapshot()), ["forward/a: 3, 30"]);
    });
}

/// The real CUPTI hands back none of the buffers behind one whose kernel is still running.
#[test]
fn two_hundred_thousand_launches_may_wait_behind_a_long_kernel_and_the_rest_count_as_lost() {
    traced(|| {
        let mut held = vec![Buffer::open().write([launched("slow", 10..20)])];
        for batch in 0..300 {
            let times = (0..700).map(|at| 20 + batch * 700 + at);
            let records = times.map(|us| memset(1, driver("cuMemsetD8Async"), us..us + 1));
            held.push(Buffer::open().write(records));
            if batch % 20 == 0 {
                let _ = snapshot();
            }
        }
        let _ = snapshot();
        held.into_iter().for_each(Buffer::complete);
        // A reader waits for the worker for only so long, and this is much to record.
        let is_whole = |profile: &Profile| {
            profile.devices.first().is_some_and(|it| it.intervals + it.lost > 210_000)
        };
        let profile = std::iter::repeat_with(snapshot).take(60).find(is_whole).unwrap();
        assert_eq!(device_work(&profile), ["memset: 199999, 199999", "slow: 1, 10"]);
        assert_eq!(busy_idle_lost(&profile), [200_009, 0, 10_001]);
        phasetime::reset();
        ran([launched("after", 300_000..300_010)]);
        assert_eq!(device_work(&snapshot()), ["after: 1, 10"]);
    });
}
