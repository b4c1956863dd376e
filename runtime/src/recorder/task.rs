//! Futures between their polls.
//!
//! Each poll adds its time on the thread that ran it, so every thread's tree adds up. The call
//! itself, with its elapsed time, is counted by the last poll. A future that is dropped between polls
//! gets one more, in which its destructors run.

use phasetime_report::model::Quantity;

use super::ending::{self, Ended};
use super::steps::{current, guard};
use super::thread::{self, SlowPath};
use super::{attach, boundary, call, resets};
use crate::store::node::PathNode;
use crate::store::open_step::StepRef;
use crate::store::pending::Ticket;
use crate::store::poll::{EarlierPolls, OpenPoll};
use crate::store::stack::{self, Frame, Here};
use crate::store::tree::NodeRef;
use crate::store::window;

/// A call that has been polled and has not completed.
pub struct Suspended {
    /// Its node and that of its caller, on the thread of the latest poll.
    pub(super) node: &'static PathNode,
    caller: &'static PathNode,
    pub(super) polls: EarlierPolls,
    /// When the latest poll ended.
    pub(super) last_end: u64,
    /// The step that it runs in.
    pub(super) step: Option<StepRef>,
    /// The step that it holds across an `.await`, which waits with it.
    pub(super) inner_step: Option<StepRef>,
    /// The latest poll, if it had to stay open because the future holds a step with sections still
    /// open inside it. See `hold`.
    pub(super) held: Option<OpenPoll>,
    pub(super) ticket: Option<Ticket>,
}

impl Suspended {
    /// A call that is in no step, holds nothing and has no ticket.
    #[inline(always)]
    fn new(
        node: &'static PathNode,
        caller: &'static PathNode,
        polls: EarlierPolls,
        last_end: u64,
    ) -> Self {
        Self {
            node,
            caller,
            polls,
            last_end,
            step: None,
            inner_step: None,
            held: None,
            ticket: None,
        }
    }

    /// The held poll, if it is on this thread's stack. A step's guard is not `Send`, so the future
    /// can be on another thread only if the guard was moved out of it.
    pub(super) fn held_here(&self) -> Option<OpenPoll> {
        self.held.filter(|poll| thread::owns(poll.frame.node.get()))
    }

    /// Whether its next poll can reuse its node, with no step to put back on the stack.
    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.held.is_none()
            && self.inner_step.is_none()
            && !self.step.is_some_and(guard::has_guard)
            && !self.node.is_overflow_row()
    }

    /// Finds the node for the next poll. If the thread is not under the call's caller, it first
    /// attaches there, and returns that attachment's frame too.
    fn locate(&self, slow: &SlowPath) -> (Option<&'static PathNode>, Option<&'static Frame>) {
        let top = stack::top();
        // Without a ticket, a reset may have freed the node for another key.
        let is_kept = self.ticket.is_some() || self.polls.resets == window::resets();
        let is_in_place = top.node.get() == self.caller && is_kept;
        if is_in_place && top.above.get().is_some() && !self.node.is_overflow_row() {
            return (Some(self.node), None);
        }
        let caller = NodeRef { node: self.caller, resets: self.polls.resets };
        let attached = attach::return_to(slow, caller, self.step);
        (slow.callee(&self.node.identity.as_of(self.polls.resets)), attached)
    }
}

/// Opens the next poll of a call.
#[inline(always)]
pub fn resume<Crate>(call: &Suspended) -> Option<OpenPoll> {
    match try_resume::<Crate>(call) {
        Some(frame) => Some(OpenPoll { frame, attached: None }),
        None => resume_in_full(call),
    }
}

#[inline(never)]
#[expect(clippy::extra_unused_type_parameters, reason = "it picks the crate that compiles this")]
fn try_resume<Crate>(call: &Suspended) -> Option<&'static Frame> {
    let here = &stack::here();
    let top = here.top();
    // Its ticket has kept a reset from giving its node to another key.
    let is_routine = top.node.get() == call.caller && call.is_plain() && call.ticket.is_some();
    if is_routine { call::open_now(here, call.node, top.above.get()?) } else { None }
}

#[inline(never)]
fn resume_in_full(call: &Suspended) -> Option<OpenPoll> {
    if let Some(poll) = call.held_here() {
        return Some(poll);
    }
    call.step.into_iter().for_each(guard::note_poll);
    let slow = &SlowPath::begin();
    let (node, attached) = call.locate(slow);
    let Some((node, frame)) = node.and_then(|node| Some((node, call::frame_for(node)?))) else {
        attached.into_iter().for_each(|frame| attach::detach(slow, frame));
        return None;
    };
    let frame = call::open_now(&stack::here(), node, frame)?;
    call.inner_step.into_iter().for_each(guard::resume_inside);
    Some(OpenPoll { frame, attached })
}

