//! The arithmetic from readings in ticks to figures in nanoseconds, estimates included.

use std::collections::HashMap;

use phasetime_report::model::{Figures, Histogram};

use super::ledger::Ledger;
use super::overhead::Costs;
use super::threads::ThreadId;
use crate::clock;
use crate::recorder::identity::Kind;
use crate::recorder::node::{Node, Serial};
use crate::recorder::reading::Reading;
use crate::recorder::tally::{Sum, TickBuckets, WideSum};

/// A reading in nanoseconds, with its untimed calls at `estimate_scale` times their estimate.
pub fn of(
    node: &Node,
    reading: &Reading,
    estimate_scale: f64,
    ns_per_tick: f64,
    costs: Costs,
) -> Figures {
    let ns_per_tick = if node.kind() == Kind::External { 1.0 } else { ns_per_tick };
    let ns = |ticks| clock::to_ns(ticks, ns_per_tick);
    let untimed = reading.get(Sum::Untimed);
    let estimated = clock::to_ns(reading.get(Sum::Estimated), estimate_scale);
    let (total, own) = (reading.get(Sum::Total), reading.own_ticks().max(0) as u64);
    let (min, max) = reading.extremes.unwrap_or_default();
    let buckets = reading
        .buckets
        .iter()
        .map(|&(index, count)| (ns(TickBuckets::middle(index.into())), count));
    Figures {
        calls: reading.get(Sum::Calls).wrapping_add(untimed),
        total_ns: ns(total.saturating_add(estimated)),
        self_ns: ns(own.saturating_add(estimated)),
        waiting_ns: ns(reading.get(Sum::Waiting)),
        cancelled: reading.get(Sum::Cancelled),
        flops: reading.get_wide(WideSum::Flops),
        bytes: reading.get_wide(WideSum::Bytes),
        items: reading.get(Sum::Items),
        allocations: reading.get(Sum::Allocations),
        allocated_bytes: reading.get(Sum::AllocatedBytes),
        estimated_calls: untimed,
        variance: estimate_variance(reading) * ns_per_tick * ns_per_tick,
        overhead_ns: costs.of(node.kind(), reading.writes, untimed) as u64,
        histogram: Histogram::from_parts(buckets, ns(min), ns(max)),
        ..Figures::default()
    }
}

/// For each caller whose sampled children are estimated to outlast it, the factor that makes
/// their estimates fit.
pub fn estimate_scales(ledger: &Ledger) -> HashMap<(ThreadId, Serial), f64> {
    let mut estimates: HashMap<_, f64> = HashMap::new();
    for (&(thread, _), (node, reading)) in &ledger.readings {
        if let (ticks @ 1.., Some(caller)) = (reading.get(Sum::Estimated), node.caller()) {
            *estimates.entry((thread, caller.place.serial)).or_default() += ticks as f64;
        }
    }
    for (caller, estimate) in &mut estimates {
        let own = ledger.readings.get(caller).map_or(0, |(_, reading)| reading.own_ticks());
        *estimate = (1.0 + own.min(0) as f64 / *estimate).max(0.0);
    }
    estimates
}

/// In square ticks. Rare long calls, such as preempted ones, dominate the error and are the
/// easiest to miss, so it allows for one more or one fewer sample as long as the longest.
fn estimate_variance(reading: &Reading) -> f64 {
    let untimed = reading.get(Sum::Untimed) as f64;
    if untimed == 0.0 {
        return 0.0;
    }
    let mean = reading.get(Sum::Estimated) as f64 / untimed;
    let excess = reading.extremes.map_or(mean, |(_, max)| max as f64 - mean);
    // The length of the gap that a typical untimed call is in. A window can lie within one gap.
    let gap = match reading.get(Sum::SquaredGaps) {
        0 => untimed,
        squares => (squares as f64 / untimed).min(untimed),
    };
    reading.get_wide(WideSum::Variance) as f64 + (excess * gap).powi(2)
}
