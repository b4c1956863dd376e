//! The verdicts where a sleep that is not marked `idle` fills each frame up to a set length.

use phasetime_report::{
    Profile,
    compare::{Diff, Verdict},
    model::Split,
};

use crate::{
    diff::{GATE, compared, row, slower, stepping},
    diff_verdicts::assert_passes,
    samples::Builder,
};

/// Frames that compute in the first sections and sleep in the second, for so many microseconds.
fn frames(work: &[(&str, u64)], sleeps: &[(&str, u64)]) -> Profile {
    let calls = work.iter().chain(sleeps).map(|&(label, us)| (label, 1, 1000 * us));
    let mut run = Builder(stepping(5, &Vec::from_iter(calls)));
    run.0.split = Split::Whole;
    for record in run.0.records.iter_mut().rev().take(sleeps.len()) {
        record.figures.self_blocked_ns = record.figures.self_ns;
    }
    run.0
}

/// Frames that `present` fills up to 16 ms, if they are shorter.
fn paced(draw_us: u64, physics_us: u64) -> Profile {
    let rest = 16_000_u64.saturating_sub(draw_us + physics_us);
    frames(&[("draw", draw_us), ("physics", physics_us)], &[("present", rest)])
}

fn many(old: Profile, new: Profile) -> Diff {
    Diff::new(&vec![old; 30], &vec![new; 30], GATE).unwrap()
}

#[test]
fn a_shorter_pause_pays_for_no_slowdown() {
    for physics_us in [1300, 3000, 6200] {
        assert_eq!(slower(&many(paced(10_000, 1000), paced(10_000, physics_us))), ["physics"]);
    }
    let [old, new] = [(1000, 2500), (3000, 1500)]
        .map(|(work, each)| frames(&[("physics", work)], &[("acquire", each), ("present", each)]));
    assert_eq!(slower(&compared(&old, &new, GATE)), ["physics"]);
}

#[test]
fn a_longer_pause_passes_and_balances_no_drift() {
    let diff = many(paced(14_000, 1000), paced(13_500, 1000));
    assert_passes(&diff);
    assert_eq!(row(&diff, "present").verdict, Verdict::Background);
    assert_eq!(slower(&many(paced(10_000, 1000), paced(9400, 1300))), ["physics"]);
}

#[test]
fn work_may_move_within_a_paced_frame() {
    for draw_us in [9700, 5000] {
        let diff = many(paced(10_000, 1000), paced(draw_us, 1300));
        assert_passes(&diff);
        assert_eq!(row(&diff, "physics").verdict, Verdict::Moved);
    }
}

#[test]
fn work_may_take_the_place_of_a_wait_if_that_saves_time() {
    let [old, new] = [(1000, 10_000), (5000, 2000)]
        .map(|(work, wait)| frames(&[("unpack", work)], &[("read", wait)]));
    let diff = compared(&old, &new, GATE);
    assert_passes(&diff);
    assert_eq!(row(&diff, "unpack").verdict, Verdict::Moved);
}

#[test]
fn a_wait_may_move_to_another_section() {
    let [old, new] = [(1000, 6000), (5900, 1000)].map(|(write, flush)| {
        frames(&[("draw", 12_000 - write - flush)], &[("write", write), ("flush", flush)])
    });
    let diff = compared(&old, &new, GATE);
    assert_passes(&diff);
    assert_eq!(row(&diff, "write").verdict, Verdict::Moved);
}

#[test]
fn a_longer_wait_that_lengthens_the_frame_is_no_pause() {
    let [old, new] = [(10_000, 1000), (9800, 1600)]
        .map(|(work, wait)| frames(&[("draw", work)], &[("read", wait)]));
    assert_eq!(slower(&many(old, new)), ["read"]);
}
