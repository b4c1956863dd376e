//! Running the programs that are measured.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use phasetime_benches::{median, option, usage};

pub fn is_prebuilt() -> bool {
    std::env::args().any(|argument| argument == "--prebuilt")
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the benchmarks are in the repository")
}

/// A path relative to the folder of this program.
pub fn beside(name: &str) -> PathBuf {
    std::env::current_exe().expect("this program has a path").with_file_name(name)
}

/// Runs Cargo in the benchmarks' folder, with their target folder.
pub fn cargo(arguments: &[&str]) -> usage::Usage {
    cargo_in(&repository().join("benches"), arguments)
}

pub fn cargo_in(folder: &Path, arguments: &[&str]) -> usage::Usage {
    cargo_with_target(folder, &beside(".."), arguments)
}

pub fn cargo_with_target(folder: &Path, target: &Path, arguments: &[&str]) -> usage::Usage {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.arg("--quiet").args(arguments).current_dir(folder);
    usage::run(command.env("CARGO_TARGET_DIR", target))
}

pub fn command(program: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(beside(program));
    command.args(arguments).env("PHASETIME_OUT", "none").env("HOTPATH_METRICS_SERVER_OFF", "1");
    command
}

/// What a subject printed, and `cpu`, `megabytes` and `wall` for its whole process.
pub type Figures = HashMap<String, f64>;

pub fn run_once(command: &mut Command) -> Figures {
    let start = std::time::Instant::now();
    let usage = usage::run(command);
    let whole = [
        ("wall", start.elapsed().as_secs_f64()),
        ("cpu", usage.cpu_seconds),
        ("megabytes", usage.peak_megabytes),
    ];
    let printed = usage.stdout.lines().filter_map(|line| {
        let (name, value) = line.split_once('=')?;
        Some((name, value.parse().ok()?))
    });
    printed.chain(whole).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Runs the commands in turn, several times over, and gives each one's medians.
pub fn interleave(mut commands: Vec<Command>) -> Vec<Figures> {
    let rounds: Vec<Vec<_>> = (0..option("rounds").unwrap_or(5))
        .map(|_| commands.iter_mut().map(run_once).collect())
        .collect();
    let medians = |at: usize| {
        let of = |name: &String| {
            (name.clone(), median(rounds.iter().map(|round| round[at][name]).collect()))
        };
        rounds[0][at].keys().map(of).collect()
    };
    (0..commands.len()).map(medians).collect()
}
