//! Checks the rules, and orders what they find.

mod blame;
pub(crate) mod cause;
pub(crate) mod coverage;
pub(crate) mod devices;
pub(crate) mod functions;
pub(crate) mod keys;
pub(crate) mod roofline;
pub(crate) mod scheduling;
pub(crate) mod spread;
pub(crate) mod tail;
pub(crate) mod trust;

use super::*;
use crate::{
    Part,
    units::{count, counted, duration, listed, percent, push_text, times},
};

/// With less time than this in a profile, its shares are noise.
const LEAST_TIME: Duration = Duration::from_millis(1);
/// Anything under this part of the wall time is too small to matter to the run.
const MATERIAL: f64 = 0.1;
/// The most findings of one kind.
const MOST_OF_A_KIND: usize = 3;
/// A wait for work to come looks just like one that holds work up, and only the user can say which
/// it is.
const IDLE_ADVICE: &str = " If that is an intended wait, give it the category idle.";

/// The findings so far, and the kind that is being checked for.
pub(crate) struct Findings {
    kind: FindingKind,
    all: Vec<Finding>,
}

impl Findings {
    /// Adds a note on a section, about some time. The caller writes its message and its evidence.
    #[inline(never)]
    fn note(&mut self, section: Option<usize>, time: Duration) -> &mut Finding {
        let (kind, severity, position) = (self.kind, Severity::Note, self.all.len());
        let (message, evidence, leads, target) = Default::default();
        self.all.push(Finding { kind, severity, section, message, evidence, time, leads, target });
        &mut self.all[position]
    }

    /// Whether a finding of some kind names a section.
    #[inline(never)]
    fn names(&self, kind: FindingKind, section: usize) -> bool {
        self.all.iter().any(|found| found.kind == kind && found.section == Some(section))
    }

    /// The finding that names what the user waits for, if there is one yet.
    #[inline(never)]
    fn cause(&self) -> Option<&Finding> {
        self.all.iter().find(|found| {
            found.leads && matches!(found.kind, FindingKind::DeviceBound | FindingKind::Dominant)
        })
    }
}

impl Finding {
    /// Says which step, device, function or process it is about, by its name in `part`.
    #[inline(never)]
    fn about(&mut self, part: Part, name: &str) -> &mut Self {
        self.target.named = Some((part, name.to_owned()));
        self
    }

    /// Says how the time that it is about was measured.
    fn measured(&mut self, measure: Measure) -> &mut Self {
        self.target.measure = measure;
        self
    }

    /// Says which node of the tree it is about.
    fn at(&mut self, node: usize) -> &mut Self {
        self.target.node = Some(node);
        self
    }

    fn warn_if(&mut self, is_wrong: bool) -> &mut Self {
        self.severity = if is_wrong { Severity::Warning } else { Severity::Note };
        self
    }
}

impl Analysis<'_> {
    /// The time that figures of a measure are weighed against. `record!` may cover only a corner
    /// of the program, so it is never the whole by itself.
    #[inline(never)]
    fn whole(&self, measure: Measure) -> Duration {
        let elapsed = self.causes.as_ref().map(|causes| causes.elapsed).unwrap_or_default();
        let steps = self.steps.as_ref().map(|steps| steps.timing.total).unwrap_or_default();
        let on_host = self.summary.measured.time.max(steps).max(elapsed);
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

#[inline(never)]
pub(super) fn find(analysis: &Analysis) -> Vec<Finding> {
    let mut found = Findings { kind: FindingKind::Dominant, all: Vec::new() };
    if analysis.summary.calls_only || !analysis.profile.has_figures() {
        return found.all;
    }
    let longest = plus(analysis.whole(Measure::Recorded), analysis.whole(Measure::Device));
    for &kind in FindingKind::ALL {
        if longest >= LEAST_TIME || matches!(kind, FindingKind::DebugBuild | FindingKind::Overhead)
        {
            let before = found.all.len();
            found.kind = kind;
            kind.check()(analysis, &mut found);
            sort_by_key(&mut found.all[before..], |found| Reverse((found.leads, found.time)));
            found.all.truncate(before + MOST_OF_A_KIND);
        }
    }
    sort_by_key(&mut found.all, |found| {
        Reverse((found.leads, found.leads || found.severity == Severity::Warning))
    });
    found.all
}
