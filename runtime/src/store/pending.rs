//! Lets a reader tell how long the futures that have not ended have waited so far.
//!
//! Between polls a future holds a ticket from the node of its latest poll. The node keeps the number
//! of tickets and the sum of their ticks, from which their waiting follows for any moment.

use std::sync::atomic::{AtomicU64, Ordering, Ordering::SeqCst, fence};

use super::link::leak;
use super::node::PathNode;
use super::stack;
use super::word::Word;

pub struct Ticket {
    book: &'static TicketBook,
    /// The start of the future's first poll, plus its busy time. All the time since then is
    /// waiting.
    since: u64,
}

/// The sums of the tickets that one node has issued. It is allocated with the first.
#[derive(Default)]
pub struct TicketBook {
    /// Odd while the node's writer changes the next two.
    version: Word,
    count: Word,
    ticks: Word,
    /// The tickets that were given up on another thread, or outside a poll.
    dropped_count: AtomicU64,
    dropped_ticks: AtomicU64,
    pub tentative: TentativeCalls,
}

/// Polls that count as calls until more is known, as the entries of a span that is still open do.
///
/// A reader may show them and leave them here, or make them final. Whoever takes one out must count
/// it as a call.
#[derive(Default)]
pub struct TentativeCalls(AtomicU64);

impl TentativeCalls {
    #[inline]
    pub fn add_one(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    pub fn count(&self) -> u64 {
        self.0.load(SeqCst)
    }

    /// Subtracts up to `most`, and returns how many that was.
    #[inline]
    pub fn take(&self, most: u64) -> u64 {
        let less = |count: u64| (count > 0).then(|| count.saturating_sub(most));
        self.0.fetch_update(SeqCst, SeqCst, less).map_or(0, |count| count.min(most))
    }
}

impl Ticket {
    /// Only the node's writer may call this.
    #[inline(always)]
    pub fn issue(node: &PathNode, since: u64) -> Self {
        Self::issue_from(node.tickets.get().unwrap_or_else(|| TicketBook::open(node)), since)
    }

    /// Like `issue`, from the book of a node that has one.
    #[inline(always)]
    pub fn issue_from(book: &'static TicketBook, since: u64) -> Self {
        book.add(1, since);
        Self { book, since }
    }

    /// Moves the ticket's `since` after a further poll. Only the writer of its node may call this.
    #[inline(always)]
    pub fn renew(&mut self, since: u64) {
        self.book.add(0, since.wrapping_sub(std::mem::replace(&mut self.since, since)));
    }

    /// Hands the ticket in, as the writer of `node`. If that node issued it, plain stores are
    /// enough. Any other ticket is dropped, which takes atomic additions.
    #[inline(always)]
    pub fn redeem(self, node: &PathNode) {
        if node.tickets.get().is_some_and(|book| std::ptr::eq(book, self.book)) {
            self.book.add(u64::MAX, self.since.wrapping_neg());
            std::mem::forget(self);
        }
    }
}

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        self.book.dropped_count.fetch_add(1, SeqCst);
        self.book.dropped_ticks.fetch_add(self.since, SeqCst);
    }
}

static BOOKS: AtomicU64 = AtomicU64::new(0);

/// How many nodes have issued tickets. While it stays the same, a reader need not look for more.
pub fn books() -> u64 {
    BOOKS.load(Ordering::Acquire)
}

impl TicketBook {
    #[cold]
    fn open(node: &PathNode) -> &'static Self {
        let book = stack::unrecorded(|| leak(Self::default()));
        node.tickets.set(Some(book));
        BOOKS.fetch_add(1, Ordering::Release);
        book
    }

    #[inline(always)]
    fn add(&self, count: u64, ticks: u64) {
        let version = self.version.get();
        self.version.set(version.wrapping_add(1));
        fence(Ordering::Release);
        if count != 0 {
            self.count.add(count);
        }
        self.ticks.add(ticks);
        fence(Ordering::Release);
        self.version.set(version.wrapping_add(2));
    }

    fn issued(&self) -> Option<(u64, u64)> {
        let version = self.version.get();
        fence(Ordering::Acquire);
        let sums = (self.count.get(), self.ticks.get());
        fence(Ordering::Acquire);
        (version % 2 == 0 && self.version.get() == version).then_some(sums)
    }

    /// How many futures hold a ticket, and the ticks that they have waited by `now`. The loads are
    /// ordered so that a race with a drop gives too little waiting, and never too much.
    pub fn outstanding(&self, now: u64) -> Option<(u64, u64)> {
        const ATTEMPTS: usize = 100;
        let (count, ticks) = (0..ATTEMPTS).find_map(|_| self.issued())?;
        let ticks = ticks.wrapping_sub(self.dropped_ticks.load(SeqCst));
        let count = count.wrapping_sub(self.dropped_count.load(SeqCst));
        let waited = count.wrapping_mul(now).wrapping_sub(ticks) as i64;
        (count as i64 > 0).then_some((count, waited.max(0) as u64))
    }
}
