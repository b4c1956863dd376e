//! What users choose about a timer.

use crate::batch::MARKS_PER_BATCH;

/// How a timer works. By default it times every step, under the device's own name.
///
/// ```
/// let options = phasetime_gpu::Options::new().name("uploads").one_step_in(10);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) name: Option<String>,
    pub(crate) one_step_in: u64,
    pub(crate) batches: usize,
    pub(crate) resolves_late: bool,
}

impl Options {
    /// Gives the defaults.
    pub const fn new() -> Self {
        // Metal can resolve a query before the work has written it, and then gives a zero or an old
        // value (gfx-rs/wgpu#9414). On Apple's systems Vulkan runs on Metal too.
        let resolves_late = cfg!(target_vendor = "apple");
        Self { name: None, one_step_in: 1, batches: 512, resolves_late }
    }

    /// Sets the name of the queue or stream in reports.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Times one step out of each `steps`, and leaves the others undisturbed. Zero counts as one.
    ///
    /// The first step is timed. After that the choice varies, so that it cannot fall in line with
    /// work that recurs every few steps. Work outside steps is always timed.
    pub fn one_step_in(self, steps: u64) -> Self {
        Self { one_step_in: steps.max(1), ..self }
    }

    /// Sets how many timestamps or events may be waiting to be read. The default is 65,536. Further
    /// launches run untimed, and are counted as lost.
    ///
    /// They are allocated as needed, in batches of 128. Each wgpu encoder and each CUDA step takes
    /// at least one batch.
    pub fn capacity(self, marks: usize) -> Self {
        Self { batches: marks.div_ceil(MARKS_PER_BATCH), ..self }
    }

    /// Sets whether wgpu's timestamps are read in a small submission of their own, once their work
    /// has completed. Otherwise the encoder that writes them reads them too.
    ///
    /// This is the default on Apple's systems. Turn it on for any other driver that reads timestamps
    /// too early, which shows as lost intervals. CUDA's timers ignore it.
    pub fn resolve_late(self, resolves_late: bool) -> Self {
        Self { resolves_late, ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
