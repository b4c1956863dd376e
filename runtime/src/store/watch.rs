//! Finds what a thread has recorded inside steps since it last looked, at a cost that follows the
//! paths that ran and not those that exist.
//!
//! A node in a step joins its tree's list when a call of it ends, or it counts. It leaves after a few looks that found
//! nothing, and its fast path is then paused, so that its next call brings it back.

use phasetime_report::model::Quantity;

use super::absence::TimeAway;
use super::link::{Link, leak};
use super::node::PathNode;
use super::window;
use super::word::Word;

/// This many looks let a path stay listed while a request's other polls run.
const IDLE_LOOKS: u64 = 6;
/// The patience of a node that was away for longer than that, and so leaves again at the next look.
const ONE_LOOK: u64 = u64::MAX;

/// A node's place in the list, which starts at the root, and its figures at the last look.
pub struct Watch {
    next: Link<PathNode>,
    /// How many more looks may find nothing. It is zero for a node that is not listed.
    patience: Word,
    /// The number of the look at which the node left the list. In the root, that of the latest look.
    last_look: Word,
    /// Only a node in a step needs these.
    marks: Link<Marks>,
}

struct Marks {
    figures: [Word; Gain::FIGURES],
    root: &'static PathNode,
}

impl Watch {
    pub const fn new() -> Self {
        Self {
            next: Link::none(),
            patience: Word::new(0),
            last_look: Word::new(0),
            marks: Link::none(),
        }
    }

    /// Call it when a node is made in a step, in the tree of `root`.
    pub fn prepare(&self, root: &'static PathNode) {
        let figures = [const { Word::new(0) }; Gain::FIGURES];
        self.marks.set(Some(leak(Marks { figures, root })));
    }

    /// Call it for a node whose tally has been cleared.
    pub fn clear(&self) {
        self.marks.get().iter().flat_map(|marks| &marks.figures).for_each(|mark| mark.set(0));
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
    pub fn own(&self) -> u64 {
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
        (self.0[1], self.0[3]) = (self.own(), 0);
        self
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum = sum.wrapping_add(more));
    }
}

impl PathNode {
    /// Makes sure that the next look finds this node, if it is in a step. For its writer only.
    #[inline(always)]
    pub fn watch_in_step(&'static self) {
        if self.place.in_step && self.watch.patience.get() == 0 {
            self.join_for_a_while();
        }
    }

    #[inline(never)]
    fn join_for_a_while(&'static self) {
        self.join_list(|_| IDLE_LOOKS);
    }

    /// `patience` is given the number of looks that the node has missed.
    #[inline(always)]
    fn join_list(&'static self, patience: impl FnOnce(u64) -> u64) {
        let Some(Marks { root, .. }) = self.watch.marks.get() else { return };
        self.watch.patience.set(patience(root.watch.last_look.get() - self.watch.last_look.get()));
        self.watch.next.set(root.watch.next.get());
        root.watch.next.set(Some(self));
    }

    /// Opens the fast path and returns `true`, if all that closed it was leaving the list.
    #[inline(always)]
    pub fn resume_fast_path(&'static self) -> bool {
        let window = window::current();
        let is_paused = self.fast_window.get() == !window;
        if is_paused {
            self.fast_window.set(window);
            if self.watch.patience.get() == 0 {
                self.join_list(|missed| if missed > IDLE_LOOKS { ONE_LOOK } else { IDLE_LOOKS });
            }
        }
        is_paused
    }

    /// No window has a number with the top bit set, so the inverted number closes the path.
    #[inline(always)]
    fn pause_fast_path(&self) {
        match self.fast_window.get() {
            window if window == window::current() => self.fast_window.set(!window),
            _ => self.close_fast_path(),
        }
    }

    /// Gives `found` every gain in the tree of this root since the last look.
    #[inline(always)]
    pub fn look(&self, mut found: impl FnMut(&'static Self, Gain)) {
        self.watch.last_look.add(1);
        let mut link = &self.watch.next;
        while let Some(node) = link.get() {
            let watch = &node.watch;
            let has_gained = node.take_gain().map(|gain| found(node, gain)).is_some();
            let patience = match watch.patience.get() {
                ONE_LOOK => 0,
                _ if has_gained => IDLE_LOOKS,
                patience => patience - 1,
            };
            watch.patience.set(patience);
            if patience == 0 {
                watch.last_look.set(self.watch.last_look.get());
                node.pause_fast_path();
                link.set(watch.next.get());
            } else {
                link = &watch.next;
            }
        }
    }

    #[inline(always)]
    fn take_gain(&self) -> Option<Gain> {
        let (tally, marks) = (&self.tally, &self.watch.marks.get()?.figures);
        let (calls, total) = tally.progress();
        if calls == marks[0].get() && total == marks[1].get() {
            return None;
        }
        let of = |quantity| tally.of(quantity).get();
        // All the estimated time of untimed calls is their own.
        let own = of(Quantity::SelfTime).wrapping_add(total).wrapping_sub(of(Quantity::Total));
        let [blocked, preempted, other] = TimeAway::KINDS.map(of);
        let mut gain = [calls, total, own, of(Quantity::Waiting), blocked, preempted, other];
        for (figure, mark) in gain.iter_mut().zip(marks) {
            let now = *figure;
            *figure = now.wrapping_sub(mark.get());
            mark.set(now);
        }
        Some(Gain(gain))
    }
}
