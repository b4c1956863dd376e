//! How alike the conditions were under which the two sides ran.

use std::collections::BTreeSet;

use super::{Basis, DiffOptions, lineup::usual_steps, significance::median};
use crate::{
    Profile,
    model::{Figures, Run, Split},
    units,
};

/// A side is crowded if its threads had no core for this part of the time that they wanted one.
const CROWDED: f64 = 0.1;

pub(super) struct Conditions {
    /// For each side, the part of the time that its threads wanted a core and had none.
    preempted: [f64; 2],
    /// Whether all the runs of one side began before all those of the other.
    are_batches: bool,
    mismatches: Vec<String>,
    is_one_pair: bool,
    /// Whether every run knows its preemption.
    is_split: bool,
}

impl Conditions {
    pub fn new(runs: &[&Profile], old_runs: usize, options: &DiffOptions) -> Self {
        let sides = [&runs[..old_runs], &runs[old_runs..]];
        let [old, new] = sides.map(|side| {
            let starts: Option<BTreeSet<_>> = side.iter().map(|run| run.run.began_us).collect();
            starts.filter(|starts| starts.len() > 1)
        });
        let are_apart = |(old, new): (BTreeSet<_>, BTreeSet<_>)| {
            old.last() < new.first() || new.last() < old.first()
        };
        let mut mismatches = mismatches(runs);
        mismatches.extend(unequal_steps(runs, old_runs, options));
        Self {
            preempted: sides
                .map(|side| median(side.iter().map(|run| preempted(run))).unwrap_or(0.0)),
            are_batches: old.zip(new).is_some_and(are_apart),
            mismatches,
            is_split: runs.iter().all(|run| run.split == Split::Whole),
            is_one_pair: runs.len() == 2,
        }
    }

    /// Whether the new side ran on a more crowded machine than the old. Other programs take caches
    /// as well as cores, and so add to CPU time too. If the sides took turns, any difference in
    /// crowding is the program's own doing, and so is fair.
    pub fn is_unfair(&self) -> bool {
        let [old, new] = self.preempted;
        self.are_batches && new - old > CROWDED * (1.0 - old)
    }

    pub fn warnings(self) -> Vec<String> {
        let mut warnings = self.mismatches;
        if self.is_one_pair {
            warnings.push(
                "One run a side cannot show run-to-run noise, so only a time that doubled counts."
                    .into(),
            );
        }
        let is_crowded = self.preempted.iter().any(|&share| share > CROWDED);
        if is_crowded && !self.is_split {
            warnings.push(
                "The machine was crowded, and some runs do not say how long threads had no core. \
                 So that time is left in on both sides."
                    .into(),
            );
        } else if is_crowded {
            let [old, new] = self.preempted.map(units::percent);
            warnings.push(format!(
                "Threads had no core for {old} of their time in the old runs, and {new} in the \
                 new. That time is left out."
            ));
        }
        if self.are_batches {
            warnings.push(
                "The sides did not take turns, so a machine that drifted looks like a change. \
                 `phasetime race` runs them in turns."
                    .into(),
            );
        }
        warnings
    }
}

fn preempted(run: &Profile) -> f64 {
    let sum = |of: fn(&Figures) -> u64| {
        run.records.iter().map(|record| of(&record.figures) as f64).sum::<f64>()
    };
    let ready = sum(|of| of.self_ns.saturating_sub(of.self_blocked_ns));
    // A program that mostly sleeps wants a core too briefly to tell how crowded the machine is.
    (sum(|of| of.self_preempted_ns) / ready.max(run.wall_ns as f64).max(1.0)).min(1.0)
}

/// A warning about a difference in the number of steps, which no row shows.
fn unequal_steps(runs: &[&Profile], old_runs: usize, options: &DiffOptions) -> Option<String> {
    let [old, new] = usual_steps(runs, old_runs);
    let counts = format!("The old runs have {old:.0} steps, and the new {new:.0}.");
    let stepless = runs.iter().filter(|run| run.steps.count == 0).count();
    match options.basis {
        None if stepless > 0 && stepless < runs.len() => {
            Some("Only some runs have steps, so whole runs are compared.".into())
        }
        None | Some(Basis::Step) if old.max(new) > old.min(new) * (1.0 + options.threshold()) => {
            Some(format!("{counts} Times are per step; `--per run` counts the steps too."))
        }
        _ => None,
    }
}

fn mismatches(runs: &[&Profile]) -> Vec<String> {
    type Fact = fn(&Run) -> String;
    let facts: [(&str, Fact); 4] = [
        ("machines", |run| format!("{} ({} cores, {})", run.cpu, run.cores, run.platform)),
        ("build profiles", |run| run.build.clone()),
        ("clocks", |run| run.clock.clone()),
        ("programs", |run| run.program.clone()),
    ];
    let mut warnings = Vec::new();
    for (name, fact) in facts {
        let mut seen = BTreeSet::new();
        let values = runs.iter().map(|profile| fact(&profile.run));
        let values: Vec<_> = values.filter(|value| seen.insert(value.clone())).collect();
        if values.len() > 1 {
            warnings.push(format!("The {name} differ: {}.", values.join(" vs ")));
        }
    }
    if runs.iter().any(|run| run.is_warmup) {
        warnings.push("A run never left its warm-up, so its figures are warm-up.".into());
    }
    warnings
}
