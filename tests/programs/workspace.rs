//! Sections from several crates, and from a shared library. The crates are in `tests/workspace`.
#![cfg(all(feature = "timing", unix))]

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::run;

const OUT: (&str, &str) = ("PHASETIME_OUT", "out.json,stderr");

/// Builds with the feature on the command line alone, and returns the folder of the results.
fn build(profile: &str, folder: &str) -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("workspace");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/workspace"));
    cargo.args(["build", "--features", "phasetime/timing", "--profile", profile, "--target-dir"]);
    let output = cargo.arg(&target).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    target.join(folder)
}

#[test]
fn three_crates_give_one_report_with_and_without_lto() {
    for built in [build("dev", "debug"), build("lto", "lto")] {
        let run = run(Command::new(built.join("app")), &[OUT]);
        let json: serde_json::Value = serde_json::from_str(&run.read("out.json")).unwrap();
        let describe = |section: &serde_json::Value| {
            format!("{} {} {}", section["set"], section["label"], section["calls"]).replace('"', "")
        };
        let sections: Vec<_> = json["sections"].as_array().unwrap().iter().map(describe).collect();
        let expected = [
            "app::Phase run 3",
            "engine::Phase load 3",
            "kernels::Phase load 6",
            "kernels::Phase square 24",
            "kernels::Phase never_entered 0",
        ];
        assert_eq!(sections, expected);
        assert_eq!(run.stderr.matches("phasetime: app").count(), 1, "{}", run.stderr);
        assert!(
            run.stderr.contains("engine::") && run.stderr.contains("kernels::"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_shared_library_reports_when_it_is_unloaded() {
    let built = build("dev", "debug");
    let mut host = Command::new(built.join("app"));
    host.arg(built.join(format!("{DLL_PREFIX}plugin{DLL_SUFFIX}")));
    let run = run(host, &[OUT, ("PHASETIME_EVERY", "1 min")]);
    assert_eq!((run.code, run.profile("out.json").section("square").calls), (Some(0), 10));
}
