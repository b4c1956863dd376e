//! Programs with a planted cause, on an injected clock. The first finding must name it.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use phasetime::report::analysis::{Analysis, Finding, FindingKind as Kind};
use phasetime::{Clock, Config, scope, snapshot, step, time};

use super::stand_in::{Record, copy, driver_with, kernel, ran};
use super::traced;
use crate::support::Phase;

static NOW_US: AtomicU64 = AtomicU64::new(1);
const LAUNCH_US: u64 = 5;

fn work(us: u64) {
    NOW_US.fetch_add(us, SeqCst);
}

fn work_until(us: u64) {
    NOW_US.fetch_max(us, SeqCst);
}

/// A stream that runs its kernels one after another. A launch waits while its queue is full.
#[derive(Default)]
struct Stream {
    ends_us: Vec<u64>,
    records: Vec<Record>,
}

impl Stream {
    const QUEUE: usize = 16;

    fn launch(&mut self, name: &str, us: u64) {
        let has_room_at = self.ends_us.iter().rev().nth(Self::QUEUE).copied().unwrap_or(0);
        let call = driver_with("cuLaunchKernel", || {
            work_until(has_room_at);
            work(LAUNCH_US);
        });
        let start = NOW_US.load(SeqCst).max(self.ends_us.last().copied().unwrap_or(0));
        self.ends_us.push(start + us);
        self.records.push(kernel(name, call, start..start + us));
    }

    fn synchronize(&self) {
        driver_with("cuStreamSynchronize", || work_until(*self.ends_us.last().unwrap()));
    }

    /// Five kernels forward and ten backward. None has half of the time, which is `unit` times 30.
    fn train(&mut self, unit: u64) {
        time!(Phase::Forward, (0..5).for_each(|_| self.launch("gemm", 2 * unit)));
        scope!(Phase::Backward);
        for _ in 0..5 {
            self.launch("gemm_t", unit * 5 / 2);
            self.launch("add", unit * 3 / 2);
        }
    }
}

/// The findings on 40 steps, but for that on a debug build.
fn findings(mut one_step: impl FnMut(&mut Stream)) -> Vec<Finding> {
    phasetime::configure(Config::new().clock(Clock::Custom(|| NOW_US.load(SeqCst) * 1_000)));
    let mut stream = Stream::default();
    for _ in 0..40 {
        let _step = step();
        one_step(&mut stream);
        ran(stream.records.drain(..));
    }
    let mut findings = Analysis::new(&snapshot()).findings;
    findings.retain(|finding| finding.kind != Kind::DebugBuild);
    findings
}

fn kinds(findings: &[Finding]) -> Vec<Kind> {
    findings.iter().map(|finding| finding.kind).collect()
}

const PACE: &str = "cuda:0 stream 7 sets the pace, and backward launches 66.7% of its work.";

#[test]
fn a_busy_device_is_the_cause_whether_the_host_waits_for_it_or_for_room_in_its_queue() {
    traced(|| {
        for synchronizes in [true, false] {
            let found = findings(|stream| {
                stream.train(100);
                if synchronizes {
                    stream.synchronize();
                }
            });
            assert_eq!((kinds(&found), &*found[0].message), (vec![Kind::DeviceBound], PACE));
            let costliest = "gemm_t (41.7%), gemm (33.3%), add (25.0%).";
            assert!(found[0].evidence.ends_with(costliest), "{found:?}");
        }
    });
}

#[test]
fn host_work_that_a_busy_device_hides_is_not_the_first_finding() {
    traced(|| {
        let found = findings(|stream| {
            stream.train(100);
            time!("prefetch", work(2_500));
            stream.synchronize();
        });
        assert_eq!(found[0].message, PACE);
    });
}

#[test]
fn one_long_kernel_is_named_by_itself() {
    traced(|| {
        let found = findings(|stream| {
            stream.train(10);
            stream.launch("_Z6reduceIfEvPT_", 5_000);
            stream.synchronize();
        });
        assert!(found[0].message.starts_with("reduce<float>(float*) (dev) takes 9"), "{found:?}");
    });
}

#[test]
fn tiny_kernels_are_launch_bound() {
    traced(|| {
        let found = findings(|stream| {
            stream.train(1);
            stream.synchronize();
        });
        assert_eq!(found[0].kind, Kind::LaunchBound, "{found:?}");
    });
}

#[test]
fn a_slow_loader_is_the_cause_though_the_kernels_are_short() {
    traced(|| {
        let found = findings(|stream| {
            time!("load", work(10_000));
            stream.train(10);
            stream.synchronize();
        });
        assert!(found[0].message.starts_with("load takes 9"), "{found:?}");
        assert_eq!(kinds(&found), [Kind::Dominant, Kind::DeviceIdle]);
    });
}

