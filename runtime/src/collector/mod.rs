//! Gathers what threads have recorded, and turns it into profiles.
//!
//! It has two halves, so that no thread of the program waits for a reader. The [`Collector`] holds
//! what threads hand in, and all that is done with it is brief. The [`Reader`] does the long work,
//! on copies: it harvests the threads' trees, and converts the result.

mod ahead;
pub mod batch;
mod breakdown;
pub mod catalogue;
mod convert;
pub mod costs;
pub mod devices;
mod excess;
mod figures;
mod function_path;
#[cfg(feature = "functions")]
pub mod functions;
mod journal;
mod ledger;
mod open;
mod own_window;
mod postponed;
mod reader;
mod run;
mod span;
mod steppers;
pub mod steps;
mod threads;
mod trees;

use std::collections::BTreeMap;

use phasetime_report::model::Device;

pub use reader::{Read, Reader};

use crate::clock;
use crate::store::storage::ThreadId;
use crate::store::{trace, window};
use batch::Batches;
use catalogue::Catalogue;
use journal::Journal;
use postponed::Postponed;
use steppers::Steppers;
use threads::{ThreadNames, Threads};

#[derive(Default)]
pub struct Collector {
    pub catalogue: Catalogue,
    pub threads: Threads,
    pub metadata: BTreeMap<String, String>,
    /// How many more steps are warm-up.
    pub steps_to_skip: u64,
    /// The device timelines, without figures. Timelines of one name and method share one.
    timelines: Vec<Device>,
    window: Journal,
    /// The threads that ended the steps in `window`.
    steppers: Steppers,
    batches: Batches,
    postponed: Postponed,
    since_reset: Journal,
    /// Whether `since_reset` has a step log of its own. Until a part of the window is taken, it
    /// shares the window's log, so that each step is added only once.
    has_own_steps: bool,
    warmup: Option<Journal>,
}

/// A copy of what a profile needs from the collector, besides a journal.
struct Excerpt {
    catalogue: Catalogue,
    metadata: BTreeMap<String, String>,
    names: ThreadNames,
    is_warmup: bool,
    /// The number after that of the last trace event.
    events: u64,
    now_ns: u64,
}

impl Collector {
    pub fn new() -> Self {
        Self { catalogue: Catalogue::of_program(), ..Self::default() }
    }

    /// This also brings the steps up to date, so call it before copying a journal.
    fn excerpt(&mut self) -> Excerpt {
        self.empty_batches();
        self.describe_postponed();
        Excerpt {
            catalogue: self.catalogue.clone(),
            metadata: self.metadata.clone(),
            names: self.threads.names.clone(),
            is_warmup: self.steps_to_skip > 0,
            events: trace::written(),
            now_ns: clock::wall_ns(),
        }
    }

    /// A copy of the journal of everything since the last reset.
    fn whole_journal(&self) -> Journal {
        let mut journal = self.since_reset.clone();
        if !self.has_own_steps {
            journal.steps = self.window.steps.clone();
        }
        journal
    }

    /// Gives `since_reset` its own copy of the steps. Call it before any are taken out of the
    /// window.
    fn keep_steps_since_reset(&mut self) {
        if !std::mem::replace(&mut self.has_own_steps, true) {
            self.since_reset.steps = self.window.steps.clone();
        }
    }

    /// Starts the window anew, and returns the old one.
    fn next_window(&mut self, now_ns: u64) -> Journal {
        self.keep_steps_since_reset();
        self.replace_window(now_ns)
    }

    fn replace_window(&mut self, now_ns: u64) -> Journal {
        self.steppers = Steppers::None;
        std::mem::replace(&mut self.window, Journal::starting(now_ns))
    }

    /// Starts both journals anew, and returns that of everything since the last reset.
    fn restart(&mut self) -> Journal {
        self.recall_batches();
        self.describe_postponed();
        // An open call's time is capped at the window's length, so the window's start is read
        // first.
        let (now_ns, now) = (clock::wall_ns(), clock::now());
        self.threads.note_reset(now);
        window::reset(now);
        let window = self.replace_window(now_ns);
        let mut whole = std::mem::replace(&mut self.since_reset, Journal::starting(now_ns));
        if !std::mem::take(&mut self.has_own_steps) {
            whole.steps = window.steps;
        }
        whole
    }

    pub fn start_wall_clock(&mut self, start_ns: u64) {
        (self.window.start_ns, self.since_reset.start_ns) = (start_ns, start_ns);
    }

    /// Discards what threads have handed in. [`Reader::reset`] discards the rest as well.
    pub fn reset(&mut self) {
        self.threads.names.forget_exited();
        self.warmup = None;
        self.postponed.discard();
        self.restart();
    }

    /// Drops all that the parent of a fork recorded, without allocating or freeing.
    pub fn restart_in_child(&mut self) {
        #[cfg(feature = "functions")]
        functions::restart_in_child();
        self.threads.keep_only(ThreadId::current());
        std::mem::forget((
            std::mem::take(&mut self.window),
            std::mem::take(&mut self.steppers),
            std::mem::take(&mut self.batches),
            std::mem::take(&mut self.postponed),
            std::mem::take(&mut self.since_reset),
            self.warmup.take(),
        ));
        self.restart();
    }
}
