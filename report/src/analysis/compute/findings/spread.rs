//! Findings on time that is uneven: over keys, calls, steps, threads or processes.

use super::*;

const FEWEST_KEYS: usize = 3;
/// Layers often differ by design, but seldom by this many times their mean.
const VERY_HOT: f64 = 2.0;
const LEAST_WEIGHT: f64 = 0.05;
const FEWEST_STEPS: u64 = 20;
pub(super) const STEP_TAIL: f64 = 3.0;
const FEWEST_CALLS: u64 = 100;
const CALL_TAIL: f64 = 10.0;
const UNBALANCED: f64 = 1.5;
const LEAST_EXCESS_OF_WALL: f64 = 0.1;

pub fn hot_keys(analysis: &Analysis, found: &mut Findings) {
    for table in analysis.layers.iter().flat_map(|layers| &layers.columns) {
        let hot = || table.rows.iter().filter(|row| row.is_hot());
        let hottest = hot().rev().max_by_key(|row| row.timing.elapsed_so_far());
        let matters = table.rows.len() >= FEWEST_KEYS
            && analysis.weight(table.total, table.measure) >= LEAST_WEIGHT
            && table.unique_keys().is_none();
        let Some(hottest) = hottest.filter(|_| matters) else { continue };
        let time = hottest.timing.elapsed_so_far();
        let finding =
            found.note(Some(table.section), less(time, table.mean)).measured(table.measure);
        (finding.target.key, finding.target.outer) = (Some(hottest.key.clone()), table.outer);
        append!(
            finding.message,
            "{} [{}]{} takes {} the mean of its {}.",
            table.name,
            hottest.key,
            table.measure.mark(),
            times(hottest.ratio_to_mean.unwrap_or_default()),
            counted(table.rows.len() as u64, "key")
        );
        append!(finding.evidence, "{} against {}", duration(time), duration(table.mean));
        if let Some(name) = furthest_above_its_mean(table, hottest) {
            append!(finding.evidence, "; {name} adds the most");
        }
        if let more @ 1.. = hot().count() as u64 - 1 {
            append!(finding.evidence, "; {} over 1.5x", counted(more, "more key"));
        }
        finding.warn_if(hottest.ratio_to_mean > Some(VERY_HOT));
        append!(finding.evidence, ".");
    }
}

/// The operation that explains why a key is hot. There is none for a key that mostly waits, since
/// the operations' times leave waiting out.
fn furthest_above_its_mean<'t>(table: &'t KeyTable, row: &KeyRow) -> Option<&'t str> {
    let cells = row.operations.iter().map(|&(column, time)| (&table.operations[column], time));
    let cells = cells.filter(|(operation, _)| operation.measure == table.measure);
    let (operation, _) =
        cells.max_by_key(|&(of, time)| less(time, per(of.time, table.rows.len() as u64)))?;
    (operation.section != table.section && row.timing.waiting < row.timing.total)
        .then_some(&operation.name)
}

/// The 99th percentile over the median, if the tail is that heavy.
#[inline(never)]
fn tail(timing: &Timing, fewest: u64, least_ratio: f64) -> Option<f64> {
    (timing.histogram.count() >= fewest)
        .then(|| share(timing.percentile(99.0), timing.percentile(50.0)))
        .filter(|&ratio| ratio >= least_ratio)
}

/// Whether preemption can explain a heavy tail. It must be enough to bring the long calls under the
/// tail's threshold, and be most of their time over the median. Without the second rule, a trace of
/// preemption would explain any tail that is just over the threshold.
fn is_from_preemption(timing: &Timing, preempted: Duration) -> bool {
    let (median_ns, mut needed_ns) = (real_ns(timing.percentile(50.0)), 0.0);
    for &(ns, calls) in timing.histogram.buckets() {
        let over_threshold = ns as f64 - CALL_TAIL * median_ns;
        if over_threshold >= 0.0 {
            needed_ns += over_threshold.max((ns as f64 - median_ns) / 2.0) * calls as f64;
        }
    }
    real_ns(preempted) > needed_ns
}

#[inline(never)]
pub(super) fn percentiles(timing: &Timing) -> String {
    let (median, slow) = (duration(timing.percentile(50.0)), duration(timing.percentile(99.0)));
    format!("p50 {median}, p99 {slow}, max {}", duration(timing.max))
}

pub fn heavy_tails(analysis: &Analysis, found: &mut Findings) {
    in_topic!(analysis.profile, steps.heavy_tail(analysis, found));
    let nodes = &analysis.tree.nodes;
    // A section that makes steps slow explains its own tail, and that of the sections around it.
    let mut is_named = filled(false, nodes.len());
    // The time that each node and those under it were preempted.
    let mut preempted = filled(Duration::ZERO, nodes.len());
    for (position, node) in nodes.iter().enumerate().rev() {
        is_named[position] |= found.names(FindingKind::SlowSteps, node.section);
        add(&mut preempted[position], node.timing.self_preempted);
        if let Some(parent) = node.parent {
            is_named[parent] |= is_named[position];
            preempted[parent] = plus(preempted[parent], preempted[position]);
        }
    }
    // Calls with different keys or depths of recursion are not meant to be alike.
    let tail_of = |position: usize| {
        let node = &nodes[position];
        // One kernel runs on inputs of any size, which no key tells apart.
        let is_kernel = analysis.profile.sections[node.section].set == crate::Declaration::KERNELS;
        let is_alike = node.key_count <= 1 && !node.is_recursive && !node.is_overflow && !is_kernel;
        let matters = || analysis.weight(node.timing.elapsed(), node.measure) >= LEAST_WEIGHT;
        let ratio =
            tail(&node.timing, FEWEST_CALLS, CALL_TAIL).filter(|_| is_alike && matters())?;
        (!is_from_preemption(&node.timing, preempted[position])).then_some(ratio)
    };
    for (position, node) in nodes.iter().enumerate() {
        // A root that only waits for work to come has a tail that the program cannot help.
        let Timing { waiting, self_blocked, self_off_cpu, .. } = node.timing;
        let awaits_work = node.parent.is_none()
            && node.children.is_empty()
            && share(plus(waiting, plus(self_blocked, self_off_cpu)), node.timing.elapsed()) > 0.5
            && analysis.causes.as_ref().is_none_or(|causes| causes.by_node[position] == 0.0);
        if awaits_work || analysis.facts.is_idle(node.path) || is_named[position] {
            continue;
        }
        // A child's tail explains its parent's.
        let is_explained = || node.children.iter().any(|&child| tail_of(child).is_some());
        if let Some(ratio) = tail_of(position).filter(|_| !is_explained()) {
            let (name, mark) = (&node.name, node.measure.mark());
            let finding = found.note(Some(node.section), node.timing.elapsed()).at(position);
            let ratio = times(ratio);
            append!(finding.message, "{name}{mark} has a heavy tail: p99 is {ratio} the median.");
            let calls = counted(node.timing.calls, "call");
            append!(finding.evidence, "{}, over {calls}.", percentiles(&node.timing));
        }
    }
}

