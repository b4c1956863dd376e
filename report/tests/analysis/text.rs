//! The text report.

use phasetime_report::{
    Profile, TextOptions,
    model::{Source, Split},
    render::terminal::width,
};

use crate::{
    build::{Builder, MS, line, text, with},
    samples::{gpu_trainer, server, trainer},
};

#[test]
fn a_small_report_has_only_its_cause_a_tree_and_a_ranking() {
    let mut run = Builder::new(12 * MS);
    run.profile.split = Split::Whole;
    run.calls("parse", &[(1, 4 * MS), (1, 6 * MS)]);
    run.calls("parse/lex", &[(9, MS)]);
    let expected = "\
phasetime: small · 12.0 ms wall · 83.3% in sections

• lex takes 90.0% of parse, mostly on the CPU. 9.00 ms of 10.0 ms; next is parse with 10.0%.

Call tree  calls   total    self  of parent    mean     min     max     p50     p95     p99
parse          2  10.0ms  1.00ms       100%  5.00ms  4.00ms  6.00ms  4.00ms  6.00ms  6.00ms
├ lex          9  9.00ms  9.00ms      90.0%  1.00ms  1.00ms  1.00ms  1.00ms  1.00ms  1.00ms
└ (other)         1.00ms              10.0%

By CPU time     CPU  CPU %                    calls
lex          9.00ms  90.0%  ████████████████      9
parse        1.00ms  10.0%  █▊                    2
Unaccounted time, in (other) rows: 1.00 ms, 10.0% (low).
";
    assert_eq!(run.finish().titled("small").to_string(), expected);
}

#[test]
fn every_part_fits_every_width() {
    for profile in [trainer(), gpu_trainer(), server()] {
        for columns in (40..=130).step_by(5) {
            let report = text(&profile, "all", columns);
            assert!(
                report.lines().all(|line| width(line) <= columns && !line.ends_with(' ')),
                "{report}"
            );
        }
        assert_eq!(format!("{profile:80}"), text(&profile, "default", 80));
    }
}

#[test]
fn long_and_wide_labels_keep_the_columns() {
    let mut run = Builder::new(100 * MS);
    for label in
        ["plain", "注意力机制的查询键值投影层的前向传播计算", "cafe\u{301} 🚀", &"long.".repeat(40)]
    {
        run.calls(label, &[(1_000_000, 10)]);
    }
    let report = text(&run.finish(), "tree", 100);
    assert_eq!(
        line(&report, "Call tree"),
        "Call tree calls total self of parent mean min max p50 p95 p99"
    );
    let widths: Vec<_> = report.lines().skip(2).take(5).map(width).collect();
    assert_eq!(widths, [100; 5], "{report}");
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let hostile = "a\x1b]0;b\x07\r\n\u{9b}\u{202e}\u{2066}\u{2028}";
    let mut profile = gpu_trainer().titled(hostile);
    profile.metadata.insert(hostile.into(), hostile.into());
    for section in &mut profile.sections {
        section.label += hostile;
        section.description = Some(hostile.into());
        section.category = Some(hostile.into());
    }
    profile.paths.iter_mut().for_each(|path| path.key = Some(hostile.into()));
    profile.devices[0].name = hostile.into();
    profile.run.cpu = hostile.into();
    let report = text(&profile, "all,full", 100);
    assert!(report.starts_with(r"phasetime: a\u{1b}]0;b\u{7}\r\n\u{9b}\u{202e}\u{2066}\u{2028}"));
    assert!(!report.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}', '\u{2066}', '\u{2028}']));
}

#[test]
fn colour_adds_codes_and_nothing_else() {
    let plain = trainer().to_string();
    let coloured = trainer().to_text(&TextOptions { color: true, ..Default::default() });
    assert!(coloured.contains("\x1b[1m") && !plain.contains('\x1b'));
    let stripped: String =
        coloured.split('\x1b').skip(1).map(|run| run.split_once('m').unwrap().1).collect();
    assert_eq!(stripped, plain);
}

#[test]
fn futures_estimates_and_external_time_are_marked() {
    let report = text(&server(), "-causes", 120);
    assert!(line(&report, "Call tree").starts_with("Call tree calls busy elapsed open self"));
    assert!(line(&report, "fetch").starts_with("fetch 5 100us 500ms 100us 50.0% 100ms"));
    assert!(line(&report, "dot").starts_with("dot 2,000,000 ~100ms ~100ms"));
    assert!(line(&report, "database").starts_with("database (ext) 5 150ms 15.0%"));
    assert!(report.contains("dot ±2.0%") && report.contains("summed over 4 threads"), "{report}");
    assert!(line(&text(&server(), "tree", 60), "fetch").contains("500ms"));
}

#[test]
fn a_category_of_futures_shows_their_waiting_once() {
    let mut run = Builder::new(200 * MS);
    run.futures("fetch", 1, 2 * MS, 102 * MS);
    run.futures("fetch/read", 1, MS, 91 * MS);
    run.category("network", &["fetch"]);
    assert_eq!(
        line(&text(&run.finish(), "categories", 100), "network"),
        "network 2.00ms 100ms 100% 2"
    );
}

