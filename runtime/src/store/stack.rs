//! The calls that are open on a thread.

use std::cell::Cell;
use std::ptr;

use super::absence::TimeAway;
use super::identity::{Identity, NodeKind};
use super::link::{Link, LocalRef, LookedUp, Ref};
use super::lull::Lull;
use super::node::{NOWHERE, PathNode};
use super::open_step::{StepRef, StepSlot};
use super::word::Word;
use crate::input::Amounts;

/// Calls nested deeper than this are counted but not timed.
pub const MAX_FRAMES: usize = 1 << 18;

/// One open call. A thread's frames form a chain that it reuses, with the open ones first. Closing
/// a frame clears its children, work and flags, so opening one need not.
#[repr(C, align(64))]
pub struct Frame {
    pub node: Ref<PathNode>,
    pub start: Word,
    /// The ticks of the calls that ended inside this one.
    pub children: Word,
    pub below: Link<Frame>,
    pub above: Link<Frame>,
    /// The flags `HAS_WORK` and `ENDS_IN_FULL`. It is zero for a call that can take the fastest
    /// exit.
    pub irregular: Word,
    /// The ticks that this call has already added to `below.children`. It adds them early if one of
    /// its callers ends before it does.
    pub credited: Word,
    /// For a call in an overflow row, the node of the nearest caller that is not in one.
    pub last_on_path: Ref<PathNode>,
    work: [Word; 3],
    /// The part of the call's self time so far that the thread was off its core.
    absence: [Word; 3],
    /// In a marker's frame, the step that the calls above it work for. In the frame of a call that an
    /// attachment has suspended, the step that the call works for.
    step: Link<StepSlot>,
    generation: Word,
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
    /// The `start` of an open frame whose duration nobody needs, such as the base of a stack.
    pub const UNCLOCKED: u64 = u64::MAX - 1;

    const HAS_WORK: u64 = 1;
    const ENDS_IN_FULL: u64 = 2;

    pub const fn new(node: &'static PathNode) -> Self {
        Self {
            node: Ref::new(node),
            start: Word::new(Self::UNTIMED),
            children: Word::new(0),
            below: Link::none(),
            above: Link::none(),
            irregular: Word::new(0),
            credited: Word::new(0),
            last_on_path: Ref::new(&NOWHERE),
            work: [const { Word::new(0) }; 3],
            absence: [const { Word::new(0) }; 3],
            step: Link::none(),
            generation: Word::new(0),
        }
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.start.get() != Self::UNTIMED
    }

    /// Whether no call has ended inside this one, and it has no flags.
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

    /// Keeps the end of this call off the fast path.
    pub fn end_in_full(&self) {
        self.irregular.set(self.irregular.get() | Self::ENDS_IN_FULL);
    }

    #[inline(always)]
    pub fn ends_in_full(&self) -> bool {
        self.irregular.get() & Self::ENDS_IN_FULL != 0
    }

