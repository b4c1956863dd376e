//! Shares out elapsed time among the paths under it, so that no moment is counted twice.
//!
//! A child that runs inside its parent's call keeps its whole time. A child that waits, or runs on
//! another thread, only has a *claim* on the time that its parent spent waiting or blocked. If the
//! claims come to more than that time, some children ran side by side.
//!
//! Among futures, *firm* claims are granted first. One call of each section is firm, since it
//! lasted as long as it did however many others overlapped it. What is left is shared in proportion
//! to the other claims.

use super::*;

impl State {
    /// The states of a thread that may be waiting for work elsewhere.
    const IDLE: [Self; 3] = [Self::Blocked, Self::OffCpu, Self::Unknown];

    /// Whether a profile can tell that time of some measure is in this state.
    pub(crate) fn is_known(self, split: Split, measure: Measure) -> bool {
        measure == Measure::Guard
            && match self {
                Self::Computing => split != Split::Unknown,
                Self::Blocked | Self::Preempted => split == Split::Whole,
                Self::OffCpu => split == Split::CpuOnly,
                Self::Unknown | Self::Waiting => true,
            }
    }
}

/// Nanoseconds in each [`State`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ByState([f64; State::ALL.len()]);

impl ByState {
    #[inline(never)]
    pub(super) fn of_self_time(self_ns: u64, absence: Absence, split: Split) -> Self {
        let mut times = Self::default();
        let rest = if split == Split::Unknown { State::Unknown } else { State::Computing };
        times.0[rest as usize] = (self_ns - absence.total_ns()) as f64;
        times.0[State::Blocked as usize] = absence.blocked_ns as f64;
        times.0[State::Preempted as usize] = absence.preempted_ns as f64;
        times.0[State::OffCpu as usize] = absence.off_cpu_ns as f64;
        times
    }

    pub fn get(&self, state: State) -> f64 {
        self.0[state as usize]
    }

    pub fn get_mut(&mut self, state: State) -> &mut f64 {
        &mut self.0[state as usize]
    }

    #[inline(never)]
    pub fn sum(&self) -> f64 {
        self.0.iter().sum()
    }

    /// The state with the most time.
    #[inline(never)]
    pub fn longest(&self) -> State {
        let longer = |most, next| if self.get(next) > self.get(most) { next } else { most };
        State::ALL.into_iter().fold(State::Computing, longer)
    }

    /// The time that is known to be spent waiting for something other than a core.
    pub fn asleep(&self) -> f64 {
        self.get(State::Blocked) + self.get(State::OffCpu) + self.get(State::Waiting)
    }

    #[inline(never)]
    pub fn add(&mut self, other: &Self, weight: f64) {
        self.0.iter_mut().zip(&other.0).for_each(|(sum, ns)| *sum += ns * weight);
    }
}

/// One node's part in the elapsed time of a whole, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Allotment {
    /// The position of its parent's allotment. For a top-level node, that is the one for the whole.
    pub parent: usize,
    /// What it and the nodes under it get.
    pub inclusive: f64,
    /// Its time that no child explains, before it is scaled down for siblings that ran beside it.
    pub unexplained: ByState,
    /// Whether some of its children ran on threads that it did not.
    pub has_attached_children: bool,

    is_overflow: bool,
    hides_waiting: bool,

    /// Its time inside calls, and the part of that which is outside its parent's calls.
    busy: f64,
    attached: f64,
    waiting: f64,
    /// The share of its claim that is firm, which its parent surely waited for.
    firmness: f64,
    /// Its children's times, and their firm claims.
    children_busy: f64,
    children_attached: f64,
    children_waiting: f64,
    children_firm: f64,
    /// How much of the whole one nanosecond is worth: of its busy time, of its waiting, of its
    /// children's firm claims, and of their other claims.
    busy_weight: f64,
    waiting_weight: f64,
    firm_weight: f64,
    claim_weight: f64,
}

/// Work that its parent never waited for gets this weight instead of zero, so that the shares
/// within that work can still be computed.
const LEAST_WEIGHT: f64 = 1e-15;

