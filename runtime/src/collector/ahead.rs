//! Asks for memory some time before the reader needs it.
//!
//! In a large tree each node misses the cache, and the work on the nodes before it hides the wait.

use crate::store::hints::prefetch_at;

const LINE_BYTES: usize = 64;

/// How many nodes' work takes about as long as a miss.
pub const AHEAD: usize = 4;

/// Starts to load every cache line of `value`, without waiting for them.
#[inline(always)]
pub fn prefetch_whole<T: ?Sized>(value: &T) {
    prefetch_bytes(std::ptr::from_ref(value).cast(), size_of_val(value));
}

#[inline(never)]
fn prefetch_bytes(start: *const u8, length: usize) {
    let (mut line, end) = (start.map_addr(|at| at & !(LINE_BYTES - 1)), start.wrapping_add(length));
    while line < end {
        prefetch_at(line);
        line = line.wrapping_add(LINE_BYTES);
    }
}
