//! Finding CUPTI, and each way in which that can fail.

use std::process::Command;

use phasetime::{COMPILED_IN, Config, snapshot, time};
use phasetime_gpu::cupti::{self, Error};

use super::stand_in::{self, is_subscribed, launched, ran};
use super::{device_work, traced, with_stand_in};
use crate::support::{Phase, assert_passes, child, is_child};

/// Checks the error that each command gets, and that its program still records.
fn assert_refused(commands: impl IntoIterator<Item = Command>, check: impl Fn(&Error) -> bool) {
    if !is_child() {
        return commands.into_iter().for_each(|mut command| _ = assert_passes(&mut command));
    }
    phasetime::set_enabled(true);
    let outcome = cupti::start();
    assert_eq!(outcome.as_ref().err().map(check), COMPILED_IN.then_some(true), "{outcome:?}");
    time!(Phase::Forward, ());
    assert_eq!(snapshot().section(Phase::Forward).calls, u64::from(COMPILED_IN));
    assert!(!is_subscribed());
}

fn with(variable: &str, value: &str) -> Command {
    let mut command = with_stand_in();
    command.env(variable, value);
    command
}

#[test]
fn a_missing_library_is_named_with_the_remedy() {
    let files = ["/no/such/libcupti.so", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")];
    assert_refused(files.map(|file| with("PHASETIME_CUPTI", file)), |error| {
        let (text, file) = (error.to_string(), std::env::var("PHASETIME_CUPTI").unwrap());
        matches!(error, Error::NotFound { .. })
            && text.contains("Set PHASETIME_CUPTI")
            && text.contains(&file)
    });
}

#[test]
fn a_version_whose_records_are_unknown_is_refused() {
    let versions = ["17", "29", "130600", "140000"];
    assert_refused(versions.map(|version| with("STAND_IN_VERSION", version)), |error| {
        let version = std::env::var("STAND_IN_VERSION").unwrap();
        matches!(error, Error::UnknownVersion { .. }) && error.to_string().contains(&version)
    });
}

#[test]
fn another_profiler_is_named_as_the_cause() {
    assert_refused([with("STAND_IN_STATUS", "39")], |error| *error == Error::InUse);
}

#[test]
fn a_machine_without_a_gpu_is_told_what_it_needs() {
    assert_refused([with("STAND_IN_STATUS", "15")], |error| {
        error.to_string().contains("CUPTI_ERROR_NOT_INITIALIZED. It needs an NVIDIA GPU")
    });
}

#[test]
fn the_library_is_found_by_its_file_its_folder_or_the_search_path() {
    if is_child() {
        super::start();
        return assert_eq!(is_subscribed(), COMPILED_IN);
    }
    let (file, folder) = (stand_in::PATH.display(), stand_in::PATH.parent().unwrap());
    assert_passes(&mut with("PHASETIME_CUPTI", &format!(" \"{file}\"\n")));
    assert_passes(child().env("PHASETIME_CUPTI", folder));
    assert_passes(child().env("PHASETIME_CUPTI", "libcupti.so.13").current_dir(folder));
    assert_passes(child().env("PHASETIME_CUPTI", "").env("LD_LIBRARY_PATH", folder));
}

#[test]
fn a_second_start_changes_nothing() {
    traced(|| {
        std::thread::scope(|threads| {
            (0..4).for_each(|_| _ = threads.spawn(|| cupti::start().unwrap()))
        });
        ran([launched("a", 10..20)]);
        assert_eq!(device_work(&snapshot()), ["a: 1, 10"]);
    });
}

#[test]
fn nothing_is_loaded_until_recording_starts() {
    if !is_child() {
        assert_passes(&mut with_stand_in());
        let said = assert_passes(&mut with("STAND_IN_STATUS", "39"));
        let complaints = said.matches("no CUDA kernel is timed: another tool holds CUPTI").count();
        return assert_eq!(complaints, usize::from(COMPILED_IN));
    }
    phasetime::set_enabled(false);
    cupti::start().unwrap();
    phasetime::configure(Config::new().skip(0));
    assert!(!is_subscribed());
    phasetime::set_enabled(true);
    phasetime::set_enabled(true);
    ran([launched("a", 10..20)]);
    let works = COMPILED_IN && std::env::var("STAND_IN_STATUS").is_err();
    assert_eq!(device_work(&snapshot()).len(), usize::from(works));
}
