//! Compiles the sources in `programs/`, which need their own edition, lints or dependencies.
//!
//! Cargo builds phasetime once, and the compiler is then run directly.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use phasetime::COMPILED_IN;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The folder that holds phasetime, built with the feature on or off as this test is.
static BUILD: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs");
    // Only a release build is promised to cost nothing with profiling off.
    let (flags, folder): (&[_], _) = if COMPILED_IN {
        (&["--features", "on-demand"], "debug")
    } else {
        (&["--release"], "release")
    };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(ROOT).args(["build", "--offline", "-p", "phasetime", "-p", "futures-core"]);
    cargo.args(flags);
    succeed(cargo.arg("--target-dir").arg(&target));
    target.join(folder)
});

/// Clippy, which also compiles, or else rustc.
static COMPILER: LazyLock<&str> = LazyLock::new(|| {
    if crate::support::has_tool("clippy-driver") { "clippy-driver" } else { "rustc" }
});

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
}

/// A command that compiles `source` into `out`, with phasetime known as `dependency`.
fn compile(
    compiler: &str,
    source: &str,
    edition: &str,
    dependency: &str,
    out: &TempDir,
) -> Command {
    let mut command = Command::new(compiler);
    command.current_dir(ROOT).arg(format!("tests/macros/programs/{source}.rs"));
    command.args(["--edition", edition, "--cfg", &format!("edition_{edition}")]);
    command.args(COMPILED_IN.then_some("--cfg=recording"));
    command.arg(format!("-Ldependency={}", BUILD.join("deps").display()));
    command.arg(format!("--extern={dependency}={}", BUILD.join("libphasetime.rlib").display()));
    command.arg("--out-dir").arg(out.path());
    command
}

fn run(out: &TempDir, name: &str) {
    succeed(Command::new(out.path().join(format!("{name}{EXE_SUFFIX}"))).env_remove("PHASETIME"));
}

fn shapes_survive(edition: &str) {
    let out = TempDir::new().unwrap();
    succeed(&mut compile(&COMPILER, "shapes/main", edition, "phasetime", &out));
    run(&out, "main");
}

#[test]
fn shapes_survive_in_edition_2018() {
    shapes_survive("2018");
}

#[test]
fn shapes_survive_in_edition_2021() {
    shapes_survive("2021");
}

#[test]
fn shapes_survive_in_edition_2024() {
    shapes_survive("2024");
}

#[test]
fn edition_2015_can_be_timed() {
    let out = TempDir::new().unwrap();
    succeed(&mut compile("rustc", "edition_2015", "2015", "phasetime", &out));
    run(&out, "edition_2015");
}

#[test]
fn the_dependency_can_be_renamed_and_re_exported() {
    let out = TempDir::new().unwrap();
    succeed(compile(&COMPILER, "facade", "2024", "renamed", &out).arg("--crate-type=lib"));
    let facade = format!("--extern=facade={}", out.path().join("libfacade.rlib").display());
    succeed(compile(&COMPILER, "facade_user", "2021", "never_named", &out).arg(facade));
    run(&out, "facade_user");
}

/// The optimised assembly of `zero_cost.rs`.
fn assembly(cfg: &str) -> Vec<String> {
    let out = TempDir::new().unwrap();
    let flags = ["--crate-type=cdylib", "--emit=asm", "-Copt-level=3", "-Ccodegen-units=1"];
    let streams = format!("--extern=futures_core={}", BUILD.join("libfutures_core.rlib").display());
    let mut rustc = compile("rustc", "zero_cost", "2024", "phasetime", &out);
    succeed(rustc.args(flags).args(["--cfg", cfg, &streams]));
    let text = fs::read_to_string(out.path().join("zero_cost.s")).unwrap();
    text.lines().map(str::to_owned).collect()
}

#[test]
fn annotations_change_the_machine_code_only_with_the_feature_on() {
    let (plain, annotated) = (assembly("plain"), assembly("annotated"));
    assert!(plain.iter().any(|line| line.contains("early_exits")));
    let difference = plain.iter().zip(&annotated).enumerate().find(|(_, (a, b))| a != b);
    assert_eq!(plain == annotated, !COMPILED_IN, "first difference: {difference:?}");
}
