//! Device timelines, and what the host did meanwhile.

use std::time::Duration;

use crate::analysis::Timing;

/// One queue or stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceSummary {
    /// Its name.
    pub name: String,
    /// How its intervals were measured.
    pub method: String,
    /// Whether that was the fallback without timestamps: a drain around each interval.
    pub is_drained: bool,
    /// The least that the measuring adds to each interval.
    pub timer_cost: Duration,
    /// Intervals that were measured.
    pub intervals: u64,
    /// Intervals that could not be.
    pub lost: u64,
    /// The union of the intervals.
    pub busy: Duration,
    /// The gaps between them.
    pub idle: Duration,
    /// Busy and idle time together.
    pub span: Duration,
    /// Busy time over the span.
    pub utilization: f64,
    /// Idle time over the span.
    pub idle_share: f64,
    /// The steps that its intervals came from.
    pub steps: u64,
    /// The other steps that launched work, which was left untimed on purpose.
    pub untimed_steps: u64,
    /// The mean busy time of a timed step, if there was one. It leaves out work outside steps.
    pub busy_per_step: Option<Duration>,
    /// Busy time over wall time. Each untimed step counts as a mean timed one, up to the whole.
    pub share_of_wall: f64,
    /// The phases that launched its work, in declaration order.
    pub phases: Vec<DevicePhase>,
    /// Its work by section and the name in the key, longest first.
    pub families: Vec<Kernel>,
    /// Its work whose keys have shapes, by section and key, longest first.
    pub shapes: Vec<Kernel>,
}

/// The work that one phase launched on a device.
///
/// The phase is the section directly under a step. Outside steps it is the top-level section, or
/// the one below that if a single section holds everything.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DevicePhase {
    /// The phase's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// The sum of its intervals as `total`, and the gaps before them as `idle`.
    pub timing: Timing,
    /// Its part of the device's summed intervals.
    pub share: f64,
    /// Its work by section and key, longest first. Integer keys are summed.
    pub kernels: Vec<Kernel>,
}

/// Some intervals of one section on a device. [`Timing::rates`] gives their FLOP/s and bytes/s.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// The section's name, then the key as `[64x64x64]`.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// The statistics.
    pub timing: Timing,
    /// Its part of the device's summed intervals.
    pub share: f64,
    /// Whether the timer's own cost is over a tenth of the mean interval, which then reads long.
    pub is_near_timer_cost: bool,
}

/// The host's time in one phase, as [`DevicePhase`] defines phases.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostPhase {
    /// The phase's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// The time that guards measured in it and in no other phase.
    pub time: Duration,
    /// The part of that in the category `wait`.
    pub wait: Duration,
    /// The part of that in the category `submit`.
    pub submit: Duration,
}
