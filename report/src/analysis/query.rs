//! Questions to a profile.

use std::{
    collections::{BTreeMap, HashMap},
    iter,
    time::Duration,
};

use super::{CounterName, Measure, SectionName, Stats, stats::StatsSum};
use crate::model::{Key, MAX_DEPTH, Path, Profile, Record, SectionInfo, Step};

impl Profile {
    /// The statistics of a section over all its paths, keys and threads. All zero if it was never
    /// entered.
    pub fn section<Way>(&self, section: impl SectionName<Way>) -> Stats {
        let chosen = self.sections_named(&section);
        let mut sum = StatsSum::default();
        for entry in self.entries().iter().filter(|entry| chosen[entry.path.section]) {
            sum.add(entry, entry.repeats_section());
        }
        sum.finish()
    }

    /// The value of a counter.
    pub fn counter<Way>(&self, counter: impl CounterName<Way>) -> u64 {
        self.query().counter(counter)
    }

    /// Starts a narrower question: under a parent, by key, thread or category, or in groups.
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
    pub fn has_figures(&self) -> bool {
        // A future that has not completed has time and no call.
        let ran = |Record { figures, .. }: &Record| {
            figures.calls > 0 || figures.open_calls > 0 || figures.total_ns > 0
        };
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
    /// The time that a section took in this step, counting recursion once. That is its external
    /// time if no guard measured it.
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
    profile: &'a Profile,
    path: usize,
    thread: usize,
}

impl<'a> Site<'a> {
    fn node(&self) -> &'a Path {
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
    /// Apart, because a count outside every section has a thread but no site.
    Thread(String),
}

/// A choice of calls, which each method narrows. [`Profile::query`] starts with all of them.
///
/// Where one chosen call runs inside another, a total counts that time once.
#[must_use]
pub struct Query<'a> {
    profile: &'a Profile,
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
    pub fn in_steps(self) -> Self {
        Self { steps_only: true, ..self }
    }

    /// Keeps the calls at sites that pass a test.
    pub fn filter(mut self, test: impl Fn(Site<'a>) -> bool + 'a) -> Self {
        self.tests.push(Test::Site(Box::new(test)));
        self
    }

    /// The statistics of the chosen calls.
    pub fn stats(&self) -> Stats {
        self.group_by(|_| Some(())).remove(&()).unwrap_or_default()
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
    pub fn by_key(&self) -> BTreeMap<Key, Stats> {
        self.group_by(|site| site.key().cloned())
    }

    /// The statistics of each thread name.
    pub fn by_thread(&self) -> BTreeMap<&'a str, Stats> {
        self.group_by(|site| Some(site.thread()))
    }

    /// The statistics of each category. Sections without one are left out.
    pub fn by_category(&self) -> BTreeMap<&'a str, Stats> {
        self.group_by(|site| site.section().category.as_deref())
    }

    /// The statistics of each group that `group` names. `None` leaves a site out.
    pub fn group_by<G: Ord>(
        &self,
        mut group: impl FnMut(Site<'a>) -> Option<G>,
    ) -> BTreeMap<G, Stats> {
        let profile = self.profile;
        let mut groups = BTreeMap::new();
        let mut members = Vec::new();
        let mut guarded = HashMap::new();
        for entry in profile.entries() {
            let &Record { path, thread, .. } = entry.record;
            let kept = self.keeps(Some(path), thread, entry.in_step());
            let Some(name) = kept.then(|| group(Site { profile, path, thread })).flatten() else {
                continue;
            };
            let next = groups.len();
            let position = *groups.entry(name).or_insert(next);
            members.push((entry, position));
            if entry.measure == Measure::Guard {
                guarded.insert((path, thread), position);
            }
        }
        let mut sums = vec![StatsSum::default(); groups.len()];
        for (entry, position) in members {
            // The recorder knows best about a section itself: attached work is no recursion.
            let covers = |above: usize| {
                guarded.get(&(above, entry.record.thread)) == Some(&position)
                    && (entry.repeats_section()
                        || profile.paths[above].section != entry.path.section)
            };
            let is_covered = entry.measure == Measure::Guard
                && (entry.repeats_path || profile.ancestors(entry.record.path).any(covers));
            sums[position].add(&entry, is_covered);
        }
        let finish =
            |(name, position): (G, usize)| (name, std::mem::take(&mut sums[position]).finish());
        groups.into_iter().map(finish).collect()
    }

    fn keeps(&self, path: Option<usize>, thread: usize, in_step: bool) -> bool {
        let profile = self.profile;
        (in_step || !self.steps_only)
            && self.tests.iter().all(|test| match test {
                Test::Site(test) => path.is_some_and(|path| test(Site { profile, path, thread })),
                Test::Thread(name) => profile.threads[thread].name == *name,
            })
    }
}
