//! The figures of one node, and the protocol between their writer and their readers.
//!
//! The writer never waits. It makes `version` odd, stores, and makes it even again. A reader
//! retries until it has read the sums under one even version. The histogram is too long to read
//! between two calls of a hot section, so it is read outside that bracket and then brought to
//! exactly the number of durations that the sums vouch for.
//!
//! A duration reaches its bucket one call late. On AMD's Zen, reading the clock waits until the
//! address of every earlier store is known, so a store to a bucket chosen by the previous reading
//! would add half as much again as both readings cost.

use phasetime_report::model::Buckets;

use super::atomic::{Ordering, fence};
use super::link::{Link, Ref, leak};
use super::reading::{Counts, Reading, count_mut};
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
    /// The squares of the gaps between samples.
    SquaredGaps,
    Items,
    Waiting,
    Cancelled,
    Backward,
    Allocations,
    AllocatedBytes,
}
pub const SUMS: usize = Sum::AllocatedBytes as usize + 1;

/// The sums that can pass `u64::MAX` between two readings.
#[derive(Clone, Copy)]
pub enum WideSum {
    Flops,
    Bytes,
    /// Of `Sum::Estimated`, in square ticks.
    Variance,
}
pub const WIDE_SUMS: usize = WideSum::Variance as usize + 1;

/// The fields that a plain call touches come first, to share a cache line.
#[repr(C)]
pub struct Tally {
    version: Word,
    min: Word,
    /// Max less min, so that one comparison tells that a duration is no new extreme.
    spread: Word,
    /// The bucket of the latest duration, which is not in its count yet.
    pending: Ref<Word>,
    sums: [Word; SUMS],
    wide_sums: [[Word; 2]; WIDE_SUMS],
    /// The window that `min` and `spread` describe. Windows count from 1.
    window: Word,
    octaves: [Link<[Word; PER_OCTAVE]>; OCTAVES],
}

static NO_BUCKET: Word = Word::new(0);

/// The writer's side.
impl Tally {
    pub const fn new() -> Self {
        Self {
            version: Word::new(0),
            min: Word::new(0),
            spread: Word::new(0),
            pending: Ref::new(&NO_BUCKET),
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
        Some(&self.octaves.get(index / PER_OCTAVE)?.get()?[index % PER_OCTAVE])
    }

    /// Adds one to `bucket`, on a tally that already holds a duration. Call it inside `write`.
    #[inline(always)]
    pub fn bin_another(&self, bucket: &'static Word) {
        self.pending.get().add(1);
        self.pending.set(bucket);
    }

    /// Adds `1 + extra` to `bucket`. Call it inside `write`.
    #[inline(always)]
    pub fn bin(&self, bucket: &'static Word, extra: u64) {
        if std::ptr::eq(self.pending.get(), &NO_BUCKET) {
            self.pending.set(bucket);
        } else {
            self.bin_another(bucket);
        }
        if extra != 0 {
            bucket.add(extra);
        }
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
        self.pending.set(&NO_BUCKET);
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
        let (mut now, pending) = loop {
            if let Some(reading) = self.try_read_sums(window) {
                break reading;
            }
            if !retry() {
                return None;
            }
        };
        now.buckets = match self.index_of(pending) {
            Some(pending) if now.get(Sum::Binned) != seen.get(Sum::Binned) => {
                self.complete_buckets(before, &seen.buckets, pending, now.get(Sum::Binned))
            }
            _ => seen.buckets.clone(),
        };
        let change = now.since(seen);
        *seen = now;
        Some(change)
    }

    fn try_read_sums(&self, window: u64) -> Option<(Reading, &'static Word)> {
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
        let pending = self.pending.get();
        fence(Ordering::Acquire);
        if version % 2 == 1 || self.version.get() != version {
            return None;
        }
        let estimated = reading.get(Sum::Untimed).wrapping_mul(reading.get(Sum::Estimate));
        reading.add(Sum::Estimated, estimated);
        reading.add(Sum::Calls, reading.writes);
        reading.add(Sum::Binned, reading.writes);
        Some((reading, pending))
    }

    fn index_of(&self, bucket: &Word) -> Option<u16> {
        self.octaves.iter().enumerate().find_map(|(at, octave)| {
            let within = octave.get()?.iter().position(|word| std::ptr::eq(word, bucket))?;
            Some((at * PER_OCTAVE + within) as u16)
        })
    }

    fn read_buckets(&self) -> Counts {
        let mut buckets = Vec::new();
        for (at, octave) in self.octaves.iter().enumerate() {
            let counts = octave.get().into_iter().flatten().map(Word::get);
            let indexed = ((at * PER_OCTAVE) as u16..).zip(counts);
            buckets.extend(indexed.filter(|&(_, count)| count != 0));
        }
        buckets
    }

    /// Brings `buckets`, read before the sums, to their count of `binned`. It lacks the pending
    /// duration, and perhaps calls that ended while it was read. A second reading has those, and
    /// perhaps later ones, which are left for next time.
    fn complete_buckets(
        &self,
        mut buckets: Counts,
        seen: &Counts,
        pending: u16,
        binned: u64,
    ) -> Counts {
        for &(index, count) in seen {
            let slot = count_mut(&mut buckets, index);
            *slot = count.max(*slot);
        }
        let have = buckets.iter().fold(1u64, |sum, &(_, count)| sum.wrapping_add(count));
        let mut missing = binned.wrapping_sub(have);
        if missing != 0 {
            // By now the pending duration may be in its bucket, so that one only takes the rest.
            for (index, count) in
                self.read_buckets().into_iter().filter(|&(index, _)| index != pending)
            {
                let slot = count_mut(&mut buckets, index);
                let taken = count.saturating_sub(*slot).min(missing);
                missing -= taken;
                *slot += taken;
            }
        }
        let slot = count_mut(&mut buckets, pending);
        *slot = slot.wrapping_add(missing).wrapping_add(1);
        buckets
    }
}
