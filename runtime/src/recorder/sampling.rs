//! Sampled sections: every call is counted, and a random subset is timed.
//!
//! A sample stands for the *gap* of untimed calls that follow it. The gap's length is drawn without
//! regard to the sample's duration, which keeps the estimate unbiased. Calls that are far slower
//! than the rest are too rare for that to work, and are left to `audit`.

use super::audit::{self, ALWAYS_TIMED, LAP_CALLS};
use super::ending::{self, Increment};
use super::steps::current;
use super::thread::{self, SlowPath};
use super::{boundary, call, split};
use crate::clock;
use crate::input::Amounts;
use crate::input::key::IntoKey;
use crate::store::audit::Audit;
use crate::store::identity::{Identity, Named, NodeKind};
use crate::store::node::PathNode;
use crate::store::sampler::mix;
use crate::store::stack::{self, Frame};
use crate::store::tally::Bookkeeping;

/// About one call is timed for each this much of the section's time, which holds the cost of timing
/// near 1%. A section whose calls last this long is always timed.
const NS_PER_SAMPLE: f64 = 8000.0;
const MAX_MEAN_GAP: u64 = 4095;
/// The mean gap is at most one part in this many of the calls so far, so that a short run still has
/// many samples.
const CALLS_PER_GAP: u64 = 500;
/// Uneven calls are sampled more often, so that no sample stands for more than one part in this
/// many of `Audit::weight`.
const SAMPLE_PARTS: u64 = 25;
/// In the first calls it is not yet known what is slow. A sample then enters the running mean as at
/// most this many times that mean.
const EARLY_OUTLIER: u64 = 8;

/// An open call of a sampled section.
#[derive(Clone, Copy)]
pub struct SampledCall {
    frame: &'static Frame,
    // The frame has these too, but loading them from it would chain each call to the one before.
    node: &'static PathNode,
    caller: &'static Frame,
}

impl SampledCall {
    /// A timed call keeps its work in its frame until it ends. An untimed one adds it to the node
    /// at once, so that its end stays on the fast path.
    #[inline(always)]
    pub fn add_work(self, work: Amounts) {
        if self.frame.is_open() { self.frame.add_work(work) } else { self.node.add_work(work) }
    }
}

#[inline(always)]
fn is_skipped(node: &PathNode) -> bool {
    node.tally.kept(Bookkeeping::Untimed).get() < node.sampler.skip_until.get()
}

#[inline(always)]
pub fn enter<K: IntoKey>(named: Named, key: K) -> Option<SampledCall> {
    let caller = stack::top();
    match stack::likely_callee(&Identity { key: key.raw(), named, kind: NodeKind::Sampled }) {
        Some((node, frame)) if is_skipped(node) => {
            stack::here().push(frame, node);
            Some(SampledCall { frame, node, caller })
        }
        _ => enter_slowly(named, key).map(|frame| SampledCall {
            frame,
            node: frame.node.get(),
            caller: frame.below.get().unwrap_or(frame),
        }),
    }
}

#[cold]
#[inline(never)]
fn enter_slowly<K: IntoKey>(named: Named, key: K) -> Option<&'static Frame> {
    let slow = SlowPath::begin();
    let node = slow.callee(&Identity { key: key.raw(), named, kind: NodeKind::Sampled })?;
    begin(node)
}

