//! How the processes of a merged profile differ.

use std::time::Duration;

use super::entries::{per, share};
use crate::model::{Extremes, Process, Profile, SectionInfo};

/// A straggler is behind the others by more than this part of their time.
const MARGIN: f64 = 0.05;

/// A section with one of these words in its label or category is where ranks wait for each other.
const WAITING: [&str; 10] = [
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
];

/// The least, mean and most of one figure over processes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Straggler<'a> {
    /// Which one.
    pub process: &'a Process,
    /// Its step time, or without steps its wall time, if that stands out.
    pub overall: Option<Spread<'a>>,
    /// The section in which it loses the most: a position in `Profile::sections`.
    pub section: Option<(usize, Spread<'a>)>,
}

impl<'a> Spread<'a> {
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
        self.processes += other.processes;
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

    fn spread_of(&self, figure: fn(&Process) -> Option<u64>) -> Option<Spread<'_>> {
        let processes = self.processes().iter().enumerate();
        let mut each = processes.filter_map(|(at, of)| Some(Extremes::lone(0, at, figure(of)?)));
        let mut all = each.next()?;
        each.for_each(|one| all.join(one));
        Some(Spread::new(&all, self.processes()))
    }

    /// The wall times of the processes, if this profile was merged.
    pub fn wall_spread(&self) -> Option<Spread<'_>> {
        self.spread_of(|process| Some(process.wall_ns))
    }

    /// Their mean step times, if any took steps.
    pub fn step_spread(&self) -> Option<Spread<'_>> {
        self.spread_of(|process| process.step_total_ns.checked_div(process.steps))
    }

    /// Their totals in each section that ran, by position in `Profile::sections`, longest first.
    pub fn section_spreads(&self) -> Vec<(usize, Spread<'_>)> {
        let extremes = self.merged.iter().flat_map(|merged| &merged.extremes);
        let mut spreads: Vec<_> =
            extremes.map(|of| (of.section, Spread::new(of, self.processes()))).collect();
        spreads.sort_by_key(|(_, spread)| std::cmp::Reverse(spread.max));
        spreads
    }

    /// The process whose steps take over 5% longer than the others'.
    ///
    /// Ranks in lockstep have equal steps. Then it is the one whose time in some section passes the
    /// others' by 5% of the run, leaving out sections that wait. Without steps, wall time is the
    /// last resort.
    pub fn straggler(&self) -> Option<Straggler<'_>> {
        let steps = self.step_spread();
        let overall = steps.or(self.wall_spread()).filter(|of| of.stands_out(Duration::ZERO));
        let mut sections = self.section_spreads();
        let longest = sections.iter().map(|(_, spread)| spread.mean).max().unwrap_or_default();
        let in_steps = self.spread_of(|process| Some(process.step_total_ns))?.mean;
        // A process that took more steps has longer totals without being slow.
        let is_fair = self.processes().windows(2).all(|pair| pair[0].steps == pair[1].steps);
        let slow_stepper = steps.and(overall).map(|of| of.slowest);
        sections.retain(|(section, spread)| {
            is_fair
                && !waits(&self.sections[*section])
                && spread.stands_out(longest.max(in_steps))
                && slow_stepper.is_none_or(|process| std::ptr::eq(process, spread.slowest))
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
}

fn waits(section: &SectionInfo) -> bool {
    let names = [Some(&section.label), section.category.as_ref()];
    names.into_iter().flatten().any(|name| {
        let name = name.to_lowercase();
        let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
        (1..=3).flat_map(|run| words.windows(run)).any(|run| WAITING.contains(&&*run.concat()))
    })
}
