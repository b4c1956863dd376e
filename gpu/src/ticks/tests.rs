//! No device at hand wraps or fails on demand, so these tests make up its timestamps. They take the
//! same way to the profile as real ones.

use std::sync::Arc;
use std::time::{Duration, Instant};

use phasetime::{COMPILED_IN, Config, launch};

use super::{DeviceClock, HostWindow, StaleFilter};
use crate::batch::MarkBatch;
use crate::lane::TimerLane;
use crate::{Gpu, Options};

const MS: u64 = 1_000_000;

struct FakeQueue {
    name: String,
    lane: Arc<TimerLane>,
    filter: StaleFilter,
    clock: DeviceClock,
    started: Instant,
}

/// What the profile says of a queue. Times are in nanoseconds.
#[derive(Debug, PartialEq)]
struct Reported {
    busy: u64,
    idle: u64,
    lost: u64,
}

impl FakeQueue {
    /// Gives `None` if profiling is not compiled in.
    fn new(name: &str, ns_per_tick: f32) -> Option<Self> {
        phasetime::configure(Config::new().filter("on").out("none"));
        phasetime::set_enabled(true);
        COMPILED_IN.then(|| Self {
            name: name.to_owned(),
            lane: TimerLane::new(&Options::new(), name.to_owned(), "timestamps"),
            filter: StaleFilter::new(),
            clock: DeviceClock::new(ns_per_tick),
            started: Instant::now(),
        })
    }

    /// Reads back a batch whose intervals have these ticks at their starts and ends. The host
    /// finished its encoder at the first of `host_ns`, and heard that it had run at the second.
    fn read(&mut self, host_ns: [u64; 2], intervals: &[[u64; 2]]) {
        let mut batch = MarkBatch::new(&self.lane);
        for _ in intervals {
            let ticket = self.lane.admit(launch!(Gpu::Work)).unwrap();
            let open = batch.begin(ticket, false, drop).unwrap();
            batch.end(open, drop);
        }
        let [opened, closed] = host_ns.map(|ns| self.started + Duration::from_nanos(ns));
        let ticks = self.filter.fresh(intervals.iter().flatten().copied());
        let marks_ns = self.clock.place(&ticks, HostWindow { opened, closed });
        self.lane.deliver(&[batch.read(marks_ns)]);
    }

    fn reported(&self) -> Reported {
        let profile = phasetime::snapshot();
        let device = profile.devices.iter().find(|device| device.name == self.name).unwrap();
        Reported { busy: device.busy_ns, idle: device.idle_ns, lost: device.lost }
    }
}

#[test]
fn eight_seconds_of_work_across_a_wrap_read_as_eight_seconds() {
    let Some(mut queue) = FakeQueue::new("wraps once", 1.0) else { return };
    let tick = |ns: u64| (ns + (1 << 36) - 850 * MS) % (1 << 36);
    for start in (0..80).map(|step| step * 101 * MS) {
        let end = start + 100 * MS;
        queue.read([start, end + MS], &[[start, end].map(tick)]);
    }
    assert_eq!(queue.reported(), Reported { busy: 8_000 * MS, idle: 79 * MS, lost: 0 });
}

#[test]
fn counters_of_any_width_and_period_give_the_true_times() {
    for seed in 0..116 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (bits, period) = (36 + seed % 29, [1, 10, 40, 83][rng.usize(..4)]);
        let Some(mut queue) = FakeQueue::new(&format!("seed {seed}"), period as f32) else {
            return;
        };
        // The counter wraps within the first few seconds, and the narrowest ones many times more.
        let before_wrap = rng.u64(..3_000 * MS / period);
        let tick = |ticks: u64| ticks.wrapping_sub(before_wrap) & (u64::MAX >> (64 - bits));
        let (mut now, mut busy, mut first) = (100 * MS, 0, None);
        for _ in 0..30 {
            let longest_pause = if rng.u8(..8) == 0 { 200_000 * MS } else { MS };
            now += rng.u64(..longest_pause / period);
            let opened = now * period - rng.u64(..50 * MS);
            let interval = |_| {
                let start = now + rng.u64(..MS / period);
                now = start + rng.u64(1..200 * MS / period);
                busy += (now - start) * period;
                first.get_or_insert(start);
                [start, now].map(tick)
            };
            let intervals: Vec<_> = (0..=seed % 5).map(interval).collect();
            queue.read([opened, now * period + rng.u64(..50 * MS)], &intervals);
        }
        let idle = (now - first.unwrap()) * period - busy;
        assert_eq!(queue.reported(), Reported { busy, idle, lost: 0 }, "seed {seed}");
    }
}

#[test]
fn an_interval_with_a_placeholder_or_a_wild_value_is_lost_and_its_neighbours_are_not() {
    for false_tick in [0, u64::MAX, u64::MAX / 83, 7] {
        for at in 0..6 {
            let Some(mut queue) = FakeQueue::new(&format!("{false_tick} at {at}"), 1.0) else {
                return;
            };
            let mut ticks = [0, 1, 1, 2, 2, 3].map(|ms| (5_000 + ms) * MS);
            ticks[at] = false_tick;
            queue.read([0, 4 * MS], ticks.as_chunks().0);
            let expected = Reported { busy: 2 * MS, idle: 0, lost: 1 };
            assert_eq!(queue.reported(), expected, "{ticks:?}");
        }
    }
}

#[test]
fn placeholders_are_lost_even_where_they_could_pass_for_times() {
    let Some(mut queue) = FakeQueue::new("placeholders", 1.0) else { return };
    queue.read([0, 4 * MS], &[[0, 0], [u64::MAX, u64::MAX], [0, MS], [u64::MAX, MS]]);
    assert_eq!(queue.reported(), Reported { busy: 0, idle: 0, lost: 4 });
}

