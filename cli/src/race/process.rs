//! Running a command line, and ending it with all that it started.

use std::{
    io::{self, IsTerminal},
    process::{Child, Command, ExitStatus},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output;

const POLL: Duration = Duration::from_millis(5);

/// After this long, a wait for what a command left running gets a note.
const QUIET_WAIT: Duration = Duration::from_secs(3);

#[cfg(unix)]
const HANGUP: Option<i32> = Some(signal_hook::consts::SIGHUP);
#[cfg(windows)]
const HANGUP: Option<i32> = None;

/// When a race must stop: at its time limit, or when it is interrupted.
pub struct Limit {
    start: Instant,
    time: Duration,
    is_interrupted: Arc<AtomicBool>,
}

impl Limit {
    pub fn new(time: Duration) -> Result<Self> {
        let is_interrupted = Arc::new(AtomicBool::new(false));
        // SIGHUP is handled only on a terminal. `nohup` takes the terminal away and ignores that
        // signal, which a handler would undo.
        for signal in
            [SIGINT, SIGTERM].into_iter().chain(HANGUP.filter(|_| io::stderr().is_terminal()))
        {
            signal_hook::flag::register(signal, Arc::clone(&is_interrupted))
                .context("cannot handle signals")?;
        }
        Ok(Self { start: Instant::now(), time, is_interrupted })
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Relaxed)
    }

    fn is_reached(&self) -> bool {
        self.is_interrupted() || self.start.elapsed() >= self.time
    }

    pub fn cause(&self) -> &'static str {
        if self.is_interrupted() { "it was interrupted" } else { "the limit of --time passed" }
    }
}

/// Waits for the command and for what it started, whose profiles are part of its run. `None` if the
/// limit came first.
pub fn run(mut command: Command, limit: &Limit) -> io::Result<Option<ExitStatus>> {
    if limit.is_reached() {
        return Ok(None);
    }
    let mut child = command.spawn()?;
    let (mut ended, mut has_noted) = (None, false);
    while !limit.is_reached() {
        if let Some(status) = child.try_wait()? {
            if !status.success() {
                kill_with_children(&child);
                return Ok(Some(status));
            } else if !has_children(&child) {
                return Ok(Some(status));
            }
            if !has_noted && ended.get_or_insert_with(Instant::now).elapsed() > QUIET_WAIT {
                has_noted = true;
                output::note("a command has ended; waiting for the processes that it left running");
            }
        }
        thread::sleep(POLL);
    }
    kill_with_children(&child);
    // It may have ended meanwhile.
    let _ = child.kill();
    child.wait().map(|_| None)
}

/// The command leads a process group of its own, so that its children can be found.
#[cfg(unix)]
pub fn shell(line: &str) -> Command {
    use std::os::unix::process::CommandExt;

    // This process adopts the command's orphans. In a container nobody else may reap them, and they
    // would never leave the group.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    let mut command = Command::new("sh");
    command.args(["-c", line]).process_group(0);
    command
}

/// Whether the group of a command that has ended still has a process.
#[cfg(unix)]
fn has_children(child: &Child) -> bool {
    use rustix::process::{Pid, WaitOptions, test_kill_process_group, waitpgid};

    let group = Pid::from_child(child);
    while let Ok(Some(_)) = waitpgid(group, WaitOptions::NOHANG) {}
    test_kill_process_group(group).is_ok()
}

#[cfg(unix)]
fn kill_with_children(child: &Child) {
    use rustix::process::{Pid, Signal, kill_process_group};

    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

#[cfg(windows)]
pub fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;

    // With `/S`, `cmd` takes off the outer quotes and leaves those of the line alone.
    let mut command = Command::new("cmd");
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}

/// Windows has no such group, so a command must wait for its own processes.
#[cfg(windows)]
fn has_children(_: &Child) -> bool {
    false
}

#[cfg(windows)]
fn kill_with_children(child: &Child) {
    let _ = Command::new("taskkill").args(["/F", "/T", "/PID", &child.id().to_string()]).output();
}
