//! Statistics derived from a [`Profile`]. Every renderer reads them from here.
//!
//! [`Profile::section`] and [`Profile::query`] answer single questions. [`Analysis`] holds every
//! table of a report.
//!
//! Shares are fractions of one, and are zero where there is nothing to divide by. No figure is NaN
//! or infinite, and every time fits `u64` nanoseconds. Names are the user's own text, so a renderer
//! must escape them.

// With profiling off every profile is empty, so nothing computes the rows or reads their insides.
#![cfg_attr(not(feature = "render"), allow(dead_code, unused_mut, unused_variables))]

/// The switch under the API: `$computed` where the analysis is compiled in, and else `$empty`.
macro_rules! if_computed {
    ($computed:expr, $empty:expr) => {{
        #[cfg(feature = "render")]
        let answer = $computed;
        #[cfg(not(feature = "render"))]
        let answer = $empty;
        answer
    }};
}

pub(crate) mod arithmetic;
#[cfg(feature = "render")]
pub(crate) mod compute;
mod finding;
mod identify;
mod query;
mod rates;
mod rows;
mod timing;

use std::cell::OnceCell;

#[cfg(feature = "render")]
#[doc(hidden)]
pub use compute::census::KeyCensus;
#[cfg(feature = "functions")]
pub(crate) use compute::functions::FunctionTime;
#[cfg(feature = "read")]
#[doc(hidden)]
pub use compute::processes::{Spread, Straggler};
pub use finding::{Finding, FindingKind, Severity};
pub use identify::{CounterName, SectionName};
pub use query::{Query, Site};
pub use rates::{Bound, Grade, Rates, Roofline};
pub use rows::*;
pub use timing::{Measure, Stats, Timing, Work};

use crate::Profile;
pub use crate::model::Split;

/// Every table of a report, computed in time linear in the profile's paths and records.
///
/// ```
/// use phasetime_report::{Profile, analysis::Analysis};
///
/// fn print_hotspots(profile: &Profile) {
///     for hotspot in &Analysis::new(profile).hotspots {
///         println!("{} {:.1}%", hotspot.name, hotspot.share * 100.0);
///     }
/// }
/// ```
#[non_exhaustive]
pub struct Analysis<'a> {
    /// The profile. Positions in the tables refer to its lists.
    pub profile: &'a Profile,
    /// The figures of the whole window.
    pub summary: Summary,
    /// What stands out, the most important first.
    pub findings: Vec<Finding>,
    /// Sentences on what was folded, discarded or left out, which any report should repeat.
    pub notes: Vec<String>,
    /// Every declared section, in the order of [`Profile::sections`].
    pub sections: Vec<SectionRow<'a>>,
    /// What makes a step slow or, without steps, the roots that the program waits for.
    pub causes: Option<Causes>,
    /// What uses the CPU: the sections that ran, by measure and then by [`Timing::ranked_time`].
    pub hotspots: Vec<Hotspot>,
    /// The functions that samples found in each section, hottest first.
    pub functions: Vec<FunctionRow<'a>>,
    /// The call tree, with siblings that differ only in their keys summed. See also
    /// [`paths`](Self::paths).
    pub tree: Tree<'a>,
    /// Categories, by measure and then longest first. A measure without any has no rows.
    pub categories: Vec<CategoryRow<'a>>,
    /// Every thread, in the order of [`Profile::threads`].
    pub threads: Vec<ThreadRow<'a>>,
    /// Every declared counter, in the order of [`Profile::counters`].
    pub counters: Vec<CounterRow<'a>>,
    /// Sections keyed by integers. Those with the same keys stand side by side.
    pub layers: Vec<LayerTable>,
    /// Sections keyed by shapes or names.
    pub keys: Vec<KeyTable>,
    /// The sections that declared work, in the order of `hotspots`.
    pub rates: Vec<RateRow>,
    /// Steps, if any ended.
    pub steps: Option<StepSummary<'a>>,
    /// Every device timeline, in the order of [`Profile::devices`].
    pub devices: Vec<DeviceSummary>,
    /// The host's time by phase. Empty without a device or a `wait` or `submit` category.
    pub host_phases: Vec<HostPhase>,
    #[cfg(feature = "render")]
    facts: compute::Facts<'a>,
    paths: OnceCell<Tree<'a>>,
}

/// How much of an analysis is computed. With very many keys, each table of them is large.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// The sections, the counters, and the key tables of the sections that have few keys.
    Sums,
    /// No table, for a format that needs only `lend_paths`.
    Nothing,
    /// The sections, counters, trees, causes, steps, hotspots, rates and summary.
    Paths,
    Whole,
}

impl<'a> Analysis<'a> {
    /// Analyses a profile. Its warm-up is a profile of its own: see [`Profile::or_warmup`].
    pub fn new(profile: &'a Profile) -> Self {
        Self::to_extent(profile, Extent::Whole)
    }

    pub(crate) fn to_extent(profile: &'a Profile, extent: Extent) -> Self {
        let mut analysis = Self {
            profile,
            summary: Summary::default(),
            findings: Vec::new(),
            notes: Vec::new(),
            sections: Vec::new(),
            causes: None,
            hotspots: Vec::new(),
            functions: Vec::new(),
            tree: Tree::default(),
            categories: Vec::new(),
            threads: Vec::new(),
            counters: Vec::new(),
            layers: Vec::new(),
            keys: Vec::new(),
            rates: Vec::new(),
            steps: None,
            devices: Vec::new(),
            host_phases: Vec::new(),
            #[cfg(feature = "render")]
            facts: compute::Facts::new(profile),
            paths: OnceCell::new(),
        };
        if_computed!(analysis.compute(extent), ());
        analysis
    }

    /// The call tree with a node for every key. It is built on first use.
    pub fn paths(&self) -> &Tree<'a> {
        if_computed!(self.with_every_key(), &self.tree)
    }

    /// The tables of `layers` and of `keys`.
    pub fn key_tables(&self) -> impl Iterator<Item = &KeyTable> {
        self.layers.iter().flat_map(|layers| &layers.columns).chain(&self.keys)
    }

    /// The category that limits the run, by the rule of [`FindingKind::Bottleneck`].
    pub fn bottleneck(&self) -> Option<&CategoryRow<'a>> {
        if_computed!(
            in_topic!(self.profile, categories.bottleneck(self))?.map(|found| found.category),
            None
        )
    }
}
