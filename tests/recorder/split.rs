//! CPU, blocked and preempted time, on the real clocks.
//!
//! Work is measured out by the thread's own CPU clock, so the answers hold on a busy machine too.

use std::pin::pin;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::Duration;

use phasetime::report::model::{Figures, Split};
use phasetime::{
    Clock, Config, Profile, TimedExt, configure, context, reset, scope, snapshot, step, take, time,
};

use crate::Phase::{self, *};
use crate::futures::{pause, poll};
use crate::support::{advance, recording};

pub const MS: Duration = Duration::from_millis(1);

/// The first profile on a clock measures the recorder's cost, which must not fall in a test's section.
fn choose(clock: Clock) {
    configure(Config::new().clock(clock));
    time!(D, ());
    take();
}

pub fn on_real_clocks(test: impl Fn() + Send + Sync) {
    for clock in [Clock::Auto, Clock::Os] {
        recording(|| {
            choose(clock);
            test();
        });
    }
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn compute(length: Duration) {
    let start = cpu_time();
    while cpu_time() - start < length {}
}

/// Confines this thread, and those that it starts, to one core.
fn share_one_core() {
    // SAFETY: a `cpu_set_t` is plain integers, and the calls are given its size.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
    }
}

/// A section's self time in milliseconds. Open time counts, so a section with open calls must have
/// no children.
#[derive(Debug)]
pub struct Parts {
    pub cpu: f64,
    pub blocked: f64,
    preempted: f64,
}

pub fn parts(profile: &Profile, section: Phase) -> Parts {
    let mut sum = Figures::default();
    for record in &profile.records {
        if profile.sections[profile.paths[record.path].section].label == section.label() {
            sum.merge(&record.figures);
        }
    }
    let own = sum.self_ns + sum.open_ns.min(profile.wall_ns);
    let [own, blocked, preempted, other] =
        [own, sum.self_blocked_ns, sum.self_preempted_ns, sum.self_off_cpu_ns]
            .map(|ns| ns as f64 / 1e6);
    Parts { cpu: own - blocked - preempted - other, blocked, preempted }
}

/// Checks that a section computed for `cpu` milliseconds and slept for `slept`, to within a tenth of
/// the two. On a crowded machine the line between blocked and preempted is only good to a few time
/// slices, so half of a sleep must read as blocked.
#[track_caller]
pub fn assert_parts(profile: &Profile, section: Phase, cpu: f64, slept: f64) {
    let (parts, tolerance) = (parts(profile, section), (cpu + slept) / 10.0);
    let is_blocked_right =
        if slept == 0.0 { parts.blocked <= tolerance } else { parts.blocked >= slept / 2.0 };
    assert!((parts.cpu - cpu).abs() <= tolerance && is_blocked_right, "{section:?}: {parts:?}");
}

#[test]
fn an_injected_clock_has_no_split() {
    recording(|| {
        time!(A, (sleep(5 * MS), advance(7)));
        let profile = take();
        assert_eq!((profile.split, parts(&profile, A).blocked), (Split::Unknown, 0.0));
    });
}

#[test]
fn a_sleep_is_blocked_in_its_own_section_and_nowhere_else() {
    on_real_clocks(|| {
        time!(D, ());
        sleep(30 * MS);
        time!(A, {
            sleep(20 * MS);
            time!(B, compute(30 * MS));
            time!(C, sleep(40 * MS));
            compute(20 * MS);
        });
        let profile = take();
        assert_eq!(profile.split, Split::Whole);
        assert_parts(&profile, A, 20.0, 20.0);
        assert_parts(&profile, B, 30.0, 0.0);
        assert_parts(&profile, C, 0.0, 40.0);
    });
}

#[test]
fn threads_that_share_a_core_are_preempted_even_in_a_section_that_also_sleeps() {
    on_real_clocks(|| {
        share_one_core();
        let start = Barrier::new(4);
        let work = || {
            start.wait();
            (0..200).for_each(|_| time!(A, compute(MS / 5)));
            time!(B, (sleep(20 * MS), compute(40 * MS)));
        };
        thread::scope(|threads| {
            [(); 4].map(|()| threads.spawn(work)).map(|thread| thread.join().unwrap())
        });
        let profile = take();
        assert_parts(&profile, A, 160.0, 0.0);
        assert_parts(&profile, B, 160.0, 80.0);
        let [a, b] = [A, B].map(|section| parts(&profile, section));
        assert!(a.preempted > a.cpu && b.preempted > b.cpu && b.blocked < 120.0, "{a:?} {b:?}");
    });
}

