//! How the processes of a merged profile differ.

use std::time::Duration;

use super::arithmetic::{per, share};
use crate::{
    model::{Extremes, Process, Profile, SectionInfo},
    order::sort_by_key,
};

/// A straggler is behind the others by more than this part of their time.
const MARGIN: f64 = 0.05;

/// A section with one of these words in its label or category is where ranks wait for each other.
const WAITING: [&str; 15] = [
    "wait",
    "idle",
    "barrier",
    "sync",
    "comm",
    "recv",
    "nccl",
    "allreduce",
    "allgather",
    "alltoall",
    "reducescatter",
    "bcast",
    "collective",
    "halo",
    "mpi",
];

/// The least, mean and most of one figure over processes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread<'a> {
    /// How many processes have the figure.
    pub processes: u64,
    /// The least.
    pub min: Duration,
    /// The mean.
    pub mean: Duration,
    /// The most.
    pub max: Duration,
    /// The process with the least.
    pub fastest: &'a Process,
    /// The process with the most.
    pub slowest: &'a Process,
    /// The mean of every process but the slowest.
    pub others: Duration,
}

/// The process that holds the others back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Straggler<'a> {
    /// Which one.
    pub process: &'a Process,
    /// Its step time, or without steps its wall time, if that stands out.
    pub overall: Option<Spread<'a>>,
    /// The section in which it loses the most: a position in `Profile::sections`.
    pub section: Option<(usize, Spread<'a>)>,
}

impl<'a> Spread<'a> {
    #[inline(never)]
    fn new(of: &Extremes, processes: &'a [Process]) -> Self {
        let ns = Duration::from_nanos;
        Self {
            processes: of.processes,
            min: ns(of.min_ns),
            mean: per(ns(of.sum_ns), of.processes),
            max: ns(of.max_ns),
            fastest: &processes[of.min_process],
            slowest: &processes[of.max_process],
            others: per(ns(of.sum_ns.saturating_sub(of.max_ns)), of.processes.saturating_sub(1)),
        }
    }

    /// The most over the mean.
    pub fn imbalance(&self) -> f64 {
        share(self.max, self.mean)
    }

    fn excess(&self) -> Duration {
        self.max.saturating_sub(self.others)
    }

    /// How far the fastest process is ahead of the mean of the rest.
    fn lead(&self) -> Duration {
        let rest = self.processes.saturating_sub(1).max(1) as f64;
        let lead = self.mean.saturating_sub(self.min).as_secs_f64() * (rest + 1.0) / rest;
        Duration::try_from_secs_f64(lead).unwrap_or(Duration::MAX)
    }

    /// Whether this section looks like work, and `wait` like the wait for it. Even the fastest
    /// process spends a fair time on work, while a wait all but vanishes in the process that is
    /// waited for.
    fn is_work_beside(&self, wait: &Spread) -> bool {
        let floor = share(self.min, self.max);
        floor > 0.1 && floor > 3.0 * share(wait.min, wait.max)
    }

    fn stands_out(&self, whole: Duration) -> bool {
        self.processes > 1 && share(self.excess(), whole.max(self.others)) > MARGIN
    }
}

impl Extremes {
    pub(crate) fn lone(section: usize, process: usize, ns: u64) -> Self {
        let (min_process, max_process) = (process, process);
        Self { section, processes: 1, sum_ns: ns, min_ns: ns, max_ns: ns, min_process, max_process }
    }

    pub(crate) fn join(&mut self, other: Self) {
        self.processes = self.processes.saturating_add(other.processes);
        self.sum_ns = self.sum_ns.saturating_add(other.sum_ns);
        if other.min_ns < self.min_ns {
            (self.min_ns, self.min_process) = (other.min_ns, other.min_process);
        }
        if other.max_ns > self.max_ns {
            (self.max_ns, self.max_process) = (other.max_ns, other.max_process);
        }
    }
}

impl Profile {
    fn processes(&self) -> &[Process] {
        self.merged.as_ref().map_or(&[], |merged| &merged.processes)
    }

