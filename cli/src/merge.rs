//! Adding up files, for `phasetime merge` and wherever a folder stands for one profile.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use phasetime_report::{
    Format, Profile, TextOptions,
    compare::{LeftOut, Merger, Origin},
    units::listed,
};

use crate::{args, input, output};

const NAMED_IN_A_NOTE: usize = 4;

pub fn run(args: &args::Merge) -> Result<()> {
    let prints_json = args.output.as_deref().is_some_and(input::is_dash);
    let path = args.output.as_deref().filter(|_| !prints_json);
    let target = path.map(|path| {
        Format::from_path(path).map(|format| (path, format)).with_context(|| input::name(path))
    });
    let target = target.transpose()?;
    let profile = sum(&input::expand(&args.files)?, path, Lone::Merged)?;
    if let Some((path, format)) = target {
        output::save(path, &profile.render(format)?)?;
    }
    let options =
        TextOptions { view: "processes".parse()?, ..args.layout.text_options(!prints_json) };
    let summary = profile.to_text(&options);
    if prints_json {
        output::aside(&summary);
    }
    output::print(&if prints_json { profile.to_json() } else { summary }).map(drop)
}

/// The profile that some files, folders or globs stand for. `output` is a file about to be replaced.
pub fn read(arguments: &[PathBuf], output: Option<&Path>) -> Result<Profile> {
    let files = input::expand(arguments)?;
    // A rank's file that is alone in a folder is still merged, so that the report says that the
    // other ranks are missing.
    sum(&files, output, if files == arguments { Lone::AsItIs } else { Lone::MergedIfRank })
}

/// What becomes of a profile that has no other to be added to.
#[derive(Clone, Copy, PartialEq)]
enum Lone {
    AsItIs,
    MergedIfRank,
    Merged,
}

fn sum(files: &[PathBuf], output: Option<&Path>, lone: Lone) -> Result<Profile> {
    // A shell's `*.json` matches traces too, so they are left out unless there is nothing else.
    let is_trace = |file: &Path| Format::from_path(file) == Ok(Format::Trace);
    let has_profile = !files.iter().all(|file| is_trace(file));
    let (traces, files): (Vec<_>, Vec<_>) =
        files.iter().map(PathBuf::as_path).partition(|file| has_profile && is_trace(file));

    // Each file is added as it is read, so that only one is in memory at a time. If some turn out
    // to be left out, the others are read again. A pipe cannot be read twice, so its profile is
    // kept.
    let must_hold = |file: &Path| files.len() == 1 || input::is_dash(file) || !file.is_file();
    let mut sum_of_all = (!files.iter().any(|file| must_hold(file))).then(Merger::default);
    let (mut origins, mut held) = (Vec::new(), Vec::new());
    for file in &files {
        let profile = input::profile(file)?;
        origins.push(Origin::new(Path::new(&input::name(file)), &profile));
        held.push(match &mut sum_of_all {
            Some(merger) => {
                merger.add(&input::name(file), profile);
                None
            }
            None => must_hold(file).then_some(profile),
        });
    }
    let verdicts = Origin::choose(&origins)?;
    for ((file, origin), verdict) in files.iter().zip(&origins).zip(&verdicts) {
        let can_be_made_again = origin.is_merged() && verdict.is_some();
        let is_lost = !can_be_made_again && output.is_some_and(|output| is_same_file(file, output));
        ensure!(!is_lost, "{}: the output is also an input; write it elsewhere", input::name(file));
    }
    let those = |why| (files.iter().zip(&verdicts)).filter(move |(_, of)| **of == Some(why));
    note_left_out([
        (those(LeftOut::Repeated).map(|(file, _)| *file).collect(), "already counted"),
        (those(LeftOut::Outdated).map(|(file, _)| *file).collect(), "older than the rest"),
        (traces, "not a profile"),
    ]);

    if let Some(merger) = sum_of_all.filter(|_| verdicts.iter().all(Option::is_none)) {
        return Ok(merger.finish());
    }
    let is_alone = verdicts.iter().filter(|verdict| verdict.is_none()).count() == 1;
    let mut merger = Merger::default();
    for ((file, held), _) in files.iter().zip(held).zip(&verdicts).filter(|(_, of)| of.is_none()) {
        let profile = held.map_or_else(|| input::profile(file), Ok)?;
        let is_complete = match lone {
            Lone::AsItIs => true,
            Lone::MergedIfRank => profile.run.rank.is_none(),
            Lone::Merged => false,
        };
        if is_alone && (is_complete || profile.merged.is_some()) {
            return Ok(profile);
        }
        merger.add(&input::name(file), profile);
    }
    Ok(merger.finish())
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}

fn note_left_out(groups: [(Vec<&Path>, &str); 3]) {
    let mut parts = Vec::new();
    for (files, reason) in groups.iter().filter(|(files, _)| !files.is_empty()) {
        let names: Vec<_> = files.iter().map(|file| input::name(file)).collect();
        parts.push(format!("{} ({reason})", listed(&names, NAMED_IN_A_NOTE)));
    }
    if !parts.is_empty() {
        output::note(format_args!("left out {}", parts.join("; ")));
    }
}