#[test]
fn a_caller_keeps_its_sleeps_when_each_is_followed_by_a_wait_for_the_core() {
    on_real_clocks(|| {
        share_one_core();
        let is_done = AtomicBool::new(false);
        let used = thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| {
                    while !is_done.load(Relaxed) {
                        std::hint::spin_loop()
                    }
                });
            }
            // Emptying the caches makes the checks costly, and so far apart.
            let (mut lines, start) = (vec![[1u8; 64]; 1 << 16], cpu_time());
            time!(
                A,
                for _ in 0..60 {
                    time!(B, lines.iter_mut().for_each(|line| line[0] ^= 1));
                    time!(C, ());
                    sleep(3 * MS);
                }
            );
            is_done.store(true, Relaxed);
            (cpu_time() - start).as_secs_f64() * 1e3
        });
        let profile = take();
        let [a, b] = [A, B].map(|section| parts(&profile, section));
        assert!(a.cpu + b.cpu < used + 3.0 && a.blocked > 90.0, "{a:?} {b:?} of {used}");
    });
}

#[test]
fn short_sleeps_are_not_charged_to_the_busy_section_beside_them() {
    on_real_clocks(|| {
        for busy in [MS / 20, MS] {
            let rounds = 200_000 / busy.as_micros();
            for _ in 0..rounds {
                time!(A, compute(busy));
                time!(B, sleep(MS / 20));
            }
            let profile = take();
            let [a, b] = [A, B].map(|section| parts(&profile, section));
            let slept = rounds as f64 / 20.0;
            assert!(a.blocked < b.blocked / 10.0 && b.blocked > slept * 0.9, "{a:?} {b:?}");
        }
    });
}

#[test]
fn short_sleeps_are_blocked_under_many_keys_and_on_short_lived_threads() {
    let nap = |key: u64| time!(B, key = key, sleep(MS / 10));
    on_real_clocks(|| {
        (0..2000).for_each(|round| nap(round % 100));
        let keyed = take().section(B);
        (0..200).for_each(|_| thread::spawn(move || nap(0)).join().unwrap());
        for stats in [keyed, take().section(B)] {
            assert!(stats.self_cpu.unwrap() < stats.self_time / 3, "{:?}", stats.self_cpu);
        }
    });
}

#[test]
fn an_open_call_shows_its_absence_in_each_window_and_all_of_it_when_it_ends() {
    on_real_clocks(|| {
        let turn = Barrier::new(2);
        let [seen, first, second] = thread::scope(|threads| {
            threads.spawn(|| {
                scope!(A);
                let wait_for_reader = || [turn.wait(), turn.wait()];
                wait_for_reader();
                compute(40 * MS);
                wait_for_reader();
            });
            turn.wait();
            sleep(100 * MS);
            let (seen, first) = (snapshot(), take());
            turn.wait();
            turn.wait();
            sleep(100 * MS);
            let second = take();
            turn.wait();
            [seen, first, second]
        });
        assert_parts(&seen, A, 0.0, 100.0);
        assert_parts(&first, A, 0.0, 100.0);
        assert_parts(&second, A, 40.0, 100.0);
        assert_parts(&take(), A, 40.0, 200.0);
    });
}

#[test]
fn a_reset_discards_the_absence_before_it() {
    on_real_clocks(|| {
        let while_open = time!(A, {
            sleep(100 * MS);
            time!(B, ());
            sleep(100 * MS);
            reset();
            compute(40 * MS);
            // Reading a profile is work too, so another thread does it.
            let while_open = thread::spawn(snapshot).join().unwrap();
            compute(40 * MS);
            while_open
        });
        let [while_open, ended] = [while_open, take()].map(|profile| parts(&profile, A));
        assert!(
            (while_open.cpu - 40.0).abs() < 4.0 && (ended.cpu - 80.0).abs() < 8.0,
            "{while_open:?} {ended:?}"
        );
    });
}

#[test]
fn absence_between_the_phases_of_a_step_is_the_steps_and_its_callers() {
    on_real_clocks(|| {
        let one_step = || {
            let _step = step();
            time!(B, sleep(50 * MS));
            sleep(20 * MS);
        };
        one_step();
        time!(A, one_step());
        let profile = take();
        assert_parts(&profile, A, 0.0, 20.0);
        let steps = &profile.steps;
        let (other, absent) =
            (steps.total_ns - steps.covered_ns, steps.other_blocked_ns + steps.other_preempted_ns);
        assert!(
            steps.other_blocked_ns > 20_000_000 && absent.abs_diff(other) < 4_000_000,
            "{steps:?}"
        );
    });
}

