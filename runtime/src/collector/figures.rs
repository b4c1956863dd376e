//! The arithmetic from readouts in ticks to figures in nanoseconds, estimates included.

use phasetime_report::model::{Figures, Histogram, Quantity};
use phasetime_report::order::filled;
use phasetime_report::units::Unit;

use super::costs::Costs;
use super::ledger::{Account, Readouts};
use crate::clock;
use crate::store::identity::NodeKind;
use crate::store::node::PathNode;
use crate::store::readout::Readout;
use crate::store::tally::{Bookkeeping, TickBuckets};

/// Converts a readout to nanoseconds. The estimated time of its untimed calls is multiplied by
/// `estimate_scale`.
pub fn of(
    Account { node, readout, converted }: &Account,
    estimate_scale: f64,
    ns_per_tick: f64,
    costs: Costs,
) -> Figures {
    let ns_per_tick = if node.kind() == NodeKind::External { 1.0 } else { ns_per_tick };
    let ns = |ticks| to_ns(ticks, ns_per_tick);
    let untimed = readout.kept(Bookkeeping::Untimed);
    let estimated = to_ns(readout.kept(Bookkeeping::Estimated), estimate_scale);
    let mut figures = Figures::default();
    for &quantity in Quantity::RECORDED {
        let sum = match quantity {
            Quantity::Calls => readout.get(quantity) + u128::from(untimed),
            Quantity::Total => readout.get(quantity) + u128::from(estimated),
            Quantity::SelfTime => readout.self_ticks().max(0) as u128 + u128::from(estimated),
            _ => readout.get(quantity),
        };
        if sum != 0 {
            set_in_ns(&mut figures, quantity, sum, ns_per_tick);
        }
    }
    figures.estimated_calls = untimed;
    let (own_doubt, shared_doubt) = doubts(node, readout);
    let deviation =
        estimate_variance(node, readout).sqrt() + shared_doubt / Figures::DEVIATIONS_IN_A_MARGIN;
    figures.variance = (deviation * ns_per_tick).powi(2);
    figures.doubt_ns = ns(own_doubt as u64);
    let watching_ns = costs.exact * readout.kept(Bookkeeping::Watched) as f64;
    figures.overhead_ns = (costs.of(node.kind(), readout.writes, untimed) + watching_ns) as u64
        + ns(readout.kept(Bookkeeping::Checking));
    let mut converted = converted.borrow_mut();
    if converted.ns_per_tick.replace(ns_per_tick) != Some(ns_per_tick) {
        converted.histogram.overwrite(histogram(readout, ns_per_tick));
    }
    figures.histogram = converted.histogram.clone();
    figures
}

fn histogram(readout: &Readout, ns_per_tick: f64) -> Histogram {
    let (min, max) = readout.extremes.unwrap_or_default();
    let middle_ns = |index: u16| clock::to_ns(TickBuckets::middle(index.into()), ns_per_tick);
    let buckets = readout.buckets.iter().map(|&(index, count)| (middle_ns(index), count));
    Histogram::from_parts(buckets, to_ns(min, ns_per_tick), to_ns(max, ns_per_tick))
}

/// Calls `clock::to_ns`, whose conversions would otherwise be compiled at each use.
#[inline(never)]
pub fn to_ns(ticks: u64, ns_per_tick: f64) -> u64 {
    clock::to_ns(ticks, ns_per_tick)
}

/// Sets a quantity to a sum that, if it is a time, is given in ticks.
#[inline(never)]
fn set_in_ns(figures: &mut Figures, quantity: Quantity, sum: u128, ns_per_tick: f64) {
    let ns = || to_ns(sum.try_into().unwrap_or(u64::MAX), ns_per_tick).into();
    figures.set(quantity, if quantity.unit() == Unit::Time { ns() } else { sum });
}

/// For each readout, the factor that makes the estimates of its sampled calls fit their caller. It
/// is below 1 where a caller's sampled children are estimated to outlast it.
pub fn estimate_scales(readouts: &Readouts) -> Vec<f64> {
    let items = readouts.accounts.items();
    let (mut scales, mut estimates_under) = (filled(1.0, items.len()), filled(0.0, items.len()));
    // The position of each sampled readout, and of its caller's.
    let mut sampled = Vec::new();
    for (at, (_, Account { node, readout, .. })) in
        items.iter().enumerate().filter(|_| readouts.has_estimates)
    {
        let estimate = readout.kept(Bookkeeping::Estimated);
        let caller = (estimate != 0).then(|| readouts.accounts.find(&node.caller()?.place.serial));
        if let Some(caller) = caller.flatten() {
            estimates_under[caller] += estimate as f64;
            sampled.push((at, caller));
        }
    }
    for (at, caller) in sampled {
        let readout = &items[caller].1.readout;
        scales[at] = (1.0 + readout.self_ticks().min(0) as f64 / estimates_under[caller]).max(0.0);
    }
    scales
}

/// The variance of a node's estimated time, in square ticks. Long samples dominate the error and
/// are the easiest to miss, so it allows for one more or one fewer sample as long as the longest.
fn estimate_variance(node: &PathNode, readout: &Readout) -> f64 {
    let untimed = readout.kept(Bookkeeping::Untimed) as f64;
    if untimed == 0.0 {
        return 0.0;
    }
    let mean = readout.kept(Bookkeeping::Estimated) as f64 / untimed;
    let longest = node.sampler.audit().map_or(u64::MAX, |audit| audit.longest.get());
    let excess =
        readout.extremes.map_or(mean, |(_, max)| (max.min(longest) as f64 - mean).max(0.0));
    // The length of the gap that a typical untimed call is in. A window can lie within one gap.
    let gap = match readout.kept(Bookkeeping::SquaredGaps) {
        0 => untimed,
        squares => (squares as f64 / untimed).min(untimed),
    };
    readout.variance() as f64 + (excess * gap).powi(2)
}

/// Splits a node's doubt, in ticks, into the part that is its own and the part that its siblings
/// share. Only the first may be added up over paths, since the second would count twice.
fn doubts(node: &PathNode, readout: &Readout) -> (f64, f64) {
    if readout.kept(Bookkeeping::Untimed) == 0 {
        return (0.0, 0.0);
    }
    let (Some(audit), Some(caller)) = (node.sampler.audit(), node.place.parent) else {
        return (0.0, 0.0);
    };
    let earlier = (readout.kept(Bookkeeping::Doubt) as i64).max(0) as f64;
    let (last, witnesses) = (audit.last_doubt(&caller.tally), audit.witnesses());
    let since = caller.sampler.callees_laps.get().wrapping_sub(audit.mark.callees_laps.get());
    let own = earlier / witnesses + last / witnesses.max(1.0 + since as f64);
    (own, earlier + last - own)
}
