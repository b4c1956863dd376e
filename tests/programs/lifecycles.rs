//! No panic, hang or lost call, however a process lives and ends.
#![cfg(feature = "on-demand")]

use crate::{Run, run, scenario, support};

const TO_FILE: [(&str, &str); 2] = [("PHASETIME", "on"), ("PHASETIME_OUT", "out.json")];

#[track_caller]
fn quiet(run: Run, code: i32) -> Run {
    assert_eq!((run.code, run.stderr.as_str()), (Some(code), ""));
    run
}

#[test]
fn exit_inside_sections_shows_them_open() {
    let profile = quiet(scenario("exits", &TO_FILE), 3).profile("out.json");
    let forward = profile.section("forward");
    assert_eq!((forward.calls, forward.open_calls, profile.section("attn.qkv").calls), (0, 1, 1));
    assert!(forward.open_time >= std::time::Duration::from_millis(4));
}

#[test]
fn a_panic_in_main_still_reports() {
    let run = scenario("panics", &TO_FILE);
    assert_eq!((run.code, run.profile("out.json").section("forward").calls), (Some(101), 1));
}

#[test]
fn threads_may_be_recording_and_hold_stderr_at_exit() {
    let run =
        scenario("leaves-threads", &[("PHASETIME", "on"), ("PHASETIME_OUT", "out.json,stderr")]);
    let qkv = run.profile("out.json").section("attn.qkv");
    assert!(qkv.calls >= 1000 && qkv.histogram.count() == qkv.calls);
    assert!(run.code == Some(0) && run.stderr.contains("attn.qkv"));
}

#[test]
#[cfg(unix)]
fn a_closed_stderr_is_harmless() {
    let run = quiet(
        scenario("closes-stderr", &[("PHASETIME", "on"), ("PHASETIME_OUT", "stderr,out.json")]),
        0,
    );
    assert_eq!(run.profile("out.json").steps.count, 10);
}

#[test]
#[cfg(unix)]
fn a_forked_child_starts_empty_and_has_its_own_file() {
    let run = quiet(scenario("forks", &TO_FILE), 0);
    assert_eq!(run.profile("out.json").steps.count, 10);
    assert_eq!(run.stdout.lines().count(), 20);
    for pid in run.stdout.lines() {
        let child = run.profile(&format!("out.{pid}.json"));
        let calls = ["forward", "attn.qkv", "allocate"].map(|label| child.section(label).calls);
        assert_eq!((calls, child.steps.count, child.counter("token")), ([1, 1, 0], 1, 4));
    }
}

#[test]
#[cfg(unix)]
fn a_forked_child_has_periodic_reports_of_its_own() {
    let (every, unseen) = (("PHASETIME_EVERY", "10ms"), ("PHASETIME_SIGNALS", "off"));
    let run = scenario("forks-and-waits", &[TO_FILE[0], TO_FILE[1], every, unseen]);
    let child = run.profile(&format!("out.{}.json", run.stdout.trim()));
    assert_eq!((child.section("forward").calls, child.section("forward").open_calls), (0, 1));
}

#[test]
fn a_timed_global_allocator_neither_recurses_nor_deadlocks() {
    let command = support::program(env!("CARGO_BIN_EXE_timed-allocator"));
    let profile = quiet(run(command, &TO_FILE), 0).profile("out.json");
    assert_eq!(profile.query().section("allocate").under("work").stats().calls, 4 * 2 * 100);
}

#[test]
fn allocations_are_charged_to_their_section_without_the_profilers_own() {
    let profile = quiet(scenario("allocates", &TO_FILE), 0).profile("out.json");
    let of = |label| (profile.section(label).allocations, profile.section(label).allocated_bytes);
    assert_eq!([of("forward"), of("allocate")], [(1, 24), (200, 100 * (1000 + 3000))]);
}

#[test]
fn a_thousand_paths_do_not_scatter_blocks_through_the_programs_heap() {
    let blocks: u64 = quiet(scenario("counts-blocks", &TO_FILE), 0).stdout.trim().parse().unwrap();
    assert!(blocks < 50, "{blocks}");
}

/// The scenario runs a tenth of its work, and then the rest, and prints the live bytes after each.
fn assert_flat(name: &str, calls: u64) -> phasetime::Profile {
    let run = quiet(scenario(name, &TO_FILE), 0);
    let bytes: Vec<i64> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
    // New octaves may take one more of the recorder's chunks, and a few buckets in the reader.
    assert!(bytes[1] - bytes[0] < (128 + 64) << 10, "{bytes:?}");
    let profile = run.profile("out.json");
    assert_eq!(profile.section("forward").calls, calls);
    profile
}

#[test]
fn the_heap_stays_under_the_bound_in_every_format() {
    let keys = [("ids", 12_000), ("users", 160_000), ("texts", 12_000)];
    let others = [("labels", 4000), ("warm-up", 6000), ("steppers", 30_000)];
    for (name, calls) in keys.into_iter().chain(others) {
        let settings =
            [("PHASETIME", "on"), ("PHASETIME_OUT", "none"), ("PHASETIME_MEMORY", "12 MB")];
        let run = quiet(scenario(&format!("peak-of-{name}"), &settings), 0);
        let peak: u64 = run.stdout.trim().parse().unwrap();
        assert!((3_000_000..12_000_000).contains(&peak), "{name}: {peak}");
        assert_eq!(run.profile("all.json").section("forward").calls, calls);
    }
}

/// The allocator gives each thread a heap, and keeps the pages that were freed in it.
#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn scrapes_from_many_threads_leave_no_copy_of_the_histograms_with_each() {
    let settings = [("PHASETIME", "on"), ("PHASETIME_OUT", "none"), ("MALLOC_ARENA_MAX", "16")];
    let run = quiet(scenario("scrapes-in-turns", &settings), 0);
    let kilobytes: Vec<i64> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
    // One copy of 50,000 buckets takes 800 kB.
    let for_each_thread = (kilobytes[11] - kilobytes[0]) / 11;
    assert!(for_each_thread < 400, "{kilobytes:?}");
}

/// Each of the 200 steps is the slowest so far. Only the histogram and the history may grow.
#[test]
fn slow_steps_leave_the_programs_heap_alone() {
    let run = quiet(scenario("slowing-steps", &TO_FILE), 0);
    assert!(run.stdout.trim().parse::<u64>().unwrap() < 20, "{} allocations", run.stdout);
    let steps = run.profile("out.json").steps;
    assert_eq!(Vec::from_iter(steps.kept().map(|step| step.phases.len())), [20; 10]);
}

/// Optimised builds run at full size.
const MANY: u64 = if cfg!(debug_assertions) { 700_000 } else { 10_000_000 };

#[test]
fn a_hundred_thousand_threads_leave_memory_flat() {
    let profile = assert_flat("many-threads", 100_000);
    assert_eq!(profile.threads.iter().map(|thread| thread.count).sum::<u64>(), 100_000);
}

#[test]
fn millions_of_steps_leave_memory_flat() {
    assert_eq!(assert_flat("many-steps", MANY).steps.count, MANY);
}

#[test]
fn millions_of_keys_leave_memory_flat() {
    assert_eq!(
        assert_flat("many-keys", MANY).section("forward").total.as_nanos(),
        u128::from(MANY) * 5
    );
}
