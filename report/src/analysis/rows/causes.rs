//! What makes a step, or else the program's main activity, slow.

use std::time::Duration;

use crate::analysis::Measure;

/// The split of some elapsed time among the sections under it. The shares never pass 100%.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Causes {
    /// Whose time it is, in words: `a step`, a root's name, or `the time` for several roots.
    /// It ends in `(less idle time)` if some was left out.
    pub subject: String,
    /// The root that it is, if it is one: a position in `Profile::sections`.
    pub root: Option<usize>,
    /// That elapsed time, summed over calls, less the time in the category `idle`.
    pub elapsed: Duration,
    /// Who took it, longest first.
    pub rows: Vec<Cause>,
    /// For each node of the tree, the part that it took itself, in nanoseconds.
    pub(in crate::analysis) by_node: Vec<f64>,
}

/// A section's own time: the piece of some elapsed time that it took itself, on the CPU or not.
///
/// The time that it waited for its own futures, attached work or device is theirs, and not in it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cause {
    /// The section's name, or `(other)` for the time that a step spends in no section.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: Option<usize>,
    /// A guard's time, or that of device work which the host waited for.
    pub measure: Measure,
    /// The time.
    pub time: Duration,
    /// Its part of the whole.
    pub share: f64,
    /// Whether most of it lies between child sections.
    pub is_between_children: bool,
    /// The state that holds the most of it.
    pub state: State,
    pub(in crate::analysis) by_state: [Duration; State::ALL.len()],
}

impl Cause {
    /// The part of its time in one state.
    pub fn time_in(&self, state: State) -> Duration {
        self.by_state[state as usize]
    }
}

/// What a call was doing in time that is its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// On a core.
    Computing,
    /// Asleep in the kernel: a lock, I/O, a sleep or a join.
    Blocked,
    /// Ready, with no core to run on.
    Preempted,
    /// Blocked or preempted, on a platform that does not say which.
    OffCpu,
    /// Any of those, in a profile that has no split.
    Unknown,
    /// A future between its polls.
    Waiting,
}

impl State {
    /// Every state.
    pub const ALL: [Self; 6] = [
        Self::Computing,
        Self::Blocked,
        Self::Preempted,
        Self::OffCpu,
        Self::Unknown,
        Self::Waiting,
    ];
}
