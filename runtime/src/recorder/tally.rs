//! The figures of one node, and the protocol between their writer and their readers.
//!
//! The writer never waits. It makes `version` odd, stores, and makes it even again. A reader
//! retries until it has read the sums under one even version. The histogram is too long to read
//! between two calls of a hot section, so it is read outside that bracket and then brought to
//! exactly the number of durations that the sums vouch for.

use phasetime_report::model::Buckets;

use super::atomic::{Ordering, fence};
use super::link::{Link, leak};
use super::word::Word;

const BITS: u32 = 5;
const PER_OCTAVE: usize = 1 << BITS;
const OCTAVES: usize = TickBuckets::COUNT / PER_OCTAVE;
pub type TickBuckets = Buckets<BITS>;

/// What a tally sums. Every sum wraps.
#[derive(Clone, Copy)]
pub enum Sum {
    /// Ticks, or nanoseconds for external time, or a counter's value.
    Total,
    /// Self ticks. Signed, because an estimated child can exceed one call of its parent.
    Own,
    /// Calls less writes, so that a plain call need only advance the version.
    Calls,
    /// Durations in the histogram less writes.
    Binned,
    /// Sampled calls that were not timed. Advances outside the version bracket.
    Untimed,
    /// The ticks that each of those is now taken to last. A level, not a sum.
    Estimate,
    /// Their ticks, less `Untimed` times `Estimate`.
    Estimated,
    Items,
    Waiting,
    Cancelled,
    Backward,
    Allocations,
    AllocatedBytes,
}
const SUMS: usize = Sum::AllocatedBytes as usize + 1;

/// The sums that can pass `u64::MAX` between two readings.
#[derive(Clone, Copy)]
pub enum WideSum {
    Flops,
    Bytes,
    /// Of `Sum::Estimated`, in square ticks.
    Variance,
}
const WIDE_SUMS: usize = WideSum::Variance as usize + 1;

/// The fields that a plain call touches come first, to share a cache line.
#[repr(C)]
pub struct Tally {
    version: Word,
    min: Word,
    /// Max less min, so that one comparison tells that a duration is no new extreme.
    spread: Word,
    sums: [Word; SUMS],
    wide_sums: [[Word; 2]; WIDE_SUMS],
    /// The window that `min` and `spread` describe. Windows count from 1.
    window: Word,
    octaves: [Link<[Word; PER_OCTAVE]>; OCTAVES],
}

/// The writer's side.
impl Tally {
    pub const fn new() -> Self {
        Self {
            version: Word::new(0),
            min: Word::new(0),
            spread: Word::new(0),
            sums: [const { Word::new(0) }; SUMS],
            wide_sums: [const { [Word::new(0), Word::new(0)] }; WIDE_SUMS],
            window: Word::new(0),
            octaves: [const { Link::none() }; OCTAVES],
        }
    }

    #[inline(always)]
    pub fn sum(&self, sum: Sum) -> &Word {
        &self.sums[sum as usize]
    }

    /// Runs `stores` so that a reader sees all of them or none. Unless they adjust `Sum::Calls`
    /// and `Sum::Binned`, they stand for one call with one duration in the histogram.
    #[inline(always)]
    pub fn write(&self, stores: impl FnOnce()) {
        let version = self.version.get();
        self.version.set(version.wrapping_add(1));
        fence(Ordering::Release);
        stores();
        fence(Ordering::Release);
        self.version.set(version.wrapping_add(2));
    }

    #[inline(always)]
    pub fn add_wide(&self, sum: WideSum, amount: u128) {
        let [low, high] = &self.wide_sums[sum as usize];
        let (new_low, carry) = low.get().overflowing_add(amount as u64);
        low.set(new_low);
        let above = ((amount >> 64) as u64).wrapping_add(u64::from(carry));
        if above != 0 {
            high.add(above);
        }
    }

