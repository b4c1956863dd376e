//! Reading profiles, behind a lock of its own: only readers wait for a reader.
//!
//! A thread that needs both locks takes this one before the session's.

use std::sync::Mutex;

use phasetime_report::Profile;
use phasetime_report::topics::Topics;

use super::lock::{self, Held};
use crate::clock;
use crate::collector::costs::Costs;
use crate::collector::devices::give_cue;
use crate::collector::{Read, Reader};
use crate::input::cue::DeviceCue;
use crate::store::storage::Storage;
use crate::store::{stack, topics};

static READER: Mutex<Option<Reader>> = Mutex::new(None);
/// Exiting threads take turns under this lock. So one of them finds the reader's lock busy only if
/// a profile is being read, and never because of another.
static DEPARTING: Mutex<()> = Mutex::new(());

pub(super) type Locked = (Held<()>, Held<Option<Reader>>);

pub(super) fn lock_for_fork() -> Locked {
    // An exiting thread never waits for the reader, so this order cannot deadlock.
    let reader = lock::hold(&READER);
    (lock::hold(&DEPARTING), reader)
}

fn settled(held: &mut Held<Option<Reader>>) -> &mut Reader {
    let new = || Reader::new(|work| super::with(|session| work(&mut session.collector)));
    let reader = held.value.get_or_insert_with(new);
    reader.settle_departures();
    reader
}

/// Runs `work` unrecorded, with the reader.
#[inline(never)]
pub(super) fn with(work: &mut dyn FnMut(&mut Reader)) {
    stack::unrecorded(|| work(settled(&mut lock::hold(&READER))));
}

/// Takes back an exiting thread's storage. If a reader is at work, the next one will harvest it.
pub fn depart(storage: &'static mut Storage) {
    stack::unrecorded(|| {
        let _turn = lock::hold(&DEPARTING);
        super::with(|session| session.collector.threads.depart(storage));
        lock::hold_if_free(&READER).as_mut().map(settled);
    });
}

#[inline]
pub fn reset() {
    with(&mut Reader::reset);
}

#[inline]
pub fn read(what: Read) -> Profile {
    let mut profile = Profile::default();
    read_with(&mut profile, what, || Topics::ALL);
    profile
}

/// A profile for a report of the runtime's own. No user can add to it, so it needs only the topics
/// that have been recorded.
#[inline]
pub(super) fn read_for_report(what: Read) -> Profile {
    let mut profile = Profile::empty(Topics::NONE);
    read_with(&mut profile, what, topics::in_use);
    profile
}

fn read_with(profile: &mut Profile, what: Read, topics: fn() -> Topics) {
    give_cue(DeviceCue::Read);
    read_into(profile, &|reader, profile, costs| reader.read(profile, what, costs));
    profile.topics = topics();
    profile.warmup.iter_mut().for_each(|warmup| warmup.topics = profile.topics);
}

#[inline]
pub fn take_thread() -> Profile {
    let mut profile = Profile::default();
    read_into(&mut profile, &Reader::take_thread);
    profile
}

fn read_into(profile: &mut Profile, fill: &dyn Fn(&mut Reader, &mut Profile, Costs)) {
    let costs = costs();
    with(&mut |reader| fill(reader, profile, costs));
    super::with(|session| {
        let settings = &session.settings;
        (profile.run.rank, profile.peak) = (settings.rank.map(|rank| rank.number), settings.peak());
        profile.run.ranks = settings.rank.and_then(|rank| rank.of);
        if let Some(warmup) = &mut profile.warmup {
            (warmup.run, warmup.peak) = (profile.run.clone(), profile.peak);
        }
    });
}

/// What a call costs. It is measured once, without a lock, and only on the machine's own clocks.
fn costs() -> Costs {
    match super::with(|session| (session.costs, session.measure_costs)) {
        _ if !clock::is_measurable() => Costs::default(),
        (Some(costs), _) => costs,
        (None, None) => Costs::default(),
        (None, Some(measure)) => {
            let costs = measure();
            super::with(|session| *session.costs.insert(costs))
        }
    }
}
