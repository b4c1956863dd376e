//! The verdicts where sleep changes: in a pause that fills each frame, marked `idle` or not, in a
//! real wait, and in the place of preemption.

use phasetime_report::{
    Profile,
    compare::{Decision, Diff, Verdict},
    model::{Split, Thread},
};

use crate::{
    diff::{GATE, compared, row, slower, stepping},
    diff_verdicts::{assert_passes, serial},
    samples::{Builder, MS},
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
    let verdict = |work_us| {
        let [old, new] = [(1000, 10_000), (work_us, 2000)]
            .map(|(work, wait)| frames(&[("unpack", work)], &[("read", wait)]));
        row(&compared(&old, &new, GATE), "unpack").verdict
    };
    assert_eq!([5000, 8600, 8900].map(verdict), [Verdict::Moved, Verdict::Moved, Verdict::Slower]);
}

#[test]
fn neither_drift_nor_a_pause_hides_that_a_wait_saved_time() {
    let [old, new] = [(20_000, 1000, 2000), (20_600, 1400, 1200)]
        .map(|(big, work, wait)| frames(&[("big", big), ("unpack", work)], &[("read", wait)]));
    assert_passes(&many(old, new));

    for is_marked in [false, true] {
        let [old, new] = [(1000, 3000), (2200, 1000)].map(|(work, wait)| {
            let sleeps = [("read", wait), ("present", 8000 - work - wait)];
            let mut run = frames(&[("draw", 8000), ("unpack", work)], &sleeps);
            run.sections[3].category = is_marked.then(|| "idle".into());
            run
        });
        assert_passes(&many(old, new));
    }
}

#[test]
fn a_wait_that_goes_to_the_background_is_no_pause() {
    let mut old = serial(&[("work", 1, 1000), ("encode", 1, 100), ("save", 1, 500)]);
    let mut new = serial(&[("work", 1, 1000), ("encode", 1, 150)]);
    new.on_another_thread("save", &[490 * MS]);
    old.sleeps();
    new.sleeps();
    assert_passes(&many(old.0, new.0));
}

#[test]
fn a_section_that_sleeps_less_and_computes_far_more_is_no_pause() {
    let [old, new] = [(100, 20), (150, 15)].map(|(ms, asleep_ms)| {
        let mut run = serial(&[("work", 1, 1000), ("save", 1, ms)]);
        run.last().self_blocked_ns = asleep_ms * MS;
        run.0
    });
    assert_eq!(slower(&many(old, new)), ["save"]);
}

#[test]
fn a_quicker_start_hides_no_pause() {
    let [old, new] = [(1000, 15), (2000, 13)].map(|(physics_us, load_ms)| {
        let mut run = Builder(paced(10_000, physics_us));
        run.root("load", &[load_ms * MS]);
        run.outside_steps();
        run.0.wall_ns = (80 + load_ms) * MS;
        run.0
    });
    assert_eq!(slower(&many(old, new)), ["physics"]);
}

