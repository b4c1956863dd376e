//! Computes the rows of an analysis. A build with profiling off leaves all of this out.

pub(crate) mod causes;
pub(super) mod census;
pub(crate) mod devices;
pub(crate) mod elapsed;
mod entries;
mod excess;
pub(crate) mod findings;
pub(crate) mod flat;
#[cfg(feature = "functions")]
pub(super) mod functions;
pub(super) mod groups;
pub(crate) mod keys;
mod names;
mod outline;
#[cfg(feature = "read")]
pub(super) mod processes;
mod rates;
mod slowest;
mod stats;
pub(crate) mod steps;
mod subject;
pub(crate) mod summary;
mod times;
mod tree;

use std::{cmp::Reverse, time::Duration};

use elapsed::{Allotment, ByState};
use entries::{Absence, Entry};
use names::table_names;
use outline::Outline;
use stats::OperationSum;
use times::TimesByPosition;

use super::{arithmetic::*, *};
use crate::{
    model::{Key, Source, StepRole},
    order::*,
    settings::is_same_word,
    units::nanoseconds,
};

/// What the tables are made from.
pub(crate) struct Facts<'a> {
    profile: &'a Profile,
    wall: Duration,
    /// The wall time summed over merged processes, which is what summed times compare with.
    summed_wall: Duration,
    split: Split,
    entries: Vec<Entry<'a>>,
    /// Each section's name in tables.
    names: Vec<String>,
    /// Each path's category: its section's, or else that of the nearest path above with one.
    categories: Vec<Option<&'a str>>,
    /// The distinct keys, and the position among them of each path's.
    keys: Vec<(&'a Key, ())>,
    key_numbers: Vec<Option<usize>>,
    /// The sums, indexed by [`operation_number`]. The list ends at the last one that has an entry.
    operations: Vec<OperationSum>,
    /// For each section, whether it was throttled.
    is_throttled: Vec<bool>,
    /// For each section, the steps that its device time came from.
    device_steps: Vec<u64>,
    /// All the exclusive time of each measure, summed over threads.
    exclusive: [Duration; Measure::ALL.len()],
}

impl<'a> Facts<'a> {
    #[inline(never)]
    pub(super) fn new(profile: &'a Profile) -> Self {
        let mut declared: Vec<_> =
            profile.sections.iter().map(|of| (&*of.set, &*of.label, false)).collect();
        profile.paths.iter().for_each(|path| declared[path.section].2 = true);
        Self::with_names(profile, table_names(&declared))
    }

    #[inline(never)]
    fn with_names(profile: &'a Profile, names: Vec<String>) -> Self {
        let (mut keys, mut key_numbers) =
            (OrderedMap::default(), filled(None, profile.paths.len()));
        let categories = profile.inherit(|position, path, above: Option<Option<&str>>| {
            key_numbers[position] = path.key.as_ref().map(|key| keys.position(key));
            profile.sections[path.section].category.as_deref().or(above.flatten())
        });
        let (entries, keys) = (profile.entries(), keys.into_items());
        let (mut device_steps, mut exclusive) = (filled(0, names.len()), [Duration::ZERO; 3]);
        let mut operations = Vec::<OperationSum>::new();
        for entry in &entries {
            grown_to(&mut operations, entry.operation_number()).entries += 1;
            add(&mut exclusive[entry.measure as usize], entry.exclusive());
            if let Source::Device(device) = entry.record.source {
                let steps = &mut device_steps[entry.section];
                *steps = profile.devices[device].timed_steps(profile.steps.count).max(*steps);
            }
        }
        let (wall, split) = (from_ns(profile.wall_ns), profile.split);
        Self {
            profile,
            wall,
            summed_wall: from_ns(profile.summed_wall_ns()),
            split,
            entries,
            names,
            categories,
            keys,
            key_numbers,
            operations,
            is_throttled: throttled_sections(profile),
            device_steps,
            exclusive,
        }
    }

    /// Every entry's position, with the number of the group that it belongs to, if there is one.
    #[inline(never)]
    fn grouped(&self, group: &dyn Fn(&Entry) -> Option<usize>) -> Vec<Numbered> {
        let mut members = Vec::with_capacity(self.entries.len());
        for (at, entry) in self.entries.iter().enumerate() {
            if let Some(number) = group(entry) {
                members.push((number, at));
            }
        }
        members
    }

    /// The entries at some positions.
    fn among(&self, members: &[Numbered]) -> impl Iterator<Item = &Entry<'a>> {
        members.iter().map(|&(_, at)| &self.entries[at])
    }

    fn measured(&self, measure: Measure) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(move |entry| entry.measure == measure)
    }

    #[inline(never)]
    fn exclusive_by_section(&self, measure: Measure, steps_only: bool) -> TimesByPosition {
        let mut times = TimesByPosition::default();
        for entry in self.measured(measure).filter(|entry| !steps_only || entry.in_step()) {
            times.add(entry.section, entry.exclusive());
        }
        times
    }

    /// For each thread, whether it ran anything in a step.
    #[inline(never)]
    fn stepping_threads(&self) -> Vec<bool> {
        let mut has_steps = filled(false, self.profile.threads.len());
        self.entries.iter().for_each(|entry| has_steps[entry.thread] |= entry.in_step());
        has_steps
    }

    /// How many steps a section's time came from. A device may time only one step in several.
    fn steps_of(&self, section: usize, measure: Measure) -> u64 {
        match self.device_steps[section] {
            timed @ 1.. if measure == Measure::Device => timed,
            _ => self.profile.steps.count,
        }
    }

    /// How many processes ran at a time, on average.
    #[inline(never)]
    fn processes(&self) -> f64 {
        share(self.summed_wall, self.wall).max(1.0)
    }

    /// Whether something happened more than once in a process, and so is not its start or end.
    fn recurs(&self, times: u64) -> bool {
        times as f64 > self.processes().ceil()
    }

    /// Whether a path is an intended wait, such as for work to come or for the next frame.
    fn is_idle(&self, path: usize) -> bool {
        self.is_in_category(path, "idle")
    }

    #[inline(never)]
    fn is_in_category(&self, path: usize, category: &str) -> bool {
        self.categories[path].is_some_and(|name| is_same_word(name, category))
    }
}

