//! Atomic references to values that are never freed.
//!
//! Nodes, frames and histograms live until the process ends, and pass to a new thread when theirs
//! exits. That lets readers, contexts and futures hold plain `&'static` references to them.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering, fence};
use std::thread::LocalKey;

/// Keeps a value for ever. Values share large chunks: small blocks scattered through the program's
/// heap would split its free space, move its buffers, and so change what is being measured.
pub fn leak<T>(value: T) -> &'static T {
    const { assert!(align_of::<T>() <= LINE_BYTES && size_of::<T>() <= CHUNK_BLOCKS * LINE_BYTES) };
    let blocks = size_of::<T>().div_ceil(LINE_BYTES);
    LEAKED_BYTES.fetch_add(blocks * LINE_BYTES, Ordering::Relaxed);
    let place = cut_blocks(blocks);
    // SAFETY: `place` is never freed or handed out again, and is large and aligned enough for `T`.
    unsafe { &mut *place.as_mut_ptr().cast::<MaybeUninit<T>>() }.write(value)
}

static LEAKED_BYTES: AtomicUsize = AtomicUsize::new(0);

pub fn leaked_bytes() -> usize {
    LEAKED_BYTES.load(Ordering::Relaxed)
}

#[repr(align(64))]
struct CacheLine(#[expect(dead_code)] [u8; LINE_BYTES]);
const CHUNK_BLOCKS: usize = (128 << 10) / LINE_BYTES;

fn cut_blocks(count: usize) -> &'static mut [MaybeUninit<CacheLine>] {
    static FREE: Mutex<&'static mut [MaybeUninit<CacheLine>]> = Mutex::new(&mut []);
    // The holder may be a thread that a fork left behind, so this never waits.
    let Ok(mut free) = FREE.try_lock() else { return Box::leak(Box::new_uninit_slice(count)) };
    if free.len() < count {
        *free = Box::leak(Box::new_uninit_slice(CHUNK_BLOCKS));
    }
    let (place, rest) = std::mem::take(&mut *free).split_at_mut(count);
    *free = rest;
    place
}

/// An atomic `Option<&'static T>`.
pub struct Link<T: Sync + 'static>(AtomicPtr<T>);

impl<T: Sync> Default for Link<T> {
    fn default() -> Self {
        Self::none()
    }
}

impl<T: Sync> Link<T> {
    pub const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: `set` stores only null or a `&'static T`, and releases what this load acquires. An
        // `Option<&T>` has that same layout, and `as_ref` would be a call in a debug build.
        unsafe { std::mem::transmute::<*mut T, Option<&T>>(self.0.load(Ordering::Acquire)) }
    }

    #[inline(always)]
    pub fn set(&self, value: Option<&'static T>) {
        self.0.store(value.map_or(ptr::null(), ptr::from_ref).cast_mut(), Ordering::Release);
    }

    /// Returns the value, after setting it to the result of `make` if no thread has set one yet.
    pub fn get_or_set(&self, make: impl FnOnce() -> &'static T) -> &'static T {
        self.get().unwrap_or_else(|| {
            let made = make();
            let (none, new) = (ptr::null_mut(), ptr::from_ref(made).cast_mut());
            let _ = self.0.compare_exchange(none, new, Ordering::Release, Ordering::Relaxed);
            self.get().unwrap_or(made)
        })
    }
}

/// An atomic `&'static str`, which reads as empty while it is being replaced.
#[repr(C)]
pub struct TextCell {
    start: AtomicPtr<u8>,
    len: AtomicUsize,
    /// Odd while the other two change.
    version: AtomicUsize,
}

impl TextCell {
    pub const fn new(text: &'static str) -> Self {
        let start = AtomicPtr::new(text.as_ptr().cast_mut());
        Self { start, len: AtomicUsize::new(text.len()), version: AtomicUsize::new(0) }
    }

    /// Whether it holds this very text. Only the address and the length are compared.
    #[inline(always)]
    pub fn is(&self, text: &str) -> bool {
        ptr::eq(self.start.load(Ordering::Relaxed), text.as_ptr())
            && self.len.load(Ordering::Relaxed) == text.len()
    }

    pub fn get(&self) -> &'static str {
        let version = self.version.load(Ordering::Acquire);
        let (start, len) = (self.start.load(Ordering::Relaxed), self.len.load(Ordering::Relaxed));
        fence(Ordering::Acquire);
        if version % 2 == 1 || self.version.load(Ordering::Relaxed) != version {
            return "";
        }
        // SAFETY: no `set` overlapped the two loads, so they are the parts of one `&'static str`.
        unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(start, len)) }
    }

    /// If two calls overlap, the later one does nothing.
    pub fn set(&self, text: &'static str) {
        if self.version.fetch_or(1, Ordering::Acquire) & 1 == 0 {
            fence(Ordering::Release);
            self.start.store(text.as_ptr().cast_mut(), Ordering::Relaxed);
            self.len.store(text.len(), Ordering::Relaxed);
            self.version.fetch_add(1, Ordering::Release);
        }
    }
}

