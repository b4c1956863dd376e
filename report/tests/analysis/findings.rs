//! Each rule, on both sides of its limit.

use phasetime_report::{
    Profile,
    analysis::{Analysis, Finding, FindingKind as Kind, Grade, Severity},
    model::Source,
};

use crate::{
    build::{Builder, MS, US},
    samples::trainer,
};

fn of_kind(kind: Kind, profile: &Profile) -> Vec<Finding> {
    Analysis::new(profile).findings.into_iter().filter(|finding| finding.kind == kind).collect()
}

/// Checks that `record` gives no finding of a kind at the first value, and one at the second.
#[track_caller]
fn limit(kind: Kind, values: [u64; 2], record: impl Fn(&mut Builder, u64)) -> Finding {
    let [quiet, mut loud] = values.map(|value| {
        let mut run = Builder::new(1000 * MS);
        record(&mut run, value);
        of_kind(kind, &run.finish())
    });
    assert_eq!(quiet, []);
    assert_eq!(loud.len(), 1, "{loud:?}");
    loud.remove(0)
}

#[test]
fn one_operation_above_half_of_a_step() {
    let finding = limit(Kind::Dominant, [50, 51], |run, time| {
        run.call("setup", 900 * MS);
        run.steps(1, 100 * MS, &[("a", 20 * MS), ("b", time * MS), ("c", 10 * MS)]);
    });
    assert_eq!(finding.message, "b takes 51.0% of a step.");
    assert_eq!(finding.evidence, "51.0 ms of 100 ms; next is a with 20.0%.");
}

#[test]
fn unaccounted_time_in_steps_and_in_parents() {
    let in_step =
        |run: &mut Builder, other: u64| run.steps(1, 100 * MS, &[("a", (100 - other) * MS)]);
    assert_eq!(limit(Kind::Unaccounted, [20, 21], in_step).severity, Severity::Note);
    let finding = limit(Kind::Unaccounted, [20, 21], |run, other| {
        run.call("layer", 100 * MS);
        run.call("layer/gemm", (100 - other) * MS);
    });
    assert!(finding.evidence.starts_with("layer spends 21.0 ms outside its children"));
}

#[test]
fn time_that_steps_spend_waiting_is_part_of_the_whole() {
    let mut run = Builder::new(100 * MS);
    run.steps(1, 100 * MS, &[("fetch", MS), ("parse", 4 * MS)]);
    run.call("parse/scan", 3 * MS);
    let mut profile = run.finish();
    profile.records[0].figures.waiting_ns = 86 * MS;
    let unaccounted = Analysis::new(&profile).summary.unaccounted;
    assert_eq!(unaccounted.time.as_millis(), 10);
    assert!(unaccounted.share < 0.11, "{unaccounted:?}");
    assert_eq!(of_kind(Kind::Unaccounted, &profile), []);
}

#[test]
fn a_parent_that_waits_for_workers_is_accounted_for() {
    let mut run = Builder::new(100 * MS);
    run.call("join", 100 * MS);
    run.on("worker").call("join/job", 99 * MS);
    assert_eq!(of_kind(Kind::Unaccounted, &run.finish()), []);
}

#[test]
fn transfers_are_the_bottleneck_sooner_than_other_categories() {
    let split = |category: &'static str| {
        move |run: &mut Builder, time: u64| {
            run.call("a", time * MS);
            run.call("rest", (100 - time) * MS);
            run.category(category, &["a"]);
        }
    };
    let finding = limit(Kind::Bottleneck, [30, 31], split("Transfer"));
    assert_eq!(finding.message, "The bottleneck is Transfer, with 31.0% of the time.");
    limit(Kind::Bottleneck, [40, 41], split("gemm"));
    assert_eq!(Analysis::new(&trainer()).bottleneck().unwrap().name, Some("gemm"));
}

#[test]
fn a_long_load_does_not_hide_the_bottleneck_of_steps() {
    let finding = limit(Kind::Bottleneck, [40, 41], |run, time| {
        run.call("load", 700 * MS);
        run.call("warm", 100 * MS);
        run.steps(1, 100 * MS, &[("head", time * MS), ("sample", (100 - time) * MS)]);
        run.category("gemm", &["head", "warm"]);
    });
    assert_eq!(finding.message, "The bottleneck is gemm, with 41.0% of a step.");
    assert_eq!(finding.evidence, "41.0 ms in all; its largest section is head.");
}

