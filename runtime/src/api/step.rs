//! Steps: the unit of work that a program repeats.

use core::fmt::Display;
use core::marker::PhantomData;

use crate::api::guard::ThreadBound;
#[cfg(feature = "on-demand")]
use crate::recorder::steps::{current, guard, guard::Guarded};

/// Marks one step, such as a training step or a frame, until the guard is dropped.
///
/// With steps, the report gives each section's time in a step, explains the slowest steps, and can
/// leave out a warm-up.
///
/// Work belongs to a step if it runs inside it on this thread, or under a
/// [`context`](crate::context()) taken inside it. A step inside a step is ignored. For a future
/// that moves between threads, use [`as_step`](crate::TimedExt::as_step).
#[inline(always)]
#[cfg_attr(feature = "on-demand", track_caller)]
pub fn step() -> StepGuard {
    StepGuard {
        #[cfg(feature = "on-demand")]
        step: if is_enabled() { guard::enter(core::panic::Location::caller()) } else { None },
        thread: PhantomData,
    }
}

/// An open [`step`].
#[must_use = "the step ends when the guard is dropped"]
pub struct StepGuard {
    #[cfg(feature = "on-demand")]
    step: Option<Guarded>,
    thread: ThreadBound,
}

impl StepGuard {
    /// Ends the step.
    #[inline(always)]
    pub fn finish(self) {}
}

#[cfg(feature = "on-demand")]
impl Drop for StepGuard {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(step) = self.step {
            guard::exit(step);
        }
    }
}

opaque_debug!(StepGuard);

/// Names the step that this thread is working for, by its route or request id for example.
///
/// The label is kept only if the step proves to be among the slowest, and is cut after 120 bytes.
/// A later label replaces it. Outside a step, and with profiling off, it is not even formatted.
///
/// ```
/// let (user, _step) = (17, phasetime::step());
/// phasetime::label_step(format_args!("GET /users/{user}"));
/// ```
#[inline(always)]
#[cfg_attr(not(feature = "on-demand"), expect(unused_variables))]
pub fn label_step(label: impl Display) {
    if_on!(current::label(&label))
}

/// How many steps have ended in this process, warm-up included. Zero with profiling off.
///
/// Once it has been called, every step takes a lock of the whole process as it ends, as it does
/// under [`on_step`](crate::on_step). That shows only where many threads end very short steps.
#[inline(always)]
pub fn steps_ended() -> u64 {
    if_on!(crate::session::steps_ended(), 0)
}

/// Whether anything is being recorded now. With profiling off it is the constant `false`.
#[inline(always)]
pub fn is_enabled() -> bool {
    if_on!(crate::session::is_recording(), false)
}
