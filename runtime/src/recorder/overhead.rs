//! What recording costs on this machine, measured by running the real paths on a scratch tree.

use std::hint::black_box;

use phasetime_report::Declaration;

use super::call::InRuntime;
use super::{boundary, call, sampling, thread};
use crate::clock;
use crate::collector::costs::Costs;
use crate::input::Amounts;
use crate::store::identity::Named;
use crate::store::stack;

/// Measures each kind of call, which takes a fraction of a millisecond in all.
pub fn measure() -> Costs {
    thread::with_scratch(run_each_path)
}

fn run_each_path() -> Costs {
    static PROBE: Declaration = Declaration::new("", "", "", "", "", "");
    let named = || black_box(Named { declaration: &PROBE, id: Named::id_of(1) });
    let sampled = || sampling::enter(named(), ()).into_iter().for_each(sampling::exit);
    let exact = ns_per_call(|| {
        call::enter_unkeyed::<InRuntime>(named()).into_iter().for_each(call::exit::<InRuntime>)
    });
    let mut phase = call::enter_unkeyed::<InRuntime>(named());
    let switched = ns_per_call(|| phase = phase.and_then(|frame| call::switch(frame, named(), ())));
    phase.into_iter().for_each(call::exit::<InRuntime>);
    let external = ns_per_call(|| call::record(named(), (), Amounts::NONE, None, black_box(1)));
    let sample = ns_per_call(sampled);
    stack::top().node.get().onwards().for_each(|node| node.sampler.time_no_call());
    Costs { exact, switched, sample, untimed: ns_per_call(sampled), external }
}

/// Takes the fastest of a few short runs, since the first are cold. The runs add up to fewer than a
/// thousand calls, so a sampled section still times every one.
fn ns_per_call(mut call: impl FnMut()) -> f64 {
    const CALLS: u32 = 128;
    let runs = (0..7).map(|_| {
        let start = boundary::sample_start();
        (0..CALLS).for_each(|_| call());
        boundary::sample_end().saturating_sub(start).saturating_sub(boundary::empty_sample(128))
    });
    runs.min().unwrap_or(0) as f64 * clock::ns_per_tick() / f64::from(CALLS)
}