#[test]
fn work_near_the_peak_and_what_would_help() {
    let decode = |run: &mut Builder, time: u64, percent_of_peak: u64| {
        run.profile.peak = "1 GFLOP/s, 100000 B/s".parse().unwrap();
        run.call("load", 800 * MS);
        run.steps(1, 100 * MS, &[]);
        run.call("up", 20 * MS).bytes = (20 * percent_of_peak).into();
        run.call("head", (time - 20) * MS).bytes = ((time - 20) * percent_of_peak).into();
    };
    limit(Kind::NearPeak, [49, 50], |run, efficiency| decode(run, 90, efficiency));
    let finding = limit(Kind::NearPeak, [50, 51], |run, time| decode(run, time, 80));
    assert_eq!(finding.message, "51.0% of a step is memory-bound, at 80.0% of the peak.");
    assert_eq!(
        finding.evidence,
        "In head, up. Kernels at the peak would be 1.25x as fast; to gain more, move fewer bytes."
    );
    let past = limit(Kind::AbovePeak, [109, 111], |run, efficiency| decode(run, 20, efficiency));
    assert_eq!(
        past.message,
        "up reads 111% of the peak, so the peak or its declared work is wrong."
    );
    assert_eq!(past.severity, Severity::Warning);
}

#[test]
fn a_rate_above_the_peak_gets_no_grade() {
    let mut run = Builder::new(1000 * MS);
    run.profile.peak = "1000 FLOP/s".parse().unwrap();
    run.call("gemm", 1000 * MS).flops = 2050;
    let profile = run.finish();
    let analysis = Analysis::new(&profile);
    assert_eq!(analysis.rates[0].roofline.unwrap().grade, Grade::Impossible);
    assert_eq!(analysis.summary.efficiency, Some((2.05, Grade::Impossible)));
    assert_eq!(of_kind(Kind::NearPeak, &profile), []);
}

#[test]
fn a_hot_layer_and_its_cause() {
    let finding = limit(Kind::HotKey, [20, 21], |run, time| {
        for (layer, time) in [10, time, 10].into_iter().enumerate() {
            run.call(&format!("layer[{layer}]"), time * MS);
            run.call(&format!("layer[{layer}]/gemm"), 9 * MS);
            run.call(&format!("layer[{layer}]/norm"), (time - 9) * MS);
        }
    });
    assert_eq!(finding.message, "layer [1] takes 1.54x the mean of its 3 keys.");
    assert!(finding.evidence.contains("norm adds the most"));
}

#[test]
fn external_times_that_are_all_equal() {
    limit(Kind::LooksEstimated, [20 * US, 1], |run, step| {
        run.source = Source::External;
        for layer in 0..4 {
            run.call(&format!("layer[{layer}]"), 10 * MS + layer * step);
        }
    });
}

#[test]
fn heavy_tails_of_calls() {
    let finding = limit(Kind::HeavyTail, [9, 11], |run, ratio| {
        for path in ["request", "request/parse"] {
            run.calls(path, &[(95, MS), (5, ratio * MS)]);
        }
    });
    assert!(finding.message.starts_with("parse has a heavy tail"), "{finding:?}");
}

#[test]
fn one_step_of_three_times_the_median() {
    let finding = limit(Kind::SlowSteps, [28, 32], |run, time| {
        run.steps(1, time * MS, &[("a", 5 * MS), ("b", (time - 5) * MS)]);
        run.steps(19, 10 * MS, &[("a", 5 * MS), ("b", 5 * MS)]);
    });
    assert_eq!(finding.message, "The slowest steps take 3.20x the median: the extra time is in b.");
    assert!(finding.evidence.contains("PHASETIME_SKIP"), "{finding:?}");
}

