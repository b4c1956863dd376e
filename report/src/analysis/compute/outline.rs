//! The shape of a call tree, without its statistics.
//!
//! A [`Node`] is over ten times as large as a [`Branch`]. So all that needs the whole tree works on
//! its outline, and nodes are made from that last, a few at a time if there are very many.

use super::*;

/// Which entries make up each node of a tree, and where the node sits.
pub(super) struct Outline {
    /// One for each node, at the node's position.
    pub(super) branches: Vec<Branch>,
    /// The entries of one branch after another.
    members: Vec<Numbered>,
}

pub(super) struct Branch {
    /// The first of its paths.
    pub path: usize,
    pub parent: Option<usize>,
    /// Where its members end, and those of the next branch start.
    end: usize,
    pub measure: Measure,
    pub is_overflow: bool,
    pub has_children: bool,
    pub has_guarded_children: bool,
    pub has_estimated_children: bool,
}

impl Outline {
    #[inline(never)]
    pub(super) fn with_every_key(facts: &Facts) -> Self {
        let count = facts.profile.paths.len();
        Self::new(facts, &positions(count), count)
    }

    /// Siblings that differ only in their keys are summed, but for the keys whose positions in
    /// `Facts::keys` are marked in `is_kept`.
    #[inline(never)]
    pub(super) fn with_keys_summed(facts: &Facts, is_kept: &[bool]) -> Self {
        let mut firsts = OrderedMap::default();
        let leaders = facts.profile.inherit(|position, path, parent: Option<usize>| {
            let key = facts.key_numbers[position].filter(|&key| is_kept.get(key) == Some(&true));
            let identity = (parent, path.section, path.overflow, key);
            let first = firsts.position_with(identity, |_| position);
            firsts.items()[first].1
        });
        let count = firsts.items().len();
        drop(firsts);
        Self::new(facts, &leaders, count)
    }

    /// Some paths may share their nodes. `leaders` gives, for each path, the first of the paths
    /// that it shares with.
    #[inline(never)]
    fn new(facts: &Facts, leaders: &[usize], leader_count: usize) -> Self {
        let paths = &facts.profile.paths;
        // `operation_number` packs any position with a measure, so it serves for leaders too.
        let mut members = facts
            .grouped(&|entry| Some(operation_number(leaders[entry.path_position], entry.measure)));
        runs(&mut members);

        let mut is_parent = filled(false, paths.len());
        for entry in &facts.entries {
            for above in facts.profile.ancestors(entry.path_position) {
                if std::mem::replace(&mut is_parent[leaders[above]], true) {
                    break;
                }
            }
        }

        // Nearly always there is one branch for each leader.
        let mut outline = Self { branches: Vec::with_capacity(leader_count), members };
        let mut guarded = filled(0, paths.len());
        for (position, path) in paths.iter().enumerate().filter(|&(at, _)| leaders[at] == at) {
            let parent = path.parent.map(|parent| guarded[leaders[parent]]);
            // A parent always has a guard's node, and that is the first of its path.
            guarded[position] = outline.branches.len();
            for measure in Measure::ALL {
                let is_needed = measure == Measure::Guard && is_parent[position];
                outline.add(facts, position, measure, parent, is_needed);
            }
        }
        outline
    }

    /// Adds the branch of a leader and a measure, if it has entries or `is_needed` by others.
    #[inline(never)]
    fn add(
        &mut self,
        facts: &Facts,
        path: usize,
        measure: Measure,
        parent: Option<usize>,
        is_needed: bool,
    ) {
        let start = self.branches.last().map_or(0, |last| last.end);
        let (mut end, mut is_estimate, number) = (start, false, operation_number(path, measure));
        while let Some(&(_, entry)) = self.members.get(end).filter(|of| of.0 == number) {
            is_estimate |= facts.entries[entry].is_estimate;
            end += 1;
        }
        if start == end && !is_needed {
            return;
        }
        if let Some(parent) = parent.map(|parent| &mut self.branches[parent]) {
            parent.has_children = true;
            parent.has_guarded_children |= measure == Measure::Guard;
            parent.has_estimated_children |= is_estimate;
        }
        self.branches.push(Branch {
            path,
            parent,
            end,
            measure,
            is_overflow: facts.profile.paths[path].overflow,
            has_children: false,
            has_guarded_children: false,
            has_estimated_children: false,
        });
    }

    /// The entries of the node at a position.
    #[inline(never)]
    pub(super) fn members(&self, position: usize) -> &[Numbered] {
        let start = position.checked_sub(1).map_or(0, |before| self.branches[before].end);
        &self.members[start..self.branches[position].end]
    }

    /// The statistics of the node at a position.
    pub(super) fn timing(&self, facts: &Facts, position: usize) -> Timing {
        facts.timing(self.members(position), &|entry| Some(entry.repeats_path))
    }
}
