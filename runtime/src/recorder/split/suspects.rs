//! Shares out the absences that were too short to be placed in one segment.
//!
//! They go to the *suspects*, the sections in which a burst of checks saw absences, in proportion
//! to what it saw. A section that never sleeps thus gets no sleep, however close to the sleeps it
//! runs.

use crate::store::absence::TimeAway;
use crate::store::identity::NodeKind;
use crate::store::node::PathNode;
use crate::store::window;

const MAX_SUSPECTS: usize = 16;
/// What was seen, or left unplaced, this long ago says nothing of what the thread is doing now.
const MAX_AGE_NS: u64 = 200_000_000;
/// How much of its weight a sighting keeps from one burst to the next, for each of
/// `TimeAway::KINDS`. Sleeps follow the program's phases. Preemptions are rare and come at random,
/// so they need a longer memory.
const KEPT_WEIGHT: [f64; 3] = [0.25, 0.85, 0.25];

pub struct Suspects {
    /// Nodes, each with the absence that was seen in it.
    seen: [Option<(&'static PathNode, TimeAway)>; MAX_SUSPECTS],
    /// The time since the latest sighting, or since all was last forgotten.
    age_ns: u64,
    is_new_burst: bool,
    /// The running mean of a sighting's ticks.
    usual_sighting: u64,
    unplaced: TimeAway,
    /// The count of resets when these figures were gathered. Another reset discards them.
    resets: u64,
}

impl Suspects {
    pub const NONE: Self = Self {
        seen: [None; MAX_SUSPECTS],
        age_ns: 0,
        is_new_burst: false,
        usual_sighting: 0,
        unplaced: TimeAway::NONE,
        resets: 0,
    };

    /// Forgets everything if the latest sighting has grown too old, or if there has been a reset.
    #[inline]
    pub fn age(&mut self, elapsed_ns: u64) {
        self.age_ns = self.age_ns.saturating_add(elapsed_ns);
        let resets = window::resets();
        if self.age_ns > MAX_AGE_NS || self.resets != resets {
            self.forget(resets);
        }
    }

    #[cold]
    fn forget(&mut self, resets: u64) {
        *self = Self { resets, ..Self::NONE };
    }

    pub fn begin_burst(&mut self) {
        self.is_new_burst = true;
    }

    pub fn add_sighting(&mut self, node: &'static PathNode, absence: TimeAway) {
        self.age_ns = 0;
        self.usual_sighting = (7 * self.usual_sighting + absence.total()) / 8;
        let is_new_burst = std::mem::take(&mut self.is_new_burst);
        // The sighting goes to the node's own entry, or else replaces the entry with the least
        // absence.
        let (mut place, mut least) = (0, u64::MAX);
        for (at, suspect) in self.seen.iter_mut().enumerate() {
            if let (Some((_, seen)), true) = (&mut *suspect, is_new_burst) {
                *seen = seen.scaled(KEPT_WEIGHT);
            }
            let weight =
                suspect.map_or(1, |(known, seen)| if known == node { 0 } else { seen.total() + 1 });
            if weight < least {
                (place, least) = (at, weight);
            }
        }
        let earlier = self.seen[place].filter(|(known, _)| *known == node);
        self.seen[place] = Some((node, earlier.map_or(absence, |(_, seen)| seen.plus(absence))));
    }

    /// The ticks that a short sleep has lately taken, with the wait for a core that follows it.
    pub fn usual_sleep(&self) -> u64 {
        self.usual_sighting
    }

    pub fn add_unplaced(&mut self, absence: TimeAway) {
        self.unplaced = self.unplaced.plus(absence);
    }

    /// Adds the unplaced absence to the suspects' nodes. Each kind of absence stays unplaced until
    /// it has been seen in some section. Preemption may also follow the sleeps that were seen,
    /// since every sleep ends on the run queue.
    #[inline]
    pub fn share_out(&mut self) {
        if !self.unplaced.is_none() {
            self.share_out_unplaced();
        }
    }

    #[cold]
    fn share_out_unplaced(&mut self) {
        let all = self.seen.iter().flatten().fold(TimeAway::NONE, |all, (_, seen)| all.plus(*seen));
        let has_seen_preemption = all.preempted() > 0;
        let weights = |seen: TimeAway| {
            let TimeAway([blocked, preempted, other]) = seen;
            [blocked, if has_seen_preemption { preempted } else { blocked }, other]
        };
        let (whole, unplaced) = (weights(all), self.unplaced);
        for &(node, seen) in self.seen.iter().flatten() {
            let part = |at: usize| weights(seen)[at] as f64 / whole[at].max(1) as f64;
            let share = unplaced.scaled([part(0), part(1), part(2)]);
            self.unplaced = self.unplaced.less(share);
            if node.kind().is_guarded() || node.kind() == NodeKind::Step {
                share.add_to(&node.tally);
            }
            // What a step's phases leave over is the self time of the section around it.
            if let Some(caller) = node.caller().filter(|_| node.kind() == NodeKind::Step) {
                share.add_to(&caller.tally);
            }
        }
    }
}
