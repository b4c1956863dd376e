//! Device timelines: how busy a queue or stream was.

/// One queue or stream. Its span is its busy time plus its idle time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Device {
    /// The name in reports.
    pub name: String,
    /// How intervals were measured, such as `timestamps`, `events` or `drain`.
    pub method: String,
    /// The least that the measuring adds to each interval: what an empty one reads.
    pub timer_cost_ns: u64,
    /// How many intervals were recorded.
    pub intervals: u64,
    /// How many steps they came from. If only one step in N is timed, this device's times per step
    /// are divided by this, and not by the profile's count of steps.
    pub steps: u64,
    /// How many other steps launched work that was left untimed on purpose.
    pub untimed_steps: u64,
    /// The length of their union.
    pub busy_ns: u64,
    /// The gaps between them.
    pub idle_ns: u64,
    /// The idle time in gaps of over 200 us, which are too long to be the launch of one kernel.
    pub long_gaps_ns: u64,
    /// Intervals that were asked for and could not be measured.
    pub lost: u64,
    /// Where the latest interval ended, on the device's clock. Only recording needs it.
    pub frontier_ns: Option<u64>,
}

impl Device {
    pub(crate) const LONG_GAP_NS: u64 = 200_000;

    /// Whether all of its work was measured in every step, and not only the launches that the
    /// program marked.
    #[cfg(feature = "render")]
    pub(crate) fn sees_all_work(&self) -> bool {
        self.method == "cupti"
    }

    /// The number of steps that its time is spread over, out of `all`. If all its work was
    /// measured, the steps in which it had nothing to do count too.
    #[cfg(feature = "render")]
    pub(crate) fn timed_steps(&self, all: u64) -> u64 {
        if self.sees_all_work() { self.steps.max(all) } else { self.steps }
    }

    /// Adds an interval and returns the idle time before it. Intervals come in order of their
    /// starts, which is what keeps the union in fixed memory.
    pub fn add(&mut self, start_ns: u64, end_ns: u64) -> u64 {
        let frontier_ns = self.frontier_ns.unwrap_or(start_ns);
        let gap_ns = start_ns.saturating_sub(frontier_ns);
        self.intervals += 1;
        self.add_gap(gap_ns);
        self.busy_ns =
            self.busy_ns.saturating_add(end_ns.saturating_sub(start_ns.max(frontier_ns)));
        self.frontier_ns = Some(frontier_ns.max(end_ns));
        gap_ns
    }

    /// Adds one stretch of idle time.
    #[inline]
    pub fn add_gap(&mut self, ns: u64) {
        self.idle_ns = self.idle_ns.saturating_add(ns);
        if ns > Self::LONG_GAP_NS {
            self.long_gaps_ns = self.long_gaps_ns.saturating_add(ns);
        }
    }
}
