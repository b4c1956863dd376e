//! Finding what can be fairly compared among processes that did not all do the same work.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use crate::{
    model::{Comparable, Extremes, Nesting, Process, Profile, Source, StepRole, StepSpan},
    order::OrderedMap,
};

/// The details of a process that its own file has, and that a merged file does not keep.
#[derive(Clone, Debug)]
pub(super) struct Detail {
    spans: Vec<StepSpan>,
    /// The number of steps, with those of the warm-up.
    all_steps: u64,
    sections: OrderedMap<(String, String), Times>,
}

/// One section's time in one process, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
struct Times {
    in_steps: f64,
    in_warmup_steps: f64,
    outside_steps: f64,
}

impl Detail {
    pub fn of(profile: &Profile) -> Self {
        let mut detail = Self {
            spans: profile.steps.history.spans.clone(),
            all_steps: profile.steps.count,
            sections: OrderedMap::default(),
        };
        detail.add(profile, false);
        if let Some(warmup) = &profile.warmup {
            detail.all_steps = detail.all_steps.saturating_add(warmup.steps.count);
            detail.add(warmup, true);
        }
        detail
    }

    fn add(&mut self, profile: &Profile, is_warmup: bool) {
        let section_of = |path: usize| profile.paths[path].section;
        let guards = profile.records.iter().filter(|record| record.source == Source::Guard);
        let guarded: HashSet<_> = guards.map(|record| section_of(record.path)).collect();
        let mut positions = vec![None; profile.sections.len()];
        for record in profile.records.iter().filter(|of| of.nesting == Nesting::Outermost) {
            let (section, figures) = (section_of(record.path), &record.figures);
            let source = if guarded.contains(&section) { Source::Guard } else { Source::External };
            if record.source == source {
                let info = &profile.sections[section];
                let position = *positions[section].get_or_insert_with(|| {
                    self.sections.position((info.set.clone(), info.label.clone()))
                });
                let times = self.sections.value_mut(position);
                let ns = figures.total_ns as f64 + figures.waiting_ns as f64;
                match (record.step == StepRole::Outside, is_warmup) {
                    (false, false) => times.in_steps += ns,
                    (false, true) => times.in_warmup_steps += ns,
                    (true, false) => times.outside_steps += ns + figures.open_ns as f64,
                    (true, true) => {}
                }
            }
        }
    }
}

/// A process that is to be compared.
struct Peer<'a> {
    position: usize,
    process: &'a Process,
    detail: Option<&'a Detail>,
}

impl Peer<'_> {
    fn steps(&self) -> Range<u64> {
        self.process.first_step..self.process.first_step.saturating_add(self.process.steps)
    }

    fn mean_step(&self, common: &Range<u64>) -> Option<u64> {
        let Some(detail) = self.detail else {
            // Only its overall mean is known. If it started earlier than the others, that includes
            // steps which they skipped as warm-up, and cannot be compared.
            let mean = self.process.step_total_ns.checked_div(self.process.steps);
            return mean.filter(|_| self.process.first_step == common.start);
        };
        let is_inside = |span: &&StepSpan| {
            span.first >= common.start && span.first.saturating_add(span.count) <= common.end
        };
        let sum = detail.spans.iter().filter(is_inside).copied().reduce(StepSpan::join)?;
        sum.total_ns.checked_div(sum.count)
    }
}

/// The positions of the processes whose rank no other has.
pub(super) fn lone_in_rank(processes: &[Process]) -> HashSet<usize> {
    let mut by_rank = HashMap::new();
    for (at, process) in processes.iter().enumerate().filter(|(_, of)| of.rank.is_some()) {
        by_rank.entry(process.rank).and_modify(|lone| *lone = None).or_insert(Some(at));
    }
    by_rank.into_values().flatten().collect()
}

