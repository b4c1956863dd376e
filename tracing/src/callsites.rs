//! What is known about each place in the source that makes spans.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use phasetime::__private::SpanSection;
use tracing_core::{Field, Metadata};

const BUCKETS: usize = 1 << 10;

// A callsite's habit is what its spans have been seen to do, and it only ever rises. Below `PLAIN`,
// it is the number of spans that were entered once and then closed.

/// Enough spans were entered just once that the rest are expected to be too.
const PLAIN: u8 = 8;
/// Its spans need state of their own: they have a key, or one was used in another way.
const VARIED: u8 = PLAIN + 1;
/// One of its spans was a future's, so all of them are taken to be.
const FUTURES: u8 = PLAIN + 2;

pub struct Callsite {
    metadata: &'static Metadata<'static>,
    pub section: SpanSection,
    pub key_field: Option<Field>,
    habit: AtomicU8,
    /// The next callsite in the same bucket.
    next: OnceLock<Box<Self>>,
}

impl Callsite {
    /// Whether its spans have always been entered just once, and so need no state of their own.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.habit.load(Relaxed) == PLAIN
    }

    pub fn makes_futures(&self) -> bool {
        self.habit.load(Relaxed) == FUTURES
    }

    /// Whether the kind of its spans is still judged, for which the times of their events are needed.
    pub fn is_in_doubt(&self) -> bool {
        !self.makes_futures() && self.section.is_recorded()
    }

    pub fn note_single_entry(&self) {
        _ = self.habit.fetch_update(Relaxed, Relaxed, |habit| (habit < PLAIN).then(|| habit + 1));
    }

    pub fn note_other_use(&self) {
        self.raise_habit(VARIED);
    }

    pub fn note_future(&self) {
        self.raise_habit(FUTURES);
    }

    /// Every thread reads the habit, so it is written only when it changes.
    fn raise_habit(&self, to: u8) {
        _ = self.habit.fetch_update(Relaxed, Relaxed, |habit| (habit < to).then_some(to));
    }
}

/// A table that only grows, so that finding a known callsite takes no lock.
pub struct Callsites {
    buckets: Box<[OnceLock<Box<Callsite>>; BUCKETS]>,
    key_fields: Vec<&'static str>,
}

impl Callsites {
    pub fn new(key_fields: &[&'static str]) -> Self {
        let buckets = Box::new([const { OnceLock::new() }; BUCKETS]);
        Self { buckets, key_fields: key_fields.to_vec() }
    }

    /// `None` for a new callsite inside the profiler's own code, where no section can be declared.
    #[inline]
    pub fn get(&self, metadata: &'static Metadata<'static>) -> Option<&Callsite> {
        let hash = (ptr::from_ref(metadata).addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut slot = &self.buckets[(hash >> (u64::BITS - BUCKETS.ilog2())) as usize];
        loop {
            match slot.get() {
                Some(known) if ptr::eq(known.metadata, metadata) => return Some(known),
                Some(other) => slot = &other.next,
                // If another thread fills the slot first, the search goes on from there.
                None => _ = slot.set(self.declare(metadata)?),
            }
        }
    }

    #[cold]
    fn declare(&self, metadata: &'static Metadata<'static>) -> Option<Box<Callsite>> {
        let module = metadata.module_path().unwrap_or(metadata.target());
        let section = SpanSection::declare(module, metadata.name())?;
        let key_field = self.key_fields.iter().find_map(|name| metadata.fields().field(name));
        let habit = AtomicU8::new(if key_field.is_some() { VARIED } else { 0 });
        Some(Box::new(Callsite { metadata, section, key_field, habit, next: OnceLock::new() }))
    }
}
