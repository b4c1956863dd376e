//! A lane is one queue or stream, as its timer sees it. It decides which launches are timed, and
//! counts those that were meant to be timed and were not.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use phasetime::Launch;

use crate::batch::Readings;
use crate::sink::TimelineSink;
use crate::{Options, lock};

/// The names of the lanes that exist. Reports would add up two lanes of one name.
static NAMES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// How many empty intervals are measured to find the timer's own cost.
const PROBES: usize = 9;

/// The part of a timer that is the same for every kind of device.
pub struct TimerLane {
    name: String,
    one_step_in: u64,
    /// Goes up whenever work runs untimed. The gap between two intervals is idle time only if this
    /// did not change between their launches.
    untimed_launches: AtomicU64,
    /// Whether the latest launch of a recorded section was timed.
    was_timing: AtomicBool,
    /// The number after that of the latest untimed step, so that each such step is counted once.
    skipped_until: AtomicU64,
    wants_probes: AtomicBool,
    /// Losses that have not been passed to the recorder yet.
    lost: AtomicU64,
    sink: Mutex<TimelineSink>,
}

/// Why an interval is measured.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// The program asked for the time of this launch.
    Work(Launch),
    /// The first launch after a timed step. Its start alone is measured, since that ends the gap
    /// between two steps, which is often most of the idle time.
    Edge(Launch),
    /// An empty interval, which shows what measuring costs.
    Probe,
}

/// The lane's decision that one interval is to be measured. The timer must deliver its reading, or
/// give the ticket back with [`TimerLane::refuse`] or [`TimerLane::forfeit`].
#[derive(Clone, Copy)]
pub struct TimingTicket {
    pub purpose: Purpose,
    /// The lane's count of untimed launches when this one was admitted.
    pub untimed_before: u64,
}

impl TimingTicket {
    pub fn has_end(&self) -> bool {
        !matches!(self.purpose, Purpose::Edge(_))
    }

    pub fn is_work(&self) -> bool {
        matches!(self.purpose, Purpose::Work(_))
    }
}

impl TimerLane {
    pub fn new(options: &Options, default_name: String, method: &'static str) -> Arc<Self> {
        let wanted = options.name.clone().unwrap_or(default_name);
        let (mut name, mut number) = (wanted.clone(), 1);
        while !lock(&NAMES).insert(name.clone()) {
            number += 1;
            name = format!("{wanted} #{number}");
        }
        Arc::new(Self {
            sink: Mutex::new(TimelineSink::new(name.clone(), method)),
            name,
            one_step_in: options.one_step_in,
            untimed_launches: AtomicU64::new(0),
            was_timing: AtomicBool::new(false),
            skipped_until: AtomicU64::new(0),
            wants_probes: AtomicBool::new(true),
            lost: AtomicU64::new(0),
        })
    }

    /// Decides whether a launch is measured.
    #[inline]
    pub fn admit(&self, launch: Launch) -> Option<TimingTicket> {
        let untimed_before = self.untimed_launches.load(Relaxed);
        let untimed_step = launch.step().filter(|&step| !is_timed(step, self.one_step_in));
        if launch.is_recorded() && untimed_step.is_none() {
            self.was_timing.store(true, Relaxed);
            return Some(TimingTicket { purpose: Purpose::Work(launch), untimed_before });
        }
        self.pass_over();
        let next = untimed_step? + 1;
        if self.skipped_until.load(Relaxed) < next
            && self.skipped_until.fetch_max(next, Relaxed) < next
        {
            lock(&self.sink).skip_step(launch);
        }
        take(&self.was_timing)
            .then_some(TimingTicket { purpose: Purpose::Edge(launch), untimed_before })
    }

    /// Notes that some work runs untimed, so that its time is not mistaken for idle time.
    #[inline]
    pub fn pass_over(&self) {
        self.untimed_launches.fetch_add(1, Relaxed);
    }

    /// Notes that admitted work runs untimed after all, and counts it as lost.
    pub fn refuse(&self, ticket: TimingTicket) {
        self.pass_over();
        self.forfeit(ticket);
    }

    /// Notes that an interval will never be read. Work counts as lost, and probes are tried again.
    pub fn forfeit(&self, ticket: TimingTicket) {
        match ticket.purpose {
            Purpose::Work(_) => _ = self.lost.fetch_add(1, Relaxed),
            Purpose::Probe => self.wants_probes.store(true, Relaxed),
            Purpose::Edge(_) => {}
        }
    }

    pub fn wants_probes(&self) -> bool {
        self.wants_probes.load(Relaxed)
    }

    /// Gives the probes to run before this interval. Only a lane's first interval has any, unless
    /// those were forfeited.
    #[inline]
    pub fn probes_before(
        &self,
        ticket: TimingTicket,
    ) -> impl Iterator<Item = TimingTicket> + use<> {
        let probe = TimingTicket { purpose: Purpose::Probe, ..ticket };
        std::iter::repeat_n(probe, if take(&self.wants_probes) { PROBES } else { 0 })
    }

    /// Records readings. Calls must come in the order in which the work ran.
    pub fn deliver(&self, readings: &[Readings]) {
        if !readings.is_empty() {
            lock(&self.sink).record(readings);
            self.report_losses();
        }
    }

    pub fn report_losses(&self) {
        lock(&self.sink).lose(self.lost.swap(0, Relaxed));
    }
}

impl Drop for TimerLane {
    fn drop(&mut self) {
        self.report_losses();
        lock(&NAMES).remove(&self.name);
    }
}

/// Clears a flag that is seldom set, and says whether it was.
#[inline]
fn take(flag: &AtomicBool) -> bool {
    flag.load(Relaxed) && flag.swap(false, Relaxed)
}

/// Picks one step from each block of `n`. A hash of the block's number chooses it, so that the choice
/// cannot fall in line with work that recurs. The hash of zero is zero, so the first step is timed.
#[inline]
fn is_timed(step: u64, n: u64) -> bool {
    n == 1 || step % n == ((step / n).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % n
}
