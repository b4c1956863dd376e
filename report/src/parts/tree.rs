//! The call tree.

use crate::{
    analysis::{Analysis, Measure, Tree},
    table::{Sheet, Table, Tag, figure::*},
};

const TREE_ROWS: usize = 32;
const PATH_ROWS: usize = 200;

pub(super) fn with_keys_summed<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    // JSON has the paths and their records instead.
    if !sheet.is_json() {
        let is_page = sheet.is_page();
        fill(sheet.table(&"Call tree", "", "path", TREE_ROWS), &analysis.tree, is_page);
    }
}

pub(super) fn with_every_key<'a>(analysis: &'a Analysis, sheet: &mut Sheet<'a>) {
    let is_page = sheet.is_page();
    if sheet.is_print() || is_page && analysis.tree.nodes.iter().any(|node| node.key_count > 1) {
        fill(sheet.table(&"Paths", "", "path", PATH_ROWS), analysis.paths(), is_page);
    }
}

/// Each node's row is at the node's own position, and the "other" rows come after them all.
#[inline(never)]
fn fill<'a>(table: &mut Table<'a>, tree: &'a Tree, is_page: bool) {
    table.columns(&TOTALS).columns_if(is_page, &[&MARGIN]).columns(&[SELF_TIME, &OF_PARENT]);
    table.columns(&LATENCIES);
    for node in &tree.nodes {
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
    for (position, node) in tree.nodes.iter().enumerate() {
        if let Some(other) = node.other.filter(|other| !other.time.is_zero()) {
            table.row(&"(other)").under(Some(position)).tag(Tag::Other, true);
            table.tag(Tag::Sampled, node.is_self_estimate).real(&OF_PARENT, Some(other.share));
            table.time(if node.timing.waits() { &ELAPSED } else { TOTAL }, Some(other.time));
        }
    }
}
