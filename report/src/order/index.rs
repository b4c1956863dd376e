//! The part of a map that does not depend on its types: hashing, and the table of positions.

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A number that a key may be filed under. The first is the key's hash. If another key has that
/// number already, it is the next one that is free.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Probe(u32);

impl Probe {
    #[inline]
    pub fn first(key: &impl Hash) -> Self {
        let mut hasher = KeyHasher::new();
        key.hash(&mut hasher);
        Self(hasher.finish() as u32)
    }

    #[inline]
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }
}

/// Finds the position that is filed under a probe.
#[derive(Clone, Debug, Default)]
pub(super) struct HashIndex {
    /// Each slot holds a probe's number and its item's position plus one, or zero for a vacant
    /// slot. At least half of the slots are vacant.
    slots: Vec<(u32, u32)>,
    count: usize,
}

impl HashIndex {
    #[inline(never)]
    pub fn get(&self, Probe(number): Probe) -> Option<usize> {
        Some(self.slots.get(self.slot(number))?.1.checked_sub(1)? as usize)
    }

    /// The slot that holds a number, or else the vacant one where it belongs.
    fn slot(&self, number: u32) -> usize {
        let mask = self.slots.len().saturating_sub(1);
        let mut slot = number as usize & mask;
        while self.slots.get(slot).is_some_and(|&(held, mark)| mark != 0 && held != number) {
            slot = (slot + 1) & mask;
        }
        slot
    }

    /// Files the map's next position under a probe that is free, and returns that position.
    #[inline(never)]
    pub fn fill(&mut self, Probe(number): Probe, position: usize) -> usize {
        self.count += 1;
        if self.count * 2 > self.slots.len() {
            let grown = vec![(0, 0); (self.slots.len() * 2).max(8)];
            let old = std::mem::replace(&mut self.slots, grown);
            old.into_iter().filter(|&(_, mark)| mark != 0).for_each(|entry| self.put(entry));
        }
        self.put((number, u32::try_from(position + 1).expect("a map has under 2^32 keys")));
        position
    }

    fn put(&mut self, entry: (u32, u32)) {
        let slot = self.slot(entry.0);
        self.slots[slot] = entry;
    }
}

/// Nearly all keys are a few positions, and each of those costs one multiplication. Text goes
/// through the standard hasher. Both start from a secret, because keys can be what a program's own
/// users sent it.
struct KeyHasher(u64);

impl KeyHasher {
    #[inline(never)]
    fn new() -> Self {
        // This takes no lock, because a forked child could inherit one that another thread holds.
        static SECRET: AtomicU64 = AtomicU64::new(0);
        if SECRET.load(Relaxed) == 0 {
            let _ =
                SECRET.compare_exchange(0, RandomState::new().hash_one(()) | 1, Relaxed, Relaxed);
        }
        Self(SECRET.load(Relaxed))
    }
}

/// Makes every bit of the result depend on every bit of `value`.
#[inline(never)]
fn mix(value: u64) -> u64 {
    /// 2^64 over the golden ratio.
    const FACTOR: u128 = 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(value) * FACTOR;
    product as u64 ^ (product >> 64) as u64
}

impl Hasher for KeyHasher {
    #[inline]
    fn finish(&self) -> u64 {
        mix(self.0)
    }

    #[inline(never)]
    fn write(&mut self, bytes: &[u8]) {
        let mut standard = DefaultHasher::new();
        standard.write(&self.0.to_ne_bytes());
        standard.write(bytes);
        self.0 = standard.finish();
    }

    #[inline]
    fn write_u8(&mut self, value: u8) {
        self.write_u64(value.into());
    }

    #[inline]
    fn write_u32(&mut self, value: u32) {
        self.write_u64(value.into());
    }

    #[inline]
    fn write_u64(&mut self, value: u64) {
        self.0 = mix(self.0 ^ value);
    }

    #[inline]
    fn write_u128(&mut self, value: u128) {
        self.write_u64(value as u64);
        self.write_u64((value >> 64) as u64);
    }

    #[inline]
    fn write_usize(&mut self, value: usize) {
        self.write_u64(value as u64);
    }
}
