//! The verdicts where a rebuild has made sections a little faster or slower in every run.

use fastrand::Rng;
use phasetime_report::{
    Profile,
    compare::{Decision, Diff, DiffOptions, Verdict},
    model::Split,
};

use crate::{
    diff::{GATE, compared, row, slower, stepping, text},
    diff_verdicts::{assert_passes, serial},
    samples::{Builder, MS, with},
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
fn the_idle_time_in_a_run_of_a_set_length_balances_no_drift() {
    let verdict = |big_ms| {
        let [old, new] = [(1000, 50), (big_ms, 70)].map(|(big_ms, small_ms)| {
            let run = serial(&[("big", 1, big_ms), ("small", 1, small_ms)]).0;
            vec![with(run, |run| run.wall_ns = 2000 * MS); 30]
        });
        row(&Diff::new(&old, &new, GATE).unwrap(), "small").verdict
    };
    assert_eq!([940, 980].map(verdict), [Verdict::Slower, Verdict::Moved]);
}

#[test]
fn drift_does_not_pay_for_what_a_renamed_section_gained() {
    let [old, new] = [[("big", 1, 1000), ("lex", 10, 10)], [("big", 1, 950), ("scan", 10, 13)]]
        .map(|sections| vec![serial(&sections).0; 30]);
    assert_eq!(slower(&Diff::new(&old, &new, GATE).unwrap()), ["scan"]);
}

#[test]
fn a_loss_that_noise_took_past_the_limit_may_still_be_drift() {
    let verdict = |lengths: [u64; 2]| {
        let run = |big, small| serial(&[("big", 1, big), ("small", 1, small)]).0;
        let new: Vec<_> = (0..20).map(|at| run(lengths[at % 2], 70)).collect();
        row(&Diff::new(&vec![run(1000, 50); 20], &new, GATE).unwrap(), "small").verdict
    };
    let verdicts = [[870, 950], [850, 930], [885, 895]].map(verdict);
    assert_eq!(verdicts, [Verdict::Slower, Verdict::Unclear, Verdict::Moved]);
}

#[test]
fn a_move_that_saves_time_does_not_fail_for_want_of_runs() {
    let decision = |rounds| {
        let run = |big, small| serial(&[("big", 1, big), ("small", 1, small)]).0;
        let [old, new] = [([972, 1000, 1028], 50), ([832, 860, 888], 110)]
            .map(|(big, small)| Vec::from_iter((0..rounds).map(|at| run(big[at % 3], small))));
        Diff::new(&old, &new, GATE).unwrap().decision()
    };
    assert!(matches!(decision(3), Decision::Undecided { .. }), "{:?}", decision(3));
    assert_eq!(decision(12), Decision::NotSlower);
}

#[test]
fn a_section_that_is_all_but_emptied_has_not_drifted() {
    let run =
        |donor, taker| serial(&[("rest", 1, 500), ("donor", 1, donor), ("taker", 1, taker)]).0;
    let new = [0, 2, 2].map(|donor| run(donor, 110));
    assert_passes(&Diff::new(&vec![run(100, 50); 3], &new, GATE).unwrap());
}

#[test]
fn a_loss_near_the_limit_neither_tops_up_a_move_nor_stays_open_for_ever() {
    let verdict = |lengths: &[u64], donor_ms| {
        let run = |big, donor, small| {
            serial(&[("big", 1, big), ("donor", 1, donor), ("small", 1, small)]).0
        };
        let new: Vec<_> =
            lengths.iter().cycle().take(24).map(|&ms| run(ms, donor_ms, 100)).collect();
        row(&Diff::new(&vec![run(1000, 50, 50); 24], &new, GATE).unwrap(), "small").verdict
    };
    assert_eq!([50, 24].map(|donor| verdict(&[890, 890, 980], donor)), [Verdict::Slower; 2]);
    assert_eq!(verdict(&[848, 948], 24), Verdict::Unclear);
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

#[test]
fn a_slight_loss_may_be_shared_by_a_large_section_and_a_small_one() {
    let with_each = |donor, taker| {
        let old = [("donor", 1, 1000), ("taker", 1, 500)];
        beside(&old, &[("donor", 1, donor), ("taker", 1, taker)], GATE)
    };
    assert_passes(&with_each(960, 520));
    assert_eq!(slower(&with_each(950, 549)), ["small"]);
}

#[test]
fn work_may_move_into_one_path_of_a_large_section() {
    let run = |donor_ms, gemm_ms| {
        let mut run = serial(&[("donor", 1, donor_ms), ("a", 1, 1000), ("b", 1, 10 + gemm_ms)]);
        run.calls(Some(1), "gemm", None, &[990 * MS]);
        run.calls(Some(2), "gemm", None, &[gemm_ms * MS]);
        run.0
    };
    let diff =
        |old, new| Diff::new(&vec![run(old, 20); 30], &vec![run(new, 60); 30], GATE).unwrap();
    assert_passes(&diff(100, 60));
    assert_passes(&diff(1000, 960));
    assert_eq!(slower(&diff(1000, 920)), ["b", "b / gemm"]);
}

#[test]
fn work_may_move_from_many_tiny_keys_to_one() {
    let [old, new] = [(10_000, 2000), (34_500, 1500)].map(|(first_us, other_us)| {
        let mut run = serial(&[("big", 1, 1000)]);
        for key in 0..50 {
            let ns = 1000 * if key == 0 { first_us } else { other_us };
            run.calls(None, "shard", Some(key.into()), &[ns]);
            run.0.wall_ns += ns;
        }
        run.0
    });
    let diff = compared(&old, &new, GATE);
    assert_eq!(row(&diff, "shard [1]").verdict, Verdict::Negligible);
    assert_eq!(row(&diff, "shard [0]").verdict, Verdict::Moved);
}

/// A run whose one step calls `big` for 100 ms, and `tiny` so many times for so many microseconds.
fn with_tiny(calls: usize, us: u64) -> Profile {
    let run = stepping(5, &[("big", 1, 100 * MS), ("tiny", calls, us * 1000)]);
    with(run, |run| run.split = Split::Whole)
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
    assert_eq!([((10, 150), (10, 188)), ((10, 150), (10, 192))].map(verdict), [Negligible, Slower]);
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
        run.outside_steps();
        (run.0.wall_ns, run.0.split) = (101_000 * MS, Split::Whole);
        run.0
    });
    assert_eq!(slower(&compared(&old, &new, GATE)), ["step", "draw"]);
}

