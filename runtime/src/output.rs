//! Reports that nobody asked for by a call: at exit, every N steps and on a timer.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use phasetime_report::render::Scrapes;
use phasetime_report::{Format, Profile, TextOptions, View, replace_file};

use crate::collector::{self, Read};
use crate::process;
use crate::recorder::{stack, window};
use crate::settings::destination::{Destination, file_name};

/// What has been reported so far. Holding it keeps an older report from replacing a newer one.
pub struct Progress {
    has_exited: bool,
    has_failed: bool,
    scrapes: Scrapes,
    /// The count of resets that `scrapes` started at.
    resets: u64,
}

impl Progress {
    /// Call it before reading a profile, so that older figures never hold up those after a reset.
    fn follow_resets(&mut self) {
        let resets = window::resets();
        if std::mem::replace(&mut self.resets, resets) != resets {
            self.scrapes = Scrapes::new();
        }
    }
}

pub fn lock() -> MutexGuard<'static, Progress> {
    static PROGRESS: Mutex<Progress> = Mutex::new(Progress {
        has_exited: false,
        has_failed: false,
        scrapes: Scrapes::new(),
        resets: 0,
    });
    PROGRESS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn warn(source: &str, cause: String) {
    process::write_stderr(&format!("phasetime: {source}: {cause}\n"));
}

pub fn prometheus() -> String {
    stack::unrecorded(|| {
        let mut progress = lock();
        progress.follow_resets();
        progress.scrapes.render(&collector::read(Read::SinceReset))
    })
}

pub fn report_progress() {
    report(false);
}

pub fn report_at_exit() {
    stack::unrecorded(|| collector::with(|state| std::mem::take(&mut state.timer)).stop());
    report(true);
}

fn report(is_exit: bool) {
    stack::unrecorded(|| {
        let mut progress = lock();
        if progress.has_exited {
            return;
        }
        progress.has_exited = is_exit;
        progress.follow_resets();
        let (destinations, view, rank, is_forked, lacks_hook) = collector::with(|state| {
            let settings = &state.settings;
            let destinations =
                if state.switches.has_recorded { settings.destinations() } else { Vec::new() };
            (
                destinations,
                settings.view(),
                settings.rank,
                state.is_forked,
                settings.lacks_sync_hook(),
            )
        });
        let Some(profile) = (!destinations.is_empty()).then(reportable).flatten() else { return };
        if is_exit && lacks_hook {
            warn("PHASETIME_SYNC", "the program gave no hook to `set_device_sync`".to_owned());
        }
        let mut prints = destinations.contains(&Destination::Stderr);
        for destination in destinations {
            let Destination::File { template, folder, format } = destination else { continue };
            let name = file_name(&template, format, rank, is_forked);
            let contents = match format {
                Format::Text => {
                    Ok(profile.to_text(&TextOptions { view, ..TextOptions::default() }))
                }
                Format::Prometheus => Ok(progress.scrapes.render(&profile)),
                _ => profile.render(format),
            };
            let written =
                contents.and_then(|text| replace_file(&folder.join(&name), text.as_bytes()));
            // A periodic report says it once, and the exit report again.
            if let (Err(cause), true) = (written, is_exit || !progress.has_failed) {
                warn("PHASETIME_OUT", format!("cannot write {name:?}: {cause}"));
                (progress.has_failed, prints) = (true, true);
            }
        }
        if prints {
            process::write_stderr(&profile.to_text(&terminal_options(view)));
        }
    });
}

/// Everything since the last reset, or the warm-up if nothing has followed it.
fn reportable() -> Option<Profile> {
    let mut profile = collector::read(Read::SinceReset);
    let has_only_open_calls = profile.steps.count == 0
        && profile.counts.is_empty()
        && profile.records.iter().all(|record| record.figures.calls == 0);
    // The section around the loop of steps is no reason to print an otherwise empty profile.
    if let Some(warmup) = profile.warmup.take_if(|_| has_only_open_calls) {
        profile = Profile { trace: profile.trace, ..*warmup };
    }
    (!profile.is_empty()).then_some(profile)
}

fn terminal_options(view: View) -> TextOptions {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let is_terminal = std::io::stderr().is_terminal();
    let columns = variable("COLUMNS").trim().parse().ok().or_else(process::terminal_columns);
    // A Windows console shows colour codes as text unless it is told otherwise, or is a newer one.
    let has_color =
        variable("TERM") != "dumb" && (!cfg!(windows) || !variable("WT_SESSION").is_empty());
    TextOptions {
        view,
        width: columns.filter(|&columns| columns > 0).unwrap_or(TextOptions::default().width),
        color: is_terminal && has_color && variable("NO_COLOR").is_empty(),
    }
}

/// The thread that reports by time. There is none unless a period is set.
#[derive(Default)]
pub struct Timer {
    period: Option<Duration>,
    running: Option<(JoinHandle<()>, Arc<AtomicBool>)>,
}

impl Timer {
    pub fn follow(&mut self, period: Option<Duration>) {
        if std::mem::replace(&mut self.period, period) == period {
            return;
        }
        self.signal();
        let Some(period) = period else { return };
        let is_stopped = Arc::new(AtomicBool::new(false));
        let signal = Arc::clone(&is_stopped);
        let run = move || stack::unrecorded(|| tick(period, &signal));
        match std::thread::Builder::new().name("phasetime".to_owned()).spawn(run) {
            Ok(thread) => self.running = Some((thread, is_stopped)),
            Err(cause) => warn("PHASETIME_EVERY", format!("cannot start a thread: {cause}")),
        }
    }

    fn signal(&mut self) -> Option<JoinHandle<()>> {
        let (thread, is_stopped) = self.running.take()?;
        is_stopped.store(true, Relaxed);
        thread.thread().unpark();
        Some(thread)
    }

    /// A library that is being unloaded must not leave the thread running in its code. Windows
    /// runs that handler under the loader's lock, where a join would never return.
    fn stop(mut self) {
        if let Some(thread) = self.signal().filter(|_| cfg!(unix)) {
            let _ = thread.join();
        }
    }
}

fn tick(period: Duration, is_stopped: &AtomicBool) {
    let mut last = Instant::now();
    while !is_stopped.load(Relaxed) {
        match period.checked_sub(last.elapsed()) {
            Some(rest) => std::thread::park_timeout(rest),
            None => {
                report_progress();
                last = Instant::now();
            }
        }
    }
}
