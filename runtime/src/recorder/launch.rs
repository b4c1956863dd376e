//! Files device work under the section and the step that are open.

use std::sync::atomic::Ordering::Relaxed;

use phasetime_report::Declaration;

use super::thread::SlowPath;
use crate::collector::devices::LaunchOrigin;
use crate::input::Amounts;
use crate::input::key::IntoKey;
use crate::store::identity::{Identity, Named, NodeKind};
use crate::store::node::PathNode;
use crate::store::storage::ThreadId;
use crate::store::tree::NodeRef;
use crate::store::{trace, window};
use crate::{clock, session};

#[inline(never)]
pub fn new<K: IntoKey>(named: Named, key: K, work: Amounts) -> Option<LaunchOrigin> {
    here(&Identity { key: key.raw(), named, kind: NodeKind::Device }, work)
}

/// The same section, key and work, launched under what is open now.
#[inline]
pub fn again(origin: &LaunchOrigin) -> Option<LaunchOrigin> {
    let identity = &origin.node.identity.as_of(origin.resets);
    let is_recorded = identity.named.declaration.state.load(Relaxed) != 0;
    is_recorded.then(|| here(identity, origin.work))?
}

/// Notes where a launch is made, before its section is known. The node is the caller's until
/// `from_site` replaces it.
#[inline]
pub fn site() -> Option<LaunchOrigin> {
    let slow = SlowPath::begin();
    launched_now(slow.with_storage(|_, top| top.node.get())?, Amounts::NONE)
}

/// A launch of `section` from a site. Only a tree's own thread may add to it, so the node is made in
/// the calling thread's tree, at the same path.
#[inline]
pub fn from_site(
    site: &LaunchOrigin,
    section: &'static Declaration,
    work: Amounts,
) -> Option<LaunchOrigin> {
    let id = match section.state.load(Relaxed) {
        0 | Declaration::UNSEEN => id_unless_filtered(section)?,
        id => id,
    };
    let named = Named { declaration: section, id };
    let node = SlowPath::begin().with_storage(|storage, _| {
        let caller = storage.tree.mirror(NodeRef { node: site.node, resets: site.resets });
        storage.tree.child(caller, &Identity { key: ().raw(), named, kind: NodeKind::Device })
    })?;
    keep_in_use(node);
    Some(LaunchOrigin { node, work, ..*site })
}

/// The section's id, even while recording is paused. The work was launched before the pause, so
/// only the filter may leave it out.
#[inline]
fn id_unless_filtered(section: &'static Declaration) -> Option<u32> {
    session::meet(section, false);
    session::with(|session| {
        let is_admitted = session.settings.filter().is_none_or(|filter| filter.admits(section));
        is_admitted.then(|| Named::id_of(session.collector.catalogue.number(section, false)))
    })
}

#[inline]
fn here(identity: &Identity, work: Amounts) -> Option<LaunchOrigin> {
    let slow = SlowPath::begin();
    let node = slow.callee(identity)?;
    keep_in_use(node);
    launched_now(node, work)
}

/// A launch does not write to its node, so nothing else shows that the node is in use.
#[inline]
fn keep_in_use(node: &PathNode) {
    node.discarded.set(PathNode::NOTHING_DISCARDED);
}

#[inline]
fn launched_now(node: &'static PathNode, work: Amounts) -> Option<LaunchOrigin> {
    let ticks = if trace::is_on() { clock::now() } else { 0 };
    let (thread, tree) = (ThreadId::current()?, node.place.serial.0);
    let (resets, step) = (window::resets(), session::steps_ended());
    Some(LaunchOrigin { node, thread, tree, work, resets, step, ticks })
}
