//! Work in encoders that the timer neither makes, finishes nor submits.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use phasetime::{launch, time};
use phasetime_gpu::{Gpu, Options};

use super::timers::{Interval, QueueTimer, SubmissionTimer};
use super::wgpu::{BufferUsages, CommandEncoder, Features, MapMode, PollType};
use super::{ALL, PASSES, Rig, adapter, both_readbacks, buffer, measured};
use crate::support::{Op, Phase, assert_reported_at_exit, device, on_device};

/// What an engine does, with wgpu alone.
impl Rig {
    fn plain_encoder(&self) -> CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    fn plain_work(&self, units: usize) -> CommandEncoder {
        let mut encoder = self.plain_encoder();
        self.spin(&mut encoder.begin_compute_pass(&Default::default()), units);
        encoder
    }

    fn run(&self, encoders: impl IntoIterator<Item = CommandEncoder>) {
        self.queue.submit(encoders.into_iter().map(CommandEncoder::finish));
        self.device.poll(PollType::wait_indefinitely()).unwrap();
    }
}

#[test]
fn an_engine_can_keep_timers_and_intervals_among_its_shared_resources() {
    fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<(QueueTimer, SubmissionTimer, Interval)>();
}

#[test]
fn an_interval_covers_the_encoders_between_its_ends() {
    for options in both_readbacks() {
        let Some(profile) = measured(ALL, options.capacity(4 * 128), |rig| {
            for units in [0, 4].repeat(20) {
                let _step = phasetime::step();
                let (mut first, mut last) = (rig.plain_encoder(), rig.plain_encoder());
                let launch = time!(Phase::Forward, launch!(Op::Kernel, key = units));
                let interval = rig.timer.begin(launch, &mut first);
                let work = [units; 4].map(|units| rig.plain_work(units));
                interval.end(&mut last);
                rig.run([first].into_iter().chain(work).chain([last]));
            }
            assert_eq!(rig.dispatches(), 160);
        }) else {
            continue;
        };
        let forward = |units| profile.query().under(Phase::Forward).key(units).stats().device;
        let [empty, busy] = [0, 4].map(forward);
        assert_eq!((empty.calls, busy.calls, device(&profile).lost), (20, 20, 0));
        assert!(busy.min > 2 * empty.min, "{empty:?} {busy:?}");
    }
}

#[test]
fn intervals_inside_another_count_once_though_they_arrive_before_it() {
    for options in both_readbacks() {
        let Some(profile) = measured(ALL, options, |rig| {
            let (mut first, mut last) = (rig.plain_encoder(), rig.plain_encoder());
            let outer = rig.timer.begin(launch!(Op::Other), &mut first);
            rig.run([first]);
            for _ in 0..3 {
                rig.timer.submit([rig.encoded(&[1]).finish()]);
                rig.timer.wait().unwrap();
            }
            outer.end(&mut last);
            rig.run([last]);
        }) else {
            continue;
        };
        let (device, outer) = (device(&profile), on_device(&profile, Op::Other).total);
        assert_eq!((device.intervals, device.busy, device.idle), (4, outer, Duration::ZERO));
    }
}

#[test]
fn an_interval_without_both_ends_is_lost_and_its_work_is_not_idle_time() {
    for options in both_readbacks() {
        for missing in ["first encoder", "last encoder", "call of end"] {
            let Some(profile) = measured(ALL, options.clone().capacity(128), |rig| {
                let whole = || {
                    rig.timer.submit([rig.encoded(&[0]).finish()]);
                    rig.timer.wait().unwrap();
                };
                whole();
                let (mut first, mut last) = (rig.plain_encoder(), rig.plain_work(1));
                let interval = rig.timer.begin(launch!(Op::Other), &mut first);
                if missing == "call of end" {
                    drop(interval)
                } else {
                    interval.end(&mut last)
                }
                let encoders = [("first encoder", first), ("last encoder", last)].into_iter();
                rig.run(encoders.filter(|(name, _)| *name != missing).map(|(_, encoder)| encoder));
                rig.timer.wait().unwrap();
                whole();
            }) else {
                continue;
            };
            let device = device(&profile);
            let found = (device.intervals, device.lost, device.idle);
            assert_eq!(found, (2, 1, Duration::ZERO), "{missing} {options:?}");
        }
    }
}

#[test]
fn without_timestamps_inside_encoders_an_interval_is_lost() {
    for features in [PASSES, Features::empty()] {
        let Some(profile) = measured(features, Options::new(), |rig| {
            let mut encoder = rig.plain_work(0);
            rig.timer.begin(launch!(Op::Kernel), &mut encoder).end(&mut encoder);
            rig.run([encoder]);
            assert_eq!(rig.dispatches(), 1);
        }) else {
            continue;
        };
        assert_eq!((device(&profile).intervals, device(&profile).lost), (0, 1));
    }
}

