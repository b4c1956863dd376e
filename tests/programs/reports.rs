//! Where reports go, and when.
#![cfg(feature = "on-demand")]

use crate::scenario;

const ON: (&str, &str) = ("PHASETIME", "on");

#[test]
fn nothing_recorded_prints_and_writes_nothing() {
    for (name, switch) in [("nothing", "on"), ("steps", " OFF "), ("enables-itself", "false")] {
        let run = scenario(name, &[("PHASETIME", switch), ("PHASETIME_OUT", "stderr,out.json")]);
        assert_eq!((run.stderr.as_str(), run.files().len()), ("", 0), "{name}");
    }
    assert!(scenario("enables-itself", &[]).stderr.contains("attn.qkv"));
}

#[test]
fn files_are_written_where_the_program_started() {
    let out = ("PHASETIME_OUT", " run-{RANK}-{pid}.JSON , report.txt,");
    let run = scenario(
        "changes-folder",
        &[ON, out, ("SLURM_PROCID", "1"), ("RANK", "5"), ("API_TOKEN", "hunter2")],
    );
    let name = format!("run-5-{}.JSON", run.stdout.trim());
    assert_eq!(
        (run.files(), run.stderr.as_str()),
        (vec!["elsewhere".into(), "report.txt".into(), name.clone()], "")
    );
    let profile = run.profile(&name);
    assert_eq!((profile.run.rank, profile.run.program.as_str()), (Some(5), "scenarios"));
    assert_eq!((profile.metadata["model"].as_str(), profile.sections.len()), ("tiny", 5));
    assert!(!run.read(&name).contains("hunter2") && !run.read(&name).contains("changes-folder"));
}

#[test]
fn the_report_has_no_colour_off_a_terminal_and_fits_the_columns() {
    for (columns, width) in [("", 100), ("80", 80)] {
        let report = scenario("steps", &[ON, ("COLUMNS", columns)]).stderr;
        assert!(
            !report.contains('\x1b') && report.lines().all(|line| line.chars().count() <= width),
            "{report}"
        );
    }
}

#[test]
fn warm_up_is_left_out_unless_the_run_never_leaves_it() {
    let steps = |skip| {
        let profile =
            scenario("steps", &[ON, ("PHASETIME_SKIP", skip), ("PHASETIME_OUT", "out.json")])
                .profile("out.json");
        (profile.steps.count, profile.is_warmup, profile.warmup.map(|warmup| warmup.steps.count))
    };
    assert_eq!(
        [steps(" 3 "), steps("10"), steps("50")],
        [(7, false, Some(3)), (10, true, None), (10, true, None)]
    );
    assert!(scenario("steps", &[ON, ("PHASETIME_SKIP", "50")]).stderr.contains("warm-up"));
}

#[test]
fn a_killed_process_leaves_its_last_periodic_report() {
    let (out, unseen) = (("PHASETIME_OUT", "out.json"), ("PHASETIME_SIGNALS", "off"));
    let run = scenario("aborts", &[ON, ("PHASETIME_EVERY", "4"), out, unseen]);
    assert_eq!(run.profile("out.json").steps.count, 8);
    let run = scenario("waits-for-a-report", &[ON, ("PHASETIME_EVERY", "10 ms"), out, unseen]);
    assert_eq!(run.profile("out.json").section("forward").open_calls, 1);
}

#[test]
fn a_line_follows_each_step_on_request() {
    let run = scenario("steps", &[ON, ("PHASETIME_STEP_LINES", "Yes"), ("PHASETIME_OUT", "none")]);
    assert_eq!(
        run.stderr.lines().filter(|line| line.contains("forward")).count(),
        10,
        "{}",
        run.stderr
    );
}

#[test]
fn wall_time_includes_what_came_before_the_first_section() {
    let run = scenario("starts-late", &[ON, ("PHASETIME_OUT", "out.json")]);
    assert!(run.profile("out.json").wall_ns >= 50_000_000);
}
