//! Builds the call tree.

use super::*;

impl Node<'_> {
    /// Whether it is a future that was polled and has not ended, in a file of version 1, which does
    /// not say how long it has waited.
    pub(super) fn hides_waiting(&self) -> bool {
        let Timing { calls, open_calls, pending_calls, total, .. } = self.timing;
        self.measure == Measure::Guard
            && [calls, open_calls, pending_calls] == [0; 3]
            && !total.is_zero()
    }

    pub(super) fn is_future(&self) -> bool {
        self.timing.waits() || self.hides_waiting()
    }
}

impl<'a> Tree<'a> {
    pub(super) fn with_every_key(facts: &Facts<'a>) -> Self {
        let tree = Self::with_a_node_for_each_path(facts);
        // Only the tree with keys summed is analysed further.
        Self { node_of_entry: Vec::new(), allotments: Vec::new(), ..tree }
    }

    pub(super) fn with_a_node_for_each_path(facts: &Facts<'a>) -> Self {
        Self::new(facts, &positions(facts.profile.paths.len()))
    }

    /// Siblings that differ only in their keys are summed, but for the keys whose positions in
    /// `Facts::keys` are marked in `is_kept`.
    pub(super) fn with_keys_summed(facts: &Facts<'a>, is_kept: &[bool]) -> Self {
        let mut firsts = OrderedMap::default();
        let leaders = facts.profile.inherit(|position, path, parent: Option<usize>| {
            let key = facts.key_numbers[position].filter(|&key| is_kept.get(key) == Some(&true));
            let identity = (parent, path.section, path.overflow, key);
            let first = firsts.position_with(identity, |_| position);
            firsts.items()[first].1
        });
        drop(firsts);
        Self::new(facts, &leaders)
    }

    /// Builds a tree in which some paths share their nodes. `leaders` gives, for each path, the
    /// first of the paths that it shares with.
    #[inline(never)]
    fn new(facts: &Facts<'a>, leaders: &[usize]) -> Self {
        let (paths, entries) = (&facts.profile.paths, &facts.entries);
        // `operation_number` packs any position with a measure, so it serves for leaders too.
        let mut members = facts
            .grouped(&|entry| Some(operation_number(leaders[entry.path_position], entry.measure)));
        let runs = runs(&mut members);
        let mut runs = runs.iter().copied().peekable();

        let mut is_parent = filled(false, paths.len());
        for entry in entries {
            for above in facts.profile.ancestors(entry.path_position) {
                if std::mem::replace(&mut is_parent[leaders[above]], true) {
                    break;
                }
            }
        }

        let mut tree = Self { node_of_entry: filled(0, entries.len()), ..Self::default() };
        // Nodes are large, and nearly always there is one for each leader.
        tree.nodes.reserve_exact(leaders.iter().enumerate().filter(|&(at, &of)| at == of).count());
        let mut guard_nodes = filled(None, paths.len());
        for (position, path) in paths.iter().enumerate() {
            let parent = path.parent.and_then(|parent| guard_nodes[leaders[parent]]);
            for measure in Measure::ALL {
                let members = runs.next_if(|run| run[0].0 == operation_number(position, measure));
                if members.is_some() || measure == Measure::Guard && is_parent[position] {
                    if measure == Measure::Guard {
                        guard_nodes[position] = Some(tree.nodes.len());
                    }
                    tree.push(facts, position, measure, parent, members.unwrap_or_default());
                }
            }
        }
        sort_by_key(&mut tree.roots, |&root| tree.nodes[root].is_overflow);
        tree.mark_attached_children(facts, leaders, &is_parent, &guard_nodes);
        tree.share_out(facts);
        tree
    }

