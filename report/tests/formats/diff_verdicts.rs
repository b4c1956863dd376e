//! The verdict for each kind of change to a program, on runs without noise.

use phasetime_report::{
    Profile,
    compare::{Basis, Decision, Diff, DiffOptions, Reason, Verdict},
    model::{Figures, Split, StepRole, Thread},
};

use crate::{
    diff::{GATE, compared, row, slower, stepping, text},
    samples::{Builder, MS},
};

/// A run without steps, whose main thread computes in each of these: label, calls and milliseconds.
pub fn serial(sections: &[(&str, usize, u64)]) -> Builder {
    let mut run = Builder::default();
    (run.0.wall_ns, run.0.split) = (0, Split::Whole);
    for &(label, calls, ms) in sections {
        run.root(label, &vec![ms * MS; calls]);
        run.0.wall_ns += calls as u64 * ms * MS;
    }
    run
}

fn diff(old: &[(&str, usize, u64)], new: &[(&str, usize, u64)]) -> Diff {
    compared(&serial(old).0, &serial(new).0, GATE)
}

impl Builder {
    pub fn last(&mut self) -> &mut Figures {
        &mut self.0.records.last_mut().unwrap().figures
    }

    pub fn sleeps(&mut self) {
        self.last().self_blocked_ns = self.last().self_ns;
    }

    pub fn outside_steps(&mut self) {
        self.0.records.last_mut().unwrap().step = StepRole::Outside;
    }

    pub fn on_another_thread(&mut self, label: &str, ns: &[u64]) {
        self.root(label, ns);
        self.0.records.last_mut().unwrap().thread = self.0.threads.len();
        self.0.threads.push(Thread { name: "worker".into(), count: 1 });
    }
}

fn from(name: &str) -> Option<Reason> {
    Some(Reason::From(name.into()))
}

#[track_caller]
pub fn assert_passes(diff: &Diff) {
    assert_eq!(diff.decision(), Decision::NotSlower, "{}", text(diff));
}

#[test]
fn more_calls_fail_unless_calls_are_compared() {
    let [old, new] = [10, 30].map(|calls| serial(&[("query", calls, 5)]).0);
    let diff = compared(&old, &new, GATE);
    assert_eq!(slower(&diff), ["run", "query"]);
    assert!(text(&diff).contains("query +200.0% (more calls)") && text(&diff).contains("10 → 30"));
    assert_passes(&compared(&old, &new, DiffOptions { basis: Some(Basis::Call), ..GATE }));
    assert!(compared(&old, &new, DiffOptions::default()).passes(), "there is no gate");
}

#[test]
fn slower_calls_say_whether_they_compute_or_wait() {
    let (old, mut new) = (serial(&[("query", 10, 5)]), serial(&[("query", 10, 8)]));
    let why = |new: &Profile| {
        let diff = compared(&old.0, new, GATE);
        assert_eq!(row(&diff, "run").reason, Some(Reason::In("query".into())));
        (row(&diff, "query").reason.clone(), row(&diff, "query").mostly())
    };
    assert_eq!(why(&new.0), (Some(Reason::SlowerCalls), Some("CPU")));
    new.last().self_blocked_ns = 30 * MS;
    assert_eq!(why(&new.0), (Some(Reason::SlowerCalls), Some("blocked")));
}

#[test]
fn batching_passes() {
    let diff = diff(&[("write", 100, 1)], &[("write", 10, 6)]);
    assert_passes(&diff);
    let write = row(&diff, "write");
    assert_eq!((write.verdict, &write.reason), (Verdict::Faster, &Some(Reason::FewerCalls)));
}

#[test]
fn new_work_fails_if_it_costs_more_than_the_threshold_of_the_whole() {
    let with_audit = |ms| diff(&[("parse", 10, 10)], &[("parse", 10, 10), ("audit", 1, ms)]);
    assert_eq!(slower(&with_audit(40)), ["run", "audit"]);
    assert!(text(&with_audit(40)).contains("audit +40.0 ms (added work)"));
    assert_passes(&with_audit(3));

    let old = stepping(5, &[("draw", 1, 4 * MS)]);
    let new = stepping(5, &[("draw", 1, 4 * MS), ("shadows", 1, 2 * MS)]);
    assert_eq!(slower(&compared(&old, &new, GATE)), ["step", "shadows"]);
}

#[test]
fn a_new_annotation_on_old_work_passes() {
    let mut old = serial(&[("parse", 10, 10)]);
    old.0.wall_ns += 50 * MS;
    let diff = compared(&old.0, &serial(&[("parse", 10, 10), ("load", 1, 50)]).0, GATE);
    assert_passes(&diff);
    assert_eq!(row(&diff, "load").reason, from("(other)"));
}

