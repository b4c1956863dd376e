//! Sections, and ways to get the profile of some work.

use std::io::Write;
use std::process::Command;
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

/// Runs `work` in a process of its own for each way to end one, and checks that `intervals` reach
/// the exit report. `work` gives whatever hands them in when it is dropped.
pub fn assert_reported_at_exit<T>(intervals: u64, work: impl FnOnce() -> T) {
    const ENDING: &str = "TEST_ENDING";
    if let Ok(ending) = std::env::var(ENDING) {
        phasetime::set_enabled(true);
        let _timer = work();
        if ending == "exit" {
            std::process::exit(0);
        }
        return;
    }
    let (test, _alone) = (std::thread::current(), alone());
    for ending in ["drop", "exit"] {
        let folder = tempfile::tempdir().unwrap();
        let report = folder.path().join("report.json");
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", test.name().unwrap()]).env(ENDING, ending);
        let output = child.env("PHASETIME_OUT", &report).output().unwrap();
        assert!(output.status.success(), "{ending}: {output:?}");
        assert_eq!(report.exists(), COMPILED_IN, "{ending}: {output:?}");
        if COMPILED_IN {
            let report: serde_json::Value =
                serde_json::from_slice(&std::fs::read(report).unwrap()).unwrap();
            assert_eq!(report["devices"][0]["intervals"], intervals, "{ending}: {output:?}");
        }
    }
}
