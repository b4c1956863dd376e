use fastrand::Rng;
use phasetime_report::{
    Profile,
    compare::{Basis, Change, Diff, DiffOptions, Scope, Verdict},
    model::StepRole,
};

use crate::samples::{Builder, MS, trainer};

const GATE: DiffOptions = DiffOptions { fail_above: Some(0.1), basis: None };

fn row<'a>(diff: &'a Diff, name: &str) -> &'a Change {
    diff.changes.iter().find(|row| row.name == name).expect(name)
}

fn slower(diff: &Diff) -> Vec<&str> {
    diff.regressions().map(|row| &*row.name).collect()
}

/// A run of steps, each of which makes the given calls.
fn stepping(steps: usize, calls: &[(&str, usize, u64)]) -> Profile {
    let mut run = Builder::default();
    run.steps(&vec![calls.iter().map(|&(_, count, ns)| count as u64 * ns).sum(); steps]);
    for &(label, count, ns) in calls {
        run.root(label, &vec![ns; steps * count]);
    }
    run.0
}

#[test]
fn runs_of_different_lengths_are_the_same_per_step() {
    let runs = [10, 30].map(|steps| stepping(steps, &[("work", 2, MS)]));
    let diff = Diff::new(&runs[..1], &runs[1..], GATE).unwrap();
    assert!(diff.changes.iter().all(|row| row.verdict == Verdict::Same && !row.calls_changed));
    let whole = DiffOptions { basis: Some(Basis::Run), ..GATE };
    assert_eq!(slower(&Diff::new(&runs[..1], &runs[1..], whole).unwrap()), ["step", "work"]);
}

#[test]
fn added_removed_and_more_frequent_sections_are_listed() {
    let old = [stepping(5, &[("kept", 1, MS), ("gone", 1, MS), ("quick", 1, 4 * MS)])];
    let new = [stepping(5, &[("quick", 1, 2 * MS), ("kept", 3, MS), ("fresh", 1, MS)])];
    let diff = Diff::new(&old, &new, GATE).unwrap();
    let verdicts = ["kept", "gone", "fresh", "quick", "step"].map(|name| row(&diff, name).verdict);
    use Verdict::*;
    assert_eq!(verdicts, [Slower, Removed, Added, Faster, Same]);
    let text = diff.to_text(&<_>::default(), false);
    assert!(
        text.contains("1 → 3/step")
            && text.contains("Failed. Slower by more than 10%: kept +200.0%."),
        "{text}"
    );

    let per_call = Diff::new(&old, &new, DiffOptions { basis: Some(Basis::Call), ..GATE }).unwrap();
    assert!(per_call.passes() && row(&per_call, "kept").calls_changed);
    assert!(Diff::new(&old, &new, DiffOptions::default()).unwrap().passes());
}

#[test]
fn one_slow_key_is_found_on_its_path() {
    let run = |slow_ns: u64| {
        let mut run = Builder::default();
        let parent = run.root("forward", &[19 * MS + slow_ns]);
        for key in 0..20 {
            run.calls(
                Some(parent),
                "layer",
                Some(key.into()),
                &[if key == 7 { slow_ns } else { MS }],
            );
        }
        [run.0]
    };
    let diff = Diff::new(&run(MS), &run(2 * MS), GATE).unwrap();
    assert_eq!(slower(&diff), ["forward / layer [7]"]);
    assert_eq!(diff.changes.iter().filter(|row| row.scope == Scope::Path).count(), 20);
}

#[test]
fn work_outside_steps_is_taken_per_call() {
    let diff = Diff::new(&[trainer()], &[trainer()], GATE).unwrap();
    let [load, layer] = ["load", "layer"].map(|name| row(&diff, name));
    assert_eq!((load.basis, load.old.unwrap().time_ns), (Basis::Call, 50e6));
    assert_eq!((layer.basis, layer.old.unwrap().time_ns), (Basis::Step, 5e6));
}

#[test]
fn a_section_in_and_outside_steps_has_two_names() {
    let [old, new] = [(4 * MS, 10 * MS), (2 * MS, 20 * MS)].map(|(decode_ns, prefill_ns)| {
        let mut run = Builder(stepping(5, &[("gemm", 1, decode_ns)]));
        run.root("gemm", &[prefill_ns]);
        run.0.records.last_mut().unwrap().step = StepRole::Outside;
        [run.0]
    });
    let diff = Diff::new(&old, &new, GATE).unwrap();
    assert_eq!(row(&diff, "gemm").verdict, Verdict::Faster);
    assert_eq!(slower(&diff), ["gemm (outside steps)"]);
}

#[test]
fn a_device_that_times_one_step_in_five_is_taken_over_those_steps() {
    let runs = [10, 2].map(|timed_steps| {
        let mut run = Builder(trainer());
        run.kernel("gemm", &vec![3 * MS; timed_steps]);
        run.0
    });
    let diff = Diff::new(&runs[..1], &runs[1..], GATE).unwrap();
    assert_eq!(row(&diff, "gemm").new.unwrap().time_ns, 3e6);
    assert_eq!(row(&diff, "gemm").verdict, Verdict::Same);
}

