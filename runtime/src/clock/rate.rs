//! The counter's rate, from readings of it beside the operating system's clock.

/// Both clocks at one moment.
#[derive(Clone, Copy)]
pub struct Pair {
    pub ticks: u64,
    pub ns: u64,
}

/// A pair is accurate to tens of nanoseconds, so a rate measured over this long is precise enough
/// to keep.
const SETTLED_NS: u64 = 10_000_000;
const CHECK_NS: u64 = 100_000;
const REMEASURE_NS: u64 = 2_000_000;
const TOLERANCE: f64 = 0.0008;

pub enum Rate {
    Provisional(f64),
    Settled(f64),
}

fn ns_per_tick(from: Pair, to: Pair) -> f64 {
    to.ns.saturating_sub(from.ns) as f64 / to.ticks.saturating_sub(from.ticks).max(1) as f64
}

/// Measures from `origin`, which was read at start-up, so that nothing has to wait then.
///
/// A suspend since then may have stopped either clock or restarted the counter. A short, fresh
/// measurement shows that, and a longer one then replaces the rate.
pub fn measure(origin: Pair, mut read: impl FnMut() -> Pair) -> Rate {
    let now = read();
    let overall = ns_per_tick(origin, now);
    if now.ns.saturating_sub(origin.ns) < SETTLED_NS {
        return Rate::Provisional(overall);
    }
    let mut rate_over = |ns: u64| loop {
        let later = read();
        if later.ns.saturating_sub(now.ns) >= ns {
            break ns_per_tick(now, later);
        }
    };
    let agrees = (rate_over(CHECK_NS) / overall - 1.0).abs() < TOLERANCE;
    Rate::Settled(if agrees { overall } else { rate_over(REMEASURE_NS) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The settled rate of a 3 GHz counter that reads `ticks` one second after the origin.
    fn settled_rate(ticks: u64) -> f64 {
        let mut now = Pair { ticks, ns: 1_000_000_000 };
        let read = || {
            now = Pair { ticks: now.ticks + 3000, ns: now.ns + 1000 };
            now
        };
        match measure(Pair { ticks: 5_000_000, ns: 0 }, read) {
            Rate::Settled(rate) => rate,
            Rate::Provisional(_) => panic!("a second is long enough to settle"),
        }
    }

    #[test]
    fn a_suspend_does_not_corrupt_the_rate() {
        let (awake, ran_on, restarted) = (3_005_000_000, 900_000_000_000, 17);
        for ticks in [awake, ran_on, restarted] {
            assert!((settled_rate(ticks) * 3.0 - 1.0).abs() < 1e-6, "at {ticks} ticks");
        }
    }
}
