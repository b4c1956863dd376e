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
use crate::rhythm::Rhythm;

/// With this many undecided batches in one span, or in the process, the span's kind is guessed so
/// that memory stays bounded.
const MOST_IN_SPAN: usize = 256;
const MOST_IN_PROCESS: usize = 50_000;
/// A span that closes leaves room for this many batches to the next.
const ROOM_KEPT: usize = 2;

/// The undecided batches of all spans, but for the first of each. Most spans have only that one, and
/// threads would queue for this count.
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
    /// All the entries joined into one, once the kind is known. A future's next entry borrows the box.
    joined: Option<Box<Stays>>,
}

/// One entry, or several on one path whose own durations have been given up.
struct Batch {
    stays: Stays,
    entries: u64,
}

impl Entries {
    /// Takes out the call that the next entry continues, if the span is a future's. It comes back
    /// through `add_resumed`.
    #[inline]
    pub fn take_call(&mut self, callsite: &Callsite) -> Option<Box<Stays>> {
        self.follow_callsite(callsite);
        self.joined.take_if(|joined| self.kind == SpanKind::Future && !joined.is_empty())
    }

    #[inline]
    pub fn add_resumed(&mut self, mut call: Box<Stays>, callsite: &Callsite) {
        self.count_entry(callsite);
        match &mut self.joined {
            // Another thread was in the span at the same time.
            Some(other) => other.append(&mut call),
            None => self.joined = Some(call),
        }
    }

    #[inline]
    pub fn add(&mut self, entry: &mut Stays, entered_on_creation: bool, callsite: &Callsite) {
        self.entered_on_creation |= entered_on_creation;
        self.count_entry(callsite);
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

    /// Counts the span's calls as it closes, and starts afresh for another span. `is_closed_on_exit`
    /// says whether it was dropped as soon as it was left.
    pub fn close(&mut self, is_closed_on_exit: impl FnOnce() -> bool, callsite: &Callsite) {
        let is_future = callsite.makes_futures()
            || self.count > 1
                && is_closed_on_exit()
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
            _ if is_future && self.counted_by_reader > 0 => Some(TheirCalls::OneAlreadyCounted),
            _ if is_future => Some(TheirCalls::One),
            SpanKind::Future => Some(TheirCalls::Summed(self.count - self.counted_by_reader)),
            _ => None,
        };
        if let Some(joined) = &mut self.joined {
            calls.into_iter().for_each(|calls| joined.finish(calls));
            **joined = Stays::default();
        }
        // The allocations stay, for the next span.
        self.undecided.shrink_to(ROOM_KEPT);
        (self.kind, self.entered_on_creation, self.rhythm) = Default::default();
        (self.count, self.counted_by_reader) = (0, 0);
    }

    #[inline]
    fn count_entry(&mut self, callsite: &Callsite) {
        self.count += 1;
        if self.count > 1 {
            callsite.note_other_use();
        }
    }

    #[inline]
    fn follow_callsite(&mut self, callsite: &Callsite) {
        if self.kind != SpanKind::Future && callsite.makes_futures() {
            self.settle(SpanKind::Future);
        }
    }

    fn settle(&mut self, kind: SpanKind) {
        self.kind = kind;
        let mut batches = self.take_undecided();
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
        batches.iter_mut().for_each(|batch| self.join(&mut batch.stays));
        batches.clear();
        self.undecided = batches;
    }

    #[inline]
    fn join(&mut self, later: &mut Stays) {
        self.joined.get_or_insert_default().append(later);
    }

    fn take_undecided(&mut self) -> Vec<Batch> {
        if self.undecided.len() > 1 {
            UNDECIDED.fetch_sub(self.undecided.len() - 1, Relaxed);
        }
        mem::take(&mut self.undecided)
    }

    #[inline]
    fn keep_undecided(&mut self, entry: &mut Stays) {
        entry.count_tentatively();
        let is_first = self.undecided.is_empty();
        self.undecided.reserve_exact(is_first.into());
        self.undecided.push(Batch { stays: mem::take(entry), entries: 1 });
        if is_first {
            return;
        }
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
        for mut batch in self.take_undecided() {
            if let Some(at) =
                self.undecided.iter().position(|it| it.stays.shares_path(&batch.stays))
            {
                let mut later = mem::replace(&mut batch, self.undecided.remove(at));
                batch.stays.append(&mut later.stays);
                batch.entries += later.entries;
            }
            self.undecided.push(batch);
        }
        UNDECIDED.fetch_add(self.undecided.len() - 1, Relaxed);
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
