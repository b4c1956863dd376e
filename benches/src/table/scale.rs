//! Memory, and the time of snapshots, renderers and commands as profiles grow.

use std::process::Command;

use crate::subject::{beside, cargo_in, command, interleave, is_prebuilt, repository, run_once};
use crate::{heading, row, verdict};

const SIZES: [&str; 2] = ["5000", "50000"];

pub fn run() {
    let [by_calls, by_paths] =
        ["calls", "paths"].map(|subject| run_once(&mut command("scale", &[subject])));
    let first = &interleave(vec![command("scale", &["first"])])[0];
    heading(&["Memory and start-up", "Result", "Target"]);
    let (early, late, per_path) = (by_calls["million"], by_calls["billion"], by_paths["bytes"]);
    row(&[
        "Bytes after 10^6 and 10^9 calls",
        &format!("{early} and {late}"),
        &verdict("equal", early == late),
    ]);
    row(&[
        "Bytes a path, durations over 100x",
        &format!("{per_path:.0}"),
        &verdict(3072, per_path <= 3072.0),
    ]);
    row(&["The process's first section", &format!("{:.0} us", first["process"] * 1e6), ""]);
    row(&["A new thread's first section", &format!("{:.1} us", first["thread"] * 1e6), ""]);

    heading(&["Operation", "5,000 paths, ms", "50,000 paths, ms", "Ratio", "Target"]);
    let growth = |name: &str, small: f64, large: f64| {
        let (ms, ratio) = (|seconds: f64| format!("{:.1}", seconds * 1e3), large / small);
        row(&[
            name.to_owned(),
            ms(small),
            ms(large),
            format!("{ratio:.1}"),
            verdict(12, ratio <= 12.0),
        ]);
    };
    let files = SIZES.map(|size| beside(&format!("paths-{size}.json")).display().to_string());
    let reports = interleave(
        (0..2).map(|at| command("scale", &["reports", SIZES[at], &files[at]])).collect(),
    );
    growth("The first `snapshot()`", reports[0]["first_snapshot"], reports[1]["first_snapshot"]);
    growth("`snapshot()`", reports[0]["snapshot"], reports[1]["snapshot"]);
    for format in ["txt", "json", "md", "csv", "html", "folded", "prom"] {
        growth(&format!("`.{format}`"), reports[0][format], reports[1][format]);
    }
    let traces = interleave(SIZES.map(|size| command("scale", &["trace", size])).into());
    growth("`.trace.json`, as many events", traces[0]["trace.json"], traces[1]["trace.json"]);

    if !is_prebuilt() {
        cargo_in(repository(), &["build", "--release", "--package", "phasetime-cli"]);
    }
    let merged = beside("merged.json").display().to_string();
    let uses: [&[&str]; 4] = [
        &["show", "FILE"],
        &["diff", "FILE", "FILE"],
        &["check", "FILE", "p95 of matmul under 1 s"],
        &["merge", "FILE", "-o", &merged],
    ];
    for arguments in uses {
        let on = |file: &String| -> Command {
            command(
                "phasetime",
                &arguments
                    .iter()
                    .map(|&word| if word == "FILE" { file } else { word })
                    .collect::<Vec<_>>(),
            )
        };
        let runs = interleave(files.iter().map(on).collect());
        growth(&format!("`phasetime {}`", arguments[0]), runs[0]["wall"], runs[1]["wall"]);
    }
}
