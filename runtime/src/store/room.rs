//! The process's bound on memory, and who may have what is left of it.
//!
//! A path costs its node, which is kept for ever, and more again in a reader and its report, which a
//! reset can give back. Both are charged when the path is made, so a report always fits.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering, Ordering::Relaxed};

use super::identity::Identity;
use super::link::{self, Link, leak};

pub const DEFAULT_LIMIT: usize = 128_000_000;

// These are measured: `tests/programs` holds the process to its bound in every format.
/// The bytes that the reader keeps for ever for each node.
const SEEN_BYTES: usize = 330;
/// The bytes that the ledgers, a profile, its analysis and the longest format take for a path.
const PATH_BYTES: usize = 2000;
/// The same for each letter of a path's key.
const LETTER_BYTES: usize = 10;
/// The same for each bucket of a path's histogram, with some to spare for buckets that come into
/// use between two charges.
const BUCKET_BYTES: usize = 120;
/// The bytes that the reader keeps for ever for each bucket.
const SEEN_BUCKET_BYTES: usize = 30;
/// The bytes for reporting a node once more, for each further thread that has used it.
const COPY_BYTES: usize = 1600;
/// The bytes for reporting a section, besides its paths.
const SECTION_BYTES: usize = 8000;
/// The bytes that a path takes in one of the slowest steps.
const STEP_PATH_BYTES: usize = 250;

// Each kind of thing is admitted until the memory in use reaches its percentage of the limit.
/// For a new key of a section that has thousands of keys.
const FOR_COUNTLESS: usize = 70;
/// For a new key of a section that has more than `MANY_KEYS`, and for the histograms of such keys.
const FOR_GROWTH: usize = 80;
/// For a new key of a section that has few.
const FOR_FEW: usize = 90;
/// For any other new path.
const FOR_PATHS: usize = 95;
/// A section with many keys gets no new node once the memory that is kept for ever is within this
/// many points of its percentage. The rest is left for reporting the spares that it reuses.
const FOR_SPARES: usize = 30;
/// The percentage of the limit that sections named at run time may take. They never give it back.
const FOR_SECTIONS: usize = 25;
/// The percentage for the slowest steps that are kept for each thread, for `take_thread`.
const FOR_OWN_STEPS: usize = 3;

const MANY_KEYS: usize = 256;

static LIMIT: AtomicUsize = AtomicUsize::new(DEFAULT_LIMIT);
/// The bytes that are kept for ever, besides those of `leak`.
static KEPT: AtomicUsize = AtomicUsize::new(0);
static PATHS: AtomicUsize = AtomicUsize::new(0);
static NAME_BYTES: AtomicUsize = AtomicUsize::new(0);
static SECTIONS: AtomicUsize = AtomicUsize::new(0);
static IS_WARMING_UP: AtomicBool = AtomicBool::new(false);
/// The bytes that a reader and its report will take, besides those for copies.
static SHOWN: AtomicUsize = AtomicUsize::new(0);
static READOUTS: AtomicUsize = AtomicUsize::new(0);
/// The number of the latest reset that gave room back.
static GIVEN_BACK_AT: AtomicU64 = AtomicU64::new(0);

pub fn limit() -> usize {
    LIMIT.load(Relaxed)
}

pub fn set_limit(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
}

/// The bytes for reporting the nodes that more than one thread has used.
fn copies() -> usize {
    READOUTS.load(Relaxed).saturating_sub(PATHS.load(Relaxed)) * COPY_BYTES
}

fn percent(share: usize) -> usize {
    limit() / 100 * share
}

fn kept() -> usize {
    link::leaked_bytes() + KEPT.load(Relaxed)
}

fn is_under(share: usize) -> bool {
    kept() + SHOWN.load(Relaxed) + copies() < percent(share)
}

/// Charges memory that is never given back.
pub fn keep(bytes: usize) {
    KEPT.fetch_add(bytes, Relaxed);
}

pub fn add_node() {
    keep(SEEN_BYTES);
}

/// Charges for reporting one more path, whose key has this many letters and histogram this many buckets.
pub fn show_path(letters: usize, buckets: usize) {
    PATHS.fetch_add(1, Relaxed);
    show(PATH_BYTES + letters * LETTER_BYTES + buckets * BUCKET_BYTES);
}

/// Charges for reporting. The charge doubles during the warm-up, since a path that runs again after
/// it is in two profiles.
fn show(bytes: usize) {
    SHOWN.fetch_add(bytes << u32::from(IS_WARMING_UP.load(Relaxed)), Relaxed);
}

pub fn set_warming_up(is_warming_up: bool) {
    IS_WARMING_UP.store(is_warming_up, Relaxed);
}

/// Charges for `new` buckets, and for reporting `shown` more. Returns whether the keys of a section
/// that has many may go on growing.
pub fn grow_histogram(new: usize, shown: usize) -> bool {
    keep(new * SEEN_BUCKET_BYTES);
    show(shown * BUCKET_BYTES);
    is_under(FOR_GROWTH)
}

