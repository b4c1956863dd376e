//! Steps that a guard holds, also across an `.await`.
//!
//! A timed future takes the step inside it off the stack between its polls. A future that is not
//! timed leaves it there, so the next task's step seems to begin inside it. These signs tell such an
//! overlap from a step that is really inside another, and the new step then displaces the old one:
//!
//! - The same line makes both, and not by recursion.
//! - A timed future of the old step is between polls, and no step has begun inside that step before.
//! - Steps have overlapped on this thread before.
//!
//! If there is no such sign, the new step is taken to be inside the old one. It is still counted if
//! it turns out to outlive that.

use std::cell::Cell;
use std::panic::Location;
use std::ptr;

use super::current;
use crate::recorder::boundary;
use crate::recorder::thread::SlowPath;
use crate::store::absence::TimeAway;
use crate::store::identity::NodeKind;
use crate::store::open_step::{Origin, StepRef};
use crate::store::stack::{self, Frame};
use crate::store::stints::{Stint, Stints};
use crate::store::storage::ThreadId;
use crate::store::window;

thread_local! {
    static HAS_SEEN_OVERLAP: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub enum Guarded {
    Open(StepRef),
    /// The guard was made inside another guard's step, so it opened none. It keeps its start and
    /// the count of resets in case it outlives that step.
    Inside {
        outer: StepRef,
        start: u64,
        resets: u64,
    },
}

fn this_thread() -> u64 {
    ThreadId::current_or_folded().0
}

/// Whether a guard holds the step, and not a future.
#[inline(always)]
pub fn has_guard(step: StepRef) -> bool {
    step.slot.origin.thread.get() != 0
}

fn is_guarded_here(step: &StepRef) -> bool {
    step.is_open() && step.slot.origin.thread.get() == this_thread()
}

/// The step of a guard of this thread, if its frame is the top one.
fn on_top() -> Option<StepRef> {
    let top = stack::top();
    (top.node.get().kind() == NodeKind::Step).then(|| top.step())?.filter(is_guarded_here)
}

#[inline(never)]
pub fn enter(location: &'static Location) -> Option<Guarded> {
    let location = ptr::from_ref(location).addr() as u64;
    let stack_address = ptr::from_ref(&location).addr() as u64;
    let mut displaced = None;
    if stack::top().node.get().place.in_step {
        displaced = on_top().filter(|old| overlaps(&old.slot.origin, location, stack_address));
        let Some(old) = displaced else { return inside_current() };
        HAS_SEEN_OVERLAP.set(true);
        displace(old);
    }
    let step = super::begin(&SlowPath::begin())?;
    let origin = &step.slot.origin;
    origin.thread.set(this_thread());
    origin.location.set(location);
    origin.stack_address.set(stack_address);
    origin.sign.set(Origin::NO_SIGN);
    origin.displaced.set(displaced.map(|old| old.slot));
    Some(Guarded::Open(step))
}

/// Whether a step that begins now overlaps `old`, by the signs listed at the top of this file.
fn overlaps(old: &Origin, location: u64, stack_address: u64) -> bool {
    // The machine's stack grows downwards, so a recursive call would have a lower address.
    let is_repeat = old.location.get() == location && stack_address >= old.stack_address.get();
    is_repeat || old.sign.get() == Origin::AWAITS || HAS_SEEN_OVERLAP.get()
}

fn inside_current() -> Option<Guarded> {
    let outer = current::get().filter(is_guarded_here)?;
    outer.slot.origin.sign.set(Origin::HAS_STEPS_INSIDE);
    let start = boundary::unsynchronised().start;
    Some(Guarded::Inside { outer, start, resets: window::resets() })
}

fn displace(step: StepRef) {
    super::pause(step);
    step.slot.origin.displaced_on.set(this_thread());
}

/// Resumes a displaced step, if the stack is as it was when that began.
fn restore(step: StepRef) {
    if step.slot.caller.get() == Some(stack::top().node.get()) {
        step.slot.origin.displaced_on.set(0);
        super::resume(step);
    }
}

#[inline(never)]
pub fn exit(guarded: Guarded) {
    match guarded {
        Guarded::Open(step) => {
            let origin = &step.slot.origin;
            origin.displaced_on.set(0);
            let displaced = origin.displaced.get().filter(|_| step.slot.frame.get().is_some());
            super::end(step);
            // Nothing says which task runs next. The best guess is the one whose step this one
            // displaced.
            if let Some(old) =
                displaced.filter(|old| old.origin.displaced_on.get() == this_thread())
            {
                restore(old.step());
            }
        }
        Guarded::Inside { outer, start, resets } if !outer.is_open() => count_late(start, resets),
        Guarded::Inside { .. } => {}
    }
}

/// Counts a step that seemed to be inside another, and then outlived it. Only its duration is
/// known, because its work went to the other step.
#[cold]
fn count_late(start: u64, resets: u64) {
    HAS_SEEN_OVERLAP.set(true);
    let Some(slot) = super::slots::take(&SlowPath::begin()) else { return };
    let mut stints = Stints::after(None, &Stint { start, ..Stint::default() });
    stints.polls.resets = resets;
    slot.so_far.set(&stints);
    super::end(slot.step());
}

/// Pauses the step that a future holds across an `.await`, when its `poll` has returned `Pending`.
/// It does nothing unless the step's frame is the top one, directly above the poll's.
#[cold]
pub fn pause_inside(poll: &Frame) -> Option<StepRef> {
    on_top().filter(|_| stack::top().below.get() == Some(poll)).inspect(|&step| super::pause(step))
}

/// Undoes `pause_inside`. It does nothing if the guard was moved out of the future, and has since
/// been dropped or is on another thread.
#[cold]
pub fn resume_inside(step: StepRef) {
    if is_guarded_here(&step) {
        super::resume(step);
    }
}

/// Notes that a timed future of this step is between polls.
#[inline(always)]
pub fn note_pending(step: StepRef) {
    let Origin { thread, sign, .. } = &step.slot.origin;
    if thread.get() != 0 && sign.get() != Origin::HAS_STEPS_INSIDE && step.is_open() {
        sign.set(Origin::AWAITS);
    }
}

/// The part of a step's absence in no section that is its executor's sleep.
///
/// When steps overlap in futures that are not timed, one of them stays on the stack while the
/// executor sleeps. That time must count as waiting, as it does for the others.
#[cold]
pub fn executors_sleep(step: StepRef, absence: TimeAway) -> TimeAway {
    let Origin { thread, sign, .. } = &step.slot.origin;
    let awaits = thread.get() != 0 && matches!(sign.get(), Origin::AWAITS | Origin::HAS_AWAITED);
    TimeAway::explained(if awaits && HAS_SEEN_OVERLAP.get() { absence.blocked() } else { 0 }, 0)
}

/// A timed future of this step is about to be polled, which shows that the step's task is running.
#[inline(always)]
pub fn note_poll(step: StepRef) {
    if has_guard(step) {
        return_to(step);
    }
}

/// Puts a displaced step back on the stack, in the place of any step that is there now.
#[inline(never)]
fn return_to(step: StepRef) {
    let origin = &step.slot.origin;
    if !is_guarded_here(&step) {
        return;
    }
    if origin.sign.get() == Origin::AWAITS {
        origin.sign.set(Origin::HAS_AWAITED);
    }
    if origin.displaced_on.get() != 0 {
        let caller = step.slot.caller.get();
        on_top().filter(|other| other.slot.caller.get() == caller).into_iter().for_each(displace);
        restore(step);
    }
}