/// An atomic `&'static T`.
#[repr(transparent)]
pub struct Ref<T: Sync + 'static>(AtomicPtr<T>);

impl<T: Sync> Ref<T> {
    pub const fn new(value: &'static T) -> Self {
        Self(AtomicPtr::new(ptr::from_ref(value).cast_mut()))
    }

    #[inline(always)]
    pub fn get(&self) -> &'static T {
        // SAFETY: `new` and `set` store only a `&'static T`, and release what this load acquires.
        unsafe { &*self.0.load(Ordering::Acquire) }
    }

    #[inline(always)]
    pub fn set(&self, value: &'static T) {
        self.0.store(ptr::from_ref(value).cast_mut(), Ordering::Release);
    }
}

/// A `Cell<&'static T>` that a constant may hold. Rust 1.85 rejects one that refers to atomics.
pub struct LocalRef<T: 'static>(Cell<*const T>);

impl<T> LocalRef<T> {
    pub const fn new(value: &'static T) -> Self {
        Self(Cell::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> &'static T {
        // SAFETY: `new` and `set` store only a `&'static T`.
        unsafe { &**self.0.as_ptr() }
    }

    #[inline(always)]
    pub fn set(&self, value: &'static T) {
        // SAFETY: no reference into the cell exists. `Cell::set` would be a call in a debug build.
        unsafe { *self.0.as_ptr() = value };
    }
}

/// A thread-local value that has been looked up. In a debug build each look-up takes several calls.
pub struct LookedUp<T>(*const T);

impl<T> LookedUp<T> {
    #[inline(always)]
    pub fn new(key: &'static LocalKey<T>) -> Self {
        const { assert!(!std::mem::needs_drop::<T>()) };
        Self(key.with(ptr::from_ref))
    }

    #[inline(always)]
    pub fn get(&self) -> &T {
        // SAFETY: a value without a destructor lives as long as its thread, which `Self` cannot leave.
        unsafe { &*self.0 }
    }
}

const LINE_BYTES: usize = 64;
pub const SLOTS_PER_LINE: usize = LINE_BYTES / size_of::<usize>();

/// A cache line of slots. It has no padding, so consecutive lines form one array.
#[repr(C, align(64))]
pub struct SlotLine<T: Sync + 'static>(pub [Ref<T>; SLOTS_PER_LINE]);

/// An atomic `&'static [Ref<T>]` whose length is a power of two, indexed by a hash's top bits.
///
/// The shift that leaves those bits rides in the pointer's low five bits, so one load yields both,
/// and they cannot disagree.
pub struct SlotTable<T: Sync + 'static>(AtomicPtr<Ref<T>>);

impl<T: Sync> SlotTable<T> {
    pub const fn new(lines: &'static [SlotLine<T>]) -> Self {
        Self(AtomicPtr::new(Self::pack(lines)))
    }

    const fn pack(lines: &'static [SlotLine<T>]) -> *mut Ref<T> {
        let shift = u32::BITS - (lines.len() * SLOTS_PER_LINE).ilog2();
        lines.as_ptr().cast::<Ref<T>>().cast_mut().wrapping_byte_add(shift as usize)
    }

    pub fn set(&self, lines: &'static [SlotLine<T>]) {
        self.0.store(Self::pack(lines), Ordering::Release);
    }

    /// The slots, and the position among them where a search for `hash` starts.
    #[inline(always)]
    pub fn locate(&self, hash: u32) -> (&'static [Ref<T>], usize) {
        let (first, shift) = self.unpack();
        // SAFETY: `first` starts `2^(32 - shift)` slots.
        let slots = unsafe { std::slice::from_raw_parts(first, (u32::MAX >> shift) as usize + 1) };
        (slots, (hash >> shift) as usize)
    }

    /// What is in the slot where a search for `hash` starts, and whether there are over 8,192 slots.
    #[inline(always)]
    pub fn first_for(&self, hash: u32) -> (&'static T, bool) {
        let (first, shift) = self.unpack();
        // SAFETY: `first` starts `2^(32 - shift)` slots, and the position has that many bits.
        (unsafe { &*first.wrapping_add((hash >> shift) as usize) }.get(), shift < 32 - 13)
    }

    /// Undoes `pack`, whose lines are `'static` and 64-aligned, and whose shift is below 32.
    #[inline(always)]
    fn unpack(&self) -> (*const Ref<T>, usize) {
        let packed = self.0.load(Ordering::Acquire);
        let low_bits = packed.addr() & (LINE_BYTES - 1);
        (packed.wrapping_byte_sub(low_bits), low_bits & 31)
    }
}
