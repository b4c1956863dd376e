//! The driver calls that cudarc's safe API cannot make for a profiler.
//!
//! Its `elapsed_ms` waits for the device, it has no record flags, and each of its calls consumes
//! any error that the context was keeping for the program.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUstreamCaptureMode, CUstreamCaptureStatus};
use cudarc::driver::{CudaContext, CudaGraph, CudaStream, DriverError, result};

/// Makes a context current on this thread, until it is dropped.
pub struct Bound<'a> {
    context: &'a Arc<CudaContext>,
    is_pushed: bool,
    thread: PhantomData<*const ()>,
}

impl<'a> Bound<'a> {
    pub fn new(context: &'a Arc<CudaContext>) -> Self {
        let is_current = result::ctx::get_current() == Ok(Some(context.cu_ctx()));
        // SAFETY: the context is alive, and the borrow keeps it so until it is popped.
        let push = || unsafe { sys::cuCtxPushCurrent_v2(context.cu_ctx()) }.result().is_ok();
        Self { context, is_pushed: !is_current && push(), thread: PhantomData }
    }

    pub fn new_event(&self) -> Option<Event> {
        let raw = result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT).ok()?;
        Some(Event { raw, _context: Arc::clone(self.context) })
    }

    /// Whether work on the stream goes into a graph. The legacy stream gives an error while a
    /// stream that it synchronises with is captured, and any use of it would spoil that capture.
    pub fn is_capturing(&self, stream: &CudaStream) -> Result<bool, DriverError> {
        // SAFETY: the stream is alive.
        let status = unsafe { result::stream::is_capturing(stream.cu_stream()) }?;
        Ok(status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
    }

    /// Ends the stream's capture, if there is one, and discards its graph.
    pub fn discard_capture(&self, stream: &CudaStream) {
        if self.is_capturing(stream) != Ok(true) {
            return;
        }
        // SAFETY: the stream is alive.
        let graph = unsafe { result::stream::end_capture(stream.cu_stream()) };
        if let Some(graph) = graph.ok().filter(|graph| !graph.is_null()) {
            // SAFETY: the graph is new, and nothing else has its handle.
            let _ = unsafe { result::graph::destroy(graph) };
        }
    }

    /// Records an event. In a capture, only an external event becomes a node that takes the time.
    pub fn record(&self, event: &Event, stream: &CudaStream, is_external: bool) -> bool {
        let flags = match is_external {
            true => sys::CUevent_record_flags::CU_EVENT_RECORD_EXTERNAL,
            false => sys::CUevent_record_flags::CU_EVENT_RECORD_DEFAULT,
        };
        // SAFETY: the event and the stream are alive.
        let status =
            unsafe { sys::cuEventRecordWithFlags(event.raw, stream.cu_stream(), flags as u32) };
        status.result().is_ok()
    }

    /// Whether the stream has yet to reach an event. One that failed is not pending.
    pub fn is_pending(&self, event: &Event) -> bool {
        // SAFETY: the event is alive.
        let status = beside_captures(|| unsafe { result::event::query(event.raw) });
        status == Err(DriverError(sys::CUresult::CUDA_ERROR_NOT_READY))
    }

    /// The time between two completed events. It does not wait.
    pub fn elapsed_ns(&self, start: &Event, end: &Event) -> Option<i64> {
        // SAFETY: both events are alive.
        let ms = beside_captures(|| unsafe { result::event::elapsed(start.raw, end.raw) }).ok()?;
        Some((f64::from(ms) * 1e6).round() as i64)
    }
}

impl Drop for Bound<'_> {
    fn drop(&mut self) {
        if self.is_pushed {
            // SAFETY: `new` pushed a context on this thread, and the call writes one handle.
            let _ = unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
        }
    }
}

/// Makes a call that would otherwise invalidate any capture under way, even of another stream.
fn beside_captures<R>(call: impl FnOnce() -> R) -> R {
    let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the call swaps this thread's mode with the valid one in `mode`.
    let mut exchange = || unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) };
    let _ = exchange();
    let value = call();
    let _ = exchange();
    value
}

pub struct Event {
    raw: sys::CUevent,
    _context: Arc<CudaContext>,
}

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Event {}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event and its context are alive, and nothing uses the handle after this.
        let _ = unsafe { result::event::destroy(self.raw) };
    }
}

/// A graph, and those of its nodes that record a timer's events.
pub struct MarkedGraph {
    pub graph: CudaGraph,
    /// By mark: the node, and the event that it was captured with.
    nodes: Vec<(sys::CUgraphNode, Event)>,
}

impl MarkedGraph {
    /// Finds the node of each event.
    pub fn new(graph: CudaGraph, events: Vec<Event>) -> Self {
        let mut found = std::collections::HashMap::new();
        if !events.is_empty() {
            found.extend(event_nodes(&graph).unwrap_or_default());
        }
        let with_node = |event: Event| (found.remove(&event.raw).unwrap_or(ptr::null_mut()), event);
        Self { graph, nodes: events.into_iter().map(with_node).collect() }
    }

    pub fn marks(&self) -> usize {
        self.nodes.len()
    }

    /// Has later launches record these events, or with none, the graph's own. The caller keeps them
    /// alive until it has assigned others.
    pub fn assign(&self, events: Option<&[Event]>) -> bool {
        let mut is_complete = true;
        for (mark, (node, own)) in self.nodes.iter().enumerate() {
            let event = events.and_then(|events| events.get(mark)).unwrap_or(own);
            let exec = self.graph.cu_graph_exec();
            // SAFETY: the node is in the graph that `exec` was made from, and all three are alive.
            let set = || unsafe { sys::cuGraphExecEventRecordNodeSetEvent(exec, *node, event.raw) };
            is_complete &= !node.is_null() && set().result().is_ok();
        }
        is_complete
    }
}

fn event_nodes(graph: &CudaGraph) -> Result<Vec<(sys::CUevent, sys::CUgraphNode)>, DriverError> {
    let mut count = 0;
    // SAFETY: the graph is alive. Given no array, the call only writes the count.
    unsafe { sys::cuGraphGetNodes(graph.cu_graph(), ptr::null_mut(), &mut count) }.result()?;
    let mut nodes = vec![ptr::null_mut(); count];
    // SAFETY: `nodes` has room for `count` handles.
    unsafe { sys::cuGraphGetNodes(graph.cu_graph(), nodes.as_mut_ptr(), &mut count) }.result()?;
    let with_event = |node| {
        let mut event = ptr::null_mut();
        // SAFETY: the node is alive. For any kind but an event record, the call gives an error.
        let status = unsafe { sys::cuGraphEventRecordNodeGetEvent(node, &mut event) };
        status.result().ok().map(|()| (event, node))
    };
    Ok(nodes.into_iter().filter_map(with_event).collect())
}
