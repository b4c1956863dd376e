//! One sort and one ordered map, whose machine code every caller shares.
//!
//! The standard library's are compiled again for each type and closure, at about 8 kB a copy, in
//! every profiled program. These pass positions to one copy, and leave only a thin shell generic.

use std::cmp::Ordering;
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};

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

/// The positions below `count`, ascending.
#[inline(never)]
pub fn positions(count: usize) -> Vec<usize> {
    (0..count).collect()
}

/// Does what `vec![value; count]` does. That would be compiled, with its loop unrolled, at each
/// use.
#[inline(never)]
pub fn filled<T: Clone>(value: T, count: usize) -> Vec<T> {
    let mut values = Vec::with_capacity(count);
    while values.len() < count {
        values.push(value.clone());
    }
    values
}

/// Items of any type, with their order. This is a trait of its own because each `dyn Fn` would
/// compile three functions.
trait Sortable {
    fn is_before(&self, one: usize, other: usize) -> bool;
    fn swap(&mut self, one: usize, other: usize);
}

impl<T, F: Fn(&T, &T) -> Ordering> Sortable for (&mut [T], F) {
    fn is_before(&self, one: usize, other: usize) -> bool {
        self.1(&self.0[one], &self.0[other]).is_lt()
    }

    fn swap(&mut self, one: usize, other: usize) {
        self.0.swap(one, other);
    }
}

