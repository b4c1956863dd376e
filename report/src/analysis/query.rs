//! Questions to a profile.

use std::{collections::BTreeMap, iter, time::Duration};

use super::{CounterName, Measure, SectionName, Stats};
use crate::model::{Key, MAX_DEPTH, Path, Profile, Record, SectionInfo, Step};

impl Profile {
    /// The statistics of a section over all its paths, keys and threads. All zero if it was never
    /// entered.
    pub fn section<Way>(&self, section: impl SectionName<Way>) -> Stats {
        if_computed!(self.stats_of_sections(&self.sections_named(&section)), Stats::default())
    }

    /// The value of a counter.
    pub fn counter<Way>(&self, counter: impl CounterName<Way>) -> u64 {
        self.query().counter(counter)
    }

    /// Starts a narrower question: under a parent, by key, thread or category, or in groups.
    #[inline]
    pub fn query(&self) -> Query<'_> {
        Query { profile: self, tests: Vec::new(), steps_only: false }
    }

    /// A copy whose reports have this heading.
    #[must_use]
    pub fn titled(&self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self.clone() }
    }

    /// Whether nothing was recorded, not even in a warm-up.
    pub fn is_empty(&self) -> bool {
        !self.has_figures() && self.warmup.as_ref().is_none_or(|warmup| warmup.is_empty())
    }

    /// The figures that a report shows: these, or the warm-up if nothing came after it.
    pub fn or_warmup(&self) -> &Self {
        self.warmup.as_deref().filter(|_| !self.has_figures()).unwrap_or(self)
    }

    /// Whether anything was recorded, warm-up aside.
    #[inline(never)]
    pub fn has_figures(&self) -> bool {
        // A future that has not completed has time and no call.
        let ran = |Record { figures, .. }: &Record| {
            figures.calls > 0
                || figures.open_calls > 0
                || figures.pending_calls > 0
                || figures.total_ns > 0
        };
        #[cfg(feature = "functions")]
        if self.function_samples.as_ref().is_some_and(|samples| !samples.lines.is_empty()) {
            return true;
        }
        self.steps.count > 0
            || self.records.iter().any(ran)
            || self.counts.iter().any(|count| count.value > 0)
            || self.devices.iter().any(|device| device.intervals > 0 || device.lost > 0)
    }

    fn sections_named<Way>(&self, name: &impl SectionName<Way>) -> Vec<bool> {
        self.sections.iter().map(|section| name.names(&section.set, &section.label)).collect()
    }

    /// The positions of the paths above `path`, nearest first.
    pub(super) fn ancestors(&self, path: usize) -> impl Iterator<Item = usize> {
        iter::successors(self.paths[path].parent, |&path| self.paths[path].parent).take(MAX_DEPTH)
    }
}

impl Step {
    /// The time that a phase, or any section under one, took in this step. Recursion counts once.
    /// If no guard measured the section, this is its external time.
    pub fn phase<Way>(&self, section: impl SectionName<Way>) -> Duration {
        let (mut guard_ns, mut external_ns) = (None, 0u64);
        let mut inside_depth = None;
        for phase in &self.phases {
            inside_depth = inside_depth.filter(|&depth| phase.depth > depth);
            if !section.names(&phase.set, &phase.label) {
                continue;
            }
            if phase.external {
                external_ns = external_ns.saturating_add(phase.total_ns);
            } else if inside_depth.is_none() && (phase.calls > 0 || phase.total_ns > 0) {
                guard_ns = Some(phase.total_ns.saturating_add(guard_ns.unwrap_or(0)));
                inside_depth = Some(phase.depth);
            }
        }
        Duration::from_nanos(guard_ns.unwrap_or(external_ns))
    }

    /// How far a counter moved in this step.
    pub fn counter<Way>(&self, counter: impl CounterName<Way>) -> u64 {
        let counts = self.counts.iter().filter(|count| counter.names(&count.set, &count.label));
        counts.fold(0, |sum, count| sum.saturating_add(count.value))
    }

    /// The name, time and waiting time of each section directly under this step, keys summed.
    pub fn breakdown(&self) -> Vec<(String, Measure, Duration, Duration)> {
        if_computed!(self.named_phases(), Vec::new())
    }

    /// The name and value of each counter that moved in this step.
    pub fn named_counts(&self) -> Vec<(String, u64)> {
        if_computed!(self.counts_by_name(), Vec::new())
    }

    /// The length of this step.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.duration_ns)
    }

    /// The part of this step that no section covers.
    pub fn other(&self) -> Duration {
        Duration::from_nanos(self.duration_ns.saturating_sub(self.covered_ns))
    }
}

/// Where some calls ran: a path, on a thread.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub(super) profile: &'a Profile,
    pub(super) path: usize,
    pub(super) thread: usize,
}

impl<'a> Site<'a> {
    pub(crate) fn node(&self) -> &'a Path {
        &self.profile.paths[self.path]
    }

    /// The section, with its label and category.
    pub fn section(&self) -> &'a SectionInfo {
        &self.profile.sections[self.node().section]
    }

    /// Whether the section is this one.
    pub fn is<Way>(&self, section: impl SectionName<Way>) -> bool {
        section.names(&self.section().set, &self.section().label)
    }

    /// The key that the section was given.
    pub fn key(&self) -> Option<&'a Key> {
        self.node().key.as_ref()
    }

    /// The name of the thread.
    pub fn thread(&self) -> &'a str {
        &self.profile.threads[self.thread].name
    }

    /// The sites above this one, nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = Site<'a>> + use<'a> {
        let site = *self;
        site.profile.ancestors(site.path).map(move |path| Self { path, ..site })
    }
}

