//! The analysis of intervals, on known answers. These need no device.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use phasetime::report::analysis::{Analysis, FindingKind, Measure};
use phasetime::report::model::Lane;
use phasetime::{Config, Launch, Timeline, launch, step, time};

use crate::support::{Op, Phase, assert_reported_at_exit, device, on_device, recorded};

fn queue() -> Timeline {
    Timeline::new("queue", "timestamps", Duration::from_micros(2))
}

fn ns(ns: u64) -> Duration {
    Duration::from_nanos(ns)
}

/// A kernel launched in a step of its own.
fn in_step(phase: Phase) -> Launch {
    let _step = step();
    time!(phase, launch!(Op::Kernel))
}

#[test]
fn busy_time_is_the_union_of_intervals_in_any_order() {
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let random = |_| {
            let start = rng.u64(..500);
            start..start + rng.u64(1..40)
        };
        let intervals: Vec<_> = (0..30).map(random).collect();
        let launches = || intervals.iter().map(|ran| (launch!(Op::Kernel), ran.clone()));
        let Some(profile) = recorded(|| queue().record(launches())) else { return };

        let busy: Vec<_> =
            (0..540).filter(|at| intervals.iter().any(|ran| ran.contains(at))).collect();
        let device = device(&profile);
        assert_eq!(device.busy, ns(busy.len() as u64), "seed {seed}");
        assert_eq!(device.span, ns(busy[busy.len() - 1] + 1 - busy[0]), "seed {seed}");
        assert_eq!(device.busy + device.idle, device.span);
        let summed = intervals.iter().map(|ran| ran.end - ran.start).sum();
        assert_eq!(on_device(&profile, Op::Kernel).total, ns(summed));
    }
}

#[test]
fn late_intervals_go_to_their_phase_and_idle_time_to_the_one_after_the_gap() {
    let Some(profile) = recorded(|| {
        let launches = [Phase::Forward, Phase::Backward, Phase::Forward].map(in_step);
        let mut queue = queue();
        time!(Op::Other, {
            queue.record([(launches[0], 100..200), (launches[1], 230..300)]);
            queue.record([(launches[2], 305..325)]);
        });
    }) else {
        return;
    };
    let device = device(&profile);
    let phases: Vec<_> =
        device.phases.iter().map(|at| (&*at.name, at.timing.total, at.timing.idle)).collect();
    assert_eq!(phases, [("forward", ns(120), ns(5)), ("backward", ns(70), ns(30))]);
    assert_eq!((device.steps, device.busy_per_step), (3, Some(ns(63))));
    let tree = Analysis::new(&profile).tree;
    let kernels = tree.nodes.iter().filter(|node| node.measure == Measure::Device);
    assert_eq!(kernels.map(|node| node.share_of_parent).collect::<Vec<_>>(), [None, None]);
}

#[test]
fn work_launched_in_warm_up_stays_there_however_late_it_arrives() {
    let Some(profile) = recorded(|| {
        phasetime::configure(Config::new().skip(2));
        let launches = [Phase::Forward; 4].map(in_step);
        queue().record(launches.into_iter().zip([0..900, 910..990, 5_000..5_010, 5_015..5_025]));
    }) else {
        return;
    };
    let (run, warmup) = (device(&profile), device(profile.warmup.as_ref().unwrap()));
    assert_eq!((warmup.steps, warmup.busy, warmup.idle), (2, ns(980), ns(10)));
    assert_eq!((run.steps, run.busy, run.idle), (2, ns(20), ns(5)));
}

#[test]
fn a_reset_discards_work_that_is_under_way_and_a_take_does_not() {
    let Some(profile) = recorded(|| {
        let (mut queue, before_reset) = (queue(), launch!(Op::Other));
        phasetime::reset();
        let before_take = launch!(Op::Kernel);
        assert!(phasetime::take().devices.is_empty());
        queue.record([(before_reset, 0..50), (before_take, 70..80)]);
        let window = on_device(&phasetime::take(), Op::Kernel);
        assert_eq!(window.calls, u64::from(phasetime::COMPILED_IN));
    }) else {
        return;
    };
    let device = device(&profile);
    assert_eq!((device.intervals, device.busy, device.idle), (1, ns(10), ns(0)));
}

#[test]
fn reversed_intervals_are_lost_and_the_report_says_so() {
    let Some(profile) = recorded(|| {
        let (mut queue, [start, end]) = (queue(), [10, 30]);
        queue.record([(launch!(Op::Kernel), start..end), (launch!(Op::Kernel), end..start)]);
        queue.lose(2);
    }) else {
        return;
    };
    assert_eq!((device(&profile).busy, device(&profile).lost), (ns(20), 3));
    assert!(profile.to_string().contains("queue lost 3 intervals"), "{profile}");
}