    /// The bucket for `ticks`, if its octave exists.
    #[inline(always)]
    pub fn bucket(&self, ticks: u64) -> Option<&'static Word> {
        let index = TickBuckets::index(ticks);
        Some(&self.octaves[index / PER_OCTAVE].get()?[index % PER_OCTAVE])
    }

    pub fn allocate_bucket(&self, ticks: u64) -> &'static Word {
        let index = TickBuckets::index(ticks);
        let octave = leak([const { Word::new(0) }; PER_OCTAVE]);
        self.octaves[index / PER_OCTAVE].set(Some(octave));
        &octave[index % PER_OCTAVE]
    }

    #[inline(always)]
    pub fn is_within_extremes(&self, ticks: u64) -> bool {
        ticks.wrapping_sub(self.min.get()) <= self.spread.get()
    }

    /// Makes the extremes of `window` take in `ticks`. Call it inside `write`.
    pub fn widen_extremes(&self, ticks: u64, window: u64) {
        let (min, max) = self.extremes(window).unwrap_or((ticks, ticks));
        self.window.set(window);
        self.min.set(min.min(ticks));
        self.spread.set(max.max(ticks) - min.min(ticks));
    }

    pub fn forget_extremes(&self) {
        self.window.set(0);
    }

    fn extremes(&self, window: u64) -> Option<(u64, u64)> {
        let min = self.min.get();
        (self.window.get() == window).then(|| (min, min.saturating_add(self.spread.get())))
    }

    /// Zeroes everything. Sound only when no reader exists, as just after a fork.
    pub fn clear(&self) {
        let buckets =
            self.octaves.iter().flat_map(|octave| octave.get().map_or(&[][..], |words| words));
        let words = self.sums.iter().chain(self.wide_sums.as_flattened()).chain(buckets);
        words.chain([&self.version, &self.window]).for_each(|word| word.set(0));
    }

    /// The calls so far and their ticks, estimated ones included. For the writer only.
    pub fn progress(&self) -> (u64, u64) {
        let sum = |sum| self.sum(sum).get();
        let estimated = sum(Sum::Untimed).wrapping_mul(sum(Sum::Estimate));
        let timed_calls = (self.version.get() / 2).wrapping_add(sum(Sum::Calls));
        let ticks = sum(Sum::Total).wrapping_add(sum(Sum::Estimated)).wrapping_add(estimated);
        (timed_calls.wrapping_add(sum(Sum::Untimed)), ticks)
    }
}

/// The reader's side.
impl Tally {
    /// What was written since `seen`, which then advances. `None` if nothing was, or if `retry`
    /// gave up on a writer that stopped half way.
    pub fn read_since(
        &self,
        seen: &mut Reading,
        window: u64,
        mut retry: impl FnMut() -> bool,
    ) -> Option<Reading> {
        let is_unchanged = self.version.get() == seen.writes.wrapping_mul(2)
            && [Sum::Total, Sum::Untimed, Sum::Allocations]
                .into_iter()
                .all(|sum| self.sum(sum).get() == seen.get(sum));
        if is_unchanged {
            return None;
        }
        let before = self.read_buckets();
        let mut now = loop {
            if let Some(reading) = self.try_read_sums(window) {
                break reading;
            }
            if !retry() {
                return None;
            }
        };
        now.buckets = self.complete_buckets(before, now.get(Sum::Binned));
        let change = now.since(seen);
        *seen = now;
        Some(change)
    }

    fn try_read_sums(&self, window: u64) -> Option<Reading> {
        // Whatever was read before, buckets included, is from this version or an earlier one.
        fence(Ordering::Acquire);
        let version = self.version.get();
        fence(Ordering::Acquire);
        let wide = |[low, high]: &[Word; 2]| u128::from(high.get()) << 64 | u128::from(low.get());
        let mut reading = Reading {
            writes: version / 2,
            sums: self.sums.each_ref().map(Word::get),
            wide_sums: self.wide_sums.each_ref().map(wide),
            extremes: self.extremes(window),
            buckets: Vec::new(),
        };
        fence(Ordering::Acquire);
        if version % 2 == 1 || self.version.get() != version {
            return None;
        }
        let estimated = reading.get(Sum::Untimed).wrapping_mul(reading.get(Sum::Estimate));
        reading.add(Sum::Estimated, estimated);
        reading.add(Sum::Calls, reading.writes);
        reading.add(Sum::Binned, reading.writes);
        Some(reading)
    }

