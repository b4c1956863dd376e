//! A device with every timestamp feature.

use std::time::{Duration, Instant};

use phasetime::report::analysis::Analysis;
use phasetime::report::model::Lane;
use phasetime::{COMPILED_IN, Config, Profile, launch, scope, time};
use phasetime_gpu::{Gpu, Options};

use super::timers::{QueueTimer, features};
use super::{ALL, RENDER_TARGET, Rig, adapter, measured, wgpu};
use crate::support::{Op, Phase, assert_reported_at_exit, device, on_device};

/// The shortest dispatches of 2 and 4 units of work, each over the shortest of 1.
fn ratios(profile: &Profile) -> [f64; 2] {
    let shortest = |units| profile.query().key(units).stats().device.min.as_secs_f64();
    [2, 4].map(|units| shortest(units) / shortest(1))
}

#[test]
fn work_in_the_ratio_1_2_4_reads_so() {
    // Other processes can only lengthen a software device's dispatches. Among this many, some of
    // each kind run undisturbed even on a busy machine, so the shortest are compared.
    let (start, steps) = (Instant::now(), if COMPILED_IN { 400 } else { 1 });
    let work = |rig: &Rig| {
        for _ in 0..steps {
            rig.step(&[1, 2], &[4]);
            rig.timer.wait().unwrap();
        }
    };
    let Some(profile) = measured(ALL, Options::new(), work) else { return };
    let [two, four] = ratios(&profile);
    println!("1 : {two:.3} : {four:.3}");
    assert!((1.8..2.2).contains(&two) && (3.6..4.4).contains(&four));

    let device = device(&profile);
    assert_eq!((&*device.method, device.intervals, device.lost), ("timestamps", 3 * steps, 0));
    assert_eq!(device.busy, on_device(&profile, Op::Kernel).total);
    assert_eq!(device.busy + device.idle, device.span);
    assert!(device.span < start.elapsed());
    assert_eq!(profile.query().under(Phase::Backward).stats().device.calls, steps);
    assert_eq!(device.steps, steps);
}

#[test]
fn timestamps_that_are_resolved_late_arrive_without_a_wait_of_the_timers() {
    let Some(profile) = measured(ALL, Options::new().resolve_late(true).capacity(3 * 128), |rig| {
        for _ in 0..20 {
            rig.queue.submit(rig.encoded(&[0, 0]).finish());
            rig.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        }
        let arrived = || on_device(&phasetime::snapshot(), Op::Kernel).calls;
        let before = arrived();
        rig.timer.wait().unwrap();
        // A batch is resolved when the next encoder is finished, and read when the one after begins.
        assert!(!COMPILED_IN || (before, arrived()) == (36, 40), "{before} {}", arrived());
    }) else {
        return;
    };
    let device = device(&profile);
    assert_eq!((device.lost, device.busy), (0, on_device(&profile, Op::Kernel).total));
}

#[test]
fn a_pause_of_the_host_is_idle_time_of_the_next_phase_and_waits_are_its_own() {
    let mut between = Duration::ZERO;
    let pause = Duration::from_millis(30);
    let Some(profile) = measured(ALL, Options::new(), |rig| {
        let _step = phasetime::step();
        let encoders = [Phase::Forward, Phase::Backward].map(|at| time!(at, rig.encoded(&[0])));
        let [first, second] = encoders.map(|encoder| encoder.finish());
        let start = Instant::now();
        time!(Phase::Forward, rig.timer.submit([first]));
        scope!(Phase::Backward);
        rig.timer.wait().unwrap();
        std::thread::sleep(pause);
        rig.queue.submit(second);
        rig.timer.wait().unwrap();
        between = start.elapsed();
    }) else {
        return;
    };
    let idle =
        [Phase::Forward, Phase::Backward].map(|at| profile.query().under(at).stats().device.idle);
    assert!(idle[0].is_zero() && (pause..between).contains(&idle[1]), "{idle:?}");
    let hosts = Analysis::new(&profile).host_phases;
    let rows: Vec<_> =
        hosts.iter().map(|host| (host.submit.is_zero(), host.wait.is_zero())).collect();
    assert_eq!(rows, [(false, true), (true, false)]);
    assert_eq!([Gpu::Submit, Gpu::Wait].map(|section| profile.section(section).calls), [1, 2]);
}

#[test]
fn neighbours_share_a_timestamp_unless_other_work_comes_between() {
    let Some(profile) = measured(ALL, Options::new(), |rig| {
        let mut encoder = rig.encoder();
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for key in 0..3 {
            if key == 2 {
                rig.spin(&mut pass, 4);
            }
            pass.time(launch!(Op::Kernel, key = key), |pass| rig.spin(pass, 0));
        }
        drop(pass);
        for key in 3..6 {
            if key == 5 {
                rig.spin(&mut encoder.begin_compute_pass(&Default::default()), 4);
            }
            encoder
                .time(launch!(Op::Kernel, key = key), |raw| raw.clear_buffer(&rig.state, 4, None));
        }
        rig.timer.submit([encoder.finish()]);
    }) else {
        return;
    };
    let follows_gap = |key| !profile.query().key(key).stats().device.idle.is_zero();
    assert_eq!([1, 2, 4, 5].map(follows_gap), [false, true, false, true]);
}

#[test]
fn one_step_in_each_five_is_timed() {
    let Some(profile) = measured(ALL, Options::new().one_step_in(5), |rig| {
        while !phasetime::steps_ended().is_multiple_of(5) {
            phasetime::step().finish();
        }
        (0..40).for_each(|_| rig.step(&[0, 0], &[0]));
        assert_eq!(rig.dispatches(), 120);
    }) else {
        return;
    };
    let device = device(&profile);
    assert_eq!((device.steps, device.untimed_steps, device.intervals, device.lost), (8, 32, 24, 0));
}

