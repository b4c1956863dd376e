//! Puts each stream's work in the order in which it ran, and records it.
//!
//! Busy and idle time need that order, but CUPTI's buffers come back in any: each thread has its
//! own, and one long kernel holds up all the records beside it.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use phasetime::{Launch, Timeline};

use super::records::StreamId;

/// Further streams share one timeline a device, so that a stream for each request takes no more memory.
const MOST_STREAMS: usize = 32;
/// With more work than this held back, order is given up for the earlier half.
const MOST_HELD: usize = 1 << 17;
/// How many intervals are recorded under the recorder's lock at a time.
const AT_A_TIME: usize = 256;

#[derive(Default)]
pub struct Streams {
    /// By device and stream. `None` stands for the streams past the limit.
    streams: HashMap<(u32, Option<u32>), Stream>,
    /// Losses that no timeline has counted yet.
    lost: u64,
}

struct Stream {
    timeline: Timeline,
    held: Vec<Interval>,
    /// The start of the interval that arrived last.
    arrived_ns: u64,
    /// The latest end, and the count of breaks, among the intervals that have been recorded.
    frontier_ns: u64,
    breaks: u64,
}

struct Interval {
    ran: Range<u64>,
    /// `None` for work that is left out. It keeps its place, so that its time does not read as idle.
    launch: Option<Launch>,
    breaks: u64,
}

impl Streams {
    /// Adds work. It is lost if its launch or its times are unknown.
    pub fn add(
        &mut self,
        id: StreamId,
        launch: Option<Launch>,
        ran: Option<Range<u64>>,
        breaks: u64,
    ) {
        let stream = self.stream(id);
        match (launch, &ran) {
            (None, _) => stream.timeline.lose(1),
            // A reversed interval counts as lost, in the window of its launch.
            (Some(launch), None) => stream.timeline.record([(launch, Range { start: 1, end: 0 })]),
            (Some(_), Some(_)) => {}
        }
        let launch = launch.filter(|launch| launch.is_recorded() && ran.is_some());
        let ran = ran.unwrap_or(stream.arrived_ns..stream.arrived_ns);
        stream.arrived_ns = ran.start;
        stream.held.push(Interval { ran, launch, breaks });
    }

    fn stream(&mut self, StreamId { device, stream }: StreamId) -> &mut Stream {
        let has_room =
            self.streams.len() < MOST_STREAMS || self.streams.contains_key(&(device, Some(stream)));
        self.streams.entry((device, has_room.then_some(stream))).or_insert_with(|| {
            let name = match has_room {
                true => format!("cuda:{device} stream {stream}"),
                false => format!("cuda:{device} other streams"),
            };
            let timeline = Timeline::new(&name, "cupti", Duration::ZERO);
            Stream { timeline, held: Vec::new(), arrived_ns: 0, frontier_ns: 0, breaks: 0 }
        })
    }

    /// Counts records that were dropped. Their streams are unknown, so the latest to work takes them.
    pub fn lose(&mut self, records: u64) {
        self.lost += records;
        if let Some(stream) = self.streams.values_mut().max_by_key(|stream| stream.arrived_ns) {
            stream.timeline.lose(std::mem::take(&mut self.lost));
        }
    }

    /// Records the work that starts no later than `settled_ns`.
    pub fn record_until(&mut self, settled_ns: u64) {
        let held: usize = self.streams.values().map(|stream| stream.held.len()).sum();
        let mut streams: Vec<_> = self.streams.iter_mut().collect();
        // Reports list timelines as they first record, which must not vary from run to run.
        streams.sort_by_key(|&(&id, _)| id);
        for (_, stream) in streams {
            stream.held.sort_by_key(|interval| interval.ran.start);
            let settled = stream.held.partition_point(|interval| interval.ran.start <= settled_ns);
            let least = if held > MOST_HELD { stream.held.len() / 2 } else { 0 };
            stream.record_first(settled.max(least));
        }
    }
}

impl Stream {
    fn record_first(&mut self, count: usize) {
        let (timeline, mut run) = (&mut self.timeline, Vec::new());
        for Interval { ran, launch, breaks } in self.held.drain(..count) {
            let follows_break = std::mem::replace(&mut self.breaks, breaks) != breaks;
            if follows_break && ran.start > self.frontier_ns {
                timeline.record(run.drain(..));
                timeline.skip_ahead();
            }
            match launch {
                Some(launch) => {
                    self.frontier_ns = self.frontier_ns.max(ran.end);
                    run.push((launch, ran));
                }
                // No count of breaks is this high, so whatever comes next follows one.
                None => self.breaks = u64::MAX,
            }
            if run.len() == AT_A_TIME {
                timeline.record(run.drain(..));
            }
        }
        timeline.record(run);
    }
}
