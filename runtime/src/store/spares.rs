//! The nodes that a reset has left unused, set aside until their places need new keys.
//!
//! Nodes are never freed or moved, since any thread may hold a reference to one. So a spare stays
//! under its parent, and serves again for the same section there, with any key of the same shape.

use phasetime_report::model::Nesting;
use phasetime_report::order::{OrderedMap, filled};

use super::identity::Identity;
use super::node::PathNode;
use super::stack::Frame;

#[derive(Default)]
pub struct Spares {
    /// The spares, by their parent's number and by all of their identity but the key's value.
    places: OrderedMap<(u32, u64, Nesting), Vec<&'static PathNode>>,
    /// The number of the reset that left them unused.
    pub resets: u64,
}

fn place(parent: &PathNode, identity: &Identity, nesting: Nesting) -> (u32, u64, Nesting) {
    (parent.place.serial.1, identity.tag(), nesting)
}

impl Spares {
    /// Takes the unused nodes out of the tables of their parents, and charges for the others.
    #[cold]
    pub fn set_aside(root: &'static PathNode, top: &'static Frame, resets: u64) -> Self {
        let nodes: Vec<_> = root.onwards().collect();
        let mut is_needed = filled(false, nodes.len());
        let open = top.downwards().map(|frame| frame.node.get());
        for used in open.chain(nodes.iter().copied().filter(|node| node.is_in_use())) {
            let mut lineage = used.lineage().map(|node| node.place.serial.1 as usize);
            while lineage.next().is_some_and(|at| !std::mem::replace(&mut is_needed[at], true)) {}
        }
        nodes.iter().for_each(|node| node.disown_children());
        let mut spares = Self { resets, ..Self::default() };
        // The nodes are visited newest first, so they are reused oldest first. A program that
        // repeats itself then gives each key the node that it had before.
        for (&node, is_needed) in nodes.iter().zip(is_needed).rev() {
            let Some(parent) = node.place.parent else { continue };
            if is_needed {
                parent.adopt(node);
                node.charge_for_showing();
            } else {
                spares
                    .places
                    .at(place(parent, &node.identity.get(), node.place.nesting))
                    .push(node);
            }
        }
        spares
    }

    pub fn has(&self, parent: &PathNode, identity: &Identity, nesting: Nesting) -> bool {
        self.places.get(&place(parent, identity, nesting)).is_some_and(|nodes| !nodes.is_empty())
    }

    /// A spare for this place, with the new key.
    pub fn take(
        &mut self,
        parent: &PathNode,
        identity: &Identity,
        nesting: Nesting,
    ) -> Option<&'static PathNode> {
        let at = self.places.find(&place(parent, identity, nesting))?;
        let node = self.places.value_mut(at).pop()?;
        node.replace_key(&identity.key, self.resets);
        node.discarded.set(PathNode::NOTHING_DISCARDED);
        node.charge.restart(&node.tally);
        node.close_fast_path();
        Some(node)
    }
}
