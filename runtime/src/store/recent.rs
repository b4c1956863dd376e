//! Keeps a list of the nodes that ran in recent steps, so that a step's cost follows the paths that
//! ran and not those that exist.
//!
//! A *look* goes through the list and takes what each node has gained since the last look. A node
//! in a step joins the list when one of its calls ends, or when it counts. It leaves after a few
//! looks that found nothing. Its fast path is then paused, so that its next call brings it back.

use phasetime_report::model::Quantity;

use super::absence::TimeAway;
use super::link::{Link, leak};
use super::node::PathNode;
use super::window;
use super::word::Word;

/// A node stays listed through this many looks that find nothing, which lets it outlast the other
/// polls of one request.
const IDLE_LOOKS: u64 = 6;
/// The `looks_left` of a node that was off the list for more than `IDLE_LOOKS`. It runs rarely, so
/// it leaves again at the next look.
const ONE_LOOK: u64 = u64::MAX;

/// A node's place in the list, which starts at the root, and its figures at the last look.
pub struct Recent {
    next: Link<PathNode>,
    /// How many more looks may find nothing. It is zero for a node that is not listed.
    looks_left: Word,
    /// The number of the look at which the node left the list. In the root, that of the latest look.
    last_look: Word,
    /// Only a node in a step has one.
    baseline: Link<Baseline>,
}

/// A node's figures at the last look, and the root that holds its list.
struct Baseline {
    figures: [Word; Gain::FIGURES],
    root: &'static PathNode,
}

impl Recent {
    pub const fn new() -> Self {
        Self {
            next: Link::none(),
            looks_left: Word::new(0),
            last_look: Word::new(0),
            baseline: Link::none(),
        }
    }

    /// Call it when a node is made in a step, in the tree of `root`.
    pub fn prepare(&self, root: &'static PathNode) {
        let figures = [const { Word::new(0) }; Gain::FIGURES];
        self.baseline.set(Some(leak(Baseline { figures, root })));
    }

    /// Call it for a node whose tally has been cleared.
    pub fn clear(&self) {
        self.baseline
            .get()
            .iter()
            .flat_map(|baseline| &baseline.figures)
            .for_each(|earlier| earlier.set(0));
    }
}

/// What a node gained between two looks. Times are in the node's own unit.
#[derive(Clone, Copy, Default)]
pub struct Gain([u64; Self::FIGURES]);

impl Gain {
    const FIGURES: usize = 7;

    pub fn calls(&self) -> u64 {
        self.0[0]
    }

    /// For a counter, its value.
    pub fn total(&self) -> u64 {
        self.0[1]
    }

    /// Zero if the estimates of sampled children came to more than their caller's time.
    pub fn self_time(&self) -> u64 {
        (self.0[2] as i64).max(0) as u64
    }

    pub fn waiting(&self) -> u64 {
        self.0[3]
    }

    pub fn absence(&self) -> TimeAway {
        TimeAway([self.0[4], self.0[5], self.0[6]])
    }

    /// The part that a recursive call adds to the outer one: its calls and its self time.
    pub fn within_outer_call(mut self) -> Self {
        (self.0[1], self.0[3]) = (0, 0);
        self
    }

    /// The same, with the self time as its total.
    pub fn as_self_time(mut self) -> Self {
        (self.0[1], self.0[3]) = (self.self_time(), 0);
        self
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum = sum.wrapping_add(more));
    }
}

impl PathNode {
    /// Makes sure that the next look finds this node, if it is in a step. Only the node's writer
    /// may call this.
    #[inline(always)]
    pub fn note_ran(&'static self) {
        if self.place.in_step && self.recent.looks_left.get() == 0 {
            self.join_for_a_while();
        }
    }

    #[inline(never)]
    fn join_for_a_while(&'static self) {
        self.join_list(|_| IDLE_LOOKS);
    }

    /// Puts the node on the list. `looks_left` is called with the number of looks that it has
    /// missed.
    #[inline(always)]
    fn join_list(&'static self, looks_left: impl FnOnce(u64) -> u64) {
        let Some(Baseline { root, .. }) = self.recent.baseline.get() else { return };
        self.recent
            .looks_left
            .set(looks_left(root.recent.last_look.get() - self.recent.last_look.get()));
        self.recent.next.set(root.recent.next.get());
        root.recent.next.set(Some(self));
    }

    /// Reopens the fast path and returns `true`, if it was only paused because the node left the
    /// list.
    #[inline(always)]
    pub fn resume_fast_path(&'static self) -> bool {
        let window = window::current();
        let is_paused = self.fast_window.get() == !window;
        if is_paused {
            self.fast_window.set(window);
            if self.recent.looks_left.get() == 0 {
                self.join_list(|missed| if missed > IDLE_LOOKS { ONE_LOOK } else { IDLE_LOOKS });
            }
        }
        is_paused
    }

    /// Closes the fast path in a way that `resume_fast_path` can undo, by inverting the window's
    /// number. No window has a number with the top bit set.
    #[inline(always)]
    fn pause_fast_path(&self) {
        match self.fast_window.get() {
            window if window == window::current() => self.fast_window.set(!window),
            _ => self.close_fast_path(),
        }
    }

    /// Makes a look, and gives `found` each node's gain. Call it on the root of a tree.
    #[inline(always)]
    pub fn collect_gains(&self, mut found: impl FnMut(&'static Self, Gain)) {
        self.recent.last_look.add(1);
        let mut link = &self.recent.next;
        while let Some(node) = link.get() {
            let recent = &node.recent;
            let has_gained = node.take_gain().map(|gain| found(node, gain)).is_some();
            let looks_left = match recent.looks_left.get() {
                ONE_LOOK => 0,
                _ if has_gained => IDLE_LOOKS,
                looks_left => looks_left - 1,
            };
            recent.looks_left.set(looks_left);
            if looks_left == 0 {
                recent.last_look.set(self.recent.last_look.get());
                node.pause_fast_path();
                link.set(recent.next.get());
            } else {
                link = &recent.next;
            }
        }
    }

    #[inline(always)]
    fn take_gain(&self) -> Option<Gain> {
        let (tally, baseline) = (&self.tally, &self.recent.baseline.get()?.figures);
        let (calls, total) = tally.progress();
        if calls == baseline[0].get() && total == baseline[1].get() {
            return None;
        }
        let of = |quantity| tally.of(quantity).get();
        // All the estimated time of untimed calls is their own.
        let self_time =
            of(Quantity::SelfTime).wrapping_add(total).wrapping_sub(of(Quantity::Total));
        let [blocked, preempted, other] = TimeAway::KINDS.map(of);
        let mut gain = [calls, total, self_time, of(Quantity::Waiting), blocked, preempted, other];
        for (figure, earlier) in gain.iter_mut().zip(baseline) {
            let now = *figure;
            *figure = now.wrapping_sub(earlier.get());
            earlier.set(now);
        }
        Some(Gain(gain))
    }
}
