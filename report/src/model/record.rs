//! What was measured and counted on each path.

use super::Histogram;

/// The calls on one path and thread that share a source, a nesting and a role in steps.
///
/// Every statistic is a sum over some choice of records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// A position in `Profile::paths`.
    pub path: usize,
    /// A position in `Profile::threads`.
    pub thread: usize,
    /// Who measured the time. Times of different sources are never summed.
    pub source: Source,
    /// Whether the calls ran inside another call of their section.
    pub nesting: Nesting,
    /// How the calls relate to steps.
    pub step: StepRole,
    /// The measurements.
    pub figures: Figures,
}

/// Who measured a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// A guard or a timed future.
    #[default]
    Guard,
    /// The program, through `record!`.
    External,
    /// The timeline at this position in `Profile::devices`.
    Device(usize),
}

/// Whether calls ran inside another call of the same section.
///
/// A path's total sums all its records. A section's total, waiting and open time sum only the
/// `Outermost` ones, and a key's leave out only `InSameKey`. Calls, self time, work and histograms
/// always sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Nesting {
    /// No call of the section was open.
    #[default]
    Outermost,
    /// The section was open, under other keys only.
    InSameSection,
    /// The section was open with the same key. Direct recursion shares the outer call's path and
    /// has no total. Mutual recursion has a path of its own, whose total is its self time and its
    /// children, so that the tree adds up.
    InSameKey,
}

/// How calls relate to steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StepRole {
    /// Outside any step.
    #[default]
    Outside,
    /// Directly under a step, on the stepping thread.
    Phase,
    /// Deeper inside a step, or attached to one from another thread.
    Inside,
}

/// Measurements that add up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    /// Calls that ended, cancelled ones included.
    pub calls: u64,
    /// Time inside the calls. For futures, time inside polls.
    pub total_ns: u64,
    /// The total less children on the same thread. Zero unless a guard measured it.
    pub self_ns: u64,
    /// Time that futures spent between polls.
    pub waiting_ns: u64,
    /// Futures dropped before they completed.
    pub cancelled: u64,
    /// Calls that had not ended.
    pub open_calls: u64,
    /// Their time so far.
    pub open_ns: u64,
    /// Floating-point operations. A GPU passes `u64::MAX` of them within hours.
    pub flops: u128,
    /// Bytes moved.
    pub bytes: u128,
    /// Items processed.
    pub items: u64,
    /// Allocations made directly in the section, not in its children.
    pub allocations: u64,
    /// The bytes that those allocations asked for.
    pub allocated_bytes: u64,
    /// Time that a device stood idle just before these intervals.
    pub idle_ns: u64,
    /// Calls of a sampled section whose time is estimated. If any, so are total and self.
    pub estimated_calls: u64,
    /// The variance of that estimate of the total, in square nanoseconds.
    pub variance: f64,
    /// The estimated cost of recording these calls.
    pub overhead_ns: u64,
    /// Elapsed time a call. Cancelled and summed calls are not in it; sampled ones are weighted.
    pub histogram: Histogram,
}

impl Figures {
    /// Adds `other`. Sums saturate.
    pub fn merge(&mut self, other: &Self) {
        macro_rules! add {
            ($($field:ident)*) => { $(self.$field = self.$field.saturating_add(other.$field);)* };
        }
        add!(calls total_ns self_ns waiting_ns cancelled open_calls open_ns flops bytes items);
        add!(allocations allocated_bytes idle_ns estimated_calls overhead_ns);
        self.variance += other.variance;
        self.histogram.merge(&other.histogram);
    }
}

/// The value of one counter on one path and thread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// A position in `Profile::counters`.
    pub counter: usize,
    /// A position in `Profile::paths`, or `None` outside every section.
    pub path: Option<usize>,
    /// A position in `Profile::threads`.
    pub thread: usize,
    /// Whether it was counted inside a step.
    pub in_step: bool,
    /// The sum of the amounts.
    pub value: u64,
}
