//! What the process does when a step ends: count it, call back, report.

use std::cell::Cell;

use phasetime_report::model::Step;

use super::{Session, StepCallback, lock, output, reading};
use crate::collector::batch::SharedBatch;
use crate::collector::steps::{self, EndedStep, StepTimes, Turn};
use crate::input::config::Every;
use crate::os;
use crate::settings::Settings;
use crate::store::stack;

/// The part of a step's end that runs the user's code or writes, and so must not hold the lock.
#[must_use]
pub struct FollowUp {
    step: Option<Step>,
    callback: Option<StepCallback>,
    prints_line: bool,
    reports: bool,
}

thread_local! {
    /// The batch that this thread was last lent. It may have been recalled since, and then refuses
    /// steps.
    static BATCH: Cell<Option<SharedBatch>> = const { Cell::new(None) };
}

/// Adds the step to this thread's batch, without the session's lock. If it returns `false`, the
/// step must go to `end_step`.
#[inline(always)]
pub fn try_batch_step(times: &StepTimes) -> bool {
    let Some(batch) = BATCH.get() else { return false };
    lock::counting(|| batch.try_hold().is_some_and(|mut batch| batch.try_add(times)))
}

/// How many steps have ended. The first call stops all batching, so that later ones need no lock.
#[inline]
pub fn steps_ended() -> u64 {
    #[cold]
    fn keep_count_exact() {
        if !stack::is_busy() {
            super::with(|session| session.collector.keep_count_exact());
        }
    }
    if !steps::is_count_exact() {
        keep_count_exact();
    }
    steps::steps_counted()
}

/// Counts the step, and returns whatever remains to be done outside the lock. For most steps that
/// is nothing.
pub fn end_step(ended: &EndedStep) -> Option<Box<FollowUp>> {
    let (mut turn, mut is_followed) = (None, false);
    super::with_shared(&mut |Session { collector, settings, step_callback, .. }| {
        turn = collector.try_add_step(ended, None);
        let is_shown = step_callback.is_some() || settings.prints_step_lines();
        is_followed = is_shown || turn.is_none_or(|turn| is_report_due(settings, turn));
        let may_batch = !is_followed && !matches!(settings.every(), Some(Every::Steps(_)));
        BATCH.set(
            may_batch.then(|| collector.lend_batch(&ended.times, ended.ns_per_tick)).flatten(),
        );
    });
    is_followed.then(|| follow_up(ended, turn))
}

fn is_report_due(settings: &Settings, turn: Turn) -> bool {
    matches!(settings.every(), Some(Every::Steps(n)) if turn.number % n == 0)
}

#[inline(never)]
fn follow_up(ended: &EndedStep, turn: Option<Turn>) -> Box<FollowUp> {
    let turn = turn.unwrap_or_else(|| add_described(ended));
    let (callback, prints_line, reports) =
        super::with(|Session { settings, step_callback, .. }| {
            (step_callback.clone(), settings.prints_step_lines(), is_report_due(settings, turn))
        });
    let step = (callback.is_some() || prints_line).then(|| turn.of(ended.describe_in_full()));
    Box::new(FollowUp { step, callback, prints_line, reports })
}

/// Describes the step without the lock, so that other threads' steps do not wait for that.
#[cold]
fn add_described(ended: &EndedStep) -> Turn {
    let step = ended.describe_briefly();
    let mut turn = super::with(|session| session.collector.try_add_step(ended, Some(&step)));
    if turn.is_none() {
        reading::with(&mut |reader| {
            reader.end_warmup(&mut |collector| {
                let turn = turn.insert(collector.add_step(ended, Some(&step)));
                turn.is_warmup && collector.steps_to_skip == 0
            });
        });
    }
    turn.expect("the step has been added")
}

impl FollowUp {
    #[inline(never)]
    pub fn run(self: Box<Self>) {
        if let Some(step) = &self.step {
            if self.prints_line {
                stack::unrecorded(|| os::write_stderr(&format!("{step}\n")));
            }
            // A callback that panicked while the thread unwinds would abort the program.
            if let Some(callback) = self.callback.as_ref().filter(|_| !std::thread::panicking()) {
                callback(step);
            }
        }
        if self.reports {
            output::report_progress();
        }
        stack::unrecorded(|| drop(self));
    }
}
