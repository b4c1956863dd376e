//! The real CUPTI, with no launch wrapped. Each test has a process of its own.

use std::time::Duration;

use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL as GLOBAL;
use cudarc::driver::{LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use phasetime::report::analysis::Analysis;
use phasetime::{COMPILED_IN, Profile, launch, scope, snapshot, step, time};
use phasetime_gpu::{Gpu, Options};

use super::graphs::FLAGS;
use super::{Rig, context};
use crate::support::{Op, Phase, assert_passes, child, device, is_child, on_device, report_of};

const LENGTHS_US: [u64; 4] = [10, 100, 1_000, 10_000];

fn started() -> Rig {
    phasetime::set_enabled(true);
    phasetime_gpu::cupti::start().unwrap();
    let rig = Rig::new(context().unwrap().new_stream().unwrap(), Options::new());
    phasetime::reset();
    rig
}

fn traced(test: impl FnOnce(&Rig)) {
    if is_child() {
        test(&started());
    } else if COMPILED_IN && context().is_some() {
        print!("{}", assert_passes(&mut child()));
    }
}

/// Spins in a section whose key is the length.
fn spin(rig: &Rig, us: u64) {
    time!(Op::Kernel, key = us, rig.spin(us));
}

/// Checks that so many spins ran under the section of this length, and read within 1% plus 1 us.
fn assert_spins(case: &str, profile: &Profile, us: u64, calls: u64) {
    let is_its = |path: usize| {
        let parent = profile.paths[path].parent.map(|parent| &profile.paths[parent]);
        profile.sections[profile.paths[path].section].label == "spin"
            && parent.is_some_and(|parent| parent.key == Some(us.into()))
    };
    let mut spins = phasetime::report::model::Figures::default();
    profile.records.iter().filter(|it| is_its(it.path)).for_each(|it| spins.merge(&it.figures));
    assert_eq!(spins.calls, calls, "{case}, {us} us");
    let longer_ns = (spins.total_ns / calls) as i64 - us as i64 * 1_000;
    eprintln!("{case}: {us} us reads {longer_ns} ns longer");
    assert!(longer_ns.unsigned_abs() <= us * 10 + 1_000, "{case}, {us} us");
    assert!(profile.devices.iter().all(|device| device.lost == 0));
}

#[test]
fn spins_read_within_one_percent_plus_a_microsecond_on_busy_and_idle_streams() {
    traced(|rig| {
        for case in ["busy", "idle"] {
            for us in LENGTHS_US.repeat(20) {
                spin(rig, us);
                if case == "idle" {
                    rig.stream.synchronize().unwrap();
                    std::thread::sleep(Duration::from_millis(1));
                }
            }
            rig.stream.synchronize().unwrap();
            let profile = phasetime::take();
            LENGTHS_US.into_iter().for_each(|us| assert_spins(case, &profile, us, 20));
            assert_eq!(device(&profile).idle >= Duration::from_millis(79), case == "idle");
        }
    });
}

#[test]
fn threads_may_have_their_own_streams_or_share_one() {
    traced(|rig| {
        for (case, streams) in [("own streams", 4), ("per-thread stream", 4), ("one stream", 1)] {
            let stream = || match case {
                "own streams" => rig.stream.context().new_stream().unwrap(),
                "per-thread stream" => rig.stream.context().per_thread_stream(),
                _ => rig.stream.clone(),
            };
            let rigs = LENGTHS_US.map(|us| (us, Rig::new(stream(), Options::new())));
            phasetime::reset();
            std::thread::scope(|threads| {
                for (us, rig) in &rigs {
                    threads.spawn(|| {
                        (0..1_000 / us.isqrt()).for_each(|_| spin(rig, *us));
                        rig.stream.synchronize().unwrap();
                    });
                }
            });
            let profile = snapshot();
            LENGTHS_US
                .into_iter()
                .for_each(|us| assert_spins(case, &profile, us, 1_000 / us.isqrt()));
            let busy: Duration = Analysis::new(&profile).devices.iter().map(|it| it.busy).sum();
            assert_eq!(
                (profile.devices.len(), busy),
                (streams, profile.query().stats().device.total)
            );
        }
    });
}

#[test]
fn kernels_in_a_graph_are_under_the_section_of_each_replay() {
    traced(|rig| {
        for us in LENGTHS_US {
            rig.spin(1);
            rig.stream.begin_capture(GLOBAL).unwrap();
            (0..3).for_each(|_| rig.spin(us));
            // This flushes CUPTI, which must not spoil the capture.
            let _ = snapshot();
            let graph = rig.stream.end_capture(FLAGS).unwrap().unwrap();
            for _ in 0..10 {
                let _step = step();
                time!(Op::Kernel, key = us, graph.launch().unwrap());
            }
            rig.stream.synchronize().unwrap();
            assert_spins("graph", &snapshot(), us, 30);
        }
    });
}

#[test]
fn a_late_start_sees_the_streams_and_graphs_that_were_made_before_it() {
    if !is_child() {
        return traced(|_| ());
    }
    let rig = Rig::new(context().unwrap().new_stream().unwrap(), Options::new());
    let graph = rig.timer.capture(GLOBAL, FLAGS, || rig.timed_spin(100)).unwrap().1.unwrap();
    graph.launch().unwrap();
    let _started = started();
    time!(Op::Kernel, key = 100, graph.launch().unwrap());
    spin(&rig, 1_000);
    rig.timer.synchronize().unwrap();
    let profile = snapshot();
    assert_spins("late start", &profile, 1_000, 1);
    assert_eq!(device(&profile).intervals, 2);
}

#[test]
fn none_is_lost_when_threads_launch_without_ever_waiting() {
    traced(|rig| {
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| (0..100_000).for_each(|_| spin(rig, 2)));
            }
        });
        rig.stream.synchronize().unwrap();
        let profile = snapshot();
        let stream = device(&profile);
        assert_eq!((stream.intervals, stream.lost), (400_000, 0));
        assert_eq!(stream.busy, profile.query().stats().device.total);
    });
}

