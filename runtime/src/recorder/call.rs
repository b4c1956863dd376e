//! The hot path: a call's start and end when nothing is unusual.
//!
//! Annotated code inlines only the test of a section's switch and calls these, which keeps it small
//! and quick to compile. They either finish without calling anything or jump to a cold function.
//!
//! Only the reading of the clock differs between the processor's counter and any other clock, so tests
//! on an injected clock run the same fast paths as a real program.

use phasetime_report::model::Quantity;

use super::boundary;
use super::ending::{self, Increment};
use super::steps::current;
use super::thread::SlowPath;
use crate::input::Amounts;
use crate::input::key::IntoKey;
use crate::store::hints::rarely;
use crate::store::identity::{Identity, Named, NodeKind};
use crate::store::node::PathNode;
use crate::store::stack::{self, Frame, Here, likely_callee};
use crate::store::window;

/// As the type argument of `enter_unkeyed` or `exit`, it picks the copy that this crate compiles.
pub enum InRuntime {}
/// As that argument, it makes the annotated crate compile a copy of its own. An executable's crate
/// can address thread-locals directly. A library must save registers to look one up, which is a
/// sixth of a call's instructions.
#[cfg(not(debug_assertions))]
pub enum InCaller {}
/// A debug build gains nothing by that, and often has only its dependencies optimised.
#[cfg(debug_assertions)]
pub type InCaller = InRuntime;

/// The frame for a call of `node`. At the limit of depth there is none, and the call is counted at
/// once, without its time.
#[inline(always)]
pub fn frame_for(node: &'static PathNode) -> Option<&'static Frame> {
    let frame = stack::top().above.get();
    if frame.is_none() {
        count_too_deep(node);
    }
    frame
}

#[cold]
fn count_too_deep(node: &'static PathNode) {
    ending::commit(node, &Increment { calls: 1, ..Increment::default() }, window::current());
}

#[inline(always)]
pub fn open(
    here: &Here,
    node: &'static PathNode,
    frame: &'static Frame,
    now: u64,
) -> &'static Frame {
    here.push(frame, node);
    frame.start.set(now);
    frame
}

#[inline(never)]
#[expect(clippy::extra_unused_type_parameters, reason = "it picks the crate that compiles this")]
pub fn enter_unkeyed<Crate>(named: Named) -> Option<&'static Frame> {
    let here = &stack::here();
    let top = here.top();
    if let Some(node) = top.node.get().likely_unkeyed_child(named, NodeKind::Exact) {
        if let Some(frame) = top.above.get() {
            return open_exact(here, node, frame);
        }
    }
    rarely(enter_displaced(named, ()))
}

#[inline(never)]
pub fn enter<K: IntoKey>(named: Named, key: K) -> Option<&'static Frame> {
    match likely_callee(&Identity { key: key.raw(), named, kind: NodeKind::Exact }) {
        Some((node, frame)) => open_exact(&stack::here(), node, frame),
        None => rarely(enter_displaced(named, key)),
    }
}

/// Opens a call whose node is not in its first slot. Among many keys that is common, as it is for
/// those that are folded, so this search is compiled for the type of the key.
#[inline(never)]
fn enter_displaced<K: IntoKey>(named: Named, key: K) -> Option<&'static Frame> {
    let (here, identity) =
        (&stack::here(), Identity { key: key.raw(), named, kind: NodeKind::Exact });
    match (here.top().node.get().known_child(&identity), here.top().above.get()) {
        (Some(node), Some(frame)) => open_exact(here, node, frame),
        _ => enter_new(named, key),
    }
}

/// Opens a call for which a search has found no node, or no frame.
#[cold]
#[inline(never)]
fn enter_new<K: IntoKey>(named: Named, key: K) -> Option<&'static Frame> {
    let slow = SlowPath::begin();
    let node = slow.new_callee(&Identity { key: key.raw(), named, kind: NodeKind::Exact })?;
    open_now(&stack::here(), node, frame_for(node)?)
}

#[inline(always)]
pub fn open_now(
    here: &Here,
    node: &'static PathNode,
    frame: &'static Frame,
) -> Option<&'static Frame> {
    open_with(here, node, frame, boundary::quick(here))
}

/// Like `open_now`, for a call that will end in `exit`.
#[inline(always)]
fn open_exact(
    here: &Here,
    node: &'static PathNode,
    frame: &'static Frame,
) -> Option<&'static Frame> {
    open_with(here, node, frame, boundary::quick_start(here, node))
}

