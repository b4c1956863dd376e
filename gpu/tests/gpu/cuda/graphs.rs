//! Captured graphs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUgraphInstantiate_flags as Flags;
use cudarc::driver::sys::CUresult;
use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL as GLOBAL;
use cudarc::driver::sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as NOT_CAPTURING;
use phasetime::{launch, scope, step};
use phasetime_gpu::Options;

use super::{assert_spins, measured};
use crate::support::{Op, Phase, device, on_device};

pub const FLAGS: Flags = Flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;

#[test]
fn a_capture_survives_timers_with_results_to_read_on_any_stream() {
    let Some(profile) = measured(Options::new(), |rig| {
        let twin = rig.twin();
        [rig, &twin].into_iter().for_each(|rig| rig.timed_spin(1));
        rig.stream.context().synchronize().unwrap();

        rig.stream.begin_capture(GLOBAL).unwrap();
        for _ in 0..3 {
            // Each new step has a timer read its earlier events.
            step().finish();
            rig.timed_spin(1_000);
            twin.timed_spin(1);
        }
        drop(twin.timer);
        let graph = rig.stream.end_capture(FLAGS).unwrap().unwrap();
        rig.hold();
        for _ in 0..5 {
            rig.timer.time(launch!(Op::Kernel, key = 3_000), || graph.launch()).unwrap();
        }
        rig.timer.synchronize().unwrap();
    }) else {
        return;
    };
    assert_spins(&profile, 3_000, 5);
    assert_eq!(on_device(&profile, Op::Kernel).calls, 5 + 5);
    assert!(profile.devices.iter().all(|device| device.lost == 0));
}

#[test]
fn kernels_in_a_graph_are_timed_at_each_launch_though_many_are_under_way() {
    for (one_step_in, timed) in [(1, 12), (4, 3)] {
        let Some(profile) = measured(Options::new().one_step_in(one_step_in), |rig| {
            let kernels = || {
                let mut kernels = rig.timer.sequence();
                for us in [500, 2_000] {
                    kernels.time(launch!(Op::Kernel, key = us), || rig.spin(us));
                }
                rig.timed_spin(1_000);
            };
            let graph = rig.timer.capture(GLOBAL, FLAGS, kernels).unwrap().1.unwrap();
            graph.upload().unwrap();
            while !phasetime::steps_ended().is_multiple_of(4) {
                step().finish();
            }
            phasetime::reset();
            rig.hold();
            for _ in 0..12 {
                let _step = step();
                scope!(Phase::Forward);
                graph.launch().unwrap();
            }
            rig.timer.synchronize().unwrap();
        }) else {
            continue;
        };
        [500, 1_000, 2_000].into_iter().for_each(|us| assert_spins(&profile, us, timed));
        let device = device(&profile);
        println!("idle {:?}, timer cost {:?}", device.idle, device.timer_cost);
        assert_eq!((device.steps, device.lost, &*device.phases[0].name), (timed, 0, "forward"));
        assert!(!device.timer_cost.is_zero());
        assert_eq!(device.busy, on_device(&profile, Op::Kernel).total);
    }
}

#[test]
fn a_capture_that_panics_or_fails_leaves_the_stream_and_its_timer_working() {
    let Some(profile) = measured(Options::new(), |rig| {
        let panics = || {
            rig.timed_spin(500);
            rig.timer.time(launch!(Op::Other), || panic!("in a capture"))
        };
        let capture = || rig.timer.capture::<()>(GLOBAL, FLAGS, panics);
        assert!(catch_unwind(AssertUnwindSafe(capture)).is_err());
        assert_eq!(rig.stream.capture_status(), Ok(NOT_CAPTURING));

        let error = Err::<(), _>(DriverError(CUresult::CUDA_ERROR_INVALID_VALUE));
        assert!(
            rig.timer.capture(GLOBAL, FLAGS, || rig.stream.context().record_err(error)).is_err()
        );
        assert_eq!(rig.stream.capture_status(), Ok(NOT_CAPTURING));

        rig.hold();
        rig.timed_spin(1_000);
        rig.timer.synchronize().unwrap();
    }) else {
        return;
    };
    assert_spins(&profile, 1_000, 1);
    assert_eq!((device(&profile).intervals, device(&profile).lost), (1, 0));
}
