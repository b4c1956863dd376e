//! Intervals on device timelines, which arrive after the host has moved on.
//!
//! Every function here is `#[inline]`, so that only a program with a `Timeline` compiles it.

use std::ops::Range;
use std::sync::OnceLock;

use phasetime_report::model::{Device, Figures};
use phasetime_report::order::sort_by_key;
use phasetime_report::topics::DEVICES;

use super::Collector;
use super::journal::{Journal, Launches};
use crate::clock::{self, Moment};
use crate::input::Amounts;
use crate::input::cue::DeviceCue;
use crate::store::node::PathNode;
use crate::store::storage::ThreadId;
use crate::store::{stack, topics, trace, window};

pub static LISTENER: OnceLock<fn(DeviceCue)> = OnceLock::new();

/// The listener may wait for a thread that records, so the caller must not hold the session's lock.
#[inline]
pub fn give_cue(cue: DeviceCue) {
    if let Some(listener) = LISTENER.get() {
        stack::unrecorded(|| listener(cue));
    }
}

/// Where and when some device work was launched.
#[derive(Clone, Copy)]
pub struct LaunchOrigin {
    pub node: &'static PathNode,
    pub thread: ThreadId,
    /// The number of that thread's tree. The node is in another tree if a worker made it later.
    pub tree: u32,
    pub work: Amounts,
    /// The counts of resets and of ended steps at the launch.
    pub resets: u64,
    pub step: u64,
    /// The host's clock, which is read only while tracing.
    pub ticks: u64,
}

impl LaunchOrigin {
    #[inline]
    pub fn step(&self) -> Option<u64> {
        self.node.place.in_step.then_some(self.step)
    }
}

impl Journal {
    #[inline]
    fn device(&mut self, timelines: &[Device], timeline: usize) -> &mut Device {
        let at = self.devices.position_with(timeline, |_| timelines[timeline].clone());
        self.devices.value_mut(at)
    }

    #[inline]
    fn launched(
        &mut self,
        timeline: usize,
        &LaunchOrigin { node, thread, tree, .. }: &LaunchOrigin,
    ) -> &mut Figures {
        let none = |_: &_| Launches { node, thread, figures: Figures::default() };
        let at = self.launches.position_with((timeline, (node.place.serial, tree)), none);
        &mut self.launches.value_mut(at).figures
    }
}

/// How far one timeline has been recorded.
#[derive(Debug)]
pub struct Cursor {
    timeline: usize,
    pub frontier_ns: Option<u64>,
    resets: u64,
    step: Option<u64>,
    /// What to add to the device's clock to get wall time. No work starts before it is launched, so
    /// the offset is at least each launch's wall time less its start. This is the greatest of
    /// those.
    offset_ns: i128,
}

impl Collector {
    #[inline]
    pub fn open_timeline(&mut self, timeline: Device) -> Cursor {
        topics::DEVICES.set(Some(&DEVICES));
        let is_same =
            |known: &Device| known.name == timeline.name && known.method == timeline.method;
        let at = self.timelines.iter().position(is_same).unwrap_or(self.timelines.len());
        match self.timelines.get_mut(at) {
            Some(known) => *known = timeline,
            None => self.timelines.push(timeline),
        }
        Cursor { timeline: at, frontier_ns: None, resets: 0, step: None, offset_ns: i128::MIN }
    }

    /// The journals that work launched after this many resets belongs in.
    #[inline]
    fn journals_of(&mut self, resets: u64) -> impl Iterator<Item = (&mut Journal, &[Device])> {
        let warmup = self.warmup.as_mut();
        let journals = [&mut self.window, &mut self.since_reset].into_iter().chain(warmup);
        journals
            .filter(move |journal| journal.resets == resets)
            .map(|journal| (journal, &self.timelines[..]))
    }

    #[inline]
    pub fn add_intervals(
        &mut self,
        cursor: &mut Cursor,
        mut intervals: Vec<(LaunchOrigin, Range<u64>)>,
    ) {
        sort_by_key(&mut intervals, |(origin, interval)| (origin.resets, interval.start));
        if trace::is_on() {
            cursor.trace(&intervals);
        }
        intervals.retain(|(origin, interval)| {
            let is_reversed = interval.start > interval.end;
            if is_reversed {
                self.add_losses(cursor, origin.resets, 1);
            }
            !is_reversed
        });
        for window in intervals.chunk_by(|(a, _), (b, _)| a.resets == b.resets) {
            self.add_window(cursor, window);
        }
    }

