//! A table with a value for each open span, found by the span's id.
//!
//! The registry can hold such values too, but each visit there takes a reference count, a lock and a
//! search by type. Here the search only reads, and each span has a lock to itself.
//!
//! The slots form a trie, in which an id's hash gives a path. A span takes the first free slot on its
//! path. Slots are never removed, so their number follows the most spans that were open at once.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use spin::mutex::{SpinMutex, SpinMutexGuard};

const ROOTS: usize = 1 << 10;
const BRANCHES: usize = 1 << 2;
/// No span has this id.
const FREE: u64 = 0;
/// The top bits of the registry's ids count how often it has reused a place. Without them, a thread
/// keeps coming back to the few slots that are in its cache. Any other ids work too.
const REUSE_BITS: u32 = 13;

pub struct OpenSpans<T> {
    roots: Box<[Link<T>; ROOTS]>,
}

type Link<T> = OnceLock<Box<Slot<T>>>;

#[derive(Default)]
#[repr(C, align(64))]
pub struct Slot<T> {
    /// It changes only under the lock.
    id: AtomicU64,
    next: [Link<T>; BRANCHES],
    /// The standard lock takes a second atomic exchange to unlock, which would be a quarter of what a
    /// future's span costs.
    value: SpinMutex<T>,
}

impl<T: Default> OpenSpans<T> {
    pub fn new() -> Self {
        Self { roots: Box::new([const { OnceLock::new() }; ROOTS]) }
    }

    #[inline]
    pub fn find(&self, id: u64) -> Option<&Slot<T>> {
        self.path(id, |link| link.get().map(Box::as_ref)).find(|slot| slot.id.load(Relaxed) == id)
    }

    /// Gives a slot to a span that has none. The value is as the slot's last span left it.
    #[inline]
    pub fn insert(&self, id: u64) -> Option<SpinMutexGuard<'_, T>> {
        let slots = self.path(id, |link| Some(&**link.get_or_init(Box::default)));
        slots.filter(|slot| slot.is_free()).find_map(|slot| {
            let value = slot.value.try_lock().filter(|_| slot.is_free())?;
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

impl<T> Slot<T> {
    #[inline]
    pub fn lock(&self) -> SpinMutexGuard<'_, T> {
        self.value.try_lock().unwrap_or_else(|| self.wait_for_lock())
    }

    /// It sleeps between rounds, since the holder may need this thread's core to go on.
    #[cold]
    fn wait_for_lock(&self) -> SpinMutexGuard<'_, T> {
        const TRIES: usize = 200;
        loop {
            for _ in 0..TRIES {
                if let Some(value) =
                    (!self.value.is_locked()).then(|| self.value.try_lock()).flatten()
                {
                    return value;
                }
                std::hint::spin_loop();
            }
            std::thread::sleep(Duration::from_micros(1));
        }
    }

    /// Frees the slot, once `clear` has made its value ready for another span.
    #[inline]
    pub fn free(&self, clear: impl FnOnce(&mut T)) {
        let mut value = self.lock();
        clear(&mut value);
        self.id.store(FREE, Relaxed);
    }

    #[inline]
    fn is_free(&self) -> bool {
        self.id.load(Relaxed) == FREE
    }
}
