//! The figures of one node, and the protocol between their writer and their readers.
//!
//! The writer never waits. It makes `version` odd, stores, and makes it even again. A reader
//! retries until it has read the sums under one even version. The histogram is too long to read
//! between two calls of a hot section, so it is read outside that bracket. It is then adjusted to
//! hold exactly the number of durations that the sums give.
//!
//! A duration reaches its bucket one call late. On AMD's Zen, reading the clock waits until the
//! address of every earlier store is known, so a store to a bucket chosen by the previous reading
//! would add half as much again as both readings cost.

use phasetime_report::model::{Buckets, Quantity};

use super::atomic::{Ordering, fence};
use super::link::{Link, Ref, leak};
use super::readout::{Counts, Readout, count_mut};
use super::routine::RoutineRange;
use super::word::Word;

const BITS: u32 = 5;
const PER_OCTAVE: usize = 1 << BITS;
const OCTAVES: usize = TickBuckets::COUNT / PER_OCTAVE;
/// How many octaves a node links to directly, which is enough for 32 bits of ticks. This number also
/// makes a node an odd number of cache lines, so that siblings spread over all the sets of a cache.
const NEAR_OCTAVES: usize = 28;
type Octave = Link<[Word; PER_OCTAVE]>;
pub type TickBuckets = Buckets<BITS>;

/// The sums that the recorder keeps for its own arithmetic, beside each [`Quantity`]. They all wrap.
#[derive(Clone, Copy)]
pub enum Bookkeeping {
    /// The number of durations in the histogram, less the number of writes. A plain call is one
    /// write with one duration, so it need not store here. The reader adds the writes back.
    Binned,
    /// Sampled calls that were not timed. It advances outside the version bracket.
    Untimed,
    /// The ticks that each untimed call is now taken to last. Unlike the others, this is not a sum.
    Estimate,
    /// The estimated ticks of the untimed calls, less `Untimed` times `Estimate`. An untimed call
    /// thus need only add to `Untimed`. The reader adds the product back.
    Estimated,
    /// The squares of the gaps between samples.
    SquaredGaps,
    /// The ticks that could belong either to untimed calls or to their caller. It can fall again.
    Doubt,
    /// The untimed calls that were watched, at the cost of two reads of the clock.
    Watched,
    /// The ticks that the CPU split and cold caches have taken at this node's boundaries.
    Checking,
    /// Calls whose duration was discarded because the clock stepped backwards.
    Backward,
}

impl Bookkeeping {
    /// Its position among the 64-bit sums.
    #[inline(always)]
    pub const fn slot(self) -> usize {
        QUANTITY_SLOTS.narrow + self as usize
    }
}

/// Where each recorded quantity is kept, among the sums of its width.
struct QuantitySlots {
    positions: [usize; Quantity::RECORDED.len()],
    narrow: usize,
    wide: usize,
}

/// `Calls` comes first in the list and last here. A plain call never stores to it, and the two
/// quantities that it does store to must share the node's first cache line.
const QUANTITY_SLOTS: &QuantitySlots = &{
    const COUNT: usize = Quantity::RECORDED.len();
    let mut slots = QuantitySlots { positions: [0; COUNT], narrow: 0, wide: 0 };
    while slots.narrow + slots.wide < COUNT {
        let at = (slots.narrow + slots.wide + 1) % COUNT;
        let taken =
            if Quantity::RECORDED[at].is_wide() { &mut slots.wide } else { &mut slots.narrow };
        slots.positions[at] = *taken;
        *taken += 1;
    }
    slots
};
const _: () = assert!(slot_of(Quantity::Total) < 2 && slot_of(Quantity::SelfTime) < 2);

#[inline(always)]
pub const fn slot_of(quantity: Quantity) -> usize {
    QUANTITY_SLOTS.positions[quantity as usize]
}

/// The sums that can change without a new version: a counter's total, and the untimed calls.
pub const UNVERSIONED: [usize; 2] = [slot_of(Quantity::Total), Bookkeeping::Untimed.slot()];

pub const SUMS: usize = Bookkeeping::Backward.slot() + 1;
/// The position, among the 128-bit sums, of the variance of `Estimated` in square ticks.
pub const VARIANCE: usize = QUANTITY_SLOTS.wide;
pub const WIDE_SUMS: usize = VARIANCE + 1;

