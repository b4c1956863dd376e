//! Sums by section, category, thread and counter.

use super::*;

#[inline(never)]
pub(super) fn sections<'a>(facts: &Facts<'a>) -> Vec<SectionRow<'a>> {
    let (profile, mut rows) = (facts.profile, Vec::with_capacity(facts.names.len()));
    let mut members = facts.grouped(&|entry| Some(entry.section));
    let runs = runs(&mut members);
    let mut runs = runs.iter().copied().peekable();
    for (section, info) in profile.sections.iter().enumerate() {
        let members = runs.next_if(|run| run[0].0 == section).unwrap_or_default();
        let guard = facts.timing(members, &|entry| {
            (entry.measure == Measure::Guard).then(|| entry.repeats_section())
        });
        let stats = stats::with_external(guard, &facts.entries, members);
        let mut on_threads = TimesByPosition::default();
        for entry in facts.among(members) {
            if entry.measure == Measure::Guard && !entry.repeats_section() {
                on_threads.add(entry.thread, from_ns(entry.record.figures.total_ns));
            }
        }
        let mut balance =
            Balance { threads: 0, mean: Duration::ZERO, busiest: 0, max: Duration::ZERO };
        for (thread, time) in on_threads.ranked() {
            let count = profile.threads[thread].count;
            if balance.threads == 0 || per(time, count) > balance.max {
                (balance.busiest, balance.max) = (thread, per(time, count));
            }
            balance.threads = balance.threads.saturating_add(count);
        }
        balance.mean = per(stats.total, balance.threads);
        let balance = Some(balance).filter(|balance| balance.threads > 1);
        rows.push(SectionRow { info, name: facts.names[section].clone(), stats, balance });
    }
    rows
}

/// What the tree says of a section in one measure.
#[derive(Clone, Copy, Default)]
struct InTree {
    is_self_estimate: bool,
    /// Its part of the elapsed time that shares are of.
    inclusive_ns: f64,
}

/// By [`operation_number`].
fn in_tree(facts: &Facts, tree: &Tree, allotments: &[Allotment]) -> Vec<InTree> {
    let mut sums = filled(InTree::default(), operation_number(facts.names.len(), Measure::Guard));
    for (node, allotment) in tree.nodes.iter().zip(allotments) {
        let sum = &mut sums[operation_number(node.section, node.measure)];
        sum.is_self_estimate |= node.is_self_estimate;
        let mut above = allotment.parent;
        while tree.nodes.get(above).is_some_and(|outer| outer.section != node.section) {
            above = allotments[above].parent;
        }
        // A call inside another one of its section is in that one's time already.
        if above == tree.nodes.len() {
            sum.inclusive_ns += allotment.inclusive;
        }
    }
    sums
}

/// `in_steps` holds the allotments of step time, if there are steps.
#[inline(never)]
pub(super) fn hotspots(facts: &Facts, tree: &Tree, in_steps: Option<&[Allotment]>) -> Vec<Hotspot> {
    let allotments = in_steps.unwrap_or(&tree.allotments);
    let (in_tree, whole_ns) =
        (in_tree(facts, tree, allotments), allotments[tree.nodes.len()].inclusive);
    let (mut rows, mut wholes) = (Vec::new(), [Duration::ZERO; Measure::ALL.len()]);
    let mut members = facts.grouped(&|entry| Some(entry.operation_number()));
    for &members in &runs(&mut members) {
        let ((section, measure), sum) = (operation(members[0].0), in_tree[members[0].0]);
        let timing = facts.timing(members, &|entry| Some(entry.repeats_section()));
        let ran_in_steps = in_steps.is_some() && facts.among(members).any(Entry::in_step);
        let stepped = ran_in_steps
            .then(|| facts.timing(members, &|of| of.in_step().then(|| of.repeats_section())));
        let steps = facts.steps_of(section, measure);
        let inclusive_share = match (measure, &stepped) {
            (_, None) if in_steps.is_some() => None,
            (Measure::Guard, _) => divide(sum.inclusive_ns, whole_ns).map(|share| share.min(1.0)),
            (_, Some(stepped)) => {
                let timed = steps as f64 / facts.profile.steps.count as f64;
                divide(real_ns(stepped.total), whole_ns * timed)
            }
            (_, None) if whole_ns > 0.0 => divide(real_ns(timing.total), whole_ns),
            (_, None) => divide(real_ns(timing.total), real_ns(facts.wall)),
        };
        add(&mut wholes[measure as usize], timing.ranked_time());
        rows.push(Hotspot {
            name: facts.names[section].clone(),
            section,
            measure,
            timing,
            share: 0.0,
            inclusive_share,
            is_self_estimate: sum.is_self_estimate,
            steps,
            per_step: stepped.as_ref().map(|stepped| per(stepped.total, steps)),
            exclusive_per_step: stepped.as_ref().map(|stepped| per(stepped.exclusive, steps)),
            in_steps: stepped,
        });
    }
    for row in &mut rows {
        row.share = share(row.timing.ranked_time(), wholes[row.measure as usize]);
    }
    sort_by_key(&mut rows, |row| {
        (row.measure, Reverse((row.timing.ranked_time(), row.timing.calls)), row.section)
    });
    rows
}

