//! Carrying a section to other threads and tasks.

use core::marker::PhantomData;

use crate::api::guard::ThreadBound;
#[cfg(feature = "on-demand")]
use crate::{
    recorder::{attach, steps::current},
    store::{open_step::StepRef, stack, stack::Frame, tree::NodeRef},
};

/// A place in the call tree, for other threads and tasks to work under. It stays valid after its
/// section and its thread have ended. Two are equal if they were taken at one place on one thread.
#[derive(Clone, Copy)]
pub struct Context {
    #[cfg(feature = "on-demand")]
    caller: NodeRef,
    #[cfg(feature = "on-demand")]
    step: Option<StepRef>,
}

impl PartialEq for Context {
    #[inline(always)]
    #[cfg_attr(not(feature = "on-demand"), expect(unused_variables))]
    fn eq(&self, other: &Self) -> bool {
        if_on!(self.caller.node == other.caller.node, true)
    }
}

impl Eq for Context {}

/// Remembers the sections and the step that are open on this thread, so that other threads and
/// tasks can work under them.
///
/// ```
/// # #[phasetime::profile_sections] enum Phase { Decode, Tile }
/// phasetime::scope!(Phase::Decode);
/// let parent = phasetime::context();
/// std::thread::scope(|threads| {
///     threads.spawn(|| {
///         let _in = parent.attach();
///         phasetime::scope!(Phase::Tile); // Shown under `decode`.
///     });
/// });
/// ```
#[inline(always)]
pub fn context() -> Context {
    Context {
        #[cfg(feature = "on-demand")]
        caller: NodeRef::in_use(stack::top().node.get()),
        #[cfg(feature = "on-demand")]
        step: current::get(),
    }
}

impl Context {
    /// Puts the sections that this thread enters under the context, until the guard is dropped.
    ///
    /// The thread's own open sections are suspended meanwhile, so an unrelated job that a pool
    /// runs inside them is neither their child nor their self time.
    #[inline(always)]
    pub fn attach(self) -> Attached {
        Attached {
            #[cfg(feature = "on-demand")]
            frame: if crate::is_enabled() { attach::begin(self.caller, self.step) } else { None },
            thread: PhantomData,
        }
    }
}

/// Keeps a thread under a [`Context`], until it is dropped.
#[must_use = "the thread leaves the context when the guard is dropped"]
pub struct Attached {
    #[cfg(feature = "on-demand")]
    frame: Option<&'static Frame>,
    thread: ThreadBound,
}

#[cfg(feature = "on-demand")]
impl Drop for Attached {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(frame) = self.frame {
            attach::end(frame);
        }
    }
}

opaque_debug!(Context, Attached);
