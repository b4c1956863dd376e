//! Device time for every CUDA kernel, copy and memset of the process, with no launch wrapped.
//!
//! ```
//! if let Err(error) = phasetime_gpu::cupti::start() {
//!     eprintln!("The report will have no GPU time: {error}");
//! }
//! ```
//!
//! CUPTI is the library through which NVIDIA's driver tells a profiler what ran. It is loaded at run
//! time, so a build needs no CUDA toolkit.

// CUPTI calls back twice. When the program calls the driver, `calls` notes the open section under the
// call's number. When the work has run, `records` reads its name, its times and that number. Both
// leave what they learn in `inbox`, and the thread in `worker` joins the two.
mod callbacks;
mod calls;
mod error;
mod inbox;
mod library;
mod locate;
mod names;
mod origins;
mod process;
mod records;
mod streams;
mod worker;

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};

use phasetime::__private::{DeviceCue, listen_for_cues};
use phasetime::COMPILED_IN;

pub use error::Error;

use crate::{lock, wrapping};
use library::{Library, Subscription};
use worker::{Request, Worker};

static WORKER: OnceLock<Worker> = OnceLock::new();
/// Whether `start` was called while nothing was being recorded.
static IS_DEFERRED: AtomicBool = AtomicBool::new(false);

/// From now on, puts every CUDA kernel, copy and memset in the report, under the section and step
/// that launched it. The host's time in the driver is recorded as [`Gpu::Submit`](crate::Gpu::Submit)
/// and [`Gpu::Wait`](crate::Gpu::Wait).
///
/// Call it once, early in `main`; a second call changes nothing. With profiling off it does nothing.
/// If recording is compiled in but idle, CUPTI is not loaded until recording starts, and a failure
/// is then a line on stderr.
///
/// # Errors
///
/// If CUPTI is missing, has an unknown version, finds no GPU, or is held by another profiler. The
/// program can run on, and its report then has no device time from here.
#[inline]
pub fn start() -> Result<(), Error> {
    if !COMPILED_IN {
        return Ok(());
    }
    listen_for_cues(follow);
    IS_DEFERRED.store(true, SeqCst);
    attach_if_recording()
}

fn attach_if_recording() -> Result<(), Error> {
    static TURN: Mutex<()> = Mutex::new(());
    if process::is_forked() {
        return Err(Error::Forked);
    }
    let _turn = lock(&TURN);
    if WORKER.get().is_some() || !phasetime::is_enabled() {
        return Ok(());
    }
    IS_DEFERRED.store(false, SeqCst);
    let worker = Worker::spawn(subscribe()?)?;
    WORKER.get_or_init(|| worker);
    wrapping::note_that_cupti_runs();
    process::watch_for_forks();
    finish_at_exit();
    Ok(())
}

/// Tries each copy of CUPTI in turn, since one that is newer than the driver does not work.
fn subscribe() -> Result<Subscription, Error> {
    let (mut refusal, mut tried) = (None, Vec::new());
    for path in locate::candidates() {
        match Library::load(&path).and_then(Subscription::new) {
            Ok(subscription) => return Ok(subscription),
            Err(Error::InUse) => return Err(Error::InUse),
            Err(Error::NotFound { tried: causes }) => tried.extend(causes),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    Err(refusal.unwrap_or(Error::NotFound { tried }))
}

/// Exit handlers run newest first, and this one must run before the driver's. So it is registered
/// again at the first launch, by when the driver has been loaded.
fn finish_at_exit() {
    phasetime::at_exit(|| ask(Request::Exit));
}

fn follow(cue: DeviceCue) {
    match cue {
        DeviceCue::Read => ask(Request::Collect),
        DeviceCue::End => ask(Request::Finish),
        DeviceCue::Switch if WORKER.get().is_none() && IS_DEFERRED.load(SeqCst) => {
            if let Err(error) = attach_if_recording() {
                let _ = writeln!(std::io::stderr(), "phasetime: no CUDA kernel is timed: {error}");
            }
        }
        DeviceCue::Switch => {}
    }
}

fn ask(request: Request) {
    if let Some(worker) = WORKER.get().filter(|_| !process::is_forked()) {
        worker.ask(request);
    }
}
