//! Whole programs: how they are set up, how they end, and what they leave behind.

mod functions;
mod lifecycles;
mod reports;
mod settings;
#[path = "../support/mod.rs"]
mod support;
mod topics;
mod workspace;

use std::process::Command;

use tempfile::TempDir;

/// A finished program, and the folder that it ran in.
struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
    folder: TempDir,
}

fn run(mut command: Command, variables: &[(&str, &str)]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("PHASETIME") || ["COLUMNS", "RANK"].contains(&name)
        }) {
            command.env_remove(name);
        }
    }
    let output = command.current_dir(&folder).envs(variables.iter().copied()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
        folder,
    }
}

fn scenario(name: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = support::program(env!("CARGO_BIN_EXE_scenarios"));
    command.arg(name);
    run(command, variables)
}

impl Run {
    fn files(&self) -> Vec<String> {
        let names =
            std::fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name))
            .unwrap_or_else(|_| panic!("no {name}: {}", self.stderr))
    }

    #[cfg(feature = "on-demand")]
    fn profile(&self, name: &str) -> phasetime::Profile {
        phasetime::Profile::from_json(&self.read(name)).unwrap()
    }
}

#[test]
fn only_the_timing_feature_reports_unasked() {
    let run = scenario("steps", &[]);
    assert_eq!((run.code, run.stdout.as_str()), (Some(0), "done\n"));
    assert_eq!(run.stderr.contains("attn.qkv"), cfg!(feature = "timing"), "{}", run.stderr);
    assert_eq!(run.stderr.is_empty(), !cfg!(feature = "timing"));
}

#[test]
fn only_a_build_with_the_recorder_saves_anything() {
    let run = scenario("saves", &[("PHASETIME", "on"), ("PHASETIME_OUT", "exit.txt")]);
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    if phasetime::COMPILED_IN {
        assert_eq!(run.files(), ["exit.txt", "taken.json"]);
        assert!(run.read("exit.txt").contains("attn.qkv"), "the exit report covers what was taken");
    } else {
        assert_eq!(run.files(), [""; 0]);
    }
}
