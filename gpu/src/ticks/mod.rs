//! Turns the raw timestamps of a device into times that can be trusted.
//!
//! A raw timestamp is a count of ticks, and it can be false in four ways:
//!
//! - It is a placeholder. Metal writes all ones for a sample that failed, and leaves a zero where it
//!   took none.
//! - It is left over from the last use of its query, because the work that was to write it never ran.
//! - The counter has wrapped. Vulkan allows counters of 36 to 64 bits, and wgpu does not say which.
//! - The counter was reset or paused, as Vulkan allows power management to do between submissions.
//!
//! [`StaleFilter`] removes the first two kinds. [`DeviceClock`] deals with the others by asking the
//! host's clock, which knows a time before the work began and a time after it ended.

#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::time::Instant;

use crate::batch::MARKS_PER_BATCH;

/// The narrowest counter that Vulkan allows. At a tick a nanosecond it wraps every 69 seconds.
const FEWEST_BITS: u32 = 36;
/// The time given to the first timestamp. It leaves room for work that ran earlier and is read later.
const ORIGIN_NS: i128 = 1 << 60;

/// Remembers what each query of a batch held when it was last read.
pub struct StaleFilter([u64; MARKS_PER_BATCH]);

impl StaleFilter {
    pub fn new() -> Self {
        Self([0; MARKS_PER_BATCH])
    }

    /// Gives `None` in place of each timestamp that is a placeholder or a leftover.
    pub fn fresh(&mut self, ticks: impl Iterator<Item = u64>) -> Vec<Option<u64>> {
        let fresh = |(tick, last): (u64, &mut u64)| {
            let is_sample = tick != 0 && tick != u64::MAX;
            (is_sample && std::mem::replace(last, tick) != tick).then_some(tick)
        };
        ticks.zip(&mut self.0).map(fresh).collect()
    }
}

/// Two times on the host's clock, between which all the work of a batch must have run.
#[derive(Clone, Copy)]
pub struct HostWindow {
    pub opened: Instant,
    pub closed: Instant,
}

impl HostWindow {
    /// The least and the most that a device's clock may advance from any moment in this window to
    /// any moment in `other`. It allows for a clock that is coarse, or a few percent fast or slow.
    fn ns_until(self, other: Self) -> RangeInclusive<i128> {
        let slack = |ns: i128| ns.abs() / 16 + 10_000;
        let least = ns_between(self.closed, other.opened);
        let most = ns_between(self.opened, other.closed);
        least - slack(least)..=most + slack(most)
    }
}

/// This is negative if `to` is the earlier.
fn ns_between(from: Instant, to: Instant) -> i128 {
    let ns = |from, to: Instant| to.saturating_duration_since(from).as_nanos() as i128;
    ns(from, to) - ns(to, from)
}

/// Places the timestamps of one queue on a timeline of nanoseconds that neither wraps nor jumps.
pub struct DeviceClock {
    /// The nanoseconds in a tick, times 2^32. Ticks can be too large for an `f64` to hold exactly.
    period: i128,
    landmark: Option<Landmark>,
}

/// What the next batch is placed against.
#[derive(Clone, Copy)]
struct Landmark {
    /// One timestamp of the latest batch, its place on the timeline, and that batch's window.
    tick: u64,
    ns: i128,
    window: HostWindow,
    /// The nanoseconds from that timestamp to the batch's first, and to its last.
    first: i128,
    last: i128,
    /// Where all the work so far ends on the timeline, and when the host knew it to have ended.
    end_ns: i128,
    ended: Instant,
}

impl DeviceClock {
    pub fn new(ns_per_tick: f32) -> Self {
        let period = (f64::from(ns_per_tick) * 2_f64.powi(32)) as i64;
        Self { period: period.into(), landmark: None }
    }

    /// Gives the time of each timestamp in a batch, or `None` if the host's clock contradicts it.
    pub fn place(&mut self, ticks: &[Option<u64>], window: HostWindow) -> Vec<Option<u64>> {
        self.try_place(ticks, window).unwrap_or_else(|| vec![None; ticks.len()])
    }

    fn try_place(&mut self, ticks: &[Option<u64>], window: HostWindow) -> Option<Vec<Option<u64>>> {
        // The others are measured from the median, so that one wild value spoils only itself.
        let tick = median(ticks)?;
        let within = window.ns_until(window);
        let offsets: Vec<_> =
            ticks.iter().map(|&other| self.elapsed_ns(tick, other?, &within)).collect();
        let (first, last) = (*offsets.iter().flatten().min()?, *offsets.iter().flatten().max()?);
        if !within.contains(&(last - first)) {
            return None;
        }

        let known = self.landmark.unwrap_or(Landmark {
            tick,
            ns: ORIGIN_NS,
            window,
            first,
            last,
            end_ns: ORIGIN_NS,
            ended: window.closed,
        });
        // The host's clock limits the time between the two batches. The limit is narrowed so that it
        // holds for their first and last timestamps, and not only for their medians.
        let (least, most) = known.window.ns_until(window).into_inner();
        let possible = least + known.last - first..=most + known.first - last;
        let ns = match self.elapsed_ns(known.tick, tick, &possible) {
            Some(elapsed) => known.ns + elapsed,
            // The counter cannot say how long the gap before this batch was. The gap is then only
            // the time in which the host knows that none of the timed work was running.
            None => known.end_ns + ns_between(known.ended, window.opened).max(0) - first,
        };
        let (end_ns, ended) = (known.end_ns.max(ns + last), known.ended.max(window.closed));
        self.landmark = Some(Landmark { tick, ns, window, first, last, end_ns, ended });
        Some(offsets.into_iter().map(|offset| (ns + offset?).try_into().ok()).collect())
    }

    /// Gives the time from one timestamp to another, if exactly one number of wraps between them
    /// makes it a `possible` time.
    ///
    /// The counter is at least as wide as both values. If it is wider, its true cycle is a multiple
    /// of the one that is assumed here, so the true time is still among those that are considered.
    #[inline]
    fn elapsed_ns(&self, from: u64, to: u64, possible: &RangeInclusive<i128>) -> Option<i128> {
        let bits = (u64::BITS - (from | to).leading_zeros()).max(FEWEST_BITS);
        let cycle = self.period << (bits - 32);
        let mut elapsed = ((i128::from(to) - i128::from(from)) * self.period) >> 32;
        let (least, most) = (*possible.start(), *possible.end());
        // Wraps are rare, and the division is slow.
        if !possible.contains(&elapsed) {
            elapsed = least + (elapsed - least).checked_rem_euclid(cycle)?;
        }
        (elapsed <= most && elapsed - cycle < least && elapsed + cycle > most).then_some(elapsed)
    }
}

fn median(ticks: &[Option<u64>]) -> Option<u64> {
    let mut ticks: Vec<_> = ticks.iter().flatten().copied().collect();
    let middle = ticks.len().checked_sub(1)? / 2;
    Some(*ticks.select_nth_unstable(middle).1)
}
