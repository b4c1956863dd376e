//! Adding up the profiles of several processes.

mod history;
mod inputs;
mod peers;

use std::collections::{BTreeMap, HashMap, HashSet};

pub(super) use inputs::replaced;
pub use inputs::{LeftOut, Origin};

use super::paths::PathSums;
use crate::analysis::{Analysis, SectionRow};
use crate::model::{
    Count, CounterInfo, Device, Extremes, Merged, Peak, Process, Profile, Record, Run, SampleSums,
    SectionInfo, Source, Split, Thread,
};
use crate::{
    order::{OrderedMap, sort_by_key},
    units::nanoseconds,
};

/// Stands for a fact on which the processes disagree.
const VARIES: &str = "(varies)";

/// Adds up profiles one at a time, keeping only a summary of each besides the sum.
///
/// The processes are taken to have run side by side, so the wall time is the longest of theirs.
/// Calls, times, steps and histograms add up exactly. Threads and devices are matched by name.
#[derive(Clone, Debug, Default)]
pub struct Merger {
    /// The sum so far, except for what the fields below hold.
    sum: Profile,
    sections: OrderedMap<(String, String), SectionInfo>,
    counters: OrderedMap<(String, String), CounterInfo>,
    threads: OrderedMap<(String, usize), Thread>,
    devices: OrderedMap<(String, usize), Device>,
    paths: PathSums,
    samples: Option<SampleSums>,
    processes: Vec<Process>,
    /// The details of each process, or `None` for one that came in a merged file.
    details: Vec<Option<peers::Detail>>,
    process_names: HashSet<String>,
    extremes: OrderedMap<usize, Extremes>,
    warmup: Option<Box<Merger>>,
}

impl Merger {
    /// Adds a profile, which may itself be merged. `name` stands for a process that has no rank.
    pub fn add(&mut self, name: &str, mut profile: Profile) {
        profile.steps.history = profile.numbered_history();
        match &profile.merged {
            Some(merged) => self.details.extend(merged.processes.iter().map(|_| None)),
            None => self.details.push(Some(peers::Detail::of(&profile))),
        }
        if let Some(warmup) = profile.warmup.take() {
            self.warmup.get_or_insert_default().add(name, *warmup);
        }
        profile.steps.span_ns = nanoseconds(profile.step_span());
        let (first, is_lone) = (self.processes.len(), profile.merged.is_none());
        for step in profile.steps.kept_mut() {
            step.process = if is_lone { Some(first) } else { step.process.map(|at| first + at) };
        }
        let mut merged = profile.merged.take().unwrap_or_else(|| self.lone_process(name, &profile));
        for process in merged.processes.iter_mut().filter(|of| of.steps > 0 && of.first_step == 0) {
            process.first_step = first_step(&profile);
        }
        self.add_facts(&profile);
        self.sum.steps.add_sums(&profile.steps);
        self.sum.steps.history = history::join([&self.sum.steps.history, &profile.steps.history]);
        let sections = self.add_tables(profile);
        self.add_processes(merged, &sections);
    }

    /// The sum of the profiles added.
    pub fn finish(mut self) -> Profile {
        for at in peers::lone_in_rank(&self.processes) {
            let process = &mut self.processes[at];
            process.name = format!("rank {}", process.rank.unwrap_or(0));
        }
        let sections: Vec<_> = self.sections.items().iter().map(|(name, _)| name.clone()).collect();
        let merged = Merged {
            comparable: peers::comparable(&self.processes, &self.details, &sections),
            processes: self.processes,
            extremes: self.extremes.into_values(),
        };
        let mut profile = Profile {
            sections: self.sections.into_values(),
            counters: self.counters.into_values(),
            threads: self.threads.into_values(),
            devices: self.devices.into_values(),
            merged: Some(merged).filter(|merged| !merged.processes.is_empty()),
            warmup: self.warmup.map(|warmup| Box::new(warmup.finish())),
            function_samples: self.samples.map(SampleSums::finish),
            ..self.sum
        };
        self.paths.store_in(&mut profile);
        group_by_set(&mut profile);
        profile
    }

    fn lone_process(&self, name: &str, profile: &Profile) -> Merged {
        let mut process = process_of(name, profile);
        if process.rank.is_some() && self.process_names.contains(&process.name) {
            process.name = format!("{} ({name})", process.name);
        }
        let sections = Analysis::sums(profile).0.into_iter().enumerate();
        let extremes = sections.filter_map(|(section, SectionRow { stats, .. })| {
            let timing = if stats.guard.is_empty() { stats.external } else { stats.guard };
            let ns = nanoseconds(timing.elapsed_so_far());
            (ns > 0).then(|| Extremes::lone(section, 0, ns))
        });
        Merged { processes: vec![process], extremes: extremes.collect(), comparable: None }
    }

