//! What makes a program slow, and what uses its CPU.

use std::time::Duration;

use phasetime_report::{
    Profile,
    analysis::{Analysis, FindingKind as Kind, Severity, State},
    model::{Source, Split},
};

use crate::build::{Builder, MS, US, assert_near, ms};

pub fn with_split(wall_ms: u64) -> Builder {
    let mut run = Builder::new(wall_ms * MS);
    (run.profile.split, run.profile.run.cores) = (Split::Whole, 4);
    run
}

/// Whose time is shared out, and each cause's name and whole percent of it.
pub fn causes(profile: &Profile) -> String {
    let causes = Analysis::new(profile).causes.expect("something is waited for");
    let rows = causes.rows.iter().map(|row| format!("{} {:.0}", row.name, 100.0 * row.share));
    format!("{}: {}", causes.subject, rows.collect::<Vec<_>>().join(", "))
}

pub fn findings(profile: &Profile) -> Vec<(Kind, Severity, String)> {
    let found = Analysis::new(profile).findings.into_iter();
    found.map(|finding| (finding.kind, finding.severity, finding.message)).collect()
}

pub fn kinds(profile: &Profile) -> Vec<Kind> {
    findings(profile).into_iter().map(|(kind, ..)| kind).collect()
}

pub fn first_finding(profile: &Profile) -> String {
    let first = Analysis::new(profile).findings.remove(0);
    format!("{} {}", first.message, first.evidence)
}

#[test]
fn the_slow_section_and_the_busy_one_are_told_apart() {
    let mut run = with_split(100);
    run.call("request", 100 * MS);
    run.call("request/lock", 70 * MS).self_blocked_ns = 69 * MS;
    run.call("request/render", 29 * MS);
    let profile = run.finish();
    assert_eq!(causes(&profile), "request: lock 70, render 29, request 1");
    assert_eq!(
        findings(&profile),
        [
            (
                Kind::Dominant,
                Severity::Warning,
                "lock takes 70.0% of request, mostly blocked.".into()
            ),
            (Kind::Cpu, Severity::Note, "render uses 93.5% of the CPU time.".into()),
        ]
    );
    assert_eq!(Analysis::new(&profile).hotspots[0].name, "render");
}

#[test]
fn a_launch_that_spins_until_a_busy_device_has_room_is_no_use_of_the_cpu() {
    let mut run = with_split(100);
    run.category("submit", &["submit"]);
    run.call("train", 100 * MS);
    run.call("train/submit", 95 * MS);
    run.device("stream", "cupti", 0);
    run.launch("train/gemm", 99, 0, MS);
    let message = "gemm (dev) takes 95.0% of train.".into();
    assert_eq!(findings(&run.finish()), [(Kind::Dominant, Severity::Note, message)]);
}

#[test]
fn an_unknown_split_is_never_guessed() {
    let first = |split| {
        let mut run = Builder::new(100 * MS);
        run.profile.split = split;
        let figures = run.call("read", 100 * MS);
        figures.self_off_cpu_ns = if split == Split::CpuOnly { 90 * MS } else { 0 };
        let profile = run.finish();
        let read = profile.section("read");
        assert_eq!((read.self_blocked, read.self_preempted), (ms(0), ms(0)));
        (read.self_cpu, findings(&profile).remove(0).2)
    };
    assert_eq!(first(Split::Unknown), (None, "read takes 100% of the time.".into()));
    let off_cpu = "read takes 100% of the time, mostly off the CPU.";
    assert_eq!(first(Split::CpuOnly), (Some(ms(10)), off_cpu.into()));
}

#[test]
fn concurrent_children_share_their_parents_waiting() {
    let mut run = Builder::new(1000 * MS);
    run.futures("request", 10, 0, 100 * MS);
    run.futures("request/search", 10, 0, 100 * MS);
    run.futures("request/ads", 30, 0, 25 * MS);
    assert_eq!(causes(&run.finish()), "request: search 80, ads 20");
}

#[test]
fn a_parent_that_waits_for_its_workers_is_not_the_cause() {
    for mut run in [with_split(100), Builder::new(100 * MS)] {
        let is_known = run.profile.split == Split::Whole;
        run.call("frame", 100 * MS).self_blocked_ns = if is_known { 90 * MS } else { 0 };
        run.call("frame/plan", 10 * MS);
        for worker in ["a", "b", "c"] {
            run.on(worker).call("frame/decode", 60 * MS);
            run.call("frame/store", 30 * MS);
        }
        assert_eq!(causes(&run.finish()), "frame: decode 60, store 30, plan 10");
    }
}

