//! The hot path: a call's start and end when nothing is unusual.
//!
//! Annotated code inlines only the test of a section's switch and calls these, which keeps it small
//! and quick to compile. They either finish without calling anything or jump to a cold function.

use super::ending::{self, Entry};
use super::identity::{Identity, Kind, Named};
use super::node::Node;
use super::stack::{self, Frame};
use super::tally::{Sum, Tally, WideSum};
use super::{thread, window};
use crate::clock;
use crate::key::IntoKey;
use crate::site::Work;

/// The node for a call from the top frame and the frame to hold it, if both are at hand.
#[inline(always)]
pub fn likely_callee(identity: &Identity) -> Option<(&'static Node, &'static Frame)> {
    let top = stack::top();
    Some((top.node.get().likely_child(identity)?, top.above.get()?))
}

/// The node for a call from the top frame, whatever it takes.
#[inline(always)]
pub fn callee(identity: &Identity) -> Option<&'static Node> {
    match likely_callee(identity) {
        Some((node, _)) => Some(node),
        // The copy keeps `identity` in registers on the likely path.
        None => displaced_callee(&{ *identity }),
    }
}

#[inline(never)]
fn displaced_callee(identity: &Identity) -> Option<&'static Node> {
    let top = stack::top();
    let known = top.above.get().and_then(|_| top.node.get().child(identity));
    known.or_else(|| thread::find_callee(identity))
}

/// The frame for a call of `node`. Without one, the call is counted on the spot.
#[inline(always)]
pub fn frame_for(node: &'static Node) -> Option<&'static Frame> {
    let frame = stack::top().above.get();
    if frame.is_none() {
        count_too_deep(node);
    }
    frame
}

#[cold]
fn count_too_deep(node: &Node) {
    ending::commit(node, &Entry { calls: 1, ..Entry::default() }, window::current());
}

#[inline(always)]
pub fn open(node: &'static Node, frame: &'static Frame, now: u64) -> &'static Frame {
    frame.push(node);
    frame.start.set(now);
    frame
}

#[inline(never)]
pub fn enter_unkeyed(named: Named) -> Option<&'static Frame> {
    enter_inline(named, ())
}

#[inline(never)]
pub fn enter<K: IntoKey>(named: Named, key: K) -> Option<&'static Frame> {
    enter_inline(named, key)
}

#[inline(always)]
fn enter_inline<K: IntoKey>(named: Named, key: K) -> Option<&'static Frame> {
    match likely_callee(&Identity { key: key.raw(), named, kind: Kind::Exact }) {
        Some((node, frame)) if clock::is_plain() => Some(open(node, frame, clock::counter())),
        _ => enter_slowly(named, key, None),
    }
}

/// `at` is the clock read that a switch has already made.
#[cold]
#[inline(never)]
fn enter_slowly<K: IntoKey>(named: Named, key: K, at: Option<u64>) -> Option<&'static Frame> {
    let kind = if at.is_some() { Kind::Switched } else { Kind::Exact };
    let node = callee(&Identity { key: key.raw(), named, kind })?;
    Some(open(node, frame_for(node)?, at.unwrap_or_else(clock::boundary)))
}

#[inline(never)]
pub fn exit(frame: &'static Frame) {
    if !clock::is_plain() {
        return exit_on_another_clock(frame);
    }
    exit_at(frame, clock::counter());
}

#[cold]
#[inline(never)]
fn exit_on_another_clock(frame: &'static Frame) {
    exit_at(frame, clock::boundary());
}

#[inline(always)]
fn exit_at(frame: &'static Frame, now: u64) {
    if frame.irregular.get() != 0 {
        exit_with_work(frame, now);
    } else if try_exit(frame, now, |_| None).is_none() {
        ending::close(frame, now);
    }
}

/// Apart, so that a call without work has fewer registers to save.
#[inline(never)]
fn exit_with_work(frame: &'static Frame, now: u64) {
    if try_exit(frame, now, Frame::take_work).is_none() {
        ending::close(frame, now);
    }
}