#[test]
fn polls_and_attached_work_keep_their_own_absence() {
    on_real_clocks(|| {
        let elsewhere = time!(D, context());
        time!(A, {
            let blocking = async {
                sleep(20 * MS);
                pause().await;
                compute(20 * MS);
            };
            let mut future = pin!(blocking.timed(B));
            poll(future.as_mut());
            compute(30 * MS);
            let attached = elsewhere.attach();
            sleep(30 * MS);
            time!(C, compute(20 * MS));
            poll(future);
            sleep(30 * MS);
            drop(attached);
        });
        let profile = take();
        assert_parts(&profile, A, 30.0, 0.0);
        assert_parts(&profile, B, 20.0, 20.0);
        assert_parts(&profile, C, 20.0, 0.0);
    });
}

#[test]
fn a_sampled_section_is_split_and_leaves_its_callers_sleep_alone() {
    on_real_clocks(|| {
        time!(Tiny, sleep(40 * MS));
        assert_parts(&take(), Tiny, 0.0, 40.0);
        time!(
            A,
            for _ in 0..10 {
                (0..10_000).for_each(|_| time!(Tiny, ()));
                sleep(10 * MS);
            }
        );
        let profile = take();
        let [a, tiny] = [A, Tiny].map(|section| parts(&profile, section));
        assert!(a.blocked > 50.0 && tiny.blocked < 10.0, "{a:?} {tiny:?}");
    });
}

#[test]
fn a_threads_own_windows_share_out_the_absence_of_its_open_call() {
    on_real_clocks(|| {
        scope!(A);
        compute(20 * MS);
        sleep(100 * MS);
        let windows = [phasetime::take_thread(), phasetime::take_thread(), take()];
        let away = windows.each_ref().map(|of| parts(of, A)).map(|of| of.blocked + of.preempted);
        let open_ms = phasetime::since_reset().section(A).open_time.as_secs_f64() * 1e3;
        assert!(away[0] >= 50.0 && away.iter().sum::<f64>() <= open_ms, "{away:?} of {open_ms}");
    });
}

#[test]
fn a_thread_inherits_no_absence_with_a_storage() {
    on_real_clocks(|| {
        let first = || (time!(A, compute(50 * MS)), sleep(30 * MS));
        thread::spawn(first).join().unwrap();
        thread::spawn(|| (time!(B, compute(20 * MS)), time!(C, sleep(20 * MS)))).join().unwrap();
        let profile = take();
        assert_parts(&profile, B, 20.0, 0.0);
        assert_parts(&profile, C, 0.0, 20.0);
    });
}

#[test]
fn the_split_goes_on_in_a_section_that_chooses_the_clock() {
    recording(|| {
        scope!(A);
        for clock in [Clock::Auto, Clock::Os, Clock::Auto] {
            time!(B, {
                sleep(30 * MS);
                configure(Config::new().clock(clock));
                compute(30 * MS);
                time!(C, sleep(20 * MS));
            });
            let profile = take();
            assert_parts(&profile, B, 30.0, 0.0);
            assert_parts(&profile, C, 0.0, 20.0);
        }
    });
}

#[test]
fn a_forked_child_splits_its_own_time() {
    crate::support::in_own_process(|| {
        choose(Clock::Auto);
        time!(A, (compute(60 * MS), sleep(20 * MS)));
        // SAFETY: no other thread of this process is running, and the child leaves by `_exit`.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let outcome = std::panic::catch_unwind(|| {
                    time!(B, compute(20 * MS));
                    scope!(C);
                    sleep(30 * MS);
                    let profile = take();
                    assert_parts(&profile, B, 20.0, 0.0);
                    assert_parts(&profile, C, 0.0, 30.0);
                });
                libc::_exit(outcome.is_err().into());
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
    });
}

#[test]
fn steps_that_overlap_in_untimed_tasks_wait_while_their_executor_sleeps() {
    async fn request() {
        let _step = step();
        pause().timed(A).await;
    }
    on_real_clocks(|| {
        let (mut first, mut second) = (pin!(request()), pin!(request()));
        assert!(!poll(first.as_mut()) && !poll(second.as_mut()));
        sleep(30 * MS);
        assert!(poll(first) && poll(second));
        let steps = take().steps;
        assert_eq!((steps.count, steps.other_blocked_ns), (2, 0));
        assert!(steps.kept().all(|step| step.waiting_ns > 20_000_000), "{steps:?}");
    });
}

#[test]
fn the_overhead_includes_the_checks_at_a_sections_boundaries() {
    on_real_clocks(|| {
        for _ in 0..20 {
            compute(MS * 3);
            time!(A, compute(MS / 20));
        }
        let profile = take();
        // Each call came after the deadline and was not brief, and so made a system call.
        let cheapest =
            (0..100).map(|_| (cpu_time(), cpu_time())).map(|(a, b)| b - a).min().unwrap();
        assert!(profile.section(A).overhead >= cheapest * 20, "{:?}", profile.section(A));
    });
}