/// Ends a poll, and with it the call if it `completes`. `state` is empty before the first poll and
/// after the last. `Crate` is as for `call::exit`.
#[inline(always)]
pub fn end_poll<Crate>(poll: OpenPoll, state: &mut Option<Suspended>, completes: bool) {
    match (poll.attached, completes) {
        (None, true) => end_unattached::<Crate, true>(poll.frame, state),
        (None, false) => end_unattached::<Crate, false>(poll.frame, state),
        (Some(_), _) => end_poll_in_full(poll, state, completes, None),
    }
}

#[inline(never)]
#[expect(clippy::extra_unused_type_parameters, reason = "it picks the crate that compiles this")]
fn end_unattached<Crate, const COMPLETES: bool>(
    frame: &'static Frame,
    state: &mut Option<Suspended>,
) {
    let here = &stack::here();
    if here.top() != frame {
        return end_poll_in_full(OpenPoll { frame, attached: None }, state, COMPLETES, None);
    }
    match boundary::quick(here) {
        Some(now) => end_at(here, frame, state, COMPLETES, now),
        None => end_carefully(frame, state, COMPLETES),
    }
}

#[cold]
#[inline(never)]
fn end_carefully(frame: &'static Frame, state: &mut Option<Suspended>, completes: bool) {
    end_at(&stack::here(), frame, state, completes, boundary::careful_for(frame.node.get()).end);
}

/// Ends the poll in the top frame.
#[inline(always)]
fn end_at(
    here: &Here,
    frame: &'static Frame,
    state: &mut Option<Suspended>,
    completes: bool,
    now: u64,
) {
    let ended = RoutinePoll::ending(frame, state.as_ref(), now).and_then(
        #[inline(always)]
        |poll| {
            if completes { poll.try_complete(here, state) } else { poll.try_suspend(here, state) }
        },
    );
    if ended.is_none() {
        end_poll_in_full(OpenPoll { frame, attached: None }, state, completes, Some(now));
    }
}

/// A poll in the top frame, which nothing so far keeps off the fast path.
struct RoutinePoll {
    frame: &'static Frame,
    below: &'static Frame,
    node: &'static PathNode,
    ticks: u64,
    end: u64,
}

impl RoutinePoll {
    #[inline(always)]
    fn ending(frame: &'static Frame, earlier: Option<&Suspended>, end: u64) -> Option<Self> {
        let node = frame.node.get();
        let follows_on = |call: &Suspended| {
            call.node == node && call.polls.resets == window::resets() && call.ticket.is_some()
        };
        if frame.irregular.get() != 0
            || !node.has_open_fast_path()
            || !earlier.is_none_or(follows_on)
        {
            return None;
        }
        let (below, ticks) = (frame.below.get()?, end.checked_sub(frame.start.get())?);
        Some(Self { frame, below, node, ticks, end })
    }

    #[inline(always)]
    fn try_suspend(self, here: &Here, state: &mut Option<Suspended>) -> Option<()> {
        let Self { frame, below, node, ticks, end } = self;
        let book = node.tickets.get()?;
        node.tally.write_without_call(|| call::leave(here, node, frame, below, ticks));
        let caller = below.node.get();
        let step = current::of(caller);
        step.into_iter().for_each(guard::note_pending);
        match state {
            Some(call) => {
                call.polls.busy = call.polls.busy.wrapping_add(ticks);
                let since = call.polls.first_start.wrapping_add(call.polls.busy);
                call.ticket.iter_mut().for_each(|ticket| ticket.renew(since));
                (call.caller, call.step, call.last_end) = (caller, step, end);
                (call.inner_step, call.held) = (None, None);
            }
            None => {
                let polls = EarlierPolls::after(None, end - ticks, ticks, None);
                let call = Suspended::new(node, caller, polls, end);
                *state =
                    Some(Suspended { step, ticket: Some(Ticket::issue_from(book, end)), ..call });
            }
        }
        Some(())
    }

