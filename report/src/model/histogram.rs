//! Log-linear histograms of durations.

use std::{ops::Deref, sync::Arc};

/// The layout of a histogram over all of `u64` with `2^BITS` buckets an octave.
#[derive(Clone, Copy, Debug)]
pub struct Buckets<const BITS: u32>;

impl<const BITS: u32> Buckets<BITS> {
    /// The number of buckets.
    pub const COUNT: usize = (65 - BITS as usize) << BITS;

    /// The bucket that holds `value`.
    #[inline(always)]
    pub const fn index(value: u64) -> usize {
        let shift = ((value | 1 << BITS).leading_zeros() ^ 63) - BITS;
        ((shift as usize) << BITS) + (value >> shift) as usize
    }

    /// The least and the greatest value in a bucket.
    pub const fn bounds(index: usize) -> (u64, u64) {
        let shift = (index >> BITS).saturating_sub(1);
        let least = ((index - (shift << BITS)) as u64) << shift;
        (least, least + ((1 << shift) - 1))
    }

    /// The value that stands for a bucket.
    pub const fn middle(index: usize) -> u64 {
        let (least, greatest) = Self::bounds(index);
        least + (greatest - least) / 2
    }
}

/// The recorder bins ticks to within 1.6%. Binning those again as nanoseconds, so that profiles
/// from different clocks merge exactly, must keep the sum of both errors under 2%.
type Fine = Buckets<8>;

/// The distribution of some durations, with their exact extremes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Histogram {
    buckets: Pairs,
    min_ns: u64,
    max_ns: u64,
}

/// (middle of the bucket, count), ascending, with no empty bucket.
#[derive(Debug, Eq)]
enum Pairs {
    /// Single durations are being added, which must not cost a count of references.
    Growing(Vec<(u64, u64)>),
    /// Clones share these, so that a report holds no second copy of a profile's histograms.
    Shared(Arc<[(u64, u64)]>),
}

/// A derived `Clone` would be inlined into that of every type that holds a histogram.
impl Clone for Pairs {
    #[inline(never)]
    fn clone(&self) -> Self {
        match self {
            Self::Growing(pairs) => Self::Growing(pairs.clone()),
            Self::Shared(pairs) => Self::Shared(Arc::clone(pairs)),
        }
    }
}

impl Default for Pairs {
    fn default() -> Self {
        Self::Growing(Vec::new())
    }
}

impl Pairs {
    /// The pairs, or none if a clone shares them.
    #[inline]
    fn unshared(&mut self) -> &mut [(u64, u64)] {
        match self {
            Self::Growing(pairs) => pairs,
            Self::Shared(pairs) => Arc::get_mut(pairs).unwrap_or_default(),
        }
    }

    /// Adds counts for as long as their buckets are there, and returns the rest. A sum of very many
    /// small histograms soon has all of their buckets, and is then never copied.
    #[cfg_attr(not(feature = "render"), inline)]
    fn add_in_place<'m>(&mut self, mut more: &'m [(u64, u64)]) -> &'m [(u64, u64)] {
        let own = self.unshared();
        while let [(value, count), rest @ ..] = more {
            let Ok(at) = own.binary_search_by_key(value, |&(value, _)| value) else { break };
            own[at].1 = own[at].1.saturating_add(*count);
            more = rest;
        }
        more
    }
}

impl Deref for Pairs {
    type Target = [(u64, u64)];

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Growing(pairs) => pairs,
            Self::Shared(pairs) => pairs,
        }
    }
}

impl PartialEq for Pairs {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Histogram {
    /// Builds a histogram from (nanoseconds, count) pairs in any order, and the exact extremes.
    pub fn from_parts(
        counts: impl IntoIterator<Item = (u64, u64)>,
        min_ns: u64,
        max_ns: u64,
    ) -> Self {
        Self::from_binned(
            counts.into_iter().map(|(ns, count)| (bin(ns), count)).collect(),
            min_ns,
            max_ns,
        )
    }

    /// The recorder and files nearly always give their buckets in order, and those are kept as
    /// they are.
    #[cfg_attr(not(feature = "render"), inline)]
    fn from_binned(mut buckets: Arc<[(u64, u64)]>, min_ns: u64, max_ns: u64) -> Self {
        if !buckets.is_sorted_by(|one, next| one.0 < next.0)
            || buckets.iter().any(|&(_, count)| count == 0)
        {
            buckets = coalesce(&buckets).into();
        }
        if buckets.is_empty() {
            return Self::default();
        }
        Self { buckets: Pairs::Shared(buckets), min_ns, max_ns: max_ns.max(min_ns) }
    }

