//! The feature `functions`, on the programs of `tests/workspace/hot`.
//!
//! They use set amounts of CPU time, so a busy machine changes only which moments are sampled.
#![cfg(all(feature = "timing", target_os = "linux", target_env = "gnu"))]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use phasetime::Profile;
use phasetime::report::analysis::{Analysis, FindingKind};
use phasetime::report::model::{Code, Obstacle};

use crate::workspace::{cargo, target};
use crate::{Run, run};

const ALPHA: &str = "hot::work::alpha";
const BETA: &str = "hot::work::beta";

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    cargo("build -p hot");
    target().join("debug/hot")
});

fn run_well(program: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Run {
    let mut command = Command::new(program);
    command.args(arguments);
    let run = run(command, &[&[("PHASETIME_OUT", "out.json,stderr")], variables].concat());
    assert_eq!(run.code, Some(0), "{arguments:?}: {}", run.stderr);
    run
}

fn hot(name: &str) -> Run {
    run_well(&PROGRAM, &[name], &[])
}

/// Runs a copy of the program that `strip` has made.
fn stripped(option: &str, name: &str) -> Run {
    let folder = tempfile::tempdir_in(target()).unwrap();
    let copy = folder.path().join("hot");
    let strip = Command::new("strip").args([option, "-o"]).arg(&copy).arg(&*PROGRAM).status();
    assert!(strip.unwrap().success());
    run_well(&copy, &[name], &[])
}

/// A function's share of the samples, in one section or outside them all.
fn share(profile: &Profile, function: &str, section: Option<&str>) -> f64 {
    let rows = Analysis::new(profile).functions;
    let label = |at: Option<usize>| at.map(|at| &*profile.sections[at].label);
    let is_it = |name: &str, at| name.starts_with(function) && label(at) == section;
    rows.iter().filter(|row| is_it(&row.code.function, row.section)).map(|row| row.share).sum()
}

#[track_caller]
fn assert_shares(run: &Run, file: &str, expected: &[(&str, Option<&str>, f64)]) {
    let profile = run.profile(file);
    for &(function, section, expected) in expected {
        let found = share(&profile, function, section);
        let margin = if expected == 0.0 { 0.0 } else { 0.15 };
        let report = profile.to_text(&Default::default());
        assert!((found - expected).abs() <= margin, "{function} in {section:?}: {found}\n{report}");
    }
}

fn hottest(run: &Run) -> Code {
    Analysis::new(&run.profile("out.json")).functions[0].code.clone()
}

fn obstacles(run: &Run, file: &str) -> Vec<Obstacle> {
    run.profile(file).function_samples.unwrap().obstacles
}

#[track_caller]
fn assert_timers(run: &Run, count: &str) {
    assert!([count, "unknown"].contains(&run.stdout.trim()), "{} timers", run.stdout);
}

#[test]
fn samples_go_to_the_open_section_and_a_sleep_gets_none() {
    let run = hot("sections");
    let expected = [
        (ALPHA, Some("first"), 3.0 / 6.0),
        (ALPHA, Some("second"), 1.0 / 6.0),
        (BETA, Some("second"), 1.0 / 6.0),
        (BETA, None, 1.0 / 6.0),
        (BETA, Some("first"), 0.0),
        (ALPHA, None, 0.0),
    ];
    assert_shares(&run, "out.json", &expected);
    assert!(run.stderr.contains("The hottest function is hot::work::alpha"), "{}", run.stderr);
    assert!(!run.stderr.contains("samples miss"), "{}", run.stderr);
}

#[test]
fn inlined_code_is_named_after_the_users_function_with_its_line() {
    let code = hottest(&hot("inlined"));
    assert_eq!(code.function, "hot::work::inlined");
    assert_eq!(code.inlined_into.as_deref(), Some("hot::work::outer"));
    assert_eq!(code.file.as_deref(), Some("hot/src/work.rs"));
    let mut lines = include_str!("../workspace/hot/src/work.rs").lines();
    assert!(lines.nth(code.line.unwrap() as usize - 1).unwrap().contains("swap_bytes"), "{code:?}");
}

#[test]
fn with_line_tables_alone_an_inlined_function_is_told_apart_by_its_file() {
    cargo("rustc -p hot --example bare -- -C debuginfo=line-tables-only");
    let run = run_well(&target().join("debug/examples/bare"), &[], &[]);
    let Code { function, line, .. } = hottest(&run);
    let closure = format!("{{closure#0}} in hot/src/work.rs:{}", line.unwrap());
    assert!([&*closure, "inlined in hot/src/work.rs"].contains(&&*function), "{function}");
    assert_shares(&run, "out.json", &[("", Some("main"), 1.0)]);
}

#[test]
fn with_symbols_alone_functions_have_names_and_the_first_finding_is_the_hottest() {
    let run = stripped("--strip-debug", "inlined");
    assert_eq!(hottest(&run), Code { function: "hot::work::outer".into(), ..Code::default() });
    let first = Analysis::new(&run.profile("out.json")).findings.remove(0);
    // On a busy machine, the finding on crowding comes first.
    assert!([FindingKind::HotFunction, FindingKind::Crowded].contains(&first.kind), "{first:?}");
}

#[test]
fn a_stripped_program_is_told_what_to_change() {
    let run = stripped("--strip-all", "inlined");
    assert_eq!(hottest(&run).function, "(unnamed code in the program)");
    assert_eq!(run.stderr.matches("strip = false").count(), 1, "{}", run.stderr);
    assert!(!run.stderr.contains("The hottest function"), "{}", run.stderr);
}

#[test]
fn a_program_whose_file_has_gone_keeps_its_names() {
    assert_eq!(hottest(&stripped("--strip-debug", "replaced")).function, ALPHA);
}

#[test]
fn threads_without_sections_are_sampled_however_old_or_short_and_leave_no_timer() {
    let run = hot("threads");
    assert_shares(&run, "out.json", &[(ALPHA, None, 0.4), (BETA, None, 0.56)]);
    // Two timers are left: the main thread's, and that of the thread which started before the
    // recorder.
    assert_timers(&run, "2");
}

#[test]
fn a_long_system_call_counts_for_all_of_its_time() {
    assert_shares(&hot("long-call"), "out.json", &[(ALPHA, Some("main"), 0.5)]);
}

#[test]
fn samples_follow_windows_resets_and_the_switch() {
    let run = hot("windows");
    let (alpha, beta) = (Some("first"), Some("second"));
    assert_shares(&run, "first.json", &[(ALPHA, alpha, 1.0), ("", Some("main"), 0.0)]);
    assert_shares(
        &run,
        "second.json",
        &[(BETA, beta, 1.0), ("", alpha, 0.0), ("hot::work", None, 0.0)],
    );
    assert_shares(&run, "out.json", &[(ALPHA, alpha, 0.5), (BETA, beta, 0.5)]);
    assert_timers(&run, "0");
    assert!(!run.stderr.contains("samples miss"), "{}", run.stderr);
}

#[test]
fn a_shared_library_is_sampled_by_its_host_and_not_by_itself() {
    let library = PROGRAM.with_file_name("libhot_plugin.so");
    let run = run_well(&PROGRAM, &["library", library.to_str().unwrap()], &[]);
    let code = hottest(&run);
    assert_eq!(code.function, "hot_plugin::work::alpha");
    assert_eq!(code.library.as_deref(), Some("libhot_plugin.so"));
    assert_eq!(obstacles(&run, &run.files()[0]), [Obstacle::InLibrary]);
}

#[test]
fn a_library_keeps_its_names_when_it_is_closed_and_never_gets_those_of_another_file() {
    let library = PROGRAM.with_file_name("libhot_plugin.so");
    let run = run_well(&PROGRAM, &["libraries", library.to_str().unwrap()], &[]);
    let profile = run.profile("libraries.json");
    let rows = Analysis::new(&profile).functions;
    let hottest_in = |name| {
        let row = rows.iter().find(|row| row.code.library.as_deref() == Some(name));
        row.map(|row| &*row.code.function)
    };
    let alpha = Some("hot_plugin::work::alpha");
    assert_eq!(
        ["closed.so", "open.so", "rebuilt.so"].map(hottest_in),
        [alpha, alpha, Some("(unnamed code in rebuilt.so)")]
    );
}

#[test]
fn a_worker_may_exit_while_the_first_thread_is_sampled() {
    assert!(share(&hot("worker-exits").profile("out.json"), BETA, None) > 0.0);
}

#[test]
fn no_blocking_call_is_interrupted() {
    let samples = hot("blocking").profile("out.json").function_samples.unwrap();
    assert!(samples.sampled_ns() > 10 * samples.period_ns);
}

#[test]
fn a_forked_child_has_its_own_samples() {
    let run = hot("fork");
    let main = Some("main");
    assert_shares(&run, "out.json", &[(ALPHA, main, 1.0), (BETA, main, 0.0)]);
    assert_shares(&run, &run.files()[0], &[(ALPHA, main, 0.0), (BETA, main, 1.0)]);
}

#[test]
fn no_signal_reaches_a_program_that_is_started_or_takes_this_ones_place() {
    assert_eq!(hot("exec").stdout, "done\ndone\n");
}

#[test]
fn another_profiler_keeps_sigprof() {
    let run = hot("sigprof");
    // The program's own timer sends 40 signals. If ours sent SIGPROF too, there would be about 100
    // more.
    assert!((10..80).contains(&run.stdout.trim().parse().unwrap()), "{}", run.stdout);
    assert_shares(&run, "out.json", &[(ALPHA, Some("main"), 1.0)]);
}

#[test]
fn a_handler_of_the_programs_own_wins_and_the_report_says_so() {
    for name in ["handler-before", "handler-after", "old-handler-after"] {
        let run = hot(name);
        assert_eq!(obstacles(&run, "out.json"), [Obstacle::SignalTaken], "{name}");
        assert!(run.stderr.contains("handles SIGURG"), "{}", run.stderr);
    }
}

#[test]
fn a_thread_that_waits_for_every_signal_is_sent_none() {
    assert!(hot("sigwait").stderr.contains("Function samples miss"));
}

#[test]
fn time_with_the_signal_blocked_goes_to_no_function() {
    let run = hot("blocked");
    assert_shares(&run, "out.json", &[(ALPHA, Some("main"), 1.0)]);
    assert!(run.stderr.contains("Function samples miss"), "{}", run.stderr);
}

#[test]
fn a_sample_needs_no_room_on_the_threads_stack() {
    assert_shares(&hot("full-stack"), "out.json", &[(ALPHA, None, 0.95)]);
}

#[test]
fn a_thread_can_still_end_by_pthread_exit() {
    assert_timers(&hot("pthread-exit"), "1");
}

#[test]
fn with_signals_off_there_is_no_timer() {
    let run = run_well(&PROGRAM, &["pthread-exit"], &[("PHASETIME_SIGNALS", "off")]);
    assert_timers(&run, "0");
    assert_eq!(obstacles(&run, "out.json"), [Obstacle::SignalsOff]);
}
