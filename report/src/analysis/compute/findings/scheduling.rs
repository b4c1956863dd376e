//! Findings on work that got no core, got no thread, or was called off.

use super::{
    cause::{HALF, LEAST_WEIGHT},
    *,
};

const CROWDED: f64 = 0.2;
/// Even an idle machine takes a core away for a few time slices, so less preemption than this means
/// nothing.
pub(super) const LEAST_PREEMPTED: Duration = Duration::from_millis(20);
const SATURATED: f64 = 0.9;
const CANCELLED: f64 = 0.05;
const ALWAYS: f64 = 0.99;

pub fn crowded(analysis: &Analysis, found: &mut Findings) {
    let (summary, cores) = (&analysis.summary, analysis.profile.run.cores);
    let preempted = summary.preempted;
    let ready = plus(preempted, summary.cpu.unwrap_or_default());
    let portion = share(preempted, ready);
    let worst = analysis.hotspots.iter().max_by_key(|row| row.timing.self_preempted);
    let is_material = share(preempted, LEAST_PREEMPTED) >= analysis.facts.processes()
        && share(preempted, analysis.facts.summed_wall.min(summary.measured.time)) > MATERIAL;
    let Some(worst) = worst.filter(|_| portion > CROWDED && is_material) else { return };
    let finding = found.note(Some(worst.section), preempted);
    append!(
        finding.message,
        "The machine is crowded: threads were preempted for {} of the time that they could run, most in {}.",
        percent(portion),
        worst.name
    );
    append!(finding.evidence, "They had no core for {}. ", duration(preempted));
    let (threads, on) = (share(ready, analysis.facts.summed_wall), counted(cores, "core"));
    if cores > 0 && threads > cores as f64 {
        append!(
            finding.evidence,
            "On average {threads:.1} threads were ready to run on {on}: use fewer threads."
        );
    } else {
        let also = if summary.threads as f64 / analysis.facts.processes() > cores as f64 {
            " run fewer threads at once,"
        } else {
            ""
        };
        append!(finding.evidence, "Stop other work,{also} or lift a limit on CPU time.");
    }
    let explains = |causes: &Causes| share(causes.time_in(State::Preempted), causes.elapsed) > HALF;
    finding.warn_if(true).leads = analysis.causes.as_ref().is_some_and(explains);
}

/// A future's waiting includes its turn in the executor's queue, which is long once no thread is free.
pub fn saturated(analysis: &Analysis, found: &mut Findings) {
    let (facts, tree) = (&analysis.facts, &analysis.tree);
    let Some(causes) = analysis.material_causes() else { return };
    let (waiting, waiter) = (causes.time_in(State::Waiting), causes.rows[0].section);
    let (mut polls, mut threads) = (filled(false, facts.profile.threads.len()), 0.0);
    for entry in facts.entries.iter().filter(|entry| Some(entry.section) == waiter) {
        if !std::mem::replace(&mut polls[entry.thread], true) {
            threads += facts.profile.threads[entry.thread].count as f64;
        }
    }
    // A task is a future that recurs, with all that is under it. One with a single call, such as
    // `main`, may be the start-up, or be open around the steps.
    let mut in_task = Vec::new();
    for Node { timing, parent, .. } in &tree.nodes {
        let is_task = !timing.waiting.is_zero() && facts.recurs(timing.calls);
        in_task.push(is_task || parent.is_some_and(|parent| in_task[parent]));
    }
    let mut busy = TimesByPosition::default();
    for (entry, &node) in facts.entries.iter().zip(&tree.node_of_entry) {
        if entry.measure == Measure::Guard && in_task[node] && polls[entry.thread] {
            busy.add(entry.section, entry.exclusive());
        }
    }
    let portion = share(busy.sum, facts.wall) / f64::max(threads, 1.0);
    if portion > SATURATED && share(waiting, causes.elapsed) > HALF && waiting > busy.sum {
        let (section, time) = busy.longest().unwrap_or_default();
        let name = &facts.names[section];
        let finding = found.note(Some(section), waiting);
        append!(
            finding.message,
            "The executor is saturated, most of all by {name}: futures wait for a free thread."
        );
        append!(
            finding.evidence,
            "Its threads are inside polls for {} of the run, {} of it in {name}. Shorten that, or move it to other threads.",
            percent(portion.min(1.0)),
            duration(time)
        );
        finding.warn_if(true).leads = true;
    }
}

pub fn cancelled(analysis: &Analysis, found: &mut Findings) {
    let tree = &analysis.tree;
    for (position, node) in tree.nodes.iter().enumerate() {
        let timing = &node.timing;
        let portion = timing.cancelled as f64 / timing.calls.max(1) as f64;
        // Dropping a future also drops the one that it awaits, and that inner one is the more
        // useful to name.
        let is_explained = node
            .children
            .iter()
            .any(|&child| tree.nodes[child].timing.cancelled >= timing.cancelled);
        // A future that is always dropped is probably a timer, so it weighs only as much as the
        // program waited for it.
        let weight = match &analysis.causes {
            Some(causes) if portion > ALWAYS => {
                share(rounded(causes.by_node[position]), causes.elapsed)
            }
            _ => analysis.weight(rounded(tree.allotments[position].inclusive), node.measure),
        };
        // A task that runs until the program ends is cancelled once.
        let matters = analysis.facts.recurs(timing.cancelled) && !analysis.facts.is_idle(node.path);
        if portion < CANCELLED || !matters || is_explained || weight < LEAST_WEIGHT {
            continue;
        }
        let (usual, slow) =
            (timing.percentile(50.0 * (1.0 - portion)), timing.percentile(100.0 - 50.0 * portion));
        let times_out = timing.omits_cancelled() || portion > ALWAYS || share(slow, usual) >= 2.0;
        let finding = found.note(Some(node.section), timing.elapsed()).at(position);
        let (portion, name) = (percent(portion), &node.name);
        append!(finding.message, "{portion} of the calls of {name} were cancelled.");
        let (dropped, calls) = (count(timing.cancelled), counted(timing.calls, "call"));
        append!(
            finding.evidence,
            "{dropped} of {calls} were dropped before they completed, as by a timeout."
        );
        finding.warn_if(times_out);
    }
}
