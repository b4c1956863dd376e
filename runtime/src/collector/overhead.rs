//! What recording costs on this machine, measured by running the real paths on a scratch tree.

use std::hint::black_box;
use std::sync::{Mutex, PoisonError};

use phasetime_report::Declaration;

use crate::clock;
use crate::recorder::identity::{Kind, Named};
use crate::recorder::{call, sampling, stack, thread};

/// Nanoseconds a call.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    exact: f64,
    switched: f64,
    sample: f64,
    untimed: f64,
    external: f64,
}

impl Costs {
    pub fn of(&self, kind: Kind, writes: u64, untimed: u64) -> f64 {
        let write = match kind {
            Kind::Exact => self.exact,
            Kind::Switched => self.switched,
            Kind::Sampled => self.sample,
            Kind::External => self.external,
            _ => 0.0,
        };
        write * writes as f64 + self.untimed * untimed as f64
    }
}

/// Measured once, in a fraction of a millisecond. Zero where the clock is not the machine's.
pub fn costs() -> Costs {
    static COSTS: Mutex<Option<Costs>> = Mutex::new(None);
    if !clock::is_measurable() {
        return Costs::default();
    }
    // The lock is not held while measuring, so a fork is most unlikely to inherit it.
    let known = *COSTS.lock().unwrap_or_else(PoisonError::into_inner);
    known.unwrap_or_else(|| {
        let costs = thread::with_scratch(measure);
        *COSTS.lock().unwrap_or_else(PoisonError::into_inner) = Some(costs);
        costs
    })
}

fn measure() -> Costs {
    static PROBE: Declaration = Declaration::new("", "", "", "", "", "");
    let named = || black_box(Named { declaration: &PROBE, id: Named::id_of(1) });
    let sampled = || sampling::enter(named(), ()).into_iter().for_each(sampling::exit);
    let exact = ns_per_call(|| call::enter_unkeyed(named()).into_iter().for_each(call::exit));
    let mut phase = call::enter_unkeyed(named());
    let switched = ns_per_call(|| phase = phase.and_then(|frame| call::switch(frame, named(), ())));
    phase.into_iter().for_each(call::exit);
    let external =
        ns_per_call(|| call::record(named(), (), crate::site::Work::NONE, None, black_box(1)));
    let sample = ns_per_call(sampled);
    stack::top().node.get().onwards().for_each(|node| node.sampler.time_no_call());
    Costs { exact, switched, sample, untimed: ns_per_call(sampled), external }
}

/// The fastest of a few short runs, as the first are cold. All of them together stay within a sampled section's first
/// thousand calls, which are timed.
fn ns_per_call(mut call: impl FnMut()) -> f64 {
    const CALLS: u32 = 128;
    let runs = (0..7).map(|_| {
        let start = clock::fenced_boundary();
        (0..CALLS).for_each(|_| call());
        clock::fenced_boundary().saturating_sub(start).saturating_sub(clock::fenced_cost(128))
    });
    runs.min().unwrap_or(0) as f64 * clock::ns_per_tick() / f64::from(CALLS)
}