/// An allotment for each node of a tree, and a last one for the whole: all steps if `in_steps`, and
/// otherwise all roots. Only a guard's node gets any time.
pub(super) fn allot(facts: &Facts, outline: &Outline, in_steps: bool) -> Vec<Allotment> {
    let whole = outline.branches.len();
    let sums = Vec::with_capacity(whole);
    let mut strands = Strands { facts, outline, sums, further: OrderedMap::default() };
    let (mut nodes, mut has_futures) = (gather(&mut strands, in_steps), false);
    for position in (0..whole).rev() {
        let (node, mut is_attached) = (&mut nodes[position], false);
        for entry in facts.among(outline.members(position)).filter(|of| counts(of, in_steps)) {
            let nested = if node.parent == whole {
                f64::from(!in_steps || entry.step == StepRole::Phase)
            } else {
                let above = strands.at(node.parent, entry.thread);
                is_attached |= !above.has_calls;
                divide(above.in_children, above.of_children).unwrap_or(1.0).clamp(0.0, 1.0)
            };
            node.attached += entry.so_far_ns() as f64 * (1.0 - nested);
        }
        // Where only its children ended in the window, they are all that is known of a node.
        if node.busy + node.waiting == 0.0 {
            (node.busy, node.waiting) = (node.children_busy, node.children_waiting);
            node.attached = if node.parent == whole && !in_steps { 0.0 } else { node.busy };
            node.children_attached = 0.0;
        } else if node.hides_waiting {
            node.waiting = node.children_waiting + node.children_attached;
        }
        let Allotment { parent, busy, attached, waiting, is_overflow, .. } = *node;
        has_futures |= waiting > 0.0;
        nodes[parent].has_attached_children |= is_attached;
        if !is_overflow {
            nodes[parent].children_busy += busy;
            nodes[parent].children_attached += attached;
            nodes[parent].children_waiting += waiting;
        }
    }

    let (top, steps) = (&mut nodes[whole], &facts.profile.steps);
    if in_steps {
        let other_ns = steps.busy_ns().saturating_sub(steps.covered_ns);
        let (blocked_ns, preempted_ns) = (steps.other_blocked_ns, steps.other_preempted_ns);
        let absence = Absence { blocked_ns, preempted_ns, off_cpu_ns: 0 };
        top.busy = steps.busy_ns() as f64;
        top.waiting = steps.total_ns as f64 - top.busy;
        top.unexplained =
            ByState::of_self_time(other_ns, absence.within(other_ns, facts.split), facts.split);
    } else {
        (top.busy, top.waiting) = (top.children_busy, top.children_waiting);
    }
    if has_futures {
        find_firm_claims(facts, outline, in_steps, &mut nodes);
    }
    nodes[whole].settle(1.0, 1.0);

    for position in 0..whole {
        let (node, parent) = (&nodes[position], &nodes[nodes[position].parent]);
        let claim_weight =
            parent.firm_weight * node.firmness + parent.claim_weight * (1.0 - node.firmness);
        // An overflow row's time is inside that of parents which are not known.
        let (busy_weight, claim_weight) = match node.is_overflow {
            true => (1.0, 1.0),
            false => (parent.busy_weight, claim_weight),
        };
        let elsewhere = divide(node.attached, node.busy).unwrap_or(0.0);
        let busy_weight = busy_weight * (1.0 - elsewhere) + claim_weight * elsewhere;
        nodes[position].settle(busy_weight, claim_weight);
    }
    nodes
}

fn counts(entry: &Entry, in_steps: bool) -> bool {
    entry.measure == Measure::Guard && (entry.in_step() || !in_steps)
}

/// What a node and its children did on one thread.
#[derive(Default)]
struct Strand {
    has_calls: bool,
    /// The time that its calls spent in children, and the time of the children's own calls.
    in_children: f64,
    of_children: f64,
}

struct Strands<'s, 'a> {
    facts: &'s Facts<'a>,
    outline: &'s Outline,
    /// By node, for the thread of its first entry. Most nodes have no other, and need no hashing.
    sums: Vec<Strand>,
    /// The other pairs of a node and a thread, whose sums follow those of all nodes.
    further: OrderedMap<(usize, usize), ()>,
}

impl Strands<'_, '_> {
    #[inline(never)]
    fn at(&mut self, node: usize, thread: usize) -> &mut Strand {
        let position = match self.facts.among(self.outline.members(node)).next() {
            Some(first) if first.thread == thread => node,
            _ => self.outline.branches.len() + self.further.position((node, thread)),
        };
        grown_to(&mut self.sums, position)
    }
}

/// Adds up each node's records, and finds its place.
fn gather(strands: &mut Strands, in_steps: bool) -> Vec<Allotment> {
    let Strands { facts, outline, .. } = *strands;
    let whole = outline.branches.len();
    let (mut nodes, mut is_inside) = (Vec::with_capacity(whole + 1), filled(!in_steps, whole));
    for (position, branch) in outline.branches.iter().enumerate() {
        let entries = || facts.among(outline.members(position)).filter(|of| counts(of, in_steps));
        let is_phase = in_steps && entries().any(|entry| entry.step == StepRole::Phase);
        let parent = branch.parent.filter(|&up| is_inside[up] && !is_phase);
        is_inside[position] |= parent.is_some() || entries().next().is_some();
        let mut node = Allotment { parent: parent.unwrap_or(whole), ..Allotment::default() };
        node.is_overflow = branch.is_overflow;
        // Only futures that have not ended need the node's statistics, which are slow to add up.
        let mut pending_share = None;
        for entry in entries() {
            let (figures, so_far_ns) = (&entry.record.figures, entry.so_far_ns() as f64);
            if entry.may_be_future
                && pending_share.is_none()
                && (figures.pending_ns > 0 || figures.calls == 0)
            {
                let timing = outline.timing(facts, position);
                node.hides_waiting = timing.hides_waiting();
                pending_share =
                    Some(share(less(timing.waiting_so_far(), timing.waiting), timing.pending));
            }
            let own =
                ByState::of_self_time(entry.exclusive_ns, entry.absence(facts.split), facts.split);
            node.unexplained.add(&own, 1.0);
            node.busy += so_far_ns;
            if entry.may_be_future && !entry.repeats_path {
                let pending_ns = figures.pending_ns as f64 * pending_share.unwrap_or(0.0);
                node.waiting += figures.waiting_ns as f64 + pending_ns;
            }
            if branch.has_children {
                let strand = strands.at(position, entry.thread);
                strand.has_calls = true;
                strand.in_children += so_far_ns - own.sum();
            }
            if let Some(parent) = parent {
                strands.at(parent, entry.thread).of_children += so_far_ns;
            }
        }
        nodes.push(node);
    }
    nodes.push(Allotment { parent: whole, ..Allotment::default() });
    nodes
}

