//! A call tree: its table, and the flame graphs above it.

use std::time::Duration;

use super::{
    by_row::{self, ByRow},
    table::{TableWriter, script_name},
};
use crate::{
    Part,
    analysis::{Analysis, Measure, Node},
    json::Json,
    parts::tree::lend_pieces,
    table::{Medium, Sheet},
    units::{Unit, nanoseconds},
};

/// One flame graph of a tree.
struct Flame {
    title: &'static str,
    /// The heading of the column that holds the widths of its boxes.
    heading: &'static str,
    /// What links call it.
    tag: &'static str,
    unit: Unit,
    /// What a node adds to the width of its own box and of those above it.
    weight: fn(&Node) -> u64,
}

/// Returns the time of a node that was measured in one way, and zero for any other.
#[inline(never)]
fn if_measured(node: &Node, measure: Measure, time: Duration) -> u64 {
    if node.measure == measure { nanoseconds(time) } else { 0 }
}

/// Without a clock the first two are empty, and calls are all that there is to draw. The last one
/// is left out otherwise.
static FLAMES: [Flame; 5] = [
    Flame {
        title: "Elapsed time",
        heading: "attributed",
        tag: "elapsed",
        unit: Unit::Time,
        weight: |node| if_measured(node, Measure::Guard, node.own_elapsed),
    },
    Flame {
        title: "CPU time",
        heading: "total CPU",
        tag: "cpu",
        unit: Unit::Time,
        weight: |node| if_measured(node, Measure::Guard, node.timing.self_cpu.unwrap_or_default()),
    },
    Flame {
        title: "External time",
        heading: "total external",
        tag: "ext",
        unit: Unit::Time,
        weight: |node| if_measured(node, Measure::Recorded, node.timing.exclusive),
    },
    Flame {
        title: "Device time",
        heading: "total on device",
        tag: "dev",
        unit: Unit::Time,
        weight: |node| if_measured(node, Measure::Device, node.timing.exclusive),
    },
    Flame {
        title: "Calls",
        heading: "total calls",
        tag: "calls",
        unit: Unit::Count,
        weight: |node| node.timing.calls,
    },
];

pub(super) fn write(part: Part, analysis: &Analysis, json: &mut Json) {
    let (mut writer, mut weights) = (TableWriter::default(), Vec::new());
    by_row::grow(&mut weights, FLAMES.len());
    let mut sheet = Sheet::of(analysis, Medium::Page);
    let last = lend_pieces(part, analysis, &mut sheet, &mut |piece, nodes| {
        for (row, node) in (writer.rows..).zip(nodes) {
            for (flame, weights) in FLAMES.iter().zip(&mut weights) {
                weights.number(row, Some((flame.weight)(node)).filter(|&weight| weight > 0));
            }
        }
        writer.add(piece);
    });
    writer.add(last);
    if !writer.is_blank() {
        writer.finish(last, json.block("callTree").key("table"));
        flames(&mut weights, json);
        json.end();
    }
}

#[inline(never)]
fn flames(weights: &mut [ByRow], json: &mut Json) {
    let has_clock = !weights[0].is_empty() || !weights[1].is_empty();
    let count = weights.len() - usize::from(has_clock);
    json.key("flames").array();
    for (flame, weights) in FLAMES.iter().zip(&mut weights[..count]) {
        flame.write(weights, json);
    }
    json.end();
}

impl Flame {
    #[inline(never)]
    fn write(&self, weights: &mut ByRow, json: &mut Json) {
        if !weights.is_empty() {
            json.object().field("title", &self.title).field("heading", &self.heading);
            json.field("tag", &self.tag).field("unit", &script_name(self.unit));
            weights.write("weights", json);
            json.end();
        }
    }
}
