//! Findings on groups of time: the category that limits a run, and work in no section.

use super::*;

/// Categories that do no useful work, and so limit a run at a lower share than others.
const STALL_CATEGORIES: [&str; 6] = ["transfer", "transfers", "copy", "copies", "io", "wait"];
const STALL_SHARE: f64 = 0.3;
const BOTTLENECK_SHARE: f64 = 0.4;
/// A category says no more than its largest section does, if that is this much of it.
const ONE_SECTION: f64 = 0.95;

/// The category that limits a run.
pub struct Bottleneck<'r, 'a> {
    pub category: &'r CategoryRow<'a>,
    is_stall: bool,
    portion: Portion,
    /// The name of the whole that `portion` is a part of.
    whole: &'r str,
    /// Its largest section, with that one's time.
    largest: (usize, Duration),
}

/// Finds the limiting category. Device categories come first: if there are any, the host's show
/// only the time to launch work.
pub fn bottleneck<'r, 'a>(analysis: &'r Analysis<'a>) -> Option<Bottleneck<'r, 'a>> {
    [Measure::Device, Measure::Guard, Measure::Recorded]
        .iter()
        .find_map(|&measure| limit_of(analysis, measure))
}

#[inline(never)]
fn limit_of<'r, 'a>(analysis: &'r Analysis<'a>, measure: Measure) -> Option<Bottleneck<'r, 'a>> {
    let (whole, what) = match (measure, &analysis.causes) {
        (Measure::Guard, causes) => causes.as_ref().map(|of| (of.elapsed, &*of.subject))?,
        (Measure::Recorded, _) => (analysis.whole(measure), "the time"),
        (Measure::Device, _) => (analysis.whole(measure), "device time"),
    };
    let mut best: Option<Bottleneck> = None;
    let mut categories = 0;
    let mut members = nodes_by_category(analysis, measure);
    for &members in &runs(&mut members) {
        let (category, sections) =
            (&analysis.categories[members[0].0], sections_in(analysis, members));
        categories += usize::from(!sections.sum.is_zero());
        let (Some(name), Some(largest)) = (category.name, sections.longest()) else {
            continue;
        };
        let portion = Portion::new(sections.sum, whole);
        let is_stall = STALL_CATEGORIES.iter().any(|stall| is_same_word(stall, name));
        let is_worse = best
            .as_ref()
            .is_none_or(|best| (is_stall, portion.time) > (best.is_stall, best.portion.time));
        if is_worse && portion.share > if is_stall { STALL_SHARE } else { BOTTLENECK_SHARE } {
            best = Some(Bottleneck { category, is_stall, portion, whole: what, largest });
        }
    }
    // A category that holds everything says nothing.
    best.filter(|_| categories > 1)
}

/// The tree's nodes of one measure, numbered by their category's position in `categories`.
fn nodes_by_category(analysis: &Analysis, measure: Measure) -> Vec<Numbered> {
    let (facts, mut members) = (&analysis.facts, Vec::new());
    let mut rows = OrderedMap::<(Measure, Option<&str>), ()>::default();
    analysis.categories.iter().for_each(|row| _ = rows.position((row.measure, row.name)));
    for (position, node) in analysis.tree.nodes.iter().enumerate() {
        let name = match node.measure {
            Measure::Device => facts.profile.sections[node.section].category.as_deref(),
            _ => facts.categories[node.path],
        };
        if let Some(row) = (node.measure == measure).then(|| rows.find(&(measure, name))).flatten()
        {
            members.push((row, position));
        }
    }
    members
}

/// The time of a category's sections. On the host, that is their part of what the user waits for.
fn sections_in(analysis: &Analysis, nodes: &[Numbered]) -> TimesByPosition {
    let mut sections = TimesByPosition::default();
    for &(_, position) in nodes {
        let node = &analysis.tree.nodes[position];
        let causes = analysis.causes.as_ref().filter(|_| node.measure == Measure::Guard);
        let time = causes.map_or(node.timing.exclusive, |of| rounded(of.by_node[position]));
        sections.add(node.section, time);
    }
    sections
}

