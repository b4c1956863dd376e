//! Turns a ledger of nodes and ticks into a profile of paths and records.

use phasetime_report::Profile;
use phasetime_report::analysis::KeyCensus;
use phasetime_report::model::{
    Count, Figures, Lane, Nesting, Path, Quantity, Record, Source, StepRole, Thread, Trace,
    TraceEvent,
};
use phasetime_report::order::{OrderedMap, grown_to, positions, sorted_positions};

use super::ahead::{AHEAD, prefetch_whole};
use super::catalogue::Catalogue;
use super::costs::Costs;
use super::journal::Journal;
use super::ledger::{Account, Ledger, Readouts};
use super::open::{OpenCall, Openness};
use super::{Excerpt, excess, figures, run};
use crate::clock::{self, absence};
use crate::store::absence::TimeAway;
use crate::store::hints::prefetch;
use crate::store::identity::NodeKind;
use crate::store::node::PathNode;
use crate::store::storage::ThreadId;
use crate::store::tally::Bookkeeping;
use crate::store::{room, trace};

/// What was recorded over one span of time.
pub struct Period<'a> {
    pub ledger: &'a Ledger,
    /// Its steps and devices are taken out of it.
    pub journal: &'a mut Journal,
    /// The calls that were open at its end.
    pub open: &'a [OpenCall],
    pub end_ns: u64,
    pub has_trace: bool,
}

/// Which keys a profile tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    All,
    /// Only the keys of sections with few, which are those that Prometheus has series for.
    OfSectionsWithFew,
}

/// Fills an empty profile.
pub fn fill(profile: &mut Profile, excerpt: &Excerpt, period: Period, keys: Keys, costs: Costs) {
    let Period { ledger, journal, open, end_ns, has_trace } = period;
    let ns_per_tick = clock::ns_per_tick();
    profile.wall_ns = end_ns.saturating_sub(journal.start_ns);
    // An empty profile's steps own no memory, and the code to drop them is long.
    std::mem::forget(std::mem::replace(
        &mut profile.steps,
        std::mem::take(&mut journal.steps.sums),
    ));
    // Rounding each step's time, and not their sum, can leave the total a little under the span.
    profile.steps.span_ns =
        figures::to_ns(journal.steps.span.ticks(), ns_per_tick).min(profile.steps.total_ns);
    let catalogue = &excerpt.catalogue;
    let mut builder = ProfileBuilder {
        excerpt,
        ledger,
        journal,
        ns_per_tick,
        profile,
        census: if keys == Keys::All { KeyCensus::default() } else { census(ledger, catalogue) },
        path_of_node: Vec::new(),
        paths: OrderedMap::default(),
        first_records: Vec::new(),
        further_records: OrderedMap::default(),
        has_excess: false,
        counts: OrderedMap::default(),
        threads: OrderedMap::default(),
    };
    // A scrape has few records, so it reserves none. A large block would be allocated anew in the
    // heap of each thread that scrapes, and the allocator would keep all those pages.
    if keys == Keys::All {
        builder.profile.records.reserve(ledger.size() + open.len());
        let sizes = ledger.threads.iter().map(|(_, readouts)| readouts.accounts.items().len());
        builder.paths.reserve(sizes.max().unwrap_or(0));
    }
    for (thread, readouts) in &ledger.threads {
        builder.add_thread(*thread, readouts, costs);
    }
    builder.add_open_calls(open);
    builder.add_launches();
    // Prometheus has no use for function samples, and naming them is slow.
    #[cfg(feature = "functions")]
    if keys == Keys::All {
        builder.profile.function_samples = ledger.samples.named(&mut |node| builder.path(node));
    }
    let trace = (has_trace && trace::is_on()).then(|| builder.trace());
    let (paths, has_excess) = (std::mem::take(&mut builder.paths), builder.has_excess);
    drop(builder);
    profile.paths = paths.into_keys();
    profile.run = run::describe();
    profile.split = absence::split(clock::ticker());
    profile.metadata = excerpt.metadata.clone();
    profile.is_warmup = excerpt.is_warmup;
    profile.memory_limit = Some(room::limit() as u64);
    catalogue.list(profile);
    if has_excess {
        excess::spread(profile);
    }
    profile.devices = std::mem::take(&mut journal.devices).into_values();
    profile.trace = trace;
}

fn census(ledger: &Ledger, catalogue: &Catalogue) -> KeyCensus {
    let mut census = KeyCensus::default();
    for (_, readouts) in &ledger.threads {
        for (_, Account { node, .. }) in
            readouts.accounts.items().iter().filter(|(_, of)| of.node.identity.has_key())
        {
            let section = catalogue.position(node.identity.named.declaration);
            census.add(section, &|| node.identity.get().key.to_key());
        }
    }
    census
}

/// How many paths are made at a time. The texts of their keys then lie side by side in the heap, and
/// not between histograms, where a report would miss the cache at each one.
const BATCH: usize = 32;

/// What tells the records of a profile apart.
type RecordId = (usize, usize, Source, Nesting, StepRole);

