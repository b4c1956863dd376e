//! Futures between their polls.
//!
//! Each poll adds its time on the thread that ran it, so every thread's tree adds up. The call
//! itself, with its elapsed time, is counted by the last poll.

use super::ending::{self, Entry};
use super::node::Node;
use super::stack::{self, Frame};
use super::{attach, call, thread, window};
use crate::clock;

/// A call that has been polled and has not completed.
#[derive(Clone, Copy)]
pub struct Suspended {
    /// Its node and that of its caller, on the thread of the latest poll.
    node: &'static Node,
    caller: &'static Node,
    first_poll: u64,
    busy: u64,
    resets: u64,
}

impl Suspended {
    fn clipped(self, now: u64) -> Self {
        let resets = window::resets();
        match window::reset_between(self.first_poll, now).filter(|_| resets != self.resets) {
            Some(at) => Self { first_poll: at, busy: 0, resets, ..self },
            None => self,
        }
    }

    /// The call's node under the top frame, after attaching to its first caller if that is needed.
    fn locate(&self) -> (Option<&'static Node>, Option<&'static Frame>) {
        let top = stack::top();
        let is_in_place = top.node.get() == self.caller;
        if is_in_place && top.above.get().is_some() && !self.node.is_overflow_row() {
            return (Some(self.node), None);
        }
        let has_same_path = thread::with_storage(|storage, top| {
            storage.tree.mirror(top.node.get()) == storage.tree.mirror(self.caller)
        });
        let attached = (has_same_path == Some(false)).then(|| attach::attach(self.caller));
        (call::callee(&self.node.identity), attached.flatten())
    }
}

/// One poll. Dropping it ends the call, as when the poll returns `Ready` or panics.
pub struct Poll {
    frame: &'static Frame,
    attached: Option<&'static Frame>,
    earlier: Option<Suspended>,
}

impl Poll {
    #[inline(never)]
    pub fn resume(earlier: Suspended) -> Option<Self> {
        let (node, attached) = earlier.locate();
        let Some((node, frame)) = node.and_then(|node| Some((node, call::frame_for(node)?))) else {
            attached.into_iter().for_each(attach::detach);
            return None;
        };
        let frame = call::open(node, frame, clock::boundary());
        Some(Self { frame, attached, earlier: Some(earlier) })
    }

    #[inline(always)]
    pub fn first(frame: &'static Frame) -> Self {
        Self { frame, attached: None, earlier: None }
    }

    #[inline(never)]
    pub fn suspend(self) -> Option<Suspended> {
        std::mem::ManuallyDrop::new(self).end(false)
    }

    fn end(&self, completes: bool) -> Option<Suspended> {
        let now = clock::boundary();
        let ended = ending::pop(self.frame, now)?;
        let earlier = self.earlier.map(|earlier| earlier.clipped(now));
        let call = Suspended {
            node: ended.node,
            caller: ended.caller,
            first_poll: earlier.map_or(ended.start, |earlier| earlier.first_poll),
            busy: earlier.map_or(0, |earlier| earlier.busy).saturating_add(ended.entry.total),
            resets: window::resets(),
        };
        let entry = if completes {
            let duration = now.checked_sub(call.first_poll);
            let waiting = duration.unwrap_or(0).saturating_sub(call.busy);
            let backward = ended.entry.backward || duration.is_none();
            Entry { duration, waiting, backward, ..ended.entry }
        } else {
            Entry { calls: 0, duration: None, ..ended.entry }
        };
        ending::commit(ended.node, &entry, ended.window);
        self.attached.into_iter().for_each(attach::detach);
        thread::release_if_exiting();
        Some(call)
    }
}

impl Drop for Poll {
    #[inline(never)]
    fn drop(&mut self) {
        self.end(true);
    }
}

#[cold]
pub fn cancel(call: Suspended) {
    let now = clock::now();
    let call = call.clipped(now);
    let (node, attached) = call.locate();
    if let Some(node) = node {
        let waiting = now.saturating_sub(call.first_poll).saturating_sub(call.busy);
        let entry = Entry { calls: 1, cancelled: true, waiting, ..Entry::default() };
        ending::commit(node, &entry, window::current());
    }
    attached.into_iter().for_each(attach::detach);
    thread::release_if_exiting();
}
