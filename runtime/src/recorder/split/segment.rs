//! Decides how much of an absence must lie in the call that is innermost at a check.

use super::host::Host;
use super::pace::{BURST_PERIOD_NS, MAX_PERIOD_NS};
use crate::clock::absence::{Found, Makeup, NOISE_NS};
use crate::clock::{self, TIME_SLICE_NS};
use crate::store::absence::TimeAway;
use crate::store::stack::Frame;

/// Interrupts count as sleep if there was one. They can make it seem this much longer than the call
/// that had it, and it must not then pass to the next.
const STRAY_NS: u64 = 100_000;

/// One call's own time since the last check. The fast paths do not note each boundary, so only bounds
/// on it are known.
pub struct Segment {
    pub frame: &'static Frame,
    /// The most ticks that the call can have had.
    pub longest: u64,
    /// The most ticks that other calls can have had.
    pub elsewhere: u64,
}

impl Segment {
    /// For a check at `now` that has been `due` since the `last`, at which `host` was innermost.
    #[cold]
    pub fn ending(frame: &'static Frame, host: Option<Host>, [last, due, now]: [u64; 3]) -> Self {
        let (start, in_callees) = match frame.start.get() {
            Frame::UNCLOCKED => (last, u64::MAX),
            start => {
                let known = host.filter(|host| host.is(frame)).map(|host| host.callees_ticks());
                (start.clamp(last, now), known.unwrap_or(frame.children.get()))
            }
        };
        // A callee that ended past the deadline would have made this check itself.
        let callees_end = start.saturating_add(in_callees).min(due.clamp(start, now));
        Self { frame, longest: now - start, elsewhere: callees_end - last }
    }

    /// Whether the other calls were too brief to hold a sleep.
    pub fn is_alone(&self, ns_per_tick: f64) -> bool {
        clock::to_ns(self.elsewhere, ns_per_tick) <= BURST_PERIOD_NS
    }

    /// The part of an absence with a sleep in it that does not belong to the other calls. A short
    /// sleep takes `usual_sleep` ticks, with its wait for a core.
    pub fn part_of(&self, found: &Found, usual_sleep: u64, ns_per_tick: f64) -> TimeAway {
        let [away_ns, blocked_ns, elsewhere_ns] =
            [found.absence.total(), found.absence.blocked(), self.elsewhere]
                .map(|ticks| clock::to_ns(ticks, ns_per_tick));
        let exceeds = |ns, room_ns: u64| ns > room_ns + (room_ns / 2).clamp(NOISE_NS, STRAY_NS);
        if !exceeds(away_ns, elsewhere_ns) {
            return TimeAway::NONE;
        }
        // A preemption can make the absence long enough to be placed here, while the sleep in it
        // would still fit an earlier segment. Such a sleep stays unplaced. What the last check
        // itself took is no room for one, though it counts as `elsewhere`.
        let is_too_long = exceeds(blocked_ns, elsewhere_ns.min(MAX_PERIOD_NS).min(away_ns / 2));
        let is_sleep_here = match found.makeup {
            Makeup::Stolen | Makeup::Sleeps => true,
            Makeup::MeasuredMix => is_too_long,
            // A guess can take most of a time slice for sleep.
            Makeup::GuessedMix => is_too_long && blocked_ns >= TIME_SLICE_NS,
        };
        let with_waits = found.sleeps.saturating_mul(usual_sleep).min(self.elsewhere);
        let slept = found.absence.blocked();
        let others = match is_sleep_here {
            true => TimeAway::NONE,
            false => TimeAway::explained(slept, with_waits.saturating_sub(slept)),
        };
        found.absence.less(others).at_most(self.longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::link::leak;
    use crate::store::node::NOWHERE;

    const US: u64 = 1_000;
    const MS: u64 = 1_000_000;
    const LAST: u64 = 100 * MS;

    /// The sleep that goes to a call which began long ago, at a check that was due after `period`.
    fn sleep_placed(makeup: Makeup, [blocked, preempted]: [u64; 2], period: u64) -> u64 {
        let frame = leak(Frame::new(&NOWHERE));
        frame.start.set(0);
        frame.children.set(LAST / 2);
        let segment = Segment::ending(frame, None, [LAST, LAST + period, 2 * LAST]);
        let absence = TimeAway::explained(blocked, preempted);
        segment.part_of(&Found { absence, makeup, ..Found::default() }, 0, 1.0).blocked()
    }

    #[test]
    fn a_sleep_goes_with_its_wait_for_a_core_however_the_two_were_divided() {
        assert_eq!(sleep_placed(Makeup::Sleeps, [MS, 2 * MS], 2 * MS), MS);
        assert_eq!(sleep_placed(Makeup::Sleeps, [MS, 0], 2 * MS), 0);
    }

    #[test]
    fn interrupts_do_not_bring_a_sleep_that_filled_the_call_before() {
        assert_eq!(sleep_placed(Makeup::Sleeps, [140 * US, 0], 120 * US), 0);
        assert_eq!(sleep_placed(Makeup::MeasuredMix, [140 * US, 7 * MS], 120 * US), 0);
    }

    #[test]
    fn a_preemption_does_not_bring_a_sleep_that_could_be_elsewhere() {
        assert_eq!(sleep_placed(Makeup::MeasuredMix, [MS, 4 * MS], 2 * MS), 0);
        assert_eq!(sleep_placed(Makeup::GuessedMix, [900 * US, 0], 400 * US), 0);
        assert_eq!(sleep_placed(Makeup::MeasuredMix, [900 * US, MS], 400 * US), 900 * US);
        assert_eq!(sleep_placed(Makeup::GuessedMix, [3 * MS, 8 * MS], 6 * MS), 3 * MS);
    }

    #[test]
    fn a_sleep_that_is_left_to_other_calls_takes_its_usual_wait_along() {
        let segment = Segment { frame: leak(Frame::new(&NOWHERE)), longest: 9 * MS, elsewhere: MS };
        let absence = TimeAway::explained(100 * US, 5 * MS);
        let found = Found { absence, makeup: Makeup::MeasuredMix, sleeps: 1, queue_cost_ns: 0 };
        let part = |usual_sleep| segment.part_of(&found, usual_sleep, 1.0).0;
        assert_eq!([part(600 * US), part(2 * MS)], [[0, 4_500 * US, 0], [0, 4_100 * US, 0]]);
    }

    #[test]
    fn other_calls_have_had_no_more_than_the_callees_since_the_last_check() {
        let frame = leak(Frame::new(&NOWHERE));
        let elsewhere = |host| Segment::ending(frame, host, [LAST, LAST + MS, 2 * LAST]).elsewhere;
        frame.start.set(0);
        frame.children.set(LAST / 2);
        let host = Host::of(frame);
        frame.children.add(US);
        assert_eq!([elsewhere(host), elsewhere(None)], [US, MS]);
        frame.restart(LAST + 3 * US);
        frame.children.add(US);
        assert_eq!(elsewhere(None), 4 * US);
    }
}
