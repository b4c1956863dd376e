//! Adding up the profiles of several processes.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::tables::{Table, Tree};
use crate::analysis::{Analysis, SectionRow};
use crate::model::{
    Count, CounterInfo, Device, Extremes, Merged, Peak, Process, Profile, Record, SectionInfo,
    Source, StepSpan, Steps, Thread,
};

/// Stands for a fact on which the processes disagree.
const VARIES: &str = "(varies)";

/// Adds up profiles one at a time, in memory that follows the distinct paths and not the files.
///
/// The processes are taken to have run side by side, so the wall time is the longest of theirs.
/// Calls, times, steps and histograms add up exactly. Threads and devices are matched by name.
#[derive(Clone, Debug, Default)]
pub struct Merger {
    /// Everything that is not in a field below.
    sum: Profile,
    sections: Table<(String, String), SectionInfo>,
    counters: Table<(String, String), CounterInfo>,
    threads: Table<(String, usize), Thread>,
    devices: Table<(String, usize), Device>,
    tree: Tree,
    /// How many steps of each process a span of the history holds.
    span_steps: u64,
    processes: Vec<Process>,
    process_names: HashSet<String>,
    extremes: Table<usize, Extremes>,
    warmup: Option<Box<Merger>>,
}

impl Merger {
    /// Adds a profile, which may itself be merged. `name` stands for a process that has no rank.
    pub fn add(&mut self, name: &str, mut profile: Profile) {
        if let Some(warmup) = profile.warmup.take() {
            self.warmup.get_or_insert_default().add(name, *warmup);
        }
        let merged = profile.merged.take().unwrap_or_else(|| self.lone_process(name, &profile));
        self.add_facts(&profile);
        let stepping = merged.processes.iter().filter(|process| process.steps > 0).count();
        self.add_steps(std::mem::take(&mut profile.steps), stepping as u64);
        let sections = self.add_tables(profile);
        self.add_processes(merged, &sections);
    }

    /// The sum of the profiles added.
    pub fn finish(self) -> Profile {
        let merged = Merged { processes: self.processes, extremes: self.extremes.items };
        let mut profile = Profile {
            sections: self.sections.items,
            counters: self.counters.items,
            threads: self.threads.items,
            devices: self.devices.items,
            merged: Some(merged).filter(|merged| !merged.processes.is_empty()),
            warmup: self.warmup.map(|warmup| Box::new(warmup.finish())),
            ..self.sum
        };
        self.tree.store_in(&mut profile);
        group_by_set(&mut profile);
        profile
    }

    fn lone_process(&self, name: &str, profile: &Profile) -> Merged {
        let name = match profile.run.rank.map(|rank| format!("rank {rank}")) {
            Some(rank) if self.process_names.contains(&rank) => format!("{rank} ({name})"),
            Some(rank) => rank,
            None => name.to_owned(),
        };
        let (steps, step_total_ns) = (profile.steps.count, profile.steps.total_ns);
        let sections = Analysis::new(profile).sections.into_iter().enumerate();
        let extremes = sections.filter_map(|(section, SectionRow { stats, .. })| {
            let timing = if stats.guard.is_empty() { stats.external } else { stats.guard };
            let ns = timing.so_far().saturating_add(timing.waiting).as_nanos();
            (ns > 0).then(|| Extremes::lone(section, 0, ns.try_into().unwrap_or(u64::MAX)))
        });
        let process = Process { name, wall_ns: profile.wall_ns, steps, step_total_ns };
        Merged { processes: vec![process], extremes: extremes.collect() }
    }

    fn add_facts(&mut self, profile: &Profile) {
        let sum = &mut self.sum;
        sum.wall_ns = sum.wall_ns.max(profile.wall_ns);
        sum.backward_steps = sum.backward_steps.saturating_add(profile.backward_steps);
        sum.is_warmup |= profile.is_warmup;
        if self.processes.is_empty() {
            (sum.title, sum.peak) = (profile.title.clone(), profile.peak);
            (sum.run, sum.metadata) = (profile.run.clone(), profile.metadata.clone());
            return;
        }
        let (ours, theirs) = (&mut sum.run, &profile.run);
        for (ours, theirs) in [
            (&mut ours.program, &theirs.program),
            (&mut ours.cpu, &theirs.cpu),
            (&mut ours.platform, &theirs.platform),
            (&mut ours.clock, &theirs.clock),
            (&mut ours.build, &theirs.build),
        ] {
            if ours != theirs {
                VARIES.clone_into(ours);
            }
        }
        (ours.cores, ours.rank) = (ours.cores.max(theirs.cores), None);
        sum.title.take_if(|title| Some(&*title) != profile.title.as_ref());
        if sum.peak != profile.peak {
            sum.peak = Peak::default();
        }
        add_metadata(&mut sum.metadata, &profile.metadata);
    }

    /// Histories are laid side by side, so that a span holds the same steps of every process.
    fn add_steps(&mut self, steps: Steps, processes: u64) {
        let sum = &mut self.sum.steps;
        sum.count = sum.count.saturating_add(steps.count);
        sum.total_ns = sum.total_ns.saturating_add(steps.total_ns);
        sum.covered_ns = sum.covered_ns.saturating_add(steps.covered_ns);
        sum.histogram.merge(&steps.histogram);
        let candidates = [steps.slowest, sum.slowest.take()];
        sum.slowest = candidates.into_iter().flatten().max_by_key(|step| step.duration_ns);

        let Some(first) = steps.history.spans.first() else { return };
        let their_steps = first.count.div_ceil(processes.max(1));
        let span_steps = their_steps.max(self.span_steps);
        let mut spans = coarsen(&sum.history.spans, span_steps / self.span_steps.max(1));
        let theirs = coarsen(&steps.history.spans, span_steps / their_steps.max(1));
        for (at, span) in theirs.into_iter().enumerate() {
            match spans.get_mut(at) {
                Some(ours) => *ours = ours.join(span),
                None => spans.push(span),
            }
        }
        (sum.history.spans, self.span_steps) = (spans, span_steps);
    }

