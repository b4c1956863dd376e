//! The first finding names the cause that each program in `programs` has planted in it.
//!
//! They run on the real clock, and each cause takes several times as long as all else. A test
//! cannot control other work on the machine, so it ignores a finding on that, and the one on the
//! debug build.
#![cfg(feature = "on-demand")]

#[path = "../support/mod.rs"]
mod support;

use phasetime::Profile;
use phasetime_report::analysis::{Analysis, Finding, FindingKind as Kind, Severity};

fn findings(program: &str) -> Vec<Finding> {
    let _alone = support::exclusive();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("out.json");
    let mut command = support::program(env!("CARGO_BIN_EXE_planted"));
    command.arg(program).env("PHASETIME", "on").env("PHASETIME_OUT", &file);
    assert!(command.status().unwrap().success());
    Analysis::new(&Profile::from_json(&std::fs::read_to_string(file).unwrap()).unwrap()).findings
}

fn own_findings(program: &str) -> Vec<Finding> {
    let mut found = findings(program);
    found.retain(|finding| !matches!(finding.kind, Kind::Crowded | Kind::DebugBuild));
    found
}

/// How the cause spends its time.
enum Mostly {
    Running,
    Blocked,
    Waiting,
}

#[track_caller]
fn assert_first(program: &str, start: &str, mostly: Mostly) -> Vec<Finding> {
    let found = own_findings(program);
    let (severity, ends): (_, &[_]) = match mostly {
        Mostly::Running => (Severity::Note, &["mostly on the CPU.", "mostly preempted."]),
        Mostly::Blocked => (Severity::Warning, &["mostly blocked."]),
        Mostly::Waiting => (Severity::Warning, &["mostly waiting."]),
    };
    let Finding { message, .. } = &found[0];
    assert!(message.starts_with(start), "{found:#?}");
    if cfg!(target_os = "linux") {
        assert!(ends.iter().any(|end| message.ends_with(end)), "{found:#?}");
        assert_eq!(found[0].severity, severity, "{found:#?}");
    }
    found
}

macro_rules! first_findings {
    ($($program:ident: $start:literal $mostly:ident,)*) => {$(
        #[test]
        fn $program() {
            assert_first(stringify!($program), $start, Mostly::$mostly);
        }
    )*};
}

first_findings! {
    contended_mutex: "lock takes" Blocked,
    back_pressure: "send takes" Blocked,
    blocking_read: "read takes" Blocked,
    join: "join takes" Blocked,
    attached_workers: "decode takes" Running,
    plain_compute: "parse takes" Running,
    backoff_after_a_long_load: "backoff takes" Blocked,
    untimed_code: "frame spends" Running,
    one_method: "store [compact] takes" Running,
    idle_background_thread: "physics takes" Running,
    recursion: "search takes" Running,
    slow_downstream: "query takes" Waiting,
    exhausted_pool: "acquire takes" Waiting,
    one_slow_branch: "search takes" Waiting,
    blocking_in_a_future: "read takes" Blocked,
    slow_consumer: "send takes" Waiting,
    requests_that_hang: "lock takes" Waiting,
    compute_in_a_future: "render takes" Running,
}

#[test]
fn timeouts() {
    let found = assert_first("timeouts", "upstream takes", Mostly::Waiting);
    assert!(found[0].evidence.contains("Of its 50 calls, 10 ended by being cancelled"));
    assert_eq!(found[1].message, "20.0% of the calls of upstream were cancelled.");
}

#[test]
fn slow_worker_at_a_barrier() {
    let found = assert_first("slow_worker_at_a_barrier", "barrier takes", Mostly::Blocked);
    assert!(found[0].evidence.contains("Meanwhile physics runs"), "{found:#?}");
    assert_eq!(found[1].message, "physics is unbalanced over 4 threads.");
}

#[test]
#[cfg(target_os = "linux")]
fn too_many_threads() {
    let first = findings("too_many_threads").remove(0);
    assert!(first.kind == Kind::Crowded && first.evidence.ends_with("use fewer threads."));
}

/// Checks that the first finding names the usual cause, and the second the cause of the slow steps.
#[track_caller]
fn assert_tail(program: &str, usual: &str, tail: &str, how: &str) -> Finding {
    let mut found = own_findings(program);
    assert!(found[0].message.starts_with(usual), "{found:#?}");
    assert!(found[1].kind == Kind::SlowSteps && found[1].message.contains(tail), "{found:#?}");
    assert!(found[1].message.ends_with(how) || !cfg!(target_os = "linux"), "{found:#?}");
    found.remove(1)
}

#[test]
fn rare_wait_in_requests() {
    let tail =
        assert_tail("rare_wait_in_requests", "query takes", "in upstream", "mostly waiting.");
    assert!(tail.evidence.contains("00]"), "the label of a slow request is in {tail:#?}");
}

#[test]
fn rare_request_holds_the_thread() {
    assert_tail("rare_request_holds_the_thread", "query takes", " compile", "");
}

#[test]
fn rare_flush_in_frames() {
    assert_tail("rare_flush_in_frames", "physics takes", "in store [flush]", "mostly blocked.");
}

#[test]
fn even_requests_have_no_slow_steps() {
    let found = findings("even_requests");
    assert!(found.iter().all(|finding| finding.kind != Kind::SlowSteps), "{found:#?}");
}

#[test]
fn healthy_programs_raise_no_warning() {
    for program in ["paced_game", "quiet_server", "batch_job"] {
        let found = own_findings(program);
        let is_quiet = found.len() <= 1 && found.iter().all(|it| it.severity == Severity::Note);
        assert!(is_quiet, "{program}: {found:#?}");
    }
}
