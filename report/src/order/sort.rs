//! Sorting, and grouping by sorting.

use std::cmp::Ordering;

use super::{filled, positions};

/// A stable sort.
#[inline]
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    sort(items.len(), &mut (items, compare));
}

/// A stable sort by a key that is cheap to compute.
#[inline]
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |one, other| key(one).cmp(&key(other)));
}

/// A stable sort of large items, which computes each key once and compares those.
#[inline]
pub fn sort_by_cached_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    let keys: Vec<K> = items.iter().map(key).collect();
    let order = sorted_positions(keys.len(), &|one, other| keys[one].cmp(&keys[other]));
    arrange(order, &mut |one, other| items.swap(one, other));
}

/// Sorts positions, or any other whole numbers.
#[inline(never)]
pub fn sort_numbers(numbers: &mut [usize]) {
    sort_by(numbers, usize::cmp);
}

/// The positions below `count`, in the order that `compare` gives them. Equal ones keep theirs.
#[inline(never)]
pub fn sorted_positions(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions = positions(count);
    sort_by(&mut positions, |&one, &other| compare(one, other));
    positions
}

/// The number of a group, and the position of an item that belongs to it.
pub type Numbered = (usize, usize);

/// Sorts items by their groups, and returns each group's. Those of one group keep their order.
#[inline(never)]
pub fn runs(items: &mut [Numbered]) -> Vec<&[Numbered]> {
    /// Counting walks every number up to the highest, so it only pays where few are unused.
    const MOST_GROUPS_PER_ITEM: usize = 8;
    let highest = items.iter().fold(0, |highest, &(group, _)| group.max(highest));
    if highest < MOST_GROUPS_PER_ITEM * items.len() {
        sort_by_counting(items, highest);
    } else {
        sort_by_key(items, |&(group, _)| group);
    }
    items.chunk_by(|one, next| one.0 == next.0).collect()
}

fn sort_by_counting(items: &mut [Numbered], highest: usize) {
    let mut starts = filled(0, highest + 1);
    items.iter().for_each(|&(group, _)| starts[group] += 1);
    let mut next = 0;
    starts.iter_mut().for_each(|start| next += std::mem::replace(start, next));
    let unsorted = items.to_vec();
    for (group, item) in unsorted {
        items[starts[group]] = (group, item);
        starts[group] += 1;
    }
}

/// Items of any type, with their order. This is a trait of its own because each `dyn Fn` would
/// compile three functions.
trait Sortable {
    fn is_before(&self, one: usize, other: usize) -> bool;
    fn swap(&mut self, one: usize, other: usize);
}

/// The positions are always in range. Indexing would still give each copy its own code to panic.
impl<T, F: Fn(&T, &T) -> Ordering> Sortable for (&mut [T], F) {
    fn is_before(&self, one: usize, other: usize) -> bool {
        self.0
            .get(one)
            .zip(self.0.get(other))
            .is_some_and(|(one, other)| self.1(one, other).is_lt())
    }

    fn swap(&mut self, one: usize, other: usize) {
        if one < self.0.len() && other < self.0.len() {
            self.0.swap(one, other);
        }
    }
}

#[inline(never)]
fn sort(count: usize, items: &mut dyn Sortable) {
    let mut order = positions(count);
    merge_sort(&mut order, &mut Vec::new(), items);
    arrange(order, &mut |one, other| items.swap(one, other));
}

/// Swaps until the item that was at `order[n]` is at `n`.
#[inline(always)]
fn arrange(mut order: Vec<usize>, swap: &mut impl FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut order[place], place);
            if source == start || source == place {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

fn merge_sort(order: &mut [usize], spare: &mut Vec<usize>, items: &dyn Sortable) {
    let middle = order.len() / 2;
    if middle == 0 {
        return;
    }
    merge_sort(&mut order[..middle], spare, items);
    merge_sort(&mut order[middle..], spare, items);
    if !items.is_before(order[middle], order[middle - 1]) {
        return;
    }
    order[..middle].clone_into(spare);
    let mut right = middle;
    for (taken, &left) in spare.iter().enumerate() {
        while right < order.len() && items.is_before(order[right], left) {
            order[taken + right - middle] = order[right];
            right += 1;
        }
        order[taken + right - middle] = left;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sort_agrees_with_the_standard_stable_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut ours: Vec<_> = (0..length).map(|at| (rng.u8(..20), at)).collect();
            let (mut cached, mut standard) = (ours.clone(), ours.clone());
            sort_by_key(&mut ours, |&(key, _)| key);
            sort_by_cached_key(&mut cached, |&(key, _)| key);
            assert_eq!(ours, cached);
            standard.sort_by_key(|&(key, _)| key);
            assert_eq!(ours, standard);
        }
    }

    #[test]
    fn runs_are_those_of_a_stable_sort_for_dense_and_sparse_groups() {
        let mut rng = fastrand::Rng::with_seed(2);
        for (length, step) in (0..100).flat_map(|length| [(length, 1), (length, 1000)]) {
            let mut ours: Vec<_> = (0..length).map(|at| (rng.usize(..20) * step, at)).collect();
            let mut standard = ours.clone();
            standard.sort_by_key(|&(group, _)| group);
            assert_eq!(runs(&mut ours), Vec::from_iter(standard.chunk_by(|a, b| a.0 == b.0)));
        }
    }
}