#[test]
fn an_engines_own_submissions_are_timed_with_timestamps_or_else_by_draining() {
    let [early, late] = both_readbacks();
    let around = "around submissions";
    for (features, options, method) in [
        (ALL, early.clone(), around),
        (ALL, late, around),
        (PASSES, early, "drain around submissions"),
    ] {
        let Some(profile) = measured(features, Options::new(), |rig| {
            let mut timer = SubmissionTimer::with_options(&rig.device, &rig.queue, options);
            for units in [0, 4].repeat(20) {
                let _step = phasetime::step();
                let work = [units; 8].map(|units| rig.plain_work(units).finish());
                timer.time(launch!(Op::Kernel, key = units), || rig.queue.submit(work));
                timer.wait().unwrap();
            }
            assert_eq!(rig.dispatches(), 320);
        }) else {
            continue;
        };
        let device = device(&profile);
        assert_eq!((&*device.method, device.intervals, device.lost), (method, 40, 0));
        let report = profile.to_string().replace("\n  ", " ");
        assert!(
            report.contains("was timed around") && !report.contains("timestamps: "),
            "{report}"
        );
        assert_eq!(report.contains("no timestamps inside encoders"), features == PASSES);
        let [empty, busy] = [0, 4].map(|units| profile.query().key(units).stats().device.min);
        assert!(busy > empty, "{method}: {empty:?} {busy:?}");
    }
}

#[test]
fn the_hosts_time_in_an_engine_is_reported_beside_the_interval_that_it_lengthens() {
    let pause = Duration::from_millis(30);
    let Some(profile) = measured(ALL, Options::new(), |rig| {
        let mut timer = SubmissionTimer::new(&rig.device, &rig.queue);
        timer.time(launch!(Op::Kernel), || {
            rig.run([rig.plain_work(0)]);
            std::thread::sleep(pause);
        });
    }) else {
        return;
    };
    assert!(on_device(&profile, Op::Kernel).total > pause.mul_f64(0.99), "{profile}");
    assert!(profile.to_string().contains("was timed around"), "{profile}");
    assert!(profile.section(Gpu::Submit).total > pause.mul_f64(0.99), "{profile}");
}

#[test]
fn an_engine_is_timed_in_the_chosen_steps_and_a_panic_loses_one_launch() {
    let Some(profile) = measured(ALL, Options::new(), |rig| {
        let options = Options::new().one_step_in(5);
        let mut timer = SubmissionTimer::with_options(&rig.device, &rig.queue, options);
        let fail = || timer.time(launch!(Op::Other), || std::panic::resume_unwind(Box::new(())));
        assert!(catch_unwind::<_, ()>(AssertUnwindSafe(fail)).is_err());
        while !phasetime::steps_ended().is_multiple_of(5) {
            phasetime::step().finish();
        }
        for _ in 0..20 {
            let _step = phasetime::step();
            timer.time(launch!(Op::Kernel), || rig.run([rig.plain_work(0)]));
        }
    }) else {
        return;
    };
    let device = device(&profile);
    assert_eq!((device.steps, device.untimed_steps, device.intervals, device.lost), (4, 16, 4, 1));
}

#[test]
fn an_interval_whose_end_is_submitted_before_its_start_is_lost() {
    for options in both_readbacks() {
        let Some(profile) = measured(ALL, options.clone().capacity(128), |rig| {
            // Each end would otherwise be paired with the start of the round before.
            for _ in 0..4 {
                let (mut first, mut last) = (rig.plain_encoder(), rig.plain_encoder());
                rig.timer.begin(launch!(Op::Kernel), &mut first).end(&mut last);
                std::thread::sleep(Duration::from_millis(50));
                rig.run([last]);
                rig.timer.wait().unwrap();
                rig.run([first]);
            }
            rig.timer.wait().unwrap();
        }) else {
            continue;
        };
        assert_eq!((device(&profile).intervals, device(&profile).lost), (0, 4), "{options:?}");
    }
}

#[test]
fn the_timers_own_submissions_count_as_submitting() {
    let Some(profile) = measured(ALL, Options::new(), |rig| {
        let mut timer = SubmissionTimer::new(&rig.device, &rig.queue);
        let mapped = buffer(&rig.device, BufferUsages::MAP_READ);
        // wgpu runs this callback in the next submission, which is that of the second timestamp.
        let note = |_| time!(Op::Other, ());
        timer.time(launch!(Op::Kernel), || mapped.map_async(MapMode::Read, .., note));
    }) else {
        return;
    };
    let inside = profile.query().section(Op::Other).under(Gpu::Submit).stats();
    assert_eq!((inside.calls, profile.section(Gpu::Submit).calls), (1, 1), "{profile}");
}

#[test]
fn work_inside_an_interval_that_never_ends_reaches_the_exit_report() {
    let Some(adapter) = adapter(ALL) else { return };
    assert_reported_at_exit(3, || {
        let rig = Rig::new(adapter, ALL, Options::new());
        let mut first = rig.plain_encoder();
        let interval = rig.timer.begin(launch!(Op::Other), &mut first);
        rig.run([first]);
        rig.step(&[4, 4], &[4]);
        (rig, interval)
    });
}
