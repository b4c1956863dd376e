//! A thread's storage: how it gets one, and gives it back when it exits.

use std::cell::Cell;
use std::collections::HashSet;

use super::identity::{Identity, Kind};
use super::link::leak;
use super::node::{NOWHERE, Node};
use super::stack::{self, Frame, MAX_FRAMES, UNREGISTERED};
use super::tally::Sum;
use super::tree::Tree;
use super::window;
use crate::collector::threads::ThreadId;
use crate::{collector, switches};

/// What one thread records into. Only that thread touches this; readers follow `base`.
pub struct Storage {
    pub tree: Tree,
    /// The frame under all others. Its node is the root.
    pub base: &'static Frame,
    frames: usize,
    /// The interned names that this thread has asked for.
    pub names: HashSet<&'static str>,
}

impl Storage {
    pub fn new(number: u32) -> &'static mut Self {
        let tree = Tree::new(number);
        let base = leak(Frame::new(tree.root));
        base.start.set(Frame::UNCLOCKED);
        Box::leak(Box::new(Self { tree, base, frames: 0, names: HashSet::new() }))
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
        self.tree.root.onwards().for_each(|node| {
            node.fast_window.set(0);
            node.sampler.end_gap(node.tally.sum(Sum::Untimed).get());
        });
    }
}

thread_local! {
    // None of these has a destructor, so they still work inside other destructors.
    static STORAGE: Cell<Option<&'static mut Storage>> = const { Cell::new(None) };
    static ID: Cell<Option<ThreadId>> = const { Cell::new(None) };
    static EXITING: Cell<bool> = const { Cell::new(false) };
    static ON_EXIT: OnExit = const { OnExit };
}

struct OnExit;

impl Drop for OnExit {
    fn drop(&mut self) {
        EXITING.set(true);
        // Guards in other thread-locals may still end, and `exit` leaves its callers open.
        let stack_is_open = stack::top().below.get().is_some();
        peek(|storage| {
            storage.close_fast_paths();
            if stack_is_open {
                collector::with(|state| state.threads.mark_exited(storage));
            }
        });
        release_if_exiting();
    }
}

pub fn is_exiting() -> bool {
    EXITING.get()
}

pub fn id() -> Option<ThreadId> {
    ID.get()
}

/// Runs `work` unrecorded, with this thread's storage and its top frame. `None` if the thread is
/// already in the profiler's own code.
pub fn with_storage<R>(work: impl FnOnce(&mut Storage, &'static Frame) -> R) -> Option<R> {
    if *stack::top() == UNREGISTERED {
        register();
    }
    if stack::is_busy() {
        return None;
    }
    let top = stack::top();
    peek(|storage| work(storage, top))
}

/// Like `with_storage`, but never gives a storage to a thread that has none.
pub fn peek<R>(work: impl FnOnce(&mut Storage) -> R) -> Option<R> {
    let storage = STORAGE.take()?;
    let result = stack::unrecorded(|| work(storage));
    STORAGE.set(Some(storage));
    Some(result)
}

const SCRATCH_TREE: u32 = u32::MAX - 1;

pub fn is_scratch(node: &Node) -> bool {
    node.place.serial.0 == SCRATCH_TREE
}

/// Runs `work` against a tree that no reader knows of.
pub fn with_scratch<R>(work: impl FnOnce() -> R) -> R {
    let scratch = stack::unrecorded(|| Storage::new(SCRATCH_TREE));
    let (top, exiting) = (stack::top(), EXITING.replace(false));
    stack::set_top(scratch.base);
    let storage = STORAGE.replace(Some(scratch));
    let resets_seen = window::replace_resets_seen(window::resets());
    let result = work();
    window::replace_resets_seen(resets_seen);
    STORAGE.set(storage);
    EXITING.set(exiting);
    stack::set_top(top);
    result
}

#[cold]
fn register() {
    let storage = stack::unrecorded(|| {
        let name = if ID.get().is_none() { current_name() } else { None };
        let (id, storage) = collector::with(|state| state.threads.admit(ID.get(), name));
        ID.set(Some(id));
        // This fails once the destructor has run, and then `EXITING` is set.
        let _ = ON_EXIT.try_with(|_| ());
        storage
    });
    window::replace_resets_seen(window::resets());
    stack::set_top(storage.base);
    STORAGE.set(Some(storage));
}

fn current_name() -> Option<String> {
    // `current` panics in a foreign destructor that runs after all of Rust's.
    std::panic::catch_unwind(|| std::thread::current().name().map(str::to_owned)).ok().flatten()
}

/// No destructor will run again on an exiting thread, so every slow path ends with this.
pub fn release_if_exiting() {
    if !EXITING.get() || stack::top().node.get().kind() != Kind::Root {
        return;
    }
    if let (Some(storage), Some(id)) = (STORAGE.take(), ID.get()) {
        stack::set_top(&UNREGISTERED);
        ID.set(Some(collector::with(|state| state.retire(id, storage))));
    }
}

/// The slow way to the node for a call from the top frame. A call that needs a frame finds one
/// above the top afterwards, unless the stack is at its limit.
#[inline(never)]
pub fn find_callee(identity: &Identity) -> Option<&'static Node> {
    let mut identity = *identity;
    if identity.kind != Kind::Step {
        identity.named = switches::resolve(identity.named, identity.kind == Kind::Counter)?;
    }
    with_storage(|storage, top| {
        storage.reserve_frame(top);
        storage.tree.callee(top, &identity)
    })
}
