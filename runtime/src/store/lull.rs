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
    pub host: &'static Frame,
    /// When the lull began, or else its latest call.
    pub latest: u64,
    /// The least and the greatest time from the start of one call to the next, unless that is brief.
    pub gaps: [u32; 2],
    /// How many more calls may begin.
    pub calls: u32,
    /// A call is brief if it is shorter than this.
    pub brief: u32,
}

/// A thread's present `LullTerms`. Outside a lull, no call is brief.
pub struct Lull {
    host: LocalRef<Frame>,
    latest: Cell<u64>,
    gaps: Cell<[u32; 2]>,
    calls: Cell<u32>,
    brief: Cell<u32>,
    /// What cold caches add to the cost of each call.
    coldness: Cell<u64>,
    /// When a call was turned away, or zero once the slow path has read that.
    refused_at: Cell<u64>,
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
            refused_at: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn begin(&self, terms: LullTerms, coldness: u64) {
        self.host.set(terms.host);
        self.latest.set(terms.latest);
        self.gaps.set(terms.gaps);
        self.calls.set(terms.calls);
        self.brief.set(terms.brief);
        self.coldness.set(coldness);
    }

    /// Lets a call of `node` begin above `top`, if all of its calls in this window have been brief.
    #[inline(always)]
    pub fn admit(&self, top: &Frame, node: &PathNode, now: u64) -> bool {
        let is_admitted = self.calls.get() > 0
            && self.is_usual_gap(now.wrapping_sub(self.latest.get()))
            && (top == self.host.get() || self.is_brief(top, now))
            && node.has_open_fast_path()
            && node.tally.routine.is_under(self.brief.get().into());
        if is_admitted {
            self.latest.set(now);
            self.calls.set(self.calls.get() - 1);
            node.tally.kept(Bookkeeping::Checking).add(self.coldness.get());
        } else {
            self.refused_at.set(now);
        }
        is_admitted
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
        let (host, latest, gaps) = (self.host.get(), self.latest.get(), self.gaps.get());
        let (calls, brief) = (self.calls.take(), self.brief.take());
        (brief != 0).then_some(LullTerms { host, latest, gaps, calls, brief })
    }

    /// The ticks from the refusal of a call until `now`, if this is that call's boundary.
    #[inline(always)]
    pub fn take_time_since_refusal(&self, now: u64) -> Option<u64> {
        let refused_at = self.refused_at.take();
        now.checked_sub(refused_at).filter(|_| refused_at != 0)
    }
}
