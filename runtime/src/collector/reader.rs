//! The long work of reading, which borrows the collector only for moments.
//!
//! A harvest reads what each thread wrote since the last one and adds it to two ledgers: the
//! current window, and everything since the last reset.

use phasetime_report::Profile;
use phasetime_report::topics::Topics;

use super::Collector;
use super::convert::{self, Keys, Period};
use super::costs::Costs;
use super::ledger::{Ledger, Ledgers};
use super::open::OpenCall;
use super::threads::{Resting, Seat};
use super::trees::Seen;
use crate::store::{room, window};

/// Runs a function with the collector, under its lock.
pub type Lend = fn(&mut dyn FnMut(&mut Collector));

pub struct Reader {
    lend: Lend,
    pub(super) seen: Seen,
    pub(super) ledgers: Ledgers,
    warmup: Option<Warmup>,
}

struct Warmup {
    ledger: Ledger,
    end_ns: u64,
    /// The calls that were open when it ended. Their later time belongs to the figures after it.
    open: Vec<OpenCall>,
    /// Whether it still belongs to the current window, which it does until the first `take`.
    is_in_window: bool,
    /// Allocates its profile. That needs the long code that drops one, which a program without steps
    /// is thus linked without.
    new_profile: fn() -> Box<Profile>,
}

/// What a reader asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Read {
    Snapshot,
    Take,
    SinceReset,
    /// Like `SinceReset`, for Prometheus. It has no trace, and no keys of sections that have many.
    Scrape,
}

impl Reader {
    pub fn new(lend: Lend) -> Self {
        Self { lend, seen: Seen::default(), ledgers: Ledgers::default(), warmup: None }
    }

    #[inline]
    pub(super) fn collector<R>(&self, work: impl FnOnce(&mut Collector) -> R) -> R {
        let (mut work, mut result) = (Some(work), None);
        (self.lend)(&mut |collector| result = work.take().map(|work| work(collector)));
        result.expect("the work has run")
    }

    /// Copies the seats. Only the reader vacates one, so their tenants stay the same while it
    /// reads.
    pub(super) fn seats(&self) -> Vec<Seat> {
        self.collector(|collector| collector.threads.seats.clone())
    }

    pub fn harvest(&mut self) -> Vec<Seat> {
        #[cfg(feature = "functions")]
        super::functions::harvest(self.ledgers.kept());
        let seats = self.seats();
        self.seen.harvest(&seats, self.ledgers.kept());
        room::note_readouts(self.ledgers.since_reset().size());
        seats
    }

    /// Fills an empty profile.
    pub fn read(&mut self, profile: &mut Profile, what: Read, costs: Costs) {
        // An open call's time is capped at the window's length, so the window's end is read after
        // it.
        let seats = self.harvest();
        let open = &match what {
            Read::Take | Read::Scrape => self.seen.final_open_calls(&seats, self.ledgers.kept()),
            Read::Snapshot | Read::SinceReset => self.seen.open_calls(&seats),
        };
        let is_whole = matches!(what, Read::SinceReset | Read::Scrape);
        let warmup = self.warmup.as_ref().filter(|warmup| is_whole || warmup.is_in_window);
        let (excerpt, ref mut journal, ref mut warmup_journal) = self.collector(|collector| {
            if what == Read::Take {
                collector.recall_batches();
            }
            let excerpt = collector.excerpt();
            let journal = match what {
                Read::Take => {
                    window::advance();
                    collector.next_window(excerpt.now_ns)
                }
                Read::Snapshot => collector.window.clone(),
                Read::SinceReset | Read::Scrape => collector.whole_journal(),
            };
            (excerpt, journal, warmup.and_then(|_| collector.warmup.clone()))
        });
        let keys = if what == Read::Scrape { Keys::OfSectionsWithFew } else { Keys::All };
        let ledger = if is_whole { self.ledgers.since_reset() } else { self.ledgers.window() };
        let (end_ns, has_trace) = (excerpt.now_ns, what != Read::Scrape);
        let period = Period { ledger, journal, open, end_ns, has_trace };
        convert::fill(profile, &excerpt, period, keys, costs);
        if let (Some(Warmup { ledger, end_ns, open, new_profile, .. }), Some(journal)) =
            (warmup, warmup_journal)
        {
            let figures = profile.warmup.get_or_insert_with(new_profile);
            let period = Period { ledger, journal, open, end_ns: *end_ns, has_trace: false };
            convert::fill(figures, &excerpt, period, keys, costs);
            figures.is_warmup = true;
        }
        if what == Read::Take {
            let window = self.ledgers.restart_window();
            for call in open.iter().filter(|call| !call.absence.is_none()) {
                *window.earlier_absence.at(call.id()) = call.absence;
            }
            self.warmup.iter_mut().for_each(|warmup| warmup.is_in_window = false);
        }
    }

