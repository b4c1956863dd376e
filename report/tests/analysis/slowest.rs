//! The slowest steps, and the finding on what makes them slow.

use phasetime_report::{
    Profile,
    analysis::{Analysis, Culprit, Finding, FindingKind as Kind, Severity, Split, State},
    model::{Figures, Histogram},
};

use crate::build::{Builder, MS, US, assert_near, line, ms, step, step_phase, text, with};

use State::{Blocked, Computing, Preempted, Waiting};

/// A section's label, what it does, and for how many microseconds.
type Stage = (&'static str, State, u64);

const PARSE: Stage = ("parse", Computing, 100);
const QUERY: Stage = ("query", Waiting, 1000);
const RENDER: Stage = ("render", Computing, 200);
const USUAL: [Stage; 3] = [PARSE, QUERY, RENDER];

/// Each request is a step that runs some stages in turn, under a section `request`.
struct Server {
    run: Builder,
    now_ns: u64,
}

impl Server {
    /// A server that has already served 5,000 usual requests.
    fn new() -> Self {
        let mut server = Self { run: Builder::new(0), now_ns: 1 };
        (server.run.in_steps, server.run.profile.split) = (true, Split::Whole);
        server.in_turn(5000, &USUAL);
        server
    }

    fn in_turn(&mut self, count: u64, stages: &[Stage]) -> &mut Self {
        self.serve(count, stages, true)
    }

    /// Serves requests that all start at this moment. The next ones start then too, unless `later`
    /// is called first.
    fn at_once(&mut self, count: u64, stages: &[Stage]) -> &mut Self {
        self.serve(count, stages, false)
    }

    fn later(&mut self) -> &mut Self {
        self.now_ns += 200 * MS;
        self
    }

    fn serve(&mut self, count: u64, stages: &[Stage], take_turns: bool) -> &mut Self {
        let mut phases = vec![step_phase("request", 0, 0)];
        for &(label, state, us) in stages {
            let ns_if = |wanted| if state == wanted { us * US } else { 0 };
            let phase = with(step_phase(label, 1, us * US - ns_if(Waiting)), |phase| {
                (phase.self_ns, phase.waiting_ns) = (phase.total_ns, ns_if(Waiting));
                (phase.self_blocked_ns, phase.self_preempted_ns) =
                    (ns_if(Blocked), ns_if(Preempted));
            });
            phases[0].total_ns += phase.total_ns;
            phases[0].waiting_ns += phase.waiting_ns;
            phases.push(phase);
        }
        for phase in &phases {
            let path = ["request".to_owned(), format!("request/{}", phase.label)];
            let elapsed_ns = phase.total_ns + phase.waiting_ns;
            *self.run.calls(&path[phase.depth], &[]) = Figures {
                calls: count,
                total_ns: count * phase.total_ns,
                waiting_ns: count * phase.waiting_ns,
                self_ns: count * phase.self_ns,
                self_blocked_ns: count * phase.self_blocked_ns,
                self_preempted_ns: count * phase.self_preempted_ns,
                histogram: Histogram::from_parts([(elapsed_ns, count)], elapsed_ns, elapsed_ns),
                ..Figures::default()
            };
        }
        let (steps, busy_ns, waiting_ns) =
            (&mut self.run.profile.steps, phases[0].total_ns, phases[0].waiting_ns);
        for _ in 0..count {
            let (number, ns) = (steps.count + 1, busy_ns + waiting_ns);
            steps.add(ns, busy_ns, || {
                with(step(number, ns, busy_ns), |step| {
                    (step.start_ns, step.waiting_ns) = (self.now_ns, waiting_ns);
                    (step.label, step.phases) = (Some(format!("/items/{number}")), phases.clone());
                })
            });
            steps.waiting_ns += waiting_ns;
            self.now_ns += if take_turns { ns } else { 0 };
        }
        self
    }

    fn profile(&mut self) -> Profile {
        with(self.run.profile.clone(), |profile| profile.wall_ns = self.now_ns + 200 * MS)
    }

    fn findings(&mut self) -> Vec<Finding> {
        Analysis::new(&self.profile()).findings
    }

    fn tail(&mut self) -> Vec<Finding> {
        with(self.findings(), |found| found.retain(|of| of.kind == Kind::SlowSteps))
    }

    #[track_caller]
    fn assert_blames(&mut self, end: &str, severity: Severity) -> Finding {
        let mut found = self.tail();
        assert!(found.len() == 1 && found[0].message.ends_with(end), "{found:#?}");
        assert_eq!(found[0].severity, severity, "{found:#?}");
        found.remove(0)
    }
}

#[test]
fn the_tail_is_named_beside_a_larger_cause_with_what_it_did() {
    for (state, how) in [(Computing, "on the CPU"), (Blocked, "blocked"), (Waiting, "waiting")] {
        let found = Server::new()
            .in_turn(12, &[PARSE, QUERY, ("refill", state, 11_700), RENDER])
            .findings();
        assert!(found[0].message.starts_with("query takes"), "{found:#?}");
        assert_eq!(
            found[1].message,
            format!(
                "The slowest steps take 10.0x the median: the extra time is in refill, mostly {how}."
            )
        );
        assert!(found[1].evidence.starts_with("10 of the 10 slowest spend 11.7 ms in refill"));
        assert!(found[1].evidence.contains("See step 5,001 [/items/5001]."), "{found:#?}");
        assert_eq!(found[1].severity, Severity::Warning);
    }
}

#[test]
fn the_section_that_grew_is_named_and_not_the_longest_in_a_slow_step() {
    let mut server = Server { run: Builder::new(0), now_ns: 1 };
    server.run.in_steps = true;
    let (query, load) = (("query", Computing, 10_000), |us| ("load", Computing, us));
    server
        .in_turn(100, &[query, load(10)])
        .in_turn(3, &[("query", Computing, 15_000), load(12_000)]);
    server.assert_blames("the extra time is in load.", Severity::Note);
}

#[test]
fn two_causes_are_both_named() {
    let mut server = Server::new();
    server.in_turn(5, &[PARSE, ("query", Waiting, 50_000), RENDER]);
    server.in_turn(5, &[PARSE, QUERY, ("render", Computing, 40_000)]);
    let [first, second] = &server.tail()[..] else { panic!("{:#?}", server.tail()) };
    assert!(first.message.ends_with("in query, mostly waiting."), "{first:?}");
    assert!(second.message.ends_with("in render, mostly on the CPU."), "{second:?}");
}

#[test]
fn steps_that_wait_for_a_lock_are_charged_to_its_holder() {
    let mut server = Server::new();
    for _ in 0..3 {
        server.at_once(1, &[PARSE, QUERY, ("compact", Computing, 30_000), RENDER]);
        server.at_once(2, &[("parse", Blocked, 29_000), QUERY, RENDER]).later();
    }
    let finding = server.assert_blames("in compact, mostly on the CPU.", Severity::Warning);
    assert!(finding.evidence.contains("6 more waited at the same moments"), "{finding:?}");
}

#[test]
fn a_section_that_holds_the_thread_is_named_though_only_its_victims_were_kept() {
    let mut server = Server::new();
    for _ in 0..3 {
        server.at_once(1, &[("compact", Computing, 30_000)]);
        server.at_once(4, &[PARSE, ("query", Waiting, 31_000), RENDER]).later();
    }
    server.assert_blames("seem to wait while compact holds their thread.", Severity::Warning);
}

#[test]
fn what_chance_explains_is_no_finding() {
    let with_query = |us| [PARSE, ("query", Waiting, us), RENDER];
    let with_render = |state, us| [PARSE, QUERY, ("render", state, us)];
    assert_eq!(Server::new().tail(), []);
    // A thread that has no core polls its futures late.
    assert_eq!(Server::new().in_turn(10, &with_query(20_000)).tail(), []);
    assert_eq!(Server::new().in_turn(10, &with_query(22_000)).tail().len(), 1);
    assert_eq!(Server::new().at_once(10, &with_query(50_000)).tail(), []);
    assert_eq!(Server::new().in_turn(10, &with_render(Preempted, 50_000)).tail(), []);
    // A short absence can read as CPU time, so two slow steps may be chance. Three in one small
    // section are not.
    assert_eq!(Server::new().in_turn(2, &with_render(Computing, 2000)).tail(), []);
    Server::new().in_turn(3, &with_render(Computing, 2000)).assert_blames("CPU.", Severity::Note);
}

#[test]
fn a_tail_of_preempted_steps_blames_no_section() {
    let found = Server::new().in_turn(100, &[PARSE, QUERY, ("render", Preempted, 5000)]).findings();
    let tail = found.iter().find(|of| of.message.starts_with("Steps have a heavy tail")).unwrap();
    assert!(tail.evidence.contains("10 of the 10 slowest were preempted"), "{found:#?}");
    assert!(found.iter().all(|of| of.kind != Kind::SlowSteps), "{found:#?}");
}

#[test]
fn extra_work_is_named_though_a_crowded_machine_stretches_it() {
    let stages = [PARSE, QUERY, ("sort", Computing, 15_000), ("sort", Preempted, 50_000), RENDER];
    Server::new()
        .in_turn(10, &stages)
        .assert_blames("in sort, mostly on the CPU.", Severity::Warning);
}

#[test]
fn a_named_section_has_no_second_finding_on_its_tail() {
    let found =
        Server::new().in_turn(100, &[PARSE, QUERY, ("render", Computing, 50_000)]).findings();
    let kinds = Vec::from_iter(found.iter().map(|of| of.kind));
    assert!(kinds.contains(&Kind::SlowSteps) && !kinds.contains(&Kind::HeavyTail), "{found:#?}");
}

#[test]
fn a_steps_own_waiting_is_not_taken_for_work() {
    let mut profile = Server::new().profile();
    profile.steps.total_ns += 10_000 * MS;
    profile.steps.waiting_ns += 10_000 * MS;
    let analysis = Analysis::new(&profile);
    assert_eq!(analysis.findings[0].message, "60.6% of a step is in no section, mostly waiting.");
    assert_eq!(analysis.summary.unaccounted.time, ms(0));
    assert_eq!(analysis.steps.unwrap().coverage, 1.0);
}

#[test]
fn work_side_by_side_shares_the_time_of_its_step() {
    let mut run = Builder::new(100 * MS);
    run.profile.split = Split::Whole;
    run.steps(5, 2 * MS, &[("join", 2 * MS)]);
    let phases = vec![
        with(step_phase("join", 0, 20 * MS), |of| {
            (of.self_ns, of.self_blocked_ns) = (20 * MS, 20 * MS)
        }),
        with(step_phase("decode", 1, 80 * MS), |of| (of.self_ns, of.attached) = (80 * MS, true)),
    ];
    run.profile
        .steps
        .add(20 * MS, 20 * MS, || with(step(6, 20 * MS, 20 * MS), |of| of.phases = phases));
    run.call("join", 20 * MS).self_blocked_ns = 20 * MS;
    run.on("worker").call("join/decode", 80 * MS);
    let profile = run.finish();
    let analysis = Analysis::new(&profile);
    let row = &analysis.steps.as_ref().unwrap().slowest_steps[0];
    row.paths.iter().for_each(|path| assert_near(path.share, 1.0));
    assert_eq!(row.states.time_in(Computing), Some(ms(20)));
    assert_eq!(row.paths[1].states.time_in(Computing), Some(ms(80)));
    assert!(matches!(row.excess.unwrap().culprit, Culprit::Section(1, _)), "{row:?}");
    let report = text(&profile, "slowest", 120);
    assert!(report.contains("elapsed time includes its children"), "{report}");
}

#[test]
fn text_lists_the_steps_and_opens_one_for_each_culprit() {
    let mut server = Server::new();
    server.in_turn(2, &[PARSE, QUERY, ("refill", Blocked, 11_700), RENDER]);
    let profile = server.in_turn(1, &[PARSE, ("query", Waiting, 6200), RENDER]).profile();
    let report = text(&profile, "slowest", 120);
    assert_eq!(
        line(&report, "step 5,001"),
        "step 5,001 [/items/5001] 6.50s 13.0ms 10.0x 300us 11.7ms 1.00ms refill"
    );
    assert_eq!(line(&report, "refill"), "refill 1 11.7ms 90.0% 11.7ms");
    let opened = report.lines().filter_map(|line| line.strip_prefix("Inside step ")?.get(..5));
    assert_eq!(Vec::from_iter(opened), ["5,001", "5,003"]);
    assert_eq!(text(&profile, "slowest,full", 120).matches("Inside step").count(), 10);
}
