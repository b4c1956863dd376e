//! The step that this thread is working for.
//!
//! Calls do not know their step. Whenever the thread turns from one step to another, all that its
//! nodes have gained in the meantime goes to the one that it leaves.

use std::cell::Cell;
use std::fmt::Display;

use crate::recorder::thread;
use crate::store::identity::NodeKind;
use crate::store::label::Label;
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
    stack::top().node.get().place.in_step.then(|| CURRENT.get())?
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

/// Switches to the step of the nearest marker on the stack. Call it after a marker's frame has
/// left.
#[inline(always)]
pub fn follow_stack() {
    switch_to(if stack::top().node.get().place.in_step { on_stack() } else { None });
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
fn on_stack() -> Option<StepRef> {
    let marker = stack::top().downwards().find(|frame| frame.node.get().kind().is_marker());
    // A call that outlives its attachment still works for the same step.
    marker.and_then(|frame| frame.step()).or(CURRENT.get())
}

#[inline(never)]
fn hand_gains_to(step: StepRef) {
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

/// Hands in the thread's gains if it is directly under an attachment, without waiting for the
/// detach. A worker may send its result before it detaches, and the step could then end without
/// them. Call it when a call has ended on the slow path.
#[inline]
pub fn hand_in_attached_work() {
    if is_attachment(stack::top()) {
        get().into_iter().for_each(hand_gains_to);
    }
}

/// Hands in attached work now, or else when the outermost call under the attachment ends. Call it
/// at the thread's deadline, so that no more than the work since then is ever held back.
#[cold]
pub fn hand_in_attached_work_soon() {
    /// Deep recursion must not make each deadline slow.
    const MOST_FRAMES: usize = 1000;
    hand_in_attached_work();
    let calls = stack::top().downwards().take_while(|frame| !is_attachment(frame));
    let is_outermost = |frame: &&Frame| frame.below.get().is_some_and(is_attachment);
    calls.take(MOST_FRAMES).find(is_outermost).into_iter().for_each(Frame::end_in_full);
}

#[inline]
fn is_attachment(frame: &Frame) -> bool {
    frame.node.get().kind() == NodeKind::Attached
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
