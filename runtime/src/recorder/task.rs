//! Futures between their polls.
//!
//! Each poll adds its time on the thread that ran it, so every thread's tree adds up. The call
//! itself, with its elapsed time, is counted by the last poll.

use super::ending::{self, Entry};
use super::node::Node;
use super::stack::{self, Frame};
use super::{attach, call, thread, window};
use crate::clock;

/// A call that has been polled and has not completed.
pub struct Suspended {
    /// Its node and that of its caller, on the thread of the latest poll.
    node: &'static Node,
    caller: &'static Node,
    first_poll: u64,
    busy: u64,
    resets: u64,
    /// The latest poll, if it stays open around a step that the future holds across an `.await`.
    held: Option<Poll>,
}

impl Suspended {
    /// A step's guard pins its future to the thread, unless the guard has left the future.
    fn held_here(&self) -> Option<Poll> {
        self.held.filter(|poll| {
            thread::peek(|storage| storage.tree.owns(poll.frame.node.get())) == Some(true)
        })
    }

    /// Its first poll and its busy ticks, counting from any reset since it was suspended.
    fn clipped(&self, now: u64) -> (u64, u64) {
        let reset =
            window::reset_between(self.first_poll, now).filter(|_| window::resets() != self.resets);
        reset.map_or((self.first_poll, self.busy), |at| (at, 0))
    }

    /// The call's node under the top frame, after attaching to its first caller if that is needed.
    fn locate(&self) -> (Option<&'static Node>, Option<&'static Frame>) {
        let top = stack::top();
        let is_in_place = top.node.get() == self.caller;
        if is_in_place && top.above.get().is_some() && !self.node.is_overflow_row() {
            return (Some(self.node), None);
        }
        let has_same_path = thread::with_storage(|storage, top| {
            storage.tree.mirror(top.node.get()) == storage.tree.mirror(self.caller)
        });
        let attached = (has_same_path == Some(false)).then(|| attach::attach(self.caller));
        (call::callee(&self.node.identity), attached.flatten())
    }
}

/// A poll in progress, with the attachment that it needed.
#[derive(Clone, Copy)]
pub struct Poll {
    pub frame: &'static Frame,
    pub attached: Option<&'static Frame>,
}

#[inline(never)]
pub fn resume(call: &Suspended) -> Option<Poll> {
    if let Some(poll) = call.held_here() {
        return Some(poll);
    }
    let (node, attached) = call.locate();
    let Some((node, frame)) = node.and_then(|node| Some((node, call::frame_for(node)?))) else {
        attached.into_iter().for_each(attach::detach);
        return None;
    };
    Some(Poll { frame: call::open(node, frame, clock::boundary()), attached })
}

/// Ends a poll, and with it the call if it `completes`. `state` is empty before the first poll and
/// after the last.
#[inline(never)]
pub fn end_poll(poll: Poll, state: &mut Option<Suspended>, completes: bool) {
    let holds_step = stack::top().node.get().place.in_step && !poll.frame.node.get().place.in_step;
    if holds_step && !completes { hold(poll, state) } else { close_poll(poll, state, completes) }
}

/// Leaves a poll open until a later one ends. Closing it would move the step out from under the
/// future, and what the future does next out of the step.
#[cold]
fn hold(poll: Poll, state: &mut Option<Suspended>) {
    let (node, first_poll) = (poll.frame.node.get(), poll.frame.start.get());
    let Some(caller) = poll.frame.below.get().map(|below| below.node.get()) else { return };
    let first =
        Suspended { node, caller, first_poll, busy: 0, resets: window::resets(), held: None };
    state.get_or_insert(first).held = Some(poll);
}

#[inline(always)]
fn close_poll(poll: Poll, state: &mut Option<Suspended>, completes: bool) {
    let now = clock::boundary();
    let Some(mut ended) = ending::pop(poll.frame, now) else { return };
    let (first_poll, busy) = state.as_ref().map_or((ended.start, 0), |call| call.clipped(now));
    let busy = busy.saturating_add(ended.entry.total);
    let entry = &mut ended.entry;
    if completes {
        entry.duration = now.checked_sub(first_poll);
        entry.waiting = entry.duration.unwrap_or(0).saturating_sub(busy);
        entry.backward |= entry.duration.is_none();
        *state = None;
    } else {
        (entry.calls, entry.duration) = (0, None);
        let (node, caller, resets) = (ended.node, ended.caller, window::resets());
        *state = Some(Suspended { node, caller, first_poll, busy, resets, held: None });
    }
    ending::commit(ended.node, entry, ended.window);
    poll.attached.into_iter().for_each(attach::detach);
    thread::release_if_exiting();
}

#[cold]
pub fn cancel(state: &mut Option<Suspended>) {
    if let Some(poll) = state.as_ref().and_then(Suspended::held_here) {
        close_poll(poll, state, false);
    }
    let Some(call) = state.take() else { return };
    let now = clock::now();
    let (first_poll, busy) = call.clipped(now);
    // The futures around it are not being polled, so only its node knows whether it is recursive.
    if let Some(node) = thread::with_storage(|storage, _| storage.tree.counterpart(call.node)) {
        let waiting = now.saturating_sub(first_poll).saturating_sub(busy);
        let entry = Entry { calls: 1, cancelled: true, waiting, ..Entry::default() };
        ending::commit(node, &entry, window::current());
    }
    thread::release_if_exiting();
}
