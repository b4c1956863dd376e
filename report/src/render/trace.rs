//! The Chrome trace event format, which Perfetto reads.

use std::{cmp::Reverse, num::NonZeroU64};

use crate::{
    Profile,
    json::{Json, Shown},
    model::{Lane, Step, Trace, TraceEvent},
    order::{OrderedMap, sort_by_key},
};

/// The most tracks that overlapping events on one lane are spread over.
const MAX_TRACKS: usize = 64;

pub(super) fn render(profile: &Profile, trace: &Trace) -> String {
    // Ranks get their own process, so that their traces can be opened together.
    let (run, mut json) = (&profile.run, Json::default());
    let pid = run.rank.map_or(1, |rank| rank.saturating_add(1));
    json.object().key("traceEvents").array();
    let rank = run.rank.map(|rank| format!(" rank {rank}")).unwrap_or_default();
    name(&mut json, pid, 0, format_args!("{}{rank}", run.program));

    let (tasks, mut first_tid) = (Tasks::new(trace), 1);
    for events in in_order(trace).chunk_by(share_lane) {
        let (mut tracks, mut earliest_ns) = (Tracks::default(), 0);
        for event in events {
            // A flow event binds to the innermost slice at its time. So a slice that starts
            // together with a poll is moved a nanosecond later.
            let start_ns = event.start_ns.max(earliest_ns);
            let duration_ns = event.duration_ns.saturating_sub(start_ns - event.start_ns);
            let tid = first_tid + tracks.place(event);
            let path = event.path.map(|path| &profile.paths[path]);
            let section = path.map(|path| &profile.sections[path.section]);
            start_event(&mut json, "X", pid, tid, section.map_or("step", |of| &of.label));
            json.field(
                "cat",
                &section.map_or("step", |of| of.category.as_ref().unwrap_or(&of.set)),
            );
            json.key("ts").thousandths(start_ns).key("dur").thousandths(duration_ns);
            if let Some(key) = path.and_then(|path| path.key.as_ref()) {
                json.key("args").object().field("key", &Shown(key)).end();
            }
            if let Some(step) = tasks.slow_step(profile, event) {
                json.key("args").object().field("slow_step", &step.number);
                step.label.iter().for_each(|label| _ = json.field("label", label));
                json.end();
            }
            json.end();
            if let Some((task, phase)) = tasks.place_in_flow(event) {
                // The events of one flow share a name, a category and an id. An id is global, so
                // those of ranks that are opened together must differ.
                start_event(&mut json, phase, pid, tid, "poll");
                json.field("cat", &"task")
                    .field("id", &Shown(&format_args!("{pid:#x}{task:012x}")));
                // Without `bp`, the flow's last event would bind to the next slice and not to its
                // own.
                json.field("bp", &"e").key("ts").thousandths(start_ns).end();
                earliest_ns = start_ns.saturating_add(1);
            }
        }
        let lane = lane_name(profile, events[0]);
        name(&mut json, pid, first_tid, format_args!("{lane}"));
        for track in 1..tracks.open_ends.len() {
            name(&mut json, pid, first_tid + track, format_args!("{lane} (overlap {track})"));
        }
        first_tid += tracks.open_ends.len();
    }
    json.end().field("displayTimeUnit", &"ns").key("otherData").object();
    json.field("overwritten_events", &trace.overwritten).field("metadata", &profile.metadata);
    json.end().end();
    json.finish()
}

#[inline(never)]
fn start_event(json: &mut Json, phase: &str, pid: u64, tid: usize, name: &str) {
    json.new_line().object().field("ph", &phase).field("pid", &pid).field("tid", &tid);
    json.field("name", &name);
}

/// Names a thread, or with a `tid` of zero, the process.
#[inline(never)]
fn name(json: &mut Json, pid: u64, tid: usize, name: std::fmt::Arguments) {
    start_event(json, "M", pid, tid, if tid == 0 { "process_name" } else { "thread_name" });
    json.key("args").object().field("name", &Shown(&name)).end().end();
}

/// Steps need not nest with sections, so they get a lane of their own, above their thread's.
pub(super) fn share_lane(one: &&TraceEvent, other: &&TraceEvent) -> bool {
    (one.lane, one.path.is_some()) == (other.lane, other.path.is_some())
}

/// The events lane by lane, in order of their starts, a parent before its children.
#[inline(never)]
pub(super) fn in_order(trace: &Trace) -> Vec<&TraceEvent> {
    let mut events: Vec<_> = trace.events.iter().rev().collect();
    sort_by_key(&mut events, |of| {
        (of.lane, of.path.is_some(), of.start_ns, Reverse(of.duration_ns))
    });
    events
}

#[inline(never)]
pub(super) fn lane_name(profile: &Profile, event: &TraceEvent) -> String {
    let name = match event.lane {
        Lane::Thread(thread) => &profile.threads[thread].name,
        Lane::Device(device) => &profile.devices[device].name,
    };
    format!("{name}{}", if event.path.is_some() { "" } else { ": steps" })
}

/// The first and the last poll of each future, among those that the ring still holds.
pub(super) struct Tasks<'t>(OrderedMap<NonZeroU64, [&'t TraceEvent; 2]>);

impl<'t> Tasks<'t> {
    pub fn new(trace: &'t Trace) -> Self {
        let mut tasks = OrderedMap::<_, [&TraceEvent; 2]>::default();
        for event in &trace.events {
            let Some(task) = event.task else { continue };
            let position = tasks.position_with(task, |_| [event; 2]);
            let [first, last] = tasks.value_mut(position);
            *first = if event.start_ns < first.start_ns { event } else { first };
            *last = if event.start_ns >= last.start_ns { event } else { last };
        }
        Self(tasks)
    }

    /// The step that an event is, or is a poll of, if that is among the slowest.
    pub fn slow_step<'p>(&self, profile: &'p Profile, event: &TraceEvent) -> Option<&'p Step> {
        let polls = event.task.and_then(|task| self.0.get(&task));
        let [first, last] = polls.copied().unwrap_or([event; 2]);
        let length_ns = (last.start_ns - first.start_ns).saturating_add(last.duration_ns);
        // The two lengths were rounded separately, so they need only be close.
        profile.steps.kept().filter(|_| event.path.is_none()).find(|step| {
            step.start_ns == first.start_ns
                && step.duration_ns.abs_diff(length_ns) <= length_ns / 100
        })
    }

    /// A poll's future, and the format's letter for whether the poll starts, continues or finishes
    /// the flow.
    fn place_in_flow(&self, event: &TraceEvent) -> Option<(NonZeroU64, &'static str)> {
        let task = event.task?;
        match self.0.get(&task)?.map(|poll| std::ptr::eq(poll, event)) {
            [true, true] => None,
            [true, false] => Some((task, "s")),
            [false, false] => Some((task, "t")),
            [false, true] => Some((task, "f")),
        }
    }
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
