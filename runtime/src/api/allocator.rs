//! Counting allocations.
#![allow(unsafe_code)]

use core::alloc::{GlobalAlloc, Layout};

/// Wraps a global allocator, and charges each allocation to the innermost open section.
///
/// A reallocation counts as one allocation of the new size. The profiler's own are left out. With
/// profiling off it only passes each request on.
///
/// ```
/// use std::alloc::System;
///
/// #[global_allocator]
/// static ALLOCATOR: phasetime::CountingAllocator<System> = phasetime::CountingAllocator::new(System);
/// # fn main() {}
/// ```
#[derive(Debug, Default)]
pub struct CountingAllocator<A>(A);

impl<A> CountingAllocator<A> {
    /// Wraps `allocator`.
    pub const fn new(allocator: A) -> Self {
        Self(allocator)
    }
}

#[inline(always)]
fn count(bytes: usize) {
    if_on!(crate::recorder::call::count_allocation(bytes))
}

// SAFETY: every call goes unchanged to `A`, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller keeps the same contract for this method.
        unsafe { self.0.alloc(layout) }
    }

    #[inline(always)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller keeps the same contract for this method.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline(always)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size);
        // SAFETY: the caller keeps the same contract, and `block` came from `A`.
        unsafe { self.0.realloc(block, layout, new_size) }
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract, and `block` came from `A`.
        unsafe { self.0.dealloc(block, layout) }
    }
}