    /// Adds the node of some entries.
    #[inline(never)]
    fn push(
        &mut self,
        facts: &Facts<'a>,
        path: usize,
        measure: Measure,
        parent: Option<usize>,
        entries: &[Numbered],
    ) {
        let (position, first) = (self.nodes.len(), &facts.profile.paths[path]);
        let mut is_recursive = false;
        let (mut key, mut keys) = (first.key.as_ref().filter(|_| entries.is_empty()), Vec::new());
        for &(_, at) in entries {
            let entry = &facts.entries[at];
            self.node_of_entry[at] = position;
            is_recursive |= entry.repeats_section();
            if let Some(number) = facts.key_numbers[entry.path_position] {
                keys.push((number, at));
                key = key.filter(|&key| *key == Key::Other).or(entry.path.key.as_ref());
            }
        }
        let key_count = runs(&mut keys).len().max(key.is_some().into());
        let (section, mark) =
            (&facts.names[first.section], if first.overflow { " (overflow)" } else { "" });
        let name = match key {
            None => section.clone() + mark,
            Some(key) if key_count == 1 => format!("{section} [{key}]{mark}"),
            Some(Key::Other) => format!("{section} [{}+ keys]{mark}", key_count - 1),
            Some(_) => format!("{section} [{key_count} keys]{mark}"),
        };
        let timing = facts.timing(entries, &|entry| Some(entry.repeats_path));
        match parent.map(|parent| &mut self.nodes[parent]) {
            Some(parent) => {
                parent.children.push(position);
                parent.is_self_estimate |= timing.is_estimate();
            }
            None => self.roots.push(position),
        }
        self.nodes.push(Node {
            name,
            section: first.section,
            path,
            key: key.filter(|_| key_count == 1),
            key_count,
            measure,
            is_overflow: first.overflow,
            has_attached_children: false,
            is_recursive,
            is_self_estimate: timing.is_estimate(),
            depth: parent.map_or(0, |parent| self.nodes[parent].depth + 1),
            parent,
            children: Vec::new(),
            timing,
            share_of_parent: None,
            own_elapsed: Duration::ZERO,
            #[cfg(feature = "functions")]
            own_running: Duration::ZERO,
            other: None,
        });
    }

    /// `is_parent` and `guard_nodes` are indexed by a path's leader. They save a walk over the nodes,
    /// which would miss the cache at each one.
    fn mark_attached_children(
        &mut self,
        facts: &Facts,
        leaders: &[usize],
        is_parent: &[bool],
        guard_nodes: &[Option<usize>],
    ) {
        let mut on_thread = OrderedMap::<(usize, usize), ()>::default();
        for entry in facts.measured(Measure::Guard) {
            let leader = leaders[entry.path_position];
            if is_parent[leader] {
                on_thread.position((leader, entry.thread));
            }
        }
        for entry in facts.measured(Measure::Guard) {
            let parent = entry.path.parent.map(|parent| leaders[parent]);
            let parent = parent.filter(|&up| on_thread.find(&(up, entry.thread)).is_none());
            if let Some(node) = parent.and_then(|parent| guard_nodes[parent]) {
                self.nodes[node].has_attached_children = true;
            }
        }
    }

    fn share_out(&mut self, facts: &Facts) {
        self.allotments = elapsed::allot(facts, self, false);
        for position in 0..self.nodes.len() {
            let (node, allotment) = (&self.nodes[position], &self.allotments[position]);
            let above = &self.allotments[allotment.parent];
            let of_above = |ns: f64| Some(divide(ns, above.inclusive)?.min(1.0));
            let parent_elapsed = node.parent.map(|at| self.nodes[at].timing.elapsed_so_far());
            let is_known = parent_elapsed != Some(Duration::ZERO) && !node.timing.is_empty();
            let share_of_parent = match node.measure {
                Measure::Guard if !node.is_overflow => of_above(allotment.inclusive),
                Measure::Recorded => parent_elapsed.map(|whole| share(node.timing.total, whole)),
                _ => None,
            };
            if let (Some(parent), Measure::Guard) = (node.parent, node.measure) {
                let time = rounded(above.unexplained.sum());
                let other = of_above(above.own.sum()).map(|share| Portion { time, share });
                self.nodes[parent].other = other.filter(|_| parent_elapsed > Some(Duration::ZERO));
            }
            self.nodes[position].share_of_parent = share_of_parent.filter(|_| is_known);
            self.nodes[position].own_elapsed = rounded(allotment.own.sum());
            #[cfg(feature = "functions")]
            {
                let ns = allotment.own.get(State::Computing) + allotment.own.get(State::Unknown);
                self.nodes[position].own_running = rounded(ns);
            }
        }
    }
}