fn throttled_sections(profile: &Profile) -> Vec<bool> {
    let mut is_throttled = filled(false, profile.sections.len());
    if !profile.throttled.is_empty() {
        let mut paths = OrderedMap::<&str, ()>::default();
        profile.throttled.iter().for_each(|path| _ = paths.position(path));
        for (section, is_throttled) in profile.sections.iter().zip(&mut is_throttled) {
            *is_throttled = paths.find(&&*section.path()).is_some();
        }
    }
    is_throttled
}

/// A section and a measure as one number, so that such pairs can be grouped by and sorted.
fn operation_number(section: usize, measure: Measure) -> usize {
    section * Measure::ALL.len() + measure as usize
}

/// The section and the measure that [`operation_number`] was given.
fn operation(number: usize) -> (usize, Measure) {
    (number / Measure::ALL.len(), Measure::ALL[number % Measure::ALL.len()])
}

impl<'a> Analysis<'a> {
    /// Lends a profile's analysis to a format.
    pub(crate) fn lend(profile: &Profile, borrower: &mut dyn FnMut(&Analysis)) {
        Self::lend_part(profile, Extent::Whole, borrower);
    }

    /// Lends as much of the analysis as a format needs. It is lent and not returned because the
    /// code that drops one is long, and each module that owned one would get a copy.
    #[inline(never)]
    pub(crate) fn lend_part(
        profile: &Profile,
        extent: Extent,
        borrower: &mut dyn FnMut(&Analysis),
    ) {
        borrower(&Analysis::to_extent(profile, extent));
    }

    pub(super) fn compute(&mut self, extent: Extent) {
        let (facts, profile) = (&self.facts, self.profile);
        debug_assert!(profile.topics.cover(profile), "data was recorded without naming its topic");
        let key_tables =
            |census: &_| in_topic!(profile, keys.tables(facts, census)).unwrap_or_default();
        if extent == Extent::Nothing {
            return;
        }
        self.sections = flat::sections(facts);
        self.counters = flat::counters(profile);
        if extent == Extent::Sums {
            let census = in_topic!(profile, keys.census(profile)).unwrap_or_default();
            (self.layers, self.keys) = key_tables(&census);
            return;
        }
        let outline = Outline::with_keys_summed(facts, &[]);
        self.tree = Tree::new(facts, &outline);
        let tree = &self.tree;
        let in_steps = (profile.steps.count > 0).then(|| elapsed::allot(facts, &outline, true));
        drop(outline);
        let in_steps = in_steps.as_deref();
        self.causes = Causes::new(facts, tree, in_steps);
        self.steps = in_steps.and_then(|of| in_topic!(profile, steps.summary(facts, tree, of)));
        self.hotspots = flat::hotspots(facts, tree, in_steps);
        self.rates = rates::rows(facts, &self.hotspots);
        self.summary = Summary::new(facts, tree, self.steps.as_ref(), &self.rates);
        if extent == Extent::Paths {
            return;
        }
        self.categories = in_topic!(profile, categories.rows(facts)).unwrap_or_default();
        self.threads = flat::threads(facts);
        (self.layers, self.keys) = key_tables(&KeyCensus::default());
        self.devices = in_topic!(profile, devices.summaries(facts)).unwrap_or_default();
        // Without a device, the categories `wait` and `submit` still give the host's phases.
        self.host_phases = in_topic!(profile, devices.host_phases(facts))
            .or_else(|| in_topic!(profile, categories.host_phases(facts)))
            .unwrap_or_default();
        self.notes = summary::notes(self);
        #[cfg(feature = "functions")]
        {
            self.functions = functions::rows(self.profile);
            functions::add_notes(self.profile, &mut self.notes);
        }
        self.findings = findings::find(self);
    }

    /// Only the `sections` and `counters` of an analysis, which is much quicker.
    #[cfg(feature = "read")]
    pub(crate) fn sums(profile: &'a Profile) -> (Vec<SectionRow<'a>>, Vec<CounterRow<'a>>) {
        (flat::sections(&Facts::new(profile)), flat::counters(profile))
    }

    /// How many steps a section's time came from. A device may time only one step in several.
    #[cfg(feature = "compare")]
    pub(crate) fn steps_of(&self, section: usize, measure: Measure) -> u64 {
        self.facts.steps_of(section, measure)
    }

    #[cfg(feature = "compare")]
    pub(crate) fn is_idle(&self, path: usize) -> bool {
        self.facts.is_idle(path)
    }

    pub(super) fn with_every_key(&self) -> &Tree<'a> {
        // Without keys, it would be the same tree.
        match self.facts.keys.is_empty() {
            true => &self.tree,
            false => self.paths.get_or_init(|| Tree::with_every_key(&self.facts)),
        }
    }
}
