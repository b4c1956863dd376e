//! What threads have handed in over some span of time: their steps, and device intervals.

use phasetime_report::model::{Device, Figures, Steps};
use phasetime_report::order::OrderedMap;

use super::span::Coverage;
use crate::store::node::{PathNode, Serial};
use crate::store::storage::ThreadId;
use crate::store::{trace, window};

#[derive(Clone, Default)]
pub struct Journal {
    pub start_ns: u64,
    /// The count of resets, which tells a late device interval whether it belongs here.
    pub resets: u64,
    /// The number of its first trace event.
    pub first_event: u64,
    pub steps: StepLog,
    /// By the number of the timeline.
    pub devices: OrderedMap<usize, Device>,
    /// The figures of device work, in nanoseconds, by timeline, node and the launching thread's
    /// tree.
    pub launches: OrderedMap<(usize, (Serial, u32)), Launches>,
}

/// Some steps, and the time in which one of them was open.
#[derive(Clone, Default)]
pub struct StepLog {
    pub sums: Steps,
    pub span: Coverage,
    /// Once a step has been dropped for lack of room, no step that is quicker than this is kept.
    least_kept_ns: u64,
}

impl StepLog {
    /// The duration from which a step is among those that are kept.
    #[inline(always)]
    pub fn shortest_to_keep_ns(&self) -> u64 {
        self.sums.shortest_to_keep_ns().max(self.least_kept_ns)
    }

    /// Call it after adding a step. `sums` keeps any step while it has a place free, even one that
    /// is quicker than a step which was dropped.
    #[inline(always)]
    pub fn drop_if_too_quick(&mut self) {
        if self.least_kept_ns > 0 {
            self.drop_quicker();
        }
    }

    #[cold]
    fn drop_quicker(&mut self) {
        self.sums.next_slowest.retain(|step| step.duration_ns >= self.least_kept_ns);
    }

    /// Drops the quickest of the kept steps while they have too many paths. The slowest always stays.
    pub fn keep_within(&mut self, most_paths: usize) {
        while self.sums.kept().map(|step| step.phases.len()).sum::<usize>() > most_paths {
            let Some(dropped) = self.sums.next_slowest.pop() else { return };
            self.least_kept_ns = dropped.duration_ns.saturating_add(1);
        }
    }
}

#[derive(Clone)]
pub struct Launches {
    pub node: &'static PathNode,
    /// The first thread that launched on this node.
    pub thread: ThreadId,
    pub figures: Figures,
}

impl Journal {
    pub fn starting(start_ns: u64) -> Self {
        Self {
            start_ns,
            resets: window::resets(),
            first_event: trace::written(),
            ..Self::default()
        }
    }
}