#[test]
fn untimed_steps_are_not_idle_time_and_count_towards_the_share_of_wall_time() {
    let Some(mut profile) = recorded(|| {
        let mut queue = queue();
        queue.record([(launch!(Op::Other), 0..100)]);
        for start in [100, 1_100] {
            queue.record([(in_step(Phase::Forward), start..start + 50)]);
            let untimed = [Phase::Backward; 4].map(in_step);
            queue.idle_until(untimed[0], start + 200);
            untimed.into_iter().for_each(|launch| queue.skip_step(launch));
        }
    }) else {
        return;
    };
    profile.wall_ns = 2_400;
    let device = device(&profile);
    assert_eq!((device.steps, device.untimed_steps), (2, 8));
    assert_eq!((device.busy, device.idle), (ns(200), ns(300)));
    assert_eq!(profile.query().under(Phase::Backward).stats().device.idle, ns(300));
    assert_eq!(device.busy_per_step, Some(ns(50)));
    assert!((device.share_of_wall - 600.0 / 2_400.0).abs() < 1e-9, "{device:?}");
    assert!(profile.to_string().contains("timed in 2 of 10 steps"), "{profile}");
}

#[test]
fn a_replayed_launch_belongs_to_the_phase_and_step_of_the_replay() {
    let Some(profile) = recorded(|| {
        let captured = time!(Phase::Forward, launch!(Op::Kernel, key = 7, flops = 100));
        phasetime::reset();
        let replay = |start: u64| {
            let _step = step();
            (time!(Phase::Backward, captured.again()), start..start + 10)
        };
        queue().record([0, 10].map(replay));
        phasetime::configure(Config::new().filter("on,-kernel"));
        assert!(!captured.again().is_recorded());
    }) else {
        return;
    };
    let replays = profile.query().under(Phase::Backward).key(7).stats().device;
    assert_eq!((replays.calls, replays.work.flops, device(&profile).steps), (2, 200, 2));
}

#[test]
fn short_kernels_with_long_gaps_are_launch_bound_and_near_the_timers_cost() {
    for (length, is_short) in [(5_000, true), (95_000, false)] {
        let kernel = |at: u64| (launch!(Op::Kernel), at * 100_000..at * 100_000 + length);
        let Some(profile) = recorded(|| queue().record((0..200).map(kernel))) else { return };
        let findings = Analysis::new(&profile).findings;
        let is_found = findings.iter().any(|finding| finding.kind == FindingKind::LaunchBound);
        assert_eq!(
            (is_found, device(&profile).families[0].is_near_timer_cost),
            (is_short, is_short)
        );
    }
}

#[test]
fn the_trace_has_a_lane_in_which_no_work_starts_before_its_launch() {
    let Some(profile) = recorded(|| {
        phasetime::configure(Config::new().trace(true));
        let launch = time!(Phase::Forward, launch!(Op::Kernel));
        queue().record([(launch, 1 << 60..(1 << 60) + 700)]);
    }) else {
        return;
    };
    let [host, kernel] = &profile.trace.as_ref().unwrap().events[..] else { panic!("{profile:?}") };
    assert_eq!((kernel.lane, kernel.duration_ns), (Lane::Device(0), 700));
    // Each conversion of ticks uses the best rate so far, which is good to 0.1%.
    let slack_ns = host.start_ns / 1_000 + 1_000;
    assert!(kernel.start_ns.abs_diff(host.start_ns) <= host.duration_ns + slack_ns, "{kernel:?}");
}

#[test]
fn intervals_handed_in_by_a_destructor_or_an_exit_hook_reach_the_report() {
    struct Pending(Mutex<Vec<Launch>>);

    impl Pending {
        fn hand_in(&self) {
            queue().record(self.0.lock().unwrap().drain(..).map(|launch| (launch, 0..10)));
        }
    }

    impl Drop for Pending {
        fn drop(&mut self) {
            self.hand_in();
        }
    }

    assert_reported_at_exit(3, || {
        let pending = Arc::new(Pending(Mutex::new([Phase::Forward; 3].map(in_step).into())));
        let weak = Arc::downgrade(&pending);
        phasetime::at_exit(move || weak.upgrade().iter().for_each(|pending| pending.hand_in()));
        pending
    });
}
