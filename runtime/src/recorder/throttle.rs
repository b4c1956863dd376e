//! Stops recording a section named after a function once it proves tiny and hot.
//!
//! Each time that a node's calls have doubled, it adds the new ones to its function's sums, at its
//! own mean duration. So the decision weighs every path and thread, and costs only a few atomic
//! additions in a node's life.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use phasetime_report::Declaration;
use phasetime_report::model::{Nesting, Quantity};

use super::call;
use super::call::InRuntime;
use crate::clock;
use crate::input::key::IntoKey;
use crate::store::identity::Named;
use crate::store::node::PathNode;
use crate::store::stack::Frame;

/// Recording this many calls takes about a millisecond.
const FEWEST_CALLS: u64 = 30_000;
/// At this mean duration, recording adds about 5%.
const LONGEST_MEAN_NS: u64 = 500;
/// A function with more self time than this in a call may well be the hottest, so it stays recorded
/// even if that adds half to its time. A debug build records more slowly, so its limit is higher.
const LONGEST_SELF_MEAN_NS: u64 = if cfg!(debug_assertions) { 100 } else { 50 };

/// Starts an exact call of a function's section.
#[inline(never)]
pub fn enter<K: IntoKey>(named: Named, key: K) -> Option<&'static Frame> {
    call::enter(named, key).inspect(|frame| count(named.declaration, frame))
}

/// Like `enter`, without a key. The caller has just seen that the function is recorded.
///
/// Every function that is called often enough to matter is throttled. So this and `exit` are cold,
/// which keeps them out of the way of the function's own code and of its registers.
#[cold]
#[inline(never)]
pub fn enter_unkeyed(declaration: &'static Declaration) -> Option<&'static Frame> {
    let named = Named { declaration, id: declaration.state.load(Relaxed) };
    let frame = if named.id == 0 { None } else { call::enter_unkeyed::<InRuntime>(named) };
    frame.inspect(|frame| count(declaration, frame))
}

#[cold]
#[inline(never)]
pub fn exit(frame: &'static Frame) {
    call::exit::<InRuntime>(frame);
}

/// Notes that a call has begun in `frame`.
#[inline(always)]
fn count(declaration: &Declaration, frame: &Frame) {
    let node = frame.node.get();
    node.begun.add(1);
    if node.begun.get().is_power_of_two() {
        review(declaration, node);
    }
}

/// Adds the node's new calls to its function's sums, and throttles the function if they call for
/// it.
#[cold]
#[inline(never)]
fn review(declaration: &Declaration, node: &PathNode) {
    let (tally, (ended, total)) = (&node.tally, node.tally.progress());
    let Some(function) = declaration.function.filter(|_| ended > 0 && clock::ticker().is_present())
    else {
        return;
    };
    // Preemption is left out, because one time slice of another program outlasts all the calls that
    // the decision rests on.
    let preempted = tally.of(Quantity::Preempted).get();
    let own = ((tally.of(Quantity::SelfTime).get() as i64).max(0) as u64).saturating_sub(preempted);
    let total = total.saturating_sub(preempted);
    // The total of a recursive call is mostly that of the calls inside it.
    let busy = if node.place.nesting == Nesting::InSameKey { own } else { total };
    let new_calls = node.begun.get() / 2;
    let calls = function.calls.fetch_add(new_calls, Relaxed) + new_calls;
    let mean_after_adding = |sum: &AtomicU64, ticks: u64| {
        let new_ns = (ticks as f64 / ended as f64 * new_calls as f64 * clock::ns_per_tick()) as u64;
        sum.fetch_add(new_ns, Relaxed).saturating_add(new_ns) / calls
    };
    let elapsed = busy.saturating_add(tally.of(Quantity::Waiting).get());
    let (mean, self_mean) =
        (mean_after_adding(&function.ns, elapsed), mean_after_adding(&function.self_ns, own));
    if calls >= FEWEST_CALLS && mean < LONGEST_MEAN_NS && self_mean < LONGEST_SELF_MEAN_NS {
        function.is_throttled.store(true, Relaxed);
        declaration.state.store(0, Relaxed);
    }
}
