//! How long a span's entries lasted, and how much of its life they fill.

use std::time::Duration;

use phasetime::__private::StayTicks;

/// The least total time from which the rhythm tells anything. Below it, noise could make the drop
/// of a future seem as long as its polls.
const LEAST_TELLING: Duration = Duration::from_micros(200);
/// The entry in which a future is dropped is expected to be this many times shorter than a poll.
const POLLS_OUTLAST_DROP: u64 = 4;

#[derive(Default)]
pub struct Rhythm {
    entries: u64,
    all: StayTicks,
    latest_busy: u64,
}

impl Rhythm {
    pub fn add(&mut self, entry: StayTicks) {
        let all = &mut self.all;
        all.start = if self.entries == 0 { entry.start } else { all.start.min(entry.start) };
        (all.end, all.busy) = (all.end.max(entry.end), all.busy.saturating_add(entry.busy));
        (self.entries, self.latest_busy) = (self.entries + 1, entry.busy);
    }

    /// Whether the span has spent more time in its entries than between them.
    pub fn is_mostly_entered(&self) -> bool {
        self.all.busy > self.all.end.saturating_sub(self.all.start) / 2
    }

    /// Whether a loop, or several threads, seem to have entered it for one piece of work each time.
    pub fn is_of_repeated_work(&self) -> bool {
        let earlier_mean = (self.all.busy - self.latest_busy) / (self.entries.max(2) - 1);
        self.is_mostly_entered()
            && self.latest_busy >= earlier_mean / POLLS_OUTLAST_DROP
            && self.all.busy_time() >= LEAST_TELLING
    }
}
