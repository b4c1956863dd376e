//! The end of a call, in full: new windows and extremes, clock faults, guards out of order.

use phasetime_report::model::Nesting;

use super::call::add_work;
use super::identity::Kind;
use super::node::Node;
use super::stack::{self, Frame};
use super::tally::Sum;
use super::{sampling, steps, thread, trace, window};
use crate::site::Work;

/// One write to a tally.
#[derive(Default)]
pub struct Entry {
    pub calls: u64,
    pub total: u64,
    pub own: u64,
    /// What goes into the histogram.
    pub duration: Option<u64>,
    /// How many more calls that duration stands for.
    pub extra_weight: u64,
    pub work: Option<Work>,
    pub waiting: u64,
    pub cancelled: bool,
    pub backward: bool,
}

/// A frame that has been taken off the stack.
pub struct Ended {
    pub node: &'static Node,
    /// The node of the frame that was below it.
    pub caller: &'static Node,
    pub start: u64,
    /// The ticks of the calls inside it.
    pub children: u64,
    pub window: u64,
    /// The frame as one plain call.
    pub entry: Entry,
}

#[cold]
#[inline(never)]
pub fn close(frame: &'static Frame, now: u64) {
    match frame.node.get().kind() {
        Kind::Sampled => sampling::close(frame, now),
        Kind::Step => steps::close(frame, now),
        Kind::Attached => drop(pop(frame, now)),
        _ => {
            if let Some(ended) = pop(frame, now) {
                commit(ended.node, &ended.entry, ended.window);
            }
        }
    }
    thread::release_if_exiting();
}

/// Takes `frame` off the stack, wherever it is, and credits its caller.
#[inline(always)]
pub fn pop(frame: &'static Frame, now: u64) -> Option<Ended> {
    let below = frame.below.get().filter(|_| !stack::is_busy())?;
    let window = window::catch_up(now);
    let (node, start, children) = (frame.node.get(), frame.start.get(), frame.children.get());
    let is_clocked = start < Frame::UNCLOCKED;
    let duration = now.checked_sub(start).filter(|_| is_clocked);
    let elapsed = duration.unwrap_or(children);
    let work = frame.vacate();
    let overlap = if stack::top() == frame {
        stack::set_top(below);
        Overlap::default()
    } else {
        unlink(frame, below, now)
    };
    let exclusive = elapsed.saturating_sub(overlap.any);
    // What a step's phases leave over is still the self time of the section around it.
    below.children.add(if node.kind() == Kind::Step { children } else { exclusive });
    if let Some(ticks) = duration {
        trace::add_call(node, start, ticks);
    }
    let entry = Entry {
        calls: 1,
        total: elapsed.saturating_sub(overlap.same_section),
        own: exclusive.wrapping_sub(children),
        duration,
        work,
        backward: is_clocked && duration.is_none(),
        ..Entry::default()
    };
    Some(Ended { node, caller: below.node.get(), start, children, window, entry })
}

/// The ticks that a call shares with calls which began inside it and outlive it. They will count
/// those ticks themselves.
#[derive(Default)]
struct Overlap {
    any: u64,
    same_section: u64,
}

/// Removes a frame from the middle of the stack. The calls above it move to its caller, since it
/// can no longer be their parent or make them recursive.
#[cold]
fn unlink(frame: &'static Frame, below: &'static Frame, now: u64) -> Overlap {
    let (top, closed) = (stack::top(), frame.node.get());
    let Some(first) = frame.above.get() else { return Overlap::default() };
    below.join(Some(first));
    frame.join(top.above.get());
    top.join(Some(frame));
    first.irregular.set(1);

    let so_far = |frame: &Frame| now.saturating_sub(frame.start.get());
    let any =
        if first.node.get().kind() == Kind::Step { first.children.get() } else { so_far(first) };
    let mut overlap = Overlap { any, same_section: 0 };
    thread::peek(|storage| {
        let mut caller = below;
        while let Some(moved) = caller.above.get().filter(|_| caller != top) {
            let old = moved.node.get();
            if old.kind() == Kind::Attached {
                break;
            }
            let new = storage.tree.callee(caller, &old.identity);
            if new == old {
                break;
            }
            moved.node.set(new);
            let is_promoted =
                new.place.nesting == Nesting::Outermost && old.place.nesting != Nesting::Outermost;
            if is_promoted && new.identity.is_same_section(&closed.identity) {
                overlap.same_section = so_far(moved);
            }
            caller = moved;
        }
    });
    overlap
}

#[inline(always)]
pub fn commit(node: &Node, entry: &Entry, window: u64) {
    commit_with(node, entry, window, || ());
}

/// Writes `entry`, and whatever `more` stores, as one.
#[inline(always)]
pub fn commit_with(node: &Node, entry: &Entry, window: u64, more: impl FnOnce()) {
    let tally = &node.tally;
    let bucket = entry.duration.map(|ticks| {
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
            tally.bin(bucket, entry.extra_weight);
            1 + entry.extra_weight
        });
        tally.sum(Sum::Binned).add(weight.wrapping_sub(1));
        tally.sum(Sum::Calls).add(entry.calls.wrapping_sub(1));
        tally.sum(Sum::Total).add(entry.total);
        tally.sum(Sum::Own).add(entry.own);
        tally.sum(Sum::Waiting).add(entry.waiting);
        tally.sum(Sum::Cancelled).add(entry.cancelled.into());
        tally.sum(Sum::Backward).add(entry.backward.into());
        if let Some(work) = entry.work {
            add_work(tally, work);
        }
        more();
    });
    let may_be_routine = node.kind() != Kind::Sampled && !trace::is_on() && !thread::is_exiting();
    if bucket.is_some() && may_be_routine {
        node.fast_window.set(window);
    }
}
