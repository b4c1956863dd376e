//! The events of a trace, in rows under each thread and device.

use std::collections::HashMap;

use serde::Serialize;

use super::{block::Block, values::Text};
use crate::{
    Profile,
    model::Trace,
    render::trace::{by_lane, lane_name},
    units::counted,
};

/// The most events that a lane shows at one instant.
const MOST_ROWS: usize = 64;

#[derive(Serialize)]
pub(super) struct Timeline {
    note: String,
    /// The name and section of each kind of event. Steps have no section.
    kinds: Vec<(Text, Option<usize>)>,
    lanes: Vec<(Text, Vec<Row>)>,
}

/// Events that do not overlap, in order.
#[derive(Default, Serialize)]
struct Row {
    /// From the end of the event before, or from the start of the timeline.
    gaps: Vec<u64>,
    durations: Vec<u64>,
    kinds: Vec<usize>,
    #[serde(skip)]
    end_ns: u64,
}

pub(super) fn block(profile: &Profile, trace: &Trace) -> Option<Block> {
    let origin_ns = trace.events.iter().map(|event| event.start_ns).min()?;
    let (mut kinds, mut known) = (Vec::new(), HashMap::new());
    let (mut lanes, mut too_deep) = (Vec::new(), 0);
    for events in by_lane(trace) {
        let mut rows = Vec::new();
        for event in &events {
            let start_ns = event.start_ns - origin_ns;
            let Some(row) = free_row(&mut rows, start_ns) else {
                too_deep += 1;
                continue;
            };
            row.gaps.push(start_ns - row.end_ns);
            row.durations.push(event.duration_ns);
            row.end_ns = start_ns.saturating_add(event.duration_ns);
            row.kinds.push(*known.entry(event.path).or_insert_with(|| {
                kinds.push(kind(profile, event.path));
                kinds.len() - 1
            }));
        }
        lanes.push((lane_name(profile, events[0]).into(), rows));
    }

    let mut note = counted(trace.events.len() as u64, "event");
    if trace.overwritten > 0 {
        note =
            format!("the last {note}; {} overwritten", counted(trace.overwritten, "earlier one"));
    }
    if too_deep > 0 {
        note += &format!("; {} below row {MOST_ROWS} left out", counted(too_deep, "event"));
    }
    Some(Block::Timeline(Timeline { note, kinds, lanes }))
}

fn free_row(rows: &mut Vec<Row>, start_ns: u64) -> Option<&mut Row> {
    let free = rows.iter().position(|row| row.end_ns <= start_ns).unwrap_or(rows.len());
    if free == rows.len() && free < MOST_ROWS {
        rows.push(Row::default());
    }
    rows.get_mut(free)
}

fn kind(profile: &Profile, path: Option<usize>) -> (Text, Option<usize>) {
    let Some(path) = path.map(|path| &profile.paths[path]) else { return ("step".into(), None) };
    let label = &profile.sections[path.section].label;
    let name = path.key.as_ref().map_or(label.clone(), |key| format!("{label} [{key}]"));
    (name.into(), Some(path.section))
}
