//! Follows batches of timestamps from their encoders back to the host, without waiting for them.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use phasetime::Stopwatch;

use super::queries::{LABEL, QueryBatch, QueryPool};
use super::wgpu::{self, CommandBuffer, CommandEncoder};
use crate::batch::Readings;
use crate::lane::TimerLane;
use crate::reply::{Outcome, Replier, Reply, expect_reply};
use crate::ticks::{DeviceClock, HostWindow};
use crate::{Options, lock};

pub struct Readback {
    device: wgpu::Device,
    queue: wgpu::Queue,
    lane: Arc<TimerLane>,
    /// Whether timestamps are resolved by a submission of their own, once their work has completed.
    /// Otherwise the encoder that wrote them resolves them too.
    resolves_late: bool,
    /// Held while such a submission is made, so that they reach the queue in order.
    resolving: Mutex<()>,
    state: Mutex<InFlight>,
}

struct InFlight {
    pool: QueryPool,
    clock: DeviceClock,
    pending: Vec<PendingBatch>,
}

/// A batch that the device may be writing. Its queries cannot be lent again until it has settled.
struct PendingBatch {
    queries: QueryBatch,
    /// The time before which none of its work can have run, on the real clock and the recorder's.
    opened: Instant,
    handed_over: Stopwatch,
    /// For an interval in encoders that the timer does not own, whether each of the two has run.
    ends: Option<[Reply; 2]>,
    /// Whether `reply` is about the mapping of the buffer. Until then it is about the work itself.
    is_resolved: bool,
    reply: Reply,
}

/// A batch that [`Readback::close`] has yet to end. If this is dropped, the batch is lost.
pub struct OpenBatch {
    replier: Replier,
    ended: Replier,
}

