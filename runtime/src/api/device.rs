//! Time on a device's own timeline, such as a GPU queue's.

use core::ops::Range;
use core::time::Duration;

use crate::Stopwatch;
#[cfg(feature = "on-demand")]
use crate::{collector::devices, recorder::launch, session, store::stack::unrecorded};

/// Device work that `launch!` has filed under the open section and step, and whose interval a
/// [`Timeline`] will be told later.
#[derive(Clone, Copy)]
#[must_use = "nothing is recorded until a `Timeline` is given the launch's interval"]
pub struct Launch {
    #[cfg(feature = "on-demand")]
    pub(crate) origin: Option<devices::LaunchOrigin>,
}

impl Launch {
    /// A launch that is not recorded.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn idle() -> Self {
        Self {
            #[cfg(feature = "on-demand")]
            origin: None,
        }
    }

    /// Whether its interval is wanted. With profiling off it is the constant `false`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        if_on!(self.origin.is_some(), false)
    }

    /// How many steps had ended before the one that it is in. `None` outside steps.
    #[doc(hidden)]
    #[inline(always)]
    pub fn step(&self) -> Option<u64> {
        if_on!(self.origin.as_ref().and_then(devices::LaunchOrigin::step), None)
    }

    /// The same section, key and work, launched again under the section and step that are open
    /// now. This is for recorded commands that are replayed, such as a CUDA graph.
    #[doc(hidden)]
    #[inline]
    pub fn again(&self) -> Self {
        if_on!(Self { origin: self.origin.as_ref().and_then(launch::again) }, *self)
    }

    /// The same launch with no `flops`, `bytes` or `items`, for further intervals of it.
    #[doc(hidden)]
    #[inline]
    pub fn without_work(mut self) -> Self {
        if_on!(if let Some(origin) = &mut self.origin {
            origin.work = crate::input::Amounts::NONE;
        });
        self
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
    /// Names a timeline, the `method` by which its intervals are measured, and the least that this
    /// adds to each. Timelines that agree in name and method are reported as one.
    #[inline]
    pub fn new(name: &str, method: &str, timer_cost: Duration) -> Self {
        Self {
            #[cfg(feature = "on-demand")]
            cursor: session::with(|session| {
                session.collector.open_timeline(phasetime_report::model::Device {
                    name: name.to_owned(),
                    method: method.to_owned(),
                    timer_cost_ns: crate::api::site::nanoseconds(timer_cost),
                    ..phasetime_report::model::Device::default()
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
        if_on!({
            // The iterator is the program's own code, in which sections and launches must work.
            let intervals = intervals.into_iter();
            let mut recorded = unrecorded(|| Vec::with_capacity(intervals.size_hint().0));
            for (launch, ran) in intervals {
                unrecorded(|| recorded.extend(launch.origin.map(|origin| (origin, ran))));
            }
            if !recorded.is_empty() {
                session::with(|session| {
                    session.collector.add_intervals(&mut self.cursor, recorded)
                });
            }
        })
    }

    /// Says that work which was not timed comes next, so the gap to the next interval is not idle
    /// time, nor part of the span.
    #[doc(hidden)]
    #[inline]
    pub fn skip_ahead(&mut self) {
        if_on!(self.cursor.frontier_ns = None)
    }

    /// Says that work which was not timed starts at `start_ns`. The gap before it is idle time of
    /// the section that launched it, and what follows is as after [`skip_ahead`](Self::skip_ahead).
    #[doc(hidden)]
    #[inline]
    pub fn idle_until(&mut self, launch: Launch, start_ns: u64) {
        if_on!(if let Some(origin) = &launch.origin {
            session::with(|session| session.collector.add_idle(&self.cursor, origin, start_ns));
        });
        self.skip_ahead();
    }

    /// Counts the step of this launch as one whose work is left untimed on purpose. Call it once
    /// for each such step, and the device's share of wall time is scaled up to cover them.
    #[doc(hidden)]
    #[inline]
    pub fn skip_step(&mut self, launch: Launch) {
        if_on!(if let Some(origin) = &launch.origin {
            session::with(|session| session.collector.add_untimed_step(&self.cursor, origin));
        })
    }

    /// Says that the work at `start_ns` was not handed to the device until `handed_over` started.
    /// That places the lane in a trace better than launches do, if work is recorded long before it
    /// is submitted. Call it before recording that work.
    #[doc(hidden)]
    #[inline]
    pub fn align(&mut self, handed_over: Stopwatch, start_ns: u64) {
        if_on!(self.cursor.align(handed_over.start, start_ns))
    }

    /// Counts launches that could not be measured.
    #[doc(hidden)]
    #[inline]
    pub fn lose(&mut self, launches: u64) {
        if_on!(if launches > 0 {
            let resets = crate::store::window::resets();
            session::with(|session| session.collector.add_losses(&self.cursor, resets, launches));
        })
    }
}
