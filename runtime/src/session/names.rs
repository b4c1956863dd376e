//! The texts that `intern` has kept, shared by all threads.

use std::collections::HashSet;
use std::hash::BuildHasher;

use crate::store::room;

/// New names are kept until they take `FOR_ANY` percent of the bound on memory. After that only
/// those that keep coming back are, up to `FOR_FREQUENT`. So a flood of request ids leaves room for
/// real names.
pub const FOR_ANY: usize = 10;
const FOR_FREQUENT: usize = 12;
/// The bytes that one name takes in a hash table, at the moment when the table grows.
pub const ENTRY_BYTES: usize = 60;
const FREQUENT: u32 = 8;
const TALLIES: usize = 1024;

#[derive(Default)]
pub struct Names {
    known: HashSet<&'static str>,
    /// A majority vote among the texts that found no room. Each slot has the hash of the leading
    /// text, and its lead over the others that fall in that slot.
    refused: Vec<(u64, u32)>,
}

impl Names {
    /// The kept copy of `text`, unless it is new and there is no room.
    #[inline]
    pub fn intern(&mut self, text: &str) -> Option<&'static str> {
        if let Some(name) = self.known.get(text) {
            return Some(name);
        }
        let bytes = text.len().next_multiple_of(16) + 16 + ENTRY_BYTES;
        let is_admitted = room::admits_name(bytes, FOR_ANY)
            || (self.is_frequent(text) && room::admits_name(bytes, FOR_FREQUENT));
        let name = String::leak(is_admitted.then(|| text.to_owned())?);
        self.known.insert(name);
        Some(name)
    }

    #[inline]
    fn is_frequent(&mut self, text: &str) -> bool {
        self.refused.resize(TALLIES, (0, 0));
        let hash = self.known.hasher().hash_one(text);
        let (leader, lead) = &mut self.refused[hash as usize % TALLIES];
        if *lead == 0 {
            *leader = hash;
        }
        *lead = if *leader == hash { FREQUENT.min(*lead + 1) } else { *lead - 1 };
        *lead == FREQUENT
    }
}
