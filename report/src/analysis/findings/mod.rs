//! What stands out in a profile, in plain words.

mod roofline;
mod shares;
mod spread;
mod trust;

use std::{cmp::Reverse, time::Duration};

pub(super) use shares::bottleneck;

use super::{Analysis, Measure, entries::share};

/// With less time than this in a profile, its shares are noise.
const LEAST_TIME: Duration = Duration::from_millis(1);
/// The most findings of one kind.
const MOST_OF_A_KIND: usize = 3;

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
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// Worth acting on.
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
    ($($kind:ident $name:literal $rule:literal)*) => {
        /// The rules. With under 1 ms in a profile, only `Overhead` and `DebugBuild` apply.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum FindingKind {
            $(#[doc = $rule] $kind,)*
        }

        impl FindingKind {
            /// Every kind, in the order of reports.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// Its name in files, such as `hot_key`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            /// When it is reported.
            pub fn rule(self) -> &'static str {
                match self { $(Self::$kind => $rule,)* }
            }
        }
    };
}

finding_kinds! {
    DebugBuild "debug_build" "The program was built with debug assertions."
    Dominant "dominant" "One of three or more operations takes over half of step time, or without steps, of all time."
    Bottleneck "bottleneck" "The category transfer, copy, io or wait takes over 30% of the time, or else the largest category takes over 40% of step time or of all time."
    NearPeak "near_peak" "Sections with grade A and the same bound take over half of step time, or without steps, of all time."
    LaunchBound "launch_bound" "A device with 100 or more intervals is idle for over 30% of its span, and the mean interval is under 50 us."
    DeviceIdle "device_idle" "The same, with longer intervals."
    Unaccounted "unaccounted" "Over 20% of step time is in no section, or else over 20% of all time is in \"other\" rows. Over 40% is a warning."
    HotKey "hot_key" "One of three or more integer keys takes over 1.5x their mean, in a section with 5% or more of the time."
    LowEfficiency "low_efficiency" "A section with 10% or more of the time reaches under 20% of its roofline."
    HeavyTail "heavy_tail" "Over 20 or more steps, p99 is 3x the median or more. Or over 100 or more calls on a path with 5% of the time and one key at most, it is 10x or more."
    UnbalancedThreads "unbalanced_threads" "One thread spends over 1.5x the mean of all threads in a section, and the excess is 10% of wall time or more."
    LooksEstimated "looks_estimated" "The times that record! gave three or more keys are within 0.1% of each other."
    Overhead "overhead" "Recording costs over 5% of the total of a section with 1,000 or more calls that is not sampled."
}

impl FindingKind {
    fn found(self, severity: Severity, message: String, evidence: String) -> Finding {
        Finding { kind: self, severity, section: None, message, evidence }
    }
}

impl Finding {
    fn about(self, section: usize) -> Self {
        Self { section: Some(section), ..self }
    }
}

impl Analysis<'_> {
    /// The time that figures of a measure are weighed against. `record!` may cover only a corner
    /// of the program, so it is never the whole by itself.
    fn whole(&self, measure: Measure) -> Duration {
        let steps = self.steps.as_ref().map(|steps| steps.timing.total).unwrap_or_default();
        let on_host = self.summary.measured.time.max(steps);
        match measure {
            Measure::Guard => on_host,
            Measure::Recorded => on_host.max(self.summary.recorded),
            Measure::Device => self.summary.on_devices,
        }
    }

    fn weight(&self, time: Duration, measure: Measure) -> f64 {
        share(time, self.whole(measure))
    }
}

/// The findings that stand for the most time.
fn heaviest(found: impl Iterator<Item = (Duration, Finding)>) -> Vec<Finding> {
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|&(time, _)| Reverse(time));
    found.into_iter().take(MOST_OF_A_KIND).map(|(_, finding)| finding).collect()
}

pub(super) fn find(analysis: &Analysis) -> Vec<Finding> {
    let mut found = Vec::new();
    if analysis.summary.calls_only || !analysis.profile.has_figures() {
        return found;
    }
    found.extend(trust::debug_build(analysis));
    found.extend(trust::overhead(analysis));
    if Measure::ALL.iter().any(|&measure| analysis.whole(measure) >= LEAST_TIME) {
        found.extend(shares::dominant(analysis));
        found.extend(shares::limiting_category(analysis));
        found.extend(shares::idle_devices(analysis));
        found.extend(shares::unaccounted(analysis));
        found.extend(roofline::near_peak(analysis));
        found.extend(roofline::low_efficiency(analysis));
        found.extend(spread::hot_keys(analysis));

        found.extend(spread::heavy_tails(analysis));
        found.extend(spread::unbalanced_threads(analysis));
        found.extend(trust::looks_estimated(analysis));
    }
    found.sort_by_key(|finding| (Reverse(finding.severity), finding.kind));
    found
}
