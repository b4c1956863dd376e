//! Where callbacks leave calls and records for the worker, and the buffers that CUPTI writes to.
//!
//! Everything here is bounded. If the worker falls that far behind, work is counted as lost.

use std::sync::Mutex;

use super::library::Library;
use super::origins::Call;
use super::records::Activity;
use crate::lock;

/// CUPTI keeps a buffer until all of its work has run, so a small one makes results arrive sooner.
pub const BUFFER_BYTES: usize = 64 << 10;
const MOST_BUFFERS: usize = 1_024;
/// The most calls, and the most records, that wait for the worker: about a second's at full speed.
const MOST_WAITING: usize = 1 << 18;
/// A kernel that never ends keeps its buffer, and must not keep all later work out of the reports.
const LONGEST_HOLD_NS: u64 = 10_000_000_000;

/// Launching threads have a lock to themselves, so that they do not wait while records are read.
static CALLS: Mutex<Vec<Call>> = Mutex::new(Vec::new());
static BUFFERS: Mutex<Buffers> = Mutex::new(Buffers {
    library: None,
    free: Vec::new(),
    lent: Vec::new(),
    loans: 0,
    latest_end_ns: 0,
    breaks: 0,
    deliveries: Vec::new(),
    waiting: 0,
    lost: 0,
});

struct Buffers {
    library: Option<&'static Library>,
    /// They are made of words, because CUPTI needs them aligned to eight bytes.
    free: Vec<Vec<u64>>,
    /// The oldest comes first.
    lent: Vec<Loan>,
    /// How many loans there have been.
    loans: u64,
    /// The latest time in any record so far.
    latest_end_ns: u64,
    /// How many times records have been dropped.
    breaks: u64,
    deliveries: Vec<Delivery>,
    /// The number of records in `deliveries`, and of those that had no room there.
    waiting: usize,
    lost: u64,
}

struct Loan {
    buffer: Vec<u64>,
    number: u64,
    /// This time had passed when the buffer was lent, so none of its work starts earlier.
    not_before_ns: u64,
    breaks: u64,
}

/// The records of one buffer.
pub struct Delivery {
    pub activities: Vec<Activity>,
    /// Where this differs between two records, some between them may be missing.
    pub breaks: u64,
}

/// What has arrived since the worker last looked.
pub struct Arrivals {
    pub deliveries: Vec<Delivery>,
    pub lost: u64,
    /// No work that has yet to arrive starts before this time.
    pub settled_ns: u64,
    pub loans: Loans,
}

/// The buffers that CUPTI has not handed back yet. Buffers are numbered in the order of lending.
#[derive(Clone, Copy)]
pub struct Loans {
    pub oldest: Option<u64>,
    pub so_far: u64,
}

impl Loans {
    pub fn has_any_of_the_first(self, count: u64) -> bool {
        self.oldest.is_some_and(|number| number < count)
    }
}

impl Buffers {
    fn loans(&self) -> Loans {
        Loans { oldest: self.lent.first().map(|loan| loan.number), so_far: self.loans }
    }
}

pub fn open(library: &'static Library) {
    lock(&BUFFERS).library = Some(library);
}

pub fn add_call(call: Call) {
    let mut calls = lock(&CALLS);
    if calls.len() < MOST_WAITING {
        calls.push(call);
    }
}

/// The start of a buffer of `BUFFER_BYTES`, which stays valid until it is taken back.
pub fn lend_buffer() -> Option<*mut u8> {
    let buffers = &mut *lock(&BUFFERS);
    if buffers.lent.len() == MOST_BUFFERS {
        buffers.breaks += 1;
        return None;
    }
    let mut buffer = buffers.free.pop().unwrap_or_else(|| vec![0; BUFFER_BYTES / 8]);
    let start = buffer.as_mut_ptr().cast();
    let Buffers { loans: number, latest_end_ns: not_before_ns, breaks, .. } = *buffers;
    buffers.lent.push(Loan { buffer, number, not_before_ns, breaks });
    buffers.loans += 1;
    Some(start)
}

/// Ends the loan of the buffer at `start`, once `read` has given its records.
pub fn take_back(start: *mut u8, read: impl FnOnce(&Library) -> Vec<Activity>) {
    let library = lock(&BUFFERS).library;
    let activities = library.map(read).unwrap_or_default();
    let latest_end_ns = activities.iter().filter_map(|it| Some(it.ran.as_ref()?.end)).max();

    let buffers = &mut *lock(&BUFFERS);
    let is_it = |loan: &Loan| loan.buffer.as_ptr().addr() == start.addr();
    let Some(position) = buffers.lent.iter().position(is_it) else { return };
    let Loan { buffer, breaks, .. } = buffers.lent.remove(position);
    buffers.free.push(buffer);
    buffers.latest_end_ns = buffers.latest_end_ns.max(latest_end_ns.unwrap_or(0));
    if buffers.waiting < MOST_WAITING {
        buffers.waiting += activities.len();
        buffers.deliveries.push(Delivery { activities, breaks });
    } else {
        buffers.lost += activities.len() as u64;
        buffers.breaks += 1;
        buffers.lent[position..].iter_mut().for_each(|later| later.breaks += 1);
    }
}

pub fn loans() -> Loans {
    lock(&BUFFERS).loans()
}

/// Takes all records, and trades the empty `calls` for those that have been made.
pub fn take(calls: &mut Vec<Call>) -> Arrivals {
    let arrivals = {
        let buffers = &mut *lock(&BUFFERS);
        buffers.waiting = 0;
        Arrivals {
            deliveries: std::mem::take(&mut buffers.deliveries),
            lost: std::mem::take(&mut buffers.lost),
            settled_ns: buffers.lent.first().map_or(u64::MAX, |oldest| {
                oldest.not_before_ns.max(buffers.latest_end_ns.saturating_sub(LONGEST_HOLD_NS))
            }),
            loans: buffers.loans(),
        }
    };
    // A call comes before its records, so in this order the call of each record is there.
    std::mem::swap(calls, &mut lock(&CALLS));
    arrivals
}
