//! A mark is a point in a device's work at which the device notes the time: a timestamp query in
//! wgpu, or an event in CUDA. An interval lies between two marks, and marks are read in batches.

use std::ops::Range;
use std::sync::Arc;

use phasetime::Stopwatch;

use crate::lane::{TimerLane, TimingTicket};

pub const MARKS_PER_BATCH: usize = 128;

/// Intervals whose marks are read back together. If it is dropped unread, they count as lost.
///
/// Marks are numbered from zero. A method that adds one calls `write` with its number.
pub struct MarkBatch {
    lane: Arc<TimerLane>,
    spans: Vec<MarkPair>,
    marks: usize,
    /// The latest mark, if it ended an interval. The next interval may then start at it.
    boundary: Option<usize>,
}

/// The numbers of the marks at which one interval starts and ends.
pub struct MarkPair {
    pub ticket: TimingTicket,
    pub start: usize,
    pub end: Option<usize>,
}

/// An interval that [`MarkBatch::end`] has yet to end.
pub struct Open(usize);

impl MarkBatch {
    pub fn new(lane: &Arc<TimerLane>) -> Self {
        Self::with_spans(lane, Vec::with_capacity(MARKS_PER_BATCH), 0)
    }

    /// Makes a batch whose marks are already in place, as they are in a CUDA graph.
    pub fn with_spans(lane: &Arc<TimerLane>, spans: Vec<MarkPair>, marks: usize) -> Self {
        Self { lane: Arc::clone(lane), spans, marks, boundary: None }
    }

    pub fn marks(&self) -> usize {
        self.marks
    }

    /// Whether one more interval fits.
    pub fn has_room(&self) -> bool {
        self.marks + 2 <= MARKS_PER_BATCH
    }

    /// Measures the timer's own cost, if the lane does not know it yet. Only an empty batch is sure
    /// to have room for that.
    pub fn probe_before(&mut self, ticket: TimingTicket, mut write: impl FnMut(usize)) {
        if self.marks == 0 {
            for probe in self.lane.probes_before(ticket) {
                if let Some(open) = self.begin(probe, true, &mut write) {
                    self.end(open, &mut write);
                }
            }
        }
    }

    /// Starts an interval. If it `adjoins` the last, with neither work nor idle time between them,
    /// they share a mark. This gives `None` for a ticket that wants only the start.
    #[inline]
    pub fn begin(
        &mut self,
        ticket: TimingTicket,
        adjoins: bool,
        write: impl FnOnce(usize),
    ) -> Option<Open> {
        let shared = self.boundary.take().filter(|_| adjoins);
        let start = shared.unwrap_or_else(|| self.mark(write));
        self.spans.push(MarkPair { ticket, start, end: (!ticket.has_end()).then_some(start) });
        ticket.has_end().then_some(Open(self.spans.len() - 1))
    }

    #[inline]
    pub fn end(&mut self, Open(span): Open, write: impl FnOnce(usize)) {
        self.boundary = Some(self.mark(write));
        if let Some(span) = self.spans.get_mut(span) {
            span.end = self.boundary;
        }
    }

    #[inline]
    fn mark(&mut self, write: impl FnOnce(usize)) -> usize {
        write(self.marks);
        self.marks += 1;
        self.marks - 1
    }

    /// Takes the intervals out of the batch, without counting them as lost.
    pub fn into_spans(mut self) -> Vec<MarkPair> {
        std::mem::take(&mut self.spans)
    }

    /// Gives the marks their times, of which any may be missing.
    pub fn read(self, marks_ns: Vec<Option<u64>>) -> Readings {
        Readings { spans: self.into_spans(), marks_ns, handed_over: None }
    }
}

/// A batch that has run, with times in nanoseconds on the device's clock.
pub struct Readings {
    spans: Vec<MarkPair>,
    marks_ns: Vec<Option<u64>>,
    /// When the host had the batch ready to submit. A timer sets this if that can be long after the
    /// launches, because it places the work in a trace better than they do.
    pub handed_over: Option<Stopwatch>,
}

impl Readings {
    pub fn start_ns(&self) -> Option<u64> {
        self.marks_ns.iter().flatten().copied().next()
    }

    /// Gives each interval in order, with the time at which it ran. That is `None` if a mark is
    /// missing or the end comes before the start.
    pub fn iter(&self) -> impl Iterator<Item = (&TimingTicket, Option<Range<u64>>)> {
        let time = |mark: Option<usize>| *self.marks_ns.get(mark?)?;
        self.spans.iter().map(move |span| {
            let ran = time(Some(span.start)).zip(time(span.end)).map(|(start, end)| start..end);
            (&span.ticket, ran.filter(|ran| ran.start <= ran.end))
        })
    }
}

impl Drop for MarkBatch {
    fn drop(&mut self) {
        self.spans.iter().for_each(|span| self.lane.forfeit(span.ticket));
    }
}
