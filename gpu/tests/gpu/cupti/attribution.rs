//! Which section, step, thread and window each piece of work belongs to.

use std::task::{Context, Poll, Waker};

use phasetime::report::analysis::Analysis;
use phasetime::report::model::{Lane, Source};
use phasetime::{Config, TimedExt, scope, snapshot, step, take, time};
use phasetime_gpu::Gpu;

use super::stand_in::{Buffer, copy, driver, driver_with, kernel, launched, memset, ran};
use super::{busy_idle_lost, device_work, traced};
use crate::support::{Op, Phase, device};

#[test]
fn kernels_copies_and_memsets_are_under_the_section_and_step_that_launched_them() {
    traced(|| {
        let mut records = Vec::new();
        for at in [1_000, 2_000] {
            let _step = step();
            time!(Phase::Forward, {
                let upload = driver("cuMemcpyHtoDAsync_v2");
                records.push(copy([1, 1, 3], 4_096, upload, at..at + 10));
                records.push(time!(Op::Kernel, key = 3, launched("gemm", at + 20..at + 120)));
            });
            scope!(Phase::Backward);
            records.push(memset(64, driver("cuMemsetD8Async"), at + 120..at + 125));
            records.push(kernel("_Z4reluPf", driver("cuLaunchKernelEx_ptsz"), at + 130..at + 150));
            records.push(copy([10, 3, 3], 8, driver("cuMemcpyPeerAsync"), at + 150..at + 151));
            records.push(copy([2, 3, 2], 8, driver("cuMemcpyDtoHAsync_v2"), at + 151..at + 153));
        }
        ran(records);
        let profile = snapshot();
        let expected = [
            "backward/memcpy between devices: 2, 2",
            "backward/memcpy to host: 2, 4",
            "backward/memset: 2, 10",
            "backward/relu(float*): 2, 40",
            "forward/kernel/gemm: 2, 200",
            "forward/memcpy to device (pageable): 2, 20",
        ];
        assert_eq!(device_work(&profile), expected);
        assert_eq!(busy_idle_lost(&profile), [276, 1_153 - 276, 0]);
        let stream = device(&profile);
        assert_eq!((&*stream.name, &*stream.method, stream.steps), ("cuda:0 stream 7", "cupti", 2));
        let bytes: Vec<_> = stream.families.iter().map(|it| it.timing.work.bytes).collect();
        assert_eq!(bytes, [0, 0, 2 * 4_096, 2 * 64, 2 * 8, 2 * 8]);
        assert_eq!(profile.threads.len(), 1, "the worker is no thread of the program");
    });
}

#[test]
fn each_replay_of_a_graph_is_under_its_own_section_and_a_capture_is_no_loss() {
    traced(|| {
        time!(Op::Other, [driver("cuLaunchKernel"), driver("cuLaunchKernel")]);
        let first = time!(Phase::Forward, driver("cuGraphLaunch"));
        let second = time!(Phase::Backward, driver("cuGraphLaunch"));
        ran([kernel("a", first, 10..20)]);
        let _ = snapshot();
        ran([kernel("b", first, 20..40), kernel("a", second, 40..50), kernel("b", second, 50..70)]);
        let profile = snapshot();
        let expected =
            ["backward/a: 1, 10", "backward/b: 1, 20", "forward/a: 1, 10", "forward/b: 1, 20"];
        assert_eq!(device_work(&profile), expected);
        assert_eq!(busy_idle_lost(&profile), [60, 0, 0]);
    });
}

#[test]
fn work_belongs_to_the_thread_that_launched_it_with_or_without_a_section() {
    traced(|| {
        scope!(Phase::Forward);
        let (parent, mut records) = (phasetime::context(), vec![launched("a", 10..20)]);
        let helper = std::thread::Builder::new().name("helper".into()).spawn(move || {
            let outside = launched("a", 20..22);
            let _attached = parent.attach();
            [outside, launched("a", 30..33)]
        });
        records.extend(helper.unwrap().join().unwrap());
        ran(records);
        let profile = snapshot();
        assert_eq!(device_work(&profile), ["a: 1, 2", "forward/a: 2, 13"]);
        let of_helper = profile.records.iter().filter(|record| {
            matches!(record.source, Source::Device(_))
                && profile.threads[record.thread].name == "helper"
        });
        assert_eq!(of_helper.map(|record| record.figures.total_ns).sum::<u64>(), 5_000);
    });
}

