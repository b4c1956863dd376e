//! The call tree.

use std::{collections::HashSet, time::Duration};

use super::{
    Facts, Measure, Portion, Timing,
    entries::{Groups, share, sum},
    stats::Sum,
};
use crate::model::Key;

/// A call tree of all threads. It holds the paths that ran, and those above them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tree<'a> {
    /// The nodes. A parent precedes its children.
    pub nodes: Vec<Node<'a>>,
    /// The positions of the top-level nodes, in the order of their paths, overflow rows last.
    pub roots: Vec<usize>,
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
    /// Its time so far over its parent's, or for a guard's root, over that of all roots. Device
    /// time has none: it is no part of the moment that its parent took to launch it.
    pub share_of_parent: Option<f64>,
    /// The "other" row: its own time, where guards measured some of its children.
    pub other: Option<Portion>,
}

impl<'a> Tree<'a> {
    /// Every node, each followed by those under it.
    pub fn depth_first(&self) -> impl Iterator<Item = &Node<'a>> {
        let mut pending: Vec<usize> = self.roots.iter().rev().copied().collect();
        std::iter::from_fn(move || {
            let node = &self.nodes[pending.pop()?];
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }

    /// What some siblings add to their parent, for a row that stands in for them.
    pub fn portion_of(siblings: impl Iterator<Item = &'a Node<'a>> + Clone) -> Portion {
        let adding = siblings.filter(|node| node.measure == Measure::Guard && !node.is_overflow);
        Portion {
            time: sum(adding.clone().map(|node| node.timing.so_far())),
            share: adding
                .filter_map(|node| node.share_of_parent)
                .fold(0.0, |sum, share| sum + share),
        }
    }

    pub(super) fn with_every_key(facts: &Facts<'a>) -> Self {
        Self::new(facts, &facts.profile.inherit(|position, _, _| position))
    }

    pub(super) fn with_keys_summed(facts: &Facts<'a>) -> Self {
        let mut firsts = Groups::<_, Option<usize>>::default();
        let leaders = facts.profile.inherit(|position, path, parent| {
            *firsts.at((parent, path.section, path.overflow)).get_or_insert(position)
        });
        Self::new(facts, &leaders)
    }

    /// `leaders` gives, for each path, the first of the paths that share its nodes.
    fn new(facts: &Facts<'a>, leaders: &[usize]) -> Self {
        let paths = &facts.profile.paths;
        let mut order: Vec<_> = facts.entries.iter().collect();
        order.sort_by_key(|entry| (leaders[entry.record.path], entry.measure));
        let mut order = order.into_iter().peekable();

        let mut is_parent = vec![false; paths.len()];
        let mut on_thread = HashSet::new();
        for entry in &facts.entries {
            for above in facts.profile.ancestors(entry.record.path) {
                if std::mem::replace(&mut is_parent[leaders[above]], true) {
                    break;
                }
            }
            if entry.measure == Measure::Guard {
                on_thread.insert((leaders[entry.record.path], entry.record.thread));
            }
        }

        let mut tree = Self::default();
        let mut guard_nodes = vec![None; paths.len()];
        let mut keys = Vec::new();
        for (position, path) in paths.iter().enumerate() {
            let leader_above = path.parent.map(|parent| leaders[parent]);
            let parent: Option<usize> = leader_above.and_then(|leader| guard_nodes[leader]);
            for measure in Measure::ALL {
                let mut sum = None::<Sum>;
                let (mut is_recursive, mut is_attached) = (false, false);
                keys.clear();
                while let Some(entry) = order.next_if(|entry| {
                    (leaders[entry.record.path], entry.measure) == (position, measure)
                }) {
                    sum.get_or_insert_default().add(entry, entry.repeats_path);
                    keys.extend(&entry.path.key);
                    is_recursive |= entry.repeats_section();
                    is_attached |= measure == Measure::Guard
                        && leader_above
                            .is_some_and(|up| !on_thread.contains(&(up, entry.record.thread)));
                }
                if sum.is_none() {
                    if measure != Measure::Guard || !is_parent[position] {
                        continue;
                    }
                    keys.extend(&path.key);
                }
                keys.sort_unstable();
                keys.dedup();
                if measure == Measure::Guard {
                    guard_nodes[position] = Some(tree.nodes.len());
                }
                let timing = sum.unwrap_or_default().finish();
                let node = Node {
                    name: name(&facts.names[path.section], &keys, path.overflow),
                    section: path.section,
                    path: position,
                    key: keys.first().copied().filter(|_| keys.len() == 1),
                    key_count: keys.len(),
                    measure,
                    is_overflow: path.overflow,
                    has_attached_children: false,
                    is_recursive,
                    depth: parent.map_or(0, |parent| tree.nodes[parent].depth + 1),
                    parent,
                    children: Vec::new(),
                    is_self_estimate: timing.is_estimate(),
                    timing,
                    share_of_parent: None,
                    other: None,
                };
                tree.push(node, is_attached);
            }
        }
        tree.roots.sort_by_key(|&root| tree.nodes[root].is_overflow);
        tree.share_out();
        tree
    }

    fn push(&mut self, node: Node<'a>, is_attached: bool) {
        let position = self.nodes.len();
        match node.parent.map(|parent| &mut self.nodes[parent]) {
            Some(parent) => {
                parent.children.push(position);
                parent.has_attached_children |= is_attached;
                parent.is_self_estimate |= node.timing.is_estimate();
                let (own, whole) = (parent.timing.exclusive, parent.timing.so_far());
                if node.measure == Measure::Guard && !whole.is_zero() {
                    parent.other = Some(Portion::new(own, whole));
                }
            }
            None => self.roots.push(position),
        }
        self.nodes.push(node);
    }

    fn share_out(&mut self) {
        let is_root = |node: &Node| node.measure == Measure::Guard && !node.is_overflow;
        let roots = self.roots.iter().map(|&root| &self.nodes[root]).filter(|node| is_root(node));
        let all_roots = sum(roots.map(|node| node.timing.so_far()));
        for position in 0..self.nodes.len() {
            let node = &self.nodes[position];
            let whole = match node.parent {
                _ if node.measure == Measure::Device => Duration::ZERO,
                Some(parent) => self.nodes[parent].timing.so_far(),
                None if is_root(node) => all_roots,
                None => Duration::ZERO,
            };
            let is_known = !whole.is_zero() && !node.timing.is_empty();
            self.nodes[position].share_of_parent =
                is_known.then(|| share(node.timing.so_far(), whole));
        }
    }
}

fn name(section: &str, keys: &[&Key], is_overflow: bool) -> String {
    let mark = if is_overflow { " (overflow)" } else { "" };
    match keys {
        [] => format!("{section}{mark}"),
        [key] => format!("{section} [{key}]{mark}"),
        [named @ .., Key::Other] => format!("{section} [{}+ keys]{mark}", named.len()),
        _ => format!("{section} [{} keys]{mark}", keys.len()),
    }
}