#[test]
fn new_work_beside_the_steps_passes_if_the_run_is_shown_to_be_no_longer() {
    let side = |is_annotated: bool, walls_ms: [u64; 3]| {
        walls_ms.map(|wall_ms| {
            let mut run = Builder(stepping(5, &[("draw", 1, 20 * MS)]));
            if is_annotated {
                run.on_another_thread("loader", &[50 * MS]);
                run.outside_steps();
            }
            (run.0.wall_ns, run.0.split) = (wall_ms * MS, Split::Whole);
            run.0
        })
    };
    let fails = |old, new| {
        slower(&Diff::new(&side(false, old), &side(true, new), GATE).unwrap()) == ["loader"]
    };
    assert!(!fails([100, 101, 102], [100, 101, 102]));
    assert!(fails([100, 101, 102], [115, 116, 117]), "threads may share the work");
    assert!(fails([100, 200, 300], [150, 250, 220]), "noise hides what it added");
}

#[test]
fn idle_time_outside_sections_pays_for_no_slowdown() {
    let [old, new] = [10, 15].map(|ms| {
        let mut run = serial(&[("serve", 10, ms)]);
        run.0.wall_ns = 1000 * MS;
        run.0
    });
    assert_eq!(slower(&compared(&old, &new, GATE)), ["serve"]);
}

#[test]
fn renamed_work_is_held_to_its_old_time() {
    let renamed =
        |ms| diff(&[("big", 1, 900), ("lex", 10, 10)], &[("big", 1, 900), ("scan", 10, ms)]);
    assert_passes(&renamed(10));
    assert_eq!(row(&renamed(10), "scan").reason, from("lex"));
    assert_eq!(slower(&renamed(14)), ["scan"]);
    assert_eq!(slower(&diff(&[("lex", 10, 10)], &[("scan", 10, 30)])), ["run", "scan"]);
}

#[test]
fn time_that_moved_passes_and_time_that_grew_on_the_way_does_not() {
    let moved = |ms| {
        diff(
            &[("big", 1, 850), ("plan", 1, 50), ("run", 1, 100)],
            &[("big", 1, 850), ("plan", 1, ms), ("run", 1, 50)],
        )
    };
    assert_passes(&moved(100));
    assert_eq!(row(&moved(100), "plan").verdict, Verdict::Moved);
    assert!(text(&moved(100)).contains("Time only moved to plan +100.0% (from run)"));
    assert_eq!(slower(&moved(130)), ["plan"]);
}

#[test]
fn a_race_does_not_stop_early_on_a_move_that_may_be_noise() {
    let raced = |rounds| {
        let [old, new] = [(350, 50), (330, 70)]
            .map(|(big, small)| vec![serial(&[("big", 1, big), ("small", 1, small)]).0; rounds]);
        let diff = Diff::new(&old, &new, GATE).unwrap();
        (row(&diff, "small").verdict, diff.is_settled)
    };
    assert_eq!([4, 8].map(raced), [(Verdict::Moved, false), (Verdict::Moved, true)]);
}

#[test]
fn a_child_may_move_to_another_parent_and_a_parent_names_its_slow_child() {
    let run = |parent: usize, child_ms| {
        let extra = |at| if at == parent { child_ms } else { 0 };
        let mut run = serial(&[("a", 1, 50 + extra(0)), ("b", 1, 50 + extra(1))]);
        run.calls(Some(parent), "sort", None, &[child_ms * MS]);
        run.0
    };
    let moved = compared(&run(0, 40), &run(1, 40), GATE);
    assert_passes(&moved);
    assert_eq!(row(&moved, "b").verdict, Verdict::Moved);
    let slowed = compared(&run(0, 40), &run(0, 80), GATE);
    assert_eq!(slower(&slowed), ["run", "a", "sort"]);
    assert_eq!(row(&slowed, "a").reason, Some(Reason::In("sort".into())));
}

#[test]
fn work_that_went_to_another_thread_is_judged_by_the_wait() {
    let old = serial(&[("read", 1, 60), ("pack", 1, 80), ("join", 1, 1)]);
    let threaded = |join_ms, pack_ms| {
        let mut run = serial(&[("read", 1, 60), ("join", 1, join_ms)]);
        run.sleeps();
        run.on_another_thread("pack", &[pack_ms * MS]);
        compared(&old.0, &run.0, GATE)
    };
    assert_passes(&threaded(20, 80));
    assert_passes(&threaded(80, 80));
    assert_eq!(slower(&threaded(140, 200))[0], "run");
}