struct ProfileBuilder<'a> {
    excerpt: &'a Excerpt,
    ledger: &'a Ledger,
    journal: &'a Journal,
    ns_per_tick: f64,
    profile: &'a mut Profile,
    /// The keys of the sections that it finds to have too many are left out.
    census: KeyCensus,
    /// What `path` has answered, by the two numbers of a node's serial.
    path_of_node: Vec<Vec<Option<Option<usize>>>>,
    /// By path, the position of its first record. Most paths have no other, and need no hashing.
    first_records: Vec<Option<usize>>,
    further_records: OrderedMap<RecordId, usize>,
    /// Whether a record may have more absence than self time.
    has_excess: bool,
    // A position in one of these is the position in the profile's table of the same name.
    paths: OrderedMap<Path, ()>,
    counts: OrderedMap<(usize, Option<usize>, usize, bool), ()>,
    threads: OrderedMap<ThreadId, ()>,
}

impl ProfileBuilder<'_> {
    fn add_thread(&mut self, thread: ThreadId, readouts: &Readouts, costs: Costs) {
        let (items, scales) = (readouts.accounts.items(), figures::estimate_scales(readouts));
        // Nodes are taken in order of creation, so that a profile lists paths as they first ran.
        let mut order = positions(items.len());
        if readouts.is_shuffled {
            let serials: Vec<_> = items.iter().map(|&(serial, _)| serial).collect();
            order = sorted_positions(items.len(), &|one, other| serials[one].cmp(&serials[other]));
        }
        let ahead = |turn: usize, by: usize| Some(&items[*order.get(turn + BATCH + by)?].1);
        for (turn, &at) in order.iter().enumerate() {
            let account @ Account { node, readout, .. } = &items[at].1;
            // The requests are spread among the work, since only so many can be under way at once.
            ahead(turn, 3 * AHEAD).into_iter().for_each(prefetch_whole);
            if turn % BATCH == 0 {
                order[turn..].iter().take(BATCH).for_each(|&at| _ = self.path(items[at].1.node));
            }
            if let Some(Account { node, readout, converted }) = ahead(turn, 2 * AHEAD) {
                prefetch(&node.identity.kind);
                prefetch_whole(&node.place);
                let converted = converted.borrow();
                converted.histogram.buckets().first().into_iter().for_each(prefetch);
                if converted.ns_per_tick.is_none() {
                    prefetch_whole(&readout.buckets[..]);
                }
            }
            self.profile.backward_steps += readout.kept(Bookkeeping::Backward);
            if node.kind() == NodeKind::Counter {
                self.add_count(thread, node, readout.get(Quantity::Total) as u64);
            } else {
                let figures = figures::of(account, scales[at], self.ns_per_tick, costs);
                if let Some(place) = self.profile.records.spare_capacity_mut().get(AHEAD) {
                    prefetch_whole(place);
                }
                self.add_guarded_or_external(thread, node, figures);
            }
            if let Some(Account { node, .. }) =
                ahead(turn, AHEAD).filter(|of| of.node.identity.has_key())
            {
                prefetch_whole(&node.identity);
            }
        }
    }

    fn add_guarded_or_external(
        &mut self,
        thread: ThreadId,
        node: &'static PathNode,
        mut figures: Figures,
    ) {
        if node.kind() == NodeKind::External {
            return self.add(thread, node, Source::External, figures);
        }
        if node.kind() == NodeKind::Step {
            // The section around the steps, if there is one, has recorded this absence as well.
            self.profile.steps.other_blocked_ns += figures.self_blocked_ns;
            self.profile.steps.other_preempted_ns += figures.self_preempted_ns;
            TimeAway::KINDS.into_iter().for_each(|kind| figures.set(kind, 0));
        }
        // A recursive call's elapsed time overlaps that of the calls around it. So its total in the
        // tree is put together from its self time and its children.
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
            let mut figures = Figures::default();
            let ns = figures::to_ns(ticks, self.ns_per_tick);
            if let Openness::Pending(count) = call.state {
                figures.pending_calls = count;
                figures.pending_ns = ns.min(count.saturating_mul(self.profile.wall_ns));
            } else if let Openness::Tentative(count) = call.state {
                figures.calls = count;
            } else {
                figures.open_calls = (call.state == Openness::Running).into();
                figures.open_ns = ns;
            }
            let earlier = self.ledger.earlier_absence.get(&call.id()).copied().unwrap_or_default();
            for (kind, ticks) in TimeAway::KINDS.into_iter().zip(call.absence.since(earlier).0) {
                figures.add(kind, figures::to_ns(ticks, self.ns_per_tick).into());
            }
            self.add(call.thread, call.node, Source::Guard, figures);
        }
    }

    fn add_launches(&mut self) {
        for ((timeline, _), launches) in self.journal.launches.items() {
            if let Some(device) = self.journal.devices.find(timeline) {
                self.add(
                    launches.thread,
                    launches.node,
                    Source::Device(device),
                    launches.figures.clone(),
                );
            }
        }
    }

    fn add(&mut self, thread: ThreadId, node: &'static PathNode, source: Source, figures: Figures) {
        // Only allocations are made directly under a marker. They belong to the section around it.
        let Some(node) = node.lineage().find(|node| !node.kind().is_marker()) else { return };
        let Some(path) = self.path(node) else { return };
        let (thread, nesting, step) = (self.thread(thread), node.place.nesting, step_role(node));
        self.has_excess |= excess::is_in(&figures);
        let records = &mut self.profile.records;
        let (id, next) = ((path, thread, source, nesting, step), records.len());
        let mut at = *grown_to(&mut self.first_records, path).get_or_insert(next);
        if records.get(at).is_some_and(|of| (path, of.thread, of.source, of.nesting, of.step) != id)
        {
            let further = self.further_records.position_with(id, |_| next);
            at = *self.further_records.value_mut(further);
        }
        match records.get_mut(at) {
            Some(record) => record.figures.merge(&figures),
            None => records.push(Record { path, thread, source, nesting, step, figures }),
        }
    }

    fn add_count(&mut self, thread: ThreadId, node: &'static PathNode, value: u64) {
        let counter = self.excerpt.catalogue.position(node.identity.named.declaration);
        let (path, thread, in_step) = (self.path(node), self.thread(thread), node.place.in_step);
        let counts = &mut self.profile.counts;
        let at = self.counts.position((counter, path, thread, in_step));
        match counts.get_mut(at) {
            Some(count) => count.value = count.value.saturating_add(value),
            None => counts.push(Count { counter, path, thread, in_step, value }),
        }
    }

    /// The path of a node, or of the nearest section above one that has none of its own.
    fn path(&mut self, node: &'static PathNode) -> Option<usize> {
        let parent = node.place.parent?;
        if let Some(known) = *self.known_path(node) {
            return known;
        }
        let parent = self.path(parent);
        let path = if node.kind().is_marker() || node.kind() == NodeKind::Counter {
            parent
        } else {
            let section = self.excerpt.catalogue.position(node.identity.named.declaration);
            let overflow = node.is_overflow_row();
            let is_keyless = !node.identity.has_key() || self.census.has_many(section);
            let key = if is_keyless { None } else { node.identity.get().key.to_key() };
            let path = Path { parent, section, key, overflow };
            let is_direct_recursion = node.place.nesting == Nesting::InSameKey
                && parent.is_some_and(|at| {
                    let (above, ()) = &self.paths.items()[at];
                    (above.section, &above.key) == (section, &path.key)
                });
            match is_direct_recursion {
                true => parent,
                // Most paths first run just after their parent does.
                false => Some(self.paths.position_near(parent.map_or(0, |at| at + 1), path)),
            }
        };
        *self.known_path(node) = Some(path);
        path
    }

    #[inline(never)]
    fn known_path(&mut self, node: &PathNode) -> &mut Option<Option<usize>> {
        let (tree, index) = node.place.serial;
        grown_to(grown_to(&mut self.path_of_node, tree as usize), index as usize)
    }

    fn has_own_path(&mut self, node: &'static PathNode) -> bool {
        node.place.parent.is_some_and(|parent| self.path(parent) != self.path(node))
    }

    fn thread(&mut self, id: ThreadId) -> usize {
        if let Some(known) = self.threads.find(&id) {
            return known;
        }
        let thread = match self.excerpt.names.name(id) {
            Some(name) => Thread { name, count: 1 },
            None if id != ThreadId::FOLDED => return self.thread(ThreadId::FOLDED),
            None => Thread {
                name: "other exited threads".to_owned(),
                count: self.ledger.folded_threads.max(1),
            },
        };
        self.profile.threads.push(thread);
        self.threads.position(id)
    }

    fn trace(&mut self) -> Trace {
        let numbers = self.journal.first_event..self.excerpt.events;
        let mut events = Vec::new();
        for trace::RingEvent { node, lane, start, duration, task } in trace::events(numbers.clone())
        {
            let path = if node.kind() == NodeKind::Step { None } else { self.path(node) };
            let (lane, [start_ns, end_ns]) = if node.kind() == NodeKind::Device {
                let Some(device) = self.journal.devices.find(&(lane as usize)) else { continue };
                (Lane::Device(device), [start, start.saturating_add(duration)])
            } else {
                // Rounding both ends, not the length, keeps children inside their parents.
                let wall_ns = |at| clock::ticker().to_wall_ns(at, self.ns_per_tick);
                let ends = [start, start + duration].map(wall_ns);
                (Lane::Thread(self.thread(ThreadId(lane))), ends)
            };
            events.push(TraceEvent { lane, path, start_ns, duration_ns: end_ns - start_ns, task });
        }
        Trace { overwritten: numbers.end - numbers.start - events.len() as u64, events }
    }
}

fn step_role(node: &PathNode) -> StepRole {
    let is_under_step = node.place.parent.is_some_and(|parent| parent.kind() == NodeKind::Step);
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
