//! Choosing which of some files to add up, so that each process of one run counts once.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::process_of;
use crate::{
    InputError,
    model::{Process, Profile, Run},
};

/// Ranks start at different times, on hosts whose clocks differ. A short one may thus end this
/// long before rank 0 seems to begin.
const RANK_SKEW_US: u64 = 10_000_000;

/// What a file says about its origin. It is small, so that profiles need not be kept in memory.
#[derive(Clone, Debug)]
pub struct Origin {
    path: PathBuf,
    run: Run,
    processes: Vec<Process>,
    is_merged: bool,
}

/// Why a file is not to be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeftOut {
    /// Other files hold all its processes.
    Repeated,
    /// A later run, or a later report of the same run, has replaced the files beside it.
    Outdated,
}

impl Origin {
    /// `path` is the name that the profile is to be merged under.
    pub fn new(path: &Path, profile: &Profile) -> Self {
        let processes = match &profile.merged {
            Some(merged) => merged.processes.clone(),
            None => vec![process_of(&path.display().to_string(), profile)],
        };
        let (path, run) = (path.to_owned(), profile.run.clone());
        Self { path, run, processes, is_merged: profile.merged.is_some() }
    }

    /// Whether the file is itself the result of a merge.
    pub fn is_merged(&self) -> bool {
        self.is_merged
    }

    /// For each file, the reason to leave it out, if there is one.
    ///
    /// # Errors
    ///
    /// If two merged files share only some of their processes.
    pub fn choose(files: &[Self]) -> Result<Vec<Option<LeftOut>>, InputError> {
        let (mut merged, single): (Vec<_>, Vec<_>) =
            files.iter().enumerate().partition(|(_, file)| file.is_merged);
        let by_place: HashMap<_, _> = single.iter().map(|&(_, of)| (place(&of.path), of)).collect();
        let mut verdicts = vec![None; files.len()];
        let (mut in_single, mut names) = (HashMap::new(), HashMap::<_, HashSet<_>>::new());
        for &(at, file) in &single {
            let process = &file.processes[0];
            if file.is_from_an_earlier_run(&by_place) {
                verdicts[at] = Some(LeftOut::Outdated);
            } else if *in_single.entry(identity(process)).or_insert(at) != at {
                verdicts[at] = Some(LeftOut::Repeated);
            }
            let name = (place(&file.path).0, short_name(process));
            names.entry(name).or_default().insert(identity(process));
        }

        merged.sort_by_key(|(_, file)| Reverse(file.processes.len()));
        let mut in_merged = HashMap::<_, &Self>::new();
        for (at, file) in merged {
            let identities = || file.processes.iter().map(identity);
            let was_replaced = |process| {
                let namesakes = names.get(&(place(&file.path).0, short_name(process)));
                namesakes.is_some_and(|namesakes| !namesakes.contains(&identity(process)))
            };
            if identities().all(|of| in_single.contains_key(&of) || in_merged.contains_key(&of)) {
                verdicts[at] = Some(LeftOut::Repeated);
            } else if file.processes.iter().any(was_replaced) {
                verdicts[at] = Some(LeftOut::Outdated);
            } else if let Some((shared, other)) =
                file.processes.iter().find_map(|of| Some((of, in_merged.get(&identity(of))?)))
            {
                return Err(InputError(format!(
                    "{} and {} both hold {}, and each holds more; merge the files that they were \
                     made from",
                    other.path.display(),
                    file.path.display(),
                    shared.name
                )));
            } else {
                in_merged.extend(identities().map(|identity| (identity, file)));
            }
        }
        for (_, at) in in_single.iter().filter(|(process, _)| in_merged.contains_key(process)) {
            verdicts[*at] = Some(LeftOut::Repeated);
        }
        Ok(verdicts)
    }

    /// Whether the file was written before the run of its first process began. Such files are left
    /// behind: a new run replaces `p.json`, but not the `p.123.json` of an old run's child, nor the
    /// `p.rank7.json` or `7.json` of a rank that it lacks.
    fn is_from_an_earlier_run(&self, files: &HashMap<(PathBuf, &str), &Self>) -> bool {
        let Some(written_us) = self.run.written_us else { return false };
        let (folder, name) = place(&self.path);
        let file = |name: &str| files.get(&(folder.clone(), name)).map(|file| &file.run);
        let is_later = |run: &Run| {
            let is_fellow_rank = run.rank.is_some() && run.rank != self.run.rank;
            let skew_us =
                if is_fellow_rank && run.ranks == self.run.ranks { RANK_SKEW_US } else { 0 };
            run.began_us > Some(written_us.saturating_add(skew_us))
        };

        let suffix = self.processes[0].suffix.as_ref();
        let parent = suffix.and_then(|of| replaced(name, &format!(".{of}."), ".").next());
        let name = parent.as_deref().unwrap_or(name);
        let rank = self.run.rank.unwrap_or(0);
        let rank_0 = (replaced(name, &format!(".rank{rank}."), "."))
            .chain(replaced(name, &rank.to_string(), "0"))
            .find_map(|name| file(&name).filter(|run| rank > 0 && run.rank.unwrap_or(0) == 0));
        file(name).into_iter().chain(rank_0).any(is_later)
    }
}

/// Every text that replacing one occurrence of `old` can give, starting from the last occurrence.
pub(in crate::compare) fn replaced(
    text: &str,
    old: &str,
    new: &str,
) -> impl Iterator<Item = String> + use<> {
    let with_new = |(at, _)| format!("{}{new}{}", &text[..at], &text[at + old.len()..]);
    text.rmatch_indices(old).map(with_new).collect::<Vec<_>>().into_iter()
}

/// The folder and the name of a file.
fn place(path: &Path) -> (PathBuf, &str) {
    let folder = std::path::absolute(path).ok().and_then(|path| Some(path.parent()?.to_owned()));
    (folder.unwrap_or_default(), path.file_name().and_then(|name| name.to_str()).unwrap_or(""))
}

/// A process's name without the folders, which the command line can spell in many ways.
fn short_name(process: &Process) -> (Option<u64>, &str) {
    match process.rank {
        Some(_) => (process.rank, process.suffix.as_deref().unwrap_or_default()),
        None => (None, process.name.rsplit(['/', '\\']).next().unwrap_or_default()),
    }
}

/// A value that is equal for two records of the same process. Where a file does not say when its
/// run began, the name has to tell apart processes whose figures agree, as they do on an injected
/// clock.
fn identity(process: &Process) -> ((Option<u64>, &str), Option<u64>, [u64; 3]) {
    let Process { rank, began_us, wall_ns, steps, step_total_ns, .. } = *process;
    let suffix = process.suffix.as_deref().unwrap_or_default();
    let name = if began_us.is_some() { (rank, suffix) } else { short_name(process) };
    (name, began_us, [wall_ns, steps, step_total_ns])
}
