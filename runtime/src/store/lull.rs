//! The terms on which brief calls may pass the thread's deadline without a check of its CPU time.
//! `recorder/split/host.rs` says when that is sound.

use std::cell::Cell;

use super::link::LocalRef;
use super::node::PathNode;
use super::stack::{Frame, UNREGISTERED};
use super::tally::Bookkeeping;

/// All times are in ticks.
#[derive(Clone, Copy)]
pub struct LullTerms {
    /// When the lull began, or else its latest call.
    pub latest: u64,
    /// The least and the greatest time from the start of one call to the next, unless that is brief.
    pub gaps: [u32; 2],
    /// How many more calls may begin.
    pub calls: u32,
    /// A call is brief if it is shorter than this.
    pub brief: u32,
}

/// Why the start of a call takes the slow path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detour {
    /// There is no lull, or the call does not meet its terms.
    Refused,
    /// The lull goes on. Its first call after a gap only measures how cold the caches are.
    Probe,
}

/// A thread's present `LullTerms`. Outside a lull, no call is brief.
pub struct Lull {
    host: LocalRef<Frame>,
    latest: Cell<u64>,
    gaps: Cell<[u32; 2]>,
    calls: Cell<u32>,
    brief: Cell<u32>,
    /// What cold caches add to the cost of each call that comes after a gap.
    coldness: Cell<u64>,
    wants_probe: Cell<bool>,
    detour: Cell<Option<Detour>>,
}

impl Lull {
    pub const fn none() -> Self {
        Self {
            host: LocalRef::new(&UNREGISTERED),
            latest: Cell::new(0),
            gaps: Cell::new([0; 2]),
            calls: Cell::new(0),
            brief: Cell::new(0),
            coldness: Cell::new(0),
            wants_probe: Cell::new(false),
            detour: Cell::new(None),
        }
    }

    #[inline(always)]
    pub fn begin(&self, host: &'static Frame, terms: LullTerms) {
        self.host.set(host);
        self.latest.set(terms.latest);
        self.gaps.set(terms.gaps);
        self.calls.set(terms.calls);
        self.brief.set(terms.brief);
        self.wants_probe.set(true);
    }

    /// Takes the time from the start of a `Detour::Probe` until `now` as what cold caches add to a call.
    /// The slow path last ran one gap ago, as the fast path did, and has a few more cache misses.
    #[inline(always)]
    pub fn end_probe(&self, now: u64) {
        // A longer time than this has had an interrupt in it.
        let ticks =
            now.saturating_sub(self.latest.get()).min(u64::from(self.brief.get() / 4)) * 4 / 5;
        let earlier = if let earlier @ 1.. = self.coldness.get() { earlier } else { ticks };
        self.coldness.set((earlier + ticks) / 2);
    }

    /// Lets a call of `node` begin above `top`, if all of its calls in this window have been brief.
    #[inline(always)]
    pub fn admit(&self, top: &Frame, node: &PathNode, now: u64) -> bool {
        let meets_terms = self.calls.get() > 0
            && (top == self.host.get() || self.is_brief(top, now))
            && node.has_open_fast_path()
            && node.tally.routine.is_under(self.brief.get().into())
            && self.is_usual_gap(now.wrapping_sub(self.latest.get()));
        if !meets_terms {
            self.detour.set(Some(Detour::Refused));
            return false;
        }
        self.calls.set(self.calls.get() - 1);
        if now.wrapping_sub(self.latest.replace(now)) >= self.brief.get().into() {
            node.tally.kept(Bookkeeping::Checking).add(self.coldness.get());
            if self.wants_probe.take() {
                self.detour.set(Some(Detour::Probe));
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn is_usual_gap(&self, ticks: u64) -> bool {
        let [least, most] = self.gaps.get();
        ticks <= most.into() && (ticks >= least.into() || ticks < self.brief.get().into())
    }

    /// Whether the call in `frame` has been brief so far.
    #[inline(always)]
    pub fn is_brief(&self, frame: &Frame, now: u64) -> bool {
        now.wrapping_sub(frame.start.get()) < self.brief.get().into()
    }

    /// Lets no further call begin.
    #[inline(always)]
    pub fn close(&self) {
        self.calls.set(0);
    }

    /// Returns the terms as they stood, if there was a lull.
    #[inline(always)]
    pub fn end(&self) -> Option<LullTerms> {
        let (latest, gaps) = (self.latest.get(), self.gaps.get());
        let (calls, brief) = (self.calls.take(), self.brief.take());
        (brief != 0).then_some(LullTerms { latest, gaps, calls, brief })
    }

    /// Why the call that is starting was sent to the slow path, if this is such a boundary.
    #[inline(always)]
    pub fn take_detour(&self) -> Option<Detour> {
        self.detour.take()
    }
}