#[test]
fn only_time_that_is_known_to_be_work_makes_a_row_negligible() {
    let fails =
        |build: &dyn Fn(u64) -> Builder| !compared(&build(50).0, &build(90).0, GATE).passes();
    let server = |ms| serial(&[("handle", 1, ms), ("accept", 1, 100_000)]);
    assert!(!fails(&server), "it computes in `accept`");
    assert!(fails(&|ms| with(server(ms), |run| run.0.split = Split::Unknown)));
    assert!(fails(&|ms| with(server(ms), |run| run.0.sections[1].category = Some("idle".into()))));
    assert!(fails(&|ms| with(server(50), |run| {
        run.external("queue", &[100_000 * MS]);
        run.external("disk", &[ms * MS]);
    })));
}

#[test]
fn steps_that_wait_side_by_side_make_no_work_negligible() {
    let [old, new] = [8000, 14_000].map(|parse_ns| {
        let mut run = Builder::default();
        (run.0.wall_ns, run.0.split) = (20_000 * MS, Split::Whole);
        run.steps(&[100 * MS + parse_ns; 1000]);
        run.root("parse", &[parse_ns; 1000]);
        run.root("query", &[1000; 1000]);
        run.last().waiting_ns = 1000 * 100 * MS;
        run.0
    });
    assert_eq!(slower(&compared(&old, &new, GATE)), ["parse"]);
}

#[test]
fn the_work_of_many_threads_makes_no_serial_part_negligible() {
    let [old, new] = [120, 175].map(|ms| {
        let mut run = serial(&[("plan", 1, ms), ("join", 1, 1000)]);
        run.sleeps();
        run.on_another_thread("work", &[1000 * MS; 64]);
        (run.0.run.cores, run.0.threads[1].count) = (64, 64);
        run.0
    });
    assert_eq!(slower(&compared(&old, &new, GATE)), ["plan"]);
}

#[test]
fn many_tiny_slowdowns_add_up_in_a_run_of_a_set_length() {
    let failures = |sections: usize| {
        let [old, new] = [1500, 2400].map(|us| {
            let mut run = serial(&[("big", 1, 1000)]);
            run.0.wall_ns = 10_000 * MS;
            for number in 0..sections {
                run.root(&format!("tiny {number}"), &[us * 1000]);
            }
            run.0
        });
        compared(&old, &new, GATE).regressions().count()
    };
    assert_eq!([100, 120].map(failures), [0, 120]);
}

#[test]
fn one_stall_does_not_make_a_tiny_section_a_main_one() {
    let old = vec![with_tiny(10, 10); 20];
    let mut new = vec![with_tiny(10, 13); 20];
    new[0] = with_tiny(10, 500);
    let diff = Diff::new(&old, &new, GATE).unwrap();
    assert_passes(&diff);
    assert!(row(&diff, "tiny").is_minor());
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
fn noise_on_top_of_drift_rarely_fails() {
    let mut rng = Rng::with_seed(1);
    let mut side = |us: f64| {
        let mut run = |_| {
            let ns = (1000.0 * us * (0.85 + 0.3 * rng.f64())) as u64;
            stepping(1, &[("rest", 1, 6 * MS), ("part", 1, ns)])
        };
        (0..40).map(&mut run).collect::<Vec<_>>()
    };
    let mut fails = |us| !Diff::new(&side(1000.0), &side(us), GATE).unwrap().passes();
    let [drifted, slowed] = [1060.0, 1200.0].map(|us| (0..100).filter(|_| fails(us)).count());
    assert!(drifted <= 5 && slowed >= 95, "{drifted} with drift, {slowed} with a slowdown");
}

#[test]
fn a_race_tells_drift_from_a_slight_move_through_noise() {
    let mut rng = Rng::with_seed(1);
    let mut failures =
        |drift| (0..100).filter(|_| raced(&mut rng, 80.0, drift) == Decision::Slower).count();
    let (drifted, moved) = (failures(-40.0), failures(-80.0));
    assert!(drifted >= 95 && moved <= 5, "{drifted} with drift, {moved} with a move");
}
