//! What a race says on standard error while it runs.

use std::{
    io::{self, IsTerminal},
    path::Path,
    time::{Duration, Instant},
};

use phasetime_report::{
    compare::{Decision, Diff},
    units::counted,
};

use crate::output;

/// When stderr is not a terminal, it gets at most one line in this time.
const LOG_PERIOD: Duration = Duration::from_secs(5);

pub struct Progress {
    start: Instant,
    last_line: Option<Instant>,
}

impl Progress {
    pub fn start(folder: &Path) -> Self {
        output::note(format_args!("the profiles are kept in {}", folder.display()));
        Self { start: Instant::now(), last_line: None }
    }

    pub fn show(&mut self, diff: &Diff) {
        let is_terminal = io::stderr().is_terminal();
        if !is_terminal && self.last_line.is_some_and(|at| at.elapsed() < LOG_PERIOD) {
            return;
        }
        let state = match diff.decision() {
            Decision::Slower => "slower, to be confirmed".to_owned(),
            Decision::NotSlower => "not slower, to be confirmed".to_owned(),
            Decision::Undecided { more_runs } => {
                format!("undecided, needs about {}", counted(more_runs as u64, "more round"))
            }
        };
        // On a terminal each line takes the place of the one before. The cursor rests on the next
        // line, so that an error message can follow at any time.
        if is_terminal && self.last_line.is_some() {
            output::aside("\x1b[A\x1b[K");
        }
        let seconds = self.start.elapsed().as_secs_f64();
        output::note(format_args!("round {}, {seconds:.1} s: {state}", diff.runs.0));
        self.last_line = Some(Instant::now());
    }

    pub fn stop(self, cause: &str) {
        let seconds = self.start.elapsed().as_secs_f64();
        output::note(format_args!("the race stopped after {seconds:.1} s, because {cause}"));
    }
}