#[test]
fn a_parent_that_computes_beside_its_workers_keeps_its_time() {
    let mut run = with_split(100);
    run.call("frame", 100 * MS).self_blocked_ns = 20 * MS;
    run.on("worker").call("frame/decode", 95 * MS);
    assert_eq!(causes(&run.finish()), "frame: frame 80, decode 20");
}

#[test]
fn a_host_that_waits_for_its_device_is_not_the_cause() {
    let mut run = with_split(100);
    run.steps(1, 100 * MS, &[("launch", 10 * MS), ("sync", 90 * MS)]);
    run.category("wait", &["sync"]);
    run.device("gpu", "events", 0);
    run.launch("launch/gemm", 1, 0, 80 * MS);
    let profile = run.finish();
    assert_eq!(causes(&profile), "a step: gemm 80, launch 10, sync 10");
    assert!(findings(&profile)[0].2.starts_with("gemm"), "{:?}", findings(&profile));
}

#[test]
fn several_waits_add_up_to_a_finding() {
    let mut run = Builder::new(100 * MS);
    run.futures("request", 1, 20 * MS, 100 * MS);
    run.futures("request/query", 1, 0, 45 * MS);
    run.futures("request/cache", 1, 0, 35 * MS);
    let message = "80.0% of request is spent blocked or waiting, in query (45.0%), cache (35.0%).";
    assert_eq!(findings(&run.finish())[0], (Kind::Waiting, Severity::Note, message.into()));
}

#[test]
fn a_method_with_most_of_a_sections_time_is_named() {
    let first = |compact_ms| {
        let mut run = Builder::new(100 * MS);
        run.call("store[compact]", compact_ms * MS);
        run.call("store[insert]", 30 * MS);
        run.call("store[remove]", (70 - compact_ms) * MS);
        findings(&run.finish()).remove(0).2
    };
    assert_eq!(first(51), "store [compact] takes 51.0% of the time.");
    assert_eq!(first(50), "store takes 100% of the time.");

    let mut run = Builder::new(100 * MS);
    run.call("parse", 40 * MS);
    run.call("store[compact]", 45 * MS);
    run.call("store[insert]", 15 * MS);
    assert_eq!(
        first_finding(&run.finish()),
        "store takes 60.0% of the time. \
         60.0 ms of 100 ms; [compact] is 75.0% of it; next is parse with 40.0%."
    );
}

#[test]
fn a_crowded_machine_leads_once_it_explains_half_of_the_time() {
    let crowded = |threads: u64, preempted_ms: u64| {
        let mut run = with_split(1000);
        for thread in 0..threads {
            run.on(&thread.to_string()).call("hash", 1000 * MS).self_preempted_ns =
                preempted_ms * MS;
        }
        let found = Analysis::new(&run.finish()).findings;
        let position = found.iter().position(|finding| finding.kind == Kind::Crowded)?;
        Some((position, found[position].evidence.clone()))
    };
    assert_eq!(crowded(1, 200), None);
    let by_others = "They had no core for 210 ms. Stop other work, or lift a limit on CPU time.";
    assert_eq!(crowded(1, 210), Some((1, by_others.into())));
    let (position, evidence) = crowded(16, 750).unwrap();
    assert!(position == 0 && evidence.contains("16.0 threads were ready to run on 4 cores"));
}

#[test]
fn timeouts_are_a_warning_and_a_task_that_ends_with_the_program_is_not() {
    let cancelled = |calls: &[(u64, u64)], cancelled| {
        let mut run = Builder::new(1000 * MS);
        run.calls("query", calls).cancelled = cancelled;
        findings(&run.finish()).into_iter().find(|(kind, ..)| *kind == Kind::Cancelled)
    };
    let (_, severity, message) = cancelled(&[(70, MS), (30, 200 * MS)], 30).unwrap();
    assert_eq!(severity, Severity::Warning);
    assert_eq!(message, "30.0% of the calls of query were cancelled.");
    assert_eq!(cancelled(&[(100, 5 * MS)], 30).unwrap().1, Severity::Note);
    assert_eq!(cancelled(&[(96, MS), (4, 200 * MS)], 4), None);
    assert_eq!(cancelled(&[(1, 1000 * MS)], 1), None);
}

#[test]
fn the_little_work_between_long_waits_is_not_worth_a_finding() {
    let mut run = Builder::new(200 * MS);
    run.futures("request", 20, 15 * US, 200 * MS);
    run.futures("request/search", 20, 5 * US, 200 * MS - 10 * US);
    let found = findings(&run.finish());
    assert_eq!(found.iter().map(|found| found.0).collect::<Vec<_>>(), [Kind::Dominant]);
}

