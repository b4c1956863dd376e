//! Sampled sections: every call is counted, and a random subset is timed.
//!
//! A timed call stands for the untimed ones that follow it. How many those are is drawn without
//! looking at its duration, which keeps the estimate unbiased whatever the distribution.

use super::ending::{self, Entry};
use super::identity::{Identity, Kind, Named};
use super::node::{NOWHERE, Node};
use super::stack::{self, Frame};
use super::tally::{Sum, WideSum};
use super::word::Word;
use super::{call, thread};
use crate::clock;
use crate::key::IntoKey;

/// The calls that are timed before any is skipped.
const ALWAYS_TIMED: u64 = 1000;
/// About one call is timed in each stretch of the section this long, which holds the cost of timing
/// near 1%. A section that lasts as long is always timed.
const NS_PER_SAMPLE: f64 = 8000.0;
const MAX_MEAN_GAP: u64 = 4095;
/// The gap grows with the calls so far, so that a short run still has many samples.
const CALLS_PER_GAP: u64 = 500;
/// The running mean follows about this many samples.
const MEMORY: u64 = 16;

/// Decides which calls of one node are timed. Only its thread uses it.
pub struct Sampler {
    /// Calls go untimed until `Sum::Untimed` reaches this.
    skip_until: Word,
    /// The length of the latest gap, or `NEVER`.
    gap: Word,
    /// `MEMORY` times the running mean of the samples.
    recent_ticks: Word,
}

impl Sampler {
    const NEVER: u64 = u64::MAX;

    pub const fn new() -> Self {
        Self { skip_until: Word::new(0), gap: Word::new(0), recent_ticks: Word::new(0) }
    }

    pub fn time_every_call(&self) {
        self.gap.set(Self::NEVER);
        self.skip_until.set(0);
    }

    /// Has the next call timed. It stands only for the calls that were skipped, `untimed` in all.
    pub fn end_gap(&self, untimed: u64) {
        if self.gap.get() != Self::NEVER {
            let unused = self.skip_until.get().saturating_sub(untimed);
            self.gap.set(self.gap.get().saturating_sub(unused));
        }
        self.skip_until.set(0);
    }

    pub fn time_no_call(&self) {
        self.skip_until.set(u64::MAX);
    }
}

/// An open call of a sampled section.
#[derive(Clone, Copy)]
pub struct SampledCall {
    pub frame: &'static Frame,
    // The frame has these too, but loading them from it would chain each call to the one before.
    node: &'static Node,
    caller: &'static Frame,
}

#[inline(always)]
fn is_skipped(node: &Node) -> bool {
    node.tally.sum(Sum::Untimed).get() < node.sampler.skip_until.get()
}

#[inline(always)]
pub fn enter<K: IntoKey>(named: Named, key: K) -> Option<SampledCall> {
    let caller = stack::top();
    match call::likely_callee(&Identity { key: key.raw(), named, kind: Kind::Sampled }) {
        Some((node, frame)) if is_skipped(node) => {
            frame.push(node);
            Some(SampledCall { frame, node, caller })
        }
        _ => enter_slowly(named, key).map(|frame| SampledCall {
            frame,
            node: &NOWHERE,
            caller: frame,
        }),
    }
}

/// The call will end on the slow path too, which takes its node and caller from the frame.
#[cold]
#[inline(never)]
fn enter_slowly<K: IntoKey>(named: Named, key: K) -> Option<&'static Frame> {
    let node = call::callee(&Identity { key: key.raw(), named, kind: Kind::Sampled })?;
    let frame = call::frame_for(node)?;
    frame.push(node);
    frame.irregular.set(1);
    if !is_skipped(node) {
        frame.start.set(clock::fenced_boundary());
    }
    Some(frame)
}

/// Keep this small. It is part of every guard's `Drop`, which the compiler inlines only up to a size.
#[inline(always)]
pub fn exit(SampledCall { frame, node, caller }: SampledCall) {
    if stack::top() != frame || !frame.is_bare() {
        return exit_slowly(frame);
    }
    stack::set_top(caller);
    count_untimed(node, caller);
}

#[inline(always)]
fn count_untimed(node: &Node, caller: &Frame) {
    node.tally.sum(Sum::Untimed).add(1);
    caller.children.add(node.tally.sum(Sum::Estimate).get());
}

#[cold]
#[inline(never)]
fn exit_slowly(frame: &'static Frame) {
    if frame.is_open() {
        return ending::close(frame, clock::fenced_boundary());
    }
    let (node, Some(caller)) = (frame.node.get(), frame.below.get()) else { return };
    if stack::top() == frame && frame.children.get() == 0 {
        stack::set_top(caller);
        frame.vacate().into_iter().for_each(|work| call::add_work(&node.tally, work));
        count_untimed(node, caller);
    } else if let Some(ended) = ending::pop(frame, clock::now()) {
        // It gained children, or was dropped out of order.
        let entry = Entry { total: ended.children, work: ended.entry.work, ..Entry::default() };
        ending::commit_with(node, &entry, ended.window, || count_untimed(node, caller));
    }
    thread::release_if_exiting();
}

/// Ends a call that was timed, and decides how many after it are not.
pub fn close(frame: &'static Frame, now: u64) {
    let (node, start) = (frame.node.get(), frame.start.get());
    let (tally, sampler) = (&node.tally, &node.sampler);
    let calls = tally.progress().0;
    let random = mix(calls ^ u64::from(node.place.serial.1) << 44);
    let clock_cost = clock::fenced_cost(random as u8);
    let floor = start.saturating_add(frame.children.get()).min(now);
    let Some(mut ended) = ending::pop(frame, now.saturating_sub(clock_cost).max(floor)) else {
        return;
    };
    let (Some(ticks), false) = (ended.entry.duration, sampler.gap.get() == Sampler::NEVER) else {
        return ending::commit(node, &ended.entry, ended.window);
    };

    let recent = sampler.recent_ticks.get();
    let gap = (random >> 8) % (2 * mean_gap(calls + 1, recent) + 1);
    sampler.recent_ticks.set((recent - recent / MEMORY).saturating_add(ticks));
    ended.entry.extra_weight = sampler.gap.get();
    sampler.gap.set(gap);
    let untimed = tally.sum(Sum::Untimed).get();
    sampler.skip_until.set(untimed + gap);

    let deviation = u128::from(ticks.abs_diff(recent / MEMORY));
    let variance = (deviation * deviation).saturating_mul((gap * (gap + 1)).into());
    ending::commit_with(node, &ended.entry, ended.window, || {
        let change = tally.sum(Sum::Estimate).get().wrapping_sub(ticks);
        tally.sum(Sum::Estimated).add(change.wrapping_mul(untimed));
        tally.sum(Sum::Estimate).set(ticks);
        tally.sum(Sum::SquaredGaps).add(gap * gap);
        tally.add_wide(WideSum::Variance, variance);
    });
}

fn mean_gap(calls: u64, recent_ticks: u64) -> u64 {
    if calls < ALWAYS_TIMED {
        return 0;
    }
    let mean_ns = recent_ticks as f64 / MEMORY as f64 * clock::ns_per_tick();
    ((NS_PER_SAMPLE / mean_ns) as u64).min(calls / CALLS_PER_GAP).min(MAX_MEAN_GAP)
}

/// Scatters the bits of a counter, with the constants of SplitMix64.
fn mix(counter: u64) -> u64 {
    let scatter = |bits: u64, shift: u32, factor: u64| (bits ^ bits >> shift).wrapping_mul(factor);
    let bits = counter.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = scatter(scatter(bits, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb);
    scatter(bits, 31, 1)
}
