//! Intervals on device timelines, which arrive after the host has moved on.

use std::ops::Range;

use phasetime_report::model::{Device, Figures};

use super::ledger::{Launches, Ledger};
use super::threads::ThreadId;
use super::{State, steps_ended};
use crate::clock;
use crate::key::IntoKey;
use crate::recorder::identity::{Identity, Kind, Named};
use crate::recorder::node::Node;
use crate::recorder::{call, thread, trace, window};
use crate::site::{self, Work};

/// A timeline, as reports name it. Timelines of one name and method share one.
pub type Lane = Device;

/// Where and when some device work was launched.
#[derive(Clone, Copy)]
pub struct Origin {
    node: &'static Node,
    thread: ThreadId,
    work: Work,
    resets: u64,
    step: u64,
    /// Known only while tracing.
    ticks: u64,
}

#[inline(never)]
pub fn launch<K: IntoKey>(named: Named, key: K, work: Work) -> Option<Origin> {
    Origin::here(&Identity { key: key.raw(), named, kind: Kind::Device }, work)
}

impl Origin {
    #[inline]
    fn here(identity: &Identity, work: Work) -> Option<Self> {
        let node = call::callee(identity)?;
        let ticks = if trace::is_on() { clock::now() } else { 0 };
        let thread = thread::id()?;
        thread::release_if_exiting();
        Some(Self { node, thread, work, resets: window::resets(), step: steps_ended(), ticks })
    }

    #[inline]
    pub fn step(&self) -> Option<u64> {
        self.node.place.in_step.then_some(self.step)
    }

    pub fn again(&self) -> Option<Self> {
        let identity = &self.node.identity;
        let is_recorded = site::look_up(identity.named.declaration, true, false).id != 0;
        is_recorded.then(|| Self::here(identity, self.work))?
    }
}

impl Ledger {
    fn device(&mut self, lanes: &[Lane], lane: usize) -> &mut Device {
        self.devices.entry(lane).or_insert_with(|| lanes[lane].clone())
    }

    fn launched(&mut self, lane: usize, &Origin { node, thread, .. }: &Origin) -> &mut Figures {
        let launches = self.launches.entry((lane, node.place.serial));
        &mut launches
            .or_insert_with(|| Launches { node, thread, figures: Figures::default() })
            .figures
    }
}

/// How far one timeline has been recorded.
#[derive(Debug)]
pub struct Cursor {
    lane: usize,
    pub frontier_ns: Option<u64>,
    resets: u64,
    step: Option<u64>,
    /// Added to the device's clock to get wall time. No work starts before it is launched, so the
    /// greatest lead seen so far is the best bound on it.
    offset_ns: i128,
}

impl State {
    pub fn open_timeline(&mut self, lane: Lane) -> Cursor {
        let is_same = |known: &Lane| known.name == lane.name && known.method == lane.method;
        let at = self.lanes.iter().position(is_same).unwrap_or(self.lanes.len());
        match self.lanes.get_mut(at) {
            Some(known) => *known = lane,
            None => self.lanes.push(lane),
        }
        Cursor { lane: at, frontier_ns: None, resets: 0, step: None, offset_ns: i128::MIN }
    }

    /// The ledgers that work launched after this many resets belongs in.
    fn ledgers_of(&mut self, resets: u64) -> impl Iterator<Item = (&mut Ledger, &[Lane])> {
        let warmup = self.warmup.as_mut().map(|warmup| &mut warmup.ledger);
        let ledgers = [&mut self.window, &mut self.since_reset].into_iter().chain(warmup);
        ledgers
            .filter(move |ledger| ledger.resets == resets)
            .map(|ledger| (ledger, &self.lanes[..]))
    }

