//! Builds the call tree.

use super::*;

impl Timing {
    /// Whether these guarded calls are futures that were polled and have not ended, in a file of
    /// version 1, which does not say how long they have waited.
    pub(super) fn hides_waiting(&self) -> bool {
        [self.calls, self.open_calls, self.pending_calls] == [0; 3] && !self.total.is_zero()
    }
}

impl Node<'_> {
    pub(super) fn hides_waiting(&self) -> bool {
        self.measure == Measure::Guard && self.timing.hides_waiting()
    }

    pub(super) fn is_future(&self) -> bool {
        self.timing.waits() || self.hides_waiting()
    }
}

impl<'a> Tree<'a> {
    #[inline(never)]
    pub(super) fn new(facts: &Facts<'a>, outline: &Outline) -> Self {
        let allotments = elapsed::allot(facts, outline, false);
        let mut nodes = NodeMaker::new(facts, outline, &allotments).next_nodes(usize::MAX);
        let (mut roots, mut node_of_entry) = (Vec::new(), filled(0, facts.entries.len()));
        for (position, branch) in outline.branches.iter().enumerate() {
            branch.parent.map_or(&mut roots, |parent| &mut nodes[parent].children).push(position);
            outline.members(position).iter().for_each(|&(_, at)| node_of_entry[at] = position);
        }
        sort_by_key(&mut roots, |&root| outline.branches[root].is_overflow);
        Self { nodes, roots, node_of_entry, allotments }
    }

    pub(super) fn with_every_key(facts: &Facts<'a>) -> Self {
        let tree = Self::new(facts, &Outline::with_every_key(facts));
        // Only the tree with keys summed is analysed further.
        Self { node_of_entry: Vec::new(), allotments: Vec::new(), ..tree }
    }
}

impl Analysis<'_> {
    /// Lends the nodes of [`paths`](Self::paths) in order, a few at a time, and with the position of
    /// the first. Their lists of children may be empty, and only `with_shares` are they sure to
    /// have what comes from sharing out elapsed time, which is much of the work.
    ///
    /// The whole of a large tree would take fresh pages from the system, and would have left the
    /// cache by the time that it was read.
    #[inline(never)]
    pub(crate) fn lend_paths(&self, with_shares: bool, borrower: &mut dyn FnMut(usize, &[Node])) {
        const NODES_AT_A_TIME: usize = 64;
        // Without keys, it would be the same tree.
        if self.facts.keys.is_empty() && !self.tree.nodes.is_empty() {
            return borrower(0, &self.tree.nodes);
        }
        let (facts, mut allotments) = (&self.facts, Vec::new());
        let outline = Outline::with_every_key(facts);
        if with_shares {
            allotments = elapsed::allot(facts, &outline, false);
        }
        let mut maker = NodeMaker::new(facts, &outline, &allotments);
        drop(allotments);
        while maker.made < outline.branches.len() {
            borrower(maker.made, &maker.next_nodes(NODES_AT_A_TIME));
        }
    }
}

/// Makes the nodes of a tree, in order.
struct NodeMaker<'f, 'a> {
    facts: &'f Facts<'a>,
    outline: &'f Outline,
    /// One for each node, and a last one for the whole.
    sketches: Vec<Sketch>,
    /// How many nodes it has made.
    made: usize,
}

/// What a node takes from its allotment, which is far larger, and what its children take from it.
#[derive(Clone, Copy)]
struct Sketch {
    inclusive_ns: f64,
    own_ns: f64,
    #[cfg(feature = "functions")]
    running_ns: f64,
    unexplained_ns: f64,
    has_attached_children: bool,
    /// These two are known once the node has been made.
    depth: u32,
    elapsed_ns: u64,
}

