//! Decides how the entries of one span count as calls.
//!
//! A future's span is entered at each poll, and a span that a struct keeps is entered at each use.
//! `tracing` reports both alike. They differ in how they end: a future enters its span once more to
//! be dropped, and lets go of it at once. So an entry's time is recorded when it ends, and its call
//! is tentative until the kind of span is known.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use phasetime::__private::{Stays, TheirCalls};

use crate::callsites::Callsite;
use crate::key::SpanKey;
use crate::rhythm::Rhythm;

/// With this many undecided batches in one span, or in the process, the span's kind is guessed so
/// that memory stays bounded.
const MOST_IN_SPAN: usize = 256;
const MOST_IN_PROCESS: usize = 50_000;

static UNDECIDED: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum SpanKind {
    #[default]
    Unknown,
    /// All of its entries are one call.
    Future,
    /// Each of its entries is a call.
    Kept,
}

#[derive(Default)]
pub struct Entries {
    pub key: SpanKey,
    kind: SpanKind,
    /// Whether the span was first entered straight after it was made, as under `#[instrument]`.
    entered_on_creation: bool,
    count: u64,
    /// How many entries a reader has counted as calls for good, while the kind was unknown.
    counted_by_reader: u64,
    /// The timing of the entries, up to the one that showed the span to be a future's.
    rhythm: Rhythm,
    /// The entries while the kind is unknown. Each is a tentative call.
    undecided: Vec<Batch>,
    /// All the entries joined into one, once the kind is known.
    joined: Option<Stays>,
}

/// One entry, or several on one path whose own durations have been given up.
struct Batch {
    stays: Stays,
    entries: u64,
}

impl Entries {
    /// Takes out the call that the next entry continues, if the span is a future's. It comes back
    /// through `add`.
    pub fn take_call(&mut self, callsite: &Callsite) -> Option<Stays> {
        self.follow_callsite(callsite);
        self.joined.take_if(|_| self.kind == SpanKind::Future)
    }

    pub fn add(&mut self, mut entry: Stays, entered_on_creation: bool, callsite: &Callsite) {
        self.entered_on_creation |= entered_on_creation;
        self.count += 1;
        if self.count > 1 {
            callsite.note_other_use();
        }
        if entry.must_resume() {
            self.settle(SpanKind::Future);
        }
        self.follow_callsite(callsite);
        if self.kind != SpanKind::Future {
            entry.stop_waiting();
            self.rhythm.add(entry.ticks());
        }
        match self.kind {
            SpanKind::Unknown => return self.keep_undecided(entry),
            SpanKind::Kept => entry.count(TheirCalls::One),
            SpanKind::Future => {}
        }
        self.join(entry);
    }

    /// Counts the span's calls as it closes. `is_closed_on_exit` says whether it was dropped as
    /// soon as it was left.
    pub fn close(mut self, is_closed_on_exit: bool, callsite: &Callsite) {
        let is_future = callsite.makes_futures()
            || self.count > 1
                && is_closed_on_exit
                && (self.kind == SpanKind::Future || !self.rhythm.is_of_repeated_work());
        match self.count {
            _ if is_future => callsite.note_future(),
            1 => callsite.note_single_entry(),
            _ => {}
        }
        if self.kind == SpanKind::Unknown {
            self.settle(if is_future { SpanKind::Future } else { SpanKind::Kept });
        }
        // If an earlier guess was wrong, the calls that it counted stay. The waiting time still
        // comes out right.
        let calls = match self.kind {
            _ if is_future && self.counted_by_reader > 0 => TheirCalls::OneAlreadyCounted,
            _ if is_future => TheirCalls::One,
            SpanKind::Future => TheirCalls::Summed(self.count - self.counted_by_reader),
            _ => return,
        };
        self.joined.take().into_iter().for_each(|joined| joined.finish(calls));
    }

    fn follow_callsite(&mut self, callsite: &Callsite) {
        if self.kind != SpanKind::Future && callsite.makes_futures() {
            self.settle(SpanKind::Future);
        }
    }

    fn settle(&mut self, kind: SpanKind) {
        self.kind = kind;
        let batches = self.take_undecided();
        // The latest batches are withdrawn first, since any calls that a reader has made final are
        // the earliest.
        for Batch { stays, entries } in batches.iter().rev() {
            let counted = stays.withdraw(*entries);
            self.counted_by_reader += counted;
            match entries - counted {
                _ if kind != SpanKind::Kept => {}
                0 => {}
                1 if *entries == 1 => stays.count(TheirCalls::One),
                calls => stays.count(TheirCalls::Summed(calls)),
            }
        }
        batches.into_iter().for_each(|batch| self.join(batch.stays));
    }

    fn join(&mut self, later: Stays) {
        self.joined = Some(later.after(self.joined.take()));
    }

    fn take_undecided(&mut self) -> Vec<Batch> {
        if !self.undecided.is_empty() {
            UNDECIDED.fetch_sub(self.undecided.len(), Relaxed);
        }
        mem::take(&mut self.undecided)
    }

    fn keep_undecided(&mut self, stays: Stays) {
        stays.count_tentatively();
        self.undecided.push(Batch { stays, entries: 1 });
        let in_process = UNDECIDED.fetch_add(1, Relaxed);
        if in_process >= MOST_IN_PROCESS || self.undecided.len() >= MOST_IN_SPAN {
            self.make_room();
        }
    }

    fn make_room(&mut self) {
        if !self.entered_on_creation {
            return self.settle(SpanKind::Kept);
        }
        if !self.rhythm.is_mostly_entered() {
            return self.settle(SpanKind::Future);
        }
        // A span that is made for a loop looks like a future that computes, until it closes. So the
        // decision waits, and batches on the same path are joined to make room.
        for Batch { mut stays, mut entries } in self.take_undecided() {
            if let Some(at) = self.undecided.iter().position(|it| it.stays.shares_path(&stays)) {
                let earlier = self.undecided.remove(at);
                (stays, entries) = (stays.after(Some(earlier.stays)), entries + earlier.entries);
            }
            self.undecided.push(Batch { stays, entries });
        }
        UNDECIDED.fetch_add(self.undecided.len(), Relaxed);
        if self.undecided.len() > MOST_IN_SPAN / 2 {
            self.settle(SpanKind::Kept);
        }
    }
}

impl Drop for Entries {
    fn drop(&mut self) {
        self.take_undecided();
    }
}
