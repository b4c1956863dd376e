//! Pooled events: recording them on a stream, and reading them once it has passed them.

use std::collections::VecDeque;
use std::sync::Arc;

use cudarc::driver::CudaStream;

use super::driver::{Bound, Event};
use crate::batch::{MarkBatch, Open};
use crate::lane::{TimerLane, TimingTicket};
use crate::pool::{Lease, Pool};

/// The events of one stream.
pub struct Events {
    stream: Arc<CudaStream>,
    lane: Arc<TimerLane>,
    pool: Pool<Vec<Event>>,
    /// The batch that is being filled, and the step that it began in.
    current: Option<(Sheet, u64)>,
    /// How many of its intervals have begun and not ended.
    open: usize,
    awaited: VecDeque<Sheet>,
    /// The last event that was read, and its time. Events have no times but relative ones, which
    /// are `f32` milliseconds, so each is read against the one before it.
    anchor: Option<(Event, u64)>,
}

/// A batch and its events.
pub struct Sheet {
    pub batch: MarkBatch,
    pub marker: Marker,
}

pub struct Marker {
    pub events: Lease<Vec<Event>>,
    /// Whether some event was not recorded, and so may hold an earlier use's time.
    pub is_spoiled: bool,
}

impl Marker {
    /// Makes sure that there are this many events.
    pub fn reserve(&mut self, driver: &Bound, count: usize) -> bool {
        let missing = count.saturating_sub(self.events.len());
        self.events.extend((0..missing).map_while(|_| driver.new_event()));
        self.events.len() >= count
    }

    pub fn write(&mut self, driver: &Bound, stream: &CudaStream, mark: usize, in_graph: bool) {
        self.is_spoiled |= !(self.reserve(driver, mark + 1)
            && driver.record(&self.events[mark], stream, in_graph));
    }
}

impl Sheet {
    fn is_pending(&self, driver: &Bound) -> bool {
        let last = self.batch.marks().checked_sub(1).and_then(|mark| self.marker.events.get(mark));
        last.is_some_and(|event| driver.is_pending(event))
    }
}

impl Events {
    pub fn new(stream: &Arc<CudaStream>, lane: &Arc<TimerLane>, batches: usize) -> Self {
        Self {
            stream: Arc::clone(stream),
            lane: Arc::clone(lane),
            pool: Pool::new(batches),
            current: None,
            open: 0,
            awaited: VecDeque::new(),
            anchor: None,
        }
    }

    /// Events for a new batch, unless all are in use.
    pub fn marker(&mut self, driver: &Bound) -> Option<Marker> {
        self.collect(driver);
        Some(Marker { events: self.pool.lease(|_| Vec::new())?, is_spoiled: false })
    }

    /// Starts an interval. If it `follows` the last with no other work between, and the stream is
    /// still busy with that, they share an event. On an idle stream that would hide the idle time.
    pub fn begin(&mut self, driver: &Bound, ticket: TimingTicket, follows: bool) -> Option<Open> {
        if !self.make_room(driver, ticket) {
            self.lane.refuse(ticket);
            return None;
        }
        let (sheet, _) = self.current.as_mut()?;
        let adjoins = follows && sheet.is_pending(driver);
        let write = |mark| sheet.marker.write(driver, &self.stream, mark, false);
        let open = sheet.batch.begin(ticket, adjoins, write)?;
        self.open += 1;
        Some(open)
    }

    /// Makes sure of a current batch with room for an interval, after any probes that are due.
    pub fn make_room(&mut self, driver: &Bound, ticket: TimingTicket) -> bool {
        let step = phasetime::steps_ended();
        let fits = |(sheet, began): &(Sheet, u64)| sheet.batch.has_room() && *began == step;
        if self.open == 0 && !self.current.as_ref().is_some_and(fits) {
            self.seal();
            let batch = MarkBatch::new(&self.lane);
            self.current = self.marker(driver).map(|marker| (Sheet { batch, marker }, step));
        }
        // Inside another interval the batch cannot be sealed, so it grows, within reason.
        let current = self.current.as_mut().filter(|(sheet, _)| sheet.batch.marks() < 1 << 16);
        let Some((Sheet { batch, marker }, _)) = current else { return false };
        if self.lane.wants_probes() {
            // Making an event takes longer than recording one, and would count as the timer's cost.
            marker.reserve(driver, 16);
            batch.probe_before(ticket, |mark| marker.write(driver, &self.stream, mark, false));
        }
        true
    }

    /// Ends an interval. It is lost if it is not given, or if the stream is being captured by now.
    pub fn end(&mut self, driver: &Bound, open: Option<Open>) {
        self.open -= 1;
        if let Some((Sheet { batch, marker }, _)) = &mut self.current
            && let Some(open) = open
            && driver.is_capturing(&self.stream) == Ok(false)
        {
            batch.end(open, |mark| marker.write(driver, &self.stream, mark, false));
        }
    }

    /// Stops filling the current batch, so that it can be read. It cannot while an interval is open.
    pub fn seal(&mut self) -> bool {
        if self.open == 0 {
            self.awaited.extend(self.current.take().map(|(sheet, _)| sheet));
        }
        self.open == 0
    }

    /// Like `seal`, whatever is open.
    pub fn seal_for_good(&mut self) {
        self.awaited.extend(self.current.take().map(|(sheet, _)| sheet));
        self.pool = Pool::new(0);
    }

    pub fn push(&mut self, sheet: Sheet) {
        self.awaited.push_back(sheet);
    }

    pub fn are_awaited(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Counts the batches that the stream has not reached as lost.
    pub fn abandon(&mut self) {
        self.awaited.clear();
    }

    /// Records the batches that the stream has passed, and frees them.
    pub fn collect(&mut self, driver: &Bound) {
        let passed = self.awaited.iter().take_while(|sheet| !sheet.is_pending(driver)).count();
        let mut readings = Vec::new();
        for Sheet { batch, mut marker } in self.awaited.drain(..passed) {
            let marks = if marker.is_spoiled { 0 } else { batch.marks() };
            let marks_ns = read(driver, &mut self.anchor, &mut marker.events, marks);
            readings.push(batch.read(marks_ns));
        }
        self.lane.deliver(&readings);
    }
}

/// Reads the first `marks` events, and trades the last of them for the anchor.
fn read(
    driver: &Bound,
    anchor: &mut Option<(Event, u64)>,
    events: &mut Vec<Event>,
    marks: usize,
) -> Vec<Option<u64>> {
    let mut marks_ns = Vec::with_capacity(marks);
    let mut latest: Option<(usize, u64)> = None;
    for (mark, event) in events.iter().enumerate().take(marks) {
        let before = latest.map(|(mark, ns)| (&events[mark], ns));
        let ns = match before.or(anchor.as_ref().map(|(event, ns)| (event, *ns))) {
            Some((before, ns)) => {
                driver.elapsed_ns(before, event).map(|since| ns.saturating_add_signed(since))
            }
            None => Some(0),
        };
        latest = ns.map(|ns| (mark, ns)).or(latest);
        marks_ns.push(ns);
    }
    if let Some((mark, ns)) = latest {
        let last = events.swap_remove(mark);
        events.extend(anchor.replace((last, ns)).map(|(event, _)| event));
    }
    marks_ns
}