    /// Becomes `later`, in its own memory if no clone shares that and it has the right size.
    #[doc(hidden)]
    #[inline]
    pub fn overwrite(&mut self, later: Self) {
        let own = self.buckets.unshared();
        if !own.is_empty() && own.len() == later.buckets.len() {
            own.copy_from_slice(&later.buckets);
            (self.min_ns, self.max_ns) = (later.min_ns, later.max_ns);
        } else {
            *self = later;
        }
    }

    /// Adds one duration.
    #[inline]
    pub fn add(&mut self, ns: u64) {
        self.widen(ns, ns);
        self.add_to_bucket(bin(ns), 1);
    }

    /// Like `merge`, for a histogram that goes on growing. It is never copied, however large it is.
    #[inline]
    pub(crate) fn add_all(&mut self, other: &Self) {
        if !other.is_empty() {
            self.widen(other.min_ns, other.max_ns);
            other.buckets().iter().for_each(|&(value, count)| self.add_to_bucket(value, count));
        }
    }

    #[inline]
    fn widen(&mut self, min_ns: u64, max_ns: u64) {
        self.min_ns = if self.is_empty() { min_ns } else { self.min_ns.min(min_ns) };
        self.max_ns = self.max_ns.max(max_ns);
    }

    #[inline]
    fn add_to_bucket(&mut self, value: u64, more: u64) {
        const NEAR_BUCKETS: usize = 8;
        if let Pairs::Shared(buckets) = &self.buckets {
            self.buckets = Pairs::Growing(buckets.to_vec());
        }
        let Pairs::Growing(buckets) = &mut self.buckets else { return };
        // Most durations are near the shortest, and most buckets hold the long tail.
        let near = buckets.iter().take(NEAR_BUCKETS).position(|&(bucket, _)| bucket >= value);
        let at = near.unwrap_or_else(|| place_of(value, buckets));
        match buckets.get_mut(at).filter(|(bucket, _)| *bucket == value) {
            Some((_, count)) => *count = count.saturating_add(more),
            None => buckets.insert(at, (value, more)),
        }
    }

    /// Removes every duration, and keeps the memory that `add` has taken.
    #[inline]
    pub(crate) fn clear(&mut self) {
        match &mut self.buckets {
            Pairs::Growing(buckets) => buckets.clear(),
            shared => *shared = Pairs::default(),
        }
        (self.min_ns, self.max_ns) = (0, 0);
    }

    /// Adds every duration of `other`, losing nothing.
    #[cfg_attr(not(feature = "render"), inline)]
    pub fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if !other.is_empty() {
            let (min_ns, max_ns) = (self.min_ns.min(other.min_ns), self.max_ns.max(other.max_ns));
            match self.buckets.add_in_place(other.buckets()) {
                [] => (self.min_ns, self.max_ns) = (min_ns, max_ns),
                rest => {
                    *self = Self::from_binned(union(self.buckets(), rest).into(), min_ns, max_ns)
                }
            }
        }
    }

    /// Whether it holds no duration.
    pub fn is_empty(&self) -> bool {
        self.buckets.is_empty()
    }

    /// The number of durations.
    #[inline(never)]
    pub fn count(&self) -> u64 {
        self.buckets.iter().fold(0, |sum, &(_, count)| sum.saturating_add(count))
    }

    /// The shortest duration, or zero.
    pub fn min_ns(&self) -> u64 {
        self.min_ns
    }

    /// The longest duration, or zero.
    pub fn max_ns(&self) -> u64 {
        self.max_ns
    }

    /// The (nanoseconds, count) pairs that are not empty, ascending.
    pub fn buckets(&self) -> &[(u64, u64)] {
        &self.buckets
    }

    /// The nearest-rank percentile, for `percent` from 0 to 100. Zero when empty.
    pub fn percentile_ns(&self, percent: f64) -> u64 {
        let count = self.count();
        // Rounding error must not lift an exact rank, such as 99.9% of 1,000, to the next one.
        let rank = (percent * count as f64 / 100.0 * (1.0 - 1e-14)).ceil() as u64;
        if rank <= 1 {
            return self.min_ns;
        }
        if rank >= count {
            return self.max_ns;
        }
        let mut seen = 0u64;
        let bucket = self.buckets.iter().find(|&&(_, count)| {
            seen = seen.saturating_add(count);
            seen >= rank
        });
        bucket.map_or(self.max_ns, |&(ns, _)| ns.clamp(self.min_ns, self.max_ns))
    }
}

fn bin(ns: u64) -> u64 {
    Fine::middle(Fine::index(ns))
}

