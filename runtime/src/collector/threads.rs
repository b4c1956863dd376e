//! Keeps the names of the threads that record, and which thread holds each storage.

use phasetime_report::model::Split;

use super::open::Tenant;
use crate::clock::{self, absence};
use crate::os::thread::OsThread;
use crate::store::absence::{Checkpoint, Presence};
use crate::store::node::PathNode;
use crate::store::stack::Frame;
use crate::store::storage::{Storage, ThreadId};

/// Of the threads that come and go between two resets, those past this many share one entry.
const MAX_EXITED: usize = 256;

#[derive(Default)]
pub struct Threads {
    /// There is one for each storage, indexed by its tree's number.
    pub(super) seats: Vec<Seat>,
    /// Storages whose threads have exited. Each keeps its tenant until the reader has harvested it.
    pub(super) departed: Vec<&'static mut Storage>,
    spare: Vec<&'static mut Storage>,
    pub(super) names: ThreadNames,
    admitted: u64,
}

/// What a reader can see of one storage.
#[derive(Clone, Copy)]
pub struct Seat {
    pub base: &'static Frame,
    pub presence: &'static Presence,
    pub tenant: Option<Tenant>,
}

impl Seat {
    pub fn nodes(&self) -> impl Iterator<Item = &'static PathNode> + use<> {
        self.base.node.get().onwards()
    }
}

fn tenant_here(id: ThreadId) -> Tenant {
    Tenant { id, os: OsThread::current(), exited_at: None }
}

impl Threads {
    /// Gives the calling thread a storage. It has an id already if it gave one back while exiting.
    pub fn admit(
        &mut self,
        id: Option<ThreadId>,
        name: Option<String>,
    ) -> (ThreadId, &'static mut Storage) {
        let id = id.unwrap_or_else(|| {
            self.admitted += 1;
            self.names.known.push(Known {
                id: ThreadId(self.admitted),
                name,
                has_exited: false,
                is_from_before_reset: false,
            });
            ThreadId(self.admitted)
        });
        let storage = self.spare.pop().unwrap_or_else(|| {
            let storage = Storage::new(self.seats.len() as u32);
            self.seats.push(Seat { base: storage.base, presence: storage.presence, tenant: None });
            storage
        });
        storage.presence.note_reset(0, 0);
        self.seats[storage.number()].tenant = Some(tenant_here(id));
        (id, storage)
    }

    /// Stops the clock of the calls that an exiting thread leaves open.
    pub fn mark_exited(&mut self, storage: &Storage) {
        if let Some(tenant) = &mut self.seats[storage.number()].tenant {
            tenant.exited_at = Some(clock::now());
        }
    }

    /// Takes back the storage of a thread that is exiting.
    pub fn depart(&mut self, storage: &'static mut Storage) {
        self.departed.push(storage);
    }

    /// Frees a departed storage, which has been harvested, for another thread.
    pub(super) fn vacate(&mut self, storage: &'static mut Storage) {
        self.seats[storage.number()].tenant = None;
        self.spare.push(storage);
    }

    /// Makes each thread's absence count from `now`. The calls that exited threads left open then
    /// have no time.
    pub(super) fn note_reset(&mut self, now: u64) {
        let is_split = absence::split(clock::ticker()) != Split::Unknown;
        for seat in &mut self.seats {
            match &mut seat.tenant {
                Some(Tenant { exited_at: Some(at), .. }) => *at = now,
                Some(Tenant { os, .. }) if is_split => {
                    seat.presence.note_reset(now, os.cpu_ns().unwrap_or(0))
                }
                _ => {}
            }
        }
    }

    /// In the child of a fork, abandons the other threads' trees and empties the survivor's.
    pub(super) fn keep_only(&mut self, survivor: Option<ThreadId>) {
        self.departed.clear();
        // Spare storages still hold sums that only the parent's reader had seen. The child's new
        // reader would count them again.
        self.spare.clear();
        for seat in &mut self.seats {
            seat.tenant = survivor
                .filter(|&id| seat.tenant.is_some_and(|tenant| tenant.id == id))
                .map(tenant_here);
            if seat.tenant.is_some() {
                // The child's thread is a new one to the scheduler, whose counts start at zero.
                seat.presence.set_checkpoint(&Checkpoint::default());
                seat.nodes().for_each(PathNode::clear);
            }
        }
    }
}

/// The threads that a profile keeps apart.
#[derive(Clone, Default)]
pub struct ThreadNames {
    /// In the order of their ids.
    known: Vec<Known>,
    /// How many of the threads that began since the last reset have exited and are kept apart.
    exited: usize,
}

#[derive(Clone)]
struct Known {
    id: ThreadId,
    name: Option<String>,
    has_exited: bool,
    is_from_before_reset: bool,
}

/// Where the figures of a thread that has exited belong.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resting {
    Apart,
    /// In the entry that many share, which now stands for one more.
    Folded,
    /// In that same entry, which already counts this thread. It went on recording after it was
    /// folded.
    FoldedAgain,
}

impl ThreadNames {
    fn find(&self, id: ThreadId) -> Option<usize> {
        self.known.binary_search_by_key(&id, |known| known.id).ok()
    }

    /// `None` for a thread that has been folded.
    pub fn name(&self, id: ThreadId) -> Option<String> {
        let known = &self.known[self.find(id)?];
        Some(known.name.clone().unwrap_or_else(|| format!("thread {}", id.0)))
    }

    pub fn note_exit(&mut self, id: ThreadId, has_room: bool) -> Resting {
        let Some(at) = self.find(id) else { return Resting::FoldedAgain };
        if !self.known[at].has_exited {
            let is_new = !self.known[at].is_from_before_reset;
            if (is_new && self.exited == MAX_EXITED) || !has_room {
                self.known.remove(at);
                return Resting::Folded;
            }
            self.known[at].has_exited = true;
            self.exited += usize::from(is_new);
        }
        Resting::Apart
    }

    pub fn forget_exited(&mut self) {
        self.known.retain(|known| !known.has_exited);
        self.known.iter_mut().for_each(|known| known.is_from_before_reset = true);
        self.exited = 0;
    }
}