/// A claim is firm for one call in each of the parent's calls. It is not if the call was cancelled,
/// as a timer in a `select!` is, or if the section outlasts its parent, which then cannot have
/// waited for it.
fn find_firm_claims(facts: &Facts, outline: &Outline, in_steps: bool, nodes: &mut [Allotment]) {
    let section = |position: usize| facts.profile.paths[outline.branches[position].path].section;
    let whole = outline.branches.len();
    let mut calls = filled(0.0, whole + 1);
    calls[whole] = if in_steps { facts.profile.steps.count as f64 } else { 0.0 };
    // By parent and section, so that keys change nothing: the calls, and those not cancelled.
    let (mut groups, mut sums) =
        (OrderedMap::<(usize, usize), ()>::default(), filled([0.0; 2], whole));
    for position in 0..whole {
        let (calls, mut cancelled) = (&mut calls[position], 0.0);
        for entry in facts.among(outline.members(position)) {
            let figures = &entry.record.figures;
            cancelled += figures.cancelled as f64;
            if counts(entry, in_steps) && !entry.repeats_path {
                *calls +=
                    figures.calls as f64 + figures.open_calls.max(figures.pending_calls) as f64;
            }
        }
        let [all, completed] =
            &mut sums[groups.position((nodes[position].parent, section(position)))];
        *all += *calls;
        *completed += (*calls - cancelled).max(0.0);
    }
    for position in (0..whole).filter(|&position| !outline.branches[position].is_overflow) {
        let Allotment { parent: above, attached, waiting, .. } = nodes[position];
        let [all, completed] = sums[groups.position((above, section(position)))];
        let (parent, firmness) =
            (&mut nodes[above], divide(completed.min(calls[above]), all).unwrap_or(0.0));
        let firm = firmness * (attached + waiting);
        // Only futures have firm claims. Calls on one thread take turns, so among threads the plain
        // proportion is already right.
        if parent.children_waiting > 0.0 && firm <= parent.busy + parent.waiting {
            parent.children_firm += firm;
            nodes[position].firmness = firmness;
        }
    }
}

impl Allotment {
    /// What it gets itself.
    #[inline(never)]
    pub fn own(&self) -> ByState {
        let mut own = ByState::default();
        own.add(&self.unexplained, self.busy_weight);
        *own.get_mut(State::Waiting) = self.unexplained.get(State::Waiting) * self.waiting_weight;
        own
    }

    /// Grants its children's claims, and keeps the rest as its own. The weights say how much of the
    /// whole one nanosecond of its busy time, and of its waiting, is worth.
    #[inline(never)]
    fn settle(&mut self, busy_weight: f64, waiting_weight: f64) {
        let claims = self.children_waiting + self.children_attached;
        let from_waiting = claims.min(self.waiting);
        // A future's thread is free while its children wait, so their waiting cannot explain its
        // blocked time. A guard around an executor does block while they wait.
        let holding_up = if self.waiting > 0.0 { self.children_attached } else { claims };
        let idle: f64 = State::IDLE.iter().map(|&state| self.unexplained.get(state)).sum();
        let from_idle = idle.min(holding_up).min(claims - from_waiting);
        for state in State::IDLE {
            *self.unexplained.get_mut(state) *= divide(idle - from_idle, idle).unwrap_or(1.0);
        }

        // Sums that disagree, as estimates can, must not give out more than there is.
        let parts =
            self.unexplained.sum() + from_idle + self.children_busy - self.children_attached;
        self.inclusive = self.busy * busy_weight + self.waiting * waiting_weight;
        self.busy_weight = busy_weight * divide(self.busy, parts).unwrap_or(1.0).min(1.0);
        let granted = from_waiting * waiting_weight + from_idle * self.busy_weight;
        let to_firm = divide(self.children_firm, from_waiting + from_idle).unwrap_or(0.0).min(1.0);
        let weight = |part: f64, claims: f64| {
            divide(granted * part, claims).unwrap_or(0.0).max(LEAST_WEIGHT * busy_weight)
        };
        self.firm_weight = weight(to_firm, self.children_firm);
        self.claim_weight = weight(1.0 - to_firm, claims - self.children_firm);
        self.waiting_weight = waiting_weight;
        *self.unexplained.get_mut(State::Waiting) = self.waiting - from_waiting;
    }
}
