//! Reads the clock where a call starts or ends.
//!
//! A boundary is usually one read of the processor's counter and one comparison with the thread's
//! deadline. The slower `careful` way is taken past the deadline, on any other clock, and under
//! device sync.

use std::sync::atomic::Ordering::Relaxed;

use phasetime_report::order::sort_by_key;

use super::steps::current;
use super::{resets, split, thread};
use crate::clock::{self, Ticker};
use crate::store::hints::rarely;
use crate::store::lull::Detour;
use crate::store::node::PathNode;
use crate::store::stack::{self, Frame, Here};

/// The two sides of a boundary. Any time that the recorder took between them goes to neither call.
#[derive(Clone, Copy)]
pub struct Edge {
    /// The time at which the call before the boundary ends.
    pub end: u64,
    /// The time at which the call after the boundary starts.
    pub start: u64,
}

impl Edge {
    #[inline(always)]
    pub fn at(now: u64) -> Self {
        Self { end: now, start: now }
    }
}

/// The time, if the clock is the plain counter and that is before the deadline or `$may_pass` it. With a
/// closure, the compiler would forget which of the two is rare.
macro_rules! quick_reading {
    ($here:expr $(, |$now:ident| $may_pass:expr)?) => {{
        if !clock::is_plain() {
            return None;
        }
        match clock::counter() {
            now if now < $here.deadline() => Some(now),
            $($now if rarely($may_pass) => Some($now),)?
            _ => None,
        }
    }};
}

/// The time, if nothing else has to be done at this boundary.
#[inline(always)]
pub fn quick(here: &Here) -> Option<u64> {
    quick_reading!(here)
}

/// Like `quick`, at the start of a call of `node`, which a lull may let through.
#[inline(always)]
pub fn quick_start(here: &Here, node: &PathNode) -> Option<u64> {
    quick_reading!(here, |now| here.lull().admit(here.top(), node, now))
}

/// Like `quick`, at the end of the call in `frame`, which a lull may let through.
#[inline(always)]
pub fn quick_end(here: &Here, frame: &Frame) -> Option<u64> {
    quick_reading!(here, |now| here.lull().is_brief(frame, now))
}

#[inline(always)]
pub fn edge() -> Edge {
    #[cold]
    #[inline(never)]
    fn slowly() -> Edge {
        careful()
    }
    quick(&stack::here()).map_or_else(slowly, Edge::at)
}

/// Reads the clock for the recorder's own use. Unlike `edge`, it never waits for the device.
#[inline(always)]
pub fn unsynchronised() -> Edge {
    quick(&stack::here()).map_or_else(|| settle(false), Edge::at)
}

#[inline(always)]
fn careful() -> Edge {
    clock::synchronise();
    settle(false)
}

/// Reads the clock when `quick` has refused to. The time of any check counts as overhead of `node`.
#[inline(always)]
pub fn careful_for(node: &PathNode) -> Edge {
    let edge = careful();
    split::bill(node);
    edge
}

/// Reads the clock, follows any change of clock, and checks the thread's CPU time if the deadline
/// has passed. With `may_wait`, that check is left to the next boundary unless it is well overdue.
#[cold]
#[inline(never)]
fn settle(may_wait: bool) -> Edge {
    let ticker = clock::ticker();
    let works_for_step = ticker.is_counter() && stack::top().node.get().place.attached_to_step;
    if works_for_step {
        // This is done before the clock is read, so that a call that is starting is not charged for it.
        current::hand_in_attached_work_soon();
    }
    let now = ticker.read();
    let here = stack::here();
    let detour = here.lull().take_detour();
    if detour == Some(Detour::Probe) && ticker.is_counter() {
        here.lull().end_probe(now);
        return Edge::at(now);
    }
    let Some(presence) = thread::presence() else { return Edge::at(now) };
    if presence.ticker.get() != ticker.id() {
        resets::change_clock(ticker);
        split::change_clock(presence, ticker);
    }
    let lull = here.lull().end();
    let is_due =
        now >= presence.deadline.get() && (!may_wait || split::is_overdue(presence, ticker, now));
    let (edge, next_lull) =
        if is_due { split::check(presence, ticker, lull, now) } else { (Edge::at(now), None) };
    // On any other clock, the fast path's deadline is zero. If the program changes back to the
    // counter, the next boundary then comes here and notices.
    let mut deadline = if ticker.is_counter() { presence.deadline.get() } else { 0 };
    if works_for_step {
        deadline = deadline.min(split::latest_deadline(ticker, now));
    } else if let Some(terms) = next_lull.filter(|_| detour.is_some()) {
        // Only the start of a call makes a detour, so this is not the host's own end.
        // Every boundary must now meet the lull's terms or come here.
        deadline = 0;
        here.lull().begin(here.top(), terms);
    }
    stack::set_deadline(deadline);
    edge
}

/// Makes the next call take the slow path, if the thread heeds no deadline. It heeds none in a lull or
/// with the split off, but work that is attached to a step must still be handed in from time to time.
#[inline]
pub fn need_deadline() {
    stack::here().lull().close();
    if stack::here().deadline() == u64::MAX {
        stack::set_deadline(0);
    }
}

/// Reads the start of a sample between fences, so that the processor cannot overlap the sample with
/// the code before it.
#[inline(always)]
pub fn sample_start() -> u64 {
    fenced(|| quick(&stack::here())).unwrap_or_else(careful_sample_start)
}

/// A check of the CPU time is put off to the sample's end if it can be. Its system call would leave
/// the caches cold and slow the sample, which stands for many calls.
#[cold]
#[inline(never)]
fn careful_sample_start() -> u64 {
    clock::synchronise();
    let start = fenced(|| settle(true)).start;
    if clock::is_plain() { fenced(clock::counter) } else { start }
}

/// Reads the end of a sample between fences, so that the processor cannot overlap the sample with
/// the code after it.
#[inline(always)]
pub fn sample_end() -> u64 {
    fenced(edge).end
}

#[inline(always)]
fn fenced<T>(read: impl FnOnce() -> T) -> T {
    clock::fence();
    let reading = read();
    clock::fence();
    reading
}

/// The ticks that a sample measures with nothing in it. That is rarely a whole number, so the
/// caller's `dither`, a random byte, rounds it.
pub fn empty_sample(dither: u8) -> u64 {
    const PAIRS: usize = 80;
    const KEPT: usize = 64;
    if !clock::is_measurable() {
        return 0;
    }
    let in_256ths = &clock::ticker().fenced_cost;
    if in_256ths.load(Relaxed) == Ticker::UNKNOWN_COST {
        let mut costs = [0; PAIRS];
        for cost in &mut costs {
            let start = sample_start();
            *cost = sample_end().saturating_sub(start);
        }
        sort_by_key(&mut costs, |&cost| cost);
        in_256ths.store(costs[..KEPT].iter().sum::<u64>() * 256 / KEPT as u64, Relaxed);
    }
    (in_256ths.load(Relaxed) + u64::from(dither)) / 256
}