/// Ends the call if that is routine, and returns its caller's frame.
#[inline(always)]
fn try_exit(
    frame: &'static Frame,
    now: u64,
    work: impl FnOnce(&Frame) -> Option<Work>,
) -> Option<&'static Frame> {
    let below = (stack::top() == frame).then(|| frame.below.get())??;
    let node = frame.node.get();
    let elapsed = now.wrapping_sub(frame.start.get());
    try_add(node, elapsed, || {
        node.tally.sum(Sum::Own).add(elapsed.wrapping_sub(frame.children.get()));
        frame.mark_closed();
        work(frame)
    })?;
    below.children.add(elapsed);
    stack::set_top(below);
    Some(below)
}

/// Adds one call, if its window and octave are known and it is no new extreme. That last test also
/// catches a clock that stepped backwards.
#[inline(always)]
fn try_add(node: &Node, ticks: u64, rest: impl FnOnce() -> Option<Work>) -> Option<()> {
    let tally = &node.tally;
    if node.fast_window.get() != window::current() || !tally.is_within_extremes(ticks) {
        return None;
    }
    let bucket = tally.bucket(ticks)?;
    tally.write(|| {
        tally.bin_another(bucket);
        tally.sum(Sum::Total).add(ticks);
        if let Some(work) = rest() {
            add_work(tally, work);
        }
    });
    Some(())
}

#[inline(always)]
pub fn add_work(tally: &Tally, work: Work) {
    // An amount that the caller is known not to give folds away.
    if work.flops != 0 {
        tally.add_wide(WideSum::Flops, work.flops.into());
    }
    if work.bytes != 0 {
        tally.add_wide(WideSum::Bytes, work.bytes.into());
    }
    if work.items != 0 {
        tally.sum(Sum::Items).add(work.items);
    }
}

/// Ends one call and starts the next on one clock read.
#[inline(never)]
pub fn switch<K: IntoKey>(frame: &'static Frame, named: Named, key: K) -> Option<&'static Frame> {
    if !clock::is_plain() || frame.irregular.get() != 0 {
        return switch_slowly(frame, named, key, None);
    }
    let now = clock::counter();
    let Some(below) = try_exit(frame, now, |_| None) else {
        return switch_slowly(frame, named, key, Some(now));
    };
    let identity = Identity { key: key.raw(), named, kind: Kind::Switched };
    match below.node.get().likely_child(&identity) {
        Some(node) => Some(open(node, frame, now)),
        None => enter_slowly(named, key, Some(now)),
    }
}

#[cold]
#[inline(never)]
fn switch_slowly<K: IntoKey>(
    frame: &'static Frame,
    named: Named,
    key: K,
    at: Option<u64>,
) -> Option<&'static Frame> {
    let now = at.unwrap_or_else(clock::boundary);
    exit_at(frame, now);
    enter_slowly(named, key, Some(now))
}

#[inline(always)]
pub fn count(named: Named, amount: u64) {
    let identity = Identity { key: ().raw(), named, kind: Kind::Counter };
    match stack::top().node.get().likely_child(&identity) {
        Some(node) => node.tally.sum(Sum::Total).add(amount),
        None => count_slowly(named, amount),
    }
}

#[cold]
#[inline(never)]
fn count_slowly(named: Named, amount: u64) {
    if let Some(node) = callee(&Identity { key: ().raw(), named, kind: Kind::Counter }) {
        node.tally.sum(Sum::Total).add(amount);
        thread::release_if_exiting();
    }
}

/// Records time measured elsewhere. `summed` is the number of calls in an accumulated duration.
#[inline(never)]
pub fn record<K: IntoKey>(named: Named, key: K, work: Work, summed: Option<u64>, ns: u64) {
    let Some(node) = callee(&Identity { key: key.raw(), named, kind: Kind::External }) else {
        return;
    };
    let work = (work != Work::NONE).then_some(work);
    if summed.is_some() || try_add(node, ns, || work).is_none() {
        let duration = summed.is_none().then_some(ns);
        let entry =
            Entry { calls: summed.unwrap_or(1), total: ns, duration, work, ..Entry::default() };
        ending::commit(node, &entry, window::current());
        thread::release_if_exiting();
    }
}

/// Charges an allocation to the open section.
#[inline(always)]
pub fn count_allocation(bytes: usize) {
    let node = stack::top().node.get();
    if node.place.depth != 0 {
        node.tally.sum(Sum::AllocatedBytes).add(bytes as u64);
        node.tally.sum(Sum::Allocations).add(1);
    }
}
