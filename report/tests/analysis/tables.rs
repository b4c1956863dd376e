//! The tree, the flat tables, steps and rates.

use phasetime_report::{
    analysis::{Analysis, Bound, Grade, Level, Measure, Node, Tree},
    model::{Nesting, Source},
};

use crate::{
    build::{Builder, MS, assert_near, ms},
    samples::{server, trainer},
};

fn node<'t>(tree: &'t Tree, name: &str) -> &'t Node<'t> {
    tree.depth_first().find(|node| node.name == name).expect(name)
}

#[test]
fn the_tree_sums_keyed_siblings_and_paths_keep_them() {
    let profile = trainer();
    let analysis = Analysis::new(&profile);
    let names: Vec<_> = analysis.tree.depth_first().map(|node| (node.depth, &*node.name)).collect();
    assert_eq!(
        names[2..7],
        [(0, "forward"), (1, "layer [4 keys]"), (2, "gemm [2 keys]"), (2, "norm"), (0, "backward")]
    );
    let layers = node(&analysis.tree, "layer [4 keys]");
    assert_eq!((layers.timing.total, layers.other.unwrap().time), (ms(520), ms(20)));
    assert_near(layers.share_of_parent.unwrap(), 520.0 / 600.0);
    assert_eq!(node(&analysis.tree, "norm").other, None);
    assert_eq!(node(analysis.paths(), "layer [2]").timing.total, ms(235));
}

#[test]
fn an_open_root_has_a_share_and_an_other_row() {
    let profile = server();
    let analysis = Analysis::new(&profile);
    let main = node(&analysis.tree, "main");
    assert_eq!(
        (main.timing.total, main.timing.self_time, main.timing.open_time),
        (ms(0), ms(0), ms(1000))
    );
    // Of its 600 ms outside children, it waits 500 ms for `fetch`.
    assert_eq!(main.other.unwrap().time, ms(100));
    assert_near(node(&analysis.tree, "render").share_of_parent.unwrap(), 0.4);
    assert_eq!(analysis.threads[0].time, ms(1000));
    assert_eq!(analysis.summary.measured.time, ms(1540));
}

#[test]
fn a_section_open_since_an_earlier_window_is_charged_for_this_one_only() {
    let mut run = Builder::new(100 * MS);
    run.open("main", 5000 * MS);
    run.call("main/work", 90 * MS);
    let profile = run.finish();
    let analysis = Analysis::new(&profile);
    assert_eq!(analysis.summary.measured.time, ms(100));
    assert_near(node(&analysis.tree, "work").share_of_parent.unwrap(), 0.9);
    assert_near(node(&analysis.tree, "main").other.unwrap().share, 0.1);
}

#[test]
fn a_parent_without_calls_keeps_its_children_and_unused_paths_vanish() {
    let mut run = Builder::new(100 * MS);
    run.call("outer/inner", MS);
    run.calls("unused", &[]);
    let profile = run.finish();
    let tree = Analysis::new(&profile).tree;
    let nodes: Vec<_> =
        tree.depth_first().map(|node| (&*node.name, node.share_of_parent)).collect();
    assert_eq!(nodes, [("outer", None), ("inner", None)]);
}

#[test]
fn overflow_rows_are_no_roots_and_are_noted() {
    let mut run = Builder::new(100 * MS);
    run.calls("!leaf", &[(7, MS)]);
    run.call("root", 50 * MS);
    run.calls("root/row[*]", &[(9, MS)]);
    run.call("root/row[1]", MS);
    run.nesting = Nesting::InSameSection;
    run.call("!leaf", MS);
    run.profile.backward_steps = 2;
    let profile = run.finish();
    let analysis = Analysis::new(&profile);
    let rows: Vec<_> = analysis
        .tree
        .depth_first()
        .map(|node| (&*node.name, node.timing.total, node.share_of_parent))
        .collect();
    assert_eq!(
        rows,
        [
            ("root", ms(50), Some(1.0)),
            ("row [1+ keys]", ms(10), Some(0.2)),
            ("leaf (overflow)", ms(7), None)
        ]
    );
    let notes = analysis.notes.join("\n");
    for note in
        ["9 calls of row were folded into \"other keys\"", "8 calls of leaf", "2 measurements"]
    {
        assert!(notes.contains(note), "{notes}");
    }
}

#[test]
fn each_measure_shares_out_its_own_time() {
    let profile = server();
    let analysis = Analysis::new(&profile);
    let ranked: Vec<_> = analysis.hotspots.iter().map(|row| &*row.name).collect();
    assert_eq!(ranked, ["main", "tile", "render", "dot", "fetch", "database"]);
    assert_near(analysis.hotspots[1].share, 540.0 / 1540.0);
    assert_eq!(
        (analysis.hotspots[5].measure, analysis.hotspots[5].share),
        (Measure::Recorded, 1.0)
    );
}

#[test]
fn a_section_without_a_category_takes_its_parents() {
    let mut run = Builder::new(100 * MS);
    run.call("attention", 60 * MS);
    run.call("attention/softmax", 20 * MS);
    run.call("attention/qkv", 30 * MS);
    run.call("softmax", 40 * MS);
    run.category("attention", &["attention"]);
    run.category("gemm", &["qkv"]);
    let profile = run.finish();
    let rows: Vec<_> =
        Analysis::new(&profile).categories.iter().map(|row| (row.name, row.share)).collect();
    assert_eq!(rows, [(Some("attention"), 0.3), (Some("gemm"), 0.3), (None, 0.4)]);
}

