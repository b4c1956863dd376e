//! Launches that cannot be measured are counted, and still run.

use phasetime::launch;
use phasetime_gpu::Options;

use super::{ALL, Rig, both_readbacks, measured, wgpu};
use crate::support::{Op, device};

/// Checks how many intervals are measured and how many are lost, with room for one batch at a time.
fn assert_counts(expected: (u64, u64), work: impl Fn(&Rig)) {
    for options in both_readbacks() {
        let Some(profile) = measured(ALL, options.clone().capacity(128), &work) else { continue };
        let device = device(&profile);
        assert_eq!((device.intervals, device.lost), expected, "{options:?}");
    }
}

#[test]
fn overflow_is_skipped_and_counted_and_is_not_idle_time() {
    let Some(profile) = measured(ALL, Options::new().capacity(128), |rig| {
        for _ in 0..3 {
            rig.timer.submit([rig.encoded(&[0; 200]).finish()]);
            rig.timer.wait().unwrap();
        }
        assert_eq!(rig.dispatches(), 600);
    }) else {
        return;
    };
    // A batch holds 126 neighbours, less the first time for the 10 timestamps that probe the cost.
    let device = device(&profile);
    assert_eq!((device.intervals, device.lost), (3 * 126 - 10, 3 * 74 + 10));
    assert!(device.idle.is_zero(), "{device:?}");
}

#[test]
fn work_that_is_never_submitted_is_lost_and_frees_its_queries() {
    assert_counts((7, 5), |rig| {
        drop(rig.encoded(&[0; 2]));
        drop(rig.encoded(&[0; 3]).finish());
        rig.timer.submit([rig.encoded(&[0; 7]).finish()]);
        assert_eq!(rig.dispatches(), 7);
    });
}

#[test]
fn a_rejected_submission_is_lost_and_no_old_timestamps_stand_in_for_it() {
    assert_counts((5, 3), |rig| {
        rig.timer.submit([rig.encoded(&[0; 5]).finish()]);
        rig.timer.wait().unwrap();
        let errors = rig.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let mut encoder = rig.encoded(&[0; 3]);
        encoder.clear_buffer(&rig.state, 1 << 20, Some(4));
        rig.timer.submit([encoder.finish()]);
        assert!(pollster::block_on(errors.pop()).is_some());
        assert_eq!(rig.dispatches(), 5);
    });
}

#[test]
fn a_destroyed_device_fails_the_map() {
    assert_counts((0, 3), |rig| {
        let commands = rig.encoded(&[0; 3]).finish();
        rig.device.destroy();
        rig.timer.submit([commands]);
    });
}

#[test]
fn a_pass_keeps_timestamp_writes_of_its_own() {
    assert_counts((0, 1), |rig| {
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 1 };
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: &rig.device.create_query_set(&descriptor),
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: None,
        });
        let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
        let mut encoder = rig.encoder();
        rig.spin(&mut encoder.time_compute_pass(launch!(Op::Kernel), &descriptor), 0);
        rig.timer.submit([encoder.finish()]);
        assert_eq!(rig.dispatches(), 1);
    });
}
