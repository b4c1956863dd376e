//! Time on a device's own timeline, such as a GPU queue's.

use core::ops::Range;
use core::time::Duration;

#[cfg(feature = "on-demand")]
use crate::collector::{self, devices};

/// Device work that `launch!` has filed under the open section and step, and whose interval a
/// [`Timeline`] will be told later.
#[derive(Clone, Copy)]
#[must_use = "nothing is recorded until a `Timeline` is given the launch's interval"]
pub struct Launch {
    #[cfg(feature = "on-demand")]
    pub(crate) origin: Option<devices::Origin>,
}

impl Launch {
    /// A launch that is not recorded.
    #[inline(always)]
    pub const fn idle() -> Self {
        Self {
            #[cfg(feature = "on-demand")]
            origin: None,
        }
    }

    /// Whether its interval is wanted. With profiling off it is the constant `false`.
    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        if_on!(self.origin.is_some(), false)
    }
}

opaque_debug!(Launch);

/// One queue or stream of a device. The report gives its busy and idle time, and lists its
/// intervals under the sections that launched them.
///
/// ```
/// # #[phasetime::profile_sections] enum Op { Gemm }
/// let mut queue = phasetime::Timeline::new("queue 0", "timestamps", std::time::Duration::ZERO);
/// let launch = phasetime::launch!(Op::Gemm, key = [64, 64, 64], flops = 2 * 64 * 64 * 64);
/// // Some steps later, once the device has said when the work ran:
/// queue.record([(launch, 1_000..4_500)]);
/// ```
#[derive(Debug)]
pub struct Timeline {
    #[cfg(feature = "on-demand")]
    cursor: devices::Cursor,
}

impl Timeline {
    /// Names a timeline, the `method` by which its intervals are measured, and about how much that
    /// adds to each. Timelines that agree in all three are reported as one.
    #[inline]
    pub fn new(name: &str, method: &str, timer_cost: Duration) -> Self {
        Self {
            #[cfg(feature = "on-demand")]
            cursor: collector::with(|state| {
                state.open_timeline(devices::Lane {
                    name: name.to_owned(),
                    method: method.to_owned(),
                    timer_cost_ns: crate::site::nanoseconds(timer_cost),
                    ..devices::Lane::default()
                })
            }),
        }
    }

    /// Records when launches ran, in nanoseconds on the device's clock.
    ///
    /// Intervals may overlap, and those of one call may come in any order. Make the calls in the
    /// order in which the work ran. A reversed interval counts as lost. Work launched during
    /// warm-up goes to the warm-up, and work launched before a `reset` is discarded.
    #[inline]
    pub fn record(&mut self, intervals: impl IntoIterator<Item = (Launch, Range<u64>)>) {
        if_on!(crate::recorder::stack::unrecorded(|| {
            let recorded =
                intervals.into_iter().filter_map(|(launch, ran)| Some((launch.origin?, ran)));
            let recorded = recorded.collect();
            collector::with(|state| state.add_intervals(&mut self.cursor, recorded));
        }))
    }

    /// Says that work which was not timed comes next, so the gap to the next interval is not idle
    /// time, nor part of the span.
    #[inline]
    pub fn skip_ahead(&mut self) {
        if_on!(self.cursor.frontier_ns = None)
    }

    /// Counts launches that could not be measured.
    #[inline]
    pub fn lose(&mut self, launches: u64) {
        if_on!(if launches > 0 {
            collector::with(|state| state.add_losses(&self.cursor, launches));
        })
    }
}