#[test]
fn keys_that_never_repeat() {
    let ids = |run: &mut Builder, count: u64, calls: u64| {
        for id in 0..count {
            run.calls(&format!("request[{id}]"), &[(calls, if id == 7 { MS } else { 10 * US })]);
        }
    };
    let finding = limit(Kind::UniqueKeys, [999, 1000], |run, count| ids(run, count, 1));
    assert_eq!(finding.message, "The keys of request never repeat.");
    assert_eq!(finding.severity, Severity::Note);
    limit(Kind::UniqueKeys, [2, 1], |run, calls| ids(run, 1000, calls));
    // One slow request is no hot key.
    limit(Kind::HotKey, [1, 2], |run, calls| ids(run, 1000, calls));

    let finding = limit(Kind::UniqueKeys, [31, 32], |run, count| {
        ids(run, count, 1);
        run.calls("request[*]", &[(5000, 10 * US)]);
        run.calls("query[select]", &[(5000, 10 * US)]);
        run.profile.memory_limit = Some(128_000_000);
    });
    assert_eq!(finding.severity, Severity::Warning);
    assert!(finding.evidence.contains("5,000 more calls to stay within 128 MB"), "{finding:?}");
}

#[test]
fn unbalanced_threads() {
    let finding = limit(Kind::UnbalancedThreads, [600, 610], |run, time| {
        run.on("quick").call("job", 200 * MS);
        run.on("slow").call("job", time * MS);
    });
    assert!(finding.evidence.starts_with("slow spends 610 ms"));
}

#[test]
fn overhead_names_candidates_for_sampling() {
    let finding = limit(Kind::Overhead, [50, 51], |run, cost| {
        run.calls("dot", &[(500_000, 1000)]).overhead_ns = 500_000 * cost;
        run.calls("rare", &[(999, 1)]).overhead_ns = 999 * cost * US;
    });
    assert_eq!(finding.message, "The profiler's overhead is over 5% in dot (5.1%).");
}

#[test]
fn overhead_in_calls_that_are_too_long_to_sample_is_no_finding() {
    limit(Kind::Overhead, [4 * US, 4 * US - 1], |run, length| {
        run.calls("job", &[(10_000, length)]).overhead_ns = 10_000 * 3 * US;
    });
}

#[test]
fn overhead_in_a_section_that_takes_no_time_is_no_finding() {
    limit(Kind::Overhead, [499_000, 500_000], |run, calls| {
        run.calls("tiny", &[(calls, 20)]).overhead_ns = 20 * calls;
    });
}

#[test]
fn an_idle_device_is_launch_bound_only_with_short_kernels() {
    for (kind, time) in [(Kind::LaunchBound, 7 * US), (Kind::DeviceIdle, 700 * US)] {
        limit(kind, [3, 4], |run, gap| {
            run.device("queue", "timestamps", 0);
            run.launch("forward/kernel", 1000, gap * time / 7, time);
        });
    }
}

#[test]
fn low_efficiency() {
    limit(Kind::LowEfficiency, [200, 199], |run, flops| {
        run.profile.peak = "1000 FLOP/s".parse().unwrap();
        run.call("gemm", 1000 * MS).flops = flops.into();
    });
}

#[test]
fn a_debug_build() {
    limit(Kind::DebugBuild, [0, 1], |run, build| {
        run.profile.run.build = ["release", "debug"][build as usize].into();
        run.call("a", 1);
    });
}

#[test]
fn trivial_profiles_have_no_findings() {
    let mut bare_steps = Builder::new(1000 * MS);
    bare_steps.steps(10, 90 * MS, &[]);
    let mut brief = Builder::new(MS);
    brief.steps(1, 900 * US, &[("a", 500 * US), ("b", US), ("c", US)]);
    for run in [bare_steps, brief] {
        assert_eq!(Analysis::new(&run.finish()).findings, []);
    }
}

#[test]
fn a_lone_section_is_the_cause_and_nothing_else() {
    let mut lone = Builder::new(1000 * MS);
    lone.call("work", 900 * MS);
    lone.category("gemm", &["work"]);
    let found = Analysis::new(&lone.finish()).findings;
    assert_eq!(
        found.iter().map(|of| &of.message).collect::<Vec<_>>(),
        ["work takes 100% of the time."]
    );
}
