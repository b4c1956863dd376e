//! Finds the slow calls of a sampled section, which its samples would nearly always miss.
//!
//! The clock is read once in each *lap* of 64 calls. A lap that took far longer than usual, leaving
//! out other sections and preemption, holds a *surprise*: either a slow call, or work of the caller
//! between two calls. To learn which, the section is *watched* for a while: every call is timed,
//! and a slow one counts for itself alone.
//!
//! A surprise outside a watch is *unseen*. Unseen time is divided between the section and its
//! caller as the watched surprises of the same size were. What remains uncertain, the *doubt*, is
//! added to the margin.

use phasetime_report::model::Quantity;

use super::{boundary, split};
use crate::store::absence::TimeAway;
use crate::store::audit::Audit;
use crate::store::node::PathNode;
use crate::store::stack::Frame;
use crate::store::tally::Bookkeeping;
use crate::store::window;
use crate::store::word::Word;

pub const LAP_CALLS: u64 = 64;
/// The calls that are timed before any is skipped. They show what is usual.
pub const ALWAYS_TIMED: u64 = 1000;
/// Up to this many calls, the quickest lap counts as the usual one.
const FIRST_CALLS: u64 = 4 * LAP_CALLS;

/// A call or a lap is slow if it is longer than usual by this many deviations of a lap, plus this
/// many reads of the clock, plus one usual call.
const LIMIT_DEVIATIONS: u64 = 8;
const LIMIT_CLOCK_READS: u64 = 100;

/// A watch is worth its cost while the doubt is over one part in this many of `Audit::weight`.
const DOUBT_PARTS: u64 = 50;
/// After a slow call, the watch goes on until ordinary calls have taken this many times its excess.
const WATCH_FACTOR: u64 = 40;
/// One event can extend a watch by three times the calls so far, or by this many calls if that is
/// more.
const LEAST_WATCH_LIMIT: u64 = 100_000;
/// After this many laps of nothing but slow calls, those are the usual ones.
const NEW_PACE_LAPS: u64 = 16;

/// Ends a lap and starts the next. Call it before a call, with its `caller` on top.
pub fn end_lap(node: &PathNode, audit: &Audit, caller: &Frame) {
    let (edge, mark) = (boundary::unsynchronised(), &audit.mark);
    let advance = |mark: &Word, reading: u64| {
        let change = reading.wrapping_sub(mark.get());
        mark.set(reading);
        change as i64
    };
    let (calls, ticks) = node.tally.progress();
    let callers_tally = &caller.node.get().tally;
    let start = Some(caller.start.get()).filter(|&start| start < Frame::UNCLOCKED).unwrap_or(0);
    // This is the caller's self time so far, with that of its open call. What it has grown by is
    // the time between this section's calls, and any time that their estimate has missed.
    let callers_ticks = (callers_tally.of(Quantity::SelfTime).get())
        .wrapping_add(edge.end.wrapping_sub(start).wrapping_sub(caller.children.get()));
    let between = advance(&mark.callers_ticks, callers_ticks);
    let lasted = between.wrapping_add(advance(&mark.ticks, ticks));
    // A root or an unclocked attachment has no start time, so its self time can jump when it is
    // entered again. A lap cannot have lasted longer than the clock says.
    let lasted = lasted.min(advance(&mark.now, edge.end)).max(0)
        - advance(&mark.threads_preemption, split::preempted_so_far()).max(0);
    let untimed = advance(&mark.untimed, node.tally.kept(Bookkeeping::Untimed).get());
    let callees = &caller.node.get().sampler;
    callees.callees_laps.add(1);
    let laps = advance(&mark.callees_laps, callees.callees_laps.get());
    audit.all_laps.add(if audit.laps.get() == 0 { 1 } else { laps as u64 });
    audit.laps.add(1);
    let in_siblings = advance(&mark.callees_excess, callees.callees_excess.get())
        .wrapping_sub(audit.slow_excess.get() as i64);
    mark.calls.set(calls);
    mark.now.set(edge.start);
    mark.callers_ticks.add(edge.start - edge.end);
    let preempted = callers_tally.of(Quantity::Preempted).get();
    mark.callers_preemption.set(preempted.wrapping_add(caller.absence().preempted()));

    let clock_cost = boundary::empty_sample(128);
    let weight = ticks.wrapping_add(calls.wrapping_mul(clock_cost / 2));
    audit.weight.set(weight);
    let is_new_window = follow_window(audit, weight);
    if calls <= FIRST_CALLS {
        guess_usual(audit, calls, ticks, between);
    } else {
        let expected = (audit.mean_ticks().wrapping_mul(LAP_CALLS))
            .wrapping_add(audit.usual.get().wrapping_add(audit.slow_excess.get()));
        let (excess, limit) = (lasted.wrapping_sub(expected as i64), audit.limit.get() as i64);
        if excess > limit && untimed > 0 {
            note_surprise(node, audit, caller, excess as u64, is_new_window, clock_cost);
        }
        // A sibling is another sampled section under the same caller. Outside a watch, its slow
        // calls were surprises here too, so those that it has seen count against this section's
        // share.
        if in_siblings > limit && audit.is_watching() {
            audit.surprises_near(in_siblings as u64).iter().for_each(|of| of.in_siblings.add(1));
            share_out(node, audit, caller);
        }
        // If the lap is no longer than usual in spite of its slow samples, then every lap has such
        // calls. The samples stand for their gaps after all.
        let withheld = audit.withheld.get();
        let is_routine = withheld != 0 && excess < -((audit.slow_excess.get() / 2) as i64);
        if is_routine {
            grant(node, audit, caller, withheld);
            node.tally.add_variance(u128::from(withheld).pow(2));
        }
        // One odd lap changes little, but a lasting change is soon followed.
        let excess = excess.clamp(-limit, limit);
        audit.usual.add((excess / 8) as u64);
        add_to_mean(&audit.deviation, excess.unsigned_abs());
        follow_new_pace(node, audit, untimed);
    }

    let noise = audit.deviation.get() / (Audit::MEMORY / LIMIT_DEVIATIONS);
    let limit = noise.saturating_add(audit.mean_ticks() + LIMIT_CLOCK_READS * clock_cost + 2);
    audit.limit.set(limit.min(i64::MAX as u64));
    let allowed = weight.wrapping_sub(audit.earlier_weight.get()) / DOUBT_PARTS;
    let is_searching = calls < audit.search_until.get() && audit.doubt.get() > allowed;
    audit.watching.set((is_searching || calls < audit.watch_until.get()).into());
    audit.ordinary_ticks.set(0);
    audit.slow_excess.set(0);
    audit.withheld.set(0);
}

