//! What has been harvested from the threads' trees over some span of time, still in ticks.

use phasetime_report::order::OrderedMap;

use super::open::{CallId, OpenCall};
use crate::store::absence::TimeAway;
use crate::store::node::{PathNode, Serial};
use crate::store::readout::Readout;
use crate::store::storage::ThreadId;

/// What was read from one thread's nodes.
pub type Readouts = OrderedMap<Serial, (&'static PathNode, Readout)>;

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
    fn find(&self, thread: ThreadId) -> Result<usize, usize> {
        self.threads.binary_search_by_key(&thread, |&(id, _)| id)
    }

    /// How many readouts it holds.
    pub fn size(&self) -> usize {
        self.threads.iter().map(|(_, readouts)| readouts.items().len()).sum()
    }

    pub fn add(&mut self, thread: ThreadId, node: &'static PathNode, readout: &Readout) {
        let at = self.find(thread).unwrap_or_else(|at| {
            self.threads.insert(at, (thread, Readouts::default()));
            at
        });
        let readouts = &mut self.threads[at].1;
        let at = readouts.position_with(node.place.serial, |_| (node, Readout::default()));
        readouts.value_mut(at).1.merge(readout);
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
        for (_, (node, readout)) in readouts.items() {
            self.add(ThreadId::FOLDED, node, readout);
        }
    }
}
