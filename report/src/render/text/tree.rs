//! The call tree.

use super::{
    Report,
    cells::{distribution_columns, marked, total_columns},
    rows::{heaviest, weight},
    table::{Cell, Column, Table},
};
use crate::{
    Part,
    analysis::{Measure, Node, Tree},
    units,
};

const TREE_ROWS: usize = 32;
const PATH_ROWS: usize = 200;

/// A tree with the nodes that are printed.
struct Pruned<'t> {
    nodes: &'t [Node<'t>],
    is_shown: Vec<bool>,
}

impl<'t> Pruned<'t> {
    /// A node weighs as much as the heaviest one under it, so none is shown without its parent.
    fn new(tree: &'t Tree<'t>, limit: usize) -> Self {
        let mut weights: Vec<_> = tree.nodes.iter().map(|node| weight(&node.timing)).collect();
        for (position, node) in tree.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                weights[parent] = weights[parent].max(weights[position]);
            }
        }
        let mut is_shown = vec![false; weights.len()];
        for position in heaviest(0..weights.len(), limit, |&position| weights[position]) {
            is_shown[position] = true;
        }
        Self { nodes: &tree.nodes, is_shown }
    }
}

impl Report<'_> {
    pub(super) fn tree(&mut self) {
        self.print_tree("Call tree", &self.analysis.tree, TREE_ROWS, Part::Tree);
    }

    pub(super) fn paths(&mut self) {
        self.print_tree("Paths", self.analysis.paths(), PATH_ROWS, Part::Paths);
    }

    fn print_tree(&mut self, title: &str, tree: &Tree, usual_rows: usize, part: Part) {
        let limit = self.limit_of(tree.nodes.len(), usual_rows);
        let totals = total_columns(tree.nodes.iter().map(|node| &node.timing));
        let shares = [Column::figure("self").spare(1), Column::figure("share")];
        let mut table =
            Table::new(title, totals.into_iter().chain(shares).chain(distribution_columns()));
        self.add_level(&mut table, &Pruned::new(tree, limit), &tree.roots, None, "");
        table.print(self.page);
        self.left_out(tree.nodes.len().saturating_sub(limit), "row", part);
    }

    /// Adds some siblings, those under them, and the rows that make their parent add up.
    fn add_level(
        &self,
        table: &mut Table,
        tree: &Pruned,
        siblings: &[usize],
        parent: Option<&Node>,
        guide: &str,
    ) {
        let (mut shown, hidden): (Vec<usize>, Vec<_>) =
            siblings.iter().partition(|&&at| tree.is_shown[at]);
        self.sort(&mut shown, |&at| &tree.nodes[at]);
        let other = parent.and_then(|parent| parent.other).filter(|other| !other.time.is_zero());
        let mut rows_left =
            shown.len() + usize::from(!hidden.is_empty()) + usize::from(other.is_some());
        let mut next_guides = || {
            rows_left -= 1;
            let (own, below) = if rows_left == 0 { ("└ ", "  ") } else { ("├ ", "│ ") };
            [own, below]
                .map(|end| if parent.is_some() { format!("{guide}{end}") } else { String::new() })
        };
        for node in shown.into_iter().map(|at| &tree.nodes[at]) {
            let [own, below] = next_guides();
            let name = Cell::from(marked(&node.name, node.measure)).after(&own);
            table.row(name, self.node_cells(node));
            if node.children.iter().any(|&child| tree.is_shown[child]) {
                self.add_level(table, tree, &node.children, Some(node), &below);
            }
        }
        let mut add_remainder = |name: String, time: Cell, share: Cell| {
            let [own, _] = next_guides();
            let blank = Cell::default;
            table.aside(
                Cell::from(name).after(&own),
                [blank(), time, blank(), blank(), blank(), share],
            );
        };
        if !hidden.is_empty() {
            let portion = Tree::portion_of(hidden.iter().map(|&at| &tree.nodes[at]));
            let share = (portion.share > 0.0).then(|| self.share(portion.share));
            let name = format!("… {} more", units::count(hidden.len() as u64));
            add_remainder(name, self.time_if_any(portion.time), share.into());
        }
        if let Some((parent, other)) = parent.zip(other) {
            let time = self.estimate(other.time, parent.is_self_estimate);
            add_remainder("(other)".to_owned(), time, self.share(other.share));
        }
    }

    fn node_cells(&self, node: &Node) -> impl Iterator<Item = Cell> {
        let timing = &node.timing;
        let has_self = node.measure == Measure::Guard && !timing.is_empty();
        let own = has_self.then(|| self.estimate(timing.exclusive, node.is_self_estimate));
        let shares = [own.into(), node.share_of_parent.map(|share| self.share(share)).into()];
        self.totals(timing).into_iter().chain(shares).chain(self.distribution(timing))
    }
}
