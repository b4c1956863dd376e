//! Intervals as pairs of marks, which are a back end's timestamps or events.

use std::ops::Range;
use std::sync::Arc;

use phasetime::Stopwatch;

use crate::lane::{Lane, Ticket};

pub const MARKS_PER_BATCH: usize = 128;

/// The intervals whose marks are read back together. Dropped unread, they count as lost.
///
/// Marks are numbered from zero. A method that adds one calls `write` with its number.
pub struct Batch {
    lane: Arc<Lane>,
    spans: Vec<Span>,
    marks: usize,
    /// The last mark, if that ended an interval.
    boundary: Option<usize>,
}

pub struct Span {
    pub ticket: Ticket,
    pub start: usize,
    pub end: Option<usize>,
}

/// An interval that [`Batch::end`] has yet to end.
pub struct Open(usize);

impl Batch {
    pub fn new(lane: &Arc<Lane>) -> Self {
        Self::with_spans(lane, Vec::with_capacity(MARKS_PER_BATCH), 0)
    }

    /// A batch whose marks are written by other means.
    pub fn with_spans(lane: &Arc<Lane>, spans: Vec<Span>, marks: usize) -> Self {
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
    pub fn probe_before(&mut self, ticket: Ticket, mut write: impl FnMut(usize)) {
        if self.marks == 0 {
            for probe in self.lane.probes_before(ticket) {
                if let Some(open) = self.begin(probe, true, &mut write) {
                    self.end(open, &mut write);
                }
            }
        }
    }

    /// Starts an interval. If it `adjoins` the last, with neither work nor idle time between them,
    /// they share a mark. There is nothing to end if only the start is wanted.
    #[inline]
    pub fn begin(
        &mut self,
        ticket: Ticket,
        adjoins: bool,
        write: impl FnOnce(usize),
    ) -> Option<Open> {
        let shared = self.boundary.take().filter(|_| adjoins);
        let start = shared.unwrap_or_else(|| self.mark(write));
        self.spans.push(Span { ticket, start, end: (!ticket.has_end()).then_some(start) });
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

    /// Gives up the intervals, which then no longer count as lost.
    pub fn into_spans(mut self) -> Vec<Span> {
        std::mem::take(&mut self.spans)
    }

    /// Gives the marks their times, of which any may be missing.
    pub fn read(self, marks_ns: Vec<Option<u64>>) -> Readings {
        Readings { spans: self.into_spans(), marks_ns, handed_over: None }
    }
}

/// A batch that has run, with times in nanoseconds on the device's clock.
pub struct Readings {
    spans: Vec<Span>,
    marks_ns: Vec<Option<u64>>,
    /// When the host had it ready to submit, if that was long after its launches.
    pub handed_over: Option<Stopwatch>,
}

impl Readings {
    pub fn start_ns(&self) -> Option<u64> {
        self.marks_ns.iter().flatten().copied().next()
    }

    /// Each interval in order, and when it ran if the device could say.
    pub fn iter(&self) -> impl Iterator<Item = (&Ticket, Option<Range<u64>>)> {
        let time = |mark: Option<usize>| *self.marks_ns.get(mark?)?;
        self.spans.iter().map(move |span| {
            let ran = time(Some(span.start)).zip(time(span.end)).map(|(start, end)| start..end);
            (&span.ticket, ran.filter(|ran| ran.start <= ran.end))
        })
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.spans.iter().for_each(|span| self.lane.forfeit(span.ticket));
    }
}