#[test]
fn one_run_a_side_is_judged_by_its_calls() {
    let run = |work: &[u64], tiny_ns: u64| {
        let mut run = Builder::default();
        run.root("work", work);
        run.root("tiny", &[tiny_ns]);
        [run.0]
    };
    let varied: Vec<_> = (1..=10).map(|ms| ms * MS).collect();
    let old = run(&varied, 1000);
    let verdict = |work: &[u64]| {
        let diff = Diff::new(&old, &run(work, 3000), GATE).unwrap();
        assert_eq!(row(&diff, "tiny").verdict, Verdict::Unclear);
        assert!(diff.warnings[0].starts_with("One run a side"));
        row(&diff, "work").verdict
    };
    let scaled = |percent: u64| varied.iter().map(|ns| ns * percent / 100).collect::<Vec<_>>();
    assert_eq!(verdict(&scaled(120)), Verdict::Slower);
    assert_eq!(verdict(&scaled(110)), Verdict::Same);
    assert_eq!(verdict(&[&varied[..9], &[40 * MS]].concat()), Verdict::Unclear, "one stall");
}

#[test]
fn the_median_call_decides_where_stalls_swamp_the_mean_and_nowhere_else() {
    let runs = |usual_ns: u64, stalls_ms: [u64; 5]| {
        stalls_ms.map(|stall| {
            let mut run = Builder::default();
            run.root("work", &[&[usual_ns; 19][..], &[stall * MS]].concat());
            run.0
        })
    };
    let verdict = |old_stalls, new_stalls| {
        let diff = Diff::new(&runs(MS, old_stalls), &runs(MS * 12 / 10, new_stalls), GATE).unwrap();
        (diff.changes[0].verdict, diff.changes[0].is_by_median)
    };
    assert_eq!(verdict([5, 60, 20, 40, 10], [50, 3, 15, 70, 9]), (Verdict::Slower, true));
    assert_eq!(verdict([20, 21, 20, 20, 21], [16, 17, 16, 17, 16]), (Verdict::Same, false));
}

#[test]
fn unlike_runs_get_a_warning_and_unrelated_ones_cannot_pass_a_gate() {
    let mut other = trainer();
    (other.run.cpu, other.run.build) = ("Other CPU".into(), "debug".into());
    let warnings = Diff::new(&[trainer()], &[other], GATE).unwrap().warnings;
    assert!(warnings[0].starts_with("The machines differ: Test CPU"), "{warnings:?}");
    assert_eq!(warnings[1], "The build profiles differ: release vs debug.");

    let mut unrelated = Builder::default();
    unrelated.root("elsewhere", &[MS]);
    assert!(Diff::new(&[trainer()], &[unrelated.0], GATE).is_err());
}

/// Thirty sections, whose times vary by `own` each and by `shared` together from run to run.
struct Machine {
    rng: Rng,
    own: f64,
    shared: f64,
}

impl Machine {
    fn normal(&mut self) -> f64 {
        (0..12).map(|_| self.rng.f64()).sum::<f64>() - 6.0
    }

    fn runs(&mut self, count: usize, factor: impl Fn(usize) -> f64) -> Vec<Profile> {
        let run = |_| {
            let (mut run, pace) = (Builder::default(), self.shared * self.normal());
            for section in 0..30 {
                let own = self.own * (1 + section % 3) as f64 * self.normal();
                let ns = 1e6 * factor(section) * (pace + own).exp();
                run.root(&format!("s{section}"), &[ns as u64]);
            }
            run.0
        };
        (0..count).map(run).collect()
    }

    /// In how many of 100 comparisons `happens` holds.
    fn rate(
        &mut self,
        runs: usize,
        gate: f64,
        factor: fn(usize) -> f64,
        happens: fn(&Diff) -> bool,
    ) -> usize {
        let options = DiffOptions { fail_above: Some(gate), basis: None };
        let trial = |_: &_| {
            happens(
                &Diff::new(&self.runs(runs, |_| 1.0), &self.runs(runs, factor), options).unwrap(),
            )
        };
        (0..100).filter(trial).count()
    }
}

#[test]
fn noise_over_many_sections_rarely_fails_even_a_gate_of_zero() {
    for (runs, own, shared) in [(2, 0.03, 0.0), (5, 0.05, 0.0), (5, 0.01, 0.1)] {
        let mut machine = Machine { rng: Rng::with_seed(1), own, shared };
        let failures = machine.rate(runs, 0.0, |_| 1.0, |diff| !diff.passes());
        assert!(failures <= 5, "{failures} failures with {runs} runs, noise {own} and {shared}");
    }
}

#[test]
fn a_slowdown_is_named_although_whole_runs_vary() {
    let mut machine = Machine { rng: Rng::with_seed(2), own: 0.01, shared: 0.05 };
    let one = |section| if section == 4 { 1.2 } else { 1.0 };
    let named = machine.rate(5, 0.1, one, |diff| slower(diff) == ["s4"]);
    assert!(named >= 90, "named in {named}");
    let everywhere = machine.rate(5, 0.1, |_| 1.3, |diff| !diff.passes());
    assert!(everywhere >= 95, "caught in {everywhere}");
}
