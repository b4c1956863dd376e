//! What stands out in a profile, in plain words, and the list of rules.

use std::time::Duration;

#[cfg(feature = "render")]
use super::compute::findings::{
    Findings, cause, coverage, functions, roofline, scheduling, spread, trust,
};
use crate::{Part, analysis::Measure, model::Key};

/// Something that stands out.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that it met.
    pub kind: FindingKind,
    /// How much it matters.
    pub severity: Severity,
    /// The section that it is about: a position in `Profile::sections`.
    pub section: Option<usize>,
    /// What was found, as a short sentence.
    pub message: String,
    /// The figures behind it, and any remedy.
    pub evidence: String,
    /// The time that is at stake, which orders the findings of one kind.
    pub(super) time: Duration,
    /// Whether it explains over half of what the user waits for, and so comes before all others.
    pub(super) leads: bool,
    pub(crate) target: Target,
}

/// What a finding is about, beyond its section, so that the page can lead there.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Target {
    pub measure: Measure,
    /// The one path that is meant: a position in the nodes of `Analysis::tree`.
    pub node: Option<usize>,
    /// The one key that is meant.
    pub key: Option<Key>,
    /// The section under which that key is meant: a position in `Profile::sections`.
    pub outer: Option<usize>,
    /// The step, device, function or process that is meant, and the part that lists it.
    pub named: Option<(Part, String)>,
    /// The one thread that is meant, since threads can share a name: a position in `Profile::threads`.
    pub thread: Option<usize>,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing. A healthy program has these too.
    Note,
    /// Something is wrong, with the program or with the measurement.
    Warning,
}

impl Severity {
    /// `note` or `warning`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
        }
    }
}

macro_rules! finding_kinds {
    ($($kind:ident $name:literal $check:expr, $rule:literal)*) => {
        /// The rules. With under 1 ms in a profile, only `Overhead` and `DebugBuild` apply.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum FindingKind {
            $(#[doc = $rule] $kind,)*
        }

        impl FindingKind {
            /// Every kind, in the order in which findings of one severity are reported.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// Its name in files, such as `hot_key`.
            #[inline(never)]
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name),* }
            }

            /// When it is reported.
            pub fn rule(self) -> &'static str {
                match self { $(Self::$kind => $rule),* }
            }

            #[cfg(feature = "render")]
            pub(super) fn check(self) -> fn(&super::Analysis, &mut Findings) {
                match self { $(Self::$kind => $check),* }
            }
        }
    };
}

finding_kinds! {
    Straggler "straggler" spread::straggler, "One process of a merged profile is over 5% behind the others."
    Crowded "crowded" scheduling::crowded, "Threads were preempted for over 20% of the time that they could run. The preempted time is 20 ms or more, and over 10% of the time in sections or of wall time."
    Saturated "saturated" scheduling::saturated, "Futures wait for over half of their time, and the threads that poll them are inside polls for over 90% of the run."
    DeviceBound "device_bound" in_topic!(devices.device_bound), "No one kernel takes over half of the elapsed time, but the host waits for devices for that long. Or a device is busy for over 90% of its span, and for over half of the time in steps or of wall time."
    HotFunction "hot_function" functions::hot_function, "There are 20 or more function samples, which stand for over half of the CPU time and for 10% of wall time or more. It names the function with the most."
    Dominant "dominant" cause::dominant, "One section takes over half of the elapsed time of a step, or of the roots that the program waits for. Or it takes over half of the external or device time, among three or more. Or over half of a run without steps is in no section, and a function that ran there was throttled."
    DebugBuild "debug_build" trust::debug_build, "The program was built with debug assertions."
    Waiting "waiting" cause::waiting, "No one section is dominant, but several together are blocked or waiting for over half of the elapsed time."
    Cancelled "cancelled" scheduling::cancelled, "A section has 5% or more of the time, and 5% or more of its calls were cancelled. A timer that nothing waits for does not count. It is a warning if the cancelled calls can be those that ran longest."
    SlowSteps "slow_steps" in_topic!(steps.slow_steps), "Of the ten slowest of 5 or more steps, some take twice the median or longer, one place holds most of their extra time, and chance does not explain it. It is a warning if that recurs, and adds 1 ms or more to make 3x the median."
    Cpu "cpu" cause::cpu, "A section other than the dominant one uses over half of the CPU time, and that is 10% of wall time or more."
    Bottleneck "bottleneck" in_topic!(categories.limiting_category), "The category transfer, copy, io or wait takes over 30% of the elapsed time, or else the largest category takes over 40%."
    AbovePeak "above_peak" roofline::above_peak, "A section's rate is over 110% of the peak."
    NearPeak "near_peak" roofline::near_peak, "Sections with grade A and the same bound take over half of step time, or without steps, of all time."
    LaunchBound "launch_bound" in_topic!(devices.launch_bound), "A device with 100 or more intervals is idle for over 30% of its span, and neither another CUDA stream of its GPU nor a pause of the category idle fills that time. The mean interval is under 50 us, and most of the idle time is in gaps of 200 us or less, or in launches that take longer."
    DeviceIdle "device_idle" in_topic!(devices.device_idle), "A device is as idle as for launch_bound, but its intervals or its gaps are longer."
    Outside "outside" coverage::outside, "A section that recurs between steps, or between the roots that the program waits for, takes longer than they do."
    Unaccounted "unaccounted" coverage::unaccounted, "Over 20% of step time is work in no section, or else over 20% of busy time, and 10% of the run, is work in \"other\" rows. It does not name a section that calls throttled functions."
    UniqueKeys "unique_keys" in_topic!(keys.unique_keys), "A section has 1,000 or more keys, and 90% of them had one call, as request ids do. It is a warning if further keys were folded."
    HotKey "hot_key" in_topic!(keys.hot_keys), "One of three or more integer keys takes over 1.5x their mean, in a section with 5% or more of the time. Over 2x is a warning."
    LowEfficiency "low_efficiency" roofline::low_efficiency, "A section with 10% or more of the time reaches under 20% of its roofline."
    HeavyTail "heavy_tail" spread::heavy_tails, "Among 20 or more steps, p99 is 3x the median or more, and slow_steps names no cause. Or a path with 5% of the time and at most one key has 100 or more calls, their p99 is 10x the median or more, and preemption does not explain most of it."
    UnbalancedThreads "unbalanced_threads" spread::unbalanced_threads, "One thread spends over 1.5x the mean of all threads in a section that does not mostly wait, and the excess is 10% of wall time or more. Sections in steps that are futures are left out."
    LooksEstimated "looks_estimated" in_topic!(keys.looks_estimated), "The times that record! gave three or more keys are within 0.1% of each other."
    Overhead "overhead" trust::overhead, "Recording costs over 5% of the total of a section that is not sampled and has 1,000 or more calls of under 4 us on average, and 1% or more of the run."
}
