//! Which rows keep a comparison undecided, and a race going.

use phasetime_report::{
    Profile,
    compare::{Decision, Diff},
};

use crate::{
    diff::{GATE, slower, text},
    diff_verdicts::serial,
};

/// A run of `big`, and of one key of `layer` for each of these microseconds.
fn keyed(big_ms: u64, layers_us: impl Iterator<Item = u64>) -> Profile {
    let mut run = serial(&[("big", 1, big_ms)]);
    for (key, us) in (0_u32..).zip(layers_us) {
        run.calls(None, "layer", Some(key.into()), &[1000 * us]);
        run.0.wall_ns += 1000 * us;
    }
    run.0
}

/// The same with 20 keys, all but the first of which take 50 ms.
fn layers(big_ms: u64, first_ms: u64) -> Profile {
    keyed(big_ms, [1000 * first_ms].into_iter().chain([50_000; 19]))
}

/// The rows that keep a comparison undecided.
fn in_doubt(old: &[Profile], new: &[Profile]) -> Vec<String> {
    let diff = Diff::new(old, new, GATE).unwrap();
    let open = diff.changes.iter().filter(|row| row.more_runs.is_some());
    let open: Vec<_> = open.map(|row| row.name.clone()).collect();
    assert_eq!(diff.decision() == Decision::NotSlower, open.is_empty(), "{}", text(&diff));
    open
}

#[test]
fn a_race_waits_for_a_path_that_may_be_slower() {
    let raced = |rounds, first_ms| {
        let [old, new] = [50, first_ms].map(|ms| vec![layers(1000, ms); rounds]);
        let diff = Diff::new(&old, &new, GATE).unwrap();
        (diff.passes(), diff.is_settled)
    };
    assert_eq!([raced(3, 50), raced(3, 57)], [(true, true), (true, false)]);
    assert_eq!(raced(10, 57), (false, true));
}

#[test]
fn a_path_that_seems_slower_does_not_pass() {
    let beside = |big_ms, firsts: [u64; 3]| {
        let [old, new] = [[35, 50, 65], firsts].map(|side| side.map(|ms| layers(big_ms, ms)));
        in_doubt(&old, &new)
    };
    assert_eq!(beside(1000, [50, 58, 85]), ["layer [0]"]);
    assert!(beside(1000, [35, 54, 85]).is_empty(), "it seems within the threshold");
    assert!(beside(3000, [50, 58, 85]).is_empty(), "it would be negligible");
}

#[test]
fn a_slower_path_does_not_pass_on_a_doubtful_move() {
    for rounds in [6, 30] {
        let new = Vec::from_iter((0..rounds).map(|at| layers([850, 930][at % 2], 90)));
        assert_eq!(in_doubt(&vec![layers(1000, 50); rounds], &new), ["layer [0]"]);
    }
}

#[test]
fn a_minor_section_that_is_slower_does_not_pass_on_a_doubtful_move() {
    let run = |big, tiny| serial(&[("big", 1, big), ("tiny", 1, tiny)]).0;
    let new = Vec::from_iter((0..20).map(|at| run([850, 930][at % 2], 7)));
    assert_eq!(in_doubt(&vec![run(1000, 1); 20], &new), ["tiny"]);
}

#[test]
fn a_renamed_section_that_is_slower_does_not_pass_on_a_doubtful_move() {
    let old = serial(&[("big", 1, 1000), ("lex", 1, 50)]).0;
    let run = |at: usize| serial(&[("big", 1, [850, 930][at % 2]), ("scan", 1, 90)]).0;
    assert_eq!(in_doubt(&vec![old; 20], &Vec::from_iter((0..20).map(run))), ["scan"]);
}

#[test]
fn a_tiny_doubtful_loss_leaves_no_move_in_doubt() {
    let run = |donor, taker, tiny_us: u64| {
        let mut run = serial(&[("big", 1, 10_000), ("donor", 1, donor), ("taker", 1, taker)]);
        run.root("tiny", &[1000 * tiny_us]);
        run.0
    };
    let new = Vec::from_iter((0..20).map(|at| run(500, 1015, [850, 930][at % 2])));
    assert!(in_doubt(&vec![run(1000, 500, 1000); 20], &new).is_empty());
}

#[test]
fn the_drift_of_other_keys_leaves_no_move_between_two_in_doubt() {
    let [old, new] = [[50_000; 3], [90_000, 10_000, 50_750]].map(|[first, second, other]| {
        vec![keyed(1000, [first, second].into_iter().chain([other; 18])); 30]
    });
    assert!(in_doubt(&old, &new).is_empty());
}

#[test]
fn a_path_whose_gain_a_doubtful_loss_pays_in_part_does_not_pass() {
    let run = |at: usize| layers([950, 995][at % 2], 90);
    let new = Vec::from_iter((0..6).map(run));
    let diff = Diff::new(&vec![layers(1000, 50); 6], &new, GATE).unwrap();
    assert_ne!(diff.decision(), Decision::NotSlower, "{}", text(&diff));
}

#[test]
fn after_many_runs_a_path_must_stand_out_from_its_noise() {
    let doubts = |rounds, firsts: [u64; 2]| {
        let [old, new] = [[35, 65], firsts]
            .map(|side| Vec::from_iter((0..rounds).map(|at| layers(1000, side[at % 2]))));
        in_doubt(&old, &new).len()
    };
    assert_eq!([doubts(18, [40, 75]), doubts(20, [40, 75]), doubts(20, [48, 90])], [1, 0, 1]);
}

#[test]
fn a_path_that_some_runs_lack_may_still_be_slower() {
    let [old, new] = [50, 57].map(|ms| {
        let mut runs = vec![keyed(1000, [50_000; 19].into_iter().chain([1000 * ms])); 3];
        runs[0] = keyed(1000, [50_000; 19].into_iter());
        runs
    });
    assert!(in_doubt(&old, &new).contains(&"layer [19]".to_owned()));
}

#[test]
fn a_race_that_found_one_slowdown_waits_a_while_for_a_second() {
    let is_settled = |rounds| {
        let [old, new] = [(1000, [350, 650]), (3000, [400, 750])].map(|(big, other)| {
            let run = |at: usize| serial(&[("big", 1, big), ("other", 1, other[at % 2])]).0;
            Vec::from_iter((0..rounds).map(run))
        });
        let diff = Diff::new(&old, &new, GATE).unwrap();
        assert_eq!(slower(&diff), ["run", "big"]);
        diff.is_settled
    };
    assert_eq!([18, 20].map(is_settled), [false, true]);
}
