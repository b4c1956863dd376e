//! Devices with some timestamp features, or none.

use phasetime::{launch, time};
use phasetime_gpu::{Gpu, Options};

use super::wgpu::Features;
use super::{ENCODERS, PASSES, Rig, measured};
use crate::support::{Op, Phase, device, on_device};

#[test]
fn without_timestamps_inside_passes_a_pass_is_one_interval() {
    for (features, copies) in [(PASSES, 0), (ENCODERS, 1)] {
        let Some(profile) = measured(features, Options::new(), |rig| {
            let mut encoder = rig.encoded(&[0, 0, 0]);
            rig.spin(&mut encoder.time_compute_pass(launch!(Op::Kernel), &Default::default()), 0);
            encoder.time(launch!(Op::Other), |encoder| encoder.clear_buffer(&rig.state, 4, None));
            rig.timer.submit([encoder.finish()]);
            assert_eq!(rig.dispatches(), 4);
        }) else {
            continue;
        };
        assert_eq!(on_device(&profile, Gpu::Work).calls, 1);
        assert_eq!([Op::Kernel, Op::Other].map(|op| on_device(&profile, op).calls), [1, copies]);
        let device = device(&profile);
        assert_eq!((&*device.method, device.lost), ("pass timestamps", 1 - copies));
    }
}

#[test]
fn without_timestamps_each_phase_is_drained_and_the_report_says_so() {
    let Some(profile) = measured(Features::empty(), Options::new(), |rig| {
        (0..20).for_each(|_| rig.step(&[0], &[4; 4]));
        assert_eq!(rig.dispatches(), 100);
    }) else {
        return;
    };
    let [forward, backward] = [Phase::Forward, Phase::Backward]
        .map(|phase| profile.query().section(Gpu::Work).under(phase).stats().device);
    assert_eq!((forward.calls, backward.calls, device(&profile).lost), (20, 20, 0));
    assert!(backward.min > 2 * forward.min, "{forward:?} {backward:?}");
    assert!(profile.to_string().contains("has no timestamps"), "{profile}");
}

#[test]
fn draining_runs_nothing_early_and_splits_no_debug_group() {
    let Some(profile) = measured(Features::empty(), Options::new(), |rig| {
        let mut encoder = rig.encoder();
        time!(Phase::Forward, rig.pass(&mut encoder, &[0]));
        time!(Phase::Backward, rig.pass(&mut encoder, &[0]));
        encoder.push_debug_group("spans a change of phase");
        time!(Phase::Forward, rig.pass(&mut encoder, &[0]));
        encoder.pop_debug_group();
        // This takes effect before all of the next submission.
        rig.queue.write_buffer(&rig.state, 0, &100_u32.to_le_bytes());
        rig.timer.submit([encoder.finish()]);
        assert_eq!(rig.dispatches(), 103);
    }) else {
        return;
    };
    assert_eq!(device(&profile).intervals, 2);
}

#[test]
fn phases_that_bypass_the_timer_cannot_be_drained() {
    let work = |rig: &Rig| {
        let mut encoder = time!(Phase::Forward, rig.encoded(&[0]));
        time!(Phase::Backward, rig.pass(&mut encoder, &[0]));
        rig.queue.submit(encoder.finish());
        assert_eq!(rig.dispatches(), 2);
    };
    let Some(profile) = measured(Features::empty(), Options::new(), work) else { return };
    assert_eq!((device(&profile).intervals, device(&profile).lost), (0, 2));
}
