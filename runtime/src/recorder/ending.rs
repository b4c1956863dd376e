//! Ends a call on the slow path, which handles new windows and extremes, faults of the clock, and
//! guards that are dropped out of order.

use std::num::NonZeroU64;

use phasetime_report::model::Quantity;

use super::steps::current;
use super::thread::{self, SlowPath};
use super::{overlap, resets};
use crate::input::Amounts;
use crate::store::absence::TimeAway;
use crate::store::identity::NodeKind;
use crate::store::node::PathNode;
use crate::store::stack::{self, Frame};
use crate::store::storage::ThreadId;
use crate::store::tally::Bookkeeping;
use crate::store::trace;

/// What one write adds to a tally.
#[derive(Default)]
pub struct Increment {
    pub calls: u64,
    pub total: u64,
    pub self_time: u64,
    /// The duration to put in the histogram, if there is one.
    pub duration: Option<u64>,
    /// How many more calls that duration stands for.
    pub extra_weight: u64,
    pub work: Option<Amounts>,
    /// The part of `self_time` that the thread was off its core.
    pub absence: TimeAway,
    pub backward: bool,
}

/// A frame that has been taken off the stack.
pub struct Ended {
    pub node: &'static PathNode,
    /// The node of the frame that was below it.
    pub caller: &'static PathNode,
    pub start: u64,
    /// The ticks of the calls inside it.
    pub children: u64,
    pub window: u64,
    /// What to add to its node, if the frame was one whole call.
    pub increment: Increment,
}

/// Ends an exact call.
#[cold]
#[inline(never)]
pub fn close(frame: &'static Frame, now: u64) {
    let slow = &SlowPath::begin();
    if let Some(ended) = pop(slow, frame, now) {
        commit(ended.node, &ended.increment, ended.window);
        current::hand_in_attached_work();
    }
}

/// Takes `frame` off the stack, wherever it is, and credits its caller.
#[inline(always)]
pub fn pop(slow: &SlowPath, frame: &'static Frame, now: u64) -> Option<Ended> {
    pop_linked(slow, frame, now, None)
}

/// Like `pop`, for a frame that a trace links to the others of its `task`.
#[inline(always)]
pub fn pop_linked(
    slow: &SlowPath,
    frame: &'static Frame,
    now: u64,
    task: Option<NonZeroU64>,
) -> Option<Ended> {
    let below = frame.below.get().filter(|_| !stack::is_busy())?;
    let window = resets::catch_up(now);
    slow.follow_room();
    let is_top = stack::top() == frame;
    if !is_top {
        overlap::prepare_to_outlive(frame, now, window);
    }
    let (node, start, children) = (frame.node.get(), frame.start.get(), frame.children.get());
    let is_clocked = start < Frame::UNCLOCKED;
    let duration = now.checked_sub(start).filter(|_| is_clocked);
    let elapsed = duration.unwrap_or(children);
    // A step is no section, so its time outside its phases stays in the self time of its caller.
    let callers_share = if node.kind() == NodeKind::Step { children } else { elapsed };
    let mut absence = TimeAway::NONE;
    if frame.ends_in_full() {
        absence = frame.take_absence();
        overlap::credit_callers(frame, callers_share, window);
        frame.credited.set(0);
    } else {
        below.children.add(callers_share);
    }
    let work = frame.vacate();
    if is_top {
        stack::set_top(below);
    } else {
        overlap::unlink(frame, below);
    }
    if let Some(ticks) = duration.filter(|_| trace::is_on()) {
        trace_call(node, start, ticks, task);
    }
    let increment = Increment {
        calls: 1,
        total: elapsed,
        self_time: elapsed.wrapping_sub(children),
        duration,
        work,
        absence,
        backward: is_clocked && duration.is_none(),
        ..Increment::default()
    };
    Some(Ended { node, caller: below.node.get(), start, children, window, increment })
}

fn trace_call(node: &'static PathNode, start: u64, duration: u64, task: Option<NonZeroU64>) {
    if node.kind() != NodeKind::Attached && !node.is_scratch() {
        let ThreadId(lane) = ThreadId::current_or_folded();
        trace::add(&trace::RingEvent { node, lane, start, duration, task });
    }
}

#[inline(never)]
pub fn commit(node: &'static PathNode, increment: &Increment, window: u64) {
    commit_with(node, increment, window, || ());
}

/// Writes `increment`, and whatever other quantities `more` adds, so that a reader sees all or none.
#[inline(always)]
pub fn commit_with(
    node: &'static PathNode,
    increment: &Increment,
    window: u64,
    more: impl FnOnce(),
) {
    let tally = &node.tally;
    let bucket = increment.duration.map(|ticks| {
        (
            ticks,
            tally
                .bucket(ticks)
                .unwrap_or_else(|| stack::unrecorded(|| tally.allocate_bucket(ticks))),
        )
    });
    tally.write(|| {
        let weight = bucket.map_or(0, |(ticks, bucket)| {
            tally.widen_extremes(ticks, window);
            tally.bin(bucket, increment.extra_weight);
            1 + increment.extra_weight
        });
        tally.start_extremes(window);
        tally.kept(Bookkeeping::Binned).add(weight.wrapping_sub(1));
        tally.of(Quantity::Calls).add(increment.calls.wrapping_sub(1));
        tally.of(Quantity::Total).add(increment.total);
        tally.of(Quantity::SelfTime).add(increment.self_time);
        tally.kept(Bookkeeping::Backward).add(increment.backward.into());
        if let Some(work) = increment.work {
            node.add_work(work);
        }
        if !increment.absence.is_none() {
            increment.absence.add_to(tally);
        }
        more();
    });
    node.note_ran();
    node.charge_for_growth();
    let may_be_routine =
        node.kind() != NodeKind::Sampled && !trace::is_on() && !thread::is_exiting();
    if may_be_routine {
        node.fast_window.set(window);
    }
}