#[test]
fn the_rate_of_steps_side_by_side_is_over_the_time_that_any_ran() {
    let mut run = Builder::new(600 * MS);
    run.steps(200, 10 * MS, &[("work", 10 * MS)]);
    run.profile.steps.span_ns = 500 * MS;
    assert_near(Analysis::new(&run.finish()).steps.unwrap().per_second.unwrap(), 400.0);
}

#[test]
fn each_cause_says_what_its_time_was_spent_on() {
    let mut run = with_split(100);
    let figures = run.futures("fetch", 1, 60 * MS, 100 * MS);
    (figures.self_blocked_ns, figures.self_preempted_ns) = (30 * MS, 20 * MS);
    let causes = Analysis::new(&run.finish()).causes.unwrap();
    let states = [State::Computing, State::Preempted, State::Blocked, State::Waiting];
    assert_eq!(states.map(|state| causes.rows[0].time_in(state)), [10, 20, 30, 40].map(ms));
    assert_eq!(causes.rows[0].state, State::Waiting);
}

#[test]
fn many_short_calls_at_once_do_not_outweigh_a_long_one() {
    let mut run = Builder::new(550 * MS);
    run.futures("request", 10, 0, 55 * MS);
    run.futures("request/query", 10, 0, 50 * MS);
    for shard in 0..50 {
        run.futures(&format!("request/cache[{shard}]"), 10, 0, 5 * MS);
    }
    let profile = run.finish();
    assert_eq!(causes(&profile), "request: query 91, cache 9");
    // Flame graphs are drawn from the tree with a node for each key.
    let analysis = Analysis::new(&profile);
    assert_eq!(analysis.paths().nodes[1].own_elapsed, ms(500));
}

#[test]
fn short_calls_in_turn_add_up() {
    let mut run = Builder::new(1000 * MS);
    run.futures("request", 10, 0, 100 * MS);
    run.futures("request/login", 10, 0, 20 * MS);
    run.futures("request/query", 400, 0, 2 * MS);
    assert_eq!(causes(&run.finish()), "request: query 80, login 20");
}

#[test]
fn a_task_that_outlasts_its_parent_is_not_the_cause() {
    let mut run = Builder::new(200 * MS);
    run.futures("request", 10, MS, 10 * MS);
    run.futures("request/query", 10, 0, 9 * MS);
    run.futures("request/audit", 10, 0, 100 * MS);
    assert_eq!(causes(&run.finish()), "request: query 90, request 10");
}

#[test]
fn a_timer_that_never_fires_is_no_cause_and_no_timeout() {
    let mut run = Builder::new(100 * MS);
    run.futures("request", 10, 0, 10 * MS);
    run.futures("request/query", 10, 0, 10 * MS);
    run.futures("request/deadline", 10, 0, 10 * MS).cancelled = 10;
    let in_request = run.finish();
    assert_eq!(causes(&in_request), "request: query 100");
    assert_eq!(kinds(&in_request), [Kind::Dominant]);

    let mut run = with_split(100);
    run.futures("tick", 20, 0, 4 * MS).cancelled = 20;
    run.calls("handle", &[(20, MS)]);
    let in_loop = run.finish();
    assert_eq!(kinds(&in_loop), [Kind::Dominant]);

    let mut run = Builder::new(100 * MS);
    run.futures("request", 10, 0, 10 * MS);
    run.futures("request/hung", 10, 0, 10 * MS).cancelled = 10;
    let timing_out = run.finish();
    assert_eq!(causes(&timing_out), "request: hung 100");
    assert_eq!(kinds(&timing_out), [Kind::Dominant, Kind::Cancelled]);
}

#[test]
fn a_saturated_executor_comes_before_the_futures_that_queue_for_it() {
    let requests = |read_ms: u64| {
        let mut run = with_split(1000);
        run.futures("request", 10, read_ms * MS, (500 + read_ms) * MS);
        run.futures("request/query", 10, 0, 500 * MS);
        run.calls("request/read", &[(10, read_ms * MS)]).self_blocked_ns = 10 * read_ms * MS;
        run.finish()
    };
    assert_eq!(kinds(&requests(90)), [Kind::Dominant]);
    assert_eq!(
        first_finding(&requests(91)),
        "The executor is saturated, most of all by read: futures wait for a free thread. \
         Its threads are inside polls for 91.0% of the run, 910 ms of it in read. \
         Shorten that, or move it to other threads."
    );
}

