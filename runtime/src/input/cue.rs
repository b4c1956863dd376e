//! The moments that a source of device intervals is told of.

/// What the recorder is doing, for a source of intervals that works in the background.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum DeviceCue {
    /// Recording may have been switched on or off.
    Switch,
    /// A profile is about to be read, so the intervals that have ended should be handed in.
    Read,
    /// The last report is about to be written. A signal may have stopped another thread anywhere.
    End,
}
