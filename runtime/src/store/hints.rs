//! Hints to the compiler and the processor. None changes what the code does.
#![allow(unsafe_code)]

/// Keeps the code that computes `value` off the straight path, but in the same function. A function
/// of its own would be on another page, which is slow to reach with cold caches.
#[cold]
#[inline(always)]
pub fn rarely<T>(value: T) -> T {
    value
}

/// Starts to load the cache line of `value`, without waiting for it.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    prefetch_at(std::ptr::from_ref(value).cast());
}

/// The same for an address, which need not be valid.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch_at(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch changes nothing that a program can observe.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
}