    pub fn reset(&mut self) {
        let (seats, is_tight) = (self.seats(), room::is_tight());
        (self.ledgers, self.warmup) = Default::default();
        room::note_readouts(0);
        self.seen.harvest(&seats, &mut []);
        #[cfg(feature = "functions")]
        super::functions::harvest(&mut []);
        self.seen.settle_tentative(&seats, &mut []);
        if is_tight {
            self.seen.mark_discarded(&seats);
        }
        self.collector(|collector| {
            if is_tight {
                room::give_back(window::resets() + 1);
            }
            collector.reset();
        });
    }

    /// Keeps everything so far as the warm-up, if `is_over` says so. The collector stays locked
    /// from that question until the restart, so that no step can end between the two.
    pub fn end_warmup(&mut self, is_over: &mut dyn FnMut(&mut Collector) -> bool) {
        let seats = self.harvest();
        let open = self.seen.final_open_calls(&seats, self.ledgers.kept());
        let end_ns = self.collector(|collector| {
            is_over(collector).then(|| {
                collector.warmup = Some(collector.restart());
                room::set_warming_up(false);
                collector.window.start_ns
            })
        });
        if let Some(end_ns) = end_ns {
            let ledger = self.ledgers.restart();
            let new_profile = || Box::new(Profile::empty(Topics::NONE));
            self.warmup = Some(Warmup { ledger, end_ns, open, is_in_window: true, new_profile });
        }
    }

    /// Keeps the figures of the threads that have exited, and frees their storages for others.
    pub fn settle_departures(&mut self) {
        let take = |collector: &mut Collector| {
            let storage = collector.threads.departed.pop()?;
            Some((collector.threads.seats[storage.number()], storage))
        };
        // Threads may exit as fast as this loop runs, so it takes only those that have exited by
        // now.
        for _ in 0..self.collector(|collector| collector.threads.departed.len()) {
            let Some((seat @ Seat { tenant: Some(tenant), .. }, storage)) = self.collector(take)
            else {
                continue;
            };
            self.seen.harvest(&[seat], self.ledgers.kept());
            self.seen.settle_tentative(&[seat], self.ledgers.kept());
            seat.nodes().for_each(|node| node.tally.forget_extremes());
            room::note_readouts(self.ledgers.since_reset().size());
            let resting = self.collector(|collector| {
                collector.threads.vacate(storage);
                collector.recall_batch_of(tenant.id);
                collector.steppers.fold(tenant.id);
                collector.threads.names.note_exit(tenant.id, room::admits_exited())
            });
            if resting != Resting::Apart {
                let warmup = self.warmup.as_mut().map(|warmup| &mut warmup.ledger);
                for ledger in self.ledgers.kept().iter_mut().chain(warmup) {
                    ledger.fold_thread(tenant.id, resting == Resting::Folded);
                }
                room::note_readouts(self.ledgers.since_reset().size());
            }
        }
    }

    /// Drops all that the parent of a fork read, without allocating or freeing.
    pub fn restart_in_child(&mut self) {
        std::mem::forget((
            std::mem::take(&mut self.seen),
            std::mem::take(&mut self.ledgers),
            self.warmup.take(),
        ));
    }
}
