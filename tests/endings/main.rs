//! No profile is lost, however a process ends and whoever shares its destination.
#![cfg(all(feature = "on-demand", target_os = "linux", target_env = "gnu"))]

mod files;
mod signals;

use std::ffi::c_int;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use phasetime::Profile;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_endings");
/// A program that takes this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(60);

/// Where programs run, with `out.json` as their destination unless a test says otherwise.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir(self.path());
        command.env("PHASETIME", "on").env("PHASETIME_OUT", "out.json");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let as_from_a_terminal = || {
            // SAFETY: the calls are async-signal-safe, and the last only reads its argument.
            unsafe {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            }
            Ok(())
        };
        // SAFETY: as above.
        unsafe { command.pre_exec(as_from_a_terminal) };
        command
    }

    fn program(&self, arguments: &str) -> Command {
        let mut command = self.command(PROGRAM);
        command.args(arguments.split(' '));
        command
    }

    fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap_or_else(|_| panic!("no {name}"))
    }

    fn profile(&self, name: &str) -> Profile {
        Profile::from_json(&self.read(name)).unwrap()
    }
}

#[derive(Debug, PartialEq)]
enum End {
    Code(c_int),
    Signal(c_int),
}

struct Running(Child);

fn start(command: &mut Command) -> Running {
    Running(command.spawn().unwrap())
}

fn run(command: &mut Command) -> (End, String) {
    start(command).finish()
}

fn send(pid: u32, signal: c_int) {
    // SAFETY: it has no preconditions. The process is one that the test started and has not reaped.
    assert_eq!(unsafe { libc::kill(pid as libc::pid_t, signal) }, 0);
}

impl Running {
    fn ready(mut self) -> Self {
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n");
        self
    }

    fn send(self, signal: c_int) -> Self {
        send(self.0.id(), signal);
        self
    }

    /// Closes its input, and returns how it ended and what it and its children wrote to stderr.
    fn finish(mut self) -> (End, String) {
        let (pid, (sender, ended)) = (self.0.id(), mpsc::channel());
        std::thread::spawn(move || {
            let mut text = String::new();
            drop(self.0.stdin.take());
            self.0.stderr.iter_mut().for_each(|pipe| _ = pipe.read_to_string(&mut text).unwrap());
            sender.send((self.0.wait().unwrap(), text))
        });
        let (status, text) = ended.recv_timeout(PATIENCE).unwrap_or_else(|_| {
            send(pid, libc::SIGKILL);
            panic!("the program hangs")
        });
        (status.code().map_or_else(|| End::Signal(status.signal().unwrap()), End::Code), text)
    }
}
