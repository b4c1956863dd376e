//! A step that has not ended, and what any thread has done for it so far.
//!
//! Contexts are `Copy` and can outlive a step. So a step lives in a slot that is never freed, and
//! a reference to it counts only while the slot's generation is the same.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use phasetime_report::order::sort_by_key;

use super::label::Label;
use super::link::Link;
use super::node::PathNode;
use super::recent::Gain;
use super::stack::Frame;
use super::stints::StintsCell;
use super::window;
use super::word::Word;

/// How many forks lie between this process and the one that was started.
static FORKS: AtomicU64 = AtomicU64::new(0);

pub fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// Holds one step after another. Apart from `record`, it is written only by whoever holds the
/// step's guard or future.
#[repr(align(64))]
pub struct StepSlot {
    generation: Word,
    /// The step's frame, and the attachment that it needed, while it is on a stack.
    pub frame: Link<Frame>,
    pub attached: Link<Frame>,
    /// The node under which it began, and the count of resets then.
    pub caller: Link<PathNode>,
    pub began_after: Word,
    pub origin: Origin,
    pub so_far: StintsCell,
    /// Hands the calling thread's gains to the step. A call's end reaches that code only through
    /// here, so a program without steps is linked without it.
    pub hand_in: fn(StepRef),
    record: Mutex<StepRecord>,
    forks: u64,
}

/// Where a step's guard was made.
#[derive(Default)]
pub struct Origin {
    /// The thread's id, or zero for a step that is a future.
    pub thread: Word,
    /// The address of the call's location in the source, and how far the machine's stack had grown.
    pub location: Word,
    pub stack_address: Word,
    /// What is known of the code inside the step, as one of the constants below. It helps to tell
    /// whether a later step overlaps this one or is inside it.
    pub sign: Word,
    /// The step that it took off the stack when it began.
    pub displaced: Link<StepSlot>,
    /// The thread's id while another step has taken this one's place there, and otherwise zero.
    pub displaced_on: Word,
}

impl Origin {
    pub const NO_SIGN: u64 = 0;
    /// A timed future in the step is between polls.
    pub const AWAITS: u64 = 1;
    /// A timed future in the step was between polls, and has been polled again.
    pub const HAS_AWAITED: u64 = 2;
    /// Another step's guard has been made inside this step.
    pub const HAS_STEPS_INSIDE: u64 = 3;
}

#[derive(Default)]
pub struct StepRecord {
    /// The generation of the step that it describes. Most steps end without using their record, so
    /// it is emptied only when a later step needs it.
    generation: u64,
    pub gains: Gains,
    pub label: Label,
    /// A thread that finds this record locked gets a parcel, and adds its gains to that from then
    /// on.
    parcels: Vec<Parcel>,
}

impl StepRecord {
    #[inline(always)]
    fn make_current(&mut self, generation: u64) {
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.gains.clear();
            self.label.clear();
            self.parcels.clear();
        }
    }
}

/// The gains of one thread for one step, behind a lock that other workers do not take.
pub type Parcel = Arc<Mutex<Gains>>;

#[derive(Clone, Copy)]
pub struct StepRef {
    pub slot: &'static StepSlot,
    pub generation: u64,
}

impl PartialEq for StepRef {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.slot, other.slot) && self.generation == other.generation
    }
}

impl StepSlot {
    /// Slots are not charged to the bound on memory. They are never freed, so one spike of
    /// concurrent steps would take the room from paths for good.
    pub fn new(hand_in: fn(StepRef)) -> &'static Self {
        Box::leak(Box::new(Self {
            generation: Word::new(0),
            frame: Link::none(),
            attached: Link::none(),
            caller: Link::none(),
            began_after: Word::new(0),
            origin: Origin::default(),
            so_far: StintsCell::default(),
            hand_in,
            record: Mutex::default(),
            forks: FORKS.load(Relaxed),
        }))
    }

    /// The step that it holds, or will hold next.
    pub fn step(&'static self) -> StepRef {
        StepRef { slot: self, generation: self.generation.get() }
    }

    /// Whether it came from the parent of a fork, whose other threads may have left it locked.
    pub fn is_inherited(&self) -> bool {
        self.forks != FORKS.load(Relaxed)
    }

    #[inline(always)]
    fn hold<'a, T>(&self, mutex: &'a Mutex<T>) -> Option<MutexGuard<'a, T>> {
        match self.is_inherited() {
            true => mutex.try_lock().ok(),
            false => Some(mutex.lock().unwrap_or_else(PoisonError::into_inner)),
        }
    }
}

