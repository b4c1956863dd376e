//! The call tree.

use crate::{
    Part,
    analysis::{Analysis, Measure, Node},
    table::{Medium, Sheet, Table, Tag, figure::*},
};

const TREE_ROWS: usize = 32;
const PATH_ROWS: usize = 200;

pub(super) fn with_keys_summed<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    print(Part::Tree, analysis, sheet);
}

pub(super) fn with_every_key<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    print(Part::Paths, analysis, sheet);
}

/// JSON has the paths and their records instead, and the page takes its table from [`lend_pieces`].
#[inline(never)]
fn print<'a>(part: Part, analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    if sheet.is_print() {
        let tree = if part == Part::Tree { &analysis.tree } else { analysis.paths() };
        let table = start(part, sheet);
        add_nodes(table, &tree.nodes);
        add_others(table, 0, &tree.nodes);
    }
}

/// Lends the page's table of a tree in pieces, since it has every row. Each piece comes with the
/// nodes of its rows. The last piece holds the "other" rows, and is made in `last` and returned.
pub(crate) fn lend_pieces<'s, 'a>(
    part: Part,
    analysis: &Analysis,
    last: &'s mut Sheet<'a>,
    borrower: &mut dyn FnMut(&Table, &[Node]),
) -> &'s Table<'a> {
    let others = start(part, last);
    let mut lend = |first: usize, nodes: &[Node]| {
        let mut sheet = Sheet::of(analysis, Medium::Page);
        let piece = start(part, &mut sheet);
        add_nodes(piece, nodes);
        borrower(piece, nodes);
        others.tags |= piece.tags;
        add_others(others, first, nodes);
    };
    if part == Part::Tree {
        lend(0, &analysis.tree.nodes);
    } else if analysis.tree.nodes.iter().any(|node| node.key_count > 1) {
        analysis.lend_paths(true, &mut lend);
    }
    others
}

#[inline(never)]
fn start<'s, 'a>(part: Part, sheet: &'s mut Sheet<'a>) -> &'s mut Table<'a> {
    let is_page = sheet.is_page();
    let (title, rows) =
        if part == Part::Tree { ("Call tree", TREE_ROWS) } else { ("Paths", PATH_ROWS) };
    let table = sheet.table(&title, "", "path", rows);
    table.columns(&TOTALS).columns_if(is_page, &[&MARGIN]).columns(&[SELF_TIME, &OF_PARENT]);
    table.columns(&LATENCIES)
}

/// Each node's row is at the node's own position, so the "other" rows must come after them all.
#[inline(never)]
fn add_nodes<'a>(table: &mut Table<'a>, nodes: &'a [Node]) {
    for node in nodes {
        table
            .calls_of(&node.name, node.section, node.measure, &node.timing)
            .under(node.parent)
            .tag(Tag::SelfEstimated, node.is_self_estimate)
            .tag(Tag::Overflow, node.is_overflow)
            .tag(Tag::Recursive, node.is_recursive)
            .tag(Tag::Attached, node.has_attached_children)
            .real(&OF_PARENT, node.share_of_parent);
        if node.measure != Measure::Guard || node.timing.is_empty() {
            table.time(SELF_TIME, None);
        }
    }
}

/// `first` is the position of the first of the nodes.
#[inline(never)]
fn add_others(table: &mut Table, first: usize, nodes: &[Node]) {
    for (position, node) in (first..).zip(nodes) {
        if let Some(other) = node.other.filter(|other| !other.time.is_zero()) {
            table.row(&"(other)").under(Some(position)).tag(Tag::Other, true);
            table.tag(Tag::Sampled, node.is_self_estimate).real(&OF_PARENT, Some(other.share));
            table.time(if node.timing.waits() { &ELAPSED } else { TOTAL }, Some(other.time));
        }
    }
}
