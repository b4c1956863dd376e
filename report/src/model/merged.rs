//! What a merged profile remembers about the processes that went into it.

/// The processes of a merged profile, and how they differ.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    /// The processes, in the order in which they were added.
    pub processes: Vec<Process>,
    /// The extremes of each section that took any time.
    pub extremes: Vec<Extremes>,
}

/// One of the processes in a merged profile.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    /// `rank N`, or the name of its file.
    pub name: String,
    /// The length of its window.
    pub wall_ns: u64,
    /// How many steps it took.
    pub steps: u64,
    /// The sum of their durations.
    pub step_total_ns: u64,
}

/// The least and the most time that any one process spent in a section.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extremes {
    /// A position in `Profile::sections`.
    pub section: usize,
    /// How many processes spent time in it. The rest of the fields are about those alone.
    pub processes: u64,
    /// The sum of their times.
    pub sum_ns: u64,
    /// The least time.
    pub min_ns: u64,
    /// Who took it: a position in [`Merged::processes`].
    pub min_process: usize,
    /// The most time.
    pub max_ns: u64,
    /// Who took it.
    pub max_process: usize,
}