    fn add_facts(&mut self, profile: &Profile) {
        let sum = &mut self.sum;
        sum.wall_ns = sum.wall_ns.max(profile.wall_ns);
        sum.backward_steps = sum.backward_steps.saturating_add(profile.backward_steps);
        sum.memory_limit = sum.memory_limit.max(profile.memory_limit);
        let mut throttled: HashSet<_> = sum.throttled.iter().cloned().collect();
        let is_new = |path: &&String| throttled.insert(String::clone(path));
        sum.throttled.extend(profile.throttled.iter().filter(is_new).cloned());
        sum.is_warmup |= profile.is_warmup;
        // A sum is split only as far as all its parts are.
        sum.split = if self.processes.is_empty() {
            profile.split
        } else {
            Split::min(sum.split, profile.split)
        };
        if self.processes.is_empty() {
            (sum.title, sum.peak) = (profile.title.clone(), profile.peak);
            sum.run =
                Run { process: None, began_us: None, written_us: None, ..profile.run.clone() };
            sum.metadata = profile.metadata.clone();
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
        ours.ranks = ours.ranks.max(theirs.ranks);
        sum.title.take_if(|title| Some(&*title) != profile.title.as_ref());
        if sum.peak != profile.peak {
            sum.peak = Peak::default();
        }
        add_metadata(&mut sum.metadata, &profile.metadata);
    }

    /// Returns where the profile's sections went.
    fn add_tables(&mut self, profile: Profile) -> Vec<usize> {
        let sections: Vec<_> = (profile.sections.into_iter())
            .map(|info| {
                self.sections.position_with((info.set.clone(), info.label.clone()), |_| info)
            })
            .collect();
        let counters: Vec<_> = (profile.counters.into_iter())
            .map(|info| {
                self.counters.position_with((info.set.clone(), info.label.clone()), |_| info)
            })
            .collect();
        let threads: Vec<_> = numbered(profile.threads, |thread| &thread.name)
            .map(|(identity, thread)| self.threads.join(identity, thread, join_threads))
            .collect();
        let devices: Vec<_> = numbered(profile.devices, |device| &device.name)
            .map(|(identity, device)| self.devices.join(identity, device, join_devices))
            .collect();
        let paths = self.paths.add_paths(&profile.paths, &sections);
        for record in profile.records {
            let source = match record.source {
                Source::Device(device) => Source::Device(devices[device]),
                source => source,
            };
            let (path, thread) = (paths[record.path], threads[record.thread]);
            self.paths.add_record(Record { path, thread, source, ..record });
        }
        if let Some(samples) = profile.function_samples {
            self.samples.get_or_insert_default().add_all(samples, &|path| Some(paths[path]));
        }
        for count in profile.counts {
            let (counter, thread) = (counters[count.counter], threads[count.thread]);
            let path = count.path.map(|path| paths[path]);
            self.paths.add_count(Count { counter, path, thread, ..count });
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
            self.extremes.join(extremes.section, extremes, Extremes::join);
        }
    }
}

/// The process that wrote a profile, which is in the file called `file`.
fn process_of(file: &str, profile: &Profile) -> Process {
    let run = &profile.run;
    let suffix = run.process.clone();
    Process {
        name: match (run.rank, &suffix) {
            (Some(rank), None) => format!("rank {rank}"),
            (Some(rank), Some(suffix)) => format!("rank {rank} ({suffix})"),
            (None, _) => file.to_owned(),
        },
        program: run.program.clone(),
        rank: run.rank,
        suffix,
        began_us: run.began_us,
        wall_ns: profile.wall_ns,
        first_step: first_step(profile),
        steps: profile.steps.count,
        step_total_ns: profile.steps.total_ns,
    }
}

fn first_step(profile: &Profile) -> u64 {
    profile.steps.history.spans.first().map_or(0, |span| span.first)
}

fn add_metadata(sum: &mut BTreeMap<String, String>, metadata: &BTreeMap<String, String>) {
    for (name, value) in metadata {
        let known = sum.entry(name.clone()).or_insert_with(|| value.clone());
        if known != value {
            VARIES.clone_into(known);
        }
    }
}

/// Numbers the items that share a name, so that the second `worker` of one process is added to the
/// second of another.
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
    sum.long_gaps_ns = sum.long_gaps_ns.saturating_add(device.long_gaps_ns);
    sum.lost = sum.lost.saturating_add(device.lost);
    sum.steps = sum.steps.saturating_add(device.steps);
    sum.timer_cost_ns = sum.timer_cost_ns.max(device.timer_cost_ns);
    if sum.method != device.method {
        VARIES.clone_into(&mut sum.method);
    }
}

/// Groups sections and counters by set, so that a variant which only a later profile declares
/// stands with the rest of its enum.
fn group_by_set(profile: &mut Profile) {
    let sections = regroup(&mut profile.sections, |section| &section.set);
    let counters = regroup(&mut profile.counters, |counter| &counter.set);
    profile.paths.iter_mut().for_each(|path| path.section = sections[path.section]);
    profile.counts.iter_mut().for_each(|count| count.counter = counters[count.counter]);
    for extremes in profile.merged.iter_mut().flat_map(Merged::section_lists).flatten() {
        extremes.section = sections[extremes.section];
    }
}

/// Returns each item's new position.
fn regroup<T>(items: &mut Vec<T>, set: fn(&T) -> &String) -> Vec<usize> {
    let mut sets = OrderedMap::<_, ()>::default();
    let mut positions = vec![0; items.len()];
    let mut ranked: Vec<_> = (items.drain(..).enumerate())
        .map(|(old, item)| (sets.position(set(&item).clone()), old, item))
        .collect();
    sort_by_key(&mut ranked, |&(set, ..)| set);
    for (_, old, item) in ranked {
        positions[old] = items.len();
        items.push(item);
    }
    positions
}
