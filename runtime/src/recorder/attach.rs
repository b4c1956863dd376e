//! Work done on behalf of a section that is open elsewhere.

use super::steps::current;
use super::thread::SlowPath;
use super::{boundary, call, ending};
use crate::store::identity::{Identity, NodeKind};
use crate::store::node::PathNode;
use crate::store::open_step::StepRef;
use crate::store::stack::{self, Frame};
use crate::store::tree::NodeRef;

pub fn begin(target: NodeRef, step: Option<StepRef>) -> Option<&'static Frame> {
    attach(&SlowPath::begin(), target, step)
}

pub fn end(frame: &'static Frame) {
    detach(&SlowPath::begin(), frame);
}

/// Suspends this thread's stack and continues under the path of `target`. Returns no frame if the
/// thread is already there: its own jobs are then plain children, and recursion stays recursion.
#[inline]
fn attach(slow: &SlowPath, target: NodeRef, step: Option<StepRef>) -> Option<&'static Frame> {
    let here = stack::top().node.get();
    let is_at_top_level = |node: &PathNode| node.place.parent.is_none();
    let is_there = here == target.node && current::get() == step;
    if is_there || (is_at_top_level(here) && is_at_top_level(target.node)) {
        return None;
    }
    let (marker, frame) = slow.with_storage(|storage, top| {
        let parent = storage.tree.mirror(target);
        let marker = storage.tree.child(parent, &Identity::structural(NodeKind::Attached));
        Some((marker, storage.reserve_frame(top)?))
    })??;
    frame.set_step(step);
    // The duration is needed only to take it out of the self time of a suspended call. If there is
    // no such call, the clock is not read.
    let start = if is_at_top_level(here) {
        current::switch_to(step);
        Frame::UNCLOCKED
    } else {
        current::suspend_for(step);
        boundary::unsynchronised().start
    };
    if marker.place.attached_to_step {
        boundary::need_deadline();
    }
    Some(call::open(&stack::here(), marker, frame, start))
}

/// Attaches to the place where a future began, unless the thread is on the same path.
#[inline(always)]
pub fn return_to(
    slow: &SlowPath,
    caller: NodeRef,
    step: Option<StepRef>,
) -> Option<&'static Frame> {
    (stack::top().node.get() != caller.node).then(|| return_from_elsewhere(slow, caller, step))?
}

#[inline(never)]
fn return_from_elsewhere(
    slow: &SlowPath,
    caller: NodeRef,
    step: Option<StepRef>,
) -> Option<&'static Frame> {
    let has_same_path = slow.with_storage(|storage, top| {
        storage.tree.mirror(NodeRef::in_use(top.node.get())) == storage.tree.mirror(caller)
    })?;
    (!has_same_path).then(|| attach(slow, caller, step))?
}

#[inline]
pub fn detach(slow: &SlowPath, frame: &'static Frame) {
    let is_clocked = frame.start.get() != Frame::UNCLOCKED;
    if let (false, true, Some(base)) = (is_clocked, stack::top() == frame, frame.below.get()) {
        frame.vacate();
        stack::set_top(base);
        current::switch_to(None);
    } else {
        detach_in_full(slow, frame);
    }
}

#[inline(never)]
fn detach_in_full(slow: &SlowPath, frame: &'static Frame) {
    // If the suspended call had ended meanwhile, that would have marked this frame.
    let is_in_order = stack::top() == frame && !frame.ends_in_full();
    ending::pop(slow, frame, boundary::unsynchronised().end);
    current::follow_stack(is_in_order);
}