pub fn has_many_keys(section: u32) -> bool {
    Census::of(section).marked.load(Relaxed) > MANY_KEYS
}

/// Charges for keeping a name, if that leaves names within this share of the limit.
#[inline]
pub fn admits_name(bytes: usize, share: usize) -> bool {
    let fits = NAME_BYTES.load(Relaxed) + bytes <= percent(share);
    if fits {
        NAME_BYTES.fetch_add(bytes, Relaxed);
        keep(bytes);
    }
    fits
}

/// Charges for a section that is named at run time, if there is room for it.
#[inline]
pub fn admits_section() -> bool {
    let fits = SECTIONS.load(Relaxed) < percent(FOR_SECTIONS) / SECTION_BYTES && is_under(FOR_FEW);
    if fits {
        SECTIONS.fetch_add(1, Relaxed);
        keep(SECTION_BYTES);
    }
    fits
}

/// How many of its heaviest paths keep their keys in one of the slowest steps. Those steps are not
/// charged, so they must fit in what paths leave of the limit.
pub fn step_paths_with_keys() -> usize {
    (limit() / 250_000).clamp(16, 256)
}

/// How many paths the slowest steps of single threads may hold together.
pub fn own_step_paths() -> usize {
    percent(FOR_OWN_STEPS) / STEP_PATH_BYTES
}

/// Records how many readouts the reader holds. Those beyond one for each path are charged as
/// copies.
pub fn note_readouts(count: usize) {
    READOUTS.store(count, Relaxed);
}

pub fn admits_path() -> bool {
    is_under(FOR_PATHS)
}

/// Whether a thread that has exited may keep figures of its own.
pub fn admits_exited() -> bool {
    copies() < limit() / 16
}

/// Whether there is room for one more key of this section. The more keys a section has, the sooner
/// it is refused. So one with ever new keys leaves room for those with few, and for histograms to grow.
pub fn admits_key(identity: &Identity, has_spare_node: bool) -> bool {
    let marked = Census::of(identity.named.id).mark(identity.hash());
    if marked <= MANY_KEYS {
        return is_under(FOR_FEW);
    }
    let share = FOR_GROWTH - (FOR_GROWTH - FOR_COUNTLESS) * marked / Census::BITS;
    // New nodes stop earlier still. Over many resets they would otherwise take all the room.
    is_under(share) && (has_spare_node || kept() < percent(share - FOR_SPARES))
}

/// A number that changes whenever a key that was refused may be worth asking for again.
#[inline]
pub fn admission_epoch() -> u64 {
    given_back_at().wrapping_add((LIMIT.load(Relaxed) as u64).rotate_left(24))
}

/// Whether a reset should give room back. Otherwise paths stay as they are, ready for their next call.
pub fn is_tight() -> bool {
    !is_under(40)
}

/// Drops all charges for reporting, at the reset with this number. Each thread then sets aside the
/// nodes that it has not used since, and charges for the others again.
pub fn give_back(resets: u64) {
    PATHS.store(0, Relaxed);
    SHOWN.store(0, Relaxed);
    for census in std::iter::successors(CENSUSES.get(), |census| census.next.get()) {
        census.bits.iter().for_each(|bits| bits.store(0, Relaxed));
        census.marked.store(0, Relaxed);
    }
    GIVEN_BACK_AT.store(resets, Ordering::Release);
}

#[inline]
pub fn given_back_at() -> u64 {
    GIVEN_BACK_AT.load(Ordering::Acquire)
}

/// Estimates how many keys one section has, over all threads and callers. Each key sets the bit
/// that its hash picks.
struct Census {
    section: u32,
    bits: [AtomicUsize; Self::BITS / usize::BITS as usize],
    marked: AtomicUsize,
    next: Link<Self>,
}

static CENSUSES: Link<Census> = Link::none();

impl Census {
    const BITS: usize = 4096;

    fn of(section: u32) -> &'static Self {
        let mut link = &CENSUSES;
        loop {
            let census = link.get_or_set(|| {
                let bits = [const { AtomicUsize::new(0) }; Self::BITS / usize::BITS as usize];
                leak(Self { section, bits, marked: AtomicUsize::new(0), next: Link::none() })
            });
            if census.section == section {
                return census;
            }
            link = &census.next;
        }
    }

    /// Returns how many bits are marked.
    fn mark(&self, hash: u32) -> usize {
        let at = hash >> (u32::BITS - Self::BITS.ilog2());
        let (word, bit) = (&self.bits[(at / usize::BITS) as usize], 1 << (at % usize::BITS));
        if word.load(Relaxed) & bit == 0 && word.fetch_or(bit, Relaxed) & bit == 0 {
            self.marked.fetch_add(1, Relaxed);
        }
        self.marked.load(Relaxed).min(Self::BITS)
    }
}
