//! One sort and one ordered map, whose machine code every caller shares.
//!
//! The standard library's are compiled again for each type and closure, at about 8 kB a copy, in
//! every profiled program. These pass positions to one copy, and leave only a thin shell generic.

mod index;
mod map;
mod sort;

use std::collections::BTreeMap;

pub use map::OrderedMap;
pub use sort::{
    Numbered, runs, sort_by, sort_by_cached_key, sort_by_key, sort_numbers, sorted_positions,
};

/// The positions below `count`, ascending.
#[inline(never)]
pub fn positions(count: usize) -> Vec<usize> {
    (0..count).collect()
}

/// Does what `vec![value; count]` does. That would be compiled, with its loop unrolled, at each
/// use. Hiding the value from the compiler keeps this loop short.
#[inline(never)]
pub fn filled<T: Clone>(value: T, count: usize) -> Vec<T> {
    (0..count).map(|_| std::hint::black_box(&value).clone()).collect()
}

/// The item at a position, in a list that is first filled up to there with default values.
pub fn grown_to<T: Default>(items: &mut Vec<T>, at: usize) -> &mut T {
    while items.len() <= at {
        items.push(T::default());
    }
    &mut items[at]
}

/// Visits the names and values of some metadata. Each walk over the map would be a copy of its own.
#[inline(never)]
pub fn each_pair(map: &BTreeMap<String, String>, visit: &mut dyn FnMut(&String, &String)) {
    map.iter().for_each(|(name, value)| visit(name, value));
}