/// Adds a value to a running mean.
pub fn add_to_mean(mean: &Word, value: u64) {
    mean.set((mean.get() - mean.get() / Audit::MEMORY).saturating_add(value));
}

/// Makes the first estimates of a usual call and a usual lap. It runs again in a forked child,
/// whose counts start from zero.
#[cold]
fn guess_usual(audit: &Audit, calls: u64, ticks: u64, between: i64) {
    let usual = if calls < 2 * LAP_CALLS {
        audit.recent_ticks.set((ticks / calls).saturating_mul(Audit::MEMORY));
        i64::MAX
    } else {
        between.min(audit.usual.get() as i64)
    };
    audit.usual.set(usual as u64);
    audit.watch_until.set(0);
}

/// Returns whether a window has ended since the last lap. That window's figures are final, so its
/// unseen time is forgotten.
fn follow_window(audit: &Audit, weight: u64) -> bool {
    let window = window::current();
    let is_new = audit.window.get() != window;
    if is_new {
        audit.window.set(window);
        audit.earlier_weight.set(weight);
        audit.granted.set(0);
        audit.doubt.set(0);
        for surprises in &audit.surprises {
            surprises.unseen.set(0);
            surprises.unseen_count.set(0);
        }
    }
    is_new
}

/// Takes the slow calls for the usual ones, once there have been no others for many laps.
fn follow_new_pace(node: &PathNode, audit: &Audit, untimed: i64) {
    let is_all_slow = untimed == 0 && audit.slow_excess.get() != 0 && audit.is_watching();
    audit.slow_laps.set(if is_all_slow { audit.slow_laps.get() + 1 } else { 0 });
    if audit.slow_laps.get() >= NEW_PACE_LAPS {
        audit.recent_ticks.add(audit.slow_excess.get() / (LAP_CALLS / Audit::MEMORY));
        audit.watch_until.set(0);
        node.sampler.end_gap(audit.mark.untimed.get());
    }
}

fn watch_limit(calls: u64) -> u64 {
    calls.saturating_mul(3).max(LEAST_WATCH_LIMIT)
}

