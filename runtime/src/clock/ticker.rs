//! One source of ticks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{calibration, counter, to_ns};
use crate::input::config::Clock;
use crate::os::ns_since_load;
use crate::store::link::leak;
use crate::store::stack;

/// Bare WebAssembly has no clock, and `Instant::now` panics there.
const HAS_OS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

#[derive(Clone, Copy, Debug)]
enum Mechanism {
    Counter,
    Os,
    Custom(fn() -> u64),
    Absent,
}

/// A clock. The ticks of two different ones can be neither compared nor added.
#[derive(Debug)]
pub struct Ticker {
    mechanism: Mechanism,
    /// The clock's reading when it was last chosen.
    chosen_at: AtomicU64,
    /// What two fenced readings measure with nothing between them, in 256ths of a tick, once that is
    /// known.
    pub fenced_cost: AtomicU64,
}

static COUNTER: Ticker = Ticker::new(Mechanism::Counter);
static OS: Ticker = Ticker::new(Mechanism::Os);
pub(super) static ABSENT: Ticker = Ticker::new(Mechanism::Absent);

impl Ticker {
    pub const UNKNOWN_COST: u64 = u64::MAX;

    const fn new(mechanism: Mechanism) -> Self {
        Self {
            mechanism,
            chosen_at: AtomicU64::new(0),
            fenced_cost: AtomicU64::new(Self::UNKNOWN_COST),
        }
    }

    pub(super) fn choose(clock: Clock) -> &'static Self {
        let ticker = match clock {
            Clock::Custom(read) => leak(Self::new(Mechanism::Custom(read))),
            _ if !HAS_OS_CLOCK => &ABSENT,
            Clock::Auto if counter::is_trusted() => {
                calibration::origin();
                &COUNTER
            }
            Clock::Auto | Clock::Os => &OS,
        };
        ticker.chosen_at.store(ticker.read(), Relaxed);
        ticker
    }

    /// A number that no other clock has.
    #[inline]
    pub fn id(&'static self) -> u64 {
        std::ptr::from_ref(self).addr() as u64
    }

    pub fn chosen_at(&self) -> u64 {
        self.chosen_at.load(Relaxed)
    }

    pub fn name(&self) -> &'static str {
        match self.mechanism {
            Mechanism::Counter => counter::NAME,
            Mechanism::Os => "os",
            Mechanism::Custom(_) => "custom",
            Mechanism::Absent => "none",
        }
    }

    #[inline]
    pub fn is_counter(&self) -> bool {
        matches!(self.mechanism, Mechanism::Counter)
    }

    /// Without a clock, only calls are counted.
    pub fn is_present(&self) -> bool {
        !matches!(self.mechanism, Mechanism::Absent)
    }

    /// Whether it is known to follow real time.
    pub fn is_real(&self) -> bool {
        matches!(self.mechanism, Mechanism::Counter | Mechanism::Os)
    }

    #[inline]
    pub fn read(&self) -> u64 {
        if self.is_counter() { counter::read() } else { self.wall_ns() }
    }

    /// Nanoseconds since the program was loaded, or whatever a custom clock says.
    pub fn wall_ns(&self) -> u64 {
        match self.mechanism {
            Mechanism::Counter | Mechanism::Os => ns_since_load(),
            Mechanism::Custom(read) => stack::unrecorded(read),
            Mechanism::Absent => 0,
        }
    }

    #[inline]
    pub fn ns_per_tick(&self) -> f64 {
        if self.is_counter() { calibration::ns_per_tick() } else { 1.0 }
    }

    /// A reading of this clock as `wall_ns` would have given it.
    pub fn to_wall_ns(&self, ticks: u64, ns_per_tick: f64) -> u64 {
        if !self.is_counter() {
            return ticks;
        }
        let origin = calibration::origin();
        origin.ns.saturating_add(to_ns(ticks.saturating_sub(origin.ticks), ns_per_tick))
    }
}

/// A reading that stays with its clock, whichever is chosen afterwards.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    ticker: &'static Ticker,
    ticks: u64,
}

impl Moment {
    #[inline]
    pub fn now(ticker: &'static Ticker) -> Self {
        Self::at(ticker, ticker.read())
    }

    #[inline]
    pub fn at(ticker: &'static Ticker, ticks: u64) -> Self {
        Self { ticker, ticks }
    }

    #[inline(never)]
    pub fn elapsed_ns(self) -> u64 {
        to_ns(self.ticker.read().saturating_sub(self.ticks), self.ticker.ns_per_tick())
    }

    #[inline]
    pub fn wall_ns(self) -> u64 {
        self.ticker.to_wall_ns(self.ticks, self.ticker.ns_per_tick())
    }
}