/// A sum for every recorded [`Quantity`], and a histogram of durations.
///
/// Times are in ticks, or in nanoseconds if they were measured elsewhere, and a counter's value is
/// its `Total`. `SelfTime` is signed, because an estimated child can exceed one call of its parent.
/// `Calls` holds the calls less the number of writes, so that a plain call need only advance the
/// version.
///
/// The fields that a plain call touches come first, to share a cache line.
#[repr(C)]
pub struct Tally {
    version: Word,
    pub routine: RoutineRange,
    /// The bucket of the latest duration, which is added to it only with the next one.
    late_bucket: Ref<Word>,
    sums: [Word; SUMS],
    wide_sums: [[Word; 2]; WIDE_SUMS],
    min: Word,
    max: Word,
    /// The window that `min` and `max` describe. Windows count from 1.
    window: Word,
    near_octaves: [Octave; NEAR_OCTAVES],
    far_octaves: Link<[Octave; OCTAVES - NEAR_OCTAVES]>,
}

static NO_BUCKET: Word = Word::new(0);

/// The writer's side.
impl Tally {
    pub const fn new() -> Self {
        Self {
            version: Word::new(0),
            routine: RoutineRange::empty(),
            late_bucket: Ref::new(&NO_BUCKET),
            sums: [const { Word::new(0) }; SUMS],
            wide_sums: [const { [Word::new(0), Word::new(0)] }; WIDE_SUMS],
            min: Word::new(0),
            max: Word::new(0),
            window: Word::new(0),
            near_octaves: [const { Link::none() }; NEAR_OCTAVES],
            far_octaves: Link::none(),
        }
    }

    /// The sum of a quantity that fits 64 bits.
    #[inline(always)]
    pub fn of(&self, quantity: Quantity) -> &Word {
        &self.sums[slot_of(quantity)]
    }

    #[inline(always)]
    pub fn kept(&self, sum: Bookkeeping) -> &Word {
        &self.sums[sum.slot()]
    }

    #[inline(always)]
    pub fn add(&self, quantity: Quantity, amount: u64) {
        match quantity.is_wide() {
            true => self.add_wide(slot_of(quantity), amount.into()),
            false => self.of(quantity).add(amount),
        }
    }

    #[inline(always)]
    pub fn add_variance(&self, square_ticks: u128) {
        self.add_wide(VARIANCE, square_ticks);
    }

    /// Runs `stores` so that a reader sees all of them or none. Unless they adjust `Quantity::Calls`
    /// and `Bookkeeping::Binned`, they stand for one call with one duration in the histogram.
    #[inline(always)]
    pub fn write(&self, stores: impl FnOnce()) {
        let version = self.version.get();
        self.version.set(version.wrapping_add(1));
        fence(Ordering::Release);
        stores();
        fence(Ordering::Release);
        self.version.set(version.wrapping_add(2));
    }

    /// Like `write`, for stores that stand for no call and no duration.
    #[inline(always)]
    pub fn write_without_call(&self, stores: impl FnOnce()) {
        self.write(|| {
            self.of(Quantity::Calls).add(u64::MAX);
            self.kept(Bookkeeping::Binned).add(u64::MAX);
            stores();
        });
    }

    #[inline(always)]
    fn add_wide(&self, slot: usize, amount: u128) {
        let [low, high] = &self.wide_sums[slot];
        let (new_low, carry) = low.get().overflowing_add(amount as u64);
        low.set(new_low);
        let above = ((amount >> 64) as u64).wrapping_add(u64::from(carry));
        if above != 0 {
            high.add(above);
        }
    }