/// Opens a call at the `quick` reading, if there is one. The result is always `Some`. It has the type
/// that callers return, so that the cold call is a jump and the hot path saves no registers.
#[inline(always)]
fn open_with(
    here: &Here,
    node: &'static PathNode,
    frame: &'static Frame,
    quick: Option<u64>,
) -> Option<&'static Frame> {
    match quick {
        Some(now) => Some(open(here, node, frame, now)),
        None => open_carefully(node, frame),
    }
}

#[cold]
#[inline(never)]
fn open_carefully(node: &'static PathNode, frame: &'static Frame) -> Option<&'static Frame> {
    // The compiler must not learn that the result is `frame`, or the caller would keep its own copy.
    std::hint::black_box(Some(open(&stack::here(), node, frame, boundary::careful_for(node).start)))
}

#[inline(never)]
#[expect(clippy::extra_unused_type_parameters, reason = "it picks the crate that compiles this")]
pub fn exit<Crate>(frame: &'static Frame) {
    let here = &stack::here();
    match boundary::quick_end(here, frame) {
        Some(now) => exit_at(here, frame, now),
        None => exit_carefully(frame),
    }
}

#[cold]
#[inline(never)]
fn exit_carefully(frame: &'static Frame) {
    exit_at(&stack::here(), frame, boundary::careful_for(frame.node.get()).end);
    current::hand_in_attached_work();
}

#[inline(always)]
fn exit_at(here: &Here, frame: &'static Frame, now: u64) {
    if frame.irregular.get() != 0 {
        exit_with_work(frame, now);
    } else if !try_exit(here, frame, now, false) {
        exit_refused(frame, now);
    }
}

/// Ends a call that the fast path has refused. Often the node was only paused because it ran in no
/// recent step, and then the call can still end quickly.
#[cold]
#[inline(never)]
fn exit_refused(frame: &'static Frame, now: u64) {
    if frame.node.get().resume_fast_path() {
        exit_with_work(frame, now);
    } else {
        ending::close(frame, now);
    }
}

/// This is a function of its own so that a call without work has fewer registers to save.
#[inline(never)]
fn exit_with_work(frame: &'static Frame, now: u64) {
    if frame.ends_in_full() {
        ending::close(frame, now);
    } else if !try_exit(&stack::here(), frame, now, true) {
        exit_refused(frame, now);
    }
}

/// Ends the call and returns `true`, if that is routine.
#[inline(always)]
fn try_exit(here: &Here, frame: &'static Frame, now: u64, may_have_work: bool) -> bool {
    let Some(below) = here.caller_of_top(frame) else { return false };
    let (node, elapsed) = (frame.node.get(), now.wrapping_sub(frame.start.get()));
    try_add(
        node,
        elapsed,
        #[inline(always)]
        || {
            leave(here, node, frame, below, elapsed);
            if may_have_work { frame.take_work() } else { None }
        },
    )
}

/// Takes the top frame off the stack, and adds its time to its node and its caller. Call it inside
/// `Tally::write`.
#[inline(always)]
pub fn leave(
    here: &Here,
    node: &PathNode,
    frame: &'static Frame,
    below: &'static Frame,
    elapsed: u64,
) {
    node.tally.of(Quantity::Total).add(elapsed);
    node.tally.of(Quantity::SelfTime).add(elapsed.wrapping_sub(frame.children.get()));
    frame.mark_closed();
    below.children.add(elapsed);
    here.set_top(below);
}

/// Adds one call of this duration, if the node's fast path is open, the bucket exists and the
/// duration is no new extreme. That last test also catches a clock that stepped backwards. `rest`
/// runs inside the write: it adds the call's time, and returns its work.
#[inline(always)]
pub fn try_add(node: &PathNode, ticks: u64, rest: impl FnOnce() -> Option<Amounts>) -> bool {
    let tally = &node.tally;
    if !node.has_open_fast_path() || !tally.routine.contains(ticks) {
        return false;
    }
    // Nothing is cut off here, but the compiler learns that the octave is a near one.
    let Some(bucket) = tally.bucket(ticks as u32 as u64) else { return false };
    tally.write(
        #[inline(always)]
        || {
            tally.bin_another(bucket);
            if let Some(work) = rest() {
                node.add_work(work);
            }
        },
    );
    true
}

