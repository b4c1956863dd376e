//! One queue or stream: which of its launches are timed, and how many were lost.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use phasetime::Launch;

use crate::batch::Readings;
use crate::sink::Sink;
use crate::{Options, lock};

/// The names of the lanes that exist. Reports would add up two lanes of one name.
static NAMES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

const PROBES: usize = 9;

pub struct Lane {
    name: String,
    one_step_in: u64,
    /// Goes up whenever work runs untimed. Only a gap within one stretch is idle time.
    stretch: AtomicU64,
    /// Whether the latest launch of a recorded section was timed.
    was_timing: AtomicBool,
    /// One past the latest step that was left untimed.
    skipped_until: AtomicU64,
    wants_probes: AtomicBool,
    lost: AtomicU64,
    sink: Mutex<Sink>,
}

/// Why an interval is measured.
#[derive(Clone, Copy)]
pub enum Purpose {
    Work(Launch),
    /// The first launch after a timed step. Its start alone is measured, since that ends the gap
    /// between two steps, which is often most of the idle time.
    Edge(Launch),
    /// An empty interval, which shows what measuring costs.
    Probe,
}

/// Leave to measure one interval.
#[derive(Clone, Copy)]
pub struct Ticket {
    pub purpose: Purpose,
    pub stretch: u64,
}

impl Ticket {
    pub fn has_end(&self) -> bool {
        !matches!(self.purpose, Purpose::Edge(_))
    }

    pub fn is_work(&self) -> bool {
        matches!(self.purpose, Purpose::Work(_))
    }
}

impl Lane {
    pub fn new(options: &Options, default_name: String, method: &'static str) -> Arc<Self> {
        let wanted = options.name.clone().unwrap_or(default_name);
        let (mut name, mut number) = (wanted.clone(), 1);
        while !lock(&NAMES).insert(name.clone()) {
            number += 1;
            name = format!("{wanted} #{number}");
        }
        Arc::new(Self {
            sink: Mutex::new(Sink::new(name.clone(), method)),
            name,
            one_step_in: options.one_step_in,
            stretch: AtomicU64::new(0),
            was_timing: AtomicBool::new(false),
            skipped_until: AtomicU64::new(0),
            wants_probes: AtomicBool::new(true),
            lost: AtomicU64::new(0),
        })
    }

    /// Decides whether a launch is measured.
    #[inline]
    pub fn admit(&self, launch: Launch) -> Option<Ticket> {
        let stretch = self.stretch.load(Relaxed);
        let untimed_step = launch.step().filter(|&step| !is_timed(step, self.one_step_in));
        if launch.is_recorded() && untimed_step.is_none() {
            self.was_timing.store(true, Relaxed);
            return Some(Ticket { purpose: Purpose::Work(launch), stretch });
        }
        self.pass_over();
        let next = untimed_step? + 1;
        if self.skipped_until.load(Relaxed) < next
            && self.skipped_until.fetch_max(next, Relaxed) < next
        {
            lock(&self.sink).skip_step(launch);
        }
        take(&self.was_timing).then_some(Ticket { purpose: Purpose::Edge(launch), stretch })
    }

    /// Notes that some work runs untimed.
    #[inline]
    pub fn pass_over(&self) {
        self.stretch.fetch_add(1, Relaxed);
    }

    /// Notes that admitted work runs untimed after all.
    pub fn refuse(&self, ticket: Ticket) {
        self.pass_over();
        self.forfeit(ticket);
    }

    /// Notes that an interval will never be read.
    pub fn forfeit(&self, ticket: Ticket) {
        match ticket.purpose {
            Purpose::Work(_) => _ = self.lost.fetch_add(1, Relaxed),
            Purpose::Probe => self.wants_probes.store(true, Relaxed),
            Purpose::Edge(_) => {}
        }
    }

    pub fn wants_probes(&self) -> bool {
        self.wants_probes.load(Relaxed)
    }

    /// The probes to run before this interval: some before the first, and none after that.
    #[inline]
    pub fn probes_before(&self, ticket: Ticket) -> impl Iterator<Item = Ticket> + use<> {
        let probe = Ticket { purpose: Purpose::Probe, ..ticket };
        std::iter::repeat_n(probe, if take(&self.wants_probes) { PROBES } else { 0 })
    }

    /// Records readings. Calls come in the order in which the work ran.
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

impl Drop for Lane {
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

/// Picks one step from each block of `n`, by a hash of the block's number that maps zero to zero.
#[inline]
fn is_timed(step: u64, n: u64) -> bool {
    n == 1 || step % n == ((step / n).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % n
}
