//! The automatic reports: at the end, every N steps and on a timer.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use phasetime_report::render::Scrapes;
use phasetime_report::{Format, Profile, TextOptions, View, prepare_file, replace_file};

use super::Session;
use super::files::{Target, cannot_write};
use super::lock::{Held, hold};
use super::reading::read_for_report;
use crate::collector::Read;
use crate::collector::devices::give_cue;
use crate::input::cue::DeviceCue;
use crate::os::{self, warn};
use crate::settings::destination::FileTemplate;
use crate::store::{stack, window};

/// What has been reported so far. Holding it keeps an older report from replacing a newer one.
pub struct Progress {
    has_ended: bool,
    scrapes: Scrapes,
    /// The count of resets that `scrapes` started at.
    resets: u64,
}

impl Progress {
    /// Forgets the earlier scrapes after a reset, or they would keep the counters from going back.
    /// Call it before reading the profile.
    fn follow_resets(&mut self) {
        let resets = window::resets();
        if std::mem::replace(&mut self.resets, resets) != resets {
            self.scrapes = Scrapes::new();
        }
    }
}

pub(super) fn lock() -> Held<Progress> {
    static PROGRESS: Mutex<Progress> =
        Mutex::new(Progress { has_ended: false, scrapes: Scrapes::new(), resets: 0 });
    hold(&PROGRESS)
}

#[inline]
pub fn prometheus() -> String {
    stack::unrecorded(|| {
        let mut progress = lock();
        progress.value.follow_resets();
        progress.value.scrapes.render(&read_for_report(Read::Scrape))
    })
}

pub fn report_progress() {
    report(false);
}

/// The report with which the process ends. No other follows it.
pub fn report_last() {
    give_cue(DeviceCue::End);
    report(true);
}

fn report(is_last: bool) {
    stack::unrecorded(|| {
        let mut held = lock();
        let progress = &mut *held.value;
        if progress.has_ended {
            return;
        }
        progress.has_ended = is_last;
        progress.follow_resets();
        let (destinations, view, lacks_hook) = super::with(|session| {
            let settings = &session.settings;
            let destinations = session.has_recorded.then(|| settings.destinations());
            (destinations.unwrap_or_default(), settings.view(), settings.lacks_sync_hook())
        });
        let is_wanted = destinations.prints || !destinations.files.is_empty();
        let Some(mut profile) = is_wanted.then(reportable).flatten() else { return };
        if is_last && lacks_hook {
            warn("PHASETIME_SYNC", &"the program gave no hook to `set_device_sync`");
        }
        let mut prints = destinations.prints;
        for template in &destinations.files {
            let is_written = write_file(template, &mut profile, view, &mut progress.scrapes);
            prints |= is_last && !is_written;
        }
        if prints {
            os::write_stderr(&profile.to_text(&terminal_options(view)));
        }
    });
}

fn write_file(
    template: &FileTemplate,
    profile: &mut Profile,
    view: View,
    scrapes: &mut Scrapes,
) -> bool {
    let (target, began) = super::with(|Session { files, settings, .. }| {
        (files.target(template, settings.rank), files.began())
    });
    let Some(Target { path, name, format, process, has_failed }) = target else { return false };
    let microseconds = |time: Duration| Some(time.as_micros() as u64);
    let run = &mut profile.run;
    (run.process, run.began_us) = (process, microseconds(began));
    run.written_us = microseconds(os::run::since_1970(SystemTime::now()));
    let mut outcome = match format {
        Format::Text => Ok(profile.to_text(&TextOptions { view, ..TextOptions::default() })),
        Format::Markdown => Ok(profile.to_markdown_with(view)),
        Format::Prometheus => Ok(scrapes.render(profile)),
        _ => profile.render(format),
    };
    os::without_write_signals(&mut || {
        let Ok(text) = &outcome else { return };
        // The folder may have been removed since the start.
        if let Err(cause) = prepare_file(&path).and_then(|_| replace_file(&path, text.as_bytes())) {
            outcome = Err(cause);
        }
    });
    if let (Err(cause), false) = (&outcome, has_failed) {
        cannot_write(&name, cause);
        super::with(|session| session.files.note_failure(template));
    }
    outcome.is_ok()
}

/// Everything since the last reset, or the warm-up if nothing has followed it.
fn reportable() -> Option<Profile> {
    let mut profile = read_for_report(Read::SinceReset);
    let has_only_open_calls = profile.steps.count == 0
        && profile.counts.is_empty()
        && profile.records.iter().all(|record| record.figures.calls == 0);
    // A section that is still open around the loop of steps does not count as something that
    // followed.
    if let Some(mut warmup) = profile.warmup.take_if(|_| has_only_open_calls) {
        std::mem::swap(&mut warmup.trace, &mut profile.trace);
        std::mem::swap(&mut *warmup, &mut profile);
    }
    (!profile.is_empty()).then_some(profile)
}

fn terminal_options(view: View) -> TextOptions {
    TextOptions { view, ..TextOptions::for_terminal(&std::io::stderr(), os::terminal_columns()) }
}
