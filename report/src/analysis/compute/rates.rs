//! The rates of each section.

use super::*;
use crate::{analysis::rates::rate, model::Figures};

/// The details of a section's work that its sums do not keep.
#[derive(Default)]
struct Breakdown {
    items_in_steps: u64,
    has_items_on_stepless_thread: bool,
    /// The least time that the peak allows, by position in `BOUNDS`. One section can be
    /// compute-bound for a large shape and memory-bound for a small one.
    ns_at_peak: [f64; BOUNDS.len()],
}

const BOUNDS: [Option<Bound>; 3] = [Some(Bound::Memory), Some(Bound::Compute), None];

impl Breakdown {
    fn roofline(&self, time: Duration) -> Option<Roofline> {
        let most = self.ns_at_peak.iter().fold(0.0, |most, &ns| f64::max(most, ns));
        let largest = self.ns_at_peak.iter().position(|&ns| ns == most && ns > 0.0)?;
        Roofline::new(self.ns_at_peak.iter().sum(), BOUNDS[largest], time)
    }
}

#[inline(never)]
pub(super) fn rows(facts: &Facts, hotspots: &[Hotspot]) -> Vec<RateRow> {
    let (profile, mut rows) = (facts.profile, Vec::new());
    let is_stepping = facts.stepping_threads();
    let mut breakdowns = OrderedMap::<(usize, Measure), Breakdown>::default();
    for entry in &facts.entries {
        let Figures { flops, bytes, items, .. } = entry.record.figures;
        let work = Work { flops, bytes, items };
        if work.is_empty() {
            continue;
        }
        let breakdown = breakdowns.at((entry.section, entry.measure));
        if entry.in_step() {
            breakdown.items_in_steps = breakdown.items_in_steps.saturating_add(items);
        }
        breakdown.has_items_on_stepless_thread |= items > 0 && !is_stepping[entry.thread];
        if let Some((ns, bound)) = work.at_peak(&profile.peak) {
            breakdown.ns_at_peak[bound.map_or(BOUNDS.len() - 1, |bound| bound as usize)] += ns;
        }
    }
    for &Hotspot { ref name, section, measure, ref timing, .. } in hotspots {
        let Some(breakdown) = breakdowns.get(&(section, measure)) else { continue };
        let of_steps = rate(breakdown.items_in_steps.into(), profile.step_span());
        let of_wall = rate(timing.work.items.into(), facts.wall)
            .filter(|_| profile.steps.count == 0 || breakdown.has_items_on_stepless_thread);
        rows.push(RateRow {
            name: name.clone(),
            section,
            measure,
            time: timing.elapsed(),
            work: timing.work,
            rates: timing.rates(),
            overall_items_per_second: of_steps.or(of_wall),
            roofline: breakdown.roofline(timing.elapsed()),
        });
    }
    rows
}

/// The mean efficiency, weighted by time, of the rows of one measure: a device's if there are any.
/// It has no grade if a rate in it cannot be true.
pub(super) fn overall_efficiency(rows: &[RateRow]) -> Option<(f64, Grade)> {
    [Measure::Device, Measure::Guard, Measure::Recorded].iter().find_map(|&measure| {
        let (mut at_peak, mut time, mut is_possible) = (0.0, 0.0, true);
        for row in rows.iter().filter(|row| row.measure == measure) {
            let Some(roofline) = row.roofline else { continue };
            at_peak += roofline.efficiency * real_ns(row.time);
            time += real_ns(row.time);
            is_possible &= roofline.grade != Grade::Impossible;
        }
        let mean = divide(at_peak, time)?;
        Some((mean, if is_possible { Grade::of(mean) } else { Grade::Impossible }))
    })
}