/// Calls, and exclusive time by section.
#[derive(Clone, Default)]
struct Makeup {
    calls: u64,
    sections: TimesByPosition,
    cpu: Option<Duration>,
    blocked: Duration,
    waiting: Duration,
}

impl Makeup {
    #[inline(never)]
    fn add(&mut self, entry: &super::Entry, facts: &Facts) {
        self.calls = self.calls.saturating_add(entry.record.figures.calls);
        self.sections.add(entry.section, entry.exclusive());
        if entry.measure == Measure::Guard && facts.split != super::Split::Unknown {
            let absence = entry.absence(facts.split);
            add(self.cpu.get_or_insert_default(), from_ns(entry.exclusive_ns - absence.total_ns()));
            add(&mut self.blocked, from_ns(absence.blocked_ns));
        }
    }
}

pub fn categories<'a>(facts: &Facts<'a>) -> Vec<CategoryRow<'a>> {
    let (profile, mut rows) = (facts.profile, Vec::new());
    if profile.sections.iter().all(|section| section.category.is_none()) {
        return rows;
    }
    let mut waits = filled(false, profile.paths.len());
    for entry in &facts.entries {
        waits[entry.path_position] |= entry.record.figures.waiting_ns > 0;
    }
    for measure in Measure::ALL {
        let mut makeups = OrderedMap::<Option<&str>, Makeup>::default();
        for entry in facts.measured(measure) {
            let (path, waiting_ns) = (entry.path_position, entry.record.figures.waiting_ns);
            // A kernel is no part of the host section that launched it.
            let own = profile.sections[entry.section].category.as_deref();
            let name = if measure == Measure::Device { own } else { facts.categories[path] };
            let makeup = makeups.at(name);
            makeup.add(entry, facts);
            let waits_too = |above: usize| waits[above] && facts.categories[above] == name;
            if waiting_ns > 0 && !entry.repeats_section() && !profile.ancestors(path).any(waits_too)
            {
                add(&mut makeup.waiting, from_ns(waiting_ns));
            }
        }
        if makeups.items().iter().all(|(name, _)| name.is_none()) {
            continue;
        }
        let (ranked, mut whole) = (|of: &Makeup| of.cpu.unwrap_or(of.sections.sum), Duration::ZERO);
        makeups.items().iter().for_each(|(_, makeup)| add(&mut whole, ranked(makeup)));
        for &(name, ref makeup @ Makeup { calls, ref sections, cpu, waiting, .. }) in
            makeups.items()
        {
            let (time, share, largest) = (
                sections.sum,
                share(ranked(makeup), whole),
                sections.longest().unwrap_or_default().0,
            );
            rows.push(CategoryRow { name, measure, calls, time, cpu, waiting, share, largest });
        }
    }
    sort_by_key(&mut rows, |row| {
        (row.measure, row.name.is_none(), Reverse(row.cpu.unwrap_or(row.time)), row.name)
    });
    rows
}

#[inline(never)]
pub(super) fn threads<'a>(facts: &Facts<'a>) -> Vec<ThreadRow<'a>> {
    let (mut makeups, mut rows) = (OrderedMap::<usize, Makeup>::default(), Vec::new());
    for entry in facts.measured(Measure::Guard) {
        makeups.at(entry.thread).add(entry, facts);
    }
    for (position, thread) in facts.profile.threads.iter().enumerate() {
        let Makeup { calls, sections, cpu, blocked, .. } = makeups.at(position);
        rows.push(ThreadRow {
            thread,
            calls: *calls,
            time: sections.sum,
            cpu: *cpu,
            blocked: *blocked,
            share: share(sections.sum, facts.exclusive[Measure::Guard as usize]),
            share_of_wall: share(per(sections.sum, thread.count), facts.wall),
            sections: sections.ranked(),
        });
    }
    rows
}

#[inline(never)]
pub(super) fn counters(profile: &Profile) -> Vec<CounterRow<'_>> {
    let mut sums = OrderedMap::<(usize, Option<usize>), u64>::default();
    let mut in_steps = filled(0u64, profile.counters.len());
    let mut declared = Vec::new();
    profile.counters.iter().for_each(|of| declared.push((&*of.set, &*of.label, false)));
    for count in profile.counts.iter().filter(|count| count.value > 0) {
        declared[count.counter].2 = true;
        let in_steps = &mut in_steps[count.counter];
        *in_steps = in_steps.saturating_add(if count.in_step { count.value } else { 0 });
        let sum = sums.at((count.counter, count.path.map(|path| profile.paths[path].section)));
        *sum = sum.saturating_add(count.value);
    }
    let mut sums = sums.into_items();
    sort_by_key(&mut sums, |&((counter, section), value)| (counter, Reverse(value), section));
    let (mut sums, mut rows) = (sums.iter().peekable(), Vec::new());
    for (counter, name) in table_names(&declared).into_iter().enumerate() {
        let (mut value, mut sections) = (0u64, Vec::new());
        while let Some(&((_, section), amount)) = sums.next_if(|((of, _), _)| *of == counter) {
            value = value.saturating_add(amount);
            sections.push((section, amount));
        }
        rows.push(CounterRow {
            info: &profile.counters[counter],
            name,
            value,
            per_step: divide(in_steps[counter] as f64, profile.steps.count as f64),
            per_second: divide(value as f64 * 1e9, profile.wall_ns as f64),
            sections,
        });
    }
    rows
}
