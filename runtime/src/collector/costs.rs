//! What recording costs on this machine.

use crate::store::identity::NodeKind;

/// The cost of each kind of call, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    pub exact: f64,
    pub switched: f64,
    pub sample: f64,
    pub untimed: f64,
    pub external: f64,
}

impl Costs {
    /// The cost of the calls of one node, in nanoseconds.
    pub fn of(&self, kind: NodeKind, writes: u64, untimed: u64) -> f64 {
        let write = match kind {
            NodeKind::Exact => self.exact,
            NodeKind::Switched => self.switched,
            NodeKind::Sampled => self.sample,
            NodeKind::External => self.external,
            _ => 0.0,
        };
        write * writes as f64 + self.untimed * untimed as f64
    }
}