    /// The bucket for `ticks`, if its octave is near and exists.
    #[inline(always)]
    #[expect(clippy::question_mark, reason = "it is two calls in a debug build")]
    pub fn bucket(&self, ticks: u64) -> Option<&'static Word> {
        let index = TickBuckets::index(ticks);
        if index >= NEAR_OCTAVES * PER_OCTAVE {
            return None;
        }
        let Some(octave) = self.near_octaves[index / PER_OCTAVE].get() else { return None };
        Some(&octave[index % PER_OCTAVE])
    }

    /// The bucket that the next duration will add one to.
    #[inline(always)]
    pub fn late_bucket(&self) -> &'static Word {
        self.late_bucket.get()
    }

    /// Adds one to `bucket`, on a tally that already holds a duration. Call it inside `write`.
    #[inline(always)]
    pub fn bin_another(&self, bucket: &'static Word) {
        self.late_bucket.get().add(1);
        self.late_bucket.set(bucket);
    }

    /// Adds `1 + extra` to `bucket`. Call it inside `write`.
    #[inline(always)]
    pub fn bin(&self, bucket: &'static Word, extra: u64) {
        if std::ptr::eq(self.late_bucket.get(), &NO_BUCKET) {
            self.late_bucket.set(bucket);
        } else {
            self.bin_another(bucket);
        }
        if extra != 0 {
            bucket.add(extra);
        }
    }

    /// The bucket for `ticks`, after allocating whatever it lacks.
    pub fn allocate_bucket(&self, ticks: u64) -> &'static Word {
        let index = TickBuckets::index(ticks);
        let link = self.near_octaves.get(index / PER_OCTAVE).unwrap_or_else(|| {
            let new = || leak([const { Link::none() }; OCTAVES - NEAR_OCTAVES]);
            &self.far_octaves.get_or_set(new)[index / PER_OCTAVE - NEAR_OCTAVES]
        });
        &link.get_or_set(|| leak([const { Word::new(0) }; PER_OCTAVE]))[index % PER_OCTAVE]
    }

    pub fn octaves(&self) -> impl Iterator<Item = &Octave> {
        self.near_octaves.iter().chain(self.far_octaves.get().map_or(&[][..], |far| far))
    }

    /// Makes the extremes of `window` take in `ticks`. Call it inside `write`.
    pub fn widen_extremes(&self, ticks: u64, window: u64) {
        let (min, max) = self.extremes(window).unwrap_or((ticks, ticks));
        let (min, max) = (min.min(ticks), max.max(ticks));
        self.window.set(window);
        self.min.set(min);
        self.max.set(max);
        self.routine.set(min, max);
    }

    /// Makes the next duration a new extreme, unless `window` has extremes already. Call it inside
    /// `write`.
    #[inline(always)]
    pub fn start_extremes(&self, window: u64) {
        if self.window.get() != window {
            self.forget_extremes();
            self.routine.clear();
        }
    }

    pub fn forget_extremes(&self) {
        self.window.set(0);
    }

    fn extremes(&self, window: u64) -> Option<(u64, u64)> {
        (self.window.get() == window).then(|| (self.min.get(), self.max.get()))
    }

    /// Zeroes everything. No reader may exist meanwhile, so it is used only just after a fork.
    pub fn clear(&self) {
        let zero = |words: &[Word]| words.iter().for_each(|word| word.set(0));
        for octave in self.octaves() {
            zero(octave.get().map_or(&[], |words| words));
        }
        zero(&self.sums);
        zero(self.wide_sums.as_flattened());
        self.version.set(0);
        self.window.set(0);
        self.late_bucket.set(&NO_BUCKET);
    }

    #[inline(always)]
    pub fn writes(&self) -> u64 {
        self.version.get() / 2
    }

    /// How many buckets of the histogram hold a duration, the late one included.
    pub fn used_buckets(&self) -> usize {
        let (late, mut used) = (self.late_bucket.get(), 0);
        // `count` would unroll this loop, at 2 kB in every profiled program.
        for word in self.octaves().filter_map(Link::get).flatten() {
            used += usize::from(word.get() != 0 || std::ptr::eq(word, late));
        }
        used
    }

    /// Like `Readout::fingerprint`. Only the writer may call this.
    pub fn fingerprint(&self) -> u64 {
        let sums = UNVERSIONED.map(|at| self.sums[at].get());
        sums.into_iter().fold(self.writes(), u64::wrapping_add)
    }

    /// The calls so far and their ticks, estimated ones included. Only the writer may call this.
    #[inline(always)]
    pub fn progress(&self) -> (u64, u64) {
        let kept = |sum| self.kept(sum).get();
        let untimed = kept(Bookkeeping::Untimed);
        let estimated = untimed.wrapping_mul(kept(Bookkeeping::Estimate));
        let estimated = estimated.wrapping_add(kept(Bookkeeping::Estimated));
        let timed = (self.version.get() / 2).wrapping_add(self.of(Quantity::Calls).get());
        (timed.wrapping_add(untimed), self.of(Quantity::Total).get().wrapping_add(estimated))
    }
}

