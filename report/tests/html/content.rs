//! What the page says about profiles whose every figure is known.

use std::time::Duration;

use phasetime_report::{
    analysis::Analysis,
    model::{Lane, Trace},
    units::{self, Measured, Unit},
};
use serde_json::json;

use crate::{
    build::{Builder, MS, US},
    page::with_page,
    profiles::{self, event},
    samples,
};

#[test]
fn a_trainer_gets_findings_first_and_then_every_chart() {
    let profile = samples::trainer();
    with_page("trainer", &profile, |page| {
        assert_eq!(page.eval("document.title"), "train · phasetime");
        assert_eq!(page.text("header"), "train release build A processor tsc clock model: tiny");
        let parts = "Findings,Call tree,Sections,Steps,Slowest steps,Keys,Layers,Rates,Counters,Allocations";
        assert_eq!(page.texts("h2").join(","), parts);
        assert_eq!(page.texts("#menu a").join(","), parts);
        let findings = Analysis::new(&profile).findings.into_iter();
        let findings: Vec<_> =
            findings.map(|of| format!("{} {}", of.message, of.evidence)).collect();
        assert_eq!(page.each(".findings p", "node => node.textContent"), findings);

        assert!(page.row("#tree", "backward").starts_with("backward 1.10 s 100 1.10 s"));
        assert_eq!(page.row("#operations", "2"), "2 hot 100 235 ms 1.81x 210 ms 20.0 ms 5.00 ms");
        let shades = "[1, 2].map(row => document.querySelector(`#operations tr[data-row='${row}'] td.heat`).style.cssText)";
        assert_eq!(
            page.eval(&format!("{shades}.map(style => parseInt(style.slice(7)))")),
            json!([33, 100])
        );

        assert!(page.text("#steps .plot").contains("step 100: 45.0 ms"));
        let slowest = "step 100 the slowest, 45.0 ms";
        assert!(
            page.drawn("#steps").contains(slowest)
                && page.drawn("#steps").ends_with("optimise 26.0 ms")
        );
        let roofline = page.text("#rates .plot");
        assert!(roofline.contains("compute 100 GFLOP/s") && roofline.contains("memory 20.0 GB/s"));
        assert_eq!(page.texts("#rates .dot").len(), 3, "gemm, and its two shapes");
        assert!(page.row("#counters", "cache_miss").starts_with("cache_miss 1,500 15"));
        assert_eq!(page.row("#allocations", "load"), "load 12 4.00 MB 12");
        page.show_every_view();
    });
}

#[test]
fn figures_that_need_a_mark_have_it() {
    let mut profile = samples::server();
    profile.run.clock = "os".into();
    with_page("server", &profile, |page| {
        assert!(
            page.text("#tree thead")
                .starts_with("path attributed calls busy elapsed open margin self")
        );
        assert!(page.row("#tree", "main").starts_with("main open 1.00 s 1.00 s"));
        assert!(page.row("#tree", "fetch").starts_with("fetch async 500 ms 5 100 us 500 ms"));
        assert!(
            page.row("#tree", "dot").starts_with("dot sampled ~100 ms 2,000,000 ~100 ms ±2.0%")
        );
        assert!(page.row("#tree", "render").starts_with("render attached 400 ms 4 400 ms ~300 ms"));
        assert!(page.row("#tree", "database").starts_with("database ext 5 150 ms"));
        assert_eq!(
            page.texts("#tree .legend .tag"),
            ["ext", "sampled", "async", "open", "attached"]
        );
        assert!(page.row("#threads", "worker 1").starts_with("worker 1 380 ms 38.0% 1"));

        // The workers share the time that the main thread waited for them. External time has its own graph.
        for (measure, whole) in [("Elapsed time", "1.00 s"), ("External time", "150 ms")] {
            page.click("#tree .chooser button", measure);
            let top = page.place("#tree canvas", "", (0.5, 0.05));
            page.hover(top);
            assert!(page.text("#tooltip").ends_with(&format!("time {whole}")), "{measure}");
        }

        let mut run = Builder::new(10 * MS);
        run.call("!deep", 2 * MS);
        page.load("overflow", &run.finish());
        assert!(page.row("#tree", "deep").starts_with("deep overflow 2.00 ms 1 2.00 ms"));
        assert!(page.text(".notes").contains("folded into overflow rows"));
    });
}

