//! Device work that the program does not launch by itself, and whose name is learnt only later.

use crate::Launch;
use crate::input::cue::DeviceCue;
#[cfg(feature = "on-demand")]
use {
    crate::api::site,
    crate::collector::devices,
    crate::input::Amounts,
    crate::recorder::launch,
    crate::store::{link::leak, room},
    phasetime_report::Declaration,
};

/// The section, step and thread that were current when a driver was called.
#[derive(Clone, Copy)]
pub struct LaunchSite(type_if_on!(devices::LaunchOrigin, ()));

impl LaunchSite {
    /// `None` while nothing is recorded, and inside the profiler's own code.
    #[inline]
    pub fn here() -> Option<Self> {
        if_on!(crate::is_enabled().then(launch::site)?.map(Self), None)
    }

    /// Work of `section` that was launched here. Any thread may call this, at any later time.
    #[inline]
    pub fn launch(&self, section: DeviceSection, bytes: u64) -> Launch {
        if_on!(
            Launch {
                origin: launch::from_site(&self.0, section.0, Amounts { bytes, ..Amounts::NONE })
            },
            Launch::idle()
        )
    }
}

/// A section that stands for a kernel or a kind of copy. It is never freed.
#[derive(Clone, Copy)]
pub struct DeviceSection(type_if_on!(&'static Declaration, ()));

impl DeviceSection {
    /// `None` with profiling off, and once the bound on memory has no room for more sections.
    #[inline]
    pub fn declare(
        label: &'static str,
        description: &'static str,
        category: &'static str,
    ) -> Option<Self> {
        if_on!(
            room::admits_section().then(|| Self(leak(Declaration::new(
                Declaration::KERNELS,
                label,
                description,
                category,
                "",
                ""
            )))),
            None
        )
    }

    /// Uses one of the program's own sections for the work.
    #[inline]
    pub fn of(section: impl phasetime_report::AsSection) -> Self {
        if_on!(Self(site::declaration(&section)), Self(()))
    }
}

/// Has `listener` called at each [`DeviceCue`]. A process has one listener, which is the first.
#[inline]
pub fn listen_for_cues(listener: fn(DeviceCue)) {
    if_on!(_ = devices::LISTENER.set(listener))
}

/// Whether each section starts and ends with a call of the hook from `set_device_sync`.
#[inline]
pub fn sections_synchronise() -> bool {
    if_on!(crate::clock::synchronises(), false)
}

/// Runs `spawn` so that a thread which it starts takes none of the program's signals.
#[inline]
pub fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
    if_on!(crate::os::without_signals(spawn), spawn())
}

opaque_debug!(LaunchSite, DeviceSection);
