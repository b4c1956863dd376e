//! Figures that a reader has copied out of a tally.

use phasetime_report::model::Quantity;

use super::tally::{Bookkeeping, SUMS, TickBuckets, UNVERSIONED, VARIANCE, WIDE_SUMS, slot_of};

/// Pairs of an index in `TickBuckets` and a count, in ascending order of the index.
pub type Counts = Vec<(u16, u64)>;

pub fn count_mut(buckets: &mut Counts, index: u16) -> &mut u64 {
    let at = buckets.binary_search_by_key(&index, |&(index, _)| index).unwrap_or_else(|at| {
        buckets.insert(at, (index, 0));
        at
    });
    &mut buckets[at].1
}

fn count_at(buckets: &[(u16, u64)], index: u16) -> u64 {
    buckets.binary_search_by_key(&index, |&(index, _)| index).map_or(0, |at| buckets[at].1)
}

/// The sums of a tally, covering whole calls only. The tally stores `Calls`, `Binned` and
/// `Estimated` with an offset, which has been removed here.
#[derive(Clone, Default)]
pub struct Readout {
    pub writes: u64,
    pub sums: [u64; SUMS],
    pub wide_sums: [u128; WIDE_SUMS],
    /// The least and the greatest duration.
    pub extremes: Option<(u64, u64)>,
    pub buckets: Counts,
}

impl Readout {
    /// A readout that only counts calls, whose time has been read already.
    pub fn of_calls(calls: u64) -> Self {
        let mut readout = Self::default();
        readout.add(slot_of(Quantity::Calls), calls);
        readout
    }

    pub fn get(&self, quantity: Quantity) -> u128 {
        match quantity.is_wide() {
            true => self.wide_sums[slot_of(quantity)],
            false => self.sums[slot_of(quantity)].into(),
        }
    }

    pub fn kept(&self, sum: Bookkeeping) -> u64 {
        self.sums[sum.slot()]
    }

    /// The self time, which is negative if the estimates of sampled children exceed their caller's
    /// time.
    pub fn self_ticks(&self) -> i64 {
        self.get(Quantity::SelfTime) as i64
    }

    pub fn variance(&self) -> u128 {
        self.wide_sums[VARIANCE]
    }

    /// A number that changes with every call.
    pub fn fingerprint(&self) -> u64 {
        UNVERSIONED.into_iter().fold(self.writes, |sum, at| sum.wrapping_add(self.sums[at]))
    }

    pub(super) fn add(&mut self, slot: usize, amount: u64) {
        self.sums[slot] = self.sums[slot].wrapping_add(amount);
    }

    pub fn since(&self, earlier: &Self) -> Self {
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

    /// Becomes `later`, in its own memory if that has room. New memory would come from the heap of
    /// whichever thread reads, and the allocator would keep the old in that of the reader before.
    pub(super) fn overwrite(&mut self, mut later: Self) {
        if later.buckets.len() <= self.buckets.capacity() {
            self.buckets.clone_from(&later.buckets);
            std::mem::swap(&mut self.buckets, &mut later.buckets);
        }
        *self = later;
    }

    pub fn merge(&mut self, other: &Self) {
        self.writes = self.writes.wrapping_add(other.writes);
        self.sums = std::array::from_fn(|at| self.sums[at].wrapping_add(other.sums[at]));
        self.wide_sums =
            std::array::from_fn(|at| self.wide_sums[at].saturating_add(other.wide_sums[at]));
        let extremes = self.extremes.into_iter().chain(other.extremes);
        self.extremes = extremes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        if self.buckets.is_empty() {
            return self.buckets.clone_from(&other.buckets);
        }
        for &(index, count) in &other.buckets {
            let slot = count_mut(&mut self.buckets, index);
            *slot = slot.saturating_add(count);
        }
    }
}
