//! Relates the processor's counter to the operating system's clock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::counter::{self, read as counter};
use super::rate::{self, Pair, Rate};
use crate::os::ns_since_load;

/// Reads both clocks a few times and keeps the quickest attempt, since any one may have been
/// interrupted.
fn read_pair() -> Pair {
    let attempt = |_| {
        let (before, ns, after) = (fenced_counter(), ns_since_load(), fenced_counter());
        let width = after.wrapping_sub(before);
        (width, Pair { ticks: before.wrapping_add(width / 2), ns })
    };
    let [first, rest @ ..] = [(); 3].map(attempt);
    rest.into_iter().fold(first, |best, next| if next.0 < best.0 { next } else { best }).1
}

fn fenced_counter() -> u64 {
    counter::fence();
    counter()
}

/// The first reading of both clocks.
pub fn origin() -> Pair {
    static ORIGIN: OnceLock<Pair> = OnceLock::new();
    *ORIGIN.get_or_init(read_pair)
}

static SETTLED_RATE: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub fn ns_per_tick() -> f64 {
    match SETTLED_RATE.load(Relaxed) {
        0 => measure_rate(),
        settled => f64::from_bits(settled),
    }
}

#[cold]
#[inline(never)]
fn measure_rate() -> f64 {
    let stated = counter::stated_hertz().map(|hertz| Rate::Settled(1e9 / hertz as f64));
    match stated.unwrap_or_else(|| rate::measure(origin(), read_pair)) {
        Rate::Provisional(rate) => rate,
        Rate::Settled(rate) => {
            SETTLED_RATE.store(rate.to_bits(), Relaxed);
            rate
        }
    }
}
