//! The ring of single events. It exists only once a trace has been asked for.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering, fence};

use super::link::Link;
use super::node::PathNode;
use super::window;
use super::word::Word;

const CAPACITY: u64 = 1 << 18;

static IS_ON: AtomicBool = AtomicBool::new(false);
static RING: OnceLock<Box<[Slot]>> = OnceLock::new();
static WRITTEN: AtomicU64 = AtomicU64::new(0);

struct Slot {
    /// One more than the number of the event, or zero while it is being written.
    stamp: Word,
    node: Link<PathNode>,
    fields: [Word; 4],
}

pub struct RingEvent {
    pub node: &'static PathNode,
    /// The number of the device's timeline if the node is device work, and otherwise the thread's
    /// id.
    pub lane: u64,
    /// Both times are nanoseconds of wall time for device work, and otherwise ticks.
    pub start: u64,
    pub duration: u64,
    /// The number that links the polls of one future.
    pub task: Option<NonZeroU64>,
}

pub fn set(on: bool) {
    if on {
        let empty =
            |_| Slot { stamp: Word::new(0), node: Link::none(), fields: [0; 4].map(Word::new) };
        RING.get_or_init(|| (0..CAPACITY).map(empty).collect());
    }
    IS_ON.store(on, Ordering::Relaxed);
    // Only the slow path writes events. A new window sends every node there, to learn of the
    // change.
    window::advance();
}

pub fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

/// A number for the polls of a future, if they are being traced.
#[inline]
pub fn new_task() -> Option<NonZeroU64> {
    static TASKS: AtomicU64 = AtomicU64::new(1);
    is_on().then(|| NonZeroU64::new(TASKS.fetch_add(1, Ordering::Relaxed)))?
}

pub fn written() -> u64 {
    WRITTEN.load(Ordering::Relaxed)
}

pub fn add(event: &RingEvent) {
    let Some(ring) = RING.get() else { return };
    let number = WRITTEN.fetch_add(1, Ordering::Relaxed);
    let slot = &ring[(number % CAPACITY) as usize];
    slot.stamp.set(0);
    fence(Ordering::Release);
    slot.node.set(Some(event.node));
    let task = event.task.map_or(0, NonZeroU64::get);
    for (word, value) in slot.fields.iter().zip([event.lane, event.start, event.duration, task]) {
        word.set(value);
    }
    fence(Ordering::Release);
    slot.stamp.set(number + 1);
}

/// Those of the numbered events that the ring still holds.
pub fn events(numbers: Range<u64>) -> impl Iterator<Item = RingEvent> {
    (numbers.start.max(numbers.end.saturating_sub(CAPACITY))..numbers.end).filter_map(|number| {
        let slot = &RING.get()?[(number % CAPACITY) as usize];
        let stamp = slot.stamp.get();
        fence(Ordering::Acquire);
        let node = slot.node.get()?;
        let [lane, start, duration, task] = slot.fields.each_ref().map(Word::get);
        fence(Ordering::Acquire);
        let is_whole = stamp == number + 1 && slot.stamp.get() == stamp;
        is_whole.then_some(RingEvent { node, lane, start, duration, task: NonZeroU64::new(task) })
    })
}
