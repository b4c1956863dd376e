//! The verdicts where a rebuild has made sections a little faster or slower in every run.

use fastrand::Rng;
use phasetime_report::{
    Profile,
    compare::{Decision, Diff, DiffOptions, Verdict},
    model::StepRole,
};

use crate::{
    diff::{GATE, compared, row, slower, stepping, text},
    diff_verdicts::{assert_passes, serial},
    samples::{Builder, MS},
};

/// Compares 30 runs a side, in which `small` goes from 50 ms to 70 ms beside these other sections.
fn beside(old: &[(&str, usize, u64)], new: &[(&str, usize, u64)], options: DiffOptions) -> Diff {
    let [old, new] = [(old, 50), (new, 70)]
        .map(|(others, ms)| vec![serial(&[others, &[("small", 1, ms)]].concat()).0; 30]);
    Diff::new(&old, &new, options).unwrap()
}

#[test]
fn a_slight_loss_excuses_only_a_gain_of_its_own_size() {
    use Verdict::{Moved, Slower};
    let with_big = |ms| row(&beside(&[("big", 1, 1000)], &[("big", 1, ms)], GATE), "small").verdict;
    assert_eq!(
        [985, 982, 980, 977, 940, 800].map(with_big),
        [Slower, Moved, Moved, Moved, Slower, Moved]
    );
}

#[test]
fn the_slight_losses_of_several_sections_may_add_up_to_a_move() {
    let with_each = |ms| {
        let [old, new] = [200, ms].map(|ms| ["a", "b", "c", "d"].map(|label| (label, 1, ms)));
        beside(&old, &new, GATE)
    };
    assert_passes(&with_each(195));
    assert_eq!(slower(&with_each(192)), ["small"]);
}

#[test]
fn fewer_calls_are_no_drift() {
    let verdict = |new| row(&beside(&[("big", 50, 20)], &[new], GATE), "small").verdict;
    assert_eq!([("big", 50, 19), ("big", 47, 20)].map(verdict), [Verdict::Slower, Verdict::Moved]);
}

#[test]
fn a_loose_gate_takes_no_more_for_drift() {
    let loose = DiffOptions { fail_above: Some(0.3), ..GATE };
    assert_passes(&beside(&[("big", 1, 1000)], &[("big", 1, 800)], loose));
}

#[test]
fn drift_beside_a_move_does_not_spoil_it() {
    for big in [950, 980, 1020, 1050] {
        let old = [("big", 1, 1000), ("donor", 1, 50)];
        assert_passes(&beside(&old, &[("big", 1, big), ("donor", 1, 30)], GATE));
    }
}

/// A run whose one step calls `big` for 100 ms, and `tiny` so many times for so many microseconds.
fn with_tiny(calls: usize, us: u64) -> Profile {
    stepping(5, &[("big", 1, 100 * MS), ("tiny", calls, us * 1000)])
}

#[test]
fn a_tiny_section_must_change_by_more_than_a_rebuild_explains() {
    use Verdict::{Faster, Negligible, Slower};
    let verdict = |(old, new): ((usize, u64), (usize, u64))| {
        let diff = compared(&with_tiny(old.0, old.1), &with_tiny(new.0, new.1), GATE);
        let verdict = row(&diff, "tiny").verdict;
        assert_eq!(diff.passes(), verdict != Slower, "{}", text(&diff));
        verdict
    };
    assert_eq!([((10, 10), (10, 15)), ((10, 15), (10, 10))].map(verdict), [Negligible; 2]);
    assert_eq!([((10, 4), (10, 9)), ((10, 9), (10, 4))].map(verdict), [Slower, Faster]);
    assert_eq!(verdict(((10, 10), (12, 10))), Slower, "it has more calls");
    assert_eq!([((10, 50), (10, 58)), ((10, 50), (10, 62))].map(verdict), [Negligible, Slower]);
}

#[test]
fn a_long_wait_or_a_long_start_makes_no_work_negligible() {
    let [old, new] = [10, 13].map(|ms| {
        let mut run = serial(&[("handle", 1, ms), ("accept", 1, 100_000)]);
        run.sleeps();
        run.0
    });
    assert_eq!(slower(&compared(&old, &new, GATE)), ["handle"]);

    let [old, new] = [10, 13].map(|ms| {
        let mut run = Builder(stepping(5, &[("draw", 1, ms * MS)]));
        run.root("load", &[100_000 * MS]);
        run.0.records.last_mut().unwrap().step = StepRole::Outside;
        run.0.wall_ns += 100_000 * MS;
        run.0
    });
    assert_eq!(slower(&compared(&old, &new, GATE)), ["step", "draw"]);
}

#[test]
fn one_stall_does_not_make_a_tiny_section_a_main_one() {
    let old = vec![with_tiny(10, 10); 20];
    let mut new = vec![with_tiny(10, 13); 20];
    new[0] = with_tiny(10, 500);
    let diff = Diff::new(&old, &new, GATE).unwrap();
    assert_passes(&diff);
    assert_eq!(row(&diff, "tiny").verdict, Verdict::Negligible);
}

/// Races a build against one in which `small` is slower by `gain` and `big` by `drift`, both in
/// microseconds. Each varies by up to 4% from run to run.
fn raced(rng: &mut Rng, gain: f64, drift: f64) -> Decision {
    let mut run = |gain: f64, drift: f64| {
        let mut ns = |us: f64| (1000.0 * us * (0.96 + 0.08 * rng.f64())) as u64;
        let times = [("rest", 6000.0), ("big", 1000.0 + drift), ("small", 400.0 + gain)];
        stepping(1, &times.map(|(label, us)| (label, 1, ns(us))))
    };
    let (mut old, mut new) = (Vec::new(), Vec::new());
    loop {
        old.push(run(0.0, 0.0));
        new.push(run(gain, drift));
        let diff = Diff::new(&old, &new, GATE).unwrap();
        if diff.is_settled || old.len() == 30 {
            return diff.decision();
        }
    }
}

#[test]
fn a_race_tells_drift_from_a_slight_move_through_noise() {
    let mut rng = Rng::with_seed(1);
    let mut failures =
        |drift| (0..100).filter(|_| raced(&mut rng, 80.0, drift) == Decision::Slower).count();
    let (drifted, moved) = (failures(-40.0), failures(-80.0));
    assert!(drifted >= 95 && moved <= 5, "{drifted} with drift, {moved} with a move");
}