enum Test<'a> {
    Site(Box<dyn Fn(Site<'a>) -> bool + 'a>),
    /// A test of the thread is a variant of its own, because a count outside every section has a
    /// thread but no site.
    Thread(String),
}

/// A choice of calls, which each method narrows. [`Profile::query`] starts with all of them.
///
/// Where one chosen call runs inside another, a total counts that time once.
#[must_use]
pub struct Query<'a> {
    pub(super) profile: &'a Profile,
    tests: Vec<Test<'a>>,
    steps_only: bool,
}

impl<'a> Query<'a> {
    /// Keeps the calls of one section.
    pub fn section<Way>(self, section: impl SectionName<Way>) -> Self {
        let chosen = self.profile.sections_named(&section);
        self.filter(move |site| chosen[site.node().section])
    }

    /// Keeps the calls made at any depth under a section.
    pub fn under<Way>(self, parent: impl SectionName<Way>) -> Self {
        let chosen = self.profile.sections_named(&parent);
        self.filter(move |site| site.ancestors().any(|above| chosen[above.node().section]))
    }

    /// Keeps the calls made at any depth under a section that has this key.
    pub fn under_key<Way>(self, parent: impl SectionName<Way>, key: impl Into<Key>) -> Self {
        let (chosen, key) = (self.profile.sections_named(&parent), key.into());
        self.filter(move |site| {
            site.ancestors().any(|above| chosen[above.node().section] && above.key() == Some(&key))
        })
    }

    /// Keeps the calls that have this key.
    pub fn key(self, key: impl Into<Key>) -> Self {
        let key = key.into();
        self.filter(move |site| site.key() == Some(&key))
    }

    /// Keeps the calls of the sections in a category.
    pub fn category(self, category: impl Into<String>) -> Self {
        let category = Some(category.into());
        self.filter(move |site| site.section().category == category)
    }

    /// Keeps the calls on threads with this name.
    pub fn thread(mut self, name: impl Into<String>) -> Self {
        self.tests.push(Test::Thread(name.into()));
        self
    }

    /// Keeps the calls made inside steps.
    #[inline]
    pub fn in_steps(self) -> Self {
        Self { steps_only: true, ..self }
    }

    /// Keeps the calls at sites that pass a test.
    pub fn filter(mut self, test: impl Fn(Site<'a>) -> bool + 'a) -> Self {
        self.tests.push(Test::Site(Box::new(test)));
        self
    }

    /// The statistics of the chosen calls.
    #[inline]
    pub fn stats(&self) -> Stats {
        self.groups(&mut |_| Some(0)).pop().unwrap_or_default()
    }

    /// What a counter counted directly in the chosen calls.
    pub fn counter<Way>(&self, counter: impl CounterName<Way>) -> u64 {
        let counts = self.profile.counts.iter().filter(|count| {
            let declared = &self.profile.counters[count.counter];
            counter.names(&declared.set, &declared.label)
                && self.keeps(count.path, count.thread, count.in_step)
        });
        counts.fold(0, |sum, count| sum.saturating_add(count.value))
    }

    /// The statistics of each key. Calls without one are left out.
    #[inline]
    pub fn by_key(&self) -> BTreeMap<Key, Stats> {
        self.group_by(|site| site.key().cloned())
    }

    /// The statistics of each thread name.
    #[inline]
    pub fn by_thread(&self) -> BTreeMap<&'a str, Stats> {
        self.group_by(|site| Some(site.thread()))
    }

    /// The statistics of each category. Sections without one are left out.
    #[inline]
    pub fn by_category(&self) -> BTreeMap<&'a str, Stats> {
        self.group_by(|site| site.section().category.as_deref())
    }

    /// The statistics of each group that `group` names. `None` leaves a site out.
    pub fn group_by<G: Ord>(
        &self,
        mut group: impl FnMut(Site<'a>) -> Option<G>,
    ) -> BTreeMap<G, Stats> {
        let mut positions = BTreeMap::new();
        let mut stats = self.groups(&mut |site| {
            let next = positions.len();
            Some(*positions.entry(group(site)?).or_insert(next))
        });
        positions.into_iter().map(|(name, at)| (name, std::mem::take(&mut stats[at]))).collect()
    }

    #[inline]
    fn groups(&self, group: &mut dyn FnMut(Site<'a>) -> Option<usize>) -> Vec<Stats> {
        if_computed!(self.stats_of_groups(group), Vec::new())
    }

    pub(super) fn keeps(&self, path: Option<usize>, thread: usize, in_step: bool) -> bool {
        let profile = self.profile;
        (in_step || !self.steps_only)
            && self.tests.iter().all(|test| match test {
                Test::Site(test) => path.is_some_and(|path| test(Site { profile, path, thread })),
                Test::Thread(name) => profile.threads[thread].name == *name,
            })
    }
}