/// A tail of steps for which `slow_steps` found no place to blame.
pub fn unexplained_steps(analysis: &Analysis, found: &mut Findings) {
    let is_explained = found.all.iter().any(|found| found.kind == FindingKind::SlowSteps);
    let Some(steps) = analysis.steps.as_ref().filter(|_| !is_explained) else { return };
    let Some(ratio) = tail(&steps.timing, FEWEST_STEPS, STEP_TAIL) else { return };
    let finding = found.note(None, Duration::MAX);
    steps
        .slowest_steps
        .first()
        .into_iter()
        .for_each(|row| _ = finding.about(Part::Slowest, &row.name()));
    append!(finding.message, "Steps have a heavy tail: p99 is {} the median.", times(ratio));
    append!(finding.evidence, "{}.", percentiles(&steps.timing));
    let had_no_core =
        |row: &&SlowStep| row.excess.is_some_and(|of| of.culprit == Culprit::Preemption);
    let (preempted, kept) =
        (steps.slowest_steps.iter().filter(had_no_core).count(), steps.slowest_steps.len());
    if preempted * 2 > kept {
        append!(
            finding.evidence,
            " {preempted} of the {kept} slowest were preempted, so no section is at fault: use fewer threads, or a quieter machine."
        );
    }
}

pub fn unbalanced_threads(analysis: &Analysis, found: &mut Findings) {
    let unbalanced = analysis.sections.iter().enumerate().filter_map(|(section, row)| {
        let balance = row.balance.filter(|of| share(of.max, of.mean) > UNBALANCED)?;
        let excess = less(balance.max, balance.mean);
        // Futures are left out, since an executor decides where they run. So are sections that
        // mostly wait, since an uneven wait is only an effect.
        let asleep = plus(row.stats.self_blocked, row.stats.self_off_cpu);
        let works = row.stats.waiting.is_zero() && share(asleep, row.stats.total) <= 0.5;
        let is_in_futures = || {
            analysis.profile.steps.waiting_ns > 0
                && analysis.hotspot(Some(section)).is_some_and(|of| of.in_steps.is_some())
        };
        (works && share(excess, analysis.summary.wall) >= LEAST_EXCESS_OF_WALL && !is_in_futures())
            .then_some((section, balance, excess))
    });
    // The sections inside an unbalanced one would only repeat it.
    let Some((section, balance, excess)) = unbalanced.rev().max_by_key(|&(.., excess)| excess)
    else {
        return;
    };
    let (name, thread) =
        (&analysis.sections[section].name, &analysis.profile.threads[balance.busiest].name);
    let finding = found.note(Some(section), excess);
    finding.target.thread = Some(balance.busiest);
    append!(finding.message, "{name} is unbalanced over {}.", counted(balance.threads, "thread"));
    append!(
        finding.evidence,
        "{thread} spends {} in it, {} the mean of {}.",
        duration(balance.max),
        times(share(balance.max, balance.mean)),
        duration(balance.mean)
    );
    finding.warn_if(true);
}

/// Only saved profiles can be merged, so a profiled program does not build this rule.
#[cfg(not(feature = "read"))]
pub fn straggler(_: &Analysis, _: &mut Findings) {}

#[cfg(feature = "read")]
pub fn straggler(analysis: &Analysis, found: &mut Findings) {
    let Some(straggler) = analysis.profile.straggler() else { return };
    let section = straggler.section.map(|(section, _)| section);
    let name = &straggler.process.name;
    let finding = found.note(section, Duration::ZERO).about(Part::Processes, name);
    append!(finding.message, "Straggler: {name}.");
    // Every other process waits for it, so their figures mislead until it is mended.
    finding.warn_if(true).leads = true;
    let mut compare = |[its, what, verb]: [&str; 3], of: Spread| {
        let space = if finding.evidence.is_empty() { "" } else { " " };
        let (most, others) = (duration(of.max), duration(of.others));
        append!(
            finding.evidence,
            "{space}{its} {what} {verb} {most}, against a mean of {others} for the others."
        );
    };
    if let Some(spread) = straggler.overall {
        compare(
            if analysis.steps.is_some() { ["Its", "steps", "take"] } else { ["It", "ran", "for"] },
            spread,
        );
    }
    if let Some((section, spread)) = straggler.section {
        compare(["Its", &analysis.sections[section].name, "takes"], spread);
    }
}
