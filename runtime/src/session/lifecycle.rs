//! What the session does when the process exits or forks.

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::output::{self, Progress};
use super::reporter::{self, Reporter};
use super::{Session, lock, reading};
use crate::collector::Reader;
use crate::os::{self, background, signals};
use crate::store::{open_step, stack};

pub(super) fn install_handlers() {
    os::at_exit(report);
    os::around_forks(before_fork, in_parent, in_child);
}

/// Handlers run newest first, so the hooks run before the report, and before the teardown of any
/// driver that has been loaded by now.
#[inline]
pub fn schedule_exit_hooks() {
    os::at_exit(run_exit_hooks);
}

/// Whether `exit` was called from inside the profiler's own code or a signal handler. This thread
/// may then hold a lock that a report needs, such as the allocator's.
fn is_interrupting() -> bool {
    stack::is_busy() || signals::is_in_handler()
}

extern "C" fn report() {
    if lock::is_any_held_here() || IS_UNUSABLE.load(Relaxed) {
        return;
    }
    if background::is_running() && is_interrupting() {
        return reporter::finish_for_caller();
    }
    if !stack::is_busy() {
        let reporter = super::with(|session| session.reporter.take());
        let _ = catch_unwind(output::report_last);
        reporter.into_iter().for_each(Reporter::stop);
        super::with(|session| session.files.free_names());
    }
}

#[inline]
extern "C" fn run_exit_hooks() {
    if lock::is_any_held_here() || IS_UNUSABLE.load(Relaxed) || is_interrupting() {
        return;
    }
    for hook in super::with(|session| mem::take(&mut session.exit_hooks)) {
        let _ = catch_unwind(AssertUnwindSafe(hook));
    }
}

type Locks = (lock::Held<Progress>, reading::Locked, super::Locked);

thread_local! {
    /// The locks are held across a fork, so that the child finds them free and the session whole.
    static HELD: Cell<Option<ManuallyDrop<Locks>>> = const { Cell::new(None) };
}

/// Whether this is a forked child that has yet to choose its files and start its reporter. The fork
/// handler cannot, because it may not allocate.
static JUST_FORKED: AtomicBool = AtomicBool::new(false);
/// Whether the fork that made this process could not take the locks. The session may then be half
/// way through a change, and must not be used.
static IS_UNUSABLE: AtomicBool = AtomicBool::new(false);

extern "C" fn before_fork() {
    if !lock::is_any_held_here() && !IS_UNUSABLE.load(Relaxed) {
        HELD.set(Some(ManuallyDrop::new((
            output::lock(),
            reading::lock_for_fork(),
            super::lock(),
        ))));
    }
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    open_step::note_fork();
    let Some((_progress, (_, mut reader), mut session)) = HELD.take().map(ManuallyDrop::into_inner)
    else {
        return IS_UNUSABLE.store(true, Relaxed);
    };
    reader.value.iter_mut().for_each(Reader::restart_in_child);
    stack::unrecorded(|| session.value.iter_mut().for_each(|session| session.restart_in_child()));
}

/// Gives a forked child its own reporter, once it records.
pub fn wake_if_forked() {
    if JUST_FORKED.load(Relaxed) {
        super::with(|_| ());
    }
}

pub(super) fn take_just_forked() -> bool {
    JUST_FORKED.load(Relaxed) && JUST_FORKED.swap(false, Relaxed)
}

impl Session {
    /// Drops all that the parent recorded. The allocator may still be locked by a thread that no
    /// longer exists, so this neither allocates nor frees.
    fn restart_in_child(&mut self) {
        JUST_FORKED.store(true, Relaxed);
        mem::forget(mem::take(&mut self.exit_hooks));
        self.reporter.iter_mut().for_each(Reporter::restart_in_child);
        self.files.restart_in_child();
        self.collector.restart_in_child();
    }
}
