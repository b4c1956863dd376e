//! The calls that are open on a thread.

use std::ptr;

use super::link::{Link, LocalRef, Ref};
use super::node::{NOWHERE, Node};
use super::word::Word;
use crate::site::Work;

/// Calls nested deeper than this are counted but not timed.
pub const MAX_FRAMES: usize = 1 << 18;

/// One open call. A thread's frames form a chain that it reuses, open ones first. A frame that is
/// not open has no children, work or flags, so opening one need not clear them.
#[repr(C, align(64))]
pub struct Frame {
    pub node: Ref<Node>,
    pub start: Word,
    /// The ticks of the calls that ended inside this one.
    pub children: Word,
    pub below: Link<Frame>,
    pub above: Link<Frame>,
    /// Not zero if the frame has work, or its call cannot end as its guard expects.
    pub irregular: Word,
    /// For a call in an overflow row, the nearest caller that has a path.
    pub last_on_path: Ref<Node>,
    work: [Word; 3],
}

impl PartialEq for Frame {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl Frame {
    /// The `start` of a frame that is closed, or holds a sampled call that is not being timed.
    pub const UNTIMED: u64 = u64::MAX;
    /// The `start` of an open frame whose duration nobody needs.
    pub const UNCLOCKED: u64 = u64::MAX - 1;

    pub const fn new(node: &'static Node) -> Self {
        Self {
            node: Ref::new(node),
            start: Word::new(Self::UNTIMED),
            children: Word::new(0),
            below: Link::none(),
            above: Link::none(),
            irregular: Word::new(0),
            last_on_path: Ref::new(&NOWHERE),
            work: [const { Word::new(0) }; 3],
        }
    }

    pub fn is_open(&self) -> bool {
        self.start.get() != Self::UNTIMED
    }

    #[inline(always)]
    pub fn is_bare(&self) -> bool {
        self.children.get() | self.irregular.get() == 0
    }

    /// The open frames above this one, outermost first. Other threads may call it, and then see a
    /// chain that is changing, which is why it is bounded.
    pub fn open_above(&self) -> impl Iterator<Item = &'static Self> {
        let chain = std::iter::successors(self.above.get(), |frame| frame.above.get());
        chain.take_while(|frame| frame.is_open()).take(MAX_FRAMES)
    }

    /// Makes this frame, which is next above the top, the top.
    #[inline(always)]
    pub fn push(&'static self, node: &'static Node) {
        self.node.set(node);
        set_top(self);
    }

    #[inline(always)]
    pub fn add_work(&self, work: Work) {
        if work != Work::NONE {
            self.set_work(self.work().plus(work));
            self.irregular.set(1);
        }
    }

    #[inline(always)]
    fn work(&self) -> Work {
        let [flops, bytes, items] = &self.work;
        Work { flops: flops.get(), bytes: bytes.get(), items: items.get() }
    }

    #[inline(always)]
    fn set_work(&self, work: Work) {
        let [flops, bytes, items] = &self.work;
        flops.set(work.flops);
        bytes.set(work.bytes);
        items.set(work.items);
    }

    /// Leaves the frame as a closed one must be, and returns its work.
    #[inline(always)]
    pub fn vacate(&self) -> Option<Work> {
        self.mark_closed();
        self.take_work()
    }

    #[inline(always)]
    pub fn mark_closed(&self) {
        self.start.set(Self::UNTIMED);
        self.children.set(0);
    }

    #[inline(always)]
    pub fn take_work(&self) -> Option<Work> {
        if self.irregular.get() == 0 {
            return None;
        }
        self.irregular.set(0);
        let work = self.work();
        self.set_work(Work::NONE);
        Some(work)
    }

    /// Makes `above` the next frame in the chain.
    pub fn join(&'static self, above: Option<&'static Self>) {
        self.above.set(above);
        if let Some(above) = above {
            above.below.set(Some(self));
        }
    }
}

/// The top of a thread that has no tree. Nothing is found under it, so no fast path checks for it.
pub static UNREGISTERED: Frame = Frame::new(&NOWHERE);
/// The top of a thread that is running the profiler's own code.
static BUSY: Frame = Frame::new(&NOWHERE);

thread_local! {
    // Constant and without a destructor, so that reading it is one load at any time.
    static TOP: LocalRef<Frame> = const { LocalRef::new(&UNREGISTERED) };
}

#[inline(always)]
pub fn top() -> &'static Frame {
    TOP.with(LocalRef::get)
}

#[inline(always)]
pub fn set_top(frame: &'static Frame) {
    TOP.with(|top| top.set(frame));
}

pub fn is_busy() -> bool {
    *top() == BUSY
}

/// Runs the profiler's own code. Sections and allocations inside it are ignored, so a timed
/// allocator can neither recurse nor deadlock.
pub fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(&'static Frame);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_top(self.0);
        }
    }
    let _restore = Restore(top());
    set_top(&BUSY);
    work()
}
