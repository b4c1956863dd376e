//! Leaves out the checks that could only confirm whose time it was.
//!
//! Often one call, the *host*, does long work and now and then makes a brief call. Each of those comes
//! after the deadline, with cold caches, where a check costs many times as much as the call. Yet an
//! absence would go to the host whether it was found then or later.
//!
//! So when a check finds that the host has had nearly all of the time, and on its core, a *lull*
//! begins. Calls that have always been brief then need no check. The lull ends with one at any other
//! boundary, after a gap of unusual length, and at the end of a call that overruns. So the host is
//! still open at that check, and only a call that overran can have a better claim to the absence.

use super::pace::MIN_PERIOD_NS;
use super::{Segment, ticks_in};
use crate::clock::absence::Found;
use crate::store::absence::TimeAway;
use crate::store::identity::NodeKind;
use crate::store::lull::LullTerms;
use crate::store::stack::Frame;

/// This is less than the shortest timed sleep, which the kernel lengthens by 50 us, and less than the
/// shortest period, so the host's own end is never let through.
const BRIEF_NS: u64 = 20_000;
const MOST_CALLS: u64 = 128;
const LONGEST_LULL_NS: u64 = 500_000_000;
/// The host's callees may have had one part in this many of the time.
const CALLEE_PARTS: u64 = 32;
/// Interrupts and other threads may have taken one part in this many.
const STOLEN_PARTS: u64 = 256;

/// The innermost open call at a check, as it was then.
#[derive(Clone, Copy)]
pub struct Host {
    frame: &'static Frame,
    start: u64,
    children: u64,
}

impl Host {
    /// An attachment is no host, because it can end without a reading of the clock.
    #[inline(always)]
    pub fn of(frame: &'static Frame) -> Option<Self> {
        let host = Self { frame, start: frame.start.get(), children: frame.children.get() };
        (frame.node.get().kind() != NodeKind::Attached).then_some(host)
    }

    /// Whether its frame still holds the same call, which no reset has restarted.
    #[inline(always)]
    pub fn is_still_open(&self) -> bool {
        self.frame.start.get() == self.start
    }

    #[inline(always)]
    fn callees_ticks(&self) -> u64 {
        self.frame.children.get().wrapping_sub(self.children)
    }

    /// The terms of a lull, if one may follow a check in `frame` that came at `now`. The check before
    /// it was at `last`.
    #[inline(always)]
    pub fn offer_lull(
        &self,
        frame: &Frame,
        found: &Found,
        [last, now]: [u64; 2],
        ended: Option<LullTerms>,
        ns_per_tick: f64,
    ) -> Option<LullTerms> {
        let (elapsed, ticks) = (now - last, |ns| ticks_in(ns, ns_per_tick));
        let has_stayed_on_core = found.absence.is_none()
            || found.is_stolen && found.absence.total() <= elapsed / STOLEN_PARTS;
        let has_had_the_time =
            self.frame == frame && self.callees_ticks() <= elapsed / CALLEE_PARTS;
        if !(has_stayed_on_core && has_had_the_time && elapsed >= ticks(MIN_PERIOD_NS)) {
            return None;
        }
        let (latest, earlier_gap) = ended.map_or((last, 0), |lull| (lull.latest, lull.gap));
        let gap = (now.saturating_sub(latest) / 2 * 3).max(earlier_gap / 4 * 3);
        let gap = gap.max(ticks(MIN_PERIOD_NS));
        let calls = (ticks(LONGEST_LULL_NS) / gap).min(MOST_CALLS);
        Some(LullTerms { latest: now, gap, calls, brief: ticks(BRIEF_NS) })
    }

    /// Gives the calls above the host that overran as much of `absence` as they can hold, innermost
    /// first, and returns the rest.
    pub fn charge_overruns(
        &self,
        top: &'static Frame,
        mut absence: TimeAway,
        brief: u64,
        mut end: u64,
    ) -> TimeAway {
        let above = top.downwards().take_while(|frame| *frame != self.frame);
        for frame in above.filter(|frame| frame.start.get() < Frame::UNCLOCKED) {
            let own = end.saturating_sub(frame.start.get()).saturating_sub(frame.children.get());
            if own >= brief {
                let part = absence.at_most(own);
                super::charge_call(frame, part);
                absence = absence.less(part);
            }
            end = frame.start.get();
        }
        absence
    }

    /// The host's own time since the check at `last`, as if all its callees had run first.
    pub fn segment(&self, last: u64, end: u64) -> Segment {
        let latest_start = last.saturating_add(self.callees_ticks());
        Segment { frame: self.frame, earliest_start: last, latest_start, end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::link::leak;
    use crate::store::node::NOWHERE;

    const MS: u64 = 1_000_000;

    fn terms_after(elapsed: u64, in_callees: u64, found: Found) -> Option<LullTerms> {
        let frame = leak(Frame::new(&NOWHERE));
        let host = Host::of(frame)?;
        frame.children.add(in_callees);
        host.offer_lull(frame, &found, [0, elapsed], None, 1.0)
    }

    #[test]
    fn a_lull_follows_only_long_work_on_the_core() {
        let terms = terms_after(4 * MS, MS / 100, Found::default()).unwrap();
        assert_eq!((terms.gap, terms.calls, terms.brief), (6 * MS, 83, BRIEF_NS));
        let away = |ns, is_stolen| Found {
            absence: TimeAway::unexplained(ns),
            is_stolen,
            ..Found::default()
        };
        assert!(terms_after(4 * MS, 0, away(MS / 100, true)).is_some());
        assert!(terms_after(4 * MS, 0, away(MS / 100, false)).is_none());
        assert!(terms_after(4 * MS, 0, away(MS, true)).is_none());
        assert!(terms_after(4 * MS, MS, Found::default()).is_none());
        assert!(terms_after(MS / 10, 0, Found::default()).is_none());
    }
}