/// The reader's side.
impl Tally {
    /// What was written since `seen`, which then advances. `None` if nothing was, or if `retry`
    /// gave up on a writer that stopped half way.
    pub fn read_since(
        &self,
        seen: &mut Readout,
        window: u64,
        mut retry: impl FnMut() -> bool,
    ) -> Option<Readout> {
        if self.is_unchanged_since(seen) {
            return None;
        }
        let before = self.read_buckets();
        let (mut now, late_bucket) = loop {
            if let Some(readout) = self.try_read_sums(window) {
                break readout;
            }
            if !retry() {
                return None;
            }
        };
        now.buckets = match self.index_of(late_bucket) {
            Some(late_bucket)
                if now.kept(Bookkeeping::Binned) != seen.kept(Bookkeeping::Binned) =>
            {
                self.complete_buckets(
                    before,
                    &seen.buckets,
                    late_bucket,
                    now.kept(Bookkeeping::Binned),
                )
            }
            _ => seen.buckets.clone(),
        };
        let change = now.since(seen);
        seen.overwrite(now);
        Some(change)
    }

    /// Counts, allocations and untimed calls advance without a write, so the version is not enough.
    fn is_unchanged_since(&self, seen: &Readout) -> bool {
        let calls = slot_of(Quantity::Calls);
        self.version.get() == seen.writes.wrapping_mul(2)
            && (0..calls)
                .chain([Bookkeeping::Untimed.slot()])
                .all(|at| self.sums[at].get() == seen.sums[at])
    }

    fn try_read_sums(&self, window: u64) -> Option<(Readout, &'static Word)> {
        // Whatever was read before, buckets included, is from this version or an earlier one.
        fence(Ordering::Acquire);
        let version = self.version.get();
        fence(Ordering::Acquire);
        let wide = |[low, high]: &[Word; 2]| u128::from(high.get()) << 64 | u128::from(low.get());
        let mut readout = Readout {
            writes: version / 2,
            sums: self.sums.each_ref().map(Word::get),
            wide_sums: self.wide_sums.each_ref().map(wide),
            extremes: self.extremes(window),
            buckets: Vec::new(),
        };
        let late_bucket = self.late_bucket.get();
        fence(Ordering::Acquire);
        if version % 2 == 1 || self.version.get() != version {
            return None;
        }
        let estimated =
            readout.kept(Bookkeeping::Untimed).wrapping_mul(readout.kept(Bookkeeping::Estimate));
        readout.add(Bookkeeping::Estimated.slot(), estimated);
        readout.add(slot_of(Quantity::Calls), readout.writes);
        readout.add(Bookkeeping::Binned.slot(), readout.writes);
        Some((readout, late_bucket))
    }

    fn index_of(&self, bucket: &Word) -> Option<u16> {
        self.octaves().enumerate().find_map(|(at, octave)| {
            let first = octave.get()?.as_ptr().addr();
            let within = std::ptr::from_ref(bucket).addr().wrapping_sub(first) / size_of::<Word>();
            (within < PER_OCTAVE).then(|| (at * PER_OCTAVE + within) as u16)
        })
    }

    fn read_buckets(&self) -> Counts {
        let mut buckets = Vec::new();
        for (at, octave) in self.octaves().enumerate() {
            let Some(words) = octave.get() else { continue };
            for (within, word) in words.iter().enumerate() {
                if let count @ 1.. = word.get() {
                    buckets.push(((at * PER_OCTAVE + within) as u16, count));
                }
            }
        }
        buckets
    }

    /// Makes `buckets` hold exactly `binned` durations. They were read before the sums, so they
    /// lack the late duration, and any calls that ended in between. A second reading supplies
    /// those. It may show later calls too, which are left for next time.
    fn complete_buckets(
        &self,
        mut buckets: Counts,
        seen: &Counts,
        late_bucket: u16,
        binned: u64,
    ) -> Counts {
        for &(index, count) in seen {
            let slot = count_mut(&mut buckets, index);
            *slot = count.max(*slot);
        }
        let have = buckets.iter().fold(1u64, |sum, &(_, count)| sum.wrapping_add(count));
        let mut missing = binned.wrapping_sub(have);
        if missing != 0 {
            // The late duration may have reached its bucket by now and must not count twice. So
            // that bucket is skipped here, and gets whatever is still missing at the end.
            for (index, count) in
                self.read_buckets().into_iter().filter(|&(index, _)| index != late_bucket)
            {
                let slot = count_mut(&mut buckets, index);
                let taken = count.saturating_sub(*slot).min(missing);
                missing -= taken;
                *slot += taken;
            }
        }
        let slot = count_mut(&mut buckets, late_bucket);
        *slot = slot.wrapping_add(missing).wrapping_add(1);
        buckets
    }
}