#[test]
fn waiting_that_holds_nobody_up_passes_and_pays_for_nothing() {
    let with_sleepers = |count| {
        let mut run = serial(&[("work", 1, 100)]);
        for _ in 0..count {
            run.on_another_thread("park", &[100 * MS]);
            run.sleeps();
        }
        run.0
    };
    let diff = compared(&with_sleepers(2), &with_sleepers(4), GATE);
    assert_passes(&diff);
    assert_eq!(row(&diff, "park").verdict, Verdict::Background);

    let frames = |draw_ms| {
        let mut run = stepping(5, &[("draw", 1, draw_ms * MS), ("vsync", 1, (16 - draw_ms) * MS)]);
        run.sections[1].category = Some("idle".into());
        run
    };
    assert_eq!(slower(&compared(&frames(5), &frames(8), GATE)), ["draw"]);
    assert_passes(&compared(&frames(8), &frames(5), GATE));
}

#[test]
fn requests_that_wait_longer_fail_in_a_run_of_a_set_length() {
    let server = |put_ms: u64| {
        let mut run = Builder::default();
        run.0.split = Split::Whole;
        for (label, waiting_ms) in [("get", 90), ("put", put_ms)] {
            run.root(label, &[MS / 10; 100]);
            run.last().waiting_ns = 100 * waiting_ms * MS;
        }
        run.0
    };
    let diff = compared(&server(20), &server(30), GATE);
    assert_eq!((slower(&diff), row(&diff, "put").mostly()), (vec!["put"], Some("waiting")));
}

/// A run whose one section computes for some time, and has no core for some more.
pub fn crowded(cpu_ms: u64, preempted_ms: u64) -> Profile {
    let mut run = serial(&[("work", 1, cpu_ms + preempted_ms)]);
    run.last().self_preempted_ns = preempted_ms * MS;
    run.0
}

#[test]
fn preemption_neither_fails_nor_hides() {
    let diff = compared(&crowded(100, 0), &crowded(100, 300), GATE);
    assert_passes(&diff);
    assert!(diff.warnings[0].contains("75.0% in the new"), "{:?}", diff.warnings);
    assert_eq!(slower(&compared(&crowded(100, 300), &crowded(130, 0), GATE)), ["run", "work"]);
}

#[test]
fn a_sleeper_that_wakes_late_is_no_sign_of_a_crowd() {
    let mut run = serial(&[("query", 10, 5)]);
    (run.last().self_blocked_ns, run.last().self_preempted_ns) = (49 * MS, MS);
    assert!(compared(&run.0, &run.0, GATE).warnings.is_empty());
}

#[test]
fn a_batch_that_alone_met_a_crowd_is_not_blamed_for_cold_caches() {
    let decide = |starts: [[u64; 4]; 2]| {
        let [old, new] =
            [(crowded(100, 0), starts[0]), (crowded(130, 300), starts[1])].map(|(run, starts)| {
                starts.map(|start| {
                    crate::samples::with(run.clone(), |run| run.run.began_us = Some(start))
                })
            });
        text(&Diff::new(&old, &new, GATE).unwrap())
    };
    assert!(decide([[1, 3, 5, 7], [2, 4, 6, 8]]).contains("Failed."));
    let batches = decide([[1, 2, 3, 4], [5, 6, 7, 8]]);
    assert!(
        batches.contains("did not take turns") && batches.contains("Cannot decide."),
        "{batches}"
    );
}

#[test]
fn waiting_for_a_preempted_thread_is_not_a_slowdown() {
    let run = |preempted_ms: u64| {
        let mut run = serial(&[("read", 1, 300), ("join", 1, 100 + preempted_ms)]);
        run.sleeps();
        run.on_another_thread("pack", &[(100 + preempted_ms) * MS]);
        run.last().self_preempted_ns = preempted_ms * MS;
        run.0
    };
    let diff = compared(&run(0), &run(150), GATE);
    assert!(diff.passes(), "{}", text(&diff));
    assert_eq!(row(&diff, "join").reason, Some(Reason::Crowding));
}

#[test]
fn threads_that_crowd_each_other_are_no_faster_than_their_cores_allow() {
    let run = |threads: u64| {
        let mut run = serial(&[]);
        run.0.wall_ns = 100 * MS;
        for _ in 0..threads {
            run.on_another_thread("work", &[100 * MS]);
            run.last().self_preempted_ns = 100 * MS - 200 * MS / threads;
        }
        run.0
    };
    assert_passes(&compared(&run(8), &run(2), GATE));
}