/// Notes a lap that took `excess` ticks longer than its known calls explain.
#[cold]
fn note_surprise(
    node: &PathNode,
    audit: &Audit,
    caller: &Frame,
    excess: u64,
    is_new_window: bool,
    clock_cost: u64,
) {
    let (surprises, calls) = (&audit.surprises[Audit::size_class(excess)], audit.mark.calls.get());
    let (share, margin) = surprises.share();
    if audit.is_watching() {
        // Every call was timed, so the surprise lay between the calls.
        audit.surprises_near(excess).iter().for_each(|surprises| surprises.outside.add(1));
        // It may instead be a run of calls that are each too short to count as slow. The margin
        // allows for those through `longest`.
        let mean = (audit.ordinary_ticks.get() / LAP_CALLS).saturating_sub(clock_cost);
        audit.longest.set(audit.longest.get().max(mean));
    } else if is_new_window {
        // The surprise is from a window that has been read, with it in the margin. A watch spares
        // later windows the same doubt.
        watch_for(audit, (excess as f64 * (share + margin)) as u64, calls);
    } else {
        surprises.unseen.add(excess);
        surprises.unseen_count.add(1);
    }
    share_out(node, audit, caller);
    // Small surprises never cease on a real machine, and must not prolong the search for a large one.
    if surprises.unseen.get() as f64 * margin >= audit.doubt.get() as f64 / 4.0 {
        audit.search_until.set(calls + watch_limit(calls));
    }
}

/// Extends the watch in proportion to `excess`, counting from the call with the number `calls`.
fn watch_for(audit: &Audit, excess: u64, calls: u64) {
    let call_weight = audit.mean_ticks() + boundary::empty_sample(128) + 1;
    let more = (excess / call_weight).saturating_mul(WATCH_FACTOR).min(watch_limit(calls));
    audit.watch_until.set(audit.watch_until.get().max(calls + more));
}

/// Notes a call that was timed and proved slow. `ticks` leaves out its preemption.
#[cold]
pub fn note_slow_call(
    node: &PathNode,
    audit: &Audit,
    caller: &Frame,
    ticks: u64,
    absence: TimeAway,
) {
    let (before, excess) = (audit.slow_excess.get(), ticks - audit.mean_ticks());
    let so_far = before.saturating_add(excess);
    audit.slow_excess.set(so_far);
    caller.node.get().sampler.callees_excess.add(excess);
    let [blocked, _, off_cpu] = absence.0;
    audit.slow_ticks.iter().zip([ticks, blocked, off_cpu]).for_each(|(sum, part)| sum.add(part));
    watch_for(audit, so_far, audit.mark.calls.get() + LAP_CALLS);
    if !audit.is_watching() {
        return;
    }
    // A lap can end anywhere in a run of slow calls, so an unseen run could have shown as a
    // surprise of any smaller size. The run therefore counts once in each size that it reaches.
    let reached = |ticks: u64| Audit::size_class(ticks.saturating_mul(2)) + 1;
    let first = if before == 0 { Audit::size_class(excess / 2) } else { reached(before) };
    if first < reached(so_far) {
        audit.surprises[first..reached(so_far)].iter().for_each(|of| of.inside.add(1));
        if audit.window.get() == window::current() {
            share_out(node, audit, caller);
        }
    }
}

/// Divides the unseen time anew between the section and its caller, and updates the doubt.
#[inline(never)]
fn share_out(node: &PathNode, audit: &Audit, caller: &Frame) {
    let (mut due, mut doubt) = (0.0, 0.0);
    for surprises in audit.surprises.iter().filter(|surprises| surprises.unseen.get() != 0) {
        let ((share, margin), unseen) = (surprises.share(), surprises.unseen.get() as f64);
        due += unseen * share;
        // The size of each is known only to within the noise of a lap.
        let noise = (surprises.unseen_count.get() as f64).sqrt() * audit.limit.get() as f64;
        doubt += unseen * margin + noise * share;
    }
    // Time that was granted is never taken back, since it has left the caller's self time already.
    // If too much was granted, the surplus counts as doubt.
    let (due, granted, tally) = (due as u64, audit.granted.get(), &node.tally);
    let doubt = (doubt as u64).saturating_add(granted.saturating_sub(due));
    tally.kept(Bookkeeping::Doubt).add(doubt.wrapping_sub(audit.doubt.get()));
    audit.doubt.set(doubt);

    audit.granted.set(due.max(granted));
    grant(node, audit, caller, due.saturating_sub(granted));
}

/// Moves time from the caller to the section's untimed calls.
#[inline(never)]
fn grant(node: &PathNode, audit: &Audit, caller: &Frame, ticks: u64) {
    node.tally.kept(Bookkeeping::Estimated).add(ticks);
    caller.children.add(ticks);
    audit.mark.ticks.add(ticks);
    audit.mark.callers_ticks.add(ticks.wrapping_neg());
    // Unseen calls are taken to have slept for the same share of their time as the slow ones seen.
    let [all, blocked, off_cpu] = audit.slow_ticks.each_ref().map(Word::get);
    let asleep = TimeAway([blocked, 0, off_cpu]).times(ticks as f64 / all.max(1) as f64);
    asleep.add_to(&node.tally);
    if !caller.absence().is_none() {
        caller.add_absence(caller.take_absence().less(asleep));
    }
}