#[test]
fn of_untimed_steps_only_the_gap_after_a_timed_one_is_idle_time() {
    let (gap, rest) = (Duration::from_millis(20), Duration::from_millis(50));
    let mut elapsed = Duration::ZERO;
    let Some(profile) = measured(ALL, Options::new().one_step_in(u64::MAX), |rig| {
        // Work outside steps is always timed, and no step but the first of the process is.
        phasetime::step().finish();
        let outside_steps = || rig.timer.submit([rig.encoded(&[0]).finish()]);
        let start = Instant::now();
        for pause in [gap, rest] {
            if pause == gap {
                outside_steps();
            }
            rig.timer.wait().unwrap();
            std::thread::sleep(pause);
            rig.step(&[0], &[0]);
        }
        outside_steps();
        rig.timer.wait().unwrap();
        elapsed = start.elapsed();
    }) else {
        return;
    };
    let device = device(&profile);
    assert_eq!(device.idle, profile.query().under(Phase::Forward).stats().device.idle);
    assert!((gap..elapsed - rest).contains(&device.idle), "{device:?}");
}

#[test]
fn warm_up_and_filters_hold_for_dispatches() {
    let Some(profile) = measured(ALL, Options::new(), |rig| {
        phasetime::configure(Config::new().skip(2));
        (0..5).for_each(|_| rig.step(&[0], &[0]));
        phasetime::configure(Config::new().filter("on,-kernel"));
        rig.step(&[0], &[0]);
    }) else {
        return;
    };
    assert_eq!(device(profile.warmup.as_ref().unwrap()).intervals, 4);
    assert_eq!((device(&profile).intervals, device(&profile).lost), (6, 0));
}

#[test]
fn threads_encode_at_once_and_submit_in_any_order() {
    let Some(profile) = measured(ALL, Options::new(), |rig| {
        let encoded = std::thread::scope(|threads| {
            let encoding = [(); 4].map(|()| threads.spawn(|| rig.encoded(&[0; 300]).finish()));
            encoding.map(|thread| thread.join().unwrap())
        });
        rig.timer.submit(encoded.into_iter().rev());
        assert_eq!(rig.dispatches(), 1_200);
    }) else {
        return;
    };
    let device = device(&profile);
    assert_eq!((device.intervals, device.lost), (1_200, 0));
    assert_eq!(device.busy, on_device(&profile, Op::Kernel).total);
}

#[test]
fn render_passes_are_timed_whole_or_in_parts() {
    let Some(profile) = measured(ALL, Options::new(), |rig| {
        let texture = rig.device.create_texture(&RENDER_TARGET);
        let view = &texture.create_view(&Default::default());
        let ops = wgpu::Operations::default();
        let target =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
        let descriptor =
            wgpu::RenderPassDescriptor { color_attachments: &[Some(target)], ..Default::default() };
        let mut encoder = rig.encoder();
        drop(encoder.time_render_pass(launch!(Op::Other), &descriptor));
        let mut pass = encoder.begin_render_pass(&descriptor);
        pass.time(launch!(Op::Kernel), |pass| pass.set_stencil_reference(1));
        drop(pass);
        rig.timer.submit([encoder.finish()]);
    }) else {
        return;
    };
    assert_eq!([Op::Other, Op::Kernel].map(|op| on_device(&profile, op).calls), [1, 1]);
}

#[test]
fn in_the_trace_work_starts_after_its_encoder_is_finished() {
    let pause = Duration::from_millis(50);
    let Some(profile) = measured(ALL, Options::new(), |rig| {
        phasetime::configure(Config::new().trace(true));
        let encoder = time!(Phase::Forward, rig.encoded(&[0]));
        std::thread::sleep(pause);
        rig.timer.submit([encoder.finish()]);
    }) else {
        return;
    };
    let events = &profile.trace.as_ref().unwrap().events;
    let dispatch = events.iter().find(|event| event.lane == Lane::Device(0)).unwrap();
    let encoded_ns = events[0].start_ns + events[0].duration_ns;
    assert!(Duration::from_nanos(dispatch.start_ns - encoded_ns) > pause / 2, "{events:?}");
}

#[test]
fn timers_that_exist_together_have_a_lane_each() {
    let Some(profile) = measured(ALL, Options::new().name("queue"), |rig| {
        let twin = QueueTimer::with_options(&rig.device, &rig.queue, Options::new().name("queue"));
        for timer in [&rig.timer, &twin] {
            let mut encoder = timer.create_command_encoder(&Default::default());
            rig.pass(&mut encoder, &[0]);
            timer.submit([encoder.finish()]);
            timer.wait().unwrap();
        }
    }) else {
        return;
    };
    let names: Vec<_> = profile.devices.iter().map(|device| &device.name).collect();
    assert_eq!(names, ["queue", "queue #2"]);
}

#[test]
fn features_are_asked_for_only_with_profiling_compiled_in() {
    let Some(adapter) = adapter(ALL) else { return };
    assert_eq!(features(adapter), if phasetime::COMPILED_IN { ALL } else { Default::default() });
}

fn assert_last_step_reaches_the_exit_report(options: Options) {
    let Some(adapter) = adapter(ALL) else { return };
    assert_reported_at_exit(6, || {
        let rig = Rig::new(adapter, ALL, options);
        (0..2).for_each(|_| rig.step(&[4, 4], &[4]));
        rig
    });
}

#[test]
fn the_last_step_reaches_the_exit_report() {
    assert_last_step_reaches_the_exit_report(Options::new());
}

#[test]
fn the_last_step_reaches_the_exit_report_when_it_is_resolved_late() {
    assert_last_step_reaches_the_exit_report(Options::new().resolve_late(true));
}
