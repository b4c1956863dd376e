//! The plain data of a profile. Times are nanoseconds; statistics are derived elsewhere.

mod device;
mod functions;
mod histogram;
mod key;
mod merged;
#[macro_use]
mod quantity;
mod record;
mod steps;
mod trace;

use std::collections::BTreeMap;

pub use device::Device;
#[cfg(feature = "functions")]
pub use functions::SampleSums;
pub use functions::{Code, FunctionSamples, Obstacle, SampledLine, SampledPath};
#[cfg(feature = "render")]
pub(crate) use histogram::HistogramSum;
pub use histogram::{Buckets, Histogram};
pub use key::Key;
pub use merged::{Comparable, Extremes, Merged, Process};
pub use quantity::{Figures, Quantity};
pub use record::{Count, Nesting, Record, Source, StepRole};
pub use steps::{Step, StepCount, StepHistory, StepPhase, StepSpan, Steps};
pub use trace::{Lane, Trace, TraceEvent};

#[cfg(feature = "render")]
use crate::topics::Topics;

/// No path has more sections than this. Deeper ones fold into their section's overflow row.
pub const MAX_DEPTH: usize = 256;

/// Everything recorded in one window of a run.
///
/// The tables refer to each other by position: a [`Record`] names a path and a thread, and a
/// [`Path`] names a section and an earlier path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// A heading for reports.
    pub title: Option<String>,
    /// The length of the window.
    pub wall_ns: u64,
    /// What was gathered about the process.
    pub run: Run,
    /// What the program said through `metadata`.
    pub metadata: BTreeMap<String, String>,
    /// The machine's limits, as far as the user gave them.
    pub peak: Peak,
    /// Every declared section, entered or not, by set and then in declaration order.
    pub sections: Vec<SectionInfo>,
    /// Every declared counter, in the same order.
    pub counters: Vec<CounterInfo>,
    /// The threads that records and counts name.
    pub threads: Vec<Thread>,
    /// The call tree of all threads. Paths are distinct, and a parent precedes its children.
    pub paths: Vec<Path>,
    /// What was measured. A path may have many records, or none when only its children ended.
    pub records: Vec<Record>,
    /// What was counted.
    pub counts: Vec<Count>,
    /// The steps that ended in the window.
    pub steps: Steps,
    /// The device timelines that records name.
    pub devices: Vec<Device>,
    /// How far the records split self time into time on and off the CPU.
    pub split: Split,
    /// Measurements discarded because the clock stepped backwards. Their calls still count.
    pub backward_steps: u64,
    /// The [paths](SectionInfo::path) of the functions that proved tiny and hot, and are no longer
    /// recorded. Their figures are those of the calls before that.
    pub throttled: Vec<String>,
    /// The bound on the profiler's memory in bytes, if the recorder had one.
    pub memory_limit: Option<u64>,
    /// The leading steps that `PHASETIME_SKIP` kept out, and what came before them.
    pub warmup: Option<Box<Profile>>,
    /// Whether these figures are themselves warm-up.
    pub is_warmup: bool,
    /// The processes that went into it, if it was merged from several.
    pub merged: Option<Merged>,
    /// The function samples. Only a build that takes or reads them has this field.
    #[cfg(feature = "functions")]
    pub function_samples: Option<FunctionSamples>,
    /// Single events, when a trace was asked for. JSON does not keep them.
    pub trace: Option<Trace>,
    /// The code that its reports may call.
    #[cfg(feature = "render")]
    #[doc(hidden)]
    pub topics: Topics,
}

impl Default for Profile {
    #[inline]
    fn default() -> Self {
        Self::empty(
            #[cfg(feature = "render")]
            Topics::ALL,
        )
    }
}

