//! Calls that are known to have ended only some time after their last poll, as `tracing`'s spans are.
//!
//! Everything is `#[inline]`, so that only a program which records spans builds it.

use phasetime_report::model::Quantity;

use super::call::{InRuntime, try_add};
use super::ending::{self, Increment};
use super::steps::{current, guard};
use super::task::{self, Suspended};
use super::thread::{self, SlowPath};
use crate::input::spans::{StayTicks, TheirCalls};
use crate::store::pending::TentativeCalls;
use crate::store::tree::NodeRef;
use crate::store::window;

/// Whether a step that began inside the latest poll is still open.
#[inline]
pub fn holds_step(call: &Suspended) -> bool {
    call.held.is_some() || call.inner_step.is_some()
}

#[inline]
pub fn stop_waiting(call: &mut Suspended) {
    if let Some(ticket) = call.ticket.take() {
        // Only the node's own thread can hand the ticket in. Dropping it does the same more slowly.
        if thread::owns(call.node) {
            ticket.redeem(call.node);
        }
    }
    // The step would otherwise still seem to be waiting for this call, and a step that begins
    // inside it would be taken for another task's.
    call.step.filter(|&step| current::get() == Some(step)).into_iter().for_each(guard::note_poll);
}

/// Makes the polls of `earlier` part of `call`. Those before a reset are forgotten.
#[inline]
pub fn extend_back(call: &mut Suspended, earlier: &Suspended) {
    call.held = call.held.or(earlier.held);
    call.inner_step = call.inner_step.or(earlier.inner_step);
    let (polls, before) = (&mut call.polls, earlier.polls);
    if polls.resets == before.resets {
        polls.first_start = polls.first_start.min(before.first_start);
        polls.busy = polls.busy.saturating_add(before.busy);
        call.last_end = call.last_end.max(earlier.last_end);
    }
}

/// Whether the polls of both are on one node, with no reset between them.
#[inline]
pub fn share_path(one: &Suspended, other: &Suspended) -> bool {
    one.node == other.node && one.polls.resets == other.polls.resets
}

#[inline]
pub fn ticks(call: &Suspended) -> StayTicks {
    StayTicks { start: call.polls.first_start, end: call.last_end, busy: call.polls.busy }
}

/// The tentative calls on the call's node. Returns `None` after a reset, which has discarded the
/// polls and may have given the node another key.
#[inline]
pub fn tentative_calls(call: &Suspended) -> Option<&'static TentativeCalls> {
    let book = call.node.tickets.get().filter(|_| call.polls.resets == window::resets());
    book.map(|book| &book.tentative)
}

/// Counts the polls as the given calls. Their busy time was recorded when each of them ended.
#[inline]
pub fn count(call: &Suspended, calls: TheirCalls) {
    let (slow, polls) = (SlowPath::begin(), call.polls);
    if polls.resets != window::resets() {
        return;
    }
    // Only its own thread may write to a node.
    let node = slow.with_storage(|storage, _| match storage.tree.owns(call.node) {
        true => call.node,
        false => storage.tree.mirror(NodeRef { node: call.node, resets: polls.resets }),
    });
    let Some(node) = node else { return };
    // Polls on several threads at once can add up to more than the time that has passed.
    let elapsed = call.last_end.saturating_sub(polls.first_start).max(polls.busy);
    let (calls, duration, waiting) = match calls {
        TheirCalls::One => (1, Some(elapsed), elapsed - polls.busy),
        TheirCalls::OneAlreadyCounted => (0, None, elapsed - polls.busy),
        TheirCalls::Summed(calls) => (calls, None, 0),
    };
    let add_waiting = || node.tally.add(Quantity::Waiting, waiting);
    if !duration.is_some_and(|ticks| try_add(node, ticks, || (add_waiting(), None).1)) {
        let increment = Increment { calls, duration, ..Increment::default() };
        ending::commit_with(node, &increment, window::current(), add_waiting);
    }
    // The time of the polls may have been handed in already, and the call must follow it.
    current::hand_in_attached_work();
}

#[inline]
pub fn finish(state: &mut Option<Suspended>, calls: TheirCalls) {
    let Some(call) = state else { return };
    if let Some(poll) = call.held_here() {
        task::end_poll::<InRuntime>(poll, state, true);
    } else {
        count(call, calls);
        stop_waiting(call);
    }
    *state = None;
}