    #[inline(never)]
    fn spread_of(&self, figure: fn(&Process) -> Option<u64>) -> Option<Spread<'_>> {
        let processes = self.processes().iter().enumerate();
        let mut each = processes.filter_map(|(at, of)| Some(Extremes::lone(0, at, figure(of)?)));
        let mut all = each.next()?;
        each.for_each(|one| all.join(one));
        Some(Spread::new(&all, self.processes()))
    }

    /// The wall times of the processes, if this profile was merged.
    pub(crate) fn wall_spread(&self) -> Option<Spread<'_>> {
        self.spread_of(|process| Some(process.wall_ns))
    }

    /// Their mean step times, if any took steps.
    pub(crate) fn step_spread(&self) -> Option<Spread<'_>> {
        self.spread_of(|process| process.step_total_ns.checked_div(process.steps))
    }

    /// Their totals in each section that ran, by position in `Profile::sections`, longest first.
    pub(crate) fn section_spreads(&self) -> Vec<(usize, Spread<'_>)> {
        self.spreads(self.merged.as_ref().map_or(&[], |merged| &merged.extremes))
    }

    fn spreads(&self, extremes: &[Extremes]) -> Vec<(usize, Spread<'_>)> {
        let mut spreads: Vec<_> =
            extremes.iter().map(|of| (of.section, Spread::new(of, self.processes()))).collect();
        sort_by_key(&mut spreads, |(_, spread)| std::cmp::Reverse(spread.max));
        spreads
    }

    /// The process whose steps take over 5% longer than the others'.
    ///
    /// Ranks in lockstep have equal steps. Then it is the one whose time in some section passes the
    /// others' by 5% of the run, leaving out sections that wait. Without steps, wall time is the
    /// last resort. Only processes and steps that are alike are compared.
    #[doc(hidden)]
    pub fn straggler(&self) -> Option<Straggler<'_>> {
        let comparable = self.merged.as_ref()?.comparable.as_ref();
        let (steps, wall, all, in_steps) = match comparable {
            Some(of) => {
                let steps = of.steps.as_ref().map(|steps| Spread::new(steps, self.processes()));
                let in_steps =
                    of.steps.as_ref().map_or(0, |steps| steps.sum_ns / steps.processes.max(1));
                let in_steps = Duration::from_nanos(in_steps.saturating_mul(of.step_count));
                (steps, None, self.spreads(&of.sections), in_steps)
            }
            None => {
                let in_steps = self.spread_of(|process| Some(process.step_total_ns))?.mean;
                (self.step_spread(), self.wall_spread(), self.section_spreads(), in_steps)
            }
        };
        let overall = steps.or(wall).filter(|of| of.stands_out(Duration::ZERO));
        let overall = overall.filter(|of| steps.is_none() || !self.is_held_up(of, in_steps, &all));
        let longest = all.iter().map(|(_, spread)| spread.mean).max().unwrap_or_default();
        // In an old file, a process that took more steps has longer totals without being slow.
        let is_fair = comparable.is_some()
            || self.processes().windows(2).all(|pair| pair[0].steps == pair[1].steps);
        let slow_stepper = steps.and(overall).map(|of| of.slowest);
        let mut sections = all.clone();
        sections.retain(|candidate @ (section, spread)| {
            is_fair
                && !waits(&self.sections[*section])
                && spread.stands_out(longest.max(in_steps))
                && match slow_stepper {
                    Some(process) => std::ptr::eq(process, spread.slowest),
                    None => !self.may_be_a_wait(candidate, &all),
                }
        });

        // A parent loses what its child does, so the shortest section that explains it is named.
        let worst = sections.iter().map(|(_, spread)| spread).max_by_key(|spread| spread.excess());
        let process = worst.or(overall.as_ref())?.slowest;
        let is_its = |spread: &Spread| std::ptr::eq(spread.slowest, process);
        let explains = |spread: &Spread| {
            is_its(spread)
                && worst.is_some_and(|worst| share(spread.excess(), worst.excess()) > 0.8)
        };
        let section = sections.iter().rfind(|(_, spread)| explains(spread)).copied();
        Some(Straggler { process, overall: overall.filter(is_its), section })
    }

    /// Whether the longer steps come only from waiting for a process that loses its time between
    /// steps. That process has the shortest steps, and yet it ends no sooner.
    fn is_held_up(&self, steps: &Spread, in_steps: Duration, all: &[(usize, Spread)]) -> bool {
        let lead = share(steps.lead(), steps.mean);
        let is_most_of_it = |time| share(time, in_steps) > lead / 2.0;
        let sooner_ns = steps.slowest.wall_ns.saturating_sub(steps.fastest.wall_ns);
        !is_most_of_it(Duration::from_nanos(sooner_ns))
            && all.iter().any(|candidate @ (section, spread)| {
                std::ptr::eq(spread.fastest, steps.fastest)
                    && is_most_of_it(spread.lead())
                    && (waits(&self.sections[*section]) || self.may_be_a_wait(candidate, all))
            })
    }

    /// Whether the process that is slowest in a section may only be waiting there.
    ///
    /// Ranks in lockstep take equally long, so a rank that is slow in one section is fast in
    /// another, and one of the two is a wait. MPI's waits spin, so CPU time cannot say which. The
    /// sections' names may, or else how their times spread over the ranks.
    fn may_be_a_wait(&self, &(section, spread): &(usize, Spread), all: &[(usize, Spread)]) -> bool {
        let mut gains = all.iter().filter(|(_, other)| {
            std::ptr::eq(other.fastest, spread.slowest)
                && share(other.lead(), spread.excess()) > 0.5
        });
        if gains.clone().any(|&(other, _)| waits(&self.sections[other])) {
            return false;
        }
        // The shortest such section is taken, because a parent gains whatever its child does.
        let Some(&(other, gain)) = gains.next_back() else { return false };
        let first_run = |section| self.paths.iter().position(|path| path.section == section);
        match share(spread.excess(), spread.lead()) > 1.5 {
            // One process is much slower here than all the rest. That is its own work, unless the
            // section where it gains looks like the work and this like the wait.
            true => gain.is_work_beside(&spread),
            false => !spread.is_work_beside(&gain) || first_run(other) < first_run(section),
        }
    }
}

/// Whether its name says that ranks wait for each other there.
pub(super) fn waits(section: &SectionInfo) -> bool {
    [&*section.label, section.category.as_deref().unwrap_or_default()].iter().any(|name| {
        // With a `_` between words, `all_reduce` and `AllReduce` both hold `allreduce`.
        let letters = name.bytes().map(|byte| byte.to_ascii_lowercase());
        let words: Vec<_> = letters
            .map(|byte| if byte.is_ascii_alphanumeric() || !byte.is_ascii() { byte } else { b'_' })
            .collect();
        let mut starts = (0..words.len()).filter(|&at| at == 0 || words[at - 1] == b'_');
        starts.any(|start| WAITING.iter().any(|word| spells(&words[start..], word)))
    })
}

/// Whether the leading words of `text`, run together, are `word`.
fn spells(text: &[u8], word: &str) -> bool {
    let mut rest = text.iter();
    word.bytes().all(|letter| rest.find(|&&byte| byte != b'_') == Some(&letter))
        && rest.next().is_none_or(|&byte| byte == b'_')
}
