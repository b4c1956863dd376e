//! Leaves out the checks that could only confirm whose time it was.
//!
//! Often one call, the *host*, does long work and now and then makes a brief call. Each of those comes
//! after the deadline, with cold caches, where a check costs many times as much as the call. Yet an
//! absence would go to the host whether it was found then or later.
//!
//! So when a check finds that the host has had nearly all of the time, on a thread that has not slept
//! lately, a *lull* begins. Calls that have always been brief then need no check. The lull ends with one
//! at any other boundary, after a gap of unusual length, and at the first boundary in a call that
//! overruns. So the host is still open at that check, and only the innermost call can have a better
//! claim to the absence.

use super::pace::MIN_PERIOD_NS;
use super::segment::Segment;
use super::ticks_in;
use crate::clock::absence::Found;
use crate::store::absence::TimeAway;
use crate::store::identity::NodeKind;
use crate::store::lull::LullTerms;
use crate::store::stack::Frame;

/// This is less than the shortest timed sleep, which the kernel lengthens by 50 us, and less than the
/// shortest period, so the host's own end is never let through.
const BRIEF_NS: u64 = 20_000;
const MOST_CALLS: u32 = 128;
const LONGEST_LULL_NS: u64 = 500_000_000;
/// The host's callees may have had one part in this many of the time.
const CALLEE_PARTS: u64 = 32;
/// Interrupts and other threads may have taken one part in this many.
const STOLEN_PARTS: u64 = 256;
/// Interrupts in a lull count as sleep if there was one, so a sleep may seem longer than its call by
/// one part in this many.
const OVERRUN_PARTS: u64 = 8;
/// A sleep rules out lulls for this many times its length, and at most for the next constant.
const WARY_FACTOR: u64 = 256;
const LONGEST_WARY_NS: u64 = 1_000_000_000;

/// The nanoseconds for which the thread's sleeps still rule out a lull. If a call overran in one, nothing
/// would tell its own sleep from that of a host which computes and sleeps by turns.
pub struct Wariness(u64);

impl Wariness {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn update(&mut self, elapsed_ns: u64, slept_ns: u64) {
        let anew = slept_ns.saturating_mul(WARY_FACTOR).min(LONGEST_WARY_NS);
        self.0 = self.0.saturating_sub(elapsed_ns).max(anew);
    }

