//! Large slowdowns that must not pass: with few runs, in no section, outside steps or under a filter.

use phasetime_report::{
    Profile,
    compare::{Basis, Diff, DiffOptions},
    model::Split,
};

use crate::{
    diff::{GATE, compared, slower, stepping, text},
    diff_verdicts::{assert_passes, crowded, serial},
    samples::{Builder, MS, with},
};

fn one_a_side(old: Profile, new: Profile) -> Diff {
    Diff::new(&[old], &[new], GATE).unwrap()
}

fn lasting(run: Profile, ms: u64) -> Profile {
    with(run, |run| run.wall_ns = ms * MS)
}

#[test]
fn one_run_a_side_fails_a_whole_that_doubled_where_no_call_shows_it() {
    let run = |ms| lasting(serial(&[("query", 10, 5)]).0, ms);
    assert_eq!(slower(&one_a_side(run(100), run(210))), ["run"]);
    assert!(one_a_side(run(100), run(190)).passes());
    assert!(one_a_side(run(50), run(140)).passes(), "one stall can be as long");

    let steps = |last_ms| {
        let mut run = Builder(stepping(10, &[("draw", 1, MS)]));
        run.steps(&[&[2 * MS; 9][..], &[last_ms * MS]].concat());
        run.0
    };
    assert_eq!(slower(&one_a_side(steps(2), steps(200))), ["step"]);
}

#[test]
fn time_in_no_section_is_taken_to_be_as_crowded_as_the_rest() {
    let new = |ms| lasting(crowded(10, 30), ms);
    assert!(one_a_side(lasting(crowded(10, 0), 100), new(400)).passes());
    assert_eq!(slower(&one_a_side(lasting(crowded(10, 0), 100), new(4000))), ["run"]);
}

#[test]
fn one_run_a_side_fails_many_short_calls_that_all_tripled() {
    let fails = |steps, ns| {
        let [old, new] = [20_000, ns].map(|ns| stepping(steps, &[("draw", 1, ns)]));
        !one_a_side(old, new).passes()
    };
    assert_eq!([fails(20, 60_000), fails(20, 44_000), fails(3, 60_000)], [true, false, false]);
}

#[test]
fn a_longer_run_fails_although_its_steps_are_the_same() {
    let run = |steps, ms| lasting(stepping(steps, &[("work", 1, 2 * MS)]), ms);
    for steps in [10, 20, 21, 60] {
        let diff = compared(&run(20, 50), &run(steps, 500), GATE);
        assert_eq!(slower(&diff), ["run"], "{}", text(&diff));
    }
    assert_eq!(slower(&one_a_side(run(20, 50), run(20, 500))), ["run"]);
    let steps_alone = DiffOptions { basis: Some(Basis::Step), ..GATE };
    assert_passes(&compared(&run(20, 50), &run(20, 500), steps_alone));
}

#[test]
fn runs_of_different_lengths_pass_with_a_warning_whatever_their_start_costs() {
    for start_ms in [0, 1000] {
        let run = |steps| lasting(stepping(steps, &[("work", 1, MS)]), start_ms + steps as u64);
        for (old, new) in [(20, 600), (600, 20)] {
            let diff = compared(&run(old), &run(new), GATE);
            assert_passes(&diff);
            assert!(diff.changes.iter().all(|row| row.name != "run"), "{}", text(&diff));
            assert!(diff.warnings[0].contains(&format!("{old} steps, and the new {new}.")));
        }
    }
    let diff = compared(&serial(&[("work", 5, 1)]).0, &stepping(5, &[("work", 1, MS)]), GATE);
    assert!(diff.warnings[0].starts_with("Only some runs have steps"), "{:?}", diff.warnings);
}

#[test]
fn a_rename_hides_no_slowdown_however_large() {
    let old = serial(&[("big", 1, 5000), ("lex", 10, 3)]).0;
    let with_scan = |calls, ms| serial(&[("big", 1, 5000), ("scan", calls, ms)]).0;
    for ms in [9, 30] {
        assert_eq!(slower(&compared(&old, &with_scan(10, ms), GATE)), ["scan"]);
    }
    assert_passes(&compared(&old, &with_scan(1, 300), GATE));
}

#[test]
fn new_work_fails_under_a_filter_too() {
    let (old, narrowed) = (serial(&[("db", 10, 10)]).0, DiffOptions { is_narrowed: true, ..GATE });
    let new = serial(&[("db", 10, 10), ("db.retry", 10, 20)]).0;
    assert_eq!(slower(&compared(&old, &new, narrowed)), ["db.retry"]);
    assert_passes(&compared(&lasting(old, 300), &new, narrowed));
}

#[test]
fn work_that_only_some_runs_do_is_not_new() {
    let usual = stepping(20, &[("work", 1, MS)]);
    let mut rare = Builder(usual.clone());
    rare.root("retry", &[10 * MS]);
    rare.0.wall_ns += 10 * MS;
    rare.outside_steps();
    let mut new = vec![usual.clone(); 5];
    new[2] = rare.0.clone();
    assert_passes(&Diff::new(&vec![usual.clone(); 5], &new, GATE).unwrap());
    assert_eq!(slower(&compared(&usual, &rare.0, GATE)), ["retry"]);
}

#[test]
fn preemption_stays_in_all_the_runs_if_one_cannot_leave_it_out() {
    let unsplit = with(serial(&[("work", 1, 400)]).0, |run| run.split = Split::Unknown);
    let diff = compared(&crowded(100, 300), &unsplit, GATE);
    assert_passes(&diff);
    assert!(diff.warnings[0].contains("left in on both sides"), "{:?}", diff.warnings);
    assert_eq!(slower(&compared(&unsplit, &crowded(300, 900), GATE)), ["run", "work"]);
}
