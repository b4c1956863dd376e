//! Timing an engine that makes its own encoders, and so cannot be given an [`Encoder`](super::Encoder).

use std::fmt;
use std::sync::Arc;

use phasetime::{COMPILED_IN, Launch, time};

use super::queries::{LABEL, QueryBatch};
use super::readback::OpenBatch;
use super::timer::QueueState;
use super::wgpu::{self, CommandEncoder, Features, PollError, PollStatus};
use super::{QueueTimer, drain};
use crate::batch::Open;
use crate::lane::TimingTicket;
use crate::{Gpu, Options};

/// Work whose start [`QueueTimer::begin`] has marked. If it is dropped, the launch counts as lost.
#[must_use = "the work is not measured unless `end` is called"]
pub struct Interval(Option<Begun>);

struct Begun {
    state: Arc<QueueState>,
    open: Open,
    batch: OpenBatch,
}

impl Interval {
    #[inline]
    pub(super) fn begin(
        state: Option<&Arc<QueueState>>,
        launch: Launch,
        encoder: &mut CommandEncoder,
    ) -> Self {
        Self(state.and_then(|state| Begun::new(state, admit(state, launch)?, encoder)))
    }

    /// Marks the end of the work, after whatever `encoder` holds so far. This may be the encoder that
    /// marked the start, or any that is submitted after it to the same queue. If it is
    /// submitted before, the launch counts as lost.
    #[inline]
    pub fn end(self, encoder: &mut CommandEncoder) {
        if let Some(begun) = self.0.filter(|_| COMPILED_IN) {
            begun.end(encoder);
        }
    }
}

/// Admits a launch and finds queries for it, or else counts it as lost.
fn admit(state: &QueueState, launch: Launch) -> Option<(TimingTicket, QueryBatch)> {
    let ticket = state.lane.admit(launch)?;
    let is_possible = state.features.contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
    let queries = state.readback.as_ref().filter(|_| is_possible).and_then(|it| it.lend());
    if queries.is_none() {
        state.lane.refuse(ticket);
    }
    Some((ticket, queries?))
}

impl Begun {
    /// Marks the start. This gives `None` if the ticket wants no end.
    fn new(
        state: &Arc<QueueState>,
        (ticket, mut queries): (TimingTicket, QueryBatch),
        encoder: &mut CommandEncoder,
    ) -> Option<Self> {
        let readback = state.readback.as_ref()?;
        let QueryBatch { batch, slots } = &mut queries;
        batch.probe_before(ticket, |mark| slots.write(encoder, mark));
        let open = batch.begin(ticket, false, |mark| slots.write(encoder, mark));
        let batch = readback.open(encoder, queries);
        let Some(open) = open else {
            readback.close(encoder, batch, |_, _| ());
            return None;
        };
        Some(Self { state: Arc::clone(state), open, batch })
    }

    fn end(self, encoder: &mut CommandEncoder) {
        let Some(readback) = &self.state.readback else { return };
        readback.close(encoder, self.batch, |encoder, QueryBatch { batch, slots }| {
            batch.end(self.open, |mark| slots.write(encoder, mark));
        });
    }
}

impl fmt::Debug for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interval").finish_non_exhaustive()
    }
}

/// Times an engine that submits its own work and never shows its encoders, such as Vello.
///
/// It submits a timestamp before the engine is called and another afterwards. If the device runs out
/// of work in between, it waits for the engine inside the interval. So an interval reads long by up
/// to the host's time in the call, which is recorded as [`Gpu::Submit`]. Where you can reach the
/// encoders, [`QueueTimer::begin`] is exact.
///
/// On a device without timestamps inside encoders, it waits for the queue before and after the call,
/// and the host's clock times the work.
#[derive(Debug)]
pub struct SubmissionTimer(QueueTimer);

impl SubmissionTimer {
    /// Makes a timer with the default [`Options`].
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self::with_options(device, queue, Options::new())
    }

    /// Makes a timer for the device and queue that the engine uses.
    pub fn with_options(device: &wgpu::Device, queue: &wgpu::Queue, options: Options) -> Self {
        let needed = Features::TIMESTAMP_QUERY | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
        let (features, method) = if device.features().contains(needed) {
            (needed, "around submissions")
        } else {
            (Features::empty(), "drain around submissions")
        };
        Self(QueueTimer::with_method(device, queue, options, features, method))
    }

    /// Times all that is submitted to the queue while `body` runs, and gives the value of `body`.
    #[inline]
    pub fn time<R>(&mut self, launch: Launch, body: impl FnOnce() -> R) -> R {
        let Some(state) = self.0.state() else { return body() };
        if state.readback.is_none() {
            return drain::time(&self.0, &state.lane, launch, || time!(Gpu::Submit, body()));
        }
        let admitted = admit(state, launch);
        // The device may also wait for the timer's own submissions, so they count with the engine's.
        let value = time!(Gpu::Submit, {
            let begun = admitted
                .and_then(|admitted| submit_alone(state, |it| Begun::new(state, admitted, it)));
            let value = body();
            if let Some(begun) = begun {
                submit_alone(state, |encoder| begun.end(encoder));
            }
            value
        });
        self.0.collect();
        value
    }

    /// Like [`QueueTimer::wait`].
    pub fn wait(&self) -> Result<PollStatus, PollError> {
        self.0.wait()
    }
}

/// Submits what `record` records in an encoder of its own.
fn submit_alone<R>(state: &QueueState, record: impl FnOnce(&mut CommandEncoder) -> R) -> R {
    let descriptor = wgpu::CommandEncoderDescriptor { label: LABEL };
    let mut encoder = state.device.create_command_encoder(&descriptor);
    let value = record(&mut encoder);
    state.queue.submit([encoder.finish()]);
    value
}
