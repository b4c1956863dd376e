//! The fallback without timestamps: each phase is submitted apart, and the host times the wait.
//!
//! An encoder is cut into command buffers as it is filled, but nothing runs before the program
//! submits it. So its work keeps its order with other encoders and with `Queue::write_buffer`.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use super::wgpu::{self, CommandBuffer, CommandEncoder, PollType};
use phasetime::{Context, Launch, launch};

use super::timer::QueueState;
use super::{Commands, QueueTimer, Submitted};
use crate::Gpu;
use crate::batch::MarkBatch;
use crate::lane::{TimerLane, TimingTicket};

/// What reports call this method.
pub const METHOD: &str = "drain";

/// Cuts an encoder wherever the open section changes.
pub(super) struct PhaseCutter {
    state: Arc<QueueState>,
    label: Option<String>,
    earlier: Vec<Segment>,
    /// The section that was open when the commands since the last cut were recorded.
    phase: Option<Context>,
    claim: Option<HeldTicket>,
    /// A debug group must end in the command buffer where it began, so none may be open at a cut.
    pub open_groups: usize,
}

/// The commands of one phase, with their ticket if they are to be timed.
pub(super) struct Segment {
    pub buffer: CommandBuffer,
    claim: Option<HeldTicket>,
}

/// A ticket that counts as lost unless it is used.
struct HeldTicket {
    lane: Arc<TimerLane>,
    ticket: Option<TimingTicket>,
}

impl HeldTicket {
    fn admit(lane: &Arc<TimerLane>, launch: Launch) -> Option<Self> {
        lane.admit(launch).map(|ticket| Self { lane: Arc::clone(lane), ticket: Some(ticket) })
    }
}

impl Drop for HeldTicket {
    fn drop(&mut self) {
        self.ticket.inspect(|&ticket| self.lane.refuse(ticket));
    }
}

impl Segment {
    pub fn is_timed(&self) -> bool {
        self.claim.is_some()
    }
}

impl From<CommandBuffer> for Segment {
    #[inline]
    fn from(buffer: CommandBuffer) -> Self {
        Self { buffer, claim: None }
    }
}

impl PhaseCutter {
    pub fn new(state: &Arc<QueueState>, label: Option<&str>) -> Self {
        Self {
            state: Arc::clone(state),
            label: label.map(str::to_owned),
            earlier: Vec::new(),
            phase: None,
            claim: None,
            open_groups: 0,
        }
    }

    /// Starts a segment if the phase has changed.
    pub fn follow(&mut self, encoder: &mut CommandEncoder) {
        let phase = Some(phasetime::context());
        let is_first = self.phase.is_none();
        if phase == self.phase || (self.open_groups > 0 && !is_first) {
            return;
        }
        self.phase = phase;
        let claim = HeldTicket::admit(&self.state.lane, launch!(Gpu::Work));
        let ended = std::mem::replace(&mut self.claim, claim);
        if !is_first && (ended.is_some() || self.claim.is_some()) {
            let descriptor = wgpu::CommandEncoderDescriptor { label: self.label.as_deref() };
            let next = self.state.device.create_command_encoder(&descriptor);
            let buffer = std::mem::replace(encoder, next).finish();
            self.earlier.push(Segment { buffer, claim: ended });
        }
    }

    pub fn finish(self, encoder: CommandEncoder) -> Commands {
        let last = Segment { buffer: encoder.finish(), claim: self.claim };
        Commands { earlier: self.earlier, last }
    }
}

fn now_ns() -> Option<u64> {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos().try_into().ok()
}

/// Intervals whose marks are the times at which the host found the queue empty.
struct DrainedBatch<'a> {
    timer: &'a QueueTimer,
    batch: MarkBatch,
    marks_ns: Vec<Option<u64>>,
}

impl<'a> DrainedBatch<'a> {
    fn new(timer: &'a QueueTimer, lane: &Arc<TimerLane>) -> Self {
        Self { timer, batch: MarkBatch::new(lane), marks_ns: Vec::new() }
    }

    /// Calls `submit`, between two waits for the queue if there is a ticket.
    fn time<R>(&mut self, mut claim: Option<HeldTicket>, submit: impl FnOnce() -> R) -> R {
        let Self { timer, batch, marks_ns } = self;
        let drained_at = || timer.poll(PollType::wait_indefinitely()).ok().and_then(|_| now_ns());
        let open = claim.as_mut().and_then(|claim| claim.ticket.take()).and_then(|ticket| {
            batch.probe_before(ticket, |_| {
                timer.submit_buffers([]);
                marks_ns.push(drained_at());
            });
            batch.begin(ticket, false, |_| marks_ns.push(drained_at()))
        });
        let value = submit();
        if let Some(open) = open {
            batch.end(open, |_| marks_ns.push(drained_at()));
        }
        value
    }

    fn deliver(self, lane: &TimerLane) {
        lane.deliver(&[self.batch.read(self.marks_ns)]);
    }
}

/// Submits each segment by itself, and times those that have a ticket.
pub(super) fn submit(
    timer: &QueueTimer,
    lane: &Arc<TimerLane>,
    commands: Vec<Commands>,
) -> Submitted {
    let (mut drained, mut latest) = (DrainedBatch::new(timer, lane), None);
    for Segment { buffer, claim } in commands.into_iter().flat_map(Commands::into_segments) {
        latest = Some(drained.time(claim, || timer.submit_buffers([buffer])));
    }
    drained.deliver(lane);
    latest.unwrap_or_else(|| timer.submit_buffers([]))
}

/// Times whatever `body` submits.
pub(super) fn time<R>(
    timer: &QueueTimer,
    lane: &Arc<TimerLane>,
    launch: Launch,
    body: impl FnOnce() -> R,
) -> R {
    let Some(claim) = HeldTicket::admit(lane, launch) else { return body() };
    let mut drained = DrainedBatch::new(timer, lane);
    let value = drained.time(Some(claim), body);
    drained.deliver(lane);
    value
}