    fn read_buckets(&self) -> Vec<(u16, u64)> {
        let mut buckets = Vec::new();
        for (at, octave) in self.octaves.iter().enumerate() {
            let counts = octave.get().into_iter().flatten().map(Word::get);
            let indexed = ((at * PER_OCTAVE) as u16..).zip(counts);
            buckets.extend(indexed.filter(|&(_, count)| count != 0));
        }
        buckets
    }

    /// `before` lacks the calls that ended while it was read. A second reading has them, and
    /// perhaps later ones, which are left for next time.
    fn complete_buckets(&self, before: Vec<(u16, u64)>, binned: u64) -> Vec<(u16, u64)> {
        let have = before.iter().fold(0u64, |sum, &(_, count)| sum.wrapping_add(count));
        let mut missing = binned.wrapping_sub(have);
        if missing == 0 {
            return before;
        }
        let mut buckets = self.read_buckets();
        for (index, count) in &mut buckets {
            let earlier = count_at(&before, *index);
            let taken = count.saturating_sub(earlier).min(missing);
            missing -= taken;
            *count = earlier + taken;
        }
        buckets
    }
}

fn count_at(buckets: &[(u16, u64)], index: u16) -> u64 {
    buckets.binary_search_by_key(&index, |&(index, _)| index).map_or(0, |at| buckets[at].1)
}

/// Whole calls read from a tally. Here `Calls`, `Binned` and `Estimated` are plain sums.
#[derive(Clone, Default)]
pub struct Reading {
    pub writes: u64,
    sums: [u64; SUMS],
    wide_sums: [u128; WIDE_SUMS],
    /// The least and the greatest duration.
    pub extremes: Option<(u64, u64)>,
    /// (index in `TickBuckets`, count), ascending.
    pub buckets: Vec<(u16, u64)>,
}

impl Reading {
    pub fn get(&self, sum: Sum) -> u64 {
        self.sums[sum as usize]
    }

    pub fn own_ticks(&self) -> i64 {
        self.get(Sum::Own) as i64
    }

    pub fn get_wide(&self, sum: WideSum) -> u128 {
        self.wide_sums[sum as usize]
    }

    fn add(&mut self, sum: Sum, amount: u64) {
        self.sums[sum as usize] = self.get(sum).wrapping_add(amount);
    }

    fn since(&self, earlier: &Self) -> Self {
        let grown = |&(index, count): &(u16, u64)| {
            let count = count.saturating_sub(count_at(&earlier.buckets, index));
            (count != 0).then_some((index, count))
        };
        let buckets: Vec<_> = self.buckets.iter().filter_map(grown).collect();
        // A call that raced the end of a window may be in the wrong window's extremes. The
        // histogram is right, so they are held to its first and last bucket.
        let extremes = buckets.first().zip(buckets.last()).map(|(first, last)| {
            let [first, last] = [first, last].map(|&(index, _)| TickBuckets::bounds(index.into()));
            let (min, max) = self.extremes.unwrap_or((first.0, last.1));
            let min = min.clamp(first.0, first.1);
            (min, max.clamp(last.0, last.1).max(min))
        });
        Self {
            writes: self.writes.wrapping_sub(earlier.writes),
            sums: std::array::from_fn(|at| self.sums[at].wrapping_sub(earlier.sums[at])),
            wide_sums: std::array::from_fn(|at| {
                self.wide_sums[at].wrapping_sub(earlier.wide_sums[at])
            }),
            extremes,
            buckets,
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.writes = self.writes.wrapping_add(other.writes);
        self.sums = std::array::from_fn(|at| self.sums[at].wrapping_add(other.sums[at]));
        self.wide_sums =
            std::array::from_fn(|at| self.wide_sums[at].saturating_add(other.wide_sums[at]));
        let extremes = self.extremes.into_iter().chain(other.extremes);
        self.extremes = extremes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        for &(index, count) in &other.buckets {
            match self.buckets.binary_search_by_key(&index, |&(index, _)| index) {
                Ok(at) => self.buckets[at].1 = self.buckets[at].1.saturating_add(count),
                Err(at) => self.buckets.insert(at, (index, count)),
            }
        }
    }
}
