//! Where a step gets its slot: from its thread if that has one to spare, or else from the process.

use std::cell::Cell;

use super::current::hand_gains_to;
use crate::recorder::thread::{self, SlowPath};
use crate::session;
use crate::store::open_step::StepSlot;
use crate::store::stack;

/// Steps can begin on one thread and end on another, so a thread keeps only this many.
const MOST_SPARE: usize = 128;

thread_local! {
    /// One spare slot, which is all that a thread needs if its steps do not overlap.
    static AT_HAND: Cell<Option<&'static StepSlot>> = const { Cell::new(None) };
}

/// Takes a free slot, and gives the thread a storage if it has none. It returns `None` inside the
/// profiler's own code.
#[inline(always)]
pub fn take(slow: &SlowPath) -> Option<&'static StepSlot> {
    let at_hand = thread::presence().and_then(|_| AT_HAND.take());
    at_hand.filter(|slot| !slot.is_inherited()).or_else(|| take_stored(slow))
}

#[inline(never)]
fn take_stored(slow: &SlowPath) -> Option<&'static StepSlot> {
    slow.with_storage(|storage, _| {
        let spare = storage.spare_steps.pop().filter(|slot| !slot.is_inherited());
        spare.unwrap_or_else(take_shared)
    })
}

#[cold]
fn take_shared() -> &'static StepSlot {
    let spare = session::with(|session| session.spare_steps.pop());
    spare.filter(|slot| !slot.is_inherited()).unwrap_or_else(|| StepSlot::new(hand_gains_to))
}

#[inline(always)]
pub fn give_back(slow: &SlowPath, slot: &'static StepSlot) {
    match thread::presence() {
        Some(_) if AT_HAND.get().is_none() => AT_HAND.set(Some(slot)),
        _ => store(slow, slot),
    }
}

/// Passes this thread's slot at hand to the process. Call it when the thread gives its storage
/// back.
pub fn give_up_own() {
    stack::unrecorded(|| AT_HAND.take().into_iter().for_each(share));
}

#[inline(never)]
fn store(slow: &SlowPath, slot: &'static StepSlot) {
    slow.with_storage(|storage, _| match storage.spare_steps.len() {
        MOST_SPARE => share(slot),
        _ => storage.spare_steps.push(slot),
    });
}

#[cold]
fn share(slot: &'static StepSlot) {
    if let Some(mut record) = slot.step().record() {
        *record = Default::default();
    }
    session::with(|session| session.spare_steps.push(slot));
}
