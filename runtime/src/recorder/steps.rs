//! A step on its own thread, and what happened within it.

use std::collections::HashMap;

use phasetime_report::model::{Nesting, Step, StepCount, StepPhase};

use super::identity::{Identity, Kind};
use super::link::Link;
use super::node::Node;
use super::stack::{self, Frame};
use super::tally::Sum;
use super::word::Word;
use super::{call, ending};
use crate::{clock, collector};

/// The end of a step looks at every watched node, so their number is bounded. Deep paths may use
/// half of the places, which keeps the rest for counters and the step's own phases.
const MAX_WATCHED: u64 = 2048;

/// Links the nodes under a step marker, and remembers their figures at the end of the last step.
/// On the marker itself, `calls` is the length of the list.
pub struct Watch {
    next: Link<Node>,
    calls: Word,
    total: Word,
    waiting: Word,
}

impl Watch {
    pub const fn new() -> Self {
        Self { next: Link::none(), calls: Word::new(0), total: Word::new(0), waiting: Word::new(0) }
    }
}

/// Adds a new node to the list of the step that it runs under, if any.
pub fn watch(node: &'static Node) {
    if !node.place.in_step || node.place.overflowed || node.kind() == Kind::Device {
        return;
    }
    let marker = node.lineage().find(|above| above.kind().is_marker());
    let Some(step) = marker.filter(|marker| marker.kind() == Kind::Step && *marker != node) else {
        return;
    };
    let is_favoured = node.kind() == Kind::Counter || node.place.parent == Some(step);
    if step.watch.calls.get() < if is_favoured { MAX_WATCHED } else { MAX_WATCHED / 2 } {
        step.watch.calls.add(1);
        node.watch.next.set(step.watch.next.get());
        step.watch.next.set(Some(node));
    }
}

/// Starts a node's next step from its figures now.
pub fn mark(node: &Node) {
    if node.kind() != Kind::Step {
        let (calls, total) = node.tally.progress();
        node.watch.calls.set(calls);
        node.watch.total.set(total);
        node.watch.waiting.set(node.tally.sum(Sum::Waiting).get());
    }
}

/// The nodes under a step, newest first.
fn watched(step: &Node) -> impl Iterator<Item = &'static Node> {
    std::iter::successors(step.watch.next.get(), |node| node.watch.next.get())
}

pub fn enter() -> Option<&'static Frame> {
    if stack::top().node.get().place.in_step {
        return None;
    }
    let node = call::callee(&Identity::structural(Kind::Step))?;
    Some(call::open(node, stack::top().above.get()?, clock::boundary()))
}

pub fn exit(frame: &'static Frame) {
    ending::close(frame, clock::boundary());
}

pub fn close(frame: &'static Frame, now: u64) {
    let Some(ended) = ending::pop(frame, now) else { return };
    let ns_per_tick = clock::ns_per_tick();
    let ticks = ended.entry.duration.unwrap_or(ended.children);
    let times = Step {
        duration_ns: clock::to_ns(ticks, ns_per_tick),
        covered_ns: clock::to_ns(ended.children.min(ticks), ns_per_tick),
        ..Step::default()
    };
    let follow_up = collector::with(|state| {
        state.end_step(times, |step| describe(ended.node, step, ns_per_tick))
    });
    watched(ended.node).for_each(mark);
    follow_up.run();
}

/// Fills in the phases and counts of the step that just ended.
fn describe(marker: &'static Node, step: &mut Step, ns_per_tick: f64) {
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for node in watched(marker) {
        let parent = node.place.parent.map(|parent| parent.place.serial);
        children.entry(parent).or_default().push(node);
    }
    let mut children_of =
        |node: &Node| children.remove(&Some(node.place.serial)).unwrap_or_default();
    // Lists are newest first, so popping visits nodes in the order in which they first ran.
    let mut pending: Vec<_> = children_of(marker).into_iter().map(|node| (node, 0)).collect();
    while let Some((node, depth)) = pending.pop() {
        let (calls, total) = node.tally.progress();
        let calls = calls.wrapping_sub(node.watch.calls.get());
        let total = total.wrapping_sub(node.watch.total.get());
        let declared = node.identity.named.declaration;
        // A recursive call's time is already in the outer call's.
        let is_shown = node.place.nesting != Nesting::InSameKey;
        if calls == 0 && total == 0 {
            continue;
        } else if node.kind() == Kind::Counter {
            let is_same =
                |count: &&mut StepCount| count.set == declared.set && count.label == declared.label;
            match step.counts.iter_mut().find(is_same) {
                Some(count) => count.value = count.value.saturating_add(total),
                None => step.counts.push(StepCount {
                    set: declared.set.to_owned(),
                    label: declared.label.to_owned(),
                    value: total,
                }),
            }
        } else if is_shown {
            let waiting = node.tally.sum(Sum::Waiting).get().wrapping_sub(node.watch.waiting.get());
            let external = node.kind() == Kind::External;
            step.phases.push(StepPhase {
                set: declared.set.to_owned(),
                label: declared.label.to_owned(),
                key: node.identity.key.to_key(),
                depth,
                external,
                calls,
                waiting_ns: clock::to_ns(waiting, ns_per_tick),
                total_ns: if external { total } else { clock::to_ns(total, ns_per_tick) },
            });
        }
        let depth = depth + usize::from(is_shown);
        pending.extend(children_of(node).into_iter().map(|child| (child, depth)));
    }
}
