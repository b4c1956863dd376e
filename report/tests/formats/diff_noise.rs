//! The error rates of a comparison, on simulated machines.

use fastrand::Rng;
use phasetime_report::{
    Profile,
    compare::{Decision, Diff, DiffOptions},
};

use crate::{
    diff::{GATE, slower},
    samples::{Builder, MS},
};

const TRIALS: usize = 100;

/// Six sections, whose times vary by `own` each and by `shared` together from run to run. A run
/// in a slow spell takes 1.6 times as long.
struct Machine {
    rng: Rng,
    own: f64,
    shared: f64,
    slow_spells: f64,
}

/// What each section's time is multiplied by.
type Plant = fn(usize) -> f64;

const UNCHANGED: Plant = |_| 1.0;
const ONE_SLOWER: Plant = |section| if section == 4 { 1.2 } else { 1.0 };

impl Machine {
    fn new(own: f64, shared: f64, slow_spells: f64) -> Self {
        Self { rng: Rng::with_seed(1), own, shared, slow_spells }
    }

    fn normal(&mut self) -> f64 {
        (0..12).map(|_| self.rng.f64()).sum::<f64>() - 6.0
    }

    fn run(&mut self, plant: Plant) -> Profile {
        let spell = if self.rng.f64() < self.slow_spells { 1.6 } else { 1.0 };
        let (mut run, pace) = (Builder::default(), self.shared * self.normal());
        run.0.wall_ns = 0;
        for section in 0..6 {
            let own = self.own * (1 + section % 3) as f64 * self.normal();
            let ns = (20.0 * MS as f64 * plant(section) * spell * (pace + own).exp()) as u64;
            run.root(&format!("s{section}"), &[ns]);
            run.0.wall_ns += ns;
        }
        run.0
    }

    fn diff(&mut self, runs: (usize, usize), plant: Plant, options: DiffOptions) -> Diff {
        let old: Vec<_> = (0..runs.0).map(|_| self.run(UNCHANGED)).collect();
        let new: Vec<_> = (0..runs.1).map(|_| self.run(plant)).collect();
        Diff::new(&old, &new, options).unwrap()
    }

    /// Looks after every round, as `phasetime race` does.
    fn race(&mut self, rounds: usize, plant: Plant, options: DiffOptions) -> Diff {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        loop {
            old.push(self.run(UNCHANGED));
            new.push(self.run(plant));
            let diff = Diff::new(&old, &new, options).unwrap();
            if diff.is_settled || old.len() == rounds {
                return diff;
            }
        }
    }
}

fn count(mut happens: impl FnMut() -> bool) -> usize {
    (0..TRIALS).filter(|_| happens()).count()
}

/// With a threshold of zero, only the statistical tests keep noise from failing the gate.
const STRICTEST: DiffOptions = DiffOptions { fail_above: Some(0.0), ..GATE };

#[test]
fn unchanged_code_rarely_fails_whatever_the_number_of_runs() {
    for noise in [(0.04, 0.0, 0.0), (0.01, 0.15, 0.0), (0.003, 0.0, 0.5), (0.003, 0.0, 0.2)] {
        let mut machine = Machine::new(noise.0, noise.1, noise.2);
        for runs in [(1, 1), (2, 1), (1, 4), (2, 2), (3, 3), (5, 5)] {
            let failures = count(|| !machine.diff(runs, UNCHANGED, STRICTEST).passes());
            assert!(failures <= 5, "{failures} failures with {runs:?} runs and noise {noise:?}");
        }
    }
}

#[test]
fn a_slowdown_is_named_although_whole_runs_vary() {
    let mut machine = Machine::new(0.01, 0.05, 0.0);
    let named = count(|| slower(&machine.diff((5, 5), ONE_SLOWER, GATE)) == ["s4"]);
    assert!(named >= 90, "named in {named}");
    let everywhere = count(|| !machine.diff((5, 5), |_| 1.3, GATE).passes());
    assert!(everywhere >= 95, "caught in {everywhere}");
}

#[test]
fn a_chance_loss_elsewhere_rarely_passes_a_slowdown() {
    for noise in [(0.02, 0.0, 0.0), (0.04, 0.05, 0.0), (0.02, 0.0, 0.3)] {
        let mut machine = Machine::new(noise.0, noise.1, noise.2);
        for runs in [5, 10] {
            let passes = count(|| {
                machine.diff((runs, runs), ONE_SLOWER, GATE).decision() == Decision::NotSlower
            });
            assert!(passes <= 2, "{passes} passes with {runs} runs and noise {noise:?}");
        }
    }
}

#[test]
fn looking_after_every_round_keeps_the_error_rates() {
    let mut machine = Machine::new(0.02, 0.05, 0.0);
    let failures = count(|| !machine.race(10, UNCHANGED, STRICTEST).passes());
    assert!(failures <= 5, "{failures} failures");
    let named = count(|| slower(&machine.race(30, ONE_SLOWER, GATE)).contains(&"s4"));
    assert!(named >= 95, "named in {named}");
}

#[test]
fn the_runs_that_are_asked_for_usually_decide() {
    let mut machine = Machine::new(0.005, 0.07, 0.0);
    let (mut asked, mut decided) = (0, 0);
    for _ in 0..TRIALS / 2 {
        if let Decision::Undecided { more_runs } = machine.diff((4, 4), UNCHANGED, GATE).decision()
        {
            let runs = 4 + more_runs.min(30);
            asked += 1;
            decided += usize::from(
                machine.diff((runs, runs), UNCHANGED, GATE).decision() == Decision::NotSlower,
            );
        }
    }
    assert!(asked >= 10 && decided * 2 > asked, "{decided} of {asked}");
}
