//! A lock that one thread takes very often and briefly, and another only rarely. It is written here
//! because a crate for it would be one more in every profiled build. `phasetime-tracing` uses it too,
//! even with profiling off, which is why it is in this layer.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

/// Releasing it is a plain store. A mutex needs a second atomic exchange there to learn of waiters,
/// which is a tenth of a step's cost. So a waiter here is never woken, and has to try again.
#[derive(Default)]
pub struct Latch<T> {
    is_held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: only the thread that holds the latch can reach the value.
unsafe impl<T: Send> Sync for Latch<T> {}

/// A latch that is being held. The marker gives it the thread-safety of the reference that it stands for.
pub struct Latched<'a, T>(&'a Latch<T>, PhantomData<&'a mut T>);

impl<T> Latch<T> {
    /// Gives up after some microseconds, which is far longer than a holder needs while it has a core.
    #[inline(always)]
    pub fn try_hold(&self) -> Option<Latched<'_, T>> {
        let is_ours = !self.is_held.swap(true, Acquire) || self.spin();
        if is_ours { Some(Latched(self, PhantomData)) } else { None }
    }

    #[cold]
    fn spin(&self) -> bool {
        (0..200).any(|_| {
            std::hint::spin_loop();
            !self.is_held.load(Relaxed) && !self.is_held.swap(true, Acquire)
        })
    }

    /// Waits for as long as it takes.
    pub fn hold(&self) -> Latched<'_, T> {
        loop {
            if let Some(latched) = self.hold_or_sleep() {
                return latched;
            }
        }
    }

    /// One round of `hold`, for a caller that may give up.
    #[inline(always)]
    pub fn hold_or_sleep(&self) -> Option<Latched<'_, T>> {
        self.try_hold().or_else(|| {
            // The holder has lost its core, and may need this one.
            std::thread::sleep(Duration::from_micros(20));
            None
        })
    }

    /// The value, if the latch is held though nothing borrows it. A fork can leave it so.
    pub fn if_abandoned(&mut self) -> Option<&mut T> {
        self.is_held.get_mut().then_some(self.value.get_mut())
    }
}

impl<T> std::ops::Deref for Latched<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this is the only `Latched` of its latch, and the reference cannot outlive it.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> std::ops::DerefMut for Latched<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Latched<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.is_held.store(false, Release);
    }
}
