//! The atomics of `word` and `tally`. The model checker compiles those against its own instead.
#![allow(unsafe_code)]

#[cfg(not(all(debug_assertions, target_arch = "x86_64", target_pointer_width = "64")))]
pub use std::sync::atomic::AtomicU64;
pub use std::sync::atomic::{Ordering, fence};

#[cfg(all(debug_assertions, target_arch = "x86_64", target_pointer_width = "64"))]
pub use unoptimised::AtomicU64;

/// Without optimisation, each load or store of a standard atomic is two calls and a test of the
/// ordering, which together are much of what a section costs. These are the same instructions, inline.
#[cfg(all(debug_assertions, target_arch = "x86_64", target_pointer_width = "64"))]
mod unoptimised {
    use std::arch::asm;
    use std::sync::atomic::{self, Ordering};

    /// It gives any ordering but `SeqCst`.
    #[repr(transparent)]
    pub struct AtomicU64(atomic::AtomicU64);

    impl AtomicU64 {
        pub const fn new(value: u64) -> Self {
            Self(atomic::AtomicU64::new(value))
        }

        #[inline(always)]
        pub fn load(&self, _: Ordering) -> u64 {
            let value;
            // SAFETY: `self` is an aligned atomic word, and on x86-64 this is its atomic load.
            unsafe { asm!("mov {}, [{}]", lateout(reg) value, in(reg) self, options(nostack)) };
            value
        }

        #[inline(always)]
        pub fn store(&self, value: u64, _: Ordering) {
            // SAFETY: `self` is an aligned atomic word, and on x86-64 this is its atomic store.
            unsafe { asm!("mov [{}], {}", in(reg) self, in(reg) value, options(nostack)) };
        }
    }
}