#[test]
fn the_work_that_a_pause_took_up_makes_no_pause_of_a_wait_at_the_start() {
    let [old, new] = [(1000, 10, 60), (2000, 50, 15)].map(|(physics_us, unpack_ms, read_ms)| {
        let mut run = Builder(paced(10_000, physics_us));
        for (label, ms) in [("unpack", unpack_ms), ("read", read_ms)] {
            run.root(label, &[ms * MS]);
            run.outside_steps();
        }
        run.sleeps();
        run.0.wall_ns = (80 + unpack_ms + read_ms) * MS;
        run.0
    });
    assert_eq!(row(&many(old, new), "unpack").verdict, Verdict::Moved);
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

#[test]
fn a_longer_wait_is_no_pause_because_noise_hides_the_longer_frame() {
    let side = |wait| {
        let run = |at: usize| frames(&[("draw", [9000, 11_000][at % 2])], &[("read", wait)]);
        Vec::from_iter((0..6).map(run))
    };
    assert_eq!(slower(&Diff::new(&side(1000), &side(1600), GATE).unwrap()), ["read"]);
}

/// Frames in which `draw` has no core for part of its time, and `present` then sleeps.
fn crowded(draw_us: u64, preempted_us: u64, physics_us: u64, present_us: u64) -> Profile {
    let work = [("physics", physics_us), ("draw", draw_us + preempted_us)];
    let mut run = frames(&work, &[("present", present_us)]);
    run.records.iter_mut().nth_back(1).unwrap().figures.self_preempted_ns = 5000 * preempted_us;
    run
}

#[test]
fn a_pause_that_preemption_shortened_saves_no_time() {
    let old = crowded(5000, 0, 1000, 10_000);
    assert_eq!(slower(&many(old.clone(), crowded(5000, 2000, 2000, 7000))), ["physics"]);
    let overrun = many(old, crowded(5000, 3000, 2000, 7000));
    assert_eq!(row(&overrun, "physics").verdict, Verdict::Unclear);
    assert!(matches!(overrun.decision(), Decision::Undecided { .. }));
}

#[test]
fn sleep_in_the_place_of_preemption_is_no_slowdown() {
    for is_marked in [false, true] {
        let [mut old, mut new] = [crowded(3000, 5000, 1000, 500), crowded(2000, 2000, 1000, 3000)];
        for run in [&mut old, &mut new] {
            run.sections[2].category = is_marked.then(|| "idle".into());
        }
        assert!(many(old, new).passes(), "marked: {is_marked}");
    }
    let longer = many(crowded(3000, 1000, 1000, 500), crowded(3000, 500, 1000, 3000));
    assert_eq!(slower(&longer), ["step", "present"]);
}

#[test]
fn new_work_may_not_hide_in_an_idle_pause() {
    let run = |work: &[(&str, u64)], present_us| {
        let mut run = frames(work, &[("present", present_us)]);
        run.sections[work.len()].category = Some("idle".into());
        run
    };
    let with_audio = |us| {
        many(run(&[("draw", 6000)], 10_000), run(&[("draw", 6000), ("audio", us)], 10_000 - us))
    };
    assert_passes(&with_audio(1000));
    assert_eq!(slower(&with_audio(3000)), ["audio"]);

    let mut split = frames(&[("draw", 6000)], &[("acquire", 3000), ("present", 7000)]);
    split.sections[2].category = Some("idle".into());
    assert_passes(&many(run(&[("draw", 6000)], 10_000), split));
}

#[test]
fn the_noise_of_an_idle_section_leaves_nothing_undecided() {
    let run = |at: usize| {
        let mut run = frames(&[("draw", 15_000)], &[("present", [100, 900][at % 2])]);
        run.sections[1].category = Some("idle".into());
        run
    };
    let runs = Vec::from_iter((0..10).map(run));
    assert_passes(&Diff::new(&runs, &runs, GATE).unwrap());
}

#[test]
fn threads_that_are_preempted_at_once_shorten_the_run_once() {
    // Either the steps or the other thread last for the whole run.
    for (steps_us, feed_us) in [(10_000, 7000), (7000, 10_000)] {
        let run = |preempted_us: u64| {
            let mut run = Builder(crowded(steps_us - 2000, preempted_us, 1000, 1000));
            run.on_another_thread("feed", &[5000 * (feed_us + preempted_us)]);
            run.last().self_preempted_ns = 5000 * preempted_us;
            run.outside_steps();
            (run.0.wall_ns, run.0.run.cores) = (5000 * (10_000 + preempted_us), 8);
            run.0
        };
        assert_passes(&many(run(6000), run(0)));
    }
}

#[test]
fn less_preemption_elsewhere_excuses_a_sleep_only_in_a_whole_that_is_as_long() {
    let run = |draw_ms, preempted_ms: u64, read_ms| {
        let mut run = serial(&[("draw", 1, draw_ms), ("read", 1, read_ms)]);
        run.sleeps();
        run.on_another_thread("pool", &[(10 + preempted_ms) * MS]);
        run.last().self_preempted_ns = preempted_ms * MS;
        run.0
    };
    assert_eq!(slower(&many(run(140, 30, 10), run(140, 0, 19))), ["read"]);

    let [old, new] =
        [(4000, 500), (0, 1000)].map(|(held_us, wait)| crowded(9000, held_us, 1000, wait));
    assert_eq!(slower(&many(old, new)), ["present"], "the frame is far shorter");
}

#[test]
fn a_pause_is_recognised_in_a_run_without_steps() {
    let run = |draw_ms: u64| {
        let mut run = serial(&[("draw", 1, draw_ms), ("present", 1, 160 - draw_ms)]);
        run.sleeps();
        run.0
    };
    assert_eq!(slower(&many(run(60), run(80))), ["draw"]);
    assert_passes(&many(run(60), run(40)));
}

#[test]
fn a_steady_wait_in_the_steps_hides_no_pause_between_them() {
    let [old, new] = [(1000, 500), (1800, 480)].map(|(physics_us, read_us)| {
        let mut run =
            Builder(frames(&[("draw", 12_000), ("physics", physics_us)], &[("read", read_us)]));
        run.root("present", &[1000 * (4000 - physics_us - read_us); 5]);
        run.sleeps();
        run.outside_steps();
        run.0.wall_ns = 80 * MS;
        run.0
    });
    assert_eq!(slower(&many(old, new)), ["physics"]);
}

#[test]
fn a_wait_that_another_thread_now_explains_is_no_pause() {
    // The annotation is widened over more of the same work, which so becomes what is waited for.
    let [old, new] = [40, 100].map(|worker_ms| {
        let mut run = serial(&[("plan", 1, 12), ("join", 1, 88)]);
        run.sleeps();
        run.on_another_thread("worker", &[worker_ms * MS]);
        run.calls(Some(2), "pack", None, &[30 * MS]);
        run.0.records.last_mut().unwrap().thread = 1;
        run.0
    });
    assert_passes(&many(old, new));
}

#[test]
fn a_wait_for_attached_work_is_no_pause() {
    // The annotation is widened over more of the same work.
    let [old, new] = [20, 50].map(|worker_ms| {
        let mut run = serial(&[("draw", 1, 30), ("frame", 1, 50)]);
        run.sleeps();
        run.calls(Some(1), "worker", None, &[worker_ms * MS]);
        run.0.records.last_mut().unwrap().thread = 1;
        run.0.threads.push(Thread { name: "worker".into(), count: 1 });
        let frame = &mut run.0.records[1].figures;
        (frame.self_ns, frame.self_blocked_ns) = (50 * MS, 50 * MS);
        run.0
    });
    assert_passes(&many(old, new));
}

#[test]
fn work_may_be_taken_out_of_an_idle_section() {
    let mut old = Builder(frames(&[("draw", 4000)], &[("present", 12_000)]));
    old.last().self_blocked_ns = 5 * 8 * MS;
    let mut new = frames(&[("draw", 4000), ("audio", 4000)], &[("present", 8000)]);
    for run in [&mut old.0, &mut new] {
        run.sections.last_mut().unwrap().category = Some("idle".into());
    }
    assert_passes(&many(old.0, new));
}

#[test]
fn idle_threads_are_no_pause_of_the_whole() {
    let run = |threads, draw_ms: u64, is_annotated: bool| {
        let mut run = serial(&[("draw", 1, draw_ms)]);
        run.0.wall_ns += 40 * MS;
        if is_annotated {
            run.root("load", &[40 * MS]);
        }
        for _ in 0..threads {
            run.on_another_thread("park", &[run.0.wall_ns]);
            run.sleeps();
        }
        run.0.sections.last_mut().unwrap().category = Some("idle".into());
        run.0
    };
    for threads in [1, 8] {
        assert_passes(&many(run(threads, 100, false), run(threads, 95, true)));
    }
}

#[test]
fn new_work_between_the_steps_may_not_hide_in_their_pause() {
    let [old, new] = [0, 3000].map(|audio_us| {
        let mut run = Builder(frames(&[("draw", 4000)], &[("present", 6000 - audio_us)]));
        run.0.sections[1].category = Some("idle".into());
        if audio_us > 0 {
            run.root("audio", &[1000 * audio_us; 5]);
            run.outside_steps();
        }
        run.0.wall_ns = 50 * MS;
        run.0
    });
    assert_eq!(slower(&many(old, new)), ["audio"]);
}

#[test]
fn a_section_that_is_preempted_less_may_not_sleep_longer() {
    let [old, new] = [(40, 10), (0, 20)].map(|(preempted_ms, asleep_ms)| {
        let mut run = serial(&[("draw", 1, 200), ("read", 1, preempted_ms + asleep_ms)]);
        (run.last().self_preempted_ns, run.last().self_blocked_ns) =
            (preempted_ms * MS, asleep_ms * MS);
        run.0
    });
    assert_eq!(slower(&many(old, new)), ["read"]);
}

#[test]
fn an_idle_thread_does_not_make_sleep_of_work_in_no_section() {
    let [old, new] = [(100, 40), (0, 100)].map(|(preempted_ms, other_ms)| {
        let mut run = serial(&[("draw", 1, 100 + preempted_ms)]);
        run.last().self_preempted_ns = preempted_ms * MS;
        run.0.wall_ns += other_ms * MS;
        run.on_another_thread("park", &[run.0.wall_ns]);
        run.sleeps();
        run.0.sections[1].category = Some("idle".into());
        run.0
    });
    assert_eq!(slower(&many(old, new)), ["run"]);
}
