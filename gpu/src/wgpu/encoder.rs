//! A command encoder whose work can be timed.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::wgpu::{
    self, CommandBuffer, CommandEncoder, ComputePass, ComputePassDescriptor, Features, RenderPass,
    RenderPassDescriptor,
};
use phasetime::{COMPILED_IN, Launch, launch};

use super::drain::{PhaseCutter, Segment};
use super::pass::{Pass, PassQueries, StampTarget, Stamps};
use super::timer::QueueState;
use crate::Gpu;

/// A command encoder from a [`QueueTimer`](super::QueueTimer). It dereferences to wgpu's own.
///
/// Timed work that is never submitted counts as lost.
pub struct Encoder {
    raw: CommandEncoder,
    method: Method,
}

/// How an encoder is timed, which depends on the build and on the features of the device.
enum Method {
    Untimed,
    Stamps {
        stamps: Stamps,
        /// Whether the last command was the timestamp that ended an interval.
        is_at_boundary: bool,
    },
    Drain(PhaseCutter),
}

/// Whether a pass is one interval, or its dispatches or draws are timed one by one.
enum PassTiming {
    Whole(Launch),
    Parts,
}

impl Encoder {
    pub(super) fn new(
        device: &wgpu::Device,
        descriptor: &wgpu::CommandEncoderDescriptor,
        state: Option<&Arc<QueueState>>,
    ) -> Self {
        let method = match state {
            None => Method::Untimed,
            Some(state) if state.readback.is_none() => {
                Method::Drain(PhaseCutter::new(state, descriptor.label))
            }
            Some(state) => Method::Stamps { stamps: Stamps::new(state), is_at_boundary: false },
        };
        Self { raw: device.create_command_encoder(descriptor), method }
    }

    /// Times whatever `body` records, such as a copy or all the passes of a phase, and gives its
    /// value. Consecutive calls share one timestamp.
    ///
    /// On a device with timestamps for passes only, the launch counts as lost.
    #[inline]
    pub fn time<R>(&mut self, launch: Launch, body: impl FnOnce(&mut CommandEncoder) -> R) -> R {
        match &mut self.method {
            Method::Stamps { stamps, is_at_boundary } if COMPILED_IN => {
                let possible = stamps.has(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
                let write = CommandEncoder::write_timestamp;
                let target = StampTarget { recorder: &mut self.raw, write, is_at_boundary };
                return stamps.time(target, possible, launch, body);
            }
            Method::Drain(phases) if COMPILED_IN => phases.follow(&mut self.raw),
            _ => {}
        }
        body(&mut self.raw)
    }

    /// Begins a compute pass whose dispatches are timed one by one, with [`Pass::time`].
    pub fn begin_compute_pass(
        &mut self,
        descriptor: &ComputePassDescriptor,
    ) -> Pass<'_, ComputePass<'_>> {
        let (pass, stamps) = self.compute_pass(PassTiming::Parts, descriptor);
        Pass::new(pass, ComputePass::write_timestamp, stamps)
    }

    /// Begins a render pass whose draws are timed one by one, with [`Pass::time`].
    pub fn begin_render_pass(
        &mut self,
        descriptor: &RenderPassDescriptor,
    ) -> Pass<'_, RenderPass<'_>> {
        let (pass, stamps) = self.render_pass(PassTiming::Parts, descriptor);
        Pass::new(pass, RenderPass::write_timestamp, stamps)
    }

    /// Begins a compute pass that is timed as a whole, which leaves its dispatches free to overlap.
    ///
    /// If the descriptor has `timestamp_writes` of its own, they stay and the launch counts as lost.
    pub fn time_compute_pass(
        &mut self,
        launch: Launch,
        descriptor: &ComputePassDescriptor,
    ) -> ComputePass<'_> {
        self.compute_pass(PassTiming::Whole(launch), descriptor).0
    }