    /// Adds intervals that are in order, and were all launched after the same reset.
    #[inline]
    fn add_window(&mut self, cursor: &mut Cursor, intervals: &[(LaunchOrigin, Range<u64>)]) {
        let resets = intervals[0].0.resets;
        let is_same_window = std::mem::replace(&mut cursor.resets, resets) == resets;
        let frontier_ns = cursor.frontier_ns.filter(|_| is_same_window);
        let (mut new_steps, mut has_steps) = (0, false);
        for step in intervals.iter().filter_map(|(origin, _)| origin.step()) {
            has_steps = true;
            new_steps += u64::from(cursor.step < Some(step));
            cursor.step = cursor.step.max(Some(step));
        }
        for (journal, timelines) in self.journals_of(resets) {
            let mut device = std::mem::take(journal.device(timelines, cursor.timeline));
            device.steps = (device.steps + new_steps).max(has_steps.into());
            device.frontier_ns = frontier_ns;
            for run in intervals.chunk_by(|(a, _), (b, _)| a.node == b.node && a.tree == b.tree) {
                let figures = journal.launched(cursor.timeline, &run[0].0);
                for (LaunchOrigin { work, .. }, interval) in run {
                    let ns = interval.end - interval.start;
                    let idle_ns = device.add(interval.start, interval.end);
                    figures.calls += 1;
                    figures.total_ns = figures.total_ns.saturating_add(ns);
                    figures.idle_ns = figures.idle_ns.saturating_add(idle_ns);
                    figures.flops = figures.flops.saturating_add(work.flops.into());
                    figures.bytes = figures.bytes.saturating_add(work.bytes.into());
                    figures.items = figures.items.saturating_add(work.items);
                    figures.histogram.add(ns);
                }
            }
            cursor.frontier_ns = device.frontier_ns.take();
            *journal.device(timelines, cursor.timeline) = device;
        }
    }

    #[inline]
    pub fn add_idle(&mut self, cursor: &Cursor, origin: &LaunchOrigin, until_ns: u64) {
        let frontier_ns = cursor.frontier_ns.filter(|_| cursor.resets == origin.resets);
        let Some(gap_ns) = frontier_ns.and_then(|ns| until_ns.checked_sub(ns)) else { return };
        for (journal, timelines) in self.journals_of(origin.resets) {
            journal.device(timelines, cursor.timeline).add_gap(gap_ns);
            let figures = journal.launched(cursor.timeline, origin);
            figures.idle_ns = figures.idle_ns.saturating_add(gap_ns);
        }
    }

    #[inline]
    pub fn add_untimed_step(&mut self, cursor: &Cursor, origin: &LaunchOrigin) {
        for (journal, timelines) in self.journals_of(origin.resets) {
            journal.device(timelines, cursor.timeline).untimed_steps += 1;
        }
    }

    /// Counts lost work that was launched after this many resets.
    #[inline]
    pub fn add_losses(&mut self, cursor: &Cursor, resets: u64, count: u64) {
        for (journal, timelines) in self.journals_of(resets) {
            journal.device(timelines, cursor.timeline).lost += count;
        }
    }
}

impl Cursor {
    /// Notes that `start_ns` on the device's clock was no earlier than `handed_over` on the host's.
    #[inline]
    pub fn align(&mut self, handed_over: Moment, start_ns: u64) {
        if trace::is_on() {
            self.bound_offset(handed_over.wall_ns(), start_ns);
        }
    }

    #[inline]
    fn bound_offset(&mut self, host_ns: u64, start_ns: u64) {
        self.offset_ns = self.offset_ns.max(i128::from(host_ns) - i128::from(start_ns));
    }

    #[inline]
    fn trace(&mut self, intervals: &[(LaunchOrigin, Range<u64>)]) {
        let (ticker, resets) = (clock::ticker(), window::resets());
        let current = intervals.iter().filter(|(origin, _)| origin.resets == resets);
        let ns_per_tick = ticker.ns_per_tick();
        for (origin, interval) in current.clone() {
            self.bound_offset(ticker.to_wall_ns(origin.ticks, ns_per_tick), interval.start);
        }
        for (origin, interval) in current {
            let Some(duration) = interval.end.checked_sub(interval.start) else { continue };
            let start = (i128::from(interval.start) + self.offset_ns) as u64;
            trace::add(&trace::RingEvent {
                node: origin.node,
                lane: self.timeline as u64,
                start,
                duration,
                task: None,
            });
        }
    }
}
