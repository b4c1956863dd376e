//! Reads the threads' trees, which may be changing meanwhile.

use std::time::{Duration, Instant};

use phasetime_report::model::Quantity;
use phasetime_report::order::grown_to;

use super::ahead::{AHEAD, prefetch_whole};
use super::ledger::Ledger;
use super::open::{self, OpenCall, Openness};
use super::threads::Seat;
use crate::store::hints::prefetch;
use crate::store::node::PathNode;
use crate::store::pending;
use crate::store::readout::Readout;
use crate::store::tally::Bookkeeping;
use crate::store::window;

/// How long a harvest waits for writers that stopped in the middle of a call. A preempted one
/// returns well within it. One that was killed never does.
const PATIENCE: Duration = Duration::from_secs(2);

/// What the reader has seen of each tree, by the tree's number.
#[derive(Default)]
pub struct Seen(Vec<SeenTree>);

#[derive(Default)]
struct SeenTree {
    /// Each node in order of creation, with its figures at the last harvest. Following the nodes'
    /// own links would wait for one cache miss after another.
    nodes: Vec<(&'static PathNode, Readout)>,
    /// The nodes that had issued tickets to futures by the last harvest. They are usually few.
    polled: Vec<&'static PathNode>,
    /// What `pending::books` gave before that list was made.
    books: u64,
}

impl SeenTree {
    /// Adds the nodes that have been made since it last looked.
    fn catch_up(&mut self, seat: &Seat) {
        let next =
            self.nodes.last().map_or(Some(seat.base.node.get()), |(last, _)| last.next.get());
        for node in next.into_iter().flat_map(PathNode::onwards) {
            self.nodes.push((node, Readout::default()));
        }
    }

    fn find_polled(&mut self) {
        self.polled.clear();
        for &(node, _) in self.nodes.iter().filter(|(node, _)| node.tickets.get().is_some()) {
            self.polled.push(node);
        }
    }

    /// Asks for the figures of the nodes after one that has changed. They were made soon after it,
    /// so they are likely to have run with it.
    fn prefetch_after(&self, at: usize) {
        if let [_, _, near, far, ..] = &self.nodes[at..] {
            prefetch_whole(&far.0.tally);
            prefetch(&far.0.place.serial);
            for octave in near.0.tally.octaves() {
                octave.get().into_iter().for_each(prefetch_whole);
            }
        }
    }
}

impl Seen {
    /// Adds what the seats' threads wrote since the last harvest to the ledgers.
    pub fn harvest(&mut self, seats: &[Seat], ledgers: &mut [Ledger]) {
        let mut waiting_since = None;
        let mut retry = || {
            std::thread::yield_now();
            let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
            crate::os::signals::note_wait_for_writer(waited);
            waited < PATIENCE
        };
        for seat in seats {
            let Some(tenant) = seat.tenant else { continue };
            let tree = grown_to(&mut self.0, tree_number(seat));
            let books = pending::books();
            tree.catch_up(seat);
            if std::mem::replace(&mut tree.books, books) != books {
                tree.find_polled();
            }
            for at in 0..tree.nodes.len() {
                if let Some((later, _)) = tree.nodes.get(at + 4 * AHEAD) {
                    // These are the lines that tell whether it has changed.
                    prefetch(later.tally.of(Quantity::Total));
                    prefetch(later.tally.of(Quantity::Allocations));
                    prefetch(later.tally.kept(Bookkeeping::Untimed));
                }
                let (node, ref mut seen) = tree.nodes[at];
                if let Some(change) = node.tally.read_since(seen, window::current(), &mut retry) {
                    tree.prefetch_after(at);
                    ledgers.iter_mut().for_each(|ledger| ledger.add(tenant.id, node, &change));
                }
            }
        }
    }

    /// Stores in each node a fingerprint of the figures that a reset has discarded. Its thread can
    /// then tell whether it has been used since.
    pub fn mark_discarded(&mut self, seats: &[Seat]) {
        for seat in seats {
            let tree = grown_to(&mut self.0, tree_number(seat));
            tree.catch_up(seat);
            tree.nodes.iter().for_each(|(node, seen)| node.discarded.set(seen.fingerprint()));
        }
    }

    /// The list is as old as the seat's last harvest, so the functions below must follow one.
    fn polled(&self, seat: &Seat) -> &[&'static PathNode] {
        self.0.get(tree_number(seat)).map_or(&[], |tree| &tree.polled)
    }

    /// Makes the seats' tentative calls final, for a reader whose figures cannot be taken back.
    pub fn settle_tentative(&self, seats: &[Seat], ledgers: &mut [Ledger]) {
        for seat in seats {
            let Some(tenant) = seat.tenant else { continue };
            for node in self.polled(seat) {
                let calls = node.tickets.get().map_or(0, |book| book.tentative.take(u64::MAX));
                for ledger in ledgers.iter_mut().filter(|_| calls > 0) {
                    ledger.add(tenant.id, node, &Readout::of_calls(calls));
                }
            }
        }
    }

    /// Makes the tentative calls final, adds them to the ledgers, and returns the other open calls.
    pub fn final_open_calls(&self, seats: &[Seat], ledgers: &mut [Ledger]) -> Vec<OpenCall> {
        self.settle_tentative(seats, ledgers);
        let mut calls = self.open_calls(seats);
        // Any tentative calls here came after they were settled, and are left for the next reading.
        calls.retain(|call| !matches!(call.state, Openness::Tentative(_)));
        calls
    }

    pub fn open_calls(&self, seats: &[Seat]) -> Vec<OpenCall> {
        let mut calls = Vec::new();
        for seat in seats {
            if let Some(tenant) = &seat.tenant {
                open::add_calls(&mut calls, tenant, seat.base, seat.presence);
                open::add_pending(&mut calls, tenant.id, self.polled(seat).iter().copied());
            }
        }
        calls
    }
}

fn tree_number(seat: &Seat) -> usize {
    seat.base.node.get().place.serial.0 as usize
}