impl Profile {
    /// Unlike `default`, this does not link the code of every topic into the program.
    #[doc(hidden)]
    #[cfg_attr(not(feature = "render"), inline)]
    pub fn empty(#[cfg(feature = "render")] topics: Topics) -> Self {
        Self {
            title: None,
            wall_ns: 0,
            run: Run::default(),
            metadata: BTreeMap::new(),
            peak: Peak::default(),
            sections: Vec::new(),
            counters: Vec::new(),
            threads: Vec::new(),
            paths: Vec::new(),
            records: Vec::new(),
            counts: Vec::new(),
            steps: Steps::default(),
            devices: Vec::new(),
            split: Split::Unknown,
            backward_steps: 0,
            throttled: Vec::new(),
            memory_limit: None,
            warmup: None,
            is_warmup: false,
            merged: None,
            #[cfg(feature = "functions")]
            function_samples: None,
            trace: None,
            #[cfg(feature = "render")]
            topics,
        }
    }
}

/// How much is known of what threads were doing in their self time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Split {
    /// Nothing: the file is an old one, or the clock is a custom one, or there is no CPU clock.
    #[default]
    Unknown,
    /// Whether they were on a core, and not why they were off it.
    CpuOnly,
    /// Whether they were on a core, blocked or preempted.
    Whole,
}

/// Facts about the process. Its command line and environment are never among them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// The file name of the executable.
    pub program: String,
    /// The processor's model name.
    pub cpu: String,
    /// The number of cores available to the process.
    pub cores: u64,
    /// Architecture and operating system, such as `x86_64-linux`.
    pub platform: String,
    /// `tsc`, `cntvct`, `os`, `custom`, or `none` where only calls are counted.
    pub clock: String,
    /// `debug` or `release`.
    pub build: String,
    /// The rank that a launcher gave the process.
    pub rank: Option<u64>,
    /// How many ranks that launcher started.
    pub ranks: Option<u64>,
    /// What tells its file from those of the run's other processes, such as its process id.
    pub process: Option<String>,
    /// In a file that the recorder wrote: when the outermost process of the run began, in
    /// microseconds since 1970.
    pub began_us: Option<u64>,
    /// When that file was written, likewise.
    pub written_us: Option<u64>,
}

/// The most that a machine can do, for the roofline.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Peak {
    /// Floating-point operations a second.
    pub flops_per_second: Option<f64>,
    /// Bytes of memory traffic a second.
    pub bytes_per_second: Option<f64>,
}

/// A declared section. Its identity is its set and label.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SectionInfo {
    /// The path of the enum, such as `app::Phase`.
    pub set: String,
    /// The name in reports.
    pub label: String,
    /// The variant's doc comment.
    pub description: Option<String>,
    /// The group that it belongs to, such as `gemm`.
    pub category: Option<String>,
    /// The group that `PHASETIME` must name for it to be recorded, if it is gated.
    pub gate: Option<String>,
}

impl SectionInfo {
    /// The set and the label together, such as `app::Phase::load`.
    pub fn path(&self) -> String {
        format!("{}::{}", self.set, self.label)
    }
}

/// A declared counter. Its identity is its set and label.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CounterInfo {
    /// The path of the enum, such as `app::Event`.
    pub set: String,
    /// The name in reports.
    pub label: String,
    /// The variant's doc comment.
    pub description: Option<String>,
    /// What it counts, such as `bytes`.
    pub unit: Option<String>,
}

/// A thread, or several exited threads folded into one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// The thread's name, or `thread N`. Names can repeat.
    pub name: String,
    /// How many threads this entry stands for.
    pub count: u64,
}

/// A node of the call tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    /// A position in [`Profile::paths`], or `None` at the top level.
    pub parent: Option<usize>,
    /// A position in [`Profile::sections`].
    pub section: usize,
    /// What tells this use of the section from others.
    pub key: Option<Key>,
    /// Marks a section's overflow row, which holds its calls on paths past the limit. The row has no
    /// parent, yet it is no root: its time is also inside its unknown parents' totals.
    pub overflow: bool,
}