#[inline(never)]
fn begin(node: &'static PathNode) -> Option<&'static Frame> {
    let frame = call::frame_for(node)?;
    let is_watched = !is_skipped(node) && plan(node);
    stack::here().push(frame, node);
    if !is_skipped(node) {
        frame.end_in_full();
        split::bill(node);
        frame.start.set(if is_watched { boundary::edge().start } else { boundary::sample_start() });
    } else if thread::is_exiting() {
        frame.end_in_full();
    }
    Some(frame)
}

/// Ends the lap if it is full, and sets how many calls may be skipped. Returns whether this call
/// lies in a gap. If such a call is timed, it is no sample, and only shows whether it is slow.
fn plan(node: &PathNode) -> bool {
    let (calls, sampler) = (node.tally.progress().0, &node.sampler);
    if calls < LAP_CALLS {
        return false;
    }
    if sampler.audit().is_none() {
        stack::unrecorded(|| sampler.start_audit());
    }
    let Some(audit) = sampler.audit() else { return false };
    if calls.wrapping_sub(audit.mark.calls.get()) >= LAP_CALLS {
        audit::end_lap(node, audit, stack::top());
    }
    let untimed = node.tally.kept(Bookkeeping::Untimed).get();
    if !audit.is_watching() {
        let lap_end = untimed + (audit.mark.calls.get() + LAP_CALLS - calls);
        sampler.skip_until.set(audit.gap_end.get().min(lap_end));
    }
    is_in_gap(node, audit)
}

fn is_in_gap(node: &PathNode, audit: &Audit) -> bool {
    node.tally.kept(Bookkeeping::Untimed).get() < audit.gap_end.get()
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
fn count_untimed(node: &PathNode, caller: &Frame) {
    node.tally.kept(Bookkeeping::Untimed).add(1);
    caller.children.add(node.tally.kept(Bookkeeping::Estimate).get());
}

#[cold]
#[inline(never)]
fn exit_slowly(frame: &'static Frame) {
    let slow = &SlowPath::begin();
    let (node, Some(caller)) = (frame.node.get(), frame.below.get()) else { return };
    let is_plain = || stack::top() == frame && frame.children.get() == 0;
    if frame.is_open() {
        let Some(audit) = node.sampler.audit().filter(|audit| is_in_gap(node, audit)) else {
            return close(slow, frame, boundary::sample_end());
        };
        let now = boundary::edge().end;
        let ticks = now.wrapping_sub(frame.start.get());
        let is_in_place = node.place.parent == Some(caller.node.get()) && is_plain();
        if is_slow(audit, ticks) || !is_in_place || !frame.absence().is_none() {
            return close(slow, frame, now);
        }
        audit.ordinary_ticks.add(ticks);
        node.tally.kept(Bookkeeping::Watched).add(1);
    }
    if is_plain() {
        stack::set_top(caller);
        frame.vacate().into_iter().for_each(|work| node.add_work(work));
        count_untimed(node, caller);
    } else if let Some(ended) = ending::pop(slow, frame, boundary::unsynchronised().end) {
        // The call was not timed, but it has had children or was dropped out of order.
        let increment =
            Increment { total: ended.children, work: ended.increment.work, ..Increment::default() };
        ending::commit_with(node, &increment, ended.window, || count_untimed(node, caller));
        current::hand_in_attached_work();
    }
}

fn is_slow(audit: &Audit, ticks: u64) -> bool {
    ticks > audit.mean_ticks() + audit.limit.get()
}

/// Ends a call that counts with its measured time.
#[inline(never)]
fn close(slow: &SlowPath, frame: &'static Frame, now: u64) {
    commit_timed(slow, frame, now);
    current::hand_in_attached_work();
}

/// If the call is a sample, this also draws the next gap.
fn commit_timed(slow: &SlowPath, frame: &'static Frame, now: u64) {
    let (node, start) = (frame.node.get(), frame.start.get());
    let (tally, sampler) = (&node.tally, &node.sampler);
    let calls = tally.progress().0 + 1;
    // Mixing in the clock's reading makes each run of the program sample different calls.
    let random = mix(calls ^ mix(start));
    let clock_cost = boundary::empty_sample(random as u8);
    let floor = start.saturating_add(frame.children.get()).min(now);
    let Some(mut ended) = ending::pop(slow, frame, now.saturating_sub(clock_cost).max(floor))
    else {
        return;
    };
    let (Some(ticks), Some(audit)) = (ended.increment.duration, sampler.audit()) else {
        return ending::commit(node, &ended.increment, ended.window);
    };

    // Preemption is left out, since the rest of the gap did not share it. Where it strikes an
    // untimed call, the caller records it.
    let ticks = ticks.saturating_sub(ended.increment.absence.preempted());
    let is_slow = calls > ALWAYS_TIMED && is_slow(audit, ticks);
    if is_slow {
        audit::note_slow_call(node, audit, stack::top(), ticks, ended.increment.absence);
    }
    if is_in_gap(node, audit) {
        return ending::commit(node, &ended.increment, ended.window);
    }

    let (mean, estimate) = (audit.mean_ticks(), tally.kept(Bookkeeping::Estimate));
    let usual_gap = mean_gap(calls, audit.recent_ticks.get());
    let spread = audit.longest.get().saturating_sub(mean) + 1;
    let mean_gap = usual_gap.min(audit.weight.get() / SAMPLE_PARTS / spread);
    let gap = (random >> 8) % (2 * mean_gap + 1);
    // A slow call stands only for itself, so the previous sample stands for the next gap too.
    let sample = if is_slow { estimate.get() } else { ticks };
    if !is_slow {
        let most =
            if calls > ALWAYS_TIMED { ticks } else { (mean + 1).saturating_mul(EARLY_OUTLIER) };
        audit::add_to_mean(&audit.recent_ticks, ticks.min(most));
        audit.longest.set(audit.longest.get().max(if usual_gap > 0 { ticks } else { 0 }));
        ended.increment.extra_weight = sampler.gap.get();
        sampler.gap.set(0);
    } else if !audit.is_watching() {
        audit.withheld.add((ticks - mean).saturating_mul(mean_gap));
    }
    sampler.gap.add(gap);
    let untimed = tally.kept(Bookkeeping::Untimed).get();
    audit.gap_end.set(untimed + gap);

    let deviation = u128::from(sample.abs_diff(mean));
    let variance = (deviation * deviation).saturating_mul((gap * (gap + 1)).into());
    ending::commit_with(node, &ended.increment, ended.window, || {
        let change = estimate.get().wrapping_sub(sample);
        tally.kept(Bookkeeping::Estimated).add(change.wrapping_mul(untimed));
        estimate.set(sample);
        tally.kept(Bookkeeping::SquaredGaps).add(gap * gap);
        tally.add_variance(variance);
    });
}

fn mean_gap(calls: u64, recent_ticks: u64) -> u64 {
    if calls <= ALWAYS_TIMED {
        return 0;
    }
    let mean_ns = recent_ticks as f64 / Audit::MEMORY as f64 * clock::ns_per_tick();
    ((NS_PER_SAMPLE / mean_ns) as u64).min(calls / CALLS_PER_GAP).min(MAX_MEAN_GAP)
}
