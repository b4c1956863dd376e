//! The texts that `intern` has kept, shared by all threads.

use std::hash::{BuildHasher, RandomState};

use crate::store::link::Link;
use crate::store::{room, stack};

const OTHER: &str = "other names";
/// New names are kept until they take `FOR_ANY` percent of the bound on memory. After that only
/// those that keep coming back are, up to `FOR_FREQUENT`. So a flood of request ids leaves room for
/// real names.
const FOR_ANY: usize = 10;
const FOR_FREQUENT: usize = 12;
/// The most bytes that one name takes besides its text: its entry, and its slots in every table so far.
const ENTRY_BYTES: usize = 96;
const FIRST_SLOTS: usize = 64;
const FREQUENT: u32 = 8;
const TALLIES: usize = 1024;

/// Only a thread that holds the session adds to a table, and any thread may search one. A table is
/// never more than half full, and one that has been outgrown is not freed.
struct Table {
    hasher: RandomState,
    slots: Box<[Link<&'static str>]>,
}

static TABLE: Link<Table> = Link::none();

impl Table {
    /// The slot that holds `text`, or else the empty one where it belongs, with what it held.
    #[inline]
    fn find(&self, text: &str) -> (&Link<&'static str>, Option<&'static str>) {
        let mut at = self.hasher.hash_one(text) as usize;
        loop {
            let slot = &self.slots[at & (self.slots.len() - 1)];
            match slot.get() {
                Some(&other) if other != text => at = at.wrapping_add(1),
                name => return (slot, name.copied()),
            }
        }
    }

    /// The current table, after replacing it if it has no room for one more than `count` names.
    #[inline]
    fn with_room(count: usize) -> &'static Self {
        let old = TABLE.get().map_or(&[][..], |table| &table.slots);
        TABLE.get().filter(|_| 2 * count < old.len()).unwrap_or_else(|| {
            let slots = (0..FIRST_SLOTS.max(2 * old.len())).map(|_| Link::none()).collect();
            let new = Box::leak(Box::new(Self { hasher: RandomState::new(), slots }));
            old.iter().filter_map(Link::get).for_each(|name| new.find(name).0.set(Some(name)));
            TABLE.set(Some(new));
            new
        })
    }
}

/// The kept copy of `text`. Only a text that is not kept yet needs the session's lock.
#[inline]
pub fn intern(text: &str) -> &'static str {
    if stack::is_busy() {
        return OTHER;
    }
    let known = TABLE.get().and_then(|table| table.find(text).1);
    known.or_else(|| super::with(|session| session.names.add(text))).unwrap_or(OTHER)
}

#[derive(Default)]
pub struct Names {
    count: usize,
    /// Finds the refused texts that keep coming back, by a majority vote. Each slot has the hash of
    /// its most frequent text, and how far that text is ahead of the others in the slot.
    refused: Vec<(u64, u32)>,
}

impl Names {
    /// The kept copy of `text`, unless it is new and there is no room.
    #[inline]
    fn add(&mut self, text: &str) -> Option<&'static str> {
        let table = Table::with_room(self.count);
        let (slot, known) = table.find(text);
        if known.is_some() {
            return known;
        }
        let bytes = text.len().next_multiple_of(16) + 16 + ENTRY_BYTES;
        let is_admitted = room::admits_name(bytes, FOR_ANY)
            || (self.is_frequent(table.hasher.hash_one(text))
                && room::admits_name(bytes, FOR_FREQUENT));
        let name: &str = String::leak(is_admitted.then(|| text.to_owned())?);
        slot.set(Some(Box::leak(Box::new(name))));
        self.count += 1;
        Some(name)
    }

    #[inline]
    fn is_frequent(&mut self, hash: u64) -> bool {
        self.refused.resize(TALLIES, (0, 0));
        let (leader, lead) = &mut self.refused[hash as usize % TALLIES];
        if *lead == 0 {
            *leader = hash;
        }
        *lead = if *leader == hash { FREQUENT.min(*lead + 1) } else { *lead - 1 };
        *lead == FREQUENT
    }
}