#[test]
fn a_take_gets_what_has_run_and_a_reset_discards_what_was_launched_before_it() {
    traced(|| {
        ran([launched("early", 10..20)]);
        assert_eq!(device_work(&snapshot()), ["early: 1, 10"]);
        let late = Buffer::open().write([launched("late", 20..50)]);
        assert_eq!(device_work(&take()), ["early: 1, 10"]);
        late.complete();
        assert_eq!(device_work(&take()), ["late: 1, 30"]);
        assert_eq!(device_work(&phasetime::since_reset()), ["early: 1, 10", "late: 1, 30"]);

        let [stale, lost] = [50..60, 0..0].map(|us| launched("stale", us));
        phasetime::reset();
        ran([stale, lost, launched("fresh", 100..110)]);
        assert_eq!(device_work(&snapshot()), ["fresh: 1, 10"]);
        assert_eq!(busy_idle_lost(&snapshot()), [10, 0, 0]);
    });
}

#[test]
fn work_that_was_launched_in_the_warm_up_goes_there_whenever_it_runs() {
    traced(|| {
        phasetime::configure(Config::new().skip(1));
        let in_step = |name, us| {
            let _step = step();
            time!(Phase::Forward, launched(name, us))
        };
        ran([in_step("cold", 10..90), in_step("warm", 90..100)]);
        let profile = phasetime::since_reset();
        assert_eq!(device_work(&profile), ["forward/warm: 1, 10"]);
        assert_eq!(device_work(profile.warmup.as_ref().unwrap()), ["forward/cold: 1, 80"]);
    });
}

#[test]
fn a_pause_or_a_filter_leaves_work_out_and_its_time_is_neither_idle_nor_lost() {
    traced(|| {
        phasetime::configure(Config::new().filter("-noise"));
        let mut records =
            vec![launched("a", 10..20), launched("noise", 20..60), launched("a", 60..70)];
        phasetime::set_enabled(false);
        records.push(launched("a", 70..170));
        phasetime::set_enabled(true);
        records.extend([launched("a", 170..180), launched("a", 185..195)]);
        // What was launched before a pause still counts if it ends during the pause.
        phasetime::set_enabled(false);
        ran(records);
        let profile = snapshot();
        assert_eq!(device_work(&profile), ["a: 4, 40"]);
        assert_eq!(busy_idle_lost(&profile), [40, 5, 0]);
    });
}

#[test]
fn the_time_in_the_driver_is_a_submit_or_a_wait_and_counts_once() {
    traced(|| {
        for function in ["cuMemAlloc_v2", "cuLaunchHostFunc", "cuGraphAddMemcpyNode"] {
            driver(function);
        }
        driver_with("cuGraphLaunch", || _ = driver("cuLaunchKernel"));
        driver("cuStreamSynchronize");
        driver("cuMemcpyDtoHAsync_v2");
        let calls = || [Gpu::Submit, Gpu::Wait].map(|section| snapshot().section(section).calls);
        assert_eq!(calls(), [1, 2]);

        phasetime::set_device_sync(|| {
            panic!("the driver must not be called from its own callback")
        });
        phasetime::configure(Config::new().sync(true));
        ran([launched("a", 10..20)]);
        assert_eq!((calls(), device_work(&snapshot())), ([1, 2], vec!["a: 1, 10".to_owned()]));
    });
}

#[test]
fn each_stream_is_a_lane_of_the_trace() {
    traced(|| {
        phasetime::configure(Config::new().trace(true));
        ran([launched("a", 10..20), launched("b", 10..40).on(1, 7), launched("a", 25..35)]);
        let profile = snapshot();
        let names: Vec<_> = Analysis::new(&profile).devices.into_iter().map(|it| it.name).collect();
        assert_eq!(names, ["cuda:0 stream 7", "cuda:1 stream 7"]);
        let events = &profile.trace.as_ref().unwrap().events;
        let first: Vec<_> = events.iter().filter(|event| event.lane == Lane::Device(0)).collect();
        assert_eq!((first[1].start_ns - first[0].start_ns, first[1].duration_ns), (15_000, 10_000));
    });
}

#[test]
fn steps_that_are_futures_keep_their_own_work_though_they_overlap_and_change_threads() {
    traced(|| {
        let request = |phase: Phase, mut us: u64| {
            let launch = std::future::poll_fn(move |_| {
                us += 10;
                ran([launched("a", us..us + 1 + phase as u64)]);
                if us % 100 < 20 { Poll::Pending } else { Poll::Ready(()) }
            });
            Box::pin(launch.timed(phase).as_step())
        };
        let mut requests = [request(Phase::Forward, 100), request(Phase::Backward, 200)];
        let mut poll_each = || {
            for request in &mut requests {
                let _ = request.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            }
        };
        poll_each();
        ran([launched("between", 300..305)]);
        std::thread::scope(|threads| _ = threads.spawn(poll_each));
        let profile = snapshot();
        assert_eq!(device_work(&profile), ["backward/a: 2, 4", "between: 1, 5", "forward/a: 2, 2"]);
        assert_eq!(device(&profile).busy_per_step.unwrap().as_micros(), (4 + 2) / 2);
    });
}
