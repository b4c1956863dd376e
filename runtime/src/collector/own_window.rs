//! Cuts the calling thread's part out of the current window.
//!
//! Every function here is `#[inline]`, so that only a program that calls `take_thread` compiles it.

use std::cell::Cell;

use phasetime_report::Profile;

use super::Reader;
use super::convert::{self, Keys, Period};
use super::costs::Costs;
use super::journal::Journal;
use super::ledger::Ledger;
use super::threads::Seat;
use crate::store::storage::ThreadId;

thread_local! {
    /// The count of resets and the wall time when this thread last took its window.
    static TAKEN_AT: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

impl Reader {
    /// Moves the calling thread's figures from the window into an empty profile.
    #[inline]
    pub fn take_thread(&mut self, profile: &mut Profile, costs: Costs) {
        let thread = ThreadId::current();
        let mut seats = self.seats();
        seats.retain(|seat| seat.tenant.is_some_and(|tenant| Some(tenant.id) == thread));
        self.seen.harvest(&seats, self.ledgers.kept());
        // This thread is the nodes' writer, so it can restart their extremes itself. Advancing the
        // window would restart those of every other thread too.
        for node in seats.iter().flat_map(Seat::nodes) {
            node.tally.forget_extremes();
            node.fast_window.set(0);
        }
        let open = &self.seen.final_open_calls(&seats, self.ledgers.kept());
        let mut own = Ledger::default();
        if let Some(thread) = thread {
            let window = self.ledgers.window_apart();
            own.threads.extend(window.remove_thread(thread).map(|readouts| (thread, readouts)));
            own.earlier_absence = window.restart_absence(thread, open);
        }
        let (excerpt, ref mut journal) = self.collector(|collector| {
            collector.recall_batches();
            let excerpt = collector.excerpt();
            collector.keep_steps_since_reset();
            let window = &mut collector.window;
            let (resets, taken_ns) = TAKEN_AT.replace((window.resets, excerpt.now_ns));
            let start_ns = window.start_ns.max(if resets == window.resets { taken_ns } else { 0 });
            let steps = thread.map(|thread| collector.steppers.take(thread, &mut window.steps));
            (excerpt, Journal { start_ns, steps: steps.unwrap_or_default(), ..Journal::default() })
        });
        let period =
            Period { ledger: &own, journal, open, end_ns: excerpt.now_ns, has_trace: false };
        convert::fill(profile, &excerpt, period, Keys::All, costs);
    }
}
