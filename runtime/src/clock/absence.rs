//! Finds how long a thread has been off its core since its last checkpoint, and why.

use std::mem::replace;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use phasetime_report::model::Split;

use super::Ticker;
use super::run_queue::{self, AbsenceCause, QueueBudget};
use crate::os::ns_since_load;
use crate::os::thread::{self, OsThread};
use crate::store::absence::{Checkpoint, TimeAway};

/// The two clocks are not read at one moment, so they can differ by this much with no absence.
pub const NOISE_NS: u64 = 2_000;
/// A reading of the CPU clock that takes longer than this has been preempted.
const INTERRUPTED_NS: u64 = 100_000;
/// A reading can take this long with cold caches, in a virtual machine.
const SLOW_READING_NS: u64 = 10_000;

/// The number of the finest `Split` that this process gets, once that is known.
static FINEST: AtomicU8 = AtomicU8::new(u8::MAX);

/// Call it before any thread records.
pub fn turn_split_off() {
    FINEST.store(Split::Unknown as u8, Relaxed);
}

/// How finely self time can be split while `ticker` is the clock.
pub fn split(ticker: &Ticker) -> Split {
    const KNOWN: [Split; 3] = [Split::Unknown, Split::CpuOnly, Split::Whole];
    if !ticker.is_real() {
        return Split::Unknown;
    }
    KNOWN.get(usize::from(FINEST.load(Relaxed))).copied().unwrap_or_else(|| {
        let finest = thread::finest_split();
        FINEST.store(finest as u8, Relaxed);
        finest
    })
}

/// What a new checkpoint shows.
#[derive(Default)]
pub struct Found {
    pub absence: TimeAway,
    /// Whether the thread never slept, so that the time went to other threads, to interrupts or to
    /// the host of a virtual machine.
    pub is_stolen: bool,
    /// How long it took to read the thread's time on the run queue, if that was done.
    pub queue_cost_ns: u64,
}

impl Checkpoint {
    /// Takes the calling thread's first checkpoint.
    pub fn first(ticker: &Ticker) -> Self {
        let mut first = Self::default();
        if let Some(switches) = OsThread::THIS.switches() {
            (first.voluntary_switches, first.involuntary_switches) =
                (switches.voluntary, switches.involuntary);
        }
        if first.involuntary_switches > 0 || run_queue::is_crowded() {
            // It may have waited for a core already, and that must not be taken for a wait in a section.
            first.queue.settle(OsThread::THIS.run_queue_ns());
        }
        first.ticks = ticker.read();
        first.cpu_ns = OsThread::THIS.cpu_ns().unwrap_or(0);
        first
    }

    /// Moves the checkpoint to `now`, which `ticker` has just given, and returns the absence since
    /// the last. If the caller is preempted in here, the checkpoint moves past the preemption.
    ///
    /// That is common on a busy machine, because reading the CPU clock makes the scheduler notice
    /// that a time slice is over. The counts of switches that are read next include the preemption,
    /// so the elapsed time must too.
    #[inline(always)]
    pub fn advance(
        &mut self,
        thread: OsThread,
        ticker: &Ticker,
        now: u64,
        budget: QueueBudget,
    ) -> Found {
        let (first_cpu_ns, after) = (thread.cpu_ns(), ticker.read());
        let ns_per_tick = ticker.ns_per_tick();
        let reading_ns = super::to_ns(after.saturating_sub(now), ns_per_tick);
        let was_preempted = reading_ns > INTERRUPTED_NS;
        let (now, cpu_ns) =
            if was_preempted { (ticker.read(), thread.cpu_ns()) } else { (now, first_cpu_ns) };
        let Some(cpu_ns) = cpu_ns else { return Found::default() };
        let elapsed_ns = super::to_ns(now.saturating_sub(self.ticks), ns_per_tick);
        let away_ns = elapsed_ns.saturating_sub(cpu_ns.saturating_sub(self.cpu_ns));
        (self.ticks, self.cpu_ns) = (now, cpu_ns);
        // The longer a reading takes, the less is known of the moment that it describes.
        if away_ns < NOISE_NS.max(if was_preempted { 0 } else { reading_ns.min(SLOW_READING_NS) }) {
            return Found::default();
        }
        let found = self.explain(thread, away_ns, budget);
        Found { absence: found.absence.times(1.0 / ns_per_tick), ..found }
    }

    /// Says in nanoseconds what the thread was doing for the `away_ns` since the last checkpoint.
    #[cold]
    #[inline(never)]
    fn explain(&mut self, thread: OsThread, away_ns: u64, budget: QueueBudget) -> Found {
        let mut found = Found { absence: TimeAway::unexplained(away_ns), ..Found::default() };
        let Some(switches) = thread.switches() else { return found };
        let has_slept =
            replace(&mut self.voluntary_switches, switches.voluntary) != switches.voluntary;
        let was_forced =
            replace(&mut self.involuntary_switches, switches.involuntary) != switches.involuntary;
        let cause = match (has_slept, was_forced) {
            // A short absence cannot hold another thread's time slice. It counts as a plain sleep,
            // so that its small share of waiting is not later applied to a long absence.
            (true, true) if away_ns >= run_queue::TIME_SLICE_NS => AbsenceCause::Both,
            (true, _) => AbsenceCause::Sleep,
            (false, true) => AbsenceCause::Preemption,
            (false, false) => AbsenceCause::NoSwitch,
        };
        found.is_stolen = !has_slept;
        self.queue.add(cause, away_ns);
        if self.queue.wants_reading(cause, away_ns, budget) {
            let start_ns = ns_since_load();
            self.queue.settle(thread.run_queue_ns());
            found.queue_cost_ns = ns_since_load() - start_ns;
        }
        if let Some(share) = self.queue.share(cause) {
            let queued_ns = ((away_ns as f64 * f64::from(share)) as u64).min(away_ns);
            found.absence = TimeAway::explained(away_ns - queued_ns, queued_ns);
        }
        found
    }
}
