//! All that one thread records into. It passes to another thread when this one exits.

use std::cell::Cell;

use super::absence::Presence;
use super::link::leak;
use super::node::{NOWHERE, PathNode};
use super::open_step::{Parcel, StepRef, StepSlot};
use super::poll::{EarlierPolls, OpenPoll};
use super::room;
use super::stack::{Frame, MAX_FRAMES};
use super::tree::CallTree;

/// The collector's number for a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u64);

thread_local! {
    // It has no destructor, so it still works inside other destructors.
    static ID: Cell<Option<ThreadId>> = const { Cell::new(None) };
}

impl ThreadId {
    /// Stands for the exited threads that are not kept apart.
    pub const FOLDED: Self = Self(u64::MAX);

    /// The calling thread's, if it has ever recorded.
    #[inline]
    pub fn current() -> Option<Self> {
        ID.get()
    }

    /// The id that the calling thread's figures go under.
    #[inline]
    pub fn current_or_folded() -> Self {
        Self::current().unwrap_or(Self::FOLDED)
    }

    pub fn make_current(self) {
        ID.set(Some(self));
    }
}

/// Only its thread touches this. Readers reach the frames and nodes through `base`, and
/// share `presence`.
pub struct Storage {
    pub tree: CallTree,
    /// The frame under all others. Its node is the root.
    pub base: &'static Frame,
    pub presence: &'static Presence,
    frames: usize,
    /// The cancelled futures whose destructors are running, innermost last. A future that was
    /// nested too deeply to get a frame is `None`.
    pub cancelling: Vec<Option<(OpenPoll, EarlierPolls)>>,
    /// The slots of steps that ended here, for the next ones.
    pub spare_steps: Vec<&'static StepSlot>,
    /// Where this thread adds its work for a step that other threads work for as well.
    pub parcel: Option<(StepRef, Parcel)>,
}

impl Storage {
    pub fn new(number: u32) -> &'static mut Self {
        let tree = CallTree::new(number);
        let base = leak(Frame::new(tree.root));
        base.start.set(Frame::UNCLOCKED);
        room::keep(size_of::<Self>());
        Box::leak(Box::new(Self {
            tree,
            base,
            presence: leak(Presence::default()),
            frames: 0,
            cancelling: Vec::new(),
            spare_steps: Vec::new(),
            parcel: None,
        }))
    }

    pub fn number(&self) -> usize {
        self.tree.root.place.serial.0 as usize
    }

    /// Makes sure that a frame follows `top`, unless the stack is at its limit.
    pub fn reserve_frame(&mut self, top: &'static Frame) -> Option<&'static Frame> {
        if top.above.get().is_none() && self.frames < MAX_FRAMES {
            self.frames += 1;
            top.join(Some(leak(Frame::new(&NOWHERE))));
        }
        top.above.get()
    }

    /// Sends the next end of every call to the slow path.
    pub fn close_fast_paths(&self) {
        self.tree.root.onwards().for_each(PathNode::close_fast_path);
    }
}