#[test]
fn a_timestamp_left_from_the_last_use_of_its_query_is_lost() {
    let Some(mut queue) = FakeQueue::new("leftovers", 1.0) else { return };
    let at = |ms: [u64; 2]| ms.map(|ms| ms * MS);
    queue.read(at([0, 5]), &[at([1, 2]), at([2, 3])]);
    queue.read(at([5, 10]), &[at([6, 7]), [0, 0]]);
    // The host hears of this one late, so the old start is not too early to be believed.
    queue.read(at([10, 99]), &[at([11, 12]), at([2, 13])]);
    // The gap from 7 to 11 holds a lost interval, so only the one from 3 to 6 is idle time.
    assert_eq!(queue.reported(), Reported { busy: 4 * MS, idle: 3 * MS, lost: 2 });
}

#[test]
fn work_cannot_take_longer_than_the_host_waited_for_it() {
    let Some(mut queue) = FakeQueue::new("wrong period", 83.333) else { return };
    queue.read([0, 2 * MS], &[[MS, 2 * MS]]);
    // Each half of this one would fit by itself.
    queue.read([2 * MS, 100 * MS], &[[3 * MS, 4 * MS], [4 * MS, 5 * MS]]);
    assert_eq!(queue.reported(), Reported { busy: 0, idle: 0, lost: 3 });
}

#[test]
fn an_interval_that_may_hide_a_whole_cycle_is_lost() {
    let Some(mut queue) = FakeQueue::new("hidden cycle", 1.0) else { return };
    queue.read([0, 71_000 * MS], &[[MS, (70_001 * MS) % (1 << 36)]]);
    assert_eq!(queue.reported(), Reported { busy: 0, idle: 0, lost: 1 });
}

#[test]
fn after_the_counter_jumps_the_gap_is_only_what_the_host_saw() {
    for (name, resumed) in [("reset", MS), ("paused", 9_002 * MS), ("leaps", 1 << 50)] {
        let Some(mut queue) = FakeQueue::new(name, 1.0) else { return };
        queue.read([0, 3 * MS], &[[9_000 * MS, 9_001 * MS]]);
        queue.read([500 * MS, 504 * MS], &[[resumed, resumed + 2 * MS]]);
        queue.read([505 * MS, 509 * MS], &[[resumed + 6 * MS, resumed + 7 * MS]]);
        let expected = Reported { busy: 4 * MS, idle: (497 + 4) * MS, lost: 0 };
        assert_eq!(queue.reported(), expected, "{name}");
    }
}

#[test]
fn a_device_without_a_period_has_no_times() {
    for period in [0.0, -1.0, f32::NAN] {
        let Some(mut queue) = FakeQueue::new(&format!("period {period}"), period) else { return };
        queue.read([0, 3 * MS], &[[MS, 2 * MS]]);
        assert_eq!(queue.reported(), Reported { busy: 0, idle: 0, lost: 1 }, "{period}");
    }
}

#[test]
fn a_counter_that_is_reset_before_each_submission_loses_no_busy_time() {
    let Some(mut queue) = FakeQueue::new("reset each frame", 1.0) else { return };
    // The host hears of a frame only when it submits the next, so their windows overlap.
    for frame in 0..10 {
        queue.read([16 * frame * MS, (16 * frame + 17) * MS], &[[MS + frame, 3 * MS + frame]]);
    }
    assert_eq!(queue.reported(), Reported { busy: 20 * MS, idle: 0, lost: 0 });
}

#[test]
fn a_clock_that_is_a_few_percent_off_is_believed_for_days() {
    for percent in [96, 104] {
        let Some(mut queue) = FakeQueue::new(&format!("rate {percent}"), 1.0) else { return };
        let on_device = |ns: u64| ns / 100 * percent;
        // The windows fit the work exactly, and the counter grows from 42 bits to 49.
        for start in (1..=100).map(|hour| hour * 3_600_000 * MS) {
            let host_ns = [start, start + 500 * MS];
            queue.read(host_ns, &[host_ns.map(on_device)]);
        }
        let [busy, idle] = [100 * 500 * MS, 99 * 3_599_500 * MS].map(on_device);
        assert_eq!(queue.reported(), Reported { busy, idle, lost: 0 }, "{percent}");
    }
}

#[test]
fn results_that_are_read_late_keep_their_times_unless_a_wrap_may_hide_in_them() {
    for (first, expected) in [
        (1 << 50, Reported { busy: 3 * MS, idle: 599_998 * MS, lost: 0 }),
        (MS, Reported { busy: MS, idle: 0, lost: 1 }),
    ] {
        let Some(mut queue) = FakeQueue::new(&format!("late {first}"), 1.0) else { return };
        queue.read([0, 600_000 * MS], &[[first, first + 2 * MS]]);
        let next = first + 600_000 * MS;
        queue.read([599_999 * MS, 600_003 * MS], &[[next, next + MS]]);
        assert_eq!(queue.reported(), expected);
    }
}

#[test]
fn a_gap_of_too_many_wraps_to_count_is_as_long_as_the_host_saw() {
    let Some(mut queue) = FakeQueue::new("idle for an hour", 1.0) else { return };
    for start in [MS, 3_600_001 * MS] {
        queue.read(
            [start - MS, start + 3 * MS],
            &[[start, start + 2 * MS].map(|ns| ns % (1 << 36))],
        );
    }
    assert_eq!(queue.reported(), Reported { busy: 4 * MS, idle: 3_599_996 * MS, lost: 0 });
}
