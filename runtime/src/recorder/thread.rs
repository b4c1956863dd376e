//! How a thread gets its storage, and gives it back when it exits.

use std::cell::Cell;

use super::{boundary, overhead, resets, split, steps};
use crate::session;
use crate::store::absence::Presence;
use crate::store::identity::{Identity, NodeKind};
use crate::store::node::PathNode;
use crate::store::stack::{self, Frame, UNREGISTERED};
use crate::store::storage::{Storage, ThreadId};
use crate::store::{room, window};

thread_local! {
    // All but the last have no destructor, so they still work inside other destructors.
    static STORAGE: Cell<Option<&'static mut Storage>> = const { Cell::new(None) };
    static PRESENCE: Cell<Option<&'static Presence>> = const { Cell::new(None) };
    static EXITING: Cell<bool> = const { Cell::new(false) };
    /// The value of `room::given_back_at` when this thread last set its unused nodes aside.
    static ROOM_SEEN: Cell<u64> = const { Cell::new(0) };
    static ON_EXIT: OnExit = const { OnExit };
}

/// Permission to take a storage for this thread, or to end a call on the slow path.
///
/// Thread-local destructors can record after ours has run, and nothing runs after them. So on an
/// exiting thread every fast path is closed, and dropping this value gives the storage back as soon
/// as no call is open. Make one where a fast path gives up, and lend it to whatever that calls.
pub struct SlowPath(());

impl SlowPath {
    #[inline(always)]
    pub fn begin() -> Self {
        #[cfg(test)]
        super::tests::count_slow_path();
        Self(())
    }

    /// Runs `work` unrecorded, with this thread's storage and its top frame. `None` if the thread is
    /// already in the profiler's own code.
    #[inline]
    pub fn with_storage<R>(
        &self,
        work: impl FnOnce(&mut Storage, &'static Frame) -> R,
    ) -> Option<R> {
        if *stack::top() == UNREGISTERED {
            register();
        }
        if stack::is_busy() {
            return None;
        }
        let top = stack::top();
        peek(|storage| {
            storage.tree.follow_room(top);
            work(storage, top)
        })
    }

    /// Sets this thread's unused nodes aside, if a reset has given room back. Any node that the
    /// caller still needs must be on the stack, or it could be given another key.
    #[inline(always)]
    pub fn follow_room(&self) {
        let latest = room::given_back_at();
        if ROOM_SEEN.replace(latest) != latest {
            self.visit_storage();
        }
    }

    #[cold]
    fn visit_storage(&self) {
        self.with_storage(|_, _| ());
    }

    /// Finds or makes the node for a call from the top frame. It also makes sure that there is a
    /// frame above the top one, unless the stack is at its limit.
    #[inline(always)]
    pub fn callee(&self, identity: &Identity) -> Option<&'static PathNode> {
        match stack::likely_callee(identity) {
            Some((node, _)) => Some(node),
            // The copy keeps `identity` in registers on the likely path.
            None => self.find_callee(&{ *identity }),
        }
    }

    #[inline(never)]
    pub fn find_callee(&self, identity: &Identity) -> Option<&'static PathNode> {
        let top = stack::top();
        let caller = top.above.get().map(|_| top.node.get());
        caller.and_then(|caller| caller.known_child(identity)).or_else(|| self.new_callee(identity))
    }

    /// Like `find_callee`, for a caller that has searched already.
    #[inline(never)]
    pub fn new_callee(&self, identity: &Identity) -> Option<&'static PathNode> {
        let mut identity = *identity;
        if identity.kind != NodeKind::Step {
            identity.named = session::resolve(identity.named, identity.kind == NodeKind::Counter)?;
        }
        self.with_storage(|storage, top| {
            storage.reserve_frame(top);
            storage.tree.callee(top, &identity)
        })
    }
}

impl Drop for SlowPath {
    #[inline]
    fn drop(&mut self) {
        if is_exiting() {
            release_if_idle();
        }
    }
}

struct OnExit;

impl Drop for OnExit {
    fn drop(&mut self) {
        let _slow = SlowPath::begin();
        EXITING.set(true);
        // Calls can be open here: another thread-local may hold a guard, or the thread may have
        // called `exit` inside a section.
        let stack_is_open = stack::top().below.get().is_some();
        if stack_is_open {
            // Their absence so far can be read only while the thread lives.
            boundary::unsynchronised();
        }
        peek(|storage| {
            storage.close_fast_paths();
            if stack_is_open {
                session::with(|session| session.collector.threads.mark_exited(storage));
            }
        });
    }
}

#[inline]
pub fn is_exiting() -> bool {
    EXITING.get()
}

/// `None` unless the thread is recording, and outside the profiler's own code.
#[inline]
pub fn presence() -> Option<&'static Presence> {
    PRESENCE.get().filter(|_| !stack::is_busy())
}

/// Runs `work` unrecorded with this thread's storage, if it has one that is not in use.
#[inline]
pub fn peek<R>(work: impl FnOnce(&mut Storage) -> R) -> Option<R> {
    let storage = STORAGE.take()?;
    let result = stack::unrecorded(|| work(storage));
    STORAGE.set(Some(storage));
    Some(result)
}

/// Whether `node` is in this thread's tree, and that is not in use.
#[inline]
pub fn owns(node: &PathNode) -> bool {
    peek(|storage| storage.tree.owns(node)) == Some(true)
}

/// Runs `work` against a tree that no reader knows of.
pub fn with_scratch<R>(work: impl FnOnce() -> R) -> R {
    let scratch = stack::unrecorded(|| Storage::new(PathNode::SCRATCH_TREE));
    let (top, exiting) = (stack::top(), EXITING.replace(false));
    stack::set_top(scratch.base);
    let storage = STORAGE.replace(Some(scratch));
    let resets_seen = resets::replace_seen(window::resets());
    let (presence, deadline) = (PRESENCE.take(), stack::here().deadline());
    stack::set_deadline(u64::MAX);
    let result = work();
    stack::set_deadline(deadline);
    PRESENCE.set(presence);
    resets::replace_seen(resets_seen);
    STORAGE.set(storage);
    EXITING.set(exiting);
    stack::set_top(top);
    result
}

#[cold]
fn register() {
    let storage = stack::unrecorded(|| {
        let known = ThreadId::current();
        let name = if known.is_none() { current_name() } else { None };
        let (id, storage) = session::with(|session| {
            session.measure_costs = Some(overhead::measure);
            session.collector.threads.admit(known, name)
        });
        id.make_current();
        // This fails once the destructor has run, and then `EXITING` is set.
        let _ = ON_EXIT.try_with(|_| ());
        #[cfg(feature = "functions")]
        crate::os::sampler::enrol_this_thread();
        split::begin(storage.presence);
        storage
    });
    resets::replace_seen(window::resets());
    stack::set_top(storage.base);
    PRESENCE.set(Some(storage.presence));
    STORAGE.set(Some(storage));
}

fn current_name() -> Option<String> {
    // `current` panics in a foreign destructor that runs after all of Rust's.
    std::panic::catch_unwind(|| std::thread::current().name().map(str::to_owned)).ok().flatten()
}

#[cold]
fn release_if_idle() {
    if stack::top().node.get().kind() != NodeKind::Root {
        return;
    }
    if let Some(storage) = STORAGE.take() {
        stack::set_top(&UNREGISTERED);
        PRESENCE.set(None);
        steps::slots::give_up_own();
        session::reading::depart(storage);
    }
}
