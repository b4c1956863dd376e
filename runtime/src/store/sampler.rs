//! The state of a sampled section on one path.

use super::audit::Audit;
use super::link::{Link, leak};
use super::word::Word;

/// Decides which calls of one node are timed. Only its thread writes to it.
pub struct Sampler {
    /// Calls stay on the fast path until `Bookkeeping::Untimed` reaches this.
    pub skip_until: Word,
    /// The untimed calls that the next sample stands for in the histogram, or `NEVER`.
    pub gap: Word,
    /// If this node calls sampled sections, the time by which their slow calls were longer than
    /// usual.
    pub callees_excess: Word,
    /// If this node calls sampled sections, the number of laps that they have ended.
    pub callees_laps: Word,
    /// It is allocated after the first lap, so that a section with few calls takes no memory for
    /// it.
    audit: Link<Audit>,
}

impl Sampler {
    /// The gap of a section whose every call is timed.
    const NEVER: u64 = u64::MAX;

    pub const fn new() -> Self {
        Self {
            skip_until: Word::new(0),
            gap: Word::new(0),
            callees_excess: Word::new(0),
            callees_laps: Word::new(0),
            audit: Link::none(),
        }
    }

    /// Returns `None` before the first lap has ended, and if every call is timed.
    #[inline]
    pub fn audit(&self) -> Option<&'static Audit> {
        self.audit.get().filter(|_| self.gap.get() != Self::NEVER)
    }

    #[cold]
    pub fn start_audit(&self) {
        if self.gap.get() != Self::NEVER {
            self.audit.set(Some(leak(Audit::default())));
        }
    }

    pub fn time_every_call(&self) {
        self.gap.set(Self::NEVER);
        self.skip_until.set(0);
    }

    /// Cuts the current gap short, so that the next call is timed and stands only for the calls
    /// that were really skipped. `untimed` is the node's `Bookkeeping::Untimed`.
    pub fn end_gap(&self, untimed: u64) {
        if let Some(audit) = self.audit() {
            let unused = audit.gap_end.get().saturating_sub(untimed);
            self.gap.set(self.gap.get().saturating_sub(unused));
            audit.gap_end.set(0);
        }
        self.skip_until.set(0);
    }

    /// Skips every call from now on. The recorder uses it to measure the cost of an untimed call.
    pub fn time_no_call(&self) {
        self.skip_until.set(u64::MAX);
    }
}

/// Scatters the bits of a counter, with the constants of SplitMix64.
#[inline]
pub fn mix(counter: u64) -> u64 {
    let scatter = |bits: u64, shift: u32, factor: u64| (bits ^ bits >> shift).wrapping_mul(factor);
    let bits = counter.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = scatter(scatter(bits, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb);
    scatter(bits, 31, 1)
}