    /// Like [`time_compute_pass`](Self::time_compute_pass), for a render pass.
    pub fn time_render_pass(
        &mut self,
        launch: Launch,
        descriptor: &RenderPassDescriptor,
    ) -> RenderPass<'_> {
        self.render_pass(PassTiming::Whole(launch), descriptor).0
    }

    fn compute_pass(
        &mut self,
        scope: PassTiming,
        descriptor: &ComputePassDescriptor,
    ) -> (ComputePass<'_>, Option<&mut Stamps>) {
        let is_free = descriptor.timestamp_writes.is_none();
        let (queries, stamps) = self.method.before_pass(&mut self.raw, scope, is_free);
        let writes = queries.as_ref().map(|queries| wgpu::ComputePassTimestampWrites {
            query_set: &queries.set,
            beginning_of_pass_write_index: queries.start,
            end_of_pass_write_index: queries.end,
        });
        let mut descriptor = descriptor.clone();
        descriptor.timestamp_writes = descriptor.timestamp_writes.or(writes);
        (self.raw.begin_compute_pass(&descriptor), stamps)
    }

    fn render_pass(
        &mut self,
        scope: PassTiming,
        descriptor: &RenderPassDescriptor,
    ) -> (RenderPass<'_>, Option<&mut Stamps>) {
        // Inside a multiview pass, a Vulkan timestamp takes one query for each view, and would
        // overwrite the marks that follow it.
        let scope = match scope {
            PassTiming::Parts if descriptor.multiview_mask.is_some() => {
                PassTiming::Whole(launch!(Gpu::Work))
            }
            scope => scope,
        };
        let is_free = descriptor.timestamp_writes.is_none();
        let (queries, stamps) = self.method.before_pass(&mut self.raw, scope, is_free);
        let writes = queries.as_ref().map(|queries| wgpu::RenderPassTimestampWrites {
            query_set: &queries.set,
            beginning_of_pass_write_index: queries.start,
            end_of_pass_write_index: queries.end,
        });
        let mut descriptor = descriptor.clone();
        descriptor.timestamp_writes = descriptor.timestamp_writes.or(writes);
        (self.raw.begin_render_pass(&descriptor), stamps)
    }

    /// Like [`CommandEncoder::push_debug_group`]. The drain fallback does not split a group.
    pub fn push_debug_group(&mut self, label: &str) {
        if let Method::Drain(phases) = &mut self.method {
            phases.open_groups += 1;
        }
        self.raw.push_debug_group(label);
    }

    /// Like [`CommandEncoder::pop_debug_group`].
    pub fn pop_debug_group(&mut self) {
        if let Method::Drain(phases) = &mut self.method {
            phases.open_groups = phases.open_groups.saturating_sub(1);
        }
        self.raw.pop_debug_group();
    }

    /// Adds the commands that read the timestamps back, and finishes the encoder.
    pub fn finish(self) -> Commands {
        match self.method {
            Method::Stamps { stamps, .. } if COMPILED_IN && !stamps.batches.is_empty() => {
                match &stamps.state.readback {
                    Some(readback) => readback.finish(self.raw, stamps.batches).into(),
                    None => self.raw.finish().into(),
                }
            }
            Method::Drain(phases) if COMPILED_IN => phases.finish(self.raw),
            _ => self.raw.finish().into(),
        }
    }
}

impl Method {
    /// Gives the queries that time a pass as a whole, or else the means to time its parts.
    #[inline]
    fn before_pass(
        &mut self,
        encoder: &mut CommandEncoder,
        scope: PassTiming,
        can_add_writes: bool,
    ) -> (Option<PassQueries>, Option<&mut Stamps>) {
        match self {
            Self::Stamps { stamps, is_at_boundary } if COMPILED_IN => {
                *is_at_boundary = false;
                let launch = match scope {
                    PassTiming::Whole(launch) => launch,
                    PassTiming::Parts if stamps.has(Features::TIMESTAMP_QUERY_INSIDE_PASSES) => {
                        return (None, Some(stamps));
                    }
                    PassTiming::Parts => launch!(Gpu::Work),
                };
                return (stamps.time_pass(encoder, can_add_writes, launch), None);
            }
            Self::Drain(phases) if COMPILED_IN => phases.follow(encoder),
            _ => {}
        }
        (None, None)
    }
}

impl Deref for Encoder {
    type Target = CommandEncoder;

    #[inline]
    fn deref(&self) -> &CommandEncoder {
        &self.raw
    }
}

impl DerefMut for Encoder {
    #[inline]
    fn deref_mut(&mut self) -> &mut CommandEncoder {
        if let Method::Stamps { is_at_boundary, .. } = &mut self.method {
            *is_at_boundary = false;
        }
        &mut self.raw
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}

/// A finished [`Encoder`], for [`QueueTimer::submit`](super::QueueTimer::submit).
///
/// It also iterates over its command buffers, so `queue.submit(commands)` works. That records no
/// submit time, and on a device without timestamps the work counts as lost.
#[must_use = "nothing runs until it is submitted"]
pub struct Commands {
    /// Only the drain fallback makes more than one command buffer of an encoder.
    pub(super) earlier: Vec<Segment>,
    pub(super) last: Segment,
}

impl Commands {
    pub(super) fn needs_draining(&self) -> bool {
        self.earlier.iter().chain([&self.last]).any(Segment::is_timed)
    }

    pub(super) fn into_segments(self) -> impl Iterator<Item = Segment> {
        self.earlier.into_iter().chain([self.last])
    }
}

impl From<CommandBuffer> for Commands {
    #[inline]
    fn from(buffer: CommandBuffer) -> Self {
        Self { earlier: Vec::new(), last: buffer.into() }
    }
}

impl IntoIterator for Commands {
    type Item = CommandBuffer;
    type IntoIter = std::vec::IntoIter<CommandBuffer>;

    fn into_iter(self) -> Self::IntoIter {
        self.into_segments().map(|segment| segment.buffer).collect::<Vec<_>>().into_iter()
    }
}

impl fmt::Debug for Commands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Commands").finish_non_exhaustive()
    }
}
