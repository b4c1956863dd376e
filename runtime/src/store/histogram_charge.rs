//! What `room` has been charged for one node's histogram.
//!
//! A node keeps its buckets for ever, but a report shows only those that were used since the node
//! was last a spare. Those cannot outnumber the writes since then.

use super::room;
use super::tally::Tally;
use super::word::Word;

pub struct HistogramCharge {
    kept_buckets: Word,
    shown_buckets: Word,
    /// The tally's count of writes when the node was last a spare.
    first_write: Word,
    /// The next charge is due when the count of writes passes this, which is when they have
    /// doubled.
    due_after: Word,
}

impl HistogramCharge {
    pub const fn new() -> Self {
        Self {
            kept_buckets: Word::new(0),
            shown_buckets: Word::new(0),
            first_write: Word::new(0),
            due_after: Word::new(0),
        }
    }

    pub fn shown_buckets(&self) -> usize {
        self.shown_buckets.get() as usize
    }

    /// Starts the count anew, for a spare that is put back to use.
    pub fn restart(&self, tally: &Tally) {
        self.shown_buckets.set(0);
        self.first_write.set(tally.writes());
        self.due_after.set(tally.writes());
    }

    #[inline(always)]
    pub fn is_due(&self, tally: &Tally) -> bool {
        tally.writes() > self.due_after.get()
    }

    /// Charges for the growth since the last time. Returns `false` if that has left no room for more.
    pub fn renew(&self, tally: &Tally) -> bool {
        let (writes, used) = (tally.writes() - self.first_write.get(), tally.used_buckets() as u64);
        self.due_after.set(tally.writes() + writes);
        let raise = |charged: &Word, to: u64| {
            let more = to.saturating_sub(charged.get());
            charged.add(more);
            more as usize
        };
        let (new, shown) =
            (raise(&self.kept_buckets, used), raise(&self.shown_buckets, used.min(writes)));
        new + shown == 0 || room::grow_histogram(new, shown)
    }
}
