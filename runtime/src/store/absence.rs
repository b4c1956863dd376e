//! Time that a thread spent off its core, and the readings from which that is found.

use std::sync::atomic::{Ordering, fence};

use phasetime_report::model::Quantity;

use super::tally::Tally;
use super::word::Word;

/// Ticks off the CPU, for each of `TimeAway::KINDS`.
#[derive(Clone, Copy, Default)]
pub struct TimeAway(pub [u64; 3]);

impl TimeAway {
    pub const KINDS: [Quantity; 3] = [Quantity::Blocked, Quantity::Preempted, Quantity::OffCpu];
    pub const NONE: Self = Self([0; 3]);

    pub fn explained(blocked: u64, preempted: u64) -> Self {
        Self([blocked, preempted, 0])
    }

    pub fn unexplained(off_cpu: u64) -> Self {
        Self([0, 0, off_cpu])
    }

    #[inline]
    pub fn is_none(self) -> bool {
        self.0[0] | self.0[1] | self.0[2] == 0
    }

    pub fn total(self) -> u64 {
        self.0[0] + self.0[1] + self.0[2]
    }

    pub fn blocked(self) -> u64 {
        self.0[0]
    }

    pub fn preempted(self) -> u64 {
        self.0[1]
    }

    pub fn plus(self, Self(other): Self) -> Self {
        Self([self.0[0] + other[0], self.0[1] + other[1], self.0[2] + other[2]])
    }

    pub fn less(self, Self(other): Self) -> Self {
        let rest = |at: usize| self.0[at].saturating_sub(other[at]);
        Self([rest(0), rest(1), rest(2)])
    }

    /// The growth since an `earlier` estimate. If one kind has shrunk, the others are scaled down
    /// so that the total is still right.
    pub fn since(self, earlier: Self) -> Self {
        let growth = self.less(earlier);
        growth.times(
            self.total().saturating_sub(earlier.total()) as f64 / growth.total().max(1) as f64,
        )
    }

    /// The same mix of kinds, cut down to this many ticks in all.
    pub fn at_most(self, ticks: u64) -> Self {
        self.times((ticks as f64 / self.total().max(1) as f64).min(1.0))
    }

    pub fn times(self, factor: f64) -> Self {
        self.scaled([factor; 3])
    }

    /// Multiplies each kind by a factor of its own.
    #[inline(never)]
    pub fn scaled(self, factors: [f64; 3]) -> Self {
        let part = |at: usize| (self.0[at] as f64 * factors[at]) as u64;
        Self([part(0), part(1), part(2)])
    }

    pub fn add_to(self, tally: &Tally) {
        for (kind, ticks) in Self::KINDS.into_iter().zip(self.0) {
            tally.add(kind, ticks);
        }
    }
}

/// What the scheduler said about a thread at one moment.
#[derive(Clone, Copy, Default)]
pub struct Checkpoint {
    pub ticks: u64,
    pub cpu_ns: u64,
    pub voluntary_switches: u64,
    pub involuntary_switches: u64,
    pub queue: QueueAccount,
}

/// What is known of a thread's time on the run queue. The system gives only its sum, and slowly.
#[derive(Clone, Copy, Default)]
pub struct QueueAccount {
    /// The latest reading of that sum, plus the absences since then that were all preemption.
    pub explained_ns: u64,
    /// The absences since then that had a sleep in them, and so hold the rest of the sum's growth.
    /// The first had only sleeps. In the second, the thread was also forced off its core.
    pub unread_ns: [u64; 2],
    /// For each of those two kinds, the share that was spent on the run queue, as last measured.
    pub shares: [Option<f32>; 2],
    /// The number of sleeps in the unread absences, and the mean length of one, as last measured.
    pub unread_sleeps: u32,
    pub sleep_ns: u32,
    pub has_been_read: bool,
}

impl Checkpoint {
    const WORDS: usize = 11;

    #[inline(always)]
    fn to_words(self) -> [u64; Self::WORDS] {
        let QueueAccount {
            explained_ns,
            unread_ns,
            shares,
            unread_sleeps,
            sleep_ns,
            has_been_read,
        } = self.queue;
        let share = |at: usize| shares[at].map_or(u64::MAX, |share| share.to_bits().into());
        [
            self.ticks,
            self.cpu_ns,
            self.voluntary_switches,
            self.involuntary_switches,
            explained_ns,
            unread_ns[0],
            unread_ns[1],
            share(0),
            share(1),
            has_been_read.into(),
            u64::from(unread_sleeps) << 32 | u64::from(sleep_ns),
        ]
    }

    #[inline(always)]
    fn from_words(words: [u64; Self::WORDS]) -> Self {
        let [ticks, cpu_ns, voluntary_switches, involuntary_switches, explained_ns, ..] = words;
        let share = |at: usize| words[at].try_into().ok().map(f32::from_bits);
        let queue = QueueAccount {
            explained_ns,
            unread_ns: [words[5], words[6]],
            shares: [share(7), share(8)],
            has_been_read: words[9] != 0,
            unread_sleeps: (words[10] >> 32) as u32,
            sleep_ns: words[10] as u32,
        };
        Self { ticks, cpu_ns, voluntary_switches, involuntary_switches, queue }
    }
}

/// A thread's latest checkpoint, where the collector can read it to learn of an absence that has not
/// ended.
#[derive(Default)]
pub struct Presence {
    /// The id of the clock that all the thread's readings are from, its open calls' included.
    pub ticker: Word,
    /// The first boundary of a section from this tick on takes the next checkpoint.
    pub deadline: Word,
    /// Odd while `checkpoint` is being written.
    version: Word,
    checkpoint: [Word; Checkpoint::WORDS],
    /// The tick of the latest reset, and the thread's CPU time then. The collector writes these two.
    reset_at: Word,
    cpu_ns_at_reset: Word,
}

impl Presence {
    /// The latest checkpoint, or the readings of a later reset. Returns `None` while the thread is
    /// writing the next.
    #[inline(always)]
    pub fn checkpoint(&self, ticker: u64) -> Option<Checkpoint> {
        let version = self.version.get();
        fence(Ordering::Acquire);
        let mut checkpoint = Checkpoint::from_words(self.checkpoint.each_ref().map(Word::get));
        let (reset_at, has_same_clock) = (self.reset_at.get(), self.ticker.get() == ticker);
        fence(Ordering::Acquire);
        if reset_at > checkpoint.ticks || !has_same_clock {
            (checkpoint.ticks, checkpoint.cpu_ns) = (reset_at, self.cpu_ns_at_reset.get());
        }
        (version % 2 == 0 && self.version.get() == version).then_some(checkpoint)
    }

    #[inline(always)]
    pub fn set_checkpoint(&self, checkpoint: &Checkpoint) {
        self.version.add(1);
        fence(Ordering::Release);
        self.checkpoint.iter().zip(checkpoint.to_words()).for_each(|(word, value)| word.set(value));
        fence(Ordering::Release);
        self.version.add(1);
    }

    /// Discards the thread's absence up to `ticks`, when it had used `cpu_ns`.
    pub fn note_reset(&self, ticks: u64, cpu_ns: u64) {
        self.cpu_ns_at_reset.set(cpu_ns);
        fence(Ordering::Release);
        self.reset_at.set(ticks);
    }
}
