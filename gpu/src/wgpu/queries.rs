//! Timestamp queries and the buffers that they are read through. Both are costly to make, so they
//! are lent out a batch at a time.

use std::sync::Arc;

use super::wgpu::{self, BufferUsages, CommandEncoder, QUERY_SIZE, QuerySet};
use crate::batch::{MARKS_PER_BATCH, MarkBatch};
use crate::lane::TimerLane;
use crate::pool::{Lease, Pool};
use crate::reply::Replier;
use crate::ticks::StaleFilter;

/// Batches share query sets, since Metal allows a device only a few.
const BATCHES_PER_SET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / MARKS_PER_BATCH;
/// What the timer's own objects are called in wgpu's messages and in graphics debuggers.
pub const LABEL: Option<&str> = Some("phasetime");

pub struct QueryPool {
    pool: Pool<Slots>,
    newest_set: Option<QuerySet>,
}

/// A batch's part of a query set, and the buffers that it is read through.
pub struct Slots {
    pub set: QuerySet,
    first: u32,
    /// wgpu does not let the host map a buffer that queries are resolved into, so there are two.
    resolved: wgpu::Buffer,
    readback: wgpu::Buffer,
    filter: StaleFilter,
}

/// A batch of marks, with the queries that hold them.
pub struct QueryBatch {
    pub batch: MarkBatch,
    pub slots: Lease<Slots>,
}

impl QueryPool {
    pub fn new(batches: usize) -> Self {
        Self { pool: Pool::new(batches), newest_set: None }
    }

    /// Gives an empty batch, unless all are in use.
    pub fn lend(&mut self, device: &wgpu::Device, lane: &Arc<TimerLane>) -> Option<QueryBatch> {
        let slots = self.pool.lease(|number| Slots::new(device, number, &mut self.newest_set))?;
        Some(QueryBatch { batch: MarkBatch::new(lane), slots })
    }
}

impl Slots {
    fn new(device: &wgpu::Device, number: usize, newest_set: &mut Option<QuerySet>) -> Self {
        let first = (number % BATCHES_PER_SET * MARKS_PER_BATCH) as u32;
        let set = newest_set.take().filter(|_| first > 0).unwrap_or_else(|| {
            device.create_query_set(&wgpu::QuerySetDescriptor {
                label: LABEL,
                ty: wgpu::QueryType::Timestamp,
                count: wgpu::QUERY_SET_MAX_QUERIES,
            })
        });
        let buffer = |usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: LABEL,
                size: bytes(MARKS_PER_BATCH),
                usage,
                mapped_at_creation: false,
            })
        };
        Self {
            set: newest_set.insert(set).clone(),
            first,
            resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readback: buffer(BufferUsages::COPY_DST | BufferUsages::MAP_READ),
            filter: StaleFilter::new(),
        }
    }

    /// Gives the number of the query that holds a mark.
    #[inline]
    pub fn query(&self, mark: usize) -> u32 {
        self.first + mark as u32
    }

    pub fn write(&self, encoder: &mut CommandEncoder, mark: usize) {
        encoder.write_timestamp(&self.set, self.query(mark));
    }
}

impl QueryBatch {
    /// Records the first step of the way to the host, which moves the timestamps into a buffer.
    pub fn resolve(&self, encoder: &mut CommandEncoder) {
        let Self { batch, slots } = self;
        let written = slots.query(0)..slots.query(batch.marks());
        encoder.resolve_query_set(&slots.set, written, &slots.resolved, 0);
    }

    /// Records the second step. Once `replier` has reported success, call `read_ticks`.
    pub fn copy_to_host(&self, encoder: &mut CommandEncoder, replier: Replier) {
        let (slots, size) = (&self.slots, bytes(self.batch.marks()));
        encoder.copy_buffer_to_buffer(&slots.resolved, 0, &slots.readback, 0, size);
        let reply = move |mapped: Result<_, _>| replier.send(mapped.is_ok());
        encoder.map_buffer_on_submit(&slots.readback, wgpu::MapMode::Read, ..size, reply);
    }

    /// Reads the mapped buffer and unmaps it.
    ///
    /// wgpu maps the buffer even if it rejected the submission that was to fill it. The buffer then
    /// holds what it held before, which the filter removes.
    pub fn read_ticks(&mut self) -> Vec<Option<u64>> {
        let Slots { readback, filter, .. } = &mut *self.slots;
        let view = readback.get_mapped_range(..bytes(self.batch.marks()));
        let decode = |bytes: &[u8; QUERY_SIZE as usize]| u64::from_le_bytes(*bytes);
        let ticks = view.map(|view| filter.fresh(view.as_chunks().0.iter().map(decode)));
        readback.unmap();
        ticks.unwrap_or_default()
    }
}

fn bytes(marks: usize) -> u64 {
    marks as u64 * u64::from(QUERY_SIZE)
}
