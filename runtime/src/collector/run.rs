//! The facts about the process that every profile carries.

use std::env::consts::{ARCH, OS};
use std::sync::OnceLock;

use phasetime_report::model::Run;

use crate::{clock, process};

/// Call it under the state's lock, which keeps a fork from catching it half way.
pub fn describe(rank: Option<u64>) -> Run {
    static FIXED: OnceLock<Run> = OnceLock::new();
    let fixed = FIXED.get_or_init(|| {
        let executable = std::env::current_exe().unwrap_or_default();
        Run {
            program: executable.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            cpu: clock::processor_name().or_else(process::processor_name).unwrap_or_default(),
            cores: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64),
            platform: format!("{ARCH}-{}", if OS.is_empty() { "unknown" } else { OS }),
            build: if cfg!(debug_assertions) { "debug" } else { "release" }.to_owned(),
            ..Run::default()
        }
    });
    Run { clock: clock::name().to_owned(), rank, ..fixed.clone() }
}
