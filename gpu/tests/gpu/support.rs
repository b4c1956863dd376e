//! Sections, and ways to get the profile of some work.

use std::io::Write;
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};

use phasetime::report::analysis::{Analysis, DeviceSummary, Timing};
use phasetime::{COMPILED_IN, Config, Profile, Section, profile_sections};

#[profile_sections]
#[derive(Clone, Copy)]
pub enum Phase {
    Forward,
    Backward,
}

#[profile_sections]
#[derive(Clone, Copy)]
pub enum Op {
    Kernel,
    Other,
}

/// Keeps other tests from the recorder, and from the device, whose time they would take.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` alone with an empty recorder, and gives the profile if profiling is compiled in.
pub fn recorded(work: impl FnOnce()) -> Option<Profile> {
    let _alone = alone();
    phasetime::configure(Config::new().filter("on").out("none").skip(0).trace(false));
    phasetime::set_enabled(true);
    phasetime::reset();
    work();
    let profile = phasetime::since_reset();
    assert!(COMPILED_IN || profile.is_empty());
    COMPILED_IN.then_some(profile)
}

/// The profile's one device.
pub fn device(profile: &Profile) -> DeviceSummary {
    let mut devices = Analysis::new(profile).devices;
    assert_eq!(devices.len(), 1, "{devices:?}");
    devices.remove(0)
}

pub fn on_device(profile: &Profile, section: impl Section) -> Timing {
    profile.section(section).device
}

/// Says what was skipped, past the harness's capture. It fails instead if `variable` is 1.
#[allow(dead_code, reason = "only the back ends need hardware")]
pub fn skip(variable: &str, missing: &str) {
    assert!(std::env::var(variable).as_deref() != Ok("1"), "{missing}");
    let test = std::thread::current();
    let line = format!("skipped {}: {missing}\n", test.name().unwrap_or("a test"));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

const CHILD: &str = "TEST_IS_CHILD";

/// The running test again, in a process of its own.
pub fn child() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--nocapture", "--exact", std::thread::current().name().unwrap()]);
    command.env(CHILD, "1").env("PHASETIME_OUT", "none").env_remove("PHASETIME");
    command
}

pub fn is_child() -> bool {
    std::env::var_os(CHILD).is_some()
}

/// Checks that a [`child`] ran its test and passed, and gives what it wrote to stderr.
#[cfg(feature = "cupti")]
pub fn assert_passes(command: &mut Command) -> String {
    let _alone = alone();
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(status.success() && stdout.contains("1 passed"), "{status}\n{stdout}\n{stderr}");
    stderr
}

/// Runs a [`child`], and gives its exit report if it wrote one.
pub fn report_of(command: &mut Command) -> (Output, Option<serde_json::Value>) {
    let (folder, _alone) = (tempfile::tempdir().unwrap(), alone());
    let report = folder.path().join("report.json");
    let output = command.env("PHASETIME_OUT", &report).output().unwrap();
    (output, std::fs::read(report).ok().map(|json| serde_json::from_slice(&json).unwrap()))
}

/// Runs `work` in a process of its own for each way to end one, and checks that `intervals` reach
/// the exit report. `work` gives whatever hands them in when it is dropped.
pub fn assert_reported_at_exit<T>(intervals: u64, work: impl FnOnce() -> T) {
    const ENDING: &str = "TEST_ENDING";
    if is_child() {
        phasetime::set_enabled(true);
        let _timer = work();
        if std::env::var(ENDING).unwrap() == "exit" {
            std::process::exit(0);
        }
        return;
    }
    for ending in ["drop", "exit"] {
        let (output, report) = report_of(child().env(ENDING, ending));
        assert!(output.status.success(), "{ending}: {output:?}");
        let reported = report.map(|report| report["devices"][0]["intervals"].clone());
        assert_eq!(reported, COMPILED_IN.then(|| intervals.into()), "{ending}: {output:?}");
    }
}
