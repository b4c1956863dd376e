//! What the process does when a step ends: count it, end warm-up, call back, report.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use phasetime_report::model::Step;

use super::State;
use crate::config::Every;
use crate::output;
use crate::recorder::stack;

/// Written under the state's lock, read without it.
static STEPS_ENDED: AtomicU64 = AtomicU64::new(0);

pub fn steps_ended() -> u64 {
    STEPS_ENDED.load(Relaxed)
}

type Callback = dyn Fn(&Step) + Send + Sync;

#[derive(Default)]
pub struct Stepping {
    /// How many more steps are warm-up.
    pub to_skip: u64,
    pub callback: Option<Arc<Callback>>,
}

impl Stepping {
    pub fn is_warming_up(&self) -> bool {
        self.to_skip > 0
    }
}

/// The part of a step's end that runs the user's code or writes, and so must not hold the lock.
pub struct FollowUp {
    step: Option<Step>,
    callback: Option<Arc<Callback>>,
    prints_line: bool,
    reports: bool,
}

impl State {
    /// Counts a step whose times are in `step`. `describe` adds the rest, if anyone needs it.
    pub fn end_step(&mut self, mut step: Step, describe: impl Fn(&mut Step)) -> FollowUp {
        step.number = steps_ended() + 1;
        step.is_warmup = self.stepping.is_warming_up();
        STEPS_ENDED.store(step.number, Relaxed);
        let described = || {
            let mut step = step.clone();
            describe(&mut step);
            step
        };
        for ledger in self.ledgers() {
            ledger.steps.add(step.duration_ns, step.covered_ns, described);
        }
        if step.is_warmup {
            self.stepping.to_skip -= 1;
            if !self.stepping.is_warming_up() {
                self.end_warmup();
            }
        }
        let callback = self.stepping.callback.clone();
        let prints_line = self.settings.prints_step_lines();
        FollowUp {
            step: (callback.is_some() || prints_line).then(described),
            callback,
            prints_line,
            reports: matches!(self.settings.every(), Some(Every::Steps(n)) if step.number % n == 0),
        }
    }
}

impl FollowUp {
    pub fn run(self) {
        if let Some(step) = self.step {
            if self.prints_line {
                stack::unrecorded(|| crate::process::write_stderr(&format!("{step}\n")));
            }
            // A callback that panicked while the thread unwinds would abort the program.
            if let Some(callback) = self.callback.filter(|_| !std::thread::panicking()) {
                callback(&step);
            }
            stack::unrecorded(|| drop(step));
        }
        if self.reports {
            output::report_progress();
        }
    }
}
