//! Finds how long a thread has been off its core since its last checkpoint, and why.

use std::mem::replace;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use phasetime_report::model::Split;

use super::Ticker;
use super::run_queue::{self, AbsenceCause, QueueBudget};
use crate::os::thread::{self, OsThread};
use crate::store::absence::{Checkpoint, TimeAway};

/// The two clocks are not read at one moment, so they can differ by this much with no absence.
pub const NOISE_NS: u64 = 2_000;
/// A reading of the CPU clock that takes longer than this has been preempted.
const INTERRUPTED_NS: u64 = 100_000;
/// A reading can take this long with cold caches, in a virtual machine.
const SLOW_READING_NS: u64 = 10_000;
/// A thread that gets its core back has a new time slice, so a second reading is rarely interrupted.
const MOST_QUEUE_READINGS: usize = 3;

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

/// What an absence consists of.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Makeup {
    /// The thread never slept, so the time went to other threads, to interrupts or to the host of a
    /// virtual machine.
    Stolen,
    /// Sleeps, each with the wait for a core that followed it.
    #[default]
    Sleeps,
    /// Sleeps and preemptions, which a reading of the run queue has just told apart.
    MeasuredMix,
    /// Sleeps and preemptions, divided by what earlier absences had.
    GuessedMix,
}

/// What a new checkpoint shows.
#[derive(Default)]
pub struct Found {
    pub absence: TimeAway,
    pub makeup: Makeup,
    /// How often the thread went to sleep, or zero if the system does not say.
    pub sleeps: u64,
    /// The CPU time that it took to read the thread's time on the run queue, if that was done.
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
        first.ticks = ticker.read();
        first.cpu_ns = OsThread::THIS.cpu_ns().unwrap_or(0);
        if first.involuntary_switches > 0 || run_queue::is_crowded() {
            // It may have waited for a core already, and that must not be taken for a wait in a section.
            first.read_queue(OsThread::THIS, ticker);
        }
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
        let found = self.explain(thread, ticker, away_ns, budget);
        Found { absence: found.absence.times(1.0 / ns_per_tick), ..found }
    }

    /// Says in nanoseconds what the thread was doing for the `away_ns` since the last checkpoint.
    #[cold]
    #[inline(never)]
    fn explain(
        &mut self,
        thread: OsThread,
        ticker: &Ticker,
        away_ns: u64,
        budget: QueueBudget,
    ) -> Found {
        let mut found = Found { absence: TimeAway::unexplained(away_ns), ..Found::default() };
        let Some(switches) = thread.switches() else { return found };
        let earlier_sleeps = replace(&mut self.voluntary_switches, switches.voluntary);
        found.sleeps = switches.voluntary.wrapping_sub(earlier_sleeps);
        let was_forced =
            replace(&mut self.involuntary_switches, switches.involuntary) != switches.involuntary;
        let cause = match (found.sleeps > 0, was_forced) {
            // A short absence cannot hold another thread's time slice. It counts as a plain sleep,
            // so that its small share of waiting is not later applied to a long absence.
            (true, true) if away_ns >= run_queue::TIME_SLICE_NS => AbsenceCause::Both,
            (true, _) => AbsenceCause::Sleep,
            (false, true) => AbsenceCause::Preemption,
            (false, false) => AbsenceCause::NoSwitch,
        };
        self.queue.add(cause, away_ns, found.sleeps);
        let is_read = self.queue.wants_reading(cause, away_ns, budget);
        if is_read {
            found.queue_cost_ns = self.read_queue(thread, ticker);
        }
        found.makeup = match cause {
            AbsenceCause::Preemption | AbsenceCause::NoSwitch => Makeup::Stolen,
            AbsenceCause::Sleep if !was_forced => Makeup::Sleeps,
            AbsenceCause::Both if is_read => Makeup::MeasuredMix,
            AbsenceCause::Sleep | AbsenceCause::Both => Makeup::GuessedMix,
        };
        if let Some(queued_ns) = self.queue.queued_ns(cause, away_ns, found.sleeps) {
            found.absence = TimeAway::explained(away_ns - queued_ns, queued_ns);
        }
        found
    }

    /// Brings the account of the run queue up to this checkpoint, and returns the CPU time that took.
    ///
    /// A thread often loses its core in a reading of its own, which may or may not include that wait.
    /// So it reads again, and takes off the time that it has lost since the checkpoint.
    #[inline(never)]
    fn read_queue(&mut self, thread: OsThread, ticker: &Ticker) -> u64 {
        let (mut queued_ns, mut lost_ns, mut cost_ns) = (None, 0, 0);
        for _ in 0..MOST_QUEUE_READINGS {
            queued_ns = thread.run_queue_ns().map(|sum| sum.saturating_sub(lost_ns));
            let elapsed = ticker.read().saturating_sub(self.ticks);
            let Some(cpu_ns) = thread.cpu_ns().filter(|_| thread == OsThread::THIS) else { break };
            cost_ns = cpu_ns.saturating_sub(self.cpu_ns);
            let lost_by_now = super::to_ns(elapsed, ticker.ns_per_tick()).saturating_sub(cost_ns);
            if lost_by_now < replace(&mut lost_ns, lost_by_now) + SLOW_READING_NS {
                break;
            }
        }
        self.queue.settle(queued_ns);
        cost_ns
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::*;
    use crate::input::config::Clock;

    #[test]
    fn a_reading_of_the_run_queue_neither_includes_nor_costs_a_wait_after_its_checkpoint() {
        const WAIT_NS: u64 = 20_000_000;
        let (ticker, this) = (Ticker::choose(Clock::Os), OsThread::THIS);
        let mut checkpoint = Checkpoint::first(ticker);
        let Some(queued_ns) = this.run_queue_ns() else { return };
        let has_waited = AtomicBool::new(false);
        let cost_ns = std::thread::scope(|threads| {
            for _ in 0..2 * std::thread::available_parallelism().map_or(1, usize::from) {
                threads.spawn(|| {
                    while !has_waited.load(Relaxed) {
                        std::hint::spin_loop()
                    }
                });
            }
            while this.run_queue_ns().is_some_and(|ns| ns < queued_ns + WAIT_NS) {
                std::thread::yield_now();
            }
            has_waited.store(true, Relaxed);
            checkpoint.read_queue(this, ticker)
        });
        assert!(checkpoint.queue.explained_ns < queued_ns + WAIT_NS / 2);
        assert!(cost_ns <= this.cpu_ns().unwrap() - checkpoint.cpu_ns);
    }
}
