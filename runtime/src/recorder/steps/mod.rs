//! The life of a step.
//!
//! A step is a marker's frame on a thread's stack. Like a future, it can leave the stack and come
//! back, on any thread, which is how steps overlap.

pub mod current;
pub mod guard;
pub mod slots;

use super::thread::SlowPath;
use super::{attach, boundary, call, ending};
use crate::collector::steps::{EndedStep, StepTimes};
use crate::session::FollowUp;
use crate::store::absence::TimeAway;
use crate::store::identity::{Identity, NodeKind};
use crate::store::open_step::StepRef;
use crate::store::poll::EarlierPolls;
use crate::store::stack;
use crate::store::stints::{Stint, Stints};
use crate::store::tree::NodeRef;
use crate::store::window;
use crate::{clock, session};

/// Begins a step that is a future, unless the thread is inside another.
#[inline]
pub fn begin_future() -> Option<StepRef> {
    let step = match stack::top().node.get().place.in_step {
        false => begin(&SlowPath::begin()),
        true => begin_beside_ended(),
    };
    step.inspect(|step| step.slot.origin.thread.set(0))
}

/// Begins a step under the context of one that has ended. A task can keep such a context for long,
/// as when a request opens a connection. The new step goes where the ended one was, and not inside
/// it.
#[cold]
fn begin_beside_ended() -> Option<StepRef> {
    current::get().filter(|outer| !outer.is_open())?;
    let marker = stack::top().node.get().lineage().find(|node| node.kind() == NodeKind::Step)?;
    let step = prepare(&SlowPath::begin())?;
    step.slot.caller.set(marker.place.parent);
    resume(step);
    Some(step)
}

#[inline(always)]
fn prepare(slow: &SlowPath) -> Option<StepRef> {
    let step = slots::take(slow)?.step();
    step.slot.caller.set(Some(stack::top().node.get()));
    step.slot.began_after.set(window::resets());
    step.slot.so_far.clear();
    Some(step)
}

#[inline(never)]
fn begin(slow: &SlowPath) -> Option<StepRef> {
    let step = prepare(slow)?;
    if push(slow, step).is_none() {
        slots::give_back(slow, step.slot);
        return None;
    }
    Some(step)
}

#[inline(always)]
fn push(slow: &SlowPath, step: StepRef) -> Option<()> {
    let (node, frame) =
        (slow.callee(&Identity::structural(NodeKind::Step))?, stack::top().above.get()?);
    frame.set_step(Some(step));
    step.slot.frame.set(Some(frame));
    current::switch_to(Some(step));
    call::open_now(&stack::here(), node, frame).map(drop)
}

/// Puts a step back on the stack, under the path where it began.
#[inline(never)]
pub fn resume(step: StepRef) {
    let (slow, slot) = (&SlowPath::begin(), step.slot);
    let Some(node) = slot.caller.get() else { return };
    slot.attached.set(attach::return_to(
        slow,
        NodeRef { node, resets: slot.began_after.get() },
        None,
    ));
    if push(slow, step).is_none() {
        restore_stack(slow, step);
    }
}

/// Takes a step off the stack. It waits until it is resumed.
#[inline(never)]
pub fn pause(step: StepRef) {
    let now = boundary::edge().end;
    let slow = &SlowPath::begin();
    step.slot.so_far.set(&take_off(slow, step, now, true));
    restore_stack(slow, step);
}

/// Ends the step's stint on the stack, if it is in one.
#[inline(always)]
fn take_off(slow: &SlowPath, step: StepRef, now: u64, goes_on: bool) -> Stints {
    let earlier = step.slot.so_far.get();
    let task = EarlierPolls::task(earlier.map(|stints| stints.polls), goes_on);
    let frame = step.slot.frame.get();
    let below = frame.and_then(|frame| frame.below.get());
    let ended =
        if let Some(frame) = frame { ending::pop_linked(slow, frame, now, task) } else { None };
    let Some(ended) = ended else {
        return Stints::after(earlier, &Stint { start: now, task, ..Stint::default() });
    };
    let (mut ticks, mut absence) = (ended.increment.total, ended.increment.absence);
    if !absence.is_none() {
        // The step's time outside its phases is its caller's self time, so the absence is too.
        if let Some(caller) = below.filter(|below| below.node.get().kind().is_guarded()) {
            caller.add_absence(absence);
        }
        let waiting = guard::executors_sleep(step, absence);
        (ticks, absence) = (ticks.saturating_sub(waiting.total()), absence.less(waiting));
        absence.add_to(&ended.node.tally);
    }
    step.slot.frame.set(None);
    let covered = ended.children.min(ticks);
    Stints::after(earlier, &Stint { start: ended.start, ticks, covered, absence, task })
}

/// Goes on with whatever the thread was doing before the step came onto its stack.
#[inline(always)]
fn restore_stack(slow: &SlowPath, step: StepRef) {
    current::follow_stack(false);
    if let Some(frame) = step.slot.attached.get() {
        step.slot.attached.set(None);
        attach::detach(slow, frame);
    }
}

/// Ends a step, on the stack or off it.
#[inline(never)]
pub fn end(step: StepRef) {
    let (slow, now) = (&SlowPath::begin(), boundary::edge().end);
    let stints = take_off(slow, step, now, false);
    let ns_per_tick = clock::ns_per_tick();
    let times = StepTimes::new(&stints, now, ns_per_tick);
    let mut follow_up = None;
    if stack::unrecorded(|| session::try_batch_step(&times)) {
        step.close();
        current::finish(step, |_, _| ());
    } else {
        follow_up = end_in_full(step, times, stints.absence, ns_per_tick);
    }
    restore_stack(slow, step);
    slots::give_back(slow, step.slot);
    follow_up.into_iter().for_each(FollowUp::run);
}

/// Hands a step to the session, with all that any thread has done for it.
#[inline(never)]
fn end_in_full(
    step: StepRef,
    times: StepTimes,
    absence: TimeAway,
    ns_per_tick: f64,
) -> Option<Box<FollowUp>> {
    stack::unrecorded(|| {
        step.close_and_read(|record| {
            current::finish(step, |node, gain| record.gains.add(node, gain));
            let (gains, label) = (record.gains.items(), &record.label);
            session::end_step(&EndedStep { times, absence, gains, label, ns_per_tick })
        })
    })
}
