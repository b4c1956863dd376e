//! What has been harvested from the threads' trees over some span of time, still in ticks.

use std::cell::RefCell;

use phasetime_report::model::Histogram;
use phasetime_report::order::OrderedMap;

use super::open::{CallId, OpenCall};
use crate::store::absence::TimeAway;
use crate::store::node::{PathNode, Serial};
use crate::store::readout::Readout;
use crate::store::storage::ThreadId;
use crate::store::tally::Bookkeeping;

/// What was read from one thread's nodes.
#[derive(Clone, Default)]
pub struct Readouts {
    pub accounts: OrderedMap<Serial, Account>,
    // Each of these spares most profiles a walk over all accounts.
    /// Whether the accounts are in another order than that in which their nodes were made.
    pub is_shuffled: bool,
    /// Whether any has calls whose time was estimated.
    pub has_estimates: bool,
}

/// What was read from one node.
#[derive(Clone)]
pub struct Account {
    pub node: &'static PathNode,
    pub readout: Readout,
    pub converted: RefCell<Converted>,
}

/// A readout's histogram in nanoseconds, as the last profile had it. Later profiles share it until it
/// is out of date, and then reuse its memory, which thus stays in the heap of one thread.
#[derive(Clone, Default)]
pub struct Converted {
    pub histogram: Histogram,
    /// The length of a tick then, or `None` if the readout has changed since.
    pub ns_per_tick: Option<f64>,
}

/// The ledger of the current window, and that of everything since the last reset.
///
/// The two hold the same figures until a part of the window is taken, which most programs never do.
/// Until then only the first is kept.
#[derive(Default)]
pub struct Ledgers {
    both: [Ledger; 2],
    have_parted: bool,
}

impl Ledgers {
    /// The ones that new figures must be added to.
    pub fn kept(&mut self) -> &mut [Ledger] {
        &mut self.both[..=usize::from(self.have_parted)]
    }

    pub fn window(&self) -> &Ledger {
        &self.both[0]
    }

    pub fn since_reset(&self) -> &Ledger {
        &self.both[usize::from(self.have_parted)]
    }

    /// The window's ledger, for a caller that takes a part out of it.
    #[inline]
    pub fn window_apart(&mut self) -> &mut Ledger {
        let [window, since_reset] = &mut self.both;
        if !std::mem::replace(&mut self.have_parted, true) {
            since_reset.clone_from(window);
        }
        window
    }

    /// Empties the window's ledger, and returns it.
    pub fn restart_window(&mut self) -> &mut Ledger {
        let [window, since_reset] = &mut self.both;
        if !std::mem::replace(&mut self.have_parted, true) {
            std::mem::swap(window, since_reset);
        }
        *window = Ledger::default();
        window
    }

    /// Empties both, and returns what there was since the last reset.
    pub fn restart(&mut self) -> Ledger {
        let since_reset = std::mem::take(&mut self.both[usize::from(self.have_parted)]);
        *self = Self::default();
        since_reset
    }
}

#[derive(Clone, Default)]
pub struct Ledger {
    /// In the order of the threads' ids.
    pub threads: Vec<(ThreadId, Readouts)>,
    /// How many threads `ThreadId::FOLDED` stands for.
    pub folded_threads: u64,
    /// For each call that was open when the ledger began, the absence that it had by then.
    pub earlier_absence: OrderedMap<CallId, TimeAway>,
    #[cfg(feature = "functions")]
    pub samples: super::functions::Samples,
}

impl Ledger {
    #[inline(never)]
    fn find(&self, thread: ThreadId) -> Result<usize, usize> {
        self.threads.binary_search_by_key(&thread, |&(id, _)| id)
    }

    /// How many readouts it holds.
    pub fn size(&self) -> usize {
        self.threads.iter().map(|(_, readouts)| readouts.accounts.items().len()).sum()
    }

    pub fn add(&mut self, thread: ThreadId, node: &'static PathNode, readout: &Readout) {
        let at = self.find(thread).unwrap_or_else(|at| {
            self.threads.insert(at, (thread, Readouts::default()));
            at
        });
        let Readouts { accounts, is_shuffled, has_estimates } = &mut self.threads[at].1;
        let last = accounts.items().last().map(|&(serial, _)| serial);
        *has_estimates |= readout.kept(Bookkeeping::Estimated) != 0;
        let at = accounts.position_with(node.place.serial, |&serial| {
            *is_shuffled |= Some(serial) < last;
            Account { node, readout: Readout::default(), converted: RefCell::default() }
        });
        let account = accounts.value_mut(at);
        account.readout.merge(readout);
        account.converted.get_mut().ns_per_tick = None;
    }

    pub fn remove_thread(&mut self, thread: ThreadId) -> Option<Readouts> {
        Some(self.threads.remove(self.find(thread).ok()?).1)
    }

    /// Makes the absence of a thread's open calls count from now. Returns the earlier starting
    /// points.
    #[inline]
    pub fn restart_absence(
        &mut self,
        thread: ThreadId,
        open: &[OpenCall],
    ) -> OrderedMap<CallId, TimeAway> {
        let earlier = std::mem::take(&mut self.earlier_absence);
        let of_others = earlier.items().iter().copied().filter(|(call, _)| call.0 != thread);
        for (call, absence) in of_others.chain(open.iter().map(|call| (call.id(), call.absence))) {
            *self.earlier_absence.at(call) = absence;
        }
        earlier
    }

    /// Moves a thread's readouts to the entry that many exited threads share. `is_another` says
    /// that the entry did not count this thread yet.
    pub fn fold_thread(&mut self, thread: ThreadId, is_another: bool) {
        let Some(readouts) = self.remove_thread(thread) else { return };
        self.folded_threads += u64::from(is_another);
        for (_, Account { node, readout, .. }) in readouts.accounts.items() {
            self.add(ThreadId::FOLDED, node, readout);
        }
    }
}