/// Ends one call and starts the next on one clock read.
#[inline(never)]
pub fn switch<K: IntoKey>(frame: &'static Frame, named: Named, key: K) -> Option<&'static Frame> {
    match boundary::quick(&stack::here()) {
        Some(now) => switch_at(frame, named, key, now),
        None => switch_carefully(frame, named, key),
    }
}

#[cold]
#[inline(never)]
fn switch_carefully<K: IntoKey>(
    frame: &'static Frame,
    named: Named,
    key: K,
) -> Option<&'static Frame> {
    let edge = boundary::careful_for(frame.node.get());
    switch_at(frame, named, key, edge.end).inspect(|next| next.start.set(edge.start))
}

#[inline(always)]
fn switch_at<K: IntoKey>(
    frame: &'static Frame,
    named: Named,
    key: K,
    now: u64,
) -> Option<&'static Frame> {
    let here = &stack::here();
    if frame.irregular.get() != 0 || !try_exit(here, frame, now, false) {
        return switch_slowly(frame, named, key, now);
    }
    let identity = Identity { key: key.raw(), named, kind: NodeKind::Switched };
    match here.top().node.get().likely_child(&identity) {
        Some(node) => Some(open(here, node, frame, now)),
        None => enter_switched(named, key, now),
    }
}

#[cold]
#[inline(never)]
fn switch_slowly<K: IntoKey>(
    frame: &'static Frame,
    named: Named,
    key: K,
    now: u64,
) -> Option<&'static Frame> {
    exit_with_work(frame, now);
    enter_switched(named, key, now)
}

/// Opens the call that follows a switch at `now`, if its node was not at hand.
#[cold]
#[inline(never)]
fn enter_switched<K: IntoKey>(named: Named, key: K, now: u64) -> Option<&'static Frame> {
    let slow = SlowPath::begin();
    let node = slow.find_callee(&Identity { key: key.raw(), named, kind: NodeKind::Switched })?;
    Some(open(&stack::here(), node, frame_for(node)?, now))
}

#[inline(always)]
pub fn count(named: Named, amount: u64) {
    let identity = Identity { key: ().raw(), named, kind: NodeKind::Counter };
    match stack::top().node.get().likely_child(&identity) {
        Some(node) if node.fast_window.get() != 0 => node.tally.of(Quantity::Total).add(amount),
        _ => count_slowly(named, amount),
    }
}

#[cold]
#[inline(never)]
fn count_slowly(named: Named, amount: u64) {
    let slow = SlowPath::begin();
    if let Some(node) =
        slow.find_callee(&Identity { key: ().raw(), named, kind: NodeKind::Counter })
    {
        node.tally.of(Quantity::Total).add(amount);
        node.note_ran();
        // A counter has no extremes to keep by window, so any number opens its fast path.
        node.fast_window.set(u64::MAX);
    }
}

/// Records time measured elsewhere. `summed` is the number of calls in an accumulated duration.
#[inline(never)]
pub fn record<K: IntoKey>(named: Named, key: K, work: Amounts, summed: Option<u64>, ns: u64) {
    let identity = || Identity { key: key.raw(), named, kind: NodeKind::External };
    let work = (work != Amounts::NONE).then_some(work);
    if let (None, Some(node)) = (summed, stack::top().node.get().likely_child(&identity())) {
        let add_time = || {
            node.tally.of(Quantity::Total).add(ns);
            work
        };
        if try_add(node, ns, add_time) {
            return;
        }
    }
    record_slowly(&identity(), work, summed, ns);
}

#[cold]
#[inline(never)]
fn record_slowly(identity: &Identity, work: Option<Amounts>, summed: Option<u64>, ns: u64) {
    let slow = SlowPath::begin();
    if let Some(node) = slow.find_callee(identity) {
        let duration = summed.is_none().then_some(ns);
        let increment = Increment {
            calls: summed.unwrap_or(1),
            total: ns,
            duration,
            work,
            ..Increment::default()
        };
        ending::commit(node, &increment, window::current());
    }
}

/// Charges an allocation to the open section.
#[inline(always)]
pub fn count_allocation(bytes: usize) {
    let node = stack::top().node.get();
    if node.place.depth != 0 {
        node.tally.of(Quantity::AllocatedBytes).add(bytes as u64);
        node.tally.of(Quantity::Allocations).add(1);
    }
}
