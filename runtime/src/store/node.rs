//! A node of one thread's call tree, and the table that finds its children.

use std::ptr;

use phasetime_report::model::{Nesting, Quantity};

use super::hints::prefetch;
use super::histogram_charge::HistogramCharge;
use super::identity::{Identity, Named, NodeKind};
use super::link::{Link, Ref, SLOTS_PER_LINE, SlotLine, SlotTable, leak};
use super::node_identity::NodeIdentity;
use super::pending::TicketBook;
use super::recent::Recent;
use super::room;
use super::sampler::Sampler;
use super::tally::{Bookkeeping, Tally};
use super::window;
use super::word::Word;
use crate::input::Amounts;
use crate::input::key::RawKey;

/// One path in one thread's call tree.
///
/// The order of the fields matters. All that a call touches is in the first cache line, apart
/// from its histogram and a key of more than one word.
#[repr(C, align(64))]
pub struct PathNode {
    tag: u64,
    /// A copy of the key, if that is one word.
    key_word: Word,
    /// The window in which calls may end on the fast path. Any other value sends the next one to
    /// the slow path, which is how a writer learns of `take` and `reset`.
    pub fast_window: Word,
    pub tally: Tally,
    pub identity: NodeIdentity,
    children: SlotTable<PathNode>,
    pub sampler: Sampler,
    pub place: TreePlace,
    child_count: Word,
    /// The calls that have begun, counted only where the section may be throttled.
    pub begun: Word,
    pub recent: Recent,
    pub tickets: Link<TicketBook>,
    /// The tally's fingerprint at the latest reset that gave room back, which the reader stores. If
    /// the tally still matches it, the node has not been used since.
    pub discarded: Word,
    /// In a node for other keys, the value of `room::admission_epoch` when a key was last refused.
    /// While that is unchanged, further new keys come here without asking for room.
    pub refused_on: Word,
    pub charge: HistogramCharge,
    /// The node made after this one in the same tree.
    pub next: Link<PathNode>,
}

/// A tree's number, and a node's within that tree in order of creation.
pub type Serial = (u32, u32);

/// Where a node sits. It never changes, so any thread may follow it.
#[derive(Clone, Copy)]
pub struct TreePlace {
    pub parent: Option<&'static PathNode>,
    /// Whether a step marker is at or above it.
    pub in_step: bool,
    /// Whether it is in a step, and the nearest marker at or above it is an attachment.
    pub attached_to_step: bool,
    /// Whether an overflow row is at or above it.
    pub overflowed: bool,
    pub nesting: Nesting,
    /// The number of sections from the root down to it.
    pub depth: u16,
    pub serial: Serial,
}

impl TreePlace {
    pub const TOP: Self = Self {
        parent: None,
        in_step: false,
        attached_to_step: false,
        overflowed: false,
        nesting: Nesting::Outermost,
        depth: 0,
        serial: (u32::MAX, 0),
    };
}

pub static NOWHERE: PathNode =
    PathNode::new(Identity::structural(NodeKind::Nowhere), TreePlace::TOP);
/// Fills the slot of a child that gets no more calls. A search goes on past it.
static RETIRED: PathNode = PathNode::new(Identity::structural(NodeKind::Nowhere), TreePlace::TOP);
static NO_CHILDREN: [SlotLine<PathNode>; 1] = [empty_line()];

const fn empty_line() -> SlotLine<PathNode> {
    SlotLine([const { Ref::new(&NOWHERE) }; SLOTS_PER_LINE])
}

impl PartialEq for PathNode {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl Eq for PathNode {}

impl PathNode {
    pub const NOTHING_DISCARDED: u64 = u64::MAX;

    pub const fn new(identity: Identity, place: TreePlace) -> Self {
        Self {
            tag: identity.tag(),
            key_word: Word::new(identity.key.integers[0] as u64),
            children: SlotTable::new(&NO_CHILDREN),
            fast_window: Word::new(0),
            tally: Tally::new(),
            sampler: Sampler::new(),
            identity: NodeIdentity::new(identity),
            place,
            child_count: Word::new(0),
            begun: Word::new(0),
            recent: Recent::new(),
            tickets: Link::none(),
            discarded: Word::new(Self::NOTHING_DISCARDED),
            refused_on: Word::new(0),
            charge: HistogramCharge::new(),
            next: Link::none(),
        }
    }

    #[inline(always)]
    pub fn kind(&self) -> NodeKind {
        self.identity.kind
    }