/// Where a bucket is, or belongs. A long run leaves no bucket empty around the middle one, so the
/// distance from that usually gives the place, without a search that misses the cache at each turn.
#[cfg_attr(not(feature = "render"), inline)]
fn place_of(value: u64, buckets: &[(u64, u64)]) -> usize {
    let middle = buckets.len() / 2;
    let Some(&(anchor, _)) = buckets.get(middle) else { return 0 };
    let guess = (middle + Fine::index(value)).wrapping_sub(Fine::index(anchor));
    match buckets.get(guess) {
        Some(&(bucket, _)) if bucket == value => guess,
        _ => buckets.partition_point(|&(bucket, _)| bucket < value),
    }
}

/// Joins two ascending lists of buckets into one.
#[cfg_attr(not(feature = "render"), inline)]
fn union(one: &[(u64, u64)], other: &[(u64, u64)]) -> Vec<(u64, u64)> {
    let (mut lists, mut buckets) = ([one, other], Vec::with_capacity(one.len() + other.len()));
    while let Some(least) = lists.iter().filter_map(|list| Some(list.first()?.0)).min() {
        let mut sum = 0u64;
        for list in &mut lists {
            if let Some((&(_, count), rest)) = list.split_first().filter(|(of, _)| of.0 == least) {
                (sum, *list) = (sum.saturating_add(count), rest);
            }
        }
        if sum > 0 {
            buckets.push((least, sum));
        }
    }
    buckets
}

/// Puts buckets in order, joins those of one value, and drops the empty ones.
#[cfg_attr(not(feature = "render"), inline)]
fn coalesce(buckets: &[(u64, u64)]) -> Vec<(u64, u64)> {
    match buckets.split_at(buckets.len() / 2) {
        ([], lone) => union(lone, &[]),
        (low, high) => union(&coalesce(low), &coalesce(high)),
    }
}

/// Adds up any number of histograms, in time linear in their buckets.
#[cfg(feature = "render")]
#[derive(Default)]
pub(crate) struct HistogramSum {
    /// The extremes of all the parts, and the buckets of those that are not in `counts`. The sum of
    /// a lone histogram shares its buckets.
    merged: Histogram,
    /// How many buckets merging has walked so far.
    walked: usize,
    /// A count for each bucket up to the highest, by its index.
    counts: Vec<u64>,
}

#[cfg(feature = "render")]
impl HistogramSum {
    /// Up to here, merging costs less than one walk over `counts` would.
    const MOST_WALKED: usize = 512;

    pub fn add(&mut self, part: &Histogram) {
        let Some(&(highest, _)) = part.buckets.last() else { return };
        let merged = &mut self.merged;
        if merged.is_empty() || self.walked < Self::MOST_WALKED {
            self.walked += merged.buckets.len() + part.buckets.len();
            return merged.merge(part);
        }
        (merged.min_ns, merged.max_ns) =
            (merged.min_ns.min(part.min_ns), merged.max_ns.max(part.max_ns));
        self.counts.resize(self.counts.len().max(Fine::index(highest) + 1), 0);
        for &(ns, count) in part.buckets() {
            let sum = &mut self.counts[Fine::index(ns)];
            *sum = sum.saturating_add(count);
        }
    }

    /// Takes the sum out.
    pub fn finish(&mut self) -> Histogram {
        let Self { merged, counts, .. } = std::mem::take(self);
        if counts.is_empty() {
            return merged;
        }
        let used = counts.iter().enumerate().filter(|&(_, &count)| count > 0);
        let counted: Vec<_> = used.map(|(index, &count)| (Fine::middle(index), count)).collect();
        Histogram { buckets: Pairs::Shared(union(merged.buckets(), &counted).into()), ..merged }
    }
}

#[cfg(all(test, feature = "render"))]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_sum_durations_gives_the_same_histogram() {
        let mut rng = fastrand::Rng::with_seed(1);
        for parts in [0, 1, 2, 5, 300] {
            let (mut one_by_one, mut merged) = (Histogram::default(), Histogram::default());
            let (mut sum, mut pairs) = (HistogramSum::default(), vec![(7, 0)]);
            for _ in 0..parts {
                let mut part = Histogram::default();
                for _ in 0..rng.usize(..20) {
                    let ns = rng.u64(..) >> rng.u32(..64);
                    part.add(ns);
                    one_by_one.add(ns);
                    pairs.push((ns, 1));
                }
                merged.merge(&part);
                sum.add(&part);
            }
            let unordered = Histogram::from_parts(pairs, merged.min_ns, merged.max_ns);
            assert_eq!([&merged, &sum.finish(), &unordered], [&one_by_one; 3]);
        }
    }
}
