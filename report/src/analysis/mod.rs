//! Statistics derived from a [`Profile`]. Every renderer reads them from here.
//!
//! [`Profile::section`] and [`Profile::query`] answer single questions. [`Analysis`] holds every
//! table of a report.
//!
//! Shares are fractions of one, and are zero where there is nothing to divide by. No figure is NaN
//! or infinite, and every time fits `u64` nanoseconds. Names are the user's own text, so a renderer
//! must escape them.

mod devices;
mod entries;
mod findings;
mod flat;
mod identify;
mod keys;
mod processes;
mod query;
mod rates;
mod stats;
mod steps;
mod summary;
mod tree;

use std::cell::OnceCell;

pub use devices::{DevicePhase, DeviceSummary, HostPhase, Kernel};
use entries::Entry;
pub use entries::Measure;
pub use findings::{Finding, FindingKind, Severity};
pub use flat::{Balance, CategoryRow, CounterRow, Hotspot, SectionRow, ThreadRow};
pub use identify::{CounterName, SectionName};
pub use keys::{KeyRow, KeyTable, LayerTable, Operation};
pub use processes::{Spread, Straggler};
pub use query::{Query, Site};
pub use rates::{Bound, Grade, RateRow, Rates, Roofline};
pub use stats::{Stats, Timing, Work};
pub use steps::{PhaseRow, StepSummary};
pub use summary::{Portion, Summary, Verdict};
pub use tree::{Node, Tree};

use crate::Profile;

/// Every table of a report, computed in time linear in the profile's paths and records.
///
/// ```
/// use phasetime_report::{Profile, analysis::Analysis, units};
///
/// fn print_hotspots(profile: &Profile) {
///     for hotspot in &Analysis::new(profile).hotspots {
///         println!("{} {}", hotspot.name, units::percent(hotspot.share));
///     }
/// }
/// ```
#[non_exhaustive]
pub struct Analysis<'a> {
    /// The profile. Positions in the tables refer to its lists.
    pub profile: &'a Profile,
    /// The figures of the whole window.
    pub summary: Summary,
    /// What stands out, warnings first.
    pub findings: Vec<Finding>,
    /// Sentences on what was folded, discarded or left out, which any report should repeat.
    pub notes: Vec<String>,
    /// Every declared section, in the order of [`Profile::sections`].
    pub sections: Vec<SectionRow<'a>>,
    /// The sections that ran, by measure and then by exclusive time, longest first.
    pub hotspots: Vec<Hotspot>,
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
    facts: Facts<'a>,
    paths: OnceCell<Tree<'a>>,
}

/// What the tables are made from.
struct Facts<'a> {
    profile: &'a Profile,
    entries: Vec<Entry<'a>>,
    /// Each section's name in tables.
    names: Vec<String>,
    /// Each path's category: its section's, or else that of the nearest path above with one.
    categories: Vec<Option<&'a str>>,
}

impl<'a> Facts<'a> {
    fn new(profile: &'a Profile) -> Self {
        let sections = profile.sections.iter().map(|section| (&*section.set, &*section.label));
        let categories = profile.inherit(|_, path, above: Option<Option<&str>>| {
            profile.sections[path.section].category.as_deref().or(above.flatten())
        });
        let mut is_used = vec![false; profile.sections.len()];
        profile.paths.iter().for_each(|path| is_used[path.section] = true);
        let names = identify::table_names(sections, |section| is_used[section]);
        Self { profile, entries: profile.entries(), names, categories }
    }

    fn measured(&self, measure: Measure) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(move |entry| entry.measure == measure)
    }
}

impl<'a> Analysis<'a> {
    /// Analyses a profile. Its warm-up is a profile of its own: see [`Profile::or_warmup`].
    pub fn new(profile: &'a Profile) -> Self {
        let facts = Facts::new(profile);
        let tree = Tree::with_keys_summed(&facts);
        let hotspots = flat::hotspots(&facts, &tree);
        let rates = rates::rows(&facts, &hotspots);
        let steps = StepSummary::new(&facts);
        let mut analysis = Self {
            profile,
            summary: Summary::new(&facts, &tree, steps.as_ref(), &rates),
            findings: Vec::new(),
            notes: Vec::new(),
            sections: flat::sections(&facts),
            categories: flat::categories(&facts),
            threads: flat::threads(&facts),
            counters: flat::counters(profile),
            layers: Vec::new(),
            keys: Vec::new(),
            devices: devices::summaries(&facts),
            host_phases: devices::host_phases(&facts),
            hotspots,
            tree,
            rates,
            steps,
            facts,
            paths: OnceCell::new(),
        };
        (analysis.layers, analysis.keys) = keys::tables(&analysis.facts);
        analysis.notes = summary::notes(&analysis);
        analysis.findings = findings::find(&analysis);
        analysis
    }

    /// The call tree with a node for every key. It is built on first use.
    pub fn paths(&self) -> &Tree<'a> {
        self.paths.get_or_init(|| Tree::with_every_key(&self.facts))
    }

    /// The tables of `layers` and of `keys`.
    pub fn key_tables(&self) -> impl Iterator<Item = &KeyTable> {
        self.layers.iter().flat_map(|layers| &layers.columns).chain(&self.keys)
    }

    /// The category that limits the run, by the rule of [`FindingKind::Bottleneck`].
    pub fn bottleneck(&self) -> Option<&CategoryRow<'a>> {
        findings::bottleneck(self).map(|found| found.category)
    }
}
