//! Splits self time into time on and off the CPU.
//!
//! Reading the thread's CPU clock is a system call, so it is not done at every boundary. The first
//! boundary past a deadline makes a *check*: it reads that clock, and elapsed time less CPU time is
//! the thread's absence since the last check.
//!
//! A *segment* is the time between two boundaries. An absence that is longer than all the earlier
//! segments since the last check must lie in the one that has just ended, and goes to its call.
//!
//! A shorter absence could lie in any of them. It starts a *burst* of checks that are microseconds
//! apart, and `Suspects` then shares it among the sections in which the burst saw absences. `Pace`
//! keeps all these checks within a fixed share of the thread's time, and `Host` leaves out those
//! that could tell nothing.

mod host;
mod pace;
mod segment;
mod suspects;

use std::cell::{Cell, RefCell};

use phasetime_report::model::Split;

use super::boundary::Edge;
use super::resets;
use crate::clock::absence::{self, Found, Makeup};
use crate::clock::{self, TIME_SLICE_NS, Ticker};
use crate::os::thread::OsThread;
use crate::store::absence::{Checkpoint, Presence, TimeAway};
use crate::store::identity::NodeKind;
use crate::store::lull::LullTerms;
use crate::store::node::PathNode;
use crate::store::stack::{self, Frame};
use crate::store::tally::Bookkeeping;
use host::{Host, Wariness};
use pace::{FIRST_PERIOD_NS, MAX_PERIOD_NS, Pace};
use segment::Segment;
use suspects::Suspects;

/// A check that is this late may have an absence to place, so it is never put off to the next
/// boundary.
const OVERDUE_NS: u64 = 30_000;

struct Checker {
    pace: Pace,
    /// The innermost open call at the last check.
    host: Option<Host>,
    wariness: Wariness,
    suspects: Suspects,
}

impl Checker {
    const NEW: Self =
        Self { pace: Pace::NEW, host: None, wariness: Wariness::NONE, suspects: Suspects::NONE };
}

thread_local! {
    // These have no destructor, so they still work inside other destructors.
    static CHECKER: RefCell<Checker> = const { RefCell::new(Checker::NEW) };
    static PREEMPTED: Cell<u64> = const { Cell::new(0) };
    /// The ticks spent in checks that no section's overhead includes yet.
    static UNBILLED: Cell<u64> = const { Cell::new(0) };
}

/// Counts the latest checks as overhead of `node`. With cold caches, they are most of what a call
/// costs.
#[inline(always)]
pub fn bill(node: &PathNode) {
    if let ticks @ 1.. = UNBILLED.take() {
        node.tally.kept(Bookkeeping::Checking).add(ticks);
    }
}

/// The ticks for which this thread has been found to be preempted, in any section or none.
pub fn preempted_so_far() -> u64 {
    PREEMPTED.get()
}

/// Takes the first checkpoint of a thread that has just been given a storage, and sets its
/// deadline.
pub fn begin(presence: &Presence) {
    let ticker = clock::ticker();
    CHECKER.set(Checker::NEW);
    stack::here().lull().end();
    presence.ticker.set(ticker.id());
    presence.set_checkpoint(&Checkpoint::default());
    presence.deadline.set(u64::MAX);
    if absence::split(ticker) != Split::Unknown {
        let period = ticks_in(FIRST_PERIOD_NS, ticker.ns_per_tick());
        let first = Checkpoint::first(ticker);
        presence.set_checkpoint(&first);
        presence.deadline.set(first.ticks + period);
    }
    stack::set_deadline(if ticker.is_counter() { presence.deadline.get() } else { 0 });
}

/// Follows a change of clock. That comes with a reset, whose reading becomes the thread's
/// checkpoint.
#[cold]
pub fn change_clock(presence: &Presence, ticker: &'static Ticker) {
    if let Some(at_reset) = presence.checkpoint(ticker.id()) {
        presence.set_checkpoint(&at_reset);
    }
    presence.deadline.set(if absence::split(ticker) == Split::Unknown { u64::MAX } else { 0 });
    presence.ticker.set(ticker.id());
}

/// The furthest from `now` that a check would put the deadline.
pub fn latest_deadline(ticker: &Ticker, now: u64) -> u64 {
    now.saturating_add(ticks_in(MAX_PERIOD_NS, ticker.ns_per_tick()))
}

pub fn is_overdue(presence: &Presence, ticker: &Ticker, now: u64) -> bool {
    clock::to_ns(now - presence.deadline.get(), ticker.ns_per_tick()) > OVERDUE_NS
}

/// Charges the absence since the last checkpoint, and sets the next deadline. `lull` is the one that
/// has lasted since then, if any. Returns the terms of the next as well.
///
/// It often runs after long work has emptied the caches, where each further page of code costs half a
/// microsecond. So all of a check that finds no absence is inlined into one function.
#[inline(always)]
pub fn check(
    presence: &Presence,
    ticker: &'static Ticker,
    mut lull: Option<LullTerms>,
    mut now: u64,
) -> (Edge, Option<LullTerms>) {
    resets::catch_up(now);
    // A sampled call that is being skipped has no self time of its own to split.
    let Some(frame) = stack::top().downwards().find(|frame| frame.is_open()) else {
        return (Edge::at(now), None);
    };
    let mut is_first = true;
    loop {
        let (edge, next_lull) = stack::unrecorded(|| {
            CHECKER
                .with_borrow_mut(|checker| checker.check(presence, ticker, frame, lull.take(), now))
        });
        let was_preempted =
            clock::to_ns(edge.start - edge.end, ticker.ns_per_tick()) >= TIME_SLICE_NS;
        if !(std::mem::take(&mut is_first) && was_preempted) {
            // The host of a lull is the top frame.
            return (edge, next_lull.filter(|_| frame == stack::top()));
        }
        // The check took so long that the thread must have been preempted in it. A second check
        // charges that to the same call, so that the next call does not get it.
        presence.deadline.set(edge.end);
        now = edge.start;
    }
}

