//! Ticks: where they come from, how long they are, and how many of them a thread spent off its core.

pub mod absence;
mod calibration;
mod counter;
mod rate;
mod run_queue;
mod ticker;

pub use counter::{fence, processor_name, read as counter};
pub use run_queue::{QueueBudget, TIME_SLICE_NS};
pub use ticker::{Moment, Ticker};

use crate::input::config::Clock;
use crate::store::link::Link;
use crate::store::{stack, window};

pub type SyncHook = Box<dyn Fn() + Send + Sync>;

static TICKER: Link<Ticker> = Link::none();
static SYNC: Link<SyncHook> = Link::none();

pub fn choose(clock: Clock) {
    TICKER.set(Some(Ticker::choose(clock)));
    set_sync_hook(SYNC.get());
}

/// Sets the hook to call before each reading at a section's boundary.
pub fn set_sync_hook(hook: Option<&'static SyncHook>) {
    SYNC.set(hook);
    window::set_clock_plain(ticker().is_counter() && hook.is_none());
}

/// The clock in use, unless the session has yet to start.
#[inline]
pub fn chosen() -> Option<&'static Ticker> {
    TICKER.get()
}

#[inline]
pub fn ticker() -> &'static Ticker {
    chosen().unwrap_or(&ticker::ABSENT)
}

/// Whether reading the clock many times is harmless and shows what it costs.
pub fn is_measurable() -> bool {
    ticker().is_real() && SYNC.get().is_none()
}

/// Whether a section's boundary is just a read of the processor's counter.
#[inline(always)]
pub fn is_plain() -> bool {
    window::is_clock_plain()
}

#[inline]
pub fn now() -> u64 {
    ticker().read()
}

#[inline]
pub fn wall_ns() -> u64 {
    ticker().wall_ns()
}

#[inline]
pub fn ns_per_tick() -> f64 {
    ticker().ns_per_tick()
}

#[inline]
pub fn synchronises() -> bool {
    SYNC.get().is_some()
}

/// Waits for the device, if the program asked for that at every boundary of a section.
#[inline]
pub fn synchronise() {
    // A hook that panicked while the thread unwinds would abort the program.
    if let Some(hook) = SYNC.get().filter(|_| !std::thread::panicking()) {
        stack::unrecorded(hook);
    }
}

/// Converts ticks to nanoseconds. A clock that counts nanoseconds is converted exactly, even past
/// the 53 bits of an `f64`.
#[inline]
pub fn to_ns(ticks: u64, ns_per_tick: f64) -> u64 {
    if ns_per_tick == 1.0 {
        return ticks;
    }
    // On x86-64, signed conversions take a fifth of the instructions. The limit is decades of ticks.
    (ticks.min(i64::MAX as u64) as i64 as f64 * ns_per_tick + 0.5) as i64 as u64
}
