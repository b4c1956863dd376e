//! Work done on behalf of a section that is open elsewhere.

use super::identity::{Identity, Kind};
use super::node::Node;
use super::stack::{self, Frame};
use super::{call, ending, thread};
use crate::clock;

/// Suspends this thread's stack and continues under the path of `node`. Returns no frame if the
/// thread is already there: its own jobs are then plain children, and recursion stays recursion.
pub fn attach(node: &'static Node) -> Option<&'static Frame> {
    let here = stack::top().node.get();
    let is_at_top_level = |node: &Node| node.place.parent.is_none();
    if here == node || (is_at_top_level(here) && is_at_top_level(node)) {
        return None;
    }
    let (marker, frame) = thread::with_storage(|storage, top| {
        let parent = storage.tree.mirror(node);
        let marker = storage.tree.child(parent, &Identity::structural(Kind::Attached));
        Some((marker, storage.reserve_frame(top)?))
    })??;
    // The duration matters only to a suspended call, whose self time it must leave.
    let start = if is_at_top_level(here) { Frame::UNCLOCKED } else { clock::now() };
    Some(call::open(marker, frame, start))
}

pub fn detach(frame: &'static Frame) {
    let is_clocked = frame.start.get() != Frame::UNCLOCKED;
    if let (false, true, Some(base)) = (is_clocked, stack::top() == frame, frame.below.get()) {
        frame.vacate();
        stack::set_top(base);
        return thread::release_if_exiting();
    }
    ending::close(frame, clock::now());
}
