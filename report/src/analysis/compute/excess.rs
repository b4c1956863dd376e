//! Finds where a slow step spent the time that a usual one does not.
//!
//! The breakdown of the median step is not kept. So the usual step is the mean of all but the slow
//! ones, which is found by taking theirs off the sums over all steps.

use super::*;

/// A step is slow at this many times the median.
const SLOW: f64 = 2.0;
/// On a crowded machine, extra work brings up to this many times its length in preemption. A step
/// that is slow even without preemption is blamed on that only beyond this ratio.
const PREEMPTION_PER_EXTRA_WORK: f64 = 10.0;

/// The time of a section and of those under it.
#[derive(Clone, Copy, Default)]
struct Inclusive {
    times: ByState,
    /// The time and the depth of its longest path.
    longest: (f64, usize),
    /// The position of the node whose time was added last, plus one. It keeps a recursive section
    /// from getting that time twice.
    latest: usize,
}

/// The elapsed time of some steps by culprit. Idle time is left out.
#[derive(Default)]
pub(super) struct Shares {
    places: OrderedMap<Culprit, Inclusive>,
    all: ByState,
}

impl Shares {
    #[inline(never)]
    pub(super) fn new(facts: &Facts, tree: &Tree, allotments: &[Allotment]) -> Self {
        let mut shares = Self { all: allotments[tree.nodes.len()].own(), ..Self::default() };
        shares.places.at(Culprit::NoSection).times = shares.all;
        for (position, node) in tree.nodes.iter().enumerate() {
            let (own, inclusive) = (&allotments[position].own(), &allotments[position].inclusive);
            if node.measure != Measure::Guard || facts.is_idle(node.path) {
                continue;
            }
            shares.all.add(own, 1.0);
            shares.of(node, *inclusive);
            let mut above = position;
            while let Some(outer) = tree.nodes.get(above) {
                let place = shares.of(outer, 0.0);
                if std::mem::replace(&mut place.latest, position + 1) != position + 1 {
                    place.times.add(own, 1.0);
                }
                above = allotments[above].parent;
            }
        }
        for (entry, &node) in facts.entries.iter().zip(&tree.node_of_entry) {
            let is_idle = facts.is_idle(entry.path_position);
            if entry.measure == Measure::Recorded && entry.in_step() && !is_idle {
                let ns = entry.exclusive_ns as f64;
                *shares.of(&tree.nodes[node], ns).times.get_mut(State::Unknown) += ns;
            }
        }
        shares
    }

    /// The sums of a node's section, after noting that the node takes `ns`.
    #[inline(never)]
    fn of(&mut self, node: &Node, ns: f64) -> &mut Inclusive {
        let place = self.places.at(Culprit::Section(node.section, node.measure));
        if ns > place.longest.0 {
            place.longest = (ns, node.depth);
        }
        place
    }

    /// Finds where a step with these shares took longer than the `usual` one. A position from
    /// `sections` on is no declared section, and is never blamed. A step is slow from `least_ns`
    /// on.
    fn excess(&self, usual: &Self, sections: usize, least_ns: f64) -> Excess {
        let preempted = |times: &ByState| times.get(State::Preempted);
        let extra = |times: &ByState, usual: &ByState| times.unhindered() - usual.unhindered();
        let (whole, held_back) =
            (extra(&self.all, &usual.all), preempted(&self.all) - preempted(&usual.all));
        let is_slow_anyway = self.all.unhindered() >= least_ns;
        if held_back > whole * if is_slow_anyway { PREEMPTION_PER_EXTRA_WORK } else { 1.0 } {
            let [time, usual] = [&self.all, &usual.all].map(|of| rounded(preempted(of)));
            return Excess { culprit: Culprit::Preemption, state: State::Preempted, time, usual };
        }
        let (mut found, mut deepest) = ((Culprit::Several, self.all, usual.all), 0);
        for (culprit, place) in self.places.items() {
            let usual = usual.places.get(culprit).map(|of| of.times).unwrap_or_default();
            let is_declared = culprit.section().is_none_or(|section| section < sections);
            if is_declared
                && extra(&place.times, &usual) > whole / 2.0
                && place.longest.1 >= deepest
            {
                (found, deepest) = ((*culprit, place.times, usual), place.longest.1);
            }
        }
        let (culprit, times, usual) = found;
        let mut extra = times;
        extra.add(&usual, -1.0);
        *extra.get_mut(State::Preempted) = f64::MIN;
        let (time, usual) = (rounded(times.unhindered()), rounded(usual.unhindered()));
        Excess { culprit, state: extra.longest(), time, usual }
    }
}

impl ByState {
    /// The time in every state but `Preempted`.
    fn unhindered(&self) -> f64 {
        self.sum() - self.get(State::Preempted)
    }

    /// Turns a sum into a mean. Rounding can leave a sum a little below zero.
    #[inline(never)]
    fn divide_among(&mut self, count: f64) {
        State::ALL
            .iter()
            .for_each(|&state| *self.get_mut(state) = self.get(state).max(0.0) / count);
    }
}

/// Gives the slow ones among `rows` their excess. `shares` has each row's, and `all` every step's.
pub(super) fn explain(facts: &Facts, all: Shares, shares: &[Shares], rows: &mut [SlowStep]) {
    let steps = &facts.profile.steps;
    let least_ns = SLOW * steps.histogram.percentile_ns(50.0).max(1) as f64;
    let is_slow = |shares: &Shares| shares.all.sum() >= least_ns;
    let (mut usual, mut count) = (all, steps.count as f64);
    for slow in shares.iter().filter(|shares| is_slow(shares)) {
        usual.all.add(&slow.all, -1.0);
        for (culprit, place) in slow.places.items() {
            usual.places.at(*culprit).times.add(&place.times, -1.0);
        }
        count = f64::max(count - 1.0, 1.0);
    }
    usual.all.divide_among(count);
    usual.places.items_mut().iter_mut().for_each(|(_, place)| place.times.divide_among(count));
    for (row, shares) in rows.iter_mut().zip(shares).filter(|(_, shares)| is_slow(shares)) {
        row.excess = Some(shares.excess(&usual, facts.names.len(), least_ns));
    }
}

impl Analysis<'_> {
    /// The culprit's name, worded to follow "the extra time is in".
    #[inline(never)]
    pub(crate) fn culprit_name(&self, culprit: Culprit) -> &str {
        match culprit {
            Culprit::Section(section, _) => &self.facts.names[section],
            Culprit::NoSection => "no section",
            Culprit::Preemption => "preemption",
            Culprit::Several => "several sections",
        }
    }
}
