//! The call tree with its flame graphs, and the flat table of sections.

use serde::Serialize;

use super::{
    block::Block,
    table::{Label, Rows, Tag, positive},
    values::{ByRow, Unit, Value},
};
use crate::analysis::{Analysis, Measure, Node, Portion, Timing, Tree};

/// What each row of a tree adds to the width of its own box and of those above it.
#[derive(Serialize)]
pub(super) struct Flame {
    title: &'static str,
    unit: Unit,
    /// The mark of the rows that it is about. The others only show where those ran.
    tag: Option<Tag>,
    weights: ByRow<Value>,
}

enum Row<'t> {
    Node(&'t Node<'t>),
    /// With the position of its parent, and its time as a total.
    Other(usize, Portion, Box<Timing>),
}

impl Row<'_> {
    fn node(&self) -> Option<&Node<'_>> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    fn timing(&self) -> &Timing {
        match self {
            Self::Node(node) => &node.timing,
            Self::Other(_, _, timing) => timing,
        }
    }

    fn label(&self) -> Label {
        match self {
            Self::Node(node) => {
                let plain = node.name.strip_suffix(" (overflow)").filter(|_| node.is_overflow);
                Label::new(plain.unwrap_or(&node.name))
                    .of(node.section)
                    .under(node.parent)
                    .measured(node.measure)
                    .timed(&node.timing)
                    .tag(Tag::Overflow, node.is_overflow)
                    .tag(Tag::Recursive, node.is_recursive)
                    .tag(Tag::Attached, node.has_attached_children)
            }
            Self::Other(parent, ..) => Label::other().under(*parent),
        }
    }
}

pub(super) fn call_tree(analysis: &Analysis) -> Vec<Block> {
    let summed = &analysis.tree;
    let has_keys = summed.nodes.iter().any(|node| node.key_count > 1);
    let every_key = if has_keys { tree_block(analysis.paths()) } else { Vec::new() };
    Block::choice([("Keys summed", tree_block(summed)), ("Every key", every_key)])
}

fn tree_block(tree: &Tree) -> Vec<Block> {
    if tree.nodes.is_empty() {
        return Vec::new();
    }
    let others = tree.nodes.iter().enumerate().filter_map(|(parent, node)| {
        let other = node.other.filter(|other| !other.time.is_zero())?;
        let estimated_calls = node.is_self_estimate.into();
        let timing = Timing { total: other.time, estimated_calls, ..Timing::default() };
        Some(Row::Other(parent, other, Box::new(timing)))
    });
    let rows: Vec<_> = tree.nodes.iter().map(Row::Node).chain(others).collect();
    let has_self = |node: &&Node| node.measure == Measure::Guard && !node.timing.is_empty();
    let table = Rows::new("path", &rows, Row::label)
        .totals(Row::timing)
        .estimated(
            "self",
            |row| row.node().filter(has_self).map(|node| node.timing.exclusive),
            |row| row.node().is_some_and(|node| node.is_self_estimate),
        )
        .bars("of parent", |row| match row {
            Row::Node(node) => node.share_of_parent,
            Row::Other(_, other, _) => Some(other.share),
        })
        .latencies(Row::timing);
    vec![Block::CallTree { table: table.finish(), flames: flames(tree) }]
}

/// A graph for each measure, since their times never add up. Without any time, one of calls.
fn flames(tree: &Tree) -> Vec<Flame> {
    let kinds = [
        ("Host time", Measure::Guard, None),
        ("External time", Measure::Recorded, Some(Tag::Ext)),
        ("Device time", Measure::Device, Some(Tag::Dev)),
    ];
    let timed = kinds.into_iter().map(|(title, measure, tag)| {
        let weight = |node: &Node| {
            let time = node.timing.exclusive;
            (node.measure == measure && !time.is_zero()).then(|| time.into())
        };
        Flame { title, unit: Unit::Time, tag, weights: tree.nodes.iter().map(weight).collect() }
    });
    let mut flames: Vec<_> = timed.filter(|flame| !flame.weights.is_empty()).collect();
    if flames.iter().all(|flame| flame.tag.is_some()) {
        let calls = |node: &Node| positive(node.timing.calls).map(Value::from);
        let weights: ByRow<_> = tree.nodes.iter().map(calls).collect();
        if !weights.is_empty() {
            flames.push(Flame { title: "Calls", unit: Unit::Count, tag: None, weights });
        }
    }
    flames
}

pub(super) fn hotspots(analysis: &Analysis) -> Vec<Block> {
    let hotspots = Rows::new("section", &analysis.hotspots, |row| {
        Label::new(&row.name).of(row.section).measured(row.measure).timed(&row.timing)
    })
    .totals(|row| &row.timing)
    .estimated(
        "self",
        |row| (row.measure == Measure::Guard).then_some(row.timing.exclusive),
        |row| row.is_self_estimate,
    )
    .bars("share", |row| Some(row.share))
    .estimated("a step", |row| row.per_step, |row| row.timing.is_estimate())
    .latencies(|row| &row.timing)
    .distributions(|row| &row.timing);

    let categories = Rows::new("category", &analysis.categories, |row| {
        Label::new(row.name.unwrap_or("(none)")).measured(row.measure)
    })
    .column("calls", Unit::Count, |row| Some(row.calls))
    .column("self", Unit::Time, |row| Some(row.time))
    .bars("share", |row| Some(row.share))
    .column("largest section", Unit::Text, |row| Some(analysis.sections[row.largest].name.clone()));

    Block::choice([
        ("By section", Vec::from_iter(hotspots.block())),
        ("By category", Vec::from_iter(categories.block())),
    ])
}
