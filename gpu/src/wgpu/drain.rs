//! The fallback without timestamps: each phase is submitted apart, and the host times the wait.
//!
//! An encoder is cut into command buffers as it is filled, but nothing runs before the program
//! submits it. So its work keeps its order with other encoders and with `Queue::write_buffer`.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use phasetime::{Context, launch};
use wgpu::{CommandBuffer, CommandEncoder, PollType, SubmissionIndex};

use super::{Commands, QueueTimer, Shared};
use crate::Gpu;
use crate::batch::MarkBatch;
use crate::lane::{TimerLane, TimingTicket};

/// Cuts an encoder wherever the open section changes.
pub(super) struct Phases {
    shared: Arc<Shared>,
    label: Option<String>,
    earlier: Vec<Segment>,
    /// Where the commands since the last cut were recorded.
    phase: Option<Context>,
    claim: Option<Claim>,
    /// A debug group must end in the command buffer where it began.
    pub open_groups: usize,
}

/// The commands of one phase.
pub(super) struct Segment {
    pub buffer: CommandBuffer,
    claim: Option<Claim>,
}

/// A ticket that counts as lost unless it is used.
struct Claim {
    lane: Arc<TimerLane>,
    ticket: Option<TimingTicket>,
}

impl Drop for Claim {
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

impl Phases {
    pub fn new(shared: &Arc<Shared>, label: Option<&str>) -> Self {
        Self {
            shared: Arc::clone(shared),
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
        let lane = &self.shared.lane;
        let claim = lane
            .admit(launch!(Gpu::Work))
            .map(|ticket| Claim { lane: Arc::clone(lane), ticket: Some(ticket) });
        let ended = std::mem::replace(&mut self.claim, claim);
        if !is_first && (ended.is_some() || self.claim.is_some()) {
            let descriptor = wgpu::CommandEncoderDescriptor { label: self.label.as_deref() };
            let next = self.shared.device.create_command_encoder(&descriptor);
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

pub(super) fn submit(
    timer: &QueueTimer,
    lane: &Arc<TimerLane>,
    commands: Vec<Commands>,
) -> Option<SubmissionIndex> {
    let drained_at = || timer.poll(PollType::wait_indefinitely()).ok().and_then(|_| now_ns());
    let (mut batch, mut marks_ns, mut index) = (MarkBatch::new(lane), Vec::new(), None);
    for Segment { buffer, claim } in commands.into_iter().flat_map(Commands::into_segments) {
        let open = claim.and_then(|mut claim| claim.ticket.take()).and_then(|ticket| {
            batch.probe_before(ticket, |_| {
                timer.submit_buffers([]);
                marks_ns.push(drained_at());
            });
            batch.begin(ticket, false, |_| marks_ns.push(drained_at()))
        });
        index = timer.submit_buffers([buffer]);
        if let Some(open) = open {
            batch.end(open, |_| marks_ns.push(drained_at()));
        }
    }
    lane.deliver(&[batch.read(marks_ns)]);
    index
}
