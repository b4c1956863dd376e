//! Hands a lane's readings to the recorder.

use std::ops::Range;
use std::time::Duration;

use phasetime::{Launch, Timeline};

use crate::batch::Readings;
use crate::lane::Purpose;

/// Feeds a [`Timeline`], and tells it which gaps between intervals are not idle time.
pub struct TimelineSink {
    name: String,
    method: &'static str,
    /// A timeline is made with the timer's cost, so it waits for the first readings, which hold the
    /// probes of that cost.
    timeline: Option<Timeline>,
    /// One launch from each untimed step that came before the timeline was made.
    skipped: Vec<Launch>,
    /// The latest interval's count of untimed launches, or `None` if that interval was lost.
    untimed_before: Option<u64>,
    /// The latest time at which any interval so far has ended.
    frontier_ns: u64,
    /// This is empty between calls. It is kept so that each call need not allocate.
    intervals: Vec<(Launch, Range<u64>)>,
}

impl TimelineSink {
    pub fn new(name: String, method: &'static str) -> Self {
        let (skipped, intervals) = (Vec::new(), Vec::new());
        Self {
            name,
            method,
            timeline: None,
            skipped,
            untimed_before: None,
            frontier_ns: 0,
            intervals,
        }
    }

    fn timeline(&mut self, batches: &[Readings]) -> &mut Timeline {
        self.timeline.get_or_insert_with(|| {
            let mut timeline = Timeline::new(&self.name, self.method, timer_cost(batches));
            self.skipped.drain(..).for_each(|launch| timeline.skip_step(launch));
            timeline
        })
    }

    pub fn skip_step(&mut self, launch: Launch) {
        if self.timeline.is_none() && self.skipped.len() < 1_000 {
            self.skipped.push(launch);
        } else {
            self.timeline(&[]).skip_step(launch);
        }
    }

    pub fn record(&mut self, batches: &[Readings]) {
        self.timeline(batches);
        // A failed batch has no time of its own, so it keeps its place behind the one before it.
        let mut start_ns = 0;
        let place = |batch| {
            start_ns = Readings::start_ns(batch).unwrap_or(start_ns);
            (start_ns, batch)
        };
        let mut in_order: Vec<_> = batches.iter().map(place).collect();
        in_order.sort_by_key(|&(start_ns, _)| start_ns);
        in_order.into_iter().for_each(|(_, batch)| self.record_batch(batch));
    }

    fn record_batch(&mut self, batch: &Readings) {
        let Self { timeline: Some(timeline), intervals, .. } = self else { return };
        if let Some((handed_over, start_ns)) = batch.handed_over.zip(batch.start_ns()) {
            timeline.align(handed_over, start_ns);
        }
        let mut lost = 0;
        for (ticket, ran) in batch.iter() {
            let (Purpose::Work(launch) | Purpose::Edge(launch)) = ticket.purpose else { continue };
            let Some(ran) = ran else {
                lost += u64::from(ticket.is_work());
                self.untimed_before = None;
                continue;
            };
            let follows_untimed =
                self.untimed_before.replace(ticket.untimed_before) != Some(ticket.untimed_before);
            if follows_untimed && ran.start > self.frontier_ns {
                timeline.record(intervals.drain(..));
                timeline.skip_ahead();
            }
            self.frontier_ns = self.frontier_ns.max(ran.end);
            if ticket.is_work() {
                intervals.push((launch, ran));
            } else {
                timeline.record(intervals.drain(..));
                timeline.idle_until(launch, ran.start);
            }
        }
        timeline.record(intervals.drain(..));
        timeline.lose(lost);
    }

    pub fn lose(&mut self, launches: u64) {
        if launches > 0 {
            self.timeline(&[]).lose(launches);
        }
    }
}

/// Gives the median length of the probes, or zero if there are none.
fn timer_cost(batches: &[Readings]) -> Duration {
    let intervals = batches.iter().flat_map(Readings::iter);
    let probes = intervals.filter(|(ticket, _)| matches!(ticket.purpose, Purpose::Probe));
    let mut lengths: Vec<_> =
        probes.flat_map(|(_, ran)| ran).map(|ran| ran.end - ran.start).collect();
    lengths.sort_unstable();
    Duration::from_nanos(lengths.get(lengths.len() / 2).copied().unwrap_or(0))
}
