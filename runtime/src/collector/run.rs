//! The facts about the process that every profile carries.

use std::env::consts::{ARCH, OS};
use std::sync::OnceLock;

use phasetime_report::model::Run;

use crate::{clock, os};

/// Call it under the reader's lock, so that a fork cannot leave `FIXED` half initialised in the
/// child.
pub fn describe() -> Run {
    static FIXED: OnceLock<Run> = OnceLock::new();
    let fixed = FIXED.get_or_init(|| {
        let executable = std::env::current_exe().unwrap_or_default();
        let mut run = Run::default();
        run.program = executable.file_name().unwrap_or_default().to_string_lossy().into_owned();
        run.cpu = clock::processor_name().or_else(os::processor_name).unwrap_or_default();
        run.cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        run.platform = format!("{ARCH}-{}", if OS.is_empty() { "unknown" } else { OS });
        run.build = if cfg!(debug_assertions) { "debug" } else { "release" }.to_owned();
        run
    });
    let mut run = fixed.clone();
    clock::ticker().name().clone_into(&mut run.clock);
    run
}