    #[inline(always)]
    pub fn add_work(&self, work: Amounts) {
        // Where the caller is known to give no such amount, the compiler removes its test.
        if work.flops != 0 {
            self.tally.add(Quantity::Flops, work.flops);
        }
        if work.bytes != 0 {
            self.tally.add(Quantity::Bytes, work.bytes);
        }
        if work.items != 0 {
            self.tally.add(Quantity::Items, work.items);
        }
    }

    /// The number of the tree on which the recorder measures itself. No reader knows of it.
    pub const SCRATCH_TREE: u32 = u32::MAX - 1;

    pub fn is_scratch(&self) -> bool {
        self.place.serial.0 == Self::SCRATCH_TREE
    }

    pub fn is_overflow_row(&self) -> bool {
        self.identity.shape & RawKey::OVERFLOW != 0
    }

    #[inline(always)]
    pub fn is(&self, identity: &Identity) -> bool {
        let key = &identity.key;
        self.tag == identity.tag()
            && if key.is_one_word() {
                self.key_word.get() == key.integers[0] as u64
            } else {
                self.identity.holds(key)
            }
    }

    /// Gives an unused node another key, with which its tag is the same.
    pub fn replace_key(&self, key: &RawKey, resets: u64) {
        self.key_word.set(key.integers[0] as u64);
        self.identity.replace_key(key, resets);
    }

    /// Whether it holds figures that no reset has discarded, or a future between polls.
    pub fn is_in_use(&self) -> bool {
        self.discarded.get() != self.tally.fingerprint()
            || self.tickets.get().is_some_and(|book| book.outstanding(0).is_some())
    }

    /// Charges for what a reader and its report will need of this node.
    pub fn charge_for_showing(&self) {
        let key = self.identity.get().key;
        room::show_path(key.text.len() + key.name.len(), self.charge.shown_buckets());
    }

    /// Charges for the histogram's growth, each time that the calls have doubled. Only the node's
    /// writer may call this.
    #[inline(always)]
    pub fn charge_for_growth(&'static self) {
        if self.charge.is_due(&self.tally) {
            self.recount_buckets();
        }
    }

    #[inline(never)]
    fn recount_buckets(&'static self) {
        if self.charge.renew(&self.tally) {
            return;
        }
        // There is no room for the histogram to grow. So the nearest key above it whose section has
        // many is retired: its further calls go to "other keys", and the histograms under it stop
        // growing.
        let is_one_of_many = |node: &&Self| {
            node.identity.has_own_key() && room::has_many_keys(node.identity.named.id)
        };
        let keyed = self.lineage().find(is_one_of_many);
        if let Some((keyed, parent)) = keyed.and_then(|keyed| Some((keyed, keyed.place.parent?))) {
            let slot = parent.slot_for(&keyed.identity.get());
            if slot.get() == keyed {
                slot.set(&RETIRED);
            }
        }
    }

    #[inline(always)]
    pub fn has_open_fast_path(&self) -> bool {
        self.fast_window.get() == window::current()
    }

    /// Sends the next end of a call to the slow path.
    pub fn close_fast_path(&self) {
        self.fast_window.set(0);
        self.sampler.end_gap(self.tally.kept(Bookkeeping::Untimed).get());
    }

    /// Forgets all figures. No reader may exist meanwhile, so it is used only just after a fork.
    pub fn clear(&self) {
        self.tally.clear();
        self.tickets.set(None);
        self.sampler.end_gap(0);
        self.recent.clear();
        self.charge.restart(&self.tally);
        self.discarded.set(Self::NOTHING_DISCARDED);
    }

    /// This node and those above it, nearest first.
    pub fn lineage(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::successors(Some(self), |node| node.place.parent)
    }

