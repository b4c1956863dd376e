//! Sums the parts of elapsed time by section.

use super::*;

impl Causes {
    /// `in_steps` holds the allotments of step time, if there are steps.
    pub(super) fn new(facts: &Facts, tree: &Tree, in_steps: Option<&[Allotment]>) -> Option<Self> {
        let whole = tree.nodes.len();
        let allotments = in_steps.unwrap_or(&tree.allotments);
        let is_idle = |node: &Node| facts.is_idle(node.path);
        let mut own = filled(ByState::default(), whole);
        for (position, _) in tree.nodes.iter().enumerate().filter(|(_, node)| !is_idle(node)) {
            own[position] = allotments[position].own();
        }
        let is_chosen = match in_steps {
            Some(_) => filled(true, whole),
            None => subject::choose(facts, tree, &own),
        };
        let (mut elapsed_ns, mut idle_ns, mut roots, mut root) = (0.0, 0.0, 0, None);
        for (position, node) in tree.nodes.iter().enumerate() {
            let is_root =
                node.parent.is_none() && node.measure == Measure::Guard && !node.is_overflow;
            if !is_chosen[position] {
                own[position] = ByState::default();
                continue;
            }
            elapsed_ns += if is_root { allotments[position].inclusive } else { 0.0 };
            if is_idle(node) {
                idle_ns += allotments[position].own().sum();
            } else if is_root {
                (roots, root) = (roots + 1, Some(node.section));
            }
        }
        let root = root.filter(|_| roots == 1 && in_steps.is_none());
        let elapsed_ns = in_steps.map_or(elapsed_ns, |of| of[whole].inclusive) - idle_ns;
        let has_steps = in_steps.is_some();
        in_topic!(facts.profile, devices.take_waits(facts, tree, &is_chosen, has_steps, &mut own));

        // By section and measure: its time, and the part of that in nodes with children.
        let mut sections = OrderedMap::<(usize, Measure), (ByState, f64)>::default();
        for (node, own) in tree.nodes.iter().zip(&own).filter(|(_, own)| own.sum() >= 1.0) {
            let (states, in_parents) = sections.at((node.section, node.measure));
            states.add(own, 1.0);
            *in_parents += if node.other.is_some() { own.sum() } else { 0.0 };
        }
        let by_node: Vec<_> = own.iter().map(ByState::sum).collect();
        // Overflow rows can hold time of activities that were not chosen.
        let elapsed_ns = elapsed_ns.max(by_node.iter().sum());
        let mut rows = Vec::new();
        let mut add = |section: Option<usize>, measure, states: ByState, in_parents: f64| {
            rows.push(Cause {
                name: section.map_or("(other)", |section| &facts.names[section]).to_owned(),
                section,
                measure,
                time: rounded(states.sum()),
                share: divide(states.sum(), elapsed_ns).unwrap_or(0.0).min(1.0),
                is_between_children: in_parents > states.sum() / 2.0,
                state: states.longest(),
                by_state: State::ALL.map(|state| rounded(states.get(state))),
            });
        };
        for &((section, measure), (states, in_parents)) in sections.items() {
            add(Some(section), measure, states, in_parents);
        }
        if in_steps.is_some() && allotments[whole].own().sum() >= 1.0 {
            add(None, Measure::Guard, allotments[whole].own(), 0.0);
        }
        sort_by_key(&mut rows, |row| Reverse(row.time));
        let subject = match root {
            Some(root) => &facts.names[root],
            None if in_steps.is_some() => "a step",
            None => "the time",
        };
        let less_idle = if idle_ns >= 1.0 { " (less idle time)" } else { "" };
        let (subject, elapsed) = (format!("{subject}{less_idle}"), rounded(elapsed_ns));
        (!sections.items().is_empty()).then_some(Self { subject, root, elapsed, rows, by_node })
    }
}

/// Moves the time that the host waited for a device to the work that kept the device busy.
///
/// That is the time in the category `wait`, where drivers may spin, and the time that a section
/// sleeps after launching work.
pub fn pass_to_devices(
    facts: &Facts,
    tree: &Tree,
    is_chosen: &[bool],
    in_steps: bool,
    own: &mut [ByState],
) {
    if facts.profile.devices.is_empty() {
        return;
    }
    let mut on_devices = filled(0.0, own.len());
    for (entry, &node) in facts.entries.iter().zip(&tree.node_of_entry) {
        if entry.measure == Measure::Device && is_chosen[node] && (entry.in_step() || !in_steps) {
            // A device may time only one step in several, so its time is scaled up to all the
            // steps.
            let timed_steps = facts.steps_of(entry.section, Measure::Device) as f64;
            let scale = divide(facts.profile.steps.count as f64, timed_steps).filter(|_| in_steps);
            on_devices[node] += real_ns(entry.exclusive()) * scale.unwrap_or(1.0);
        }
    }
    // A launch waits while the queue of a saturated device is full.
    let is_saturated = facts.has_saturated_device();
    let (mut launches, mut waits) =
        (filled(false, own.len()), filled(ByState::default(), own.len()));
    for (position, node) in tree.nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            launches[parent] |= launches[position] || on_devices[position] > 0.0;
        }
        let is_in = |category| facts.is_in_category(node.path, category);
        if is_in("wait") || is_saturated && is_in("submit") {
            waits[position] = own[position];
        } else if launches[position] {
            for state in [State::Blocked, State::OffCpu, State::Waiting] {
                *waits[position].get_mut(state) = own[position].get(state);
            }
        }
    }
    let (busy, waited): (f64, f64) =
        (on_devices.iter().sum(), waits.iter().map(ByState::sum).sum());
    let moved = busy.min(waited);
    for (position, own) in own.iter_mut().enumerate() {
        own.add(&waits[position], -divide(moved, waited).unwrap_or(0.0));
        *own.get_mut(State::Unknown) += on_devices[position] * divide(moved, busy).unwrap_or(0.0);
    }
}
