use std::{
    fs::{self, File},
    path::Path,
    time::Duration,
};

use phasetime::{Format, Profile};
use serde_json::Value;

use crate::programs::{Phase, command};

fn load(path: &Path) -> Profile {
    let text = fs::read_to_string(path).unwrap();
    Profile::from_json(&text).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()))
}

fn run(program: &str, outputs: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let output =
        command(program).current_dir(&folder).env("PHASETIME_OUT", outputs).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    folder
}

#[test]
fn the_json_reproduces_every_other_format() {
    let folder = run("trainer", "p.json,p.txt,p.md,p.csv,p.folded,p.prom");
    let profile = load(&folder.path().join("p.json"));
    assert_eq!(profile.section(Phase::Layer).total, Duration::from_millis(60));
    assert_eq!(profile.section(Phase::Unused).calls, 0);
    for entry in fs::read_dir(&folder).unwrap() {
        let path = entry.unwrap().path();
        let again = profile.render(Format::from_path(&path).unwrap()).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), again);
        assert!(!again.contains('\x1b'), "{}", path.display());
    }
    assert!(profile.to_folded().contains("forward;layer [2] 30000000\n"));
}

#[test]
fn whatever_the_recorder_saves_passes_validation() {
    let folder = run("everything", "exit.json");
    let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 7);
    for file in files {
        assert_eq!(load(&file).to_json(), fs::read_to_string(file).unwrap());
    }
}

#[test]
fn a_trace_holds_every_call_and_step() {
    let folder = run("trainer", "p.trace.json");
    let trace: Value =
        serde_json::from_reader(File::open(folder.path().join("p.trace.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let lengths = |name: &str, key: Option<&str>| {
        let named =
            events.iter().filter(|of| of["name"] == name && of["args"]["key"].as_str() == key);
        named.map(|event| event["dur"].as_f64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(lengths("step", None), [7000.0; 10]);
    assert_eq!(lengths("layer", Some("1")), [2000.0; 10]);
}

#[cfg(unix)]
#[test]
fn saving_to_standard_output_keeps_what_the_program_prints() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut program = command("prints_around_a_save");
    assert!(
        program
            .env("PHASETIME_OUT", "none")
            .stdout(log.reopen().unwrap())
            .status()
            .unwrap()
            .success()
    );
    let text = fs::read_to_string(&log).unwrap();
    let places = ["before the profile", "forward", "after the profile"].map(|part| text.find(part));
    assert!(places[0].is_some() && places.is_sorted(), "{text}");
}
