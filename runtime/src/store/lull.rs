//! The terms on which brief calls may pass the thread's deadline without a check of its CPU time.
//! `recorder/split/host.rs` says when that is sound.

use super::node::PathNode;
use super::stack::Frame;
use super::tally::Bookkeeping;
use super::word::Word;

/// All times are in ticks.
#[derive(Clone, Copy)]
pub struct LullTerms {
    /// When the lull began, or else its latest call.
    pub latest: u64,
    /// Each call must begin within this time of the one before.
    pub gap: u64,
    /// How many more calls may begin.
    pub calls: u64,
    /// A call is brief if it is shorter than this.
    pub brief: u64,
}

/// A thread's present `LullTerms`. Outside a lull, no call is brief.
pub struct Lull {
    latest: Word,
    gap: Word,
    calls: Word,
    brief: Word,
    /// What cold caches add to the cost of each call.
    coldness: Word,
    /// When a call was turned away, or zero once the slow path has read that.
    refused_at: Word,
}

impl Lull {
    pub const fn none() -> Self {
        Self {
            latest: Word::new(0),
            gap: Word::new(0),
            calls: Word::new(0),
            brief: Word::new(0),
            coldness: Word::new(0),
            refused_at: Word::new(0),
        }
    }

    #[inline(always)]
    pub fn begin(&self, terms: LullTerms, coldness: u64) {
        self.latest.set(terms.latest);
        self.gap.set(terms.gap);
        self.calls.set(terms.calls);
        self.brief.set(terms.brief);
        self.coldness.set(coldness);
    }

    /// Lets a call of `node` begin, if all of its calls in this window have been brief.
    #[inline(always)]
    pub fn admit(&self, node: &PathNode, now: u64) -> bool {
        let is_admitted = self.calls.get() > 0
            && now.wrapping_sub(self.latest.get()) < self.gap.get()
            && node.has_open_fast_path()
            && node.tally.routine.is_under(self.brief.get());
        if is_admitted {
            self.latest.set(now);
            self.calls.add(u64::MAX);
            node.tally.kept(Bookkeeping::Checking).add(self.coldness.get());
        } else {
            self.refused_at.set(now);
        }
        is_admitted
    }

    /// Whether the call in `frame` may end, as it has been brief.
    #[inline(always)]
    pub fn lets_end(&self, frame: &Frame, now: u64) -> bool {
        now.wrapping_sub(frame.start.get()) < self.brief.get()
    }

    /// Lets no further call begin.
    #[inline(always)]
    pub fn close(&self) {
        self.calls.set(0);
    }

    /// Returns the terms as they stood, if there was a lull.
    #[inline(always)]
    pub fn end(&self) -> Option<LullTerms> {
        let [latest, gap, calls, brief] =
            [&self.latest, &self.gap, &self.calls, &self.brief].map(Word::get);
        self.calls.set(0);
        self.brief.set(0);
        (brief != 0).then_some(LullTerms { latest, gap, calls, brief })
    }

    /// The ticks from the refusal of a call until `now`, if this is that call's boundary.
    #[inline(always)]
    pub fn take_time_since_refusal(&self, now: u64) -> Option<u64> {
        let refused_at = self.refused_at.get();
        self.refused_at.set(0);
        now.checked_sub(refused_at).filter(|_| refused_at != 0)
    }
}
