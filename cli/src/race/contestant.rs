//! One side of a race: its command, and the profiles that it has written.

use std::{
    env,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use phasetime_report::Profile;

use super::process::{self, Limit};
use crate::{input, output, runs};

/// How much of the end of a command's output is shown when something is wrong.
const SHOWN_BYTES: u64 = 2000;

/// A run is said to begin this much earlier, because some file systems date a file by a coarse
/// clock.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

/// A run that the time limit cuts off counts as hung if it took this many times as long as any
/// before it, and also longer than `LEAST_HANG`, which a busy machine could explain.
const HANG_FACTOR: u32 = 3;
const LEAST_HANG: Duration = Duration::from_secs(2);

pub struct Contestant<'a> {
    name: &'a str,
    command: &'a str,
    folder: PathBuf,
    /// What the latest run printed.
    log: PathBuf,
    /// The longest time that its command has taken.
    longest: Duration,
    pub runs: Vec<Profile>,
}

impl<'a> Contestant<'a> {
    pub fn new(name: &'a str, command: &'a str, parent: &Path) -> Result<Self> {
        let (folder, log) = (parent.join(name), parent.join(format!("{name}.log")));
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let is_empty =
            fs::read_dir(&folder).with_context(|| input::name(&folder))?.next().is_none();
        ensure!(
            is_empty,
            "{}: the folder is not empty; remove it, or --keep another",
            folder.display()
        );
        Ok(Self { name, command, folder, log, longest: Duration::ZERO, runs: Vec::new() })
    }

    /// Runs the command once. Returns false if the limit came first.
    pub fn run(&mut self, round: usize, limit: &Limit) -> Result<bool> {
        let log = File::create(&self.log).with_context(|| input::name(&self.log))?;
        let mut command = process::shell(self.command);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        command.env("PHASETIME_OUT", self.folder.join(format!("{}json", prefix(round))));
        // All the processes of the command are one run, so that none replaces another's file.
        let began = SystemTime::UNIX_EPOCH.elapsed()?.saturating_sub(CLOCK_SLACK);
        command.env("PHASETIME_RUN_BEGAN", began.as_micros().to_string());
        if env::var_os("PHASETIME").is_none_or(|filter| filter.is_empty()) {
            command.env("PHASETIME", "on");
        }
        let start = Instant::now();
        let Some(status) = process::run(command, limit).with_context(|| self.title())? else {
            let time = start.elapsed();
            if !limit.is_interrupted() && time > LEAST_HANG.max(self.longest * HANG_FACTOR) {
                self.show_log();
                bail!(
                    "{} had not ended after {:.1} s in round {round}, when {}",
                    self.title(),
                    time.as_secs_f64(),
                    limit.cause()
                );
            }
            return Ok(false);
        };
        self.longest = self.longest.max(start.elapsed());
        if !status.success() {
            self.show_log();
            bail!("{} failed in round {round} ({status})", self.title());
        }

        let read = |file: &PathBuf| Ok((input::name(file), input::profile(file)?));
        let files = self.files(round)?.iter().map(read).collect::<Result<Vec<_>>>()?;
        if files.iter().all(|(_, profile)| profile.is_empty()) {
            self.show_log();
            bail!(
                "{} recorded nothing in round {round}; build it with `--features \
                 phasetime/timing`, and leave PHASETIME_OUT to the race",
                self.title()
            );
        }
        self.runs.push(runs::add_up(files)?);
        Ok(true)
    }

    /// Forgets a round, so that the folder holds just the runs that were compared.
    pub fn discard(&mut self, round: usize) -> Result<()> {
        self.runs.truncate(round - 1);
        let remove = |file: &PathBuf| fs::remove_file(file).with_context(|| input::name(file));
        self.files(round)?.iter().try_for_each(remove)
    }

    /// The profiles of a round: that of its first process, and those with a suffix.
    fn files(&self, round: usize) -> Result<Vec<PathBuf>> {
        let mut files =
            input::profiles_in(&self.folder).with_context(|| input::name(&self.folder))?;
        let prefix = prefix(round);
        let has_prefix = |name: &str| name.starts_with(&prefix);
        files
            .retain(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(has_prefix));
        files.sort();
        Ok(files)
    }

    fn title(&self) -> String {
        format!("the {} command, `{}`,", self.name, self.command)
    }

    /// The log only adds to a message that follows, so a failure to read it is not reported.
    fn show_log(&self) {
        let mut tail = Vec::new();
        let _ = File::open(&self.log).and_then(|mut log| {
            log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(SHOWN_BYTES)))?;
            log.take(SHOWN_BYTES).read_to_end(&mut tail)
        });
        for line in String::from_utf8_lossy(&tail).lines() {
            output::note(format_args!("{} | {line}", self.name));
        }
    }
}

fn prefix(round: usize) -> String {
    format!("{round:03}.")
}