/// The processes that can be compared: the ranks of a job without their children, or else separate
/// runs. All must be of one program.
fn peers<'a>(processes: &'a [Process], details: &'a [Option<Detail>]) -> Vec<Peer<'a>> {
    let has_ranks = processes.iter().any(|process| process.rank.is_some());
    // Under `{pid}` a rank's own file has a suffix too.
    let lone = lone_in_rank(processes);
    let is_rank = |at, of: &Process| of.rank.is_some() && of.suffix.is_none() || lone.contains(&at);
    let mut peers: Vec<_> = (processes.iter().zip(details).enumerate())
        .map(|(position, (process, detail))| Peer { position, process, detail: detail.as_ref() })
        .filter(|peer| !has_ranks || is_rank(peer.position, peer.process))
        .collect();
    let mut runs = HashSet::new();
    let shares_a_run = peers.iter().filter_map(|of| of.process.began_us).any(|at| !runs.insert(at));
    let programs = peers.iter().map(|peer| &peer.process.program).filter(|name| !name.is_empty());
    if programs.collect::<HashSet<_>>().len() > 1 || (shares_a_run && !has_ranks) {
        peers.clear();
    }
    peers
}

/// Finds what the processes have in common. Returns `None` if they all did the same work, so that
/// their own figures can be compared.
pub(super) fn comparable(
    processes: &[Process],
    details: &[Option<Detail>],
    sections: &[(String, String)],
) -> Option<Comparable> {
    let peers = peers(processes, details);
    let has_same_steps = peers.windows(2).all(|pair| pair[0].steps() == pair[1].steps());
    if has_same_steps && peers.len() == processes.len() {
        return None;
    }
    let mut comparable = Comparable::default();
    if peers.len() < 2 {
        return Some(comparable);
    }
    let common = (peers.iter().map(Peer::steps))
        .reduce(|ours, theirs| ours.start.max(theirs.start)..ours.end.min(theirs.end))?;
    let means: Option<Vec<_>> = peers.iter().map(|peer| peer.mean_step(&common)).collect();
    comparable.steps = means.as_deref().and_then(|means| extremes(0, &peers, means));
    let details: Option<Vec<_>> = peers.iter().map(|peer| peer.detail).collect();
    let Some(details) = details.filter(|_| has_same_steps || means.is_some()) else {
        return Some(comparable);
    };
    comparable.step_count = common.end.saturating_sub(common.start);
    for (section, identity) in sections.iter().enumerate() {
        let times = details.iter().map(|of| of.sections.get(identity).copied().unwrap_or_default());
        let times: Vec<_> = times.collect();
        let totals = match &means {
            Some(means) if !has_same_steps => {
                in_common_steps(&peers, &details, &times, means, comparable.step_count)
            }
            _ => times.iter().map(|of| (of.in_steps + of.outside_steps) as u64).collect(),
        };
        comparable.sections.extend(extremes(section, &peers, &totals));
    }
    Some(comparable)
}

/// Estimates each peer's time in one section over `count` steps.
///
/// A file does not say what part of a section fell in the steps that other ranks skipped. With its
/// warm-up, though, every rank has run the same steps. So each is taken to differ from the rank
/// that skipped the most as it does over the whole run, as far as its own figures allow.
fn in_common_steps(
    peers: &[Peer],
    details: &[&Detail],
    times: &[Times],
    means: &[u64],
    count: u64,
) -> Vec<u64> {
    let steps = |at: usize| peers[at].process.steps as f64;
    let per_step = |at: usize| times[at].in_steps / steps(at);
    let with_warmup =
        |at: usize| (times[at].in_steps + times[at].in_warmup_steps) / details[at].all_steps as f64;
    let latest = (0..peers.len()).max_by_key(|&at| peers[at].process.first_step).unwrap_or(0);
    let estimate = |at: usize| {
        // This is how far the steps that only this rank recorded move its mean step. No section's
        // mean can have moved by more.
        let shift = peers[at].process.step_total_ns as f64 / steps(at) - means[at] as f64;
        let (least, most) = (per_step(at) - shift.max(0.0), per_step(at) - shift.min(0.0));
        let likely = per_step(latest) + with_warmup(at) - with_warmup(latest);
        (likely.max(least).min(most) * count as f64).round() as u64
    };
    (0..peers.len()).map(estimate).collect()
}

fn extremes(section: usize, peers: &[Peer], times: &[u64]) -> Option<Extremes> {
    let timed = peers.iter().zip(times).filter(|&(_, &ns)| ns > 0);
    timed.map(|(peer, &ns)| Extremes::lone(section, peer.position, ns)).reduce(|mut all, one| {
        all.join(one);
        all
    })
}
