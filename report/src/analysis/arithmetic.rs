//! Sums and ratios of times, which never overflow and are never NaN.

use std::time::Duration;

use crate::units::nanoseconds;

/// Calls `Duration::from_nanos`, whose division would otherwise be compiled at each use.
#[inline(never)]
pub(crate) fn from_ns(ns: u64) -> Duration {
    Duration::from_nanos(ns)
}

/// Adds two times. The sum stops at `u64::MAX` nanoseconds.
#[inline(never)]
pub(crate) fn plus(one: Duration, other: Duration) -> Duration {
    one.saturating_add(other).min(Duration::from_nanos(u64::MAX))
}

#[inline(never)]
pub(crate) fn add(sum: &mut Duration, time: Duration) {
    *sum = plus(*sum, time);
}

/// What is left of `time` without `part`, if anything.
#[inline(never)]
pub(crate) fn less(time: Duration, part: Duration) -> Duration {
    time.saturating_sub(part)
}

/// A time as a real number of nanoseconds.
#[inline(never)]
pub(crate) fn real_ns(time: Duration) -> f64 {
    nanoseconds(time) as f64
}

/// The time nearest to a real number of nanoseconds.
#[inline(never)]
pub(crate) fn rounded(ns: f64) -> Duration {
    Duration::from_nanos(ns.round() as u64)
}

/// `part / whole`, or `None` where that is no finite number.
pub(crate) fn divide(part: f64, whole: f64) -> Option<f64> {
    Some(part / whole).filter(|ratio| ratio.is_finite())
}

/// `part / whole`, or zero without a whole.
#[inline(never)]
pub(crate) fn share(part: Duration, whole: Duration) -> f64 {
    divide(real_ns(part), real_ns(whole)).unwrap_or(0.0)
}

/// `time / count`, or zero without a count.
#[inline(never)]
pub(crate) fn per(time: Duration, count: u64) -> Duration {
    Duration::from_nanos(nanoseconds(time).checked_div(count).unwrap_or(0))
}
