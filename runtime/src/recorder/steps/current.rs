//! The step that this thread is working for.
//!
//! Calls do not know their step. Whenever the thread turns from one step to another, all that its
//! nodes have gained in the meantime goes to the one that it leaves.

use std::cell::Cell;
use std::fmt::Display;

use crate::recorder::{boundary, thread};
use crate::store::identity::NodeKind;
use crate::store::label::Label;
use crate::store::link::LookedUp;
use crate::store::node::PathNode;
use crate::store::open_step::StepRef;
use crate::store::recent::Gain;
use crate::store::stack::{self, Frame};
use crate::store::window;

thread_local! {
    // They have no destructor, so they still work inside other destructors.
    static CURRENT: Cell<Option<StepRef>> = const { Cell::new(None) };
    /// How many resets came before the gains that the thread has yet to hand in.
    static GAINED_AFTER: Cell<u64> = const { Cell::new(0) };
}

#[inline(always)]
pub fn get() -> Option<StepRef> {
    of(stack::top().node.get())
}

/// Like `get`, given the node of the top frame.
#[inline(always)]
pub fn of(top: &PathNode) -> Option<StepRef> {
    if top.place.in_step { LookedUp::new(&CURRENT).get().get() } else { None }
}

/// Makes `next` the thread's step, and hands its gains so far to the step that it leaves. Call it
/// before a marker's frame is pushed.
#[inline(always)]
pub fn switch_to(next: Option<StepRef>) {
    match CURRENT.replace(next) {
        last if last == next => {}
        Some(last) => hand_gains_to(last),
        None => GAINED_AFTER.set(window::resets()),
    }
}

/// Like `switch_to`, for an attachment that is about to suspend the top frame. It leaves the thread's
/// step in that frame, so that `follow_stack` need not search for it afterwards.
#[inline(always)]
pub fn suspend_for(next: Option<StepRef>) {
    let top = stack::top();
    if !top.node.get().kind().is_marker() {
        top.set_step(CURRENT.get());
    }
    switch_to(next);
}

/// Switches to the step of the nearest marker on the stack. Call it after a marker's frame has
/// left. `is_noted` says that the top frame is the one that the marker suspended.
#[inline(always)]
pub fn follow_stack(is_noted: bool) {
    match stack::top().node.get().place.in_step {
        true => return_to_step(is_noted),
        false => switch_to(None),
    }
}

#[inline(never)]
fn return_to_step(is_noted: bool) {
    let top = stack::top();
    let holder = top.downwards().find(|frame| is_noted || frame.node.get().kind().is_marker());
    // A call that outlives its attachment still works for the same step.
    switch_to(holder.and_then(Frame::step).or(CURRENT.get()));
    if top.node.get().place.attached_to_step {
        // The thread's deadline may have passed above the marker, where it did nothing for this work.
        boundary::need_deadline();
        hand_in_from(top);
    }
}

/// Stops working for a step that is ending, and gives `found` what this thread has gained for it.
#[inline(always)]
pub fn finish(step: StepRef, found: impl FnMut(&'static PathNode, Gain)) {
    if CURRENT.get() == Some(step) {
        CURRENT.set(None);
        thread::peek(|storage| storage.tree.root.collect_gains(found));
    }
}

#[inline(never)]
pub(super) fn hand_gains_to(step: StepRef) {
    forget_gains_before_reset();
    thread::peek(|storage| {
        let root = storage.tree.root;
        step.add(&mut storage.parcel, |mut gains| {
            root.collect_gains(|node, gain| {
                gains.iter_mut().for_each(|gains| gains.add(node, gain))
            });
        });
    });
}

/// Hands in work that is attached to a step, without waiting for the detach. A worker may send its
/// result before it detaches, and the step could then end without that work. Call it when a call has
/// ended on the slow path.
#[inline]
pub fn hand_in_attached_work() {
    let top = stack::top();
    if top.node.get().place.attached_to_step {
        hand_in_from(top);
    }
}

/// Like `hand_in_attached_work`, at the thread's deadline, so that no more than the work since then is
/// ever held back.
#[inline]
pub fn hand_in_attached_work_soon() {
    let top = stack::top();
    // A sampled call that proves ordinary hands nothing in as it ends, so its caller must.
    hand_in_from(
        top.below.get().filter(|_| top.node.get().kind() == NodeKind::Sampled).unwrap_or(top),
    );
}

/// Hands in the gains if `frame` is the attachment. Any other call is made to end on the slow path,
/// which comes here again for its caller.
#[inline(never)]
fn hand_in_from(frame: &Frame) {
    match frame.node.get().kind() {
        NodeKind::Attached => CURRENT.get().into_iter().for_each(|step| (step.slot.hand_in)(step)),
        _ => frame.end_in_full(),
    }
}

/// Forgets this thread's gains, if there has been a reset since it turned to its step.
#[inline]
pub fn forget_gains_before_reset() {
    let resets = window::resets();
    if GAINED_AFTER.replace(resets) != resets {
        discard_gains();
    }
}

#[cold]
fn discard_gains() {
    thread::peek(|storage| storage.tree.root.collect_gains(|_, _| ()));
}

#[inline]
pub fn label(text: &dyn Display) {
    let Some(step) = get() else { return };
    // The text is the user's code, so it is written before the record is locked.
    let label = Label::of(text);
    if let Some(mut record) = step.record() {
        record.label = label;
    }
}
