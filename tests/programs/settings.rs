//! Environment variables, as people type them.
#![cfg(feature = "on-demand")]

use crate::scenario;

#[test]
fn a_bad_value_gives_one_line_and_the_program_goes_on() {
    let cases = [
        ("PHASETIME", "attn.qvk", "\"attn.qkv\""),
        ("PHASETIME", "onn", "\"on\""),
        ("PHASETIME", "on,-atn.*", "\"attn.qkv\""),
        ("PHASETIME", "@dep", "\"@deep\""),
        ("PHASETIME", "state_copy", "\"@deep\""),
        ("PHASETIME_OUT", "stdrr", "\"stderr\""),
        ("PHASETIME_OUT", "out.jsn", ".json"),
        ("PHASETIME_OUT", "out-{pd}.json", "{pid}"),
        ("PHASETIME_SKIP", "-1", "whole number"),
        ("PHASETIME_EVERY", "often", "5s"),
        ("PHASETIME_VIEW", "tre", "\"tree\""),
        ("PHASETIME_SYNC", "ture", "\"true\""),
        ("PHASETIME_SYNC", "1", "set_device_sync"),
        ("PHASETIME_PEAK", "1.5 TFLAP/s", "FLOP/s"),
        ("PHASETIME_MEMORY", "256", "the least is 4 MB"),
        ("PHASETIME_MEMORY", "1 GiG", "unknown unit"),
        ("PHASETIME_SPLIT", "offf", "\"off\""),
        ("PHASETIME_CLOCK", "oss", "\"os\""),
    ];
    for (variable, value, advice) in cases {
        let run = scenario("steps", &[("PHASETIME", "on"), (variable, value)]);
        let prefix = format!("phasetime: {variable}: ");
        let lines: Vec<_> = run.stderr.lines().filter(|line| line.starts_with(&prefix)).collect();
        assert!(
            lines.len() == 1 && lines[0].contains(advice),
            "{variable}={value}: {}",
            run.stderr
        );
        assert_eq!((run.code, run.stdout.as_str()), (Some(0), "done\n"));
    }
}

#[test]
fn untidy_values_read_as_clean_ones() {
    let variables = [
        ("PHASETIME", "\" 1 , @Deep\"\r"),
        ("PHASETIME_OUT", "\u{feff}out.json\r"),
        ("PHASETIME_SKIP", "2 Steps"),
        ("PHASETIME_CLOCK", " OS"),
        ("PHASETIME_PEAK", "1.5 TFLOP/s, 200 GB/s"),
        ("PHASETIME_MEMORY", " 1.5 gib\r\n"),
        ("PHASETIME_EVERY", ""),
    ];
    let run = scenario("steps", &variables);
    let profile = run.profile("out.json");
    assert_eq!((run.stderr.as_str(), profile.run.clock.as_str()), ("", "os"));
    assert_eq!(
        (profile.section("state_copy").calls, profile.peak.flops_per_second),
        (8, Some(1.5e12))
    );
}

#[test]
fn a_variable_wins_over_the_program() {
    let own = scenario("configures", &[]).profile("own.json");
    assert_eq!(
        (own.steps.count, own.section("forward").calls, own.section("attn.qkv").calls),
        (9, 0, 9)
    );
    let run = scenario(
        "configures",
        &[("PHASETIME", "forward"), ("PHASETIME_OUT", "asked.json"), ("PHASETIME_SKIP", "0")],
    );
    let asked = run.profile("asked.json");
    assert_eq!(
        (asked.steps.count, asked.section("forward").calls, asked.section("attn.qkv").calls),
        (10, 10, 0)
    );
    assert_eq!(run.files(), ["asked.json"]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_split_can_be_turned_off() {
    let has_cpu_time = |split| {
        let variables =
            [("PHASETIME", "on"), ("PHASETIME_OUT", "out.json"), ("PHASETIME_SPLIT", split)];
        let profile = scenario("steps", &variables).profile("out.json");
        assert!(profile.steps.count > 0);
        profile.split != phasetime::report::model::Split::Unknown
    };
    assert_eq!([has_cpu_time(""), has_cpu_time(" Off")], [true, false]);
}

#[test]
fn a_step_gets_the_work_of_a_thread_that_is_still_attached_with_or_without_the_split() {
    for split in ["on", "off"] {
        let variables =
            [("PHASETIME", "on"), ("PHASETIME_OUT", "out.json"), ("PHASETIME_SPLIT", split)];
        let profile = scenario("answers-early", &variables).profile("out.json");
        let rows = profile.steps.kept().flat_map(|step| &step.phases);
        let calls_in_steps = |label: &str| -> u64 {
            rows.clone().filter(|row| row.label == label).map(|row| row.calls).sum()
        };
        assert_eq!(["sampled", "allocate"].map(calls_in_steps), [3, 15], "with the split {split}");
        let in_steps = calls_in_steps("forward");
        // Only the very last call is recent enough to be missing.
        let calls = profile.section("forward").calls;
        assert!(in_steps + 1 >= calls, "{in_steps} of {calls} with the split {split}");
    }
}
