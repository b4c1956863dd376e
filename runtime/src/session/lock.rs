//! Locks that keep count of how many of them the calling thread holds.
//!
//! A signal handler can call `exit` or `fork` while our code holds one, and must then not wait for
//! it.

use std::cell::Cell;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

thread_local! {
    static HELD: Cell<u32> = const { Cell::new(0) };
}

pub fn is_any_held_here() -> bool {
    HELD.get() > 0
}

/// The fields drop in this order, so the lock is free before the count says so.
pub struct Held<T: 'static> {
    pub value: MutexGuard<'static, T>,
    _count: Count,
}

struct Count;

impl Drop for Count {
    #[inline]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        HELD.set(HELD.get() - 1);
    }
}

impl Count {
    #[inline]
    fn new() -> Self {
        HELD.set(HELD.get() + 1);
        compiler_fence(SeqCst);
        Self
    }
}

pub fn hold<T>(mutex: &'static Mutex<T>) -> Held<T> {
    let count = Count::new();
    Held { value: mutex.lock().unwrap_or_else(PoisonError::into_inner), _count: count }
}

/// Runs `work`, which takes a lock of another kind and gives it up again.
#[inline(always)]
pub fn counting<R>(work: impl FnOnce() -> R) -> R {
    let _count = Count::new();
    work()
}

pub fn hold_if_free<T>(mutex: &'static Mutex<T>) -> Option<Held<T>> {
    let count = Count::new();
    Some(Held { value: mutex.try_lock().ok()?, _count: count })
}
