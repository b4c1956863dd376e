//! What has been harvested over some span of time, still in ticks.

use std::collections::BTreeMap;

use phasetime_report::model::{Device, Figures, Steps};

use super::threads::ThreadId;
use crate::recorder::node::{Node, Serial};
use crate::recorder::reading::Reading;
use crate::recorder::{trace, window};

#[derive(Default)]
pub struct Ledger {
    pub start_ns: u64,
    /// The count of resets, which tells a late device interval whether it belongs here.
    pub resets: u64,
    /// The number of its first trace event.
    pub first_event: u64,
    /// Ordered, so that a profile lists paths as they first ran.
    pub readings: BTreeMap<(ThreadId, Serial), (&'static Node, Reading)>,
    /// How many threads `ThreadId::FOLDED` stands for.
    pub folded_threads: u64,
    pub steps: Steps,
    /// By lane.
    pub devices: BTreeMap<usize, Device>,
    /// By lane and node. These are in nanoseconds.
    pub launches: BTreeMap<(usize, Serial), Launches>,
}

pub struct Launches {
    pub node: &'static Node,
    /// The first thread that launched on this node.
    pub thread: ThreadId,
    pub figures: Figures,
}

impl Ledger {
    pub fn starting(start_ns: u64) -> Self {
        Self {
            start_ns,
            resets: window::resets(),
            first_event: trace::written(),
            ..Self::default()
        }
    }

    pub fn add(&mut self, thread: ThreadId, node: &'static Node, reading: &Reading) {
        let entry = self.readings.entry((thread, node.place.serial));
        entry.and_modify(|(_, sum)| sum.merge(reading)).or_insert_with(|| (node, reading.clone()));
    }

    /// Moves a thread's readings to the entry that many exited threads share.
    pub fn fold_thread(&mut self, thread: ThreadId) {
        let its_own = (thread, (0, 0))..=(thread, (u32::MAX, u32::MAX));
        let keys: Vec<_> = self.readings.range(its_own).map(|(key, _)| *key).collect();
        self.folded_threads += u64::from(!keys.is_empty());
        for key in keys {
            if let Some((node, reading)) = self.readings.remove(&key) {
                self.add(ThreadId::FOLDED, node, &reading);
            }
        }
    }
}