#[test]
fn names_grow_only_where_labels_collide() {
    let mut run = Builder::new(MS);
    for label in ["a::Phase::load", "a::Phase::save", "a::Op::load", "b::Op::load"] {
        run.call(label, 1);
    }
    run.section("c::Unused::save");
    let profile = run.finish();
    let names: Vec<_> = Analysis::new(&profile).sections.into_iter().map(|row| row.name).collect();
    assert_eq!(names, ["Phase::load", "save", "a::Op::load", "b::Op::load", "Unused::save"]);
}

#[test]
fn means_per_step_leave_out_work_outside_steps() {
    let mut run = Builder::new(2000 * MS);
    run.call("forward", 900 * MS);
    run.count("miss", None, 1000);
    run.steps(9, 10 * MS, &[("forward", 8 * MS)]);
    run.steps(1, 110 * MS, &[("forward", 78 * MS)]);
    run.count("miss", Some("forward"), 25);
    let profile = run.finish();
    let analysis = Analysis::new(&profile);

    let steps = analysis.steps.as_ref().unwrap();
    assert_eq!(
        (steps.timing.mean, steps.timing.max, steps.other_per_step),
        (ms(20), ms(110), ms(5))
    );
    assert_eq!((steps.coverage, steps.share_of_wall), (0.75, 0.1));
    assert_eq!((steps.phases[0].per_step, steps.phases[0].in_slowest), (ms(15), Some(ms(78))));
    assert_eq!(analysis.hotspots[0].per_step, Some(ms(15)));
    let miss = &analysis.counters[0];
    assert_eq!((miss.value, miss.per_step, miss.per_second), (1025, Some(2.5), Some(512.5)));
    assert_eq!(miss.sections, [(None, 1000), (Some(0), 25)]);
}

#[test]
fn time_spent_on_work_measured_elsewhere_is_accounted_for() {
    let mut run = Builder::new(100 * MS);
    run.call("serve", 100 * MS);
    run.futures("serve/fetch", 1, 10 * MS, 50 * MS);
    run.source = Source::External;
    run.call("serve/query", 20 * MS);
    let summary = Analysis::new(&run.finish()).summary;
    assert_eq!((summary.unaccounted.time, summary.verdict), (ms(30), Level::Moderate));
}

#[test]
fn the_roofline_needs_a_peak() {
    let mut profile = trainer();
    let rates = Analysis::new(&profile).rates;
    assert_near(rates[0].rates.flops_per_second.unwrap(), 24e9 / 1.26);
    assert_eq!(rates[0].rates.intensity, Some(50.0));
    let [gemm, norm] = [0, 1].map(|row| rates[row].roofline.unwrap());
    assert_eq!((gemm.bound, gemm.grade), (Some(Bound::Compute), Grade::D));
    assert_eq!((norm.bound, norm.efficiency), (Some(Bound::Memory), 0.25));
    assert_near(rates[2].overall_items_per_second.unwrap(), 51_200.0 / 2.025);

    let gemm = profile.section("gemm");
    let against = |peak: &str| gemm.roofline(&peak.parse().unwrap()).unwrap();
    assert_eq!(against("100 GFLOP/s, 1 GB/s").bound, Some(Bound::Memory));
    assert_eq!(against("100 GFLOP/s").bound, None);

    profile.peak = Default::default();
    let analysis = Analysis::new(&profile);
    assert!(analysis.rates.iter().all(|row| row.roofline.is_none()));
    assert_eq!(analysis.summary.efficiency, None);
}

#[test]
fn each_shape_is_held_to_the_peak_that_bounds_it() {
    let mut run = Builder::new(1000 * MS);
    run.profile.peak = "1000 FLOP/s, 100 B/s".parse().unwrap();
    // Both run at exactly their limit.
    let prefill = run.call("gemm[64x8x8]", 400 * MS);
    (prefill.flops, prefill.bytes) = (400, 1);
    let decode = run.call("gemm[1x8x8]", 600 * MS);
    (decode.flops, decode.bytes) = (30, 60);
    let roofline = Analysis::new(&run.finish()).rates[0].roofline.unwrap();
    assert_near(roofline.efficiency, 1.0);
    assert_eq!(roofline.bound, Some(Bound::Memory));
}

#[test]
fn items_that_come_before_the_steps_have_no_overall_rate() {
    let mut run = Builder::new(1000 * MS);
    run.call("prefill", 100 * MS).items = 20;
    run.on("loader").call("read", 50 * MS).items = 30;
    run.on("main").steps(1, 500 * MS, &[]);
    run.call("decode", 400 * MS).items = 10;
    let rates = Analysis::new(&run.finish()).rates;
    let overall: Vec<_> =
        rates.iter().map(|row| (&*row.name, row.overall_items_per_second)).collect();
    assert_eq!(overall, [("decode", Some(20.0)), ("prefill", None), ("read", Some(30.0))]);
}

#[test]
fn grades_change_at_their_limits() {
    let grades =
        [0.099, 0.1, 0.199, 0.2, 0.399, 0.4, 0.499, 0.5].map(|share| Grade::of(share).to_string());
    assert_eq!(grades.concat(), "FDDCCBBA");
}

#[test]
fn a_thread_that_only_waits_has_no_part_of_the_cpu() {
    let mut run = Builder::new(100 * MS);
    run.profile.split = phasetime_report::model::Split::Whole;
    run.call("frame", 100 * MS).self_blocked_ns = 99 * MS;
    run.on("worker").call("frame/row", 90 * MS).self_preempted_ns = 10 * MS;
    let report = crate::build::text(&run.finish(), "threads", 120);
    let line = |start| crate::build::line(&report, start);
    assert_eq!(line("Threads"), "Threads time CPU blocked preempted CPU of wall calls");
    assert!(line("main").starts_with("main 100ms 1.00ms 99.0ms 1.0% 1"), "{report}");
    assert!(line("worker").starts_with("worker 90.0ms 80.0ms 10.0ms 80.0% 1"), "{report}");
}