impl Readback {
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        lane: &Arc<TimerLane>,
        options: &Options,
    ) -> Self {
        let clock = DeviceClock::new(queue.get_timestamp_period());
        let pool = QueryPool::new(options.batches);
        Self {
            device: device.clone(),
            queue: queue.clone(),
            lane: Arc::clone(lane),
            resolves_late: options.resolves_late,
            resolving: Mutex::new(()),
            state: Mutex::new(InFlight { pool, clock, pending: Vec::new() }),
        }
    }

    /// Gives an empty batch, unless all are in use even after those that have arrived are freed.
    pub fn lend(&self) -> Option<QueryBatch> {
        self.collect();
        lock(&self.state).pool.lend(&self.device, &self.lane)
    }

    /// Finishes the encoder that wrote these batches, and expects them back.
    pub fn finish(&self, mut encoder: CommandEncoder, batches: Vec<QueryBatch>) -> CommandBuffer {
        self.resolve_completed();
        let (repliers, replies): (Vec<_>, Vec<_>) = batches.iter().map(|_| expect_reply()).unzip();
        self.request(&mut encoder, batches.iter().zip(repliers).collect());
        let buffer = encoder.finish();
        let pending = batches.into_iter().zip(replies);
        let pending = pending.map(|(queries, reply)| self.pending(queries, None, reply));
        lock(&self.state).pending.extend(pending);
        buffer
    }

    /// Expects a batch that `encoder` has begun to write. Pass the result to [`close`](Self::close)
    /// with the encoder that writes the rest.
    pub fn open(&self, encoder: &mut CommandEncoder, queries: QueryBatch) -> OpenBatch {
        let [(started, start), (ended, end), (replier, reply)] = [(); 3].map(|()| expect_reply());
        encoder.on_submitted_work_done(move || started.send(true));
        lock(&self.state).pending.push(self.pending(queries, Some([start, end]), reply));
        OpenBatch { replier, ended }
    }

    /// Lets `write` add the last marks of a batch from [`open`](Self::open).
    pub fn close(
        &self,
        encoder: &mut CommandEncoder,
        OpenBatch { replier, ended }: OpenBatch,
        write: impl FnOnce(&mut CommandEncoder, &mut QueryBatch),
    ) {
        self.resolve_completed();
        let mut state = lock(&self.state);
        if let Some(pending) = state.pending.iter_mut().find(|it| it.reply.comes_from(&replier)) {
            write(encoder, &mut pending.queries);
            encoder.on_submitted_work_done(move || ended.send(true));
            self.request(encoder, vec![(&pending.queries, replier)]);
        }
    }

    fn pending(&self, queries: QueryBatch, ends: Option<[Reply; 2]>, reply: Reply) -> PendingBatch {
        let (opened, handed_over) = (Instant::now(), Stopwatch::start());
        let is_resolved = !self.resolves_late;
        PendingBatch { queries, opened, handed_over, ends, is_resolved, reply }
    }

    /// Asks for a reply about each batch, whose last mark `encoder` has written.
    fn request(&self, encoder: &mut CommandEncoder, batches: Vec<(&QueryBatch, Replier)>) {
        if self.resolves_late {
            for (_, replier) in batches {
                encoder.on_submitted_work_done(move || replier.send(true));
            }
        } else {
            send_to_host(encoder, batches);
        }
    }

    /// If timestamps are resolved late, submits the commands that do so for all completed work.
    pub fn resolve_completed(&self) {
        // A submission runs the program's callbacks, which may come back here. So this must not wait.
        let Some(Ok(_turn)) = self.resolves_late.then(|| self.resolving.try_lock()) else {
            return;
        };
        let mut state = lock(&self.state);
        let mut completed = Vec::new();
        for pending in state.pending.iter_mut().filter(|it| !it.is_resolved && it.reply.is_done()) {
            let (replier, reply) = expect_reply();
            (pending.is_resolved, pending.reply) = (true, reply);
            completed.push((&pending.queries, replier));
        }
        if completed.is_empty() {
            return;
        }
        let descriptor = wgpu::CommandEncoderDescriptor { label: LABEL };
        let mut encoder = self.device.create_command_encoder(&descriptor);
        send_to_host(&mut encoder, completed);
        drop(state);
        self.queue.submit([encoder.finish()]);
    }

    /// Whether a submission of [`resolve_completed`](Self::resolve_completed) has yet to reply.
    pub fn awaits_late_resolve(&self) -> bool {
        let is_awaited = |it: &PendingBatch| it.is_resolved && it.reply.outcome().is_none();
        self.resolves_late && lock(&self.state).pending.iter().any(is_awaited)
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.state).pending.is_empty()
    }

    /// Records the batches that have arrived, and frees them.
    pub fn collect(&self) {
        let InFlight { pending, clock, .. } = &mut *lock(&self.state);
        // The recorder takes intervals in the order of their starts. An interval across encoders
        // starts before those inside it and arrives after them, so they wait for it.
        let is_enclosing = |it: &&PendingBatch| it.ends.is_some() && !it.is_settled();
        let held_from = pending.iter().filter(is_enclosing).map(|it| it.opened).min();
        let is_ready =
            |it: &mut PendingBatch| it.is_settled() && held_from.is_none_or(|at| it.opened < at);
        let readings: Vec<_> =
            pending.extract_if(.., is_ready).filter_map(|it| it.read(clock)).collect();
        self.lane.deliver(&readings);
    }

    /// Records what has arrived, and counts the rest as lost. The device may yet write to those
    /// batches, so none is lent again.
    pub fn abandon(&self) {
        let mut state = lock(&self.state);
        state.pending.retain(PendingBatch::is_settled);
        state.pool = QueryPool::new(0);
        drop(state);
        self.collect();
    }
}

/// Resolves all of the batches first, so that the copies need not each wait for a resolve.
fn send_to_host(encoder: &mut CommandEncoder, batches: Vec<(&QueryBatch, Replier)>) {
    batches.iter().for_each(|(queries, _)| queries.resolve(encoder));
    batches.into_iter().for_each(|(queries, replier)| queries.copy_to_host(encoder, replier));
}

impl PendingBatch {
    /// Whether the batch has arrived, or never will.
    fn is_settled(&self) -> bool {
        let has_ended = match self.reply.outcome() {
            Some(Outcome::Done(_)) => self.is_resolved,
            outcome => outcome.is_some(),
        };
        has_ended && self.ends.iter().flatten().all(|end| end.outcome().is_some())
    }

    /// Gives `None` if none of the work ran. Its intervals are then lost, but leave no gap that
    /// could be mistaken for idle time.
    fn read(mut self, clock: &mut DeviceClock) -> Option<Readings> {
        let marks_ns = match self.reply.outcome()? {
            Outcome::Done(closed) => {
                let mut ticks = self.queries.read_ticks();
                // Unless the start ran first, its query still held the time of some earlier work.
                if self.ends.is_some_and(|[start, end]| !start.is_done_before(&end)) {
                    ticks.clear();
                }
                clock.place(&ticks, HostWindow { opened: self.opened, closed })
            }
            Outcome::NeverSubmitted if self.ends.is_none() => return None,
            Outcome::NeverSubmitted | Outcome::Failed => Vec::new(),
        };
        let mut readings = self.queries.batch.read(marks_ns);
        readings.handed_over = Some(self.handed_over);
        Some(readings)
    }
}
