//! A hash map that is also a list.

use std::hash::Hash;

use super::index::{HashIndex, Probe};

/// A map that keeps its items in the order in which their keys first came. Nothing is removed, so
/// an item's position never changes.
#[derive(Clone, Debug)]
pub struct OrderedMap<K, V> {
    index: HashIndex,
    items: Vec<(K, V)>,
}

impl<K, V> Default for OrderedMap<K, V> {
    fn default() -> Self {
        Self { index: HashIndex::default(), items: Vec::new() }
    }
}

impl<K: Eq + Hash, V> OrderedMap<K, V> {
    /// The position of a key, if it is there.
    #[inline]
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
        self.search(&key).unwrap_or_else(|probe| {
            let value = make(&key);
            self.items.push((key, value));
            self.index.fill(probe, self.items.len() - 1)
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

    /// The position of a key, or else the probe under which it belongs.
    #[inline(never)]
    fn search(&self, key: &K) -> Result<usize, Probe> {
        let mut probe = Probe::first(key);
        while let Some(at) = self.index.get(probe) {
            if self.items.get(at).is_some_and(|item| item.0 == *key) {
                return Ok(at);
            }
            probe = probe.next();
        }
        Err(probe)
    }
}

impl<K: Eq + Hash, V: Default> OrderedMap<K, V> {
    /// The position of a key. A new one is added with the default value.
    #[inline(never)]
    pub fn position(&mut self, key: K) -> usize {
        self.position_with(key, |_| V::default())
    }

    /// Like `position`, for a key that is likely to be at `start` or just after it. A key that
    /// lands there is not hashed, which spares a large map a miss of the cache. So a map that uses
    /// this must find keys in no other way, and must always give the same `start` for a key.
    pub fn position_near(&mut self, start: usize, key: K) -> usize {
        const NEAR: usize = 8;
        /// The loop below is unrolled, and would have a copy of this for each turn.
        #[inline(never)]
        fn is_same<K: Eq>(one: &K, other: &K) -> bool {
            one == other
        }
        let end = self.items.len().min(start + NEAR);
        (start..end).find(|&at| is_same(&self.items[at].0, &key)).unwrap_or_else(|| {
            if end < start + NEAR {
                self.items.push((key, V::default()));
                return self.items.len() - 1;
            }
            self.position(key)
        })
    }

    /// The value of a key. A new one is added with the default value.
    #[inline(never)]
    pub fn at(&mut self, key: K) -> &mut V {
        let position = self.position_with(key, |_| V::default());
        &mut self.items[position].1
    }
}

impl<K, V> OrderedMap<K, V> {
    /// Makes room for `more` keys at once, which spares a large map the copies of growing.
    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
    }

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

    /// The keys, in order.
    pub fn into_keys(self) -> Vec<K> {
        self.items.into_iter().map(|(key, _)| key).collect()
    }

    /// The values, in order.
    pub fn into_values(self) -> Vec<V> {
        self.items.into_iter().map(|(_, value)| value).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::hash::Hasher;

    use super::*;

    #[test]
    fn keys_keep_their_positions_as_the_map_grows() {
        let mut map = OrderedMap::<usize, ()>::default();
        for key in 0..1000 {
            assert_eq!((map.find(&key), map.position(key)), (None, key));
            assert_eq!(map.find(&(key / 2)), Some(key / 2));
        }
    }

    #[test]
    fn keys_are_found_again_whether_or_not_they_landed_near_their_start() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut near, mut hashed) =
            (OrderedMap::<_, ()>::default(), OrderedMap::<_, ()>::default());
        for _ in 0..5000 {
            let start = hashed.items().len().saturating_sub(rng.usize(..20));
            let key = (start, rng.u8(..4));
            assert_eq!(near.position_near(start, key), hashed.position(key));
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
