//! Remembers where each call of the driver was made, until the records of its work arrive.
//!
//! Nothing says when a call has had its last record: a graph or a copy gives any number, and a launch
//! that failed or was captured gives none. So calls are forgotten a generation at a time, once CUPTI has
//! handed back every buffer that it held when they were made.

use std::collections::HashMap;

use phasetime::__private::LaunchSite;
use phasetime::Launch;

use super::inbox::Loans;
use super::records::{Activity, Work};

/// How many calls a generation usually holds. A driver queues only a few thousand for each stream.
const GENERATION: usize = 1 << 15;
/// The most calls that wait for their first record. One long kernel keeps all later records back.
const MOST_AWAITED: usize = 200_000;
/// A generation of calls that have had a record ends at this size, even while a buffer is held.
const MOST_ANSWERED: usize = 100_000;

pub struct Call {
    pub correlation: u32,
    /// Whether the thread's previous call had this number too. That happens when one call of CUDA's
    /// runtime makes several of the driver.
    pub continues: bool,
    pub origin: Origin,
    /// How many kernels are to come, if that is known.
    pub kernels: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Site(LaunchSite),
    /// Inside `StreamTimer::time`, which names the work.
    Wrapped(Launch),
    /// While recording was paused.
    Unrecorded,
}

#[derive(Default)]
pub struct Origins {
    awaited: Generations,
    /// The calls that have had a record and may have more. They are kept apart, so that any number of
    /// them may pass while one slow kernel is awaited.
    answered: Generations,
}

impl Origins {
    /// Remembers a call, unless too many are waiting. Its work then counts as lost.
    pub fn add(&mut self, mut call: Call) {
        // Unless this call continues it, a call with the same number is from before the numbers wrapped.
        if let Some(first) = self.awaited.take(call.correlation).filter(|_| call.continues) {
            call.origin = first.origin;
            call.kernels = first.kernels.zip(call.kernels).map(|(some, more)| some + more);
        }
        if self.awaited.len() < MOST_AWAITED {
            self.awaited.young.insert(call.correlation, call);
        }
    }

    pub fn claim(&mut self, &Activity { correlation, work, .. }: &Activity) -> Option<Origin> {
        let mut call =
            self.awaited.take(correlation).or_else(|| self.answered.take(correlation))?;
        let origin = call.origin;
        if let Origin::Wrapped(launch) = &mut call.origin {
            *launch = launch.without_work();
        }
        if let (Some(count), Work::Kernel(_)) = (&mut call.kernels, work) {
            *count -= 1;
        }
        if call.kernels != Some(0) {
            self.answered.young.insert(correlation, call);
        }
        Some(origin)
    }

    pub fn forget_the_oldest(&mut self, loans: Loans) {
        self.awaited.age(loans, false);
        self.answered.age(loans, self.answered.young.len() >= MOST_ANSWERED);
    }
}

#[derive(Default)]
struct Generations {
    young: HashMap<u32, Call>,
    old: HashMap<u32, Call>,
    /// How many buffers had been lent when the last of the old calls was made. A round counts the loans
    /// before it takes the calls, so only the round after theirs can tell.
    loans_of_old: Option<u64>,
}

impl Generations {
    fn len(&self) -> usize {
        self.young.len() + self.old.len()
    }

    fn take(&mut self, correlation: u32) -> Option<Call> {
        self.young.remove(&correlation).or_else(|| self.old.remove(&correlation))
    }

    fn age(&mut self, loans: Loans, is_forced: bool) {
        let is_due = self.young.len() >= GENERATION || self.len() >= MOST_AWAITED;
        let loans_of_old = *self.loans_of_old.get_or_insert(loans.so_far);
        if is_forced || is_due && (self.old.is_empty() || !loans.has_any_of_the_first(loans_of_old))
        {
            (self.old, self.loans_of_old) = (std::mem::take(&mut self.young), None);
        }
    }
}
