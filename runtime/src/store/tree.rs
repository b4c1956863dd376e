//! Grows one thread's call tree, as far as the process has room.
//!
//! Whether a call is recursive is decided once, when its node is made. The first recursive call
//! gets a node under its caller. Deeper ones become siblings of that node, and are entered in their
//! callers' tables too. Recursion of any depth thus needs few nodes, and costs the fast path
//! nothing.

use phasetime_report::model::{MAX_DEPTH, Nesting};
use phasetime_report::order::OrderedMap;

use super::identity::{Identity, NodeKind};
use super::link::leak;
use super::node::{PathNode, TreePlace};
use super::room;
use super::spares::Spares;
use super::stack::Frame;
use super::topics;
use super::window;
use crate::input::key::RawKey;

const MIRROR_SLOTS: usize = 128;

/// A reference to a node of any thread's tree. It holds the count of resets when the node was known
/// to be in use, since a later reset may give the node another key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NodeRef {
    pub node: &'static PathNode,
    pub resets: u64,
}

impl NodeRef {
    #[inline(always)]
    pub fn in_use(node: &'static PathNode) -> Self {
        Self { node, resets: window::resets() }
    }
}

pub struct CallTree {
    pub root: &'static PathNode,
    newest: &'static PathNode,
    /// A cache of recent results of `mirror`.
    mirrors: [Option<(NodeRef, &'static PathNode)>; MIRROR_SLOTS],
    spares: Spares,
    /// For each section, the frame of its latest outermost call in an overflow row. While that is
    /// open, further calls of the section are recursive.
    outermost_overflows: OrderedMap<u32, Option<&'static Frame>>,
}

impl CallTree {
    pub fn new(number: u32) -> Self {
        let place = TreePlace { serial: (number, 0), ..TreePlace::TOP };
        let root = leak(PathNode::new(Identity::structural(NodeKind::Root), place));
        Self {
            root,
            newest: root,
            mirrors: [None; MIRROR_SLOTS],
            spares: Spares::default(),
            outermost_overflows: OrderedMap::default(),
        }
    }

    /// Sets aside the unused nodes, if a reset has given room back. Every node that this thread is
    /// about to record into must be on its stack.
    #[inline(always)]
    pub fn follow_room(&mut self, top: &'static Frame) {
        let resets = room::given_back_at();
        if self.spares.resets != resets {
            self.spares = Spares::set_aside(self.root, top, resets);
            self.mirrors = [None; MIRROR_SLOTS];
        }
    }

    /// The node for a call made from the frame `caller`.
    pub fn callee(&mut self, caller: &'static Frame, identity: &Identity) -> &'static PathNode {
        let parent = caller.node.get();
        if parent.kind() == NodeKind::Sampled && identity.kind.is_guarded() {
            parent.sampler.time_every_call();
        }
        let node = self.child(parent, identity);
        if node.is_overflow_row() && identity.kind.is_guarded() {
            return self.overflow_by_nesting(caller, node);
        }
        node
    }

    /// Finds or makes this tree's node for the same path as `target`, which may be in another
    /// thread's tree.
    pub fn mirror(&mut self, target: NodeRef) -> &'static PathNode {
        // The parent is cached too, since all keys of a section share it. Caching every ancestor
        // would crowd out other paths.
        self.mirror_and_keep(target, 2)
    }

    /// Like `mirror`, and caches the results for this many `levels`, from `target` upwards.
    fn mirror_and_keep(&mut self, target: NodeRef, levels: u32) -> &'static PathNode {
        let node = target.node;
        let Some(parent) = node.place.parent else { return self.root };
        let (tree, index) = node.place.serial;
        let slot = tree.wrapping_mul(23).wrapping_add(index) as usize % MIRROR_SLOTS;
        if let Some((_, mirror)) = self.mirrors[slot].filter(|(known, _)| *known == target) {
            return mirror;
        }
        let parent =
            self.mirror_and_keep(NodeRef { node: parent, ..target }, levels.saturating_sub(1));
        let mirror = match node.kind() {
            NodeKind::Attached => parent,
            _ => self.child(parent, &node.identity.as_of(target.resets)),
        };
        if levels > 0 {
            self.mirrors[slot] = Some((target, mirror));
        }
        mirror
    }

    pub fn owns(&self, node: &PathNode) -> bool {
        node.place.serial.0 == self.root.place.serial.0
    }

    /// The node with the same path as `node`, but not under the nearest step marker above it.
    pub fn outside_step(&mut self, node: &'static PathNode) -> &'static PathNode {
        match node.place.parent {
            None => node,
            Some(parent) if node.kind() == NodeKind::Step => parent,
            Some(_) if node.is_overflow_row() => {
                self.overflow(false, &node.identity.get(), node.place.nesting)
            }
            Some(parent) => {
                let parent = self.outside_step(parent);
                self.child(parent, &node.identity.get())
            }
        }
    }

    pub fn child(&mut self, parent: &'static PathNode, identity: &Identity) -> &'static PathNode {
        if let Some(child) = parent.child(identity) {
            return child;
        }
        if let Some(code) = identity.key.code {
            topics::KEYS.get_or_set(|| code);
        }
        if identity.kind.is_marker() {
            return self.create(parent, identity, Nesting::Outermost);
        }
        let nesting = nesting_under(parent, identity);
        if let (Nesting::InSameKey, Nesting::InSameKey, Some(anchor)) =
            (nesting, parent.place.nesting, parent.place.parent)
        {
            let sibling = self.child(anchor, identity);
            if sibling.is(identity) {
                parent.adopt(sibling);
            }
            return sibling;
        }
        let shape = identity.key.shape;
        let overflows = parent.place.overflowed || shape & RawKey::OVERFLOW != 0;
        let has_room = || room::admits_key(identity, self.spares.has(parent, identity, nesting));
        if !overflows && shape & !RawKey::OTHER != 0 && !has_room() {
            let other = self.child(parent, &identity.with_other_keys());
            other.refused_on.set(room::admission_epoch());
            return other;
        }
        if overflows || !room::admits_path() || usize::from(parent.place.depth) >= MAX_DEPTH {
            return self.overflow(parent.place.in_step, identity, Nesting::Outermost);
        }
        self.create(parent, identity, nesting)
    }

    /// The overflow row, which takes the calls that get no path of their own. A counter needs none,
    /// and goes to its ordinary node outside every section.
    fn overflow(
        &mut self,
        in_step: bool,
        identity: &Identity,
        nesting: Nesting,
    ) -> &'static PathNode {
        let parent = match in_step {
            true => self.child(self.root, &Identity::structural(NodeKind::Step)),
            false => self.root,
        };
        let shape = match (identity.kind, nesting) {
            (NodeKind::Counter, _) => 0,
            (_, Nesting::Outermost) => RawKey::OVERFLOW,
            _ => RawKey::OVERFLOW | RawKey::NESTED,
        };
        let identity = Identity { key: RawKey::bare(shape), ..*identity };
        parent.child(&identity).unwrap_or_else(|| self.create(parent, &identity, nesting))
    }

    /// Picks the section's overflow row for outermost calls or the one for nested calls. An overflow
    /// row has no path that could show recursion, so this looks at the stack.
    fn overflow_by_nesting(
        &mut self,
        caller: &'static Frame,
        row: &'static PathNode,
    ) -> &'static PathNode {
        let Some(frame) = caller.above.get() else { return row };
        let below_step = caller.below.get().filter(|_| caller.node.get().kind() == NodeKind::Step);
        let caller = below_step.unwrap_or(caller);
        let last_on_path = match caller.node.get() {
            node if node.is_overflow_row() => caller.last_on_path.get(),
            node => node,
        };
        frame.last_on_path.set(last_on_path);
        let id = row.identity.named.id;
        let outermost = self.outermost_overflows.at(id);
        let is_open = |outer: &'static Frame| {
            let node = outer.node.get();
            outer != frame
                && outer.is_open()
                && node.is_overflow_row()
                && node.identity.named.id == id
        };
        if outermost.is_some_and(is_open) || open_calls_of(id, last_on_path).next().is_some() {
            return self.overflow(row.place.in_step, &row.identity.get(), Nesting::InSameKey);
        }
        *outermost = Some(frame);
        row
    }

