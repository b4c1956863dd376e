//! Telling the files of one run from those of the next, by the names that the recorder gives.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::merge::replaced;
use crate::{Profile, model::Run};

/// A name that is the same for all the files of one run: those of its first process, its children
/// and its ranks.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RunName {
    /// The file of the first process.
    first: PathBuf,
    /// When the run began, where `{pid}` lets several runs share a name.
    began_us: Option<u64>,
}

impl RunName {
    /// Finds the run that `file` belongs to. `files` are all the files that are being read.
    pub fn new(file: &Path, profile: &Profile, files: &HashSet<&Path>) -> Self {
        let Run { process, rank, .. } = &profile.run;
        let name = file.file_name().and_then(|name| name.to_str());
        let Some(mut name) = name.filter(|_| profile.merged.is_none()).map(str::to_owned) else {
            return Self { first: file.to_owned(), began_us: None };
        };
        let is_there = |name: &String| files.contains(&*file.with_file_name(name));
        let mut began_us = None;
        if let Some(process) = process {
            let parents = replaced(&name, &format!(".{process}."), ".").next();
            // `out.{pid}.json` looks like a child's name, but has no `out.json` beside it.
            if !parents.as_ref().is_some_and(is_there) {
                began_us = profile.run.began_us;
            }
            name = parents.or_else(|| replaced(&name, process, "").next()).unwrap_or(name);
        }
        if let Some(rank) = rank.filter(|&rank| rank > 0) {
            let suffixed = replaced(&name, &format!(".rank{rank}."), ".").next();
            // Rank 1 of a second run keeps the name `run1.json`. It is not rank 1 of `run0.json` if
            // `run0.rank1.json` exists.
            let has_this_rank = |first: &String| {
                let stem = first.rsplit_once('.');
                stem.is_some_and(|(stem, ending)| is_there(&format!("{stem}.rank{rank}.{ending}")))
            };
            let is_first = |first: &String| is_there(first) && !has_this_rank(first);
            let numbered = || replaced(&name, &rank.to_string(), "0").find(is_first);
            name = suffixed.or_else(numbered).unwrap_or(name);
        }
        Self { first: file.with_file_name(name), began_us }
    }
}
