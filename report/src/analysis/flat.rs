//! Tables without a tree: sections, hotspots, categories, threads and counters.

use std::{cmp::Reverse, collections::HashSet, time::Duration};

use super::{
    Facts, Measure, Stats, Timing, Tree,
    entries::{Groups, add, divide, per, share, sum},
    identify::table_names,
    stats::{StatsSum, Sum},
};
use crate::model::{CounterInfo, Profile, SectionInfo, Thread};

/// A declared section, entered or not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SectionRow<'a> {
    /// Its declaration.
    pub info: &'a SectionInfo,
    /// Its label, after its enum's name if another section in the tables has it too.
    pub name: String,
    /// What [`Profile::section`] returns.
    pub stats: Stats,
    /// How its guard time spreads over threads, if it ran on several.
    pub balance: Option<Balance>,
}

/// How a section's time spreads over threads.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Balance {
    /// How many threads ran it.
    pub threads: u64,
    /// Their mean time in it.
    pub mean: Duration,
    /// The one that spent the most: a position in `Profile::threads`.
    pub busiest: usize,
    /// Its time.
    pub max: Duration,
}

/// The calls of one section that were measured in one way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hotspot {
    /// The section's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// How the time was measured.
    pub measure: Measure,
    /// The statistics.
    pub timing: Timing,
    /// Its part of all exclusive time of its measure.
    pub share: f64,
    /// Whether its self time is an estimate: it is sampled, or one of its children is.
    pub is_self_estimate: bool,
    /// Its total inside steps over the number of steps, if it ran in any.
    pub per_step: Option<Duration>,
    /// The same for its exclusive time.
    pub exclusive_per_step: Option<Duration>,
}

/// The exclusive time of a category. A section without one takes that of the section above it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CategoryRow<'a> {
    /// `None` for the time in no category.
    pub name: Option<&'a str>,
    /// How the time was measured.
    pub measure: Measure,
    /// Calls of the sections that make it up.
    pub calls: u64,
    /// Their exclusive time.
    pub time: Duration,
    /// Time that its outermost futures spent between polls.
    pub waiting: Duration,
    /// Its part of all exclusive time of its measure.
    pub share: f64,
    /// The section that adds the most: a position in `Profile::sections`.
    pub largest: usize,
}

/// What guards measured on one thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadRow<'a> {
    /// Its name, and how many threads it stands for.
    pub thread: &'a Thread,
    /// Calls that ended on it.
    pub calls: u64,
    /// Its time inside sections.
    pub time: Duration,
    /// Its part of the time of all threads.
    pub share: f64,
    /// Its time over wall time, for each thread that it stands for.
    pub share_of_wall: f64,
    /// Exclusive time by position in `Profile::sections`, longest first.
    pub sections: Vec<(usize, Duration)>,
}

/// A declared counter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CounterRow<'a> {
    /// Its declaration.
    pub info: &'a CounterInfo,
    /// Its label, after its enum's name if another counter in the tables has it too.
    pub name: String,
    /// Its value.
    pub value: u64,
    /// What it counted inside steps over the number of steps, if there were any.
    pub per_step: Option<f64>,
    /// Its value over wall time.
    pub per_second: Option<f64>,
    /// What it counted by position in `Profile::sections`, or outside them all. Largest first.
    pub sections: Vec<(Option<usize>, u64)>,
}

pub(super) fn sections<'a>(facts: &Facts<'a>) -> Vec<SectionRow<'a>> {
    let profile = facts.profile;
    let mut sums = vec![StatsSum::default(); profile.sections.len()];
    let mut on_threads = Groups::<_, Duration>::default();
    for entry in &facts.entries {
        sums[entry.path.section].add(entry, entry.repeats_section());
        if entry.measure == Measure::Guard && !entry.repeats_section() {
            let total = Duration::from_nanos(entry.record.figures.total_ns);
            on_threads.add((entry.path.section, entry.record.thread), total);
        }
    }
    let mut balances = vec![None; sums.len()];
    for ((section, thread), time) in on_threads.items {
        let count = profile.threads[thread].count;
        let first =
            Balance { threads: 0, mean: Duration::ZERO, busiest: thread, max: Duration::ZERO };
        let balance = balances[section].get_or_insert(first);
        balance.threads = balance.threads.saturating_add(count);
        if per(time, count) > balance.max {
            (balance.busiest, balance.max) = (thread, per(time, count));
        }
    }
    let row = |(section, sum): (usize, StatsSum)| {
        let stats = sum.finish();
        let balance = balances[section].filter(|balance| balance.threads > 1);
        SectionRow {
            info: &profile.sections[section],
            name: facts.names[section].clone(),
            balance: balance
                .map(|known| Balance { mean: per(stats.total, known.threads), ..known }),
            stats,
        }
    };
    sums.into_iter().enumerate().map(row).collect()
}