    fn create(
        &mut self,
        parent: &'static PathNode,
        identity: &Identity,
        nesting: Nesting,
    ) -> &'static PathNode {
        let spare = self.spares.take(parent, identity, nesting);
        let node = spare.unwrap_or_else(|| self.new_node(parent, identity, nesting));
        node.charge_for_showing();
        parent.adopt(node);
        node
    }

    fn new_node(
        &mut self,
        parent: &'static PathNode,
        identity: &Identity,
        nesting: Nesting,
    ) -> &'static PathNode {
        let (tree, newest) = self.newest.place.serial;
        let place = TreePlace {
            parent: Some(parent),
            in_step: parent.place.in_step || identity.kind == NodeKind::Step,
            attached_to_step: match identity.kind {
                NodeKind::Attached => parent.place.in_step,
                NodeKind::Step => false,
                _ => parent.place.attached_to_step,
            },
            overflowed: parent.place.overflowed || identity.key.shape & RawKey::OVERFLOW != 0,
            nesting,
            depth: parent.place.depth + u16::from(!identity.kind.is_marker()),
            serial: (tree, newest + 1),
        };
        let node = leak(PathNode::new(*identity, place));
        if place.overflowed {
            node.sampler.time_every_call();
        }
        if place.in_step {
            node.recent.prepare(self.root);
        }
        room::add_node();
        self.newest.next.set(Some(node));
        self.newest = node;
        node
    }
}

fn nesting_under(parent: &'static PathNode, identity: &Identity) -> Nesting {
    if !identity.kind.is_guarded() {
        return Nesting::Outermost;
    }
    let same_section = open_calls_of(identity.named.id, parent);
    let nestings = same_section.map(|node| match node.identity.get().key.is_equal(&identity.key) {
        true => Nesting::InSameKey,
        false => Nesting::InSameSection,
    });
    nestings.max().unwrap_or_default()
}

/// The nodes of the section `id` at or above `node` that are on the same thread, nearest first.
fn open_calls_of(id: u32, node: &'static PathNode) -> impl Iterator<Item = &'static PathNode> {
    let open = node.lineage().take_while(|node| node.kind() != NodeKind::Attached);
    open.filter(move |node| node.identity.named.id == id)
}
