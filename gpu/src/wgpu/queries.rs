//! Pooled timestamp queries, and their way back to the host.

use std::sync::{Arc, Mutex, OnceLock};

use phasetime::Stopwatch;
use wgpu::{BufferUsages, QUERY_SIZE, QuerySet};

use crate::batch::{MARKS_PER_BATCH, MarkBatch};
use crate::lane::TimerLane;
use crate::pool::{Lease, Pool};
use crate::{Options, lock};

/// Batches share query sets, since Metal allows a device only a few.
const BATCHES_PER_SET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / MARKS_PER_BATCH;
const LABEL: Option<&str> = Some("phasetime");

pub struct Queries {
    device: wgpu::Device,
    lane: Arc<TimerLane>,
    /// Nanoseconds a tick, times 2^32. Ticks can be too large for an `f64` to hold exactly.
    period: u128,
    state: Mutex<State>,
}

struct State {
    pool: Pool<Slots>,
    newest_set: Option<QuerySet>,
    awaited: Vec<Awaited>,
}

/// A batch's part of a query set, and the buffers that it is read through.
pub struct Slots {
    pub set: QuerySet,
    first: u32,
    resolved: wgpu::Buffer,
    readback: wgpu::Buffer,
    /// The first timestamp that `readback` held when it was last read.
    last_read: Option<u64>,
}

/// A batch that an encoder is filling.
pub struct Sheet {
    pub batch: MarkBatch,
    pub slots: Lease<Slots>,
}

/// A batch whose encoder is finished.
struct Awaited {
    sheet: Sheet,
    /// Whether the map succeeded. The callback that says so holds the only other reference.
    is_mapped: Arc<OnceLock<bool>>,
    finished: Stopwatch,
}

impl Slots {
    /// The query that holds a mark.
    #[inline]
    pub fn query(&self, mark: usize) -> u32 {
        self.first + mark as u32
    }

    fn read_ticks(&mut self, marks: usize) -> Vec<u64> {
        let decode = |bytes: &[u8]| bytes.try_into().map_or(0, u64::from_le_bytes);
        let view = self.readback.get_mapped_range(..bytes(marks));
        let ticks: Vec<_> = view
            .map(|view| view.chunks_exact(QUERY_SIZE as usize).map(decode).collect())
            .unwrap_or_default();
        self.readback.unmap();
        // wgpu maps the buffer even if it rejected the submission that was to fill it.
        let first = ticks.first().copied().filter(|&tick| tick != 0);
        let is_stale = first.is_some() && std::mem::replace(&mut self.last_read, first) == first;
        if is_stale { Vec::new() } else { ticks }
    }
}

fn bytes(marks: usize) -> u64 {
    marks as u64 * u64::from(QUERY_SIZE)
}

impl Queries {
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        lane: &Arc<TimerLane>,
        options: &Options,
    ) -> Self {
        let period = (f64::from(queue.get_timestamp_period()) * 2_f64.powi(32)) as u128;
        let state =
            State { pool: Pool::new(options.batches), newest_set: None, awaited: Vec::new() };
        Self { device: device.clone(), lane: Arc::clone(lane), period, state: Mutex::new(state) }
    }

    /// An empty batch, unless all are in use.
    pub fn sheet(&self) -> Option<Sheet> {
        let State { pool, newest_set, .. } = &mut *lock(&self.state);
        let slots = pool.lease(|number| self.make_slots(number, newest_set))?;
        Some(Sheet { batch: MarkBatch::new(&self.lane), slots })
    }

    fn make_slots(&self, number: usize, newest_set: &mut Option<QuerySet>) -> Slots {
        let first = (number % BATCHES_PER_SET * MARKS_PER_BATCH) as u32;
        let set = newest_set.take().filter(|_| first > 0).unwrap_or_else(|| {
            self.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: LABEL,
                ty: wgpu::QueryType::Timestamp,
                count: wgpu::QUERY_SET_MAX_QUERIES,
            })
        });
        let buffer = |usage| {
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: LABEL,
                size: bytes(MARKS_PER_BATCH),
                usage,
                mapped_at_creation: false,
            })
        };
        Slots {
            set: newest_set.insert(set).clone(),
            first,
            resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readback: buffer(BufferUsages::COPY_DST | BufferUsages::MAP_READ),
            last_read: None,
        }
    }

    /// Finishes the encoder that wrote these batches, with the commands that send them to the host.
    pub fn finish(
        &self,
        mut encoder: wgpu::CommandEncoder,
        sheets: Vec<Sheet>,
    ) -> wgpu::CommandBuffer {
        for Sheet { batch, slots } in &sheets {
            let written = slots.query(0)..slots.query(batch.marks());
            encoder.resolve_query_set(&slots.set, written, &slots.resolved, 0);
        }
        let request = |sheet: Sheet| {
            let (slots, size) = (&sheet.slots, bytes(sheet.batch.marks()));
            encoder.copy_buffer_to_buffer(&slots.resolved, 0, &slots.readback, 0, size);
            let is_mapped = Arc::new(OnceLock::new());
            let answer = Arc::clone(&is_mapped);
            encoder.map_buffer_on_submit(
                &slots.readback,
                wgpu::MapMode::Read,
                ..size,
                move |map| {
                    let _ = answer.set(map.is_ok());
                },
            );
            (sheet, is_mapped)
        };
        let requests: Vec<_> = sheets.into_iter().map(request).collect();
        let buffer = encoder.finish();
        let finished = Stopwatch::start();
        let awaited = |(sheet, is_mapped)| Awaited { sheet, is_mapped, finished };
        lock(&self.state).awaited.extend(requests.into_iter().map(awaited));
        buffer
    }

    pub fn are_awaited(&self) -> bool {
        !lock(&self.state).awaited.is_empty()
    }

    /// Records the batches that have arrived, and frees them.
    pub fn collect(&self) {
        let mut state = lock(&self.state);
        let is_settled = |awaited: &mut Awaited| {
            Arc::get_mut(&mut awaited.is_mapped).is_some() || awaited.is_mapped.get().is_some()
        };
        let mut readings = Vec::new();
        for Awaited { sheet, is_mapped, finished } in state.awaited.extract_if(.., is_settled) {
            let Sheet { batch, mut slots } = sheet;
            let ticks = match is_mapped.get() {
                Some(true) => slots.read_ticks(batch.marks()),
                Some(false) => Vec::new(),
                // The callback was dropped with a command buffer that nobody submitted.
                None => continue,
            };
            // Metal leaves a zero where it took no sample.
            let ns = |tick| (tick != 0).then(|| ((u128::from(tick) * self.period) >> 32) as u64);
            let mut read = batch.read(ticks.into_iter().map(ns).collect());
            read.handed_over = Some(finished);
            readings.push(read);
        }
        self.lane.deliver(&readings);
    }

    /// Counts the batches that have not arrived as lost. They may yet be written, so none is reused.
    pub fn abandon(&self) {
        let mut state = lock(&self.state);
        state.awaited.clear();
        state.pool = Pool::new(0);
    }
}