    /// The callers of this call that have already ended, nearest first. They are the nodes on its
    /// path that are not on the path of the frame below.
    pub fn ended_callers(&self) -> impl Iterator<Item = &'static PathNode> {
        let mut open = self.below.get().map(|below| below.node.get());
        let has_ended = move |node: &&PathNode| {
            // A node is made after its ancestors, so one with a later serial cannot be above
            // `node`.
            while let Some(later) = open.filter(|open| open.place.serial > node.place.serial) {
                open = later.place.parent;
            }
            open != Some(*node)
        };
        let on_thread =
            self.node.get().lineage().take_while(|node| node.kind() != NodeKind::Attached);
        on_thread.skip(1).take_while(has_ended).filter(|node| node.kind().is_guarded())
    }

    #[inline(always)]
    pub fn add_work(&self, work: Amounts) {
        if work != Amounts::NONE {
            self.set_work(self.work().plus(work));
            self.irregular.set(self.irregular.get() | Self::HAS_WORK);
        }
    }

    #[inline(always)]
    fn work(&self) -> Amounts {
        let [flops, bytes, items] = &self.work;
        Amounts { flops: flops.get(), bytes: bytes.get(), items: items.get() }
    }

    #[inline(always)]
    fn set_work(&self, work: Amounts) {
        let [flops, bytes, items] = &self.work;
        flops.set(work.flops);
        bytes.set(work.bytes);
        items.set(work.items);
    }

    pub fn absence(&self) -> TimeAway {
        let [blocked, preempted, other] = &self.absence;
        TimeAway([blocked.get(), preempted.get(), other.get()])
    }

    pub fn add_absence(&self, absence: TimeAway) {
        self.absence.iter().zip(absence.0).for_each(|(word, ticks)| word.add(ticks));
        self.end_in_full();
    }

    pub fn take_absence(&self) -> TimeAway {
        let absence = self.absence();
        self.absence.iter().for_each(|word| word.set(0));
        absence
    }

    pub fn step(&self) -> Option<StepRef> {
        self.step.get().map(|slot| StepRef { slot, generation: self.generation.get() })
    }

    pub fn set_step(&self, step: Option<StepRef>) {
        self.step.set(step.map(|step| step.slot));
        self.generation.set(step.map_or(0, |step| step.generation));
    }

    /// Makes an open call count from `start`, and forgets what came before.
    pub fn restart(&self, start: u64) {
        self.start.set(start);
        self.children.set(0);
        self.credited.set(0);
        self.take_absence();
    }

    /// This frame and those under it, nearest first.
    pub fn downwards(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::successors(Some(self), |frame| frame.below.get())
    }

    /// Leaves the frame as a closed one must be, and returns its work.
    #[inline(always)]
    pub fn vacate(&self) -> Option<Amounts> {
        self.mark_closed();
        self.take_work()
    }

    #[inline(always)]
    pub fn mark_closed(&self) {
        self.start.set(Self::UNTIMED);
        self.children.set(0);
    }

    #[inline(always)]
    pub fn take_work(&self) -> Option<Amounts> {
        if self.irregular.get() == 0 {
            return None;
        }
        self.irregular.set(0);
        let work = self.work();
        self.set_work(Amounts::NONE);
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

/// The top frame of a thread that has no tree. No node is ever found under it, so the fast paths
/// need no test for it.
pub static UNREGISTERED: Frame = Frame::new(&NOWHERE);
/// The top of a thread that is running the profiler's own code.
static BUSY: Frame = Frame::new(&NOWHERE);

/// All that the fast paths read from thread-local storage, so that they look it up once. It fits
/// one cache line.
#[repr(align(64))]
struct Local {
    top: LocalRef<Frame>,
    deadline: Cell<u64>,
    lull: Lull,
}
const _: () = assert!(size_of::<Local>() == 64);

thread_local! {
    // Constant and without a destructor, so that reading it is one load at any time.
    static LOCAL: Local = const { Local { top: LocalRef::new(&UNREGISTERED), deadline: Cell::new(0), lull: Lull::none() } };
}

/// The calling thread's stack. A fast path looks it up once, and passes it on.
pub struct Here(LookedUp<Local>);

#[inline(always)]
pub fn here() -> Here {
    Here(LookedUp::new(&LOCAL))
}

impl Here {
    #[inline(always)]
    pub fn top(&self) -> &'static Frame {
        self.0.get().top.get()
    }

    #[inline(always)]
    pub fn set_top(&self, frame: &'static Frame) {
        self.0.get().top.set(frame);
    }

    /// The frame below `frame`, provided that `frame` is the innermost open call.
    #[inline(always)]
    pub fn caller_of_top(&self, frame: &Frame) -> Option<&'static Frame> {
        if ptr::eq(self.top(), frame) { frame.below.get() } else { None }
    }

    /// Opens `frame` for a call of `node`. It must be the next frame above the top.
    #[inline(always)]
    pub fn push(&self, frame: &'static Frame, node: &'static PathNode) {
        frame.node.set(node);
        self.set_top(frame);
    }

    /// The value of the processor's counter from which a section's boundary must leave the fast path.
    #[inline(always)]
    pub fn deadline(&self) -> u64 {
        self.0.get().deadline.get()
    }

    #[inline(always)]
    pub fn lull(&self) -> &Lull {
        &self.0.get().lull
    }
}

#[inline(always)]
pub fn top() -> &'static Frame {
    here().top()
}

#[inline(always)]
pub fn set_top(frame: &'static Frame) {
    here().set_top(frame);
}

#[inline]
pub fn set_deadline(ticks: u64) {
    here().0.get().deadline.set(ticks);
}

/// The node for a call from the top frame and the frame to hold it, if both are at hand.
#[inline(always)]
pub fn likely_callee(identity: &Identity) -> Option<(&'static PathNode, &'static Frame)> {
    let top = top();
    Some((top.node.get().likely_child(identity)?, top.above.get()?))
}

#[inline]
pub fn is_busy() -> bool {
    *top() == BUSY
}

/// Runs the profiler's own code. Sections and allocations inside it are ignored, so a timed
/// allocator can neither recurse nor deadlock.
#[inline]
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