    #[inline(always)]
    fn try_complete(self, here: &Here, state: &mut Option<Suspended>) -> Option<()> {
        let Self { frame, below, node, ticks, end } = self;
        let polls = state.as_ref()?.polls;
        let duration = end.checked_sub(polls.first_start)?;
        let waiting = duration.checked_sub(polls.busy)?.checked_sub(ticks)?;
        call::try_add(
            node,
            duration,
            #[inline(always)]
            || {
                call::leave(here, node, frame, below, ticks);
                node.tally.add(Quantity::Waiting, waiting);
                None
            },
        )
        .then_some(())?;
        if let Some(Suspended { ticket: Some(ticket), .. }) = state.take() {
            ticket.redeem(node);
        }
        Some(())
    }
}

/// Ends a poll on the slow path. `now` is given if the fast path has already read the clock.
#[inline(never)]
fn end_poll_in_full(
    poll: OpenPoll,
    state: &mut Option<Suspended>,
    completes: bool,
    now: Option<u64>,
) {
    let holds_step = stack::top().node.get().place.in_step && !poll.frame.node.get().place.in_step;
    let mut inner_step = None;
    if holds_step && !completes {
        inner_step = guard::pause_inside(poll.frame);
        if inner_step.is_none() {
            return hold(poll, state);
        }
    }
    let fate = if completes { Fate::Completed } else { Fate::Pending };
    let ticket = state.as_mut().and_then(|call| call.ticket.take());
    let now = now.unwrap_or_else(|| boundary::edge().end);
    *state = close_poll(poll, state.as_ref().map(|call| call.polls), ticket, fate, now);
    state.iter_mut().for_each(|call| call.inner_step = inner_step);
}

/// Leaves a poll open until a later one ends, because the step inside it could not be paused.
/// Closing the poll would move the step out from under the future, and the future's later work out
/// of the step.
#[cold]
fn hold(poll: OpenPoll, state: &mut Option<Suspended>) {
    resets::catch_up(boundary::unsynchronised().end);
    let Some(caller) = poll.frame.below.get().map(|below| below.node.get()) else { return };
    let (node, polls) =
        (poll.frame.node.get(), EarlierPolls::after(None, poll.frame.start.get(), 0, None));
    state.get_or_insert(Suspended::new(node, caller, polls, polls.first_start)).held = Some(poll);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Pending,
    Completed,
    Cancelled,
}

/// Takes a poll off the stack and records it. Returns the call's new state if it is still pending.
fn close_poll(
    poll: OpenPoll,
    earlier: Option<EarlierPolls>,
    ticket: Option<Ticket>,
    fate: Fate,
    now: u64,
) -> Option<Suspended> {
    let slow = &SlowPath::begin();
    let task = EarlierPolls::task(earlier, fate == Fate::Pending);
    let Ended { node, caller, start, window, mut increment, .. } =
        ending::pop_linked(slow, poll.frame, now, task)?;
    let polls @ EarlierPolls { first_start, busy, .. } =
        EarlierPolls::after(earlier, start, increment.total, task);
    if fate == Fate::Pending {
        (increment.calls, increment.duration) = (0, None);
    } else {
        increment.duration = now.checked_sub(first_start);
        increment.backward |= increment.duration.is_none();
    }
    ending::commit_with(node, &increment, window, || {
        node.tally.add(Quantity::Waiting, increment.duration.unwrap_or(0).saturating_sub(busy));
        node.tally.add(Quantity::Cancelled, (fate == Fate::Cancelled).into());
    });
    ticket.into_iter().for_each(|ticket| ticket.redeem(node));
    let ticket =
        (fate == Fate::Pending).then(|| Ticket::issue(node, first_start.wrapping_add(busy)));
    let step = (fate == Fate::Pending).then(current::get).flatten();
    step.into_iter().for_each(guard::note_pending);
    match poll.attached {
        Some(frame) => attach::detach(slow, frame),
        None => current::hand_in_attached_work(),
    }
    (fate == Fate::Pending).then_some(Suspended {
        step,
        ticket,
        ..Suspended::new(node, caller, polls, now)
    })
}

/// Opens a last poll of a call that is being dropped, so that its destructors run inside it.
#[cold]
pub fn begin_cancelling(call: &Suspended) {
    let poll = resume::<call::InRuntime>(call).map(|poll| (poll, call.polls));
    SlowPath::begin().with_storage(|storage, _| storage.cancelling.push(poll));
}

/// Ends the call of the latest `begin_cancelling` on this thread.
#[cold]
pub fn end_cancelling() {
    let latest = SlowPath::begin().with_storage(|storage, _| storage.cancelling.pop());
    if let Some((poll, earlier)) = latest.flatten().flatten() {
        close_poll(poll, Some(earlier), None, Fate::Cancelled, boundary::edge().end);
    }
}