pub fn limiting_category(analysis: &Analysis, found: &mut Findings) {
    let Some(Bottleneck { category, is_stall, portion, whole, largest: (section, time) }) =
        bottleneck(analysis)
    else {
        return;
    };
    let is_named = found.cause().is_some_and(|cause| cause.section == Some(section));
    if is_named && !is_stall && share(time, portion.time) > ONE_SECTION {
        return;
    }
    let (name, largest) = (category.name.unwrap_or_default(), &analysis.sections[section].name);
    let finding = found.note(Some(section), portion.time).measured(category.measure);
    append!(
        finding.message,
        "The bottleneck is {name}, with {} of {whole}.",
        percent(portion.share)
    );
    append!(
        finding.evidence,
        "{} in all; its largest section is {largest}.",
        duration(portion.time)
    );
    finding.warn_if(is_stall);
}

/// Reports a long section that runs between the steps or the chosen roots. The causes cover only
/// the time inside those, and so would miss it.
pub fn outside(analysis: &Analysis, found: &mut Findings) {
    let Some(causes) = &analysis.causes else { return };
    let (facts, tree) = (&analysis.facts, &analysis.tree);
    let (mut runs_subject, mut others) = (filled(false, facts.profile.threads.len()), Vec::new());
    for (entry, &node) in facts.entries.iter().zip(&tree.node_of_entry) {
        let recurs = facts.recurs(tree.nodes[node].timing.calls);
        if entry.in_step() || analysis.steps.is_none() && causes.by_node[node] > 0.0 {
            runs_subject[entry.thread] = true;
        } else if recurs && entry.measure == Measure::Guard && !facts.is_idle(entry.path_position) {
            others.push(entry);
        }
    }
    let mut outside = TimesByPosition::default();
    for entry in others.iter().filter(|entry| runs_subject[entry.thread]) {
        outside.add(entry.section, entry.exclusive());
    }
    if let Some((section, time)) = outside.longest().filter(|top| top.1 > causes.elapsed) {
        let place = if analysis.steps.is_some() { "steps" } else { &causes.subject };
        let finding = found.note(Some(section), time);
        let name = &facts.names[section];
        append!(finding.message, "More time goes to {name}, outside {place}, than inside.");
        let (time, inside) = (duration(time), duration(causes.elapsed));
        append!(finding.evidence, "{time} against {inside}, on the same threads.{IDLE_ADVICE}");
    }
}

pub fn unaccounted(analysis: &Analysis, found: &mut Findings) {
    let cause = found.cause().map(|cause| cause.section);
    if let Some(steps) = &analysis.steps {
        // Steps without sections are all "other" by design.
        if steps.phases.is_empty() || cause == Some(None) {
            return;
        }
        let other = steps.unaccounted();
        if Level::of(other.share) != Level::Low {
            let (rest, mean) =
                (duration(per(other.time, steps.timing.calls)), duration(steps.timing.mean));
            let finding = found.note(None, other.time);
            append!(finding.message, "{} of a step is work in no section.", percent(other.share));
            append!(
                finding.evidence,
                "{rest} of {mean}, on average. Add sections to see what it is."
            );
            return;
        }
    }
    let (tree, all) = (&analysis.tree, analysis.summary.unaccounted);
    let worst = (0..tree.nodes.len()).max_by_key(|&node| tree.unaccounted(node));
    // Futures that mostly wait leave little busy time, of which any share is small.
    let whole = analysis.whole(Measure::Guard).min(analysis.facts.summed_wall);
    let matters = Level::of(all.share) != Level::Low && share(all.time, whole) > MATERIAL;
    let Some(worst) = worst.filter(|_| matters) else { return };
    let (node, time) = (&tree.nodes[worst], tree.unaccounted(worst));
    if cause != Some(Some(node.section))
        && !time.is_zero()
        && summary::throttled_under(analysis, Some(node.section)).is_empty()
    {
        let finding = found.note(Some(node.section), all.time).at(worst);
        append!(finding.message, "{} of the time is unaccounted for.", percent(all.share));
        let (name, spent, portion) = (
            &analysis.sections[node.section].name,
            duration(time),
            percent(share(time, node.timing.so_far())),
        );
        append!(
            finding.evidence,
            "{name} spends {spent} outside its children, {portion} of its time. Add sections there to see what it is."
        );
    }
}