#[inline(never)]
fn sort(count: usize, items: &mut dyn Sortable) {
    let mut order = positions(count);
    merge_sort(&mut order, &mut Vec::new(), items);
    // Swap until the item that was at `order[n]` is at `n`.
    for start in 0..count {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut order[place], place);
            if source == start || source == place {
                break;
            }
            items.swap(place, source);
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

/// A map that keeps its items in the order in which their keys first came. Nothing is removed, so
/// an item's position never changes.
#[derive(Clone, Debug)]
pub struct OrderedMap<K, V> {
    index: HashIndex,
    items: Vec<(K, V)>,
}

impl<K, V> Default for OrderedMap<K, V> {
    fn default() -> Self {
        Self { index: HashIndex::new(), items: Vec::new() }
    }
}

impl<K: Eq + Hash, V> OrderedMap<K, V> {
    /// The position of a key, if it is there.
    #[inline(never)]
    pub fn find(&self, key: &K) -> Option<usize> {
        self.search(key).ok()
    }

    /// The value of a key, if it is there.
    pub fn get(&self, key: &K) -> Option<&V> {
        Some(&self.items[self.find(key)?].1)
    }

    /// The position of a key. A new one is added with the value that `make` gives.
    #[inline]
    pub fn position_with(&mut self, key: K, make: impl FnOnce(&K) -> V) -> usize {
        self.search(&key).unwrap_or_else(|vacancy| {
            let value = make(&key);
            self.items.push((key, value));
            self.index.fill(vacancy, self.items.len() - 1)
        })
    }

    /// Adds `value`, or joins it into the one that its key has. Returns the key's position.
    pub fn join(&mut self, key: K, value: V, join: impl FnOnce(&mut V, V)) -> usize {
        let mut value = Some(value);
        let position = self.position_with(key, |_| value.take().expect("it is taken only here"));
        if let Some(value) = value {
            join(self.value_mut(position), value);
        }
        position
    }

    #[inline]
    fn search(&self, key: &K) -> Result<usize, Vacancy> {
        let mut hasher = self.index.hasher();
        key.hash(&mut hasher);
        let mut hash = hasher.finish();
        loop {
            match self.index.get(hash) {
                None => return Err(Vacancy(hash)),
                Some(at) if self.items.get(at).is_some_and(|item| item.0 == *key) => return Ok(at),
                Some(_) => hash = hash.wrapping_add(1),
            }
        }
    }
}

impl<K: Eq + Hash, V: Default> OrderedMap<K, V> {
    /// The position of a key. A new one is added with the default value.
    #[inline(never)]
    pub fn position(&mut self, key: K) -> usize {
        self.position_with(key, |_| V::default())
    }

    /// The value of a key. A new one is added with the default value.
    #[inline(never)]
    pub fn at(&mut self, key: K) -> &mut V {
        let position = self.position_with(key, |_| V::default());
        &mut self.items[position].1
    }
}

impl<K, V> OrderedMap<K, V> {
    /// The keys and values, in order.
    pub fn items(&self) -> &[(K, V)] {
        &self.items
    }

    /// The keys and values, in order. The keys must stay as they are.
    pub fn items_mut(&mut self) -> &mut [(K, V)] {
        &mut self.items
    }

    /// The value at a position.
    pub fn value_mut(&mut self, position: usize) -> &mut V {
        &mut self.items[position].1
    }

    /// The keys and values, in order.
    pub fn into_items(self) -> Vec<(K, V)> {
        self.items
    }

    /// The values, in order.
    pub fn into_values(self) -> Vec<V> {
        self.items.into_iter().map(|(_, value)| value).collect()
    }
}

/// Finds positions by the hashes of their keys. Of two keys with one hash, the later is filed under
/// the next free number.
#[derive(Clone, Debug)]
struct HashIndex {
    /// Random, because keys can be text that a program's own users sent it.
    seed: RandomState,
    /// Each slot holds a number and its item's position plus one, or zero for a vacant slot. At
    /// least half of the slots are vacant.
    slots: Vec<(u64, usize)>,
}

/// The number under which a missing key belongs.
struct Vacancy(u64);

impl HashIndex {
    #[inline(never)]
    fn new() -> Self {
        Self { seed: RandomState::new(), slots: Vec::new() }
    }

    #[inline(never)]
    fn hasher(&self) -> SharedHasher {
        SharedHasher(self.seed.build_hasher())
    }

    #[inline(never)]
    fn get(&self, number: u64) -> Option<usize> {
        self.slots.get(self.slot(number))?.1.checked_sub(1)
    }

    /// The slot that holds a number, or else the vacant one where it belongs.
    fn slot(&self, number: u64) -> usize {
        let mask = self.slots.len().saturating_sub(1);
        let mut slot = number as usize & mask;
        while self.slots.get(slot).is_some_and(|&(held, mark)| mark != 0 && held != number) {
            slot = (slot + 1) & mask;
        }
        slot
    }

    /// Gives the next position to the key that was missing.
    #[inline(never)]
    fn fill(&mut self, Vacancy(number): Vacancy, position: usize) -> usize {
        if position * 2 >= self.slots.len() {
            let grown = vec![(0, 0); (self.slots.len() * 2).max(4)];
            let old = std::mem::replace(&mut self.slots, grown);
            old.into_iter().filter(|&(_, mark)| mark != 0).for_each(|entry| self.put(entry));
        }
        self.put((number, position + 1));
        position
    }

    fn put(&mut self, entry: (u64, usize)) {
        let slot = self.slot(entry.0);
        self.slots[slot] = entry;
    }
}

/// The standard hasher, kept from being inlined for each type of key.
struct SharedHasher(DefaultHasher);

impl Hasher for SharedHasher {
    #[inline(never)]
    fn finish(&self) -> u64 {
        self.0.finish()
    }

    #[inline(never)]
    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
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
            let mut standard = ours.clone();
            sort_by_key(&mut ours, |&(key, _)| key);
            standard.sort_by_key(|&(key, _)| key);
            assert_eq!(ours, standard);
        }
    }

    #[test]
    fn keys_keep_their_positions_as_the_map_grows() {
        let mut map = OrderedMap::<usize, ()>::default();
        for key in 0..1000 {
            assert_eq!((map.find(&key), map.position(key)), (None, key));
            assert_eq!(map.find(&(key / 2)), Some(key / 2));
        }
    }

    #[test]
    fn keys_with_one_hash_stay_apart_and_in_order() {
        #[derive(PartialEq, Eq, Debug)]
        struct Colliding(u8);
        impl Hash for Colliding {
            fn hash<H: Hasher>(&self, _: &mut H) {}
        }
        let mut map = OrderedMap::<_, u32>::default();
        for key in [7, 3, 7, 9, 3, 7] {
            *map.at(Colliding(key)) += 1;
        }
        assert_eq!(map.items(), [(Colliding(7), 3), (Colliding(3), 2), (Colliding(9), 1)]);
        assert_eq!(map.find(&Colliding(4)), None);
    }
}
