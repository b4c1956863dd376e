//! Reads the threads' trees, which may be changing meanwhile.

use std::time::{Duration, Instant};

use super::ledger::Ledger;
use super::open::{self, OpenCall, Openness};
use super::threads::Seat;
use crate::store::readout::Readout;
use crate::store::window;

/// How long a harvest waits for writers that stopped in the middle of a call. A preempted one
/// returns well within it. One that was killed never does.
const PATIENCE: Duration = Duration::from_secs(2);

/// Each node's figures at the last harvest, by its tree's number and then its own.
#[derive(Default)]
pub struct Seen(Vec<Vec<Readout>>);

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
            for node in seat.nodes() {
                let seen = self.of(node.place.serial);
                if let Some(change) = node.tally.read_since(seen, window::current(), &mut retry) {
                    ledgers.iter_mut().for_each(|ledger| ledger.add(tenant.id, node, &change));
                }
            }
        }
    }

    /// Stores in each node a fingerprint of the figures that a reset has discarded. Its thread can
    /// then tell whether it has been used since.
    pub fn mark_discarded(&mut self, seats: &[Seat]) {
        for node in seats.iter().flat_map(Seat::nodes) {
            node.discarded.set(self.of(node.place.serial).fingerprint());
        }
    }

    fn of(&mut self, (tree, node): (u32, u32)) -> &mut Readout {
        grown_to(grown_to(&mut self.0, tree as usize), node as usize)
    }
}

/// Makes the seats' tentative calls final, for a reader whose figures cannot be taken back.
pub fn settle_tentative(seats: &[Seat], ledgers: &mut [Ledger]) {
    for seat in seats {
        let Some(tenant) = seat.tenant else { continue };
        for node in seat.nodes() {
            let calls = node.tickets.get().map_or(0, |book| book.tentative.take(u64::MAX));
            for ledger in ledgers.iter_mut().filter(|_| calls > 0) {
                ledger.add(tenant.id, node, &Readout::of_calls(calls));
            }
        }
    }
}

pub fn grown_to<T: Default>(items: &mut Vec<T>, at: usize) -> &mut T {
    while items.len() <= at {
        items.push(T::default());
    }
    &mut items[at]
}

/// Makes the tentative calls final, adds them to the ledgers, and returns the other open calls.
pub fn final_open_calls(seats: &[Seat], ledgers: &mut [Ledger]) -> Vec<OpenCall> {
    settle_tentative(seats, ledgers);
    let mut calls = open_calls(seats);
    // Any tentative calls here came after the line above, and are left for the next reading.
    calls.retain(|call| !matches!(call.state, Openness::Tentative(_)));
    calls
}

pub fn open_calls(seats: &[Seat]) -> Vec<OpenCall> {
    let mut calls = Vec::new();
    for seat in seats {
        if let Some(tenant) = &seat.tenant {
            open::add_calls(&mut calls, tenant, seat.base, seat.presence);
            open::add_pending(&mut calls, tenant.id, seat.nodes());
        }
    }
    calls
}