#[test]
fn a_second_stream_that_is_seldom_used_is_no_finding() {
    traced(|| {
        let mut side = Stream::default();
        let found = findings(|stream| {
            stream.train(100);
            if phasetime::steps_ended().is_multiple_of(10) {
                (0..30).for_each(|_| side.launch("checksum", 20));
                stream.records.extend(side.records.drain(..).map(|record| record.on(0, 8)));
            }
            stream.synchronize();
        });
        assert_eq!((kinds(&found), &*found[0].message), (vec![Kind::DeviceBound], PACE));
        let streams = Analysis::new(&snapshot()).devices;
        assert_eq!(streams[1].busy_per_step.unwrap().as_micros(), 4 * 30 * 20 / 40);
    });
}

#[test]
fn a_pause_before_many_calls_of_one_short_kernel_is_not_a_cost_of_launching() {
    traced(|| {
        let found = findings(|stream| {
            time!("load", work(2_000));
            time!(Phase::Forward, (0..100).for_each(|_| stream.launch("gemm", 20)));
            stream.synchronize();
            time!("log", work(1_000));
        });
        assert_eq!(found[0].kind, Kind::DeviceIdle, "{found:?}");
    });
}

#[test]
fn a_small_copy_after_each_tiny_kernel_is_blamed_on_waiting_so_often() {
    traced(|| {
        let found = findings(|stream| {
            scope!(Phase::Forward);
            for _ in 0..20 {
                stream.launch("add", 1);
                let call = driver_with("cuMemcpyDtoHAsync_v2", || work(10));
                let end = NOW_US.load(SeqCst);
                stream.records.push(copy([2, 3, 1], 4, call, end - 2..end));
            }
        });
        assert_eq!(found[0].kind, Kind::LaunchBound, "{found:?}");
        assert!(found[0].evidence.contains("The host waits for it 800 times"), "{found:?}");
    });
}

#[test]
fn a_graph_of_tiny_kernels_is_launch_bound_whether_the_host_waits_or_is_slow_to_launch_it() {
    traced(|| {
        for (launch_us, apart_us) in [(LAUNCH_US, 3), (400, 1)] {
            phasetime::reset();
            let found = findings(|stream| {
                scope!(Phase::Forward);
                let graph = driver_with("cuGraphLaunch", || work(launch_us));
                let starts = (0..200).map(|at| NOW_US.load(SeqCst) + at * apart_us);
                stream.records.extend(starts.map(|us| kernel("add", graph, us..us + 1)));
                driver_with("cuStreamSynchronize", || work(200 * apart_us));
            });
            assert_eq!(found[0].kind, Kind::LaunchBound, "{found:?}");
            assert!(found[0].evidence.ends_with("Fuse or batch small kernels."), "{found:?}");
        }
    });
}

#[test]
fn copies_are_named_whether_one_or_two_take_most_of_a_step() {
    traced(|| {
        let one = "memcpy to device (pageable) (dev) takes 83.0% of a step.";
        let two =
            "cuda:0 stream 7 sets the pace, and memcpy to device (pageable) is 46.9% of its work.";
        for (back_us, first) in [(10, one), (2_800, two)] {
            phasetime::reset();
            let found = findings(|stream| {
                stream.train(20);
                for (kinds, us) in [([1, 1, 3], 3_000), ([2, 3, 1], back_us)] {
                    let start = NOW_US.load(SeqCst).max(*stream.ends_us.last().unwrap());
                    let call = driver_with("cuMemcpyHtoDAsync_v2", || work_until(start + us));
                    stream.records.push(copy(kinds, 1 << 20, call, start..start + us));
                }
            });
            assert_eq!((&*found[0].message, found[1].kind), (first, Kind::Bottleneck));
        }
    });
}

#[test]
fn a_device_may_rest_while_the_program_pauses_on_purpose() {
    #[phasetime::profile_sections]
    enum Pause {
        #[section(category = "idle")]
        NextFrame,
    }
    traced(|| {
        let found = findings(|stream| {
            stream.train(100);
            stream.synchronize();
            time!(Pause::NextFrame, work(13_000));
        });
        assert_eq!(kinds(&found), [Kind::DeviceBound], "{found:?}");
    });
}

#[test]
fn a_program_with_no_section_or_step_is_told_its_cause() {
    traced(|| {
        phasetime::configure(Config::new().clock(Clock::Custom(|| NOW_US.load(SeqCst) * 1_000)));
        for (us, kind) in [(500, Kind::DeviceBound), (1, Kind::LaunchBound)] {
            phasetime::reset();
            let mut stream = Stream::default();
            for _ in 0..40 {
                ["a", "b", "c"].repeat(5).into_iter().for_each(|name| stream.launch(name, us));
                stream.synchronize();
                ran(stream.records.drain(..));
            }
            let found = Analysis::new(&snapshot()).findings;
            let first = found.iter().find(|finding| finding.kind != Kind::DebugBuild);
            assert_eq!(first.map(|finding| finding.kind), Some(kind), "{found:?}");
        }
    });
}
