//! Work put on streams directly.

use std::time::Duration;

use phasetime::report::analysis::Analysis;
use phasetime::{Config, launch, step, time};
use phasetime_gpu::{Gpu, Options};

use super::{Rig, assert_spins, context, measured};
use crate::support::{Op, Phase, assert_reported_at_exit, device, on_device};

const LENGTHS_US: [u64; 3] = [100, 1_000, 10_000];

#[test]
fn spins_read_within_one_percent_plus_five_microseconds() {
    let Some(profile) = measured(Options::new(), |rig| {
        for _ in 0..10 {
            let _step = step();
            rig.hold();
            LENGTHS_US.into_iter().for_each(|us| rig.timed_spin(us));
        }
    }) else {
        return;
    };
    LENGTHS_US.into_iter().for_each(|us| assert_spins(&profile, us, 10));
    println!("the timer's cost reads {:?}", device(&profile).timer_cost);
    assert_eq!((device(&profile).steps, profile.section(Gpu::Submit).calls), (10, 30));
}

#[test]
fn a_sequence_shares_events_while_the_stream_is_busy_and_hides_no_idle_time() {
    let pause = Duration::from_millis(20);
    let Some(profile) = measured(Options::new(), |rig| {
        rig.hold();
        let mut kernels = rig.timer.sequence();
        for us in LENGTHS_US.repeat(5) {
            kernels.time(launch!(Op::Kernel, key = us), || rig.spin(us));
        }
        rig.stream.synchronize().unwrap();
        std::thread::sleep(pause);
        kernels.time(launch!(Op::Other), || rig.spin(100));
    }) else {
        return;
    };
    LENGTHS_US.into_iter().for_each(|us| assert_spins(&profile, us, 5));
    assert!(on_device(&profile, Op::Kernel).idle.is_zero());
    let late = on_device(&profile, Op::Other);
    assert!(late.idle >= pause && late.total < pause / 4, "{late:?}");
}

#[test]
fn on_an_idle_stream_a_spin_reads_longer_by_its_launch() {
    let Some(profile) = measured(Options::new(), |rig| {
        for us in LENGTHS_US.repeat(20) {
            rig.timed_spin(us);
            rig.timer.synchronize().unwrap();
        }
    }) else {
        return;
    };
    for us in LENGTHS_US {
        let spins = profile.query().key(us).stats().device;
        println!("{us} us reads {:?} to {:?}, {:?} on average", spins.min, spins.max, spins.mean);
        assert!((us - 1..us + 50).contains(&(spins.min.as_micros() as u64)), "{spins:?}");
    }
}

#[test]
fn two_streams_overlap() {
    let Some(profile) = measured(Options::new(), |rig| {
        let twin = rig.twin();
        phasetime::configure(Config::new().trace(true));
        phasetime::reset();
        for _ in 0..10 {
            [rig, &twin].into_iter().for_each(|rig| rig.timed_spin(10_000));
        }
        [rig, &twin].into_iter().for_each(|rig| rig.timer.synchronize().unwrap());
    }) else {
        return;
    };
    let mut devices = Analysis::new(&profile).devices;
    devices.sort_by(|a, b| a.name.cmp(&b.name));
    assert_eq!([&*devices[0].name, &*devices[1].name], ["cuda:0 stream", "cuda:0 stream #2"]);
    for device in devices {
        println!("{}: busy {:?} in {} ns", device.name, device.busy, profile.wall_ns);
        assert!((100..102).contains(&device.busy.as_millis()) && device.share_of_wall > 0.75);
    }
    let events = &profile.trace.as_ref().unwrap().events;
    let starts = [0, 1].map(|device| {
        let lane = phasetime::report::model::Lane::Device(device);
        events.iter().find(|event| event.lane == lane).unwrap().start_ns
    });
    assert!(starts[0].abs_diff(starts[1]) < 5_000_000, "{starts:?}");
}

#[test]
fn a_phase_around_timed_kernels_counts_once_as_busy() {
    let Some(profile) = measured(Options::new(), |rig| {
        rig.hold();
        let _whole = rig.timer.start(launch!(Op::Other));
        (0..100).for_each(|_| rig.timed_spin(100));
    }) else {
        return;
    };
    assert_spins(&profile, 100, 100);
    assert_eq!(device(&profile).busy, on_device(&profile, Op::Other).total);
}

#[test]
fn overflow_is_skipped_and_counted() {
    let Some(profile) = measured(Options::new().capacity(128), |rig| {
        for _ in 0..2 {
            rig.hold();
            (0..100).for_each(|_| rig.timed_spin(1));
            rig.timer.synchronize().unwrap();
        }
    }) else {
        return;
    };
    // A batch holds 64 pairs, less the first time for the 10 events that probe the timer's cost.
    assert_eq!((device(&profile).intervals, device(&profile).lost), (59 + 64, 41 + 36));
}

#[test]
fn one_step_in_each_four_is_timed_on_the_default_stream_from_any_thread() {
    let Some(profile) = measured(Options::new(), |rig| {
        let rig = Rig::new(rig.stream.context().default_stream(), Options::new().one_step_in(4));
        while !phasetime::steps_ended().is_multiple_of(4) {
            step().finish();
        }
        let work = move || {
            for _ in 0..40 {
                let _step = step();
                time!(Phase::Forward, rig.timed_spin(1_000));
            }
        };
        std::thread::spawn(work).join().unwrap();
    }) else {
        return;
    };
    let device = device(&profile);
    assert_eq!((device.steps, device.untimed_steps, device.lost), (10, 30, 0));
    assert!(device.idle < Duration::from_millis(1), "{device:?}");
}

#[test]
fn the_last_step_reaches_the_exit_report() {
    let Some(context) = context() else { return };
    assert_reported_at_exit(3, || {
        let rig = Rig::new(context.default_stream(), Options::new());
        let _step = step();
        (0..3).for_each(|_| rig.timed_spin(50_000));
        rig
    });
}

#[test]
fn the_per_thread_stream_is_a_lane_for_each_thread_that_is_alive() {
    let Some(profile) = measured(Options::new(), |rig| {
        let rig = Rig::new(rig.stream.context().per_thread_stream(), Options::new());
        let together = std::sync::Barrier::new(2);
        let work = |us| {
            rig.hold();
            for _ in 0..10 {
                together.wait();
                rig.timed_spin(us);
            }
            rig.timer.synchronize().unwrap();
            together.wait();
        };
        for _ in 0..3 {
            std::thread::scope(|threads| {
                let pair = [100, 1_000].map(|us| threads.spawn(move || work(us)));
                // The scope alone would not wait for thread-local destructors.
                pair.into_iter().for_each(|thread| thread.join().unwrap());
            });
        }
        let interval = rig.timer.start(launch!(Op::Other));
        std::thread::scope(|threads| _ = threads.spawn(|| interval.finish()));
    }) else {
        return;
    };
    [100, 1_000].into_iter().for_each(|us| assert_spins(&profile, us, 30));
    let lost: u64 = profile.devices.iter().map(|device| device.lost).sum();
    assert_eq!((profile.devices.len(), on_device(&profile, Op::Other).calls, lost), (2, 0, 1));
}
