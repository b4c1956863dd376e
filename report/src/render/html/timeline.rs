//! The events of a trace, in rows under each thread and device, and the steps that it may hold.

use super::Safe;
use crate::{
    Part, Profile,
    analysis::{Analysis, SlowStep},
    json::Json,
    model::{Lane, Steps, Trace, TraceEvent},
    order::OrderedMap,
    render::trace::{Tasks, in_order, lane_name, share_lane},
    units::{counted, text},
};

/// The most events that a lane shows at one instant.
const MOST_ROWS: usize = 64;

/// Events that do not overlap, in order.
#[derive(Default)]
struct Track {
    /// Each event's distance from the end of the one before, or from the start of the program.
    gaps: Vec<u64>,
    durations: Vec<u64>,
    /// Each call's position among the paths that the timeline has, or each step's number.
    ids: Vec<u64>,
    end_ns: u64,
}

/// Writes what the page needs to find one of the slowest steps in a trace, or to draw it without one.
pub(super) fn step(row: &SlowStep, json: &mut Json) {
    json.block("step").words("name", &row.name()).field("number", &row.step.number);
    json.field("waits", &row.paths.iter().any(|path| path.phase.waiting_ns > 0));
    json.field("start", &row.step.start_ns).field("duration", &row.step.duration_ns).end();
}

pub(super) fn write(profile: &Profile, analysis: &Analysis, trace: &Trace, json: &mut Json) {
    if trace.events.is_empty() {
        return;
    }
    let (mut paths, mut too_deep) = (OrderedMap::<usize, ()>::default(), 0);
    let [mut first_start_ns, mut first_end_ns, mut last_end_ns] = [u64::MAX, u64::MAX, 0];
    let numbers = StepNumbers::new(profile, &analysis.profile.steps, trace);
    json.block("timeline").key("lanes").array();
    for events in in_order(trace).chunk_by(share_lane) {
        let mut tracks = Vec::new();
        for (position, event) in events.iter().enumerate() {
            let Some(track) = free_track(&mut tracks, event.start_ns) else {
                too_deep += 1;
                continue;
            };
            track.gaps.push(event.start_ns - track.end_ns);
            track.durations.push(event.duration_ns);
            track.end_ns = event.start_ns.saturating_add(event.duration_ns);
            track.ids.push(match event.path {
                Some(path) => paths.position(path) as u64,
                None => numbers.of(event, position),
            });
            first_start_ns = first_start_ns.min(event.start_ns);
            first_end_ns = first_end_ns.min(track.end_ns);
            last_end_ns = last_end_ns.max(track.end_ns);
        }
        lane(profile, analysis, events[0], &tracks, json);
    }

    // The paths above those that ran are added meanwhile, so that a link can follow the whole trail.
    json.end().key("kinds").array();
    let mut next = 0;
    while let Some(&(path, ())) = paths.items().get(next) {
        let path = &profile.paths[path];
        json.array().item(&Safe(&profile.sections[path.section].label)).item(&path.section);
        json.key_suffix(path.key.as_ref()).item(&path.parent.map(|up| paths.position(up))).end();
        next += 1;
    }
    json.end().field("start", &first_start_ns).field("end", &last_end_ns);
    // Events enter the ring as they end, so none that started after its first one ended was lost.
    json.field("wholeFrom", &if trace.overwritten > 0 { first_end_ns } else { 0 });

    let events = counted(trace.events.len() as u64, "event");
    let mut note = match trace.overwritten {
        0 => text(&events),
        earlier => format!("The last {events}; {} overwritten", counted(earlier, "earlier one")),
    };
    if too_deep > 0 {
        append!(note, "; {} below row {MOST_ROWS} left out", counted(too_deep, "event"));
    }
    if trace.events.iter().any(|event| event.task.is_some()) {
        append!(note, ". A future shows only its polls, and not its waiting between them");
    }
    json.field("note", &note).end();
}

/// Writes the lane that `first` is in.
fn lane(
    profile: &Profile,
    analysis: &Analysis,
    first: &TraceEvent,
    tracks: &[Track],
    json: &mut Json,
) {
    json.object().words("name", &lane_name(profile, first));
    match first.lane {
        Lane::Thread(thread) => json.thread("thing", analysis, thread),
        Lane::Device(at) => _ = json.named("thing", Part::Devices, &profile.devices[at].name),
    }
    json.key("tracks").array();
    for Track { gaps, durations, ids, .. } in tracks {
        json.object().field("gaps", gaps).field("durations", durations);
        json.field(if first.path.is_some() { "kinds" } else { "numbers" }, ids).end();
    }
    json.end().end();
}

fn free_track(tracks: &mut Vec<Track>, start_ns: u64) -> Option<&mut Track> {
    let free = tracks.iter().position(|track| track.end_ns <= start_ns).unwrap_or(tracks.len());
    if free == tracks.len() && free < MOST_ROWS {
        tracks.push(Track::default());
    }
    tracks.get_mut(free)
}

/// An event does not carry its step's number. The slowest steps have theirs, and steps that take
/// turns on one thread can be counted back from the last.
struct StepNumbers<'a> {
    profile: &'a Profile,
    tasks: Tasks<'a>,
    /// The number of the trace's first step, if its steps can be counted.
    first: Option<u64>,
}

impl<'a> StepNumbers<'a> {
    fn new(profile: &'a Profile, steps: &Steps, trace: &'a Trace) -> Self {
        let mut numbers = Self { profile, tasks: Tasks::new(trace), first: None };
        let events = || trace.events.iter().filter(|event| event.path.is_none());
        let after_last =
            steps.history.spans.last().map(|span| span.first.saturating_add(span.count));
        let first = after_last.and_then(|after| after.checked_sub(events().count() as u64));
        let (mut end_ns, lane) = (0, events().next().map(|event| event.lane));
        let take_turns = events().zip(first.unwrap_or(0)..).all(|(event, counted)| {
            let follows =
                Some(event.lane) == lane && event.task.is_none() && event.start_ns >= end_ns;
            end_ns = event.start_ns.saturating_add(event.duration_ns);
            follows && [0, counted].contains(&numbers.of(event, 0))
        });
        numbers.first = first.filter(|_| take_turns);
        numbers
    }

    /// Returns the number of the step at a position in its lane, or zero if that is not known.
    #[inline(never)]
    fn of(&self, event: &TraceEvent, position: usize) -> u64 {
        match self.first {
            Some(first) => first + position as u64,
            None => self.tasks.slow_step(self.profile, event).map_or(0, |step| step.number),
        }
    }
}
