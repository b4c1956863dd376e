//! Ticks: where they come from and how long they are.

mod counter;
mod rate;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

pub use counter::{processor_name, read as counter};

use crate::recorder::link::{Link, leak};
use crate::recorder::stack;
use crate::{Clock, collector};
use rate::{Pair, Rate};

/// Bare WebAssembly has no clock, and `Instant::now` panics there.
const HAS_OS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

#[derive(Clone, Copy)]
enum Source {
    Counter,
    Os,
    Custom(fn() -> u64),
    Absent,
}

pub type SyncHook = Box<dyn Fn() + Send + Sync>;

static SOURCE: Link<Source> = Link::none();
static SYNC: Link<SyncHook> = Link::none();
static IS_PLAIN: AtomicBool = AtomicBool::new(false);
static SETTLED_RATE: AtomicU64 = AtomicU64::new(0);

/// Chooses the clock, and the hook to call before each reading at a section's boundary.
pub fn select(clock: Clock, sync: Option<&'static SyncHook>) {
    let source = match clock {
        Clock::Custom(read) => Source::Custom(read),
        _ if !HAS_OS_CLOCK => Source::Absent,
        Clock::Auto if counter::is_trusted() => Source::Counter,
        Clock::Auto | Clock::Os => Source::Os,
    };
    if let Source::Counter = source {
        origin();
    }
    SOURCE.set(Some(leak(source)));
    SYNC.set(sync);
    IS_PLAIN.store(matches!(source, Source::Counter) && sync.is_none(), Relaxed);
}

fn source() -> Source {
    if SOURCE.get().is_none() && !stack::is_busy() {
        collector::with(|_| ());
    }
    SOURCE.get().copied().unwrap_or(Source::Absent)
}

pub fn name() -> &'static str {
    match source() {
        Source::Counter => counter::NAME,
        Source::Os => "os",
        Source::Custom(_) => "custom",
        Source::Absent => "none",
    }
}

/// Whether reading the clock many times is harmless and shows what it costs.
pub fn is_measurable() -> bool {
    matches!(source(), Source::Counter | Source::Os) && SYNC.get().is_none()
}

/// Whether a section's boundary is just a read of the processor's counter.
#[inline(always)]
pub fn is_plain() -> bool {
    IS_PLAIN.load(Relaxed)
}

#[inline]
pub fn now() -> u64 {
    if is_plain() { counter() } else { read_source() }
}

fn read_source() -> u64 {
    if let Source::Counter = source() { counter() } else { wall_ns() }
}

/// The time at which a section starts or ends.
#[inline]
pub fn boundary() -> u64 {
    if is_plain() { counter() } else { synchronised_boundary() }
}

#[inline(never)]
fn synchronised_boundary() -> u64 {
    // A hook that panicked while the thread unwinds would abort the program.
    if let Some(hook) = SYNC.get().filter(|_| !std::thread::panicking()) {
        stack::unrecorded(hook);
    }
    read_source()
}

/// Like `boundary`, but the code on either side cannot overlap the reading.
#[inline(always)]
pub fn fenced_boundary() -> u64 {
    counter::fence();
    let now = boundary();
    counter::fence();
    now
}

/// The ticks that two fenced readings measure with nothing between them. That is rarely a whole
/// number, so the caller's `dither`, a random byte, rounds it.
pub fn fenced_cost(dither: u8) -> u64 {
    const PAIRS: usize = 80;
    const KEPT: usize = 64;
    static COST_IN_256THS: AtomicU64 = AtomicU64::new(u64::MAX);
    if !is_measurable() {
        return 0;
    }
    if COST_IN_256THS.load(Relaxed) == u64::MAX {
        let mut costs = [0; PAIRS].map(|_| {
            let start = fenced_boundary();
            fenced_boundary().saturating_sub(start)
        });
        costs.sort_unstable();
        COST_IN_256THS.store(costs[..KEPT].iter().sum::<u64>() * 256 / KEPT as u64, Relaxed);
    }
    (COST_IN_256THS.load(Relaxed) + u64::from(dither)) / 256
}

/// Nanoseconds since the program was loaded, or whatever a custom clock says.
pub fn wall_ns() -> u64 {
    match source() {
        Source::Counter | Source::Os => os_ns(),
        Source::Custom(read) => stack::unrecorded(read),
        Source::Absent => 0,
    }
}

pub fn os_ns() -> u64 {
    static START: OnceLock<Instant> = OnceLock::new();
    START.get_or_init(Instant::now).elapsed().as_nanos() as u64
}

/// The tightest of a few readings, since any one may have been interrupted.
fn read_pair() -> Pair {
    let attempt = |_| {
        let (before, ns, after) = (fenced_counter(), os_ns(), fenced_counter());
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

fn origin() -> Pair {
    static ORIGIN: OnceLock<Pair> = OnceLock::new();
    *ORIGIN.get_or_init(read_pair)
}

pub fn ns_per_tick() -> f64 {
    if !matches!(source(), Source::Counter) {
        return 1.0;
    }
    if let settled @ 1.. = SETTLED_RATE.load(Relaxed) {
        return f64::from_bits(settled);
    }
    let stated = counter::stated_hertz().map(|hertz| Rate::Settled(1e9 / hertz as f64));
    match stated.unwrap_or_else(|| rate::measure(origin(), read_pair)) {
        Rate::Provisional(rate) => rate,
        Rate::Settled(rate) => {
            SETTLED_RATE.store(rate.to_bits(), Relaxed);
            rate
        }
    }
}

/// Exact for a clock that counts nanoseconds, even past the 53 bits of an `f64`.
#[inline]
pub fn to_ns(ticks: u64, ns_per_tick: f64) -> u64 {
    if ns_per_tick == 1.0 { ticks } else { (ticks as f64 * ns_per_tick + 0.5) as u64 }
}

/// A reading of the clock as `wall_ns` would have given it.
pub fn to_wall_ns(ticks: u64, ns_per_tick: f64) -> u64 {
    let origin = if let Source::Counter = source() { origin() } else { Pair { ticks: 0, ns: 0 } };
    origin.ns.saturating_add(to_ns(ticks.saturating_sub(origin.ticks), ns_per_tick))
}

pub fn ns_since(start: u64) -> u64 {
    to_ns(now().saturating_sub(start), ns_per_tick())
}
