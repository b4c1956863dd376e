use phasetime_report::{
    Profile,
    compare::{Basis, Change, Decision, Diff, DiffOptions, Scope, Verdict},
};

use crate::samples::{Builder, MS, trainer};

pub const GATE: DiffOptions =
    DiffOptions { fail_above: Some(0.1), basis: None, is_narrowed: false };

pub fn row<'a>(diff: &'a Diff, name: &str) -> &'a Change {
    diff.changes.iter().find(|row| row.name == name).expect(name)
}

pub fn slower(diff: &Diff) -> Vec<&str> {
    diff.regressions().map(|row| &*row.name).collect()
}

/// Compares five equal runs a side.
pub fn compared(old: &Profile, new: &Profile, options: DiffOptions) -> Diff {
    Diff::new(&vec![old.clone(); 5], &vec![new.clone(); 5], options).unwrap()
}

pub fn text(diff: &Diff) -> String {
    diff.to_text(&<_>::default(), false).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A run of steps, each of which makes the given calls.
pub fn stepping(steps: usize, calls: &[(&str, usize, u64)]) -> Profile {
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
        run.0
    };
    let diff = compared(&run(MS), &run(2 * MS), GATE);
    assert_eq!(slower(&diff), ["forward / layer [7]"]);
    assert_eq!(diff.changes.iter().filter(|row| row.scope == Scope::Path).count(), 20);
}

#[test]
fn work_outside_steps_is_taken_per_run_unless_the_runs_differ_in_length() {
    let run = |steps, batches| {
        let mut run = Builder(stepping(steps, &[("train", 1, MS)]));
        run.root("load", &vec![MS; batches]);
        run.outside_steps();
        run.0
    };
    let longer = compared(&run(10, 10), &run(30, 30), GATE);
    assert!(longer.passes() && row(&longer, "load").basis == Basis::Call);
    let wasteful = compared(&run(10, 10), &run(10, 30), GATE);
    assert_eq!((slower(&wasteful), row(&wasteful, "load").basis), (vec!["load"], Basis::Run));
    assert_eq!(row(&wasteful, "train").basis, Basis::Step);
}

#[test]
fn a_section_in_and_outside_steps_has_two_names() {
    let [old, new] = [(4 * MS, 10 * MS), (2 * MS, 60 * MS)].map(|(decode_ns, prefill_ns)| {
        let mut run = Builder(stepping(5, &[("gemm", 1, decode_ns)]));
        run.root("gemm", &[prefill_ns]);
        run.outside_steps();
        run.0
    });
    let diff = compared(&old, &new, GATE);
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
fn one_run_a_side_shows_only_a_doubling_of_all_the_calls() {
    let run = |work: &[u64], tiny_ns: u64| {
        let mut run = Builder::default();
        run.root("work", work);
        run.root("tiny", &[tiny_ns]);
        [run.0]
    };
    let varied: Vec<_> = (1..=10).map(|ms| ms * MS).collect();
    let old = run(&varied, MS);
    let diff = |work: &[u64]| Diff::new(&old, &run(work, 3 * MS), GATE).unwrap();
    let scaled = |percent: u64| varied.iter().map(|ns| ns * percent / 100).collect::<Vec<_>>();
    assert_eq!(slower(&diff(&scaled(210))), ["work"]);
    assert_eq!(slower(&diff(&varied.repeat(3))), ["work"]);
    for open in [scaled(100), scaled(150), [&varied[..9], &[400 * MS]].concat()] {
        let diff = diff(&open);
        assert!(diff.passes() && matches!(diff.decision(), Decision::Undecided { .. }));
        assert!(
            diff.warnings[0].starts_with("One run a side")
                && text(&diff).contains("Cannot decide.")
        );
    }
}

#[test]
fn the_margin_of_a_sampled_section_counts_as_noise() {
    let run = |ns: u64, deviation: f64| {
        let mut run = Builder::default();
        run.root("write", &[ns; 100]);
        let figures = &mut run.0.records[0].figures;
        figures.estimated_calls = 50;
        figures.variance = (deviation * figures.total_ns as f64).powi(2);
        run.0
    };
    for (runs, new_ns) in [(1, 5 * MS / 2), (5, 5 * MS / 4)] {
        let verdict = |deviation| {
            let [old, new] = [MS, new_ns].map(|ns| vec![run(ns, deviation); runs]);
            row(&Diff::new(&old, &new, GATE).unwrap(), "write").verdict
        };
        assert_eq!([0.01, 0.25].map(verdict), [Verdict::Slower, Verdict::Unclear]);
    }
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
        (row(&diff, "work").verdict, row(&diff, "work").is_by_median)
    };
    assert_eq!(verdict([5, 60, 20, 40, 10], [50, 3, 25, 70, 9]), (Verdict::Slower, true));
    assert_eq!(verdict([20, 21, 20, 20, 21], [16, 17, 16, 17, 16]), (Verdict::Same, false));
}

#[test]
fn unlike_runs_get_a_warning_and_a_gate_must_have_something_to_compare() {
    let mut other = trainer();
    (other.run.cpu, other.run.build) = ("Other CPU".into(), "debug".into());
    let warnings = Diff::new(&[trainer()], &[other], GATE).unwrap().warnings;
    assert!(warnings[0].starts_with("The machines differ: Test CPU"), "{warnings:?}");
    assert_eq!(warnings[1], "The build profiles differ: release vs debug.");

    let mut unrelated = Builder::default();
    unrelated.root("elsewhere", &[MS]);
    let narrowed = DiffOptions { is_narrowed: true, ..GATE };
    assert!(Diff::new(&[trainer()], &[unrelated.0], narrowed).is_err());
}