impl<'f, 'a> NodeMaker<'f, 'a> {
    /// Without `allotments`, no node gets any share.
    #[inline(never)]
    fn new(facts: &'f Facts<'a>, outline: &'f Outline, allotments: &[Allotment]) -> Self {
        let mut sketches = Vec::with_capacity(outline.branches.len() + 1);
        let nothing = Allotment::default();
        for position in 0..=outline.branches.len() {
            let of = allotments.get(position).unwrap_or(&nothing);
            let own = of.own();
            sketches.push(Sketch {
                inclusive_ns: of.inclusive,
                own_ns: own.sum(),
                #[cfg(feature = "functions")]
                running_ns: own.get(State::Computing) + own.get(State::Unknown),
                unexplained_ns: of.unexplained.sum(),
                has_attached_children: of.has_attached_children,
                depth: 0,
                elapsed_ns: 0,
            });
        }
        Self { facts, outline, sketches, made: 0 }
    }

    #[inline(never)]
    fn next_nodes(&mut self, most: usize) -> Vec<Node<'a>> {
        let count = most.min(self.outline.branches.len() - self.made);
        let mut nodes = Vec::with_capacity(count);
        while nodes.len() < count {
            nodes.push(self.next_node());
        }
        nodes
    }

    fn next_node(&mut self) -> Node<'a> {
        let (facts, position) = (self.facts, self.made);
        self.made += 1;
        let (branch, members) = (&self.outline.branches[position], self.outline.members(position));
        let first = &facts.profile.paths[branch.path];
        let mut is_recursive = false;
        let (mut key, mut keys) = (first.key.as_ref().filter(|_| members.is_empty()), Vec::new());
        for entry in facts.among(members) {
            is_recursive |= entry.repeats_section();
            if let Some(number) = facts.key_numbers[entry.path_position] {
                keys.push((number, 0));
                key = key.filter(|&key| *key == Key::Other).or(entry.path.key.as_ref());
            }
        }
        let key_count = if keys.len() > 1 { runs(&mut keys).len() } else { key.is_some().into() };
        let (section, mark) =
            (&facts.names[first.section], if first.overflow { " (overflow)" } else { "" });
        let name = match key {
            None => section.clone() + mark,
            Some(key) if key_count == 1 => format!("{section} [{key}]{mark}"),
            Some(Key::Other) => format!("{section} [{}+ keys]{mark}", key_count - 1),
            Some(_) => format!("{section} [{key_count} keys]{mark}"),
        };

        let timing = self.outline.timing(facts, position);
        let above = self.sketches[branch.parent.unwrap_or(self.outline.branches.len())];
        let own = &mut self.sketches[position];
        own.depth = branch.parent.map_or(0, |_| above.depth + 1);
        own.elapsed_ns = nanoseconds(timing.elapsed_so_far());
        let parent_ns = branch.parent.map(|_| above.elapsed_ns);
        let part = |ns: f64, of: &Sketch| Some(divide(ns, of.inclusive_ns)?.min(1.0));
        let share_of_parent = match branch.measure {
            _ if parent_ns == Some(0) || timing.is_empty() => None,
            Measure::Guard if !first.overflow => part(own.inclusive_ns, &above),
            Measure::Recorded => parent_ns.map(|whole| share(timing.total, from_ns(whole))),
            _ => None,
        };
        let other = part(own.own_ns, own)
            .filter(|_| branch.has_guarded_children && own.elapsed_ns > 0)
            .map(|share| Portion { time: rounded(own.unexplained_ns), share });
        Node {
            name,
            section: first.section,
            path: branch.path,
            key: key.filter(|_| key_count == 1),
            key_count,
            measure: branch.measure,
            is_overflow: first.overflow,
            has_attached_children: own.has_attached_children,
            is_recursive,
            is_self_estimate: timing.is_estimate() || branch.has_estimated_children,
            depth: own.depth as usize,
            parent: branch.parent,
            children: Vec::new(),
            timing,
            share_of_parent,
            own_elapsed: rounded(own.own_ns),
            #[cfg(feature = "functions")]
            own_running: rounded(own.running_ns),
            other,
        }
    }
}
