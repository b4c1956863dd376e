//! Calls that end before the calls that began inside them.
//!
//! A call stays on the path where it began, and each moment is the self time of the latest call that
//! is open. A caller that ends early is counted then, with its true duration. Its path's total goes
//! on growing with the calls that outlive it, so that children never add up to more than their parent.

use super::ending::{self, Increment};
use super::thread;
use crate::store::identity::NodeKind;
use crate::store::stack::{self, Frame};

/// Brings `frame.children` up to `now`, although the call above `frame` goes on.
#[cold]
pub fn prepare_to_outlive(frame: &'static Frame, now: u64, window: u64) {
    // A step is no part of a path. The call above it leaves it, and takes all of its time along.
    if frame.node.get().kind() != NodeKind::Step {
        credit_from_above(frame, now, window);
    }
}

fn credit_from_above(frame: &'static Frame, now: u64, window: u64) {
    let Some(above) = frame.above.get().filter(|_| stack::top() != frame) else { return };
    above.end_in_full();
    if !above.is_open() {
        // A sampled call that was being skipped is timed from here on.
        above.start.set(now.saturating_sub(above.children.get()));
    }
    let so_far = if above.node.get().kind() == NodeKind::Step {
        credit_from_above(above, now, window);
        above.children.get()
    } else {
        now.saturating_sub(above.start.get())
    };
    credit_callers(above, so_far, window);
}

/// Credits the time that this call has taken `so_far` to the frame below, and to the callers that
/// have already ended. Only the part that has not been credited before is added.
#[cold]
pub fn credit_callers(frame: &'static Frame, so_far: u64, window: u64) {
    let due = so_far.saturating_sub(frame.credited.get());
    frame.credited.add(due);
    if let Some(below) = frame.below.get() {
        below.children.add(due);
    }
    for caller in frame.ended_callers() {
        ending::commit(caller, &Increment { total: due, ..Increment::default() }, window);
    }
}

/// Moves a frame from the middle of the stack to the unused ones above the top.
#[cold]
pub fn unlink(frame: &'static Frame, below: &'static Frame) {
    let (top, ended) = (stack::top(), frame.node.get());
    below.join(frame.above.get());
    frame.join(top.above.get());
    top.join(Some(frame));
    if ended.kind() != NodeKind::Step {
        return;
    }
    // Whatever was directly above must learn that its caller has changed, even an attachment.
    below.above.get().into_iter().for_each(Frame::end_in_full);
    // The calls that outlive a step leave it, or the next step would seem to be inside this one.
    thread::peek(|storage| {
        let mut caller = below;
        while let Some(moved) = caller.above.get().filter(|_| caller != top) {
            if moved.node.get().marker() != Some(ended) {
                break;
            }
            moved.node.set(storage.tree.outside_step(moved.node.get()));
            moved.end_in_full();
            caller = moved;
        }
    });
}