pub(super) fn hotspots(facts: &Facts, tree: &Tree) -> Vec<Hotspot> {
    let steps = facts.profile.steps.count;
    let mut sums = Groups::<_, (Sum, Option<[Duration; 2]>)>::default();
    for entry in &facts.entries {
        let (sum, in_steps) = sums.at((entry.path.section, entry.measure));
        sum.add(entry, entry.repeats_section());
        if steps > 0 && entry.in_step() {
            let [total, exclusive] = in_steps.get_or_insert_default();
            add(exclusive, entry.exclusive());
            if !entry.repeats_section() {
                add(total, Duration::from_nanos(entry.record.figures.total_ns));
            }
        }
    }
    let estimated = tree.nodes.iter().filter(|node| node.is_self_estimate);
    let estimated: HashSet<_> = estimated.map(|node| (node.section, node.measure)).collect();
    let wholes = Measure::ALL.map(|measure| facts.exclusive(measure));
    let rows = sums.items.into_iter().map(|((section, measure), (sum, in_steps))| {
        let timing = sum.finish();
        Hotspot {
            name: facts.names[section].clone(),
            section,
            measure,
            share: share(timing.exclusive, wholes[measure as usize]),
            is_self_estimate: estimated.contains(&(section, measure)),
            per_step: in_steps.map(|[total, _]| per(total, steps)),
            exclusive_per_step: in_steps.map(|[_, exclusive]| per(exclusive, steps)),
            timing,
        }
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_cached_key(|row| {
        (row.measure, Reverse((row.timing.exclusive, row.timing.calls)), row.section)
    });
    rows
}

impl Facts<'_> {
    /// All the time of one measure, summed over threads.
    pub(super) fn exclusive(&self, measure: Measure) -> Duration {
        sum(self.measured(measure).map(|entry| entry.exclusive()))
    }
}

/// Calls, and exclusive time by section.
#[derive(Default)]
struct Makeup {
    calls: u64,
    sections: Groups<usize, Duration>,
}

impl Makeup {
    fn add(&mut self, entry: &super::Entry) {
        self.calls = self.calls.saturating_add(entry.record.figures.calls);
        self.sections.add(entry.path.section, entry.exclusive());
    }

    fn time(&self) -> Duration {
        sum(self.sections.items.iter().map(|&(_, time)| time))
    }
}

pub(super) fn categories<'a>(facts: &Facts<'a>) -> Vec<CategoryRow<'a>> {
    let futures = facts.entries.iter().filter(|entry| entry.record.figures.waiting_ns > 0);
    let waiting_paths: HashSet<_> = futures.map(|entry| entry.record.path).collect();
    let mut rows = Vec::new();
    for measure in Measure::ALL {
        let mut groups = Groups::<_, (Makeup, Duration)>::default();
        for entry in facts.measured(measure) {
            // A kernel is no part of the host section that launched it.
            let own = facts.profile.sections[entry.path.section].category.as_deref();
            let name =
                if measure == Measure::Device { own } else { facts.categories[entry.record.path] };
            let (makeup, waiting) = groups.at(name);
            makeup.add(entry);
            let waiting_ns = entry.record.figures.waiting_ns;
            let waits_too =
                |above| waiting_paths.contains(&above) && facts.categories[above] == name;
            if waiting_ns > 0
                && !entry.repeats_section()
                && !facts.profile.ancestors(entry.record.path).any(waits_too)
            {
                add(waiting, Duration::from_nanos(waiting_ns));
            }
        }
        if groups.items.iter().all(|(name, _)| name.is_none()) {
            continue;
        }
        let whole = facts.exclusive(measure);
        rows.extend(groups.items.into_iter().map(|(name, (makeup, waiting))| {
            let (calls, time) = (makeup.calls, makeup.time());
            let largest = makeup.sections.ranked()[0].0;
            CategoryRow { name, measure, calls, time, waiting, share: share(time, whole), largest }
        }));
    }
    rows.sort_by_key(|row| (row.measure, row.name.is_none(), Reverse(row.time), row.name));
    rows
}

pub(super) fn threads<'a>(facts: &Facts<'a>) -> Vec<ThreadRow<'a>> {
    let profile = facts.profile;
    let mut makeups: Vec<_> = profile.threads.iter().map(|_| Makeup::default()).collect();
    for entry in facts.measured(Measure::Guard) {
        makeups[entry.record.thread].add(entry);
    }
    let (whole, wall) = (facts.exclusive(Measure::Guard), Duration::from_nanos(profile.wall_ns));
    let row = |(thread, makeup): (&'a Thread, Makeup)| {
        let time = makeup.time();
        ThreadRow {
            thread,
            calls: makeup.calls,
            time,
            share: share(time, whole),
            share_of_wall: share(per(time, thread.count), wall),
            sections: makeup.sections.ranked(),
        }
    };
    profile.threads.iter().zip(makeups).map(row).collect()
}

pub(super) fn counters(profile: &Profile) -> Vec<CounterRow<'_>> {
    let mut sums: Vec<_> =
        profile.counters.iter().map(|_| (0u64, Groups::<_, u64>::default())).collect();
    for count in profile.counts.iter().filter(|count| count.value > 0) {
        let (in_steps, sections) = &mut sums[count.counter];
        *in_steps = in_steps.saturating_add(if count.in_step { count.value } else { 0 });
        let in_section = sections.at(count.path.map(|path| profile.paths[path].section));
        *in_section = in_section.saturating_add(count.value);
    }
    let declared = profile.counters.iter().map(|info| (&*info.set, &*info.label));
    let names = table_names(declared, |counter| !sums[counter].1.items.is_empty());
    let rows = profile.counters.iter().zip(names).zip(sums);
    rows.map(|((info, name), (in_steps, sections))| {
        let mut sections = sections.items;
        sections.sort_by_key(|&(section, value)| (Reverse(value), section));
        let value = sections.iter().fold(0u64, |sum, &(_, value)| sum.saturating_add(value));
        CounterRow {
            info,
            name,
            value,
            per_step: divide(in_steps as f64, profile.steps.count as f64),
            per_second: divide(value as f64 * 1e9, profile.wall_ns as f64),
            sections,
        }
    })
    .collect()
}
