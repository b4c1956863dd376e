//! CUPTI's records, made up or recorded, through a stand-in for the library.

mod attribution;
mod endings;
mod findings;
mod names;
mod order;
mod stand_in;
mod starting;

use std::process::Command;

use phasetime::report::model::Source;
use phasetime::{COMPILED_IN, Config, Profile};

use crate::support::{assert_passes, child, is_child};

/// This test in a process of its own, which will find the stand-in.
fn with_stand_in() -> Command {
    let mut command = child();
    command.env("PHASETIME_CUPTI", &*stand_in::PATH);
    command
}

fn start() {
    phasetime::configure(Config::new().filter("on"));
    phasetime_gpu::cupti::start().unwrap();
}

/// Runs `test` in a process of its own that has started CUPTI, if profiling is compiled in.
fn traced(test: impl FnOnce()) {
    if is_child() {
        start();
        test();
    } else if COMPILED_IN {
        assert_passes(&mut with_stand_in());
    }
}

/// The device work in a profile, as `path: calls, microseconds`, in alphabetical order.
fn device_work(profile: &Profile) -> Vec<String> {
    let mut sums = std::collections::BTreeMap::<String, (u64, u64)>::new();
    for record in profile.records.iter().filter(|it| matches!(it.source, Source::Device(_))) {
        let paths = std::iter::successors(Some(record.path), |&at| profile.paths[at].parent);
        let mut labels: Vec<_> =
            paths.map(|at| &*profile.sections[profile.paths[at].section].label).collect();
        labels.reverse();
        let (calls, ns) = sums.entry(labels.join("/")).or_default();
        *calls += record.figures.calls;
        *ns += record.figures.total_ns;
    }
    sums.iter().map(|(path, (calls, ns))| format!("{path}: {calls}, {}", ns / 1_000)).collect()
}

/// The busy and idle microseconds and the losses of a profile's one stream.
fn busy_idle_lost(profile: &Profile) -> [u64; 3] {
    let [stream] = &profile.devices[..] else { panic!("{:?}", profile.devices) };
    [stream.busy_ns / 1_000, stream.idle_ns / 1_000, stream.lost]
}