impl Checker {
    #[inline(always)]
    fn check(
        &mut self,
        presence: &Presence,
        ticker: &'static Ticker,
        frame: &'static Frame,
        lull: Option<LullTerms>,
        now: u64,
    ) -> (Edge, Option<LullTerms>) {
        let host = std::mem::replace(&mut self.host, Host::of(frame)).filter(Host::is_still_open);
        let Some(mut checkpoint) = presence.checkpoint(ticker.id()) else {
            return (Edge::at(now), None);
        };
        let (last, due) = (checkpoint.ticks.min(now), presence.deadline.get());
        let found = checkpoint.advance(OsThread::THIS, ticker, now, self.pace.queue_budget());
        presence.set_checkpoint(&checkpoint);
        // If the thread was preempted in the check, the call that used up its time slice lasts until now.
        let now = checkpoint.ticks.max(now);
        let ns_per_tick = ticker.ns_per_tick();
        let elapsed_ns = clock::to_ns(now - last, ns_per_tick);
        self.suspects.age(elapsed_ns);
        let slept = if found.makeup == Makeup::Stolen { 0 } else { found.absence.total() };
        self.wariness.update(elapsed_ns, clock::to_ns(slept, ns_per_tick));
        if !found.absence.is_none() {
            let (absence, segment) = match host.zip(lull) {
                Some((host, lull)) => {
                    let part = host.overruns_part(frame, &found, &lull, [last, now]);
                    charge_call(frame, part);
                    (found.absence.less(part), host.segment(last, now))
                }
                None => (found.absence, Segment::ending(frame, host, [last, due, now])),
            };
            PREEMPTED.set(PREEMPTED.get().wrapping_add(found.absence.preempted()));
            self.charge(&Found { absence, ..found }, &segment, ns_per_tick);
        }
        self.suspects.share_out();

        let after = ticker.read().max(now);
        let (cost_ns, was_in_burst) =
            (clock::to_ns(after - now, ns_per_tick), self.pace.is_in_burst());
        let period_ns = self.pace.next_period(elapsed_ns, cost_ns, found.queue_cost_ns);
        // A check that took a whole time slice was preempted, so its time is not counted as
        // overhead.
        UNBILLED.set(UNBILLED.get() + if cost_ns < TIME_SLICE_NS { after - now } else { 0 });
        if self.pace.is_in_burst() && !was_in_burst {
            self.suspects.begin_burst();
        }
        presence.deadline.set(after + ticks_in(period_ns, ns_per_tick));
        let host = host.filter(|_| self.pace.is_usual() && self.wariness.allows_lull());
        let next_lull = host.and_then(|host| {
            host.offer_lull(frame, &found, [last, due, now], checkpoint.cpu_ns, lull, ns_per_tick)
        });
        (Edge { end: now, start: after }, next_lull)
    }

    #[cold]
    #[inline(never)]
    fn charge(&mut self, found: &Found, segment: &Segment, ns_per_tick: f64) {
        match found.makeup {
            _ if found.absence.is_none() => {}
            // Preemption and the deadline both fall at random, so a section meets the deadline about
            // as often as it is preempted. Charging the latest segment is thus right on average.
            Makeup::Stolen => charge_call(segment.frame, found.absence),
            _ => self.place(found, segment, ns_per_tick),
        }
    }

    /// Charges `segment` with the part of the absence that must lie in it, and leaves the rest to
    /// the suspects.
    fn place(&mut self, found: &Found, segment: &Segment, ns_per_tick: f64) {
        let is_only_segment = self.pace.is_in_burst() || segment.is_alone(ns_per_tick);
        let here = match is_only_segment {
            true => found.absence.at_most(segment.longest),
            false => segment.part_of(found, self.suspects.usual_sleep(), ns_per_tick),
        };
        charge_call(segment.frame, here);
        self.suspects.add_unplaced(found.absence.less(here));
        if !is_only_segment {
            self.pace.ask_for_burst();
        } else if self.pace.could_miss(clock::to_ns(found.absence.total(), ns_per_tick)) {
            self.suspects.add_sighting(segment.frame.node.get(), here);
        }
    }
}

#[inline]
fn ticks_in(ns: u64, ns_per_tick: f64) -> u64 {
    (ns as f64 / ns_per_tick) as u64
}

/// Adds an absence to an open call. The frame keeps it until the call ends, so that it lands in the
/// same window as the self time.
fn charge_call(frame: &Frame, absence: TimeAway) {
    // Time outside all sections, or directly in an attachment, is nobody's self time.
    let is_owned = !matches!(frame.node.get().kind(), NodeKind::Root | NodeKind::Attached);
    if is_owned && !absence.is_none() {
        frame.add_absence(absence);
    }
}
