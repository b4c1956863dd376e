//! Timing the kernels inside a captured graph, each time that it is launched.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaStream, DriverError};
use phasetime::Launch;

use super::driver::{Bound, Event, MarkedGraph};
use super::events::{Marker, Sheet};
use super::stream_lane::StreamLane;
use super::{StreamTimer, on_host};
use crate::batch::{MarkBatch, MarkPair, Open};
use crate::lane::{Purpose, TimingTicket};
use crate::pool::Pool;
use crate::wrapping::cupti_runs;
use crate::{Gpu, lock};

/// The intervals of the graph that a timer is capturing.
pub struct Capture(Sheet);

impl Capture {
    pub fn begin(
        &mut self,
        driver: &Bound,
        stream: &CudaStream,
        launch: Launch,
        follows: bool,
    ) -> Option<Open> {
        let Sheet { batch, marker } = &mut self.0;
        let ticket = TimingTicket { purpose: Purpose::Work(launch), untimed_before: 0 };
        batch.begin(ticket, follows, |mark| marker.write(driver, stream, mark, true))
    }

    pub fn end(&mut self, driver: &Bound, stream: &CudaStream, open: Open) {
        let Sheet { batch, marker } = &mut self.0;
        batch.end(open, |mark| marker.write(driver, stream, mark, true));
    }
}

/// Leaves the stream as it was before a capture, however that ends. Its body may panic, and cudarc's
/// `end_capture` does not end it if the context has kept an earlier error.
struct Capturing<'a> {
    stream: &'a CudaStream,
    lane: Option<Arc<StreamLane>>,
}

impl Capturing<'_> {
    /// The intervals that were captured, and their events.
    fn take_intervals(&self) -> Option<(Vec<MarkPair>, Vec<Event>)> {
        let Capture(Sheet { batch, mut marker }) =
            lock(&self.lane.as_ref()?.state).capture.take()?;
        let mut spans = batch.into_spans();
        if marker.is_spoiled {
            spans.iter_mut().for_each(|span| span.end = None);
        }
        Some((spans, std::mem::take(&mut *marker.events)))
    }
}

impl Drop for Capturing<'_> {
    fn drop(&mut self) {
        Bound::new(self.stream.context()).discard_capture(self.stream);
        self.take_intervals();
    }
}

impl StreamTimer {
    /// Captures what `body` puts on the stream, and gives its value and the graph.
    ///
    /// Work that this timer times in `body` is timed at each [`Graph::launch`]. The events for that
    /// are part of the graph, so they cost time in untimed steps too. The arguments and errors are
    /// those of cudarc's `begin_capture` and `end_capture`. After an error or a panic, the stream is no
    /// longer being captured.
    pub fn capture<R>(
        &self,
        mode: CUstreamCaptureMode,
        flags: CUgraphInstantiate_flags,
        body: impl FnOnce() -> R,
    ) -> Result<(R, Option<Graph>), DriverError> {
        let lane = self.timing_lane();
        self.stream.begin_capture(mode)?;
        let capturing = Capturing { stream: &self.stream, lane };
        if let Some(shared) = &capturing.lane {
            // The graph keeps these events, so they are not from the stream's pool.
            let events = Pool::new(1).lease(|_| Vec::new());
            let marker = events.map(|events| Marker { events, is_spoiled: false });
            let sheet = marker.map(|marker| Sheet { batch: MarkBatch::new(&shared.lane), marker });
            lock(&shared.state).capture = sheet.map(Capture);
        }
        let value = body();
        let (spans, events) = capturing.take_intervals().unwrap_or_default();
        let graph = self.stream.end_capture(flags)?.map(|graph| Graph {
            marked: MarkedGraph::new(graph, events),
            spans,
            has_pooled_events: false.into(),
            timer: self.clone(),
        });
        Ok((value, graph))
    }
}

/// A graph from [`StreamTimer::capture`].
pub struct Graph {
    marked: MarkedGraph,
    spans: Vec<MarkPair>,
    /// Whether its nodes still name the events of an earlier launch, which may be in use again.
    has_pooled_events: Cell<bool>,
    timer: StreamTimer,
}

impl Graph {
    /// Launches the graph. Its timed work is filed under the section and step that are open now.
    ///
    /// Each launch gets events of its own, so many may be under way at once.
    pub fn launch(&self) -> Result<(), DriverError> {
        let launch = || on_host(Gpu::Submit, || self.marked.graph.launch());
        let Some(shared) = self.timer.lane() else { return launch() };
        let driver = Bound::new(shared.stream.context());
        let sheet = if cupti_runs() { None } else { self.prepare(&shared, &driver) };
        if self.has_pooled_events.replace(sheet.is_some()) && sheet.is_none() {
            self.marked.assign(None);
        }
        launch()?;
        if let Some(mut sheet) = sheet {
            // A last event on the stream itself says when all of the graph's have been passed.
            sheet.marker.write(&driver, &shared.stream, self.marked.marks(), false);
            lock(&shared.state).events.push(sheet);
        }
        Ok(())
    }

    /// Admits the intervals of one launch, and gives the graph events for them.
    fn prepare(&self, shared: &StreamLane, driver: &Bound) -> Option<Sheet> {
        let admit = |span: &MarkPair| {
            let Purpose::Work(launch) = span.ticket.purpose else { return None };
            Some(MarkPair { ticket: shared.lane.admit(launch.again())?, ..*span })
        };
        let spans: Vec<_> = self.spans.iter().filter_map(admit).collect();
        let first = spans.first().map(|span| span.ticket);
        let marks = self.marked.marks();
        let batch = MarkBatch::with_spans(&shared.lane, spans, marks + 1);
        let events = &mut lock(&shared.state).events;
        let first = first.filter(|_| driver.is_capturing(&shared.stream) == Ok(false));
        let marker = first.and_then(|ticket| {
            if shared.lane.wants_probes() {
                events.make_room(driver, ticket);
            }
            events.seal().then(|| events.marker(driver))?
        });
        let Some(mut marker) = marker else {
            shared.lane.pass_over();
            return None;
        };
        marker.reserve(driver, marks + 1);
        marker.is_spoiled = !self.marked.assign(Some(&marker.events));
        Some(Sheet { batch, marker })
    }

    /// Like cudarc's `CudaGraph::upload`.
    pub fn upload(&self) -> Result<(), DriverError> {
        self.marked.graph.upload()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").finish_non_exhaustive()
    }
}
