//! What `phasetime-tracing` and the recorder tell each other about a span's stays.

/// How some stays are to be counted as calls.
#[derive(Clone, Copy)]
pub enum TheirCalls {
    /// They are one call, which waited between them.
    One,
    /// They are one call, which a reader has counted already by making a tentative call final. Only
    /// the waiting is added.
    OneAlreadyCounted,
    /// They are this many calls, which did not wait, and whose single durations are not known.
    Summed(u64),
}

/// When some stays took place, in the clock's ticks.
#[derive(Clone, Copy, Default)]
pub struct StayTicks {
    /// The start of the first.
    pub start: u64,
    /// The end of the last.
    pub end: u64,
    /// The ticks inside them.
    pub busy: u64,
}
