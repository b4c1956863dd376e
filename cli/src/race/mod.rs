//! Running two commands in turns until their comparison is decided.

mod contestant;
mod process;
mod progress;

use std::{
    fs,
    path::{self, Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use contestant::Contestant;
use process::Limit;
use progress::Progress;

use crate::{args, input};

/// Returns whether the gate is passed.
pub fn run(args: &args::Race) -> Result<bool> {
    let limit = Limit::new(args.time)?;
    let folder = folder(args.keep.as_deref())?;
    let mut sides =
        [Contestant::new("old", &args.old, &folder)?, Contestant::new("new", &args.new, &folder)?];
    let mut progress = Progress::start(&folder);
    let compare = |[old, new]: &[Contestant; 2]| args.comparison.of(&old.runs, &new.runs);

    // A comparison reads every run again. If runs are very short, some rounds go without one, so
    // that comparing takes no more time than running.
    let (mut running, mut comparing) = (Duration::ZERO, Duration::ZERO);
    for round in 1..=args.runs.get() {
        let start = Instant::now();
        if !run_round(&mut sides, round, &limit)? {
            ensure!(round > 1, "{} before both commands had run once", limit.cause());
            progress.stop(limit.cause());
            let passes = args.comparison.report(&compare(&sides)?)?;
            // A race that was cut short must not count as a passed gate.
            ensure!(!limit.is_interrupted(), "the race was not finished");
            return Ok(passes);
        }
        running += start.elapsed();
        if comparing <= running {
            let start = Instant::now();
            let diff = compare(&sides)?;
            comparing += start.elapsed();
            if diff.is_settled {
                progress.stop("it is decided");
                return args.comparison.report(&diff);
            }
            progress.show(&diff);
        }
    }
    progress.stop("the limit of --runs was reached");
    args.comparison.report(&compare(&sides)?)
}

/// Runs each side once. If the limit comes first, it leaves no trace of the round and returns false.
fn run_round(sides: &mut [Contestant; 2], round: usize, limit: &Limit) -> Result<bool> {
    // Neither side always goes first, since a run can warm or heat the machine for the next.
    for at in [(round + 1) % 2, round % 2] {
        if !sides[at].run(round, limit)? {
            sides.iter_mut().try_for_each(|side| side.discard(round))?;
            return Ok(false);
        }
    }
    Ok(true)
}

/// The folder for the profiles. Its path is absolute, since a command may change its directory.
fn folder(chosen: Option<&Path>) -> Result<PathBuf> {
    let folder = match chosen {
        Some(folder) => folder.to_owned(),
        None => (tempfile::Builder::new().prefix("phasetime-race-").tempdir())
            .context("cannot make a temporary folder; name one with --keep")?
            .keep(),
    };
    let folder = path::absolute(&folder).with_context(|| input::name(&folder))?;
    let is_plain = folder.to_str().is_some_and(|name| !name.contains([',', '{', '}']));
    ensure!(
        is_plain,
        "{}: PHASETIME_OUT cannot name this folder; choose one without a comma or brace with --keep",
        folder.display()
    );
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(folder)
}