    /// Returns where the profile's sections went.
    fn add_tables(&mut self, profile: Profile) -> Vec<usize> {
        let sections: Vec<_> = (profile.sections.into_iter())
            .map(|info| self.sections.position((info.set.clone(), info.label.clone()), info))
            .collect();
        let counters: Vec<_> = (profile.counters.into_iter())
            .map(|info| self.counters.position((info.set.clone(), info.label.clone()), info))
            .collect();
        let threads: Vec<_> = numbered(profile.threads, |thread| &thread.name)
            .map(|(identity, thread)| self.threads.add(identity, thread, join_threads))
            .collect();
        let devices: Vec<_> = numbered(profile.devices, |device| &device.name)
            .map(|(identity, device)| self.devices.add(identity, device, join_devices))
            .collect();
        let paths = self.tree.add_paths(&profile.paths, &sections);
        for record in profile.records {
            let source = match record.source {
                Source::Device(device) => Source::Device(devices[device]),
                source => source,
            };
            let (path, thread) = (paths[record.path], threads[record.thread]);
            self.tree.add_record(Record { path, thread, source, ..record });
        }
        for count in profile.counts {
            let (counter, thread) = (counters[count.counter], threads[count.thread]);
            let path = count.path.map(|path| paths[path]);
            self.tree.add_count(Count { counter, path, thread, ..count });
        }
        sections
    }

    fn add_processes(&mut self, merged: Merged, sections: &[usize]) {
        let first = self.processes.len();
        self.process_names.extend(merged.processes.iter().map(|process| process.name.clone()));
        self.processes.extend(merged.processes);
        for mut extremes in merged.extremes {
            extremes.section = sections[extremes.section];
            extremes.min_process += first;
            extremes.max_process += first;
            self.extremes.add(extremes.section, extremes, Extremes::join);
        }
    }
}

fn add_metadata(sum: &mut BTreeMap<String, String>, metadata: &BTreeMap<String, String>) {
    for (name, value) in metadata {
        let known = sum.entry(name.clone()).or_insert_with(|| value.clone());
        if known != value {
            VARIES.clone_into(known);
        }
    }
}

fn coarsen(spans: &[StepSpan], factor: u64) -> Vec<StepSpan> {
    let factor = usize::try_from(factor).unwrap_or(usize::MAX).max(1);
    spans.chunks(factor).filter_map(|run| run.iter().copied().reduce(StepSpan::join)).collect()
}

/// Names can repeat, so the second `worker` of one process meets the second of another.
fn numbered<T>(
    items: Vec<T>,
    name: fn(&T) -> &String,
) -> impl Iterator<Item = ((String, usize), T)> {
    let mut uses = HashMap::new();
    items.into_iter().map(move |item| {
        let number = uses.entry(name(&item).clone()).and_modify(|uses| *uses += 1).or_insert(0);
        ((name(&item).clone(), *number), item)
    })
}

fn join_threads(sum: &mut Thread, thread: Thread) {
    sum.count = sum.count.saturating_add(thread.count);
}

fn join_devices(sum: &mut Device, device: Device) {
    sum.untimed_steps = sum.untimed_steps.saturating_add(device.untimed_steps);
    sum.intervals = sum.intervals.saturating_add(device.intervals);
    sum.busy_ns = sum.busy_ns.saturating_add(device.busy_ns);
    sum.idle_ns = sum.idle_ns.saturating_add(device.idle_ns);
    sum.lost = sum.lost.saturating_add(device.lost);
    sum.steps = sum.steps.saturating_add(device.steps);
    sum.timer_cost_ns = sum.timer_cost_ns.max(device.timer_cost_ns);
    if sum.method != device.method {
        VARIES.clone_into(&mut sum.method);
    }
}

/// A variant that only a later profile declares moves up to the rest of its enum.
fn group_by_set(profile: &mut Profile) {
    let sections = regroup(&mut profile.sections, |section| &section.set);
    let counters = regroup(&mut profile.counters, |counter| &counter.set);
    profile.paths.iter_mut().for_each(|path| path.section = sections[path.section]);
    profile.counts.iter_mut().for_each(|count| count.counter = counters[count.counter]);
    for extremes in profile.merged.iter_mut().flat_map(|merged| &mut merged.extremes) {
        extremes.section = sections[extremes.section];
    }
}

/// Returns each item's new position.
fn regroup<T>(items: &mut Vec<T>, set: fn(&T) -> &String) -> Vec<usize> {
    let mut sets = Table::default();
    let mut positions = vec![0; items.len()];
    let mut ranked: Vec<_> = (items.drain(..).enumerate())
        .map(|(old, item)| (sets.position(set(&item).clone(), ()), old, item))
        .collect();
    ranked.sort_by_key(|&(set, ..)| set);
    for (_, old, item) in ranked {
        positions[old] = items.len();
        items.push(item);
    }
    positions
}