#[test]
fn the_ranking_tells_work_in_steps_from_work_done_once() {
    let mut run = Builder::new(1000 * MS);
    run.call("load", 600 * MS);
    run.steps(10, 40 * MS, &[("decode", 40 * MS)]);
    run.calls("decode/head", &[(10, 30 * MS)]);
    let report = text(&run.finish(), "hotspots", 100);
    assert_eq!(line(&report, "load"), "load 600ms 60.0% 1");
    assert_eq!(line(&report, "decode"), "decode 100ms 10.0% 10 10.0ms");
}

#[test]
fn the_shapes_of_several_sections_share_a_table_with_their_rooflines() {
    let mut run = Builder::new(1000 * MS);
    run.profile.peak = "1000 FLOP/s, 1000 B/s".parse().unwrap();
    for section in ["qkv", "out", "up", "down", "gate"] {
        run.call(&format!("{section}[1x8x8]"), 20 * MS);
        run.call(&format!("{section}[9x8x8]"), 10 * MS);
    }
    let head = run.call("head[1x99x8]", 500 * MS);
    (head.flops, head.bytes) = (200, 400);
    let report = text(&run.finish(), "keys", 100);
    let rows: Vec<_> = report
        .lines()
        .skip_while(|line| !line.starts_with("By shape"))
        .take_while(|line| !line.is_empty())
        .collect();
    assert_eq!(rows.len(), 1 + 11, "{report}");
    assert_eq!(line(rows[1], "head"), "head 1x99x8 1 500ms 500ms 400 FLOP/s 800 B/s 80.0% memory");
}

#[test]
fn calls_recorded_as_a_sum_have_a_mean_and_no_percentiles() {
    let mut run = Builder::new(100 * MS);
    run.source = Source::External;
    run.calls("summed", &[(48, MS)]).histogram = Default::default();
    assert_eq!(line(&run.finish().to_string(), "summed"), "summed (ext) 48 48.0ms 1.00ms");
}

#[test]
fn without_a_clock_only_calls_are_shown() {
    let mut run = Builder::new(0);
    run.profile.run.clock = "none".into();
    run.steps(3, 0, &[("frame", 0)]);
    run.calls("frame/draw", &[(7, 0)]);
    let report = text(&run.finish(), "all", 100);
    assert_eq!(line(&report, "draw"), "draw 7");
    assert!(
        report.contains("calls only") && !report.contains('%') && !report.contains("0ns"),
        "{report}"
    );
}

#[test]
fn many_keys_and_paths_stay_short_and_say_what_is_left_out() {
    let mut run = Builder::new(100_000 * MS);
    for key in 0..3000 {
        run.call(&format!("row[{key}]"), MS + key);
        run.call(&format!("op{}/part{}", key / 60, key % 60), MS);
    }
    run.call("op49/part59/needle", 50 * MS);
    let profile = run.finish();
    let report = profile.to_string();
    assert!(report.lines().count() < 90, "{report}");
    assert!(line(&report, "needle").starts_with("needle 1 50.0ms"));
    assert!(report.contains("… 2,990 more keys: PHASETIME_VIEW=keys,full"), "{report}");
    assert!(report.contains("… 3,020 more paths: PHASETIME_VIEW=tree,full"), "{report}");
    for view in ["keys,full", "tree,full"] {
        let report = text(&profile, view, 100);
        assert!(report.lines().count() > 3000 && !report.contains('…'));
    }
}

#[test]
fn a_view_orders_and_limits_rows() {
    let first_words = |view: &str| -> Vec<String> {
        let report = text(&trainer(), view, 100);
        let rows = report.lines().skip_while(|line| !line.is_empty()).skip(2).take(3);
        rows.map(|row| row.split(' ').next().unwrap().to_owned()).collect()
    };
    assert_eq!(first_words("buckets"), ["load", "embed", "forward"]);
    assert_eq!(first_words("buckets,sort=name"), ["backward", "embed", "forward"]);
    assert_eq!(first_words("hotspots"), ["gemm", "norm", "load"]);
    assert_eq!(first_words("hotspots,sort=total"), ["layer", "gemm", "backward"]);
    assert_eq!(first_words("hotspots,sort=max,rows=2"), ["load", "optimise", "…"]);
}

#[test]
fn layers_show_their_flags_spread_and_operations() {
    let report = text(&trainer(), "keys", 80);
    assert_eq!(line(&report, "2 "), "2 235ms ▲ 1.81x 470ms ▲ 1.81x");
    assert_eq!(line(&report, "forward/layer"), "forward/layer: 130 ms per key, spread 108%");
    assert_eq!(line(&text(&trainer(), "operations", 80), "2 "), "2 210ms 20.0ms 5.00ms");
}

#[test]
fn warm_up_is_noted_or_printed_with_a_label() {
    let warmup = Some(Box::new(with(gpu_trainer(), |warmup| warmup.is_warmup = true)));
    let after = with(trainer(), |after| after.warmup = warmup.clone());
    let report = after.to_string();
    assert!(report.contains("Warm-up is left out: 10 steps") && !report.contains("readback"));
    let report = text(&after, "warmup", 100);
    assert!(report.contains("readback") && !report.contains("optimise"));

    let never_left = with(Profile::default(), |empty| empty.warmup = warmup);
    assert!(!never_left.is_empty() && never_left.or_warmup().is_warmup);
    assert!(never_left.to_string().starts_with("phasetime (warm-up)"));
}
