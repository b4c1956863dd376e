//! Reads the calls that are open on a thread, which may be running meanwhile.

use phasetime_report::model::{Nesting, Split};

use crate::clock::{self, QueueBudget, absence};
use crate::os::thread::OsThread;
use crate::store::absence::{Presence, TimeAway};
use crate::store::identity::NodeKind;
use crate::store::node::{PathNode, Serial};
use crate::store::stack::Frame;
use crate::store::storage::ThreadId;
use crate::store::window;

/// A thread that holds a storage.
#[derive(Clone, Copy)]
pub struct Tenant {
    pub id: ThreadId,
    pub os: OsThread,
    /// When it exited, if it left calls open.
    pub exited_at: Option<u64>,
}

pub struct OpenCall {
    pub thread: ThreadId,
    pub node: &'static PathNode,
    pub start: u64,
    pub ticks: u64,
    /// The part of its self time so far that was off the CPU.
    pub absence: TimeAway,
    pub state: Openness,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Openness {
    Running,
    /// The call itself has ended, and only a call that began inside it keeps its path open.
    Outlived,
    /// It stands for this many futures between polls, and its ticks are their waiting.
    Pending(u64),
    /// It stands for this many polls that count as calls for now.
    Tentative(u64),
}

/// Identifies one open call from one reading to the next.
pub type CallId = (ThreadId, Serial, u64, Openness);

impl OpenCall {
    pub fn id(&self) -> CallId {
        (self.thread, self.node.place.serial, self.start, self.state)
    }
}

/// Adds the calls above `base`, outermost first.
pub fn add_calls(calls: &mut Vec<OpenCall>, tenant: &Tenant, base: &Frame, presence: &Presence) {
    let ticker = clock::ticker();
    let (thread, now, first) = (tenant.id, ticker.read(), calls.len());
    let has_old_clock = presence.ticker.get() != ticker.id();
    // The position of the call that owns the self time of the frame at hand, and so its absence.
    let mut spender = None;
    // The spender at the latest frame that was open by the thread's deadline, and the start of the
    // innermost call if that began later. Only a lull lets one begin then without a check.
    let (mut host, mut late_start) = (None, None);
    for frame in base.open_above() {
        let (node, start) = (frame.node.get(), frame.start.get());
        // If a call began before the latest reset, its thread has not restarted it yet, and what
        // its frame holds must be ignored.
        let reset = if has_old_clock {
            Some(window::latest_reset())
        } else {
            window::reset_between(start, now)
        };
        let (credited, absence) =
            reset.map_or((frame.credited.get(), frame.absence()), |_| (0, TimeAway::NONE));
        let start = reset.unwrap_or(start);
        let ticks = tenant.exited_at.unwrap_or(now).saturating_sub(start);
        if node.kind() == NodeKind::Attached {
            spender = None;
        } else if node.kind().is_guarded() {
            let call = |node, ticks, state| OpenCall {
                thread,
                node,
                start,
                ticks,
                absence: TimeAway::NONE,
                state,
            };
            for caller in frame.ended_callers() {
                calls.push(call(caller, ticks.saturating_sub(credited), Openness::Outlived));
            }
            // A recursive call has no open time of its own, so its absence goes where that time is.
            if node.place.nesting != Nesting::InSameKey || spender.is_none() {
                spender = Some(calls.len());
            }
            calls.push(call(node, ticks, Openness::Running));
        }
        if let Some(at) = spender {
            calls[at].absence = calls[at].absence.plus(absence);
        }
        if reset.is_none() && (presence.deadline.get()..Frame::UNCLOCKED).contains(&start) {
            late_start = Some(start);
        } else {
            (host, late_start) = (spender, None);
        }
    }
    let (Some(at), None) = (spender, tenant.exited_at) else { return };
    if let Some((absence, until)) = unchecked_absence(tenant.os, presence) {
        let own = late_start.map_or(absence, |start| absence.at_most(until.saturating_sub(start)));
        calls[at].absence = calls[at].absence.plus(own);
        if let Some(host) = host {
            calls[host].absence = calls[host].absence.plus(absence.less(own));
        }
        // The reader may have been delayed since `now`. The calls are extended to the end of the
        // absence, so that they can hold it.
        calls[first..].iter_mut().for_each(|call| call.ticks += until.saturating_sub(now));
    }
}

/// Adds the futures whose latest poll was on one of `nodes`, and the tentative calls there.
pub fn add_pending(
    calls: &mut Vec<OpenCall>,
    thread: ThreadId,
    nodes: impl Iterator<Item = &'static PathNode>,
) {
    let now = clock::ticker().read();
    for node in nodes {
        let Some(book) = node.tickets.get() else { continue };
        let mut add = |state, ticks| {
            calls.push(OpenCall { thread, node, start: 0, ticks, absence: TimeAway::NONE, state });
        };
        if let Some((count, ticks)) = book.outstanding(now) {
            add(Openness::Pending(count), ticks);
        }
        if let count @ 1.. = book.tentative.count() {
            add(Openness::Tentative(count), 0);
        }
    }
}

/// The thread's absence since its last checkpoint and the tick up to which that was read, if it is
/// sure to lie in the innermost open call or the host of a lull.
fn unchecked_absence(thread: OsThread, presence: &Presence) -> Option<(TimeAway, u64)> {
    let ticker = clock::ticker();
    let is_split = absence::split(ticker) != Split::Unknown;
    let mut checkpoint = presence.checkpoint(ticker.id()).filter(|_| is_split)?;
    // Until its deadline, the thread may have been in other sections. Only a longer absence is sure
    // to be this call's.
    let is_armed = presence.ticker.get() == ticker.id();
    let elsewhere =
        if is_armed { presence.deadline.get().saturating_sub(checkpoint.ticks) } else { 0 };
    let absence = checkpoint.advance(thread, ticker, ticker.read(), QueueBudget::Ample).absence;
    (absence.total() > elsewhere).then_some((absence, checkpoint.ticks))
}
