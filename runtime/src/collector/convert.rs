//! Turns a ledger of nodes and ticks into a profile of paths and records.

use std::collections::HashMap;

use phasetime_report::Profile;
use phasetime_report::model::{
    Count, Figures, Lane, Nesting, Path, Record, Source, StepRole, Thread, Trace, TraceEvent,
};

use super::ledger::Ledger;
use super::overhead::Costs;
use super::threads::{OpenCall, ThreadId};
use super::{State, figures, run};
use crate::clock;
use crate::recorder::identity::Kind;
use crate::recorder::node::{Node, Serial};
use crate::recorder::tally::Sum;
use crate::recorder::trace;
use crate::switches::Catalogue;

pub fn profile(
    state: &State,
    ledger: &Ledger,
    end_ns: u64,
    open: &[OpenCall],
    costs: Costs,
) -> Profile {
    let mut builder = Builder {
        state,
        ledger,
        catalogue: &state.switches.catalogue,
        ns_per_tick: clock::ns_per_tick(),
        profile: Profile::default(),
        path_of_node: HashMap::with_capacity(ledger.readings.len()),
        paths: HashMap::with_capacity(ledger.readings.len()),
        records: HashMap::with_capacity(ledger.readings.len()),
        counts: HashMap::new(),
        threads: HashMap::new(),
    };
    builder.add_readings(costs);
    builder.add_open_calls(open);
    builder.add_launches();
    let trace = trace::is_on().then(|| builder.trace());
    Profile {
        wall_ns: end_ns.saturating_sub(ledger.start_ns),
        run: run::describe(state.settings.rank),
        metadata: state.metadata.clone(),
        peak: state.settings.peak(),
        sections: builder.catalogue.sections(),
        counters: builder.catalogue.counters(),
        steps: ledger.steps.clone(),
        devices: ledger.devices.values().cloned().collect(),
        trace,
        ..builder.profile
    }
}

struct Builder<'a> {
    state: &'a State,
    ledger: &'a Ledger,
    catalogue: &'a Catalogue,
    ns_per_tick: f64,
    profile: Profile,
    path_of_node: HashMap<Serial, Option<usize>>,
    paths: HashMap<Path, usize>,
    records: HashMap<(usize, usize, Source, Nesting, StepRole), usize>,
    counts: HashMap<(usize, Option<usize>, usize, bool), usize>,
    threads: HashMap<ThreadId, usize>,
}

