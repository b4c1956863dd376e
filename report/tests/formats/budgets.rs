use phasetime_report::{
    InputError,
    compare::{Budget, Outcome},
};

use crate::samples::{Builder, MS, trainer};

fn check(lines: &str) -> Result<Vec<Outcome>, InputError> {
    let mut run = Builder(trainer());
    run.kernel("gemm", &[3 * MS; 2]);
    Budget::check_all(&Budget::parse_lines(lines)?, &run.0)
}

#[test]
fn each_statistic_has_its_known_value() {
    for (budget, value, is_met) in [
        ("p95 of forward under 4 ms", 6e6, false),
        ("  P99.9  OF Forward <= 6MS ", 6e6, true),
        ("min of layer over 2ms", 2e6, false),
        ("max of Phase::layer at most 0.003 s", 3e6, true),
        ("mean of layer<2501us", 2.5e6, true),
        ("total of load below 1 s", 50e6, true),
        ("self of forward at least 10 ms", 10e6, true),
        ("time per step of layer under 5 ms", 5e6, false),
        ("calls of layer per step == 2", 2.0, true),
        ("calls of unused exactly 0", 0.0, true),
        ("share of backward under 45%", 0.4, true),
        ("median of step under 11 ms", 10e6, true),
        ("p50 of \"upload\" above 2 ms", 1e6, false),
        ("time per step of gemm under 1 ms", 3e6, false),
        ("device share of gemm over 25%", 0.3, true),
        ("count per step of tokens >= 64", 64.0, true),
    ] {
        let [outcome] = &check(budget).expect(budget)[..] else { panic!("{budget}") };
        assert_eq!((outcome.value, outcome.is_met), (Some(value), is_met), "{budget}");
    }
}

#[test]
fn a_time_that_was_never_measured_does_not_pass() {
    for budget in [
        "p95 of unused under 1 s",
        "device mean of forward under 1 s",
        "time per step of load < 1s",
        "self of gemm under 1 s",
        "self of upload under 1 s",
        "self of step under 1 s",
        "waiting of step under 1 s",
        "flops of step under 1",
    ] {
        let outcome = &check(budget).unwrap()[0];
        assert!(!outcome.is_met && outcome.to_string().contains("not measured"), "{outcome}");
    }
}

#[test]
fn a_glob_holds_each_section_that_ran() {
    let outcomes =
        check("# limits\r\n\r\nmax of *ward under 5 ms # each\r\nmax of u* < 1s").unwrap();
    let lines: Vec<_> = outcomes.iter().map(Outcome::to_string).collect();
    let expected = [
        "FAIL  max of *ward under 5 ms: forward is 6.00 ms",
        "ok    max of *ward under 5 ms: backward is 4.00 ms",
        "ok    max of u* < 1s: upload (ext) is 1.00 ms",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn a_mistake_is_named() {
    for (budget, cause) in [
        ("p95 of froward under 4 ms", "did you mean \"forward\""),
        ("meen of forward under 4 ms", "did you mean \"mean\""),
        ("p101 of forward under 4 ms", "no statistic"),
        ("p95 of forward under 4", "has no unit"),
        ("p95 of forward", "no comparison"),
        ("forward under 4 ms", "no \"of\""),
        ("share of forward under 0.5", "has no unit"),
        ("p95 per step of forward under 4 ms", "not a sum"),
        ("count of token under 4", "did you mean \"tokens\""),
        ("allocations of forward under 1", "counting allocator"),
        ("\n\ncalls of forward under 1,5", "line 3"),
        ("# nothing", "no budget"),
    ] {
        let message = check(budget).expect_err(budget).to_string();
        assert!(message.contains(cause), "{budget}: {message}");
    }
}

/// Without a clock, a future that has not ended has neither a call nor a time.
#[test]
fn allocations_count_before_any_call_has_ended() {
    let mut run = Builder::default();
    run.root("serve", &[]);
    run.0.records[0].figures.allocations = 5;
    let budgets = Budget::parse_lines("allocations of serve under 1").unwrap();
    let outcome = &Budget::check_all(&budgets, &run.0).unwrap()[0];
    assert_eq!((outcome.value, outcome.is_met), (Some(5.0), false));
}

#[test]
fn an_estimate_meets_a_budget_only_with_its_whole_margin() {
    let mut run = Builder::default();
    let export = run.root("export", &[200 * MS]);
    run.calls(Some(export), "write", None, &[MS; 100]);
    let figures = &mut run.0.records[1].figures;
    // This variance gives a margin of 20 ms.
    (figures.estimated_calls, figures.variance) = (50, (20e6 / 1.96f64).powi(2));
    let check = |line: &str| Budget::check_all(&[line.parse().unwrap()], &run.0).unwrap().remove(0);
    for (statistic, too_near, clear) in [
        ("total of write under", "110 ms", "125 ms"),
        ("elapsed of write over", "90 ms", "75 ms"),
        ("mean of write under", "1.1 ms", "1.25 ms"),
        ("share of write under", "55%", "65%"),
        ("self of export under", "110 ms", "125 ms"),
    ] {
        let near = check(&format!("{statistic} {too_near}"));
        assert!(!near.is_met && near.to_string().contains("±20.0%, and the limit"), "{near}");
        assert!(check(&format!("{statistic} {clear}")).is_met, "{statistic}");
    }
    assert!(check("total of export at most 200 ms").is_met);
    assert!(check("calls of write exactly 100").is_met);
}