#[test]
fn the_stage_that_others_wait_for_is_named() {
    let meanwhile = "Meanwhile encode runs for 900 ms, and may be what holds it up.";
    let mut run = with_split(1000);
    run.steps(100, 10 * MS, &[("send", 9 * MS), ("read", MS)]);
    run.profile.records[0].figures.self_blocked_ns = 900 * MS;
    run.in_steps = false;
    run.on("encoder").calls("encode", &[(100, 9 * MS)]);
    assert!(first_finding(&run.finish()).contains(meanwhile));

    let mut run = with_split(1000);
    run.calls("send", &[(100, 9 * MS)]).self_blocked_ns = 900 * MS;
    run.on("writer").calls("receive", &[(100, 9 * MS)]).self_blocked_ns = 900 * MS;
    run.on("encoder").calls("encode", &[(100, 9 * MS)]);
    run.calls("receive", &[(100, US)]);
    run.calls("send", &[(100, US)]);
    assert_eq!(
        first_finding(&run.finish()),
        format!(
            "66.7% of the time is spent blocked or waiting, in send (33.3%), receive (33.3%). \
             1.80 s of 2.70 s. {meanwhile}"
        )
    );
}

#[test]
fn a_wait_that_record_explains_is_not_put_down_to_a_lock() {
    let mut run = with_split(100);
    run.call("request", 100 * MS).self_blocked_ns = 90 * MS;
    run.call("request/parse", 5 * MS);
    run.source = Source::External;
    run.call("request/remote", 88 * MS);
    assert_eq!(
        first_finding(&run.finish()),
        "request spends 95.0% of its time outside its children, mostly blocked. \
         95.0 ms of 100 ms; next is parse with 5.0%. There, record! gives remote (ext) 88.0 ms."
    );
}

#[test]
fn a_future_that_has_not_ended_waited_for_its_children() {
    let mut run = with_split(1000);
    run.calls("connection", &[]).total_ns = 100 * MS;
    run.futures("connection/query", 100, 0, 19 * MS);
    run.calls("connection/render", &[(100, MS)]);
    assert_eq!(causes(&run.finish()), "connection: query 95, render 5");
}

#[test]
fn the_cause_says_when_it_rests_on_part_of_the_calls() {
    let mut hung = Builder::new(10 * MS);
    hung.calls("request", &[]).total_ns = 10 * MS;
    hung.call("request/parse", 9 * MS);
    hung.calls("request/lock", &[]).total_ns = MS;
    assert_eq!(
        first_finding(&hung.finish()),
        "parse takes 90.0% of request. 9.00 ms of 10.0 ms; next is lock with 10.0%. \
         No call of lock has ended, so its waiting is left out."
    );

    let mut sampled = Builder::new(10 * MS);
    sampled.calls("hash", &[(10_000, US)]).estimated_calls = 9000;
    assert_eq!(
        first_finding(&sampled.finish()),
        "hash takes 100% of the time. 10.0 ms of 10.0 ms. This is estimated by sampling: see its margin."
    );
}

#[test]
fn shares_add_up_whatever_waits_for_what() {
    for seed in 0..300 {
        let (mut run, mut rng) = (with_split(1000), fastrand::Rng::with_seed(seed));
        for path in ["a/b/c", "a/b/d", "a/b", "a/e[1]", "a/e[2]", "a", "f/c", "f"] {
            let (calls, busy_ns) = (rng.u64(1..20), rng.u64(1..MS));
            let waiting_ns = rng.u64(..2) * rng.u64(..50 * MS);
            let run = run.on(["main", "worker"][rng.usize(..2)]);
            let figures = run.futures(path, calls, busy_ns, busy_ns + waiting_ns);
            (figures.cancelled, figures.self_blocked_ns) = (rng.u64(..=calls), rng.u64(..5 * MS));
        }
        let profile = run.finish();
        let analysis = Analysis::new(&profile);
        for tree in [&analysis.tree, analysis.paths()] {
            let own = tree.nodes.iter().map(|node| node.own_elapsed).sum::<Duration>();
            let roots = tree.roots.iter().map(|&root| tree.nodes[root].timing.elapsed());
            assert!(own.abs_diff(roots.sum()) < Duration::from_micros(1), "seed {seed}");
        }
    }
}

#[test]
fn a_tail_of_calls_that_only_preemption_makes_is_no_finding() {
    let has_tail = |slow_ms: u64, preempted_ms: u64| {
        let mut run = with_split(2000);
        for path in ["layer", "layer/gemm"] {
            let figures = run.calls(path, &[(95, MS), (5, slow_ms * MS)]);
            figures.self_preempted_ns = if path == "layer" { 0 } else { 5 * preempted_ms * MS };
        }
        Analysis::new(&run.finish()).findings.iter().any(|found| found.kind == Kind::HeavyTail)
    };
    assert!(has_tail(30, 0));
    assert!(!has_tail(30, 29));
    // A crowded machine stretches a slow call too, which is slow all the same.
    assert!(has_tail(90, 60));
    // This would bring the calls under the threshold, yet it is a small part of why they are slow.
    assert!(has_tail(11, 2));
    assert!(!has_tail(11, 9));
}