impl Builder<'_> {
    fn add_readings(&mut self, costs: Costs) {
        let scales = figures::estimate_scales(self.ledger);
        for (&(thread, _), &(node, ref reading)) in &self.ledger.readings {
            self.profile.backward_steps += reading.get(Sum::Backward);
            if node.kind() == Kind::Counter {
                self.add_count(thread, node, reading.get(Sum::Total));
                continue;
            }
            let scale = node.caller().and_then(|caller| scales.get(&(thread, caller.place.serial)));
            let figures =
                figures::of(node, reading, scale.copied().unwrap_or(1.0), self.ns_per_tick, costs);
            self.add_guarded_or_external(thread, node, figures);
        }
    }

    fn add_guarded_or_external(
        &mut self,
        thread: ThreadId,
        node: &'static Node,
        mut figures: Figures,
    ) {
        if node.kind() == Kind::External {
            return self.add(thread, node, Source::External, figures);
        }
        // A recursive call's elapsed time overlaps its neighbours', so the tree holds its parts.
        if node.place.nesting == Nesting::InSameKey && !node.is_overflow_row() {
            let own_ns = figures.self_ns;
            figures.waiting_ns = 0;
            figures.total_ns = if self.has_own_path(node) { own_ns } else { 0 };
        } else if let Some(caller) =
            node.caller().filter(|caller| caller.place.nesting == Nesting::InSameKey)
        {
            if self.has_own_path(caller) && node.kind().is_guarded() {
                let part = Figures { total_ns: figures.total_ns, ..Figures::default() };
                self.add(thread, caller, Source::Guard, part);
            }
        }
        self.add(thread, node, Source::Guard, figures);
    }

    fn add_open_calls(&mut self, open: &[OpenCall]) {
        for call in open {
            let ticks = if call.node.place.nesting == Nesting::InSameKey { 0 } else { call.ticks };
            let open_ns = clock::to_ns(ticks, self.ns_per_tick);
            self.add(
                call.thread,
                call.node,
                Source::Guard,
                Figures { open_calls: 1, open_ns, ..Figures::default() },
            );
        }
    }

    fn add_launches(&mut self) {
        for (&(lane, _), launches) in &self.ledger.launches {
            if let Some(device) = self.device(lane) {
                self.add(
                    launches.thread,
                    launches.node,
                    Source::Device(device),
                    launches.figures.clone(),
                );
            }
        }
    }

    fn device(&self, lane: usize) -> Option<usize> {
        self.ledger.devices.keys().position(|&known| known == lane)
    }

    fn add(&mut self, thread: ThreadId, node: &'static Node, source: Source, figures: Figures) {
        // Only allocations are made directly under a marker. They belong to the section around it.
        let Some(node) = node.lineage().find(|node| !node.kind().is_marker()) else { return };
        let Some(path) = self.path(node) else { return };
        let (thread, nesting, step) = (self.thread(thread), node.place.nesting, step_role(node));
        let records = &mut self.profile.records;
        let at =
            *self.records.entry((path, thread, source, nesting, step)).or_insert(records.len());
        match records.get_mut(at) {
            Some(record) => record.figures.merge(&figures),
            None => records.push(Record { path, thread, source, nesting, step, figures }),
        }
    }

    fn add_count(&mut self, thread: ThreadId, node: &'static Node, value: u64) {
        let counter = self.catalogue.position(node.identity.named);
        let (path, thread, in_step) = (self.path(node), self.thread(thread), node.place.in_step);
        let counts = &mut self.profile.counts;
        let at = *self.counts.entry((counter, path, thread, in_step)).or_insert(counts.len());
        match counts.get_mut(at) {
            Some(count) => count.value = count.value.saturating_add(value),
            None => counts.push(Count { counter, path, thread, in_step, value }),
        }
    }

    /// The path of a node, or of the nearest section above one that has none of its own.
    fn path(&mut self, node: &'static Node) -> Option<usize> {
        if let Some(&known) = self.path_of_node.get(&node.place.serial) {
            return known;
        }
        let parent = self.path(node.place.parent?);
        let path = if node.kind().is_marker() || node.kind() == Kind::Counter {
            parent
        } else {
            let section = self.catalogue.position(node.identity.named);
            let overflow = node.is_overflow_row();
            let path = Path { parent, section, key: node.identity.key.to_key(), overflow };
            let paths = &mut self.profile.paths;
            let is_direct_recursion = node.place.nesting == Nesting::InSameKey
                && parent
                    .is_some_and(|at| (paths[at].section, &paths[at].key) == (section, &path.key));
            if is_direct_recursion {
                parent
            } else {
                Some(*self.paths.entry(path).or_insert_with_key(|path| {
                    paths.push(path.clone());
                    paths.len() - 1
                }))
            }
        };
        self.path_of_node.insert(node.place.serial, path);
        path
    }

    fn has_own_path(&mut self, node: &'static Node) -> bool {
        node.place.parent.is_some_and(|parent| self.path(parent) != self.path(node))
    }

    fn thread(&mut self, id: ThreadId) -> usize {
        if let Some(&known) = self.threads.get(&id) {
            return known;
        }
        let thread = match self.state.threads.name(id) {
            Some(name) => Thread { name, count: 1 },
            None if id != ThreadId::FOLDED => return self.thread(ThreadId::FOLDED),
            None => Thread {
                name: "other exited threads".to_owned(),
                count: self.ledger.folded_threads.max(1),
            },
        };
        self.threads.insert(id, self.profile.threads.len());
        self.profile.threads.push(thread);
        self.profile.threads.len() - 1
    }

    fn trace(&mut self) -> Trace {
        let numbers = self.ledger.first_event..trace::written();
        let mut events = Vec::new();
        for trace::Event { node, lane, start, duration } in trace::events(numbers.clone()) {
            let path = if node.kind() == Kind::Step { None } else { self.path(node) };
            events.extend(if node.kind() == Kind::Device {
                let lane = self.device(lane as usize).map(Lane::Device);
                lane.map(|lane| TraceEvent { lane, path, start_ns: start, duration_ns: duration })
            } else {
                // Rounding both ends, not the length, keeps children inside their parents.
                let [start_ns, end_ns] =
                    [start, start + duration].map(|at| clock::to_wall_ns(at, self.ns_per_tick));
                let lane = Lane::Thread(self.thread(ThreadId(lane)));
                Some(TraceEvent { lane, path, start_ns, duration_ns: end_ns - start_ns })
            });
        }
        Trace { overwritten: numbers.end - numbers.start - events.len() as u64, events }
    }
}

fn step_role(node: &Node) -> StepRole {
    let is_under_step = node.place.parent.is_some_and(|parent| parent.kind() == Kind::Step);
    match node.place.in_step {
        false => StepRole::Outside,
        true if is_under_step
            && !node.place.overflowed
            && node.place.nesting != Nesting::InSameKey =>
        {
            StepRole::Phase
        }
        true => StepRole::Inside,
    }
}