impl StepRef {
    #[inline]
    pub fn is_open(self) -> bool {
        self.slot.generation.get() == self.generation
    }

    /// `None` once the step has ended.
    pub fn record(self) -> Option<MutexGuard<'static, StepRecord>> {
        self.own(self.is_open().then(|| self.slot.hold(&self.slot.record))??)
    }

    /// The slot's record, unless the step has ended and a later one may be using it.
    #[inline(always)]
    fn own(self, mut record: MutexGuard<'_, StepRecord>) -> Option<MutexGuard<'_, StepRecord>> {
        self.is_open().then(|| {
            record.make_current(self.generation);
            record
        })
    }

    /// Calls `add` with the gains to add to, or with `None` if the step has ended. The thread keeps
    /// `parcel` between calls, so that the workers of one step do not queue for its record.
    #[inline(always)]
    pub fn add(self, parcel: &mut Option<(Self, Parcel)>, add: impl FnOnce(Option<&mut Gains>)) {
        let (mut record, mut own) = (None, None);
        if parcel.as_ref().is_none_or(|(step, _)| *step != self) {
            record = self.slot.record.try_lock().ok().and_then(|record| self.own(record));
            *parcel = record.is_none().then(|| self.new_parcel()).flatten().map(|it| (self, it));
        }
        if let Some((_, gains)) = parcel {
            own = self.slot.hold(gains);
        }
        let gains = record.as_mut().map(|record| &mut record.gains).or(own.as_deref_mut());
        add(gains.filter(|_| self.is_open()).map(Gains::since_reset));
    }

    #[cold]
    fn new_parcel(self) -> Option<Parcel> {
        let (mut record, parcel) = (self.record()?, Parcel::default());
        self.collect(&mut record);
        record.parcels.retain(|parcel| Arc::strong_count(parcel) > 1 || !self.is_empty(parcel));
        record.parcels.push(parcel.clone());
        Some(parcel)
    }

    fn is_empty(self, parcel: &Parcel) -> bool {
        self.slot.hold(parcel).is_none_or(|gains| gains.items.is_empty())
    }

    /// Empties the parcels into the record.
    #[inline(never)]
    fn collect(self, StepRecord { gains, parcels, .. }: &mut StepRecord) {
        let gains = gains.since_reset();
        for mut parcel in parcels.iter().filter_map(|parcel| self.slot.hold(parcel)) {
            parcel.since_reset().items.drain(..).for_each(|(node, gain)| gains.add(node, gain));
        }
    }

    /// Ends the step, and leaves its slot ready for another.
    #[inline(always)]
    pub fn close(self) {
        self.slot.generation.add(1);
    }

    /// Like `close`, and lends out all that was done for the step.
    #[inline(always)]
    pub fn close_and_read<R>(self, read: impl FnOnce(&mut StepRecord) -> R) -> R {
        self.close();
        let (mut held, mut lost) = (self.slot.hold(&self.slot.record), None);
        let record = held.as_deref_mut().unwrap_or_else(|| lost.get_or_insert_default());
        record.make_current(self.generation);
        self.collect(record);
        read(record)
    }
}

/// Nodes of any thread, with what they gained. A node can be in it more than once.
#[derive(Default)]
pub struct Gains {
    items: Vec<(&'static PathNode, Gain)>,
    /// The length after repeats were last joined.
    distinct: usize,
    resets: u64,
}

impl Gains {
    pub fn items(&self) -> &[(&'static PathNode, Gain)] {
        &self.items
    }

    fn clear(&mut self) {
        self.items.clear();
        self.distinct = 0;
    }

    /// Forgets what came before the latest reset.
    #[inline]
    fn since_reset(&mut self) -> &mut Self {
        let resets = window::resets();
        if std::mem::replace(&mut self.resets, resets) != resets {
            self.clear();
        }
        self
    }

    #[inline(always)]
    pub fn add(&mut self, node: &'static PathNode, gain: Gain) {
        if self.items.len() == self.items.capacity() {
            self.make_room();
        }
        self.items.push((node, gain));
    }

    /// Joins the entries of each node, so that a step's memory follows its paths and not its polls.
    #[cold]
    fn make_room(&mut self) {
        if self.items.len() >= 32.max(2 * self.distinct) {
            sort_by_key(&mut self.items, |(node, _)| node.place.serial);
            self.items.dedup_by(|(node, gain), (earlier, sum)| {
                (node == earlier).then(|| sum.add(gain)).is_some()
            });
            self.distinct = self.items.len();
        }
        self.items.reserve(self.items.len() + 1);
    }
}
