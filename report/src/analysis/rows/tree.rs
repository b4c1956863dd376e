//! The call tree.

use std::time::Duration;

use crate::{
    analysis::{Measure, Portion, Timing},
    model::Key,
};

/// A call tree of all threads. It holds the paths that ran, and those above them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tree<'a> {
    /// The nodes. A parent precedes its children.
    pub nodes: Vec<Node<'a>>,
    /// The positions of the top-level nodes, in the order of their paths, overflow rows last.
    pub roots: Vec<usize>,
    pub(in crate::analysis) node_of_entry: Vec<usize>,
    /// Each node's part in the elapsed time of all roots.
    #[cfg(feature = "render")]
    pub(in crate::analysis) allotments: Vec<crate::analysis::compute::elapsed::Allotment>,
}

/// The calls on one path that were measured in one way. Only a guard's node has children.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Node<'a> {
    /// The section's name, then its key as `[3]` or, where keys are summed, `[12 keys]`, then
    /// ` (overflow)` for such a row. [`Measure::mark`] is not in it.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// A position in `Profile::paths`: the first one, where keys are summed.
    pub path: usize,
    /// Its key, if it stands for exactly one.
    pub key: Option<&'a Key>,
    /// How many distinct keys it stands for.
    pub key_count: usize,
    /// How its time was measured.
    pub measure: Measure,
    /// Whether it is an overflow row, whose time is also inside its unknown parents' totals.
    pub is_overflow: bool,
    /// Whether some of its children ran on threads that it did not, and so can outlast it.
    pub has_attached_children: bool,
    /// Whether some of its calls ran inside another call of the section.
    pub is_recursive: bool,
    /// Whether its self time is an estimate: it is sampled, or one of its children is.
    pub is_self_estimate: bool,
    /// Zero at the top level.
    pub depth: usize,
    /// A position in [`Tree::nodes`].
    pub parent: Option<usize>,
    /// Positions in [`Tree::nodes`], in the order of their paths.
    pub children: Vec<usize>,
    /// Its statistics. Empty where only its children ended in the window.
    pub timing: Timing,
    /// Its part of its parent's elapsed time, or for a guard's root, of that of all roots. Children
    /// that ran side by side share what their parent waited, so a guard's never pass the whole.
    /// Device time has none: it is no part of the moment that its parent took to launch it.
    pub share_of_parent: Option<f64>,
    /// Its own time: the piece of its root's elapsed time that it took itself, on the CPU or not.
    pub own_elapsed: Duration,
    /// The part of that in which it may have been on a core, where function samples fall.
    #[cfg(feature = "functions")]
    pub(crate) own_running: Duration,
    /// The "other" row, where guards measured some of its children: the elapsed time that they do
    /// not explain.
    pub other: Option<Portion>,
}

impl<'a> Tree<'a> {
    /// Every node, each followed by those under it.
    #[inline]
    pub fn depth_first(&self) -> impl Iterator<Item = &Node<'a>> {
        let mut pending: Vec<usize> = self.roots.iter().rev().copied().collect();
        std::iter::from_fn(move || {
            let node = &self.nodes[pending.pop()?];
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }
}
