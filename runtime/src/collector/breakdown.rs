//! One step's time by path, put together from the nodes of every thread that worked for it.

use phasetime_report::Declaration;
use phasetime_report::model::{Key, Nesting, Step, StepCount, StepPhase};
use phasetime_report::order::{OrderedMap, filled, sorted_positions};

use crate::clock;
use crate::store::identity::NodeKind;
use crate::store::node::PathNode;
use crate::store::recent::Gain;
use crate::store::room;

/// If more paths than this are left once keys are folded, the lighter ones go to their sections' overflow rows.
const MOST_PATHS: usize = 512;

/// A step's rows, in the order in which they first ran, so that each comes after its parent.
#[derive(Default)]
pub struct Breakdown {
    rows: OrderedMap<RowPath, (&'static Declaration, Gain)>,
    counts: Vec<StepCount>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct RowPath {
    parent: Option<usize>,
    section: u32,
    key: Option<Key>,
    is_external: bool,
    is_attached: bool,
    is_overflow: bool,
}

/// How many sections lie above the attachment that a node is under, if it is under one.
fn attachment_depth(node: &'static PathNode) -> Option<u16> {
    node.marker().filter(|marker| marker.kind() == NodeKind::Attached).map(|it| it.place.depth)
}

impl Breakdown {
    pub fn of(gains: &[(&'static PathNode, Gain)]) -> Self {
        let mut breakdown = Self::default();
        // Attached work comes after the work that it is attached to, so that it finds that row.
        let rank = |at: usize| (attachment_depth(gains[at].0), gains[at].0.place.serial);
        for at in sorted_positions(gains.len(), &|one, other| rank(one).cmp(&rank(other))) {
            let (node, gain) = gains[at];
            if node.kind() == NodeKind::Counter {
                breakdown.count(node.identity.named.declaration, gain.total());
            } else if node.place.nesting == Nesting::InSameKey {
                breakdown.add_recursion(node, &gain);
            } else if let Some(row) = breakdown.row(node, false) {
                breakdown.rows.value_mut(row).1.add(&gain);
            }
        }
        breakdown
    }

    fn count(&mut self, declared: &Declaration, value: u64) {
        let is_same = |count: &&mut StepCount| {
            (count.set.as_str(), count.label.as_str()) == (declared.set, declared.label)
        };
        match self.counts.iter_mut().find(is_same) {
            Some(count) => count.value = count.value.saturating_add(value),
            None => self.counts.push(StepCount::new(declared.set, declared.label, value)),
        }
    }

    /// A recursive call's total is already in that of the outer call, whose row gets its self time.
    fn add_recursion(&mut self, node: &'static PathNode, gain: &Gain) {
        let is_outer = |outer: &&PathNode| {
            outer.identity.named.id == node.identity.named.id
                && outer.place.nesting != Nesting::InSameKey
        };
        let mut in_step = node.lineage().take_while(|above| above.kind() != NodeKind::Step);
        let row = match in_step.find(is_outer) {
            Some(outer) => self.row(outer, false).map(|row| (row, gain.within_outer_call())),
            None if node.is_overflow_row() => {
                self.row(node, false).map(|row| (row, gain.within_outer_call()))
            }
            // The outer call began outside the step and has no row here. So these calls get their
            // own, with their self time as its total.
            None => {
                let parent = node.place.parent.and_then(|parent| self.row(parent, false));
                Some((self.row_under(parent, node, false), gain.as_self_time()))
            }
        };
        row.into_iter().for_each(|(row, gain)| self.rows.value_mut(row).1.add(&gain));
    }

    /// The row of a node, or of the nearest one above it that has a row. `is_copy` says that the
    /// node lies above an attachment. It then only mirrors a node of another thread, whose row it
    /// must share.
    fn row(&mut self, node: &'static PathNode, is_copy: bool) -> Option<usize> {
        let parent = node.place.parent.filter(|_| node.kind() != NodeKind::Step)?;
        let parent = self.row(parent, is_copy || node.kind() == NodeKind::Attached);
        let is_recursion = node.place.nesting == Nesting::InSameKey && !node.is_overflow_row();
        if node.kind() == NodeKind::Attached || is_recursion {
            return parent;
        }
        Some(self.row_under(parent, node, is_copy))
    }

    fn row_under(&mut self, parent: Option<usize>, node: &PathNode, is_copy: bool) -> usize {
        let identity = node.identity.get();
        let path = RowPath {
            parent,
            section: identity.named.id,
            key: identity.key.to_key(),
            is_external: identity.kind == NodeKind::External,
            is_attached: node.place.parent.is_some_and(|above| above.kind() == NodeKind::Attached),
            is_overflow: node.is_overflow_row(),
        };
        let attached = || self.rows.find(&RowPath { is_attached: true, ..path.clone() });
        let original = is_copy.then(|| self.rows.find(&path).or_else(attached)).flatten();
        original.unwrap_or_else(|| self.add(path, identity.named.declaration, &Gain::default()))
    }

    #[inline(never)]
    fn add(&mut self, path: RowPath, declared: &'static Declaration, gain: &Gain) -> usize {
        self.rows.join(path, (declared, *gain), |sum, more| sum.1.add(&more.1))
    }

    /// Folds the lightest paths, so that the slowest steps take a fixed amount of memory. Every
    /// section keeps its time.
    pub fn shortened(self) -> Self {
        let with_fewer_keys = self.folded(room::step_paths_with_keys(), |path| {
            path.key = path.key.take().map(|_| Key::Other)
        });
        with_fewer_keys.folded(MOST_PATHS, |path| {
            path.is_overflow |= path.parent.take().is_some();
            path.key = None;
        })
    }

    /// Changes the paths of all but the heaviest rows, and joins those that become equal.
    #[inline(never)]
    fn folded(self, most: usize, fold: fn(&mut RowPath)) -> Self {
        let rows = self.rows.items();
        if rows.len() <= most {
            return self;
        }
        // A row weighs as much as any under it, so a heavy row's parent is heavy too.
        let mut weights = filled(0u64, rows.len());
        for (at, (path, (_, gain))) in rows.iter().enumerate().rev() {
            weights[at] = weights[at].max(gain.total().saturating_add(gain.waiting()));
            path.parent.into_iter().for_each(|up| weights[up] = weights[up].max(weights[at]));
        }
        let heaviest =
            sorted_positions(rows.len(), &|one, other| weights[other].cmp(&weights[one]));
        let mut is_light = filled(true, rows.len());
        heaviest[..most].iter().for_each(|&at| is_light[at] = false);
        let (mut shorter, mut moved) = (Self::default(), Vec::<usize>::new());
        for ((path, (declared, gain)), is_light) in rows.iter().zip(is_light) {
            let mut path = RowPath { parent: path.parent.map(|up| moved[up]), ..path.clone() };
            if is_light {
                fold(&mut path);
            }
            moved.push(shorter.add(path, declared, gain));
        }
        Self { counts: self.counts, ..shorter }
    }

    /// `step` must have its duration already.
    pub fn fill(&self, step: &mut Step, ns_per_tick: f64) {
        let rows = self.rows.items();
        let by_parent = sorted_positions(rows.len(), &|one, other| {
            rows[one].0.parent.cmp(&rows[other].0.parent)
        });
        let children = |parent: Option<usize>, depth: usize| {
            let from = by_parent.partition_point(|&at| rows[at].0.parent < parent);
            let to = by_parent.partition_point(|&at| rows[at].0.parent <= parent);
            by_parent[from..to].iter().rev().map(move |&at| (at, depth))
        };
        let mut unvisited: Vec<_> = children(None, 0).collect();
        while let Some((at, depth)) = unvisited.pop() {
            let (path, (declared, gain)) = &rows[at];
            let mut phase = phase(path, declared, gain, depth, ns_per_tick);
            // A call can have begun to wait in an earlier step, as a stream's item does after a timeout.
            phase.waiting_ns = phase.waiting_ns.min(phase.calls.saturating_mul(step.duration_ns));
            step.phases.push(phase);
            unvisited.extend(children(Some(at), depth + 1));
        }
        step.counts = self.counts.clone();
    }
}

fn phase(
    path: &RowPath,
    declared: &Declaration,
    gain: &Gain,
    depth: usize,
    ns_per_tick: f64,
) -> StepPhase {
    let ns = |ticks| clock::to_ns(ticks, if path.is_external { 1.0 } else { ns_per_tick });
    let mut phase = StepPhase::new(declared.set, declared.label, depth);
    phase.key = path.key.clone();
    (phase.external, phase.attached) = (path.is_external, path.is_attached);
    (phase.overflow, phase.calls) = (path.is_overflow, gain.calls());
    (phase.total_ns, phase.waiting_ns) = (ns(gain.total()), ns(gain.waiting()));
    phase.self_ns = ns(gain.self_time());
    // Short absences are shared out late, so a path can hold some from the step before.
    let mut room = phase.self_ns;
    let kinds =
        [&mut phase.self_blocked_ns, &mut phase.self_preempted_ns, &mut phase.self_off_cpu_ns];
    for (kind, ticks) in kinds.into_iter().zip(gain.absence().0) {
        *kind = ns(ticks).min(room);
        room -= *kind;
    }
    phase
}
