//! The Chrome trace event format, which Perfetto reads.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::json;

use crate::Profile;
use crate::model::{Lane, Trace, TraceEvent};

/// The most tracks that overlapping events on one lane are spread over.
const MAX_TRACKS: usize = 64;

#[derive(Serialize)]
struct Slice<'a> {
    ph: &'static str,
    pid: u64,
    tid: usize,
    name: &'a str,
    cat: &'a str,
    ts: f64,
    dur: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Arguments>,
}

#[derive(Serialize)]
struct Arguments {
    key: String,
}

pub(crate) fn render(profile: &Profile, trace: &Trace) -> String {
    // Ranks get their own process, so that their traces can be opened together.
    let pid = profile.run.rank.map_or(1, |rank| rank.saturating_add(1));
    let process = match profile.run.rank {
        Some(rank) => format!("{} rank {rank}", profile.run.program),
        None => profile.run.program.clone(),
    };
    let naming = |what: &str, tid: usize, name: &str| json!({ "ph": "M", "pid": pid, "tid": tid, "name": what, "args": { "name": name } });
    let mut out = format!("{{\"traceEvents\":[\n{}", naming("process_name", 0, &process));

    let mut first_tid = 1;
    for events in by_lane(trace) {
        let mut tracks = Tracks::default();
        for event in &events {
            let slice = slice(profile, event, pid, first_tid + tracks.place(event));
            out.push_str(",\n");
            out.push_str(&crate::json::compact(&slice));
        }
        let name = lane_name(profile, events[0]);
        for track in 0..tracks.open_ends.len() {
            let name = if track == 0 { name.clone() } else { format!("{name} (overlap {track})") };
            out.push_str(&format!(",\n{}", naming("thread_name", first_tid + track, &name)));
        }
        first_tid += tracks.open_ends.len();
    }
    let facts = json!({ "overwritten_events": trace.overwritten, "metadata": profile.metadata });
    out + &format!("\n],\"displayTimeUnit\":\"ns\",\"otherData\":{facts}}}\n")
}

fn slice<'a>(profile: &'a Profile, event: &TraceEvent, pid: u64, tid: usize) -> Slice<'a> {
    let path = event.path.map(|path| &profile.paths[path]);
    let section = path.map(|path| &profile.sections[path.section]);
    Slice {
        ph: "X",
        pid,
        tid,
        name: section.map_or("step", |section| &section.label),
        cat: section.map_or("step", |section| section.category.as_ref().unwrap_or(&section.set)),
        ts: event.start_ns as f64 / 1e3,
        dur: event.duration_ns as f64 / 1e3,
        args: path.and_then(|path| path.key.as_ref()).map(|key| Arguments { key: key.to_string() }),
    }
}

/// The events of each lane in order of their starts, a parent before its children. Steps need not
/// nest with sections, so they get a lane of their own, above their thread's.
pub(super) fn by_lane(trace: &Trace) -> Vec<Vec<&TraceEvent>> {
    let lane = |event: &TraceEvent| (event.lane, event.path.is_some());
    let mut events: Vec<_> = trace.events.iter().rev().collect();
    events.sort_by_key(|event| (lane(event), event.start_ns, Reverse(event.duration_ns)));
    events.chunk_by(|a, b| lane(a) == lane(b)).map(<[_]>::to_vec).collect()
}

pub(super) fn lane_name(profile: &Profile, event: &TraceEvent) -> String {
    let name = match event.lane {
        Lane::Thread(thread) => &profile.threads[thread].name,
        Lane::Device(device) => &profile.devices[device].name,
    };
    if event.path.is_some() { name.clone() } else { format!("{name}: steps") }
}

/// Viewers drop a slice that overlaps another without nesting in it, as device intervals and guards
/// dropped out of order do. Such a slice moves to a further track.
#[derive(Default)]
struct Tracks {
    /// For each track, the ends of the slices that are open, outermost first.
    open_ends: Vec<Vec<u64>>,
}

impl Tracks {
    /// Events must come in order of their starts, the longer first.
    fn place(&mut self, event: &TraceEvent) -> usize {
        let end_ns = event.start_ns.saturating_add(event.duration_ns);
        let fitting = self.open_ends.iter_mut().position(|ends| {
            while ends.last().is_some_and(|&open_end| open_end <= event.start_ns) {
                ends.pop();
            }
            ends.last().is_none_or(|&open_end| end_ns <= open_end)
        });
        if fitting.is_none() && self.open_ends.len() < MAX_TRACKS {
            self.open_ends.push(Vec::new());
        }
        let track = fitting.unwrap_or(self.open_ends.len() - 1);
        self.open_ends[track].push(end_ns);
        track
    }
}
