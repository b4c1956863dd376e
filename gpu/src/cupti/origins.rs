//! Remembers where each call of the driver was made, until the records of its work arrive.

use std::collections::HashMap;

use phasetime::__private::LaunchSite;
use phasetime::Launch;

use super::records::{Activity, Work};

/// How many calls a generation holds. A driver queues only a few thousand for each stream.
const GENERATION: usize = 1 << 15;

pub struct Call {
    pub correlation: u32,
    pub origin: Origin,
    pub is_one_kernel: bool,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Site(LaunchSite),
    /// Inside `StreamTimer::time`, which names the work.
    Wrapped(Launch),
    /// While recording was paused.
    Unrecorded,
}

struct Awaited {
    origin: Origin,
    /// How many kernels are to come, if that is known. One call of CUDA's runtime may make several
    /// calls of the driver, which then share a number.
    kernels: Option<u32>,
}

/// A graph or a copy gives any number of records, and a launch that failed or was captured gives
/// none. So such calls are kept until a generation of others has followed them.
#[derive(Default)]
pub struct Origins {
    young: HashMap<u32, Awaited>,
    old: HashMap<u32, Awaited>,
}

impl Origins {
    pub fn add(&mut self, Call { correlation, origin, is_one_kernel }: Call) {
        let awaited = self.young.entry(correlation).or_insert(Awaited { origin, kernels: Some(0) });
        awaited.kernels = awaited.kernels.filter(|_| is_one_kernel).map(|count| count + 1);
    }

    pub fn claim(&mut self, Activity { correlation, work, .. }: &Activity) -> Option<Origin> {
        let calls =
            if self.young.contains_key(correlation) { &mut self.young } else { &mut self.old };
        let awaited = calls.get_mut(correlation)?;
        let origin = awaited.origin;
        if let Origin::Wrapped(launch) = &mut awaited.origin {
            *launch = launch.without_work();
        }
        match (&mut awaited.kernels, work) {
            (Some(1), Work::Kernel(_)) => _ = calls.remove(correlation),
            (Some(count), Work::Kernel(_)) => *count -= 1,
            _ => {}
        }
        Some(origin)
    }

    pub fn forget_the_oldest(&mut self) {
        if self.young.len() >= GENERATION {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
    }
}
