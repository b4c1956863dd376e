//! Model-checks the protocol between a tally's writer and its reader under the C++ memory model.
//!
//! The runtime's own sources are compiled here against loom's atomics.
#![cfg(feature = "timing")]
#![allow(dead_code, reason = "the model uses a part of the included modules")]

#[path = "../../runtime/src/store/readout.rs"]
mod readout;
#[path = "../../runtime/src/store/link.rs"]
mod real_link;
#[path = "../../runtime/src/store/routine.rs"]
mod routine;
#[path = "../../runtime/src/store/tally.rs"]
mod tally;
#[path = "../../runtime/src/store/word.rs"]
mod word;

use atomic::Ordering;
use loom::thread;
use phasetime_report::model::Quantity;
use readout::Readout;
use tally::{Tally, TickBuckets};

/// Loom's atomics have no constant constructor. So a word is plain, and constant, unless the test
/// writes to it before any thread starts, which makes it one of loom's.
mod atomic {
    use std::sync::OnceLock;

    pub use loom::sync::atomic::{Ordering, fence};

    pub struct AtomicU64(u64, OnceLock<loom::sync::atomic::AtomicU64>);

    impl AtomicU64 {
        pub const fn new(value: u64) -> Self {
            Self(value, OnceLock::new())
        }

        pub fn load(&self, order: Ordering) -> u64 {
            self.1.get().map_or(self.0, |modelled| modelled.load(order))
        }

        pub fn store(&self, value: u64, order: Ordering) {
            // Loom fails the test if this creates an atomic that another thread could race with.
            self.1.get_or_init(|| loom::sync::atomic::AtomicU64::new(self.0)).store(value, order);
        }
    }
}

mod link {
    use std::sync::Mutex;

    use super::atomic::{self, Ordering};
    pub use super::real_link::{Link, leak};

    /// The real `Ref` keeps a pointer in an atomic. This one keeps an index into a list in one of
    /// loom's.
    pub struct Ref<T: 'static>(&'static T, Mutex<Vec<&'static T>>, atomic::AtomicU64);

    impl<T> Ref<T> {
        pub const fn new(value: &'static T) -> Self {
            Self(value, Mutex::new(Vec::new()), atomic::AtomicU64::new(0))
        }

        pub fn get(&self) -> &'static T {
            let number = self.2.load(Ordering::Acquire) as usize;
            number.checked_sub(1).map_or(self.0, |at| self.1.lock().unwrap()[at])
        }

        pub fn set(&self, value: &'static T) {
            self.1.lock().unwrap().push(value);
            let number = self.1.lock().unwrap().len();
            self.2.store(number as u64, Ordering::Release);
        }
    }
}

const WINDOW: u64 = 1;

fn add_call(tally: &Tally, ticks: u64) {
    tally.write(|| {
        tally.bin(tally.bucket(ticks).unwrap(), 0);
        tally.of(Quantity::Total).add(ticks);
    });
}

#[derive(Default)]
struct Windows {
    seen: Readout,
    all: Readout,
}

/// Reads one more window, which must hold whole calls.
fn take(tally: &Tally, mut windows: Windows, durations: &[u64]) -> Windows {
    if let Some(window) = tally.read_since(&mut windows.seen, WINDOW, || false) {
        let binned: u64 = window.buckets.iter().map(|&(_, count)| count).sum();
        assert_eq!(binned, window.get(Quantity::Calls) as u64);
        windows.all.merge(&window);
        let calls = windows.all.get(Quantity::Calls) as usize;
        assert_eq!(
            windows.all.get(Quantity::Total) as u64,
            1 + durations[..calls - 1].iter().sum::<u64>()
        );
    }
    windows
}

/// Races a reader with a writer of `durations`. The windows together must hold each call once.
fn check(durations: &'static [u64]) {
    let between_calls = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let has_raced = between_calls.clone();
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(1);
    model.check(move || {
        let tally = link::leak(Tally::new());
        tally.allocate_bucket(0);
        durations.iter().chain(&[1]).for_each(|&ticks| tally.bucket(ticks).unwrap().set(0));
        add_call(tally, 1);

        // Loom runs this thread first, and then lets each of the reader's loads see any store that
        // the memory model allows. With the roles swapped, it would try only one order.
        let reader = thread::spawn(move || take(tally, Windows::default(), durations));
        durations.iter().for_each(|&ticks| add_call(tally, ticks));
        let windows = reader.join().unwrap();
        if (2..=durations.len() as u128).contains(&windows.all.get(Quantity::Calls)) {
            between_calls.store(true, Ordering::Relaxed);
        }
        let all = take(tally, windows, durations).all;

        let mut expected = Vec::new();
        for &ticks in durations.iter().chain(&[1]) {
            *readout::count_mut(&mut expected, TickBuckets::index(ticks) as u16) += 1;
        }
        assert_eq!(all.buckets, expected);
    });
    assert!(has_raced.load(Ordering::Relaxed), "the model never let the reader in between calls");
}

#[test]
fn a_reader_never_sees_half_a_call() {
    check(&[7, 2]);
}

#[test]
fn calls_that_share_a_bucket_are_counted_once() {
    check(&[7, 1]);
}

#[test]
fn a_late_duration_that_is_binned_meanwhile_is_counted_once() {
    check(&[7, 2, 9]);
}
