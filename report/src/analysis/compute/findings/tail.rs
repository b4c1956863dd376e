//! The finding on what makes the slowest steps slower than the median one.
//!
//! Any long run has a few slow steps, so a case is reported only if chance does not explain it.

use super::{
    blame::{Case, Suspicion},
    cause::HALF,
    scheduling::LEAST_PREEMPTED,
    spread::{STEP_TAIL, percentiles},
    *,
};
use crate::units::exact;

const FEWEST_STEPS: u64 = 5;
/// An absence shorter than this can be mistaken for CPU time, so less extra time could be chance.
const UNSEEN_ABSENCE: Duration = Duration::from_millis(2);
/// Less extra time than this is no reason for a warning.
const LEAST_SERIOUS: Duration = Duration::from_millis(1);
/// A cause recurs once it has struck at this many separate moments.
const RECURS: u64 = 3;
/// Under this share, a case is a minor part of the slow steps' extra time, and a section of a usual
/// step.
const MINOR: f64 = 0.25;

/// What speaks for and against a case.
struct Verdict<'r> {
    /// The mean length of the case's steps as a multiple of the median, and their mean time in the
    /// culprit.
    ratio: f64,
    time: Duration,
    recurs: bool,
    /// Whether its steps may only have waited together for their thread.
    may_have_queued: bool,
    /// The section that held that thread meanwhile.
    hog: Option<&'r Node<'r>>,
    is_serious: bool,
}

/// Weighs a case, whose share of all the extra time is `part`. Returns `None` if it is too small,
/// or could be chance.
fn judge<'r>(
    analysis: &'r Analysis,
    steps: &Timing,
    case: &Case,
    part: f64,
) -> Option<Verdict<'r>> {
    let (&(_, excess), count) = (case.steps.first()?, case.steps.len() as u64);
    let (mut length, mut time) = (Duration::ZERO, Duration::ZERO);
    for (row, excess) in &case.steps {
        add(&mut length, per(row.step.duration(), count));
        add(&mut time, per(excess.time, count));
    }
    let (median, moments) = (steps.percentile(50.0), case.moments());
    let (ratio, extra) = (share(length, median), less(time, excess.usual));

    // One stall slows only the steps that are open at the time, so many more slow steps than that
    // mean that the cause recurs.
    let open_at_once = share(steps.total, analysis.profile.step_span()).ceil();
    let as_slow = steps.calls_over(per(plus(length, median), 2)) as f64;
    let mut recurs = moments >= RECURS || part > HALF && as_slow >= RECURS as f64 * open_at_once;

    let is_wait = analysis.suspicion(&excess) == Suspicion::QueueForThread;
    let may_have_queued = is_wait && count >= 2 * moments;
    let hog = may_have_queued.then(|| analysis.thread_hog(per(extra, 2), moments.max(2))).flatten();
    recurs |= hog.is_some_and(|(_, calls)| calls >= RECURS);

    let is_heavy = share(steps.percentile(99.0), median) >= STEP_TAIL
        || share(case.time, steps.total) >= MATERIAL;
    // Random stalls fall where the time is spent, so they seldom strike a small section again and
    // again.
    let is_pointed = recurs && part > HALF && share(excess.usual, steps.mean) < MINOR;
    let is_beyond_chance = match is_wait && hog.is_none() {
        true => is_heavy || extra >= LEAST_PREEMPTED && !may_have_queued,
        false => is_heavy || extra >= UNSEEN_ABSENCE || is_pointed,
    };
    let is_serious = recurs
        && ratio >= STEP_TAIL
        && extra >= LEAST_SERIOUS
        && (hog.is_some() || !may_have_queued);
    let hog = hog.map(|(node, _)| node);
    (is_beyond_chance && (moments > 1 || ratio >= STEP_TAIL)).then_some(Verdict {
        ratio,
        time,
        recurs,
        may_have_queued,
        hog,
        is_serious,
    })
}

