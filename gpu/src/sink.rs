//! Hands a lane's readings to the recorder.

use std::ops::Range;
use std::time::Duration;

use phasetime::{Launch, Stopwatch, Timeline};

use crate::lane::{Purpose, Ticket};

/// When an interval ran, in nanoseconds on the device's clock, if the device could say.
pub struct Reading {
    pub ticket: Ticket,
    pub ran: Option<Range<u64>>,
}

/// When the host had some work ready to submit, and when the device started it.
pub struct Handover {
    pub at: Stopwatch,
    pub start_ns: u64,
}

pub struct Sink {
    name: String,
    method: &'static str,
    /// Opened by the first readings, among which are the probes of the timer's cost.
    timeline: Option<Timeline>,
    /// A launch from each untimed step that came before that.
    skipped: Vec<Launch>,
    /// The stretch of the latest interval, or none after a loss.
    stretch: Option<u64>,
    frontier_ns: u64,
}

impl Sink {
    pub fn new(name: String, method: &'static str) -> Self {
        Self { name, method, timeline: None, skipped: Vec::new(), stretch: None, frontier_ns: 0 }
    }

    fn timeline(&mut self, readings: &[Reading]) -> &mut Timeline {
        self.timeline.get_or_insert_with(|| {
            let mut timeline = Timeline::new(&self.name, self.method, timer_cost(readings));
            self.skipped.drain(..).for_each(|launch| timeline.skip_step(launch));
            timeline
        })
    }

    pub fn skip_step(&mut self, launch: Launch) {
        if self.timeline.is_none() && self.skipped.len() < 1_000 {
            self.skipped.push(launch);
        } else {
            self.timeline(&[]).skip_step(launch);
        }
    }

    pub fn record(&mut self, readings: Vec<Reading>, handovers: &[Handover]) {
        let timeline = self.timeline(&readings);
        handovers.iter().for_each(|handover| timeline.align(handover.at, handover.start_ns));
        // A failed reading has no time of its own, so it keeps its place behind the one before it.
        let mut start_ns = 0;
        let place = |reading: Reading| {
            start_ns = reading.ran.as_ref().map_or(start_ns, |ran| ran.start);
            (start_ns, reading)
        };
        let mut readings: Vec<_> = readings.into_iter().map(place).collect();
        readings.sort_by_key(|&(start_ns, _)| start_ns);

        let Some(timeline) = &mut self.timeline else { return };
        let (mut intervals, mut lost) = (Vec::with_capacity(readings.len()), 0);
        for (_, Reading { ticket, ran }) in readings {
            let (Purpose::Work(launch) | Purpose::Edge(launch)) = ticket.purpose else { continue };
            let Some(ran) = ran.filter(|ran| ran.start <= ran.end) else {
                lost += u64::from(ticket.is_work());
                self.stretch = None;
                continue;
            };
            let follows_untimed = self.stretch.replace(ticket.stretch) != Some(ticket.stretch);
            if follows_untimed && ran.start > self.frontier_ns {
                timeline.record(intervals.drain(..));
                timeline.skip_ahead();
            }
            self.frontier_ns = self.frontier_ns.max(ran.end);
            if ticket.is_work() {
                intervals.push((launch, ran));
            } else {
                timeline.record(intervals.drain(..));
                timeline.idle_until(launch, ran.start);
            }
        }
        timeline.record(intervals);
        timeline.lose(lost);
    }

    pub fn lose(&mut self, launches: u64) {
        if launches > 0 {
            self.timeline(&[]).lose(launches);
        }
    }
}

/// The median probe, or zero without any.
fn timer_cost(readings: &[Reading]) -> Duration {
    let probes = readings.iter().filter(|reading| matches!(reading.ticket.purpose, Purpose::Probe));
    let mut lengths: Vec<_> = probes
        .flat_map(|probe| &probe.ran)
        .filter_map(|ran| ran.end.checked_sub(ran.start))
        .collect();
    lengths.sort_unstable();
    Duration::from_nanos(lengths.get(lengths.len() / 2).copied().unwrap_or(0))
}
