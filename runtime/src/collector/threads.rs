//! The threads that record, their trees, and the harvest of those.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::ledger::Ledger;
use crate::clock;
use crate::recorder::node::Node;
use crate::recorder::reading::Reading;
use crate::recorder::stack::Frame;
use crate::recorder::thread::Storage;
use crate::recorder::{steps, window};

/// Exited threads past this many share one entry.
const MAX_EXITED: usize = 256;
/// Once this many crowded trees lie unused, new threads take them over after all. Otherwise a
/// stream of threads with ever new keys would have no bound.
const MAX_CROWDED_SPARES: usize = 4;
/// How long a harvest waits for writers that stopped in the middle of a call. A preempted one
/// returns well within it. One that was killed never does.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u64);

impl ThreadId {
    pub const FOLDED: Self = Self(u64::MAX);
}

#[derive(Default)]
pub struct Threads {
    /// By the tree's number.
    trees: Vec<TreeReader>,
    spare: Vec<&'static mut Storage>,
    known: BTreeMap<ThreadId, Known>,
    admitted: u64,
    exited: usize,
}

struct Known {
    name: Option<String>,
    has_exited: bool,
}

struct TreeReader {
    base: &'static Frame,
    /// Each node's figures at the last harvest, in order of creation.
    seen: Vec<Reading>,
    tenant: Option<ThreadId>,
    /// When the tenant exited, if it left calls open.
    exited_at: Option<u64>,
}

pub struct OpenCall {
    pub thread: ThreadId,
    pub node: &'static Node,
    pub ticks: u64,
}

impl TreeReader {
    fn nodes(&self) -> impl Iterator<Item = &'static Node> + use<> {
        self.base.node.get().onwards()
    }

    fn harvest(&mut self, ledgers: &mut [&mut Ledger], mut retry: impl FnMut() -> bool) {
        let Some(thread) = self.tenant else { return };
        for (at, node) in self.nodes().enumerate() {
            if at == self.seen.len() {
                self.seen.push(Reading::default());
            }
            if let Some(change) =
                node.tally.read_since(&mut self.seen[at], window::current(), &mut retry)
            {
                ledgers.iter_mut().for_each(|ledger| ledger.add(thread, node, &change));
            }
        }
    }
}

impl Threads {
    /// Gives a thread a storage. It has an id already if it gave one back while exiting.
    pub fn admit(
        &mut self,
        id: Option<ThreadId>,
        name: Option<String>,
    ) -> (ThreadId, &'static mut Storage) {
        let id = id.unwrap_or_else(|| {
            self.admitted += 1;
            self.known.insert(ThreadId(self.admitted), Known { name, has_exited: false });
            ThreadId(self.admitted)
        });
        let roomy = self.spare.iter().rposition(|storage| !storage.tree.is_crowded());
        let reused = roomy.or((self.spare.len() >= MAX_CROWDED_SPARES).then_some(0));
        let storage = reused.map(|at| self.spare.swap_remove(at)).unwrap_or_else(|| {
            let storage = Storage::new(self.trees.len() as u32);
            let base = storage.base;
            self.trees.push(TreeReader { base, seen: Vec::new(), tenant: None, exited_at: None });
            storage
        });
        self.reader_of(storage).tenant = Some(id);
        (id, storage)
    }

    fn reader_of(&mut self, storage: &Storage) -> &mut TreeReader {
        &mut self.trees[storage.tree.root.place.serial.0 as usize]
    }

    /// Stops the clock of the calls that an exiting thread leaves open.
    pub fn mark_exited(&mut self, storage: &Storage) {
        self.reader_of(storage).exited_at = Some(clock::now());
    }

    /// Returns `id`, or `ThreadId::FOLDED` if too many threads have exited to keep it apart.
    pub fn retire(
        &mut self,
        id: ThreadId,
        storage: &'static mut Storage,
        ledgers: &mut [&mut Ledger],
    ) -> ThreadId {
        let reader = self.reader_of(storage);
        reader.harvest(ledgers, || false);
        reader.nodes().for_each(|node| node.tally.forget_extremes());
        (reader.tenant, reader.exited_at) = (None, None);
        self.spare.push(storage);
        match self.known.get_mut(&id) {
            Some(known) if known.has_exited => id,
            Some(known) if self.exited < MAX_EXITED => {
                known.has_exited = true;
                self.exited += 1;
                id
            }
            _ => {
                self.known.remove(&id);
                ThreadId::FOLDED
            }
        }
    }

    pub fn forget_exited(&mut self) {
        self.known.retain(|_, known| !known.has_exited);
        self.exited = 0;
    }

    /// `None` for a thread that has been folded.
    pub fn name(&self, id: ThreadId) -> Option<String> {
        let known = self.known.get(&id)?;
        Some(known.name.clone().unwrap_or_else(|| format!("thread {}", id.0)))
    }

    pub fn harvest_all(&mut self, ledgers: &mut [&mut Ledger]) {
        let mut waiting_since = None;
        let mut retry = || {
            std::thread::yield_now();
            waiting_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE
        };
        self.trees.iter_mut().for_each(|tree| tree.harvest(ledgers, &mut retry));
    }

    pub fn open_calls(&self) -> Vec<OpenCall> {
        let now = clock::now();
        let mut calls = Vec::new();
        for tree in &self.trees {
            let (Some(thread), end) = (tree.tenant, tree.exited_at.unwrap_or(now)) else {
                continue;
            };
            for frame in tree.base.open_above() {
                let (node, start) = (frame.node.get(), frame.start.get());
                let ticks = end.saturating_sub(window::reset_between(start, now).unwrap_or(start));
                if node.kind().is_guarded() {
                    calls.push(OpenCall { thread, node, ticks });
                }
            }
        }
        calls
    }

    /// After a fork: abandons the other threads' trees and empties this one's.
    pub fn keep_only(&mut self, survivor: Option<ThreadId>) {
        for tree in self.trees.iter_mut().filter(|tree| tree.tenant.is_some()) {
            if tree.tenant != survivor {
                tree.tenant = None;
                continue;
            }
            std::mem::forget(std::mem::take(&mut tree.seen));
            for node in tree.nodes() {
                node.tally.clear();
                node.sampler.end_gap(0);
                steps::mark(node);
            }
        }
    }
}