pub fn slow_steps(analysis: &Analysis, found: &mut Findings) {
    let Some(steps) = analysis.steps.as_ref().filter(|of| of.timing.calls >= FEWEST_STEPS) else {
        return;
    };
    let cases = analysis.cases(steps);
    let all = cases.iter().fold(Duration::ZERO, |sum, (_, case)| plus(sum, case.time));
    for (rank, (culprit, case)) in cases.iter().enumerate() {
        let part = share(case.time, all);
        if *culprit == Culprit::Preemption || rank > 0 && part < MINOR {
            continue;
        }
        let Some(verdict) = judge(analysis, &steps.timing, case, part) else { continue };
        let section = verdict.hog.map(|node| node.section).or(culprit.section());
        if !section.is_some_and(|section| found.names(FindingKind::SlowSteps, section)) {
            let finding = found.note(section, case.time).warn_if(verdict.is_serious);
            finding.about(Part::Slowest, &case.steps[0].0.name());
            describe(analysis, steps, case, &verdict, finding);
        }
    }
}

fn describe(
    analysis: &Analysis,
    steps: &StepSummary,
    case: &Case,
    verdict: &Verdict,
    Finding { message, evidence, .. }: &mut Finding,
) {
    let ((slowest, excess), count) = (case.steps[0], case.steps.len());
    let (place, (how, advice)) = (place(analysis, excess.culprit, case), excess.state.diagnosis());
    let (time, usual) = (duration(verdict.time), duration(excess.usual));
    let (kept, verb) = (steps.slowest_steps.len(), if count == 1 { "spends" } else { "spend" });
    append!(*message, "The slowest steps take {} the median", times(verdict.ratio));
    append!(
        *evidence,
        "{count} of the {kept} slowest {verb} {time} in {place}, against {usual} in a usual step"
    );
    if let Some(hog) = verdict.hog {
        let (name, most) = (&analysis.facts.names[hog.section], duration(hog.timing.max));
        append!(*message, ", and seem to wait while {name} holds their thread.");
        append!(
            *evidence,
            ". They are slow at the same moments, and {name} runs for up to {most} without yielding: shorten it, or move it to other threads."
        );
    } else {
        append!(*message, ": the extra time is in {place}{how}.");
        if case.held_up > 0 {
            append!(*evidence, "; {} more waited at the same moments", case.held_up);
        }
        let is_first = count == 1 && slowest.step.number == 1 && !slowest.step.is_warmup;
        let remedy = match excess.culprit {
            _ if is_first => " PHASETIME_SKIP leaves leading steps out.",
            _ if verdict.may_have_queued => {
                " They are slow at the same moments, so that stalls, or else their thread does."
            }
            _ if count > 1 && !verdict.recurs => " That may be one or two stalls.",
            Culprit::NoSection => " Add sections there to see what it is.",
            _ => "",
        };
        append!(*evidence, ".{advice}{remedy}");
    }
    append!(*evidence, " See step {}", exact(slowest.step.number));
    slowest.step.label.iter().for_each(|label| append!(*evidence, " [{label}]"));
    slowest.process.iter().for_each(|process| append!(*evidence, " of {process}"));
    append!(*evidence, ". Steps: {}.", percentiles(&steps.timing));
}

/// A culprit in words, with the key that has most of its time in the steps of its case.
fn place(analysis: &Analysis, culprit: Culprit, case: &Case) -> String {
    let mut place = analysis.culprit_name(culprit).to_owned();
    let Culprit::Section(section, measure) = culprit else { return place };
    let (mut keys, mut times) = (OrderedMap::<&Key, ()>::default(), TimesByPosition::default());
    for (row, _) in &case.steps {
        for StepPath { phase, .. } in row.paths.iter().filter(|of| of.section == Some(section)) {
            if phase.measure() == measure {
                let key = keys.position(phase.key.as_ref().unwrap_or(&Key::Other));
                times.add(key, plus(from_ns(phase.total_ns), from_ns(phase.waiting_ns)));
            }
        }
    }
    match times.longest().map(|(key, time)| (keys.items()[key].0, share(time, times.sum))) {
        Some((key, part)) if part > HALF && *key != Key::Other => append!(place, " [{key}]"),
        _ => {}
    }
    place + measure.mark()
}