    /// The section that this node's time is taken from, on the same thread.
    pub fn caller(&'static self) -> Option<&'static Self> {
        let caller = self.lineage().skip(1).find(|above| above.kind() != NodeKind::Step);
        caller.filter(|caller| caller.kind().is_guarded())
    }

    /// The nearest marker at or above this node.
    pub fn marker(&'static self) -> Option<&'static Self> {
        self.lineage().find(|above| above.kind().is_marker())
    }

    /// This node and those made after it in the same tree.
    pub fn onwards(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::successors(Some(self), |node| node.next.get())
    }

    /// The child, if it is in the first slot that it could be in. It nearly always is.
    #[inline(always)]
    pub fn likely_child(&self, identity: &Identity) -> Option<&'static Self> {
        let (child, is_among_thousands) = self.children.first_for(identity.hash());
        // The histograms of thousands of keys outgrow the cache, and the call's end would wait for one.
        if identity.key.shape != 0 && is_among_thousands {
            prefetch(child.tally.late_bucket());
        }
        if child.is(identity) { Some(child) } else { None }
    }

    /// Like `likely_child`, for a call without a key. It saves a debug build from hashing and
    /// comparing an empty key.
    #[inline(always)]
    pub fn likely_unkeyed_child(&self, named: Named, kind: NodeKind) -> Option<&'static Self> {
        let (child, _) = self.children.first_for(named.hash(kind));
        if child.tag == named.tag(kind) { Some(child) } else { None }
    }

    #[inline(always)]
    pub fn child(&self, identity: &Identity) -> Option<&'static Self> {
        let child = self.slot_for(identity).get();
        (*child != NOWHERE).then_some(child)
    }

    /// The child itself. Or else that for the section's other keys, if a key was refused and nothing
    /// has changed since that could admit a new one.
    #[inline(always)]
    pub fn known_child(&self, identity: &Identity) -> Option<&'static Self> {
        let child = self.child(identity);
        if child.is_some() || identity.key.shape == 0 {
            return child;
        }
        let other = self.child(&identity.with_other_keys())?;
        (other.refused_on.get() == room::admission_epoch()).then_some(other)
    }

    /// The slot that holds this child, or else the empty one where it belongs.
    #[inline(always)]
    fn slot_for(&self, identity: &Identity) -> &'static Ref<Self> {
        let (slots, mut at) = self.children.locate(identity.hash());
        loop {
            let slot = &slots[at & (slots.len() - 1)];
            let child = slot.get();
            if ptr::eq(child, &NOWHERE) || child.is(identity) {
                return slot;
            }
            at += 1;
        }
    }

    /// Adds a child to this node's table, and grows the table if it must.
    pub fn adopt(&self, child: &'static Self) {
        self.child_count.add(1);
        let count = self.child_count.get() as usize;
        if self.own_slots().is_empty() {
            self.rehash(&[], 1);
        }
        let identity = &child.identity.get();
        loop {
            let (slots, home) = self.children.locate(identity.hash());
            // A collision would keep one of two children off the fast path, so the table then grows
            // further than it otherwise would.
            let wanted =
                if *slots[home].get() == NOWHERE { 2 * count } else { (4 * count).max(128) };
            if slots.len() >= wanted {
                return self.insert(child, identity);
            }
            self.rehash(slots, slots.len() / SLOTS_PER_LINE * 2);
        }
    }

    /// A child without a key takes its first slot from one with a key, which is one of many and has a
    /// quicker way to search further.
    fn insert(&self, child: &'static Self, identity: &Identity) {
        let (slots, home) = self.children.locate(identity.hash());
        let (free, occupant) = (self.slot_for(identity), slots[home].get());
        if identity.key.shape == 0 && occupant.identity.has_own_key() {
            free.set(occupant);
            slots[home].set(child);
        } else {
            free.set(child);
        }
    }

    pub fn disown_children(&self) {
        self.child_count.set(0);
        self.own_slots().iter().for_each(|slot| slot.set(&NOWHERE));
    }

    /// The slots of this node's own table. There are none while it uses the shared `NO_CHILDREN`.
    fn own_slots(&self) -> &'static [Ref<Self>] {
        let slots = self.children.locate(0).0;
        if ptr::addr_eq(slots, &NO_CHILDREN) { &[] } else { slots }
    }

    /// Moves the children to a new table of this many cache lines. The old one is not freed, but
    /// each table is twice the size of the last, so the old ones together are smaller than the one
    /// in use.
    fn rehash(&self, old: &[Ref<Self>], lines: usize) {
        self.children.set(match lines {
            // Most tables are this small. This one comes from the same chunk as the nodes, so a
            // cold call touches no further page for it.
            1 => std::slice::from_ref(leak(empty_line())),
            _ => {
                room::keep(lines * size_of::<SlotLine<Self>>());
                Vec::leak((0..lines).map(|_| empty_line()).collect())
            }
        });
        for child in old.iter().map(Ref::get).filter(|child| child.kind() != NodeKind::Nowhere) {
            self.insert(child, &child.identity.get());
        }
    }
}