    #[inline(always)]
    pub fn allows_lull(&self) -> bool {
        self.0 == 0
    }
}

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
    pub fn is(&self, frame: &Frame) -> bool {
        self.frame == frame
    }

    #[inline(always)]
    pub fn callees_ticks(&self) -> u64 {
        self.frame.children.get().wrapping_sub(self.children)
    }

    /// The terms of a lull, if one may follow a check in `frame` that came at `now`. The check before
    /// it was at `last`, and this one has been `due` since then. The thread has used `cpu_ns` in all.
    #[inline(always)]
    pub fn offer_lull(
        &self,
        frame: &Frame,
        found: &Found,
        [last, due, now]: [u64; 3],
        cpu_ns: u64,
        ended: Option<LullTerms>,
        ns_per_tick: f64,
    ) -> Option<LullTerms> {
        let (elapsed, ticks) = (now - last, |ns| ticks_in(ns, ns_per_tick));
        let has_stayed_on_core = found.absence.total() <= elapsed / STOLEN_PARTS;
        let has_had_the_time = self.is(frame) && self.callees_ticks() <= elapsed / CALLEE_PARTS;
        if !(has_stayed_on_core && has_had_the_time && elapsed >= ticks(MIN_PERIOD_NS)) {
            return None;
        }
        let narrow = |ticks: u64| u32::try_from(ticks).unwrap_or(u32::MAX);
        let (since, brief) = (|start| narrow(now.saturating_sub(start)), narrow(ticks(BRIEF_NS)));
        let around = |least: u32, most: u32| [least / 2, most.saturating_add(most / 2)];
        let [least, most] = match ended {
            // The boundary before this one came at some time before the check was due.
            None => around(since(due), since(last)),
            Some(lull) if since(lull.latest) < brief => lull.gaps,
            Some(lull) => around(since(lull.latest), since(lull.latest).max(lull.gaps[1] / 2)),
        };
        let most = most.max(narrow(ticks(MIN_PERIOD_NS)));
        // A lull can hide as much sleep as it is long, which must not outweigh a young thread's work.
        let calls = (narrow(ticks(LONGEST_LULL_NS.min(cpu_ns))) / most).min(MOST_CALLS);
        Some(LullTerms { latest: now, gaps: [least, most], calls, brief })
    }

    /// The part of an absence that goes to the innermost call, if that is above the host and has overrun.
    ///
    /// Nothing tells when in a lull the thread slept, and the call that has changed is the likelier
    /// sleeper. But more sleep than that call can hold shows that the host has changed too. Sleeps
    /// that have the pace of its gaps are then the host's, if it can hold them.
    #[cold]
    pub fn overruns_part(
        &self,
        top: &Frame,
        found: &Found,
        lull: &LullTerms,
        [last, end]: [u64; 2],
    ) -> TimeAway {
        let own = end.saturating_sub(top.start.get()).saturating_sub(top.children.get());
        if self.is(top) || own < lull.brief.into() {
            return TimeAway::NONE;
        }
        let slept = found.absence.blocked();
        let [least, most] = lull.gaps.map(|gap| found.sleeps.saturating_mul(gap.into()));
        // The greatest gap is half as long again as a usual one.
        let at_pace = slept.min(most / 3 * 2);
        let in_host = top.start.get().saturating_sub(last).saturating_sub(self.callees_ticks());
        let fits = |sleep, room: u64| sleep <= room + room / OVERRUN_PARTS;
        let has_pace = found.sleeps == 1 || slept >= least;
        let is_hosts = !fits(slept, own) && has_pace && fits(at_pace, in_host);
        let hosts = TimeAway::explained(if is_hosts { at_pace } else { 0 }, 0);
        found.absence.less(hosts).at_most(own)
    }

    /// The host's own time since the check at `last`.
    pub fn segment(&self, last: u64, end: u64) -> Segment {
        let longest = end - last;
        Segment { frame: self.frame, longest, elsewhere: self.callees_ticks().min(longest) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::identity::Identity;
    use crate::store::link::leak;
    use crate::store::lull::{Detour, Lull};
    use crate::store::node::{NOWHERE, PathNode, TreePlace};
    use crate::store::window;

    const US: u64 = 1_000;
    const MS: u64 = 1_000_000;

    /// The check before was at zero, and this one was due after half a millisecond.
    fn terms_with(cpu_ns: u64, elapsed: u64, in_callees: u64, away: u64) -> Option<LullTerms> {
        let frame = leak(Frame::new(&NOWHERE));
        frame.start.set(0);
        let host = Host::of(frame)?;
        frame.children.add(in_callees);
        let found = Found { absence: TimeAway::unexplained(away), ..Found::default() };
        host.offer_lull(frame, &found, [0, MS / 2, elapsed], cpu_ns, None, 1.0)
    }

    fn terms_after(elapsed: u64, in_callees: u64, away: u64) -> Option<LullTerms> {
        terms_with(u64::MAX, elapsed, in_callees, away)
    }

    #[test]
    fn a_lull_follows_only_long_work_on_the_core() {
        let terms = terms_after(4 * MS, MS / 100, MS / 100).unwrap();
        assert_eq!((terms.gaps, terms.calls, terms.brief), ([1_750_000, 6_000_000], 83, 20_000));
        assert!(terms_after(4 * MS, 0, MS).is_none());
        assert!(terms_after(4 * MS, MS, 0).is_none());
        assert!(terms_after(MS / 10, 0, 0).is_none());
    }

    #[test]
    fn a_lull_is_no_longer_than_the_threads_work_so_far() {
        assert_eq!(terms_with(20 * MS, 4 * MS, 0, 0).unwrap().calls, 3);
    }

    #[test]
    fn a_call_that_overruns_gets_the_sleep_unless_that_shows_the_host_to_have_slept() {
        let (terms, end) = (terms_after(4 * MS, 0, 0).unwrap(), 100 * MS);
        let (host, callee) = (Host::of(leak(Frame::new(&NOWHERE))).unwrap(), Frame::new(&NOWHERE));
        let part_ms = |own_ms, slept_ms, sleeps| {
            callee.start.set(end - own_ms * MS);
            let absence = TimeAway::explained(slept_ms * MS, 0);
            let found = Found { absence, sleeps, ..Found::default() };
            (host.overruns_part(&callee, &found, &terms, [0, end]).total() + MS / 2) / MS
        };
        assert_eq!([part_ms(40, 40, 1), part_ms(40, 41, 10), part_ms(40, 20, 5)], [40, 40, 20]);
        assert_eq!([part_ms(30, 40, 10), part_ms(1, 3, 1)], [0, 0]);
        // The host has slept in some gaps, and the callee once or many times.
        assert_eq!([part_ms(30, 70, 11), part_ms(30, 40, 100)], [26, 30]);
        // Both have slept at the host's pace, for longer than the host has had.
        assert_eq!(part_ms(60, 80, 20), 60);
    }

    #[test]
    fn a_sleep_rules_out_lulls_for_a_while() {
        for (slept, wary_for) in [(10 * US, 2_560 * US), (60_000 * MS, 1_000 * MS)] {
            let mut wariness = Wariness::NONE;
            wariness.update(slept, slept);
            wariness.update(wary_for - 1, 0);
            assert!(!wariness.allows_lull());
            wariness.update(1, 0);
            assert!(wariness.allows_lull());
        }
    }

    /// The tests on real clocks meet these terms only on a quiet core.
    #[test]
    fn a_lull_admits_only_brief_calls_after_usual_gaps_in_the_host() {
        let terms = terms_after(4 * MS, 0, 0).unwrap();
        let (host, callee) = (leak(Frame::new(&NOWHERE)), Frame::new(&NOWHERE));
        host.start.set(0);
        callee.start.set(terms.latest);
        let admits = |terms, top: &Frame, gap, longest_call, is_this_window| {
            let node = PathNode::new(Identity::structural(NodeKind::Exact), TreePlace::TOP);
            node.tally.routine.set(0, longest_call);
            let lull = Lull::none();
            lull.begin(host, terms);
            // Another test may end the window at any moment.
            loop {
                let window = window::current();
                node.fast_window.set(if is_this_window { window } else { 0 });
                if lull.admit(top, &node, terms.latest + gap)
                    || lull.take_detour() == Some(Detour::Probe)
                {
                    return true;
                } else if window == window::current() {
                    return false;
                }
            }
        };
        assert!(admits(terms, host, 4 * MS, US, true) && admits(terms, host, US, US, true));
        assert!(!admits(terms, host, MS, US, true) && !admits(terms, host, 7 * MS, US, true));
        assert!(admits(terms, &callee, US, US, true) && !admits(terms, &callee, 4 * MS, US, true));
        assert!(!admits(terms, host, 4 * MS, BRIEF_NS, true));
        assert!(!admits(terms, host, 4 * MS, US, false));
        assert!(!admits(LullTerms { calls: 0, ..terms }, host, 4 * MS, US, true));
    }
}