#[test]
fn devices_have_lanes_and_a_trace_has_a_timeline() {
    let mut profile = samples::gpu_trainer();
    let path = |key: &str| {
        profile
            .paths
            .iter()
            .position(|path| path.key.as_ref().is_some_and(|of| of.to_string() == key))
    };
    let events = vec![
        event(Lane::Thread(0), Some(0), 100, 3),
        event(Lane::Thread(0), Some(1), 103, 7),
        event(Lane::Thread(0), None, 100, 10),
        event(Lane::Device(0), path("gemm 64x64x64"), 102, 4),
        event(Lane::Device(0), path("add"), 105, 2),
    ];
    profile.trace = Some(Trace { events, overwritten: 7 });
    with_page("gpu", &profile, |page| {
        let lane = "queue 60.2% of span in use idle before forward 31.0 ms forward 15.0 ms";
        let drawn = page.drawn("#devices");
        assert!(drawn.starts_with(lane) && drawn.ends_with("backward 35.0 ms"), "{drawn}");
        assert!(page.text("#devices .tiles").ends_with("lost 3"));
        assert!(
            page.row("#devices", "kernel [add]").starts_with("kernel [add] short 1,000 5.00 ms")
        );
        page.click("#devices button", "Shapes");
        assert!(page.row("#devices", "kernel [gemm 64x128x64]").ends_with("1.60 TFLOP/s"));

        assert_eq!(
            page.text("#timeline .caption"),
            "The last 5 events; 7 earlier ones overwritten. Time runs from the start of the program."
        );
        let add = page.label("#timeline", "kernel [add]");
        page.hover(add);
        assert_eq!(page.text("#tooltip"), "kernel [add] duration 2.00 ms start 105 ms");
        page.click_at(add);
        assert_eq!(page.text("#timeline .where span"), "2.00 ms in view, from 105 ms");
        page.press("Escape ArrowUp ArrowUp ArrowUp ArrowRight");
        assert_eq!(page.text("#tooltip"), "backward duration 7.00 ms start 103 ms");
        page.show_every_view();
    });
}

#[test]
fn the_warm_up_is_a_report_of_its_own() {
    let profile = profiles::warmed_up();
    with_page("warm-up", &profile, |page| {
        assert!(page.text(".notes").starts_with("Warm-up is left out: 2 steps"));
        assert!(!page.text("#tree").contains("compile"));
        page.tab_to("#steps .plot");
        page.press("Home");
        assert_eq!(page.text("#tooltip"), "step 3 duration 20.0 ms");
        page.click("nav button", "Warm-up");
        assert!(page.text("h1").ends_with("warm-up"));
        assert_eq!(page.texts("#tree tbody th"), ["compile"]);

        let mut never_left = Builder::new(MS).finish();
        never_left.warmup = profile.warmup.clone();
        page.load("only-warm-up", &never_left);
        assert!(page.text("h1").ends_with("warm-up"));
        assert!(page.texts("nav .chooser").is_empty());
    });
}

#[test]
fn parts_without_data_are_left_out_and_zeros_break_nothing() {
    with_page("nothing", &Builder::new(MS).finish(), |page| {
        assert_eq!(page.text(".notes"), "Nothing was recorded.");
        assert!(page.texts("h2").is_empty());

        let mut run = Builder::new(0);
        run.profile.run.clock = "none".into();
        run.steps(3, 0, &[("frame", 0)]);
        for layer in 0..2 {
            run.calls(&format!("frame/layer[{layer}]"), &[(6, 0)]).flops = 5;
        }
        page.load("calls-only", &run.finish());
        assert_eq!(
            page.texts("#tree tr"),
            ["path total calls calls", "frame 15 3", "layer [2 keys] 12 12"]
        );
        let top = page.place("#tree canvas", "", (0.5, 0.05));
        page.hover(top);
        assert_eq!(page.text("#tooltip"), "all calls 15");
        page.show_every_view();

        let mut run = Builder::new(u64::MAX);
        run.steps(1, US, &[("once", US)]);
        let huge = run.calls("huge", &[(1, 0), (1, u64::MAX / 2)]);
        (huge.flops, huge.bytes) = (u128::MAX, 1);
        run.profile.peak = "1 TFLOP/s".parse().unwrap();
        page.load("extremes", &run.finish());
        assert!(page.row("#hotspots", "huge").starts_with("huge 292 y 100% 2"));
        page.show_every_view();
    });
}

#[test]
fn the_script_writes_figures_as_the_text_report_does() {
    let mut random = fastrand::Rng::with_seed(6);
    let numbers = (0..1000).map(|_| random.u64(..) >> random.u32(11..64));
    // Round numbers give exact halves, such as 6.25%, which the two languages round differently.
    let round = (0..500).flat_map(|at| [at * 125, at * 62_500]);
    let numbers: Vec<_> = numbers.chain(round).chain([999, 999_500]).collect();
    with_page("units", &samples::trainer(), |page| {
        let written = page.eval(&format!(
            "{numbers:?}.map(n => [units.time(n), units.count(n), units.bytes(n),
                units.amount(n / 4e3), units.percent(n / 1e6), units.times(n / 4e3)])"
        ));
        for (at, &number) in numbers.iter().enumerate() {
            let expected = [
                units::duration(Duration::from_nanos(number)),
                units::count(number),
                Measured(number as f64, Unit::Bytes),
                units::amount(number as f64 / 4e3),
                units::percent(number as f64 / 1e6),
                units::times(number as f64 / 4e3),
            ];
            assert_eq!(written[at], json!(expected.map(|figure| figure.to_string())), "{number}");
        }
    });
}

#[test]
fn functions_are_the_leaves_of_a_flame_graph() {
    with_page("compiler", &samples::compiler(), |page| {
        assert_eq!(page.row("#functions", "check"), "check 600 ms 60.0%");
        assert_eq!(
            page.row("#functions", "app::unify"),
            "app::unify 500 ms 50.0% app/src/lib.rs:12"
        );
        let place = page.place("#functions .strip canvas", "", (0.5, 0.9));
        page.hover(place);
        let tip = page.text("#tooltip");
        assert!(
            tip.starts_with("app::unify") && tip.contains("CPU 500 ms of samples 50.0%"),
            "{tip}"
        );
    });
}
