//! Timing the commands inside an encoder or a pass.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::wgpu::{self, Features, QuerySet};
use phasetime::{COMPILED_IN, Launch};

use super::queries::QueryBatch;
use super::readback::Readback;
use super::timer::QueueState;
use crate::lane::TimingTicket;

/// The `write_timestamp` of an encoder or a pass.
type Write<T> = fn(&mut T, &QuerySet, u32);

/// An encoder or a pass to write timestamps in.
pub(super) struct StampTarget<'a, T> {
    pub recorder: &'a mut T,
    pub write: Write<T>,
    /// Whether its last command was the timestamp that ended an interval.
    pub is_at_boundary: &'a mut bool,
}

/// The timestamps of one encoder.
pub(super) struct Stamps {
    pub state: Arc<QueueState>,
    pub batches: Vec<QueryBatch>,
    /// Whether the pool ran out. The encoder then stops asking, since that would slow each launch.
    is_starved: bool,
}

/// The queries that a pass writes at its start and end.
pub(super) struct PassQueries {
    pub set: QuerySet,
    pub start: Option<u32>,
    pub end: Option<u32>,
}

impl Stamps {
    pub fn new(state: &Arc<QueueState>) -> Self {
        let state = Arc::clone(state);
        Self { state, batches: Vec::new(), is_starved: false }
    }

    pub fn has(&self, feature: Features) -> bool {
        self.state.features.contains(feature)
    }

    /// Admits a launch and finds room for it. One that is not `possible` to time counts as lost.
    #[inline]
    fn admit(&mut self, launch: Launch, possible: bool) -> Option<(TimingTicket, &mut QueryBatch)> {
        let ticket = self.state.lane.admit(launch)?;
        let has_room = self.batches.last().is_some_and(|queries| queries.batch.has_room());
        if possible && (has_room || self.add_batch()) {
            return Some((ticket, self.batches.last_mut()?));
        }
        self.state.lane.refuse(ticket);
        None
    }

    #[cold]
    fn add_batch(&mut self) -> bool {
        let readback = self.state.readback.as_ref().filter(|_| !self.is_starved);
        let queries = readback.and_then(Readback::lend);
        self.is_starved = queries.is_none();
        self.batches.extend(queries);
        !self.is_starved
    }

    /// Runs `body` between two timestamps, of which the first may be the last interval's end.
    #[inline]
    pub fn time<T, R>(
        &mut self,
        StampTarget { recorder, write, is_at_boundary }: StampTarget<T>,
        possible: bool,
        launch: Launch,
        body: impl FnOnce(&mut T) -> R,
    ) -> R {
        let adjoins = std::mem::take(is_at_boundary);
        let Some((ticket, QueryBatch { batch, slots })) = self.admit(launch, possible) else {
            return body(recorder);
        };
        let stamp = |recorder: &mut T, mark| write(recorder, &slots.set, slots.query(mark));
        batch.probe_before(ticket, |mark| stamp(recorder, mark));
        let open = batch.begin(ticket, adjoins, |mark| stamp(recorder, mark));
        let value = body(recorder);
        if let Some(open) = open {
            batch.end(open, |mark| stamp(recorder, mark));
            *is_at_boundary = true;
        }
        value
    }

    /// Times the pass that begins next on `encoder`.
    pub fn time_pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        possible: bool,
        launch: Launch,
    ) -> Option<PassQueries> {
        let can_probe = self.has(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        let (ticket, QueryBatch { batch, slots }) = self.admit(launch, possible)?;
        if can_probe {
            batch.probe_before(ticket, |mark| slots.write(encoder, mark));
        }
        let (mut start, mut end) = (None, None);
        if let Some(open) = batch.begin(ticket, false, |mark| start = Some(slots.query(mark))) {
            batch.end(open, |mark| end = Some(slots.query(mark)));
        }
        Some(PassQueries { set: slots.set.clone(), start, end })
    }
}

/// A compute or render pass whose commands can be timed. It dereferences to wgpu's own.
pub struct Pass<'encoder, P> {
    pass: P,
    write: Write<P>,
    is_at_boundary: bool,
    /// This is `None` if the pass is timed as a whole, or not at all.
    stamps: Option<&'encoder mut Stamps>,
}

impl<'encoder, P> Pass<'encoder, P> {
    #[inline]
    pub(super) fn new(pass: P, write: Write<P>, stamps: Option<&'encoder mut Stamps>) -> Self {
        Self { pass, write, is_at_boundary: false, stamps }
    }

    /// Times the dispatches or draws that `body` records, and gives its value.
    ///
    /// Consecutive calls share one timestamp. Any other use of the pass between them makes a
    /// second timestamp necessary, so set pipelines and bind groups inside `body`.
    ///
    /// On a device that cannot write timestamps inside passes, the work is part of
    /// [`Gpu::Work`](crate::Gpu::Work) instead.
    #[inline]
    pub fn time<R>(&mut self, launch: Launch, body: impl FnOnce(&mut P) -> R) -> R {
        let Self { pass, write, is_at_boundary, stamps } = self;
        let target = StampTarget { recorder: pass, write: *write, is_at_boundary };
        match stamps {
            Some(stamps) if COMPILED_IN => stamps.time(target, true, launch, body),
            _ => body(target.recorder),
        }
    }
}

impl<P> Deref for Pass<'_, P> {
    type Target = P;

    #[inline]
    fn deref(&self) -> &P {
        &self.pass
    }
}

impl<P> DerefMut for Pass<'_, P> {
    #[inline]
    fn deref_mut(&mut self) -> &mut P {
        self.is_at_boundary = false;
        &mut self.pass
    }
}

impl<P: fmt::Debug> fmt::Debug for Pass<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pass.fmt(f)
    }
}
