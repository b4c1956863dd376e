//! Which sections ran inside which, in any of the runs that are compared.

use std::collections::BTreeSet;

/// The call tree of all runs, indexed by section.
pub(super) struct CallGraph {
    /// Each node's parent and section.
    nodes: Vec<(Option<usize>, usize)>,
    children: Vec<Vec<usize>>,
    nodes_of_section: Vec<Vec<usize>>,
}

impl CallGraph {
    /// `nodes` gives each one's parent, which precedes it, and its section, which is under `sections`.
    pub fn new(nodes: Vec<(Option<usize>, usize)>, sections: usize) -> Self {
        let mut children = vec![Vec::new(); nodes.len()];
        let mut nodes_of_section = vec![Vec::new(); sections];
        for (node, &(parent, section)) in nodes.iter().enumerate() {
            parent.into_iter().for_each(|parent| children[parent].push(node));
            nodes_of_section[section].push(node);
        }
        Self { nodes, children, nodes_of_section }
    }

    /// The sections that ever called this one. `None` stands for no section.
    pub fn callers(&self, section: usize) -> BTreeSet<Option<usize>> {
        let parents = self.nodes_of_section[section].iter().map(|&node| self.nodes[node].0);
        parents.map(|parent| parent.map(|parent| self.nodes[parent].1)).collect()
    }

    /// A section, and all those that ever ran inside it, ascending.
    pub fn sections_under(&self, section: usize) -> Vec<usize> {
        let (mut pending, mut sections) = (self.nodes_of_section[section].clone(), vec![section]);
        while let Some(node) = pending.pop() {
            // The section's own nodes are skipped, since `pending` began with all of them.
            for &child in self.children[node].iter().filter(|&&at| self.nodes[at].1 != section) {
                sections.push(self.nodes[child].1);
                pending.push(child);
            }
        }
        sections.sort_unstable();
        sections.dedup();
        sections
    }
}
