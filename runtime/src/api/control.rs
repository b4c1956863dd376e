//! Reading and steering the recorder.

use std::fmt::Display;

use phasetime_report::Profile;
use phasetime_report::model::Step;

use crate::Config;
#[cfg(feature = "on-demand")]
use {
    crate::clock,
    crate::collector::{Read, devices::give_cue},
    crate::input::cue::DeviceCue,
    crate::recorder::steps::current,
    crate::session::{self, reading},
    crate::store::{link::leak, stack::unrecorded},
    std::sync::Arc,
};

/// Applies the settings that `config` names, and leaves the others as they are.
#[inline]
pub fn configure(config: Config) {
    if_on!({
        session::configure(config);
        give_cue(DeviceCue::Switch);
    })
}

/// The current window: everything since the last [`take`] or [`reset`], from all threads.
///
/// Threads go on recording meanwhile. A call that has not ended is in no `total` yet, and shows
/// its time so far as `open_time`.
#[inline]
#[must_use]
pub fn snapshot() -> Profile {
    if_on!(reading::read(Read::Snapshot), Profile::default())
}

/// Like [`snapshot`], and starts a new window. Each call lands in the window in which it ends.
///
/// The exit report still covers everything since the last [`reset`].
#[inline]
pub fn take() -> Profile {
    if_on!(reading::read(Read::Take), Profile::default())
}

/// Like [`take`], for the calling thread alone: its calls, counts and steps since it last called
/// this, or since any thread called [`take`] or [`reset`]. Other threads' figures stay where they are.
///
/// Device time, the trace and the warm-up belong to the process, and are left for [`take`].
#[inline]
pub fn take_thread() -> Profile {
    if_on!(reading::take_thread(), Profile::default())
}

/// Everything since the last [`reset`], whatever [`take`] has handed out. The exit report shows this.
#[inline]
#[must_use]
pub fn since_reset() -> Profile {
    if_on!(reading::read(Read::SinceReset), Profile::default())
}

/// [`since_reset`] in the Prometheus text format, for a metrics endpoint. Only [`reset`] moves
/// its counters backwards.
#[inline]
#[must_use]
pub fn prometheus() -> String {
    if_on!(session::output::prometheus(), String::new())
}

/// Discards everything recorded so far. Open calls count from now, and new keys have room again.
#[inline]
pub fn reset() {
    if_on!({
        reading::reset();
        current::forget_gains_before_reset();
    })
}

/// Starts or pauses recording. A call that is open is recorded if it was when it started.
///
/// With `PHASETIME=off`, nothing is recorded even after `set_enabled(true)`.
#[inline]
pub fn set_enabled(enabled: bool) {
    if_on!({
        session::with(|session| {
            session.settings.enabled = Some(enabled);
            session.apply_filter();
        });
        give_cue(DeviceCue::Switch);
    })
}

/// Attaches a fact about the run to every profile. A later value for the same key replaces it.
#[inline]
pub fn metadata(key: &str, value: impl Display) {
    if_on!(unrecorded(|| {
        let value = value.to_string();
        session::with(|session| session.collector.metadata.insert(key.to_owned(), value));
    }))
}

/// Calls `callback` after each [`step`](crate::step()), on the thread that ended it. It replaces
/// any earlier callback, and may read profiles.
#[inline]
pub fn on_step(callback: impl Fn(&Step) + Send + Sync + 'static) {
    if_on!(drop(session::with(|session| {
        session.collector.recall_batches();
        session.step_callback.replace(Arc::new(callback))
    })))
}

/// Registers the function that waits for a device to finish its work.
///
/// Under `PHASETIME_SYNC`, and only then, it is called at the start and end of every section and
/// step, so that asynchronous work is charged to the section that launched it. Sections inside the
/// hook are not recorded.
#[inline]
pub fn set_device_sync(hook: impl Fn() + Send + Sync + 'static) {
    if_on!(session::with(|session| {
        session.settings.sync_hook = Some(leak(Box::new(hook)));
        clock::set_sync_hook(session.settings.active_sync_hook());
    }))
}

/// Runs `hook` when the process exits, before the report, so that it can hand in a device's last
/// intervals. Register it after the device exists: it then runs before the driver is torn down.
#[doc(hidden)]
#[inline]
pub fn at_exit(hook: impl FnOnce() + Send + 'static) {
    if_on!(session::with(|session| {
        session.exit_hooks.push(Box::new(hook));
        session::lifecycle::schedule_exit_hooks();
    }))
}
