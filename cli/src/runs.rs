//! Which files make up one run, where a folder holds several runs.

use std::{
    collections::HashMap,
    panic,
    path::{Path, PathBuf},
    thread,
};

use anyhow::{Result, ensure};
use phasetime_report::{
    Format, Profile,
    compare::{Merger, Origin, RunName},
    units::listed,
};

use crate::{input, output};

const NAMED_IN_A_NOTE: usize = 4;

/// The runs of two sides, each given as files, folders or globs. The children and ranks of each run
/// are added up.
pub fn read_sides(old: &[PathBuf], new: &[PathBuf]) -> Result<[Vec<Profile>; 2]> {
    // Parsing is much of the work, so the sides are read at once. A mistake in the old side does not
    // wait for the new one, which may be a terminal or a pipe from a long run.
    let arguments = new.to_vec();
    let loader = thread::Builder::new().spawn(move || load(&arguments));
    let old = into_runs(load(old)?)?;
    let new = match loader {
        Ok(loader) => loader.join().unwrap_or_else(|payload| panic::resume_unwind(payload)),
        // A container may allow no further thread.
        Err(_) => load(new),
    };
    Ok([old, into_runs(new?)?])
}

/// Some files, and the profile in each.
type Loaded = (Vec<PathBuf>, Vec<Profile>);

fn load(arguments: &[PathBuf]) -> Result<Loaded> {
    let mut files = input::expand(arguments)?;
    let is_trace = |file: &PathBuf| Format::from_path(file) == Ok(Format::Trace);
    if !files.iter().all(is_trace) {
        files.retain(|file| !is_trace(file));
    }
    let profiles = files.iter().map(|file| input::profile(file)).collect::<Result<_>>()?;
    Ok((files, profiles))
}

fn into_runs((files, profiles): Loaded) -> Result<Vec<Profile>> {
    let origin =
        |(file, profile): (&PathBuf, _)| Origin::new(Path::new(&input::name(file)), profile);
    let verdicts = Origin::choose(&Vec::from_iter(files.iter().zip(&profiles).map(origin)))?;

    let all = files.iter().map(PathBuf::as_path).collect();
    let (mut runs, mut positions, mut left_out) = (Vec::new(), HashMap::new(), Vec::new());
    for ((file, profile), verdict) in files.iter().zip(profiles).zip(verdicts) {
        if verdict.is_some() {
            left_out.push(input::name(file));
            continue;
        }
        let at = *positions.entry(RunName::new(file, &profile, &all)).or_insert_with(|| {
            runs.push(Vec::new());
            runs.len() - 1
        });
        runs[at].push((input::name(file), profile));
    }
    if !left_out.is_empty() {
        let names = listed(&left_out, NAMED_IN_A_NOTE);
        output::note(format_args!("left out {names} (already counted, or older than the rest)"));
    }
    runs.into_iter().map(add_up).collect()
}

/// Adds up the files of one run, each given with its name. There must be at least one.
pub fn add_up(mut files: Vec<(String, Profile)>) -> Result<Profile> {
    // A gate that compares nothing would pass forever.
    let has_records = files.iter().any(|(_, profile)| !profile.is_empty());
    ensure!(has_records, "{}: nothing was recorded", files[0].0);
    if files.len() == 1 {
        return Ok(files.swap_remove(0).1);
    }
    let covered_ns = covered_ns(files.iter().map(|(_, profile)| profile));
    let mut merger = Merger::default();
    files.into_iter().for_each(|(name, profile)| merger.add(&name, profile));
    let mut run = merger.finish();
    run.wall_ns = run.wall_ns.max(covered_ns.unwrap_or(0));
    Ok(run)
}

/// The time in which at least one of the processes ran. That is more than the longest of them if a
/// script runs them one after another.
///
/// `None` for ranks, whose hosts' clocks may differ, and for a clock that is not the machine's.
fn covered_ns<'a>(processes: impl Iterator<Item = &'a Profile>) -> Option<u64> {
    let span = |Profile { run, wall_ns, .. }: &Profile| {
        let end = run.written_us.filter(|_| run.rank.is_none() && run.clock != "custom")?;
        let end = end.saturating_mul(1000);
        Some((end.saturating_sub(*wall_ns), end))
    };
    let mut spans: Vec<_> = processes.map(span).collect::<Option<_>>()?;
    spans.sort_unstable();
    let (mut covered, mut reached) = (0, 0);
    for (start, end) in spans {
        covered += end.saturating_sub(start.max(reached));
        reached = reached.max(end);
    }
    Some(covered)
}