#[test]
fn none_is_lost_while_a_long_kernel_keeps_the_later_records_back() {
    traced(|rig| {
        let (other, mut bytes) = (rig.twin(), rig.stream.alloc_zeros::<u8>(64).unwrap());
        phasetime::reset();
        spin(&other, 2_000_000);
        (0..150_000).for_each(|_| rig.stream.memset_zeros(&mut bytes).unwrap());
        rig.stream.context().synchronize().unwrap();
        let profile = snapshot();
        assert_spins("beside memsets", &profile, 2_000_000, 1);
        assert_eq!(profile.query().stats().device.calls, 150_001);
    });
}

#[test]
fn copies_and_memsets_have_their_bytes() {
    traced(|rig| {
        scope!(Phase::Forward);
        let mut there = rig.stream.clone_htod(&vec![1_u8; 3 << 20]).unwrap();
        let twin = rig.stream.clone_dtod(&there).unwrap();
        rig.stream.memset_zeros(&mut there).unwrap();
        rig.stream.clone_dtoh(&twin).unwrap();
        rig.stream.synchronize().unwrap();
        let stream = device(&snapshot());
        let mut work: Vec<_> =
            stream.families.iter().map(|it| (&*it.name, it.timing.work.bytes)).collect();
        work.sort();
        let names = [
            "memcpy on device",
            "memcpy to device (pageable)",
            "memcpy to host (pageable)",
            "memset",
        ];
        assert_eq!((work, stream.lost), (names.map(|name| (name, 3 << 20)).to_vec(), 0));
    });
}

#[test]
fn work_that_a_stream_timer_wraps_counts_once_and_keeps_its_name() {
    traced(|rig| {
        let whole = rig.timer.start(launch!(Op::Other));
        rig.timer.time(launch!(Op::Kernel, flops = 7), || [100, 100].map(|us| rig.spin(us)));
        rig.spin(100);
        let graph = rig.timer.capture(GLOBAL, FLAGS, || rig.timed_spin(100)).unwrap().1.unwrap();
        graph.launch().unwrap();
        whole.finish();
        rig.timer.synchronize().unwrap();
        let profile = snapshot();
        let (stream, wrapped) = (device(&profile), on_device(&profile, Op::Kernel));
        assert_eq!(
            (stream.intervals, stream.lost, wrapped.calls, wrapped.work.flops),
            (4, 0, 2, 7)
        );
        assert_eq!([Gpu::Submit, Gpu::Wait].map(|section| profile.section(section).calls), [5, 1]);
    });
}

#[test]
fn the_last_kernels_reach_the_report_at_exit_and_on_a_signal() {
    if is_child() {
        let rig = started();
        (0..3).for_each(|_| rig.spin(50_000));
        match std::env::var("TEST_ENDING").unwrap().as_str() {
            "exit" => std::process::exit(0),
            "abort" => {
                rig.stream.synchronize().unwrap();
                rig.spin(500_000);
                std::process::abort();
            }
            _ => return,
        }
    }
    for (ending, lost) in [("return", 0), ("exit", 0), ("abort", 1)] {
        if COMPILED_IN && context().is_some() {
            let (output, report) = report_of(child().env("TEST_ENDING", ending));
            let stream = &report.unwrap()["devices"][0];
            let figures = ["intervals", "lost"].map(|name| stream[name].as_u64().unwrap_or(0));
            assert_eq!(
                (figures, output.status.success()),
                ([3, lost], lost == 0),
                "{ending}: {output:?}"
            );
        }
    }
}

#[test]
fn a_launch_that_the_driver_rejects_holds_up_no_other() {
    traced(|rig| {
        spin(rig, 100);
        let grid =
            LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1 << 20, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: the kernel takes one `u64`, and touches no memory.
        assert!(unsafe { rig.stream.launch_builder(&rig.spin).arg(&0_u64).launch(grid) }.is_err());
        spin(rig, 100);
        rig.stream.synchronize().unwrap();
        assert_spins("beside a rejected launch", &snapshot(), 100, 2);
    });
}

/// CUPTI cannot read times from a context that has crashed, so it varies how many it has.
#[test]
fn the_work_before_a_kernel_that_crashes_is_either_timed_or_counted_as_lost() {
    if is_child() {
        let rig = started();
        let source =
            ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry crash() { trap; }";
        let module = rig.stream.context().load_module(Ptx::from_src(source)).unwrap();
        let crash = module.load_function("crash").unwrap();
        (0..3).for_each(|_| rig.spin(100));
        // SAFETY: the kernel takes no argument, and only stops its context.
        unsafe { rig.stream.launch_builder(&crash).launch(LaunchConfig::for_num_elems(1)) }
            .unwrap();
        assert!(rig.stream.synchronize().is_err());
        std::process::exit(0);
    }
    if COMPILED_IN && context().is_some() {
        let (output, report) = report_of(&mut child());
        let stream = &report.unwrap()["devices"][0];
        let figures = ["intervals", "lost"].map(|name| stream[name].as_u64().unwrap_or(0));
        assert_eq!((figures[0] + figures[1], output.status.code()), (4, Some(0)), "{output:?}");
    }
}
