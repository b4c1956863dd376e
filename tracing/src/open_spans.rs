//! A table with a value for each open span, found by the span's id.
//!
//! The registry can hold such values too, but each visit there takes a reference count, a lock and a
//! search by type. Here the search only reads, and each span has a lock to itself.
//!
//! The slots form a trie, in which an id's hash gives a path. A span takes the first free slot on its
//! path. Slots are never removed, so their number follows the most spans that were open at once.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{mem, process};

use phasetime::__private::{Latch, Latched};

const ROOTS: usize = 1 << 10;
const BRANCHES: usize = 1 << 2;
/// No span has this id.
const FREE: u64 = 0;
/// Marks a slot whose lock will never be given up. It is not used again.
const ABANDONED: u64 = u64::MAX;
/// In a forked child, a lock that stays held for this long is taken to be held by a thread of the parent.
const PATIENCE_AFTER_FORK: Duration = Duration::from_secs(1);
/// The top bits of the registry's ids count how often it has reused a place. Without them, a thread
/// keeps coming back to the few slots that are in its cache. Any other ids work too.
const REUSE_BITS: u32 = 13;

pub struct OpenSpans<T: Default> {
    roots: Box<[Link<T>; ROOTS]>,
}

type Link<T> = OnceLock<Box<Slot<T>>>;

#[derive(Default)]
#[repr(C, align(64))]
pub struct Slot<T: Default> {
    /// It changes only under the lock, until the slot is abandoned.
    id: AtomicU64,
    next: [Link<T>; BRANCHES],
    /// The standard lock takes a second atomic exchange to unlock, which would be a quarter of what a
    /// future's span costs.
    value: Latch<T>,
}

impl<T: Default> OpenSpans<T> {
    pub fn new() -> Self {
        is_forked();
        Self { roots: Box::new([const { OnceLock::new() }; ROOTS]) }
    }

    #[inline]
    pub fn find(&self, id: u64) -> Option<&Slot<T>> {
        self.path(id, |link| link.get().map(Box::as_ref)).find(|slot| slot.id.load(Relaxed) == id)
    }

    /// Gives a slot to a span that has none. The value is as `free` left it, or else the default.
    #[inline]
    pub fn insert(&self, id: u64) -> Option<Latched<'_, T>> {
        let slots = self.path(id, |link| Some(&**link.get_or_init(Box::default)));
        slots.filter(|slot| slot.is_free() || slot.id.load(Relaxed) == id).find_map(|slot| {
            let mut value = slot.value.try_hold()?;
            if !slot.is_free() {
                slot.reclaim(id, &mut value)?;
            }
            slot.id.store(id, Relaxed);
            Some(value)
        })
    }

    /// The slots in which the span can be, for as long as `follow` gives them.
    #[inline(always)]
    fn path<'a>(
        &'a self,
        id: u64,
        follow: impl Fn(&'a Link<T>) -> Option<&'a Slot<T>>,
    ) -> impl Iterator<Item = &'a Slot<T>> {
        let mut hash = (id << REUSE_BITS).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut links = &self.roots[..];
        std::iter::from_fn(move || {
            hash = hash.rotate_left(links.len().ilog2());
            let slot = follow(&links[hash as usize & (links.len() - 1)])?;
            links = &slot.next;
            Some(slot)
        })
    }
}

impl<T: Default> Slot<T> {
    /// Returns `None` if a fork has left the lock held. The span then has no slot any more.
    #[inline]
    pub fn lock(&self) -> Option<Latched<'_, T>> {
        self.value.try_hold().or_else(|| self.wait_for_lock())
    }

    #[cold]
    fn wait_for_lock(&self) -> Option<Latched<'_, T>> {
        let start = Instant::now();
        while start.elapsed() <= PATIENCE_AFTER_FORK || !is_forked() {
            if let Some(value) = self.value.hold_or_sleep() {
                return Some(value);
            }
        }
        // This thread may itself have been stopped for all that time.
        self.value.try_hold().or_else(|| {
            self.id.store(ABANDONED, Relaxed);
            None
        })
    }

    /// Drops the value of an earlier span with this id. The layer was not told that it closed, as when
    /// another layer panicked first.
    #[cold]
    fn reclaim(&self, id: u64, value: &mut T) -> Option<()> {
        (self.id.load(Relaxed) == id).then(|| *value = T::default())
    }

    /// Frees the slot, once `clear` has made its value ready for another span.
    #[inline]
    pub fn free(&self, clear: impl FnOnce(&mut T)) {
        let Some(mut value) = self.lock() else { return };
        clear(&mut value);
        self.id.store(FREE, Relaxed);
    }

    #[inline]
    fn is_free(&self) -> bool {
        self.id.load(Relaxed) == FREE
    }
}

impl<T: Default> Drop for Slot<T> {
    fn drop(&mut self) {
        // A fork has copied the value in the middle of a change.
        mem::forget(self.value.if_abandoned().map(mem::take));
    }
}

/// Whether this process is not the one that first asked.
fn is_forked() -> bool {
    static FIRST: OnceLock<u32> = OnceLock::new();
    cfg!(unix) && *FIRST.get_or_init(process::id) != process::id()
}
