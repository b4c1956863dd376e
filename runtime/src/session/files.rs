//! Which file each destination is written to, so that no recorder replaces another's of the same run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use phasetime_report::{Format, prepare_file};

use crate::os::reservation::{Reserved, reserve};
use crate::os::{run, warn};
use crate::settings::{destination::FileTemplate, rank::Rank};

/// A file to write.
#[derive(Clone)]
pub struct Target {
    pub path: PathBuf,
    /// The file's name as the user would write it, for messages.
    pub name: String,
    pub format: Format,
    /// The suffix or process id that tells it from the files of the run's other processes, unless
    /// the rank does.
    pub process: Option<String>,
    /// Whether the user has been told that it cannot be written.
    pub has_failed: bool,
}

struct Claim {
    template: FileTemplate,
    target: Target,
    reserved: Reserved,
    /// The name that another recorder had, if there was one.
    taken: Option<String>,
    is_written: bool,
}

#[derive(Default)]
pub struct Files {
    /// The claims of earlier settings are kept, so that a program which returns to a file does not
    /// take it for another recorder's.
    claims: Vec<Claim>,
    is_forked: bool,
    began: Option<Duration>,
}

impl Files {
    /// When this process's run began, since 1970.
    pub fn began(&mut self) -> Duration {
        *self.began.get_or_insert_with(run::began)
    }

    /// Chooses a file for each new template, and says at once if it cannot be written.
    pub fn follow(&mut self, templates: &[FileTemplate], rank: Option<Rank>) {
        for claim in self.claims.iter_mut().filter(|claim| !templates.contains(&claim.template)) {
            claim.reserved = Reserved::Unknown;
        }
        for template in templates {
            if self.claims.iter().all(|claim| claim.template != *template) {
                let claim = Claim::new(template, rank, self.is_forked, self.began());
                self.claims.push(claim);
            }
        }
    }

    /// The file for a template that is about to be written.
    pub fn target(&mut self, template: &FileTemplate, rank: Option<Rank>) -> Option<Target> {
        let began = self.began();
        let claim = self.claims.iter_mut().find(|claim| claim.template == *template)?;
        if !claim.is_written {
            // Without a lock, or with ranks on other hosts, another recorder may have written the
            // file since it was chosen.
            let is_exposed = rank.is_some() || matches!(claim.reserved, Reserved::Unknown);
            if is_exposed && !claim.target.has_failed && is_of_this_run(&claim.target.path, began) {
                *claim = Claim::new(template, rank, self.is_forked, began);
            }
            if let Some(taken) = &claim.taken {
                let name = &claim.target.name;
                warn(
                    "PHASETIME_OUT",
                    &format_args!("{taken:?} is another recorder's; writing {name:?}"),
                );
            }
            claim.is_written = true;
        }
        Some(claim.target.clone())
    }

    pub fn note_failure(&mut self, template: &FileTemplate) {
        let of_template = self.claims.iter_mut().filter(|claim| claim.template == *template);
        of_template.for_each(|claim| claim.target.has_failed = true);
    }

    pub fn free_names(&mut self) {
        self.claims.iter_mut().for_each(|claim| claim.reserved = Reserved::Unknown);
    }

    /// Leaves the parent's names to the parent, without allocating or freeing.
    pub fn restart_in_child(&mut self) {
        self.free_names();
        std::mem::forget(std::mem::take(&mut self.claims));
        self.is_forked = true;
    }
}

impl Claim {
    /// Takes the first of `NAME`, `NAME.PID`, `NAME.PID-2` and so on that no other recorder has.
    fn new(template: &FileTemplate, rank: Option<Rank>, is_forked: bool, began: Duration) -> Self {
        let (pid, plain) = (format!("{}", std::process::id()), template.name(rank, None));
        let is_stream = matches!(prepare_file(&template.folder.join(&plain)), Ok(None));
        let first = u32::from(is_forked && !template.has_pid);
        let mut attempt = first;
        loop {
            let suffix = match attempt {
                _ if is_stream => None,
                0 => rank.filter(|_| !template.has_pid).and_then(|rank| rank_suffix(rank, &plain)),
                1 => Some(pid.clone()),
                _ => Some(format!("{pid}-{attempt}")),
            };
            let name = template.name(rank, suffix.as_deref());
            let path = template.folder.join(&name);
            let prepared = prepare_file(&path).map_err(|cause| cannot_write(&name, &cause));
            let reserved = match &prepared {
                Ok(Some(file)) => match reserve(file) {
                    _ if is_of_this_run(file, began) => Reserved::ByAnother,
                    reserved => reserved,
                },
                _ => Reserved::Unknown,
            };
            if !matches!(reserved, Reserved::ByAnother) {
                // The change of name gets no message in a forked child, where it is expected. Among
                // ranks, only rank 1 mentions it.
                let is_quiet =
                    attempt == first && (first == 1 || rank.is_some_and(|rank| rank.number > 1));
                let taken = (suffix.is_some() && !is_quiet).then_some(plain);
                let process = suffix.filter(|_| attempt > 0).or(template.has_pid.then_some(pid));
                let (format, has_failed) = (template.format, prepared.is_err());
                let target = Target { path, name, format, process, has_failed };
                return Self {
                    template: template.clone(),
                    target,
                    reserved,
                    taken,
                    is_written: false,
                };
            }
            attempt += 1;
        }
    }
}

/// The suffix that keeps a rank's file apart. Ranks on several hosts share no lock and end at the
/// same time, so all but rank 0 always take one, unless the name holds their number already.
fn rank_suffix(Rank { number, of }: Rank, name: &str) -> Option<String> {
    let mut numbers = name.as_bytes().split(|byte| !byte.is_ascii_digit());
    let is_own = numbers
        .any(|digits| std::str::from_utf8(digits).is_ok_and(|text| text.parse() == Ok(number)));
    (number > 0 && of.is_some() && !is_own).then(|| format!("rank{number}"))
}

pub fn cannot_write(name: &str, cause: &std::io::Error) {
    warn("PHASETIME_OUT", &format_args!("cannot write {name:?}: {cause}"));
}

/// Whether the file was written since the run began. An empty file is only a placeholder, and a
/// date in the future proves nothing, so neither counts.
fn is_of_this_run(file: &Path, began: Duration) -> bool {
    let Ok(facts) = file.metadata() else { return false };
    let written = facts.modified().map(run::since_1970).unwrap_or_default();
    let soon = run::since_1970(std::time::SystemTime::now()) + Duration::from_secs(1);
    facts.is_file() && facts.len() > 0 && (began..soon).contains(&written)
}