    pub fn add_intervals(&mut self, cursor: &mut Cursor, mut intervals: Vec<(Origin, Range<u64>)>) {
        intervals.sort_by_key(|(origin, interval)| (origin.resets, interval.start));
        if trace::is_on() {
            cursor.trace(&intervals);
        }
        let count = intervals.len();
        intervals.retain(|(_, interval)| interval.start <= interval.end);
        if intervals.len() < count {
            self.add_losses(cursor, (count - intervals.len()) as u64);
        }
        for window in intervals.chunk_by(|(a, _), (b, _)| a.resets == b.resets) {
            self.add_window(cursor, window);
        }
    }

    /// Adds intervals that are in order, and were all launched after the same reset.
    fn add_window(&mut self, cursor: &mut Cursor, intervals: &[(Origin, Range<u64>)]) {
        let resets = intervals[0].0.resets;
        let is_same_window = std::mem::replace(&mut cursor.resets, resets) == resets;
        let frontier_ns = cursor.frontier_ns.filter(|_| is_same_window);
        let (mut new_steps, mut has_steps) = (0, false);
        for step in intervals.iter().filter_map(|(origin, _)| origin.step()) {
            has_steps = true;
            new_steps += u64::from(cursor.step < Some(step));
            cursor.step = cursor.step.max(Some(step));
        }
        for (ledger, lanes) in self.ledgers_of(resets) {
            let mut device = std::mem::take(ledger.device(lanes, cursor.lane));
            device.steps = (device.steps + new_steps).max(has_steps.into());
            device.frontier_ns = frontier_ns;
            for run in intervals.chunk_by(|(a, _), (b, _)| a.node == b.node) {
                let figures = ledger.launched(cursor.lane, &run[0].0);
                for (Origin { work, .. }, interval) in run {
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
            *ledger.device(lanes, cursor.lane) = device;
        }
    }

    pub fn add_idle(&mut self, cursor: &Cursor, origin: &Origin, until_ns: u64) {
        let frontier_ns = cursor.frontier_ns.filter(|_| cursor.resets == origin.resets);
        let Some(gap_ns) = frontier_ns.and_then(|ns| until_ns.checked_sub(ns)) else { return };
        for (ledger, lanes) in self.ledgers_of(origin.resets) {
            let device = ledger.device(lanes, cursor.lane);
            device.idle_ns = device.idle_ns.saturating_add(gap_ns);
            let figures = ledger.launched(cursor.lane, origin);
            figures.idle_ns = figures.idle_ns.saturating_add(gap_ns);
        }
    }

    pub fn add_untimed_step(&mut self, cursor: &Cursor, origin: &Origin) {
        for (ledger, lanes) in self.ledgers_of(origin.resets) {
            ledger.device(lanes, cursor.lane).untimed_steps += 1;
        }
    }

    pub fn add_losses(&mut self, cursor: &Cursor, count: u64) {
        for (ledger, lanes) in self.ledgers_of(window::resets()) {
            ledger.device(lanes, cursor.lane).lost += count;
        }
    }
}

impl Cursor {
    /// Notes that `start_ns` on the device's clock was no earlier than `ticks` on the host's.
    pub fn align(&mut self, ticks: u64, start_ns: u64) {
        if trace::is_on() {
            self.bound_offset(clock::to_wall_ns(ticks, clock::ns_per_tick()), start_ns);
        }
    }

    fn bound_offset(&mut self, host_ns: u64, start_ns: u64) {
        self.offset_ns = self.offset_ns.max(i128::from(host_ns) - i128::from(start_ns));
    }

    fn trace(&mut self, intervals: &[(Origin, Range<u64>)]) {
        let ns_per_tick = clock::ns_per_tick();
        for (origin, interval) in intervals {
            self.bound_offset(clock::to_wall_ns(origin.ticks, ns_per_tick), interval.start);
        }
        let is_current = |origin: &Origin| origin.resets == window::resets();
        for (origin, interval) in intervals.iter().filter(|(origin, _)| is_current(origin)) {
            let Some(duration) = interval.end.checked_sub(interval.start) else { continue };
            let start = (i128::from(interval.start) + self.offset_ns) as u64;
            trace::add(&trace::Event {
                node: origin.node,
                lane: self.lane as u64,
                start,
                duration,
            });
        }
    }
}
